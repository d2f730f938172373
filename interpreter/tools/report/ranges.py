"""The values that each layer takes on some data, in real units."""

import numpy as np

from motelite.interpreter.network import Network
from motelite.interpreter.tools.debugging.loss.trials import Trial
from motelite.interpreter.tools.debugging.recording import visit_tensors
from motelite.interpreter.values import dequantize, is_quantized, real_limits
from motelite.schema.tensor import Array, TensorSpec

_BINS, _MAX_KEPT = 64, 20_000
_THINNING = 7  # It seldom divides a count of channels, so no channel is favoured.


class Range:
    """The extremes are those of all values. The histogram is that of evenly spaced ones."""

    def __init__(self, spec: TensorSpec) -> None:
        self.limits = real_limits(spec) if is_quantized(spec) else None
        self.low, self.high, self.count, self.saturated = np.inf, -np.inf, 0, 0
        self._kept: Array = np.empty(0)
        self._stride = 1

    def add(self, real: Array) -> None:
        self.low, self.high = real.min(initial=self.low), real.max(initial=self.high)
        # A limit of 0 is a ReLU's, and clips nothing that the float model keeps.
        self.saturated += sum(
            int(np.sum(real / end > 0.999999)) for end in self.limits or () if end
        )
        self._kept = np.append(self._kept, real[-self.count % self._stride :: self._stride])
        self.count += real.size
        if len(self._kept) > _MAX_KEPT:
            self._kept, self._stride = self._kept[::_THINNING], _THINNING * self._stride

    def histogram(self) -> list[int]:
        """Heights up to 100. They are square roots, so that a tail shows beside a peak."""
        low, high = self.limits or (self.low, self.high)
        bins = (self._kept - low) / (high - low or 1) * _BINS
        counts = np.bincount(bins.clip(0, _BINS - 1).astype(int), minlength=_BINS)
        return [int(each) for each in np.ceil(100 * np.sqrt(counts / counts.max()))]


class Ranges:
    def __init__(self, network: Network) -> None:
        self._network, self.by_tensor, self.runs = network.fresh(), dict[int, Range](), 0
        self.first: Trial | None = None

    def add(self, trial: Trial) -> None:
        network, self.first = self._network, self.first or trial
        network.reset()
        for inputs, _ in trial.feeds:
            visit_tensors(network, inputs, self._take)
            self.runs += 1

    def _take(self, tensor: int, spec: TensorSpec, array: Array) -> None:
        real = dequantize(spec, array).real.astype(np.float64).ravel()
        if spec.type != "resource" and (real := real[np.isfinite(real)]).size:
            if tensor not in self.by_tensor:
                self.by_tensor[tensor] = Range(spec)
            self.by_tensor[tensor].add(real)
