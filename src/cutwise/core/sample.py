"""Labels, scores and weights that have been checked, and what they are about."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Any, Literal, TypeAlias

import numpy as np

from cutwise.core.arrays import Array, Bools, Floats, Ints
from cutwise.core.checks import Part
from cutwise.core.errors import CutwiseError
from cutwise.core.follow_up import FollowUp, Timing
from cutwise.core.labels import Classes
from cutwise.core.text import amount, as_level
from cutwise.core.treatment import holdout_columns, treatment_columns
from cutwise.core.widths import Width
from cutwise.core.wording.note import Note
from cutwise.core.wording.options import option
from cutwise.core.wording.rows import rows_left_out

Missing: TypeAlias = Literal["raise", "drop"] | float | Sequence[float]
"""What to do about missing values; or the numbers that stand for one, and then such rows are dropped."""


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


def require_both_classes(subject: Subject, positives: float, negatives: float) -> None:
    """Refuse rows that are all of one class."""
    if not (positives and negatives):
        left_out = f" {subject.left_out}" if subject.left_out.total else ""
        raise CutwiseError(
            f"Both classes are needed, but there are {amount(positives)} positives ({subject.outcome}) and "
            f"{amount(negatives)} negatives.{left_out} Check the label column and the positive label."
        )
