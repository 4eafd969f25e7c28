"""What some labelled rows say of a rule, in a form that periods can pool."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import permutations, product

import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.metrics import Confusion
from cutwise.rule.format import RuleFile
from cutwise.rule.observing import Observed
from cutwise.rule.outcome import Outcome, efficiencies
from cutwise.rule.policies import FLAG, REVIEW

UNEVEN_Z = 2.58
UNEVEN_RATIO = 1.05


@dataclass(frozen=True, eq=False)
class Evidence:
    """The `masses` of the flagged, the reviewed and the other rows: those positive, negative and unlabelled.

    `efficiency` has, for each figure, what a unit of mass is worth in independent rows. With a `prevalence`, the rows
    are a sample that stands for such a population. `segments` has the masses of any that are promised for.
    `counts` and `segment_counts` are those masses without their weights. With follow-up times the masses are
    estimates, and `people` has the real number of rows with each decision.
    """

    masses: Floats
    prevalence: float | None
    takings: Floats | None
    efficiency: dict[str, float]
    rows: int
    segments: dict[str, Floats]
    counts: Floats
    segment_counts: dict[str, Floats]
    people: Floats | None = None

    @classmethod
    def of(cls, rule: RuleFile, observed: Observed, prevalence: float | None) -> "Evidence | None":
        decided = observed.decided
        if decided is None:
            return None
        outcome = Outcome(decided.at(FLAG), decided.at(REVIEW))
        known = np.array([outcome.confusion.counts[:2], outcome.reviewed.counts[:2], outcome.passed.counts[2:]])
        every = np.array([observed.flagged, observed.reviewed, observed.mass - observed.flagged - observed.reviewed])
        flagged, passed = outcome.confusion.flagged, outcome.passed.flagged
        labelled = np.diff([0, flagged, passed, decided.tally.confusion([-1]).flagged[0]])
        unlabelled = (every - labelled).clip(0) if decided.subject.left_out.unlabelled else known[:, 0] * 0
        at = _resolved(known, prevalence)
        efficiency = efficiencies(decided, at, next((each.cells for each in rule.promises if each.cells), None))
        masses = np.column_stack([known, unlabelled])
        return cls(
            masses,
            prevalence,
            observed.takings,
            efficiency,
            decided.subject.rows,
            observed.segments,
            masses if observed.counts is None else observed.counts,
            observed.segment_counts,
            every if decided.followed else None,
        )

    def pooling(self, parts: Sequence["Evidence"]) -> "Evidence":
        """Some of this one's periods together. They may share subjects, so each row is worth what it is here."""
        return replace(
            self,
            masses=np.sum([each.masses for each in parts], axis=0),
            takings=None if self.takings is None else np.array([each.takings for each in parts]).sum(axis=0),
            counts=np.sum([each.counts for each in parts], axis=0),
            people=None if self.people is None else np.array([each.people for each in parts]).sum(axis=0),
            rows=sum(each.rows for each in parts),
            segments={name: np.sum([each.segments[name] for each in parts], axis=0) for name in self.segments},
            segment_counts={
                name: np.sum([each.segment_counts[name] for each in parts], axis=0) for name in self.segments
            },
        )

    @property
    def unweighted(self) -> "Evidence":
        if self.counts is self.masses:
            return self
        return replace(self, masses=self.counts, segments=self.segment_counts, prevalence=None)

    @property
    def of_the_labelled_decisions(self) -> "Evidence":
        """The evidence without the rows of any decision that has no labels at all."""
        has_labels = self.masses[:, :2].any(axis=1, keepdims=True)
        return replace(self, masses=self.masses * has_labels, prevalence=None)

    def on_segment(self, name: str) -> "Evidence":
        return replace(self, masses=self.segments[name], people=None)

    def of_own_decisions(self, metric: str) -> "Evidence":
        """The evidence without the reviews' help: the reviewed rows count as not flagged, and for NPV not at all."""
        flagged, reviewed, others = self.masses
        return replace(self, masses=np.array([flagged, 0 * reviewed, others + (metric != "npv") * reviewed]))

    def on_decisions(self, zone: int) -> "Evidence":
        """The evidence that treats one zone's rows as flagged. Their share needs no labels."""
        sizes, masses = self.masses.sum(axis=1) if self.people is None else self.people, np.zeros((3, 3))
        masses[[0, 2], 0] = sizes[zone], sizes.sum() - sizes[zone]
        return replace(self, masses=masses)

    @property
    def at(self) -> Confusion:
        """The labelled rows' counts, in which a review decides rightly."""
        return _resolved(self.masses[:, :2], self.prevalence)

    @property
    def labelled_shares(self) -> Floats:
        """Each zone's share that has a label; NaN for an empty one."""
        with np.errstate(invalid="ignore"):
            return np.asarray(self.masses[:, :2].sum(axis=1) / self.masses.sum(axis=1))

    @cached_property
    def is_uneven(self) -> bool:
        """Whether one zone has more of its labels than another, by enough to matter and beyond chance."""
        shares = self.labelled_shares
        if not self.masses[:, 2].any() or not self.at.total:
            return False
        sizes = self.masses.sum(axis=1) * self.rows / self.at.total
        overall = self.rows / sizes.sum()
        return any(
            shares[more] > UNEVEN_RATIO * shares[less]
            and (shares[more] - shares[less]) ** 2
            > UNEVEN_Z**2 * overall * (1 - overall) * (1 / sizes[[more, less]]).sum()
            for more, less in permutations(np.flatnonzero(sizes), 2)
        )

    @property
    def estimate(self) -> Confusion | None:
        """The counts if the unlabelled rows are like the labelled in their zone. None if a zone has no labels."""
        if not self.is_uneven:
            return self.at
        shares = np.nan_to_num(self.labelled_shares, nan=1)
        return _resolved(self.masses[:, :2] / shares[:, None], self.prevalence) if shares.all() else None

    @cached_property
    def extremes(self) -> list[Confusion]:
        """The counts, or with uneven labels those if each zone's unlabelled rows were all of one class."""
        if not self.is_uneven:
            return [self.at]
        ways = (np.eye(2)[list(classes)] for classes in product((0, 1), repeat=3))
        return list(
            dict.fromkeys(_resolved(self.masses[:, :2] + way * self.masses[:, 2:], self.prevalence) for way in ways)
        )


def _resolved(masses: Floats, prevalence: float | None) -> Confusion:
    (flagged, alarms), (found, cleared), (missed, others) = masses.tolist()
    at = Confusion(flagged + found, alarms, missed, others + cleared)
    return replace(at, prevalence=prevalence) if at.positives and at.negatives else at
