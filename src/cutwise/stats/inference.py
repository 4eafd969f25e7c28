"""How much the rows say: as much as they number if they are independent, and less with weights or clusters.

A figure's error is, to first order, a sum of one term for each row: its influence. Summing those within each subject
before squaring them gives the variance under clustering. Its ratio to that for independent rows is the design effect,
and every interval and test then works on the rows' number divided by it.
"""

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np

from cutwise.core.arrays import Bools, Floats
from cutwise.core.clusters import Clusters
from cutwise.core.curve import Curve
from cutwise.core.metrics import COUNTS, Confusion, Number
from cutwise.core.tally import Tally
from cutwise.core.wording import methods
from cutwise.core.wording.methods import Method
from cutwise.stats.trials import Trials
from cutwise.stats.unseen import UnseenWeights

PROPORTIONS = {
    "accuracy": (("tp", "tn"), ("fp", "fn")),
    "sensitivity": (("tp",), ("fn",)),
    "specificity": (("tn",), ("fp",)),
    "precision": (("tp",), ("fp",)),
    "npv": (("tn",), ("fn",)),
    "flag_rate": (("tp", "fp"), ("fn", "tn")),
}
"""The metrics that are a share of rows: the cells that count for each, and those that count against."""

PSEUDO_SUBJECTS = 0.25
"""Few errors cannot show that errors come in clusters, so this much of a subject is added whose rows are all errors."""


def successes_and_failures(metric: str, at: Confusion) -> tuple[float, float]:
    successes, failures = (sum(getattr(at, cell) for cell in cells) for cells in PROPORTIONS[metric])
    return successes, failures


def trials_of(
    metric: str, at: Confusion, squares: Confusion, unseen: Confusion, effect: float
) -> tuple[Trials, Trials]:
    """The trials that bound a proportion from below, and those that bound its complement."""
    masses, sums = successes_and_failures(metric, at), successes_and_failures(metric, squares)
    success, failure = (reduce(np.maximum, (getattr(unseen, cell) for cell in cells)) for cells in PROPORTIONS[metric])
    return Trials.of(masses, sums, failure, effect), Trials.of(masses[::-1], sums[::-1], success, effect)


def design_effect(clusters: Clusters, influence: Floats, among: Bools, largest: float = 0) -> float:
    """The variance by subjects over that by rows, at least 1, for a figure that rests on the rows `among`.

    It also holds Student's allowance for there being few subjects, or a few that outweigh the rest. `largest` is the
    influence that a row could have.
    """
    from scipy.special import stdtrit

    if not among.any():
        return 1.0
    sizes = clusters.totals(among)
    shares = sizes / sizes.sum()
    typical = float(shares @ sizes)
    weight = clusters.squares[among].sum() / sizes.sum()
    by_subjects = (clusters.totals(influence) ** 2 / np.maximum(1 - shares, 0.01)).sum()
    by_rows = clusters.squares @ influence**2
    pseudo = PSEUDO_SUBJECTS * largest**2 if by_rows else 1
    effect = (by_subjects + pseudo * typical**2) / (by_rows + pseudo * typical * weight)
    # Wilson's and Newcombe's intervals already allow for the rows being few.
    freedom = np.maximum([1 / (shares @ shares) - 1, sizes.sum() / weight - 1], 1)
    for_subjects, for_rows = stdtrit(freedom, 0.975)
    return float(max(effect, 1) * max(for_subjects / for_rows, 1) ** 2)


@dataclass(frozen=True, eq=False)
class Inference:
    """The effective sizes and variances of one curve's figures."""

    curve: Curve

    @property
    def is_exact(self) -> bool:
        """Whether the rows are independent and count alike, so that binomial tests hold exactly."""
        return not self.curve.tally.weighted and self.curve.clusters is None

    def qualified(self, method: Method) -> Method:
        """The method, saying what it allows for."""
        if self.curve.tally.weighted:
            method = method.qualified(methods.ON_EFFECTIVE_SIZES)
        return self.clustered(method)

    def clustered(self, method: Method) -> Method:
        return method.qualified(methods.BY_SUBJECT) if self.curve.clusters else method

    def class_sizes(self) -> tuple[float, float]:
        """How many independent positives and negatives would say as much about the AUC."""
        (positives, negatives), effect = self.curve.tally.effective_sizes, self.auc_effect()
        return max(positives / effect, min(positives, 1)), max(negatives / effect, min(negatives, 1))

    @cached_property
    def unseen_weights(self) -> UnseenWeights:
        return UnseenWeights.of(self.curve)

    def unseen(self, signed_cutoffs: Number) -> Confusion:
        """The most that one more row could weigh in each cell."""
        if not self.curve.tally.weighted:
            return Confusion(*np.ones((4, *np.shape(signed_cutoffs))))
        return self.unseen_weights.heaviest(signed_cutoffs)

    def squares_at(self, signed_cutoffs: Floats) -> Confusion:
        """Each cell's sum of squared weights, at each of some cut-offs."""
        tally = self.curve.split_at(signed_cutoffs)
        splits = tally.splits(signed_cutoffs)
        at = tally.confusion(splits)
        if not tally.weighted:
            return at
        flagged, masses = tally.squares[:, splits], np.array(at.counts)
        squares = np.concatenate([flagged, tally.squares[:, -1:] - flagged])
        # Beside very heavy rows, the light ones' squares are lost in the subtraction. These bounds always hold.
        return Confusion(*np.clip(squares, masses**2 / self.curve.subject.rows, masses**2))

    def squares(self, cutoff: float | None, expected: Confusion | None = None) -> Confusion:
        """The same at one cut-off; or for `expected` counts, whose rows weigh as those in the cut-off's own cells."""
        if not self.curve.tally.weighted:
            return expected or self.curve.at(cutoff)
        signed = self.curve.signed(cutoff)
        squares = self.squares_at(np.array([signed]))[0]
        if expected is None:
            return squares
        cells = zip(
            expected.counts, self.curve.at(cutoff).counts, squares.counts, self.unseen(signed).counts, strict=True
        )
        return Confusion(*(count * (square / mass if mass else unseen) for count, mass, square, unseen in cells))

    def trials(self, cutoff: float | None, expected: Confusion | None = None) -> dict[str, tuple[Trials, Trials]]:
        """For each proportion, the trials that bound it and its complement. `expected` counts replace the cut-off's."""
        at, squares, unseen = (
            self.curve.at(cutoff),
            self.squares(cutoff, expected),
            self.unseen(self.curve.signed(cutoff)),
        )
        return {
            name: trials_of(name, expected or at, squares, unseen, self.clustering(name, cutoff, at))
            for name in PROPORTIONS
        }

    def sizes(self, cutoff: float | None, expected: Confusion | None = None) -> dict[str, float]:
        """For each proportion, the number of independent and equal rows whose share would vary as much."""
        at, squares = self.curve.at(cutoff), self.squares(cutoff, expected)
        return {
            name: _weighted_size(name, expected or at, squares) / self.clustering(name, cutoff, at)
            for name in PROPORTIONS
        }

    def clustering(self, metric: str, cutoff: float | None, at: Confusion) -> float:
        """The design effect of repeated subjects on a proportion, given the counts `at` the cut-off."""
        clusters, (yes, no) = self.curve.clusters, successes_and_failures(metric, at)
        if clusters is None or not yes + no:
            return 1.0
        cells, share = clusters.cells(self.curve.signed(cutoff)), yes / (yes + no)
        successes, failures = (np.isin(list(COUNTS), each)[cells] for each in PROPORTIONS[metric])
        influence = successes * (1 - share) - failures * share
        return design_effect(clusters, influence, successes | failures, max(share, 1 - share))

    def efficiency(self, cutoff: float | None, influence: Floats) -> float:
        """What a unit of mass is worth in independent rows, for a figure with this influence in tp, fp, fn and tn."""
        curve, clusters = self.curve, self.curve.clusters
        masses, squares = (np.array(each.counts, np.float64) for each in (curve.at(cutoff), self.squares(cutoff)))
        telling = influence**2 if masses @ influence**2 else np.ones(4)
        efficiency = float(masses @ telling / (squares @ telling))
        if clusters is None:
            return efficiency
        by_class = (masses * telling).reshape(2, 2).sum(axis=0)
        weightier = clusters.is_positive == (by_class[0] >= by_class[1])
        return efficiency / design_effect(clusters, influence[clusters.cells(curve.signed(cutoff))], weightier)

    def efficiency_near(self, cutoff: float | None) -> float:
        """The same for the share of positives among the fifth of the rows that are nearest to a cut-off."""
        tally, clusters = self.curve.tally, self.curve.clusters
        if clusters is None:
            nearby, split = self.curve.near(cutoff)
            masses, squares = nearby.sums[:2].sum(axis=0), nearby.squares.sum(axis=0)
            ends = np.searchsorted(masses, masses[split] + masses[-1] * np.array([-0.1, 0.1])).clip(0, len(nearby))
            first, last = min(ends[0], max(split - 1, 0)), max(ends[1], 1)
            overall = (tally.positives + tally.negatives) / squares[-1]
            return float((masses[last] - masses[first]) / (squares[last] - squares[first] or np.inf) or overall)
        place = np.mean(clusters.scores < self.curve.signed(cutoff))
        low, high = np.quantile(clusters.scores, np.clip([place - 0.1, place + 0.1], 0, 1), method="nearest")
        near = (clusters.scores >= low) & (clusters.scores <= high)
        influence = near * (
            clusters.is_positive - np.average(clusters.is_positive[near], weights=clusters.masses[near])
        )
        efficiency = clusters.masses[near].sum() / clusters.squares[near].sum()
        return float(efficiency / design_effect(clusters, influence, near))

    def auc_influence(self) -> Floats:
        """Each clustered row's placement less the AUC, as a share of its class."""
        curve, clusters = self.curve, self.curve.clusters
        assert clusters is not None
        tally, steps = curve.tally, curve.tally.steps_of(clusters.scores)
        tp, fp = ((sums[steps].astype(np.float64) + sums[steps + 1]) / (2 * sums[-1]) for sums in tally.sums[:2])
        of_positives, of_negatives = (1 - fp - curve.auc) / tally.positives, (tp - curve.auc) / tally.negatives
        return np.asarray(np.where(clusters.is_positive, of_positives, of_negatives))

    def auc_effect(self, other: "Inference | None" = None) -> float:
        """The design effect of the AUC, or of its difference from that of an `other` score on the same rows."""
        clusters = self.curve.clusters
        if clusters is None:
            return 1.0
        influence = self.auc_influence() - (other.auc_influence() if other else 0)
        return design_effect(
            clusters, influence, clusters.is_positive == (self.curve.positives <= self.curve.negatives)
        )


def _weighted_size(metric: str, at: Confusion, squares: Confusion) -> float:
    yes, no = successes_and_failures(metric, at)
    yes_squares, no_squares = successes_and_failures(metric, squares)
    if not yes + no:
        return 0
    share = yes / (yes + no)
    # A cell that happens to lack its heavy rows looks too precise, so the size is never more than Kish's.
    kish = (yes + no) ** 2 / (yes_squares + no_squares)
    return min(yes * no / (yes_squares * (1 - share) ** 2 + no_squares * share**2), kish) if 0 < share < 1 else kish


def effective_tally(tally: Tally, efficiency: float) -> Tally:
    """The tally in units of independent rows."""
    return Tally(tally.high, tally.low, tally.sums[:2] * efficiency)


def whole_rows(tally: Tally) -> Tally:
    """An effective tally with whole counts, and at least one row of each class, as resampling needs."""
    if tally.sums.dtype.kind == "i":
        return tally
    totals = tally.sums[:, -1:]
    return Tally(tally.high, tally.low, np.rint(tally.sums / totals * np.maximum(totals.round(), 1)).astype(np.int64))
