"""What is amiss in the columns that a rule reads: blanks, unseen levels, and changes of meaning."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from cutwise.core.errors import CutwiseError
from cutwise.core.wording import rules as wording
from cutwise.core.wording.note import Note
from cutwise.core.wording.options import option
from cutwise.rule.format import RuleFile
from cutwise.rule.policies import ExpectedGain
from cutwise.scoring.amounts import AmountColumn
from cutwise.scoring.backend import Backend, Values
from cutwise.scoring.effects import Category, Effect
from cutwise.scoring.profiles import Profile

FEWEST_ROWS = 20
"""In fewer rows, most could be blank or unseen by chance."""
FEWEST_NUMBERS = 5
CLEAR_Z = 4
EXAMPLES = 3
COUNTED = ("present", "unlisted", "telling", "unusual")
NO_PROFILE = Profile(blank=0)


class Countable(Backend, Protocol):
    """A back end that can be asked about its rows."""

    def count(self, conditions: Mapping[Any, Values]) -> tuple[int, dict[Any, int]]:
        """The number of rows, and the number that meet each condition."""

    def sums(self, values: Mapping[Any, Values]) -> dict[Any, float]:
        """The sum of each over the rows that have it."""

    def distinct(self, column: str) -> Sequence[object]: ...


@dataclass(frozen=True)
class Gaps:
    """One column's rows that are `blank`, or have a level that is not listed, of which there are `examples`.

    They are `foreseen` if the rows that made the rule had such gaps too.
    """

    column: str
    blank: int
    unlisted: int
    examples: tuple[object, ...]
    foreseen: bool


@dataclass(frozen=True)
class Survey:
    """The gaps in a table, and the columns whose meaning has plainly changed since the rule was made."""

    rows: int
    gaps: tuple[Gaps, ...]
    changes: tuple[Note, ...]
    absurdities: tuple[Note, ...]

    @classmethod
    def of(cls, rule: RuleFile, rows: Countable) -> "Survey":
        surveyor = Surveyor(rule)
        surveyor.add(rows, {})
        return surveyor.survey

    def refuse_changes(self) -> None:
        if self.changes:
            raise CutwiseError(f"{' '.join(self.changes)} Mend the table, or insist with {option('force', True)}.")


@dataclass
class Surveyor:
    """Takes a survey, of a table or of one part of it after another. `counts` has those of any other conditions too."""

    rule: RuleFile
    rows: int = 0
    counts: Counter[Any] = field(default_factory=Counter)
    _examples: dict[str, set[object]] = field(default_factory=lambda: defaultdict(set))

    def add(self, rows: Countable, others: Mapping[str, Values]) -> None:
        size, counts = rows.count({**conditions_of(self.rule, rows), **others})
        self.rows += size
        self.counts.update(counts)
        for feature in self.rule.features:
            if counts.get((feature.column, "unlisted")):
                self._examples[feature.column].update(_unlisted(feature, rows)[:EXAMPLES])

    @property
    def survey(self) -> Survey:
        gaps, changes = [], list[Note]()
        for column in (each.column for each in self.rule.features):
            then = self.rule.profiles.get(column, NO_PROFILE)
            present, unlisted, telling, unusual = (self.counts[column, name] for name in COUNTED)
            examples = tuple(sorted(self._examples[column], key=str)[:EXAMPLES])
            foreseen = (present == self.rows or then.blank > 0) and (not unlisted or then.unlisted > 0)
            now = Gaps(column, self.rows - present, unlisted, examples, foreseen)
            gaps += [now] if now.blank or now.unlisted else []
            if then is not NO_PROFILE:
                changes += _changes(now, self.rows, telling, unusual, then)
        absurdities = tuple(
            wording.absurd_amounts(each.column, self.counts[each.column, "absurd"], each.low, each.high)
            for each in _priced(self.rule)
            if self.counts[each.column, "absurd"]
        )
        return Survey(self.rows, tuple(gaps), tuple(changes), absurdities)


def conditions_of(rule: RuleFile, rows: Backend) -> dict[Any, Values]:
    """What a survey counts, by column and by name."""
    conditions = {
        (feature.column, name): condition
        for feature in rule.features
        for name, condition in _conditions(feature, rule.profiles.get(feature.column, NO_PROFILE), rows).items()
    }
    return conditions | {(each.column, "absurd"): each.is_absurd(rows) for each in _priced(rule)}


def _priced(rule: RuleFile) -> list[AmountColumn]:
    return list(rule.policy.amounts.columns.values()) if isinstance(rule.policy, ExpectedGain) else []


def _conditions(feature: Effect, then: Profile, rows: Backend) -> dict[str, Values]:
    if isinstance(feature, Category):
        gaps = feature.gaps().on(rows)
        return {"present": gaps != Category.BLANK, "unlisted": gaps == Category.UNLISTED}
    numbers = rows.number(feature.column, lenient=feature.blank is not None)
    conditions = {"present": numbers == numbers}
    if then.usual:
        conditions |= {"telling": (numbers < 0) | (numbers > 0), "unusual": then.usual.excludes(numbers)}
    return conditions


def _unlisted(feature: Effect, rows: Countable) -> list[object]:
    assert isinstance(feature, Category)
    values = rows.distinct(feature.column)
    return sorted(
        (value for value, level in zip(values, feature.levels_of(values), strict=True) if level is None), key=str
    )


def _changes(now: Gaps, rows: int, telling: int, unusual: int, then: Profile) -> Iterator[Note]:
    def took_over(count: int, among: int, share_then: float) -> bool:
        """Most rows are so now and were not then: the rest have more than halved, and not by chance."""
        if among < FEWEST_ROWS or share_then > 0.5:
            return False
        beyond_chance = share_then + CLEAR_Z * math.sqrt(share_then * (1 - share_then) / among)
        return count / among > max((1 + share_then) / 2, beyond_chance)

    if took_over(now.blank, rows, then.blank):
        yield wording.mostly_blank(now.column, now.blank, rows, then.blank)
    elif took_over(now.unlisted, rows - now.blank, then.unlisted / max(1 - then.blank, 0.01)):
        yield wording.mostly_unseen(now.column, now.unlisted, rows, now.examples)
    elif then.usual and unusual >= FEWEST_NUMBERS and unusual > telling / 2:
        low = max(then.usual.low, then.usual.smallest) if then.usual.low >= 0 else then.usual.low
        yield wording.other_scale(now.column, unusual, rows, low, then.usual.high)
