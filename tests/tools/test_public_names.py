import pkgutil
from pathlib import Path

import pytest

import motelite
from motelite.interpreter import tools
from motelite.models import model_path

PAGE = Path(__file__).parents[2] / "docs" / "api.md"


@pytest.mark.parametrize("name", tools.__all__)
def test_each_is_found_and_documented(name):
    assert getattr(tools, name).__name__ == name
    assert name not in {module.name for module in pkgutil.iter_modules(tools.__path__)}
    assert name in PAGE.read_text(encoding="utf-8")


@pytest.mark.parametrize("name", ["summarize", "check_tflm", "measure_arena", "with_offline_plan"])
def test_any_source_serves(name):
    path, tool = model_path("digits_int8"), getattr(tools, name)
    first, *others = (repr(tool(each)) for each in ("digits_int8", path, motelite.load(path)))
    assert others == [first, first]
