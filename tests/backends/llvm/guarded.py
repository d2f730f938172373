"""Runs native jobs in memory that shows stray reads and writes, and compares them with NumPy.

    trials = [Trial.of(name, step, rng) for step in lowered_steps(model)]
    assert not problems(trials, target)

A stray write is reported. On POSIX, a stray read in this process ends it with a fault.
"""

import contextlib
import ctypes
import mmap
import os
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

import motelite
from motelite.backends.llvm import compiler, table
from motelite.backends.llvm.routine import Site, Slot
from motelite.backends.llvm.targets import TARGETS
from motelite.kernels.common.copy import Copy
from motelite.kernels.common.elementwise import FloatBinary
from motelite.kernels.common.functions import FloatUnary, NamedFunction
from motelite.kernels.common.hybrid import Hybrid
from motelite.kernels.common.layout import LayerWithLayouts
from motelite.kernels.common.params import Primitive
from motelite.kernels.recurrent.recurrence import Recurrence
from motelite.kernels.reduce import Sum
from motelite.kernels.signal.fft import ComplexPartParams, IrfftParams, Rfft2DParams, RfftParams
from motelite.kernels.softmax import FloatSoftmax
from tests.support.data import random_array

NAMED = {target.name: target for target in TARGETS}
PAGE = mmap.PAGESIZE
_PROT_NONE = 0
_FUNCTION = ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64, ctypes.c_int64)


def lowered_steps(model, arithmetic="litert"):
    """The configured steps of a model's main subgraph that execute a primitive."""
    steps = motelite.load(model, arithmetic, backend="numpy").plan.graph.steps
    return [step for step in steps if step.kernel.lowered and not step.folded]


class Job(NamedTuple):
    """What a routine made of a primitive."""

    routine: str
    calls: list
    scratch_bytes: list


@dataclass(frozen=True, eq=False)
class Trial:
    """A primitive and the values that it starts from."""

    name: str
    params: Primitive
    inputs: tuple  # of specs
    outputs: tuple  # of specs, the state's last
    values: list  # of the inputs
    state: list
    kernel: object = None  # executes params that are not a Primitive

    @classmethod
    def of(cls, name, step, rng, draw=random_array):
        """`draw(rng, type, shape)` fills the inputs that are not constant, and the state."""
        state = [each.spec for each in step.kernel.state]
        trial = cls._drawn(name, step.kernel.lowered, step.inputs, step.outputs, state, rng, draw)
        return replace(trial, kernel=step.kernel)

    @classmethod
    def of_task(cls, task, rng, draw=random_array):
        """The same for a task, which may cover several ops."""
        inputs, outputs = ([each.spec for each in side] for side in (task.inputs, task.outputs))
        results = len(outputs) - len(task.steps[0].kernel.state)
        if isinstance(task.params, Copy):
            results = 0  # aliasing may leave it only a part to write, so the rest must be kept
        parts = (inputs, outputs[:results], outputs[results:])
        name = "+".join(step.op.name for step in task.steps)
        trial = cls._drawn(f"{name} {task.routine}", task.params, *parts, rng, draw)
        trial = replace(trial, kernel=task)
        return trial._as_stored(rng, draw) if isinstance(task.params, LayerWithLayouts) else trial

    def _as_stored(self, rng, draw):
        """With the input in the layer's layout, and no slack after the output."""
        layer = self.params
        if not (source := layer.source).is_plain:
            values = np.asarray(draw(rng, source.value_type, source.shape), source.value_type)
            source.write(values, self.values[0])
        result = replace(layer.result, slack=0)
        outputs = (motelite.TensorSpec(result.stored_type, (result.size,)),)
        return replace(self, params=replace(layer, result=result), outputs=outputs)

    @classmethod
    def _drawn(cls, name, params, inputs, results, state, rng, draw):
        def filled(spec):
            return np.asarray(draw(rng, spec.type, spec.shape), spec.dtype)

        values = [filled(spec) if spec.value is None else spec.value for spec in inputs]
        return cls(name, params, (*inputs,), (*results, *state), values, [*map(filled, state)])

    @property
    def results(self):
        """The specs of the outputs that start as junk."""
        return self.outputs[: len(self.outputs) - len(self.state)]

    def expected(self):
        """The inputs, then the outputs, as NumPy leaves them. None if it refuses them."""
        inputs = [values.copy() for values in self.values]
        outputs = [np.zeros(spec.shape, spec.dtype) for spec in self.results]
        outputs += [values.copy() for values in self.state]
        scratch = [np.zeros(spec.shape, spec.dtype) for spec in self.params.scratch]
        with np.errstate(all="ignore"), contextlib.suppress(motelite.OpError):
            runner = self.params if isinstance(self.params, Primitive) else self.kernel
            runner.execute(inputs, outputs + scratch)
            return inputs + outputs
        return None

    def jobs(self, target):
        """A job from every row of the table that accepts it, not only from the first."""
        asking = Site(self.inputs, self.outputs, target)
        if table.unsupported_reason(self.params, asking):
            return
        for routine in table.accepting(self.params, asking):
            site = Site(self.inputs, self.outputs, target)
            yield Job(routine.name, routine.calls(self.params, site), site.scratch_bytes)


class Launch(NamedTuple):
    code: object
    start: int
    stop: int
    offsets: list  # of its arguments in the memory


class Memory:
    """Buffers on pages of their own, each flush against a forbidden page at one of its ends.

    All else is junk: NaNs if buffers are flush at their ends, and otherwise random bytes.
    """

    def __init__(self, sizes, at_end, rng):
        self.spans, self.forbidden = [], [0]
        for size in sizes:
            first = self.forbidden[-1] + PAGE
            self.forbidden.append(first + (size // PAGE + 1) * PAGE)
            start = self.forbidden[-1] - size if at_end else first
            self.spans.append(slice(start, start + size))
        page = np.full(PAGE, 0xFF, np.uint8) if at_end else np.frombuffer(rng.bytes(PAGE), np.uint8)
        self.bytes = np.tile(page, self.forbidden[-1] // PAGE + 1)

    def array(self, number, spec):
        return self.bytes[self.spans[number]].view(spec.dtype).reshape(spec.shape)


class Host:
    """Runs code in this process."""

    def __init__(self, codes, target):
        self._addresses, self._owner = compiler.load(tuple(codes), target)

    def close(self):
        self._addresses = self._owner = None

    def execute(self, memory, launches):
        pages = np.frombuffer(mmap.mmap(-1, len(memory.bytes)), np.uint8)
        pages[:] = memory.bytes
        base = pages.ctypes.data
        _protect(base, memory.forbidden, allowed=False)
        try:
            for code, start, stop, offsets in launches:
                arguments = np.array(offsets, np.uint64) + base
                _FUNCTION(self._addresses[code])(arguments.ctypes.data, start, stop)
        finally:
            _protect(base, memory.forbidden, allowed=True)
        memory.bytes[:] = pages


def _protect(base, pages, allowed):
    if os.name != "posix":
        return
    mprotect = ctypes.CDLL(None).mprotect
    mprotect.argtypes = (ctypes.c_void_p, ctypes.c_size_t, ctypes.c_int)
    for page in pages:
        access = mmap.PROT_READ | mmap.PROT_WRITE if allowed else _PROT_NONE
        assert mprotect(base + page, PAGE, access) == 0


class StrayAccessError(Exception):
    pass


def _windows(tiles, rng):
    """A random split of range(tiles), in a random order."""
    edges = sorted({0, tiles, *rng.randint(0, tiles + 1, 5).tolist()})
    return [(edges[n], edges[n + 1]) for n in rng.permutation(len(edges) - 1)]


def run(trial, job, machine, rng, *, at_end, split):
    """The inputs, then the outputs, as the job leaves them. None if it set STATUS."""
    specs = (*trial.inputs, *trial.outputs)
    arguments = (argument for call in job.calls for argument in call.arguments)
    constants = {id(each): each for each in arguments if not isinstance(each, Slot)}
    assert all(constant.flags.c_contiguous for constant in constants.values())
    contents = [*trial.values, *[None] * len(trial.results), *trial.state]
    contents += [*[None] * len(job.scratch_bytes), np.uint8(0), *constants.values()]
    sizes = [*(spec.nbytes for spec in specs), *job.scratch_bytes, 1]
    first_constant = len(sizes)
    memory = Memory(sizes + [constant.nbytes for constant in constants.values()], at_end, rng)
    for span, content in zip(memory.spans, contents, strict=True):
        if content is not None:
            memory.bytes[span] = np.frombuffer(content.tobytes(), np.uint8)

    first = {
        "input": 0,
        "output": len(trial.inputs),
        "scratch": len(specs),
        "status": len(sizes) - 1,
    }
    numbers = {key: number for number, key in enumerate(constants, first_constant)}

    def offset(argument):
        if isinstance(argument, Slot):
            return memory.spans[first[argument.space] + argument.position].start + argument.offset
        return memory.spans[numbers[id(argument)]].start

    launches = [
        Launch(call.code, start, stop, list(map(offset, call.arguments)))
        for call in job.calls
        if call.tiles
        for start, stop in (_windows(call.tiles, rng) if split else [(0, call.tiles)])
    ]
    before = memory.bytes.copy()
    machine.execute(memory, launches)
    changed = memory.bytes != before
    for number in range(first_constant):
        if number >= len(trial.inputs) or trial.inputs[number].is_variable:
            changed[memory.spans[number]] = False
    if changed.any():
        raise StrayAccessError(f"wrote byte {changed.argmax()}, with buffers at {memory.spans}")
    if memory.bytes[memory.spans[first["status"]]].any():
        return None
    return [memory.array(number, spec) for number, spec in enumerate(specs)]


_TRANSFORMS = RfftParams | IrfftParams | Rfft2DParams
_INEXACT = {
    **dict.fromkeys(("exp", "log", "sin", "cos", "power", "elu"), (1e-6, 1e-37)),
    **dict.fromkeys(("gelu", "approximate_gelu"), (1e-6, 3e-7)),
}


def _tolerances(trial, expected):
    """For floats: an error relative to each value, and an absolute one."""
    params = trial.params
    if isinstance(params, FloatSoftmax):
        return 1e-5, 1e-37
    if isinstance(params, ComplexPartParams) and params.part == "abs":
        return 3e-7, 1e-44
    if isinstance(params, NamedFunction):
        return _INEXACT.get(params.operation, (0, 0))
    if isinstance(params, FloatUnary | FloatBinary):
        return (1e-6, 1e-37) if params.operation in ("logistic", "tanh") else (0, 0)
    if isinstance(params, Hybrid) and not params.product.is_float:
        return 0, 0
    adds_up = isinstance(params, Recurrence | Sum | _TRANSFORMS) or params.macs
    if not adds_up and getattr(params, "kind", "max") == "max":
        return 0, 0
    # Terms are added in another order, so the error goes with their size and not the result's.
    floats = [array for array in (expected, *trial.values) if array.dtype.kind == "f"]
    return 0, 2e-5 * max(np.abs(array[np.isfinite(array)]).max(initial=0) for array in floats)


def _wrong(trial, actual, expected):
    if expected.dtype.kind not in "fc":
        return actual != expected
    with np.errstate(all="ignore"):
        return ~np.isclose(actual, expected, *_tolerances(trial, expected), equal_nan=True)


def _may_give_up(trial):
    """On these values, code may set STATUS though NumPy has an answer."""
    if isinstance(trial.params, _TRANSFORMS):
        return not np.isfinite(trial.values[0]).all()
    is_wave = getattr(trial.params, "operation", "") in ("sin", "cos")
    return is_wave and (abs(trial.values[0]) > 2**24).any()


def has_right_status(trial, operands, expected):
    if operands is None:
        return expected is None or _may_give_up(trial)
    return expected is not None


def problem(trial, job, machine):
    """Says how a job fails its trial, or returns None."""
    rng = np.random.RandomState(0)
    try:
        whole = run(trial, job, machine, rng, at_end=True, split=False)
        in_windows = run(trial, job, machine, rng, at_end=False, split=True)
    except StrayAccessError as error:
        return str(error)
    wanted = trial.expected()
    if not (has_right_status(trial, whole, wanted) and has_right_status(trial, in_windows, wanted)):
        return "it must set STATUS when NumPy refuses the data, and only then"
    if whole is None or in_windows is None:
        return None
    operands = zip(whole, in_windows, wanted, strict=True)
    for number, (actual, again, expected) in enumerate(operands):
        if (wrong := _wrong(trial, actual, expected)).any():
            at = tuple(np.argwhere(wrong)[0].tolist())
            return (
                f"{wrong.sum()} of {wrong.size} values of operand {number} differ, first at "
                f"{list(at)}: got {actual[at]!s}, expected {expected[at]!s}"
            )
        if actual.tobytes() != again.tobytes():
            return f"operand {number} depends on junk, or on the split into windows"
    return None


def codes_of(jobs):
    return list(dict.fromkeys(call.code for job in jobs for call in job.calls if call.tiles))


def problems(trials, target, machine_type=Host):
    """A line for each failure of any row on any trial. All the code is compiled in one go."""
    pairs = [(trial, job) for trial in trials for job in trial.jobs(target)]
    with contextlib.closing(machine_type(codes_of(job for _, job in pairs), target)) as machine:
        found = [(trial, job, problem(trial, job, machine)) for trial, job in pairs]
    return [f"{trial.name}, {job.routine}: {text}" for trial, job, text in found if text]
