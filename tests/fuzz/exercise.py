"""What is done with a model's bytes. Any exception that leaves this module is a fault."""

import contextlib
import dataclasses

import numpy as np

import motelite
from motelite.backends import llvm
from motelite.interpreter.tools.debugging.explain import explain_value
from motelite.interpreter.tools.debugging.export import FORMATS, files_of
from motelite.interpreter.tools.debugging.export.parameters import fields_of
from motelite.interpreter.tools.debugging.recording import Run, record
from motelite.interpreter.tools.debugging.trace import usage_of, write_trace
from motelite.interpreter.tools.device.arena import measure_arena, with_offline_plan
from motelite.interpreter.tools.device.compiled import source_of
from motelite.interpreter.tools.device.preflight import check_tflm
from motelite.interpreter.tools.device.summary import summarize
from motelite.kernels.runtimes import ARITHMETICS
from motelite.schema.files import open_model
from tests.fuzz import values

LIMITS = motelite.Limits(
    tensor_bytes=4 << 20, tensor_values=1 << 19, while_iterations=100, work=2 * 10**9
)
_TOOLS_SHARE = 0.1
_MOST_EXPORTED_BYTES = 1 << 16


@dataclasses.dataclass
class Attempt:
    refused: bool = False


@contextlib.contextmanager
def may_refuse():
    """Allows a MoteliteError, but not one which shows that memory ran out within the limits."""
    attempt = Attempt()
    try:
        yield attempt
    except motelite.MoteliteError as error:
        if isinstance(error.__context__, MemoryError):
            raise error.__context__ from None
        attempt.refused = True


def exercise(content, golden_feed, chance, folder):
    """Returns how far the model got."""
    with may_refuse() as reading:
        model = open_model(content, LIMITS)
    if reading.refused:
        return "refused by the reader"
    with_tools = chance.random() < _TOOLS_SHARE
    if with_tools:
        for tool in (summarize, check_tflm, measure_arena, with_offline_plan):
            with may_refuse():
                tool(model, limits=LIMITS)
    arithmetic = chance.choice(list(ARITHMETICS))
    with may_refuse() as configuring:
        network = motelite.load(model, arithmetic, backend="numpy", limits=LIMITS)
        assert network.plan
    if configuring.refused:
        return "refused at configure"
    rng = np.random.RandomState(chance.getrandbits(32))
    feeds = _feeds(network, golden_feed, rng)
    answers = [_answer(network, feed) for feed in feeds]
    if with_tools:
        with may_refuse():
            motelite.load(model, arithmetic, backend="numpy", limits=LIMITS).predict(*feeds[0])
        with may_refuse():
            source_of(network)
        _layer_tools(Run(network, chance.choice(feeds)), chance, folder)
    if not llvm.why_unavailable() and _run_natively(network, feeds, answers, rng):
        return "ran in NumPy and natively"
    return "refused while running" if answers == [None] * len(feeds) else "ran in NumPy"


def _feeds(network, golden_feed, rng):
    """The golden inputs come first where they still fit, as they hold valid indices and sizes."""
    drawn = [[values.array(rng, each.type, each.shape) for each in network.inputs] for _ in "123"]
    for position, (golden, other) in enumerate(zip(golden_feed, drawn[0], strict=False)):
        if golden.dtype == other.dtype:
            drawn[0][position] = np.resize(golden, other.shape)
    return drawn


def _answer(network, feed):
    """The bytes of the integer outputs, or None for a refusal."""
    with may_refuse():
        outputs = network.run(*feed)
        outputs = outputs if isinstance(outputs, tuple) else (outputs,)
        return [output.tobytes() for output in outputs if output.dtype.kind in "iub"]
    return None


def _run_natively(network, feeds, answers, rng):
    """Each routine between guard pages, then the whole model. Returns whether any code ran."""
    model, arithmetic = network.model, network.settings.arithmetic
    if not any(step.kernel.lowered and not step.folded for step in network.plan.graph.steps):
        return False
    from motelite.backends.llvm.compiler import host_targets  # needs llvmlite

    target = host_targets()[rng.randint(len(host_targets()))]
    options = {"instruction_set": target.name, "threads": rng.randint(1, 3), "limits": LIMITS}
    with may_refuse() as planning:  # native scratch may be larger
        compiled = motelite.load(model, arithmetic, backend="native", **options)
        tasks = [task for task in compiled.plan.tasks if task.calls]
    if planning.refused or not tasks:
        return False
    for task in tasks:
        _run_guarded(task, target, rng)
    native_answers = [_answer(compiled, feed) for feed in feeds]
    assert native_answers == answers or _passes_floats_on(model), "the backends' integers differ"
    return True


def _run_guarded(task, target, rng):
    from tests.backends.llvm import guarded  # needs llvmlite

    trial = guarded.Trial.of_task(task, rng, values.array)
    job = guarded.Job(task.routine, task.calls, [each.spec.nbytes for each in task.scratch])
    machine = guarded.Host(guarded.codes_of([job]), target)
    at_end, split = rng.randint(2, size=2)
    operands = guarded.run(trial, job, machine, rng, at_end=at_end, split=split)
    wanted = trial.expected()
    assert guarded.has_right_status(trial, operands, wanted), f"{trial.name} has the wrong STATUS"
    for actual, expected in zip(operands, wanted, strict=True) if operands else ():
        same = expected.dtype.kind in "fc" or np.array_equal(actual, expected)
        assert same, f"the integers of {trial.name} differ from NumPy's"


def _passes_floats_on(model):
    """Floats may differ in their last bits, and so may integers that are made from them."""
    written = [
        graph.tensors[tensor]
        for graph in model.subgraphs
        for op in graph.operators
        for tensor in op.outputs
    ]
    return len(written) > 1 and any("float" in spec.type for spec in written)


def _layer_tools(run, chance, folder):
    with may_refuse():
        recording = record(run)
        for activation in recording.activations.values():
            usage_of(activation)
        write_trace(recording, folder / "trace.npz")
        if sum(value.nbytes for value in recording.values.values()) < _MOST_EXPORTED_BYTES:
            with may_refuse():
                unfolded = (each for each in recording.layers.values() if not each.step.folded)
                files_of(run, {each: fields_of(each) for each in unfolded}, chance.choice(FORMATS))
        explain_value(recording, chance.randint(0, len(recording.layers) // 2), [0])
