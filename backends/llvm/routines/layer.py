"""What the routines for convolutions have in common: each runs a layer alone, or fused."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from motelite.backends.llvm.routine import OUTPUT, Call, Routine, Site
from motelite.backends.llvm.routines.constant_channels import with_constant_channels_tamed
from motelite.backends.llvm.routines.image import Image, Staging, layout_for
from motelite.backends.llvm.targets import Dot, Target
from motelite.kernels.common.convolution import WindowedParams
from motelite.kernels.common.layout import LayerWithLayouts, Layout


@dataclass(frozen=True)
class LayerRoutine:
    name: str
    kind: type[WindowedParams]
    dot: Callable[[Any, Target], Dot]
    calls: Callable[[Image, Layout], list[Call]]
    accepts: Callable[[Any, Site], bool]
    # How many times over it wants each channel of the input.
    repeat: Callable[[Any], int] = lambda layer: 1

    @property
    def rows(self) -> tuple[Routine[Any], ...]:
        return (
            Routine(self.name, self.kind, self._calls_alone, self.accepts),
            Routine(self.name, LayerWithLayouts, self._fused_calls, self._accepts_fused),
        )

    def takes(self, layer: WindowedParams, site: Site) -> bool:
        return type(layer) is self.kind and self.accepts(layer, site)

    def preferred_layout(self, layer: WindowedParams, target: Target) -> Layout | None:
        """The layout that needs no staging. A register may be loaded from its last value on."""
        if self.repeat(layer) > 1:
            return None
        window, dot = layer.window, self.dot(layer, target)
        layout = layout_for(layer, dot, window.input, window.before, window.padded)
        return replace(layout, slack=4 * target.lanes)

    def _accepts_fused(self, fused: LayerWithLayouts, site: Site) -> bool:
        if not self.takes(fused.layer, site):
            return False
        source = fused.source
        return source.is_plain or _covers(source, self.preferred_layout(fused.layer, site.target))

    def _calls_alone(self, layer: WindowedParams, site: Site) -> list[Call]:
        return self._fused_calls(LayerWithLayouts.of(layer, site.outputs[0].type), site)

    def _fused_calls(self, fused: LayerWithLayouts, site: Site) -> list[Call]:
        layer = with_constant_channels_tamed(fused.layer)
        image = Image.of(
            layer, fused.source, site, self.dot(layer, site.target), self.repeat(layer)
        )
        padding = [Staging.call(None, fused.result, OUTPUT)] if fused.result.has_padding else []
        return padding + self.calls(image, fused.result)


def _covers(given: Layout, wanted: Layout | None) -> bool:
    """Whether they are alike, but for more room round the image."""
    if wanted is None:
        return False
    rooms = ((*each.before, *each.after, each.slack) for each in (given, wanted))
    alike = replace(given, before=wanted.before, after=wanted.after, slack=wanted.slack) == wanted
    return alike and all(has >= needs for has, needs in zip(*rooms, strict=True))
