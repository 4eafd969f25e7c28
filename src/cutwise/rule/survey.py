"""What is amiss in the columns that a rule reads: blanks, unseen levels, and changes of meaning."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol

from cutwise.core.errors import CutwiseError
from cutwise.core.wording import rules as wording
from cutwise.core.wording.note import Note
from cutwise.core.wording.options import option
from cutwise.rule.format import RuleFile
from cutwise.scoring.backend import Backend, Values
from cutwise.scoring.effects import Category, Effect, measurements
from cutwise.scoring.levels import level_key, readings
from cutwise.scoring.profiles import OTHER_SCALE, Profile

FEWEST_ROWS = 20
"""In fewer rows, most could be blank or unseen by chance."""
FEWEST_NUMBERS = 5
LONGEST_CODE = 2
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
    """A table's `gaps`, the `changes` of columns that cannot be what they were, and lesser `shifts`."""

    rows: int
    gaps: tuple[Gaps, ...]
    changes: tuple[Note, ...]
    shifts: tuple[Note, ...]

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
        gaps, changes, shifts = [], list[Note](), list[Note]()
        for feature in self.rule.features:
            column = feature.column
            then = self.rule.profiles.get(column, NO_PROFILE)
            present, unlisted, *_ = counts = [int(self.counts[column, name]) for name in COUNTED]
            examples = tuple(sorted(self._examples[column], key=str)[:EXAMPLES])
            foreseen = (present == self.rows or then.blank > 0) and (not unlisted or then.unlisted > 0)
            now = Gaps(column, self.rows - present, unlisted, examples, foreseen)
            gaps += [now] if now.blank or now.unlisted else []
            if then is not NO_PROFILE:
                changes += _changes(feature, now, self.rows, counts, then)
            if then.mean and then.usual and then.usual.low >= 0 and present >= FEWEST_ROWS:
                mean = self.counts[column, "sum"] / present
                if mean and not 1 / OTHER_SCALE < mean / then.mean < OTHER_SCALE:
                    shifts.append(wording.other_size(column, then.mean, mean))
        return Survey(self.rows, tuple(gaps), tuple(changes), () if changes else tuple(shifts))


def conditions_of(rule: RuleFile, rows: Backend) -> dict[Any, Values]:
    """What a survey counts or adds up, by column and by name."""
    return {
        (feature.column, name): condition
        for feature in rule.features
        for name, condition in _conditions(feature, rule.profiles.get(feature.column, NO_PROFILE), rows).items()
    }


def _conditions(feature: Effect, then: Profile, rows: Backend) -> dict[str, Values]:
    if isinstance(feature, Category):
        gaps = feature.gaps().on(rows)
        return {"present": gaps != Category.BLANK, "unlisted": gaps == Category.UNLISTED}
    numbers = measurements(feature, rows)
    conditions = {"present": (numbers < 0) | (numbers >= 0)}
    if then.usual:
        conditions |= {"telling": (numbers < 0) | (numbers > 0), "unusual": then.usual.excludes(numbers)}
    return conditions | ({"sum": numbers} if then.mean else {})


def _unlisted(feature: Effect, rows: Countable) -> list[object]:
    assert isinstance(feature, Category)
    values = rows.distinct(feature.column)
    return sorted(
        (value for value, level in zip(values, feature.levels_of(values), strict=True) if level is None), key=str
    )


def signs_of_change(then: Profile, rows: Values, counts: Sequence[Values]) -> tuple[Values, Values]:
    """Whether a column that had no blanks now has little else, and whether most of its numbers are out of bounds.

    No selection of the rule's own rows shows either. The counts may be numbers or an engine's expressions.
    """
    present, _, telling, unusual = counts
    is_blank = (rows >= FEWEST_ROWS) & (present * 2 < rows) & (then.blank == 0)
    return is_blank, (unusual >= FEWEST_NUMBERS) & (unusual * 2 > telling)


def _changes(feature: Effect, now: Gaps, rows: int, counts: Sequence[int], then: Profile) -> Iterator[Note]:
    is_blank, is_rescaled = signs_of_change(then, rows, counts)
    if is_blank:
        yield wording.mostly_blank(now.column, now.blank, rows)
    elif isinstance(feature, Category) and not then.unlisted and _is_recoded(feature, now, rows):
        yield wording.mostly_unseen(now.column, now.unlisted, rows, now.examples)
    elif then.usual and is_rescaled:
        low = max(then.usual.low, then.usual.smallest) if then.usual.low >= 0 else then.usual.low
        yield wording.other_scale(now.column, counts[-1], rows, low, then.usual.high)


def _is_recoded(feature: Category, now: Gaps, rows: int) -> bool:
    """Whether most rows have new levels that are written in another way, as M and F are beside Male and Female.

    New levels that look like the old ones, as Jul does beside May and Jun, may just be new.
    """

    def form(level: object) -> tuple[bool, bool]:
        return bool(readings(level_key(level))), len(str(level)) <= LONGEST_CODE

    is_most = rows >= FEWEST_ROWS and now.unlisted * 2 > rows - now.blank
    return is_most and len(now.examples) > 1 and set(map(form, feature.levels)).isdisjoint(map(form, now.examples))
