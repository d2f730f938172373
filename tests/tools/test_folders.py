import hashlib
import json
import os

import pytest

from motelite import InputError
from motelite.interpreter.tools.writing.folders import MANIFEST, write_folder
from tests.support.links import link_or_skip


def contents(folder):
    return {path.name: path.read_text() for path in folder.iterdir() if path.name != MANIFEST}


def test_a_folder_is_written_whole_or_not_at_all(tmp_path):
    out = tmp_path / "out"
    write_folder(out, {"a": b"1", "b": b"2"}, "compile")
    with pytest.raises(InputError, match="would replace the input"):
        write_folder(out, {"a": b"3", "b": b"4"}, "compile", keep=[out / "b"], force=True)
    with pytest.raises(InputError):
        write_folder(tmp_path / "new/deep", {"a/b": b"3", "a": b"4"}, "compile")
    assert os.listdir(tmp_path) == ["out"]
    assert contents(out) == {"a": "1", "b": "2"}


def test_a_failed_write_removes_only_what_it_made(tmp_path):
    (tmp_path / "src").mkdir()
    (tmp_path / "src/mine").write_text("precious")
    with pytest.raises(InputError):
        write_folder(tmp_path / "build/../src", {"a/b": b"1", "a": b"2"}, "compile")
    assert os.listdir(tmp_path) == ["src"] and contents(tmp_path / "src") == {"mine": "precious"}


@pytest.mark.parametrize(
    ("writer", "cause"),
    [(None, "did not write it"), ("firmware", "firmware` wrote it"), ("compile", "been edited")],
)
def test_only_force_replaces_a_file_that_is_not_its_own(tmp_path, writer, cause):
    if writer:
        write_folder(tmp_path, {"a": b"precious" if writer == "firmware" else b"1"}, writer)
    (tmp_path / "a").write_text("precious")
    with pytest.raises(InputError, match=f"{cause}.*--force"):
        write_folder(tmp_path, {"a": b"2", "b": b"2"}, "compile")
    assert contents(tmp_path) == {"a": "precious"}
    write_folder(tmp_path, {"a": b"2"}, "compile", force=True)
    assert contents(tmp_path) == {"a": "2"}


def test_stale_files_go_unless_they_are_shared_edited_or_inputs(tmp_path):
    names = ("own", "stale", "shared", "edited", "input")
    write_folder(tmp_path, dict.fromkeys(names, b"1"), "compile --name a")
    write_folder(tmp_path, {"shared": b"1"}, "compile --name b")
    (tmp_path / "edited").write_text("mine")
    write_folder(tmp_path, {"own": b"2"}, "compile --name a", keep=[tmp_path / "input"])
    assert contents(tmp_path) == {"own": "2", "shared": "1", "edited": "mine", "input": "1"}


def test_force_clears_the_rest_of_the_output_that_it_displaces(tmp_path):
    write_folder(tmp_path, {"model.h": b"1", "model.c": b"1"}, "compile")
    write_folder(tmp_path, {"model.h": b"2", "model.cc": b"2"}, "firmware", force=True)
    assert contents(tmp_path) == {"model.h": "2", "model.cc": "2"}


def test_a_link_is_not_written_through(tmp_path):
    write_folder(tmp_path / "out", {"a": b"1"}, "compile")
    (tmp_path / "out/a").rename(tmp_path / "mine")
    link_or_skip(tmp_path / "out/a", tmp_path / "mine")
    with pytest.raises(InputError, match="--force"):
        write_folder(tmp_path / "out", {"a": b"2"}, "compile")
    assert (tmp_path / "mine").read_text() == "1"


def test_a_manifest_cannot_reach_outside_its_folder(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "mine").write_text("1")
    owners = {"compile": {"../mine": hashlib.sha256(b"1").hexdigest()}}
    (tmp_path / "out" / MANIFEST).write_text(json.dumps({"version": 1, "owners": owners}))
    with pytest.raises(InputError, match="not a manifest"):
        write_folder(tmp_path / "out", {"a": b"2"}, "compile")
    write_folder(tmp_path / "out", {"a": b"2"}, "compile", force=True)
    assert (tmp_path / "mine").exists()


def test_a_package_is_not_written_through_a_link(tmp_path):
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "out").mkdir()
    (tmp_path / "out/src").symlink_to(tmp_path / "elsewhere")
    with pytest.raises(InputError, match="leads out of the folder"):
        write_folder(tmp_path / "out", {"src/a": b"1"}, "compile", force=True)
    assert not os.listdir(tmp_path / "elsewhere")
