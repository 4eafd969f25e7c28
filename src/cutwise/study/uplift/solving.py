"""Where to cut a ranking of an experiment's rows, so that acting on those above the cut gains most.

A score of the user's own is cut where the measured gain is highest. A model of the effect is cut where the effect that
it predicts just pays for the action, which is steadier than the noisy peak of the measured gain.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cutwise.core.arrays import Floats, Ints
from cutwise.core.curve import Curve
from cutwise.core.errors import UnattainableError
from cutwise.core.goals import ROUNDING
from cutwise.core.sample import Sample
from cutwise.core.segments import BLANK
from cutwise.core.sorting import steps_of_rows
from cutwise.rule.gain import stakes_of
from cutwise.rule.policies import FAR, ActionGain, Cutoff, Everyone, PerSegment, Policy
from cutwise.scoring.amounts import ActionValues
from cutwise.stats.interval import bisected
from cutwise.stats.uplift import Stakes
from cutwise.study.recipe import Recipe
from cutwise.study.rows import LoadedRows
from cutwise.study.solving import given_policy


@dataclass(frozen=True, eq=False)
class Candidates:
    """The `splits` of a curve at which it may be cut, with the rows that each flags and what acting on those gains."""

    curve: Curve
    splits: Ints
    sizes: Floats
    gains: Floats
    grid: Floats | None
    break_even: float | None = None
    """For a model, the effect that just pays for the action."""

    @classmethod
    def of(cls, recipe: Recipe, sample: Sample, running_gains: Callable[[Ints], Floats]) -> "Candidates":
        curve, steps = Curve.of(sample), steps_of_rows(sample)
        grid = recipe.criterion.grid(curve)
        splits = np.arange(len(curve.tally) + 1)
        splits = splits if grid is None else curve.tally.splits(curve.signed_or_nobody(grid.cutoffs))
        sizes = np.append(0, np.cumsum(np.bincount(steps, sample.people)))[splits]
        gains = np.nan_to_num(running_gains(steps), nan=-np.inf)[splits]
        return cls(curve, splits, sizes, gains, None if grid is None else grid.cutoffs)

    def cutoff(self, place: int) -> float | None:
        cutoffs = self.curve.rows(self.curve.tally, self.splits[[place]]).cutoffs
        cutoff = cutoffs.item() if self.grid is None else self.grid[place].item()
        if np.isnan(cutoff):
            return None
        if self.break_even is not None and self.grid is None:
            # In a gap between the effects, the roundest cut-off may lie where the action does not pay.
            sign, rounded = self.curve.subject.sign, float(f"{self.break_even:.4g}")
            if sign * cutoff < sign * rounded <= self.curve.tally.low[self.splits[place] - 1]:
                return rounded
        return float(cutoff)

    def best(self, recipe: Recipe) -> int:
        """The place of the highest gain within the limits."""
        least, most = recipe.flags_allowed(self.sizes[-1])
        allowed = (self.sizes >= least * (1 - ROUNDING)) & (self.sizes <= most * (1 + ROUNDING))
        gains = np.where(allowed, self.gains, -np.inf)
        if gains.max() == -np.inf:
            raise _unattainable(recipe)
        return int(gains.argmax())


def solve(recipe: Recipe, rows: LoadedRows, values: ActionValues) -> Policy:
    """The policy that a recipe makes of an experiment's rows."""
    if recipe.given:
        return given_policy(recipe, rows.curve)
    if rows.scorer.adds_scores and values.columns and not (recipe.per or recipe.criterion.step):
        return _by_expected_gain(recipe, rows, values)
    candidates = _candidates(recipe, rows, values)
    place = candidates.best(recipe)
    if recipe.per:
        return _by_segment(recipe, rows, values, candidates.cutoff(place))
    return Everyone() if candidates.splits[place] == len(candidates.curve.tally) else Cutoff(candidates.cutoff(place))


def _summing(gains: Floats) -> Callable[[Ints], Floats]:
    return lambda steps: np.append(0, np.cumsum(np.bincount(steps, gains)))


def _candidates(recipe: Recipe, rows: LoadedRows, values: ActionValues) -> Candidates:
    stakes = stakes_of(rows.sample, rows.backend, values)
    if not rows.scorer.adds_scores:
        return Candidates.of(recipe, rows.sample, stakes.running_gains)
    predicted = rows.sample.people * (rows.measure * stakes.outcome + stakes.action)
    break_even = None if values.columns or not stakes.outcome[0] else float(-stakes.action[0] / stakes.outcome[0])
    return replace(Candidates.of(recipe, rows.sample, _summing(predicted)), break_even=break_even)


def _by_expected_gain(recipe: Recipe, rows: LoadedRows, values: ActionValues) -> ActionGain:
    policy = ActionGain(values)
    gains, people = policy.priority(rows.scorer, rows.backend, rows.measure), rows.sample.people
    least, most = recipe.flags_allowed(people.sum())
    if least <= people @ rows.flags(policy) <= most:
        return policy
    candidates = Candidates.of(recipe, rows.sample.ranked_by(gains), _summing(people * gains))
    cutoff = candidates.cutoff(candidates.best(recipe))
    return ActionGain(values, FAR if cutoff is None else cutoff)


def _by_segment(recipe: Recipe, rows: LoadedRows, values: ActionValues, common: float | None) -> PerSegment:
    parts = {name: _candidates(recipe, part, values) for name, part in rows.by_segment().items()}
    places = _sharing(recipe, list(parts.values()))
    cutoffs = {name: each.cutoff(place) for (name, each), place in zip(parts.items(), places, strict=True)}
    blank = cutoffs.pop(BLANK, common)
    return PerSegment(rows.segments.column or "", cutoffs, blank, common)


def _sharing(recipe: Recipe, parts: Sequence[Candidates]) -> list[int]:
    """Each segment's best place.

    To meet a limit on all their flags, every action is charged a price until it is met.
    """

    def places(price: float) -> list[int]:
        return [int(np.argmax(each.gains - price * each.sizes)) for each in parts]

    def size(price: float) -> float:
        return float(sum(each.sizes[place] for each, place in zip(parts, places(price), strict=True)))

    least, most = recipe.flags_allowed(sum(each.sizes[-1] for each in parts))
    dear = 4 * max(np.ptp(each.gains[np.isfinite(each.gains)]) for each in parts) + 1
    price = 0.0
    if size(0) > most:
        price = bisected(lambda price: size(price) <= most, dear, 0)
    elif size(0) < least:
        price = bisected(lambda price: size(price) >= least, -dear, 0)
    if not least <= size(price) <= most:
        raise _unattainable(recipe)
    return places(price)


def flags_by_risk(recipe: Recipe, stakes: Stakes, risks: Floats) -> Floats:
    """The rows to act on if the action moved every row that is positive without it, as a rule by risk assumes."""
    sample, controls = stakes.sample.ranked_by(risks), stakes.groups[1]
    at_stake = controls * sample.is_positive * np.abs(stakes.outcome) + controls * stakes.action
    unstepped = replace(recipe, criterion=replace(recipe.criterion, step=None))
    candidates = Candidates.of(unstepped, sample, _summing(at_stake))
    return np.asarray(steps_of_rows(sample) < candidates.best(recipe)) * 1.0


def _unattainable(recipe: Recipe) -> UnattainableError:
    return UnattainableError(f"No cut-off meets {' and '.join(map(str, recipe.limits))}. Relax a limit.")
