"""Learn a scorecard from training rows: a few steps for each column, and a whole number of points for each step.

The card imitates the curved logistic model, which has already told the real effects from chance. Each column's effect
becomes steps, the columns that best reproduce the model's log odds are selected, and their effects are rounded.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from numbers import Integral, Real
from operator import mul

import numpy as np

from cutwise.core.added import POINTS
from cutwise.core.arrays import Floats, thinned
from cutwise.core.decimals import rounded
from cutwise.core.errors import CutwiseError
from cutwise.core.progress import checkpoint
from cutwise.core.wording.options import option
from cutwise.model.features import Training
from cutwise.model.steps import Evidence, in_groups, in_steps, without_idle_edges
from cutwise.scoring.backend import InMemory, probability
from cutwise.scoring.effects import Category, Steps
from cutwise.scoring.scorers import Card, Model
from cutwise.stats.strata import RiskLine

MOST_POINTS = 100
LEAST_GAIN = 0.1
"""A column must bring the card this much nearer to the full model, in units of deviance."""
SWEEPS = 4
RIDGE = 10.0
"""How firmly a line keeps its own effect when it is fitted again. It is worth about 50 rows."""
UNITS_TRIED = 150
SCALE_WORDS = ("score", "odds", "double")


@dataclass(frozen=True)
class CardForm:
    """The limits of a card. With a lenders' `scale`, a total of "score" has "odds" to 1 against the outcome.

    Those odds double with each further "double" points, so high totals are then safe.
    """

    max_points: int | None = None
    max_features: int | None = None
    scale: Mapping[str, float] | None = None

    def __post_init__(self) -> None:
        for name, limit in (("max_points", self.max_points), ("max_features", self.max_features)):
            if limit is not None and not (isinstance(limit, Integral) and 1 <= limit <= 10**6):
                raise CutwiseError(f"{option(name)} is a whole number from 1 to a million, not {limit!r}.")
        if self.scale is None:
            return
        is_usable = all(isinstance(each, Real) and 0 < each <= 10**6 for each in self.scale.values())
        if set(self.scale) != set(SCALE_WORDS) or not is_usable:
            example = option("scale", dict(zip(SCALE_WORDS, (600, 50, 20), strict=True)))
            raise CutwiseError(
                f"A scale takes three numbers above 0. With {example}, a total of 600 has odds of 50 to 1 against the "
                "outcome, and each further 20 points double those odds."
            )
        if self.max_points is not None:
            raise CutwiseError(f"{option('scale')} and {option('max_points')} each set the size of a point. Give one.")


def learn_card(rows: Training, full: Model, form: CardForm) -> Card:
    """The card that imitates a `full` model of these rows."""
    scoring, features = InMemory(rows), {each.name: each for each in rows.features}
    values = [each.on(scoring) for each in full.features]
    log_odds = full.intercept + np.sum(values, axis=0)
    risks, masses = probability(log_odds), _masses(rows)
    evidence = Evidence(masses * np.maximum(risks * (1 - risks), 1e-3), masses * (rows.is_positive - risks))
    stepped = [
        in_groups(effect, features[effect.column], evidence)
        if isinstance(effect, Category)
        else in_steps(effect, features[effect.column], own, evidence)
        for effect, own in zip(full.features, values, strict=True)
    ]
    columns = np.array([each.on(scoring) for each in stepped]).reshape(len(stepped), len(rows))
    most = min(form.max_features or len(stepped), form.max_points or len(stepped))
    multipliers = _selected(columns, log_odds, evidence.weights, most)
    effects = [_changed(stepped[place], partial(mul, by)) for place, by in multipliers.items()]
    effects = _refitted(effects, scoring, log_odds, evidence.weights)
    positives = masses * rows.is_positive
    if form.scale is None:
        columns = np.array([each.on(scoring) for each in effects])
        lines = _in_points(effects, _best_unit(effects, columns, evidence.weights, form.max_points or MOST_POINTS))
        line = RiskLine.of(scoring.total(0, (each.on(scoring) for each in lines)), positives, masses)
        return Card(POINTS, 0, lines, rounded(line.intercept), rounded(line.slope))
    slope = -math.log(2) / form.scale["double"]
    intercept = -math.log(form.scale["odds"]) - slope * form.scale["score"]
    lines = _in_points(effects, slope)
    line = RiskLine.of(scoring.total(0, (each.on(scoring) for each in lines)), positives, masses, slope)
    return Card(POINTS, round((line.intercept - intercept) / slope), lines, rounded(intercept), rounded(slope), "<=")


def _masses(rows: Training) -> Floats:
    """What each row is worth in independent rows, if a subject's rows say no more than one."""
    weights = np.ones(len(rows)) if rows.weights is None else rows.weights
    masses = weights * weights.sum() / (weights @ weights)
    return np.asarray(masses if rows.subjects is None else masses * len(np.unique(rows.subjects)) / len(rows))


def _selected(columns: Floats, log_odds: Floats, weights: Floats, most: int) -> dict[int, float]:
    """Forward selection: the columns that reproduce the log odds best, each with a multiplier above 0."""
    centred = (columns - np.average(columns, axis=1, weights=weights)[:, None]) * np.sqrt(weights)
    products, pulls = centred @ centred.T + 1e-6 * np.eye(len(columns)), centred @ (log_odds * np.sqrt(weights))
    chosen, explained = dict[int, float](), 0.0
    while len(chosen) < most:
        trials = []
        for place in (each for each in range(len(columns)) if each not in chosen):
            places = [*chosen, place]
            multipliers = np.linalg.solve(products[np.ix_(places, places)], pulls[places])
            if (multipliers > 0).all():
                trials.append(
                    (float(multipliers @ pulls[places]), dict(zip(places, multipliers.tolist(), strict=True)))
                )
        best, multiplied = max(trials, key=lambda trial: trial[0], default=(0, {}))
        if not multiplied or (chosen and best < explained + LEAST_GAIN):
            break
        chosen, explained = multiplied, best
    return chosen


def _refitted(
    effects: Sequence[Steps | Category], rows: InMemory, log_odds: Floats, weights: Floats
) -> list[Steps | Category]:
    """The effects with each line moved toward the full model's log odds, to make up for the columns that were left out.

    A line with few rows hardly moves, and steps that only rise or only fall still do.
    """
    from scipy.optimize import isotonic_regression

    found, columns = list(effects), [each.on(rows) for each in effects]
    lines = [np.unique(each, return_inverse=True) for each in columns]
    gaps = log_odds - np.sum(columns, axis=0)
    for _ in range(SWEEPS):
        checkpoint()
        for place, (values, members) in enumerate(lines):
            gaps = gaps + columns[place]
            gaps -= np.average(gaps - columns[place], weights=weights)
            masses = np.bincount(members, weights)
            moved = (np.bincount(members, weights * gaps) + RIDGE * values) / (masses + RIDGE)
            if isinstance(effects[place], Steps):
                moved = isotonic_regression(moved, weights=masses + RIDGE).x
            found[place] = _changed(effects[place], partial(_moved, values, moved))
            columns[place] = moved[members]
            gaps -= columns[place]
    return found


def _moved(before: Floats, after: Floats, value: float) -> float:
    return float(np.interp(value, before, after))


def _changed(effect: Steps | Category, change: Callable[[float], float]) -> Steps | Category:
    if isinstance(effect, Category):
        levels = {level: change(each) for level, each in effect.levels.items()}
        return Category(effect.column, levels, change(effect.blank or 0), change(effect.other or 0))
    codes = {code: change(each) for code, each in effect.codes.items()}
    return without_idle_edges(
        Steps(effect.column, effect.edges, tuple(map(change, effect.effects)), change(effect.blank), codes)
    )


def _in_points(effects: Sequence[Steps | Category], unit: float) -> tuple[Steps | Category, ...]:
    """The effects in whole units of log odds, from 0 up, without any that round to nothing.

    With a negative unit, the riskiest line of each column has 0 points.
    """

    def in_points(effect: Steps | Category) -> Steps | Category:
        start = (min if unit > 0 else max)(effect.numbers)
        return _changed(effect, lambda value: round((value - start) / unit))

    return tuple(each for each in map(in_points, effects) if any(each.numbers))


def _best_unit(effects: Sequence[Steps | Category], columns: Floats, weights: Floats, most: int) -> float:
    """The log odds of one point: that with which rounding loses least, among those that keep the total in bounds."""
    ranges = np.array([np.ptp(each.numbers) for each in effects])
    if not ranges.any():
        return 1.0
    smallest = ranges.sum() / (most + len(ranges) / 2)
    units = np.append(np.geomspace(smallest, 3 * smallest, UNITS_TRIED), ranges.max())
    units = units[np.rint(ranges / units[:, None]).sum(axis=1) <= most]
    losses = np.zeros(len(units))
    for effect, column in zip(effects, columns, strict=True):
        values, places = np.unique(thinned(column), return_inverse=True)
        heights, masses = values - min(effect.numbers), np.bincount(places, thinned(weights))
        errors = np.rint(heights / units[:, None]) * units[:, None] - heights
        losses += (errors - np.average(errors, axis=1, weights=masses)[:, None]) ** 2 @ masses
    return float(units[np.argmin(losses)])
