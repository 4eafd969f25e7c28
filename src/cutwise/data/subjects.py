"""Finding the column that says which rows are one subject's, from the values alone.

Take pairs of rows that share a value of the column. If it identifies patients, the two rows always have the same sex
and age, and never the same visit number. Pairs of rows with neighbouring values are the control: they are just as
alike if the column is a measurement, such as an age beside an age band, and not if it is an identifier.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal, NamedTuple, TypeAlias

import numpy as np

from cutwise.core.added import added_among
from cutwise.core.arrays import Bools, Floats, Ints
from cutwise.core.clusters import subject_codes
from cutwise.core.columns import Categories, Columns, has_column
from cutwise.core.errors import CutwiseError
from cutwise.data import signs

Clustering: TypeAlias = str | Sequence[str] | Literal[False] | None
"""The columns of subjects; "none" or False for independent rows; or None to look for such columns."""

_FRACTION = re.compile(r"-?\d+[.,]\d+%?")
MOST_COLUMNS = 200
MOST_PAIRS = 2000
MOST_CENTRES = 100
FEWEST_NUMBERED = 10
"""Numbers that start again in each centre may be as few as this."""
FEWEST_TELLING = 10
"""So many pairs would have to differ by chance, or to agree, before their never doing so is evidence."""
STRAY_SHARE = 0.05
NEAR = 0.25
"""Two numbers within this many standard deviations count as alike, in the control."""


def named_subjects(cluster: Clustering, names: Sequence[str]) -> tuple[str, ...] | None:
    """The columns that the user named, which may have commas between them. None for independent rows."""
    if cluster is None or declines(cluster):
        return None
    texts = map(str, cluster if isinstance(cluster, list | tuple) else [cluster])
    return tuple(name.strip() for text in texts for name in ([text] if has_column(names, text) else text.split(",")))


def present_subjects(cluster: Sequence[str] | None, names: Sequence[str]) -> Clustering:
    """How to cluster other rows than a rule's own: by the same columns if they have them, and else by any found."""
    return cluster if cluster and all(has_column(names, name) for name in cluster) else None


def declines(cluster: object) -> bool:
    """Whether the user has said that the rows are independent."""
    return cluster is False or (isinstance(cluster, str) and cluster.casefold() == "none")


@dataclass(frozen=True, eq=False)
class _Column:
    """A column's number for each row: its own if it `is_numeric`, and else that of its level. A blank is NaN."""

    name: str
    values: Floats
    is_numeric: bool
    may_identify: bool

    @classmethod
    def of(cls, table: Columns, name: str) -> "_Column":
        if table.numeric_share(name) == 1:
            with suppress(CutwiseError):  # Integers too long for a float are read as levels.
                numbers = table.numbers(name, lenient=True).astype(np.float64)
                present = np.isfinite(numbers)
                known = numbers[present]
                is_whole = present.any() and (known == np.rint(known)).all() and not signs.are_numbered_dates(known)
                return cls(name, np.where(present, numbers, np.nan), True, bool(is_whole))
        column = table.categories(name)
        is_blank = np.array([value is None for value in column.values])[column.codes]
        first = [str(value) for value in column.values[:50] if value is not None]
        is_date = table.is_temporal(name) or signs.are_written_dates(first, np.ones(len(first), np.int64))
        has_fractions = 2 * sum(bool(_FRACTION.fullmatch(value)) for value in first) > len(first)
        return cls(name, np.where(is_blank, np.nan, column.codes), False, not (is_date or has_fractions))

    @cached_property
    def levels(self) -> Categories:
        """The distinct values by their rank, with None for a blank."""
        distinct, codes = np.unique(self.values, return_inverse=True)
        return Categories([*range(len(distinct) - 1), None if np.isnan(distinct[-1]) else len(distinct) - 1], codes)

    @cached_property
    def margin(self) -> float:
        """How far apart two values must be to count as different in the control."""
        known = np.sort(self.values[~np.isnan(self.values)])
        if not (self.is_numeric and len(known)):
            return 0
        with np.errstate(all="ignore"):
            return float(NEAR * np.clip(known, known[len(known) // 50], known[-1 - len(known) // 50]).std())

    def gaps(self, first: Ints, second: Ints) -> Floats:
        """The distance between the values of each pair of rows; NaN where either is blank."""
        with np.errstate(over="ignore"):
            return np.asarray(np.abs(self.values[first] - self.values[second]))


@dataclass(frozen=True)
class _Evidence:
    """The other columns that are `constant` within each value, and those that are `visits`: they never repeat."""

    constant: list[_Column]
    visits: list[_Column]


class _Pairs:
    """Pairs of rows with the same value of a `candidate`, and how each of the `others` differs within them."""

    def __init__(self, candidate: _Column, subjects: Ints, others: Sequence[_Column]) -> None:
        rng = np.random.default_rng(0)
        shuffled = rng.permutation(len(subjects))
        order = shuffled[np.argsort(subjects[shuffled], kind="stable")]
        places = np.flatnonzero(np.diff(subjects[order]) == 0)
        places = np.sort(rng.permutation(places)[:MOST_PAIRS])
        first, second = order[places], order[places + 1]
        strangers = second[rng.permutation(len(second))]
        neighbours = second[np.searchsorted(subjects[first], subjects[first], "right") % len(second)]
        margins = np.array([[other.margin] for other in others])
        same, near, random = (
            np.array([other.gaps(first, partners) for other in others])
            for partners in (second, neighbours if candidate.is_numeric else strangers, strangers)
        )
        self.others = others
        self._agrees, self._differs = same == 0, same > 0
        self._near_agrees, self._near_differs = near == 0, near > margins
        self._random_agrees, self._random_differs = random == 0, random > margins

    def evidence(self, within: int | None = None) -> _Evidence:
        """That of all the pairs, or of those whose rows also agree in the other column at the place `within`."""

        def share(marked: Bools, agrees: Bools) -> Floats:
            among = marked if within is None else marked[:, agrees[within]]
            return np.asarray(among.sum(axis=1) / max(among.shape[1], 1))

        pairs = self._agrees.shape[1] if within is None else self._agrees[within].sum()
        agree, differ = share(self._agrees, self._agrees), share(self._differs, self._agrees)
        near_differ = share(self._near_differs, self._near_agrees)
        is_constant = (differ <= STRAY_SHARE * near_differ) & (pairs * near_differ >= FEWEST_TELLING) & (agree > 0.5)
        is_constant &= near_differ >= share(self._random_differs, self._random_agrees) / 2
        near_agree = share(self._near_agrees, self._near_agrees)
        is_visit = (agree <= STRAY_SHARE * near_agree) & (pairs * near_agree >= FEWEST_TELLING) & (differ > 0.5)
        constant, visits = (
            [self.others[at] for at in np.flatnonzero(each).tolist()] for each in (is_constant, is_visit)
        )
        return _Evidence(constant, visits)


class _Finding(NamedTuple):
    """The `columns` that identify subjects, and the `strength` of the evidence, which compares as a tuple."""

    columns: tuple[str, ...]
    strength: tuple[float, ...]


@dataclass(frozen=True, eq=False)
class SubjectSearch:
    """The search of a `table`, which is a random `share` of all the rows. `outcomes` has 1, 0 or NaN for each row."""

    table: Columns
    share: float
    label: str
    outcomes: Floats
    _read: dict[str, _Column | None] = field(default_factory=dict)

    def best(self, candidates: Collection[str]) -> tuple[str, ...] | None:
        """The columns with the strongest evidence, if any have enough. The last of them is among the `candidates`."""
        columns = self._columns(name for name in self._names if name in candidates)
        findings = [found for column in columns if column.may_identify and (found := self._finding(column))]
        return max(findings, key=lambda found: found.strength).columns if findings else None

    @cached_property
    def _names(self) -> list[str]:
        """The columns to search. Those that `apply` added follow from the others, and so are no evidence."""
        added = added_among(self.table.names)
        return [name for name in self.table.names[:MOST_COLUMNS] if name not in added]

    def _columns(self, names: Iterable[str]) -> Iterator[_Column]:
        for name in names:
            if name not in self._read:
                self._read[name] = None
                with suppress(CutwiseError):  # A column of lists, say, is no evidence and no reason to stop.
                    self._read[name] = _Column.of(self.table, name)
            if column := self._read[name]:
                yield column

    def _finding(self, candidate: _Column) -> _Finding | None:
        if not FEWEST_NUMBERED <= len(candidate.levels.values) <= len(candidate.values) - FEWEST_NUMBERED:
            return None
        subjects = subject_codes([candidate.levels])
        sizes = np.bincount(subjects)
        repeated = sizes[sizes > 1]
        companions = repeated @ (repeated - 1) / len(subjects) / self.share
        mostly_repeats = repeated.sum() >= len(subjects) / 2 if self.share == 1 else companions >= 0.5
        if len(repeated) < FEWEST_NUMBERED or not (mostly_repeats or companions >= 1):
            return None
        others = [each for each in self._columns(self._names) if each is not candidate]
        if not others:
            return None
        pairs = _Pairs(candidate, subjects, others)
        evidence = pairs.evidence()
        # A second spelling of the same column, as a product's name beside its code, shows nothing.
        constant = [each for each in evidence.constant if not _is_alias(each, candidate)]
        if not constant and (centre := _centre(candidate, pairs)):
            return centre
        if len(repeated) < signs.MANY_VALUES or not self._is_enough(candidate, subjects, constant, evidence.visits):
            return None
        # Among equals, text is the identifier, and then the numbers that leave the fewest gaps.
        density = len(sizes) / (np.nanmax(candidate.values) - np.nanmin(candidate.values) + 1)
        return _Finding((candidate.name,), (len(evidence.constant), len(sizes), not candidate.is_numeric, density))

    def _is_enough(self, candidate: _Column, subjects: Ints, constant: list[_Column], visits: list[_Column]) -> bool:
        """Two constant columns are enough. So are any two of three lesser signs, unless the column is a measurement."""
        if len(constant) >= 2:
            return True
        values, is_known = len(candidate.levels.values), ~np.isnan(self.outcomes + candidate.values)
        codes, outcomes = np.unique(subjects[is_known], return_inverse=True)[1], self.outcomes[is_known]
        is_repeated = np.bincount(codes)[codes] > 1
        if not is_repeated.any():
            return False
        codes, outcomes = np.unique(codes[is_repeated], return_inverse=True)[1], outcomes[is_repeated]
        rates = np.bincount(codes, outcomes) / np.bincount(codes)
        are_alike = bool(constant) or signs.have_own_effects(codes, outcomes, are_ordered=candidate.is_numeric)
        has_visits = any(each.name != self.label and len(each.levels.values) < values for each in visits)
        # A sample misses some subjects, so there the rows of each are told from how often two of them meet.
        companions = np.bincount(subjects)[subjects].mean() - 1
        rows_each = np.count_nonzero(is_known) / values if self.share == 1 else 1 + companions / self.share
        has_few_rows = bool(rows_each < signs.FEW_ROWS_EACH)
        # Subjects that were numbered cases first also rise with the outcome, but each has only one outcome.
        has_one_outcome = has_visits and not (rates % 1).any()
        if candidate.is_numeric and not has_one_outcome and signs.bear_on_the_outcome(np.arange(len(rates)), rates):
            return False
        return are_alike + has_visits + has_few_rows >= 2


def _is_alias(column: _Column, candidate: _Column) -> bool:
    is_measured = column.is_numeric and not column.may_identify
    return not is_measured and len(column.levels.values) == len(candidate.levels.values)


def _centre(candidate: _Column, pairs: _Pairs) -> _Finding | None:
    """The column within whose values the candidate's start again, as patients' numbers do in each centre."""
    findings = []
    for place, centre in enumerate(pairs.others):
        if centre.may_identify and 2 <= len(centre.levels.values) <= MOST_CENTRES and _start_again(candidate, centre):
            evidence = pairs.evidence(within=place)
            if evidence.constant and len(evidence.constant) + bool(evidence.visits) >= 2:
                strength = len(evidence.constant), len(candidate.levels.values), -len(centre.levels.values)
                findings.append(_Finding((centre.name, candidate.name), strength))
    return max(findings, key=lambda found: found.strength, default=None)


def _start_again(candidate: _Column, centre: _Column) -> bool:
    """Whether each centre has the lowest of the candidate's values, with few gaps."""
    count = len(candidate.levels.values)
    centres, codes = np.divmod(np.flatnonzero(np.bincount(centre.levels.codes * count + candidate.levels.codes)), count)
    highest = codes[np.append(np.diff(centres) > 0, True)]
    return bool(len(codes) >= max(0.7 * (highest + 1).sum(), signs.MANY_VALUES))
