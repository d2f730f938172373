"""A golden case, and the modules that hold them."""

import hashlib
import importlib
import pkgutil
from collections.abc import Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from tests.support.outline import contents

ARITHMETICS = ("litert", "tflm")
# LiteRT's default interpreter, with XNNPACK and without. Its integers depend on the processor.
DEFAULT_INTERPRETER = ("xnnpack", "optimized")
BACKENDS = ("numpy", "native")


@dataclass(eq=False)
class Case:
    """A model and its feeds: lists of input arrays, run in turn with state carrying over.

    Each arithmetic must match the first of these that exists: its own runtime, `expected`, the
    other runtime. Give outputs their true shapes in the model, because TFLM trusts them.

    tolerance: for floats, as a share of the largest finite magnitude in the expected array.
        Integers, infinities and NaNs always match exactly.
    garbage: {"tflm": "why"} for a runtime that runs this form but is no oracle for it.
    expected: an independent formula. Either a function from one feed's arrays to its output (or
        a tuple of outputs), or a list with such a result for each feed, or {arithmetic: either}.
        Recording checks it against each runtime that does run the case.
    all_layers: also compare every tensor that an op of the main subgraph writes.
    runtimes: those that are asked, each of which names an arithmetic.
    may_warn: its scales are extreme. If no runtime runs it, motelite must refuse it too, or warn.
    true_result: from a feed's arrays to the unrounded output, in LSBs. After a warning, a value
        that is not the runtime's must be within 1 LSB of this.
    """

    id: str
    model: bytes = field(repr=False)
    feeds: Sequence[Sequence[Any]] = field(repr=False)
    _: KW_ONLY
    tolerance: float = 1e-5
    garbage: Mapping[str, str] = field(default_factory=dict)
    expected: Any = None
    all_layers: bool = False
    runtimes: Sequence[str] = ARITHMETICS
    may_warn: bool = False
    true_result: Any = None

    def __post_init__(self):
        self.feeds = [[np.asarray(array) for array in feed] for feed in self.feeds]
        if not self.feeds or not set(self.garbage) <= set(ARITHMETICS):
            raise ValueError(f"{self.id} needs a feed, and `garbage` keys from {ARITHMETICS}")

    def digest(self):
        """Tells a recording of other tensors or values from a wrong result."""
        digest = hashlib.sha256(repr((sorted(self.garbage), self.all_layers)).encode())
        digest.update(b"".join(contents(self.model)))
        for feed in self.feeds:
            for array in feed:
                digest.update(f"{array.dtype}{array.shape}".encode() + array.tobytes())
        return digest.hexdigest()[:12]


def module_names():
    found = pkgutil.iter_modules([str(Path(__file__).parent / "cases")])
    return [module.name for module in found if not module.name.startswith("_")]


def load_cases(module, seed=0):
    """The module's cases, by id."""
    cases = {}
    for case in importlib.import_module(f"tests.golden.cases.{module}").cases(seed):
        if cases.setdefault(case.id, case) is not case:
            raise ValueError(f"{module} has two cases called {case.id}")
    return cases
