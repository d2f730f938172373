"""A subgraph as users call it: its inputs and outputs, by position and by name."""

from collections.abc import Mapping, Sequence
from typing import TypeVar

from motelite._frozen import frozen
from motelite.schema.errors import InputError
from motelite.schema.model import Model, Signature
from motelite.schema.tensor import Array, TensorSpec

Given = TypeVar("Given")


@frozen(eq=False)
class Entry:
    """Positions follow the graph. Names follow the signature, or the tensors if there is none."""

    source: str
    key: str | None
    subgraph: int
    input_tensors: tuple[int, ...]
    inputs: tuple[TensorSpec, ...]
    outputs: tuple[TensorSpec, ...]
    input_positions: Mapping[str, int]
    output_positions: Mapping[str, int]

    def in_order(self, inputs: Sequence[Given], named: Mapping[str, Given]) -> Sequence[Given]:
        """One value for each input, from values given all by position or all by name."""
        if not named and len(inputs) == len(self.inputs):
            return inputs
        if not inputs and named.keys() == self.input_positions.keys():
            by_position = {self.input_positions[name]: value for name, value in named.items()}
            if len(by_position) == len(self.inputs):
                return [value for _, value in sorted(by_position.items())]
        got = f"{len(inputs)} by position" + (f" and {list(named)} by name" if named else "")
        plural = "" if len(self.inputs) == 1 else "s"
        raise InputError(
            f"{self.source} takes {len(self.inputs)} input{plural}, all by position "
            f"({', '.join(map(str, self.inputs))}) or all by name ({list(self.input_positions)}), "
            f"but got {got}"
        )

    def results(
        self, outputs: Sequence[Array], by_name: bool
    ) -> Array | tuple[Array, ...] | dict[str, Array]:
        if by_name:
            return {name: outputs[position] for name, position in self.output_positions.items()}
        return outputs[0] if len(outputs) == 1 else tuple(outputs)


def find_signature(model: Model, key: str) -> Signature:
    for signature in model.signatures:
        if signature.key == key:
            return signature
    keys = [signature.key for signature in model.signatures]
    raise InputError(f"{model.source} has no signature {key!r}; it has {keys}")


def entry_point(model: Model, key: str | None = None) -> Entry:
    """The signature named `key`, or else the main subgraph."""
    of_main = (signature for signature in model.signatures if signature.subgraph == 0)
    signature = next(of_main, None) if key is None else find_signature(model, key)
    number = signature.subgraph if signature else 0
    graph = model.subgraphs[number]
    inputs = tuple(graph.tensors[tensor] for tensor in graph.inputs)
    outputs = tuple(graph.tensors[tensor] for tensor in graph.outputs)
    input_positions = _positions(graph.inputs, inputs, signature.inputs if signature else None)
    output_positions = _positions(graph.outputs, outputs, signature.outputs if signature else None)
    return Entry(
        model.source, key, number, graph.inputs, inputs, outputs, input_positions, output_positions
    )


def _positions(
    tensors: Sequence[int], specs: Sequence[TensorSpec], names: Mapping[str, int] | None
) -> dict[str, int]:
    if names is not None and set(names.values()) <= set(tensors):
        return {name: tensors.index(tensor) for name, tensor in names.items()}
    positions: dict[str, int] = {}
    for position, spec in enumerate(specs):
        usable = spec.name and spec.name not in positions
        positions[spec.name if usable else f"{spec.name}#{position}"] = position
    return positions
