"""The `golden` fixture. pytest imports this file in every session, so it imports little itself."""

import re
import zlib
from pathlib import Path
from typing import Any

import pytest


def pytest_addoption(parser: pytest.Parser) -> None:
    parser.addoption(
        "--update-golden", action="store_true", help="record golden files from the real runtimes"
    )


@pytest.fixture
def golden(request: pytest.FixtureRequest) -> "GoldenFixture":
    """`golden.check(model, inputs, runtime="tflm")` holds motelite to a real runtime's answers."""
    test = request.node.nodeid.partition("::")[2]
    # The checksum tells apart names that differ only in case, or in what a file name cannot have.
    name = f"{re.sub(r'[^A-Za-z0-9_]+', '-', test)[:80].strip('-')}-{zlib.crc32(test.encode()):08x}"
    stem = request.path.parent / "golden" / request.path.stem / name
    return GoldenFixture(stem, request.config.getoption("--update-golden"))


class GoldenFixture:
    def __init__(self, stem: Path, update: bool) -> None:
        self._stem, self._update, self._checks = stem, update, 0

    def check(self, model: Any, inputs: Any = None, **options: Any) -> None:
        """The arguments are those of `motelite.interpreter.tools.assert_golden`."""
        __tracebackhide__ = True
        from motelite.interpreter.tools import assert_golden

        self._checks += 1
        path = f"{self._stem}.npz" if self._checks == 1 else f"{self._stem}-{self._checks}.npz"
        assert_golden(path, model, inputs, update=self._update, **options)
