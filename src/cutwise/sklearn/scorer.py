"""A scikit-learn scorer for any goal and limits."""

from collections.abc import Mapping
from typing import Any, ClassVar

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.frozen import FrozenEstimator
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import column_or_1d

from cutwise.core.errors import CutwiseError, UnattainableError
from cutwise.core.goals import Goal, GoalLike, find_goal, find_limits
from cutwise.core.metrics import Confusion
from cutwise.core.text import listed
from cutwise.data.curves import roc
from cutwise.sklearn.classifier import CutoffClassifier
from cutwise.sklearn.scores import positive_index, scores_of
from cutwise.sklearn.weights import as_weights, curve_weights
from cutwise.study import choose


class CutoffScorer(BaseEstimator):  # type: ignore[misc]
    """A scorer, for `scoring=`, that gives a goal's value under limits. One that is better lower is negated.

    A plain estimator scores the best value that any cut-off attains on the rows scored. A `CutoffClassifier` scores
    the value at its own cut-off; if it beats that best by breaking a limit, it scores as far below the best. Where no
    cut-off meets the limits, the score is the goal's worst value, such as a recall of 0.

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
        find_goal(goal)
        find_limits(at_least, at_most)
        self.goal = goal
        self.at_least = at_least
        self.at_most = at_most
        self.prevalence = prevalence
        self.positive = positive
        self.weigh_curve = weigh_curve

    def score(self, estimator: Any, X: Any, y: Any, sample_weight: Any = None) -> float:
        """The score of a fitted estimator on these rows. Calling the scorer does the same."""
        classes, y = np.asarray(estimator.classes_), column_or_1d(y)
        tuned = _cutoff_classifier(estimator)
        named = tuned.positive if self.positive is None and tuned is not None else self.positive
        positive = positive_index(classes, named)
        if unknown := set(y.tolist()) - set(classes.tolist()):
            raise CutwiseError(f"y has labels that the estimator was not fitted on: {listed(unknown)}.")
        is_positive = y == classes[positive]
        weights = curve_weights(as_weights(sample_weight, len(y)), is_positive, self.weigh_curve)
        curve = roc(is_positive, scores_of(estimator, X, classes, positive), weights=weights)

        goal = find_goal(self.goal)
        worst = _worst_merit(goal, curve.positives, curve.negatives, self.prevalence)
        try:
            choice = choose(curve, goal, at_least=self.at_least, at_most=self.at_most, prevalence=self.prevalence)
        except UnattainableError:
            return worst
        best = _merit(goal, choice.confusion.counts, self.prevalence)
        if tuned is None:
            return best

        flagged = estimator.predict(X) == classes[positive]
        counts = roc(is_positive, flagged.astype(np.float64), weights=weights).at(1).counts
        own = _merit(goal, counts, self.prevalence)
        # A plain limit is missed by a little in half of all folds. Failing those outright would select on luck.
        return float(np.fmax(worst, 2 * best - own if own > best else own))

    __call__ = score

    def _accept_sample_weight(self) -> bool:
        """What a search with several scorers asks each of them, without routing."""
        return True


def _cutoff_classifier(estimator: Any) -> CutoffClassifier | None:
    """The CutoffClassifier that makes a fitted estimator's predictions, if one does."""
    if isinstance(estimator, CutoffClassifier):
        return estimator
    if isinstance(estimator, FrozenEstimator):
        return _cutoff_classifier(estimator.estimator)
    if isinstance(estimator, Pipeline):
        return _cutoff_classifier(estimator[-1])
    return _cutoff_classifier(estimator.best_estimator_) if hasattr(estimator, "best_estimator_") else None


def _merit(goal: Goal, counts: tuple[float, ...], prevalence: float | None) -> float:
    """The goal's value at these counts, signed so that more is better; NaN where it is undefined."""
    tp, fp, fn, tn = np.array(counts, np.float64)[:, None]
    return float(goal.merit(Confusion(tp, fp, fn, tn, prevalence))[0])


def _worst_merit(goal: Goal, positives: float, negatives: float, prevalence: float | None) -> float:
    """The least merit of flagging all or none of each class, which is the same for every estimator."""
    corners = [(tp, fp, positives - tp, negatives - fp) for tp in (0, positives) for fp in (0, negatives)]
    return float(np.fmin.reduce([_merit(goal, counts, prevalence) for counts in corners]))
