"""How each column of a raw table is taken: as a number, as a category, or not at all."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Literal, TypeAlias

import numpy as np

from cutwise.core.arrays import Bools, Floats, Ints
from cutwise.core.columns import MISSING_SPELLINGS, SPREADSHEET_ERRORS, Categories, Columns
from cutwise.core.errors import CutwiseError
from cutwise.core.sample import Sample
from cutwise.core.widths import rounded_to
from cutwise.core.wording import fitting as wording
from cutwise.core.wording.note import Note
from cutwise.data import signs
from cutwise.model.censoring import predicts_censoring
from cutwise.model.features import Feature

Kind: TypeAlias = Literal["number", "category", "set aside"]

FEW_VALUES = 12
"""With no more distinct numbers than this, a column that also has words, such as 3+, is a category."""
FEW_WORDS = 5
STRAY_SHARE = 0.05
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
    """Takes the columns of a table on the rows of a `sample`.

    The user has named the columns `numbers`, `categories` and `insisted`.
    """

    columns: Columns
    sample: Sample
    numbers: Collection[str]
    categories: Collection[str]
    insisted: Collection[str]
    complete_cases: bool
    keeps_order: bool = False
    """Whether a few whole numbers stay numbers even if they predict better as categories, as a scorecard's steps need.
    """

    @property
    def rows(self) -> Ints:
        assert self.sample.kept is not None
        return self.sample.kept

    def take(self, name: str) -> tuple[Taken, Feature | None]:
        """A column that the user did not name is set aside when in doubt, and never stops the fit."""
        try:
            feature, reason = self._feature(name)
            _refuse_constant(feature)
            if predicts_censoring(feature, self.sample):
                self._doubt(name, True, reason := wording.predicts_censoring())
        except _DoubtError as doubt:
            return Taken(name, "set aside", doubt.args[0]), None
        except CutwiseError as error:
            if self._is_named(name):
                raise
            return Taken(name, "set aside", wording.unreadable(str(error))), None
        if errors := self.columns.spreadsheet_errors(name):
            reason = wording.errors_as_blanks(errors)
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
        codes = self.sample.subject.codes
        for code in codes:
            values[values == rounded_to("float32", code)] = code
        if self.complete_cases:
            values[np.isin(values, codes)] = np.nan
        return Feature(name, values, codes=codes)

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
        """Whole numbers may be dates, identifiers or codes. Any numbers may have a few codes among them."""
        name, measured = number.name, number.measured
        values = number.values if measured.all() else number.values[measured]
        if not len(values) or values.min() == values.max():
            return self._category(name), None
        self._doubt(name, signs.are_numbered_dates(values), wording.dates())
        if _has_two_values(values):
            is_boolean = any(isinstance(value, bool) for value in self.columns.categories(name).values)
            return (self._category(name), None) if is_boolean else (number, reason)
        if codes := _special_codes(values):
            number, reason = replace(number, codes=(*number.codes, *codes)), wording.special_codes(codes)
        if any((each != np.rint(each)).any() for each in (values[:FEW_VALUES], values)):
            return number, reason
        if values.min() >= 0 and signs.have_leading_zeros(self.columns.categories(name)):
            return self._category(name), wording.codes()
        numbers, outcomes = self._independent(number)
        self._doubt(name, signs.are_serial_numbers(numbers, outcomes), wording.serial())
        distinct, places, sizes = np.unique(numbers, return_inverse=True, return_counts=True)
        if self.complete_cases or signs.have_few_rows_each(len(distinct), len(numbers)):
            return number, reason
        is_a_scale = self.keeps_order and len(distinct) <= FEW_VALUES
        if not is_a_scale and signs.have_own_effects(places, outcomes, are_ordered=True):
            return self._category(name), wording.works_as_categories()
        if signs.number_some_groups(distinct, sizes) and not signs.bear_on_the_outcome(numbers, outcomes):
            return self._category(name), wording.codes()
        return number, reason

    def _independent(self, number: Feature) -> tuple[Floats, Floats]:
        """A number's measurements and their rows' outcomes. Where a subject's rows share a value, they count once."""
        rows = np.flatnonzero(number.measured & self._lines)
        values, outcomes = number.values[rows], self.sample.is_positive[rows] * 1.0
        if self.sample.subjects is None:
            return values, outcomes
        cells, places = np.unique(values + 1j * self.sample.subjects[rows], return_inverse=True)
        return cells.real, np.bincount(places, outcomes) / np.bincount(places)

    @cached_property
    def _lines(self) -> Bools:
        """The first row of each of the table's own lines. With counts, the others repeat it."""
        return np.diff(self.rows, prepend=-1).astype(bool)

    def _category(self, name: str) -> Feature:
        column = self.columns.categories(name)
        occurring, codes = _renumbered(column.codes[self.rows], len(column.values))
        blanks = UNANSWERED if self.complete_cases and name not in self.categories else {"", *SPREADSHEET_ERRORS}
        feature = Feature.of_categories(name, Categories([column.values[each] for each in occurring], codes), blanks)
        levels = feature.levels or ()
        self._doubt(name, signs.are_written_dates(levels, feature.sizes[:-1]), wording.dates())
        is_unique = len(levels) > max(signs.MOSTLY * np.count_nonzero(feature.present & self._lines), FEW_WORDS)
        if is_unique or signs.have_few_rows_each(len(levels), int(feature.sizes[:-1].sum())):
            example = signs.with_a_unit(levels)
            self._doubt(name, example is not None, wording.has_a_unit(example or ""))
            self._doubt(name, True, wording.identifier() if is_unique else wording.few_rows_each())
        self._doubt(name, signs.are_addresses(levels), wording.identifier())
        return feature


def _special_codes(values: Floats) -> list[float]:
    """The codes among a column's numbers. Only one whose lowest or highest value repeats needs to be sorted."""
    if all(np.count_nonzero(values == end) < 2 for end in (values.min(), values.max())):
        return []
    return signs.special_codes(*np.unique(values, return_counts=True))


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
