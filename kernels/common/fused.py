"""The names that backends/llvm/__init__.py still imports."""

from motelite.kernels.common.layout import LayerWithLayouts, Layout

FusedLayer = LayerWithLayouts
Storage = Layout
