"""The operations of scoring on one record, in Python's own numbers, which are far quicker than arrays of one."""

import math
import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from cutwise.core.checks import LARGEST_EXACT
from cutwise.scoring.backend import Lookup

_PLAIN_NUMBER = re.compile(r"-?[0-9]{1,15}(\.[0-9]+)?")


class NotPlainError(Exception):
    """A name or a value that needs a table's reader."""


@dataclass(frozen=True)
class InRecord:
    """The back end for a mapping of names to values. Null is NaN."""

    record: Mapping[str, Any]

    def number(self, column: str, *, lenient: bool) -> float:
        value = self.record.get(column, ...)
        if isinstance(value, float):
            return float(value) if math.isfinite(value) else math.nan
        if (isinstance(value, int) and abs(value) <= LARGEST_EXACT) or (
            isinstance(value, str) and _PLAIN_NUMBER.fullmatch(value)
        ):
            return float(value)
        if value is None:
            return math.nan
        raise NotPlainError

    def look_up(self, table: Lookup) -> float:
        value = self.record.get(table.column, ...)
        if not isinstance(value, str | int | float | None):
            raise NotPlainError
        found = (
            table.levels[value] if isinstance(value, str) and value in table.levels else table.effects_of([value])[0]
        )
        return math.nan if found is None else found

    def clip(self, values: float, low: float, high: float) -> float:
        return low if values < low else high if values > high else values

    def kept(self, values: float) -> float:
        return values

    def divide(self, values: float, divisors: float) -> float:
        return _finite(values / divisors) if divisors else math.nan

    def fill(self, values: float, number: float) -> float:
        return number if math.isnan(values) else values

    def total(self, start: float, terms: Iterable[float]) -> float:
        for term in terms:
            start += term
        return _finite(start)

    def logistic(self, log_odds: float) -> float:
        return 0.0 if log_odds < -709 else 1 / (1 + math.exp(-log_odds))

    def reaches(self, values: float, threshold: float, *, from_below: bool = True, stored_in: str = "") -> float:
        return values if math.isnan(values) else float(values >= threshold if from_below else values <= threshold)


def _finite(value: float) -> float:
    return value if math.isfinite(value) else math.nan
