"""Learning to decide by each row's own amounts."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace

import msgspec
import numpy as np

from cutwise.core.arrays import Floats, thinned
from cutwise.core.decimals import shortest_between
from cutwise.core.errors import CutwiseError
from cutwise.core.goals import ROUNDING, Limit
from cutwise.core.sorting import steps_of_rows, tally_of
from cutwise.core.text import exactly
from cutwise.data.frames import gather
from cutwise.model.bases import rounded
from cutwise.rule.policies import FLAG, LEAST_GAIN, REVIEW, Cutoff, ExpectedGain
from cutwise.scoring.amounts import Amounts
from cutwise.scoring.backend import InMemory
from cutwise.scoring.effects import Category, measurements
from cutwise.stats.risk import risk_table, segment_offsets, straight_table
from cutwise.study.cases import Cases

FEWEST_ALIKE = 10
ALL_ALIKE = 0.98


def most_flagged(limits: Sequence[Limit], total: float) -> float:
    """The capacity that some limits set, which are all that can go with amounts for each row."""
    for each in limits:
        if each.is_floor or each.metric.name not in ("flagged", "flag_rate"):
            raise CutwiseError(
                f"Amounts for each row go with a limit on the rows flagged or reviewed, not with {each}."
            )
    return min((each.bound * (total if each.metric.name == "flag_rate" else 1) for each in limits), default=math.inf)


def refuse_hindsight(cases: Cases, amounts: Amounts) -> None:
    """Refuse a column of amounts that is known only after the outcome, as a loss that is 0 for every negative is."""
    subject, is_positive = cases.sample.subject, cases.sample.is_positive
    for column in amounts.columns.values():
        values = np.nan_to_num(measurements(column.feature, cases.rows), nan=np.inf)
        for kind, among in (("negative", ~is_positive), ("positive", is_positive)):
            usual = np.quantile(values[among], 0.5, method="lower")
            is_usual = (values == usual) | np.isinf(values)
            if among.sum() >= FEWEST_ALIKE and is_usual[among].mean() >= ALL_ALIKE and is_usual[~among].mean() < 0.5:
                raise CutwiseError(
                    f"{column.column!r} is {'blank' if np.isinf(usual) else exactly(usual)} for "
                    f"{'every' if is_usual[among].all() else 'nearly every'} {kind} row and for few of the others, so "
                    f"it seems to be known only after the outcome, {subject.label}. A rule could not use it on new "
                    "rows. Name a column that is known beforehand, such as the sum at stake, or give a fixed amount."
                )


def by_expected_gain(cases: Cases, amounts: Amounts, flagged: float, reviewed: float) -> ExpectedGain:
    """The policy within these capacities, which are for all the rows."""
    policy = ExpectedGain(amounts, *_risk(cases))
    if flagged < math.inf:
        gains = policy.priority(cases.scorer, cases.rows, cases.deployed)
        policy = msgspec.structs.replace(policy, least=_least(gains, cases.masses, flagged * cases.share))
    if reviewed < math.inf:
        gains = np.minimum(*policy.review_gains(cases.rows, cases.deployed))
        policy = msgspec.structs.replace(policy, least_review=_least(gains, cases.masses, reviewed * cases.share))
    return policy


def _risk(cases: Cases) -> tuple[tuple[float, ...], tuple[float, ...], Category | None]:
    if cases.scorer.adds_scores:
        tally = tally_of(replace(cases.sample, scores=cases.measure))
        knots, log_odds = straight_table(cases.in_rows(tally.keeping(tally.spread(1024))))
    else:
        sign = cases.sample.subject.sign
        knots, log_odds = (each[::sign] for each in risk_table(cases.in_rows(cases.curve.outline)))
        knots = sign * knots
    offsets = None
    if cases.per:
        pooled = np.interp(cases.measure, knots, log_odds)
        found = segment_offsets(pooled, cases.segments, len(cases.levels), *cases.classes_in_rows())
        log_odds, (*own, blank) = found.intercept + found.slope * log_odds, map(rounded, found.offsets)
        offsets = Category(cases.per, dict(zip(cases.levels, own, strict=False)), blank, 0)
    return tuple(knots.tolist()), tuple(round(each, 4) for each in log_odds.tolist()), offsets


def _least(gains: Floats, masses: Floats, most: float) -> float:
    """The shortest threshold that no more than `most` of the mass reaches, or that for any gain at all."""
    gaining = np.flatnonzero(gains >= LEAST_GAIN)
    order = gaining[np.argsort(-gains[gaining])]
    fitting = int(np.searchsorted(np.cumsum(masses[order]), most * (1 + ROUNDING), "right"))
    if fitting == len(order):
        return LEAST_GAIN
    # Back ends round the last bits of a gain differently, so the threshold keeps clear of them.
    first_out = gains[order[fitting]] * (1 + 1e-9)
    last_in = gains[gains > first_out * (1 + 1e-9)].min(initial=2 * first_out) * (1 - 1e-9)
    return float(shortest_between(np.array([first_out]), np.array([last_in]))[0])


def best_single(cases: Cases, amounts: Amounts, flagged: float) -> Cutoff:
    """The one cut-off that does best on the rows' own amounts."""
    everybody, nobody = (cases.money(amounts, np.full(len(cases.measure), each))[0] for each in (1.0, 0.0))
    curve, gains = cases.curve, amounts.sign * (everybody - nobody)
    totals = np.append(0, np.cumsum(np.bincount(steps_of_rows(cases.sample), gains)))
    allowed = curve.tally.tp + curve.tally.fp <= flagged * cases.share * (1 + ROUNDING)
    best = np.argmax(np.where(allowed, totals, -np.inf))
    return Cutoff(next(iter(curve.rows(curve.tally, np.array([best]))))[0])


@dataclass(frozen=True, eq=False)
class Boundary:
    """The score from which a row is flagged, and reviewed, at some `amounts` of one column. NaN is no score."""

    column: str
    amounts: Floats
    flagged: Floats
    reviewed: Floats


def boundary(cases: Cases, policy: ExpectedGain) -> Boundary:
    """For the first column of the amounts, with any others at their medians and no segment's offset."""
    first, *others = policy.amounts.columns.values()
    known = measurements(first.feature, cases.rows)
    quantiles = np.nanquantile(thinned(known), np.linspace(0.02, 0.98, 49), method="nearest")
    amounts = np.unique([float(f"{each:.2g}") for each in quantiles])
    sign = 1 if cases.scorer.operator == ">=" else -1
    measures = np.unique(np.quantile(thinned(cases.deployed), np.linspace(0, 1, 1000)))[::sign]
    size = len(amounts) * len(measures)
    table = {each.column: np.full(size, each.median) for each in others}
    rows = InMemory(gather(table | {first.column: np.repeat(amounts, len(measures))}))
    pooled = msgspec.structs.replace(policy, offsets=None)
    flags = pooled.flags(cases.scorer, rows, np.tile(measures, len(amounts))).reshape(len(amounts), -1)
    scores = cases.scorer.scores(rows, measures)
    flagged, reviewed = (
        np.where(met.any(axis=1), scores[met.argmax(axis=1)], np.nan) for met in (flags == FLAG, flags == REVIEW)
    )
    return Boundary(first.column, amounts, flagged, reviewed)
