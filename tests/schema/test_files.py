import pytest

from motelite.schema.errors import LimitError, ModelError
from motelite.schema.files import open_model
from motelite.schema.limits import Limits
from tests.schema.samples import fully_connected, with_zip, xxd

MODEL = fully_connected()


def test_bytes_and_paths(tmp_path):
    path = tmp_path / "model.tflite"
    path.write_bytes(MODEL)
    assert [open_model(source).content for source in (MODEL, path, str(path))] == [MODEL] * 3
    assert open_model(path).source == str(path)


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_c_source_however_it_was_saved(tmp_path, encoding, newline):
    path = tmp_path / "model.cc"
    path.write_text("// © modèle\n" + xxd(MODEL), encoding, newline=newline)
    assert open_model(path).content == MODEL


def test_an_array_is_chosen_after_a_colon(tmp_path):
    (tmp_path / "both.h").write_text(xxd(b"other", "first") + xxd(MODEL, "second"))
    assert open_model(f"{tmp_path / 'both.h'}:second").content == MODEL
    (tmp_path / "plain.tflite").write_bytes(MODEL)
    with pytest.raises(ModelError, match="not C source"):
        open_model(f"{tmp_path / 'plain.tflite'}:second")


@pytest.mark.parametrize(
    ("content", "verdict"),
    [
        (b"", "empty"),
        (b"version https://git-lfs.github.com/spec/v1\noid sha256:0\nsize 9\n", "Git LFS pointer"),
        (b"\x08\x07\x12\x07pytorch\x1a\x032.1", "ONNX"),
        (b"\x89HDF\r\n\x1a\n\0\0", "Keras"),
        (with_zip(b"", {"config.json": b"{}"}), "Keras"),
        (b"\n\n<!DOCTYPE html><html>", "web page"),
        (b"some notes", "text, not a model"),
        (bytes(range(32)), "not a .tflite"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_foreign_file_gets_one_line(content, verdict):
    with pytest.raises(ModelError, match=rf"^model: [^\n]*{verdict}[^\n]*\Z"):
        open_model(content)


@pytest.mark.parametrize(
    ("name", "verdict"), [("", "folder"), ("missing.tflite", "cannot open"), ("a\0", "cannot open")]
)
def test_a_bad_path(tmp_path, name, verdict):
    with pytest.raises(ModelError, match=verdict) as caught:
        open_model(tmp_path / name)
    assert str(caught.value).startswith(str(tmp_path))


def test_a_large_file_is_refused_unread(tmp_path, monkeypatch):
    path = tmp_path / "model.tflite"
    path.write_bytes(MODEL)
    monkeypatch.setattr(type(path), "open", None)
    with pytest.raises(LimitError, match="file_bytes=100"):
        open_model(path, Limits(file_bytes=100))
