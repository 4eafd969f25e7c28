"""Which of a category's levels a value stands for."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cached_property
from typing import Any

from cutwise.core.columns import MISSING_SPELLINGS
from cutwise.core.labels import meaning, plain

_NUMERAL = re.compile(r"[-+]?\d{1,15}([.,]\d+)?")
_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_BOOLEANS = {"t": "true", "f": "false"}
"""PostgreSQL exports a boolean as a letter. Its SQL and its drivers give the word."""


def level_key(value: Any) -> str:
    """One spelling for the values that are surely one level. Unlike a label, 1,000 is not taken for 1."""
    if isinstance(value, str) and _THOUSANDS.fullmatch(value.strip()):
        return value.strip()
    return meaning(value)


def readings(key: str) -> set[float]:
    """The numbers that a code could be, whatever a spreadsheet did to its zeros and its decimal mark.

    >>> readings("01"), readings("1,50"), sorted(readings("1,000")), readings("A1")
    ({1.0}, {1.5}, [1.0, 1000.0], set())
    """
    found = {float(key.replace(",", "."))} if _NUMERAL.fullmatch(key) else set()
    return found | {float(re.sub("[.,]", "", key))} if _THOUSANDS.fullmatch(key) else found


def natural_order(level: str) -> tuple[bool, float, str]:
    """A sort key that puts numbers first, by their size, and then words by the alphabet."""
    numbers = readings(level)
    return not numbers, max(numbers, default=0), level.casefold()


def spelling(values: Iterable[Any]) -> str:
    """The name of the level that these values make, whichever of them came first."""
    return min(str(plain(value)) for value in values)


def _other_names_of_booleans(names: Iterable[str]) -> dict[str, str]:
    """Each level by its other name, if the levels are just t and f, or just true and false.

    >>> _other_names_of_booleans(["f", "t"]), _other_names_of_booleans(["F", "M"])
    ({'false': 'f', 'true': 't'}, {})
    """
    answers = {name.casefold(): name for name in names if name.casefold() not in MISSING_SPELLINGS}
    for others in (_BOOLEANS, {word: letter for letter, word in _BOOLEANS.items()}):
        if answers.keys() <= others.keys():
            return {others[answer]: name for answer, name in answers.items()}
    return {}


class Levels:
    """A category's levels, in which to look values up."""

    def __init__(self, names: Iterable[str]) -> None:
        own = {level_key(name): name for name in names}
        self.other_names = _other_names_of_booleans(own.values())
        self.by_key = own | {level_key(other): name for other, name in self.other_names.items()}

    @cached_property
    def by_number(self) -> dict[float, set[str]]:
        found = defaultdict(set)
        for key, name in self.by_key.items():
            for number in readings(key):
                found[number].add(name)
        return dict(found)

    def find(self, value: Any) -> str | None:
        """The level that is spelt so, or else the only one that is the same number."""
        key = level_key(value)
        if key in self.by_key:
            return self.by_key[key]
        alike = {name for number in readings(key) for name in self.by_number.get(number, ())}
        return alike.pop() if len(alike) == 1 else None
