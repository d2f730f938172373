"""Every kernel at once, which the product never needs."""

from motelite.kernels.registry import _MODULE_OF, find_kernel


def all_kernels():
    return {name: find_kernel(name) for name in _MODULE_OF}
