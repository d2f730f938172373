"""Stores the runtimes' answers to one module's cases.

The .npz holds two byte arrays, which compress far better than thousands of small ones. `data`
is every distinct array end to end. `index` is JSON: {"version", "ops", "cases": {id: {"digest",
"refused": [runtime], "answers": {runtime: {label: [dtype, shape, offset into data]}}}}}.
"""

import json
import os
from functools import cache
from pathlib import Path

import numpy as np

from tests.golden.case import ARITHMETICS, DEFAULT_INTERPRETER, load_cases, module_names
from tests.support.outline import op_names

VERSION = 1
FOLDER = Path(__file__).parent / "recorded"


def save(module, results):
    """`results` has a (case, answers, refusals) for each case. Returns the file's path."""
    data, offsets = bytearray(), {}

    def store(array):
        content = array.tobytes()
        if content not in offsets:
            offsets[content] = len(data)
            data.extend(content)
        return [array.dtype.name, array.shape, offsets[content]]

    cases = {
        case.id: {
            "digest": case.digest(),
            "refused": list(refusals),
            "answers": {
                runtime: {label: store(array) for label, array in answer.items()}
                for runtime, answer in answers.items()
            },
        }
        for case, answers, refusals in results
    }
    ops = sorted({name for case, _, _ in results for name in op_names(case.model)})
    index = json.dumps({"version": VERSION, "ops": ops, "cases": cases}).encode()
    unfinished = FOLDER / f"{module}.unfinished.npz"
    np.savez_compressed(
        unfinished, index=np.frombuffer(index, np.uint8), data=np.frombuffer(data, np.uint8)
    )
    return unfinished.replace(FOLDER / f"{module}.npz")


@cache
def _member(module, name):
    with np.load(FOLDER / f"{module}.npz") as archive:
        return archive[name].tobytes()


@cache
def _index(module):
    if not (FOLDER / f"{module}.npz").exists():
        return {"ops": [], "cases": {}}
    index = json.loads(_member(module, "index"))
    if index["version"] != VERSION:
        raise ValueError(f"{module}.npz has format {index['version']}, not {VERSION}")
    return index


@cache
def current_cases(module):
    """The module's cases by id, having checked that they are the ones that were recorded."""
    cases = load_cases(module)
    recorded = {(id, entry["digest"]) for id, entry in _index(module)["cases"].items()}
    changed = recorded ^ {(id, case.digest()) for id, case in cases.items()}
    assert not changed, (
        f"the recording is stale, for example at {min(changed)[0]}; "
        f"run: python -m tests.golden.record {module}"
    )
    return cases


def recorded_answers(module, case_id):
    """The answers to one case, by runtime."""
    data = _member(module, "data")
    return {
        runtime: {
            label: np.ndarray(shape, dtype, data, offset)
            for label, (dtype, shape, offset) in answer.items()
        }
        for runtime, answer in _index(module)["cases"][case_id]["answers"].items()
    }


def selected_modules():
    """Every module, or those that GOLDEN_MODULES lists."""
    selection = os.environ.get("GOLDEN_MODULES")
    return selection.split(",") if selection else module_names()


def recorded_ids():
    """(module, case id) for each recorded case of the selected modules."""
    return [(module, id) for module in selected_modules() for id in _index(module)["cases"]]


def recorded_runtimes(module, case_id):
    """Those that were to be asked. One that gives garbage is in neither of the recorded lists."""
    entry = _index(module)["cases"][case_id]
    asked = {*entry["answers"], *entry["refused"]}
    return [runtime for runtime in DEFAULT_INTERPRETER if runtime in asked] or ARITHMETICS


def covered_ops():
    """The name of every op, builtin or custom, that a recorded case uses."""
    return {name for module in module_names() for name in _index(module)["ops"]}
