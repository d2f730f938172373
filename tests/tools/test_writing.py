import os

import numpy as np
import pytest

from motelite import InputError
from motelite.interpreter.tools.writing.files import whole_file, write_npz
from tests.support.links import link_or_skip


def test_an_interrupted_file_leaves_the_old_one(tmp_path):
    path = tmp_path / "out"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), whole_file(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert path.read_text() == "old" and os.listdir(tmp_path) == ["out"]


@pytest.mark.parametrize("target", ["data/input", "data/../data/input", "link"])
@pytest.mark.parametrize("kept", ["data/input", "data"])
def test_an_input_is_never_replaced(tmp_path, target, kept):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/input").write_text("precious")
    if target == "link":
        link_or_skip(tmp_path / "link", tmp_path / "data/input")
    with pytest.raises(InputError, match="would replace the input"):
        write_npz(tmp_path / target, {}, keep=[tmp_path / kept])
    assert (tmp_path / "data/input").read_text() == "precious"


@pytest.mark.parametrize("link", ["data/sample", "data/class"])
def test_an_input_that_a_dataset_links_to_is_never_replaced(tmp_path, link):
    (tmp_path / "data").mkdir()
    (tmp_path / "store").mkdir()
    (tmp_path / "store/input").write_text("precious")
    link_or_skip(tmp_path / link, tmp_path / ("store/input" if "sample" in link else "store"))
    link_or_skip(tmp_path / "data/loop", tmp_path / "data")
    with pytest.raises(InputError, match="would replace the input"):
        write_npz(tmp_path / "store/input", {}, keep=[tmp_path / "data"])


@pytest.mark.skipif(os.name == "nt", reason="Windows has no such modes")
@pytest.mark.parametrize("mode", [0o600, 0o666])
def test_a_draft_has_the_mode_of_its_target(tmp_path, mode):
    path = tmp_path / "out"
    path.touch()
    path.chmod(mode)
    with whole_file(path):
        assert [each.stat().st_mode & 0o777 for each in tmp_path.iterdir()] == [mode, mode]
    assert path.stat().st_mode & 0o777 == mode


def test_an_npz_file_opens_in_numpy(tmp_path):
    write_npz(tmp_path / "out.npz", {"output_0": np.int8([1])})
    with np.load(tmp_path / "out.npz") as saved:
        np.testing.assert_array_equal(saved["output_0"], np.int8([1]), strict=True)


def test_a_read_only_file_is_not_replaced(tmp_path):
    path = tmp_path / "golden.npz"
    path.write_text("precious")
    path.chmod(0o444)
    with pytest.raises(InputError, match="read-only"):
        write_npz(path, {})
    assert path.read_text() == "precious"


def test_a_file_that_another_program_holds_is_named(tmp_path, monkeypatch):
    def refuse(draft, target):
        raise PermissionError(13, "Access is denied", str(draft))

    monkeypatch.setattr("pathlib.Path.replace", refuse)
    with pytest.raises(InputError, match=r"out\.npz: cannot write the file: Access is denied"):
        write_npz(tmp_path / "out.npz", {})
    assert os.listdir(tmp_path) == []
