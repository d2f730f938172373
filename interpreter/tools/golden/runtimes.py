"""Finds the real runtimes that are installed, and runs each in a child process."""

import pickle
import subprocess
import sys
import tempfile
import threading
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from importlib import metadata
from importlib.util import find_spec
from pathlib import Path
from typing import NamedTuple

from motelite.interpreter.network import Network
from motelite.interpreter.tools.debugging.compare.differences import Dump
from motelite.interpreter.tools.golden.samples import Sample, layer_tensors
from motelite.kernels.common.params import Arrays
from motelite.schema.errors import InputError, MissingExtraError

RUNTIMES = ("litert", "xnnpack", "tflm")
# Each runtime's module, and the arithmetics that it has.
MODULES = {
    "ai_edge_litert.interpreter": ("litert", "xnnpack"),
    "tflite_micro.python.tflite_micro.runtime": ("tflm",),
    "tflite_runtime.interpreter": ("litert", "xnnpack"),
    "tensorflow.lite.python.interpreter": ("litert", "xnnpack"),
}
_LOG_SHOWN = 300


class Runtime(NamedTuple):
    arithmetic: str
    version: str  # It names the package too, as in "ai-edge-litert 2.4.1".
    module: str = ""


class Answer(NamedTuple):
    outputs: Arrays
    layers: Mapping[int, Dump]


class RuntimeFailedError(Exception):
    """The runtime gave no answer. If `is_refusal`, it raised an error at the first sample."""

    def __init__(self, cause: str, is_refusal: bool = False) -> None:
        super().__init__(cause)
        self.is_refusal = is_refusal


def installed(wanted: Sequence[str] = ()) -> list[Runtime]:
    """Those that have a `wanted` arithmetic, or all. None of them is imported."""
    if unknown := set(wanted) - set(RUNTIMES):
        raise InputError(f"the runtime {min(unknown)!r} is not one of {', '.join(RUNTIMES)}")
    found, distributions = list[Runtime](), metadata.packages_distributions()
    for module, arithmetics in MODULES.items():
        if find_spec(package := module.partition(".")[0]):
            names = distributions.get(package)
            version = f"{names[0]} {metadata.version(names[0])}" if names else package
            found += (Runtime(a, version, module) for a in arithmetics if a in (wanted or RUNTIMES))
    if (missing := set(wanted) - {each.arithmetic for each in found}) or not found:
        raise MissingExtraError(
            f"no real runtime is installed for {' or '.join(sorted(missing) or RUNTIMES)}; run "
            "`pip install ai-edge-litert` for litert and xnnpack, or `pip install --pre "
            "tflite-micro` for tflm (x86-64 Linux only), or replay a golden file from elsewhere"
        )
    return found


def answers_of(
    runtime: Runtime, network: Network, samples: Iterable[Sample], timeout: float
) -> Iterator[Answer]:
    """Raises RuntimeFailedError if it fails, or takes over `timeout` seconds for a sample."""
    entry, signature = network.entry, None
    if entry.subgraph and runtime.arithmetic == "tflm":
        raise RuntimeFailedError("it runs only the main subgraph", is_refusal=True)
    if entry.subgraph:
        sides = (entry.input_positions, entry.output_positions)
        signature = (entry.key, *(sorted(side, key=side.__getitem__) for side in sides))
    content, count = bytes(network.model.content), len(entry.outputs)
    arguments = (runtime.module, runtime.arithmetic, content, count, signature)
    pending = pickle.dumps((arguments, [] if signature else layer_tensors(network)))
    command = [sys.executable, "-P", "-Wignore", str(Path(__file__).with_name("child.py"))]
    with tempfile.TemporaryFile() as log:
        child = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=log)
        assert child.stdin and child.stdout
        try:
            for position, sample in enumerate(samples):
                resets = position == 0 or (sample.resets and network.has_state)
                (timer := threading.Timer(timeout, child.kill)).start()
                child.stdin.write(pending + pickle.dumps((sample.inputs, resets)))
                child.stdin.flush()
                pending, answer = b"", Answer(*pickle.load(child.stdout))
                timer.cancel()
                yield answer
        except (EOFError, OSError, pickle.UnpicklingError):
            status = child.wait()
            timer.join(0.1)
            log.seek(0)
            raise _failure(
                log.read(), status, position, 0 if timer.is_alive() else timeout
            ) from None
        finally:
            timer.cancel()
            child.kill()
            with suppress(OSError):
                child.communicate()


def _failure(log: bytes, status: int, sample: int, timeout: float) -> RuntimeFailedError:
    if timeout:
        return RuntimeFailedError(f"it hung on sample {sample}, and was ended after {timeout:g} s")
    # Python's status for an exception is 1. The lines of its traceback are of no use to a user.
    lines = log.decode(errors="replace").splitlines()
    said = " ".join(each for each in lines if not each.startswith((" ", "Traceback", "INFO")))
    event = "raised an error" if status == 1 else f"crashed with status {status}"
    cause = f"it {event} on sample {sample}" + (f": {said[:_LOG_SHOWN]}" if said else "")
    return RuntimeFailedError(cause, is_refusal=status == 1 and sample == 0)
