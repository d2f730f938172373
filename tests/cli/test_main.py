"""What every command does alike: exit statuses, one-line errors, and plain printing."""

import errno
import os
import re
import shutil
import subprocess
import sys
from argparse import Namespace
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pytest

from motelite import InputError
from motelite.cli import printing
from motelite.cli.commands import COMMANDS
from motelite.cli.dispatch import _is_closed_pipe
from motelite.cli.paths import files_read
from motelite.interpreter.tools.writing.files import write_files
from tests.support import oracles
from tests.support.builder import Tensor, constant, one_op
from tests.support.small_models import echo_model


def process(*arguments, python=(), **options):
    command = [sys.executable, *python, "-m", "motelite", *map(str, arguments)]
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    return subprocess.run(command, text=True, timeout=120, **streams | options)


@pytest.fixture
def closed_pipe():
    reading, writing = os.pipe()
    os.close(reading)
    yield writing
    os.close(writing)


@pytest.mark.parametrize("command", COMMANDS)
def test_help(cli, command):
    assert command in cli("--help").out
    finished = cli(command, "--help")
    assert finished.status == 0 and "MODEL" in finished.out


@pytest.mark.parametrize("command", COMMANDS)
def test_the_example_in_the_help_works(cli, command):
    if command == "verify" and not oracles.installed():
        pytest.skip("needs the real runtimes")
    lines = cli(command, "--help").out.splitlines()
    status = cli(*lines[lines.index("example:") + 1].split()[1:]).status
    assert status == (1 if command == "compare" else 0)  # That example finds a difference.


@pytest.mark.parametrize("command", COMMANDS)
def test_output_has_a_short_flag(cli, command):
    text = cli(command, "--help").out
    assert ("  -o" in text) == bool(re.search(r"--(output|write|save) [A-Z]", text))


def test_no_command_lists_them_all(cli):
    finished = cli()
    assert finished.status == 2 and all(f"  {name} " in finished.err for name in COMMANDS)


def test_quiet_leaves_out_notes(cli):
    noisy, quiet = cli("run", "digits_int8"), cli("run", "digits_int8", "--quiet")
    assert noisy.err and (quiet.out, quiet.err) == (noisy.out, "")


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_completion(cli):
    typed = "COMP_WORDS=(motelite arena --target cortex-m5); COMP_CWORD=3; _shtab_motelite"
    script = f"{cli('--completion', 'bash').out}\n{typed}; echo ${{COMPREPLY[@]}}"
    finished = subprocess.run(["bash"], input=script, capture_output=True, text=True)
    assert finished.stdout.split() == ["cortex-m55"]


@pytest.mark.parametrize(("terminal", "quiet"), [(True, False), (True, True), (False, False)])
def test_progress_is_only_for_a_terminal(capsys, monkeypatch, terminal, quiet):
    monkeypatch.setattr(sys.stderr, "isatty", lambda: terminal)
    monkeypatch.setenv("TERM", "xterm")
    with printing.reporting(quiet):
        for item in printing.progress("ab", "[/counting]"):
            printing.print_line(item)
        with printing.progress_bar("[/waiting]"):
            printing.print_line("c")
    out, err = capsys.readouterr()
    assert out == "a\nb\nc\n"
    assert ("[/counting]" in err) == ("[/waiting]" in err) == (terminal and not quiet)


@pytest.mark.parametrize(
    ("option", "text"),
    [("preprocess", "f.py:features"), ("model", "f.py:array"), ("dataset", "lr=0.1/f.py:x")],
)
def test_a_file_that_an_argument_names_is_never_replaced(tmp_path, monkeypatch, option, text):
    monkeypatch.chdir(tmp_path)
    file = Path(text.rpartition(":")[0])
    file.parent.mkdir(exist_ok=True)
    file.write_text("mine")
    os.link(file, "out.npz")
    with pytest.raises(InputError, match="would replace the input"):
        write_files({Path("out.npz"): b""}, files_read(Namespace(**{option: text})))


def test_version(cli):
    assert cli("--version").out == f"motelite {version('motelite')}\n"


@pytest.mark.parametrize(
    "arguments",
    [[], ["walk"], ["run"], ["run", "m", "--limit", "size=3"], ["run", "m", "--threads", "0"]],
)
def test_bad_usage(cli, arguments):
    finished = cli(*arguments)
    assert (finished.status, finished.out) == (2, "")


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "cannot open"),
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\n", "Git LFS"),
        (b"\x08\x07\x12\x07pytorch", "ONNX"),
        (b"\x89HDF\r\n\x1a\n", "Keras"),
    ],
)
def test_a_wrong_model_gets_one_line(cli, tmp_path, content, cause):
    if content is not None:
        (tmp_path / "m.tflite").write_bytes(content)
    finished = cli("run", "m.tflite", "random")
    assert (finished.status, finished.out, finished.err.count("\n")) == (2, "", 1)
    assert finished.err.startswith("motelite: m.tflite: ") and cause in finished.err


def test_limits(cli):
    assert "operators=2" in cli("run", "digits_int8", "--limit", "operators=2").err


@pytest.mark.parametrize(
    ("module", "arguments", "extra"),
    [
        ("PIL", ["run", "digits_int8", "x.png"], "images"),
        ("soundfile", ["run", "digits_int8", "x.wav"], "audio"),
        ("matplotlib", ["eval", "digits_int8", "--plot", "x.png"], "plots"),
    ],
)
def test_a_missing_extra_gets_one_line(cli, monkeypatch, module, arguments, extra):
    monkeypatch.setitem(sys.modules, module, None)
    finished = cli(*arguments)
    assert (finished.status, finished.err.count("\n")) == (2, 1) and f"[{extra}]" in finished.err


def test_ctrl_c(cli, monkeypatch, tmp_path):
    def interrupt(*_):
        raise KeyboardInterrupt

    monkeypatch.setattr("motelite.Network.run_batch", interrupt)
    finished = cli("eval", "digits_int8", "--predictions", "p.csv")
    assert (finished.status, finished.err, os.listdir(tmp_path)) == (130, "", [])


posix_only = pytest.mark.skipif(os.name != "posix", reason="needs POSIX signals and limits")


def main_after(setup, *arguments, cwd):
    """The command in a new process, with `setup` run before motelite is imported."""
    start = "from motelite.cli import main; sys.exit(main())"
    command = [sys.executable, "-c", f"import os, signal, sys\n{setup}\n{start}", *arguments]
    return subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=120)


@posix_only
def test_ctrl_c_while_numpy_loads(tmp_path):
    setup = """signal.signal(signal.SIGINT, signal.default_int_handler)
sys.addaudithook(
    lambda event, args: event == "import" and args[0] == "numpy" and os.kill(os.getpid(), 2)
)"""
    finished = main_after(setup, "run", "digits_int8", cwd=tmp_path)
    assert (finished.returncode, finished.stderr) == (-2, "")


@posix_only
def test_sigterm_leaves_nothing_behind(tmp_path):
    setup = "import numpy; numpy.save = lambda *_, **__: os.kill(os.getpid(), signal.SIGTERM)"
    arguments = ["trace", "digits_int8", "--backend=numpy", "--output=t.npz"]
    finished = main_after(setup, *arguments, cwd=tmp_path)
    assert (finished.returncode, os.listdir(tmp_path)) == (143, [])
    assert "Traceback" not in finished.stderr


@posix_only
def test_a_failed_write_names_its_file(tmp_path):
    setup = """import resource; sys.dont_write_bytecode = True
resource.setrlimit(resource.RLIMIT_FSIZE, (999, 999))"""
    arguments = ["trace", "digits_int8", "--backend=numpy", "--output=t.npz"]
    finished = main_after(setup, *arguments, cwd=tmp_path)
    assert (finished.returncode, os.listdir(tmp_path)) == (2, [])
    assert finished.stderr.endswith("motelite: t.npz: cannot write the file: File too large\n")


@pytest.mark.parametrize("arguments", [["run", "digits_int8"], ["--help"]])
def test_a_closed_pipe(closed_pipe, arguments):
    finished = process(*arguments, stdout=closed_pipe)
    assert finished.returncode in (0, 141) and "Err" not in finished.stderr


def test_windows_reports_a_closed_pipe_as_a_bad_argument(monkeypatch):
    monkeypatch.setattr(sys, "platform", "win32")
    assert _is_closed_pipe(OSError(errno.EINVAL, "Invalid argument"))
    assert not _is_closed_pipe(OSError(errno.EINVAL, "Invalid argument", "what?.npy"))


@pytest.mark.parametrize("model", ["digits_int8", "missing.tflite"])
def test_a_closed_pipe_for_both_streams(closed_pipe, model):
    assert process("run", model, stdout=closed_pipe, stderr=closed_pipe).returncode == 141


@pytest.mark.parametrize(
    "command", [["run", "random"], ["inspect"], ["compare", "random", "--against", "m.tflite"]]
)
def test_a_kernels_warning_is_one_line(cli, tmp_path, command):
    x, y = Tensor("int8", (1, 2, 2), 1.0), Tensor("int8", (1, 2, 2), 1.0)
    weights = constant(np.ones((2, 2), np.int8), [0.5, 0.25], axis=1)
    (tmp_path / "m.tflite").write_bytes(one_op("BATCH_MATMUL", [x, weights], [y], {}))
    finished = cli(command[0], "m.tflite", *command[1:], "--arithmetic", "litert")
    (line,) = (line for line in finished.err.splitlines() if not line.startswith("random:"))
    assert finished.status == 0
    assert line.startswith("warning: m.tflite: op 0 (BATCH_MATMUL): LiteRT takes the per-channel")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["run", "--output", ""], "an argument is empty"),
        (["run", "--arith", "tflm"], "unrecognized arguments: --arith"),
        (["run", "--fast"], "unrecognized arguments: --fast"),
        (["run", "--sample-rate", "8000"], "for audio files"),
        (["eval", "--hop", "160"], "for audio files"),
        (["eval", "--against", "default"], "both sides would be default"),
        (["eval", "--against", "tfml"], "not an arithmetic, a file or a folder"),
        (["eval", "--predictions", "a.png", "--plot", "./a.png"], "must end in .csv"),
        (["arena", "--write", "planned.cc"], "must end in .tflite"),
    ],
)
def test_options_that_would_mislead_get_one_line(cli, tmp_path, arguments, cause):
    finished = cli(arguments[0], "digits_int8", *arguments[1:])
    assert (finished.status, finished.err.count("\n"), os.listdir(tmp_path)) == (2, 1, [])
    assert cause in finished.err


def test_run_imports_nothing_heavy():
    finished = process("run", "digits_int8", python=["-X", "importtime"])
    imported = {line.split("|")[-1].strip() for line in finished.stderr.splitlines()}
    assert finished.returncode == 0 and "numpy" in imported
    assert not imported & {"rich", "shtab", "PIL", "soundfile", "matplotlib", "llvmlite.binding"}


def test_a_console_that_is_not_utf8(tmp_path):
    (tmp_path / "m.tflite").write_bytes(echo_model("float32", (2,)))
    (tmp_path / "l.txt").write_text("猫\ndog", encoding="utf-8")
    np.savez(tmp_path / "d.npz", x=np.eye(2), y=[0, 1])
    arguments = ["eval", "m.tflite", "d.npz", "--labels", "l.txt", "--backend", "numpy"]
    finished = process(*arguments, cwd=tmp_path, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert finished.returncode == 0 and "\\u732b" in finished.stdout


def test_tables_show_text_as_it_is(capsys):
    long = "x" * 300
    printing.print_table(["name"], [["[bold]:cat:[/x]\x1b[2J\n"], [long]], left=["name"])
    assert capsys.readouterr().out.splitlines() == ["name", r"[bold]:cat:[/x]\x1b[2J\n", long]


def test_columns_allow_for_wide_characters(capsys):
    printing.print_table(["name", "n"], [["猫", 10], ["a", 2]], left=["name"])
    assert capsys.readouterr().out.splitlines() == ["name   n", "猫    10", "a      2"]


def test_json_is_strict(capsys):
    printing.print_json({"x": np.array([np.nan, -np.inf, 0.5]), "y": np.int8(3), "z": 1j})
    expected = (
        '{"version": 1, "x": ["nan", "-inf", 0.5], "y": 3, "z": [0.0, 1.0], "warnings": []}\n'
    )
    assert capsys.readouterr().out == expected
