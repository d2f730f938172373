"""What the routines for convolutions have in common: each runs a layer alone, or fused."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from motelite.backends.llvm.routine import Call, Routine, Site
from motelite.backends.llvm.routines.constant_channels import with_constant_channels_tamed
from motelite.backends.llvm.routines.image import Image, storage_for
from motelite.backends.llvm.routines.outlet import Outlet
from motelite.backends.llvm.targets import Dot, Target
from motelite.kernels.common.convolution import WindowedParams
from motelite.kernels.common.fused import FusedLayer, Storage


@dataclass(frozen=True)
class LayerRoutine:
    name: str
    kind: type[WindowedParams]
    dot: Callable[[Any, Target], Dot]
    calls: Callable[[Image, Outlet], list[Call]]
    accepts: Callable[[Any, Site], bool]
    # How many times over it wants each channel of the input.
    repeat: Callable[[Any], int] = lambda layer: 1

    @property
    def rows(self) -> tuple[Routine[Any], ...]:
        return (
            Routine(self.name, self.kind, self._calls_alone, self.accepts),
            Routine(self.name, FusedLayer, self._fused_calls, self._accepts_fused),
        )

    def takes(self, layer: WindowedParams, site: Site) -> bool:
        return type(layer) is self.kind and self.accepts(layer, site)

    def reads_best(self, layer: WindowedParams, target: Target) -> Storage | None:
        """The storage that needs no staging. A register may be loaded from its last value on."""
        if self.repeat(layer) > 1:
            return None
        window, dot = layer.window, self.dot(layer, target)
        storage = storage_for(layer, dot, window.input, window.before, window.padded)
        return replace(storage, spare=4 * target.lanes)

    def _accepts_fused(self, fused: FusedLayer, site: Site) -> bool:
        if not self.takes(fused.layer, site):
            return False
        can_read = fused.source.is_plain or _covers(
            fused.source, self.reads_best(fused.layer, site.target)
        )
        return can_read and Outlet.can_follow(fused, site.target)

    def _calls_alone(self, layer: WindowedParams, site: Site) -> list[Call]:
        return self._fused_calls(FusedLayer.of(layer, site.outputs[0].type), site)

    def _fused_calls(self, fused: FusedLayer, site: Site) -> list[Call]:
        layer = with_constant_channels_tamed(fused.layer)
        image = Image.of(
            layer, fused.source, site, self.dot(layer, site.target), self.repeat(layer)
        )
        outlet = Outlet.of(fused, site)
        return [*outlet.border_calls(), *self.calls(image, outlet)]


def _covers(given: Storage, wanted: Storage | None) -> bool:
    """Whether they are alike, but for more room round the image."""
    if wanted is None:
        return False
    rooms = ((*each.before, *each.after, each.spare) for each in (given, wanted))
    alike = replace(given, before=wanted.before, after=wanted.after, spare=wanted.spare) == wanted
    return alike and all(has >= needs for has, needs in zip(*rooms, strict=True))
