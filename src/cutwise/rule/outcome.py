"""What came of a policy's decisions on labelled rows."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cutwise.core.curve import Curve
from cutwise.core.metrics import Confusion
from cutwise.rule.policies import FLAG, REVIEW
from cutwise.stats.inference import PROPORTIONS, Inference, successes_and_failures
from cutwise.stats.money import money_influence


@dataclass(frozen=True)
class Outcome:
    """The counts of who is `flagged`, and of who has `passed` to a flag or a review; and any total of `money`."""

    flagged: Confusion
    passed: Confusion
    money: float | None = None

    @classmethod
    def of(cls, decided: Curve, money: float | None = None) -> "Outcome":
        """From the curve whose scores are the decisions."""
        return cls(decided.at(FLAG), decided.at(REVIEW), money)

    @property
    def resolved(self) -> Confusion:
        """The counts once the reviews have decided their rows rightly."""
        return Confusion(self.passed.tp, self.flagged.fp, self.passed.fn, self.flagged.tn)

    @property
    def reviewed(self) -> Confusion:
        """The counts in which a review is the flag."""
        tp, fp = max(self.passed.tp - self.flagged.tp, 0), max(self.passed.fp - self.flagged.fp, 0)
        return Confusion(tp, fp, self.passed.positives - tp, self.passed.negatives - fp)


def efficiencies(decided: Curve, at: Confusion, amounts: Sequence[float] | None) -> dict[str, float]:
    """For each figure of a curve of decisions, what a unit of mass is worth in independent rows."""
    inference, found = Inference(decided), dict[str, float]()
    for cutoff, names in ((FLAG, PROPORTIONS), (REVIEW, ["sensitivity"])):
        sizes, counts = inference.sizes(cutoff), decided.at(cutoff)
        found |= {name: sizes[name] / (sum(successes_and_failures(name, counts)) or 1) for name in names}
    found["review_rate"] = found["flag_rate"]
    if amounts:
        found["cost"] = found["value"] = inference.efficiency(FLAG, money_influence(np.array(amounts), at))
    return found
