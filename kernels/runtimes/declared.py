"""An op as the file declares it, from which a runtime chooses its kernel before anything runs."""

import math
from collections.abc import Container, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from motelite.schema.model import OMITTED, Operator, Subgraph
from motelite.schema.tensor import ABSENT, Array, TensorSpec


@dataclass(eq=False)
class DeclaredOp:
    """Nothing about it has been checked yet, so whatever it lacks reads as absent."""

    op: Operator
    tensors: Sequence[TensorSpec]
    densified: Container[int] = ()

    @property
    def name(self) -> str:
        return self.op.name

    @property
    def inputs(self) -> list[TensorSpec]:
        """The inputs that are not omitted. `input` finds one by its position."""
        return [self.tensors[tensor] for tensor in self.op.inputs if tensor != OMITTED]

    @property
    def outputs(self) -> list[TensorSpec]:
        return [self.tensors[tensor] for tensor in self.op.outputs]

    @property
    def output(self) -> TensorSpec:
        return self.tensors[self.op.outputs[0]] if self.op.outputs else ABSENT

    def input(self, position: int) -> TensorSpec:
        tensor = self._index(position)
        return ABSENT if tensor == OMITTED else self.tensors[tensor]

    def is_stored(self, position: int) -> bool:
        """Whether the file holds an input's values. A constant that ops compute does not count."""
        return self.input(position).value is not None or self._index(position) in self.densified

    def option(self, name: str, default: Any = 0) -> Any:
        return default if self.op.is_custom else self.op.options.get(name, default)

    def ratio(self, *inputs: int) -> Array:
        """The product of these inputs' scales divided by the output's scale, in float32."""
        factors = [_scales(self.input(position)) for position in inputs]
        with np.errstate(all="ignore"):
            product = math.prod((scales[:1] for scales in factors[:-1]), start=factors[-1])
            return np.asarray(product / _scales(self.output)[:1])

    def _index(self, position: int) -> int:
        return self.op.inputs[position] if position < len(self.op.inputs) else OMITTED


def has_zero_point(spec: TensorSpec) -> bool:
    return spec.quantization is not None and bool(spec.quantization.zero_points.any())


def densified_in(subgraph: Subgraph) -> frozenset[int]:
    """The outputs of DENSIFY ops, which runtimes treat as constants."""
    return frozenset(
        tensor for op in subgraph.operators if op.name == "DENSIFY" for tensor in op.outputs
    )


def _scales(spec: TensorSpec) -> Array:
    if spec.quantization is None or not spec.quantization.scales.size:
        return np.full(1, np.nan, np.float32)
    return spec.quantization.scales
