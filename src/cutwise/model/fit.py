"""A fitted model, with the curve to choose its cut-off on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from cutwise.core.arrays import Floats, Ints
from cutwise.core.columns import Columns
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.core.sample import Roles, Sample, require_both_classes
from cutwise.core.sampling import take_sample
from cutwise.core.segments import segments_of
from cutwise.core.wording.note import Note
from cutwise.data.curves import curves_of
from cutwise.data.frames import as_columns
from cutwise.data.guessing import with_subjects
from cutwise.data.segmenting import By, segment_column, segmenting
from cutwise.data.subjects import present_subjects
from cutwise.model.added_value import AddedValue
from cutwise.model.curves import ModelCurve
from cutwise.model.folds import Folds, dealt_within
from cutwise.model.selection import Dropped
from cutwise.model.taking import Taken
from cutwise.model.terms import OddsRatio, Shape, Term, odds
from cutwise.scoring.backend import InMemory, probability
from cutwise.scoring.profiles import Profile
from cutwise.shown import Shown


@dataclass(frozen=True, eq=False)
class HeldOut:
    """The table that was fitted, and its rows' out-of-fold log odds. Identical rows share a number in `twins`."""

    columns: Columns
    sample: Sample
    twins: Ints


@dataclass(frozen=True, eq=False, repr=False)
class Fit(Shown, ModelCurve):
    """A logistic model as fitted on all rows, and the curve of its probabilities out of fold. `fit` makes one.

    Attributes:
        terms: Each coefficient, with its `name`, `estimate`, `std_error`, `odds_ratio`, `low`, `high`, `p` and `vif`.
        columns: How each column was taken, with its `name`, `kind`, `reason` and number of `blanks`.
        dropped: The terms that were left out, each with its `name` and what it went `by`.
        strengths: The AUC of each feature alone, from the strongest down.
        effects: For each `feature`, the `log_odds` that it adds at each of its `places`.
        added_value: If asked for, the test of some columns: `chi2`, `df`, `p`, `auc_difference` and the `base` fit.
    """

    terms: tuple[Term, ...]
    columns: tuple[Taken, ...]
    dropped: tuple[Dropped, ...]
    effects: tuple[Shape, ...]
    curved: bool
    selected: bool
    penalised: bool
    folds: Folds
    in_sample_auc: float
    strengths: dict[str, float]
    doubts: tuple[Note, ...]
    class_profiles: dict[str, tuple[Profile, Profile]]
    """Each feature's profile among the positives, and among the negatives."""
    incomplete: ModelCurve | None
    """With complete cases, the curve of the rows that had a blank."""
    roles: Roles
    arguments: dict[str, Any]
    """What `fit` needs to do the same on other rows."""
    held_out: HeldOut | None
    added_value: AddedValue | None = None

    @property
    def notes(self) -> tuple[Note, ...]:
        return (*super().notes, *self.doubts)

    @property
    def odds_ratios(self) -> tuple[OddsRatio, ...]:
        """Each term's odds ratio with its interval.

        A number's is for a round `step` of about one standard deviation.
        """
        return tuple(filter(None, (term.for_its_step for term in self.terms[1:])))

    def profiles(self) -> dict[str, Profile]:
        """Each feature's profile in the population that the probabilities are for."""
        return {name: first.mixed(second, self.prevalence) for name, (first, second) in self.class_profiles.items()}

    def predict(self, data: Any) -> Floats:
        """The probability of being positive, for each row of a table. A blank or an unseen level has one too."""
        return probability(self.model.log_odds(self._measure(data)))

    def _measure(self, data: Any) -> Floats:
        return np.asarray(self.model.measure(InMemory(as_columns(data))))

    def by(self, column: By) -> dict[str, Curve]:
        """The out-of-fold curve of each segment. The columns are given as to `roc_by`."""
        name, segments = segment_column(
            self.table_fitted, segmenting(column, self.table_fitted.names), self.subject.label
        )
        sample, _ = self.held_rows(segments.codes.astype(np.int64))
        return {title: self._of(curve) for title, curve in curves_of(list(segments_of(sample, name, segments))).items()}

    @property
    def table_fitted(self) -> Columns:
        if self.held_out is None:
            raise CutwiseError(
                "A pickled fit holds no rows, so it has no segments or amounts. Use them before pickling."
            )
        return self.held_out.columns

    def held_rows(self, segments: Ints, others: Sequence[Floats] = ()) -> tuple[Sample, Floats]:
        """The rows with their log odds out of fold, dealt within `segments` of the table, and the model's own."""
        columns = self.table_fitted
        assert self.held_out is not None
        sample = self.held_out.sample
        assert sample.kept is not None
        # Identical rows may have got different scores. Which of them is which must not depend on the file's order.
        kept = sample.kept[np.lexsort((*(each[sample.kept] for each in (*others, segments)), self.held_out.twins))]
        final = self.model.measure(InMemory(columns))[kept]
        dealt = dealt_within(segments[kept], final, sample.scores, sample.sampling_weights)
        return replace(sample, kept=kept, scores=dealt), final

    def held_out_probabilities(self) -> Floats:
        """The cross-validated probability of each row of the table that was fitted. NaN for a row that was left out."""
        probabilities = np.full(len(self.table_fitted), np.nan)
        assert self.held_out is not None
        probabilities[self.held_out.sample.kept] = probability(self.model.log_odds(self.held_out.sample.scores))
        return probabilities

    def on(self, data: Any) -> Curve:
        """The model's curve on other labelled rows."""
        curve = self.scored(data)
        require_both_classes(curve.subject, curve.positives, curve.negatives)
        return curve

    def scored(self, data: Any) -> Curve:
        """The same, though the rows may have one class."""
        columns = as_columns(data)
        roles = replace(self.roles.dropping, positive=self.subject.classes, notes=())
        roles = with_subjects(columns, roles, present_subjects(roles.cluster, columns.names) or False)
        return self._of(Curve.of(take_sample(columns, roles, self.model.measure(InMemory(columns)))))

    def at_prevalence(self, prevalence: float | None) -> Self:
        moved = super().at_prevalence(prevalence)
        if moved is self:
            return self
        intercept = [Term(each.name, moved.model.intercept, odds(moved.model.intercept)) for each in self.terms[:1]]
        incomplete = self.incomplete and self.incomplete.at_prevalence(prevalence)
        return replace(moved, terms=(*intercept, *self.terms[1:]), incomplete=incomplete)

    def _of(self, measured: Curve) -> ModelCurve:
        return ModelCurve.of_measured(measured, self.model, self.prevalence)

    def __repr__(self) -> str:
        return self.text(verbose=True)

    def __getstate__(self) -> dict[str, Any]:
        return vars(self) | {"held_out": None}
