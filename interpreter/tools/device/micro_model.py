"""A model as TFLM reads it, whether or not it can run."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from motelite.interpreter.graph import Step
from motelite.interpreter.loader import configure_alone
from motelite.interpreter.settings import Settings
from motelite.kernels.common.budget import Budget
from motelite.kernels.common.window import Window
from motelite.kernels.kernel import Kernel
from motelite.kernels.runtimes.declared import DeclaredOp
from motelite.schema.errors import LimitError, OpError
from motelite.schema.limits import Limits
from motelite.schema.model import Model
from motelite.schema.tensor import DTYPES, TensorSpec

ALIGNMENT = 16  # This is MicroArenaBufferAlignment().

# These set their output's shape. Every other op trusts the one in the file.
_SHAPING_OPS = (
    *("DEPTH_TO_SPACE", "EMBEDDING_LOOKUP", "GATHER", "GATHER_ND"),
    *("L2_POOL_2D", "SPACE_TO_DEPTH"),
)


@dataclass(eq=False, kw_only=True)
class MicroOp(DeclaredOp):
    """A declared op with its place in the model. A model's ops share one `budget`."""

    subgraph: int
    index: int
    budget: Budget

    @property
    def kernel(self) -> Kernel | None:
        """None if the op is malformed, or cannot be configured without the rest of the model."""
        return self._configured.kernel if isinstance(self._configured, Step) else None

    @property
    def computed_outputs(self) -> tuple[TensorSpec, ...]:
        """The outputs as they follow from the inputs. There are none without a `kernel`."""
        return self._configured.outputs if isinstance(self._configured, Step) else ()

    @property
    def error(self) -> str:
        """Why the op is malformed, if it is."""
        return self._configured if isinstance(self._configured, str) else ""

    @cached_property
    def _configured(self) -> Step | str | None:
        settings = Settings("tflm", limits=self.budget.limits)
        try:
            return configure_alone(self.op, self.tensors, settings, self.budget)
        except OpError as error:
            return str(error)
        except LimitError:  # One op may be too large to run here, but the tables must fit.
            if self.budget.bytes > settings.limits.tensor_bytes:
                raise
            return None


@dataclass(frozen=True, eq=False)
class MicroModel:
    model: Model
    tensors: Sequence[Sequence[TensorSpec]]  # They are listed by subgraph.
    ops_by_subgraph: Sequence[Sequence[MicroOp]]

    @cached_property
    def ops(self) -> list[MicroOp]:
        return [op for ops in self.ops_by_subgraph for op in ops]


def as_tflm_reads(model: Model, limits: Limits) -> MicroModel:
    tensors = [list(graph.tensors) for graph in model.subgraphs]
    ops: list[list[MicroOp]] = [[] for _ in model.subgraphs]
    budget = Budget(limits)
    for number, graph in enumerate(model.subgraphs):
        for index, op in enumerate(graph.operators):
            micro_op = MicroOp(op, tensors[number], subgraph=number, index=index, budget=budget)
            ops[number].append(micro_op)
            if op.name in _SHAPING_OPS:
                for tensor, spec in zip(op.outputs, micro_op.computed_outputs, strict=False):
                    tensors[number][tensor] = graph.tensors[tensor].with_shape(spec.shape)
    return MicroModel(model, tensors, ops)


def arena_bytes(spec: TensorSpec) -> int:
    """A tensor's size. TFLM loads no model with a type that has none."""
    return spec.nbytes if spec.type in DTYPES else 0


def window_of(op: DeclaredOp) -> Window | None:
    """How a convolution's filter slides, if its shapes and options make sense.

    That of a TRANSPOSE_CONV slides over the op's output.
    """
    image, weights, result = op.input(0), op.input(1), op.output
    if op.name == "TRANSPOSE_CONV":
        image, result = op.output, op.input(2)
    if not all(spec.rank == 4 and spec.size for spec in (image, weights, result)):
        return None
    stride = tuple(op.option(f"stride_{axis}", 0) for axis in "hw")
    dilation = tuple(op.option(f"dilation_{axis}_factor", 1) for axis in "hw")
    try:
        padding = op.option("padding", "")
        return Window.of(padding, image.shape[1:3], weights.shape[1:3], stride, dilation)
    except OpError:
        return None


def resource_variables(ops: Iterable[MicroOp]) -> dict[str, TensorSpec | None]:
    """The model's resource variables by name, each with the largest value that it is seen with."""
    variables: dict[str, TensorSpec | None] = {}
    names: dict[TensorSpec, str] = {}
    for op in ops:
        if op.name == "VAR_HANDLE":
            parts = (op.op.options.get(key) for key in ("container", "shared_name"))
            names[op.output] = "/".join(str(part) for part in parts if part)
            variables.setdefault(names[op.output], None)
        elif op.name in ("ASSIGN_VARIABLE", "READ_VARIABLE") and op.input(0) in names:
            value = op.output if op.outputs else op.input(1)
            name = names[op.input(0)]
            variables[name] = max(variables[name] or value, value, key=lambda spec: spec.size)
    return variables
