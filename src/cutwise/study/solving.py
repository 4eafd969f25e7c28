"""From a recipe and some rows to a policy: learn a ranking of the rows, and search for where to cut it."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.curve import Curve
from cutwise.core.errors import UnattainableError, unknown
from cutwise.core.labels import meaning
from cutwise.core.sorting import steps_of_rows
from cutwise.criterion import Solution
from cutwise.rule.policies import Cutoff, Policy, SegmentZones, Zones
from cutwise.scoring.amounts import OUTCOMES, Amounts
from cutwise.study import expected_gain
from cutwise.study.grey_zone import two_cutoffs
from cutwise.study.recipe import Recipe
from cutwise.study.rows import AnyRows, LoadedRows
from cutwise.study.segment_rankings import SegmentRanking

FOLDS = 5


@dataclass(frozen=True, eq=False)
class Solved:
    """A `policy`. For one cut-off on a curve, the search's own `solution` comes with it."""

    policy: Policy
    solution: Solution | None = None


def solve(recipe: Recipe, rows: AnyRows, amounts: Amounts | None) -> Solved:
    """The policy that a recipe makes of these rows."""
    if recipe.given:
        given = given_policy(recipe, rows.curve)
        priced = with_mean_amounts(recipe, rows, amounts) if isinstance(rows, LoadedRows) else recipe
        return Solved(Zones(*_with_break_even(priced, rows.curve, *given.ends)) if given.reviews else given)
    if recipe.is_simple:
        solution = recipe.criterion.solve(rows.curve)
        return Solved(Cutoff(solution.cutoff), solution)
    if not isinstance(rows, LoadedRows):
        return Solved(Zones(*_cutoffs(recipe, rows.curve)))
    if amounts and recipe.ranks_by_gain:
        held_out = _held_out(recipe, rows, lambda rest, own: expected_gain.learned(rest, recipe, amounts).of_rows(own))
        return Solved(expected_gain.learned(rows, recipe, amounts).within_limits(held_out))
    rows = rows.honest
    if amounts and recipe.one_cutoff:
        return Solved(_best_single(recipe, rows, amounts))
    recipe = with_mean_amounts(recipe, rows, amounts)
    return Solved(_by_segment(recipe, rows) if recipe.per else Zones(*_cutoffs(recipe, rows.curve)))


def given_policy(recipe: Recipe, curve: Curve) -> Cutoff | Zones:
    """The policy of the one or two cut-offs that the user gave."""
    if recipe.given == (None,):
        return Cutoff(None)
    cutoffs = sorted(
        curve.checked([_as_rank(each, curve.subject.levels) for each in recipe.given]).tolist(),
        reverse=curve.subject.lower_is_positive,
    )
    return Cutoff(*cutoffs) if len(cutoffs) == 1 else Zones(*cutoffs)


def _as_rank(cutoff: Any, levels: Sequence[str] | None) -> Any:
    if not (levels and isinstance(cutoff, str)):
        return cutoff
    ranks = {meaning(level): rank for rank, level in enumerate(levels, 1)}
    if meaning(cutoff) not in ranks:
        raise unknown("level", cutoff, levels)
    return ranks[meaning(cutoff)]


def _cutoffs(recipe: Recipe, curve: Curve, held_out: Curve | None = None) -> tuple[float | None, ...]:
    """The ends of a grey zone. Where one cut-off meets the minimums of both sides, the goal places it."""
    low, high = two_cutoffs(curve, recipe, held_out)
    if low != high or (recipe.payoff and recipe.payoff.review is not None):
        return _with_break_even(recipe, curve, low, high)
    limits = tuple(each for each in recipe.limits if each not in recipe.review_limits)
    criterion = recipe.with_problem(limits=limits).criterion
    cutoff = criterion.solve(curve).cutoff if held_out is None else criterion.solve_on_ranking(curve, held_out)
    return cutoff, cutoff


def _with_break_even(recipe: Recipe, curve: Curve, low: float | None, high: float | None) -> tuple[float | None, ...]:
    """The ends of a grey zone, and with costs the best single cut-off, moved into the zone."""
    if recipe.payoff is None or low == high or not curve.has_both_classes:
        return low, high
    best = recipe.for_one_cutoff().without_limits().criterion.solve(curve).cutoff
    even = sorted((low, best, high), key=lambda cutoff: math.inf if cutoff is None else curve.signed(cutoff))[1]
    return (low, high) if even is None else (low, high, even)


def _by_segment(recipe: Recipe, rows: LoadedRows) -> Policy:
    ranking = SegmentRanking.learned(rows, recipe)
    places = _held_out(recipe, rows, lambda rest, own: SegmentRanking.learned(rest, recipe).of_rows(own))
    held_out = None if places is None else rows.curve_of(places)
    # The ranking has taken in any step, and a smooth search keeps many small segments from chasing chance.
    recipe = replace(recipe, criterion=replace(recipe.criterion, step=None, smooth=True))
    if recipe.has_grey_zone:
        return SegmentZones(*map(ranking.policy, _cutoffs(recipe, ranking.curve, held_out)))
    return ranking.policy(
        recipe.criterion.solve_on_ranking(ranking.curve, held_out, ranking.are_even if recipe.equal else None)
    )


def _held_out(recipe: Recipe, rows: LoadedRows, ranked: Callable[[LoadedRows, LoadedRows], Floats]) -> Floats | None:
    """For a guarantee, what each row gets from a ranking that was learned without it."""
    if recipe.criterion.confidence is None:
        return None
    ordered, order = rows.honest.in_order()
    found = {}
    for fold, held in enumerate(ordered.folds(FOLDS)):
        found[fold] = order[held], ranked(ordered.where(~held), ordered.where(held))
    places, values = (np.concatenate(each, axis=-1) for each in zip(*found.values(), strict=True))
    in_place = np.empty((*values.shape[:-1], len(rows.measure)))
    in_place[..., places] = values
    return in_place


def _best_single(recipe: Recipe, rows: LoadedRows, amounts: Amounts) -> Cutoff:
    """The one cut-off that does best on the rows' own amounts."""
    everybody, nobody = (rows.money(amounts, np.full(len(rows.measure), each)) for each in (1.0, 0.0))
    gains = amounts.sign * (everybody - nobody) * rows.row_scales(recipe.prevalence)
    totals, curve = np.append(0, np.cumsum(np.bincount(steps_of_rows(rows.sample), gains))), rows.curve
    allowed = recipe.criterion.allowed(curve, np.append(np.nan, curve.subject.sign * curve.tally.low))
    if not allowed.any():
        raise UnattainableError(f"No cut-off meets {' and '.join(map(str, recipe.limits))}. Relax a limit.")
    best = np.argmax(np.where(allowed, totals, -np.inf))
    return Cutoff(next(iter(curve.rows(curve.tally, np.array([best]))))[0])


def with_mean_amounts(recipe: Recipe, rows: LoadedRows, amounts: Amounts | None) -> Recipe:
    """The recipe in which each amount that comes from columns is its mean over the rows that it applies to."""
    if not (recipe.payoff and amounts and amounts.columns):
        return recipe
    is_positive = rows.sample.is_positive
    among = dict(zip(OUTCOMES, (is_positive, ~is_positive) * 2, strict=True)) | {"review": np.ones_like(is_positive)}
    means = {
        outcome: float(np.average(amounts.on(rows.backend, outcome), weights=rows.masses * among[outcome]))
        for outcome, amount in recipe.payoff.amounts.items()
        if isinstance(amount, str)
    }
    return recipe.with_problem(goal=replace(recipe.payoff, **means))
