"""A rule's decision on each row.

This, the engines and the SQL all compare the same number, summed in the same order, with the same threshold:
the signed score, or a model's log odds.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.columns import Columns
from cutwise.core.errors import CutwiseError
from cutwise.core.text import counted, listed, percent
from cutwise.data.frames import gather
from cutwise.model.logistic import Categorical, Numeric, probability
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
    if capacity is not None and not (capacity >= 0 and capacity % 1 == 0):
        raise CutwiseError(f"The capacity is a number of rows, 0 or more, not {capacity}.")


def usual_range(rule: RuleFile) -> tuple[float, float]:
    """The range of the scores that the rule was chosen on, and as much again on either side."""
    low, high = rule.scores.low, rule.scores.high
    return (low - (high - low), high + (high - low)) if rule.model is None else (0, 1)


@dataclass(frozen=True)
class Count:
    """How a table's rows came out.

    `tied` rows shared the score at the edge of the capacity, and `strays` are outside the usual range.
    `gaps` says what the undecided rows lack, where that is known.
    """

    rule: RuleFile = field(repr=False)
    rows: int
    flagged: int
    undecided: int
    past_cutoff: int
    tied: int
    capacity: int | None
    strays: int
    gaps: tuple[str, ...] = ()

    def __str__(self) -> str:
        return " ".join(self._sentences())

    def _sentences(self) -> Iterator[str]:
        then = self.rule.scores
        yield f"Flagged {self.flagged:,} of {counted(self.rows, 'row')}."
        if self.rule.counts or self.rule.weights:
            yield f"The cut-off passes {self.past_cutoff:,}."
        elif scored := self.rows - self.undecided:
            yield (
                f"The cut-off passes {self.past_cutoff:,} ({percent(self.past_cutoff / scored)}, against "
                f"{percent(then.flag_rate)} when the rule was made)."
            )
        if self.past_cutoff > self.flagged:
            tie = f"{self.tied:,} rows tie for the last places, and equal scores move together, so none is flagged"
            yield f"The capacity of {self.capacity:,} goes to the highest; {tie if self.tied else 'no tie is split'}."
        if self.undecided:
            why = "; ".join(self.gaps) or "a blank, or a category never seen"
            yield f"{counted(self.undecided, 'row')} could not be scored ({why}), and the decision there is empty."
        if self.strays:
            yield (
                f"The score is far outside the rule's {then.low:g} to {then.high:g} in {counted(self.strays, 'row')}. "
                "Look for a row of totals, or another scale."
            )


@dataclass(frozen=True, eq=False)
class Decisions:
    """`flagged` is 1 or 0, or NaN where the row has no score."""

    flagged: Floats
    scores: Floats
    count: Count


def scores_and_strengths(rule: RuleFile, columns: Columns) -> tuple[Floats, Floats]:
    """Each row's score, and the number that is compared with the threshold. Both are NaN if it has none."""
    if rule.model is not None:
        log_odds = rule.model.log_odds(columns)
        return probability(log_odds), log_odds
    scores = columns.numbers(rule.score).astype(np.float64)
    scores[np.isinf(scores)] = np.nan
    return scores, sign(rule) * scores


def decide(rule: RuleFile, columns: Columns, capacity: int | None) -> Decisions:
    check_capacity(capacity)
    scores, strengths = scores_and_strengths(rule, columns)
    flagged = strengths >= threshold(rule)
    past_cutoff, tied = int(flagged.sum()), 0
    if capacity is not None and past_cutoff > capacity:
        first_out = np.sort(strengths[flagged])[-int(capacity) - 1]
        flagged &= strengths > first_out
        tied = int((strengths == first_out).sum()) if flagged.sum() < capacity else 0
    undecided = np.isnan(scores)
    low, high = usual_range(rule)
    strays = int(((scores < low) | (scores > high)).sum())
    gaps = tuple(_gaps(rule, columns)) if undecided.any() else ()
    count = Count(
        rule, len(scores), int(flagged.sum()), int(undecided.sum()), past_cutoff, tied, capacity, strays, gaps
    )
    return Decisions(np.where(undecided, np.nan, flagged), scores, count)


def _gaps(rule: RuleFile, columns: Columns) -> Iterator[str]:
    for feature in rule.model.features if rule.model else [Numeric(rule.score, 1)]:
        unseen = []
        if isinstance(feature, Categorical):
            values = columns.categories(feature.column).values
            effects = zip(values, feature.effects_of(values), strict=True)
            unseen = [value for value, effect in effects if math.isnan(effect) and value is not None]
        if unseen:
            yield f"{feature.column} has {listed(unseen, 3)}, never seen"
        elif not np.isfinite(feature.effect(columns)).all():
            yield f"{feature.column} has no usable value"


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
