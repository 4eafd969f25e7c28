"""Labels, scores and weights that have been checked, and what they are about."""

from dataclasses import dataclass, field, replace
from functools import reduce
from typing import Any, Literal, TypeAlias

import numpy as np

from cutwise.core.arrays import Array, Bools, Floats, Ints
from cutwise.core.columns import Columns
from cutwise.core.errors import CutwiseError
from cutwise.core.labels import Classes, find_classes
from cutwise.core.text import amount, counted, exactly

Missing: TypeAlias = Literal["raise", "drop"]

NO_ROWS = "There are no rows. Give at least one positive and one negative."
WHOLE_COUNTS = "Counts are whole numbers of rows; pass sampling weights as weights."


@dataclass(frozen=True)
class LeftOut:
    """Rows with a missing value, by class."""

    positives: int = 0
    negatives: int = 0
    unlabelled: int = 0

    @property
    def total(self) -> int:
        return self.positives + self.negatives + self.unlabelled

    def __str__(self) -> str:
        return (
            f"{counted(self.total, 'row')} left out for a missing value: {self.positives:,} positive, "
            f"{self.negatives:,} negative, {self.unlabelled:,} without a label."
        )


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
    notes: tuple[str, ...] = ()
    segmented_by: str | None = None

    @property
    def operator(self) -> Literal[">=", "<="]:
        return "<=" if self.lower_is_positive else ">="

    @property
    def sign(self) -> int:
        """What turns a score into one for which high means positive, and back."""
        return -1 if self.lower_is_positive else 1

    @property
    def outcome(self) -> str:
        return f"{self.label} = {self.classes.positive}"

    def flagging(self, cutoff: float | None) -> str:
        return "nobody" if cutoff is None else f"rows with {self.score} {self.operator} {exactly(cutoff)}"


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

    def __post_init__(self) -> None:
        if self.missing not in ("raise", "drop"):
            raise CutwiseError(f"missing must be 'raise' or 'drop', not {self.missing!r}.")


@dataclass(frozen=True, eq=False)
class Sample:
    """The rows that count. `kept` picks them from the rows given, unless all were."""

    subject: Subject
    is_positive: Bools
    scores: Floats
    counts: Ints | None = None
    weights: Floats | None = None
    kept: Array | None = None

    def where(self, rows: Bools) -> "Sample":
        counts, weights = (None if each is None else each[rows] for each in (self.counts, self.weights))
        subject = replace(self.subject, rows=int(rows.sum() if counts is None else counts.sum()))
        return Sample(subject, self.is_positive[rows], self.scores[rows], counts, weights)


def read_labels(columns: Columns, label: str, positive: Any) -> tuple[Classes, Bools, Bools]:
    """The classes, which rows are positive, and which rows have a label at all."""
    if not len(columns):
        raise CutwiseError(NO_ROWS)
    column = columns.categories(label)
    classes = find_classes(
        column.values,
        positive,
        rows=lambda: np.bincount(column.codes, minlength=len(column.values)).tolist(),
        place=lambda value: columns.place(int(np.argmax(column.codes == value)), label),
    )
    is_positive, labelled = np.zeros(len(columns), bool), np.ones(len(columns), bool)
    for code, value in enumerate(column.values):
        if (kind := classes.of(value)) is None:
            labelled &= column.codes != code
        elif kind:
            is_positive |= column.codes == code
    return classes, is_positive, labelled


def take_sample(columns: Columns, roles: Roles, scores: Floats | None = None) -> Sample:
    """Check the columns, and leave out the rows that are missing something or weigh nothing.

    `scores` stands in for a score column, as a model's probabilities do.
    """
    label = columns.find(roles.label)
    score = columns.find(roles.score) if scores is None else roles.score
    if scores is None and label == score:
        raise CutwiseError(f"{label!r} is given as both the label and the score. Name two columns.")
    classes, is_positive, labelled = read_labels(columns, label, roles.positive)
    scores = columns.numbers(score) if scores is None else scores
    present = {label: labelled, score: finite_or_missing(columns, score, scores)}
    counts = _multipliers(columns, roles.counts, whole=True)
    weights = _multipliers(columns, roles.weights, whole=False)
    for name, values in ((roles.counts, counts), (roles.weights, weights)):
        if name is not None and values is not None:
            present[name] = ~np.isnan(values)
    for name, rows in present.items():
        if roles.missing == "raise" and not rows.all():
            refuse_rows(columns, name, ~rows, "missing", "Fill them in, or pass missing='drop'.")

    kept = reduce(np.logical_and, present.values())
    whole_counts = None if counts is None else np.nan_to_num(counts, nan=1).astype(np.int64)

    def size(rows: Bools) -> int:
        return int(np.count_nonzero(rows) if whole_counts is None else whole_counts[rows].sum())

    left_out = LeftOut()
    if not kept.all():
        left_out = LeftOut(size(~kept & is_positive), size(~kept & labelled & ~is_positive), size(~labelled))
    for values in (counts, weights):
        if values is not None:
            kept &= values > 0
    subject = Subject(
        label, score, classes, roles.lower_is_positive, size(kept), left_out, roles.counts, roles.weights, columns.notes
    )
    sample = Sample(subject, is_positive, scores, whole_counts, weights)
    return sample if kept.all() else replace(sample.where(kept), kept=kept)


def finite_or_missing(columns: Columns, name: str, values: Floats) -> Bools:
    """Which values are present, having refused any that is infinite."""
    finite: Bools = np.isfinite(values)
    if not finite.all():
        refuse_rows(columns, name, np.isinf(values), "infinite", "Replace them with finite numbers.")
    return finite


def refuse_rows(columns: Columns, name: str, bad: Bools, fault: str, fix: str) -> None:
    if bad.any():
        rows = np.flatnonzero(bad)
        places = ", ".join(columns.place(int(row), name) for row in rows[:3]) + (", ..." * (len(rows) > 3))
        raise CutwiseError(f"{name!r} has {counted(len(rows), f'{fault} value')} ({places}). {fix}")


def _multipliers(columns: Columns, name: str | None, *, whole: bool) -> Floats | None:
    if name is None:
        return None
    values = columns.numbers(name).astype(np.float64, copy=False)
    finite_or_missing(columns, name, values)
    refuse_rows(columns, name, values < 0, "negative", "Counts and weights must be 0 or more.")
    if whole:
        refuse_rows(columns, name, values % 1 > 0, "fractional", WHOLE_COUNTS)
        if np.nansum(values) > 2**53:
            raise CutwiseError(f"{name!r} adds up to more than 2**53 rows. Pass it as weights instead.")
    elif (heaviest := np.fmax.reduce(values)) and abs(np.log10(heaviest)) > 120:
        raise CutwiseError(f"The largest of {name!r} is {heaviest:g}, too extreme to square. Rescale the weights.")
    return values


def require_both_classes(subject: Subject, positives: float, negatives: float) -> None:
    if not (positives and negatives):
        left_out = f" {subject.left_out}" if subject.left_out.total else ""
        raise CutwiseError(
            f"Both classes are needed, but there are {amount(positives)} positives ({subject.outcome}) and "
            f"{amount(negatives)} negatives.{left_out} Check the label column and the positive label."
        )
