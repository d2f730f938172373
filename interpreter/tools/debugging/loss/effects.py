"""How far each layer's error moves the output.

A mixed run takes its first layers from our model, and lets the original work out the rest. One
more layer of ours moves the output by that layer's effect. The moves add up to the whole error,
and a layer is charged neither for what it inherits nor for noise that the output never feels.
"""

import heapq
from collections.abc import Iterator, Mapping, Sequence

import numpy as np

from motelite.interpreter.tools.debugging.loss.pair import stored_as
from motelite.interpreter.tools.debugging.loss.tally import energy, gaps
from motelite.interpreter.tools.debugging.recording import Recording, rerun, subgraph_of
from motelite.interpreter.tools.wiring import CONVERSIONS, RESHAPES
from motelite.interpreter.values import dequantize, is_quantized
from motelite.schema.tensor import Array

MAX_MIXED_RUNS = 256  # for one sample
Outputs = Sequence[Array]  # real values


class Mixer:
    """The mixed runs of one sample. `matches` gives the original's tensor for each of ours."""

    def __init__(self, ours: Recording, theirs: Recording, matches: Mapping[int, int]) -> None:
        self.ours, self.theirs, self._matches = ours, theirs, matches
        self.order = _in_order_of_use(ours, matches)
        ends = [tensor for tensor in subgraph_of(ours.run.network).outputs if tensor in matches]
        self.ends = ends or self.order[-1:]
        self.exact = [self.wanted(tensor) for tensor in self.ends]
        self.actual = [self.found(tensor) for tensor in self.ends]

    def found(self, tensor: int) -> Array:
        """The real values of our tensor."""
        activation = self.ours.activations[tensor]
        return dequantize(activation.spec, activation.value)

    def wanted(self, tensor: int, recording: Recording | None = None) -> Array:
        """The real values of its match, in its own shape. They are 0 if a mixed run lost them."""
        shape = self.ours.activations[tensor].value.shape
        match = (recording or self.theirs).activations.get(self._matches[tensor])
        if match is None or match.value.size != np.prod(shape):
            return np.zeros(shape, np.float32)
        return dequantize(match.spec, match.value).reshape(shape)

    def run(self, count: int, next_values: Array | None = None) -> dict[int, Array]:
        """The real values of our outputs and of the next layer, with `count` layers from us.

        `next_values` stand in for that next layer's.
        """
        real = {tensor: self.found(tensor) for tensor in self.order[:count]}
        if next_values is not None:
            real[self.order[count]] = next_values
        latest = {self._matches[tensor]: values for tensor, values in real.items()}
        given = {
            match: stored_as(self.theirs.activations[match].spec, values)
            for match, values in latest.items()
        }
        mixed = rerun(self.theirs.run, given)
        asked = (*self.ends, *self.order[count : count + 1])
        results = {tensor: self.wanted(tensor, mixed) for tensor in asked}
        for tensor in asked:  # the recording has the original's own values for those it was given
            if (match := self._matches[tensor]) in latest:
                results[tensor] = latest[match].reshape(results[tensor].shape)
        return results

    def outputs(self, count: int, next_values: Array | None = None) -> Outputs:
        values = self.run(count, next_values)
        return [values[tensor] for tensor in self.ends]

    def sizes(self) -> Array:
        """The mean square of each part of the original's outputs."""
        ones = [np.ones(each.shape) for each in self.exact]
        pairs = zip(self.ends, self.exact, ones, strict=True)
        return self._by_part([one if self._is_index(end) else real for end, real, one in pairs])

    def distances(self, first: Outputs, second: Outputs) -> Array:
        """The mean square of the difference in each part. An index is either right or wrong."""
        pairs = zip(self.ends, first, second, strict=True)
        errors = [a != b if self._is_index(end) else gaps(a, b) for end, a, b in pairs]
        return self._by_part(errors, nan=float(np.finfo(np.float32).max))

    def effects(self, sizes: Array) -> dict[int, float]:
        """The square of each layer's effect.

        Stretches of layers are halved, the worst first, so that in a very deep model the runs that
        can be afforded go where the error is. A layer that is never singled out is left out.
        """
        outputs: dict[int, Outputs] = {0: self.exact, len(self.order): self.actual}
        stretches, effects = [(0.0, 0, len(self.order))], {}
        while stretches:
            _, start, stop = heapq.heappop(stretches)
            if stop - start == 1:
                distances = self.distances(outputs[start], outputs[stop])
                effects[self.order[start]] = relative(distances, sizes)
            elif len(outputs) < MAX_MIXED_RUNS or not effects:
                if len(outputs) >= MAX_MIXED_RUNS:  # follow only this one, down to a layer
                    stretches.clear()
                middle = (start + stop) // 2
                outputs[middle] = self.outputs(middle)
                for first, last in ((start, middle), (middle, stop)):
                    moved = relative(self.distances(outputs[first], outputs[last]), sizes)
                    heapq.heappush(stretches, (-moved, first, last))
        return effects

    def _is_index(self, tensor: int) -> bool:
        spec = self.ours.activations[tensor].spec
        return spec.dtype.kind in "biu" and not is_quantized(spec)

    def _by_part(self, outputs: Outputs, nan: float = 0) -> Array:
        parts = (
            np.nan_to_num(np.abs(part).astype(np.float32), nan=nan)
            for tensor, values in zip(self.ends, outputs, strict=True)
            for part in _parts(self.theirs, self._matches[tensor], values)
        )
        return np.array([energy(part) / max(part.size, 1) for part in parts])


def relative(distances: Array, sizes: Array) -> float:
    """The square of an error as a share of the output, in which each part counts alike."""
    return float(np.mean(distances / np.where(sizes > 0, sizes, 1)))


def _parts(recording: Recording, tensor: int, values: Array) -> Iterator[Array]:
    """`values`, cut where CONCATENATION joined them, so that boxes do not drown scores."""
    activation = recording.activations.get(tensor)
    if activation is None or activation.layer is None:
        yield values
        return
    op, inputs = activation.layer.step.op, activation.layer.inputs
    values = values.reshape(activation.value.shape)
    if op.name == "CONCATENATION":
        axis = op.options.get("axis", 0)
        ends = np.cumsum([each.shape[axis] for each in inputs])
        for source, piece in zip(op.inputs, np.split(values, ends[:-1], axis), strict=True):
            yield from _parts(recording, source, piece)
    elif op.name == "TRANSPOSE":
        yield from _parts(
            recording, op.inputs[0], values.transpose(np.argsort(inputs[1] % values.ndim))
        )
    elif op.name in (*RESHAPES, *CONVERSIONS):
        yield from _parts(recording, op.inputs[0], values)
    else:
        yield values


def _in_order_of_use(ours: Recording, matches: Mapping[int, int]) -> list[int]:
    """Running order, but with each conversion put off until its result is read.

    A conversion shares its match with its input, so until then it would spoil that for other ops.
    """
    places = {tensor: float(place) for place, tensor in enumerate(ours.activations)}
    first_read: dict[int, float] = {}
    for tensor, activation in reversed(ours.activations.items()):
        if activation.layer is None:
            continue
        op = activation.layer.step.op
        if op.name in CONVERSIONS and tensor in first_read:
            places[tensor] = first_read[tensor] - 1 / len(places)
        for source in op.inputs:
            first_read[source] = min(places[tensor], first_read.get(source, np.inf))
    return sorted(matches, key=places.__getitem__)
