"""What a rule did on a lazy frame's rows, gathered for a check."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import narwhals as nw

from cutwise.core.columns import ROW, Columns, has_column
from cutwise.core.curve import Curve
from cutwise.core.sample import Roles
from cutwise.core.widths import Width, rounded_to
from cutwise.data.engine import engine_curve
from cutwise.data.engine.bins import with_cells
from cutwise.data.engine.rows import Lazy, category, fetch, names_in, number, stored, width_in
from cutwise.rule.engine.backend import InEngine
from cutwise.rule.format import RuleFile
from cutwise.rule.observing import UNSCORED, Observed

MOST_GROUPS = 500_000
"""Only a column that is no label makes more, and it is refused for those."""
SCORE, DECISION, LABEL, ROWS = (f"cutwise: {name}" for name in ("score", "decision", "label", "rows"))


@dataclass(frozen=True, eq=False)
class LazyTable:
    """New rows in an engine, to check a rule on."""

    data: Any
    table: Columns | None

    @cached_property
    def rows(self) -> InEngine:
        return InEngine(nw.from_native(self.data))

    @property
    def names(self) -> Sequence[str]:
        return names_in(self.rows.frame)

    def observed(self, rule: RuleFile, roles: Roles) -> Observed:
        rows = self.rows
        measure, flags = rows.measured(rule)
        is_labelled = has_column(self.names, roles.label)
        width = width_in(rows.frame, roles.score) if rule.scorer.stored_in else "float64"
        others = {name: number(rows.frame, name) for name in (roles.counts, roles.weights) if name}
        others |= {name: stored(rows.frame, name) for name in roles.cluster or ()}
        columns = {SCORE: rule.scorer.scores(rows, measure), DECISION: rows.fill(flags, UNSCORED)}
        columns[LABEL] = category(rows.frame, roles.label) if is_labelled else nw.lit(False)
        frame, counts = rows.frame.select(*([ROW] if self.table else []), **others, **columns), roles.counts
        if not others:
            frame, counts = _condensed(frame, rule, width), ROWS

        def curve(scores: str, labels: nw.Expr, **changes: Any) -> Curve:
            named = frame.with_columns(**{roles.score: nw.col(scores), roles.label: labels})
            found = engine_curve(named, replace(roles, counts=counts, **changes), self.table)
            return replace(found, subject=replace(found.subject, counts=roles.counts))

        scored = curve(SCORE, nw.lit(False), positive=True, width=width, cluster=None)
        decided = curve(DECISION, nw.col(LABEL), lower_is_positive=False) if is_labelled else None
        return Observed.of(
            rule,
            roles,
            rows,
            flags,
            scored,
            decided,
            partial(curve, SCORE, nw.col(LABEL), width=width),
            rows if is_labelled else None,
        )


def _condensed(frame: Lazy, rule: RuleFile, width: Width) -> Lazy:
    """The rows in one pass, as counts by label, decision and narrow band of score. No band spans one of the marks."""
    stored_marks = (mark for each in (rule, rule.sampled) if each for mark in each.scores.marks)
    score, marks = nw.col(SCORE), sorted({float(rounded_to(width, mark)) for mark in stored_marks})
    passed = ((score >= mark if rule.scorer.operator == ">=" else score > mark).cast(nw.Int8) for mark in marks)
    ramps = [(marks[0], marks[-1])] if marks[1:] else []
    # Both rise with the score, so their sum changes wherever either does.
    banded = with_cells(frame.with_columns(score=score), ramps, 1).with_columns(nw.col("cell") + sum(passed))
    firsts = nw.col(*{SCORE, ROW}.intersection(frame.collect_schema().names())).min()
    groups = banded.group_by(LABEL, DECISION, "cell").agg(firsts, nw.len().alias(ROWS))
    return fetch(groups.head(MOST_GROUPS)).lazy(backend="polars")
