"""Calls a function in a new process, where it starts cold and a crash harms nothing else.

This module imports only the standard library, so that the function pays for its own imports.
"""

import importlib
import json
import os
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any


class Failure(Exception):
    """Why a process gave no result."""


def call(
    function: Callable[..., object], /, *arguments: object, timeout: float, **variables: str
) -> Any:
    """Arguments and result travel as JSON. `variables` are added to the environment."""
    environment = os.environ | {"OPENBLAS_NUM_THREADS": "1"} | variables
    with tempfile.TemporaryDirectory() as folder:
        result = Path(folder, "result.json")  # The runtimes log to both streams.
        request = json.dumps([function.__module__, function.__name__, arguments, str(result)])
        try:
            process = subprocess.run(
                [sys.executable, "-m", __name__, request],
                cwd=Path(__file__).parents[1],
                env=environment,
                capture_output=True,
                timeout=timeout,
            )
        except subprocess.TimeoutExpired:
            raise Failure(f"it took more than {timeout} s") from None
        if process.returncode:
            raise Failure(_reason(process))
        return json.loads(result.read_bytes())


def _reason(process: subprocess.CompletedProcess[bytes]) -> str:
    if process.returncode < 0:
        return f"it crashed with signal {-process.returncode}"
    lines = process.stderr.decode(errors="replace").strip().splitlines()
    return lines[-1] if lines else f"it ended with status {process.returncode}"


def _answer(module: str, function: str, arguments: list[object], result_file: str) -> None:
    result = getattr(importlib.import_module(module), function)(*arguments)
    Path(result_file).write_text(json.dumps(result))


def _print_error(kind: type[BaseException], error: BaseException, _: object) -> None:
    """On one line, which `_reason` finds after whatever the runtimes logged."""
    print(f"\n{kind.__name__}:", *str(error).split(), file=sys.stderr)


if __name__ == "__main__":
    sys.excepthook = _print_error
    _answer(*json.loads(sys.argv[1]))
