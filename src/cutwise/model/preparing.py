"""From a raw table to the rows that a model learns from."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import msgspec
import numpy as np

from cutwise.core.arrays import Bools, Floats, Ints, thinned
from cutwise.core.columns import Columns
from cutwise.core.errors import CutwiseError
from cutwise.core.sample import Roles, Sample, require_both_classes
from cutwise.core.sampling import take_sample
from cutwise.core.wording import fitting as wording
from cutwise.core.wording.note import Note
from cutwise.core.wording.options import option
from cutwise.model.bases import Form
from cutwise.model.features import Training
from cutwise.model.folds import Folds, by_contents
from cutwise.model.request import Request, subject_column
from cutwise.model.taking import Taken
from cutwise.scoring.backend import InMemory
from cutwise.scoring.effects import Category, Effect, measurements
from cutwise.scoring.profiles import Profile, Usual, profile_of

MOST_COUNTED_ROWS = 10_000_000


@dataclass(frozen=True, eq=False)
class Prepared:
    """A table's usable rows, in an order that their contents fix: as a `sample`, and as the `rows` to learn from.

    Attributes:
        twins: A number for each row, which identical rows share.
        taken: How each column was taken.
        blanks: For each feature, the share of the positives and of the negatives that had no value.
        incomplete: The rows of the table that were left out for a blank, if only complete cases are used.
        arguments: What `fit` needs to do the same on other rows.
    """

    columns: Columns
    roles: Roles
    sample: Sample
    rows: Training
    twins: Ints
    form: Form
    folds: Folds
    taken: Sequence[Taken]
    blanks: Mapping[str, Sequence[float]]
    incomplete: Bools
    arguments: dict[str, Any]

    @classmethod
    def of(cls, request: Request, roles: Roles, manner: Mapping[str, bool], arguments: dict[str, Any]) -> "Prepared":
        """The `manner` has the options curved, select and complete_cases."""
        columns, complete_cases = request.columns, manner["complete_cases"]
        labelled = _one_row_each(columns, roles, np.zeros(len(columns)))
        taken, used = request.take(
            labelled, curved=manner["curved"], complete_cases=complete_cases, keeps_order=arguments["points"]
        )
        blanks = {each.name: [_share(~each.measured, kind) for kind in _classes(labelled)] for each in used}
        sample, incomplete = labelled, np.zeros(len(columns), bool)
        if complete_cases:
            for feature in used:
                incomplete[_places(labelled)[~feature.present]] |= not feature.is_tick
            _require_complete_cases(labelled, incomplete, taken)
            sample = _one_row_each(columns, roles.dropping, np.where(incomplete, np.nan, 0))
            used = [feature.on(~incomplete[_places(labelled)]) for feature in used]
        rows = Training.of(used, sample)
        del used
        order, twins = by_contents(rows)
        rows = rows.on(order)
        rows = rows.renumbered(rows.features)
        if subjects := subject_column(columns, roles):
            taken.append(Taken(subjects, "set aside", wording.subjects()))
        ordered = replace(sample.where(order), subject=sample.subject, subjects=rows.subjects)
        ordered = replace(ordered, kept=_places(sample)[order], dropped=sample.dropped)
        form, arguments = request.form(rows.features, **manner), arguments | {"positive": sample.subject.classes}
        return cls(
            columns, roles, ordered, rows, twins, form, Folds.suiting(rows), taken, blanks, incomplete, arguments
        )

    def without(self, names: Sequence[str]) -> "Prepared":
        """The same rows, in the same order and so in the same folds, without some features."""
        features = [each for each in self.rows.features if each.name not in names]
        taken = [each for each in self.taken if each.name not in names]
        return replace(self, rows=replace(self.rows, features=features), taken=taken)

    def scored(self, scores: Floats, notes: Iterable[Note]) -> Sample:
        """The sample with a model's scores, and with notes on that model."""
        subject = self.sample.subject
        return replace(self.sample, scores=scores, subject=replace(subject, notes=(*subject.notes, *notes)))

    def class_profiles(self, features: Sequence[Effect]) -> dict[str, tuple[Profile, Profile]]:
        """Each feature's profile among the positives, and among the negatives."""
        rows = self.rows.on(np.concatenate([thinned(np.flatnonzero(kind)) for kind in _classes(self.rows)]))
        profiles, scoring = {}, InMemory(rows)
        for feature in features:
            numbers = np.empty(0) if isinstance(feature, Category) else measurements(feature, InMemory(self.rows))
            usual, known = Usual.of(numbers), thinned(numbers[~np.isnan(numbers)])
            median = float(f"{np.quantile(known, 0.5, method='lower'):.4g}") if len(known) else None
            classes = zip(_classes(rows), self.blanks[feature.column], strict=True)
            first, second = (profile_of(feature, scoring, among, blank, usual) for among, blank in classes)
            profiles[feature.column] = msgspec.structs.replace(first, median=median), second
        return profiles


def _share(marked: Bools, among: Bools) -> float:
    return float(np.count_nonzero(marked & among) / np.count_nonzero(among))


def _classes(rows: Sample | Training) -> tuple[Bools, Bools]:
    return rows.is_positive, ~rows.is_positive


def _require_complete_cases(labelled: Sample, incomplete: Bools, taken: Sequence[Taken]) -> None:
    complete = labelled.is_positive[~incomplete[_places(labelled)]]
    if complete.all() or not complete.any():
        emptiest = max(taken, key=lambda each: each.blanks)
        raise CutwiseError(
            f"The {len(complete):,} complete cases do not have both classes. {emptiest.name!r} is blank in "
            f"{emptiest.blanks:,} rows: name it in {option('ignore')}, or leave out {option('complete_cases', True)}."
        )


def _places(sample: Sample) -> Ints:
    assert sample.kept is not None
    return sample.kept


def _one_row_each(columns: Columns, roles: Roles, placeholder: Floats) -> Sample:
    """The rows with a label and a `placeholder`, each as often as it is counted. `kept` has their places."""
    sample = take_sample(columns, roles, placeholder)
    if sample.subject.rows > MOST_COUNTED_ROWS and sample.counts is not None:
        raise CutwiseError(f"The counts add up to more than {MOST_COUNTED_ROWS:,} rows. Fit on a sample of them.")
    repeats = np.repeat(np.arange(len(sample.scores)), 1 if sample.counts is None else sample.counts)
    places = sample.places_among(len(columns))[repeats]
    subject = sample.subject
    sample = replace(sample.where(repeats), subject=subject, counts=None, kept=places, dropped=sample.dropped)
    positives = int(sample.is_positive.sum())
    require_both_classes(sample.subject, positives, len(places) - positives)
    return sample
