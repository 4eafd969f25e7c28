"""Floors that hold in the population, by binomial tests: exact, or with weights or clusters on the effective rows."""

import math
from bisect import bisect_left
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from cutwise.core.arrays import Bools
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError, UnattainableError
from cutwise.core.goals import Limit
from cutwise.core.metrics import METRICS, Confusion, Number
from cutwise.core.table import Table
from cutwise.core.tally import Tally
from cutwise.core.text import amount, percent
from cutwise.core.wording.options import option
from cutwise.stats.inference import Inference, successes_and_failures
from cutwise.stats.interval import check_probability

GUARANTEED = {
    "sensitivity": "positives",
    "specificity": "negatives",
    "precision": "positives",
    "npv": "negatives",
}
"""The metrics whose floors can be guaranteed, and the class that each needs enough of."""

MOST_STARTS = 4
FINEST_SHARES = 10**6


def as_floor(limit: Limit) -> Limit | None:
    """The limit as a floor that can be guaranteed, if it is one."""
    mirrors = {"fpr": "specificity", "fnr": "sensitivity"}
    if not limit.is_floor and limit.metric.name in mirrors:
        return Limit(METRICS[mirrors[limit.metric.name]], round(1 - limit.bound, 15), is_floor=True)
    return limit if limit.is_floor and limit.metric.name in GUARANTEED else None


def lower_bound(successes: float, failures: float, risk: float) -> float:
    """Clopper and Pearson's one-sided bound on a share, which is wrong with probability at most `risk`."""
    from scipy.special import betaincinv

    return float(betaincinv(successes, failures + 1, risk)) if successes else 0.0


def p_value(successes: Number, failures: Number, floor: float) -> Number:
    """The chance of this many successes or more if the true share is only `floor`."""
    from scipy.special import betainc

    return np.where(successes > 0, betainc(np.maximum(successes, 1e-9), failures + 1, floor), float(floor > 0))


def rows_needed(floor: float, risk: float) -> int:
    """The fewest rows that can show a floor, when every one is a success."""
    return math.ceil(math.log(risk) / math.log(floor)) if floor else 0


@dataclass(frozen=True)
class Guarantee:
    """Floors that are to hold together with some confidence. The risk is shared equally between them.

    `efficiency` has, for each floor's metric, what a unit of mass is worth in independent rows.
    """

    floors: tuple[Limit, ...]
    confidence: float
    efficiency: dict[str, float]

    @classmethod
    def of(cls, limits: Sequence[Limit], confidence: float, curve: Curve) -> "Guarantee":
        check_probability("confidence", confidence)
        floors = tuple(floor for limit in limits if (floor := as_floor(limit)))
        if not floors:
            raise CutwiseError(
                "A confidence applies to a floor on sensitivity, specificity, precision or NPV, and there is "
                f"none. Add one, such as {option('at_least', {'sensitivity': 0.9})}."
            )
        if any(floor.bound == 1 for floor in floors):
            raise UnattainableError("No amount of data can show that a share is exactly 1. Lower the floor.")
        return cls(floors, confidence, {floor.metric.name: _efficiency(floor, curve) for floor in floors})

    @property
    def risk(self) -> float:
        return (1 - self.confidence) / len(self.floors)

    @property
    def predictive(self) -> tuple[Limit, ...]:
        """The floors on precision and NPV, which do not move steadily with the cut-off."""
        return tuple(floor for floor in self.floors if floor.metric.name in ("precision", "npv"))

    def require_enough(self, curve: Curve) -> None:
        for floor in self.floors:
            kind = GUARANTEED[floor.metric.name]
            needed = rows_needed(floor.bound, self.risk / (MOST_STARTS if floor in self.predictive else 1))
            have = getattr(curve, kind) * self.efficiency[floor.metric.name]
            if have < needed:
                there = "there are" if Inference(curve).is_exact else "these rows are worth"
                raise UnattainableError(
                    f"To show {floor} with {100 * self.confidence:g}% confidence takes at least {needed:,} {kind}, "
                    f"and {there} {amount(have)}. Collect more, or lower the floor or the confidence."
                )

    def raised_floors(self, curve: Curve) -> tuple[Limit, ...]:
        """What sensitivity and specificity must be in the sample, for their floors to hold beyond it."""

        def raised(floor: Limit) -> Limit:
            mass = getattr(curve, GUARANTEED[floor.metric.name])
            size, steps = mass * self.efficiency[floor.metric.name], mass if isinstance(mass, int) else FINEST_SHARES

            def is_shown(step: int) -> bool:
                return bool(p_value(size * step / steps, size * (steps - step) / steps, floor.bound) <= self.risk)

            return Limit(floor.metric, bisect_left(range(steps), True, key=is_shown) / steps, is_floor=True)

        return tuple(raised(floor) for floor in self.floors if floor not in self.predictive)

    def shown(self, floor: Limit, at: Confusion) -> Bools:
        """At which of these points, in order of rows flagged, a predictive floor is shown to hold.

        They are tested in a fixed order, from the purest rows outward. The risk is put in at a few starting
        sizes and carried on for as long as the tests pass (the fallback procedure), so none is spent twice.
        """
        order = slice(None, None, 1 if floor.metric.name == "precision" else -1)
        efficiency = self.efficiency[floor.metric.name]
        successes, failures = (
            np.asarray(each) * efficiency for each in successes_and_failures(floor.metric.name, at[order])
        )
        sizes, p = successes + failures, p_value(successes, failures, floor.bound)
        smallest = max(rows_needed(floor.bound, self.risk / MOST_STARTS), 1)
        starts = np.geomspace(smallest, max(sizes[-1] / 4, smallest), MOST_STARTS)
        shares = np.bincount(np.searchsorted(sizes, starts).clip(max=len(sizes) - 1), minlength=len(sizes))
        passed, risk = np.zeros(len(sizes), bool), 0.0
        for index, share in enumerate(shares):
            risk += share * self.risk / MOST_STARTS
            passed[index] = risk > 0 and p[index] <= risk
            risk *= passed[index]
        return passed[order]

    def sift(self, candidates: Table) -> Table:
        """The candidates at which every predictive floor is shown to hold."""
        passed = np.ones(len(candidates), bool)
        for floor in self.predictive:
            shown = self.shown(floor, candidates.confusion)
            if not shown.any():
                raise self._unshown(floor, candidates.confusion)
            passed &= shown
        if not passed.any():
            raise UnattainableError(
                f"No cut-off is shown to meet {' and '.join(map(str, self.predictive))} together. Lower one."
            )
        return candidates[passed]

    def _unshown(self, floor: Limit, at: Confusion) -> UnattainableError:
        low, high = 0.0, floor.bound
        for _ in range(12):
            middle = (low + high) / 2
            low, high = (middle, high) if self.shown(Limit(floor.metric, middle, True), at).any() else (low, middle)
        return UnattainableError(
            f"No cut-off is shown to have {floor} with {100 * self.confidence:g}% confidence; these data support "
            f"about {percent(low)}. That floor takes at least {rows_needed(floor.bound, self.risk / MOST_STARTS):,} "
            f"{GUARANTEED[floor.metric.name]} at their end of the scale, and more if the other class is among "
            "them. Collect more, or lower the floor or the confidence."
        )


def _efficiency(floor: Limit, curve: Curve) -> float:
    """That at the cut-off where the rows just meet the floor, or come nearest to it."""
    inference, name = Inference(curve), floor.metric.name
    if inference.is_exact:
        return 1
    table = curve.rows(curve.outline)
    values, masses = floor.metric(table.confusion), np.add(*successes_and_failures(name, table.confusion))
    meeting = np.flatnonzero(values >= floor.bound)
    if not len(meeting):
        place = int(np.argmax(masses >= masses.max() / 10))
    else:
        place = meeting[0] if name in ("sensitivity", "npv") else meeting[-1]
    cutoff, at = next(iter(table[place : place + 1]))
    return inference.sizes(cutoff)[name] / sum(successes_and_failures(name, at))


def fixed_sequence(curve: Curve) -> Table:
    """Cut-offs to test in order, placed by the number of rows that they flag and so without the labels."""
    rows, mass = curve.subject.rows, curve.positives + curve.negatives
    sizes = np.concatenate([np.geomspace(1, rows, 150), np.linspace(0, rows, 101)]).round()
    targets = np.unique(np.concatenate([sizes, rows - sizes])) * (mass / rows)

    def holding_a_target(tally: Tally) -> Bools:
        flagged = tally.tp + tally.fp
        inside: Bools = np.searchsorted(targets, flagged[1:]) > np.searchsorted(targets, flagged[:-1], "right")
        return inside

    tally = curve.zoomed(holding_a_target)
    return curve.rows(tally, np.unique(np.searchsorted(tally.tp + tally.fp, targets).clip(max=len(tally))))
