"""Start-up as a new process meets it. Nothing heavy may be imported before the clock starts."""

import subprocess
import sys
from time import perf_counter


def first_result(model: str, inputs: list[str], arithmetic: str, backend: str) -> list[float]:
    """The seconds to import motelite, and those from `motelite.load` to the first result."""
    start = perf_counter()
    import numpy as np

    from motelite import load

    imported = perf_counter()
    arrays = list(map(np.load, inputs))
    ready = perf_counter()
    load(model, arithmetic, backend=backend).run(*arrays)
    return [imported - start, perf_counter() - ready]


def whole_process(arguments: list[str]) -> list[float]:
    """The seconds and the peak resident bytes of `python ARGUMENTS`.

    Linux starts a child's peak at its parent's size, so call this from a small, new process.
    """
    import resource  # Windows lacks it.

    start = perf_counter()
    process = subprocess.run([sys.executable, *arguments], stdout=subprocess.DEVNULL)
    seconds = perf_counter() - start
    if process.returncode:
        sys.exit(1)  # The child has said why.
    unit = 1 if sys.platform == "darwin" else 1024
    return [seconds, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss * unit]
