"""Times a child process. It imports nothing heavy, so that the child starts small."""

import subprocess
import sys
from time import perf_counter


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
