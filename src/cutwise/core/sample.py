"""Labels, scores and weights that have been checked, and what they are about."""

import math
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce
from numbers import Real
from typing import Any, Literal, TypeAlias

import numpy as np

from cutwise.core.arrays import Array, Bools, Floats, Ints
from cutwise.core.checks import HUGE, INFINITE, Failures, Inspection, Part, ValueCheck, require_rows, run_checks
from cutwise.core.clusters import placeholders, subject_codes
from cutwise.core.columns import Columns
from cutwise.core.errors import CutwiseError
from cutwise.core.follow_up import FollowUp, Timing
from cutwise.core.labels import Classes, find_classes
from cutwise.core.ranking import Ranked, ranked_scores
from cutwise.core.text import amount, as_level
from cutwise.core.treatment import Draw, Groups, has_a_control_group, holdout_columns, treatment_columns
from cutwise.core.widths import Width, width_of
from cutwise.core.wording.follow_up import without_a_time
from cutwise.core.wording.note import Note
from cutwise.core.wording.options import option
from cutwise.core.wording.rows import placeholder_subjects, rows_left_out
from cutwise.core.wording.rules import untouched_rows_only
from cutwise.core.wording.uplift import in_neither_group, outside_the_draw

Missing: TypeAlias = Literal["raise", "drop"] | float | Sequence[float]
"""What to do about missing values; or the numbers that stand for one, and then such rows are dropped."""
MOST_UNTIMED = 0.05
"""If more of the rows with the event, or without it, have no follow-up time, leaving those out would bias the risk."""


def missing_codes(missing: Missing | None) -> tuple[float, ...]:
    """The numbers that stand for a missing value."""
    if missing is None or missing in ("raise", "drop"):
        return ()
    codes: list[Any] = list(missing) if isinstance(missing, list | tuple | set) else [missing]
    if not all(isinstance(code, Real) and math.isfinite(code) for code in codes):
        raise CutwiseError(
            f"{option('missing')} takes 'raise', 'drop', or the numbers that stand for a missing value, not "
            f"{missing!r}."
        )
    return tuple(sorted({float(code) for code in codes}))


@dataclass(frozen=True)
class LeftOut:
    """How many rows were left out for a missing value, by class."""

    positives: int = 0
    negatives: int = 0
    unlabelled: int = 0

    @property
    def total(self) -> int:
        return self.positives + self.negatives + self.unlabelled

    @property
    def note(self) -> Note:
        return rows_left_out(self.positives, self.negatives, self.unlabelled)

    def __str__(self) -> str:
        return self.note


@dataclass(frozen=True)
class Subject:
    """What a curve is about: the names to use for it, its direction, and the rows behind it."""

    label: str
    score: str
    classes: Classes
    lower_is_positive: bool = False
    rows: int = 0
    left_out: LeftOut = field(default_factory=LeftOut)
    counts: str | None = None
    weights: str | None = None
    notes: tuple[Note, ...] = ()
    segmented_by: str | None = None
    width: Width = "float64"
    """What the scores were stored in. A cut-off is rounded to it before it is compared with them."""
    cluster: tuple[str, ...] | None = None
    codes: tuple[float, ...] = ()
    """The numbers that stand for a missing value."""
    levels: tuple[str, ...] = ()
    """If the scores are ordered words, those that stand for 1, 2, 3 and so on."""
    treated: str | None = None
    """In an experiment, the column that says who was treated, as in "called" or "group=mail"."""
    timing: Timing | None = None

    @property
    def operator(self) -> Literal[">=", "<="]:
        return "<=" if self.lower_is_positive else ">="

    @property
    def sign(self) -> int:
        """What turns a score into one for which high means positive, and back."""
        return -1 if self.lower_is_positive else 1

    @property
    def outcome(self) -> str:
        return f"{self.label} = {self.classes.positive}{self.within}"

    @property
    def within(self) -> str:
        """Any horizon, in words to follow the outcome."""
        return f" {self.timing.within}" if self.timing else ""

    def flagging(self, cutoff: float | None) -> str:
        return "nobody" if cutoff is None else f"rows with {self.score} {self.operator} {as_level(cutoff, self.levels)}"


@dataclass(frozen=True)
class Roles:
    """Which column plays which part, and how to take it."""

    label: str
    score: str
    positive: Any = None
    lower_is_positive: bool = False
    counts: str | None = None
    weights: str | None = None
    missing: Missing = "raise"
    width: Width | None = None
    """The width that the scores were stored in, if they have been widened since."""
    cluster: tuple[str, ...] | None = None
    """The columns that together say which rows are one subject's."""
    levels: Sequence[str] = ()
    notes: tuple[Note, ...] = ()
    """What the user should know about these roles."""
    treated: str | None = None
    timing: Timing | None = None
    untouched_only: bool = True
    """Whether to leave out the rows that were acted on, in a list that `apply` wrote with a holdout."""

    def __post_init__(self) -> None:
        missing_codes(self.missing)

    @property
    def codes(self) -> tuple[float, ...]:
        return missing_codes(self.missing)

    @property
    def may_drop(self) -> bool:
        """Whether rows with a missing value are left out, and not refused."""
        return self.missing != "raise"

    @property
    def dropping(self) -> "Roles":
        """The same, but never refusing a missing value."""
        return self if self.may_drop else replace(self, missing="drop")

    @property
    def columns(self) -> list[str | None]:
        return [self.label, self.score, self.counts, self.weights, *(self.cluster or ()), *self.time_columns]

    @property
    def time_columns(self) -> tuple[str, ...]:
        return self.timing.columns if self.timing else ()

    def columns_among(self, names: Sequence[str]) -> list[str | None]:
        """The same with those of a treatment, which depend on the `names` that the table has."""
        return [*self.columns, *treatment_columns(self.treated, names), *holdout_columns(names)]

    def names(self, find: Callable[[str], str], *, has_score: bool = True) -> dict[Part, str]:
        """The column of each part, as `find` spells it. Without `has_score`, the score is not a column."""
        names: dict[Part, str] = {"label": find(self.label), "score": find(self.score) if has_score else self.score}
        if has_score and names["label"] == names["score"]:
            raise CutwiseError(f"{names['label']!r} is given as both the label and the score. Name two columns.")
        if self.counts is not None:
            names["counts"] = find(self.counts)
        if self.weights is not None:
            names["weights"] = find(self.weights)
        return names

    def subject(
        self,
        names: Mapping[Part, str],
        classes: Classes,
        width: Width,
        rows: int,
        left_out: LeftOut,
        notes: tuple[Note, ...] = (),
    ) -> Subject:
        """The subject of the rows that were found in the columns of these `names`."""
        return Subject(
            names["label"],
            names["score"],
            classes,
            self.lower_is_positive,
            rows,
            left_out,
            self.counts,
            self.weights,
            (*notes, *self.notes),
            width=self.width or width,
            codes=self.codes,
            treated=self.treated,
            timing=self.timing,
        )


@dataclass(frozen=True, eq=False)
class Dropped:
    """The rows that were left out: their `positions` among those given, their classes, and their counts."""

    positions: Ints
    is_positive: Bools
    is_labelled: Bools
    counts: Ints

    def left_out(self, rows: Bools | slice = slice(None)) -> LeftOut:
        """The totals of these rows, or of some of them."""
        classes = (self.is_positive, self.is_labelled & ~self.is_positive, ~self.is_labelled)
        return LeftOut(*(int(self.counts[rows][each[rows]].sum()) for each in classes))


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows that count.

    `kept` picks them from the rows given, unless all were kept, and `dropped` has those with a missing value, if
    any. With these two, a sample can be split by another column of its table.
    """

    subject: Subject
    is_positive: Bools
    scores: Floats
    counts: Ints | None = None
    weights: Floats | None = None
    kept: Array | None = None
    dropped: Dropped | None = None
    subjects: Ints | None = None
    """With clusters, a number for each row's subject."""
    is_treated: Bools | None = None
    follow_up: FollowUp | None = None
    """With follow-up times, `weights` allow for censoring too, and are 0 for a row whose outcome is unknown."""

    @property
    def copies(self) -> Ints | int:
        """How many rows each row stands for by its count alone."""
        return 1 if self.counts is None else self.counts

    @property
    def masses(self) -> Floats:
        """How many rows each row stands for, by its count and its weight."""
        return np.asarray(np.ones(len(self.is_positive)) * self.copies * (1 if self.weights is None else self.weights))

    @property
    def sampling_weights(self) -> Floats | None:
        return self.follow_up.sampling_weights if self.follow_up else self.weights

    @property
    def people(self) -> Floats:
        """The same without any weights for censoring, so that a row with an unknown outcome counts too."""
        return replace(self, weights=self.sampling_weights).masses

    def followed(self, follow_up: FollowUp) -> "Sample":
        """The rows with their outcomes by a horizon, and with weights for censoring from these rows alone."""
        return replace(
            self, is_positive=follow_up.is_positive, weights=follow_up.weights(self.counts), follow_up=follow_up
        )

    def censored_by(self, strata: Ints) -> "Sample":
        """The rows with any weights for censoring worked out within each of some groups."""
        return self.followed(replace(self.follow_up, strata=strata)) if self.follow_up else self

    def ranked_by(self, values: Floats) -> "Sample":
        """The same rows with some other number as their score, of which high means positive."""
        return replace(self, subject=replace(self.subject, lower_is_positive=False, width="float64"), scores=values)

    def places_among(self, rows: int) -> Ints:
        """The position of each row in the table of so many rows that it was taken from."""
        return np.arange(rows) if self.kept is None else np.arange(rows)[self.kept]

    def variance_of_sum(self, deviations: Floats) -> float:
        """The variance of a sum over the rows, from each row's deviation. A subject's rows deviate together."""
        if self.subjects is not None:
            return float(np.sum(np.bincount(self.subjects, deviations) ** 2))
        return float(np.sum(deviations**2 / self.copies))

    def where(self, rows: Array) -> "Sample":
        """Some of the rows, by mask or by position, as a sample that is no longer tied to its table."""
        counts, weights, subjects, is_treated = (
            None if each is None else each[rows] for each in (self.counts, self.weights, self.subjects, self.is_treated)
        )
        scores = self.scores[rows]
        subject = replace(self.subject, rows=len(scores) if counts is None else int(counts.sum()))
        return Sample(
            subject,
            self.is_positive[rows],
            scores,
            counts,
            weights,
            subjects=subjects,
            is_treated=is_treated,
            follow_up=self.follow_up and self.follow_up.where(rows),
        )


@dataclass(frozen=True, eq=False)
class _ArrayInspection(Inspection):
    """The checks' answers from arrays. `gaps` has, for each part with any, the rows that lack a finite value."""

    columns: Columns
    names: Mapping[Part, str]
    numbers: Mapping[Part, Floats]
    gaps: Mapping[Part, Bools]

    def failing(self, part: Part, check: ValueCheck) -> Failures:
        # Huge integers were refused as they were read, and an infinite value would be among the gaps.
        if check is HUGE or (check is INFINITE and part not in self.gaps):
            return Failures(0)
        return self.columns.failures(self.names[part], check.fails(self.numbers[part]))

    def missing(self, part: Part) -> Failures:
        return self.columns.failures(self.names[part], self.gaps[part]) if part in self.gaps else Failures(0)

    def total_count(self) -> float:
        with np.errstate(over="ignore"):
            return float(np.nansum(self.numbers["counts"]))

    def largest_weight(self) -> float:
        return float(np.fmax.reduce(self.numbers["weights"], initial=0))


def read_labels(columns: Columns, label: str, positive: Any) -> tuple[Classes, Bools, Bools]:
    """The classes, which rows are positive, and which rows have a label at all."""
    require_rows(len(columns))
    column = columns.categories(label)
    classes = find_classes(
        column.values,
        positive,
        rows=lambda: np.bincount(column.codes, minlength=len(column.values)).tolist(),
        place=lambda value: columns.place(int(np.argmax(column.codes == value)), label),
    )
    is_positive, labelled = np.zeros(len(columns), bool), np.ones(len(columns), bool)
    for code, value in enumerate(column.values):
        kind = classes.of(value)
        if kind is None:
            labelled &= column.codes != code
        elif kind:
            is_positive |= column.codes == code
    return classes, is_positive, labelled


def take_sample(columns: Columns, roles: Roles, scores: Floats | None = None) -> Sample:
    """The checked rows of a table, less those that are missing something or weigh nothing.

    `scores` stands in for a score column, as a model's probabilities do.
    """
    names = roles.names(columns.find, has_score=scores is None)
    classes, is_positive, labelled = read_labels(columns, names["label"], roles.positive)
    has_event, times = is_positive, None
    if roles.timing:
        times = _times(columns, roles, names, has_event, labelled)
        untimed = int(np.count_nonzero(labelled & np.isnan(times)))
        labelled, is_positive = labelled & ~np.isnan(times), has_event & (times <= roles.timing.horizon)
        roles = replace(roles, notes=(*roles.notes, without_a_time(untimed))) if untimed else roles
    ranked = (
        ranked_scores(columns, names["score"], roles.levels, roles.codes)
        if scores is None
        else Ranked(scores, width_of(scores))
    )
    scores = ranked.scores
    multipliers: dict[Part, Floats] = {
        part: columns.numbers(name).astype(np.float64, copy=False)
        for part, name in names.items()
        if part in ("counts", "weights")
    }
    numbers: dict[Part, Floats] = {"score": scores, **multipliers}
    present: dict[Part, Bools] = {"label": labelled, **{part: np.isfinite(each) for part, each in numbers.items()}}
    gaps = {part: ~rows for part, rows in present.items() if not rows.all()}
    run_checks(_ArrayInspection(columns, names, numbers, gaps), names, may_drop=roles.may_drop)

    counts = np.nan_to_num(numbers["counts"], nan=1).astype(np.int64) if "counts" in numbers else None
    dropped = None
    if gaps:
        positions = np.flatnonzero(reduce(np.logical_or, gaps.values()))
        sizes = np.ones(len(positions), np.int64) if counts is None else counts[positions]
        dropped = Dropped(positions, is_positive[positions], labelled[positions], sizes)
    size = len(scores) if counts is None else int(counts.sum())
    left_out = dropped.left_out() if dropped else LeftOut()
    subject = roles.subject(names, classes, ranked.width, size, left_out, (*columns.notes, *ranked.notes))
    subject = replace(subject, levels=ranked.levels) if ranked.levels else subject
    sample = Sample(subject, is_positive, scores, counts, numbers.get("weights"))
    if roles.cluster is not None:
        sample = _with_subjects(sample, columns, tuple(map(columns.find, roles.cluster)), names.values())
    excluded = [*gaps.values(), *(each == 0 for each in multipliers.values())]
    if roles.treated is not None:
        sample, in_neither = _with_treatment(sample, columns, roles.treated)
        excluded.append(in_neither)
    elif roles.untouched_only and has_a_control_group(columns.names) and (draw := Draw.of_holdout(columns)):
        sample = _untouched(sample, draw)
        excluded.append(draw.treated)
    if roles.timing and times is not None:
        sample = replace(sample, follow_up=FollowUp(roles.timing.horizon, times, has_event, sample.weights))
    if any(rows.any() for rows in excluded):
        kept = ~reduce(np.logical_or, excluded)
        sample = replace(sample.where(kept), kept=kept, dropped=dropped)
    return sample.followed(sample.follow_up) if sample.follow_up else sample


def _times(columns: Columns, roles: Roles, names: Mapping[Part, str], has_event: Bools, labelled: Bools) -> Floats:
    """Each row's follow-up time, with NaN for a missing one."""
    assert roles.timing is not None
    *_, name = own = list(map(columns.find, roles.time_columns))
    for taken in set(own).intersection(names.values()):
        raise CutwiseError(f"{taken!r} is already named for another purpose, so it cannot be the follow-up time.")
    times = roles.timing.times(columns, has_event)
    times = np.where(np.isin(times, roles.codes), np.nan, times) if roles.codes else times
    columns.failures(name, (times < 0) | np.isinf(times)).refuse(
        name, "impossible", "Follow-up cannot end before it starts. Check the times, or the dates and their order."
    )
    example = option("time", [*own, "2025-06-30"])
    still_going = f" If a blank end means that the row is still going, add the date of the data, as in {example}."
    needs = {
        "A row with the event needs the time of that event.": has_event,
        f"A row without the event needs the time at which it was last seen.{still_going * (len(own) > 1)}": ~has_event,
    }
    for advice, rows in needs.items():
        untimed = np.isnan(times) & rows & labelled
        if np.count_nonzero(untimed) > MOST_UNTIMED * roles.may_drop * np.count_nonzero(rows & labelled):
            columns.failures(name, untimed).refuse(name, "missing", advice)
    return times


def _with_subjects(sample: Sample, columns: Columns, cluster: tuple[str, ...], taken: Collection[str]) -> Sample:
    for name in set(cluster).intersection(taken):
        raise CutwiseError(
            f"{name!r} is already named for another purpose, so it cannot say which rows are one subject's."
        )
    names = {name: columns.categories(name) for name in cluster}
    finest = max(names, key=lambda name: len(names[name].values))
    notes = [placeholder_subjects(finest, found)] if (found := placeholders(names[finest])) else []
    subject = replace(sample.subject, cluster=cluster, notes=(*sample.subject.notes, *notes))
    return replace(sample, subject=subject, subjects=subject_codes(list(names.values())))


def _with_treatment(sample: Sample, columns: Columns, treated: str) -> tuple[Sample, Bools]:
    """The sample with its treatment, and the rows that were neither treated nor controls."""
    subject, (name, *held_out) = sample.subject, treatment_columns(treated, columns.names)
    if columns.find(name) in (subject.label, subject.score):
        raise CutwiseError(f"{name!r} is already named for another purpose, so it cannot say who was treated.")
    groups = Groups.of(columns, treated)
    in_neither = ~(groups.is_treated | groups.is_control)
    if rows := int(np.sum(in_neither * sample.copies)):
        subject = replace(subject, notes=(*subject.notes, (outside_the_draw if held_out else in_neither_group)(rows)))
    return replace(sample, subject=subject, is_treated=groups.is_treated), in_neither


def _untouched(sample: Sample, draw: Draw) -> Sample:
    """The sample with weights by which the rows that were held back stand for those that were acted on."""
    weights = draw.scales(np.nan_to_num(sample.masses)) * (1 if sample.weights is None else sample.weights)
    notes = (*sample.subject.notes, untouched_rows_only(int(np.sum(draw.treated * sample.copies))))
    return replace(sample, subject=replace(sample.subject, notes=notes), weights=weights)


def require_both_classes(subject: Subject, positives: float, negatives: float) -> None:
    """Refuse rows that are all of one class."""
    if not (positives and negatives):
        left_out = f" {subject.left_out}" if subject.left_out.total else ""
        raise CutwiseError(
            f"Both classes are needed, but there are {amount(positives)} positives ({subject.outcome}) and "
            f"{amount(negatives)} negatives.{left_out} Check the label column and the positive label."
        )
