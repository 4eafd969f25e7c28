"""From a raw table's columns to the numbers that a logistic model is fitted on."""

import re
from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np

from cutwise.core.arrays import Array, Bools, Floats, Ints
from cutwise.core.columns import MISSING_SPELLINGS, Columns
from cutwise.core.errors import CutwiseError
from cutwise.core.labels import meaning, plain
from cutwise.core.sample import finite_or_missing

MOST_LEVELS = 100
MOST_TERMS = 1000
DATES = "dates or durations: turn them into numbers to use them"
BLANKS = MISSING_SPELLINGS - {"none"}
"""In a feature, None is more often an answer ("Insurance: None") than the lack of one."""

_IDENTIFIER = re.compile(
    r"(?i:(^|[\W_]|account|case|client|cust|customer|member|order|patient|subject|user)(id|key|no|nr|num|number|uuid)\W?$"
    r"|^(account|acct|index|row)$|^(id[\W_]|unnamed|\(column ))|[a-z](Id|ID|Key|No|Nr|Num|Number)$"
)
_DATE = re.compile(
    r"(\d{4}([-/.])\d\d?\2\d\d?|\d\d?([-/.])(\d\d?|[A-Za-z]{3})\3\d\d(\d\d)?)([ T]\d.*)?|(19|20)\d\d([-/]\d\d|-?Q\d)"
)


@dataclass(frozen=True, eq=False)
class Feature:
    """A column's numbers, or with `levels` each row's index among them. A blank is NaN, or index -1."""

    name: str
    values: Array
    levels: tuple[str, ...] | None = None

    @property
    def present(self) -> Bools:
        return ~np.isnan(self.values) if self.levels is None else self.values >= 0

    @property
    def terms(self) -> list[str]:
        """The first level is the reference, and has no term."""
        return [self.name] if self.levels is None else [f"{self.name} = {level}" for level in self.levels[1:]]

    def on(self, rows: Ints) -> "Feature":
        """The feature on some rows that have it, with only the levels that occur there."""
        if self.levels is None:
            return replace(self, values=self.values[rows])
        occurring, codes = np.unique(self.values[rows], return_inverse=True)
        return Feature(self.name, codes.astype(np.int16), tuple(self.levels[index] for index in occurring))


def read_feature(columns: Columns, name: str, *, as_category: bool) -> Feature:
    """Text that is named as a category keeps every level, such as a region called NA."""
    is_numeric = columns.numeric_share(name) > 0.5
    if is_numeric and not as_category:
        try:
            values = columns.numbers(name).astype(np.float64, copy=False)
        except CutwiseError as error:
            raise CutwiseError(f"{error} If it is no measurement, use --category or --ignore on it.") from None
        present = finite_or_missing(columns, name, values)
        if not (np.isin(values[present], (0, 1)).all() and _holds_booleans(columns, name)):
            return Feature(name, values)
    column, blanks = columns.categories(name), {""} if as_category and not is_numeric else BLANKS
    meanings = [meaning(value) for value in column.values]
    spellings = {
        meant: str(plain(value))
        for meant, value in sorted(zip(meanings, column.values, strict=True), key=str, reverse=True)
        if meant not in blanks
    }
    index = {meant: place for place, meant in enumerate(sorted(spellings))}
    codes = np.array([index.get(meant, -1) for meant in meanings], np.int32)[column.codes]
    return Feature(name, codes, tuple(spellings[meant] for meant in index))


def _holds_booleans(columns: Columns, name: str) -> bool:
    return any(isinstance(value, bool) for value in columns.categories(name).values)


def _is_identifier(columns: Columns, name: str) -> bool:
    if not _IDENTIFIER.search(name):
        return False
    return len(columns.categories(name).values) > max(0.9 * len(columns), 10) and (
        columns.numeric_share(name) < 1 or not (columns.numbers(name) % 1 > 0).any()
    )


def _unfit_for_use(feature: Feature, counts: Floats | None) -> str | None:
    present = feature.present
    rows = present.sum() if counts is None else np.nansum(counts[present])
    if present.mean() < 0.5:
        return "mostly blank"
    if feature.levels is None:
        is_serial = rows == present.sum() and _are_serial_numbers(np.sort(feature.values[present]))
        return "an identifier" if is_serial else None
    if feature.levels and all(map(_DATE.fullmatch, feature.levels)):
        return DATES
    if len(feature.levels) > max(rows / 2, 5):
        return "an identifier"
    too_many = len(feature.levels) > np.clip(rows / 5, 20, MOST_LEVELS)
    return f"{len(feature.levels):,} categories" if too_many else None


def _are_serial_numbers(ordered: Floats) -> bool:
    """Whole numbers that never repeat, and that either count the rows or are long and all of one length."""
    if len(ordered) <= 20 or (ordered % 1).any() or not np.diff(ordered).all():
        return False
    first, last = ordered[[0, -1]]
    counts_rows = last - first == len(ordered) - 1 and (first in (0, 1) or len(ordered) > 200)
    return bool(counts_rows or (first >= 1e8 and len(f"{first:.0f}") == len(f"{last:.0f}")))


def select_features(
    columns: Columns, names: Sequence[str], categories: Collection[str], counts: Floats | None, *, insisted: bool
) -> tuple[list[Feature], dict[str, str]]:
    """The usable features, and why each other column was set aside. None is if the user named them."""
    features, set_aside = [], {}
    for name in names:
        doubted = not insisted and name not in categories
        is_temporal = columns.is_temporal(name)
        if is_temporal and not doubted:
            raise CutwiseError(f"{name!r} holds dates or durations. Turn it into a number, such as days, or into text.")
        if is_temporal or (doubted and _is_identifier(columns, name)):
            set_aside[name] = DATES if is_temporal else "an identifier"
            continue
        feature = read_feature(columns, name, as_category=name in categories)
        if doubted and (reason := _unfit_for_use(feature, counts)):
            set_aside[name] = reason
        else:
            features.append(feature)
    if sum(len(feature.terms) for feature in features) > MOST_TERMS:
        widest = max(features, key=lambda feature: len(feature.terms))
        raise CutwiseError(
            f"The model would have more than {MOST_TERMS:,} terms, {len(widest.terms):,} of them for "
            f"{widest.name!r}. Leave out some columns, or group their categories."
        )
    return features, set_aside


@dataclass(frozen=True, eq=False)
class Design:
    """An intercept, then the terms that are not collinear with earlier ones: centred, and numbers scaled."""

    matrix: Floats
    kept: Bools
    centres: Floats
    scales: Floats
    vif: Floats

    @classmethod
    def of(cls, features: Sequence[Feature]) -> "Design":
        terms = [
            (feature, level)
            for feature in features
            for level in ([None] if feature.levels is None else range(1, len(feature.levels)))
        ]
        matrix = np.ones((len(features[0].values), len(terms) + 1), order="F")
        centres, scales = np.zeros(len(terms)), np.ones(len(terms))
        for index, (feature, level) in enumerate(terms):
            values = feature.values if level is None else feature.values == level
            centres[index], scales[index] = _centre_and_scale(values) if level is None else (values.mean(), 1)
            matrix[:, index + 1] = (values - centres[index]) / scales[index]
        kept = _independent(matrix)
        matrix = matrix if kept.all() else matrix[:, kept]
        vif = (np.linalg.inv(np.linalg.qr(matrix, mode="r")) ** 2).sum(axis=1) * len(matrix) * matrix.var(axis=0)
        return cls(matrix, kept[1:], centres[kept[1:]], scales[kept[1:]], vif[1:])

    @property
    def to_own_units(self) -> Floats:
        """The matrix that turns coefficients of this design into those of the features as they came."""
        change = np.diag(np.append(1, 1 / self.scales))
        change[0, 1:] = -self.centres / self.scales
        return change


def _centre_and_scale(values: Floats) -> tuple[float, float]:
    """The mean and two standard deviations, with the outer twentieths pulled in so that no outlier sets them."""
    inner = np.clip(values, *np.quantile(values, [0.05, 0.95], method="nearest"))
    inner = inner if np.ptp(inner) else values
    reach = np.ptp(inner)
    return inner.mean(), reach * min(2 * (inner / reach).std(), 1)


def _independent(matrix: Floats) -> Bools:
    """Sweep the terms out in order, keeping each that still has variance of its own.

    The rows are brought to one size first, or one with extreme values in two columns would make them look alike.
    """
    rows = matrix / np.abs(matrix).max(axis=1, keepdims=True)
    left, kept = rows.T @ rows, np.zeros(matrix.shape[1], bool)
    for index, whole in enumerate(left.diagonal().copy()):
        if left[index, index] > 1e-10 * whole:
            kept[index] = True
            left -= np.outer(left[:, index], left[index]) / left[index, index]
    return kept
