"""What a rule's decisions came to on some labelled rows: its own, a test file, a segment or a period."""

import math
from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.curve import Curve
from cutwise.core.metrics import MISSES, Confusion, Metric
from cutwise.core.sample import Sample
from cutwise.core.wording import methods
from cutwise.rule.policies import DECISIONS, FLAG, REVIEW
from cutwise.scoring.amounts import Amounts
from cutwise.stats.auc import AucMethod, auc_interval
from cutwise.stats.inference import PROPORTIONS, Inference, successes_and_failures
from cutwise.stats.interval import Interval, z_for
from cutwise.stats.money import cell_amounts, money_influence, per_row, spread
from cutwise.stats.rates import rate_intervals
from cutwise.stats.survival import Survival, time_marks

TEST_RESULTS = {FLAG: "test positive", REVIEW: "grey zone", 0.0: "test negative"}
"""The decisions in clinical words."""


@dataclass(frozen=True)
class Zone:
    """The rows that get one `decision`, with intervals for their `share`, their `risk` and their likelihood ratio."""

    decision: str
    positives: float
    negatives: float
    share: Interval | None
    risk: Interval | None
    likelihood_ratio: Interval | None


@dataclass(frozen=True, eq=False)
class Decided:
    """A rule's decisions as two cut-offs on a `curve`: that of the scores, or that of the decisions themselves.

    Where rows have their own amounts, `sums` has the money of each outcome and the sum of its squares.
    """

    curve: Curve
    rule_out: float | None = REVIEW
    rule_in: float | None = FLAG
    sums: Floats | None = None


@dataclass(frozen=True, eq=False, repr=False)
class Outcome:
    """What a rule did on some rows. Every figure of its `confusion` is an attribute too, as in `outcome.sensitivity`.

    Attributes:
        confusion: The counts of the rows that are flagged.
        passed: The counts of the rows that are flagged or reviewed. Without a grey zone they are the same.
        money: The total cost or value, if there are amounts. A review is taken to decide its row rightly.
        name: That of a segment or a period, and `column` is where it comes from.
        curve: The ROC curve of these rows. An estimate for new data has none, and so has no intervals.
        single: For a richer rule, what the best single cut-off gives on the same segment, period or test rows.
        own: For one cut-off, the `Choice` that the same goal makes on these rows.
    """

    confusion: Confusion
    passed: Confusion
    money: float | None = None
    _: KW_ONLY
    amounts: Amounts | None = None
    decided: Decided | None = None
    curve: Curve | None = None
    name: str = ""
    column: str | None = None
    single: "Outcome | None" = None
    own: Any = None
    auc_method: AucMethod = "newcombe"

    @classmethod
    def of(cls, decided: Decided, amounts: Amounts | None, prevalence: float | None, curve: Curve | None) -> "Outcome":
        prevalence = prevalence if decided.curve.has_both_classes else None
        flagged = passed = decided.curve.at(decided.rule_in, prevalence=prevalence)
        if decided.rule_out != decided.rule_in:
            passed = decided.curve.at(decided.rule_out, prevalence=prevalence)
        return cls(flagged, passed, amounts=amounts, decided=decided, curve=curve).priced()

    def priced(self) -> "Outcome":
        """The same with its money worked out."""
        if self.amounts is None:
            return self
        return replace(self, money=per_row(self.money_by_outcome[0], self.resolved) * self.confusion.total)

    def __getattr__(self, name: str) -> Any:
        if name == "confusion" or name.startswith("_"):
            raise AttributeError(name)
        return getattr(self.confusion, name)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Outcome) and self._figures == other._figures

    def __hash__(self) -> int:
        return hash(self._figures)

    @property
    def _figures(self) -> tuple[object, ...]:
        return self.name, self.confusion, self.passed, self.money

    def __repr__(self) -> str:
        return repr(self.confusion)

    @property
    def rows(self) -> int:
        return self.curve.subject.rows if self.curve else 0

    @property
    def resolved(self) -> Confusion:
        """The counts if every review decides its row rightly."""
        return replace(self.confusion, tp=self.passed.tp, fn=self.passed.fn)

    @property
    def reviewed(self) -> Confusion:
        """The confusion matrix that treats the reviewed rows as flagged."""
        return self.passed.less(self.confusion)

    def counts_for(self, metric: Metric | str) -> Confusion:
        """The counts that a limit on this metric refers to. A positive that goes to review is not missed."""
        return self.passed if getattr(metric, "name", metric) in MISSES else self.confusion

    @cached_property
    def intervals(self) -> dict[str, Interval]:
        """A 95% interval for each share and likelihood ratio of the flags, by metric."""
        if self.decided is None:
            return {}
        return rate_intervals(self.decided.curve, self.decided.rule_in, prevalence=self.confusion.prevalence)

    def interval_for(self, metric: str, level: float = 0.95) -> Interval | None:
        """The interval of a metric in its `counts_for`."""
        if self.decided is None:
            return None
        cutoff = self.decided.rule_out if metric in MISSES else self.decided.rule_in
        if cutoff == self.decided.rule_in and level == 0.95:
            return self.intervals.get(metric)
        return rate_intervals(self.decided.curve, cutoff, prevalence=self.confusion.prevalence, level=level).get(metric)

    @cached_property
    def auc(self) -> Interval | None:
        """The AUC of these rows with its interval. None if they have only one class."""
        return auc_interval(self.curve, self.auc_method) if self.curve and self.curve.has_both_classes else None

    @cached_property
    def zones(self) -> tuple[Zone, ...]:
        """The rows that get "yes", "review" and "no"."""
        if self.decided is None:
            return ()
        curve = self.decided.curve
        signed = np.array([curve.signed(self.decided.rule_out), curve.signed(self.decided.rule_in)])
        tally = curve.split_at(signed)
        tally = tally.keeping(tally.splits(signed))

        def zone(code: float) -> Zone:
            own = curve.recoded(tally, lambda scores: ((scores >= signed[:, None]).sum(axis=0) * REVIEW == code) * FLAG)
            prevalence = self.confusion.prevalence
            at, found = own.at(FLAG, prevalence=prevalence).restated, rate_intervals(own, FLAG, prevalence=prevalence)
            return Zone(DECISIONS[code], at.tp, at.fp, *map(found.get, ("flag_rate", "precision", "lr_positive")))

        return tuple(map(zone, DECISIONS))

    @cached_property
    def followed_by_decision(self) -> dict[float, Sample]:
        """With follow-up times, the rows that get each decision."""
        if self.decided is None or (sample := self.decided.curve.followed) is None:
            return {}
        ends = np.array([self.decided.curve.signed(each) for each in (self.decided.rule_out, self.decided.rule_in)])
        codes = (sample.subject.sign * sample.scores.astype(np.float64) >= ends[:, None]).sum(axis=0) * REVIEW
        return {code: sample.where(codes == code) for code in DECISIONS if (codes == code).any()}

    @cached_property
    def survival(self) -> tuple[Survival, ...]:
        """With follow-up times, the Kaplan-Meier curve of the rows that get each decision."""
        if self.decided is None or self.decided.curve.followed is None:
            return ()
        marks = time_marks(self.decided.curve.followed)
        return tuple(Survival.of(TEST_RESULTS[code], each, marks) for code, each in self.followed_by_decision.items())

    @property
    def money_by_outcome(self) -> tuple[Floats, float]:
        """The mean money of a row in tp, fp, fn and tn, and the variance that is left within those four."""
        assert self.amounts is not None
        if self.decided and self.decided.sums is not None:
            return cell_amounts(self.decided.sums, self.resolved, np.zeros(4))
        *own, review = self.amounts.numbers
        reviewed = np.array([self.reviewed.tp, 0, 0, self.reviewed.fp])
        others = np.array(self.resolved.counts) - reviewed
        sums = np.array([others * np.power(own, power) + reviewed * np.add(own, review) ** power for power in (1, 2)])
        return cell_amounts(sums, self.resolved, np.array(own))

    @property
    def money_cases(self) -> float:
        """How many independent and equal rows would say as much about the money."""
        assert self.decided is not None
        influence = money_influence(self.money_by_outcome[0], self.resolved)
        return float(self.confusion.total * Inference(self.decided.curve).efficiency(self.decided.rule_in, influence))

    @cached_property
    def money_interval(self) -> Interval | None:
        """A 95% interval for the total on as many rows."""
        if self.money is None or self.decided is None or not self.confusion.total:
            return None
        means, within_variance = self.money_by_outcome
        variance = (spread(means, self.resolved) + within_variance) / self.money_cases
        reach = z_for(0.95) * math.sqrt(variance) * self.confusion.total
        return Interval(self.money, self.money - reach, self.money + reach, methods.WALD)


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
