"""Inputs as programs list them: C arrays, hex, packed pixels and wrapped lists."""

import numpy as np
import pytest

from motelite import InputError
from motelite.interpreter.tools import InputOptions, read_inputs
from tests.support.small_models import echo

STORED = [3, -8, 0, 127, -128]


@pytest.fixture
def read(tmp_path):
    def read(network, name, text, encoding="utf-8", **options):
        (tmp_path / name.partition(":")[0]).write_bytes(text.encode(encoding))
        inputs = read_inputs(network, [tmp_path / name], InputOptions(**options))
        return inputs[0].array.ravel().tolist()

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("name", "text", "options"),
    [
        ("x.h", "// é\nconst int8_t x[5] = {3, -8, 0, 127, -128};", {}),
        ("x.txt", "signed char x[] PROGMEM = {\r\n0x03, 0xf8, 0,\r\n0x7f, 0x80,\r\n};", {}),
        ("x.cc", "int8_t bias[] = {1};\nfloat x[1][5] = {{1.5f, -4.f, 0, 6.35e1F, -64}};", {}),
        ("x.c:b", "int8_t a[] = {1, 2, 3, 4, 5}; int8_t b[] = {3, -8, 0, 127, -128};", {}),
        ("x.cc", "unsigned char x[] = {0x03, 0xf8, 0x00, 0x7f, 0x80};", {"raw": True}),
        ("x.inc", "3, -8, 0, 127, -128,", {"raw": True}),
        ("x.txt", "0x03, 0xf8, 0x00,\n0x7F, 0x80", {"raw": True}),
        ("x.txt", "my sample\n03 f8 00 7f 80", {"raw": True}),
        ("x.hex", "// 5 values\n03\nf8\n00\n7f\n80\n", {"raw": True}),
        ("x.csv", "1.5, -4,\n0, 63.5,\n-64\n", {}),
        ("x.csv", '"1.5","-4","0"\n"63.5","-64"', {}),
        ("x.csv", "1,5;-4;0\n63,5;-64", {}),
        ("x.txt", "Größen\n1.5 -4 0\n63.5 -64", {}),
        ("x.txt", "[  1.5  -4.    0.   63.5\n -64. ]", {}),
    ],
)
def test_one_input_however_it_is_listed(read, name, text, options, encoding):
    assert read(echo("int8", (1, 5), 0.5), name, text, encoding, **options) == STORED


def test_bytes_of_a_wider_type_and_bits_of_floats(read):
    assert read(echo("int16", (2,)), "x.h", "uint8_t x[] = {0xfe, 0xff, 0, 1};") == [-2, 256]
    assert read(echo("int16", (2,)), "x.txt", "0xfffe, 0x100") == [-2, 256]
    assert read(echo("float32", (2,)), "x.txt", "0x3f800000 0xc0000000") == [1, -2]


def test_titles_are_not_hex(read):
    assert read(echo("int16", (2,)), "x.csv", "f0,f1\n10,20\n") == [10, 20]


def test_packed_pixels(read):
    pytest.importorskip("PIL")
    words, pixels = "0x10203, 0xff8000", [1, 2, 3, 255, 128, 0]
    assert read(echo("uint8", (1, 1, 2, 3)), "x.txt", words) == pixels
    assert read(echo("uint8", (1, 3, 2, 1)), "x.txt", "0x10101 " * 6) == [1] * 6
    features = f"static const float features[] = {{{words}}};"
    assert read(echo("float32", (1, 6)), "x.ino", features, pixels="0..255") == pixels


def test_16_bit_words_are_rgb565(read):
    pytest.importorskip("PIL")
    network = echo("uint8", (1, 2, 2, 3))
    pixels = [255, 0, 0, 0, 255, 0, 0, 0, 255, 132, 130, 132]
    assert read(network, "x.h", "uint16_t x[] = {0xF800, 0x07E0, 0x001F, 0x8410};") == pixels
    assert read(network, "x.h", "unsigned short x[] = {63488, 2016, 31, 33808};") == pixels
    with pytest.raises(InputError, match="RGB565"):
        read(network, "x.txt", "0xF800, 0x07E0, 0x001F, 0x8410")


def test_an_input_is_read_as_a_board_prints_it(read):
    assert read(echo("int8", (1, 5), 0.5), "x.hex", "3 fffffff8 0 7f ffffff80", raw=True) == STORED
    assert read(echo("float32", (3,)), "x.txt", "[-1.25*2^2 1.0*2^-127 1.0*2^0]") == [-5, 0, 1]


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("x.txt", "0x03, 0xf8, 0x00, 0x7f, 0x80", "say --raw for the first, and --real"),
        ("x.txt", "0x03, 0xf8, 0x00, 0x7f, 12", "start with 0x and '12'"),
        ("x.txt", "0x03, 0xf8", "2 numbers, but input .* takes 5"),
        (
            "x.h",
            "int8_t a[] = {1, 2}; int b[] = {N};",
            "array a: it has 2 numbers.*array b: 'n' is",
        ),
        ("x.h", "int a[] = {1, 2, 3, 4, 5}, b[] = {1, 2, 3, 4, 5};", r"\(a, b\); say which"),
        ("x.h:c", "int a[] = {1, 2, 3, 4, 5};", "no C array c"),
        ("x.h", "int8_t a[] = {1, 2, 3, 4, 300};", "cannot hold the value 300"),
        ("x.h", "int8_t a[] = {1, 2, 3, 4, 5", "cut short"),
        ("x.csv", "1,,2,3\n4,5", ""),
        ("x.csv", "1,2,3\n4", ""),
    ],
)
def test_refusals(read, name, text, cause):
    with pytest.raises(InputError, match=f"{name}: .*{cause}"):
        read(echo("int8", (1, 5), 0.5), name, text)


def test_semicolons_between_numbers_with_three_decimals(read):
    with pytest.warns(UserWarning, match="1.250 is taken as a decimal mark"):
        assert read(echo("float32", (3,)), "x.csv", "x;y;z\n1.250;-9.750;2.125") == [
            1.25,
            -9.75,
            2.125,
        ]


@pytest.mark.parametrize(("name", "kind"), [("x.jfif", "JPEG"), ("x.avif", "AVIF")])
def test_images_as_browsers_save_them(tmp_path, name, kind):
    pytest.importorskip("PIL.Image").new("RGB", (8, 8), (200, 100, 50)).save(tmp_path / name, kind)
    [result] = read_inputs(echo("uint8", (1, 8, 8, 3)), [tmp_path / name])
    assert np.abs(result.array - np.array([200, 100, 50])).max() <= 3
