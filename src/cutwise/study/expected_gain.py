"""Deciding each row by its own amounts: learn its risk, and flag it if the expected gain is high enough."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from cutwise.core.arrays import Bools, Floats, thinned
from cutwise.core.decimals import shortest_between
from cutwise.core.errors import CutwiseError, UnattainableError
from cutwise.core.metrics import METRICS, REVIEWS
from cutwise.core.search import Problem
from cutwise.core.sorting import tally_of
from cutwise.core.text import exactly
from cutwise.criterion import Criterion
from cutwise.data.frames import gather
from cutwise.model.bases import rounded
from cutwise.rule.policies import FLAG, LEAST_GAIN, REVIEW, ExpectedGain
from cutwise.scoring.amounts import OUTCOMES, Amounts
from cutwise.scoring.backend import InMemory
from cutwise.scoring.effects import Bends, Category, measurements
from cutwise.stats.inference import effective_tally
from cutwise.stats.interval import NORMAL
from cutwise.stats.risk import column_effects, risk_table, segment_offsets, straight_table
from cutwise.study.recipe import Recipe
from cutwise.study.rows import AnyRows, LoadedRows

FEWEST_ALIKE = 10
ALL_ALIKE = 0.98
QUANTILES = np.array([0.01, 0.1, 0.5, 0.9, 0.99])
"""A column bears on the risk through its normal scores, which are straight between these quantiles."""
CLEARANCE = 1e-9
"""Back ends round the last bits of a gain differently, so a threshold keeps this far from any row's."""


def amounts_of(recipe: Recipe, rows: AnyRows) -> Amounts | None:
    """A recipe's costs or values, with any columns that they name checked on the rows."""
    if not (recipe.payoff and isinstance(rows, LoadedRows)):
        return Amounts.of(recipe.payoff) if recipe.payoff else None
    amounts = Amounts.of(recipe.payoff, rows.table, rows.sample.subject.codes)
    if amounts.columns:
        _refuse_undefined(rows, amounts)
    if recipe.ranks_by_gain:
        _refuse_hindsight(rows, amounts)
    return amounts


def _refuse_undefined(rows: LoadedRows, amounts: Amounts) -> None:
    """Refuse an amount that divides by 0."""
    for outcome in (*OUTCOMES, "review"):
        for row in np.flatnonzero(~np.isfinite(amounts.on(rows.backend, outcome)))[:1].tolist():
            where = rows.table.place(row, rows.sample.subject.label)
            raise CutwiseError(f"The amount for {outcome} divides by 0, as at {where}. Mend the column or the amount.")


def _refuse_hindsight(rows: LoadedRows, amounts: Amounts) -> None:
    """Refuse a column of amounts that is known only after the outcome, as a loss that is 0 for every negative is."""
    subject, is_positive = rows.sample.subject, rows.sample.is_positive
    for column in amounts.columns.values():
        values = np.nan_to_num(measurements(column.feature, rows.backend), nan=np.inf)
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


@dataclass(frozen=True, eq=False)
class GainRanking:
    """A `policy` that has learned the risk of these `rows`, but has yet to meet the recipe's limits."""

    rows: LoadedRows
    recipe: Recipe
    policy: ExpectedGain

    def of_rows(self, rows: LoadedRows) -> Floats:
        """Three arrays: each row's risk, the expected gain of flagging it, and what a review would gain over both."""
        policy, backend, measure = self.policy, rows.backend, rows.measure
        reviews = np.minimum(*policy.review_gains(backend, measure)) if policy.reviews else np.full(len(measure), -1)
        return np.array([policy.risk(backend, measure), policy.priority(rows.scorer, backend, measure), reviews])

    def within_limits(self, held_out: Floats | None) -> ExpectedGain:
        """The policy that expects to gain most within the limits. Guarantees are tested on the `held_out` values.

        A limit on reviews settles who is reviewed. The flags then meet the other limits: either by a least gain, which
        is best under a capacity, or by a bonus for each positive found, which is best under a minimum sensitivity.
        """
        if not self.recipe.limits:
            return self.policy
        values = self.of_rows(self.rows)
        policy = replace(self.policy, least_review=self._least_review(values[2]))
        found = list(self._by_each_ranking(policy, values, held_out))
        if not found:
            limits = " and ".join(map(str, self.recipe.limits))
            raise UnattainableError(f"No rule by these amounts meets {limits}. Relax a limit.")
        return max(found, key=lambda each: each[0])[1]

    def _least_review(self, gains: Floats) -> float:
        limits = self.recipe.review_limits
        if not limits:
            return LEAST_GAIN
        as_flags = tuple(dataclasses.replace(each, metric=METRICS[REVIEWS[each.metric.name]]) for each in limits)
        criterion = Criterion(Problem(self.recipe.goal, as_flags, self.recipe.prevalence))
        thresholds = _Thresholds(gains, gains * self.rows.masses)
        best = thresholds.best(criterion.allowed(self.rows.curve_of(gains), thresholds.middles))
        if best is None:
            raise UnattainableError(f"No rule by these amounts meets {' and '.join(map(str, limits))}. Relax it.")
        return best[1]

    def _by_each_ranking(
        self, policy: ExpectedGain, values: Floats, held_out: Floats | None
    ) -> Iterator[tuple[float, ExpectedGain]]:
        rows, sides = self.rows, self.recipe.criteria_by_side()
        masses = rows.masses * np.where(rows.sample.is_positive, *rows.class_scales(self.recipe.prevalence))
        is_free = values[2] < policy.least_review
        for per_positive in (False, True)[: 1 + bool(sides[0].problem.limits)]:

            def ranking(values: Floats, if_reviewed: float, per_positive: bool = per_positive) -> Floats:
                risks, gains, reviews = values
                own = gains / np.maximum(risks, 1e-12) if per_positive else gains
                return np.where(reviews < policy.least_review, own, if_reviewed)

            thresholds = _Thresholds(ranking(values, 0)[is_free], (values[1] * masses)[is_free])
            allowed = np.ones(len(thresholds.middles), bool)
            for side, if_reviewed in zip(sides, (1e300, -1e300), strict=True):
                if side.problem.limits:
                    held = None if held_out is None else rows.curve_of(ranking(held_out, if_reviewed))
                    allowed &= side.allowed(rows.curve_of(ranking(values, if_reviewed)), thresholds.middles, held)
            if best := thresholds.best(allowed):
                total, least = best
                is_bonus = per_positive and least != LEAST_GAIN
                yield total, replace(policy, bonus=-least) if is_bonus else replace(policy, least=least)


class _Thresholds:
    """The gaps between some rows' `values`, from above the highest down, with the `gains` of the rows above each."""

    def __init__(self, values: Floats, gains: Floats) -> None:
        order = np.argsort(-values)
        beyond = 2 * np.abs(values).max(initial=0) + 1
        ends = np.concatenate([[beyond], values[order], [-beyond]])
        above, below = ends[:-1] - CLEARANCE * np.abs(ends[:-1]), ends[1:] + CLEARANCE * np.abs(ends[1:])
        is_gap = above > below
        self._above, self._below = above[is_gap], below[is_gap]
        self._totals = np.append(0, np.cumsum(gains[order]))[is_gap]
        self.middles = self._above / 2 + self._below / 2

    def best(self, allowed: Bools) -> tuple[float, float] | None:
        """The highest total among the gaps that are allowed, and the shortest threshold in its gap."""
        if not allowed.any():
            return None
        holds_zero = (self._below < LEAST_GAIN) & (self._above >= LEAST_GAIN)
        if (allowed & holds_zero).any():
            return float(self._totals[holds_zero][0]), LEAST_GAIN
        at = [int(np.argmax(np.where(allowed, self._totals, -np.inf)))]
        return self._totals[at].item(), shortest_between(self._below[at], self._above[at]).item()


def learned(rows: LoadedRows, recipe: Recipe, amounts: Amounts) -> GainRanking:
    """The risk from the score, then from any segments, and then from the amounts' own columns."""
    honest = rows.honest
    knots, log_odds = _risk_by_score(honest)
    masses = honest.masses * honest.efficiency
    classes = masses * honest.sample.is_positive, masses * ~honest.sample.is_positive
    offsets, of_segments, segments = None, np.zeros(len(masses)), honest.segments
    if segments.column:
        pooled = np.interp(honest.measure, knots, log_odds)
        found = segment_offsets(pooled, segments.codes, len(segments.levels), *classes)
        log_odds, of_segments = found.intercept + found.slope * log_odds, found.offsets[segments.codes]
        *own, blank = map(rounded, found.offsets)
        offsets = Category(segments.column, dict(zip(segments.levels, own, strict=False)), blank, 0)
    effects = list(_normal_scores(honest, amounts))
    if effects:
        pooled = np.interp(honest.measure, knots, log_odds)
        columns = np.array([each.on(honest.backend) for each in effects]).T
        found = column_effects(pooled, of_segments, columns, *classes)
        log_odds = found.intercept + found.slope * log_odds
        effects = [
            replace(each, effects=tuple(round(size * height, 4) + 0.0 for height in each.effects))
            for each, size in zip(effects, found.offsets.tolist(), strict=True)
        ]
    of_positives, of_negatives = rows.class_scales(recipe.prevalence)
    heights = tuple(round(each, 4) for each in (log_odds + np.log(of_positives / of_negatives)).tolist())
    return GainRanking(rows, recipe, ExpectedGain(amounts, tuple(knots.tolist()), heights, offsets, tuple(effects)))


def _risk_by_score(rows: LoadedRows) -> tuple[Floats, Floats]:
    if rows.scorer.adds_scores:
        tally = tally_of(dataclasses.replace(rows.sample, scores=rows.measure))
        return straight_table(effective_tally(tally.keeping(tally.spread(1024)), rows.efficiency))
    sign = rows.sample.subject.sign
    knots, log_odds = risk_table(effective_tally(rows.curve.outline, rows.efficiency))
    return sign * knots[::sign], log_odds[::sign]


def _normal_scores(rows: LoadedRows, amounts: Amounts) -> Iterator[Bends]:
    """For each column of the amounts that the score has not already used, its normal scores as a curve."""
    for column in (each for each in amounts.columns.values() if each.column not in rows.scorer.inputs):
        values = np.sort(measurements(column.feature, rows.backend))
        values = values[: np.count_nonzero(~np.isnan(values))]
        knots = np.unique(values[(QUANTILES * len(values)).astype(int)]) if len(values) else values
        if len(knots) > 1:
            shares = sum(np.searchsorted(values, knots, side) for side in ("left", "right")) / (2 * len(values))
            heights = tuple(map(NORMAL.inv_cdf, np.asarray(shares).tolist()))
            yield Bends(column.column, tuple(knots.tolist()), heights, 0, dict.fromkeys(column.codes, 0))


@dataclass(frozen=True, eq=False)
class Boundary:
    """The score from which a row is flagged, and reviewed, at some `amounts` of one column. NaN is no score."""

    column: str
    amounts: Floats
    flagged: Floats
    reviewed: Floats


def boundary(rows: LoadedRows, policy: ExpectedGain) -> Boundary:
    """For the first column of the amounts, with any others at their medians and no segment's offset."""
    first, *others = policy.amounts.columns.values()
    known = measurements(first.feature, rows.backend)
    quantiles = np.nanquantile(thinned(known), np.linspace(0.02, 0.98, 49), method="nearest")
    amounts = np.unique([float(f"{each:.2g}") for each in quantiles])
    sign = 1 if rows.scorer.operator == ">=" else -1
    measures = np.unique(np.quantile(thinned(rows.measure), np.linspace(0, 1, 1000)))[::sign]
    size = len(amounts) * len(measures)
    table = {each.column: np.full(size, each.median) for each in others}
    typical = InMemory(gather(table | {first.column: np.repeat(amounts, len(measures))}))
    pooled = replace(policy, offsets=None)
    flags = pooled.flags(rows.scorer, typical, np.tile(measures, len(amounts))).reshape(len(amounts), -1)
    scores = rows.scorer.scores(typical, measures)
    flagged, reviewed = (
        np.where(met.any(axis=1), scores[met.argmax(axis=1)], np.nan) for met in (flags == FLAG, flags == REVIEW)
    )
    return Boundary(first.column, amounts, flagged, reviewed)
