"""Pairs of curves, on the same rows or in separate groups, and their differences in any one figure."""

from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, TypeAlias

import numpy as np

from cutwise.core.arrays import Bools, Floats
from cutwise.core.columns import Columns
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.core.ranking import Ranked, ranked_scores
from cutwise.core.sample import Roles, Sample, require_both_classes
from cutwise.core.sampling import read_labels, take_sample
from cutwise.core.segments import segments_of
from cutwise.core.sorting import steps_of_rows
from cutwise.core.text import listed
from cutwise.data.curves import curves_by, curves_of, samples_by
from cutwise.data.guessing import refuse_confidences
from cutwise.data.segmenting import By, segment_column, segmenting
from cutwise.model.fit import Fit
from cutwise.stats import differences
from cutwise.stats.differences import Difference
from cutwise.stats.inference import Inference
from cutwise.stats.interval import Interval
from cutwise.stats.parts import Rates, partial_auc, roc_point, window_around
from cutwise.stats.rates import rate_intervals

Pair: TypeAlias = tuple[str, str]


@dataclass(frozen=True, eq=False)
class _Marker:
    sample: Sample
    curve: Curve

    @cached_property
    def placements(self) -> Floats:
        return differences.placements(self.sample, self.curve)


@dataclass(frozen=True, eq=False)
class Markers:
    """Scores of one table. They share the rows that have them all, or `on_own_rows`, each pair shares its own."""

    columns: Columns
    roles: Roles
    names: Sequence[str]
    reversed: Collection[str]
    on_own_rows: bool
    scores: Mapping[str, Floats] = field(default_factory=dict)
    """The scores that are not among the table's columns."""
    one_class: tuple[str, ...] = field(default=(), init=False)

    @classmethod
    def of_fits(cls, fits: Mapping[str, Fit]) -> "Markers":
        """The cross-validated probabilities of models that were fitted on one table."""
        first = next(iter(fits.values()))
        table, roles, scores = first.table_fitted, replace(first.roles.dropping, lower_is_positive=False, notes=()), {}
        outcomes = read_labels(table, roles.label, first.subject.classes)[1]
        for name, each in fits.items():
            own = read_labels(each.table_fitted, each.roles.label, each.subject.classes)[1]
            if not np.array_equal(own, outcomes) or each.subject.timing != first.subject.timing:
                raise CutwiseError("The fits must be of the same rows, in the same order, and for the same outcome.")
            scores[name] = each.held_out_probabilities()
        return cls(table, roles, list(fits), (), False, scores)

    def in_subgroups(self, by: By) -> dict[str, dict[str, Curve]]:
        """Each score's curve in each segment of some columns."""
        segments = segment_column(self.columns, segmenting(by, self.columns.names), self.roles.label)
        return {name: curves_of(list(segments_of(each.sample, *segments))) for name, each in self._markers.items()}

    @cached_property
    def _ranked(self) -> dict[str, Ranked]:
        if self.scores:
            return {name: Ranked(each, "float64") for name, each in self.scores.items()}
        return {name: ranked_scores(self.columns, name, codes=self.roles.codes) for name in self.names}

    def _among(self, names: Sequence[str]) -> dict[str, _Marker]:
        incomplete = np.isnan([self._ranked[name].scores for name in names]).any(axis=0) & self.roles.may_drop
        return {name: self._marker(name, np.asarray(incomplete)) for name in names}

    def _marker(self, name: str, incomplete: Bools) -> _Marker:
        ranked, is_lower = self._ranked[name], self.roles.lower_is_positive != (name in self.reversed)
        roles = replace(self.roles, score=name, lower_is_positive=is_lower, width=ranked.width)
        sample = take_sample(self.columns, roles, np.where(incomplete, np.nan, ranked.scores))
        subject = replace(sample.subject, notes=(*sample.subject.notes, *ranked.notes), levels=ranked.levels)
        curve = Curve.of(sample := replace(sample, subject=subject))
        require_both_classes(curve.subject, curve.positives, curve.negatives)
        if not self.scores:
            refuse_confidences(self.columns, curve)
        return _Marker(sample, curve)

    @cached_property
    def _markers(self) -> dict[str, _Marker]:
        return {name: self._among([name])[name] for name in self.names} if self.on_own_rows else self._among(self.names)

    @property
    def curves(self) -> dict[str, Curve]:
        return {name: each.curve for name, each in self._markers.items()}

    def paired(self, pair: Pair) -> tuple[_Marker, _Marker]:
        first, second = (self._markers[name] for name in pair)
        if self.on_own_rows and (first.sample.dropped or second.sample.dropped):
            first, second = self._among(pair).values()
        return first, second

    def difference_in_auc(self, pair: Pair) -> Difference:
        first, second = self.paired(pair)
        return differences.paired(pair, (first.curve, second.curve), first.sample, first.placements - second.placements)


@dataclass(frozen=True, eq=False)
class Groups:
    """One score's curves in the groups that have both classes. With subjects, `markers` has each group's rows too."""

    curves: dict[str, Curve]
    one_class: tuple[str, ...]
    markers: dict[str, _Marker]

    @classmethod
    def of(cls, source: Any, roles: Roles, by: By) -> "Groups":
        markers = {}
        if roles.cluster:
            markers = {name: _Marker(each, Curve.of(each)) for name, each in samples_by(source, roles, by)}
        groups = {name: each.curve for name, each in markers.items()} or curves_by(source, roles, by)
        curves = {name: curve for name, curve in groups.items() if curve.has_both_classes}
        if len(curves) < 2:
            found = f"only {listed(curves)} has" if curves else "none has"
            raise CutwiseError(
                f"Two groups with both classes are needed, but {found} both. The groups: {listed(groups)}."
            )
        return cls(curves, tuple(name for name in groups if name not in curves), markers)

    def correlation(self, pair: Pair, influence: Callable[[str, _Marker], Floats]) -> float | None:
        """That of a figure in two groups, through the subjects that they share. None if they share none."""
        if not self.markers:
            return None
        first, second = ((self.markers[name].sample, influence(name, self.markers[name])) for name in pair)
        return differences.correlation_by_subject(first, second)

    def difference_in_auc(self, pair: Pair) -> Difference:
        def influence(name: str, marker: _Marker) -> Floats:
            curve, sizes = marker.curve, np.array(marker.curve.tally.effective_sizes)
            of_positive, of_negative = np.sqrt(sizes / np.maximum(sizes - 1, 1)) / [curve.positives, curve.negatives]
            return np.asarray(marker.placements * np.where(marker.sample.is_positive, of_positive, of_negative))

        curves = self.curves[pair[0]], self.curves[pair[1]]
        correlation = self.correlation(pair, influence)
        if correlation is None:
            return differences.unpaired(pair, curves)
        return differences.paired_by_subject(pair, curves, correlation)


@dataclass(frozen=True)
class Figure:
    """A figure of a named curve, with each row's influence on it. A share has the rows that are `right`."""

    title: str
    is_share: bool
    interval: Callable[[str, Curve], Interval]
    influence: Callable[[str, _Marker], Floats]
    right: Callable[[str, _Marker], Bools] | None = None


@dataclass(frozen=True)
class Contrast:
    """One figure's `values` for each curve, and its `differences`."""

    title: str
    is_share: bool
    values: dict[str, Interval]
    differences: tuple[Difference, ...]


def figures(
    at: Mapping[str, float] | None,
    partial: Mapping[str, tuple[float, float]] | None,
    cutoffs: Mapping[str, float] | None,
) -> Iterator[Figure]:
    if unknown := {*(at or ()), *(partial or ())} - {"sensitivity", "specificity"}:
        raise CutwiseError(f"Curves are compared at a sensitivity or a specificity, not at {listed(unknown)}.")
    yield from (_at_a_point(over, rate) for over, rate in (at or {}).items())
    yield from (_over_a_range(over, *sorted(ends)) for over, ends in (partial or {}).items())
    yield from (_at_cutoffs(metric, cutoffs) for metric in ("sensitivity", "specificity") if cutoffs)


def _on_an_area(marker: _Marker, over: str, low: float, high: float) -> Floats:
    curve, is_positive = marker.curve, marker.sample.is_positive
    of_positives, of_negatives = Rates.of(curve, over).influences(low, high)[:, steps_of_rows(marker.sample)]
    return np.asarray(np.where(is_positive, of_positives / curve.positives, of_negatives / curve.negatives))


def _at_a_point(over: str, rate: float) -> Figure:
    """A point moves with the area around it."""
    return Figure(
        f"{'specificity' if over == 'sensitivity' else 'sensitivity'} at {100 * rate:g}% {over}",
        True,
        lambda name, curve: roc_point(curve, **{over: rate}),
        lambda name, marker: _on_an_area(marker, over, *window_around(marker.curve, over, rate)),
    )


def _over_a_range(over: str, low: float, high: float) -> Figure:
    return Figure(
        f"partial AUC over {over} {low:g} to {high:g}",
        False,
        lambda name, curve: partial_auc(curve, **{over: (low, high)}).interval,
        lambda name, marker: _on_an_area(marker, over, low, high),
    )


def _at_cutoffs(metric: str, cutoffs: Mapping[str, float]) -> Figure:
    def right(name: str, marker: _Marker) -> Bools:
        sample = marker.sample
        flagged = sample.subject.sign * sample.scores >= marker.curve.signed(cutoffs[name])
        return np.asarray(flagged & sample.is_positive if metric == "sensitivity" else ~flagged & ~sample.is_positive)

    def influence(name: str, marker: _Marker) -> Floats:
        among = marker.sample.is_positive == (metric == "sensitivity")
        return np.asarray(right(name, marker) - among * getattr(marker.curve.at(cutoffs[name]), metric))

    return Figure(
        f"{metric} at the given cut-offs",
        True,
        lambda name, curve: rate_intervals(curve, cutoffs[name])[metric],
        influence,
        right,
    )


def contrast(rows: Markers | Groups, pairs: Sequence[Pair], figure: Figure) -> Contrast:
    values = {name: figure.interval(name, curve) for name, curve in rows.curves.items()}

    def difference(pair: Pair) -> Difference:
        if isinstance(rows, Groups):
            return differences.of_intervals(
                pair, values[pair[0]], values[pair[1]], rows.correlation(pair, figure.influence) or 0
            )
        named = list(zip(pair, rows.paired(pair), strict=True))
        first, second = (
            figure.interval(name, each.curve) if rows.on_own_rows else values[name] for name, each in named
        )
        sample = named[0][1].sample
        found = differences.of_intervals(
            pair, first, second, differences.correlation_of(sample, *(figure.influence(*each) for each in named))
        )
        if figure.right is None or not Inference(named[0][1].curve).is_exact:
            return found
        own, other = (figure.right(*each) for each in named)
        counts = 1 if sample.counts is None else sample.counts
        return differences.mcnemar(found, int(np.sum(counts * (own & ~other))), int(np.sum(counts * (other & ~own))))

    return Contrast(figure.title, figure.is_share, values, differences.with_holm(list(map(difference, pairs))))
