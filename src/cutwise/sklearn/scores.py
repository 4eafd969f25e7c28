"""An estimator's scores for the positive class, and their distances from a cut-off."""

from typing import Any

import numpy as np
from scipy.special import log_expit
from sklearn.utils.validation import check_is_fitted

from cutwise.core.arrays import Array, Floats
from cutwise.core.errors import CutwiseError
from cutwise.core.labels import plain
from cutwise.core.text import listed


def positive_index(classes: Array, positive: Any) -> int:
    """Which of the two classes is flagged: the second, unless `positive` names the first."""
    labels = classes.tolist()
    if len(labels) > 2:
        raise CutwiseError(f"Only binary classification is supported. The labels are {listed(labels)}.")
    if len(labels) < 2:
        raise CutwiseError("Both classes are needed, but y has one class or none.")
    if positive is None:
        return 1
    if positive not in labels:
        raise CutwiseError(f"positive={plain(positive)!r} is not among the labels, which are {listed(labels)}.")
    return int(labels.index(positive))


def classes_of(estimator: Any) -> Any:
    """A fitted classifier's classes. Any other estimator is an error, as nothing says which class its scores favour."""
    name = type(estimator).__name__
    if not hasattr(estimator, "classes_"):
        check_is_fitted(estimator)
        raise CutwiseError(
            f"{name} has no classes_, so it is not a classifier. Choose on its scores instead, with "
            "cutwise.choose(cutwise.roc(y, scores)). An anomaly detector's scores are lower for anomalies, so pass "
            "-detector.decision_function(X)."
        )
    if not hasattr(estimator, "predict_proba") and not hasattr(estimator, "decision_function"):
        raise CutwiseError(f"{name} gives no scores to cut. Use a classifier with predict_proba or decision_function.")
    return estimator.classes_


def scores_of(estimator: Any, X: Any, classes: Array, positive: int) -> Floats:
    """A fitted estimator's score for each row, higher where `classes[positive]` is likelier."""
    if not np.array_equal(classes_of(estimator), classes):
        raise CutwiseError(
            f"The estimator was fitted on the classes {listed(np.asarray(estimator.classes_).tolist())}, not "
            f"{listed(classes.tolist())}. Give both classes to every fold."
        )
    if hasattr(estimator, "predict_proba"):
        scores = np.asarray(estimator.predict_proba(X), np.float64)[:, positive]
    else:
        scores = np.asarray(estimator.decision_function(X), np.float64) * (1 if positive else -1)
    if missing := np.isnan(scores).sum():
        raise CutwiseError(f"The estimator's score is NaN for {missing:,} of the {len(scores):,} rows of X.")
    return scores


def distances(scores: Floats, cutoff: float | None) -> Floats:
    """How far each score is from the cut-off: above 0 if it is flagged, else below, and in the scores' exact order.

    >>> tiny, small, flagged = distances(np.array([1e-40, 1e-30, 0.75]), 0.5).tolist()
    >>> tiny < small, small, flagged
    (True, -0.5, 0.25)
    """
    distinct, places = np.unique(scores, return_inverse=True)
    if cutoff is None:
        # No number lies above every score, so the whole line is bent to lie below 0.
        below, above = log_expit(distinct), np.empty(0)
    else:
        below, above = np.split(distinct - cutoff, [np.searchsorted(distinct, cutoff)])
    return np.concatenate([-_strictly_rising(-below[::-1])[::-1], _strictly_rising(above)])[places]


def _strictly_rising(sizes: Floats) -> Floats:
    """Rising sizes, above 0, with those that rounding made equal moved apart to neighbouring floats."""
    # Read as integers, the positive floats are consecutive and in order.
    ordinals = np.maximum(sizes, np.finfo(np.float64).tiny).view(np.int64)
    steps = np.arange(len(sizes))
    return (np.maximum.accumulate(ordinals - steps) + steps).view(np.float64)
