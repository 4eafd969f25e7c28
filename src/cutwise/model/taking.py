"""How each column of a raw table is taken: as a number, as a category, or not at all."""

import re
from collections.abc import Collection
from dataclasses import dataclass
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from cutwise.core.arrays import Bools, Floats, Ints
from cutwise.core.columns import MISSING_SPELLINGS, Categories, Columns
from cutwise.core.errors import CutwiseError
from cutwise.core.wording import fitting as wording
from cutwise.core.wording.note import Note
from cutwise.data import signs
from cutwise.model.features import Feature

Kind: TypeAlias = Literal["number", "category", "set aside"]

FEW_VALUES = 12
"""With no more distinct numbers than this, a column that also has words, such as 3+, is a category."""
FEW_WORDS = 5
STRAY_SHARE = 0.05
MOST_KINDS_OF_SUBJECT = 20
UNANSWERED = MISSING_SPELLINGS - {"none", "-"}
"""The levels that make a case incomplete. None and a dash are more often answers, as in "Insurance: None"."""


@dataclass(frozen=True)
class Taken:
    """How a column was taken, and why if that is not plain. `blanks` counts its rows without a value."""

    name: str
    kind: Kind
    reason: Note | None = None
    blanks: int = 0


class _DoubtError(Exception):
    """The reason to set a column aside."""


@dataclass(frozen=True, eq=False)
class Taker:
    """Takes the columns of a table on some of its `rows`. The user has named `numbers`, `categories` and `insisted`."""

    columns: Columns
    rows: Ints
    is_positive: Bools
    numbers: Collection[str]
    categories: Collection[str]
    insisted: Collection[str]
    complete_cases: bool

    def take(self, name: str) -> tuple[Taken, Feature | None]:
        """A column that the user did not name is set aside when in doubt, and never stops the fit."""
        try:
            feature, reason = self._feature(name)
            _refuse_constant(feature)
        except _DoubtError as doubt:
            return Taken(name, "set aside", doubt.args[0]), None
        except CutwiseError as error:
            if self._is_named(name):
                raise
            return Taken(name, "set aside", wording.unreadable(str(error))), None
        kind: Kind = "number" if feature.levels is None else "category"
        return Taken(name, kind, reason, int(np.count_nonzero(~feature.present))), feature

    def _is_named(self, name: str) -> bool:
        return name in self.insisted or name in self.numbers or name in self.categories

    def _doubt(self, name: str, is_doubtful: bool, reason: Note) -> None:
        if is_doubtful and not self._is_named(name):
            raise _DoubtError(reason)

    def _feature(self, name: str) -> tuple[Feature, Note | None]:
        if self.columns.is_temporal(name):
            self._doubt(name, True, wording.dates())
            raise CutwiseError(f"{name!r} holds dates or durations. Turn it into a number, such as days, or into text.")
        if name in self.numbers:
            return self._named_number(name), None
        share = 0 if name in self.categories else self.columns.numeric_share(name)
        if not share:
            return self._category(name), None
        try:
            number = self._number(name)
        except CutwiseError:
            # Integers too long for a float, or a few values such as 1,000, serve as levels however they are read.
            values = self.columns.categories(name).values
            if len(values) > FEW_VALUES and any(isinstance(value, str) for value in values):
                raise
            return self._category(name), None
        if share < 1 and not self._has_only_stray_words(number, share):
            return self._category(name), wording.has_words()
        return self._number_or_code(
            number, wording.words_as_blanks() if share < 1 and not number.present.all() else None
        )

    def _number(self, name: str) -> Feature:
        values = self.columns.numbers(name, lenient=True)[self.rows].astype(np.float64, copy=False)
        values[np.isinf(values)] = np.nan
        return Feature(name, values)

    def _named_number(self, name: str) -> Feature:
        number = self._number(name)
        if not number.present.any():
            self.columns.numbers(name)  # This names a cell that is not a number.
        return number

    def _has_only_stray_words(self, number: Feature, share: float) -> bool:
        words = np.unique(self.columns.categories(number.name).codes[self.rows][~number.present])
        is_varied = len(np.unique(number.values[number.present])) > FEW_VALUES
        return is_varied and (len(words) <= FEW_WORDS or 1 - share <= STRAY_SHARE)

    def _number_or_code(self, number: Feature, reason: Note | None) -> tuple[Feature, Note | None]:
        name, values = number.name, number.values if number.present.all() else number.values[number.present]
        if not len(values) or values.min() == values.max():
            return self._category(name), None
        self._doubt(name, signs.are_numbered_dates(name, values), wording.dates())
        if any((each != np.rint(each)).any() for each in (values[:FEW_VALUES], values)):
            return number, reason
        if _has_two_values(values):
            is_boolean = any(isinstance(value, bool) for value in self.columns.categories(name).values)
            return (self._category(name), None) if is_boolean else (number, reason)
        lines = self._lines[number.present]
        on_lines = values[lines], self.is_positive[number.present][lines]
        if values.min() >= 0 and self._is_code(name, *on_lines):
            code = self._category(name)
            return (number, reason) if self._seldom_repeats(code) else (code, wording.codes())
        self._doubt(name, signs.are_serial_numbers(name, *on_lines), wording.serial())
        return number, reason

    @cached_property
    def _lines(self) -> Bools:
        """The first row of each of the table's own lines. With counts, the others repeat it."""
        return np.diff(self.rows, prepend=-1).astype(bool)

    def _seldom_repeats(self, feature: Feature) -> bool:
        return len(feature.levels or ()) > max(min(len(self.rows) / 2, 0.75 * self._lines.sum()), 5)

    def _is_code(self, name: str, numbers: Floats, is_positive: Bools) -> bool:
        if signs.names_a_code(name) or signs.names_an_identifier(name) or signs.names_an_index(name):
            return True
        if signs.may_name_a_code(name) and not signs.bear_on_the_outcome(numbers, is_positive):
            return True
        values = self.columns.categories(name).values
        return any(isinstance(value, str) and re.fullmatch(r"0\d+", value) for value in values)

    def _category(self, name: str) -> Feature:
        column = self.columns.categories(name)
        occurring, codes = _renumbered(column.codes[self.rows], len(column.values))
        blanks = UNANSWERED if self.complete_cases and name not in self.categories else {""}
        feature = Feature.of_categories(name, Categories([column.values[each] for each in occurring], codes), blanks)
        levels = feature.levels or ()
        self._doubt(name, signs.are_written_dates(levels, feature.sizes[:-1]), wording.dates())
        is_subject = signs.names_a_subject(name) and len(levels) > MOST_KINDS_OF_SUBJECT
        is_identifier = (signs.names_an_identifier(name) or signs.names_an_index(name)) and len(levels) > 2
        self._doubt(name, is_identifier or is_subject, wording.identifier())
        if self._seldom_repeats(feature):
            example = signs.with_a_unit(levels)
            self._doubt(name, True, wording.has_a_unit(example) if example else wording.identifier())
        return feature


def _renumbered(codes: Ints, count: int) -> tuple[list[int], Ints]:
    """The codes that occur, and each row's index among them."""
    occurs = np.bincount(codes, minlength=count) > 0
    return np.flatnonzero(occurs).tolist(), (np.cumsum(occurs) - 1)[codes]


def _has_two_values(values: Floats) -> bool:
    return bool(((values == values.min()) | (values == values.max())).all())


def _refuse_constant(feature: Feature) -> None:
    if not feature.present.any():
        raise _DoubtError(wording.empty())
    if feature.values.min() == feature.values.max():
        raise _DoubtError(wording.constant())
