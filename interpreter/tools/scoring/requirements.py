"""Bounds on an evaluation's figures, such as "mae<=0.1", which make it a gate."""

import math
import operator
import re
from collections.abc import Mapping
from dataclasses import dataclass
from decimal import Decimal

from motelite.schema.errors import InputError

_COMPARISONS = {"<=": operator.le, ">=": operator.ge, "<": operator.lt, ">": operator.gt}
_FORM = re.compile(
    r"\s*([a-z]\w*)\s*([<>]=?)\s*([-+]?(?:\d+\.?\d*|\.\d+)(?:e[-+]?\d{1,3})?)\s*(%?)\s*"
)
_FRACTION = re.compile("accuracy|top|macro|f1|precision|recall|auc|partial|false_positive|miss")


@dataclass(frozen=True)
class Requirement:
    metric: str
    comparison: str
    bound: float

    @classmethod
    def of(cls, text: str) -> "Requirement":
        if not (match := _FORM.fullmatch(text.lower())):
            raise InputError(
                f"{text!r} is not a requirement such as 'accuracy>=95%' or 'mae<=0.1', "
                "which a shell needs in quotes"
            )
        if _FRACTION.match(match[1]) and "<" in match[2] and not match[4] and float(match[3]) >= 1:
            raise InputError(f"{text!r} can never fail, as it is a fraction; write {match[3]}%")
        # In decimal, so that 90.1% is exactly what 0.901 is.
        return cls(match[1], match[2], float(Decimal(match[3]) / (100 if match[4] else 1)))

    def failure(self, metrics: Mapping[str, float]) -> str | None:
        """A figure that is NaN meets no bound."""
        if self.metric not in metrics:
            known = f"{', '.join(metrics)}; a METRIC_drop needs --against"
            raise InputError(f"there is no {self.metric!r} to require, only {known}")
        value = metrics[self.metric]
        if _COMPARISONS[self.comparison](value, self.bound):
            return None
        found = "undefined" if math.isnan(value) else f"{value:.7g}"
        return f"{self.metric} is {found}, and must be {self.comparison} {self.bound:.7g}"
