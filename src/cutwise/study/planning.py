"""From a request to a plan: which policy it means, and what that gives beside one cut-off."""

import math
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.core.goals import Goal, Payoff, find_goal, find_limits
from cutwise.core.metrics import Confusion, Metric, find_metric
from cutwise.core.search import Problem
from cutwise.core.text import exactly
from cutwise.core.wording import choosing as wording
from cutwise.core.wording import methods, rules
from cutwise.core.wording.note import Note
from cutwise.core.wording.options import option
from cutwise.criterion import Criterion
from cutwise.rule.outcome import Outcome
from cutwise.rule.policies import FLAG, REVIEW, Cutoff, ExpectedGain, PerSegment, Zones
from cutwise.scoring.amounts import OUTCOMES, Amounts
from cutwise.scoring.effects import measurements, without_codes
from cutwise.scoring.profiles import Profile, Usual
from cutwise.stats.interval import Interval, z_for
from cutwise.stats.money import rests_on_few_rows
from cutwise.study import pricing, segment_cutoffs, zoning
from cutwise.study.cases import MOST_CROSS_VALIDATED, Cases, Learner, out_of_fold
from cutwise.study.choice import Choice
from cutwise.study.plan import Pair, Plan, Segment

REVIEW_LIMITS = ("reviewed", "review_rate")


@dataclass(frozen=True)
class Request:
    """The arguments of `choose` that a plan can have."""

    goal: Goal | None
    at_least: Mapping[str, float] | None
    at_most: Mapping[str, float] | None
    confidence: float | None
    cutoff: Any
    rule_out: Mapping[str, float] | None
    rule_in: Mapping[str, float] | None
    per: str | None
    equal: str | None

    @property
    def payoff(self) -> Payoff | None:
        return self.goal if isinstance(self.goal, Payoff) else None

    @property
    def kind(self) -> str | None:
        """The policy that is meant, in words, if it is more than one cut-off."""
        if self.rule_out is not None or self.rule_in is not None:
            return "a grey zone by floors"
        if self.cutoff is not None and (np.ndim(self.cutoff) or (self.payoff and not self.payoff.is_plain)):
            return "given cut-offs"
        if self.payoff and self.payoff.columns:
            return "amounts for each row"
        if self.payoff and self.payoff.review is not None:
            return "a grey zone by costs"
        return "a cut-off for each segment" if self.per or self.equal else None

    def refuse_others(self, others: Mapping[str, Any]) -> None:
        """Refuse what does not go with the policy, among these arguments and some `others`."""
        allowed = {
            "a grey zone by floors": ("rule_out", "rule_in", "confidence"),
            "given cut-offs": ("cutoff", "goal") if self.payoff else ("cutoff",),
            "amounts for each row": ("goal", "at_most", "per"),
            "a grey zone by costs": ("goal", "at_most"),
            "a cut-off for each segment": ("goal", "at_least", "at_most", "per", "equal"),
        }[self.kind or ""]
        for name, value in {**vars(self), **others}.items():
            if name not in allowed and value is not None and value is not False and value != {}:
                raise CutwiseError(f"{option(name)} cannot go with {self.kind}. Leave out one or the other.")


def plan(curve: Curve, request: Request, data: Any) -> Plan:
    payoff, total = request.payoff, curve.positives + curve.negatives
    if request.rule_out is not None or request.rule_in is not None:
        return zoning.by_floors(curve, {"rule_out": request.rule_out, "rule_in": request.rule_in}, request.confidence)
    if request.cutoff is not None:
        return _given(curve, np.atleast_1d(request.cutoff).tolist(), payoff, data)
    if payoff is None or payoff.is_plain:
        return _by_segment(curve, request, data)

    at_most = dict(request.at_most or {})
    of_reviews = {name: at_most.pop(name) for name in REVIEW_LIMITS if name in at_most and payoff.review is not None}
    if payoff.review is not None and at_most:
        raise CutwiseError(f"With reviews, the limit is on those, as in {option('at_most', {'reviewed': 500})}.")
    if not all(each >= 0 for each in of_reviews.values()) or of_reviews.get("review_rate", 0) > 1:
        raise CutwiseError("A limit on reviews is a count of 0 or more, or a review_rate from 0 to 1.")
    reviewed = min(of_reviews.get("reviewed", math.inf), of_reviews.get("review_rate", math.inf) * total)
    limits = find_limits(None, at_most)
    given = [*map(str, limits), *(f"{name} <= {exactly(bound)}" for name, bound in of_reviews.items())]
    words = f"{payoff.description}, given {' and '.join(given)}" if given else payoff.description
    if not payoff.columns:
        return zoning.by_costs(curve, payoff, reviewed, words)
    flagged, cases = pricing.most_flagged(limits, total), Cases.of(curve, data, payoff.columns, request.per)
    amounts = Amounts.of(payoff, cases.table, curve.subject.codes)
    pricing.refuse_hindsight(cases, amounts)
    learners: list[Learner] = [
        lambda rows: pricing.by_expected_gain(rows, amounts, flagged, reviewed),
        lambda rows: pricing.best_single(rows, amounts, flagged),
    ]
    return replace(_learned(curve, cases, learners, amounts, words), limits=limits)


def _given(curve: Curve, cutoffs: Sequence[float], payoff: Payoff | None, data: Any) -> Plan:
    if payoff and (len(cutoffs) == 1) == (payoff.review is not None):
        raise CutwiseError("Two cut-offs need the amount for a review, as in review=2, and one cut-off has none.")
    if not payoff or not payoff.columns:
        return zoning.given(curve, cutoffs, payoff)
    policy = (
        Cutoff(Choice.given(curve, cutoffs[0], None).cutoff)
        if len(cutoffs) == 1
        else zoning.given(curve, cutoffs, None).policy
    )
    assert isinstance(policy, Cutoff | Zones)
    cases = Cases.of(curve, data, payoff.columns, None)
    amounts = Amounts.of(payoff, cases.table, curve.subject.codes)
    learners: list[Learner] = [lambda rows: policy, lambda rows: pricing.best_single(rows, amounts, math.inf)]
    return _learned(curve, cases, learners, amounts, f"what was given, priced with {payoff.terms}")


def _by_segment(curve: Curve, request: Request, data: Any) -> Plan:
    if request.per is None:
        raise CutwiseError(
            f"{option('equal')} evens a figure across segments, so name their column in {option('per')}."
        )
    equal = None if request.equal is None else find_metric("flag_rate" if request.equal == "flagged" else request.equal)
    if equal and equal.name not in segment_cutoffs.EVENED:
        raise CutwiseError(f"{option('equal')} takes {', '.join(segment_cutoffs.EVENED)}, not {equal.name}.")
    problem = Problem(request.goal or find_goal("balance"), find_limits(request.at_least, request.at_most))
    cases = Cases.of(curve, data, (), request.per)
    learners: list[Learner] = [
        lambda rows: (
            segment_cutoffs.evened(rows, problem, equal) if equal else segment_cutoffs.at_one_risk(rows, problem)
        ),
        lambda rows: segment_cutoffs.common_cutoff(rows, problem),
    ]
    how = f"an even {equal.title} across {cases.per}" if equal else f"a cut-off for each {cases.per}"
    amounts, words = (
        Amounts.of(request.payoff) if request.payoff else None,
        f"{Criterion(problem).description}, with {how}",
    )
    return replace(_learned(curve, cases, learners, amounts, words, equal), goal=problem.goal, limits=problem.limits)


def _learned(
    curve: Curve,
    cases: Cases,
    learners: Sequence[Learner],
    amounts: Amounts | None,
    words: str,
    equal: Metric | None = None,
) -> Plan:
    """The plan of the first learner, beside the one cut-off of the second."""
    named = [each.column for each in amounts.features] if amounts else []
    if cases.sample.subject.rows <= MOST_CROSS_VALIDATED:
        cases = cases.in_order(named)
    notes = list(_on_amounts(cases, amounts))
    policy, single = (learn(cases) for learn in learners)
    assert isinstance(single, Cutoff)
    # A fit's scores out of fold fall to other rows, with other amounts, than the saved model's do.
    flags = [cases.flags(each, cases.deployed if named else cases.measure) for each in (policy, single)]
    held = None
    if cases.sample.subject.rows > MOST_CROSS_VALIDATED:
        held = np.array([[cases.flags(each, cases.measure)] for each in (policy, single)])
    else:
        with suppress(CutwiseError):
            held = out_of_fold(cases, learners)
    takings = cases.money(amounts, flags[0])[1] if amounts else None
    if amounts and named and takings is not None and rests_on_few_rows(takings, cases.sample.subject.rows):
        notes.append(rules.total_rests_on_few_rows(amounts.kind, named))
    return Plan(
        policy=policy,
        description=words,
        single=Choice.given(curve, single.cutoff, None),
        decided=cases.curve_of(flags[0]),
        here=Pair(*(_outcome(cases, amounts, each[None]) for each in flags)),
        expected=None if held is None else Pair(*(_outcome(cases, amounts, each) for each in held)),
        amounts=amounts,
        takings=takings,
        profiles=dict(_profiles(cases, named)),
        advantage=_advantage(cases, amounts, held) if amounts and held is not None else None,
        segments=tuple(_segments(cases, policy, flags, held, equal)),
        equal=equal,
        boundary=pricing.boundary(cases, policy) if isinstance(policy, ExpectedGain) else None,
        own_notes=(*notes, *([wording.too_few_to_hold_out()] if held is None else [])),
    )


def _counts(cases: Cases, flags: Floats, least: float = FLAG) -> Confusion:
    """The mean over some repeats' decisions."""
    shares, is_positive = (flags >= least).mean(axis=0), cases.sample.is_positive
    cells = [
        np.compress(kind, cases.masses * side).sum().item()
        for side in (shares, 1 - shares)
        for kind in (is_positive, ~is_positive)
    ]
    return Confusion(*(int(each) if each.is_integer() else each for each in cells))


def _outcome(cases: Cases, amounts: Amounts | None, flags: Floats) -> Outcome:
    money = float(np.mean([cases.money(amounts, each)[0].sum() for each in flags])) if amounts else None
    return Outcome(_counts(cases, flags), _counts(cases, flags, REVIEW), money)


def _advantage(cases: Cases, amounts: Amounts, held: Floats) -> Interval:
    own, single = (np.mean([cases.money(amounts, each)[0] for each in repeats], axis=0) for repeats in held)
    gained = amounts.sign * (own - single)
    excess = gained - cases.masses * gained.sum() / cases.masses.sum()
    if cases.sample.subjects is not None:
        variance = (np.bincount(cases.sample.subjects, excess) ** 2).sum()
    else:
        variance = (excess**2 / (1 if cases.sample.counts is None else cases.sample.counts)).sum()
    total, reach = float(gained.sum()), z_for(0.95) * math.sqrt(variance)
    return Interval(total, total - reach, total + reach, methods.WALD)


def _segments(
    cases: Cases, policy: Any, flags: Sequence[Floats], held: Floats | None, equal: Metric | None
) -> Iterator[Segment]:
    for segment in np.unique(cases.segments).tolist() if cases.per else ():
        rows, name = cases.segments == segment, cases.levels[segment]
        own = cases.where(rows)
        yield Segment(
            name,
            own.sample.subject.rows,
            policy.cutoffs.get(name, policy.blank) if isinstance(policy, PerSegment) else None,
            _outcome(own, None, flags[0][None, rows]).resolved,
            _counts(own, flags[1][None, rows]),
            expected=None if held is None else _counts(own, held[0][:, rows]),
            is_evened=bool(equal and segment_cutoffs.can_be_evened(own.curve, equal)),
        )


def _profiles(cases: Cases, amounts: Sequence[str]) -> Iterator[tuple[str, Profile]]:
    for name in amounts:
        values = without_codes(cases.rows, cases.rows.number(name, lenient=True), cases.sample.subject.codes)
        ordered = np.sort(values)
        mean = float(f"{np.nanmean(ordered):.4g}")
        yield name, Profile(round(float(np.isnan(values).mean()), 4), usual=Usual.of(ordered), mean=mean)
    if cases.per:
        yield cases.per, Profile(round(float(np.mean(cases.segments == len(cases.levels) - 1)), 4))


def _on_amounts(cases: Cases, amounts: Amounts | None) -> Iterator[Note]:
    for outcome in (*OUTCOMES, "review") if amounts and amounts.columns else ():
        assert amounts is not None
        for row in np.flatnonzero(~np.isfinite(amounts.on(cases.rows, outcome)))[:1].tolist():
            where = cases.table.place(row, cases.sample.subject.label)
            raise CutwiseError(f"The amount for {outcome} divides by 0, as at {where}. Mend the column or the amount.")
    for each in amounts.columns.values() if amounts else ():
        if blanks := int(np.isnan(measurements(each.feature, cases.rows)).sum()):
            yield wording.missing_amounts(each.column, blanks, each.median)
