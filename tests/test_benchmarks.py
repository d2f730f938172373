import os
import shutil
import sys
import time

import pytest

from benchmarks import fresh, markdown, peers
from benchmarks.__main__ import main
from benchmarks.results import Comparison, Paired
from motelite import models
from tests.support import oracles

AWKWARD_NAME = r"$\nope$ a|b <i>"
COMPARISONS = [
    Comparison(AWKWARD_NAME, 1e-4, {"XNNPACK": Paired(2e-4, 0.5)}, {"TFLM": "it crashed"}),
    Comparison("second_model", 2.0, {"XNNPACK": Paired(0.25, 8.0)}),
    Comparison("broken", failures={"motelite": "not a model"}),
]


def rows_of(text):
    """The cells of each row of the tables, by the row's first cell."""
    lines = (line[2:-2].split(" | ") for line in text.splitlines() if line.startswith("| "))
    return {first: rest for first, *rest in lines}


@pytest.fixture
def measured(capsys):
    def run(*arguments):
        assert main([*map(str, arguments), "--turns", "1", "--backend", "numpy"]) == 0
        return capsys.readouterr().out

    return run


def test_a_ratio_is_the_median_of_ratios_and_not_the_ratio_of_medians():
    assert Paired.of([(1, 2), (3, 1), (8, 4)]) == (4, 2)


@pytest.mark.parametrize(
    ("seconds", "text"), [(7.214e-6, "7.21 us"), (0.0999999, "100 ms"), (1234.5, "1,230 s")]
)
def test_durations_have_three_digits(seconds, text):
    assert markdown.duration(seconds) == text


def test_the_table_shows_ratios_and_failures_and_keeps_names_as_text():
    table = peers.tabulate(COMPARISONS)
    rows = rows_of(table)
    assert rows[r"\$\\nope\$ a\|b \<i\>"][:4] == ["100 us", "200 us", "0.500", "cannot run"]
    assert rows["second_model"][2] == "8.00"
    assert rows["geometric mean"][2] == "2.00"
    assert "- motelite cannot run broken: not a model" in table


def test_the_chart_is_logarithmic_and_keeps_names_as_text(tmp_path):
    chart = pytest.importorskip("benchmarks.chart")
    (axes,) = chart.plot(COMPARISONS, "a CPU").axes
    assert axes.get_xscale() == "log"
    assert [bar.get_x() + bar.get_width() for bar in axes.patches] == [2, 0.125]
    chart.draw(COMPARISONS, "a CPU", tmp_path / "chart.png")  # as maths, the name would raise
    assert (tmp_path / "chart.png").read_bytes().startswith(b"\x89PNG")


def test_a_fresh_process_returns_its_result():
    assert fresh.call(os.getpid, timeout=60) != os.getpid()


@pytest.mark.parametrize(
    ("function", "argument", "timeout", "reason"),
    [
        (os._exit, 3, 60, "status 3"),
        (sys.exit, "no luck", 60, "no luck"),
        (int, "x", 60, "ValueError: invalid literal"),
        (time.sleep, 60, 0.1, "more than 0.1 s"),
    ],
)
def test_a_fresh_process_says_why_it_failed(function, argument, timeout, reason):
    with pytest.raises(fresh.Failure, match=reason):
        fresh.call(function, argument, timeout=timeout)


def test_a_folder_is_timed_even_if_one_model_is_broken(measured, tmp_path):
    shutil.copy(models.model_path("digits_int8"), tmp_path / "good.TFLITE")
    (tmp_path / "bad.tflite").write_bytes(b"junk")
    (tmp_path / "notes.txt").touch()
    rows = rows_of(measured(tmp_path))
    assert list(rows) == ["model", "---", "bad", "good", "geometric mean"]
    assert rows["bad"][0] == "cannot run"
    assert rows["good"][0].endswith("s")
    if oracles.installed():
        assert "cannot run" not in rows["good"]


def test_batch(measured):
    rows = rows_of(measured("digits_int8", "--measure", "batch", "--samples", 20))
    assert rows["model"][-2:] == ["memory, 2 samples", "memory, 20 samples"]
    assert float(rows["digits_int8"][-1].removesuffix(" MB")) > 0


@pytest.mark.skipif(sys.platform == "win32", reason="peak memory comes from getrusage")
def test_startup(measured):
    memory, litert, *ratios = rows_of(measured("digits_int8", "--measure", "startup"))[
        "digits_int8"
    ]
    assert memory.endswith(" MB") and (litert == "cannot run" or min(map(float, ratios)) > 0)


def test_scaling(measured):
    assert rows_of(measured("--measure", "scaling", "--ops", 5))["graph"][:2] == ["5 ops", "50 ops"]


@pytest.mark.parametrize(
    ("arguments", "reason"),
    [
        (["absent"], "not a folder, a file or a bundled model"),
        (["."], "holds no .tflite"),
        (["--chart", "chart.doc"], ".svg"),
        (["--chart", "chart.svg", "--measure", "batch"], "peers measurement only"),
    ],
)
def test_bad_arguments_are_refused(arguments, reason, capsys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(SystemExit, match="2"):
        main(arguments)
    assert reason in capsys.readouterr().err
