"""Hosts that cannot run machine code, and odd import paths. Each test is a new process."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import motelite
from motelite.models import model_path, sample_path

MODEL, SAMPLE = model_path("digits_int8"), sample_path("digits_int8")
RUN = f"""
import numpy as np, motelite
print(motelite.load({str(MODEL)!r}).predict(np.load({str(SAMPLE)!r})).argmax())
"""
ASK_FOR_NATIVE = """
try:
    motelite.load("digits_int8", backend="native")
except motelite.MissingExtraError as error:
    print(error)
"""
DIGIT = "7"


def lines_of(script, folder):
    (folder / "script.py").write_text(script)
    done = subprocess.run([sys.executable, "script.py"], cwd=folder, capture_output=True, text=True)
    if done.returncode == 77:
        pytest.skip("this kernel cannot forbid executable memory")
    assert done.returncode == 0, done.stderr
    return done.stdout.splitlines()


def test_without_llvmlite(tmp_path):
    missing = "import sys; sys.modules['llvmlite'] = None"
    digit, why = lines_of(missing + RUN + ASK_FOR_NATIVE, tmp_path)
    assert digit == DIGIT
    assert why.endswith('needs llvmlite; in a clone of motelite, run: pip install ".[jit]"')


@pytest.mark.parametrize("error", ["OSError", "ImportError"])
def test_with_an_llvmlite_that_cannot_load(error, tmp_path):
    (tmp_path / "llvmlite").mkdir()
    (tmp_path / "llvmlite" / "__init__.py").write_text(f"raise {error}('no libLLVM\\nhere')")
    digit, why = lines_of(RUN + ASK_FOR_NATIVE, tmp_path)
    assert digit == DIGIT
    assert "llvmlite cannot load (no libLLVM here)" in why


@pytest.mark.skipif(sys.platform != "linux", reason="needs prctl")
def test_where_memory_may_not_become_executable(tmp_path):
    pytest.importorskip("llvmlite")
    forbid = "import ctypes, sys\nif ctypes.CDLL(None).prctl(65, 1, 0, 0, 0): sys.exit(77)"  # MDWE
    digit, why = lines_of(forbid + RUN + ASK_FOR_NATIVE, tmp_path)
    assert digit == DIGIT
    assert "does not let a program make memory executable" in why


@pytest.mark.parametrize("own", ["tflite.py", "tflite/__init__.py", "tflite/Model.py"])
def test_beside_a_users_own_tflite(own, tmp_path):
    (tmp_path / own).parent.mkdir(exist_ok=True)
    (tmp_path / own).write_text("raise SystemExit('the script of the user was run')")
    assert lines_of(RUN, tmp_path) == [DIGIT]


def test_from_a_zip_whose_code_changes(tmp_path):
    source, keys = Path(motelite.__file__).parent, set()
    ignored = shutil.ignore_patterns("__pycache__", "*.tflite")
    copy = shutil.copytree(source, tmp_path / "tree" / "motelite", ignore=ignored)
    first = "import sys; sys.path.insert(0, 'all.zip')"
    last = "from motelite.backends.llvm import cache; print(cache.__file__); print(cache.key())"
    for edit in ("", "\n"):
        with (copy / "backends" / "llvm" / "ir.py").open("a") as file:
            file.write(edit)
        shutil.make_archive(tmp_path / "all", "zip", tmp_path / "tree")
        digit, origin, key = lines_of(first + RUN + last, tmp_path)
        assert (digit, "all.zip" in origin) == (DIGIT, True)
        keys.add(key)
    assert len(keys) == 2
