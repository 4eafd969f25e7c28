"""Real rows of the cut-off table, with the run of cut-offs over which each one holds."""

from dataclasses import dataclass

import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.curve import Curve
from cutwise.core.table import Table
from cutwise.render.plot.scale import ScoreScale

MOST_POINTS = 560


@dataclass(frozen=True, eq=False)
class Trace:
    """Rows from flagging nobody to everybody. A row holds for signed cut-offs in (`below`, `above`]."""

    table: Table
    below: Floats
    above: Floats
    scale: ScoreScale

    @classmethod
    def of(cls, curve: Curve, table: Table) -> "Trace":
        cutoffs = [cutoff for cutoff, _ in table]
        tally = curve.landmarks(2, cutoffs)
        splits = tally.splits(np.array([curve.signed(each) for each in cutoffs]))
        below, above = np.append(tally.high, -np.inf)[splits], np.append(np.inf, tally.low)[splits]
        return cls(table, below, above, ScoreScale.of(curve))

    def on_axis(self, cutoffs: Floats | float | None) -> Floats:
        """Cut-offs beyond the scores, and flagging nobody, stand at the axis's ends."""
        nobody = self.table.subject.sign * np.inf
        values = np.array(cutoffs, np.float64)
        return np.asarray(np.clip(np.where(np.isnan(values), nobody, values), *self.scale.limits))

    def between_bars(self, cutoffs: Floats | float | None) -> Floats:
        """The same, but clear of the bar that stands on each whole number of such a scale."""
        places, sign = self.on_axis(cutoffs), self.table.subject.sign
        return self.on_axis(sign * (np.ceil(sign * places) - 0.5)) if self.scale.is_whole else places

    def line(self, values: Floats) -> tuple[Floats, Floats]:
        """A figure against the cut-off: at each whole number of such a scale, or else as the staircase it is."""
        sign = self.table.subject.sign
        if self.scale.is_whole:
            cutoffs = np.arange(self.scale.low - (sign < 0), self.scale.high + 1 + (sign > 0))
            return cutoffs, values[np.searchsorted(-self.below, -sign * cutoffs, "right")]
        first = np.append(True, self.below[1:] != self.below[:-1])
        ends = np.column_stack([self.above, self.below])[first].ravel()
        return self.on_axis(sign * ends), np.repeat(values[first], 2)
