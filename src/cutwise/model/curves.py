"""The curves of a model's probabilities, which can be restated for another prevalence."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import msgspec
import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.curve import Curve
from cutwise.core.metrics import Confusion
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

    log_odds: Curve
    model: Model
    prevalence: float

    @classmethod
    def of_log_odds(cls, curve: Curve, model: Model, prevalence: float, **others: Any) -> Self:
        return cls(
            curve.subject, log_odds=curve, model=model, prevalence=prevalence, **_in_probabilities(curve), **others
        )

    def at_prevalence(self, prevalence: float | None) -> Self:
        """The same with the intercept moved, as positives and negatives were sampled at different rates."""
        if prevalence is None or prevalence == self.prevalence:
            return self
        intercept = rounded(self.model.intercept + log_odds(prevalence) - log_odds(self.prevalence))
        moved = _rescored(self.log_odds, lambda scores: scores + (intercept - self.model.intercept))
        model = msgspec.structs.replace(self.model, intercept=intercept)
        return replace(self, **_in_probabilities(moved), log_odds=moved, model=model, prevalence=prevalence)

    @property
    def notes(self) -> tuple[Note, ...]:
        """Two scores are no sign of hard predictions here: a feature of two levels gives them."""
        return tuple(note for note in super().notes if note != two_scores())

    def with_unscored(self, at: Confusion) -> Confusion:
        """A model scores every row."""
        return at

    @property
    def seems_probability(self) -> bool:
        return True

    def _below_chance(self) -> str:
        return no_better_than_chance()


def _rescored(curve: Curve, change: Callable[[Floats], Floats]) -> Curve:
    """The curve of a rising function of the scores, in which some may have run together."""
    scores, clusters = change(curve.tally.high), curve.clusters
    tally = replace(curve.tally, high=scores, low=scores).keeping(np.flatnonzero(np.diff(scores)) + 1)
    clusters = clusters and replace(clusters, scores=change(clusters.scores))
    followed = curve.followed and replace(curve.followed, scores=change(curve.followed.scores))
    return Curve(curve.subject, tally, clusters=clusters, followed=followed)


def _in_probabilities(log_odds: Curve) -> dict[str, Any]:
    curve = _rescored(log_odds, lambda scores: probability(np.minimum(scores, SUREST)))
    return {"tally": curve.tally, "clusters": curve.clusters, "followed": curve.followed}
