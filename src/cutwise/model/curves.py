"""The curves of a model's probabilities, which can be restated for another prevalence."""

from dataclasses import dataclass, replace
from typing import Any, Self

import msgspec
import numpy as np

from cutwise.core.curve import Curve
from cutwise.core.tally import Tally
from cutwise.core.wording.fitting import no_better_than_chance
from cutwise.core.wording.note import Note
from cutwise.core.wording.rows import two_scores
from cutwise.model.bases import rounded
from cutwise.scoring.backend import probability
from cutwise.scoring.scorers import Model, log_odds

SUREST = 30
"""Beyond these log odds a probability is too near 1 for a cut-off to say which side of it a row is on."""


@dataclass(frozen=True, eq=False, repr=False)
class ModelCurve(Curve):
    """A curve of the probabilities that `model` gives, which are those of a population with this `prevalence`."""

    log_odds: Tally
    model: Model
    prevalence: float

    @classmethod
    def of_log_odds(cls, curve: Curve, model: Model, prevalence: float, **others: Any) -> Self:
        return cls(curve.subject, _in_probabilities(curve.tally), curve.tally, model, prevalence, **others)

    def at_prevalence(self, prevalence: float | None) -> Self:
        """The same with the intercept moved, as positives and negatives were sampled at different rates."""
        if prevalence is None or prevalence == self.prevalence:
            return self
        intercept = rounded(self.model.intercept + log_odds(prevalence) - log_odds(self.prevalence))
        scores = self.log_odds.high + (intercept - self.model.intercept)
        moved = Tally(scores, scores, self.log_odds.sums)
        model = msgspec.structs.replace(self.model, intercept=intercept)
        return replace(self, tally=_in_probabilities(moved), log_odds=moved, model=model, prevalence=prevalence)

    @property
    def notes(self) -> tuple[Note, ...]:
        """Two scores are no sign of hard predictions here: a feature of two levels gives them."""
        return tuple(note for note in super().notes if note != two_scores())

    def _below_chance(self) -> str:
        return no_better_than_chance()


def _in_probabilities(log_odds: Tally) -> Tally:
    scores = probability(np.minimum(log_odds.high, SUREST))
    return Tally(scores, scores, log_odds.sums).keeping(np.flatnonzero(np.diff(scores)) + 1)
