"""How much a file may ask for."""

from dataclasses import dataclass

from motelite.schema.errors import LimitError


@dataclass(frozen=True)
class Limits:
    """Ceilings far above real micro models, so that a hostile file is refused quickly."""

    file_bytes: int = 2 << 30
    tensor_bytes: int = 4 << 30
    tensor_values: int = 1 << 27  # This is for one tensor, and bounds NumPy's temporary arrays.
    rank: int = 16
    operators: int = 100_000
    tensors: int = 500_000
    subgraph_depth: int = 32
    while_iterations: int = 250_000  # All loops and other subgraph calls of a run count.
    work: int = 2 * 10**12  # This is for one run, or for loading. A multiply-accumulate counts 1.
    image_pixels: int = 100_000_000
    zip_bytes: int = 64 << 20

    def check(self, limit: str, amount: int, what: str) -> None:
        """Refuse `what`, which needs `amount`, if that is above the field named `limit`."""
        allowed = getattr(self, limit)
        if amount > allowed:
            raise LimitError(f"{what} is {amount:,}, above the limit {limit}={allowed:,}")


DEFAULT_LIMITS = Limits()
