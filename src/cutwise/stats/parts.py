"""One point of the ROC curve, and the area over a part of it."""

from dataclasses import dataclass

import numpy as np

from cutwise.core.arrays import Array, Floats
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.core.wording import methods
from cutwise.stats.inference import Inference
from cutwise.stats.interval import Interval, check_probability, wilson, z_for

DRAWS = 8_000


@dataclass(frozen=True, eq=False)
class Rates:
    """The curve as one rate, `other`, against the `fixed` one, which rises from 0 to 1 while the other falls."""

    over: str
    fixed: Floats
    other: Floats

    @classmethod
    def of(cls, curve: Curve, over: str) -> "Rates":
        if not curve.has_both_classes:
            raise CutwiseError("The ROC curve needs both classes, and this one has one.")
        at = curve.tally.confusion()
        if over == "sensitivity":
            return cls(over, at.sensitivity, at.specificity)
        return cls(over, at.specificity[::-1], at.sensitivity[::-1])

    def in_order(self, pair: tuple[float, float] | Array) -> Array:
        """Something of the positives and of the negatives, with that of the fixed rate's class first."""
        return np.asarray(pair)[:: 1 if self.over == "sensitivity" else -1]

    def at(self, rates: Floats | float) -> Floats:
        """The highest other rate with the fixed one at each of these, by straight lines across ties."""
        end = np.searchsorted(self.fixed, np.asarray(rates) - 1e-12).clip(1, len(self.fixed) - 1)
        width = self.fixed[end] - self.fixed[end - 1]
        along = np.clip((rates - self.fixed[end - 1]) / np.where(width > 0, width, np.inf), 0, 1)
        return np.asarray(self.other[end - 1] + along * (self.other[end] - self.other[end - 1]))

    def area(self, low: float, high: float) -> float:
        return float(-np.diff(self.other) @ self._widths(low, high))

    def _widths(self, low: float, high: float) -> Floats:
        """For each step, the mean over it of how much of the range lies before it."""
        start, end = self.fixed[:-1], self.fixed[1:]
        first, last = np.clip(start, low, high), np.clip(end, low, high)
        swept = (last - first) * ((first + last) / 2 - low) + (high - low) * (
            np.maximum(end, high) - np.maximum(start, high)
        )
        return np.asarray(np.divide(swept, end - start, out=first - low, where=end > start))

    def influences(self, low: float, high: float) -> Floats:
        """What a positive and a negative at each step of the tally add to that area, as shares of their class."""
        middles = (self.other[1:] + self.other[:-1]) / 2
        own, others = np.clip(middles, *self.at(np.array([high, low]))), self._widths(low, high)
        centred = np.array([own - np.diff(self.fixed) @ own, others + np.diff(self.other) @ others])
        return self.in_order(centred)[:, :: 1 if self.over == "sensitivity" else -1]


def _one_of(sensitivity: object, specificity: object, kind: str) -> str:
    if (sensitivity is None) == (specificity is None):
        raise CutwiseError(f"Give one {kind}, of specificity or of sensitivity.")
    return "specificity" if sensitivity is None else "sensitivity"


def roc_point(
    curve: Curve, *, sensitivity: float | None = None, specificity: float | None = None, level: float = 0.95
) -> Interval:
    """The specificity of the population's curve at a `sensitivity`, or the reverse, as papers report it.

    The cut-off that gives that sensitivity is itself uncertain, so this is wider than the interval at a chosen cut-off.
    The positives above it are binomial. Between those two of them, the negatives' share has Jeffreys' posterior.
    """
    profile = Rates.of(curve, _one_of(sensitivity, specificity, "value"))
    rate = sensitivity if sensitivity is not None else specificity or 0.0
    check_probability(profile.over, rate)
    check_probability("level", level)
    inference, rng = Inference(curve), np.random.default_rng(0)
    own, others = profile.in_order(inference.class_sizes())
    own = max(round(own), 1)
    above = rng.binomial(own, rate, DRAWS)
    most, least = profile.at(above / own), np.where(above < own, profile.at((above + 1) / own), 0)
    right = others * (least + rng.random(DRAWS) * (most - least))
    low, high = np.quantile(rng.beta(right + 0.5, others - right + 0.5), [(1 - level) / 2, (1 + level) / 2]).tolist()
    value = float(profile.at(rate))
    return Interval(value, min(low, value), max(high, value), inference.qualified(methods.ORDER_STATISTICS))


def window_around(curve: Curve, over: str, rate: float) -> tuple[float, float]:
    """The range of the fixed rate that the true cut-off may have in these rows."""
    size = Inference(curve).class_sizes()[over == "specificity"]
    low, high = wilson(rate, size, z_for(0.95))
    return float(low), float(high)


@dataclass(frozen=True)
class PartialAuc:
    """The area over a range of specificity or sensitivity, from `low` to `high`.

    `raw` is at most the range's width, `scaled` is that divided by the width, and `mcclish` runs from 0.5 for
    the diagonal to 1 for a perfect score (McClish 1989). The first and the last have intervals.
    """

    over: str
    low: float
    high: float
    raw: float
    scaled: float
    mcclish: float
    interval: Interval
    mcclish_interval: Interval


def partial_auc(
    curve: Curve,
    *,
    specificity: tuple[float, float] | None = None,
    sensitivity: tuple[float, float] | None = None,
) -> PartialAuc:
    """The area over one range, such as specificity=(0.8, 1). The curve is interpolated at its ends."""
    profile = Rates.of(curve, _one_of(sensitivity, specificity, "range, such as (0.8, 1)"))
    low, high = sorted(specificity or sensitivity or ())
    if not 0 <= low < high <= 1:
        raise CutwiseError(f"The range must lie within 0 to 1 and have some width, unlike {low} to {high}.")
    raw, width, inference, tally = profile.area(low, high), high - low, Inference(curve), curve.tally
    squares = np.diff(tally.squares) / tally.sums[:2, -1:].astype(np.float64) ** 2
    variance = float((squares * profile.influences(low, high) ** 2).sum()) * inference.auc_effect() / width**2
    scaled, (own, others) = min(raw / width, 1), profile.in_order(inference.class_sizes())
    # When few rows fall in the range, the variance that they show is too small, so both classes bound the size.
    size = min(scaled * (1 - scaled) / variance, 3 * others) if variance and 0 < scaled < 1 else others
    size = 1 / (1 / size + 1 / (own * width + 1) ** 2)
    ends = [raw, *(width * float(each) for each in wilson(scaled, size, z_for(0.95)))]
    by_chance, method = width * (1 - (low + high) / 2), inference.qualified(methods.FROM_PLACEMENTS)
    standard = [(1 + (each - by_chance) / (width - by_chance)) / 2 for each in ends]
    intervals = (
        Interval(value, min(least, value), max(most, value), method) for value, least, most in (ends, standard)
    )
    return PartialAuc(profile.over, low, high, raw, raw / width, standard[0], *intervals)
