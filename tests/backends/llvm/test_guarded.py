"""The guarded runner notices what it is there to notice."""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pytest

from motelite.backends.llvm.routine import OUTPUT, Call, Code, Slot
from motelite.backends.llvm.targets import TARGETS
from tests.backends.llvm import emulated
from tests.backends.llvm.guarded import NAMED, Host, Job, Trial, lowered_steps, problem
from tests.support.builder import Tensor, one_op

SIZE = 40


@dataclass(frozen=True)
class Negate(Code):
    """Right, but for its one mistake."""

    mistake: str = ""
    at: int = 0

    def emit(self, function, target):
        x, output, scratch = function.arguments("float32", "float32", "float32")
        for tile in function.loop(function.start, function.stop):
            source = tile - function.start if self.mistake == "ignores the window" else tile
            (output + tile).store(-x[source])
        if self.mistake == "writes":
            (x + self.at).store(function.constant(7.5, "float32"))
        if self.mistake == "reads":
            scratch.store(x[self.at])
        if self.mistake == "trusts scratch":
            output.store(scratch[0] - x[0])


def verdict(code, machine_type=Host, target=TARGETS[-1], tiles=SIZE):
    (step,) = lowered_steps(one_op("NEG", [Tensor("float32", (SIZE,))], [Tensor("float32")]))
    trial = Trial.of("NEG", step, np.random.RandomState(0))
    job = Job("negate", [Call(code, [Slot("input"), OUTPUT, Slot("scratch")], tiles, 1)], [4])
    machine = machine_type([code], target)
    found = problem(trial, job, machine)
    machine.close()
    return found


def test_passes_right_code():
    assert verdict(Negate()) is None


def test_notices_an_output_that_is_not_written():
    assert "1 of 40 values" in verdict(Negate(), tiles=SIZE - 1)


@pytest.mark.parametrize(
    ("code", "complaint"),
    [
        (Negate("writes", 0), "wrote byte"),
        (Negate("writes", -1), "wrote byte"),
        (Negate("trusts scratch"), "got nan"),
        (Negate("ignores the window"), "split into windows"),
    ],
)
def test_notices(code, complaint):
    assert complaint in verdict(code)


@pytest.mark.skipif(os.name != "posix", reason="pages are protected only on POSIX")
@pytest.mark.parametrize("at", [-1, SIZE])
def test_a_stray_read_is_a_fault(at):
    script = f"from tests.backends.llvm.test_guarded import *; verdict(Negate('reads', {at}))"
    ended = subprocess.run([sys.executable, "-c", script], cwd=Path(__file__).parents[3])
    assert ended.returncode < 0


@pytest.mark.parametrize("at", [-1, SIZE])
@pytest.mark.parametrize("name", ["neon", "avx512"])
def test_a_stray_read_is_a_fault_under_an_emulator(name, at):
    machine_type = emulated.machine_for(NAMED[name])
    assert "ended with status" in verdict(Negate("reads", at), machine_type, NAMED[name])
