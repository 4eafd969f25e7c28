"""Outcomes that take time: whether each row had its event by a horizon, when some were not followed for that long.

A row is positive if its event came by the horizon, negative if it reached the horizon without one, and otherwise
unknown (censored). Each known row is weighted by one over its chance of having been followed for so long, by the method
of Kaplan and Meier. The known rows then stand for the unknown ones too, which keep their scores but weigh nothing.
"""

import math
from contextlib import suppress
from dataclasses import dataclass, replace
from decimal import ROUND_DOWN, Context
from numbers import Real

import numpy as np

from cutwise.core.arrays import Array, Bools, Floats, Ints
from cutwise.core.columns import Columns
from cutwise.core.errors import CutwiseError
from cutwise.core.text import counted, exactly
from cutwise.core.wording.options import option

FEWEST_REACHING = 10
"""So many rows must reach the horizon, since they stand for all those whose follow-up ended sooner."""


class TooEarlyError(CutwiseError):
    """Too few rows have been followed up to the horizon."""


@dataclass(frozen=True)
class Timing:
    """The column of follow-up times, as the first of the `given` words, and the `horizon` in the same unit."""

    given: tuple[str, ...]
    horizon: float

    def __post_init__(self) -> None:
        if not (isinstance(self.horizon, Real) and 0 < self.horizon < math.inf):
            raise CutwiseError(f"{option('horizon')} is a length of time above 0, such as 365, not {self.horizon!r}.")

    @property
    def columns(self) -> tuple[str, ...]:
        return self.given[:2]

    def times(self, table: Columns, has_event: Bools) -> Floats:
        """How long each row was followed, until its event or until it was last seen. NaN where that is not known."""
        name = self.given[0]
        if table.is_temporal(name) or not table.numeric_share(name):
            raise CutwiseError(
                f"{name!r} does not hold lengths of time as numbers, such as days. For dates, name a start and an end "
                f"column, as in {option('time', ['joined', 'left'])}."
            )
        return table.numbers(name).astype(np.float64, copy=False)

    @property
    def unit(self) -> str:
        """What the times are, in words."""
        return self.given[0]

    @property
    def within(self) -> str:
        """The horizon in words, to follow an outcome."""
        return f"within {exactly(self.horizon)} ({self.unit})"


@dataclass(frozen=True, eq=False)
class FollowUp:
    """Each row's time, whether it ended with the event, and any sampling weight."""

    horizon: float
    times: Floats
    has_event: Bools
    sampling_weights: Floats | None
    strata: Ints | None = None
    """Any groups of rows that may differ in their censoring, and so are weighted apart."""

    @property
    def is_positive(self) -> Bools:
        return np.asarray(self.has_event & (self.times <= self.horizon))

    @property
    def is_unknown(self) -> Bools:
        return np.asarray(~self.has_event & (self.times < self.horizon))

    def where(self, rows: Array) -> "FollowUp":
        weights, strata = (None if each is None else each[rows] for each in (self.sampling_weights, self.strata))
        return FollowUp(self.horizon, self.times[rows], self.has_event[rows], weights, strata)

    def at(self, horizon: float) -> "FollowUp":
        return replace(self, horizon=horizon)

    def sizes(self, counts: Ints | None) -> tuple[int, int, int]:
        """How many rows had the event by the horizon, reached the horizon without it, and are unknown."""
        events, unknown, rows = (
            int(np.count_nonzero(each) if counts is None else counts @ each)
            for each in (self.is_positive, self.is_unknown, np.ones(len(self.times), bool))
        )
        return events, rows - events - unknown, unknown

    def longest_horizon(self, counts: Ints | None) -> float | None:
        """The longest time that enough rows reach without the event. None if there are too few rows."""
        order = np.lexsort((~self.has_event, self.times))[::-1]
        rows = np.cumsum(np.ones(len(order)) if counts is None else counts[order])
        if not len(rows) or rows[-1] < FEWEST_REACHING:
            return None
        last = order[np.searchsorted(rows, FEWEST_REACHING)]
        earlier = self.times[self.times < self.times[last]] if self.has_event[last] else self.times[[last]]
        longest = float(earlier.max(initial=0))
        return float(Context(prec=5, rounding=ROUND_DOWN).create_decimal(repr(longest))) or None

    def weights(self, counts: Ints | None) -> Floats | None:
        """Each row's weight. Without unknown rows, these are just the sampling weights."""
        _, reaching, unknown = self.sizes(counts)
        if not unknown:
            return self.sampling_weights
        if self.strata is not None:
            return self._weights_by_stratum(self.strata, counts)
        if reaching < FEWEST_REACHING:
            longest = self.longest_horizon(counts)
            raise TooEarlyError(
                f"Only {counted(reaching, 'row')} reached the horizon of {exactly(self.horizon)} without the event, "
                f"and at least {FEWEST_REACHING} must. "
                + (f"The longest horizon that would do is {exactly(longest)}." if longest else "Follow more rows.")
            )
        own = 1.0 if self.sampling_weights is None else self.sampling_weights
        masses, is_unknown = np.broadcast_to(own * (1 if counts is None else counts), len(self.times)), self.is_unknown
        early = np.flatnonzero(self.is_positive | is_unknown)
        times, places = np.unique(self.times[early], return_inverse=True)
        ended, censored = (np.bincount(places, masses[early] * each) for each in (1, is_unknown[early]))
        # An event comes before a censoring at the same time.
        later = masses.sum() - np.cumsum(ended)
        still_followed = np.append(1, np.cumprod(later / (later + censored)))
        chances = np.full(len(self.times), still_followed[len(times)])
        chances[early] = still_followed[places]
        return np.asarray(own * ~is_unknown / chances)

    def _weights_by_stratum(self, strata: Ints, counts: Ints | None) -> Floats:
        """In a stratum where too few rows reach the horizon, no row's outcome is used."""
        weights = np.zeros(len(strata))
        for stratum in np.unique(strata):
            rows = np.flatnonzero(strata == stratum)
            with suppress(TooEarlyError):
                own = replace(self.where(rows), strata=None).weights(None if counts is None else counts[rows])
                weights[rows] = 1 if own is None else own
        return weights
