"""Compares motelite with the live runtimes, on seeds other than the recorded one."""

import argparse
import itertools
import sys
import warnings
from contextlib import suppress

from motelite import MoteliteError
from tests.golden.answers import ask_motelite, ask_runtimes, failure, flaw
from tests.golden.case import BACKENDS, load_cases


def warns(case, arithmetic):
    with warnings.catch_warnings(record=True, action="always") as warned, suppress(MoteliteError):
        ask_motelite(case, arithmetic, "numpy")
    return bool(warned)


def failures(case, answers, backends):
    for arithmetic, backend in itertools.product(case.runtimes, backends):
        problem = failure(case, arithmetic, backend, answers)
        # Fresh extreme scales reach forms that have no formula here, so only silence is a fault.
        if problem and not (case.may_warn and warns(case, arithmetic)):
            yield f"{arithmetic} {backend}: {problem}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("modules", nargs="+", metavar="MODULE")
    parser.add_argument("--seeds", type=int, default=5, help="how many seeds to try")
    parser.add_argument("--first-seed", type=int, default=1)
    parser.add_argument("--backend", choices=BACKENDS, help="default: both")
    parser.add_argument("--match", default="", help="only cases whose id contains this")
    arguments = parser.parse_args()
    backends = [arguments.backend] if arguments.backend else BACKENDS
    seeds = range(arguments.first_seed, arguments.first_seed + arguments.seeds)
    passed = failed = skipped = 0
    for module, seed in itertools.product(arguments.modules, seeds):
        for case in load_cases(module, seed).values():
            if arguments.match not in case.id:
                continue
            answers, _ = ask_runtimes(case)
            name = f"{module} seed {seed} {case.id}"
            if problem := flaw(case, answers):
                print(f"SKIPPED {name}: {problem}")
                skipped += 1
            elif problems := list(failures(case, answers, backends)):
                print(*(f"FAILED {name} {problem}" for problem in problems), sep="\n")
                failed += 1
            else:
                passed += 1
    print(f"{passed} cases passed, {failed} failed, {skipped} skipped")
    return 0 if passed and not failed else 1


if __name__ == "__main__":
    sys.exit(main())
