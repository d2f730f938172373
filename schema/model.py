"""The contents of a model file, as immutable Python values."""

from collections.abc import Mapping
from dataclasses import field
from functools import cached_property
from typing import Any

from motelite._frozen import frozen
from motelite.schema.tensor import TensorSpec

OMITTED = -1  # An optional input that is left out has this tensor index.


@frozen(eq=False)
class Operator:
    """One op of a subgraph. Its operands are indices into that subgraph's tensors.

    `options` has the schema's field names in snake case (`stride_w`). Enums are their names
    ("SAME", "RELU6"), tensor types are ours ("int32"), and vectors are tuples. It is empty if the
    file has no options. A custom op has the keys of its FlexBuffer map, if it has one.
    """

    name: str  # It is like "CONV_2D", or is a custom op's own name.
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]
    options: Mapping[str, Any]
    intermediates: tuple[int, ...] = ()
    is_custom: bool = False
    custom_data: bytes = b""
    version: int = 1
    subgraphs: tuple[int, ...] = ()  # It calls these subgraphs.


@frozen(eq=False)
class Subgraph:
    name: str
    tensors: tuple[TensorSpec, ...]
    operators: tuple[Operator, ...]  # These are in execution order.
    inputs: tuple[int, ...]
    outputs: tuple[int, ...]


@frozen(eq=False)
class Signature:
    """A named entry point: a subgraph, with names for its inputs and outputs."""

    key: str
    subgraph: int
    inputs: Mapping[str, int]
    outputs: Mapping[str, int]


@frozen(eq=False)
class Model:
    source: str  # Error messages call the file this.
    content: bytes = field(repr=False)
    subgraphs: tuple[Subgraph, ...] = field(repr=False)
    signatures: tuple[Signature, ...]
    metadata: Mapping[str, bytes] = field(repr=False)
    description: str = ""
    dialect: str = "tflite"  # The other is "circle".
    unaligned_array: str | None = None  # This names its C array, if that is not aligned.

    @cached_property
    def constant_totals(self) -> tuple[int, int]:
        """How many values its constants have, and how many bytes those take once unpacked."""
        specs = (spec for graph in self.subgraphs for spec in graph.tensors)
        values = [spec.value for spec in specs if spec.value is not None]
        return sum(each.size for each in values), sum(each.nbytes for each in values)

    @property
    def main(self) -> Subgraph:
        return self.subgraphs[0]
