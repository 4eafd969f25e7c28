"""What an action gains on some rows, of which a random part was treated.

Among those rows, the treated and the controls differ only by the action and by chance. So the difference between their
mean outcomes, times the number of rows, estimates what acting on all of those rows would change.
"""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from cutwise.core.arrays import Floats, Ints
from cutwise.core.sample import Sample
from cutwise.core.wording import methods
from cutwise.stats.interval import Interval, z_for

FEWEST_IN_A_GROUP = 20
"""A cut-off is considered only if it flags so many treated rows and so many controls."""


@dataclass(frozen=True, eq=False)
class Stakes:
    """The rows of an experiment, with what a positive `outcome` is worth in each, and what the `action` is worth."""

    sample: Sample
    outcome: Floats
    action: Floats

    @cached_property
    def groups(self) -> tuple[Floats, Floats]:
        """The rows' masses among the treated, and among the controls."""
        assert self.sample.is_treated is not None
        masses = self.sample.masses
        return masses * self.sample.is_treated, masses * ~self.sample.is_treated

    def running_gains(self, steps: Ints) -> Floats:
        """The gain of acting on the first 0, 1, 2 and more `steps` of the rows. NaN where a group is too small."""
        sample, worth = self.sample, self.outcome * self.sample.is_positive

        def running(values: Floats) -> Floats:
            return np.cumsum(np.bincount(steps, values))

        with np.errstate(all="ignore"):
            treated, controls = (running(each * worth) / running(each) for each in self.groups)
        gains = running(sample.people) * (treated - controls) + running(sample.people * self.action)
        fewest = np.minimum(*(running((each > 0) * sample.copies) for each in self.groups))
        return np.append(0, np.where(fewest >= np.minimum(FEWEST_IN_A_GROUP, fewest[-1]), gains, np.nan))

    def gain(self, acted: Floats, instead_of: Floats | None = None) -> Interval | None:
        """The gain of acting on the rows marked with 1, beyond that of acting on some others `instead_of` them.

        A row that is counted many times may be marked with the share of its copies. The result is None if the marked
        rows lack treated rows or controls.
        """
        total, variance, deviations, among = 0.0, 0.0, np.zeros(len(acted)), np.zeros(len(acted), bool)
        for sign, shares in ((1, acted), (-1, instead_of)):
            if shares is None or not len(rows := np.flatnonzero(shares)):
                continue
            part = Stakes(self.sample.where(rows), self.outcome[rows], self.action[rows])
            if not all(each.any() for each in part.groups):
                return None
            own, own_deviations, unseen = part._of_all(shares[rows])
            total += sign * own
            variance = max(variance, unseen)
            deviations[rows] += sign * own_deviations
            among[rows] = True
        reach = self._quantile(among) * math.sqrt(variance + self.sample.variance_of_sum(deviations))
        return Interval(total, total - reach, total + reach, methods.WALD)

    def _of_all(self, shares: Floats) -> tuple[float, Floats, float]:
        """The gain of acting on these shares of the rows, each row's part in its error, and some further variance.

        A group in which no row, or every row, is positive would seem to have no error. So each group counts as if it
        had one more positive and one more negative, as in the interval of Agresti and Caffo (2000).
        """
        people, worth = shares * self.sample.people, self.outcome * self.sample.is_positive
        total, deviations, unseen = float(people @ self.action), np.zeros(len(people)), 0.0
        for sign, masses in zip((1, -1), shares * np.array(self.groups), strict=True):
            scales = masses * people.sum() / masses.sum()
            total += sign * float(scales @ worth)
            deviations += sign * scales / np.sqrt(shares) * (worth - np.average(worth, weights=masses))
            unseen += float(np.average((scales / (shares * self.sample.copies) * self.outcome) ** 2, weights=masses))
        return total, deviations, unseen

    def _quantile(self, among: Floats) -> float:
        """How many standard errors a 95% interval reaches. With few subjects, it is Student's t."""
        if self.sample.subjects is None:
            return z_for(0.95)
        from scipy.special import stdtrit

        subjects = len(np.unique(self.sample.subjects[among]))
        return float(stdtrit(max(subjects - 2, 1), 0.975) * math.sqrt(max(subjects, 3) / max(subjects - 2, 1)))
