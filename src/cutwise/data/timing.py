"""Where a table's follow-up times come from: one column of durations, or two of dates."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from cutwise.core.arrays import Bools, Floats
from cutwise.core.columns import MISSING_SPELLINGS, Columns
from cutwise.core.errors import CutwiseError
from cutwise.core.follow_up import Timing
from cutwise.core.labels import plain
from cutwise.core.text import listed
from cutwise.core.wording.options import option
from cutwise.data.periods import read_dates

Time: TypeAlias = str | Sequence[str] | None


def timing_of(time: Time, horizon: float | None) -> Timing | None:
    """What the arguments `time` and `horizon` say."""
    given = (time,) if isinstance(time, str) else tuple(map(str, time or ()))
    if not given and horizon is None:
        return None
    if not given or horizon is None or len(given) > 3:
        raise CutwiseError(
            f"Give both the follow-up time and the horizon, as in {option('time', 'days')} and "
            f"{option('horizon', 365)}. "
            f"For dates, name the start and the end, as in {option('time', ['joined', 'left'])}."
        )
    return Timing(given, horizon) if len(given) == 1 else Span(given, horizon)


@dataclass(frozen=True)
class Span(Timing):
    """Follow-up from a start column to an end column, in days if they hold dates.

    A third of the `given` words is the date on which the data were taken. It ends the rows that have neither
    an end nor the event.
    """

    @property
    def unit(self) -> str:
        return f"from {' to '.join(self.columns)}"

    def times(self, table: Columns, has_event: Bools) -> Floats:
        start, end, *taken_on = self.given
        if not taken_on and all(_holds_durations(table, name) for name in (start, end)):
            return np.asarray(table.numbers(end) - table.numbers(start), np.float64)
        columns = [table.categories(name) for name in (start, end)]
        texts = ["" if value is None else str(plain(value)) for column in columns for value in column.values]
        is_written = np.array([text.casefold() not in {*MISSING_SPELLINGS, "nat"} for text in texts], bool)
        days = np.full(len(texts), np.nan)
        days[is_written] = _days(f"{start} and {end}", np.array(texts, object)[is_written].tolist())
        first, last = days[columns[0].codes], days[len(columns[0].values) :][columns[1].codes]
        if taken_on:
            last[np.isnan(last) & ~has_event] = _days("the last date", taken_on)[0]
        return np.asarray(last - first)


def _holds_durations(table: Columns, name: str) -> bool:
    """Whether a column has numbers, such as years or ages, other than dates that are written as 20240131."""
    if table.is_temporal(name) or table.numeric_share(name) < 1:
        return False
    return not 19000101 <= np.nanmin(table.numbers(name)) <= 22001231


def _days(name: str, texts: Sequence[str]) -> list[int]:
    dates = read_dates(name, texts) if texts else []
    if dates is None:
        raise CutwiseError(
            f"The dates in {name}, such as {listed(texts, 3)}, are not all in one form. Write them as 2024-01-31."
        )
    return [each.toordinal() for each in dates]
