"""Which layers matter on a set of samples, and what keeping them in float would gain."""

from bisect import bisect_left
from collections.abc import Sequence
from functools import cache

import numpy as np

from motelite.interpreter.tools.debugging.loss.effects import Mixer
from motelite.interpreter.tools.debugging.loss.trials import Trial

_STANDS_OUT, _IN_EACH_HALF = 0.6, 0.4  # These are effects, as fractions of the output's error.
_MAX_STRETCH = 8


class Study:
    """`stretch` has the places of a shortest run of layers that, in float, halves the error."""

    def __init__(self, mixer: Mixer, trials: Sequence[Trial]) -> None:
        self.mixer, self.trials, count = mixer, trials, len(mixer.order)
        self._exact = [mixer.outputs(trial, 0, count) for trial in trials]
        self._squares = cache(self._squared_errors)
        found = list(map(mixer.effects, trials))
        self.squared_effects = np.array(
            [[x.get(tensor, 0) for x in found] for tensor in mixer.order]
        )
        known, effects = set().union(*found), np.sqrt(self.squared_effects.mean(axis=1)).tolist()
        self.effects = {
            x: effect for x, effect in zip(mixer.order, effects, strict=True) if x in known
        }
        self.error, places = self.error_with(0, 0), range(count)
        start = bisect_left(places, True, 1, key=lambda x: not self._halves(x, count)) - 1
        stop = bisect_left(places, True, start + 1, key=lambda x: self._halves(start, x))
        self.stretch = range(start, stop)

    def error_with(self, start: int, stop: int) -> float:
        """The output's error if these layers are the original's."""
        return float(np.sqrt(np.mean(self._squares(start, stop))))

    def culprit(self) -> int | None:
        """The place of the stretch's first layer that stands out in both halves of the samples.

        Later layers may only add to its error, or cancel it. A long stretch has no one culprit,
        unless that is an input, from which a wrong calibration spreads to every scale.
        """
        errors = np.array(self._squares(0, 0))
        checks = [(slice(None), _STANDS_OUT), *((slice(n, None, 2), _IN_EACH_HALF) for n in (0, 1))]
        for place in self.stretch:
            own, layer = (
                self.squared_effects[place],
                self.mixer.ours.activations[self.mixer.order[place]].layer,
            )
            if self.error and all(
                own[x].sum() >= bound**2 * errors[x].sum() for x, bound in checks
            ):
                is_early = layer is None or layer.step.op.name == "QUANTIZE"
                return place if is_early or len(self.stretch) <= _MAX_STRETCH else None
        return None

    def _halves(self, start: int, stop: int) -> bool:
        return self.error_with(start, stop) <= self.error / 2

    def _squared_errors(self, start: int, stop: int) -> list[float]:
        mixed = (self.mixer.outputs(trial, start, stop) for trial in self.trials)
        return list(map(self.mixer.error.squared, self._exact, mixed))
