import pytest

from motelite import _text
from motelite._text import decode_text

WESTERN = ["", "1", "3,-8\n", "€", "é", "café\nthé\n", "°C;µs\n1\xa0000;2\n", "“Größe” \u2013 Ø\n"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("written", WESTERN)
def test_text_comes_back_as_it_was_written(written, encoding):
    assert decode_text(written.encode(encoding)) == written


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
@pytest.mark.parametrize("written", ["👍\n👎\n", "猫\n犬", "→\n←\n", "# coding: cp1252\né"])
def test_unicode_is_never_garbled(written, encoding):
    assert decode_text(written.encode(encoding)) == written


def test_big_endian_utf16_and_every_line_end():
    assert decode_text("\ufeffa\r\nb\rc\n".encode("utf-16-be")) == "a\nb\nc\n"


def test_noise_does_not_hide_the_text_after_it():
    assert decode_text(bytes(range(256)) + b"\n1 2\n").endswith("\n1 2\n")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "cp1252"])
@pytest.mark.parametrize("size", range(8, 14))
def test_a_file_longer_than_its_sample(monkeypatch, encoding, size):
    monkeypatch.setattr(_text, "_SAMPLE_BYTES", size)
    assert decode_text(("éé\n" * 20).encode(encoding)) == "éé\n" * 20
