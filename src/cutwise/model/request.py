"""What the user asked of a fit, checked against the table, and the limit on a model's size."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np

from cutwise.core.added import added_among
from cutwise.core.arrays import FEWEST_SHARED, side_by_side
from cutwise.core.columns import Columns
from cutwise.core.errors import CutwiseError, unknown
from cutwise.core.sample import Roles, Sample
from cutwise.core.text import listed
from cutwise.core.treatment import treatment_columns
from cutwise.core.wording.options import option
from cutwise.model.bases import Form, basis_of
from cutwise.model.features import Feature
from cutwise.model.taking import Taken, Taker
from cutwise.scoring.levels import Levels

RUN = 16
"""So many columns of a long table are taken together."""
MOST_TERMS = 1000
MOST_PLAIN_LEVELS = 30
MOST_LEVELS_AS_IN_R = 100


@dataclass(frozen=True, eq=False)
class Request:
    """The `candidates` for features, and those that the user named, by the table's own names."""

    columns: Columns
    candidates: Sequence[str]
    insisted: set[str]
    categories: set[str]
    numbers: set[str]
    references: Mapping[str, Any]

    @classmethod
    def of(
        cls,
        columns: Columns,
        roles: Roles,
        period: str | None,
        features: Sequence[str],
        ignore: Sequence[str],
        categories: Sequence[str],
        numbers: Sequence[str],
        references: Mapping[str, Any],
    ) -> "Request":
        def found(names: Sequence[str]) -> list[str]:
            return list(dict.fromkeys(map(columns.find, as_names(names))))

        features, ignore, categories, numbers = map(found, (features, ignore, categories, numbers))
        if features and ignore:
            raise CutwiseError("Name the features to use or the columns to ignore, not both.")
        subjects = subject_column(columns, roles)
        spoken_for = {
            *found(
                [
                    name
                    for name in (roles.label, roles.counts, roles.weights, subjects, period, *roles.time_columns)
                    if name
                ]
            ),
            *found(treatment_columns(roles.treated, columns.names)),
            *ignore,
        }
        if not features:
            spoken_for |= added_among(columns.names) - {*categories, *numbers}  # The next table will not have them.
        candidates = features or [name for name in dict.fromkeys(columns.names) if name not in spoken_for]
        if subjects in {*features, *categories, *numbers}:
            raise CutwiseError(
                f"{subjects!r} is named as the column of subjects, so it cannot also be a feature. If the same "
                f"subjects will come back and it should be a feature, leave out {option('cluster')}."
            )
        if taken := spoken_for.intersection(candidates):
            raise CutwiseError(f"{listed(taken)} cannot also be a feature.")
        references = {columns.find(str(name)): level for name, level in references.items()}
        as_categories = {*categories, *references}
        if both := as_categories.intersection(numbers):
            raise CutwiseError(f"{listed(sorted(both))} is named both as a number and as a category. Choose one.")
        if unused := as_categories.union(numbers).difference(candidates):
            raise CutwiseError(
                f"{listed(sorted(unused))} is given a kind or a reference, but is not among the features."
            )
        return cls(columns, candidates, set(features), as_categories, set(numbers), references)

    def including(self, names: Sequence[str]) -> "Request":
        """The same with some more features, which are used whatever they look like."""
        return replace(
            self, candidates=list(dict.fromkeys([*self.candidates, *names])), insisted={*self.insisted, *names}
        )

    def take(
        self, sample: Sample, *, curved: bool, complete_cases: bool, keeps_order: bool
    ) -> tuple[list[Taken], list[Feature]]:
        """How each candidate is taken, and the features. Too many terms are refused as soon as they show."""
        assert sample.kept is not None
        named = self.numbers, self.categories, self.insisted
        taker = Taker(self.columns, sample, *named, complete_cases, keeps_order)
        most_levels = _most_plain_levels(complete_cases)
        fewest = Form(curved, most_plain_levels=most_levels, most_levels=most_levels)
        taken, features, terms = [], [], 0

        def take(name: str) -> tuple[Taken, Feature | None, int]:
            how, feature = taker.take(name)
            return how, feature, len(basis_of(feature, sample.is_positive, fewest).columns) if feature else 0

        size = RUN if len(sample.kept) >= FEWEST_SHARED else 1
        runs = (self.candidates[start : start + size] for start in range(0, len(self.candidates), size))
        for how, feature, own_terms in chain.from_iterable(side_by_side(take, run, len(sample.kept)) for run in runs):
            taken.append(how)
            features += [feature] if feature else []
            terms += own_terms
            if terms > MOST_TERMS:
                bending = f", or leave out {option('curved', True)}, which gives each number nine" if curved else ""
                raise CutwiseError(
                    f"The model would have more than {MOST_TERMS:,} terms, from the first {len(taken):,} of "
                    f"{len(self.candidates):,} columns alone. Name fewer in {option('features')}{bending}."
                )
        return taken, features

    def form(self, features: Sequence[Feature], *, curved: bool, select: bool, complete_cases: bool) -> Form:
        """The kind of model. Categories of many levels share as many terms again as the rest may have."""
        most_plain_levels = _most_plain_levels(complete_cases)
        wide = sum(len(feature.levels or ()) > most_plain_levels for feature in features)
        most_levels = max(MOST_TERMS // max(wide, 1), most_plain_levels)
        references = {each.name: self._reference(each) for each in features if each.name in self.references}
        return Form(curved, select, complete_cases, most_plain_levels, most_levels, references)

    def _reference(self, feature: Feature) -> str:
        levels = np.array(feature.levels, object)[feature.sizes[:-1] > 0].tolist()
        found = Levels(levels).find(self.references[feature.name])
        if found is None:
            raise unknown(f"level of {feature.name} called", self.references[feature.name], levels)
        return found


def as_names(names: Sequence[str]) -> list[str]:
    """Some columns' names, which may be given as one alone."""
    return [names] if isinstance(names, str) else list(map(str, names))


def subject_column(columns: Columns, roles: Roles) -> str | None:
    """Of the columns that name subjects together, the one with the most values. A centre may still be a feature."""
    names = list(map(columns.find, roles.cluster or ()))
    return max(names, key=lambda name: len(names) > 1 and len(columns.categories(name).values), default=None)


def _most_plain_levels(complete_cases: bool) -> int:
    return MOST_LEVELS_AS_IN_R if complete_cases else MOST_PLAIN_LEVELS
