"""The cut-offs at which a handle on the page can stop, and the tally in which the script counts any cut-off."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.curve import Curve
from cutwise.core.decimals import round_step
from cutwise.core.table import Table
from cutwise.core.tally import Tally
from cutwise.core.text import as_level
from cutwise.render.plot.scale import ScoreScale
from cutwise.render.plot.trace import MOST_POINTS, Trace
from cutwise.study import Choice

MOST_SCORES = 20_000
LEADING_DIGITS = {8: (1, 1.5, 2, 2.5, 3, 3.5, 4, 4.5, 5, 6, 7, 8, 9), 30: (1, 2, 5), math.inf: (1,)}
"""The round values on a logarithmic scale, by the most powers of ten that the scale spans."""
FLOAT_FORMATS = {"float32": (23, -126), "float16": (10, -14), "bfloat16": (7, -126)}
"""The bits after the point, and the least exponent, of each narrow type."""


@dataclass(frozen=True, eq=False)
class Stops:
    """From the lowest cut-off up: the curve's points, round values, and every cut-off that the page quotes.

    Keys and buttons step through the `fine` round ones, and a handle is drawn to the `coarse`.
    """

    choice: Choice
    trace: Trace
    coarse: set[float]
    fine: set[float]

    @classmethod
    def of(cls, choice: Choice, quoted: Iterable[float | None]) -> "Stops":
        quoted = set(quoted)
        curve = choice.curve
        points = choice.points(max(MOST_POINTS * 2 // 3 - len(quoted), MOST_POINTS // 4))
        coarse = set(curve.round_cutoffs().tolist())
        fine = set(_round_values(curve))
        wanted = {*points.cutoffs[1:].tolist(), *coarse, *fine, *(each for each in quoted if each is not None)}
        ordered = sorted((each for each in wanted if math.isfinite(each)), key=lambda each: -curve.subject.sign * each)
        table = curve.table(ordered, prevalence=choice.prevalence)
        table = points[:1].including(table)[:: -curve.subject.sign]
        return cls(choice, Trace.of(curve, table), coarse, fine)

    @property
    def table(self) -> Table:
        return self.trace.table

    def row_of(self, cutoff: float | None) -> int:
        cutoffs = self.table.cutoffs
        return int(np.argmax(np.isnan(cutoffs) if cutoff is None else cutoffs == cutoff))

    @property
    def names(self) -> list[str]:
        return [as_level(cutoff, self.table.subject.levels) for cutoff, _ in self.table]

    def tally(self, has_room: bool) -> Tally:
        """Every distinct score if the page has room. Otherwise an outline, exact at the stops and at round values."""
        curve = self.choice.curve
        cutoffs = [cutoff for cutoff, _ in self.table]
        if not curve.is_complete:
            return curve.landmarks(2, cutoffs)
        if has_room and len(curve.tally) <= MOST_SCORES:
            return curve.tally
        return curve.landmarks(2, [*cutoffs, *_tenths_between(sorted(self.fine))])

    def for_script(self, has_room: bool) -> dict[str, Any]:
        curve = self.choice.curve
        return {
            "sign": curve.subject.sign,
            "narrow": FLOAT_FORMATS.get(curve.subject.width),
            "names": self.names,
            "cutoffs": [cutoff for cutoff, _ in self.table],
            "coarse": self._rows_of(self.coarse),
            "fine": self._rows_of(self.fine),
            "tally": _steps_for_script(curve, self.tally(has_room)),
        }

    def _rows_of(self, cutoffs: set[float]) -> list[int]:
        return np.flatnonzero(np.isin(self.table.cutoffs, list(cutoffs))).tolist()


def _round_values(curve: Curve) -> list[float]:
    """Up to about a hundred that span the scores, such as 0.31 and 0.32, or on a logarithmic scale 0.09 and 0.1."""
    scale = ScoreScale.of(curve)
    if not scale.is_log:
        step = 1 if scale.is_whole else round_step(0, float(np.diff(curve.grid())[0]))
        return list(curve.grid(step).tolist())
    leads = next(leads for most, leads in LEADING_DIGITS.items() if len(scale.powers) <= most)
    values = scale.multiples_of_powers(leads)
    return list(values[(scale.low <= values) & (values <= scale.high)].tolist())


def _tenths_between(values: list[float]) -> Floats:
    ends = np.array(values)
    tenths = np.linspace(ends[:-1], ends[1:], 10, endpoint=False).ravel()
    return np.array([float(f"{each:.14g}") for each in tenths])


def _steps_for_script(curve: Curve, tally: Tally) -> dict[str, Any]:
    """Each step's lowest signed score and its counts; and by its place, the highest score of a step with several."""
    wide = np.flatnonzero(tally.wide)
    positives, negatives = tally.steps[:2].tolist()
    return {
        "low": curve.as_decimals(tally.low).tolist(),
        "high": dict(zip(wide.tolist(), curve.as_decimals(tally.high[wide]).tolist(), strict=True)),
        "positives": positives,
        "negatives": negatives,
        "people": None if tally.people is None else tally.people.tolist(),
    }
