"""Compiled code is kept on disk, and nothing that happens to it there changes a result."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import llvmlite.binding as llvm
import numpy as np
import pytest

import motelite
from motelite.backends.llvm import cache, compiler
from tests.support.builder import Tensor, one_op

LIBRARIES = 2  # the model's, and the driver


def negation(size=5):
    return one_op("NEG", [Tensor("float32", (size,))], [Tensor("float32", (size,))])


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("MOTELITE_CACHE_DIR", str(tmp_path / "cache"))
    return tmp_path / "cache"


@pytest.fixture
def compiles(folder, monkeypatch):
    """Runs a model as a new process would, checks its result, and counts the compilations."""
    calls, object_code = [], compiler.object_code

    def counted(*arguments):
        calls.append(arguments)
        return object_code(*arguments)

    def run(size=5, **settings):
        calls.clear()
        compiler.load.cache_clear()
        x = np.arange(size, dtype=np.float32)
        net = motelite.load(negation(size), backend="native", **settings)
        np.testing.assert_array_equal(net.run(x), -x)
        return len(calls)

    monkeypatch.setattr(compiler, "object_code", counted)
    return run


def test_a_warm_load_compiles_nothing(compiles):
    assert [compiles(), compiles()] == [LIBRARIES, 0]


def flip(entry, at):
    changed = bytearray(entry)
    changed[at] ^= 1
    return changed


DAMAGE = {
    "emptied": lambda entry: b"",
    "cut in the digest": lambda entry: entry[:20],
    "cut in the code": lambda entry: entry[:-1],
    "extended": lambda entry: entry + b"\0",
    "zeroed": lambda entry: bytes(len(entry)),
    "a bit of the digest": lambda entry: flip(entry, 0),
    "a bit of the code": lambda entry: flip(entry, len(entry) // 2),
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_entry_is_replaced(compiles, folder, damage):
    compiles()
    for path in folder.iterdir():
        path.write_bytes(DAMAGE[damage](path.read_bytes()))
    assert [compiles(), compiles()] == [LIBRARIES, 0]


def test_swapped_entries_are_replaced(compiles, folder):
    compiles()
    entries = {path: path.read_bytes() for path in folder.iterdir()}
    for path, entry in zip(entries, reversed(entries.values()), strict=True):
        path.write_bytes(entry)
    assert [compiles(), compiles()] == [LIBRARIES, 0]


def test_a_file_in_place_of_the_folder_only_costs_time(compiles, folder):
    folder.write_text("mine")
    assert [compiles(), compiles()] == [LIBRARIES, LIBRARIES]
    assert folder.read_text() == "mine"


def test_entries_that_cannot_be_replaced_only_cost_time(compiles, folder):
    compiles()
    for path in list(folder.iterdir()):
        path.unlink()
        path.mkdir()
    assert [compiles(), compiles()] == [LIBRARIES, LIBRARIES]


def test_a_read_only_folder_still_serves(compiles, folder):
    compiles()
    folder.chmod(0o500)
    try:
        assert [compiles(), compiles(size=6)] == [0, 1]
    finally:
        folder.chmod(0o700)


def test_a_failed_write_leaves_nothing(folder):
    (folder / "key.motelite-code").mkdir(parents=True)
    cache.write("key", b"code")
    assert [path.name for path in folder.iterdir()] == ["key.motelite-code"]


def test_other_code_is_compiled_anew(compiles):
    assert [compiles(), compiles(size=6), compiles()] == [LIBRARIES, 1, 0]


def test_another_instruction_set_is_compiled_anew(compiles):
    names = [target.name for target in compiler.host_targets()]
    assert [compiles(instruction_set=name) for name in names] == [LIBRARIES] * len(names)


@pytest.mark.parametrize(
    ("module", "name", "value"),
    [
        (llvm, "get_host_cpu_name", lambda: "generic"),
        (llvm, "llvm_version_info", (99, 0, 0)),
        (cache, "_emitter_digest", lambda: "edited"),
        (cache, "FORMAT_VERSION", 0),
    ],
)
def test_a_change_of_surroundings_compiles_anew(compiles, monkeypatch, module, name, value):
    if name == "get_host_cpu_name" and llvm.get_host_cpu_name() == value():
        pytest.skip("LLVM does not know this CPU")
    compiles()
    monkeypatch.setattr(module, name, value)
    assert compiles() == LIBRARIES


def test_a_reader_never_sees_half_a_write(folder):
    codes = [bytes([number]) * 200_000 for number in range(4)]

    def write_and_read(code):
        cache.write("key", code)
        return cache.read("key")

    with ThreadPoolExecutor(len(codes)) as pool:
        seen = set(pool.map(write_and_read, codes * 25))
    assert seen <= {*codes, None}  # Windows refuses a read during a replacement
    assert cache.read("key") in codes


def test_processes_may_fill_it_at_once(compiles, tmp_path):
    (tmp_path / "model.tflite").write_bytes(negation())
    script = "import motelite; assert motelite.load('model.tflite').run([1.0] * 5).sum() == -5"
    processes = [subprocess.Popen([sys.executable, "-c", script], cwd=tmp_path) for _ in range(3)]
    assert [process.wait() for process in processes] == [0, 0, 0]
    assert compiles() == 0


def test_it_stays_small_and_leaves_other_files(folder, monkeypatch):
    monkeypatch.setattr(cache, "_MAX_ENTRIES", 10)
    folder.mkdir()
    (folder / "notes.txt").write_text("mine")
    for number in range(30):
        cache.write(str(number), b"code")
    assert 1 < len(list(folder.iterdir())) <= 11
    assert (folder / "notes.txt").exists()
