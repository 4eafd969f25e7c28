"""Labelled rows beside their table, for the policies that read more than the score."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from cutwise.core.arrays import Array, Floats, Ints
from cutwise.core.columns import Columns, Subset, has_column
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.core.sample import Sample, take_sample
from cutwise.core.segments import BLANK, MOST_SEGMENTS, refuse_label_as_segments
from cutwise.core.tally import Tally
from cutwise.data.curves import collected, roles_of
from cutwise.model.curves import SUREST
from cutwise.model.features import Feature, Training
from cutwise.model.fit import Fit
from cutwise.model.folds import Folds
from cutwise.rule.policies import Policy
from cutwise.scoring.amounts import Amounts, as_takings
from cutwise.scoring.backend import InMemory, probability
from cutwise.scoring.scorers import ScoreColumn, Scorer
from cutwise.stats.inference import Inference, effective_tally

MOST_CROSS_VALIDATED = 200_000
"""With more rows than this, a policy's few parameters flatter it by next to nothing."""
MOST_REPEATS = 3


@dataclass(frozen=True, eq=False)
class Cases:
    """A `sample` and its rows of the `table`. For a fit, its scores and their `measure` are out of fold.

    `deployed` is the measure that the saved rule gives. `segments` has each row's index among the `levels` of the
    column `per`, of which the last is a blank. `share` is the part of all the rows that these are.
    """

    scorer: Scorer
    sample: Sample
    measure: Floats
    deployed: Floats
    table: Subset
    per: str | None
    levels: tuple[str, ...]
    segments: Ints
    share: float = 1.0

    @classmethod
    def of(cls, curve: Curve, data: Any, amounts: Sequence[str], per: str | None) -> "Cases":
        columns, subject = _table(curve, data, [*amounts, per]), curve.subject
        levels, segments = _segments(columns, per, subject.label)
        scorer: Scorer
        if isinstance(curve, Fit):
            others = [columns.numbers(name, lenient=True) for name in amounts]
            sample, deployed = curve.held_rows(segments, others)
            scorer, measure = curve.model, sample.scores
            sample = replace(sample, scores=probability(np.minimum(measure, SUREST)))
        else:
            sample, scorer = (
                take_sample(columns, roles_of(curve)),
                ScoreColumn(subject.score, subject.operator, subject.levels, subject.codes),
            )
            measure = deployed = sample.scores.astype(np.float64)
            if sample.subject.rows != subject.rows:
                raise CutwiseError("data has other rows than the curve. Pass the table that the curve was made from.")
        places = np.arange(len(columns))[... if sample.kept is None else sample.kept]
        name = per and columns.find(per)
        return cls(scorer, sample, measure, deployed, Subset(columns, places), name, levels, segments[places])

    def where(self, rows: Array, share: float = 1.0) -> "Cases":
        parts = {name: getattr(self, name)[rows] for name in ("measure", "deployed", "segments")}
        table = self.table.of(self.table.rows[rows])
        return replace(self, sample=self.sample.where(rows), table=table, share=share, **parts)

    @cached_property
    def rows(self) -> InMemory:
        return InMemory(self.table)

    @cached_property
    def curve(self) -> Curve:
        return Curve.of(self.sample)

    @cached_property
    def masses(self) -> Floats:
        counts, weights = (1.0 if each is None else each for each in (self.sample.counts, self.sample.weights))
        return np.asarray(np.ones(len(self.measure)) * counts * weights)

    @cached_property
    def efficiency(self) -> float:
        """What a unit of mass says about the share of positives, in independent and equal rows."""
        share = self.curve.positives / (self.curve.positives + self.curve.negatives)
        return Inference(self.curve).efficiency(None, np.array([1 - share, -share] * 2))

    def in_rows(self, tally: Tally) -> Tally:
        return effective_tally(tally, self.efficiency)

    def classes_in_rows(self) -> tuple[Floats, Floats]:
        """What each row adds to the positives and to the negatives, in those units."""
        masses = self.masses * self.efficiency
        return masses * self.sample.is_positive, masses * ~self.sample.is_positive

    def flags(self, policy: Policy, measure: Floats) -> Floats:
        """A row without a decision is not found."""
        return np.asarray(np.nan_to_num(policy.flags(self.scorer, self.rows, measure)))

    def curve_of(self, values: Floats) -> Curve:
        """The curve of some other number for each row, of which high means positive."""
        subject = replace(self.sample.subject, lower_is_positive=False, width="float64")
        return Curve.of(replace(self.sample, subject=subject, scores=values))

    def money(self, amounts: Amounts, flags: Floats) -> tuple[Floats, Floats]:
        """Each row's money times its mass, and the takings."""
        terms = amounts.takings(self.rows, flags, self.sample.is_positive * 1.0, self.masses)
        return np.nan_to_num(sum(terms[1, cell] for cell in range(4))), as_takings(self.rows.sums(terms)[1])

    def in_order(self, amounts: Sequence[str]) -> "Cases":
        """One for each row that is counted, in an order that their contents fix."""
        sample = self.sample
        keys = [sample.weights, sample.subjects, *(self.rows.number(name, lenient=True) for name in amounts)]
        order = np.lexsort(
            [*(each for each in keys if each is not None), self.segments, sample.is_positive, self.measure]
        )
        each = self.where(order if sample.counts is None else np.repeat(order, sample.counts[order]))
        return replace(each, sample=replace(each.sample, counts=None))


Learner: TypeAlias = Callable[[Cases], Policy]


def out_of_fold(cases: Cases, learners: Sequence[Learner]) -> Floats:
    """For each learner and each repeat, every row's decision by the policy that was learned without it."""
    sample = cases.sample
    subjects = None if sample.subjects is None else np.unique(sample.subjects, return_inverse=True)[1]
    rows = Training([], sample.is_positive, sample.weights, subjects)
    folds, rng = Folds.suiting(rows), np.random.default_rng(0)
    flags = np.empty((len(learners), min(folds.repeats, MOST_REPEATS), len(rows)))
    for repeat in range(flags.shape[1]):
        dealt = folds.dealt(rows, rng)
        for held in (dealt == fold for fold in range(folds.count)):
            rest, own = cases.where(~held, cases.masses[~held].sum() / cases.masses.sum()), cases.where(held)
            for place, learn in enumerate(learners):
                flags[place, repeat, held] = own.flags(learn(rest), own.measure)
    return flags


def _table(curve: Curve, data: Any, names: Sequence[str | None]) -> Columns:
    if isinstance(curve, Fit):
        return curve.table_fitted
    subject = curve.subject
    if data is not None:
        columns = collected(
            data, [subject.label, subject.score, subject.counts, subject.weights, *(subject.cluster or ()), *names]
        )
        if has_column(columns.names, subject.label) and has_column(columns.names, subject.score):
            return columns
    raise CutwiseError(
        "A curve holds no rows, so pass the table that has its labels, its scores and these columns, as in "
        "choose(roc('y', 'score', data=table), ..., data=table)."
    )


def _segments(columns: Columns, per: str | None, label: str) -> tuple[tuple[str, ...], Ints]:
    if per is None:
        return (BLANK,), np.zeros(len(columns), np.int64)
    refuse_label_as_segments(columns.find(per), label)
    column = columns.categories(per)
    if len(column.values) > MOST_SEGMENTS:
        raise CutwiseError(f"{per!r} has more than {MOST_SEGMENTS} values, too many to be segments. Group them first.")
    feature = Feature.of_categories(per, column, {""})
    levels = (*(feature.levels or ()), BLANK)
    return levels, feature.values.astype(np.int64) % len(levels)
