"""A scikit-learn scorer for any goal and limits."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.multiclass import is_multilabel
from sklearn.utils.validation import column_or_1d

from cutwise.core.arrays import Bools, Floats
from cutwise.core.errors import CutwiseError, UnattainableError
from cutwise.core.goals import Goal, GoalLike, find_goal, find_limits
from cutwise.core.metrics import Confusion
from cutwise.core.text import listed
from cutwise.data.curves import roc
from cutwise.sklearn.classifier import CutoffClassifier, require_one_cutoff
from cutwise.sklearn.scores import classes_of, positive_index, scores_of
from cutwise.sklearn.targets import Target
from cutwise.sklearn.weights import as_weights, curve_weights
from cutwise.study import choose
from cutwise.study.recipe import MICRO_F1


class CutoffScorer(BaseEstimator):  # type: ignore[misc]
    """A scorer, for `scoring=`, that gives a goal's value under limits. One that is better lower is negated.

    A plain estimator scores the best value that any cut-off attains on the rows scored. A `CutoffClassifier` scores
    the value at its own cut-off; if it beats that best by breaking a limit, it scores as far below the best. Where no
    cut-off meets the limits, the score is the goal's worst value, such as a recall of 0. Many labels score the mean
    over those that have both classes, unless the goal is "micro_f1". In a `TunedThresholdClassifierCV`, each threshold
    scores the goal's value there, or the worst value if it breaks a limit.

    Args:
        goal: As for `cutwise.choose`, and so are `at_least`, `at_most` and `prevalence`. A limit on a count refers to
            the rows scored, which in a search are one fold; one on `flag_rate` means the same for any number of rows.
        positive: The class to flag. By default that of a `CutoffClassifier`, and else `classes_[1]`.
        weigh_curve: As for `CutoffClassifier`.
    """

    # BaseEstimator makes `set_score_request` from the arguments of `score`, of which this one is no metadata.
    __metadata_request__score: ClassVar = {"estimator": UNUSED}

    def __init__(
        self,
        goal: GoalLike,
        *,
        at_least: Mapping[str, float] | None = None,
        at_most: Mapping[str, float] | None = None,
        prevalence: float | None = None,
        positive: Any = None,
        weigh_curve: bool | None = None,
    ) -> None:
        # A search would turn a misspelt name into a score of NaN, and carry on.
        require_one_cutoff(goal, at_least, at_most)
        self.goal = goal
        self.at_least = at_least
        self.at_most = at_most
        self.prevalence = prevalence
        self.positive = positive
        self.weigh_curve = weigh_curve

    def score(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The score of a fitted estimator on these rows. Calling the scorer does the same."""
        tuned = _cutoff_classifier(estimator)
        if is_multilabel(y):
            return self._of_many(estimator, X, y, sample_weight, is_tuned=tuned is not None)
        classes, y = np.asarray(classes_of(estimator)), column_or_1d(y)
        named = tuned.positive if self.positive is None and tuned is not None else self.positive
        positive = positive_index(classes, named)
        if unknown := set(y.tolist()) - set(classes.tolist()):
            raise CutwiseError(f"y has labels that the estimator was not fitted on: {listed(unknown)}.")
        is_positive = y == classes[positive]
        weights = curve_weights(as_weights(sample_weight, len(y)), is_positive, self.weigh_curve)
        flagged = None if tuned is None else estimator.predict(X) == classes[positive]
        return self._of_one(is_positive, scores_of(estimator, X, classes, positive), flagged, weights)

    def _of_one(self, is_positive: Bools, scores: Floats, flagged: Bools | None, weights: Floats | None) -> float:
        curve, goal = roc(is_positive, scores, weights=weights), find_goal(self.goal)
        worst = _worst_merit(goal, curve.positives, curve.negatives, self.prevalence)
        try:
            choice = choose(curve, goal, at_least=self.at_least, at_most=self.at_most, prevalence=self.prevalence)
        except UnattainableError:
            return worst
        best = _merit(goal, choice.confusion.counts, self.prevalence)
        if flagged is None:
            return best
        own = _merit(goal, _counts(is_positive, flagged, weights), self.prevalence)
        # A plain limit is missed by a little in half of all folds. Failing those outright would select on luck.
        return float(np.fmax(worst, 2 * best - own if own > best else own))

    def _of_many(self, estimator: Any, X: Any, y: Any, sample_weight: Any, *, is_tuned: bool) -> float:
        target = Target.of(y, self.positive)
        y = target.values(y) == 1
        weights = curve_weights(as_weights(sample_weight, len(y)), target.strata(y), self.weigh_curve)
        scores = target.scores(estimator, X)
        flagged = estimator.predict(X) == 1 if is_tuned else None
        if self.goal == MICRO_F1:
            curves = target.curve(y, scores if flagged is None else flagged.astype(np.float64), weights)
            limits = {"at_least": self.at_least, "at_most": self.at_most, "goal": MICRO_F1}
            found = choose(curves, **(limits if flagged is None else {"cutoff": 1}), prevalence=self.prevalence)
            return float(replace(found, is_micro=True).overall(found.here) or 0)
        labels = np.flatnonzero(y.any(axis=0) & ~y.all(axis=0))
        return float(
            np.mean(
                [
                    self._of_one(y[:, at], scores[:, at], None if flagged is None else flagged[:, at], weights)
                    for at in labels
                ]
            )
        )

    __call__ = score

    def _accept_sample_weight(self) -> bool:
        """What a search with several scorers asks each of them, without routing."""
        return True

    # TunedThresholdClassifierCV takes a scorer apart into these three, as if `make_scorer` had made it.
    _sign = 1

    @property
    def _kwargs(self) -> dict[str, Any]:
        return {"pos_label": self.positive}

    def _score_func(self, y: Any, predicted: Any, *, pos_label: Any, sample_weight: Any = None) -> float:
        """The goal's value for these predictions, or its worst value if they break a limit."""
        y = column_or_1d(y)
        classes = np.unique(y)
        positive = classes[positive_index(classes, pos_label)]
        is_positive = y == positive
        weights = curve_weights(as_weights(sample_weight, len(y)), is_positive, self.weigh_curve)
        tp, fp, fn, tn = counts = _counts(is_positive, predicted == positive, weights)
        goal = find_goal(self.goal)
        worst = _worst_merit(goal, tp + fn, fp + tn, self.prevalence)
        at = _confusion(counts, self.prevalence)
        if not all(limit.holds(at) for limit in find_limits(self.at_least, self.at_most)):
            return worst
        return float(np.fmax(worst, _merit(goal, counts, self.prevalence)))


def _cutoff_classifier(estimator: Any) -> CutoffClassifier | None:
    """The CutoffClassifier that makes a fitted estimator's predictions, if one does."""
    if isinstance(estimator, CutoffClassifier):
        return estimator
    if isinstance(estimator, FrozenEstimator):
        return _cutoff_classifier(estimator.estimator)
    if isinstance(estimator, Pipeline):
        return _cutoff_classifier(estimator[-1])
    return _cutoff_classifier(estimator.best_estimator_) if hasattr(estimator, "best_estimator_") else None


def _counts(is_positive: Bools, flagged: Bools, weights: Floats | None) -> tuple[float, ...]:
    """The tp, fp, fn and tn of some decisions."""
    return tuple(np.bincount(2 * ~flagged + ~is_positive, weights, minlength=4).tolist())


def _confusion(counts: tuple[float, ...], prevalence: float | None) -> Confusion:
    tp, fp, fn, tn = np.array(counts, np.float64)[:, None]
    return Confusion(tp, fp, fn, tn, prevalence)


def _merit(goal: Goal, counts: tuple[float, ...], prevalence: float | None) -> float:
    """The goal's value at these counts, signed so that more is better; NaN where it is undefined."""
    return float(goal.merit(_confusion(counts, prevalence))[0])


def _worst_merit(goal: Goal, positives: float, negatives: float, prevalence: float | None) -> float:
    """The least merit of flagging all or none of each class, which is the same for every estimator."""
    corners = [(tp, fp, positives - tp, negatives - fp) for tp in (0, positives) for fp in (0, negatives)]
    return float(np.fmin.reduce([_merit(goal, counts, prevalence) for counts in corners]))
