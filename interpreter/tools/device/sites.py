"""Each op of a model with its operands as the file declares them, whether or not it can run."""

import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from motelite.kernels.arithmetic import arithmetic_named
from motelite.kernels.budget import kept_bytes
from motelite.kernels.checks import NeedsValueError
from motelite.kernels.kernel import Kernel
from motelite.kernels.node import Node
from motelite.kernels.registry import find_kernel
from motelite.kernels.window import Window
from motelite.schema.errors import LimitError, OpError
from motelite.schema.limits import Limits
from motelite.schema.model import OMITTED, Model, Operator
from motelite.schema.tensor import ABSENT, DTYPES, TensorSpec


class Trial(NamedTuple):
    """An op configured by itself. It is empty if the op needs the rest of the model."""

    kernel: Kernel | None = None
    outputs: tuple[TensorSpec, ...] = ()
    refusal: str = ""


@dataclass
class Allowance:
    """The limits, over all the sites that share this."""

    limits: Limits
    kept_bytes: int = 0

    def keep(self, size: int) -> None:
        self.kept_bytes += size
        self.limits.check("tensor_bytes", self.kept_bytes, "the size of the ops' tables, in bytes,")


@dataclass(frozen=True, eq=False)
class DeclaredOp:
    subgraph: int
    index: int
    op: Operator
    inputs: tuple[TensorSpec, ...]
    outputs: tuple[TensorSpec, ...]
    intermediates: tuple[TensorSpec, ...]
    allowance: Allowance

    def input(self, position: int) -> TensorSpec:
        return self.inputs[position] if position < len(self.inputs) else ABSENT

    @property
    def output(self) -> TensorSpec:
        return self.outputs[0] if self.outputs else ABSENT

    @cached_property
    def trial(self) -> Trial:
        prototype = find_kernel(self.op.name)
        uses_variable = any(spec.type == "resource" for spec in self.inputs + self.outputs)
        has_types = all(spec.type in DTYPES for spec in self.inputs + self.outputs)
        if prototype is None or self.op.subgraphs or uses_variable or not has_types:
            return Trial()
        arithmetic, limits = arithmetic_named("tflm"), self.allowance.limits
        node = Node(
            self.inputs, self.outputs, arithmetic, self.intermediates, self.op.version, limits
        )
        try:
            kernel = prototype.with_options(self.op.options, self.op.custom_data)
            # A kernel's warnings are about a run, and nothing runs here.
            with np.errstate(all="ignore"), warnings.catch_warnings(action="ignore"):
                outputs = tuple(kernel.configure(node))
        except (NeedsValueError, LimitError):
            return Trial()
        except OpError as error:
            return Trial(refusal=str(error))
        self.allowance.keep(kept_bytes(kernel, self.inputs))
        return Trial(kernel, outputs)


def window_of(site: DeclaredOp) -> Window | None:
    """How a convolution's filter slides, if its shapes and options make sense.

    That of a TRANSPOSE_CONV slides over the op's output.
    """
    image, weights, result = site.input(0), site.input(1), site.output
    if site.op.name == "TRANSPOSE_CONV":
        image, result = site.output, site.input(2)
    if not all(spec.rank == 4 and spec.size for spec in (image, weights, result)):
        return None
    option = site.op.options.get
    stride = tuple(option(f"stride_{axis}", 0) for axis in "hw")
    dilation = tuple(option(f"dilation_{axis}_factor", 1) for axis in "hw")
    try:
        return Window.of(
            option("padding", ""), image.shape[1:3], weights.shape[1:3], stride, dilation
        )
    except OpError:
        return None


def find_sites(model: Model, limits: Limits) -> Iterator[DeclaredOp]:
    """Every op of every subgraph, in file order."""
    allowance = Allowance(limits)
    for number, graph in enumerate(model.subgraphs):
        for index, op in enumerate(graph.operators):
            yield make_site(number, index, op, graph.tensors, allowance)


def make_site(
    subgraph: int, index: int, op: Operator, tensors: Sequence[TensorSpec], allowance: Allowance
) -> DeclaredOp:
    inputs, outputs, intermediates = (
        tuple(ABSENT if tensor == OMITTED else tensors[tensor] for tensor in operands)
        for operands in (op.inputs, op.outputs, op.intermediates)
    )
    return DeclaredOp(subgraph, index, op, inputs, outputs, intermediates, allowance)


def resource_variables(sites: Iterable[DeclaredOp]) -> dict[str, TensorSpec | None]:
    """The model's resource variables by name, each with the largest value that it is seen with."""
    variables: dict[str, TensorSpec | None] = {}
    names: dict[TensorSpec, str] = {}
    for site in sites:
        if site.op.name == "VAR_HANDLE":
            parts = (site.op.options.get(key) for key in ("container", "shared_name"))
            names[site.output] = "/".join(str(part) for part in parts if part)
            variables.setdefault(names[site.output], None)
        elif site.op.name in ("ASSIGN_VARIABLE", "READ_VARIABLE") and site.input(0) in names:
            value = site.output if site.outputs else site.input(1)
            name = names[site.input(0)]
            variables[name] = max(variables[name] or value, value, key=lambda spec: spec.size)
    return variables
