"""The steps from a file to a result, a list or a check. Each is a job, which is redone only if its settings change."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from cutwise.app.controls import blaming
from cutwise.app.files import File, Files
from cutwise.app.jobs import Jobs
from cutwise.app.settings import HOLDOUT, Settings
from cutwise.core.columns import Columns
from cutwise.core.curve import Curve
from cutwise.core.progress import Progress
from cutwise.core.treatment import has_a_control_group
from cutwise.data.files.options import Options as Reading
from cutwise.data.guessing import possible_labels, possible_scores
from cutwise.data.proposing import commonest_values, likeliest_label, likeliest_positive, likeliest_score
from cutwise.report.blocks import Report
from cutwise.rule.capacity import Options

Result = TypeVar("Result")

PREVIEW_ROWS = 6
REPORTING = threading.RLock()
"""Held while a result is worked out or drawn. Neither matplotlib nor a result's cached figures suit two threads."""


@dataclass(frozen=True)
class Outline:
    """A table's `first_rows` by column, and the columns that could be its label or its score."""

    first_rows: dict[str, list[Any]]
    labels: list[str]
    scores: list[str]

    @classmethod
    def of(cls, table: Columns) -> "Outline":
        first_rows = table.cells_at(np.arange(min(len(table), PREVIEW_ROWS)), table.names)
        return cls(first_rows, possible_labels(table, None, ()), possible_scores(table, ()))


@dataclass(frozen=True)
class Reported:
    """A result with its report."""

    result: Any
    report: Report


@dataclass(frozen=True)
class DecidedList:
    """The file that `apply` wrote, what it said, and the first rows."""

    path: Path
    sentences: Sequence[str]
    first_rows: dict[str, list[Any]]


@dataclass(eq=False)
class Work:
    """All that follows from what the user has `entered`. A step that is unfinished at the `deadline` raises."""

    files: Files
    jobs: Jobs
    entered: Settings
    deadline: float

    def _job(self, stage: str, key: object, work: Callable[[Progress], Result]) -> Result:
        return self.jobs.result(stage, key, work, self.deadline)

    def file(self, control: str) -> File:
        with blaming(control):
            return self.files[self.entered[control]]

    def _table_of(self, control: str, columns: Sequence[str] = ()) -> Any:
        file, key = self.file(control), self._source(control, *columns)
        reading = Reading(**self.entered.reading(control), borrowed=control == "test", also_loaded=lambda name: True)
        with blaming(control):
            return self._job("Reading the file", key, lambda _: file.table(columns, reading))

    def _source(self, control: str, *others: object) -> object:
        """The key of a job that depends on a control's file, and on some other things."""
        return self.entered[control], self.entered.reading(control), *others

    @cached_property
    def table(self) -> Any:
        return self._table_of("table")

    @cached_property
    def outline(self) -> Outline:
        table = self.table
        with blaming("table"):
            return self._job("Looking at the columns", self._source("table"), lambda _: Outline.of(table))

    def values_of(self, column: str) -> list[str]:
        """The few values of a column of labels or groups."""
        table = self.table
        if column not in table.names:
            return []
        key = self._source("table", column)
        with blaming("table"):
            return self._job("Counting the values", key, lambda _: commonest_values(table, column))

    @cached_property
    def settings(self) -> Settings:
        """What was entered, without anything that this table does not have, and with proposals for what is lacking."""
        names, entered = self.table.names, self.entered
        stale = [name for name, column in entered.columns.items() if column not in (*names, "none")]
        settings = entered.changed(
            **dict.fromkeys(stale, ""),
            use=[each for each in entered.fields.getlist("use") if each.partition(":")[2] in names],
        )
        if not settings["label"]:
            label = likeliest_label(self.outline.labels) or names[-1]
            score = likeliest_score(self.table, [each for each in self.outline.scores if each != label])
            settings = settings.changed(label=label, score=score or "")
        if settings["positive"] not in (values := self.values_of(settings["label"])):
            settings = settings.changed(positive=likeliest_positive(values) or "")
        groups = self.values_of(settings["treated"])
        return settings.changed(
            **{name: "" for name in ("treated_value", "control_value") if settings[name] not in groups}
        )

    @cached_property
    def curve(self) -> Curve:
        """The score's curve, or the fitted model. It does not depend on the goal."""
        table, settings = self.table, self.settings
        with blaming("label", settings.columns):
            request, key = settings.curve_request, self._source("table", settings.curve_key)
            stage = "Counting" if request.score else "Fitting the model"
            return self._job(stage, key, partial(request.curve, table))

    @cached_property
    def chosen(self) -> Reported:
        """The result. It is first worked out without any test file, so that a fault is shown beside its own control."""
        settings = self.settings
        with blaming("goal", settings.columns):
            request, curve, table = settings.request, self.curve, self.table
            key = self._source("table", settings.choice_key)
            found = self._reported("Choosing", key, partial(request.run, table, None, curve=curve))
        if not settings["test"]:
            return found
        test = self._table_of("test", [each for each in (request.label, request.score) if each])
        with blaming("test"):
            return self._reported("Testing", (key, settings["test"]), partial(request.run, table, test, curve=curve))

    def _reported(self, stage: str, key: object, work: Callable[[Progress], Any]) -> Reported:
        def with_report(progress: Progress) -> Reported:
            with REPORTING:
                result = work(progress)
                progress("Working out the intervals")
                return Reported(result, result.report())

        return self._job(stage, key, with_report)

    @cached_property
    def rule(self) -> Any:
        """A saved rule, or else the one that was chosen."""
        if self.entered["rule"]:
            with blaming("rule"):
                return self.file("rule").rule
        result = self.chosen.result
        with REPORTING:
            return result.rule

    @cached_property
    def _rule_key(self) -> object:
        return self.entered["rule"] or self._source("table", self.settings.choice_key)

    @property
    def gives_reasons(self) -> bool:
        return None in self.rule.parts and bool(self.rule.terms.scorer.adds_scores)

    @cached_property
    def decided(self) -> DecidedList:
        """The new rows with their decisions, from the first to act on."""
        rule, entered = self.rule, self.entered
        table, suffix = self._table_of("new", rule.inputs), ".csv" if entered["format"] == "csv" else ".xlsx"
        room = entered.whole_number("list_capacity")
        with blaming("new"):
            options = Options(
                capacity=entered.capacity_of_the_goal if room is None else room,
                rank=None in rule.parts,
                reasons=(entered.whole_number("reasons") or None) if self.gives_reasons else None,
                holdout=HOLDOUT if entered["holdout"] else None,
                force=bool(entered["force"]),
            )
            key, path = self._source("new", self._rule_key, options, suffix), self.files.new_path(suffix)
            return self._job("Deciding", key, partial(_decide, rule, table, options, path))

    @cached_property
    def outcomes(self) -> Any:
        return self._table_of("outcomes", self.rule.inputs)

    @cached_property
    def checked(self) -> Reported:
        rule, table = self.rule, self.outcomes
        entered, controls = self.entered, ("outcomes_label", "period", "outcomes_treated")
        named = {name: entered[name] if entered[name] in table.names else "" for name in controls}
        label, period, treated = (each or None for each in named.values())
        is_an_experiment = entered["treated"] in table.names and not has_a_control_group(table.names)
        if is_an_experiment and not entered["rule"] and treated in (None, entered["treated"]):
            treated = self.settings.treated or treated
        with blaming("outcomes", named):
            key = self._source("outcomes", self._rule_key, label, period, treated)
            return self._reported("Checking", key, lambda _: rule.check(table, label, period=period, treated=treated))


def _decide(rule: Any, table: Any, options: Options, path: Path, progress: Progress) -> DecidedList:
    import polars as pl

    from cutwise.data.files import write_with
    from cutwise.rule.deciding import joined_column

    added, counts, order = rule.on_columns(table, options)
    parts = list(added)
    progress("Writing the list")
    write_with(table, iter(parts), path, order)
    rows = (np.arange(len(table)) if order is None else order)[:PREVIEW_ROWS]
    first_rows = table.cells_at(rows, table.names[:1])
    for name in parts[0]:
        column = pl.Series(joined_column([part[name] for part in parts])).gather(rows)
        first_rows[name] = (column.fill_nan(None).round(4) if column.dtype.is_float() else column).to_list()
    return DecidedList(path, [*rule.summary(counts, verbose=True), *table.notes], first_rows)
