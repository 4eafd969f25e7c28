"""A rule's decision on each row in memory."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cutwise.core.arrays import Array, Bools, Floats
from cutwise.core.columns import Columns
from cutwise.rule.added import AddedNames
from cutwise.rule.capacity import Capacity, within
from cutwise.rule.count import Count, is_stray
from cutwise.rule.format import RuleFile
from cutwise.rule.policies import DECISIONS, FAR, FLAG, REVIEW
from cutwise.rule.survey import Survey
from cutwise.rule.totals import rows_of_totals
from cutwise.scoring.backend import InMemory


@dataclass(frozen=True, eq=False)
class Decisions:
    """Each row's decision, score and any expected gain, and their `count`, which says in words what the command would.

    `flagged` is an array of booleans. If any row is `undecided` it holds objects instead, with None for those, so
    that no cast or test can take one for True. `decision` has "yes", "review", "no" or None.
    """

    flags: Floats
    scores: Floats
    gains: Floats | None
    count: Count

    @property
    def undecided(self) -> Bools:
        return np.isnan(self.flags)

    @property
    def flagged(self) -> Array:
        flagged: Array = self.flags == FLAG
        return np.where(self.undecided, np.array(None), flagged.astype(object)) if self.count.undecided else flagged

    @property
    def decision(self) -> Array:
        words = np.full(len(self.flags), None, object)
        for code, word in DECISIONS.items():
            words[self.flags == code] = word
        return words

    def added(self, names: AddedNames) -> dict[str, Array]:
        """The columns to add to a table, with NaN or None for a row without a score."""
        decisions = self.decision if self.count.rule.policy.reviews else self.flags
        return names.given(self.scores, self.gains, decisions)


def measured(rule: RuleFile, columns: Columns, rows: InMemory) -> Floats:
    """The scorer's measure. A score such as <0.5 has none if the decision depends on how far below that it is."""
    measure: Floats = rule.scorer.measure(rows)
    sides = columns.sides(rule.scorer.stored_in) if rule.scorer.stored_in else None
    if sides is None:
        return measure
    far = np.where(sides != 0, sides * FAR / 2, measure)
    near_flags, far_flags = (rule.policy.flags(rule.scorer, rows, each) for each in (measure, far))
    return np.where(near_flags == far_flags, measure, np.nan)


def decide(rule: RuleFile, columns: Columns, capacity: Capacity | None, *, force: bool) -> Decisions:
    rows, scorer, policy = InMemory(columns), rule.scorer, rule.policy
    measure = measured(rule, columns, rows)
    is_total = rows_of_totals(scorer.features, columns, rows)
    survey = Survey.of(rule, replace(rows, counted=~is_total) if is_total.any() else rows)
    if not force:
        survey.refuse_changes()
    measure = np.where(is_total, np.nan, measure)
    flags, scores = policy.flags(scorer, rows, measure), scorer.scores(rows, measure)
    priority = policy.priority(scorer, rows, measure) if capacity or policy.ranks_by_gain else None
    passing = flags == FLAG
    flagged, tie = passing, None
    if capacity and priority is not None:
        flagged, tie = within(capacity, passing, priority, columns)
        flags = np.where(passing, flagged, flags)
    count = Count(
        rule,
        survey,
        flagged=int(np.count_nonzero(flagged)),
        past_cutoff=int(np.count_nonzero(passing)),
        reviewed=int(np.count_nonzero(flags == REVIEW)),
        undecided=int(np.count_nonzero(np.isnan(flags))),
        strays=int(np.count_nonzero(is_stray(rule, scores))),
        capacity=capacity,
        tie=tie,
        totals=tuple(columns.place(int(row), scorer.inputs[0]) for row in np.flatnonzero(is_total)),
        renamed=AddedNames.renamed(rule, columns.names),
    )
    return Decisions(flags, scores, priority if policy.ranks_by_gain else None, count)


def with_columns(data: Any, added: Mapping[str, Array], whole: list[str]) -> Any:
    """A dataframe of the same kind with the added columns, of which some are `whole` numbers. NaN becomes null."""
    import narwhals as nw

    frame = nw.from_native(data, eager_only=True)
    if frame.implementation.is_pandas():
        import pandas

        integers = {name: pandas.array(added[name]).astype("Int8") for name in whole}
        return pandas.concat([data, pandas.DataFrame({**added, **integers}, data.index)], axis=1)

    def series(name: str, values: Array) -> Any:
        if values.dtype == object:
            return nw.new_series(name, values.tolist(), nw.String, backend=frame.implementation)
        numbers = nw.new_series(name, values, backend=frame.implementation).fill_nan(None)
        return numbers.cast(nw.Int8) if name in whole else numbers

    return frame.with_columns(series(*each) for each in added.items()).to_native()
