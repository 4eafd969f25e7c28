"""The axis along which scores and cut-offs lie: linear, or logarithmic where they are piled at one end."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from matplotlib.axes import Axes
from matplotlib.scale import LinearScale, LogScale, ScaleBase, SymmetricalLogScale
from matplotlib.ticker import NullLocator

from cutwise.core.arrays import Floats
from cutwise.core.curve import Curve
from cutwise.core.decimals import grid, round_step, shortest_between
from cutwise.core.errors import CutwiseError
from cutwise.core.wording.options import option
from cutwise.render.plot.lettering import ems

MOST_WHOLE_VALUES = 40
LARGEST_DRAWN = 1e305
TICK_ROOM = 22
"""The ems that the ticks' labels share."""


@dataclass(frozen=True)
class ScoreScale:
    """Scores from `low` to `high`. A logarithmic scale that has to reach zero is linear within `linear_to`."""

    low: float
    high: float
    is_whole: bool = False
    is_log: bool = False
    linear_to: float = 0

    @classmethod
    def of(cls, curve: Curve) -> "ScoreScale":
        low, high = curve.score_range
        if max(-low, high) > LARGEST_DRAWN:
            raise CutwiseError(
                f"A score of {max(low, high, key=abs):g} is too large to draw. If that number stands for a missing "
                f"score, name it in {option('missing')}."
            )
        outline = curve.outline
        if low == high:
            reach = abs(low) / 2 or 0.5
            return cls(0, 1) if 0 <= low <= 1 else cls(low - reach, high + reach)
        if high - low <= MOST_WHOLE_VALUES and not outline.wide.any() and not (outline.high % 1).any():
            return cls(low, high, is_whole=True)
        linear = cls(0, 1) if low >= 0 and 0.5 <= high <= 1 else cls(low, high)

        # Each class counts for half, so that a rare one is not squeezed out of sight.
        passed = (outline.tp[1:] / outline.positives + outline.fp[1:] / outline.negatives) / 2
        marks = curve.subject.sign * outline.low[np.searchsorted(passed, np.linspace(0.02, 0.98, 49))]
        quartiles, sizes = marks[[12, 36]], np.abs(marks[marks != 0])
        if not len(sizes):
            return linear
        least = 10.0 ** math.floor(math.log10(max(sizes.min(), max(high, -low) / 1e100, 1e-300)))
        log = cls(low, high, is_log=True, linear_to=0 if low > least / 100 else least)
        plain, spread = (float(np.ptp(each.place(quartiles))) for each in (linear, log))
        return log if plain < (0.2 if low >= 0 else 0.05) and spread > 2 * plain else linear

    @property
    def _scale(self) -> ScaleBase:
        if not self.is_log:
            return LinearScale(None)
        return SymmetricalLogScale(None, linthresh=self.linear_to) if self.linear_to else LogScale(None)

    def place(self, scores: Floats) -> Floats:
        """From 0 at `low` to 1 at `high`."""
        placed = self._scale.get_transform().transform(np.append(scores, [self.low, self.high]))
        return np.asarray((placed[:-2] - placed[-2]) / (placed[-1] - placed[-2]))

    def score_at(self, places: Floats) -> Floats:
        transform = self._scale.get_transform()
        low, high = transform.transform(np.array([self.low, self.high]))
        return np.asarray(transform.inverted().transform(low + places * (high - low)))

    @property
    def limits(self) -> tuple[float, float]:
        if self.is_whole:
            return self.low - 1, self.high + 1
        low, high = self.score_at(np.array([-0.03, 1.03])).tolist()
        return low, high

    def bin_edges(self, count: int, cutoff: float) -> Floats:
        """About `count` bins. They are round where they can be, as rounded scores would fill others unevenly."""
        if self.is_whole:
            return np.arange(self.low - 0.5, self.high + 1)
        if self.is_log:
            shift = self.place(np.array([cutoff]))[0] * count % 1
            inner = (np.arange(count) + shift) / count
            return self.score_at(np.concatenate([[0], inner[np.abs(inner - 0.5) < 0.5 - 0.4 / count], [1]]))
        step = round_step(0, (self.high - self.low) * 10 / count)
        return grid(self.low, self.high, step)

    def apply(self, ax: Axes) -> None:
        ax.set_xscale(self._scale)
        ticks, labels = self._ticks()
        ax.set_xticks(ticks, labels)
        ax.xaxis.set_minor_locator(NullLocator())
        ax.set_xlim(self.limits)

    def _ticks(self) -> tuple[Floats, list[str]]:
        """The most round values whose labels stay apart."""
        low, high = (self.low, self.high) if self.is_whole else self.limits
        for ticks in self._rounds():
            ticks = np.unique(ticks[(low <= ticks) & (ticks <= high)])
            labels = [short_number(tick) for tick in ticks]
            widths = np.array([ems(label) for label in labels])
            if (np.diff(self.place(ticks)) * TICK_ROOM >= (widths[1:] + widths[:-1]) / 2 + 0.9).all():
                break
        if len(ticks) < 2:
            # Scores that differ only in their last digits leave room for two labels at most.
            ticks = self.score_at(np.array([0.2, 0.8]))
            ticks = shortest_between(ticks - np.ptp(ticks) / 20, ticks + np.ptp(ticks) / 20)
            labels = [short_number(tick) for tick in ticks]
        return ticks, labels

    def _rounds(self) -> list[Floats]:
        if not self.is_log:
            steps = (round_step(0, (self.high - self.low) * factor) for factor in (0.7, 1, 2, 3, 5, 10))
            return [grid(self.low, self.high, max(step, 1) if self.is_whole else step) for step in steps]
        choices = [((1, 2, 5), 1), ((1, 3), 1), *(((1,), stride) for stride in (1, 2, 3, 5, 10, 30, 100, 300))]
        return [self.multiples_of_powers(leads, stride) for leads, stride in choices]

    @property
    def powers(self) -> range:
        """The powers of ten that a logarithmic scale spans."""
        first = math.floor(math.log10(self.linear_to or self.low))
        last = math.ceil(math.log10(max(self.high, -self.low)))
        return range(first, last + 1)

    def multiples_of_powers(self, leads: Sequence[float], stride: int = 1) -> Floats:
        """Zero, and with either sign each of the `leads` times every `stride`th of those powers."""
        sizes = np.array([float(f"{lead}e{power}") for lead in leads for power in self.powers[stride - 1 :: stride]])
        return np.concatenate([-sizes, [0], sizes])


def short_number(value: float) -> str:
    """A round number in few letters: 250, 40k, 1.5M, 0.002, 1e-7."""
    for unit, suffix in ((1e9, "bn"), (1e6, "M"), (1e3, "k")):
        if max(unit, 1e4) <= abs(value) < unit * 1000 and float(f"{value:.4g}") == value:
            return f"{value / unit:g}{suffix}".replace("-", "\N{MINUS SIGN}")
    digits, _, power = (f"{value + 0:.15g}" if float(f"{value:g}") != value else f"{value + 0:g}").partition("e")
    return (f"{digits}e{int(power)}" if power else digits).replace("-", "\N{MINUS SIGN}")
