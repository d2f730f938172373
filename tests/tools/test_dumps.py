from itertools import pairwise

import numpy as np
import pytest

import motelite
from motelite.interpreter.tools.debugging.compare.saved import read_saved
from motelite.interpreter.tools.debugging.recording import Run, record
from motelite.schema.errors import InputError
from tests.support.builder import Graph, Op, Tensor, build

VALUES = [-128, -1, 0, 16, 100, 127]


def chain(*names, type="int8"):
    """Op n reads tensor n and writes tensor n + 1."""
    tensors = [Tensor(type, (1, 6), name=name) for name in names]
    return build(
        Graph([Op("SQUEEZE", [x], [y], {"squeeze_dims": []}) for x, y in pairwise(tensors)])
    )


@pytest.fixture
def read(tmp_path):
    def read_files(files, type="int8", names=("x", "net/dense;Relu:0", "middle", "y")):
        for name, content in files.items():
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        network = motelite.load(chain(*names, type=type), backend="numpy")
        ours = record(Run(network, [np.zeros((1, 6), type)]))
        values = read_saved(tmp_path, network).values(ours)
        return {tensor: value.ravel().tolist() for tensor, value in values.items()}

    return read_files


@pytest.mark.parametrize(
    ("ending", "content"),
    [
        ("bin", b"\x80\xff\x00\x10\x64\x7f"),
        ("txt", "-128 -1 0 16 100 127"),
        ("TXT", "128\r255\r0\r16\r100\r127\r"),
        ("csv", '\ufeffLayer 0 output\r\n\r\n"-128";"-1";"0";\r\n"16";"+100";"127";\r\n'),
        ("csv", b"Gr\xf6\xdfe 6\n-128,-1,0,16,100,127"),
        ("log", "out[0] = -128\nout[1] = -1\nout[2] = 0\nout[3]=16\nout[4]=100\nout[5]=127\n"),
        ("txt", "int8_t y[6] = {0x80, 0XFF, 0, 0x10, 0x64, 0x7f}; // 6 values"),
        ("txt", "shape: [1, 6]\nscale = 0.5\nvalues\n80 ff 00 10 64 7f"),
        ("txt", "80 FF 00\t10 64 7F"),
        ("txt", "ffffff80 ffffffff 0 10 64 7f"),
        ("txt", "[[-128   -1    0]\n [  16  100  127]]"),
        ("txt", "-1.28e+02\n-1.0e+00\n0.0\n1.6e+01\n1e+02\n127.\n"),
        ("hex", "0000: 80 ff 00 10\n0004: 64 7f\n"),
    ],
)
def test_a_dump_reads_the_same_however_it_is_written(read, ending, content):
    assert read({f"op0.{ending}": content}) == {1: VALUES}


@pytest.mark.parametrize(
    "content",
    [
        "ff80 ffff 0000 0010 0064 007f",
        "80 ff ff ff 00 00 10 00 64 00 7f 00",
        "80ffffff0000100064007f00",
        "65408 65535 0 16 100 127",
    ],
)
def test_wide_values_may_be_words_or_memory(read, content):
    assert read({"op0.txt": content}, "int16") == {1: VALUES}


def test_floats_may_be_decimal_or_bits(read):
    files = {"op0.txt": "1 -2 .5 1e3 inf 0", "op1.txt": "3f800000 c0000000 3f000000 0 0 0"}
    assert read(files, "float32") == {1: [1, -2, 0.5, 1000, np.inf, 0], 2: [1, -2, 0.5, 0, 0, 0]}


@pytest.mark.parametrize(
    ("files", "first"),
    [
        ({"op0.hex": "10 20 30 40 50 60"}, 16),
        ({"op0.dec": "10 20 30 40 50 60"}, 10),
        ({"op0.txt": "10 20 30 40 50 60", "op1.txt": "0a 00 00 00 00 00"}, 16),
        ({"op0.txt": "10 20 30 40 50 60", "op1.txt": "-1 0 0 0 0 0"}, 10),
    ],
)
def test_the_ending_or_the_other_dumps_settle_the_base(read, files, first):
    assert read(files)[1][0] == first


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("op0.txt", "10 20 30 40 50 60", "hex or decimal"),
        ("op0.txt", "1 2 3 4 5 6 7", "has 7 values, but .* has 6"),
        ("op0.txt", "1 2 ?3\n4 5 6", r"line 1 has '\?3'"),
        ("op0.txt", "1 2 3\n4 oops 6", "line 2 has 'oops'"),
        ("op0.txt", "1 2 3 4 5 0.5", "0.5, but .* needs the quantized integers"),
        ("op0.txt", "1 2 3 4 5 nan", "needs the quantized integers"),
        ("op0.txt", "-1 2 3 4 5 200", "from -1 to 200"),
        ("op0.txt", "1 2 3\n4 (5) 6", "not a number"),
        ("op0.txt", "0x1 2 3 4 5 10", "mixes"),
        ("op0.txt", b"\x80\xff\x00\x10\x64\x7f", "name raw bytes .bin"),
        ("op0.bin", bytes(7), "7 bytes"),
        ("op0.npy", bytes(7), "not a NumPy array"),
        ("op0.txt", "", "empty"),
    ],
)
def test_a_bad_dump_is_refused_by_name(read, name, content, cause):
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read({name: content})


@pytest.mark.parametrize(
    ("stem", "tensor"),
    [
        *[(stem, 2) for stem in ("op1", "Layer_01", "node-1 output", "op1_squeeze", "op1_out0")],
        *[(stem, 2) for stem in ("t2", "tensor_002_anything", "MIDDLE", "1_middle", "2_middle")],
        *[("net_dense_Relu_0", 1), ("input", 0), ("output_0", 3), ("3", 3)],
    ],
)
def test_names(read, stem, tensor):
    others = dict.fromkeys(("op0_input.bin", "op0_weights.bin", "notes.txt", ".DS_Store"), b"?")
    assert list(read({f"{stem}.bin": bytes(6), **others})) == [tensor]


def test_one_number_that_can_only_be_a_tensor_settles_the_rest(read):
    assert sorted(read({"1.bin": bytes(6), "3.bin": bytes(6)})) == [1, 3]


@pytest.mark.parametrize(
    ("stems", "names", "cause"),
    [
        (["1"], "xabc", "count ops or tensors"),
        (["op0", "t1"], "xabc", "op0.bin and t1.bin are both tensor 1"),
        (["a"], "xaAc", "a.bin fits several tensors; call it t1 or t2"),
        (["op0"], ("x", "a", "op0", "c"), "t1 or t2"),
        (["op3"], "xabc", "the ops are 0 to 2"),
        (["readme"], "xabc", "nothing here is named after a layer"),
    ],
)
def test_unclear_names_are_refused(read, stems, names, cause):
    with pytest.raises(InputError, match=cause):
        read({f"{stem}.bin": bytes(6) for stem in stems}, names=names)


@pytest.mark.parametrize("type", ["int8", "int16", "float32"])
def test_any_text_gives_values_or_a_refusal(read, type):
    rng = np.random.RandomState(0)
    pieces = ["1", "7f", "-3", "0x80", "-0x1", "1e400", "nan", "9" * 40, "f" * 24, "=", "é", "-"]
    accepted = 0
    for _ in range(60):
        text = rng.choice([" ", ",", "\n"]).join(rng.choice(pieces[: rng.randint(1, 13)], 6))
        try:
            accepted += len(read({"op0.txt": text}, type)[1]) == 6
        except InputError as error:
            assert "op0.txt" in str(error)
    assert accepted
