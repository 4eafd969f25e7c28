"""The cut-offs at which a handle on the page can stop."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.decimals import round_step
from cutwise.core.table import Table
from cutwise.core.text import as_level
from cutwise.render.plot.trace import MOST_POINTS, Trace
from cutwise.study import Choice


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
        curve, points = choice.curve, choice.points(max(MOST_POINTS * 2 // 3 - len(quoted), MOST_POINTS // 4))
        scale, coarse = Trace.of(curve, points).scale, set(curve.round_cutoffs().tolist())
        if scale.is_whole:
            fine = curve.grid(1)
        elif scale.is_log:
            fine = np.array([float(f"{each:.2g}") for each in scale.score_at(np.linspace(0, 1, 60))])
        else:
            fine = curve.grid(round_step(0, float(np.diff(curve.grid())[0])))
        wanted = {*points.cutoffs[1:].tolist(), *coarse, *fine.tolist(), *(each for each in quoted if each is not None)}
        ordered = sorted((each for each in wanted if math.isfinite(each)), key=lambda each: -curve.subject.sign * each)
        table = curve.table(ordered, prevalence=choice.prevalence)
        table = points[:1].including(table)[:: -curve.subject.sign]
        return cls(choice, Trace.of(curve, table), coarse, {*coarse, *fine.tolist()})

    @property
    def table(self) -> Table:
        return self.trace.table

    def row_of(self, cutoff: float | None) -> int:
        cutoffs = self.table.cutoffs
        return int(np.argmax(np.isnan(cutoffs) if cutoff is None else cutoffs == cutoff))

    @property
    def names(self) -> list[str]:
        return [as_level(cutoff, self.table.subject.levels) for cutoff, _ in self.table]

    @property
    def for_script(self) -> dict[str, Any]:
        trace, cutoffs = self.trace, self.table.cutoffs
        below, above = map(self.choice.curve.as_decimals, (trace.below, trace.above))
        rounds = {
            name: np.flatnonzero(np.isin(cutoffs, list(each))).tolist()
            for name, each in (("coarse", self.coarse), ("fine", self.fine))
        }
        numbers = {
            name: _for_json(values) for name, values in (("cutoffs", cutoffs), ("below", below), ("above", above))
        }
        return {"sign": self.table.subject.sign, "names": self.names, **rounds, **numbers}


def _for_json(values: Floats) -> list[float | None]:
    return [each if math.isfinite(each) else None for each in values.tolist()]
