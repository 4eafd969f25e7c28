"""A fitted model's coefficients, as a paper reports them."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from cutwise.core.arrays import Floats, thinned
from cutwise.core.text import exactly
from cutwise.core.wording.methods import WALD
from cutwise.model.bases import BLANK_NAME, CategoryBasis, NumberBasis
from cutwise.model.features import Training
from cutwise.model.learning import INTERCEPT, Learned, inflatable
from cutwise.scoring.backend import InMemory
from cutwise.scoring.effects import Bends, Category, Slope
from cutwise.scoring.scorers import Model
from cutwise.stats.interval import Interval, z_for


@dataclass(frozen=True)
class OddsRatio:
    """A term's odds `ratio`, under a `name` that says what step it is for."""

    name: str
    ratio: Interval
    p: float


@dataclass(frozen=True)
class Term:
    """A coefficient in its feature's own units. `low` and `high` bound the odds ratio with 95% confidence.

    A term that is penalised or `shrunk` has no standard error, interval or p-value, and the intercept has no VIF.
    """

    name: str
    estimate: float
    odds_ratio: float
    vif: float | None = None
    std_error: float | None = None
    low: float | None = None
    high: float | None = None
    p: float | None = None
    feature: str | None = None
    shrunk: bool = False
    step: float | None = None
    """For a number, a round change of about one standard deviation."""
    reference: str | None = None
    """For a level of a category, the level that it is compared with."""

    @property
    def for_its_step(self) -> OddsRatio | None:
        """The odds ratio for that step, if the term has an interval."""
        if self.low is None or self.high is None or self.p is None:
            return None
        with np.errstate(over="ignore"):
            value, low, high = np.power([self.odds_ratio, self.low, self.high], self.step or 1).tolist()
        name = self.name if self.step is None else f"{self.name}, per {exactly(self.step)}"
        name += "" if self.reference is None else f", against {self.reference}"
        return OddsRatio(name, Interval(value, low, high, WALD), self.p)

    def with_error(self, error: float, freedom: int | None) -> "Term":
        """With clusters the reference is Student's t on that many degrees of `freedom`, and else the normal."""
        reach, p = z_for(0.95) * error, math.erfc(abs(self.estimate) / error / math.sqrt(2))
        if freedom:
            from scipy.special import stdtr, stdtrit

            reach, p = float(stdtrit(freedom, 0.975)) * error, 2 * float(stdtr(freedom, -abs(self.estimate) / error))
        p = max(p, 1e-300)
        return replace(self, std_error=error, low=odds(self.estimate - reach), high=odds(self.estimate + reach), p=p)


def odds(log_odds: float) -> float:
    return math.exp(log_odds) if log_odds < 709 else math.inf


def terms_of(learned: Learned, model: Model, rows: Training) -> Iterator[Term]:
    """The intercept, then each feature's terms. A number that bends has a slope for each piece."""
    estimate, columns = learned.estimate, learned.columns
    freedom = None if rows.subjects is None else int(rows.subjects.max())
    has_vif = inflatable(columns, estimate.active)
    vifs = dict(
        zip(np.flatnonzero(has_vif), learned.likelihood.matrix.inflation(has_vif).diagonal().tolist(), strict=True)
    )
    has_error = estimate.active & ~estimate.separating & (estimate.ridges == 0)
    bends = {each.column: each for each in model.features if isinstance(each, Bends)}

    references = {each.name: each.reference for each in learned.bases if isinstance(each, CategoryBasis)}
    units, to_intercept = np.ones(len(columns)), np.eye(1, len(columns))[0]
    for basis, place in learned.places():
        if isinstance(basis, NumberBasis):
            units[place.start], to_intercept[place.start] = basis.scale, -basis.centre / basis.scale
    intercept = Term(INTERCEPT.name, model.intercept, odds(model.intercept))
    if has_error[1:].any():
        intercept = intercept.with_error(math.sqrt(to_intercept @ estimate.covariance @ to_intercept), freedom)
    yield intercept

    for place in np.flatnonzero(estimate.active)[1:]:
        column = columns[place]
        if column.kind == "slope" and column.feature in bends:
            for low, high, slope in bends[column.feature].pieces:
                name = f"{column.name} from {exactly(low)} to {exactly(high)}"
                yield Term(name, slope, odds(slope), feature=column.feature, shrunk=True)
        elif column.kind != "ramp":
            value = float(estimate.coefficients[place] / units[place])
            term = Term(column.name, value, odds(value), vifs.get(place), feature=column.feature)
            step = _round_step(rows.numbers(column.feature), units[place] / 2) if column.kind == "slope" else None
            term = replace(term, shrunk=column.pool is not None, step=step, reference=references.get(column.feature))
            error = math.sqrt(max(estimate.covariance[place, place], 0)) / units[place]
            yield term.with_error(float(error), freedom) if has_error[place] and error else term


def _round_step(values: Floats, deviation: float) -> float | None:
    """The nearest of 1, 2 and 5 times a power of ten. Whole numbers step by at least 1, and 0 or 1 has no step."""
    values = thinned(values[np.isfinite(values)])
    if np.isin(values, (0, 1)).all():
        return None
    steps = [float(f"{lead}e{math.floor(math.log10(deviation))}") for lead in (1, 2, 5, 10)]
    return max(min(steps, key=lambda step: abs(math.log(step / deviation))), float(not (values % 1).any()))


@dataclass(frozen=True)
class Shape:
    """What a feature adds to the log odds at each of its `places`, which are levels or numbers, and if `blank`.

    `spread` is the standard deviation of what it adds over the training rows.
    """

    feature: str
    places: tuple[str, ...] | tuple[float, ...]
    log_odds: tuple[float, ...]
    blank: float | None
    spread: float


def shapes_of(model: Model, rows: Training) -> Iterator[Shape]:
    features = {feature.name: feature for feature in rows.features}
    for effect in model.features:
        feature, spread = features[effect.column], float(effect.on(InMemory(rows)).std())
        blank = None if feature.present.all() else effect.blank
        if isinstance(effect, Category):
            levels = effect.levels | ({} if blank is None else {BLANK_NAME: blank})
            yield Shape(effect.column, tuple(levels), tuple(levels.values()), blank, spread)
        elif isinstance(effect, Bends):
            yield Shape(effect.column, effect.knots, effect.effects, blank, spread)
        elif isinstance(effect, Slope):
            numbers = feature.values[feature.measured]
            ends = float(numbers.min()), float(numbers.max())
            at_start = effect.coefficient * ends[0]
            rises = 0.0, effect.coefficient * ends[1] - at_start
            yield Shape(effect.column, ends, rises, None if blank is None else blank - at_start, spread)
