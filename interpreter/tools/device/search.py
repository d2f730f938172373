"""Looks for a smaller plan than largest-first, by placing the same buffers in other orders."""

from collections.abc import Iterator, Sequence

from motelite.interpreter.planner import Block, Layout, live_bytes, plan_arena
from motelite.interpreter.tools.device.lifetimes import UNUSED, Lifetime

_PLACEMENTS = 100_000  # Work bounds the search, not time, so every machine finds one plan.
_MOST_ROUNDS = 100


def lower_bound(buffers: Sequence[Block]) -> int:
    """No plan that keeps live buffers apart is smaller. Unused ones may all overlap."""
    sizes = [buffer.size for buffer in buffers]
    return max([*live_bytes(buffers)[UNUSED + 1 :], *sizes], default=0)


def search_plan(lifetimes: Sequence[Lifetime]) -> Layout:
    """The best layout found that an offline plan can express."""
    buffers = [
        each.buffer._replace(fixed_offset=0 if each.buffer.last == UNUSED else None)
        for each in lifetimes
    ]
    bound = lower_bound(buffers)
    best = plan_arena(buffers)
    for layout in _candidates(buffers, bound):
        if best.size <= bound:
            break
        if layout.size < best.size:
            best = min(best, _as_loaded(lifetimes, layout), key=lambda layout: layout.size)
    return best


def _as_loaded(lifetimes: Sequence[Lifetime], layout: Layout) -> Layout:
    """An offline plan does not place scratch buffers. TFLM fits them around the tensors."""
    return plan_arena(
        [
            each.buffer._replace(fixed_offset=None if each.tensor is None else offset)
            for each, offset in zip(lifetimes, layout.offsets, strict=True)
        ]
    )


def _candidates(buffers: Sequence[Block], bound: int) -> Iterator[Layout]:
    """From each starting order, moves a buffer that ends above the bound forwards, and retries."""
    orders = _starting_orders(buffers)
    rounds = min(_MOST_ROUNDS, _PLACEMENTS // (len(orders) * len(buffers) + 1))
    for attempt in range(max(rounds, 1)):
        for order in orders:
            layout = plan_arena(buffers, order)
            yield layout
            above = [
                at for at, n in enumerate(order) if layout.offsets[n] + buffers[n].size > bound
            ]
            # Varying the distance keeps a few buffers from overtaking each other in a cycle.
            for place in above:
                order.insert(place * (attempt % 3) // 3, order.pop(place))


def _starting_orders(buffers: Sequence[Block]) -> list[list[int]]:
    live = live_bytes(buffers)
    priorities = (
        [(-buffer.size, buffer.first) for buffer in buffers],
        [(-max(live[buffer.first], live[buffer.last]), -buffer.size) for buffer in buffers],
        [(buffer.size * (buffer.first - buffer.last - 1), buffer.first) for buffer in buffers],
        [(buffer.first, -buffer.size) for buffer in buffers],
    )
    return [sorted(range(len(buffers)), key=keys.__getitem__) for keys in priorities]
