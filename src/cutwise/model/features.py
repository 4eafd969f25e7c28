"""The columns that a model is fitted on, as arrays."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from cutwise.core.arrays import Array, Bools, Floats, Ints, side_by_side
from cutwise.core.columns import Categories
from cutwise.core.follow_up import FollowUp
from cutwise.core.sample import Sample
from cutwise.core.widths import Width
from cutwise.scoring.levels import level_key, natural_order, spelling

BLANK = -1


@dataclass(frozen=True, eq=False)
class Feature:
    """A column's numbers, or with `levels` each row's index among them. A blank is NaN, or the index BLANK.

    Among numbers, the `codes` stand for something other than a measurement, as -999 may.
    """

    name: str
    values: Array
    levels: tuple[str, ...] | None = None
    codes: tuple[float, ...] = ()

    @classmethod
    def of_categories(cls, name: str, column: Categories, blanks: Collection[str]) -> "Feature":
        """The feature whose levels are a column's values, but for those whose key is among `blanks`."""
        keys = [level_key(value) for value in column.values]
        spellings: dict[str, list[Any]] = defaultdict(list)
        for key, value in zip(keys, column.values, strict=True):
            if key not in blanks:
                spellings[key].append(value)
        names = {key: spelling(values) for key, values in spellings.items()}
        index = {key: place for place, key in enumerate(sorted(names, key=lambda key: natural_order(names[key])))}
        codes = np.array([index.get(key, BLANK) for key in keys], np.int32)[column.codes]
        return cls(name, codes, tuple(names[key] for key in index))

    @property
    def present(self) -> Bools:
        return ~np.isnan(self.values) if self.levels is None else self.values != BLANK

    @property
    def measured(self) -> Bools:
        """Which rows have a number that is not a code."""
        return self.present & ~np.isin(self.values, self.codes) if self.codes else self.present

    @property
    def is_tick(self) -> bool:
        """Whether it has one value or is blank, so that a blank is its other answer."""
        return self.levels is not None and len(self.levels) == 1

    @cached_property
    def sizes(self) -> Ints:
        """The rows of each level, and last those that are blank."""
        return self.totals(None)

    def totals(self, among: Bools | None) -> Ints:
        """The same among some of the rows."""
        values = self.values if among is None else np.compress(among, self.values)
        return np.roll(np.bincount(values - BLANK, minlength=len(self.levels or ()) + 1), BLANK)

    def on(self, rows: Array) -> "Feature":
        return replace(self, values=self.values[rows])


@dataclass(frozen=True, eq=False)
class Training:
    """The rows to learn from. A model scores them as it does any table."""

    features: Sequence[Feature]
    is_positive: Bools
    weights: Floats | None
    subjects: Ints | None = None
    is_treated: Bools | None = None
    follow_up: FollowUp | None = None

    @classmethod
    def of(cls, features: Sequence[Feature], sample: Sample) -> "Training":
        return cls(features, sample.is_positive, sample.weights, sample.subjects, sample.is_treated, sample.follow_up)

    @property
    def sampling_weights(self) -> Floats | None:
        return self.follow_up.sampling_weights if self.follow_up else self.weights

    def __len__(self) -> int:
        return len(self.is_positive)

    def on(self, rows: Array) -> "Training":
        weights, subjects, is_treated = (
            None if each is None else each[rows] for each in (self.weights, self.subjects, self.is_treated)
        )
        return Training(
            side_by_side(lambda feature: feature.on(rows), self.features, len(rows)),
            self.is_positive[rows],
            weights,
            subjects,
            is_treated,
            self.follow_up and self.follow_up.where(rows),
        )

    def renumbered(self, features: Sequence[Feature]) -> "Training":
        """The rows with these features, and their subjects numbered from 0 as they first appear.

        If no subject has a second row, there are none.
        """
        subjects = None
        if self.subjects is not None:
            _, firsts, numbers = np.unique(self.subjects, return_index=True, return_inverse=True)
            subjects = np.argsort(np.argsort(firsts))[numbers] if len(firsts) < len(self) else None
        return replace(self, features=features, subjects=subjects)

    def numbers(self, name: str, *, lenient: bool = False) -> Floats:
        return self._feature(name).values

    def scores(self, name: str) -> tuple[Floats, Width]:
        return self.numbers(name), "float64"

    def categories(self, name: str) -> Categories:
        feature = self._feature(name)
        return Categories([*(feature.levels or ()), None], feature.values)

    def _feature(self, name: str) -> Feature:
        return next(feature for feature in self.features if feature.name == name)
