"""Which of a column's values is the positive class, which the negative, and which are missing."""

import math
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, TypeAlias

from cutwise.core.columns import MISSING_SPELLINGS
from cutwise.core.errors import CutwiseError
from cutwise.core.text import listed
from cutwise.core.wording.options import option

Label: TypeAlias = str | bool | int | float

_TRUTHS = {"true": "1", "yes": "1", "false": "0", "no": "0"}
_WHOLE_NUMBER = re.compile(r"([+-]?\d+)[.,]0*")
_ONES = {"+1": "1", "\N{MINUS SIGN}1": "-1"}
_PAIRS = [("1", "0"), ("1", "-1"), ("y", "n"), ("t", "f"), ("positive", "negative"), ("pos", "neg")]
"""The labels of which it is plain that the first is the positive one."""


def plain(value: Any) -> Label:
    """A value as the built-in type that JSON can hold."""
    value = value.item() if hasattr(value, "item") else value
    if isinstance(value, float) and value.is_integer():
        return int(value)
    return value if isinstance(value, bool | int | float) else str(value).strip()


def meaning(value: Any) -> str:
    """One spelling for all that mean the same: Yes, yes, TRUE and 1.0 all give "1"; a blank gives ""."""
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    text = str(plain(value)).casefold()
    whole = _WHOLE_NUMBER.fullmatch(text)
    text = whole[1] if whole else text
    return _TRUTHS.get(text) or _ONES.get(text, text)


def spellings(value: str) -> list[str]:
    """The usual ways to write a value, but for padding and the case of ASCII letters."""
    meant = meaning(value)
    same = [word for word, truth in _TRUTHS.items() if truth == meant]
    whole = [f"{meant}.0"] if _WHOLE_NUMBER.fullmatch(f"{meant}.0") else []
    cased = [] if value.isascii() else [value, value.upper(), value.title()]
    return list(dict.fromkeys([value.lower(), meant, *same, *whole, *cased]))


@dataclass(frozen=True)
class Classes:
    """The two labels as the user spells them. `negative` is None while no negative row has been seen.

    With `rest`, the positive is one of several classes, and every other is negative.
    """

    positive: Label
    negative: Label | None
    rest: bool = False

    def of(self, value: Any) -> bool | None:
        """True for a positive, False for a negative, None for anything else."""
        meant = meaning(value)
        if meant == meaning(self.positive):
            return True
        if self.rest:
            return None if meant in MISSING_SPELLINGS else False
        return False if meant and meant == meaning(self.negative) else None


def find_classes(
    values: Sequence[Any],
    positive: Any,
    *,
    rows: Callable[[], Sequence[int]],
    place: Callable[[int], str] | None = None,
) -> Classes:
    """The classes among a column's distinct values.

    `rows` gives the number of rows with each value and `place` the first place of one; only errors call them.
    `positive` may be the Classes found earlier, and then either class may be absent.
    """
    if isinstance(positive, Classes) and positive.rest:
        return positive
    spelt = {meaning(value): value for value in sorted(values, key=str, reverse=True)}
    spelt.pop("", None)
    if isinstance(positive, Classes) and positive.negative is not None:
        known = {meaning(label): label for label in (positive.negative, positive.positive)}
        strangers = [each for each in spelt.keys() - known.keys() if each not in MISSING_SPELLINGS]
        if strangers:
            raise CutwiseError(
                f"The labels should be {listed(known.values())}, but there is also "
                f"{listed(plain(spelt[each]) for each in sorted(strangers))}. Recode or remove those rows."
            )
        return positive
    positive = positive.positive if isinstance(positive, Classes) else positive
    named = None if positive is None else meaning(positive)
    labels = [each for each in sorted(spelt) if each not in MISSING_SPELLINGS or each == named]
    if len(labels) == 1 and len(spelt) == 2 and named is not None:
        labels = sorted(spelt)
    if len(labels) > 2:
        raise _too_many(values, labels, rows(), place)
    if not labels:
        raise CutwiseError("Every label is missing. Check that this is the column of true outcomes.")
    found = listed(plain(spelt[each]) for each in sorted(spelt))
    if named is None:
        named = next((pair[0] for pair in _PAIRS if set(labels) <= set(pair)), None)
        if named is None:
            choices = " or ".join(option("positive", plain(spelt[each])) for each in sorted(spelt)[:2])
            raise CutwiseError(f"The labels are {found}. Say which one to look for, with {choices}.")
        positive = 1 if named == "1" else named
    elif named not in labels and len(labels) == 2:
        raise CutwiseError(f"The positive label {plain(positive)!r} is not among the labels, which are {found}.")
    others = [plain(spelt[each]) for each in labels if each != named]
    return Classes(plain(spelt.get(named, positive)), next(iter(others), None))


def _too_many(
    values: Sequence[Any], labels: Sequence[str], rows: Sequence[int], place: Callable[[int], str] | None
) -> CutwiseError:
    totals = dict.fromkeys(labels, 0)
    example = {}
    for index, value in enumerate(values):
        if (meant := meaning(value)) in totals:
            totals[meant] += rows[index]
            example[meant] = index
    commonest = [example[each] for each in sorted(labels, key=totals.__getitem__, reverse=True)]
    found = f"{len(labels):,} labels ({listed(plain(values[index]) for index in commonest)})"
    if len(labels) > 10:
        return CutwiseError(f"There are {found}, not two. Have the labels and the scores changed places?")
    third = commonest[2]
    where = f": {plain(values[third])!r} is at {place(third)}" if place else ""
    return CutwiseError(
        f"There are {found}, not two{where}. Recode them to two classes, or remove those rows if they are mistakes."
    )
