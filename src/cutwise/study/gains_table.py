"""The gains table of a scorecard or a campaign: the rows in bands of equal size, from the riskiest down."""

from dataclasses import dataclass

import numpy as np

from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.core.metrics import Confusion
from cutwise.shown import Shown

MOST_BANDS = 1000


@dataclass(frozen=True)
class GainsBand:
    """One band, which ends at `cutoff`, with its own `lift`, and the `cumulative` counts of it and all before it."""

    cutoff: float | None
    rows: float
    positives: float
    lift: float
    cumulative: Confusion


@dataclass(frozen=True, eq=False, repr=False)
class Gains(Shown):
    """The `bands` of a gains table. Equal scores stay together, so bands may differ in size, and be fewer."""

    curve: Curve
    bands: tuple[GainsBand, ...]


def gains(curve: Curve, quantiles: int = 10, *, prevalence: float | None = None) -> Gains:
    """The positives, gain, lift and KS in each of so many `quantiles` of the scores."""
    if not 2 <= quantiles <= MOST_BANDS:
        raise CutwiseError(f"Ask for 2 to {MOST_BANDS:,} quantiles, as 10 gives deciles, not {quantiles}.")
    curve, targets = curve.at_prevalence(prevalence), np.arange(1, quantiles + 1) / quantiles
    tally = curve.zoomed(
        lambda tally: np.diff(np.searchsorted(targets, tally.confusion(prevalence=prevalence).flag_rate)) > 0
    )
    shares = tally.confusion(prevalence=prevalence).flag_rate
    splits = np.unique(np.searchsorted((shares[1:] + shares[:-1]) / 2, targets).clip(1))
    table = curve.rows(tally, splits, prevalence)
    at = table.confusion.population
    rows, known = np.diff(at.flagged, prepend=0), np.diff(at.tp + at.fp, prepend=0)
    positives = np.diff(at.tp, prepend=0) * np.divide(rows, known, out=np.full(len(rows), np.nan), where=known > 0)
    columns = zip(
        table, rows.tolist(), positives.tolist(), (positives / rows * at.total / at.positives).tolist(), strict=True
    )
    return Gains(curve, tuple(GainsBand(cutoff, size, found, lift, at) for (cutoff, at), size, found, lift in columns))
