"""A rule's decision on each row.

This, the engines and the SQL all compare the same number, summed in the same order, with the same threshold:
the signed score, or a model's log odds.
"""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.columns import Columns
from cutwise.core.errors import CutwiseError
from cutwise.core.text import counted
from cutwise.data.frames import gather
from cutwise.model.logistic import probability
from cutwise.rule.format import RuleFile

FLAGGED = "flagged"


def sign(rule: RuleFile) -> int:
    return 1 if rule.operator == ">=" else -1


def threshold(rule: RuleFile) -> float:
    if rule.cutoff is None:
        return math.inf
    if rule.model is None:
        return sign(rule) * rule.cutoff
    if 0 < rule.cutoff < 1:
        return math.log(rule.cutoff) - math.log1p(-rule.cutoff)
    return -math.inf if rule.cutoff <= 0 else math.inf


def needed_columns(rule: RuleFile) -> list[str]:
    return [rule.score] if rule.model is None else [feature.column for feature in rule.model.features]


def added_columns(rule: RuleFile) -> list[str]:
    return [FLAGGED] if rule.model is None else [rule.score, FLAGGED]


def refuse_overwriting(rule: RuleFile, names: list[str]) -> None:
    for name in names:
        if name.strip().casefold() in added_columns(rule):
            raise CutwiseError(f"The table already has a column {name!r}, which will not be overwritten. Rename it.")


def check_capacity(capacity: int | None) -> None:
    if capacity is not None and (capacity < 0 or capacity != int(capacity)):
        raise CutwiseError(f"The capacity is a number of rows, 0 or more, not {capacity}.")


@dataclass(frozen=True)
class Count:
    """How a table's rows came out. `tied` rows shared the score at the edge of the capacity."""

    rows: int
    flagged: int
    undecided: int
    past_cutoff: int
    tied: int = 0
    capacity: int | None = None

    def __str__(self) -> str:
        words = f"Flagged {self.flagged:,} of {counted(self.rows, 'row')}."
        if self.past_cutoff > self.flagged:
            words += f" {self.past_cutoff:,} pass the cut-off, and the capacity is {self.capacity:,}."
        if self.tied:
            words += f" {self.tied:,} rows tie for the last places. Equal scores move together, so none is flagged."
        elif self.capacity is not None:
            words += " Rows that tie for the last place would all be left unflagged; there are none."
        if self.undecided:
            words += (
                f" {counted(self.undecided, 'row')} could not be scored (a blank, or a category never seen), "
                "and the decision there is empty."
            )
        return words


@dataclass(frozen=True, eq=False)
class Decisions:
    """`flagged` is 1 or 0, or NaN where the row has no score."""

    flagged: Floats
    scores: Floats
    count: Count


def decide(rule: RuleFile, columns: Columns, capacity: int | None = None) -> Decisions:
    check_capacity(capacity)
    if rule.model is None:
        scores = columns.numbers(rule.score).astype(np.float64)
        scores[np.isinf(scores)] = np.nan
        strengths = sign(rule) * scores
    else:
        strengths = rule.model.log_odds(columns)
        scores = probability(strengths)
    flagged = strengths >= threshold(rule)
    past_cutoff, tied = int(flagged.sum()), 0
    if capacity is not None and past_cutoff > capacity:
        first_out = np.sort(strengths[flagged])[-int(capacity) - 1]
        flagged &= strengths > first_out
        tied = int((strengths == first_out).sum()) if flagged.sum() < capacity else 0
    undecided = np.isnan(scores)
    count = Count(len(scores), int(flagged.sum()), int(undecided.sum()), past_cutoff, tied, capacity)
    return Decisions(np.where(undecided, np.nan, flagged), scores, count)


def with_decisions(rule: RuleFile, data: Any, decisions: Decisions) -> Any:
    """A dataframe of the same kind, with the added columns. A row without a score has nulls in them."""
    import narwhals as nw

    frame = nw.from_native(data, eager_only=True)
    refuse_overwriting(rule, [str(name) for name in frame.columns])
    if frame.implementation.is_pandas():
        import pandas

        added = {rule.score: decisions.scores, FLAGGED: pandas.array(decisions.flagged).astype("Int8")}
        return data.assign(**{name: added[name] for name in added_columns(rule)})
    for name in added_columns(rule):
        values = decisions.flagged if name == FLAGGED else decisions.scores
        series = nw.new_series(name, values, backend=frame.implementation).fill_nan(None)
        frame = frame.with_columns(series.cast(nw.Int8) if name == FLAGGED else series)
    return frame.to_native()


def lone_scores(rule: RuleFile, scores: Any) -> Columns:
    if rule.model is not None:
        raise CutwiseError("This rule holds a model, so it needs a dataframe of features, not scores.")
    return gather({rule.score: scores})
