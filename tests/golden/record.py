"""Records what the real runtimes answer to each module's cases."""

import argparse
import sys
import textwrap
from collections import defaultdict

from tests.golden import recording
from tests.golden.answers import ask_runtimes, flaw
from tests.golden.case import load_cases, module_names


def print_refusals(results):
    refused = defaultdict(list)
    for case, _, refusals in results:
        for runtime, reason in refusals.items():
            refused[runtime, textwrap.shorten(reason, 240)].append(case.id)
    for (runtime, reason), ids in sorted(refused.items()):
        print(f"  {runtime} refused {len(ids)} ({textwrap.shorten(', '.join(ids), 120)}): {reason}")


def record(module):
    """Writes the module's recording and returns True, unless one of its cases is flawed."""
    results = [(case, *ask_runtimes(case)) for case in load_cases(module).values()]
    print(f"{module}: {len(results)} cases")
    print_refusals(results)
    flaws = {case.id: problem for case, answers, _ in results if (problem := flaw(case, answers))}
    for case_id, problem in flaws.items():
        print(f"  FAILED {case_id}: {problem}")
    if flaws:
        print("  nothing written")
        return False
    path = recording.save(module, results)
    print(f"  wrote {path.name}, {path.stat().st_size:,} bytes")
    return True


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument(
        "modules", nargs="*", metavar="MODULE", help="files of cases/; default: all"
    )
    modules = parser.parse_args().modules or module_names()
    if unknown := set(modules) - set(module_names()):
        parser.error(f"tests/golden/cases/ has no {sorted(unknown)}")
    recorded = [record(module) for module in modules]
    return 0 if all(recorded) else 1


if __name__ == "__main__":
    sys.exit(main())
