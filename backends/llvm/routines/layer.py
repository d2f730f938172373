"""What the convolution routines share: each runs a layer on plain tensors, or on given layouts."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from motelite.backends.llvm.routine import OUTPUT, Call, Routine, Site
from motelite.backends.llvm.routines.dead_channels import simplify_dead_channels
from motelite.backends.llvm.routines.packing import LayerInput, PackInput, layout_for
from motelite.backends.llvm.targets import Dot, Target
from motelite.kernels.common.convolution import WindowedParams
from motelite.kernels.common.layout import LayerWithLayouts, Layout


@dataclass(frozen=True)
class LayerRoutine:
    name: str
    params_type: type[WindowedParams]
    dot: Callable[[Any, Target], Dot]
    calls: Callable[[LayerInput, Layout], list[Call]]
    accepts: Callable[[Any, Site], bool]
    # How many times each input channel is repeated when it is packed.
    repeat: Callable[[Any], int] = lambda layer: 1

    @property
    def rows(self) -> tuple[Routine[Any], ...]:
        return (
            Routine(self.name, self.params_type, self._plain_calls, self.accepts),
            Routine(self.name, LayerWithLayouts, self._calls, self._accepts_layouts),
        )

    def takes(self, layer: WindowedParams, site: Site) -> bool:
        return type(layer) is self.params_type and self.accepts(layer, site)

    def preferred_layout(self, layer: WindowedParams, target: Target) -> Layout | None:
        """The layout that needs no packing, with slack for a vector load at its last value."""
        if self.repeat(layer) > 1:
            return None
        window, dot = layer.window, self.dot(layer, target)
        layout = layout_for(layer, dot, window.input, window.before, window.padded)
        return replace(layout, slack=4 * target.lanes)

    def _accepts_layouts(self, params: LayerWithLayouts, site: Site) -> bool:
        if not self.takes(params.layer, site):
            return False
        source = params.source
        return source.is_plain or _covers(source, self.preferred_layout(params.layer, site.target))

    def _plain_calls(self, layer: WindowedParams, site: Site) -> list[Call]:
        return self._calls(LayerWithLayouts.of(layer, site.outputs[0].type), site)

    def _calls(self, params: LayerWithLayouts, site: Site) -> list[Call]:
        layer = simplify_dead_channels(params.layer)
        image = LayerInput.of(
            layer, params.source, site, self.dot(layer, site.target), self.repeat(layer)
        )
        padding = [PackInput.call(None, params.result, OUTPUT)] if params.result.has_padding else []
        return padding + self.calls(image, params.result)


def _covers(given: Layout, wanted: Layout | None) -> bool:
    """Whether `given` is `wanted`, with at least as much padding and slack."""
    if wanted is None:
        return False
    rooms = ((*each.before, *each.after, each.slack) for each in (given, wanted))
    alike = replace(given, before=wanted.before, after=wanted.after, slack=wanted.slack) == wanted
    return alike and all(has >= needs for has, needs in zip(*rooms, strict=True))
