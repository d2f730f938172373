"""The driver: a whole model in one native call, alone or with threads."""

import contextlib
import subprocess
import sys

import numpy as np
import pytest

import motelite
from motelite.backends.llvm import commands, compile_calls, host_target
from motelite.backends.llvm.commands import CommandList, HostCallback, Jump, bind
from motelite.backends.llvm.driver import LINE_WORDS, QUEUES, Lead, TableRow, count_down
from motelite.backends.llvm.threads import Teamwork
from motelite.interpreter.context import ExecutionContext
from motelite.models import NAMES
from tests.backends.llvm import emulated
from tests.backends.llvm.cases import FAMILIES, trials
from tests.backends.llvm.guarded import NAMED, Launch, codes_of, run
from tests.support.data import random_array


@pytest.fixture
def eager_threads(monkeypatch):
    """Share out even the smallest op, among more threads than there may be CPUs."""
    monkeypatch.setattr(commands, "_MIN_CYCLES_FOR_THREADS", 0)
    monkeypatch.setattr(commands, "_MIN_CYCLES_IN_WINDOW", 1)
    monkeypatch.setattr(commands, "usable_threads", lambda wanted: wanted)
    monkeypatch.setattr(Teamwork, "note", lambda self, seconds: None)


def bytes_after(trial, job, compiled, threads):
    inputs = [values.copy() for values in trial.values]
    outputs = [np.ones(spec.shape, spec.dtype) for spec in trial.results]
    outputs += [values.copy() for values in trial.state]
    scratch = [np.full(size, threads, np.uint8) for size in job.scratch_bytes]
    operands = {
        "input": inputs,
        "output": outputs,
        "scratch": scratch,
        "status": [np.zeros(1, np.uint8)],
    }
    commands = [bind(call, compiled, operands) for call in job.calls if call.tiles]
    CommandList(commands, compiled, threads).run()
    return [array.tobytes() for array in inputs + outputs]


@pytest.mark.parametrize("family", FAMILIES)
def test_threads_change_no_bit_of_an_op(family, eager_threads):
    target = host_target()
    pairs = [(trial, job) for trial in trials(family) for job in trial.jobs(target)]
    compiled = compile_calls([call for _, job in pairs for call in job.calls if call.tiles], target)
    for trial, job in pairs:
        alone = bytes_after(trial, job, compiled, 1)
        for threads in (2, 3):
            assert bytes_after(trial, job, compiled, threads) == alone, trial.name


@pytest.mark.parametrize(
    "together",
    [lambda run: 0.55, lambda run: 1.65, lambda run: 3 if run % 20 == 19 else 0.55],
    ids=["idle machine", "busy machine", "now and then interrupted"],
)
def test_helpers_are_used_for_as_long_as_they_gain(together):
    """Made-up times, in units of one run alone."""
    teamwork, total = Teamwork(), 0
    for number in range(2000):
        seconds = together(number) if teamwork.is_on else 1
        teamwork.note(seconds)
        total += seconds
    assert total < 1.03 * min(2000, sum(map(together, range(2000))))


AT_EXIT = """
import atexit, motelite, numpy as np
from motelite.backends.llvm import commands
commands._MIN_CYCLES_FOR_THREADS, commands.usable_threads = 0, lambda wanted: wanted
net = motelite.load("digits_int8", backend="native", threads=2)
x = np.zeros(net.inputs[0].shape, np.int8)
atexit.register(lambda: print(net.run(x).size))
"""


def test_runs_alone_once_python_starts_no_more_threads():
    ended = subprocess.run([sys.executable, "-c", AT_EXIT], capture_output=True, text=True)
    assert (ended.stdout.split(), ended.stderr) == (["10"], "")


def samples(net, count):
    (spec,) = net.inputs
    return random_array(np.random.RandomState(0), spec.type, (count, *spec.shape))


@pytest.mark.parametrize("name", NAMES)
def test_threads_and_batches_change_no_bit_of_a_model(name, eager_threads):
    alone, together = (motelite.load(name, backend="native", threads=count) for count in (1, 3))
    batch = samples(alone, 20)
    expected = np.stack([alone.run(x) for x in batch]).tobytes()
    assert np.stack([together.run(x) for x in batch]).tobytes() == expected
    assert alone.run_batch(batch).tobytes() == together.run_batch(batch).tobytes() == expected


@pytest.mark.parametrize("arithmetic", ["litert", "tflm"])
@pytest.mark.parametrize("name", NAMES)
def test_a_bundled_model_is_one_native_call(name, arithmetic):
    net = motelite.load(name, arithmetic, backend="native")
    runner = ExecutionContext(net.plans).entry(0, (net.inputs[0].shape,))
    assert [
        command for command in runner.native.commands if isinstance(command, HostCallback)
    ] == []


def test_a_command_list_jumps_and_calls_back():
    compiled, seen = compile_calls([], host_target()), []
    left, done = np.array(2, np.int64), np.zeros(1, bool)
    commands = [
        HostCallback(lambda: seen.append(int(left))),
        bind(count_down(left, [1], done), compiled),
        HostCallback(lambda: seen.append("done"), done),
        Jump(-4, done, if_set=False),
        Jump(1),
        HostCallback(lambda: seen.append("passed over")),
        HostCallback(lambda: seen.append("last")),
    ]
    CommandList(commands, compiled).run()
    assert seen == [2, 1, 0, "done", "last"]


class ThroughDriver:
    """A machine that appends the driver's table to the memory, and launches only the driver."""

    def __init__(self, machine, threads):
        self._machine, self._threads = machine, threads

    def execute(self, memory, launches):
        size, words, rows = len(memory.bytes), [], []

        def add(values):
            words.extend(values)
            return range(size + 8 * (len(words) - len(values)), size + 8 * len(words), 8)

        tables = [add(launch.offsets) for launch in launches]
        (flag,) = add([0])
        for after, (launch, table) in enumerate(zip(launches, tables, strict=True), start=1):
            work = (launch.stop, min(launch.stop, 3))
            row = TableRow(self._machine.numbers[launch.code], table[0], *work, flag, after, 0)
            rows.append(TableRow(*add(row)))  # where each field is
        shared = add([0] * (QUEUES + self._threads) * LINE_WORDS)
        arguments = [rows[0][0], *add([len(rows), 0]), shared[0]]
        pointers = [at for table in tables for at in table]
        pointers += [at for row in rows for at in (row.arguments, row.flag)]
        memory.bytes = np.concatenate([memory.bytes, np.array(words, np.int64).view(np.uint8)])
        whole = [Launch(Lead(), 0, self._threads, arguments)]
        self._machine.execute(memory, whole, pointers, [row.function for row in rows])
        memory.bytes = memory.bytes[:size]


@pytest.mark.parametrize("threads", [1, 2], ids=["alone", "with a thread that never comes"])
@pytest.mark.parametrize("name", ["neon", "avx512_vnni"])
def test_the_driver_under_an_emulator(name, threads):
    target = NAMED[name]
    machine_type = emulated.machine_for(target)
    trial = trials("lstms")[0]  # of integers, and many calls that depend on each other
    job = next(trial.jobs(target))
    with contextlib.closing(machine_type([Lead(), *codes_of([job])], target)) as machine:
        rng = np.random.RandomState(0)
        arrays = run(trial, job, ThroughDriver(machine, threads), rng, at_end=True, split=False)
    for actual, expected in zip(arrays, trial.expected(), strict=True):
        np.testing.assert_array_equal(actual, expected)
