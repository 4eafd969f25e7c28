"""A share of weighted rows as a number of binomial trials, to which exact tests and Wilson's interval apply.

A sum of weights varies about as a count of equal rows does whose weight is sum(w**2) / sum(w). The successes and the
failures each become such a count, and the odds between the counts are scaled by the ratio of the two weights. The
failures first get one more row, as heavy as any that could be among them (Fay and Feuer 1997). With equal weights,
the trials are the rows themselves.
"""

from dataclasses import dataclass

import numpy as np

from cutwise.core.metrics import Number
from cutwise.stats.interval import wilson


@dataclass(frozen=True)
class Trials:
    """Independent successes and failures that set a lower bound on a share. A success weighs `ratio` failures."""

    successes: Number
    failures: Number
    ratio: Number = 1

    @classmethod
    def of(
        cls, masses: tuple[Number, Number], squares: tuple[Number, Number], unseen: Number, design_effect: float
    ) -> "Trials":
        """From the successes' and failures' sums of weights and of squared weights, and an unseen failure's weight."""
        successes, failures = masses
        failure_weight = (squares[1] + unseen**2) / (failures + unseen)
        success_weight = np.where(successes > 0, squares[0] / np.where(successes > 0, successes, 1), failure_weight)
        # The binomial bounds allow for one more failure themselves.
        failures = np.maximum(failures + (unseen - failure_weight), 0) / failure_weight
        return cls(
            successes / success_weight / design_effect, failures / design_effect, success_weight / failure_weight
        )

    def p_value(self, floor: float) -> Number:
        """The chance of this many successes or more if the true share is only `floor`."""
        from scipy.special import betainc

        chance = betainc(np.maximum(self.successes, 1e-9), self.failures + 1, rescaled(floor, 1 / self.ratio))
        return np.where(self.successes > 0, chance, float(floor > 0))

    def exact_bound(self, risk: float) -> float:
        """Clopper and Pearson's one-sided bound on the share, which is wrong with probability at most `risk`."""
        from scipy.special import betaincinv

        if not self.successes:
            return 0.0
        return float(rescaled(betaincinv(self.successes, self.failures + 1, risk), self.ratio))

    def wilson_bound(self, z: float) -> float:
        """The lower end of Wilson's interval for the share."""
        if not self.successes:
            return 0.0
        size = self.successes + self.failures
        return float(rescaled(wilson(self.successes / size, size, z)[0], self.ratio))


def rescaled(share: Number, ratio: Number) -> Number:
    """The share whose odds are `ratio` times this one's."""
    return share * ratio / (share * ratio + (1 - share))
