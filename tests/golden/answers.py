"""Gets a case's answer from a runtime, a formula or motelite, and compares answers.

An answer maps labels, such as "feed 0 output 1" or "feed 2 tensor 7", to arrays.
"""

import warnings
from collections.abc import Mapping

import numpy as np

import motelite
from motelite.kernels.runtimes.optimized import OPTIMIZED
from tests.golden.case import ARITHMETICS
from tests.support import oracles


def _answer(outputs, layers=()):
    answer = {}
    # Layers come first, so that the first difference reported is where it began.
    for feed, tensors in enumerate(layers):
        answer |= {f"feed {feed} tensor {index}": array for index, array in tensors.items()}
    for feed, result in enumerate(outputs):
        arrays = result if isinstance(result, tuple | list) else [result]
        answer |= {f"feed {feed} output {n}": np.asarray(array) for n, array in enumerate(arrays)}
    return answer


def ask_runtimes(case):
    """Returns the answers and the refusals, each by runtime. One marked garbage is in neither."""
    answers, refusals = {}, {}
    for runtime in case.runtimes:
        if runtime in case.garbage:
            continue
        result = oracles.run(runtime, case.model, case.feeds, case.all_layers)
        if result.refusal is None:
            answers[runtime] = _answer(result.outputs, result.layers)
        else:
            refusals[runtime] = result.refusal
    if answers.keys() == set(ARITHMETICS):
        _take_shapes(answers["tflm"], answers["litert"])
    return answers, refusals


def _take_shapes(tflm, litert):
    """TFLM repeats the shapes in the file, whereas LiteRT works them out."""
    for label, array in litert.items():
        if tflm[label].size == array.size:
            tflm[label] = tflm[label].reshape(array.shape)


def ask_formula(case, arithmetic):
    """The answer from `case.expected`, or None."""
    formula = case.expected.get(arithmetic) if isinstance(case.expected, Mapping) else case.expected
    if formula is None:
        return None
    return _answer([formula(*feed) for feed in case.feeds] if callable(formula) else formula)


def ask_motelite(case, arithmetic, backend):
    arithmetic = OPTIMIZED if arithmetic == "optimized" else arithmetic  # which has no public name
    net = motelite.load(case.model, arithmetic=arithmetic, backend=backend)
    outputs = [net.run(*feed) for feed in case.feeds]
    if not case.all_layers:
        return _answer(outputs)
    net = motelite.load(case.model, arithmetic=arithmetic, backend=backend)
    return _answer(outputs, [net.trace(*feed) for feed in case.feeds])


def right_answer(case, arithmetic, answers):
    """What `arithmetic` must return, given the runtimes' answers. None if nothing can tell."""
    other = next(iter(answers.values()), None)
    return answers.get(arithmetic) or ask_formula(case, arithmetic) or other


def _mismatches(actual, expected, tolerance):
    if expected.dtype.kind not in "fc":
        return actual != expected
    actual, expected = (array.astype(np.complex128) for array in (actual, expected))
    allowed = tolerance * np.abs(expected[np.isfinite(expected)]).max(initial=0)
    return ~np.isclose(actual, expected, rtol=0, atol=allowed, equal_nan=True)


def array_difference(actual, expected, tolerance=0):
    """Says how two arrays differ, or returns None."""
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return f"got {actual.dtype}{actual.shape}, expected {expected.dtype}{expected.shape}"
    wrong = np.argwhere(_mismatches(actual, expected, tolerance))
    if len(wrong) == 0:
        return None
    first = tuple(wrong[0].tolist())
    return (
        f"{len(wrong)} of {expected.size} values differ, first at {list(first)}: "
        f"got {actual[first]!s}, expected {expected[first]!s}"
    )


def difference(actual, expected, tolerance):
    """Describes the first array of the answer `expected` that `actual` gets wrong, or None."""
    for label, array in expected.items():
        if label not in actual:
            return f"{label} is missing"
        if problem := array_difference(actual[label], array, tolerance):
            return f"{label}: {problem}"
    return None


def failure(case, arithmetic, backend, answers):
    """Says what motelite gets wrong, or returns None."""
    with warnings.catch_warnings(record=True) as warned:
        warnings.simplefilter("always", UserWarning)  # kernels warn of the oddities that they keep
        try:
            actual = ask_motelite(case, arithmetic, backend)
        except motelite.MoteliteError as error:
            return None if case.may_warn and arithmetic not in answers else f"refused: {error}"
    expected = right_answer(case, arithmetic, answers)
    if warned and case.true_result:
        expected = _with_true_results(case, actual, expected or {})
    if not expected:
        return "no runtime runs it, so it needs a refusal, or a warning and a `true_result`"
    return difference(actual, expected, case.tolerance)


def _with_true_results(case, actual, expected):
    """The runtime's answer, but for the values where motelite's is the true result instead."""
    corrected = {}
    for label, true in _answer([case.true_result(*feed) for feed in case.feeds]).items():
        ours = actual[label]
        true = true.reshape(ours.shape)
        theirs = expected.get(label, np.rint(true).astype(ours.dtype))
        corrected[label] = np.where(np.abs(ours - true) <= 1, ours, theirs)
    return corrected


def flaw(case, answers):
    """Says why a case is unfit to judge motelite by, or returns None."""
    for arithmetic in () if case.may_warn else case.runtimes:
        if not right_answer(case, arithmetic, answers):
            return f"no runtime runs it, and it has no `expected` formula for {arithmetic}"
    for runtime, answer in answers.items():
        if problem := difference(answer, ask_formula(case, runtime) or {}, case.tolerance):
            return f"{runtime} disagrees with the formula: {problem}"
    for label, array in answers.get("tflm", {}).items():
        if "litert" in answers and array.shape != (shape := answers["litert"][label].shape):
            return f"{label} has shape {shape} in litert but {array.shape} in tflm"
    return None
