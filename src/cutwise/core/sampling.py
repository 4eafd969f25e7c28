"""From a table's columns and their roles to a checked sample."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, replace
from functools import reduce
from typing import Any

import numpy as np

from cutwise.core.arrays import Bools, Floats
from cutwise.core.checks import HUGE, INFINITE, Failures, Inspection, Part, ValueCheck, require_rows, run_checks
from cutwise.core.clusters import placeholders, subject_codes
from cutwise.core.columns import Columns
from cutwise.core.errors import CutwiseError
from cutwise.core.follow_up import FollowUp
from cutwise.core.labels import Classes, find_classes
from cutwise.core.ranking import Ranked, ranked_scores
from cutwise.core.sample import Dropped, LeftOut, Roles, Sample
from cutwise.core.treatment import Draw, Groups, has_a_control_group, treatment_columns
from cutwise.core.widths import width_of
from cutwise.core.wording.follow_up import without_a_time
from cutwise.core.wording.options import option
from cutwise.core.wording.rows import placeholder_subjects
from cutwise.core.wording.rules import untouched_rows_only
from cutwise.core.wording.uplift import in_neither_group, outside_the_draw

MOST_UNTIMED = 0.05
"""If more of the rows with the event, or without it, have no follow-up time, leaving those out would bias the risk."""


@dataclass(frozen=True, eq=False)
class _ArrayInspection(Inspection):
    """The checks' answers from arrays. `gaps` has, for each part with any, the rows that lack a finite value."""

    columns: Columns
    names: Mapping[Part, str]
    numbers: Mapping[Part, Floats]
    gaps: Mapping[Part, Bools]

    def failing(self, part: Part, check: ValueCheck) -> Failures:
        # Huge integers were refused as they were read, and an infinite value would be among the gaps.
        if check is HUGE or (check is INFINITE and part not in self.gaps):
            return Failures(0)
        return self.columns.failures(self.names[part], check.fails(self.numbers[part]))

    def missing(self, part: Part) -> Failures:
        return self.columns.failures(self.names[part], self.gaps[part]) if part in self.gaps else Failures(0)

    def total_count(self) -> float:
        with np.errstate(over="ignore"):
            return float(np.nansum(self.numbers["counts"]))

    def largest_weight(self) -> float:
        return float(np.fmax.reduce(self.numbers["weights"], initial=0))


def read_labels(columns: Columns, label: str, positive: Any) -> tuple[Classes, Bools, Bools]:
    """The classes, which rows are positive, and which rows have a label at all."""
    require_rows(len(columns))
    column = columns.categories(label)
    classes = find_classes(
        column.values,
        positive,
        rows=lambda: np.bincount(column.codes, minlength=len(column.values)).tolist(),
        place=lambda value: columns.place(int(np.argmax(column.codes == value)), label),
    )
    is_positive, labelled = np.zeros(len(columns), bool), np.ones(len(columns), bool)
    for code, value in enumerate(column.values):
        kind = classes.of(value)
        if kind is None:
            labelled &= column.codes != code
        elif kind:
            is_positive |= column.codes == code
    return classes, is_positive, labelled


def take_sample(columns: Columns, roles: Roles, scores: Floats | None = None) -> Sample:
    """The checked rows of a table, less those that are missing something or weigh nothing.

    `scores` stands in for a score column, as a model's probabilities do.
    """
    names = roles.names(columns.find, has_score=scores is None)
    classes, is_positive, labelled = read_labels(columns, names["label"], roles.positive)
    has_event, times = is_positive, None
    if roles.timing:
        times = _times(columns, roles, names, has_event, labelled)
        untimed = int(np.count_nonzero(labelled & np.isnan(times)))
        labelled, is_positive = labelled & ~np.isnan(times), has_event & (times <= roles.timing.horizon)
        roles = replace(roles, notes=(*roles.notes, without_a_time(untimed))) if untimed else roles
    ranked = (
        ranked_scores(columns, names["score"], roles.levels, roles.codes)
        if scores is None
        else Ranked(scores, width_of(scores))
    )
    scores = ranked.scores
    multipliers: dict[Part, Floats] = {
        part: columns.numbers(name).astype(np.float64, copy=False)
        for part, name in names.items()
        if part in ("counts", "weights")
    }
    numbers: dict[Part, Floats] = {"score": scores, **multipliers}
    present: dict[Part, Bools] = {"label": labelled, **{part: np.isfinite(each) for part, each in numbers.items()}}
    gaps = {part: ~rows for part, rows in present.items() if not rows.all()}
    run_checks(_ArrayInspection(columns, names, numbers, gaps), names, may_drop=roles.may_drop)

    counts = np.nan_to_num(numbers["counts"], nan=1).astype(np.int64) if "counts" in numbers else None
    dropped = None
    if gaps:
        positions = np.flatnonzero(reduce(np.logical_or, gaps.values()))
        sizes = np.ones(len(positions), np.int64) if counts is None else counts[positions]
        dropped = Dropped(positions, is_positive[positions], labelled[positions], sizes)
    size = len(scores) if counts is None else int(counts.sum())
    left_out = dropped.left_out() if dropped else LeftOut()
    subject = roles.subject(names, classes, ranked.width, size, left_out, (*columns.notes, *ranked.notes))
    subject = replace(subject, levels=ranked.levels) if ranked.levels else subject
    sample = Sample(subject, is_positive, scores, counts, numbers.get("weights"))
    if roles.cluster is not None:
        sample = _with_subjects(sample, columns, tuple(map(columns.find, roles.cluster)), names.values())
    excluded = [*gaps.values(), *(each == 0 for each in multipliers.values())]
    if roles.treated is not None:
        sample, in_neither = _with_treatment(sample, columns, roles.treated)
        excluded.append(in_neither)
    elif roles.untouched_only and has_a_control_group(columns.names) and (draw := Draw.of_holdout(columns)):
        sample = _untouched(sample, draw)
        excluded.append(draw.treated)
    if roles.timing and times is not None:
        sample = replace(sample, follow_up=FollowUp(roles.timing.horizon, times, has_event, sample.weights))
    if any(rows.any() for rows in excluded):
        kept = ~reduce(np.logical_or, excluded)
        sample = replace(sample.where(kept), kept=kept, dropped=dropped)
    return sample.followed(sample.follow_up) if sample.follow_up else sample


def _times(columns: Columns, roles: Roles, names: Mapping[Part, str], has_event: Bools, labelled: Bools) -> Floats:
    """Each row's follow-up time, with NaN for a missing one."""
    assert roles.timing is not None
    *_, name = own = list(map(columns.find, roles.time_columns))
    for taken in set(own).intersection(names.values()):
        raise CutwiseError(f"{taken!r} is already named for another purpose, so it cannot be the follow-up time.")
    times = roles.timing.times(columns, has_event)
    times = np.where(np.isin(times, roles.codes), np.nan, times) if roles.codes else times
    columns.failures(name, (times < 0) | np.isinf(times)).refuse(
        name, "impossible", "Follow-up cannot end before it starts. Check the times, or the dates and their order."
    )
    example = option("time", [*own, "2025-06-30"])
    still_going = f" If a blank end means that the row is still going, add the date of the data, as in {example}."
    needs = {
        "A row with the event needs the time of that event.": has_event,
        f"A row without the event needs the time at which it was last seen.{still_going * (len(own) > 1)}": ~has_event,
    }
    for advice, rows in needs.items():
        untimed = np.isnan(times) & rows & labelled
        if np.count_nonzero(untimed) > MOST_UNTIMED * roles.may_drop * np.count_nonzero(rows & labelled):
            columns.failures(name, untimed).refuse(name, "missing", advice)
    return times


def _with_subjects(sample: Sample, columns: Columns, cluster: tuple[str, ...], taken: Collection[str]) -> Sample:
    for name in set(cluster).intersection(taken):
        raise CutwiseError(
            f"{name!r} is already named for another purpose, so it cannot say which rows are one subject's."
        )
    names = {name: columns.categories(name) for name in cluster}
    finest = max(names, key=lambda name: len(names[name].values))
    notes = [placeholder_subjects(finest, found)] if (found := placeholders(names[finest])) else []
    subject = replace(sample.subject, cluster=cluster, notes=(*sample.subject.notes, *notes))
    return replace(sample, subject=subject, subjects=subject_codes(list(names.values())))


def _with_treatment(sample: Sample, columns: Columns, treated: str) -> tuple[Sample, Bools]:
    """The sample with its treatment, and the rows that were neither treated nor controls."""
    subject, (name, *held_out) = sample.subject, treatment_columns(treated, columns.names)
    if columns.find(name) in (subject.label, subject.score):
        raise CutwiseError(f"{name!r} is already named for another purpose, so it cannot say who was treated.")
    groups = Groups.of(columns, treated)
    in_neither = ~(groups.is_treated | groups.is_control)
    if rows := int(np.sum(in_neither * sample.copies)):
        subject = replace(subject, notes=(*subject.notes, (outside_the_draw if held_out else in_neither_group)(rows)))
    return replace(sample, subject=subject, is_treated=groups.is_treated), in_neither


def _untouched(sample: Sample, draw: Draw) -> Sample:
    """The sample with weights by which the rows that were held back stand for those that were acted on."""
    weights = draw.scales(np.nan_to_num(sample.masses)) * (1 if sample.weights is None else sample.weights)
    notes = (*sample.subject.notes, untouched_rows_only(int(np.sum(draw.treated * sample.copies))))
    return replace(sample, subject=replace(sample.subject, notes=notes), weights=weights)
