"""Mixed runs, in which a stretch of layers is the original's and the others are ours.

They show what keeping ops in float would gain, and how far each layer's error moves the output.
"""

import heapq
from collections.abc import Collection, Mapping
from contextlib import suppress

import numpy as np

from motelite.interpreter.network import Network
from motelite.interpreter.tools.debugging.loss.output_error import OutputError, Outputs
from motelite.interpreter.tools.debugging.loss.trials import Trial, original_inputs, stored_as
from motelite.interpreter.tools.debugging.recording import (
    Activation,
    Recording,
    visit_tensors,
)
from motelite.interpreter.tools.wiring import CONVERSIONS
from motelite.interpreter.values import dequantize
from motelite.kernels.common.params import Arrays
from motelite.schema.errors import LimitError, OpError
from motelite.schema.tensor import Array, TensorSpec

MAX_MIXED_RUNS = 64  # This is for one sample's effects.
Values = Mapping[int, Array]  # These are real values, by tensor.


class Mixer:
    """`matches` gives the original's activation for each of our tensors. `order` lists ours."""

    def __init__(
        self, ours: Recording, theirs: Recording, matches: Mapping[int, Activation]
    ) -> None:
        self.ours, self._matches = ours, {tensor: each.tensor for tensor, each in matches.items()}
        self.order = _in_order_of_use(ours, matches)
        ends = [tensor for tensor in ours.run.network.subgraph.outputs if tensor in matches]
        self.ends = ends or self.order[-1:]
        self.error = OutputError(theirs, [matches[tensor] for tensor in self.ends])
        self._networks = [each.run.network.fresh() for each in (ours, theirs, ours)]
        # A tensor is needed until the last place that reads it, perhaps through unmatched tensors.
        places = {tensor: place for place, tensor in enumerate(self.order)}
        self._needed_until = dict.fromkeys(self.ends, len(self.order))
        for op in (layer.step.op for layer in reversed(ours.layers.values())):
            last = max((places.get(x, self._needed_until.get(x, 0)) for x in op.outputs), default=0)
            for source in op.inputs:
                self._needed_until[source] = max(last, self._needed_until.get(source, 0))

    def run(self, trial: Trial, start: int, stop: int, replaced: Values | None = None) -> Values:
        """Our outputs and the layers beside `start`, if the original computes those up to `stop`.

        `replaced` stands in for some of our own values before `start`.
        """
        before, original, after = self._networks
        ours = self._needed(0, start) + self.order[max(start - 1, 0) : start]
        theirs = self._needed(start, stop) + self.order[start:stop][:1]
        for network in self._networks:
            network.reset()
        for quantized, real in trial.feeds:
            known = _observe(before, quantized, {}, ours) | dict(replaced or {})
            given = {self._matches[tensor]: known[tensor] for tensor in ours if tensor in known}
            asked = {tensor: self._matches[tensor] for tensor in theirs}
            found = _observe(
                original, original_inputs(before, original, real), given, asked.values()
            )
            known |= {tensor: found[match] for tensor, match in asked.items() if match in found}
            known |= _observe(after, quantized, known, set(self.ends) - set(known))
        return known

    def outputs(
        self, trial: Trial, start: int, stop: int, replaced: Values | None = None
    ) -> Outputs:
        """An output is 0 if the mixed run failed. Each has the first sample's shape."""
        known, first = self.run(trial, start, stop, replaced), self.ours.activations
        return [
            np.resize(known.get(tensor, 0.0), first[tensor].value.shape) for tensor in self.ends
        ]

    def effects(self, trial: Trial) -> dict[int, float]:
        """The square of how far the output moves when one more layer is ours.

        Stretches of layers are halved, the worst first, so that in a very deep model the runs go
        where the error is. A layer that is never singled out is left out.
        """
        count, effects = len(self.order), dict[int, float]()
        outputs = {place: self.outputs(trial, place, count) for place in (0, count)}
        stretches = [(-self.error.squared(*outputs.values()), 0, count)]
        while stretches:
            moved, start, stop = heapq.heappop(stretches)
            if stop - start == 1 or not moved:
                effects |= dict.fromkeys(self.order[start:stop], abs(moved))
            elif len(outputs) < MAX_MIXED_RUNS or not effects:
                middle = (start + stop) // 2
                outputs[middle] = self.outputs(trial, middle, count)
                for first, last in ((start, middle), (middle, stop)):
                    moved = self.error.squared(outputs[first], outputs[last])
                    heapq.heappush(stretches, (-moved, first, last))
        return effects

    def _needed(self, start: int, stop: int) -> list[int]:
        return [x for x in self.order[start:stop] if self._needed_until.get(x, 0) >= stop]


def _observe(
    network: Network, inputs: Arrays, given: Values, asked: Collection[int]
) -> dict[int, Array]:
    """One run, in which `given` replaces tensors. It ends early at an op that cannot take them."""
    found, wanted = {}, set(asked)

    def visit(tensor: int, spec: TensorSpec, array: Array) -> None:
        if tensor in given and array.flags.writeable and given[tensor].size == array.size:
            array[...] = stored_as(spec.with_shape(array.shape), given[tensor])
        if tensor in wanted:
            found[tensor] = np.array(dequantize(spec, array))

    if wanted:
        with suppress(OpError, LimitError):
            visit_tensors(network, list(map(np.array, inputs)), visit)
    return found


def _in_order_of_use(ours: Recording, matches: Collection[int]) -> list[int]:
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
