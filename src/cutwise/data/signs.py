"""Evidence in a column's values that they are dates, identifiers or codes, and not measurements.

Nothing here looks at a column's name, so a table gets the same reading in any language.
"""

import math
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from cutwise.core.arrays import Bools, Floats, Ints
from cutwise.core.columns import Categories

_MONTH = r"(jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_YEAR = r"(19|20)\d\d"
_TIME = r"\d\d?:\d\d(:\d\d(\.\d+)?)? ?([ap]m)?"
_DATE = re.compile(
    "|".join(
        [
            r"(\d{4}(?P<a>[-/.])\d\d?(?P=a)\d\d?|\d\d?(?P<b>[-/.])\d\d?(?P=b)\d\d(\d\d)?)([ t]\d.*)?",
            rf"(\w+, )?(\d\d?(st|nd|rd|th|\.)?[-/ ]?)?{_MONTH}[-/ ']*(\d\d?(st|nd|rd|th)?,? )?\d\d(\d\d)?([ ,:]+\d.*)?",
            rf"(\d\d)?\d\d[-/ ]{_MONTH}([-/ ]\d\d?)?",
            rf"{_YEAR}([-/]\d\d?|[-/ _]?[qhmw]\d\d?)",
            rf"(\d\d?[-/.]|[qh]\d[-/ ]?|fy ?){_YEAR}|([qh]\d[-/ ]|fy ?)\d\d",
            _TIME,
        ]
    ),
    re.IGNORECASE,
)
_WITH_UNIT = re.compile(r"[-+]?[\d.,]+ ?([^\d\s.,]\D{0,11})")
_ADDRESS_OR_UUID = re.compile(r"[^@\s]+@[^@\s]+\.\w+|[\da-f]{8}(-[\da-f]{4}){3}-[\da-f]{12}", re.IGNORECASE)

MOSTLY = 0.9
CLEAR_Z = 4
MANY_VALUES = 20
FEW_ROWS_EACH = 25
STRAY_REPEATS = 0.1
MOST_CHI_SQUARE_EACH = 10
"""Among many values, none counts for more than this, so that one special value does not make a column a code."""
FEWEST_CODED_ROWS = 3
MOST_CODES = 5
FEWEST_GROUPS = 6


def have_few_rows_each(values: int, rows: int) -> bool:
    """Whether a column has many values with few rows each, as customers have. Such values may never come back."""
    return (values >= MANY_VALUES and rows < FEW_ROWS_EACH * values) or values > max(rows / 2, 5)


def are_addresses(levels: Sequence[str]) -> bool:
    """Whether most levels are e-mail addresses or UUIDs, which identify somebody however few they are."""
    return 2 * sum(bool(_ADDRESS_OR_UUID.fullmatch(level)) for level in levels) > len(levels)


def have_leading_zeros(column: Categories) -> bool:
    """Whether any value is written as 02139 is, which no measurement would be."""
    return any(isinstance(value, str) and re.fullmatch(r"0\d+", value) for value in column.values)


def are_written_dates(levels: Sequence[str], sizes: Ints) -> bool:
    """Whether nearly every row has a date, a period or a time. A month or a weekday alone recurs, and is none."""
    dated = sum(size for level, size in zip(levels, sizes.tolist(), strict=True) if _DATE.fullmatch(level))
    return bool(dated and dated >= MOSTLY * sizes.sum())


def are_numbered_dates(numbers: Floats) -> bool:
    """Whether numbers are dates: as in 20240131 or 202401, or Unix times from 2001 to 2036."""

    def are_months(values: Floats) -> Bools:
        return (values >= 190_001) & (values <= 210_012) & (values % 100 >= 1) & (values % 100 <= 12)

    least, most = numbers.min(), numbers.max()
    if any(least / per_second >= 1e9 and most / per_second <= 2.1e9 for per_second in (1, 1e3, 1e6)):
        return True
    if most < 190_001 or not 190_001 <= np.median(numbers) <= 21_001_231 or (numbers % 1).any():
        return False
    are_days = are_months(numbers // 100) & (numbers % 100 >= 1) & (numbers % 100 <= 31)
    return bool(max(are_days.mean(), are_months(numbers).mean()) >= MOSTLY)


def are_serial_numbers(numbers: Floats, outcomes: Floats) -> bool:
    """Whether whole numbers that hardly ever repeat were handed out, and not measured.

    Measurements would repeat by chance in a narrow range. In a wide one, long numbers that are of one length or evenly
    spread could be either, and are taken for measurements only if they bear on the outcome.
    """
    ordered, rows = np.sort(numbers), len(numbers)
    repeats = np.count_nonzero(np.diff(ordered) == 0)
    if rows <= MANY_VALUES or ordered[0] < 0 or repeats > STRAY_REPEATS * rows:
        return False
    first, last = ordered[[0, -1]].tolist()
    chance_repeats = rows**2 / (2 * (last - first))
    if chance_repeats > 10 + 4 * repeats and (rows > 200 or not 1 < first < 1000):
        return True
    are_even = np.abs((ordered - first) / (last - first) - np.linspace(0, 1, rows)).max() < min(2 / rows**0.5, 0.15)
    are_alike = first >= 10_000 and len(f"{first:.0f}") == len(f"{last:.0f}")
    return (are_alike or (are_even and last >= 100_000)) and not bear_on_the_outcome(numbers, outcomes)


def number_some_groups(distinct: Floats, sizes: Ints) -> bool:
    """Whether whole numbers run from 1 without a gap and are about equally common, as stores are and counts are not."""
    chi_square = ((sizes - sizes.mean()) ** 2).sum() / sizes.mean()
    is_run = distinct[0] == 1 and distinct[-1] == len(distinct) >= FEWEST_GROUPS
    return bool(is_run and sizes.mean() >= FEW_ROWS_EACH and chi_square < 2 * len(sizes) + 5)


def bear_on_the_outcome(numbers: Floats, outcomes: Floats | Bools) -> bool:
    """Whether the outcome clearly rises or falls with the numbers' order."""
    if outcomes.min() == outcomes.max():
        return False
    ranks = np.unique(numbers, return_inverse=True)[1]
    return bool(abs(np.corrcoef(ranks, outcomes)[0, 1]) * math.sqrt(len(numbers)) >= CLEAR_Z)


def have_own_effects(codes: Ints, outcomes: Floats | Bools, *, are_ordered: bool) -> bool:
    """Whether the outcome's rate clearly differs from one value to the next.

    `codes` numbers each row's value from 0. If the values `are_ordered`, only differences from a smooth curve count,
    and they must explain more than the curve does. That tells branch numbers from ages.
    """
    sizes, variance = np.bincount(codes), np.var(outcomes)
    degree = min(max(len(sizes) // 6, 1), 6) if are_ordered else 0
    freedom = len(sizes) - degree - 1
    if freedom < 1 or not variance:
        return False
    rates = np.bincount(codes, outcomes) / sizes
    places = (np.cumsum(sizes) - sizes / 2) / len(codes)
    curve = np.polynomial.Legendre.fit(places, rates, degree, w=np.sqrt(sizes), full=True)[0](places)
    of_curve = sizes @ (curve - np.mean(outcomes)) ** 2 / variance
    of_values = sizes * (rates - curve) ** 2 / variance
    chi_square = (np.minimum(of_values, MOST_CHI_SQUARE_EACH) if len(sizes) >= MANY_VALUES else of_values).sum()
    # Wilson and Hilferty's cube root turns a chi-square into a z score.
    z = (np.cbrt(chi_square / freedom) - 1 + 2 / (9 * freedom)) / math.sqrt(2 / (9 * freedom))
    return bool(z >= CLEAR_Z and of_values.sum() - freedom > of_curve)


def are_confidences(scores: Floats, says_positive: Bools, is_positive: Bools) -> bool:
    """Whether the predictions clearly beat chance, and a predicted negative is more often right at a higher score."""
    if len(set(zip(says_positive.tolist(), is_positive.tolist(), strict=True))) < 4:
        return False
    with np.errstate(all="ignore"):
        agreement = np.corrcoef(says_positive, is_positive)[0, 1] * math.sqrt(len(scores))
        if_negative = np.corrcoef(scores[~says_positive], is_positive[~says_positive])[0, 1]
    return bool(agreement >= CLEAR_Z - 1 and if_negative * math.sqrt(np.count_nonzero(~says_positive)) < -1)


def special_codes(distinct: Floats, sizes: Ints | Floats) -> list[float]:
    """Among a column's rising `distinct` numbers, the repeated ones far outside the rest, as 999999 and -999 are.

    Far means twice the range of the rest. A string of nines needs only to be that range away, or of the other sign.
    """

    def are_codes(outer: slice, inner: slice) -> bool:
        codes, rest = distinct[outer], distinct[inner]
        if len(rest) < 2 or sizes[outer].sum() < max(FEWEST_CODED_ROWS, 2 * len(codes)):
            return False
        gap, reach = max(codes[0] - rest[-1], rest[0] - codes[-1]), rest[-1] - rest[0]
        if all(re.fullmatch(r"-?99+", f"{each:.15g}") for each in codes):
            return bool(gap > reach or codes[-1] < 0 <= rest[0])
        return bool(len(rest) > MOST_CODES and gap > 2 * reach and not (codes % 1).any())

    for count in range(1, min(MOST_CODES, len(distinct) - 2) + 1):
        for outer, inner in ((slice(-count, None), slice(-count)), (slice(count), slice(count, None))):
            if are_codes(outer, inner):
                return sorted([*distinct[outer].tolist(), *special_codes(distinct[inner], sizes[inner])])
    # Codes at both ends hide each other, as each stretches the range of the rest.
    if len(distinct) > 3 and are_codes(slice(1), slice(1, -1)) and are_codes(slice(-1, None), slice(1, -1)):
        return sorted([*distinct[[0, -1]].tolist(), *special_codes(distinct[1:-1], sizes[1:-1])])
    return []


def with_a_unit(levels: Sequence[str]) -> str | None:
    """One of the levels, if nearly all are a number and then the same word, as 76.5 kg is."""
    units = Counter(found[1].casefold() for level in levels if (found := _WITH_UNIT.fullmatch(level)))
    if max(units.values(), default=0) < MOSTLY * max(len(levels), 1):
        return None
    return next(level for level in levels if _WITH_UNIT.fullmatch(level))
