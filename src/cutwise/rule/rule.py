"""A scorer and a policy, with all that is needed to put them to use."""

import dataclasses
from abc import ABC, abstractmethod
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol, Self, TypeVar

from msgspec.structs import replace

from cutwise.core.arrays import Array, Ints
from cutwise.core.columns import Columns
from cutwise.core.errors import CutwiseError
from cutwise.core.sample import missing_codes
from cutwise.core.text import Displayed, Grid, amount, listed, percent
from cutwise.core.treatment import has_a_control_group
from cutwise.core.wording.options import option
from cutwise.data.curves import collected
from cutwise.data.files.output import replacing
from cutwise.data.frames import as_columns, gather, is_lazy, names_of
from cutwise.data.periods import periods_of
from cutwise.data.segmenting import By
from cutwise.data.subjects import Clustering
from cutwise.data.timing import Time
from cutwise.rule import checking, deciding, observing
from cutwise.rule.added import AddedNames
from cutwise.rule.campaign import WEIGHT, untouched_rows
from cutwise.rule.capacity import Options
from cutwise.rule.checking import Check
from cutwise.rule.count import Count
from cutwise.rule.deciding import Deciding, Decisions
from cutwise.rule.format import RuleFile
from cutwise.rule.judging import TOLERANCE, check_tolerance
from cutwise.rule.policies import Cutoff
from cutwise.rule.sql import to_sql
from cutwise.rule.storage import decode, encode

if TYPE_CHECKING:
    from cutwise.rule.many import Rules

Made = TypeVar("Made", covariant=True)


class HasRule(Protocol[Made]):
    @property
    def rule(self) -> Made: ...


class Deployable(Displayed, ABC):
    """What a rule, and the rules of many labels, have in common."""

    terms: Any

    @property
    @abstractmethod
    def parts(self) -> Mapping[Any, "Rule"]:
        """Each rule by its label, which is None for one that stands alone."""

    @property
    def inputs(self) -> list[str]:
        """The columns that a decision reads."""
        return list(dict.fromkeys(name for each in self.parts.values() for name in each.terms.inputs))

    def with_missing(self, codes: Sequence[float]) -> Self:
        """The same rule, for a table in which these numbers too stand for a missing score, feature or amount."""
        rules = {label: each.terms.with_missing(missing_codes(codes)) for label, each in self.parts.items()}
        return type(self)(rules[None] if None in rules else replace(self.terms, rules=rules))  # type: ignore[call-arg]

    def save(self, path: str | Path) -> None:
        """Write the rule file, whole or not at all."""
        with replacing(Path(path)) as temporary:
            temporary.write_bytes(encode(self.terms))

    def apply(
        self,
        data: Any,
        *,
        capacity: int | None = None,
        review_capacity: int | None = None,
        tie_break: str | None = None,
        rank: bool = False,
        reasons: int | None = None,
        holdout: float | None = None,
        cluster: Clustering = None,
        force: bool = False,
    ) -> Any:
        """The dataframe with the decisions added, and a model's `probability`. The options are those of `decide`.

        With `rank`, the rows are sorted from the first to act on, and numbered in a column "rank". With `holdout`,
        that share of the flagged rows is held back at random, and the columns "held_out" and "act" say which. All the
        rows of a subject are treated alike; `cluster` names the subjects if the rule's own columns do not.
        With `reasons`, a model adds so many columns, from "reason_1", that say what raises each row's risk most.
        A lazy frame stays lazy, once it has been surveyed. A file from `read` comes back as a Polars frame.
        Undecided rows, ties, and blanks or levels that are new to the rule raise a `CutwiseWarning`. On Spark, without
        a capacity, no job starts and there are no warnings: a column that has changed fails the job that you run.
        """
        options = Options(
            capacity=capacity,
            review_capacity=review_capacity,
            tie_break=tie_break,
            rank=rank,
            reasons=reasons,
            holdout=holdout,
            cluster=cluster,
            force=force,
        )
        if is_lazy(data):
            frame, counts = self.on_lazy(data, options)
        else:
            if isinstance(data, Mapping) or not (hasattr(data, "columns") or hasattr(data, "to_polars")):
                raise CutwiseError("apply adds columns to a dataframe. For anything else, use decide.")
            found, counts, order = self.on_columns(as_columns(data), options)
            parts = list(found)
            added = {name: deciding.joined_column([part[name] for part in parts]) for name in parts[0]}
            frame = deciding.with_columns(data.to_polars() if isinstance(data, Columns) else data, added)  # type: ignore[attr-defined]
            frame = frame if order is None else deciding.in_order(frame, order)
        for count in counts.values():
            count.warn()
        return frame

    def on_columns(
        self, columns: Columns, options: Options
    ) -> tuple[Iterator[dict[str, Array]], dict[Any, Count], Ints | None]:
        """The columns to add to each part of a table, each rule's count, and any order in which to put the rows."""
        added, counts, order = [], {}, None
        for label, rule in self.parts.items():
            names = AddedNames.of(rule.terms, columns.names, label, options)
            at_work = Deciding(rule.terms, columns, options)
            added.append(at_work.added(names))
            counts[label], order = at_work.count, at_work.order if options.rank else None
        return (dict(chain.from_iterable(map(dict.items, each))) for each in zip(*added, strict=True)), counts, order

    def summary(self, counts: Mapping[Any, Count], *, verbose: bool = False) -> list[str]:
        """What `apply` says of each rule's count."""
        if None in counts:
            return [*counts[None].sentences(verbose=verbose), self.terms.sentence]
        if verbose:
            return [f"{label}: {count}" for label, count in counts.items()]
        flagged = f"Flagged {', '.join(f'{count.flagged:,} for {label}' for label, count in counts.items())}."
        return [flagged, *(f"{label}: {count.surprises}" for label, count in counts.items() if count.surprises)]

    def on_lazy(self, data: Any, options: Options) -> tuple[Any, dict[Any, Count]]:
        """The lazy frame with its added columns, and each rule's count."""
        from cutwise.rule.engine.deciding import LazyDecisions

        counts = dict[Any, Count]()
        for label, rule in self.parts.items():
            lazy = LazyDecisions.of(rule.terms, data, options, label)
            data = lazy.frame
            counts |= {label: lazy.count} if lazy.count else {}
        return data, counts


@dataclass(frozen=True, repr=False)
class Rule(Deployable):
    """A score column or a model, a policy, and what was promised of it. `terms` is what the file holds."""

    terms: RuleFile

    @staticmethod
    def of(choice: HasRule[Made]) -> Made:
        """The rule of a choice, with the model if it was made on a `fit`."""
        return choice.rule

    @classmethod
    def load(cls, path: str | Path) -> "Rule | Rules":
        """Open a rule file. One of many labels gives `Rules`."""
        from cutwise.rule.many import Rules

        terms = decode(Path(path))
        return cls(terms) if isinstance(terms, RuleFile) else Rules(terms)

    @property
    def parts(self) -> Mapping[Any, "Rule"]:
        return {None: self}

    @property
    def cutoff(self) -> float | None:
        """The cut-off of a rule that has just one. Any other's are in `terms.policy`."""
        if not isinstance(self.terms.policy, Cutoff):
            raise AttributeError("This rule has no single cut-off. See its terms.policy.")
        return self.terms.policy.cutoff

    def reading(self, score: str) -> "Rule":
        """The same rule, taking its scores from the column with this name."""
        terms = self.terms
        if terms.scorer.adds_scores:
            raise CutwiseError("This rule holds a model, which works out its own scores from the features.")
        profiles = {score if name == terms.scorer.column else name: each for name, each in terms.profiles.items()}
        return Rule(replace(terms, scorer=replace(terms.scorer, column=score), profiles=profiles))

    def decide(
        self,
        data: Any,
        *,
        capacity: int | None = None,
        review_capacity: int | None = None,
        tie_break: str | None = None,
        reasons: int | None = None,
        force: bool = False,
    ) -> Decisions:
        """The decision on each row of a table, or on each of some scores: arrays `flagged`, `scores` and `undecided`.

        One record, as in `{"tenure": 3, "Contract": "One year"}`, gives arrays of one.

        With `capacity`, at most that many of the rows that pass the cut-off are flagged, the highest first. In a rule
        with a grey zone the rest go to review, and `review_capacity` caps the reviews in the same way. Rows that tie
        for the last places get them by the highest in the column `tie_break`, and then by a fixed draw. A column that
        has plainly changed its meaning is refused, unless `force`. The result's `count` says what was amiss. With
        `reasons`, the result's `reasons` has a list for each row, with up to so many of the reasons that `apply` adds.
        """
        is_free = capacity is None and review_capacity is None and tie_break is None and reasons is None
        if is_free and deciding.is_record(data, self.terms):
            return deciding.decide_record(self.terms, data)
        options = Options(
            capacity=capacity, review_capacity=review_capacity, tie_break=tie_break, reasons=reasons, force=force
        )
        return Deciding(self.terms, self._columns(data), options).whole()

    def sql(self, dialect: str | None = None, *, table: str | None = None, quoted: bool | None = None) -> str:
        """A SQL expression for the decision that `apply` adds. It is NULL for a row that cannot be scored.

        `dialect` is one of postgres, mysql, spark, bigquery, snowflake, tsql, duckdb and sqlite. With `table`, the
        result is a whole SELECT of that table's columns and the decision. `quoted` says whether the columns were
        created with quotes around their names. By default either will do in PostgreSQL, and in Snowflake they were not.
        """
        return to_sql({None: self.terms}, dialect, table, quoted)

    def check(
        self,
        data: Any,
        labels: Any = None,
        *,
        counts: str | None = None,
        weights: str | None = None,
        cluster: Clustering = None,
        time: Time = None,
        horizon: float | None = None,
        period: str | None = None,
        by: By = (),
        treated: str | None = None,
        value: Mapping[str, float] | None = None,
        tolerance: float = TOLERANCE,
    ) -> Check:
        """Whether the rule still does what it was chosen for, on new rows: a table, or scores.

        `labels` names the table's label column if it is not the rule's, or gives the labels of the scores. Without
        labels, only the shift is reported. `counts`, `weights` and `cluster` name columns of the table; by default,
        those that the rule was chosen with. So are the follow-up `time` and the `horizon`.
        `period` names one of periods or dates, each of which gets a verdict.
        `by` names columns whose segments to report on, as in `Study`.
        The rule is broken if its errors or its money are surely worse by more than the fraction `tolerance`.

        If the table has the columns that `apply` adds with a `holdout`, the check measures the action too. So it does
        if `treated` names the column of your own random draw, as in "called" or "group=mail". `value` says what one
        more positive and one action are worth, as in {"outcome": -234, "action": -60}.
        """
        return self.check_among(
            1, data, labels, counts, weights, cluster, period, by, tolerance, treated, value, time, horizon
        )

    def check_among(
        self,
        rules: int,
        data: Any,
        labels: Any,
        counts: str | None,
        weights: str | None,
        cluster: Clustering,
        period: str | None,
        by: By,
        tolerance: float,
        treated: str | None = None,
        value: Mapping[str, float] | None = None,
        time: Time = None,
        horizon: float | None = None,
    ) -> Check:
        """The check of one of so many `rules`, which share the risk of a false alarm."""
        check_tolerance(tolerance)
        rule, are_apart = self.terms, not isinstance(labels, str | None)
        if are_apart and (period is not None or by or is_lazy(data) or rule.action):
            raise CutwiseError("These rows cannot be matched to labels by their order. Join them, and name the column.")
        source = data if is_lazy(data) else self._columns(data)
        roles = observing.roles_in(rule, source, None if are_apart else labels, counts, weights, cluster, time, horizon)
        source = collected(source, names_of(source)) if roles.timing else source
        if rule.action:
            return checking.check_action(rule, source, roles, treated, value, period, by, tolerance)
        campaign, every_row = None, source
        if rules == 1 and not are_apart and (treated is not None or has_a_control_group(names_of(source))):
            source, roles, campaign = untouched_rows(rule, source, roles, treated, period, value)
        elif treated is not None or value is not None:
            raise CutwiseError(
                f"{option('treated')} and {option('value')} measure an action, which takes one label's rule and a "
                "table with the labels and a control group."
            )
        table = observing.table_of(source)
        segments = tuple(checking.segments_of(rule, roles, source, by))
        stream = (
            None if are_apart or is_lazy(source) or roles.timing else observing.stream_of(source, rule, roles, period)
        )
        if stream is not None:
            source, table = stream, observing.table_of(stream, source)
        if are_apart:
            index = data.index.to_series() if hasattr(data, "iloc") else None
            table = observing.InMemoryTable(source, observing.beside(source, roles, labels, index))
        observed = table.observed(rule, roles)
        periods, latest = {}, None
        if period is not None:
            found = periods_of(source, period)
            for at, name in enumerate(found.names):
                latest = observing.table_of(found.rows(at, at + 1))
                periods[name] = observing.observed_so_far(latest, rule, roles)
        rows, last_rows = table.rows, latest.rows if latest else None
        # An action changes no score or feature, so those are surveyed in all the rows.
        if roles.weights == WEIGHT:
            rows, last_rows = observing.table_of(every_row).rows, None
        checked = checking.check(rule, rows, observed, periods, last_rows, tolerance, rules, campaign)
        return dataclasses.replace(checked, segments=segments)

    def _columns(self, data: Any) -> Columns:
        if deciding.is_record(data, self.terms):
            return deciding.as_table(data)
        if isinstance(data, Columns | Mapping | str | Path) or hasattr(data, "columns"):
            return as_columns(data)
        if self.terms.scorer.adds_scores:
            raise CutwiseError("This rule holds a model, so it needs a dataframe of features, not scores.")
        if self.terms.policy.features:
            raise CutwiseError(f"This rule reads {listed(self.inputs)}, so it needs a dataframe, not scores alone.")
        return gather({self.terms.scorer.column: data})

    def _display(self) -> tuple[str, Grid]:
        terms = self.terms
        rows = []
        for each in terms.promises:
            shown = percent if each.is_share else amount
            rows.append([each.title, f"{each.operator} {shown(each.bound)}", shown(terms.expected.get(each.metric))])
        return f"{terms.sentence} Goal: {terms.goal}.", Grid(["", "promised", "expected"], rows)
