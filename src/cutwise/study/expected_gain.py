"""Deciding each row by its own amounts: learn its risk, and flag it if the expected gain is high enough."""

import dataclasses
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from msgspec.structs import replace

from cutwise.core.arrays import Bools, Floats, thinned
from cutwise.core.decimals import rounded, shortest_between
from cutwise.core.errors import CutwiseError, UnattainableError
from cutwise.core.metrics import METRICS, REVIEWS, Confusion
from cutwise.core.search import Problem
from cutwise.core.sorting import tally_of
from cutwise.core.text import exactly
from cutwise.criterion import Criterion
from cutwise.data.frames import gather
from cutwise.rule.policies import FAR, FLAG, LEAST_GAIN, REVIEW, ExpectedGain
from cutwise.scoring.amounts import OUTCOMES, Amounts
from cutwise.scoring.backend import InMemory
from cutwise.scoring.effects import Bends, Category, measurements
from cutwise.scoring.scorers import Model
from cutwise.stats.inference import effective_tally
from cutwise.stats.interval import NORMAL
from cutwise.stats.risk import column_effects, risk_table, segment_offsets, straight_table
from cutwise.study.recipe import Recipe
from cutwise.study.rows import AnyRows, LoadedRows

FEWEST_ALIKE = 10
ALL_ALIKE = 0.98
QUANTILES = np.array([0.01, 0.1, 0.5, 0.9, 0.99])
"""A column bears on the risk through its normal scores, which are straight between these quantiles."""
MOST_ROWS_TRIED = 10_000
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
        """Four arrays: each row's risk, the gain of flagging it, of reviewing it, and of a review over both others."""
        policy, backend, measure = self.policy, rows.backend, rows.measure
        reviews = policy.review_gains(backend, measure) if policy.reviews else np.full((2, len(measure)), -1)
        gains = policy.priority(rows.scorer, backend, measure)
        return np.array([policy.risk(backend, measure), gains, reviews[0], np.minimum(*reviews)])

    def within_limits(self, held_out: Floats | None) -> ExpectedGain:
        """The policy that expects to gain most within the limits. Guarantees are tested on the `held_out` values.

        A limit on reviews settles who is reviewed. The other rows are ranked by their gain plus a bonus for each
        positive found, and that ranking is cut where the limits allow. The bonus is chosen on the counts that the risks
        lead one to expect, and not on the labels, so that choosing it does not weaken a guarantee.
        """
        if not self.recipe.limits:
            return self.policy
        values, total = self.of_rows(self.rows), self.rows.masses.sum()
        may_review_nobody = self.policy.reviews and self.recipe.reviews_allowed(total)[0] <= 0
        least_reviews = [self._least_review(values[3]), *([FAR] if may_review_nobody else [])]
        bonuses = self._bonuses(values)
        policies = [
            replace(self.policy, least_review=least, bonus=bonus) for least in least_reviews for bonus in bonuses
        ]
        step = len(self.rows.masses) // MOST_ROWS_TRIED + 1
        masses = (step * self.rows.masses * self.rows.row_scales(self.recipe.prevalence))[::step]
        policies.sort(key=lambda policy: -self._expected_total(policy, values[:, ::step], masses))
        if held_out is not None:
            # Each try weakens a guarantee. The highest bonus ranks by the risk alone, and so is the safest.
            policies[1:] = [each for each in policies[1:] if each.bonus == bonuses[-1]]
        for policy in policies:
            if (least := self._least_gain(policy, values, held_out)) is not None:
                return replace(policy, least=least)
        limits = " and ".join(map(str, self.recipe.limits))
        raise UnattainableError(f"No rule by these amounts meets {limits}. Relax a limit.")

    def _bonuses(self, values: Floats) -> list[float]:
        """From none to one that dwarfs the amounts. Limits on the number of rows alone need none."""
        if all(each.metric.better is None for each in self.recipe.limits):
            return [0]
        typical = np.abs(values[1]).mean()
        return [0, *(float(f"{typical * times:.2g}") for times in (*np.geomspace(1 / 4, 256, 16), 1e4))]

    def _expected_total(self, policy: ExpectedGain, values: Floats, masses: Floats) -> float:
        """The most that a policy's ranking would gain within the limits, if the risks were right."""
        risks, gains, of_reviews, over_both = values
        sums = masses * np.array([risks, 1 - risks, gains, of_reviews])
        is_reviewed = over_both >= policy.least_review
        order = np.argsort(-(gains + policy.bonus * risks)[~is_reviewed])
        flagged = np.cumsum(np.pad(sums[:, ~is_reviewed][:, order], ((0, 0), (1, 0))), axis=1)
        reviewed, (positives, negatives, *_) = sums[:, is_reviewed].sum(axis=1, keepdims=True), sums.sum(axis=1)
        allowed = np.ones(flagged.shape[1], bool)
        for side, (tp, fp, *_) in zip(self.recipe.criteria_by_side(), (flagged + reviewed, flagged), strict=True):
            allowed &= side.problem.allows(Confusion(tp, fp, positives - tp, negatives - fp))
        return float(np.max(flagged[2] + reviewed[3], where=allowed, initial=-np.inf))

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
        return best

    def _least_gain(self, policy: ExpectedGain, values: Floats, held_out: Floats | None) -> float | None:
        """Where to cut a policy's ranking. None if no place meets the limits."""

        def ranking(values: Floats, if_reviewed: float) -> Floats:
            risks, gains, _, over_both = values
            return np.where(over_both < policy.least_review, gains + policy.bonus * risks, if_reviewed)

        rows, is_free = self.rows, values[3] < policy.least_review
        masses = rows.masses * rows.row_scales(self.recipe.prevalence)
        thresholds = _Thresholds(ranking(values, 0)[is_free], (values[1] * masses)[is_free])
        allowed = np.ones(len(thresholds.middles), bool)
        for side, if_reviewed in zip(self.recipe.criteria_by_side(), (FAR, -FAR), strict=True):
            if side.problem.limits:
                held = None if held_out is None else rows.curve_of(ranking(held_out, if_reviewed))
                try:
                    allowed &= side.allowed(rows.curve_of(ranking(values, if_reviewed)), thresholds.middles, held)
                except UnattainableError:
                    return None
        return thresholds.best(allowed)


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

    def best(self, allowed: Bools) -> float | None:
        """The shortest threshold in the gap that has the highest total, among those that are allowed."""
        if not allowed.any():
            return None
        at = [int(np.argmax(np.where(allowed, self._totals, -np.inf)))]
        holds_zero = self._below[at] < LEAST_GAIN <= self._above[at]
        return LEAST_GAIN if holds_zero else shortest_between(self._below[at], self._above[at]).item()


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
    if isinstance(rows.scorer, Model):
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
