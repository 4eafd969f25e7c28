"""What a rule's columns looked like when it was made, so that one which has changed its meaning can be told."""

import math
from decimal import ROUND_CEILING, ROUND_FLOOR, Context

import numpy as np

from cutwise.core.arrays import Bools, Floats, thinned
from cutwise.core.curve import Curve
from cutwise.scoring.backend import InMemory, Values
from cutwise.scoring.effects import Category, Effect, measurements
from cutwise.scoring.stored import Share, Stored

OTHER_SCALE = 8
"""Values this many times their typical size, or as small, are on another scale. Years and months differ by 12."""
FAR_WIDTHS = 10
ROOM = 2


class Usual(Stored, frozen=True):
    """Bounds that hold every number of a column, with room to spare. None but 0 is nearer to 0 than `smallest`.

    Where all were whole, no fraction is nearer to 0 than `smallest_fraction`, as months turned into years would be.
    """

    low: float
    high: float
    smallest: float
    smallest_fraction: float = 0

    @classmethod
    def of(cls, values: Floats) -> "Usual | None":
        """None if no value tells the scale."""
        values = values[np.isfinite(values) & (values != 0)]
        if not len(values):
            return None
        first, last, sizes = float(values.min()), float(values.max()), np.abs(values)
        typical = float(np.median(thinned(sizes)))
        largest = max(OTHER_SCALE * typical, ROOM * float(sizes.max()))
        reach = FAR_WIDTHS * (last - first) or math.inf
        low = max(first - reach, -largest if first < 0 else 0)
        high = min(last + reach, largest if last > 0 else 0)
        smallest = min(typical / OTHER_SCALE, float(sizes.min()) / ROOM)
        fraction = 0 if (values != np.rint(values)).any() else 2 * typical / OTHER_SCALE
        floors = (_two_digits(each, ROUND_FLOOR) for each in (smallest, fraction))
        return cls(_two_digits(low, ROUND_FLOOR), _two_digits(high, ROUND_CEILING), *floors)

    def excludes(self, values: Values) -> Values:
        """Which values are out of bounds, for an array or an engine's expression."""
        outside = (values < self.low) | (values > self.high)
        if self.smallest_fraction:
            outside |= (values > 0) & (values < self.smallest_fraction) & (values % 1 != 0)
        return (outside | ((values > -self.smallest) & (values < self.smallest))) & (values != 0)


class Profile(Stored, frozen=True, omit_defaults=True):
    """The shares of a column's rows that were `blank`, or had a level that the model does not list.

    A model's feature has the mean `effect` that it added to the log odds, and a number its own `mean` and `median`.
    In a model of an action's effect, `effect` is for the untreated.
    """

    blank: Share
    unlisted: Share = 0
    usual: Usual | None = None
    effect: float | None = None
    mean: float | None = None
    median: float | None = None
    effect_if_treated: float | None = None

    @property
    def typical(self) -> float | None:
        """A number's median, or its mean where only that is known."""
        return self.mean if self.median is None else self.median

    def mixed(self, other: "Profile", share: float) -> "Profile":
        """The profile of rows of which this `share` are like these, and the rest like the `other`."""

        def mix(own: float, others: float, digits: int) -> float:
            return float(f"{share * own + (1 - share) * others:.{digits}g}")

        shares = mix(self.blank, other.blank, 2), mix(self.unlisted, other.unlisted, 2)
        means = [each for each in (self.mean, other.mean) if each is not None]
        mean = mix(means[0], means[-1], 4) if means else None
        return Profile(*shares, self.usual, mix(self.effect or 0, other.effect or 0, 6), mean, self.median)


def profile_of(feature: Effect, rows: InMemory, among: Bools, blank: float, usual: Usual | None) -> Profile:
    """The profile of one of a model's features on some of its training rows."""
    effect = float(feature.on(rows)[among].mean())
    if isinstance(feature, Category):
        return Profile(blank, float((feature.gaps().on(rows)[among] == Category.UNLISTED).mean()), effect=effect)
    numbers = measurements(feature, rows)[among]
    mean = None if np.isnan(numbers).all() else float(np.nanmean(numbers))
    return Profile(blank, usual=usual, effect=effect, mean=mean)


def profile_of_scores(curve: Curve) -> Profile:
    """The profile of a curve's own scores. Any probability is usual among probabilities."""
    subject, tally = curve.subject, curve.outline
    unscored = subject.left_out.positives + subject.left_out.negatives
    usual = Usual.of(subject.sign * np.append(tally.low, tally.high))
    low, high = curve.score_range
    if low >= 0 and high <= 1:
        usual = Usual(0, max(2 * high, 1), 0)
    return Profile(_share(unscored / (unscored + subject.rows)), usual=usual)


def _two_digits(value: float, rounding: str) -> float:
    return float(Context(prec=2, rounding=rounding).create_decimal(repr(min(max(value, -1e308), 1e308)))) + 0.0


def _share(share: float) -> float:
    return float(f"{share:.2g}")
