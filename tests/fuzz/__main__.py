import argparse
import sys
import tempfile
from pathlib import Path

from tests.fuzz.cases import run_case
from tests.fuzz.supervisor import fuzz
from tests.fuzz.worker import context


def main():
    parser = argparse.ArgumentParser("python -m tests.fuzz")
    parser.add_argument("--cases", type=int, default=10_000)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--seconds", type=int, default=60, help="after which a case is a hang")
    parser.add_argument("--replay", type=int, metavar="NUMBER", help="run only this case")
    arguments = parser.parse_args()
    folder = Path(tempfile.mkdtemp(prefix="motelite-fuzz-"))
    print(f"Files are kept in {folder}", flush=True)
    if arguments.replay is not None:
        with context():
            print(*run_case(arguments.seed, arguments.replay, folder), sep=": ")
        return 0
    results = fuzz(arguments.cases, arguments.seed, arguments.seconds, folder)
    for (kind, outcome), count in sorted(results.outcomes.items()):
        print(f"{count:9,}  {kind}: {outcome}")
    for number, text in results.faults.items():
        print(f"case {number}: {text.splitlines()[-1]:.200}")
    print(f"{results.count:,} cases, {len(results.faults)} faults")
    return 1 if results.faults else 0


sys.exit(main())
