"""What some labelled rows say of a rule, in a form that periods can pool."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from cutwise.core.metrics import Confusion
from cutwise.rule.format import RuleFile
from cutwise.rule.observing import FLAG, Observed
from cutwise.stats.inference import PROPORTIONS, Inference, successes_and_failures
from cutwise.stats.money import money_influence

UNEVEN_Z = 2.58
UNEVEN_RATIO = 1.05


@dataclass(frozen=True)
class Evidence:
    """The labelled rows' counts, and the mass of the flagged and the unflagged that have no label.

    `efficiency` has, for each figure, what a unit of mass is worth in independent rows. With a `prevalence` in the
    counts, the rows are a sample that stands for such a population.
    """

    at: Confusion
    unlabelled: tuple[float, float]
    efficiency: dict[str, float]
    rows: int

    @classmethod
    def of(cls, rule: RuleFile, observed: Observed, prevalence: float | None) -> "Evidence | None":
        decided = observed.decided
        if decided is None:
            return None
        inference, at = (
            Inference(decided),
            decided.at(FLAG, prevalence=prevalence if decided.has_both_classes else None),
        )
        sizes = inference.sizes(FLAG)
        efficiency = {name: sizes[name] / (sum(successes_and_failures(name, at)) or 1) for name in PROPORTIONS}
        if rule.payoff:
            efficiency[rule.payoff.name] = inference.efficiency(FLAG, money_influence(rule.payoff, at))
        unlabelled = 0.0, 0.0
        if decided.subject.left_out.unlabelled:
            every = observed.scored.at(rule.policy.cutoff)
            unflagged = every.tn + observed.scored.subject.left_out.total * every.total / observed.scored.subject.rows
            unlabelled = max(every.fp - at.tp - at.fp, 0), max(unflagged - at.fn - at.tn, 0)
        return cls(at, unlabelled, efficiency, decided.subject.rows)

    def pooling(self, parts: Sequence["Evidence"]) -> "Evidence":
        """Some of this one's periods together. They may share subjects, so each row is worth what it is here."""
        if len(parts) == 1:
            return parts[0]
        counts = np.sum([each.at.counts for each in parts], axis=0).tolist()
        flagged, unflagged = np.sum([each.unlabelled for each in parts], axis=0).tolist()
        at = Confusion(*counts)
        at = replace(at, prevalence=self.at.prevalence if at.positives and at.negatives else None)
        return Evidence(at, (flagged, unflagged), self.efficiency, sum(each.rows for each in parts))

    @property
    def labelled_shares(self) -> tuple[float, float]:
        """The shares of the flagged and of the unflagged that have a label."""
        at = self.at
        flagged, unflagged = (
            labelled / (labelled + rest) if labelled + rest else math.nan
            for labelled, rest in zip((at.tp + at.fp, at.fn + at.tn), self.unlabelled, strict=True)
        )
        return flagged, unflagged

    @property
    def is_uneven(self) -> bool:
        """Whether one side of the cut-off has more of its labels, by enough to matter and beyond chance."""
        at, (flagged, unflagged) = self.at, self.labelled_shares
        if not max(flagged, unflagged) > UNEVEN_RATIO * min(flagged, unflagged) or math.isnan(flagged + unflagged):
            return False
        sides = np.add((at.tp + at.fp, at.fn + at.tn), self.unlabelled) * self.rows / at.total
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
