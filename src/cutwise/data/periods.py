"""A table's rows by period, in order of time."""

import re
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from typing import Any

import numpy as np

from cutwise.core.columns import MISSING_SPELLINGS, Subset
from cutwise.core.errors import CutwiseError
from cutwise.core.labels import plain
from cutwise.core.text import listed
from cutwise.data.frames import as_columns, is_lazy

MOST_PERIODS = 200
MOST_VALUES_IN_ENGINE = 100_000

_DAY_FIRST, _MONTH_FIRST = ("%d %m %y", "%d %m %Y"), ("%m %d %y", "%m %d %Y")
_DAYS = ("%Y %m %d", "%Y%m%d", "%d %b %y", "%d %b %Y", "%b %d %Y", "%Y %b %d")
_MONTHS = ("%Y %m", "%Y%m", "%m %Y", "%b %y", "%b %Y", "%Y %b", "%y %b")
_SPANS = ("%Y-%m", "%G-W%V", "%Y-%m-%d")
"""Dates are grouped by month, or else by the longest of these that makes two periods."""
_MONTH_NAMES = ("jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec")


@dataclass(frozen=True, eq=False)
class Periods:
    """The periods' `names` from the earliest. `rows(start, stop)` gives the table of a run of them."""

    column: str
    names: list[str]
    rows: Callable[[int, int], Any]


def periods_of(data: Any, column: str) -> Periods:
    """The periods of a table in memory or in an engine. A row without one is in none."""
    if is_lazy(data):
        return _in_engine(data, column)
    columns = as_columns(data)
    found = columns.categories(column)
    groups = _grouped(column, found.values)
    period_of_value = np.full(len(found.values), -1)
    for period, members in enumerate(groups.values()):
        period_of_value[members] = period
    periods, whole = period_of_value[found.codes], Subset(columns, np.arange(0))

    def rows(start: int, stop: int) -> Subset:
        return whole.of(np.flatnonzero((periods >= start) & (periods < stop)))

    return Periods(columns.find(column), list(groups), rows)


def _in_engine(data: Any, column: str) -> Periods:
    import narwhals as nw

    from cutwise.data.engine.rows import among, category, column_in, fetch, stored, type_of

    frame = nw.from_native(data)
    key = category(frame, column)
    if type_of(frame, column) == nw.Datetime:
        key = stored(frame, column).cast(nw.Date).cast(nw.String)
    values = fetch(frame.select(value=key).unique().head(MOST_VALUES_IN_ENGINE + 1))["value"].to_list()
    if len(values) > MOST_VALUES_IN_ENGINE:
        raise CutwiseError(f"{column!r} has over {MOST_VALUES_IN_ENGINE:,} values. Turn it into months in the engine.")
    groups = _grouped(column, values)

    def rows(start: int, stop: int) -> Any:
        wanted = [values[each] for members in list(groups.values())[start:stop] for each in members]
        return frame.filter(among(key, wanted)).to_native()

    return Periods(column_in(frame, column), list(groups), rows)


def _grouped(column: str, values: Sequence[Any]) -> dict[str, list[int]]:
    """Each period's name, from the earliest, with the indexes of its values."""
    texts = {place: str(plain(value)) for place, value in enumerate(values) if value is not None}
    texts = {place: text for place, text in texts.items() if text.casefold() not in MISSING_SPELLINGS}
    dates = read_dates(column, list(texts.values()))
    groups: dict[Any, list[int]] = defaultdict(list)
    if dates:
        span = next((each for each in _SPANS if len({day.strftime(each) for day in set(dates)}) > 1), _SPANS[0])
        names = {day: day.strftime(span) for day in set(dates)}
        keys: list[Any] = [names[day] for day in dates]
    else:
        keys = [_place_in_time(column, text) for text in texts.values()]
        if all(text.rstrip(".").isalpha() for text in texts.values()):
            # Months without a year start after their longest gap, as October to March do.
            months = sorted({key[0] for key in keys})
            first = max(months, key=lambda month: (month - months[months.index(month) - 1]) % 12, default=0)
            keys = [(key[0] - first) % 12 for key in keys]
    for place, key in zip(texts, keys, strict=True):
        groups[key].append(place)
    if not 2 <= len(groups) <= MOST_PERIODS:
        raise CutwiseError(f"{column!r} makes {len(groups):,} periods, and from 2 to {MOST_PERIODS} are needed.")
    return {
        key if dates and len(members) > 1 else texts[members[0]]: members for key, members in sorted(groups.items())
    }


def read_dates(column: str, texts: Sequence[str]) -> list[date] | None:
    """The dates, if one form fits every text."""
    import polars as pl

    bare = pl.Series(texts, dtype=pl.String).str.replace(r"[ T]\d\d?:\d\d.*", "")
    bare = bare.str.replace_all(r"([A-Za-z]{3})[A-Za-z]*", " $1 ").str.replace_all(r"[-/.,' ]+", " ").str.strip_chars()

    def read(forms: Sequence[str], day: str = "") -> list[date] | None:
        for form in forms:
            dates = (day + bare).str.to_date(f"%d {form}" if day else form, strict=False)
            if len(dates) and not dates.has_nulls() and dates.dt.year().is_between(1900, 2200).all():
                return dates.to_list()
        return None

    day_first, month_first = read(_DAY_FIRST), read(_MONTH_FIRST)
    if day_first and month_first and day_first != month_first:
        # Monthly snapshots are taken on one day of each month.
        monthly = [each for each in (day_first, month_first) if len({day.day for day in each}) == 1]
        if len(monthly) != 1:
            raise CutwiseError(
                f"In {column!r}, {listed(texts, 2)} could have the day or the month first. Write them as 2024-01-31."
            )
        return monthly[0]
    if found := day_first or month_first or read(_DAYS) or read(_MONTHS, day="1 "):
        return found
    # In 10/11 either number may be the month, and then the order is not clear.
    short = [each for each in (read([form], day="1 ") for form in ("%m %y", "%y %m")) if each]
    return short[0] if len(short) == 1 and bare.str.contains(r"^\d\d? \d\d?$").all() else None


def _place_in_time(column: str, text: str) -> tuple[float, ...]:
    """The order of periods that are no dates: by their numbers, any year first, or by a month's name."""
    if text[:3].casefold() in _MONTH_NAMES and text.rstrip(".").isalpha():
        return (_MONTH_NAMES.index(text[:3].casefold()),)
    if re.fullmatch(r"-?\d+(\.\d+)?", text):
        return (float(text),)
    if found := re.fullmatch(r"(?:[QHWMP](\d\d?)\W+|(\d)[QH]\W*|[QH](\d))(?:FY)?(\d\d)", text, re.IGNORECASE):
        return float(found[4]), float(found[1] or found[2] or found[3])
    numbers = re.findall(r"\d+", text)
    has_year = any(len(each) == 4 for each in numbers) or re.fullmatch(r"(FY)?\d\d\W*[QHWMP]\d\d?", text, re.IGNORECASE)
    if not (len(numbers) == 1 or (len(numbers) == 2 and has_year)) or re.search(
        "|".join(_MONTH_NAMES), text, re.IGNORECASE
    ):
        raise CutwiseError(
            f"The order of the periods in {column!r} is not clear from {text!r}. Write them all in one way, as "
            "dates such as 2024-01 or as numbers."
        )
    return tuple(map(float, sorted(numbers, key=lambda number: len(number) != 4)))
