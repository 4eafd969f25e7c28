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

    def sums(self, values: Mapping[Any, Values]) -> tuple[int, dict[Any, float]]:
        """The number of rows and, from the same pass, each number's sum or how many meet each condition."""

    def where(self, condition: Values, values: Values) -> Values:
        """The values where a condition is met, and elsewhere null."""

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

    def refuse_changes(self) -> None:
        if self.changes:
            raise CutwiseError(f"{' '.join(self.changes)} Mend the table, or insist with {option('force', True)}.")


@dataclass
class Surveyor:
    """Takes a survey, of a table or of one part of it after another. `counts` has any other sums too.

    Without `examples`, unlisted levels are fetched only where they are the most.
    """

    rule: RuleFile
    examples: bool = True
    rows: int = 0
    counts: Counter[Any] = field(default_factory=Counter)
    _examples: dict[str, set[object]] = field(default_factory=lambda: defaultdict(set))

    def add(self, rows: Countable, others: Mapping[Any, Values]) -> None:
        size, counts = rows.sums({**conditions_of(self.rule, rows), **others})
        self.rows += size
        self.counts.update(counts)
        for feature in self.rule.features:
            unlisted = counts.get((feature.column, "unlisted"), 0)
            if unlisted > (0 if self.examples else counts[feature.column, "present"] / 2):
                self._examples[feature.column].update(_unlisted(feature, rows)[:EXAMPLES])

    @property
    def survey(self) -> Survey:
        gaps, changes = [], list[Note]()
        for column in (each.column for each in self.rule.features):
            then = self.rule.profiles.get(column, NO_PROFILE)
            present, unlisted, *_ = counts = [int(self.counts[column, name]) for name in COUNTED]
            examples = tuple(sorted(self._examples[column], key=str)[:EXAMPLES])
            foreseen = (present == self.rows or then.blank > 0) and (not unlisted or then.unlisted > 0)
            now = Gaps(column, self.rows - present, unlisted, examples, foreseen)
            gaps += [now] if now.blank or now.unlisted else []
            if then is not NO_PROFILE:
                changes += _changes(now, self.rows, counts, then)
        absurdities = tuple(
            wording.absurd_amounts(each.column, int(self.counts[each.column, "absurd"]), each.low, each.high)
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
    conditions = {"present": (numbers < 0) | (numbers >= 0)}
    if then.usual:
        conditions |= {"telling": (numbers < 0) | (numbers > 0), "unusual": then.usual.excludes(numbers)}
    return conditions


def _unlisted(feature: Effect, rows: Countable) -> list[object]:
    assert isinstance(feature, Category)
    values = rows.distinct(feature.column)
    return sorted(
        (value for value, level in zip(values, feature.levels_of(values), strict=True) if level is None), key=str
    )


def signs_of_change(then: Profile, rows: Values, counts: Sequence[Values]) -> tuple[Values, Values, Values]:
    """Whether a column is now mostly blank, mostly unseen, or on another scale, from numbers or from expressions."""
    present, unlisted, telling, unusual = counts

    def took_over(count: Values, among: Values, share_then: float) -> Values:
        """Most rows are so now and were not then: the rest have more than halved, and not by chance."""
        beyond_chance = among * share_then + among**0.5 * (CLEAR_Z * math.sqrt(max(share_then * (1 - share_then), 0)))
        is_most = (among >= FEWEST_ROWS) & (count > among * ((1 + share_then) / 2))
        return is_most & (count > beyond_chance) & (share_then <= 0.5)

    return (
        took_over(rows - present, rows, then.blank),
        took_over(unlisted, present, then.unlisted / max(1 - then.blank, 0.01)),
        (unusual >= FEWEST_NUMBERS) & (unusual * 2 > telling),
    )


def _changes(now: Gaps, rows: int, counts: Sequence[int], then: Profile) -> Iterator[Note]:
    is_blank, is_unseen, is_rescaled = signs_of_change(then, rows, counts)
    if is_blank:
        yield wording.mostly_blank(now.column, now.blank, rows, then.blank)
    elif is_unseen:
        yield wording.mostly_unseen(now.column, now.unlisted, rows, now.examples)
    elif then.usual and is_rescaled:
        low = max(then.usual.low, then.usual.smallest) if then.usual.low >= 0 else then.usual.low
        yield wording.other_scale(now.column, counts[-1], rows, low, then.usual.high)
