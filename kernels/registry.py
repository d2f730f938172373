"""Which kernel runs which op."""

from collections.abc import Iterator, Mapping
from functools import cache

from motelite.kernels.kernel import Kernel
from motelite.schema.lazy import load_module, modules_below
from motelite.schema.model import Operator

_OPS = "motelite.kernels.ops"
# Modules are imported only until the op is found, so these are asked before all the others.
_COMMONEST = (
    *("linear.convolution", "linear.matrix_products", "layout.reshape"),
    *("reduction.pooling", "reduction.softmax", "pointwise.table", "reduction.reducers"),
    *("layout.pad", "layout.join", "layout.slice", "layout.reorder"),
)

_REMEDIES = {
    "Flex": "needs the full TensorFlow runtime; convert the model without SELECT_TF_OPS",
    "edgetpu": "is compiled for an Edge TPU; use the model from before edgetpu_compiler",
    "ethos-u": "is compiled for an Arm Ethos-U; use the model from before Vela",
    "Neutron": "is compiled for NXP's Neutron NPU; use the model from before neutron-converter",
    "HASHTABLE": "needs hash tables; do the lookup before the model, and feed it numbers",
    "SKIP_GRAM": "works on text; turn text into numbers before the model",
    "BCQ_": "is a Circle extension; export the model without binary-coded quantization",
}
_FUSED_CIRCLE_OPS = ("ATTENTION", "GRU", "ROPE", "RUN_MODEL")


def _tables() -> Iterator[Mapping[str, Kernel]]:
    """The `KERNELS` of each module under kernels/ops."""
    yield from (_table(f"{_OPS}.{name}") for name in _COMMONEST)
    yield from map(_table, modules_below(_OPS))


@cache
def _table(module: str) -> Mapping[str, Kernel]:
    return getattr(load_module(module), "KERNELS", {})


def find_kernel(name: str) -> Kernel | None:
    """The unconfigured kernel for an op. Use it through `with_options`, which copies it."""
    return next((kernels[name] for kernels in _tables() if name in kernels), None)


def all_kernels() -> dict[str, Kernel]:
    return {name: kernel for kernels in _tables() for name, kernel in kernels.items()}


def why_unsupported(op: Operator) -> str:
    """What an op with no kernel needs, and how to get a model that runs."""
    for prefix, remedy in _REMEDIES.items():
        if op.name.startswith(prefix):
            return remedy
    if op.name in _FUSED_CIRCLE_OPS and not op.is_custom:
        return "is a Circle extension; export the model with plain ops in its place"
    kind = "is a custom op" if op.is_custom else "is not implemented"
    return f"{kind}; supply a Kernel for it with load(..., kernels={{{op.name!r}: ...}})"
