"""Floors that hold in the population, by binomial tests: exact, or with weights or clusters on equivalent trials."""

import math
from bisect import bisect_left
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from cutwise.core.arrays import Bools, Floats
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError, UnattainableError
from cutwise.core.goals import ROUNDING, Limit
from cutwise.core.metrics import METRICS, Confusion, Number
from cutwise.core.table import Table
from cutwise.core.tally import Tally
from cutwise.core.text import amount, exactly, percent
from cutwise.core.wording.options import option
from cutwise.stats.inference import Inference, successes_and_failures, trials_of
from cutwise.stats.interval import check_probability
from cutwise.stats.trials import Trials, rescaled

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


def require_a_floor(limits: Sequence[Limit], confidence: float) -> tuple[Limit, ...]:
    """The limits that a confidence applies to. It is an error if there is none."""
    check_probability("confidence", confidence)
    floors = tuple(floor for limit in limits if (floor := as_floor(limit)))
    if not floors:
        raise CutwiseError(
            "A confidence applies to a minimum on sensitivity, specificity, precision or NPV, and there is "
            f"none. Add one, such as {option('at_least', {'sensitivity': 0.9})}."
        )
    if any(floor.bound == 1 for floor in floors):
        raise UnattainableError(
            "A minimum of 100% cannot be guaranteed, however many rows there are. Lower the minimum."
        )
    return floors


def lower_bound(successes: float, failures: float, risk: float) -> float:
    """Clopper and Pearson's one-sided bound on a share, which is wrong with probability at most `risk`."""
    return Trials(successes, failures).exact_bound(risk)


def supported_bound(curve: Curve, metric: str, cutoff: float | None) -> float:
    """The one-sided 95% lower bound on a proportion at a cut-off."""
    return Inference(curve).trials(cutoff)[metric][0].exact_bound(0.05)


def rows_needed(floor: float, risk: float) -> int:
    """The fewest rows that can show a floor, when every one is a success."""
    return math.ceil(math.log(risk) / math.log(floor)) if floor else 0


@dataclass(frozen=True)
class Guarantee:
    """Floors that are to hold together with some confidence. The risk is shared equally between them.

    `design_effects` has, for each floor's metric, how far repeated subjects raise its variance.
    """

    floors: tuple[Limit, ...]
    confidence: float
    inference: Inference
    design_effects: dict[str, float]

    @classmethod
    def of(cls, limits: Sequence[Limit], confidence: float, curve: Curve) -> "Guarantee":
        floors = require_a_floor(limits, confidence)
        effects = {floor.metric.name: _design_effect(floor, curve) for floor in floors}
        return cls(floors, confidence, Inference(curve), effects)

    @property
    def risk(self) -> float:
        return (1 - self.confidence) / len(self.floors)

    @property
    def predictive(self) -> tuple[Limit, ...]:
        """The floors on precision and NPV, which do not move steadily with the cut-off."""
        return tuple(floor for floor in self.floors if floor.metric.name in ("precision", "npv"))

    def require_enough(self, curve: Curve) -> None:
        """Refuse a floor that these rows could not show even at a cut-off that makes no errors."""
        for floor in self.floors:
            name, kind = floor.metric.name, GUARANTEED[floor.metric.name]
            needed, have = self._rows_needed(floor), getattr(curve, kind) / self.design_effects[name]
            if curve.tally.weighted:
                if floor in self.predictive or not floor.bound:
                    continue
                flawless = self._trials_by_successes(floor)(getattr(curve, kind))
                have = round(math.log(max(flawless.p_value(floor.bound), 1e-300), floor.bound), 6)
            if have < needed:
                there = "there are" if self.inference.is_exact else "these rows are worth"
                raise UnattainableError(
                    f"To show {floor} with {100 * self.confidence:g}% confidence takes at least {needed:,} {kind}, "
                    f"and {there} {amount(have)}. {self._advice(floor)}"
                )

    def raised_floors(self, curve: Curve) -> tuple[Limit, ...]:
        """What sensitivity and specificity must be in the sample, for their floors to hold beyond it."""

        def raised(floor: Limit) -> Limit:
            mass, trials = getattr(curve, GUARANTEED[floor.metric.name]), self._trials_by_successes(floor)
            steps = mass if isinstance(mass, int) else FINEST_SHARES

            def is_shown(step: int) -> bool:
                return bool(trials(mass * step / steps).p_value(floor.bound) <= self.risk)

            return Limit(floor.metric, bisect_left(range(steps), True, key=is_shown) / steps, is_floor=True)

        return tuple(raised(floor) for floor in self.floors if floor not in self.predictive)

    def _trials_by_successes(self, floor: Limit) -> Callable[[float], Trials]:
        """The trials of sensitivity or specificity, at the furthest cut-off that gets so much of its class right."""
        name, curve, order = floor.metric.name, self.inference.curve, _purest_first(floor)
        effect = self.design_effects[name]
        if not curve.tally.weighted:
            rows = getattr(curve, GUARANTEED[name])
            return lambda right: Trials(right / effect, (rows - right) / effect)
        outline = curve.outline
        cutoffs = outline.cutoffs(np.arange(len(outline) + 1))[order]
        successes = np.asarray(successes_and_failures(name, outline.confusion(order))[0])
        squares = successes_and_failures(name, self.inference.squares_at(cutoffs))
        unseen = np.asarray(successes_and_failures(name, self.inference.unseen(cutoffs))[1])
        # A cut-off may fall inside a wide step, so any of that step's rows could be a failure.
        unseen = np.append(unseen[0], np.where(outline.wide[order], unseen[:-1], unseen[1:]))

        def trials(right: float) -> Trials:
            right = min(right, successes[-1])
            of_successes, of_failures = (np.interp(right, successes, each) for each in squares)
            heaviest = unseen[np.searchsorted(successes, right)]
            return Trials.of((right, successes[-1] - right), (of_successes, of_failures), heaviest, effect)

        return trials

    def shown(self, floor: Limit, candidates: Table) -> Bools:
        """At which of these cut-offs, in order of rows flagged, a predictive floor is shown to hold.

        They are tested in a fixed order, from the purest rows outward. The risk is put in at a few starting
        sizes and carried on for as long as the tests pass (the fallback procedure), so none is spent twice.
        """
        name, order, inference = floor.metric.name, _purest_first(floor), self.inference
        at, effect = candidates.confusion[order], self.design_effects[name]
        cutoffs = np.nan_to_num(inference.curve.signed_all(candidates.cutoffs[order]), nan=np.inf)
        unseen = inference.unseen(cutoffs)
        p = trials_of(name, at, inference.squares_at(cutoffs), unseen, effect)[0].p_value(floor.bound)
        sizes = np.add(*successes_and_failures(name, at)) / effect
        smallest = _least_mass(floor.bound, self.risk / MOST_STARTS, sizes, *successes_and_failures(name, unseen))
        starts = np.geomspace(smallest, max(self._quarter(order) / effect, smallest), MOST_STARTS) * (1 - ROUNDING)
        shares = np.bincount(np.searchsorted(sizes, starts).clip(max=len(sizes) - 1), minlength=len(sizes))
        passed, risk = np.zeros(len(sizes), bool), 0.0
        for index, share in enumerate(shares):
            risk += share * self.risk / MOST_STARTS
            passed[index] = risk > 0 and p[index] <= risk
            risk *= passed[index]
        return passed[order]

    def _quarter(self, order: slice) -> float:
        """The mass of the quarter of the rows that comes first in this order."""
        curve = self.inference.curve
        if not curve.tally.weighted:
            return float(curve.positives + curve.negatives) / 4
        steps = self.inference.unseen_weights
        rows, masses = (np.append(0, np.cumsum(each[order])) for each in (steps.rows, steps.masses))
        return float(np.interp(rows[-1] / 4, rows, masses))

    def sift(self, candidates: Table) -> Bools:
        """At which of the candidates every predictive floor is shown to hold."""
        passed = np.ones(len(candidates), bool)
        for floor in self.predictive:
            shown = self.shown(floor, candidates)
            if not shown.any():
                raise self._unshown(floor, candidates)
            passed &= shown
        if not passed.any():
            raise UnattainableError(
                f"No cut-off is shown to meet {' and '.join(map(str, self.predictive))} together. Lower one."
            )
        return passed

    def _unshown(self, floor: Limit, candidates: Table) -> UnattainableError:
        low, high = 0.0, floor.bound
        for _ in range(12):
            middle = (low + high) / 2
            is_shown = self.shown(Limit(floor.metric, middle, True), candidates).any()
            low, high = (middle, high) if is_shown else (low, middle)
        return UnattainableError(
            f"No cut-off is shown to have {floor} with {100 * self.confidence:g}% confidence; these data support "
            f"about {percent(low)}. That minimum takes at least {self._rows_needed(floor):,} "
            f"{GUARANTEED[floor.metric.name]} at their end of the scale, and more if the other class is among "
            f"them. {self._advice(floor)}"
        )

    def _rows_needed(self, floor: Limit) -> int:
        return rows_needed(floor.bound, self.risk / (MOST_STARTS if floor in self.predictive else 1))

    def _advice(self, floor: Limit) -> str:
        """What to do about a floor that is not shown: with weights, which scores need more labels."""
        curve, otherwise = self.inference.curve, "or lower the minimum or the confidence."
        scores = self._thinly_labelled(floor) if curve.tally.weighted else None
        if scores is None:
            return f"Collect more, {otherwise}"
        low, high = map(exactly, scores)
        where = f"of {low}" if low == high else f"from {low} to {high}"
        return (
            f"Scores {where} have too few labels: each labelled row there stands for so many that the rule's errors "
            f"could go unseen. Label more rows with those scores, {otherwise}"
        )

    def _thinly_labelled(self, floor: Limit) -> Floats | None:
        """The lowest and highest score of the rows that weigh too much for a floor; None if all weigh alike."""
        name, curve, steps = floor.metric.name, self.inference.curve, self.inference.unseen_weights
        weights = steps.positive if name in ("sensitivity", "npv") else steps.negative
        mass, counted = getattr(curve, GUARANTEED[name]), np.ones(len(weights), bool)
        if floor in self.predictive:
            cutoff, at = _just_meeting(floor, curve)
            mass = sum(successes_and_failures(name, at))
            counted = (steps.low >= curve.signed(cutoff)) == (name == "precision")
        too_much = min(mass / max(self._rows_needed(floor), 1), weights[counted].max(initial=0) / 2)
        heavy = counted & (weights > max(too_much, 1.5 * weights.min()))
        if not heavy.any():
            return None
        return np.sort(curve.as_decimals(curve.subject.sign * steps.span(heavy)))


def _purest_first(floor: Limit) -> slice:
    """The order of cut-offs in which the successes of a floor's metric rise."""
    return slice(None, None, 1 if GUARANTEED[floor.metric.name] == "positives" else -1)


def _least_mass(floor: float, risk: float, masses: Floats, success_weights: Number, failure_weights: Number) -> float:
    """The mass that it takes to show a floor without a failure, by the weights at the first cut-off with that much."""
    shares = rescaled(floor, failure_weights / success_weights).clip(1e-300, 1 - 1e-15)
    needed = np.ceil(math.log(risk) / np.log(shares)) * success_weights
    return float(needed[np.argmax(masses >= needed * (1 - ROUNDING))])


def _just_meeting(floor: Limit, curve: Curve) -> tuple[float | None, Confusion]:
    """The cut-off at which the rows just meet a floor, or one that takes in a tenth of them if none does."""
    name, table = floor.metric.name, curve.rows(curve.outline)
    values, masses = floor.metric(table.confusion), np.add(*successes_and_failures(name, table.confusion))
    meeting = np.flatnonzero(values >= floor.bound)
    if not len(meeting):
        place = int(np.argmax(masses >= masses.max() / 10))
    else:
        place = meeting[0] if name in ("sensitivity", "npv") else meeting[-1]
    return next(iter(table[place : place + 1]))


def _design_effect(floor: Limit, curve: Curve) -> float:
    return Inference(curve).clustering(floor.metric.name, *_just_meeting(floor, curve)) if curve.clusters else 1


def fixed_sequence(curve: Curve) -> Table:
    """Cut-offs to test in order, placed by the number of rows that they flag and so without the labels."""
    rows, mass = curve.subject.rows, curve.positives + curve.negatives
    sizes = np.concatenate([np.geomspace(1, rows, 150), np.linspace(0, rows, 101)]).round()
    # A shade under whole rows, so that rounding in a sum of weights cannot move a cut-off.
    targets = (np.unique(np.concatenate([sizes, rows - sizes])) - 1e-6) * (mass / rows)

    def holding_a_target(tally: Tally) -> Bools:
        flagged = tally.tp + tally.fp
        inside: Bools = np.searchsorted(targets, flagged[1:]) > np.searchsorted(targets, flagged[:-1], "right")
        return inside

    tally = curve.zoomed(holding_a_target)
    return curve.rows(tally, np.unique(np.searchsorted(tally.tp + tally.fp, targets).clip(max=len(tally))))
