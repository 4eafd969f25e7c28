"""The signs, in a column's name and in its values, that it holds codes, dates or identifiers."""

import math
import re
from collections import Counter
from collections.abc import Sequence

import numpy as np

from cutwise.core.arrays import Bools, Floats, Ints

_SUBJECTS = (
    "account|acct|applicant|borrower|case|client|cust|customer|employee|household|kunden?|lead|member|participant|"
    "patient|person|respondent|student|subj|subject|subscriber|user"
)
_NUMBERINGS = "id|key|no|nr|num|number|nummer|numero|#|code|ref|uuid|guid"
_CODES = "zip|zipcode|postcode|postal|plz|pincode|phone|tel|telephone|mobile|fax|sku|ean|isbn|iban|invoice|serial"
_THINGS = "agent|branch|city|dept|group|item|order|plan|product|region|shop|site|store|vendor|zone"

_ROW = re.compile(
    rf"({_SUBJECTS}) ?({_NUMBERINGS})$|^(id|[cpsu]id|usubjid|(pat|pt) ?id|mrn|msisdn|ssn|uuid|guid)$|^id ({_SUBJECTS})$"
)
_INDEX = re.compile(r"^(index|row)$|^(unnamed|\( column) ")
_SUBJECT = re.compile(rf"^(?!lead$)({_SUBJECTS})( name)?$")
_CODE = re.compile(rf"(^| )({_CODES}|id|key|code)( \d)?$|^(id|code) |(nummer|code)$|^({_THINGS})(id|no|nr)$")
_GROUP = re.compile(rf"(^| )({_THINGS}|by|category|cluster|cohort|country|district|g|hospital|seg|segment|state)s?$")
_NUMBERED = re.compile(rf"(^|(?<!s) )({_NUMBERINGS})$|nr$")
_UNIT = re.compile(r"\b(calls|days|hours|km|lines|miles|min|mins|minutes|months|per|seconds|since|weeks|years)\b")
_AMOUNT = re.compile(
    r"\b(amount|amt|balance|budget|charges?|cost|count|debt|income|limit|number of|pay|population|price|profit|"
    r"revenue|salary|sales|spend|total|turnover|value|volume|wage|worth)\b"
)
_MOMENT = re.compile(r"(?<!to )\b(date|datetime|datum|fecha|timestamp|ts|dob)\b| at$")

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
MOSTLY = 0.9
STRAY_REPEATS = 0.01
CLEAR_Z = 4


def _words(name: str) -> str:
    """A name in lower case, with a space between its words however they were joined."""
    parted = re.sub(r"(?<=[a-z])(?=[A-Z0-9])|(?<=[A-Z])(?=[A-Z][a-z]{2})", " ", name)
    return " ".join(re.findall(r"[^\W_]+|[#(]", parted.casefold()))


def names_an_identifier(name: str) -> bool:
    """Whether the name is that of a subject's identifier, as customer_id is."""
    return bool(_ROW.search(_words(name)))


def names_an_index(name: str) -> bool:
    """Whether the name is that of a count of the rows, as a dataframe's index is saved."""
    return bool(_INDEX.search(_words(name)))


def names_a_subject(name: str) -> bool:
    """Whether the name, such as customer, could be that of an identifier or of a kind."""
    return bool(_SUBJECT.search(_words(name)))


def may_name_subjects(name: str) -> bool:
    return names_an_identifier(name) or names_a_subject(name)


def names_a_code(name: str) -> bool:
    """Whether whole numbers under this name stand for things, as under zip or store_id, and measure nothing."""
    return bool(_CODE.search(_words(name))) and not _UNIT.search(_words(name))


def names_a_group(name: str) -> bool:
    """Whether the name, such as store or segment, is that of something that rows are grouped by."""
    return bool(_GROUP.search(_words(name)))


def may_name_a_code(name: str) -> bool:
    """Whether the name is as likely that of a code as of a count: store_num and children_num, or household."""
    return bool(_NUMBERED.search(_words(name)) or names_a_subject(name)) and not _names_a_measurement(name)


def _names_a_measurement(name: str) -> bool:
    return bool(_AMOUNT.search(_words(name)) or _UNIT.search(_words(name)))


def are_written_dates(levels: Sequence[str], sizes: Ints) -> bool:
    """Whether nearly every row has a date, a period or a time. A month or a weekday alone recurs, and is none."""
    dated = sum(size for level, size in zip(levels, sizes.tolist(), strict=True) if _DATE.fullmatch(level))
    return bool(dated and dated >= MOSTLY * sizes.sum())


def are_numbered_dates(name: str, numbers: Floats) -> bool:
    """Whether numbers are dates: as in 20240131 or 202401, or a count of days or seconds under a date's name."""
    if _AMOUNT.search(_words(name)):
        return False
    if _MOMENT.search(_words(name)) and np.quantile(numbers, 1 - MOSTLY) > 10_000 and not _UNIT.search(_words(name)):
        return True

    def are_months(values: Floats) -> Bools:
        return (values >= 190_001) & (values <= 210_012) & (values % 100 >= 1) & (values % 100 <= 12)

    if numbers.max() < 190_001 or not 190_001 <= np.median(numbers) <= 21_001_231 or (numbers % 1).any():
        return False
    are_days = are_months(numbers // 100) & (numbers % 100 >= 1) & (numbers % 100 <= 31)
    return bool(max(are_days.mean(), are_months(numbers).mean()) >= MOSTLY)


def are_serial_numbers(name: str, numbers: Floats, is_positive: Bools) -> bool:
    """Whether whole numbers that hardly ever repeat were handed out, and not measured.

    Measurements would repeat by chance in a narrow range. In a wide one, long numbers that are of one length or evenly
    spread could be either, and are taken for measurements only if they bear on the outcome.
    """
    ordered, rows = np.sort(numbers), len(numbers)
    if rows <= 20 or ordered[0] < 0 or np.mean(np.diff(ordered) == 0) > STRAY_REPEATS or _names_a_measurement(name):
        return False
    first, last = ordered[[0, -1]].tolist()
    chance_repeats = rows**2 / (2 * (last - first))
    if chance_repeats > 10 + 4 * np.count_nonzero(np.diff(ordered) == 0) and (rows > 200 or not 1 < first < 1000):
        return True
    are_even = np.abs((ordered - first) / (last - first) - np.linspace(0, 1, rows)).max() < min(2 / rows**0.5, 0.15)
    are_alike = first >= 10_000 and len(f"{first:.0f}") == len(f"{last:.0f}")
    return (are_alike or (are_even and last >= 100_000)) and not bear_on_the_outcome(numbers, is_positive)


def bear_on_the_outcome(numbers: Floats, is_positive: Bools) -> bool:
    """Whether the numbers' order clearly does. If it does not, nothing is lost by giving them no slope."""
    if is_positive.all() or not is_positive.any():
        return False
    ranks = np.searchsorted(np.sort(numbers), numbers)
    return bool(abs(np.corrcoef(ranks, is_positive)[0, 1]) * math.sqrt(len(numbers)) >= CLEAR_Z)


def with_a_unit(levels: Sequence[str]) -> str | None:
    """One of the levels, if nearly all are a number and then the same word, as 76.5 kg is."""
    units = Counter(found[1].casefold() for level in levels if (found := _WITH_UNIT.fullmatch(level)))
    if max(units.values(), default=0) < MOSTLY * max(len(levels), 1):
        return None
    return next(level for level in levels if _WITH_UNIT.fullmatch(level))
