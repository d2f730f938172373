"""Serial logs, as monitors, loggers and debuggers save them."""

import tracemalloc
import zlib

import numpy as np
import pytest

import motelite
from motelite.cli import main
from motelite.interpreter.tools import read_inputs
from motelite.interpreter.tools.debugging.compare.differences import Checksum, PartialTensor
from motelite.interpreter.tools.debugging.compare.layers import compare_layers
from motelite.interpreter.tools.debugging.compare.saved import read_saved
from motelite.interpreter.tools.debugging.recording import Run, record
from motelite.schema.errors import InputError
from tests.support.builder import Graph, Op, Tensor, build
from tests.tools.test_dumps import VALUES, chain

ROW = "-128 -1 0 16 100 127"
BOOT = """rst:0x1 (POWERON_RESET),boot:0x13 (SPI_FAST_FLASH_BOOT)
load:0x3fff0030,len:1184
entry 0x400805e4
Arena used: 1184
tensor 1 size: 6
"""
PREFIXES = {
    "Arduino": "09:15:02.120 -> {}\r",
    "PlatformIO": "09:15:02.120 > {}",
    "minicom": "[2024-03-01 09:15:02] {}",
    "Tera Term": "[Fri Mar 01 09:15:02.120 2024] {}",
    "Tera Term elapsed": "[0 00:00:01.234] {}",
    "tio": "[2024-03-01T09:15:02.120] {}",
    "ts": "2024-03-01 09:15:02,120 {}",
    "ESP-IDF": "\x1b[0;32mI (90) app: {}\x1b[0m\r",
    "Arduino on ESP32": "[  1234][I][main.cpp:12] loop(): {}",
    "Zephyr": "[00:00:01.234,567] \x1b[0m<inf> main: {}\x1b[0m",
    "Zephyr ticks": "[00012345] <inf> main: {}",
    "kernel": "[    1.234567] {}",
    "RTT": "00> {}",
    "level": "[INFO] {}",
    "plain level": "INFO: {}",
    "two at once": "09:15:02.120 -> I (90) tf_main: {}",
}


def quantized(scale, zero_point):
    x, y = (Tensor("int8", (1, 6), scale=scale, zero_point=zero_point) for _ in "xy")
    return build(Graph([Op("SQUEEZE", [x], [y], {"squeeze_dims": []})]))


@pytest.fixture
def read(tmp_path):
    """Whole tensors as lists, and others as their least and greatest values."""

    def read_log(text, name="putty.log", type="int8", model=None, encoding="utf-8"):
        (tmp_path / name).write_bytes(text.encode(encoding))
        network = motelite.load(model or chain("x", "a", "middle", "y", type=type), backend="numpy")
        ours = record(Run(network, [np.zeros((1, 6), type)]))
        return {t: plain(v) for t, v in read_saved(tmp_path / name, network).values(ours).items()}

    def plain(shown):
        if isinstance(shown, PartialTensor):
            return shown.low.tolist(), shown.high.tolist()
        return shown if isinstance(shown, Checksum) else shown.ravel().tolist()

    return read_log


@pytest.mark.parametrize("form", PREFIXES.values(), ids=PREFIXES)
def test_what_a_monitor_adds_is_ignored(read, form):
    session = f"{BOOT}tensor 1:\n-128 -1 0\n16 100 127\nop2: 1 2 3 4 5 6\ndone in 3 ms"
    log = "\n".join(map(form.format, session.split("\n")))
    assert read(log) == {1: VALUES, 3: [1, 2, 3, 4, 5, 6]}
    assert read("\n".join(map(form.format, VALUES)), "op0.txt") == {1: VALUES}


@pytest.mark.parametrize("encoding", ["utf-16", "cp1252"])
def test_a_log_in_any_encoding_and_with_noise(read, encoding):
    assert read(f"ÿ\0þ§\r\nop0:\r\n{ROW}\r\n12 µs", encoding=encoding) == {1: VALUES}


@pytest.mark.parametrize(
    ("heading", "tensor"),
    [
        *[(each, 2) for each in ("tensor 2:", "Tensor[2] =", "op1:", "op #1", "--- layer 1 ---")],
        *[(each, 2) for each in ("op 1 SQUEEZE (1x6):", "Layer 1 output:", "Output of op 1:")],
        *[(each, 2) for each in ("tensor 2 'middle' int8[1, 6]", "middle:", "t2, first 6 values:")],
        *[("dumping tensor 2:", 2), ("Tensor 2: shape=[1, 6] zp=-1", 2), ("Output tensor 0:", 3)],
        *[("Output tensor:", 3), ("Model input (int8):", 0), ("tensor 2:\nvalues:", 2)],
    ],
)
def test_headings(read, heading, tensor):
    assert read(f"boot\n7\n{heading}\n{ROW}\n") == {tensor: VALUES}


@pytest.mark.parametrize(
    "text",
    [
        f"{ROW}\ndone in 3 ms\ntime: 3\n42",
        f"size: 6\n{ROW}\nweights:\n1 2 3",
        "-128 -1 0\nE (5000) task_wdt: Task watchdog got triggered.\n16 100 127",
        f"{ROW}\n{ROW}\n",
        "index,value\n" + "".join(f"{at},{value}\n" for at, value in enumerate(VALUES)),
        "".join(f"{at + 1}\t{value}\n" for at, value in enumerate(VALUES)),
        "".join(f"{value};{at}.0\n" for at, value in enumerate(VALUES)),
        "".join(f"{at},cat,{value}\n" for at, value in enumerate(VALUES)),
        "-128,0;-1,0;0\n16,0;100,0;127,0",
        "".join(f"[{at}] {value}\n" for at, value in enumerate(VALUES)),
        "".join(f"{name}: {value}\n" for name, value in zip("ghijkl", VALUES, strict=True)),
        " ".join(f"y[{at}]={value}," for at, value in enumerate(VALUES)),
        "00000000: 80ff 0010 647f                           ....d.\n",
        "00000000: 80 ff 00 10  ....\n00000004: 64 7f        d.\n",
        "00000000  80 ff 00 10 64 7f                                 |....d.|\n00000006\n",
        "I (90) app: 0x3ffb4280   80 ff 00 10 64 7f         |....d.|",
        "         80 ff 00 10 64 7f                                |....d.  ",
        "(gdb) x/6xb out\n0x20000010 <arena+16>:\t0x80\t0xff\t0x00\t0x10\n"
        "0x20000014 <arena+20>:\t0x64\t0x7f\n(gdb) quit",
        "0x20000010 <arena+16>:\t0xff80\t0x1000\t0x7f64",
        "$1 = {-128, -1, 0,\n  16 <repeats 1 times>, 100, 127}",
        "(gdb) p/d *out@6\n$1 = {-128, -1, 0, 16, 100, 127}",
        r"$2 = {-128 '\200', -1 '\377', 0 '\000', 16 '\020', 100 'd', 127 '\177'}",
        r'$3 = "\200\377\000\020d\177"',
    ],
)
def test_values_as_they_are_printed(read, text):
    assert read(text, "op0.txt") == {1: VALUES}
    assert read(f"{BOOT}op0:\n{text}\nop1 input:\n1 2\nop2:\n{ROW}") == {1: VALUES, 3: VALUES}


def test_elements_are_their_own_heading(read):
    log = "".join(
        f"{name}[{at}] = {v}\n" for name in ("input", "Output") for at, v in enumerate(VALUES)
    )
    assert read(log * 2) == {0: VALUES, 3: VALUES}


def test_a_log_called_output_may_hold_any_tensor(read):
    assert read(f"tensor 1:\n{ROW}", "output.txt") == {1: VALUES}
    assert read(f"Layer 2\n{ROW}", "op1.txt") == {2: VALUES}


def test_labels_that_look_like_headings(read):
    assert read("".join(f"node {at}: {v}\n" for at, v in enumerate(VALUES)), "op1.txt") == {
        2: VALUES
    }


def test_a_loop_does_not_make_first_values_whole(read):
    assert read("op0:\n1 2 3\n" * 2) == {1: ([1, 2, 3], [1, 2, 3])}
    assert read(f"op0:\n{ROW}\nop0:\n-128 -") == {1: VALUES}


def test_memory_is_little_endian_and_gdb_repeats_values(read):
    row = "00000000: 80ff ffff 0000 1000 6400 7f00            ........d..."
    assert read(row, "op0.txt", "int16") == {1: VALUES}
    assert read("$1 = {5, 0 <repeats 4 times>, -7}", "op0.txt") == {1: [5, 0, 0, 0, 0, -7]}
    assert read(r"""$1 = "\005", '\000' <repeats 4 times>, "A" """, "op0.txt") == {
        1: [5, 0, 0, 0, 0, 65]
    }


@pytest.mark.parametrize(
    "text",
    [
        "-128 -1 0\n100%",
        "-128, -1, 0, ...\ntime: 3",
        "-128 -1 0\ntook: 3\ncycles: 4\nfree: 5",
        "[-128 -1 0 ... 100 127]",
        "y[0] = -128\ny[1] = -1\ny[2] = 0\nok",
        "$1 = {-128, -1, 0...}",
        "00000000: 80ff 00                                  ...",
    ],
)
def test_only_the_first_values(read, text):
    assert read(text, "op0.txt") == {1: (VALUES[:3], VALUES[:3])}


def test_a_shape_is_not_a_printing(read):
    assert read(f"Output shape: 1 6\nOutput:\n{ROW}") == {3: VALUES}


def test_a_looping_log_is_not_kept_in_memory(tmp_path, monkeypatch):
    monkeypatch.setattr("motelite._text._SAMPLE_BYTES", 1000)
    network, path = motelite.load(chain("x", "y"), backend="numpy"), tmp_path / "board.log"
    path.write_text(f"output:\n{ROW}\n")
    read_saved(path, network)  # This imports what it needs.
    path.write_text(f"[12:00:00] output:\n[12:00:00] {ROW}\n" * 1500)
    tracemalloc.start()
    try:
        read_saved(path, network)
        assert tracemalloc.get_traced_memory()[1] < path.stat().st_size
    finally:
        tracemalloc.stop()


def test_a_log_has_a_limit(tmp_path):
    (tmp_path / "board.log").write_text(f"output:\n{ROW}\n" * 1000)
    network = motelite.load(chain("x", "y"), limits=motelite.Limits(file_bytes=10_000))
    with pytest.raises(motelite.LimitError, match="10,000 bytes at most"):
        read_saved(tmp_path / "board.log", network)


def test_an_unclosed_gdb_string_is_scanned_once(read):
    """A scan from each of its quotes would take many minutes."""
    assert read('$1 = "' + r"\"" * 200_000 + f"\nop0:\n{ROW}") == {1: VALUES}


def test_microprintf_floats(read):
    text = "-1.25*2^2 1.375*2^3 1.0*2^-127 1.0*2^-1 Inf -1.0*2^0"
    assert read(text, "op0.txt", "float32") == {1: [-5, 11, 0, 0.5, np.inf, -1]}


@pytest.mark.parametrize("form", ["{:f}", "{:g}", "{:.4g}", "{:e}", "{:.3f}"])
def test_dequantized_values(read, form):
    text = " ".join(form.format((value + 128) / 256) for value in VALUES)
    assert read(text, "op0.txt", model=quantized(1 / 256, -128)) == {1: VALUES}


def test_few_digits_leave_a_choice(read):
    assert read("0.00 0.50", "op0.txt", model=quantized(1 / 256, -128)) == {
        1: ([-128, -1], [-127, 1])
    }
    low, high = read("0.12 -3.40", "op0.txt", "float32")[1]
    assert low + high == pytest.approx([0.115, -3.405, 0.125, -3.395])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"op0:\n{ROW}\nop0:\n1 2 3 4 5 6", "lines 2 and 4 give it differently"),
        (f"op0:\n{ROW}\nop0:\n1 2 3", "lines 2 and 4 give it differently"),
        (f"op0:\n{ROW}\nop0:\n{ROW} 7", "lines 2 and 4 give it differently"),
        ("op0: crc32 1\nop0: crc32 2", "lines 1 and 2 give it differently"),
        ("op0:\n0,5\n1,6\n2,7", "3 rows of index and value, or all 6 values"),
        ("op0:\n1\n2\nwatchdog\n4", "from line 5 may go on from those at line 2, or be something"),
        ("op0:\n?1\n2\n3", r"line 2 has '\?1'"),
        ("op0:\ny[2] = 1\ny[3] = 2", "not the first"),
        ("op0:\n0,n/a\n1,5\n2,6", "line 2 has 'n/a'"),
        ("op0:\n#DIV/0!,2,3\n4,5,6", "line 2 has '#div/0!'"),
        ("op0:\n1,,3\n4,5,6", "line 2 has an empty cell"),
        ("op0:\n1 2 3 4 5 6\n7", "it has 7 values"),
        ("op0:\ntime: 3", "it has 1 values"),
        ("op0:\ny[0]=1, y[1]=2", "values, but"),
        ("op0:\n2.0 4.0 6.0", "quantized or dequantized"),
        ("op0:\n0.125 0.750", "or real values that fit scale 0.5"),
        ("op0:\n$1 = {0 <repeats 999999999 times>}", "too many times"),
        (ROW, "headings like `tensor 17:`"),
    ],
)
def test_two_readings_are_named(read, text, cause):
    with pytest.raises(InputError, match=f"putty.log: .*{cause}"):
        read(text, model=quantized(0.5, 0))


def recorded(arithmetic):
    network = motelite.load("digits_int8", arithmetic, backend="numpy")
    return record(Run(network, [read_random(network)]))


def read_random(network):
    return read_inputs(network, ["random"], seed=773)[0].array


@pytest.fixture
def board(tmp_path):
    """A log of a run on which the arithmetics part at op 6, in the value at [0, 4]."""

    def write(show):
        tensors = recorded("tflm").values.items()
        path = tmp_path / "board.log"
        path.write_text("".join(f"tensor {tensor}: {show(value)}\n" for tensor, value in tensors))
        return path

    return write


def checksum(value):
    return f"crc32 {zlib.crc32(value.tobytes()):08x}"


def first(count):
    return lambda value: " ".join(map(str, value.ravel()[:count]))


def test_checksums_find_the_op_and_its_cause(board):
    *before, logits, softmax = compare_layers(recorded("litert"), board(checksum))
    assert {finding.origin for finding in before} == {"equal"}
    assert (logits.origin, logits.suspects, logits.basis) == ("starts here", [6], "checksum")
    assert logits.causes[0].startswith("the tflm arithmetic")
    assert softmax.origin == "unknown"


def test_first_values_are_not_taken_for_the_whole(board):
    logits = compare_layers(recorded("litert"), board(first(5)))[-2]
    assert (logits.compared, logits.difference.index) == (5, (0, 4))
    assert logits.suspects == list(range(7))


@pytest.mark.parametrize(
    ("show", "arithmetic", "status", "said"),
    [
        (first(10), "tflm", 0, "Only the first values were given: 90 of 4,692 were compared."),
        (first(5), "tflm", 1, "Inconclusive: the other side has only 5 of the 10 values"),
        (checksum, "tflm", 0, "Compared by checksum: the input, op 0"),
        (checksum, "litert", 1, "the checksum is "),
    ],
)
def test_the_command_says_how_much_was_compared(board, capsys, show, arithmetic, status, said):
    arguments = ["digits_int8", "--seed=773", "--backend=numpy", f"--arithmetic={arithmetic}"]
    assert main(["compare", *arguments, f"--against={board(show)}"]) == status
    assert said in capsys.readouterr().out


@pytest.mark.parametrize("extra", ["op99: 1 2 3 4 5 6 7", "scores: 0 1 2 3 4 5 6 7 8 9"])
def test_a_layer_under_an_unknown_heading_makes_a_log_inconclusive(board, capsys, extra):
    path = board(first(None))
    path.write_text(f"{extra}\n{path.read_text()}")
    arguments = ["digits_int8", "--seed=773", "--backend=numpy", "--arithmetic=tflm"]
    assert main(["compare", *arguments, f"--against={path}"]) == 1
    assert f"skipped the heading {extra.partition(':')[0]!r}" in capsys.readouterr().out
