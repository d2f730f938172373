"""Runs a range of cases, and prints a line of JSON for each. A crash or a hang ends it."""

import contextlib
import faulthandler
import json
import sys
import traceback
import warnings
from pathlib import Path

from motelite.backends import llvm
from tests.fuzz import corpus
from tests.fuzz.cases import run_case

_MEMORY_BYTES = 2 << 30


def context():
    warnings.simplefilter("error", RuntimeWarning)
    if llvm.why_unavailable():
        return contextlib.nullcontext()
    from tests.fuzz.machine_code import compiling_only_new_codes

    return compiling_only_new_codes()


def main(seed, start, stop, seconds, folder):
    if sys.platform == "linux":
        import resource

        resource.setrlimit(resource.RLIMIT_AS, (_MEMORY_BYTES, _MEMORY_BYTES))
    faulthandler.enable()
    corpus.families()
    print("ready", flush=True)
    with context():
        for number in range(start, stop):
            faulthandler.dump_traceback_later(seconds, exit=True)
            try:
                report = {"outcome": run_case(seed, number, folder)}
            except Exception:  # noqa: BLE001  (to report these is the purpose)
                report = {"fault": traceback.format_exc()}
            print(json.dumps(report), flush=True)
            if "fault" in report:
                folder.rename(folder.with_name(str(number))).with_name(folder.name).mkdir()
            for file in folder.iterdir():
                file.unlink()


if __name__ == "__main__":
    main(*map(int, sys.argv[1:5]), Path(sys.argv[5]))
