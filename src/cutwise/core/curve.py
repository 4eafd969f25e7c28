"""The ROC curve, and what any cut-off on it gives."""

import math
import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from numbers import Real
from typing import Any, Literal, Self

import numpy as np

from cutwise.core.arrays import Bools, Floats, Ints
from cutwise.core.clusters import Clusters
from cutwise.core.decimals import grid, round_step, shortest_between
from cutwise.core.errors import CutwiseError
from cutwise.core.metrics import Confusion, Number
from cutwise.core.sample import LeftOut, Sample, Subject
from cutwise.core.sorting import tally_of
from cutwise.core.table import Table
from cutwise.core.tally import Tally
from cutwise.core.text import Displayed, Grid, amount
from cutwise.core.widths import as_decimal, rounded_to
from cutwise.core.wording.follow_up import censoring_assumed, followed_up
from cutwise.core.wording.note import Note
from cutwise.core.wording.options import option
from cutwise.core.wording.rows import below_chance, clustered, constant_score, other_direction, two_scores

_NAMES_A_PROBABILITY = re.compile(
    r"prob|score|risk|pred|propensity|likelihood|hat$|(^|[^a-z])pd?($|[^a-z])", re.IGNORECASE
)
FEW_SCORES = 12
FEW_STEPS = 12_000
"""Up to this many steps, looking at all is quicker than opening an outline."""


@dataclass(frozen=True, eq=False, repr=False)
class Curve(Displayed):
    """The exact ROC curve of one score. `cutwise.roc` makes one."""

    subject: Subject
    tally: Tally
    clusters: Clusters | None = field(default=None, kw_only=True)
    """Which rows are one subject's, if any has several."""
    followed: Sample | None = field(default=None, kw_only=True)
    """With follow-up times, the rows, from which survival curves and other horizons are worked out."""

    @staticmethod
    def of(sample: Sample) -> "Curve":
        """The curve of rows in memory."""
        return Curve(
            sample.subject,
            tally_of(sample),
            clusters=Clusters.of(sample),
            followed=sample if sample.follow_up else None,
        )

    @property
    def positives(self) -> Number:
        """The number of positive rows, or their total weight."""
        return self.tally.positives

    @property
    def negatives(self) -> Number:
        """The number of negative rows, or their total weight."""
        return self.tally.negatives

    @property
    def has_both_classes(self) -> bool:
        return bool(self.positives and self.negatives)

    @cached_property
    def auc(self) -> float:
        """The chance that a positive outranks a negative, ties counting half. NaN with only one class."""
        return self.tally.auc() if self.has_both_classes else math.nan

    @cached_property
    def average_precision(self) -> float:
        """The precision at each score, weighted by the share of the positives that have that score."""
        return self.tally.average_precision() if self.positives else math.nan

    @property
    def tpr(self) -> Floats:
        """The sensitivity, or recall, at each point, from flagging nobody to flagging everybody."""
        return np.asarray(self.tally.confusion().sensitivity)

    @property
    def fpr(self) -> Floats:
        """The false positive rate at each point of the curve."""
        return np.asarray(self.tally.confusion().fpr)

    @property
    def precision(self) -> Floats:
        """The precision at each point of the curve. It is NaN at the first point, which flags nobody."""
        return np.asarray(self.tally.confusion().precision)

    @property
    def cutoffs(self) -> Floats:
        """The cut-off at each point; NaN at the first, which flags nobody."""
        return self.rows(self.tally).cutoffs

    @property
    def score_range(self) -> tuple[float, float]:
        """The lowest and the highest score, each as the decimal that it stands for."""
        ends = (as_decimal(self.subject.width, end) for end in (self.tally.low[-1], self.tally.high[0]))
        low, high = sorted(self.subject.sign * end + 0.0 for end in ends)
        return low, high

    @property
    def is_probability(self) -> bool:
        """Whether the scores could be the probabilities of being positive."""
        return 0 <= self.tally.low[-1] <= self.tally.high[0] <= 1 and not self.subject.lower_is_positive

    @cached_property
    def seems_probability(self) -> bool:
        """Whether they also are named so, or are about right as probabilities. A concentration in 0 to 1 is neither."""
        if not self.is_probability or _NAMES_A_PROBABILITY.search(self.subject.score):
            return self.is_probability
        scores, (hits, misses) = (self.outline.high + self.outline.low) / 2, self.outline.steps[:2]
        total, squares = self.positives + self.negatives, hits @ (1 - scores) ** 2 + misses @ scores**2
        bias = abs(scores @ (hits + misses) - self.positives)
        return bool(
            squares < self.positives * self.negatives / total and bias < min(self.positives, self.negatives) / 8
        )

    @property
    def gini(self) -> float:
        """Twice the AUC, less 1."""
        return 2 * self.auc - 1

    @cached_property
    def ks(self) -> float:
        """Kolmogorov and Smirnov's statistic: the widest gap between the two classes' shares that are flagged."""

        def gaps(tally: Tally) -> tuple[Floats, Floats]:
            """At each split, and the widest that each step could hold."""
            tpr, fpr = tally.tp / tally.positives, tally.fp / tally.negatives
            return np.abs(tpr - fpr), np.maximum(tpr[1:] - fpr[:-1], fpr[1:] - tpr[:-1])

        return (
            float(gaps(self.zoomed(lambda tally: gaps(tally)[1] > gaps(tally)[0].max()))[0].max())
            if self.has_both_classes
            else math.nan
        )

    @property
    def is_complete(self) -> bool:
        """Whether the tally has every distinct score. That of a curve left in an engine is an outline."""
        return True

    @property
    def notes(self) -> tuple[Note, ...]:
        """What the user should know about the rows and the scores."""
        notes = list(self.subject.notes)
        if self.subject.left_out.total:
            notes.append(self.subject.left_out.note)
        if self.followed and self.followed.follow_up:
            follow_up = self.followed.follow_up
            notes.append(followed_up(*follow_up.sizes(self.followed.counts), follow_up.horizon))
            notes += [censoring_assumed()] if follow_up.is_unknown.any() else []
        if self.cluster_note:
            notes.append(self.cluster_note)
        if self.is_complete and len(self.tally) == 1:
            notes.append(constant_score())
        if self.is_complete and len(self.tally) == 2:
            notes.append(two_scores())
        if self.auc < 0.5:
            notes.append(below_chance(self._below_chance()))
        return tuple(notes)

    @property
    def cluster_note(self) -> Note | None:
        subject = self.subject
        return (
            clustered(" and ".join(subject.cluster or ()), subject.rows, self.clusters.count) if self.clusters else None
        )

    def at_prevalence(self, prevalence: float | None) -> Self:
        """The curve for a population with this share of positives. Only a model's probabilities change."""
        return self

    def _below_chance(self) -> str:
        """What to do about an AUC under 0.5."""
        return other_direction(self.subject.lower_is_positive)

    def at(self, cutoff: float | None, *, prevalence: float | None = None) -> Confusion:
        """The confusion matrix at a cut-off. None flags nobody."""
        if cutoff is None:
            return self.tally.confusion(np.zeros(1, int), prevalence)[0]
        return self.table([cutoff], prevalence=prevalence).confusion[0]

    def with_unscored(self, at: Confusion) -> Confusion:
        """Some counts of this curve, with the labelled rows that had no score among those not flagged."""
        left, unit = self.subject.left_out, at.total / self.subject.rows if self.tally.weighted else 1
        return replace(at, fn=at.fn + unit * left.positives, tn=at.tn + unit * left.negatives)

    @property
    def unscored(self) -> tuple[float, float]:
        """How many positives had no score, for each that had one; and the same of the negatives."""
        scored = self.at(None)
        every = self.with_unscored(scored)
        return (every.fn - scored.fn) / (scored.fn or 1), (every.tn - scored.tn) / (scored.tn or 1)

    def with_unscored_last(self) -> "Curve":
        """The curve of all labelled rows, in which those without a score rank below every other."""
        tally, left = self.tally, self.subject.left_out
        if not any(self.unscored):
            return self
        masses = np.multiply(self.unscored, tally.sums[:2, -1])
        rows = np.maximum([left.positives, left.negatives], 1)
        step = np.append(masses, masses**2 / rows) if tally.weighted else masses.round().astype(np.int64)
        lowest = tally.gaps(np.array([len(tally)]))[0]
        sums = np.column_stack([tally.sums, tally.sums[:, -1] + step])
        subject = replace(self.subject, rows=self.subject.rows + left.positives + left.negatives, left_out=LeftOut())
        people = None if tally.people is None else np.append(tally.people, tally.people[-1] + masses.sum())
        every = Tally(np.append(tally.high, lowest), np.append(tally.low, lowest), sums, people)
        return Curve(subject, every, clusters=self.clusters)

    def table(
        self,
        cutoffs: Iterable[float] | Literal["all"] | None = None,
        *,
        step: float | None = None,
        prevalence: float | None = None,
    ) -> Table:
        """The figures at round cut-offs, at multiples of `step`, at the `cutoffs` given, or at "all"."""
        if cutoffs is not None and step is not None:
            raise CutwiseError(f"Give either the cut-offs or {option('step')}, not both.")
        if isinstance(cutoffs, str) and cutoffs == "all":
            tally = self.zoomed(lambda tally: tally.wide)
            return self.rows(tally, prevalence=prevalence)[:: -self.subject.sign]
        values = (
            self.checked(cutoffs) if cutoffs is not None else self.round_cutoffs() if step is None else self.grid(step)
        )
        signed = self.signed_all(values)
        tally = self.split_at(signed)
        return Table(self.subject, values, tally.confusion(tally.splits(signed), prevalence))

    @staticmethod
    def checked(cutoffs: Iterable[Any]) -> Floats:
        """Cut-offs that the user gave, which must be finite numbers."""
        values = list(cutoffs) if isinstance(cutoffs, Iterable) and not isinstance(cutoffs, str) else [cutoffs]
        for each in values:
            if not isinstance(each, Real) or not math.isfinite(each):
                shown = each.item() if isinstance(each, np.generic) else each
                raise CutwiseError(f"A cut-off must be a finite number, not {shown!r}.")
        return np.array(values, np.float64)

    def round_cutoffs(self) -> Floats:
        """About ten that suit the scale: even steps, every level of a short scale, or round deciles of a skewed one."""
        even, outline, sign = self.grid(), self.outline, self.subject.sign
        if self.seems_probability or not self.has_both_classes:
            return even
        if len(outline) <= min(FEW_SCORES, self.subject.rows / 2) and not outline.wide.any():
            return np.sort(self.as_decimals(sign * outline.low) + 0.0)
        if not (outline.low % 1).any() and even[1] - even[0] < 1:
            return self.grid(1)
        # Each class counts for half, so that a rare one is not squeezed out of sight.
        passed = (outline.tp[1:] / outline.positives + outline.fp[1:] / outline.negatives) / 2
        marks = np.sort(sign * outline.low[np.searchsorted(passed, np.linspace(0.05, 0.95, 10))])
        if len(outline) <= FEW_SCORES or np.bincount(np.searchsorted(even, marks, "right")).max() <= 5:
            return even
        marks = np.unique(marks)
        inner = shortest_between(marks[:-1], marks[1:])
        return np.unique(
            np.concatenate([even[:1] if sign > 0 else even[-1:], inner if len(inner) > 3 else [*inner, *even]])
        )

    def grid(self, step: float | None = None) -> Floats:
        """Round cut-offs that span the scores: the multiples of `step`, or about ten."""
        low, high = self.score_range
        if low >= 0 and 0.1 <= high <= 1:
            low, high = 0, 1
        return grid(low, high, round_step(low, high) if step is None else step)

    def signed(self, cutoff: float | None) -> float:
        """A cut-off as the tally takes it: rounded to the scores' width, and signed so that high means positive."""
        return math.inf if cutoff is None else float(self.signed_all(np.array(cutoff)))

    def signed_all(self, cutoffs: Floats) -> Floats:
        """The same for an array of cut-offs."""
        return self.subject.sign * rounded_to(self.subject.width, cutoffs)

    def signed_or_nobody(self, cutoffs: Floats) -> Floats:
        """The same where NaN stands for flagging nobody."""
        return np.where(np.isnan(cutoffs), np.inf, self.signed_all(cutoffs))

    def as_decimals(self, scores: Floats) -> Floats:
        """Scores as the decimals that they show, for comparing with a cut-off where nothing is rounded."""
        width = self.subject.width
        return scores if width == "float64" else np.array([as_decimal(width, each) for each in scores.tolist()])

    def rows(self, tally: Tally, splits: Ints | None = None, prevalence: float | None = None) -> Table:
        """The table of some splits of this curve's tally or of an outline of it."""
        splits = np.arange(len(tally) + 1) if splits is None else splits
        cutoffs = np.where(splits == 0, np.nan, self.subject.sign * tally.cutoffs(splits) + 0.0)
        return Table(self.subject, cutoffs, tally.confusion(splits, prevalence))

    @cached_property
    def outline(self) -> Tally:
        """A few thousand exact points that trace the curve."""
        return self.tally.keeping(self.tally.spread(1024))

    def zoomed(self, wanted: Callable[[Tally], Bools]) -> Tally:
        """An outline in which every step that is `wanted` has been opened down to single scores."""
        if len(self.tally) <= FEW_STEPS or self.tally.people is not None:
            return self.tally
        stride = math.isqrt(len(self.tally)) // 4
        starts = np.arange(0, len(self.tally), stride)
        opened = starts[wanted(self.tally.keeping(starts))]
        return self.tally.keeping(np.append(starts, opened[:, None] + np.arange(1, stride)))

    def split_at(self, signed_cutoffs: Floats) -> Tally:
        """The tally, or an outline in which none of the cut-offs falls inside a step."""
        return self.tally

    def near(self, cutoff: float | None) -> tuple[Tally, int]:
        """A small outline that is finest next to a cut-off, and the cut-off's split in it."""
        signed = self.signed(cutoff)
        finest = self.split_at(np.array([signed]))
        tally = finest.around(int(finest.splits(signed)))
        return tally, int(tally.splits(signed))

    def landmarks(self, most: int, cutoffs: Iterable[float | None] = ()) -> Tally:
        """The whole tally if it has at most `most` steps; else about that many exact points, `cutoffs` among them."""
        signed = np.array([self.signed(each) for each in cutoffs], np.float64)
        tally = self.split_at(signed)
        return tally.keeping(np.concatenate([tally.spread(most // 2), tally.splits(signed)]))

    def recoded(self, tally: Tally, code_of: Callable[[Floats], Floats]) -> "Curve":
        """The curve of a code for each signed score. No step of `tally`, which is this curve's, may have two."""
        codes, groups = np.unique(-code_of(tally.low), return_inverse=True)
        steps = np.array([np.bincount(groups, each) for each in tally.steps]).astype(tally.sums.dtype)
        clusters = self.clusters and replace(self.clusters, scores=code_of(self.clusters.scores))
        subject = replace(self.subject, lower_is_positive=False, width="float64")
        people = None if tally.people is None else np.bincount(groups, np.diff(tally.people))
        return Curve(subject, Tally.of_steps(-codes, -codes, steps, people), clusters=clusters)

    def _display(self) -> tuple[str, Grid]:
        caption = (
            f"ROC curve of {self.subject.score} for {self.subject.outcome}: AUC {self.auc:.3f}, average precision "
            f"{self.average_precision:.3f}\n{amount(self.positives)} positives, {amount(self.negatives)} negatives"
        )
        return "\n".join([caption, *self.notes]), self.table().grid()
