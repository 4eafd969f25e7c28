"""Choosing two cut-offs on a curve, with the rows between them sent to review."""

from contextlib import suppress
from dataclasses import replace

import numpy as np

from cutwise.core.arrays import Bools, Floats
from cutwise.core.curve import Curve
from cutwise.core.errors import UnattainableError
from cutwise.core.goals import find_goal
from cutwise.core.metrics import Confusion
from cutwise.core.tally import Tally
from cutwise.core.zones import ZoneProblem, best_pair
from cutwise.scoring.amounts import Amounts
from cutwise.stats.smoothing import smoothed
from cutwise.study.recipe import Recipe

MOST_STEPS = 20_000
"""A curve with more steps is searched at a few thousand of them, among which are the best for each limit alone."""
SLIGHT = 1e-6


def two_cutoffs(curve: Curve, recipe: Recipe, held_out: Curve | None = None) -> tuple[float | None, float | None]:
    """The cut-offs that rule out and rule in. A guarantee is tested on the `held_out` curve, if there is one."""
    sides, grid = recipe.criteria_by_side(), recipe.criterion.grid(curve)
    if grid is None:
        tally = curve.tally if curve.is_complete and len(curve.tally) <= MOST_STEPS else _landmarks(curve, recipe)
        cutoffs, splits = np.append(np.nan, curve.subject.sign * tally.low), np.arange(len(tally) + 1)
    else:
        cutoffs = grid.cutoffs
        tally = curve.landmarks(4096, cutoffs[~np.isnan(cutoffs)].tolist())
        splits = tally.splits(curve.signed_or_nobody(cutoffs))
    may_pass, may_flag = (side.allowed(curve, cutoffs, held_out) for side in sides)
    at = tally.confusion(splits, recipe.prevalence)
    smooth = (
        smoothed(tally).confusion(splits, recipe.prevalence) if recipe.criterion.smooth and not recipe.sides else at
    )
    pair = pair_among(recipe, at, may_pass, may_flag, smooth)
    if pair is None:
        for side in sides:
            side.solve(held_out or curve)  # This names a limit that cannot be met even by itself.
        raise UnattainableError(f"No two cut-offs meet {' and '.join(map(str, recipe.limits))} together. Relax one.")
    places = np.array(pair[::-1])
    low, high = (cutoff for cutoff, _ in (curve.rows(tally, places) if grid is None else grid[places]))
    return low, high


def pair_among(
    recipe: Recipe, at: Confusion, may_pass: Bools, may_flag: Bools, smooth: Confusion
) -> tuple[int, int] | None:
    """The places, among the counts `at` some cut-offs, at which the flags and the reviews best end."""
    at, smooth = at.population, smooth.population
    if problem := _by_costs(recipe, float(at.total[0])):
        of_flags, of_reviews = problem.terms(smooth.tp, smooth.fp)
    else:
        # Each side decides as many of its own class as its minimum allows, with the fewest of the other class.
        of_flags, of_reviews = at.tp - SLIGHT * at.fp, SLIGHT * at.tp - at.fp
    terms = np.where(may_flag, of_flags, -np.inf), np.where(may_pass, of_reviews, -np.inf)
    return best_pair(at.flagged, *terms, *recipe.reviews_allowed(float(at.total[0])))


def _by_costs(recipe: Recipe, total: float) -> ZoneProblem | None:
    if recipe.payoff is None or recipe.payoff.review is None:
        return None
    return ZoneProblem(*Amounts.of(recipe.payoff).stakes(), recipe.reviews_allowed(total)[1])


def _landmarks(curve: Curve, recipe: Recipe) -> Tally:
    def restated(tally: Tally) -> Tally:
        at = tally.confusion(prevalence=recipe.prevalence).population
        return Tally(tally.high, tally.low, np.array([at.tp, at.fp]))

    cutoffs: list[float | None] = []
    if problem := _by_costs(recipe, curve.positives + curve.negatives):
        tally = curve.zoomed(lambda tally: problem.promising(restated(tally)))
        cutoffs += [cutoff for cutoff, _ in curve.rows(tally, np.array(problem.best(restated(tally))))]
    for side in (each for each in recipe.criteria_by_side() if each.problem.limits):
        for goal in map(find_goal, ("sensitivity", "specificity")):
            with suppress(UnattainableError):
                cutoffs.append(replace(side, problem=replace(side.problem, goal=goal)).solve(curve).cutoff)
    return curve.landmarks(4096, cutoffs)


def pairs_of_halves(recipe: Recipe, halves: Confusion, is_candidate: Bools) -> Floats:
    """The splits of the flags and of the reviews on each of many resampled tallies; -1 where none meets the limits."""
    may_pass, may_flag = (side.problem.allows(halves) & is_candidate for side in recipe.criteria_by_side())
    halves = halves.population
    pairs = (pair_among(recipe, halves[at], may_pass[at], may_flag[at], halves[at]) for at in range(len(may_pass)))
    return np.array([pair or (-1, -1) for pair in pairs])
