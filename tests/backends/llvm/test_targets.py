"""Which instruction set is chosen, and that its own instructions are really selected."""

import re

import llvmlite.binding as llvm
import pytest

import motelite
from motelite.backends.llvm import compiler, host_target
from motelite.backends.llvm.driver import DRIVER
from tests.backends.llvm.cases import FAMILIES, trials
from tests.backends.llvm.emulated import assembly
from tests.backends.llvm.guarded import NAMED, codes_of


@pytest.mark.parametrize(
    ("name", "routine", "instructions"),
    [
        ("avx2", "conv_gemm_16bit", [r"vpmaddwd\s.*ymm"]),
        ("avx2", "conv_gemm_float", [r"vfmadd\w+ps\s.*ymm"]),
        ("avx512", "conv_gemm_16bit", [r"vpmaddwd\s.*zmm"]),
        ("avx512", "depthwise_conv_16bit", [r"vpmaddwd\s.*zmm"]),
        ("avx512_vnni", "conv_gemm_8bit", [r"vpdpbusd\s.*zmm"]),
        ("avx512_vnni", "conv_gemm_16bit", [r"vpdpwssd\s.*zmm"]),
        ("avx512_vnni", "depthwise_conv_8bit", [r"vpdpbusd\s.*zmm", r"vpunpckhwd\s.*zmm"]),
        ("avx_vnni", "conv_gemm_8bit", [r"\{vex\}\s+vpdpbusd\s.*ymm"]),
        ("avx_vnni", "conv_gemm_16bit", [r"\{vex\}\s+vpdpwssd\s.*ymm"]),
        ("neon", "conv_gemm_16bit", [r"smlal2?\s+v", r"sqr?dmulh\s+v"]),
        ("neon", "depthwise_conv_16bit", [r"smlal2?\s+v", r"sqr?dmulh\s+v"]),
        ("neon", "conv_gemm_float", [r"fmla\s+v"]),
        ("neon_dot", "conv_gemm_8bit", [r"sdot\s+v", r"sqr?dmulh\s+v"]),
        ("neon_dot", "depthwise_conv_8bit", [r"sdot\s+v", r"zip2\s+v"]),
    ],
)
def test_selects_its_instructions(name, routine, instructions):
    target = NAMED[name]
    layers = (*trials("convolutions"), *trials("depthwise_convolutions"))
    job = next(job for trial in layers for job in trial.jobs(target) if job.routine == routine)
    text = assembly(codes_of([job]), target, f"{target.architecture}-linux-gnu")
    assert [pattern for pattern in instructions if not re.search(pattern, text)] == []


def jobs_of_each_row(target):
    every = (trial for family in FAMILIES for trial in trials(family))
    jobs = [job for trial in every for job in trial.jobs(target)]
    # The portable target lacks the most instructions, so it gets every form of each row.
    return jobs if target.name == "portable" else {job.routine: job for job in jobs}.values()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "triple"),
    [
        ("avx512_vnni", "x86_64-linux-gnu"),
        ("avx512", "x86_64-linux-gnu"),
        ("avx2", "x86_64-pc-windows-msvc"),
        ("portable", "x86_64-apple-darwin"),
        ("neon_dot", "arm64-apple-darwin"),
    ],
)
def test_every_row_compiles_with_no_call_into_a_library(name, triple):
    """The process may have no such function, and LLVM ends it if a symbol is missing."""
    text = assembly([*codes_of(jobs_of_each_row(NAMED[name])), *DRIVER], NAMED[name], triple)
    assert re.findall(r"^\s+(?:callq?|bl)\s+[^*\s].*", text, re.MULTILINE) == []


@pytest.fixture
def cpu(monkeypatch):
    def pretend(triple, features):
        """As seen under QEMU: on Arm LLVM lists nothing, and NumPy lists names in capitals."""
        for name in ("ASIMD", "ASIMDDP"):
            monkeypatch.setitem(compiler.__cpu_features__, name, name in features)
        listed = {name: True for name in features if name.islower()}
        monkeypatch.setattr(llvm, "get_process_triple", lambda: triple)
        monkeypatch.setattr(llvm, "get_host_cpu_features", lambda: listed)
        compiler.host_targets.cache_clear()

    yield pretend
    compiler.host_targets.cache_clear()


@pytest.mark.parametrize(
    ("triple", "features", "chosen"),
    [
        ("x86_64-unknown-linux-gnu", NAMED["avx512_vnni"].features, "avx512_vnni"),
        ("x86_64-unknown-linux-gnu", NAMED["avx512"].features, "avx512"),
        ("x86_64-pc-windows-msvc", NAMED["avx_vnni"].features, "avx_vnni"),
        ("x86_64-pc-windows-msvc", NAMED["avx2"].features, "avx2"),
        ("x86_64-unknown-linux-gnu", ("avx2",), "portable"),
        ("aarch64-unknown-linux-gnu", ("ASIMD", "ASIMDDP"), "neon_dot"),
        ("aarch64-unknown-linux-gnu", ("ASIMD",), "neon"),
        ("arm64-apple-darwin", ("ASIMD", "ASIMDDP"), "neon_dot"),
        ("riscv64-unknown-linux-gnu", (), "portable"),
    ],
)
def test_the_default(cpu, triple, features, chosen):
    cpu(triple, features)
    assert host_target().name == chosen


@pytest.mark.parametrize("name", ["avx512", "avx2"])
def test_a_lesser_set_is_there_for_the_asking(cpu, name):
    cpu("x86_64-unknown-linux-gnu", NAMED["avx512_vnni"].features)
    assert host_target(name) is NAMED[name]


def test_refuses_a_set_that_the_cpu_lacks(cpu):
    cpu("x86_64-unknown-linux-gnu", NAMED["avx2"].features)
    with pytest.raises(motelite.MoteliteError, match=r"'avx512' is not .*: avx2, portable"):
        motelite.load("digits_int8", instruction_set="avx512")
