"""A fitted logistic model, as a rule file stores it, and the scores that it gives."""

from collections.abc import Iterable

import numpy as np
from msgspec import Struct

from cutwise.core.arrays import Floats
from cutwise.core.columns import Columns
from cutwise.core.labels import meaning


class Stored(Struct, frozen=True, forbid_unknown_fields=True):
    """A part of the rule file. A field that this release does not know could change the decisions."""


class Numeric(Stored, frozen=True, tag="number"):
    column: str
    coefficient: float

    def effect(self, columns: Columns) -> Floats:
        return self.coefficient * columns.numbers(self.column).astype(np.float64, copy=False)


class Categorical(Stored, frozen=True, tag="category"):
    """Each level that the model has seen, with what it adds to the log odds."""

    column: str
    levels: dict[str, float]

    def effect(self, columns: Columns) -> Floats:
        column = columns.categories(self.column)
        return np.array(self.effects_of(column.values), np.float64)[column.codes]

    def effects_of(self, values: Iterable[object]) -> list[float]:
        known = {meaning(level): effect for level, effect in self.levels.items()}
        return [known.get(meaning(value), np.nan) for value in values]


class Model(Stored, frozen=True):
    intercept: float
    features: tuple[Numeric | Categorical, ...]

    def log_odds(self, columns: Columns) -> Floats:
        """NaN for a row with a blank or with a category that the model has not seen."""
        total = np.full(len(columns), self.intercept)
        for feature in self.features if len(columns) else ():
            with np.errstate(over="ignore", invalid="ignore"):
                total += feature.effect(columns)
        return np.where(np.isfinite(total), total, np.nan)


def probability(log_odds: Floats) -> Floats:
    with np.errstate(over="ignore"):
        return np.asarray(1 / (1 + np.exp(-log_odds)))
