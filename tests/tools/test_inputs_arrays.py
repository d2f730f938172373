"""Arrays, bytes, CSV and JSON on their way into tensors."""

import io
import json
import os
import zipfile

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import motelite
from motelite import InputError, LimitError, Limits, MoteliteError
from motelite.interpreter.tools import InputOptions, read_inputs
from tests.support.small_models import echo, pair_model

GRID = [[0.5, -1.25, 3], [1200.5, 2.75, 0.125]]


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def read(network, file, **options):
    return read_inputs(network, [file], InputOptions(**options))[0]


def saved(name, content):
    with open(name, "wb") as file:
        if isinstance(content, np.ndarray):
            np.save(file, content)
        else:
            file.write(content.encode() if isinstance(content, str) else content)
    return name


def test_real_values_are_rounded_and_saturated():
    file = saved("x.npy", np.array([0.25, -0.25, 0.74, 100, -100]))
    result = read(echo("int8", (1, 5), 0.5, 10), file, real=True)
    np.testing.assert_array_equal(result.array, np.int8([[11, 9, 11, 127, -128]]), strict=True)
    assert "quantized with scale 0.5, zero point 10" in result.note
    with pytest.raises(InputError, match=r"-69 to 58\.5, so 2 of 5 values would be clipped"):
        read(echo("int8", (1, 5), 0.5, 10), file)


def test_a_range_one_lsb_short_does_not_clip():
    assert not read(echo("uint8", (2,), 1 / 256), saved("x.npy", np.ones(2))).clipped


def test_preprocess_reads_any_file():
    saved("features.py", "def lengths(path):\n    return [len(line) for line in open(path)]")
    file, network = saved("words.xyz", "a\nbcd"), echo("int8", (1, 2), 0.5)
    assert read(network, file, preprocess="features.py:lengths").array.tolist() == [[4, 6]]
    assert read(network, file, preprocess=lambda _: np.ones((3, 2))).names == ["0", "1", "2"]
    with pytest.raises(InputError, match=r"words\.xyz: .* raised ZeroDivisionError"):
        read(network, file, preprocess=lambda _: 1 / 0)


def test_a_preprocess_file_cannot_end_the_command_or_print_results(capsys):
    saved("train.py", "import sys\nprint('training')\nsys.exit(0)")
    with pytest.raises(InputError, match="SystemExit"):
        InputOptions(preprocess="train.py:f")
    assert capsys.readouterr() == ("", "training\n")


def test_preprocess_gives_real_values_in_any_type():
    result = read(
        echo("int8", (2,), 0.5), saved("x.xyz", "?"), preprocess=lambda _: np.int8([1, 2])
    )
    assert result.array.tolist() == [2, 4]


def test_a_path_may_have_an_equals_sign():
    os.mkdir("lr=0.1")
    np.savez("lr=0.1/d.npz", x=[1.0, 2.0])
    assert read(echo("float32", (2,)), "lr=0.1/d.npz:x").array.tolist() == [1, 2]


@pytest.mark.parametrize(
    ("values", "options", "stored"),
    [
        (np.int8([4, -6]), {}, [4, -6]),
        (np.int8([4, -6]), {"real": True}, [2, -3]),
        (np.int64([4, -6]), {}, [2, -3]),
        (np.int64([4, -6]), {"raw": True}, [4, -6]),
        (np.uint8([4, 250]), {"raw": True}, [4, -6]),
        (np.float32([4, -6]), {"raw": True}, [4, -6]),
        (np.uint8([14, 250]), {"mean": [10], "std": [2]}, [1, 60]),
    ],
)
def test_what_the_values_mean(values, options, stored):
    result = read(echo("int8", (2,), 2.0), saved("x.npy", values), **options)
    np.testing.assert_array_equal(result.array, np.int8(stored), strict=True)


@pytest.mark.parametrize("values", [[0.5, 1], [300, 1], [-1, 200], [np.nan, 1]])
def test_raw_values_are_never_cast(values):
    with pytest.raises(InputError, match="cannot hold"):
        read(echo("int8", (2,), 2.0), saved("x.npy", np.array(values)), raw=True)


def test_byte_order_and_fortran_order():
    values = np.arange(6).reshape(2, 3)
    result = read(echo("int16", (1, 2, 3), 9.0), saved("X.NPY", values.astype(">i2", order="F")))
    np.testing.assert_array_equal(result.array, values[None].astype(np.int16), strict=True)


@pytest.mark.parametrize("shape", [(24,), (2, 12), (8, 3), (2, 4, 3), (1, 1, 2, 4, 3)])
def test_axes_may_be_merged(shape):
    file = saved("x.npy", np.arange(24.0).reshape(shape))
    assert read(echo("float32", (1, 2, 4, 3)), file).array.ravel().tolist() == list(range(24))


@pytest.mark.parametrize(
    ("shape", "cause"), [((3, 2, 4), "transpose"), ((5, 23), "takes 24 values")]
)
def test_other_shapes_are_refused(shape, cause):
    with pytest.raises(InputError, match=cause):
        read(echo("float32", (1, 2, 4, 3)), saved("x.npy", np.zeros(shape)))


def test_bin_files():
    network = echo("int16", (2,), 0.5)
    assert read(network, saved("x.bin", b"\x01\x02\xff\xff")).array.tolist() == [513, -1]
    floats = saved("x.bin", np.array([1, -2], "<f4").tobytes())
    assert read(network, floats, real=True).array.tolist() == [2, -4]
    with pytest.raises(InputError, match=r"8 bytes.*--real"):
        read(network, floats)


@pytest.mark.parametrize(
    "files",
    [
        *(["a.npy", "b.npy"], ["b=b.npy", "a=a.npy"], ["named.npz"], ["placed.npz"]),
        *(["both.json"], ["named.npz:a", "both.json"]),
    ],
)
def test_several_inputs(files):
    a, b = np.float32([1, 2]), np.float32([3, 4, 5])
    saved("a.npy", a), saved("b.npy", b), np.savez("named.npz", b=b, a=a), np.savez("placed", a, b)
    saved("both.json", json.dumps({"b": b.tolist(), "a": a.tolist()}))
    inputs = read_inputs(motelite.load(pair_model()), files)
    assert [each.array.tolist() for each in inputs] == [[[1, 2]], [[3, 4, 5]]]


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        ([], "needs an INPUT"),
        (["a.npy"], "takes 2 inputs"),
        (["a=a.npy", "a=a.npy"], "twice"),
        (["a=a.npy", "c=a.npy"], r"all by name \(\['a', 'b'\]\)"),
        (["one.npz"], "none is named 'a'"),
    ],
)
def test_inputs_that_do_not_match(files, cause):
    np.savez("one.npz", z=np.zeros(2))
    with pytest.raises(InputError, match=cause):
        read_inputs(motelite.load(pair_model()), files)


def test_random_values_follow_the_seed():
    network = echo("int8", (4096,), 1.0)
    first, again, other = (read_inputs(network, ["random"], seed=s)[0].array for s in (1, 1, 2))
    assert (first == again).all() and (first != other).any()
    assert (first.min(), first.max()) == (-128, 127)


def test_nothing_is_unpickled():
    with pytest.raises(InputError, match="pickled objects"):
        read(echo("float32", (1,)), saved("x.npy", np.array([{}])))


@pytest.mark.parametrize(("signature", "error"), [(None, InputError), ((-1,), LimitError)])
def test_a_huge_array_is_refused_by_its_header(signature, error):
    header = io.BytesIO()
    fields = {"descr": "<f4", "fortran_order": False, "shape": (1 << 40,)}
    np.lib.format.write_array_header_1_0(header, fields)
    with zipfile.ZipFile("x.npz", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("x.npy", header.getvalue() + bytes(1000))
    with pytest.raises(error, match=r"x\.npz"):
        read(echo("float32", (4,), shape_signature=signature), "x.npz")


def test_the_file_size_limit():
    network = echo("float32", (2,), limits=Limits(file_bytes=2000))
    with pytest.raises(LimitError, match="file_bytes"):
        read(network, saved("x.json", "[1, 2]" + " " * 2000))


@pytest.mark.parametrize(
    "text",
    [
        "0.5,-1.25,3\n1200.5,2.75,0.125",
        "\ufeff0.5,-1.25,3\r\n\r\n1200.5,2.75,0.125\r\n,,\r\n",
        "sep=;\r0,5;-1,25;3;\r1200,5;2,75;0,125;\r",
        'Run,7\n\nx,y,z\n"0,5","-1,25",3\n"1200,5","2,75","0,125"\n',
        "0.5\t\u22121.25\t3\n# a remark\n1200.5\t2.75\t1.25E-1\n",
        "  0.5  -1.25  3\n1200.5 2.75 0.125\n",
        "0,1,2\n0.5,-1.25,3\n1200.5,2.75,0.125\n",
        ",0,1,2\n0,0.5,-1.25,3\n1,1200.5,2.75,0.125\n",
        "x,y,z,remark\n0.5,-1.25,3,good\n1200.5,2.75,0.125,bad\n",
        ",0.5,-1.25,3\n,1200.5,2.75,0.125\n",
        "value\n0.5\n-1.25\n3\n1200.5\n2.75\n0.125\n",
    ],
)
def test_csv_as_people_save_it(text):
    assert read(echo("float32", (2, 3)), saved("x.csv", text)).array.tolist() == GRID


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("x.csv", "1,2,3\n4,n/a,6\n", r"line 2: column 2 \('n/a'\)"),
        ("x.csv", "#DIV/0!,2,3\n4,5,6\n", "line 1: column 1"),
        ("x.csv", "1,2,3\n4,,6\n", "line 2: column 2 is empty"),
        ("x.csv", "0,5\n1,25\n3\n4,5\n2,75\n0,125\n", "decimal marks"),
        ("x.csv", "1.200;2;3\n4;5;6\n", "thousands separator"),
        ("x.csv", "1.200;2,5;3\n4;5;6\n", "thousands separator"),
        ("x.csv", "1,2\n3,4\n5,6\n", "transpose"),
        ("x.csv", "x,y,z\n", "no rows of numbers"),
        ("x.json", "[[1, 2, 3], [4, 5]]", "unequal lengths"),
        ("x.json", "[1, 2, 3, 4, 5, null]", "null"),
        ("x.json", '[1, 2, 3, 4, 5, "0,5"]', '"0,5"'),
        ("x.json", "[1, 2,", "not valid JSON"),
        ("x.json", '{"x": [1], "x": [2]}', "more than once"),
        ("x.npy", b"", "empty"),
        ("x.npy", b"version https://git-lfs.github.com/spec/v1", "Git LFS"),
        ("x.npy", b"1,2,3", "not a NumPy array"),
        ("x.npz", b"1,2,3", "not a readable .npz"),
        ("x.xlsx", b"PK", "must end in"),
    ],
)
def test_refusals_name_the_file_and_the_cause(name, content, cause):
    with pytest.raises(InputError, match=f"^{name}: .*{cause}"):
        read(echo("float32", (2, 3)), saved(name, content))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_json(encoding):
    content = json.dumps({"values": GRID}, indent=1).replace("\n", "\r\n").encode(encoding)
    assert read(echo("float32", (2, 3)), saved("x.json", content)).array.tolist() == GRID


@pytest.mark.parametrize("name", ["x.npy", "x.npz", "x.csv", "x.json"])
def test_damaged_files_give_values_or_a_refusal(name):
    np.save("x.npy", GRID), np.savez_compressed("x.npz", x=GRID)
    np.savetxt("x.csv", GRID, "%g", ","), saved("x.json", json.dumps(GRID))
    with open(name, "rb") as file:
        clean = file.read()
    network = echo("int8", (2, 3), 1.0)

    @settings(derandomize=True, deadline=None, max_examples=150, database=None)
    @given(st.integers(0, len(clean) - 1), st.integers(0, 3), st.binary(max_size=3))
    def check(at, removed, added):
        try:
            result = read(network, saved(name, clean[:at] + added + clean[at + removed :]))
        except MoteliteError as error:
            assert str(error).startswith(name)
        else:
            assert result.array.shape == (2, 3)

    check()
