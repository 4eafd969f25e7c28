"""The curves of a model's probabilities, which can be restated for another prevalence."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from cutwise.core.arrays import Floats
from cutwise.core.curve import Curve
from cutwise.core.metrics import Confusion
from cutwise.core.wording.fitting import no_better_than_chance
from cutwise.core.wording.note import Note
from cutwise.core.wording.rows import two_scores
from cutwise.scoring.backend import probability
from cutwise.scoring.scorers import Card, Model, log_odds

SUREST = 30
"""Beyond these log odds a probability is too near 1 for a cut-off to say which side of it a row is on."""


@dataclass(frozen=True, eq=False, repr=False)
class ModelCurve(Curve):
    """A curve of the probabilities that `model` gives, which are those of a population with this `prevalence`.

    `measured` is the same curve in the model's log odds. For a scorecard, both curves are in points.
    """

    measured: Curve
    model: Model | Card
    prevalence: float

    @classmethod
    def of_measured(cls, curve: Curve, model: Model | Card, prevalence: float, **others: Any) -> Self:
        return cls(
            curve.subject, measured=curve, model=model, prevalence=prevalence, **_as_scored(curve, model), **others
        )

    def at_prevalence(self, prevalence: float | None) -> Self:
        """The same with the intercept moved, as positives and negatives were sampled at different rates."""
        if prevalence is None or prevalence == self.prevalence:
            return self
        model, change = self.model.shifted(log_odds(prevalence) - log_odds(self.prevalence))
        moved = _rescored(self.measured, lambda measure: measure + change)
        return replace(self, **_as_scored(moved, model), measured=moved, model=model, prevalence=prevalence)

    @property
    def in_probabilities(self) -> Curve:
        """The curve of the model's probabilities, also where its scores are points."""
        subject, curve = self.subject, self.measured
        as_signed = Curve(replace(subject, lower_is_positive=False), curve.tally, clusters=curve.clusters)
        return _rescored(as_signed, lambda signed: _probabilities(self.model.log_odds(subject.sign * signed)))

    @property
    def notes(self) -> tuple[Note, ...]:
        """Two scores are no sign of hard predictions here: a feature of two levels gives them."""
        return tuple(note for note in super().notes if note != two_scores())

    def with_unscored(self, at: Confusion) -> Confusion:
        """A model scores every row."""
        return at

    @property
    def seems_probability(self) -> bool:
        return isinstance(self.model, Model)

    @property
    def is_probability(self) -> bool:
        return self.seems_probability

    def _below_chance(self) -> str:
        return no_better_than_chance()


def _rescored(curve: Curve, change: Callable[[Floats], Floats]) -> Curve:
    """The curve of a rising function of the scores, in which some may have run together."""
    sign, clusters = curve.subject.sign, curve.clusters
    scores = sign * change(sign * curve.tally.high)
    tally = replace(curve.tally, high=scores, low=scores).keeping(np.flatnonzero(np.diff(scores)) + 1)
    clusters = clusters and replace(clusters, scores=sign * change(sign * clusters.scores))
    followed = curve.followed and replace(curve.followed, scores=change(curve.followed.scores))
    return Curve(curve.subject, tally, clusters=clusters, followed=followed)


def _probabilities(log_odds: Floats) -> Floats:
    return probability(np.minimum(log_odds, SUREST))


def _as_scored(measured: Curve, model: Model | Card) -> dict[str, Any]:
    curve = _rescored(measured, _probabilities) if isinstance(model, Model) else measured
    return {"tally": curve.tally, "clusters": curve.clusters, "followed": curve.followed}
