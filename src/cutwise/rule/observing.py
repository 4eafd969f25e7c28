"""What a rule did on new rows, gathered for a check."""

import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Protocol

import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.columns import Columns, find_column, has_column
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.core.follow_up import TooEarlyError
from cutwise.core.labels import Classes
from cutwise.core.sample import Roles, Sample
from cutwise.core.sampling import take_sample
from cutwise.core.text import exactly, listed
from cutwise.core.wording.options import option
from cutwise.data.frames import gather, names_of
from cutwise.data.guessing import with_subjects
from cutwise.data.subjects import Clustering, present_subjects
from cutwise.data.timing import Time, timing_of
from cutwise.rule.deciding import measured
from cutwise.rule.format import RuleFile
from cutwise.rule.policies import FLAG, REVIEW
from cutwise.rule.survey import Countable
from cutwise.scoring.amounts import as_takings
from cutwise.scoring.backend import InMemory, Values
from cutwise.scoring.effects import Category
from cutwise.scoring.scorers import free_name

UNSCORED = 0
"""A row that gets no decision is not found, and so counts as not flagged."""


@dataclass(frozen=True)
class _IsPositive:
    """The lookup that gives 1 for a positive label, 0 for a negative and null for none."""

    column: str
    classes: Classes

    @property
    def levels(self) -> Mapping[str, float]:
        return {str(self.classes.negative): 0, str(self.classes.positive): 1}

    @property
    def other(self) -> float | None:
        return 0 if self.classes.rest else None

    def effects_of(self, values: Iterable[object]) -> list[float | None]:
        return [None if kind is None else float(kind) for kind in map(self.classes.of, values)]


@dataclass(frozen=True, eq=False)
class Observed:
    """The curve of every row's score, and that of the labelled rows' decisions, if there are any.

    The masses are those of all rows, of the `decidable`, the `flagged` and the `reviewed`. Where the money does not
    follow from the counts, `takings` has its sums. `segments` has the masses of `Evidence` for any that are promised
    for. With weights, `counts` has the same unweighted for all rows, and `segment_counts` for those segments.
    `ranking` makes the labelled rows' ROC curve.
    """

    scored: Curve
    decided: Curve | None
    mass: float
    decidable: float
    flagged: float
    reviewed: float
    takings: Floats | None
    segments: dict[str, Floats]
    counts: Floats | None
    segment_counts: dict[str, Floats]
    ranking: Callable[[], Curve]

    @classmethod
    def of(
        cls,
        rule: RuleFile,
        roles: Roles,
        rows: Countable,
        flags: Values,
        scored: Curve,
        decided: Curve | None,
        ranking: Callable[[], Curve],
        labelled: Countable | None = None,
        followed: Sample | None = None,
    ) -> "Observed":
        decided = decided if decided and decided.subject.rows else None
        filled = rows.fill(flags, UNSCORED)
        masses: Values = 1.0
        terms: dict[Any, Values] = {
            "mass": filled >= 0,
            "decidable": flags >= 0,
            "flagged": filled == FLAG,
            "reviewed": filled == REVIEW,
        }
        if roles.counts or roles.weights:
            masses = rows.kept(
                math.prod(rows.number(name, lenient=False) for name in (roles.counts, roles.weights) if name)
            )
            terms = {name: rows.where(met, masses) for name, met in terms.items()}
        pricing = rule.pricing if decided and rule.pricing and not rule.pricing.is_plain else None
        segments = [each.segment for each in rule.promises if each.segment is not None and decided]
        is_weighted = bool(roles.weights or followed)
        if labelled and (pricing or segments or is_weighted):
            is_positive = labelled.kept(labelled.look_up(_IsPositive(roles.label, roles.positive)))
            if followed:
                is_positive, masses = _by_the_horizon(followed, len(flags))
            terms |= pricing.takings(rows, filled, is_positive, masses) if pricing else {}
            members = {name: _is_in(rule, rows, name) for name in segments}
            parts: dict[Hashable, Values] = {name: masses * each for name, each in members.items()}
            if is_weighted:
                parts[None] = rows.number(roles.counts, lenient=False) if roles.counts else 1.0
                parts |= {(name, "unweighted"): parts[None] * each for name, each in members.items()}
            terms |= _by_decision(rows, parts, filled, is_positive)
        _, sums = rows.sums(terms)
        takings = as_takings(sums) if pricing else None

        def table(name: Hashable) -> Floats:
            return np.array([[sums.get((name, zone, kind), 0) for kind in range(3)] for zone in range(3)])

        mass, decidable, flagged, reviewed = (sums[name] for name in ("mass", "decidable", "flagged", "reviewed"))
        of_segments, counts = {name: table(name) for name in segments}, table(None) if is_weighted else None
        unweighted = {name: table((name, "unweighted")) for name in segments} if is_weighted else of_segments
        return cls(
            scored, decided, mass, decidable, flagged, reviewed, takings, of_segments, counts, unweighted, ranking
        )

    @property
    def flag_rate(self) -> float | None:
        return self.flagged / self.decidable if self.decidable else None


def _by_the_horizon(sample: Sample, rows: int) -> tuple[Floats, Floats]:
    """For each row of a sample's table, its outcome or null, and its mass with the weight for censoring."""
    outcomes, masses, places = np.full(rows, np.nan), np.zeros(rows), sample.places_among(rows)
    outcomes[places], masses[places] = np.where(sample.masses > 0, sample.is_positive, np.nan), sample.masses
    return outcomes, masses


def _is_in(rule: RuleFile, rows: Countable, segment: str) -> Values:
    (category,) = rule.policy.features
    assert isinstance(category, Category)
    return Category(category.column, {level: float(level == segment) for level in category.levels}, 0, 0).on(rows)


def _by_decision(
    rows: Countable, parts: Mapping[Hashable, Values], flags: Values, is_positive: Values
) -> dict[Any, Values]:
    """For each part's masses, those that are flagged, reviewed or neither, and positive, negative or unlabelled."""
    flagged, passed = (rows.reaches(flags, each) for each in (FLAG, REVIEW))
    zones, kinds = (
        (flagged, passed - flagged, 1 - passed),
        (is_positive, 1 - is_positive, rows.fill(is_positive * 0.0, 1)),
    )
    return {
        (name, zone, kind): masses * side * each
        for name, masses in parts.items()
        for zone, side in enumerate(zones)
        for kind, each in enumerate(kinds)
    }


def roles_in(
    rule: RuleFile,
    data: Any,
    label: str | None,
    counts: str | None,
    weights: str | None,
    cluster: Clustering,
    time: Time = None,
    horizon: float | None = None,
) -> Roles:
    """How to take a table with these columns: as the user says, or else as the rule's own rows were taken."""

    def if_there(name: str | None) -> str | None:
        return name if name and has_column(names, name) else None

    scorer, labels, names = rule.scorer, rule.labels, names_of(data)
    timing = timing_of(time or labels.time, labels.horizon if horizon is None else horizon)
    if timing and not has_column(names, label or labels.column):
        timing = None
    elif timing and not time and not all(has_column(names, name) for name in timing.columns):
        raise CutwiseError(
            f"The rule is for {labels.outcome}, so it needs follow-up times, but the table lacks "
            f"{listed(labels.time)}. Name its own column in {option('time')}."
        )
    if timing and timing.columns == labels.time[:2] and labels.horizon not in (None, timing.horizon):
        raise CutwiseError(
            f"The rule was chosen for a horizon of {exactly(labels.horizon)}, so outcomes at another horizon cannot "
            f"show whether it holds. Leave out {option('horizon')}, and check when enough rows have been followed for "
            "that long."
        )
    roles = Roles(
        find_column(names, label) if label else labels.column,
        scorer.column,
        labels.classes,
        scorer.operator == "<=",
        counts or if_there(rule.counts),
        weights or if_there(rule.weights),
        "drop",
        timing=timing,
        untouched_only=False,
    )
    return with_subjects(
        data, roles, present_subjects(rule.cluster, names) if cluster is None else cluster, rule.inputs
    )


class Table(Protocol):
    """New rows, in memory or in an engine."""

    @property
    def names(self) -> Sequence[str]: ...

    @property
    def rows(self) -> Countable: ...

    def observed(self, rule: RuleFile, roles: Roles) -> Observed: ...


def observed_so_far(table: Table, rule: RuleFile, roles: Roles) -> Observed:
    """What a rule did in a period or segment, which counts as unlabelled until enough rows reach the horizon."""
    try:
        return table.observed(rule, roles)
    except TooEarlyError:
        return table.observed(rule, without_labels(roles, table.names))


def without_labels(roles: Roles, names: Sequence[str]) -> Roles:
    """The roles by which a table with these columns seems to have no labels."""
    return replace(roles, label=free_name(roles.label, names))


def stream_of(table: Columns, rule: RuleFile, roles: Roles, period: str | None) -> Any:
    """The columns that a check reads as a lazy frame, if they are too large to load."""
    numbers = [each for each in rule.features if not isinstance(each, Category)]
    strict = [each.column for each in numbers if each.blank is None] + [
        each for each in (roles.counts, roles.weights) if each
    ]
    others = [each for each in (roles.label, *(roles.cluster or ()), period) if each and has_column(table.names, each)]
    return table.streamed(
        [*rule.inputs, *strict, *others], strict, [each.column for each in numbers if each.blank is not None]
    )


def table_of(source: Any, streamed: Columns | None = None) -> Table:
    """A table in memory, or a lazy frame, which may be that of a file that is `streamed`."""
    if isinstance(source, Columns):
        return InMemoryTable(source, source)
    from cutwise.rule.engine.observing import LazyTable

    return LazyTable(source, streamed)


@dataclass(frozen=True, eq=False)
class InMemoryTable:
    """The `columns` to score, and those that have their labels, if any do."""

    columns: Columns
    labelled: Columns

    @property
    def names(self) -> Sequence[str]:
        return self.columns.names

    @cached_property
    def rows(self) -> InMemory:
        return InMemory(self.columns)

    def observed(self, rule: RuleFile, roles: Roles) -> Observed:
        rows, measure = self.rows, measured(rule, self.columns, self.rows)
        scores, flags = rule.scorer.scores(rows, measure), rule.policy.flags(rule.scorer, rows, measure)
        width = rows.width(roles.score) if rule.scorer.stored_in else None
        masses = {name: self.columns.numbers(name) for name in (roles.counts, roles.weights) if name}
        unlabelled = replace(gather({roles.label: np.zeros(len(scores), bool), **masses}), notes=self.columns.notes)
        scored = Curve.of(
            take_sample(unlabelled, replace(roles, positive=True, width=width, cluster=None, timing=None), scores)
        )

        def ranking() -> Curve:
            return Curve.of(take_sample(self.labelled, replace(roles, width=width), scores))

        if not has_column(self.labelled.names, roles.label):
            return Observed.of(rule, roles, rows, flags, scored, None, ranking)
        sample = take_sample(self.labelled, replace(roles, lower_is_positive=False), rows.fill(flags, UNSCORED))
        for segments in (each for each in rule.policy.features if roles.timing and isinstance(each, Category)):
            codes = self.columns.categories(segments.column).codes
            sample = sample.censored_by(codes[sample.places_among(len(codes))])
        return Observed.of(
            rule,
            roles,
            rows,
            flags,
            scored,
            Curve.of(sample),
            ranking,
            InMemory(self.labelled),
            sample if roles.timing else None,
        )


def beside(columns: Columns, roles: Roles, labels: Any, index: Any) -> Columns:
    """Labels that were given apart, with the table's other columns in use. A series must have the table's `index`."""
    others: dict[str, Any] = {name: columns.numbers(name) for name in (roles.counts, roles.weights) if name}
    for name in (*(roles.cluster or ()), *roles.time_columns):
        subjects = columns.categories(name)
        others[name] = np.array(subjects.values, object)[subjects.codes]
    return gather({roles.label: labels, "the data": np.zeros(len(columns)) if index is None else index, **others})
