"""Labelled rows and how they came to be. They can be split, and a rule has an outcome on them.

`Rows` need only their curve, which is enough for cut-offs on the score, and so they may stay in an engine. A rule that
reads other columns, for its amounts or its segments, works on `LoadedRows`.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from cutwise.core.arrays import Array, Bools, Floats, Ints
from cutwise.core.columns import Categories, Columns, Subset, has_column
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.core.sample import Sample
from cutwise.core.sampling import take_sample
from cutwise.core.segments import BLANK, MOST_SEGMENTS, positions_by_segment, refuse_label_as_segments, segment_of
from cutwise.core.wording.options import option
from cutwise.data.curves import collected, curve_like, curves_by, roles_of
from cutwise.data.frames import as_columns, is_lazy, names_of
from cutwise.data.segmenting import By, segment_column, segmenting
from cutwise.model.curves import SUREST, ModelCurve
from cutwise.model.features import Feature, Training
from cutwise.model.fit import Fit
from cutwise.model.fitting import fit
from cutwise.model.folds import Folds
from cutwise.rule.outcome import Decided, Outcome
from cutwise.rule.policies import FLAG, REVIEW, Cutoff, Policy, Zones
from cutwise.scoring.amounts import Amounts, as_takings
from cutwise.scoring.backend import InMemory, probability
from cutwise.scoring.scorers import Model, ScoreColumn, Scorer
from cutwise.stats.inference import Inference


@dataclass(frozen=True, eq=False)
class Rows:
    """A `curve`, and the `source` that it was made from if that is known. A fit has its own."""

    curve: Curve
    source: Any = None

    def __getstate__(self) -> dict[str, Any]:
        return {"curve": self.curve}

    @property
    def origin(self) -> "Rows":
        return self

    @property
    def scorer(self) -> Scorer:
        subject = self.curve.subject
        if isinstance(self.curve, ModelCurve):
            return self.curve.model
        return ScoreColumn(subject.score, subject.operator, subject.levels, subject.codes)

    @property
    def table(self) -> Any:
        """The table, in memory or in an engine."""
        if isinstance(self.curve, Fit):
            return self.curve.table_fitted
        if self.source is not None:
            source = self.source if is_lazy(self.source) else as_columns(self.source)
            if all(has_column(names_of(source), name) for name in (self.curve.subject.label, *self.scorer.inputs)):
                return source
        raise CutwiseError(
            "A curve holds no rows, so pass the table that has its labels, its scores and the other columns, as in "
            "choose(roc('y', 'score', data=table), ..., data=table). For test rows, pass their table too."
        )

    def outcome(self, policy: Policy, amounts: Amounts | None, prevalence: float | None) -> Outcome:
        assert isinstance(policy, Cutoff | Zones)
        return Outcome.of(Decided(self.curve, *policy.ends), amounts, prevalence, self.curve)

    def split(self, by: By) -> "dict[str, Rows]":
        """The rows of each segment."""
        curves = self.curve.by(by) if isinstance(self.curve, Fit) else curves_by(self.table, roles_of(self.curve), by)
        return {name: Rows(curve) for name, curve in curves.items()}

    def like(self, data: Any) -> "Rows":
        """Another table's rows, scored as these were. They may have only one class."""
        source = data if is_lazy(data) and not isinstance(self.curve, Fit) else as_columns(data)
        return Rows(
            self.curve.scored(source) if isinstance(self.curve, Fit) else curve_like(self.curve, source), source
        )

    def anew(self, part: Any) -> "Rows":
        """A part of this table's rows, taken as these were. A model is fitted again on them."""
        if isinstance(self.curve, Fit):
            return Rows(fit(part, **self.curve.arguments))
        return Rows(curve_like(self.curve, part), part)

    def loaded(self, amounts: Sequence[str], per: str | None, by: By = ()) -> "LoadedRows":
        """The rows in memory, with these columns. They are also grouped `by` any others."""
        curve, roles, table = self.curve, roles_of(self.curve), self.table
        wanted = segmenting(by, names_of(table))
        label, _, *others = roles.columns_among(names_of(table))
        columns = collected(
            table, [label, *others, *self.scorer.inputs, *amounts, per, *(each.column for each in wanted)]
        )
        every = Subset(columns, np.arange(len(columns)))
        levels, segments = _segments(every, per, roles.label)
        groups = segment_column(columns, wanted, roles.label)
        sample, measure, out_of_fold = self._scored(
            columns, amounts, segments * len(groups[1].values) + groups[1].codes
        )
        places = sample.places_among(len(columns))
        named = Segments(per and columns.find(per), levels, segments if sample.kept is None else segments[places])
        is_reweighted = bool(per and sample.follow_up)
        if is_reweighted:
            sample = sample.censored_by(named.codes)
            if len(np.unique(sample.is_positive[sample.masses > 0])) < 2:
                raise CutwiseError(
                    f"Too few rows reach the horizon within the segments of {per!r}. Join some segments."
                )
        rows = LoadedRows(self, tuple(amounts), sample, measure, out_of_fold, every.of(places), named, groups)
        if self.scorer.adds_scores:
            return rows.measured_by(measure, out_of_fold)
        if curve.subject.treated is None and not is_reweighted:
            vars(rows)["curve"] = curve
        return rows

    def _scored(self, columns: Columns, amounts: Sequence[str], cells: Ints) -> tuple[Sample, Floats, Floats | None]:
        """The sample, its measure, and any other measure out of fold. A fit's scores are dealt within the `cells`."""
        curve, roles, out_of_fold = self.curve, roles_of(self.curve), None
        if isinstance(curve, Fit):
            sample, final = curve.held_rows(cells, [columns.numbers(name, lenient=True) for name in amounts])
            # A score out of fold falls to another row, with another amount, than the saved model's does.
            measure, out_of_fold = (final, sample.scores) if amounts else (sample.scores, None)
        elif isinstance(curve, ModelCurve):
            sample = take_sample(columns, roles, curve.model.measure(InMemory(columns)))
            measure = sample.scores
        else:
            sample = take_sample(columns, roles)
            measure = sample.scores.astype(np.float64, copy=False)
        if sample.subject.rows != curve.subject.rows:
            raise CutwiseError("data has other rows than the curve. Pass the table that the curve was made from.")
        return sample, measure, out_of_fold


@dataclass(frozen=True, eq=False)
class Segments:
    """Each row's index among the `levels` of a `column`, of which the last is a blank."""

    column: str | None
    levels: tuple[str, ...]
    codes: Ints

    @property
    def has_blanks(self) -> bool:
        return bool(self.codes.max(initial=0) == len(self.levels) - 1)


@dataclass(frozen=True, eq=False)
class LoadedRows:
    """A `sample` with its rows of the `table`, which has the columns of the `amounts` and of the rule's `segments`.

    `measure` is what a policy compares with its cut-offs. For a fit it is out of fold, unless the rows have their own
    amounts. Then it is the saved model's, and `out_of_fold` has the other.
    """

    origin: Rows
    amounts: tuple[str, ...]
    sample: Sample
    measure: Floats
    out_of_fold: Floats | None
    table: Subset
    segments: Segments
    groups: tuple[str, Categories]

    @cached_property
    def scorer(self) -> Scorer:
        return self.origin.scorer

    @cached_property
    def curve(self) -> Curve:
        return Curve.of(self.sample)

    @cached_property
    def backend(self) -> InMemory:
        return InMemory(self.table)

    @cached_property
    def masses(self) -> Floats:
        """How many rows each row stands for."""
        return self.sample.masses

    @cached_property
    def efficiency(self) -> float:
        """What a unit of mass says about the share of positives, in independent and equal rows."""
        share = self.curve.positives / (self.curve.positives + self.curve.negatives)
        return Inference(self.curve).efficiency(None, np.array([1 - share, -share] * 2))

    @cached_property
    def honest(self) -> "LoadedRows":
        """The rows with scores that did not learn from their labels."""
        return self if self.out_of_fold is None else self.measured_by(self.out_of_fold)

    def measured_by(self, measure: Floats, out_of_fold: Floats | None = None) -> "LoadedRows":
        """The same rows with another measure of their model."""
        scores = probability(np.minimum(measure, SUREST)) if isinstance(self.scorer, Model) else measure
        return replace(self, sample=replace(self.sample, scores=scores), measure=measure, out_of_fold=out_of_fold)

    def class_scales(self, prevalence: float | None) -> Floats:
        """What a positive and a negative count for in a population with this share of positives."""
        at = self.curve.at(None, prevalence=prevalence)
        return np.array([at.restated.positives / at.positives, at.restated.negatives / at.negatives])

    def row_scales(self, prevalence: float | None) -> Floats:
        """The same for each row, by its class."""
        of_positives, of_negatives = self.class_scales(prevalence)
        return np.asarray(np.where(self.sample.is_positive, of_positives, of_negatives))

    def where(self, rows: Array, sample: Sample | None = None) -> "LoadedRows":
        """Some of the rows, by mask or by position."""
        return replace(
            self,
            sample=sample or self.sample.where(rows),
            measure=self.measure[rows],
            out_of_fold=None if self.out_of_fold is None else self.out_of_fold[rows],
            table=self.table.of(self.table.rows[rows]),
            segments=replace(self.segments, codes=self.segments.codes[rows]),
        )

    def flags(self, policy: Policy) -> Floats:
        """Each row's decision. A row without one is not flagged."""
        known = next((flags for each, flags in self._decided if each == policy), None)
        if known is None:
            self._decided.append((policy, known := np.fmax(policy.flags(self.scorer, self.backend, self.measure), 0)))
        return known

    @cached_property
    def _decided(self) -> list[tuple[Policy, Floats]]:
        return []

    def cells(self, flags: Floats) -> Ints:
        """Each row's place in tp, fp, fn and tn, if a review decides it rightly."""
        is_positive = self.sample.is_positive
        return np.asarray(2 * ~np.where(flags == REVIEW, is_positive, flags == FLAG) + ~is_positive)

    def curve_of(self, values: Floats) -> Curve:
        """The curve of some other number for each row, of which high means positive."""
        return Curve.of(self.sample.ranked_by(values))

    def money(self, amounts: Amounts, flags: Floats) -> Floats:
        """What each row's decision costs or earns, times its mass."""
        return amounts.by_row(self.backend, flags, self.sample.is_positive * 1.0, self.masses)

    def outcome(self, policy: Policy, amounts: Amounts | None, prevalence: float | None) -> Outcome:
        flags, sums = self.flags(policy), None
        if amounts and amounts.columns:
            terms = amounts.takings(self.backend, flags, self.sample.is_positive * 1.0, self.masses)
            sums = as_takings(self.backend.sums(terms)[1])
        decided = (
            Decided(self.curve, *policy.ends) if isinstance(policy, Cutoff | Zones) else Decided(self.curve_of(flags))
        )
        return Outcome.of(replace(decided, sums=sums), amounts, prevalence, self.curve)

    def split(self, by: By) -> "dict[str, LoadedRows]":
        rows = self.origin.loaded(self.amounts, self.segments.column, by)
        name, groups = rows.groups
        return dict(rows._parts(name, groups.values, groups.codes[rows.table.rows]))

    def by_segment(self) -> "dict[str, LoadedRows]":
        """The rows of each of the rule's own segments."""
        return dict(self._parts(self.segments.column or "", self.segments.levels, self.segments.codes))

    def _parts(self, column: str, names: Sequence[str], codes: Ints) -> "Iterator[tuple[str, LoadedRows]]":
        for name, rows in zip(names, positions_by_segment(codes, len(names)), strict=True):
            if len(rows):
                yield name, self.where(rows, segment_of(self.sample, rows, column))

    def like(self, data: Any) -> "LoadedRows":
        return self.origin.like(data).loaded(self.amounts, self.segments.column)

    def in_order(self) -> tuple["LoadedRows", Ints]:
        """A row for each that is counted, in an order that their contents fix, and where each came from."""
        sample, segments = self.sample, self.segments.codes
        keys = [np.bincount(segments)[segments], *(self.backend.number(name, lenient=True) for name in self.amounts)]
        keys += [
            each for each in (sample.is_treated, sample.weights, sample.is_positive, self.measure) if each is not None
        ]
        order = np.lexsort([*([] if sample.subjects is None else [sample.subjects]), segments, *keys])
        order = order if sample.counts is None else np.repeat(order, sample.counts[order])
        return self.where(order, replace(sample.where(order), counts=None)), order

    def folds(self, count: int, repeats: int = 1, seed: int = 0) -> Iterator[Bools]:
        """The rows that are held out in each fold of a cross-validation. A subject's rows stay together."""
        rows = Training([], self.sample.is_positive, self.sample.weights, self.sample.subjects).renumbered([])
        folds, rng = Folds(min(Folds.suiting(rows).count, count), repeats), np.random.default_rng(seed)
        for _ in range(repeats):
            dealt = folds.dealt(rows, rng)
            yield from (dealt == fold for fold in range(folds.count))


AnyRows = Rows | LoadedRows


def _segments(columns: Columns, per: str | None, label: str) -> tuple[tuple[str, ...], Ints]:
    if per is None:
        return (BLANK,), np.zeros(len(columns), np.int64)
    refuse_label_as_segments(columns.find(per), label)
    if columns.is_temporal(per):
        raise CutwiseError(
            f"{per!r} holds dates, which will not come back, so a cut-off for each would never be used. To see how "
            f"the rule does over time, give {option('period', per)}."
        )
    column = columns.categories(per)
    if len(column.values) > MOST_SEGMENTS:
        raise CutwiseError(f"{per!r} has more than {MOST_SEGMENTS} values, too many to be segments. Group them first.")
    feature = Feature.of_categories(per, Categories(column.values, np.arange(len(column.values))), {""})
    levels = (*(feature.levels or ()), BLANK)
    return levels, (feature.values.astype(np.int64) % len(levels)).take(column.codes)
