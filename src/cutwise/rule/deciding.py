"""A rule's decision on each row in memory."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, partial, reduce
from typing import Any, NamedTuple

import numpy as np

from cutwise.core.added import ACT, HELD_OUT, YES_OR_NO, is_whole
from cutwise.core.arrays import Array, Bools, Floats, Ints, joined
from cutwise.core.columns import NO_ROWS, Columns
from cutwise.core.sample import Roles
from cutwise.data.frames import as_columns
from cutwise.data.guessing import with_subjects
from cutwise.data.subjects import present_subjects
from cutwise.rule.added import AddedNames
from cutwise.rule.capacity import Capacity, Contenders, Filled, Options
from cutwise.rule.count import Count, is_stray
from cutwise.rule.format import RuleFile
from cutwise.rule.holdout import identifier, lots
from cutwise.rule.policies import DECISIONS, FAR, FLAG, REVIEW
from cutwise.rule.reasons import Reasons
from cutwise.rule.survey import Surveyor
from cutwise.rule.totals import Sums, rows_of_footer
from cutwise.scoring.backend import InMemory
from cutwise.scoring.record import InRecord, NotPlainError


@dataclass(frozen=True, eq=False)
class Decisions:
    """Each row's decision, score and any expected gain, and their `count`, which says in words what the command would.

    `flagged` is an array of booleans. If any row is `undecided` it holds objects instead, with None for those, so
    that no cast or test can take one for True. `decision` has "yes", "review", "no" or None.
    """

    flags: Floats
    scores: Floats
    gains: Floats | None
    counting: Callable[[], Count] = field(repr=False)
    reasons: list[list[str]] | None = None

    @cached_property
    def count(self) -> Count:
        return self.counting()

    @property
    def undecided(self) -> Bools:
        return np.isnan(self.flags)

    @property
    def flagged(self) -> Array:
        flagged: Array = self.flags == FLAG
        return np.where(self.undecided, np.array(None), flagged.astype(object)) if self.undecided.any() else flagged

    @property
    def decision(self) -> Array:
        words = np.full(len(self.flags), None, object)
        for code, word in DECISIONS.items():
            words[self.flags == code] = word
        return words


def measured(rule: RuleFile, columns: Columns, rows: InMemory) -> Floats:
    """The scorer's measure. A score such as <0.5 has none if the decision depends on how far below that it is."""
    measure: Floats = rule.scorer.measure(rows)
    sides = columns.sides(rule.scorer.stored_in) if rule.scorer.stored_in else None
    if sides is None:
        return measure
    far = np.where(sides != 0, sides * FAR / 2, measure)
    near_flags, far_flags = (rule.policy.flags(rule.scorer, rows, each) for each in (measure, far))
    return np.where(near_flags == far_flags, measure, np.nan)


def flags_of(rule: RuleFile, table: Columns) -> Floats:
    """Each row's decision. A row without one counts as not flagged."""
    rows = InMemory(table)
    return np.asarray(np.nan_to_num(rule.policy.flags(rule.scorer, rows, measured(rule, table, rows))))


class _Scored(NamedTuple):
    rows: InMemory
    measure: Floats
    flags: Floats
    scores: Floats


class Deciding:
    """A rule at work on a table, a part at a time. One pass makes the `count`, and another gives the decisions."""

    def __init__(self, rule: RuleFile, table: Columns, options: Options) -> None:
        self._rule, self._table, self._options = rule, table, options
        self._last: tuple[Columns, _Scored] | None = None
        self._left_out = NO_ROWS
        self._winners: dict[Capacity, Ints] = {}
        capacities, sums = options.capacities(rule), Sums(rule.scorer.features)
        surveyor = self._surveyed(sums)
        totals = sums.rows_of_totals(table)
        footer = NO_ROWS
        if rule.scorer.adds_scores and len(table) and self._last:
            footer = rows_of_footer(rule.scorer.features, table, self._last[1].rows)
        if len(totals) or len(footer):
            self._left_out, self._last = np.union1d(totals, footer), None
            surveyor = self._surveyed(Sums(()))
        if not options.force:
            surveyor.survey.refuse_changes()
        self._held = self._drawn(options.holdout) if options.holdout else NO_ROWS
        filled, final = tuple(map(self._fill, capacities)), None
        if filled and (rule.policy.reviews or options.holdout):
            counts = ([np.sum(each.flags == code) for code in (FLAG, REVIEW)] for _, each in self._scored())
            final = np.sum(list(counts), axis=0).tolist()
        places = (tuple(table.place(int(row), rule.scorer.inputs[0]) for row in rows) for rows in (totals, footer))
        self.count = Count.of(surveyor, table.names, filled, final, *places)
        self.count = (
            replace(self.count, held_out=len(self._held), drawn_by=self._key) if options.holdout else self.count
        )

    def _surveyed(self, sums: Sums) -> Surveyor:
        surveyor = Surveyor(self._rule)
        for _, (rows, _, flags, scores) in self._scored():
            outcomes = {"passing": flags == FLAG, "reviewed": flags == REVIEW, "undecided": np.isnan(flags)}
            surveyor.add(rows, outcomes | {"strays": is_stray(self._rule, scores)})
            sums.add(rows)
        return surveyor

    @cached_property
    def _key(self) -> tuple[str, ...]:
        """The columns that say whom a row is about."""
        rule, table, cluster = self._rule, self._table, self._options.cluster
        roles = Roles(rule.labels.column, rule.scorer.column, rule.labels.classes)
        named = present_subjects(rule.cluster, table.names) if cluster is None else cluster
        return with_subjects(table, roles, named, rule.inputs).cluster or identifier(table, rule.inputs)

    def _drawn(self, share: float) -> Ints:
        """The flagged rows that are held back."""
        flagged = joined([start + np.flatnonzero(each.flags == FLAG) for start, each in self._scored()])
        return flagged[lots(self._table, flagged, self._key) < share]

    def _fill(self, capacity: Capacity) -> Filled:
        """Rows that are held back take no place. Those that rank below the last place are not flagged after all."""
        contenders, wanted, of_held = Contenders(capacity), 0, []
        for start, (rows, measure, flags, _) in self._scored():
            own = np.flatnonzero(flags == capacity.decision)
            priorities, is_held = capacity.priority(self._rule, rows, measure)[own], np.isin(start + own, self._held)
            contenders.add(start + own[~is_held], priorities[~is_held])
            of_held.append(priorities[is_held])
            wanted += int(np.count_nonzero(~is_held))
        winners, tie = contenders.winners(self._table)
        if capacity.decision == FLAG and len(self._held):
            if wanted > capacity.places:
                last = contenders.priorities[np.isin(contenders.rows, winners)].min(initial=np.inf)
                share_of_tie = tie.places / tie.rows if tie else 1
                tied = np.flatnonzero(joined(of_held) == last)
                tied = tied[np.argsort(lots(self._table, self._held[tied], ()), kind="stable")]
                kept = [*np.flatnonzero(joined(of_held) > last), *tied[: round(share_of_tie * len(tied))]]
                self._held = self._held[np.sort(kept).astype(np.int64)]
            winners = np.union1d(winners, self._held)
        self._winners[capacity] = winners
        return Filled(capacity, wanted, tie)

    def _scored(self) -> Iterator[tuple[int, _Scored]]:
        """The position of each part's first row, and what the rule makes of the part within the capacities so far."""
        for part, start, left_out in self._table.spread(self._left_out):
            if self._last is None or self._last[0] is not part:
                self._last = part, self._score(part, left_out)
            rows, measure, flags, scores = self._last[1]
            for capacity, winners in self._winners.items():
                first, last = np.searchsorted(winners, [start, start + len(flags)])
                flags = np.where(flags == capacity.decision, capacity.without_a_place(self._rule, rows, measure), flags)
                flags[winners[first:last] - start] = capacity.decision
            yield start, _Scored(rows, measure, flags, scores)

    def _score(self, part: Columns, left_out: Ints) -> _Scored:
        rows, scorer = InMemory(part), self._rule.scorer
        measure = measured(self._rule, part, rows)
        if len(left_out):
            counted = np.isin(np.arange(len(part)), left_out, invert=True)
            rows, measure = replace(rows, counted=counted), np.where(counted, measure, np.nan)
        return _Scored(rows, measure, self._rule.policy.flags(scorer, rows, measure), scorer.scores(rows, measure))

    def parts(self) -> Iterator[Decisions]:
        """The decisions on each part, all with the whole table's count."""
        counting, scorer, policy = partial(replace, self.count), self._rule.scorer, self._rule.policy
        for _, (rows, measure, flags, scores) in self._scored():
            yield Decisions(
                flags, scores, policy.priority(scorer, rows, measure) if policy.ranks_by_gain else None, counting
            )

    def _reasons(self) -> Iterator[dict[str, Any]]:
        """Any columns of reasons, for each part."""
        if self._options.reasons is None:
            return ({} for _ in self._table.parts)
        reasons = Reasons(self._rule, self._options.reasons)
        return (reasons.of_rows(rows, ~np.isnan(measure)) for _, (rows, measure, _, _) in self._scored())

    def whole(self) -> Decisions:
        reasons = None
        if self._options.reasons is not None:
            by_row = (zip(*(each.to_list() for each in part.values()), strict=True) for part in self._reasons())
            reasons = [list(filter(None, row)) for rows in by_row for row in rows]
        flags, scores, gains = zip(*((each.flags, each.scores, each.gains) for each in self.parts()), strict=True)
        return Decisions(
            joined(flags),
            joined(scores),
            None if gains[0] is None else joined(gains),
            partial(replace, self.count),
            reasons,
        )

    @cached_property
    def order(self) -> Ints:
        """The rows from the first to act on: the flagged, the reviewed, the others, and last any without a decision."""
        policy, scorer, name, keys = self._rule.policy, self._rule.scorer, self._options.tie_break, []
        for part, (_, (rows, measure, flags, _)) in zip(self._table.parts, self._scored(), strict=True):
            priorities = policy.priority(scorer, rows, measure)
            if policy.reviews:
                priorities = np.where(flags == REVIEW, policy.review_priority(scorer, rows, measure), priorities)
            keys.append([*([part.numbers(name)] if name else []), priorities, flags])
        return np.lexsort(-np.hstack(keys))

    def added(self, names: AddedNames) -> Iterator[dict[str, Array]]:
        """The columns to add to each part, with NaN or None for a row without a score."""
        ranks = np.argsort(self.order) + 1.0 if names.ranks else np.empty(0)
        start = 0
        for each, reasons in zip(self.parts(), self._reasons(), strict=True):
            rows, start = start + np.arange(len(each.flags)), start + len(each.flags)
            decisions, blank = each.decision if self._rule.policy.reviews else each.flags, 0 * each.flags
            added = names.given(each.scores, each.gains, decisions, ranks[rows] + blank if names.ranks else None)
            if self._options.holdout:
                is_held = np.isin(rows, self._held)
                added |= {HELD_OUT: is_held + blank, ACT: ((each.flags == FLAG) & ~is_held) + blank}
            yield added | reasons


def is_record(data: Any, rule: RuleFile) -> bool:
    """Whether this is one row's values by name, and not a table's columns."""
    if not isinstance(data, Mapping) or not data:
        return False
    first = data.get(rule.scorer.features[0].column, next(iter(data.values())))
    return isinstance(first, str) or not isinstance(first, Iterable)


def as_table(record: Mapping[str, Any]) -> Columns:
    return as_columns({name: [value] for name, value in record.items()})


def decide_record(rule: RuleFile, record: Mapping[str, Any]) -> Decisions:
    """The decision on one record, whose count waits until it is asked for."""
    rows, scorer, policy = InRecord(record), rule.scorer, rule.policy
    try:
        measure = scorer.measure(rows)
        flags, scores = np.array([policy.flags(scorer, rows, measure)]), np.array([scorer.scores(rows, measure)])
        gains = np.array([policy.priority(scorer, rows, measure)]) if policy.ranks_by_gain else None
    except NotPlainError:
        return Deciding(rule, as_table(record), Options()).whole()
    return Decisions(flags, scores, gains, partial(_count_of, rule, dict(record)))


def _count_of(rule: RuleFile, record: Mapping[str, Any]) -> Count:
    return Deciding(rule, as_table(record), Options()).count


def joined_column(parts: Sequence[Any]) -> Any:
    """One of the added columns, from its parts. The reasons are Polars series, and the others are arrays."""
    return joined(parts) if isinstance(parts[0], np.ndarray) else reduce(lambda whole, part: whole.append(part), parts)


def with_columns(data: Any, added: Mapping[str, Any]) -> Any:
    """A dataframe of the same kind with the added columns. NaN becomes null."""
    import narwhals as nw

    frame = nw.from_native(data, eager_only=True)
    whole = {name: "Int8" if name.startswith(YES_OR_NO) else "Int64" for name in filter(is_whole, added)}
    if frame.implementation.is_pandas():
        import pandas

        integers = {name: pandas.array(added[name]).astype(kind) for name, kind in whole.items()}
        texts = {name: each.to_numpy() for name, each in added.items() if not isinstance(each, np.ndarray)}
        return pandas.concat([data, pandas.DataFrame({**added, **integers, **texts}, data.index)], axis=1)

    def series(name: str, values: Any) -> Any:
        if not isinstance(values, np.ndarray):
            texts = nw.from_native(values.alias(name), series_only=True)
            return texts if frame.implementation.is_polars() else series(name, texts.to_numpy())
        if values.dtype == object:
            return nw.new_series(name, values.tolist(), nw.String, backend=frame.implementation)
        numbers = nw.new_series(name, values, backend=frame.implementation).fill_nan(None)
        return numbers.cast(getattr(nw, whole[name])) if name in whole else numbers

    return frame.with_columns(series(*each) for each in added.items()).to_native()


def in_order(data: Any, order: Ints) -> Any:
    """A dataframe's rows in this order."""
    import narwhals as nw

    return nw.from_native(data, eager_only=True)[order].to_native()
