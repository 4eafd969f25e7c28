"""What some labelled rows say of a rule, in a form that periods can pool."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.metrics import Confusion
from cutwise.rule.format import RuleFile
from cutwise.rule.observing import Observed
from cutwise.rule.outcome import Outcome, efficiencies

UNEVEN_Z = 2.58
UNEVEN_RATIO = 1.05


@dataclass(frozen=True)
class Evidence:
    """The labelled rows' counts, in which a review decides rightly, and the `grey` counts of who is reviewed.

    `labelled` and `unlabelled` are the masses of the rows that are flagged or reviewed, and of the others.
    `efficiency` has, for each figure, what a unit of mass is worth in independent rows. With a `prevalence` in the
    counts, the rows are a sample that stands for such a population.
    """

    at: Confusion
    grey: Confusion
    labelled: tuple[float, float]
    unlabelled: tuple[float, float]
    takings: Floats | None
    efficiency: dict[str, float]
    rows: int

    @classmethod
    def of(cls, rule: RuleFile, observed: Observed, prevalence: float | None) -> "Evidence | None":
        decided = observed.decided
        if decided is None:
            return None
        outcome = Outcome.of(decided)
        at = replace(outcome.resolved, prevalence=prevalence if decided.has_both_classes else None)
        efficiency = efficiencies(decided, at, next((each.cells for each in rule.promises if each.cells), None))
        passed, unlabelled = outcome.passed.flagged, (0.0, 0.0)
        if decided.subject.left_out.unlabelled:
            every = observed.flagged + observed.reviewed
            unlabelled = max(every - passed, 0), max(observed.mass - every - (at.total - passed), 0)
        labelled = passed, at.total - passed
        return cls(at, outcome.reviewed, labelled, unlabelled, observed.takings, efficiency, decided.subject.rows)

    def pooling(self, parts: Sequence["Evidence"]) -> "Evidence":
        """Some of this one's periods together. They may share subjects, so each row is worth what it is here."""

        def total(part: Callable[[Evidence], Any]) -> Any:
            return np.sum([part(each) for each in parts], axis=0)

        at, grey = Confusion(*total(lambda each: each.at.counts)), Confusion(*total(lambda each: each.grey.counts))
        return Evidence(
            replace(at, prevalence=self.at.prevalence if at.positives and at.negatives else None),
            grey,
            tuple(total(lambda each: each.labelled)),
            tuple(total(lambda each: each.unlabelled)),
            None if self.takings is None else total(lambda each: each.takings),
            self.efficiency,
            sum(each.rows for each in parts),
        )

    @property
    def labelled_shares(self) -> tuple[float, float]:
        """The shares of the flagged and of the unflagged that have a label."""
        flagged, unflagged = (
            labelled / (labelled + rest) if labelled + rest else math.nan
            for labelled, rest in zip(self.labelled, self.unlabelled, strict=True)
        )
        return flagged, unflagged

    @property
    def is_uneven(self) -> bool:
        """Whether one side of the cut-off has more of its labels, by enough to matter and beyond chance."""
        at, (flagged, unflagged) = self.at, self.labelled_shares
        if not max(flagged, unflagged) > UNEVEN_RATIO * min(flagged, unflagged) or math.isnan(flagged + unflagged):
            return False
        sides = np.add(self.labelled, self.unlabelled) * self.rows / at.total
        share = self.rows / sides.sum()
        return bool((flagged - unflagged) ** 2 > UNEVEN_Z**2 * share * (1 - share) * (1 / sides).sum())

    @property
    def estimate(self) -> Confusion | None:
        """The counts if the unlabelled rows are like the labelled on their side. None if a side has no labels."""
        if not self.is_uneven:
            return self.at
        at, (flagged, unflagged) = self.at, self.labelled_shares
        if not flagged * unflagged:
            return None
        return Confusion(at.tp / flagged, at.fp / flagged, at.fn / unflagged, at.tn / unflagged, at.prevalence)

    @property
    def extremes(self) -> list[Confusion]:
        """The counts, or with uneven labels those if each side's unlabelled rows were all of one class."""
        at, (flagged, unflagged) = self.at, self.unlabelled
        if not self.is_uneven:
            return [at]
        return [
            Confusion(at.tp + tp, at.fp + flagged - tp, at.fn + fn, at.tn + unflagged - fn, at.prevalence)
            for tp in (0, flagged)
            for fn in (0, unflagged)
        ]
