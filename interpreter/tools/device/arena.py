"""How much memory TFLM needs for a model, and an offline plan that needs less."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from motelite.interpreter.network import Network, Source, find_model
from motelite.interpreter.planner import Block, Layout, aligned, live_bytes, plan_arena
from motelite.interpreter.tools.device.devices import Device, device_named
from motelite.interpreter.tools.device.lifetimes import UNUSED, Lifetime, Schedule
from motelite.interpreter.tools.device.micro_model import ALIGNMENT, MicroModel, as_tflm_reads
from motelite.interpreter.tools.device.overhead import loading_bytes, persistent_bytes
from motelite.interpreter.tools.device.preflight import Problem, find_problems
from motelite.interpreter.tools.writing.notebook import brief
from motelite.schema.errors import InputError, located
from motelite.schema.limits import DEFAULT_LIMITS, Limits
from motelite.schema.offline_plan import ENTRY, offline_plan_bytes, read_offline_plan
from motelite.schema.writer import has_buffers_outside, with_metadata

_OP_0 = UNUSED + 2  # The schedule has the first op at this time, which is step 0.
_MAX_OFFSET = 2**31 - 1
_MAX_PLACEMENTS = 100_000  # A bound on work, not time, gives every machine the same plan.
_MAX_ROUNDS = 100


@dataclass(frozen=True)
class Placement:
    """A buffer in the arena. It is alive from step `first` to step `last`, inclusive."""

    subgraph: int
    tensor: int | None  # It is None for an op's scratch.
    name: str
    offset: int
    size: int
    first: int
    last: int


@dataclass(frozen=True)
class Peak:
    """The op at which the most bytes are alive."""

    op: str
    subgraph: int
    index: int
    step: int
    live_bytes: int


@brief(rows=lambda arena: arena.buffers)
@dataclass(frozen=True)
class Arena:
    """Step n is op n unless the model calls subgraphs. Inputs start at -1, unused tensors at -2."""

    activation_bytes: int  # This is exactly TFLM's head section, with scratch.
    lower_bound: int
    has_offline_plan: bool
    peak: Peak | None
    persistent_estimate: int  # This is at least TFLM's tail section.
    sufficient_bytes: int | None  # The model loads and runs in this. None if it cannot run.
    pointer_bits: int
    problems: tuple[Problem, ...]
    buffers: tuple[Placement, ...]
    target: str


def measure_arena(
    source: Source | Network, target: str | Device = "tflm", *, limits: Limits = DEFAULT_LIMITS
) -> Arena:
    """The arena that TFLM will plan, obeying the model's offline plan if it has one."""
    model, device = find_model(source, limits), device_named(target)
    micro = as_tflm_reads(model, limits)
    schedule = Schedule(micro)
    with located(model.source):
        offline_plan = read_offline_plan(model)
    lifetimes = schedule.lifetimes(device, offline_plan)
    buffers = [each.buffer for each in lifetimes]
    layout = plan_arena(buffers)
    placements = (
        Placement(each.subgraph, each.tensor, each.name, at, size, first - _OP_0, last - _OP_0)
        for each, (size, first, last, _), at in zip(lifetimes, buffers, layout.offsets, strict=True)
    )
    problems, persistent = find_problems(micro, device), persistent_bytes(micro, device)
    needed = max(layout.size + persistent, loading_bytes(micro, device, len(buffers)))
    # TFLM would put the constants that it cannot find in the arena too.
    is_known = all(problem.loads for problem in problems) and not has_buffers_outside(model)
    return Arena(
        activation_bytes=layout.size,
        # Vela's scratch tensors contain its other tensors, so their overlaps are meant.
        lower_bound=layout.size if _is_from_vela(micro) else _lower_bound(buffers),
        has_offline_plan=offline_plan is not None,
        peak=_peak(schedule, live_bytes(buffers)),
        persistent_estimate=persistent,
        # The arena's own start may have to be aligned.
        sufficient_bytes=aligned(needed + ALIGNMENT, ALIGNMENT) if is_known else None,
        pointer_bits=8 * device.structs.pointer,
        problems=problems,
        buffers=tuple(placements),
        target=device.name,
    )


def with_offline_plan(
    source: Source | Network, target: str = "tflm", *, limits: Limits = DEFAULT_LIMITS
) -> bytes:
    """The model's file with the best plan found. It is unchanged if TFLM does as well already."""
    model, device = find_model(source, limits), device_named(target)
    micro = as_tflm_reads(model, limits)
    if _is_from_vela(micro):
        raise InputError(f"{model.source}: Vela has compiled its offsets into the ethos-u op")
    if has_buffers_outside(model):
        advice = "see motelite inspect --target tflm"
        raise InputError(f"{model.source}: TFLM misreads this file; {advice}")
    schedule = Schedule(micro)
    with located(model.source):
        current = plan_arena(
            [each.buffer for each in schedule.lifetimes(device, read_offline_plan(model))]
        )
    lifetimes = schedule.lifetimes(device, None)
    layout = _search_plan(lifetimes)
    # TFLM looks up the variables of every subgraph among the main one's offsets.
    is_misread = any(spec.is_variable for tensors in micro.tensors[1:] for spec in tensors)
    if layout.size >= current.size or is_misread:
        return model.content
    if layout.size > _MAX_OFFSET:
        raise InputError(f"{model.source}: a plan of {layout.size:,} bytes is too large for TFLM")
    tensors = ((each.subgraph, each.tensor) for each in lifetimes)
    offsets = dict(zip(tensors, layout.offsets, strict=True))
    return with_metadata(model, ENTRY, offline_plan_bytes(model, offsets))


def _is_from_vela(micro: MicroModel) -> bool:
    return any(op.name == "ethos-u" for op in micro.ops)


def _peak(schedule: Schedule, live: Sequence[int]) -> Peak | None:
    peaks = (
        Peak(op.name, op.subgraph, op.index, time - _OP_0, size)
        for time, (op, size) in enumerate(zip(schedule.op_at, live, strict=False))
        if op
    )
    return max(peaks, key=lambda peak: peak.live_bytes, default=None)


def _lower_bound(buffers: Sequence[Block]) -> int:
    """No plan that keeps live buffers apart is smaller. Unused ones may all overlap."""
    sizes = [buffer.size for buffer in buffers]
    return max([*live_bytes(buffers)[UNUSED + 1 :], *sizes], default=0)


def _search_plan(lifetimes: Sequence[Lifetime]) -> Layout:
    """The best layout found by placing the same buffers in other orders than largest-first."""
    buffers = [
        each.buffer._replace(fixed_offset=0 if each.buffer.last == UNUSED else None)
        for each in lifetimes
    ]
    bound = _lower_bound(buffers)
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
    rounds = min(_MAX_ROUNDS, _MAX_PLACEMENTS // (len(orders) * len(buffers) + 1))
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
