"""A rule's decision on each row in memory."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cutwise.core.arrays import Array, Bools, Floats
from cutwise.core.columns import Columns, has_column
from cutwise.core.errors import CutwiseError
from cutwise.rule.capacity import Capacity, within
from cutwise.rule.count import Count, is_stray
from cutwise.rule.format import RuleFile
from cutwise.rule.policies import FLAGGED
from cutwise.rule.survey import Survey
from cutwise.rule.totals import rows_of_totals
from cutwise.scoring.backend import InMemory
from cutwise.scoring.scorers import free_name

FAR = 1e300


@dataclass(frozen=True, eq=False)
class Decisions:
    """Each row's decision and score, and their `count`, which says in words what the command would.

    `flagged` is an array of booleans. If any row is `undecided` it holds objects instead, with None for those, so
    that no cast or test can take one for True.
    """

    flags: Floats
    scores: Floats
    count: Count

    @property
    def undecided(self) -> Bools:
        return np.isnan(self.flags)

    @property
    def flagged(self) -> Array:
        flagged: Array = self.flags == 1
        return np.where(self.undecided, np.array(None), flagged.astype(object)) if self.count.undecided else flagged

    def added(self, names: Sequence[str]) -> dict[str, Floats]:
        """The columns to add to a table that has these, with NaN for a row without a score."""
        scores = {name: self.scores for name in [scores_name(self.count.rule, names)] if name}
        return scores | {flags_name(names): self.flags}


def scores_name(rule: RuleFile, names: Sequence[str]) -> str | None:
    """The column that a model's probabilities go to, in a table that has these."""
    return free_name(rule.scorer.column, names) if rule.scorer.adds_scores else None


def flags_name(names: Sequence[str]) -> str:
    for name in names:
        if has_column([name], FLAGGED):
            raise CutwiseError(f"The table already has a column {name!r}, which will not be overwritten. Rename it.")
    return FLAGGED


def renamed(rule: RuleFile, names: Sequence[str]) -> str | None:
    name = scores_name(rule, names)
    return None if name == rule.scorer.column else name


def measured(rule: RuleFile, columns: Columns, rows: InMemory) -> Floats:
    """The scorer's measure. A score such as <0.5 has none if the decision depends on how far below that it is."""
    measure: Floats = rule.scorer.measure(rows)
    sides = None if rule.scorer.adds_scores else columns.sides(rule.scorer.column)
    if sides is None:
        return measure
    far = np.where(sides != 0, sides * FAR, measure)
    near_flags, far_flags = (rule.policy.flags(rule.scorer, rows, each) for each in (measure, far))
    return np.where(near_flags == far_flags, measure, np.nan)


def decide(rule: RuleFile, columns: Columns, capacity: Capacity | None, *, force: bool) -> Decisions:
    rows = InMemory(columns)
    measure = measured(rule, columns, rows)
    is_total = rows_of_totals(rule.scorer.features, columns, rows)
    survey = Survey.of(rule, replace(rows, counted=~is_total) if is_total.any() else rows)
    if not force:
        survey.refuse_changes()
    measure = np.where(is_total, np.nan, measure)
    flags, scores = rule.policy.flags(rule.scorer, rows, measure), rule.scorer.scores(rows, measure)
    passing = flags == 1
    flagged, tie = passing, None
    if capacity:
        flagged, tie = within(capacity, passing, rule.policy.priority(rule.scorer, measure), columns)
    undecided = np.isnan(flags)
    count = Count(
        rule,
        survey,
        flagged=int(flagged.sum()),
        past_cutoff=int(passing.sum()),
        undecided=int(undecided.sum()),
        strays=int(is_stray(rule, scores).sum()),
        capacity=capacity,
        tie=tie,
        totals=tuple(columns.place(int(row), rule.scorer.inputs[0]) for row in np.flatnonzero(is_total)),
        renamed=renamed(rule, columns.names),
    )
    return Decisions(np.where(undecided, np.nan, flagged), scores, count)


def with_decisions(data: Any, decisions: Decisions) -> Any:
    """A dataframe of the same kind, with the added columns. A row without a score has nulls in them."""
    import narwhals as nw

    frame = nw.from_native(data, eager_only=True)
    added = decisions.added([str(name) for name in frame.columns])
    if frame.implementation.is_pandas():
        import pandas

        return data.assign(**added | {FLAGGED: pandas.array(decisions.flags).astype("Int8")})
    for name, values in added.items():
        series = nw.new_series(name, values, backend=frame.implementation).fill_nan(None)
        frame = frame.with_columns(series.cast(nw.Int8) if name == FLAGGED else series)
    return frame.to_native()
