"""Which tensor of one model is which of another that was converted from the same network."""

from collections import Counter
from collections.abc import Hashable, Mapping, Sequence
from difflib import SequenceMatcher

import numpy as np

from motelite.interpreter.tools.debugging.recording import Activation, Recording
from motelite.interpreter.tools.wiring import CONVERSIONS
from motelite.schema.tensor import Array


def pair_positions(first: Mapping[str, int], second: Mapping[str, int]) -> dict[int, int]:
    """The converter may reorder inputs and outputs, so names count if both models agree on them."""
    return {first[name]: second[name] for name in first} if first.keys() == second.keys() else {}


def match_layers(ours: Recording, theirs: Recording) -> dict[int, Activation]:
    """A match by name wins over one by the order of like ops, which wins over one by position."""
    our_entry, their_entry = ours.run.network.entry, theirs.run.network.entry
    our_graph, their_graph = ours.run.network.subgraph, theirs.run.network.subgraph
    inputs = pair_positions(our_entry.input_positions, their_entry.input_positions)
    outputs = pair_positions(our_entry.output_positions, their_entry.output_positions)
    pairs = [
        *_ends(our_graph.inputs, their_graph.inputs, inputs),
        *_ends(our_graph.outputs, their_graph.outputs, outputs),
        *_by_structure(ours, theirs),
        *_by_name(ours, theirs),
    ]
    matches = {
        mine: theirs.activations[other]
        for mine, other in pairs
        if mine in ours.activations
        and other in theirs.activations
        and _comparable(ours.activations[mine].value, theirs.activations[other].value)
    }
    # A conversion should leave the real values alone, so both its sides have one match.
    conversions = [
        (layer.step.op.inputs[0], layer.step.op.outputs[0])
        for layer in ours.layers.values()
        if layer.step.op.name in CONVERSIONS and not layer.step.folded
    ]
    for known, other in (*conversions, *(pair[::-1] for pair in reversed(conversions))):
        if known in matches and other in ours.activations:
            matches.setdefault(other, matches[known])
    return {tensor: matches[tensor] for tensor in ours.activations if tensor in matches}


def _comparable(ours: Array, theirs: Array) -> bool:
    same_kind = np.iscomplexobj(ours) == np.iscomplexobj(theirs)
    return same_kind and ours.size > 0 and ours.squeeze().shape == theirs.squeeze().shape


def _ends(
    ours: Sequence[int], theirs: Sequence[int], positions: Mapping[int, int]
) -> list[tuple[int, int]]:
    if len(ours) != len(theirs):
        return []
    return [(tensor, theirs[positions.get(n, n)]) for n, tensor in enumerate(ours)]


def _by_structure(ours: Recording, theirs: Recording) -> list[tuple[int, int]]:
    first, second = _structure(ours), _structure(theirs)
    our_tensors, their_tensors = list(first), list(second)
    matcher = SequenceMatcher(None, list(first.values()), list(second.values()), autojunk=False)
    return [
        (our_tensors[mine + offset], their_tensors[other + offset])
        for mine, other, length in matcher.get_matching_blocks()
        for offset in range(length)
    ]


def _structure(recording: Recording) -> dict[int, Hashable]:
    """What quantizing leaves alone in each op: its name, and the shapes of its main operands."""
    return {
        tensor: (step.op.name, each.value.shape, *(spec.shape for spec in step.inputs[:2]))
        for tensor, each in recording.activations.items()
        if each.layer and not (step := each.layer.step).folded and step.op.name not in CONVERSIONS
    }


def _by_name(ours: Recording, theirs: Recording) -> list[tuple[int, int]]:
    first, second = _unique_names(ours), _unique_names(theirs)
    return [(tensor, second[name]) for name, tensor in first.items() if name in second]


def _unique_names(recording: Recording) -> dict[Hashable, int]:
    """With the op's name, since converters number their own names afresh for each model."""
    names = {
        tensor: (each.spec.name, each.layer.step.op.name)
        for tensor, each in recording.activations.items()
        if each.spec.name and each.layer and not each.layer.step.folded
    }
    counts = Counter(names.values())
    return {name: tensor for tensor, name in names.items() if counts[name] == 1}
