"""Which layers matter on a set of samples, and what keeping them in float would gain."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from functools import cache

import numpy as np

from motelite.interpreter.tools.debugging.loss.effects import Mixer
from motelite.interpreter.tools.debugging.loss.trials import Trial

_STANDS_OUT, _IN_EACH_HALF = 0.6, 0.4  # These are effects, as fractions of the output's error.
_MAX_STRETCH = 8


class Study:
    """`stretch` bounds a shortest run of layers that halves the error if kept in float."""

    def __init__(self, mixer: Mixer, trials: Sequence[Trial]) -> None:
        self.mixer, self.trials, count = mixer, trials, len(mixer.order)
        self._exact = [mixer.outputs(trial, 0, count) for trial in trials]
        self._squares = cache(self._squared_errors)
        found = list(map(mixer.effects, trials))
        self.squared_effects = {
            x: np.array([y.get(x, 0) for y in found]) for x in set().union(*found)
        }
        self.effects = {x: math.sqrt(each.mean()) for x, each in self.squared_effects.items()}
        self.error, places = self.error_with(0, 0), range(count)
        start = bisect_left(places, True, 1, key=lambda x: not self._halves(x, count)) - 1
        stop = bisect_left(places, True, start + 1, key=lambda x: self._halves(start, x))
        layers = (mixer.ours.activations[tensor].layer for tensor in mixer.order[:start])
        if all(each is None or each.step.op.name == "QUANTIZE" for each in layers):
            start = 0  # The converter does not quantize the input of a float op.
        self.stretch, self.tensors = (start, stop), mixer.order[start:stop]

    def error_with(self, start: int, stop: int) -> float:
        """The output's error if these layers are the original's."""
        return math.sqrt(np.mean(self._squares(start, stop)))

    def culprit(self) -> int | None:
        """The stretch's first tensor that stands out in both halves of the samples.

        Later layers may only add to its error, or cancel it. A long stretch has no one culprit,
        unless that is an input, from which a wrong calibration spreads to every scale.
        """
        errors = np.array(self._squares(0, 0))
        checks = [(slice(None), _STANDS_OUT), *((slice(n, None, 2), _IN_EACH_HALF) for n in (0, 1))]
        for tensor in self.tensors if self.error else ():
            own = self.squared_effects.get(tensor, 0 * errors)
            if all(own[part].sum() >= bound**2 * errors[part].sum() for part, bound in checks):
                layer = self.mixer.ours.activations[tensor].layer
                is_early = layer is None or layer.step.op.name == "QUANTIZE"
                return tensor if is_early or len(self.tensors) <= _MAX_STRETCH else None
        return None

    def _halves(self, start: int, stop: int) -> bool:
        return self.error_with(start, stop) <= self.error / 2

    def _squared_errors(self, start: int, stop: int) -> list[float]:
        mixed = (self.mixer.outputs(trial, start, stop) for trial in self.trials)
        return list(map(self.mixer.error.squared, self._exact, mixed))
