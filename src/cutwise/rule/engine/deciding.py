"""A lazy frame with a rule's decisions added."""

import warnings
from dataclasses import dataclass
from typing import Any

import narwhals as nw
import numpy as np

from cutwise.core.added import RANK, is_whole
from cutwise.core.errors import CutwiseError, CutwiseWarning
from cutwise.core.wording import rules as wording
from cutwise.core.wording.options import option
from cutwise.data.engine import spark
from cutwise.data.engine.changes import changed_between_passes
from cutwise.data.engine.rows import Lazy, category, fetch, names_in, number, type_of
from cutwise.rule.added import AddedNames
from cutwise.rule.capacity import Capacity, Filled, Options, Tie, wins_draw
from cutwise.rule.count import Count, is_stray
from cutwise.rule.engine.backend import InEngine, totals
from cutwise.rule.engine.reasons import reasons_in
from cutwise.rule.format import RuleFile
from cutwise.rule.policies import DECISIONS, FLAG, REVIEW
from cutwise.rule.reasons import Reasons
from cutwise.rule.survey import COUNTED, Surveyor, conditions_of, signs_of_change


@dataclass(frozen=True)
class LazyDecisions:
    """The `frame` with its added columns, still lazy, and their `count`, for which Spark is not made to start a job."""

    frame: Any
    count: Count | None

    @classmethod
    def of(cls, rule: RuleFile, data: Any, options: Options, label: str | None = None) -> "LazyDecisions":
        if options.holdout:
            raise CutwiseError(
                f"An engine cannot repeat the draw of {option('holdout')}. Apply the rule without it, collect the "
                "flagged rows' original columns, and apply it again to those."
            )
        rows, scorer, policy = InEngine(nw.from_native(data)), rule.scorer, rule.policy
        names, capacities = names_in(rows.frame), options.capacities(rule)
        added = AddedNames.of(rule, names, label, options)
        measure, flags = rows.measured(rule)
        scores, priority = scorer.scores(rows, measure), policy.priority(scorer, rows, measure)
        surveyor = None
        if spark.holds(rows.frame) and not capacities:
            if renamed := AddedNames.renamed(rule, names):
                warnings.warn(wording.scores_renamed(scorer.column, renamed), CutwiseWarning, stacklevel=4)
            flags = flags if options.force else _guarded(rule, rows, flags)
        else:
            outcomes = {"passing": flags == FLAG, "reviewed": flags == REVIEW, "undecided": flags.is_null()}
            surveyor = Surveyor(rule)
            surveyor.add(rows, outcomes | {"strays": is_stray(rule, scores)})
            if not options.force:
                surveyor.survey.refuse_changes()
        # These may add working columns to the frame, so they are made before it is used.
        contests = [
            (each, rows.kept(each.priority(rule, rows, measure)), rows.kept(each.without_a_place(rule, rows, measure)))
            for each in capacities
        ]
        of_reviews = policy.review_priority(scorer, rows, measure) if options.rank else priority
        tie_break = [number(rows.frame, options.tie_break).fill_null(-np.inf)] if options.tie_break else []
        column, filled = nw.col(added.decisions), []
        reasons = {} if options.reasons is None else reasons_in(rows, Reasons(rule, options.reasons))
        scores = scores.cast(nw.Int64) if is_whole(added.scores or "") else scores
        frame = rows.frame.with_columns(**added.given(scores, priority, flags, nw.lit(0)), **reasons)
        for capacity, key, otherwise in contests:
            wanted, tie = _counted(frame, column, capacity.decision)[0], None
            if capacity.places < wanted:
                frame, tie = _within(capacity, frame, added.decisions, [key, *tie_break], names, otherwise)
            filled.append(Filled(capacity, wanted, tie))
        final = _counted(frame, column, FLAG, REVIEW) if filled and policy.reviews else None
        if options.rank:
            keys = [column, nw.when(column == REVIEW).then(of_reviews).otherwise(priority), *tie_break]
            frame = _ranked(frame, column, keys)
        if policy.reviews or filled:
            frame = frame.with_columns(
                **{added.decisions: _in_words(column) if policy.reviews else column.cast(nw.Int8)}
            )
        count = Count.of(surveyor, names, tuple(filled), final) if surveyor else None
        return cls(frame.drop(rows.working).to_native(), count)


def _counted(frame: Lazy, flags: nw.Expr, *decisions: float) -> list[int]:
    _, found = InEngine(frame).sums({each: flags == each for each in decisions})
    return [int(found[each]) for each in decisions]


def _ranked(frame: Lazy, flags: nw.Expr, keys: list[nw.Expr]) -> Lazy:
    """The frame in order of some keys, the highest first, with its decided rows numbered."""
    working = {f"{RANK} key {place}": (key * -1.0).fill_null(np.inf) for place, key in enumerate(keys)}
    rank = nw.when(~flags.is_null()).then(flags.cum_count().over(order_by=list(working)).cast(nw.Int64))
    return frame.with_columns(**working).with_columns(**{RANK: rank}).drop(*working).sort(RANK, nulls_last=True)


def _guarded(rule: RuleFile, rows: InEngine, flags: nw.Expr) -> nw.Expr:
    """Flags that Spark gives only once it has surveyed the rows and found no column changed."""
    conditions = conditions_of(rule, rows)
    sums = {key: nw.col(f"sum{place}") for place, key in enumerate(conditions)}
    refusals = []
    for column in (each.column for each in rule.features if each.column in rule.profiles):
        counts = [sums.get((column, name), nw.col("rows") * 0) for name in COUNTED]
        has_changed = nw.any_horizontal(
            *signs_of_change(rule.profiles[column], nw.col("rows"), counts), ignore_nulls=True
        )
        refusals.append(nw.when(has_changed).then(nw.lit(str(wording.changed_meaning(column)))))
    if not refusals:
        return flags
    refusal = totals(rows.frame, conditions.values()).select(
        message=nw.when(~nw.coalesce(*refusals).is_null()).then(
            nw.concat_str(refusals, separator=" ", ignore_nulls=True)
        )
    )
    passed = rows.kept(spark.one_unless(rows.frame, refusal))
    return flags * passed


def _in_words(flags: nw.Expr) -> nw.Expr:
    return nw.coalesce(*(nw.when(flags == code).then(nw.lit(word)) for code, word in DECISIONS.items()))


def _within(
    capacity: Capacity, frame: Lazy, flagged: str, keys: list[nw.Expr], names: list[str], otherwise: nw.Expr
) -> tuple[Lazy, Tie | None]:
    """The frame in which the rows without a place are decided `otherwise`.

    The steps are those of `Contenders.winners`.
    """
    wanting, places = nw.col(flagged) == capacity.decision, capacity.places
    rivals, chosen, tied = wanting, nw.lit(False), []
    for key in keys:
        # A filter would be pushed down past the working columns, and write each of them out in full.
        competing = frame.select(key=nw.when(rivals).then(key))
        first_out = fetch(competing.top_k(places + 1, by="key").select(nw.col("key").min())).item()
        _, found = InEngine(competing).sums({"ahead": nw.col("key") > first_out, "level": nw.col("key") == first_out})
        if not found["ahead"] <= places < found["ahead"] + found["level"]:
            raise changed_between_passes()
        chosen, rivals = chosen | (rivals & (key > first_out)), rivals & (key == first_out)
        places -= int(found["ahead"])
        tied.append((int(found["level"]), places))
    working = {}
    if places:
        kinds = {name: type_of(frame, name) for name in names}
        plain = [
            name
            for name, kind in kinds.items()
            if not kind.is_nested() and kind not in (nw.Binary, nw.Object, nw.Unknown)
        ]
        ordering = [key for name in plain for key in _sort_keys(frame, name)]
        cells = {f"{flagged} cell {place}": key for place, key in enumerate(ordering)}
        working = {f"{flagged} rival": rivals.fill_null(False), f"{flagged} key": keys[0], **cells}
        position = nw.col(flagged).cum_count().over(f"{flagged} rival", f"{flagged} key", order_by=list(cells)) - 1
        frame = frame.with_columns(**working).with_columns(**{f"{flagged} position": position.cast(nw.Int64)})
        chosen |= rivals & wins_draw(nw.col(f"{flagged} position"), *tied[-1])
        working[f"{flagged} position"] = position
    decided = nw.when(wanting & ~chosen.fill_null(False)).then(otherwise).otherwise(nw.col(flagged))
    return frame.with_columns(**{flagged: decided}).drop(*working), Tie(*tied[0], places) if tied[0][1] else None


def _sort_keys(frame: Lazy, name: str) -> list[nw.Expr]:
    column, kind = category(frame, name), type_of(frame, name)
    return [column] if kind.is_numeric() or kind == nw.Boolean else [column.str.len_chars(), column]
