"""Choosing two cut-offs on a curve: by floors, by costs, or as given."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.core.goals import Limit, Payoff, find_goal, find_limits
from cutwise.core.search import Problem
from cutwise.core.tally import Tally
from cutwise.core.wording import choosing as wording
from cutwise.core.wording.options import option
from cutwise.core.zones import ZoneProblem
from cutwise.criterion import Criterion
from cutwise.rule.outcome import Outcome
from cutwise.rule.policies import REVIEW, Zones
from cutwise.scoring.amounts import Amounts
from cutwise.stats.holdout import AT_A_PEAK, excess, less_excess
from cutwise.study.choice import Choice
from cutwise.study.plan import Pair, Plan

SIDES = {"rule_out": ("specificity", ("sensitivity", "npv")), "rule_in": ("sensitivity", ("specificity", "precision"))}
"""For each cut-off, what it makes highest, and the figures that can have a floor."""


def by_floors(curve: Curve, floors: Mapping[str, Mapping[str, float] | None], confidence: float | None) -> Plan:
    """Each cut-off takes as many rows out of the grey zone as its floor allows. They share the risk."""
    limits = {side: _floors(side, bounds) for side, bounds in floors.items()}
    each_confidence = confidence and round(1 - (1 - confidence) / 2, 12)
    low, high = (
        Choice.by_criterion(curve, Criterion(Problem(find_goal(SIDES[side][0]), own), each_confidence))
        for side, own in limits.items()
    )
    both, single = (
        (*limits["rule_out"], *limits["rule_in"]),
        Choice.by_criterion(curve, Criterion(Problem(find_goal("balance")))),
    )
    notes = []
    if curve.signed(low.cutoff) >= curve.signed(high.cutoff):
        low = high = single = Choice.by_criterion(curve, Criterion(Problem(find_goal("balance"), both), confidence))
        notes.append(wording.one_cutoff_does())
    elif not confidence:
        notes.append(wording.floors_without_confidence())
    words = [" and ".join(map(str, own)) for own in limits.values()]
    sure = f", with {100 * confidence:g}% confidence" if confidence else ""
    expected = Outcome(high.expected, low.expected) if high.expected and low.expected else None
    plan = _plan(
        single, Zones(low.cutoff, high.cutoff), f"rule out at {words[0]}, and in at {words[1]}{sure}", expected, None
    )
    return replace(plan, limits=both, confidence=confidence, own_notes=tuple(notes))


def _floors(side: str, bounds: Mapping[str, float] | None) -> tuple[Limit, ...]:
    names, limits = SIDES[side][1], find_limits(bounds, None)
    if not limits or any(each.metric.name not in names for each in limits):
        raise CutwiseError(
            f"A grey zone needs a floor for each side. {option(side)} takes one on {' or '.join(names)}, as in "
            f"{option(side, {names[0]: 0.95})}."
        )
    return limits


def by_costs(curve: Curve, payoff: Payoff, most: float, words: str) -> Plan:
    amounts = Amounts.of(payoff)
    gain, loss, review = amounts.stakes()
    problem = ZoneProblem(gain, loss, review, most)
    tally = curve.zoomed(problem.promising)
    high, low = (cutoff for cutoff, _ in curve.rows(tally, np.array(problem.best(tally))))

    def pick(half: Tally) -> Floats:
        splits = np.array(problem.best(half))
        return np.where(splits == 0, math.inf, np.mean(half.gaps(splits), axis=0))

    expected, gaps = None, excess(curve.landmarks(1024, [low, high]), pick, curve.clusters, AT_A_PEAK)
    if gaps is not None:
        expected = Outcome(less_excess(curve.at(high), gaps[:, 0]), less_excess(curve.at(low), gaps[:, 1]))
    single = Choice.by_criterion(curve, Criterion(Problem(replace(payoff, review=None))))
    plan = _plan(single, Zones(low, high), words, expected, amounts)
    notes = (wording.no_review_pays(),) if low == high else ()
    return replace(plan, most_reviewed=most if most < math.inf else None, own_notes=notes)


def given(curve: Curve, cutoffs: Sequence[float], payoff: Payoff | None) -> Plan:
    if len(cutoffs) != 2:
        raise CutwiseError(f"Give one cut-off, or two for a grey zone, not {len(cutoffs)}.")
    low, high = curve.table(cutoffs).cutoffs[np.argsort(curve.subject.sign * np.array(cutoffs))].tolist()
    goal = replace(payoff, review=None) if payoff else find_goal("balance")
    single = Choice.by_criterion(curve, Criterion(Problem(goal)))
    as_here = Outcome(curve.at(high), curve.at(low))
    return _plan(single, Zones(low, high), "two given cut-offs", as_here, Amounts.of(payoff) if payoff else None)


def _plan(single: Choice, policy: Zones, words: str, expected: Outcome | None, amounts: Amounts | None) -> Plan:
    curve = single.curve
    signed = np.array([curve.signed(policy.rule_out), curve.signed(policy.rule_in)])
    tally = curve.split_at(signed)
    decided = curve.recoded(
        tally.keeping(tally.splits(signed)), lambda scores: (scores >= signed[:, None]).sum(axis=0) * REVIEW
    )

    def priced(outcome: Outcome) -> Outcome:
        return replace(outcome, money=amounts.total(outcome.resolved, outcome.reviewed.flagged)) if amounts else outcome

    here = Pair(priced(Outcome.of(decided)), priced(Outcome(single.confusion, single.confusion)))
    later = None
    if expected and single.expected:
        later = Pair(priced(expected), priced(Outcome(single.expected, single.expected)))
    return Plan(
        policy=policy, description=words, single=single, decided=decided, here=here, expected=later, amounts=amounts
    )
