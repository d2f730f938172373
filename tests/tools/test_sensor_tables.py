import json
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import motelite
from motelite import InputError
from motelite.interpreter.tools import InputOptions, evaluate, read_inputs
from tests.support.small_models import echo, linear_model

READINGS = np.array([[(7 * row + 3 * axis) % 11 - 5.5 for axis in range(3)] for row in range(9)])
WINDOWS = [READINGS[start : start + 4].ravel().tolist() for start in (0, 4)]
# The sums of x and of y over a window of two rows.
SUMS = linear_model([[1, 0, 1, 0], [0, 1, 0, 1]])


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(text, name="log.csv"):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_text(text, encoding="utf-8")
    return name


def log(header, row):
    rows = (row.format(x=x, y=y, z=z, t=20 * at) for at, (x, y, z) in enumerate(READINGS))
    return saved("\n".join([header, *rows]))


def read(shape, file, **options):
    return read_inputs(echo("float32", shape), [file], InputOptions(**options))[0]


def flat(result):
    return result.windows.reshape(len(result.windows), -1).tolist()


@pytest.mark.parametrize("shape", [(1, 4, 3), (1, 12), (1, 4, 3, 1)])
@pytest.mark.parametrize(
    ("header", "row"),
    [
        ("timestamp,accX,accY,accZ", "{t},{x},{y},{z}"),
        ("Logger 2\n\nx;y;z;Time (ms)", "{x};{y};{z};{t}"),
        ("date,time,x,y,z,label", "2024-05-01,12:00:00.{t:03},{x},{y},{z},3"),
        ("t,x,y,z,activity", "{t},{x},{y},{z},walk"),
        ("time,accX,accY,accZ\nmsecs,m/s2,m/s2,m/s2", "{t},{x},{y},{z}"),
        ("time,temp,humidity,pressure\n[-],°C,%,hPa", "{t},{x},{y},{z}"),
        ("timestamp;x;y;z", "1 {t:03};{x};{y};{z}"),
        ("", "{t} {x} {y} {z}"),
        ("", "12:00:00.{t:03},{x},{y},{z}"),
        ("", "{x},{y},{z}"),
        ("0,1,2", "{x},{y},{z}"),
    ],
)
def test_logs_are_cut_into_windows(shape, header, row):
    result = read(shape, log(header, row))
    assert flat(result) == WINDOWS
    assert "last 1 row left out" in result.note


def test_the_note_says_what_was_used():
    result = read((1, 4, 3), log("time_ms,a,b,c", "{t},{x},{y},{z}"), hop=5)
    assert "columns a, b, c, column time_ms left out, windows of 4 rows, 5 apart" in result.note
    assert flat(result)[1] == READINGS[5:].ravel().tolist()
    assert result.names == ["lines 2-5 at 60", "lines 7-10 at 160"]
    assert result.times.tolist() == [0.06, 0.16]
    assert read((1, 4, 3), "log.csv", sample_rate=8).times.tolist() == [0.5, 1]


@pytest.mark.parametrize("columns", ["A1, a2,a3", "a1-a3", "5-3", [5, 4, "a3"]])
def test_columns(columns):
    result = read((1, 12), log("t,hum,a3,a2,a1", "{t},40,{z},{y},{x}"), columns=columns)
    assert flat(result) == WINDOWS


@pytest.mark.parametrize("titles", ["p1,p2,p10", "x1,y1,x2", "humidity,lux,hertz", "Id,Iq,rpm"])
def test_titles_in_their_natural_order(titles):
    assert flat(read((1, 3), log(titles, "{x},{y},{z}"))) == READINGS.tolist()


@pytest.mark.parametrize(
    ("shape", "titles", "row", "flags"),
    [
        ((1, 3), "p1,p10,p2", "{x},{y},{z}", "p1,p10,p2 or --columns p1,p2,p10"),
        ((1, 3), "accZ,accY,accX", "{x},{y},{z}", "accZ,accY,accX or --columns accX,accY,accZ"),
        ((1, 3), "y (g),x (g),z (g)", "{x},{y},{z}", "1,2,3 or --columns 2,1,3"),
        ((1, 12), "sample,a,b,c", "{t},{x},{y},{z}", "sample,a,b,c or --columns a,b,c"),
        ((1, 12), "ax,ay,az,activity", "{x},{y},{z},7", "ax,ay,az,activity or --columns ax,ay,az"),
    ],
)
def test_columns_that_fit_in_two_ways_are_refused(shape, titles, row, flags):
    with pytest.raises(InputError, match=f"--columns {flags}$"):
        read(shape, log(titles, row))


def test_a_temperature_is_no_time_and_a_time_is_no_stand_in():
    assert flat(read((1, 12), log("t,h,p", "{x},{y},{z}"))) == WINDOWS
    with pytest.raises(InputError, match="--columns"):
        read((1, 3), log("time,a,b", "{t},{x},{y}"))
    assert flat(read((1, 3), "log.csv", columns="time,a,b"))[1][0] == 20


def test_an_axis_with_no_values_is_refused():
    with pytest.raises(InputError, match="column az has no values"):
        read((1, 12), log("ax,ay,az", "{x},{y},"))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("{}", "360{}"),
        ("1{}", "{}"),
        ("2026-05-01 12:00:0{}", "2026-05-05 12:00:1{}"),
        ("23:5{}", "07:0{}"),
    ],
)
def test_no_window_spans_a_gap_in_time(before, after):
    times = [*map(before.format, range(6)), *map(after.format, range(4))]
    file = saved("time,a\n" + "".join(f"{time},{at}.5\n" for at, time in enumerate(times)))
    assert flat(read((1, 4), file)) == [[0.5, 1.5, 2.5, 3.5], [6.5, 7.5, 8.5, 9.5]]


def test_midnight_is_no_gap():
    file = saved("time,a\n22:00,1\n23:00,2\n00:00,3\n01:00,4\n")
    assert flat(read((1, 4), file)) == [[1, 2, 3, 4]]


def test_no_gate_passes_on_a_class_whose_stretches_are_too_short():
    with pytest.warns(UserWarning, match="1 of its 5 rows give no sample"):
        result = evaluate(SUMS, saved("a,b,move\n" + "1,0,left\n" * 4 + "0,1,up\n"))
    assert result.failures("accuracy>=1") == ["no sample of up was scored"]


def test_an_edge_impulse_sample():
    sensors = [{"name": f"acc{axis}", "units": "m/s2"} for axis in "XYZ"]
    payload = {"interval_ms": 16, "sensors": sensors, "values": READINGS.tolist()}
    assert flat(read((1, 12), saved(json.dumps({"payload": payload}), "up.1.json"))) == WINDOWS


def test_a_title_that_could_backtrack_is_read():
    assert flat(read((1, 2), saved(f"{'ts' * 60}!x,b\n1,2\n"))) == [[1, 2]]


def test_one_title_over_decimal_commas_is_refused():
    with pytest.raises(InputError, match="decimal comma"):
        read((1, 4), saved("Temperatur\n20,5\n21,5\n"))


@pytest.mark.parametrize("shape", [(1, 4, 3), (1, 12), (1, 3, 4)])
def test_each_channel_has_its_own_mean(shape):
    result = read(shape, log("x,y,z", "{x},{y},{z}"), mean=[1, 2, 3])
    expected = READINGS[:4] - [1, 2, 3]
    assert flat(result)[0] == (expected.T if shape[-1] == 4 else expected).ravel().tolist()


@pytest.mark.parametrize(
    ("shape", "options", "cause"),
    [
        ((1, 4, 2), {}, r"3 values \(columns x, y, z\), which do not fit .*; --columns"),
        ((1, 20, 3), {}, "9 rows, but .* takes 20 rows"),
        ((1, 4, 3), {"columns": "x,y,w"}, "no column is headed 'w'; it has columns x, y, z"),
        ((1, 4, 3), {"columns": "0,1,2"}, "nothing in column 0"),
    ],
)
def test_refusals(shape, options, cause):
    with pytest.raises(InputError, match=f"^log.csv: .*{cause}"):
        read(shape, log("x,y,z", "{x},{y},{z}"), **options)


def outcomes(dataset, model=SUMS, **options):
    found = []
    result = evaluate(model, dataset, observer=lambda _, chunk: found.extend(chunk), **options)
    return result, [(each.sample, each.true, each.predicted) for each in found]


def test_no_window_spans_two_labels_or_a_damaged_row():
    rows = ["1,0,left"] * 3 + ["0,1,up", "0,1,Up", "0,?,up", "0,1,up", "0,1,up", "1,0,left"]
    with pytest.warns(UserWarning, match="shorter than a window"):
        result, found = outcomes(saved("\n".join(["a,b,move", *rows])))
    assert found == [
        ("lines 2-3", 0, 0),
        ("lines 5-6", 1, 1),
        ("line 7", None, None),
        ("lines 8-9", 1, 1),
    ]
    assert result.labels == ["left", "up"]


@pytest.mark.parametrize(
    ("header", "options"),
    [("a,b,y1,y2", {}), ("a,b,p,q", {"label_column": "p,q"}), ("", {"label_column": "3,4"})],
)
def test_true_values_are_those_of_a_windows_last_row(header, options):
    _, found = outcomes(
        saved(f"{header}\n1,2,0,0\n3,4,4.5,6\n5,6,8,9.5"), options=InputOptions(hop=1), **options
    )
    assert [each[1:] for each in found] == [((4.5, 6), (4, 6)), ((8, 9.5), (8, 10))]


@pytest.mark.parametrize(
    "names",
    [
        ("left.csv", "up.csv"),
        ("left.3kq9.csv", "up.7f2a.csv"),
        ("left_01.csv", "up1.csv", "up2.csv"),
        ("left/a.csv", "up/a.csv"),
    ],
)
def test_a_file_for_each_class(names):
    for name in names:
        saved(
            "timestamp,a,b\n" + "".join(f"{t},{int('left' in name)},0.5\n" for t in range(4)),
            f"d/{name}",
        )
    saved("About these files", "d/README.txt")
    result = evaluate(SUMS, "d")
    assert result.confusion.tolist() == [[2, 0], [0, 2 * len(names) - 2]] and not result.unreadable


def test_files_whose_columns_differ_in_order():
    saved("a,b\n1,0\n1,0", "d/left.csv"), saved("b,a\n1,0\n1,0", "d/up.csv")
    assert "unlike left.csv" in evaluate(SUMS, "d").first_unreadable[0].error
    assert evaluate(SUMS, "d", options=InputOptions(columns="a,b")).correct == 2


def test_a_table_without_labels_is_for_run():
    with pytest.raises(InputError, match="motelite run"):
        evaluate(SUMS, saved("a,b\n1.5,2.5\n3.5,4.5"))


@pytest.mark.parametrize("header", ["time_ms,a,b,label\n", ""])
def test_damaged_tables_give_figures_or_a_refusal(header):
    clean = header + "".join(f"{t},{t % 3}.5,{t % 2},{t // 5}\n" for t in range(10))
    network = motelite.load(SUMS, backend="numpy")
    pieces = st.sampled_from(
        [",", "\n", ";", '"', "-", "nan", "1e999", "²", "y", "t,", "9" * 30, ""]
    )

    @settings(derandomize=True, deadline=None, max_examples=40, database=None)
    @given(
        st.integers(0, len(clean)), st.integers(0, 30), pieces, st.sampled_from([None, "regress"])
    )
    def check(at, removed, added, task):
        name = saved(clean[:at] + added + clean[at + removed :])
        try:
            result = evaluate(network, name, task=task)
            assert result.samples == result.evaluated + result.unreadable and result.metrics
        except InputError as error:
            assert str(error).startswith(name)
        try:
            assert read_inputs(network, [name])[0].array.shape == (1, 4)
        except InputError as error:
            assert str(error).startswith(name)

    check()
