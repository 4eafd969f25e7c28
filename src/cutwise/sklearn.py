"""A scikit-learn classifier whose cut-off is chosen on the exact curve of out-of-fold scores."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.model_selection import check_cv
from sklearn.pipeline import Pipeline
from sklearn.utils import _safe_indexing, assert_all_finite, get_tags, indexable
from sklearn.utils.metaestimators import available_if
from sklearn.utils.multiclass import check_classification_targets, type_of_target
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import check_is_fitted, column_or_1d

from cutwise.choice import choose
from cutwise.core.arrays import Array, Floats, Ints
from cutwise.core.errors import CutwiseError
from cutwise.core.goals import GoalLike
from cutwise.core.labels import Classes, plain
from cutwise.core.text import listed
from cutwise.data.curves import roc
from cutwise.rule.rule import Rule


def _wrapped_has(method: str) -> Any:
    return available_if(lambda self: hasattr(getattr(self, "estimator_", self.estimator), method))


class CutoffClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Wrap a binary classifier or pipeline, so that `predict` uses a chosen cut-off.

    Args:
        estimator: Anything with `predict_proba` or, failing that, `decision_function`.
        goal: As for `cutwise.choose`, and so are `at_least`, `at_most`, `confidence`, `smooth` and `prevalence`.
        cv: A number of stratified folds, a splitter, or "prefit" to choose on the rows given to `fit`, which the
            estimator should not have seen.
        positive: The class to flag. By default `classes_[1]`, as everywhere in scikit-learn.
        n_jobs: How many folds to fit at once.

    Attributes:
        estimator_: The estimator, fitted on all rows.
        scores_: Each row's out-of-fold score, averaged if it was held out several times; NaN if never.
        choice_: The `Choice`, whose cut-off is also `cutoff_`.
        rule_: The `Rule`, which reads a column named "score".
    """

    def __init__(
        self,
        estimator: Any,
        goal: GoalLike = "balance",
        *,
        at_least: Mapping[str, float] | None = None,
        at_most: Mapping[str, float] | None = None,
        confidence: float | None = None,
        smooth: bool = False,
        prevalence: float | None = None,
        cv: Any = 5,
        positive: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.estimator = estimator
        self.goal = goal
        self.at_least = at_least
        self.at_most = at_most
        self.confidence = confidence
        self.smooth = smooth
        self.prevalence = prevalence
        self.cv = cv
        self.positive = positive
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> "CutoffClassifier":
        """`sample_weight` goes to the estimator's fit and weighs the curve. `groups` goes to the splitter."""
        label = getattr(y, "name", None)
        assert_all_finite(y := column_or_1d(y, warn=True), input_name="y")
        check_classification_targets(y)
        if type_of_target(y) != "binary":
            raise CutwiseError(f"Only binary classification is supported. The labels are {listed(np.unique(y))}.")
        self.classes_ = np.unique(y)
        if len(self.classes_) < 2:
            raise CutwiseError("Both classes are needed, but y has one class or none.")
        if self.positive is not None and self.positive not in self.classes_.tolist():
            raise CutwiseError(f"The positive label {self.positive!r} is not among {listed(self.classes_.tolist())}.")
        weights = None if sample_weight is None else np.asarray(sample_weight, np.float64)
        X, y, weights, groups = indexable(X, y, weights, groups)

        if isinstance(self.cv, str) and self.cv == "prefit":
            check_is_fitted(self.estimator)
            self.estimator_ = self.estimator
            self.scores_ = self.score_samples(X)
        else:
            self.estimator_ = _fitted(self.estimator, X, y, weights)
            self.scores_ = self._out_of_fold(X, y, weights, groups)

        held_out = ~np.isnan(self.scores_)
        label = label if isinstance(label, str) and label not in ("score", "weight") else "label"
        data = {label: y[held_out], "score": self.scores_[held_out]}
        if weights is not None:
            data["weight"] = weights[held_out]
        classes = Classes(plain(self.classes_[self._positive]), plain(self.classes_[1 - self._positive]))
        curve = roc(label, "score", data=data, positive=classes, weights=None if weights is None else "weight")
        options = ("at_least", "at_most", "confidence", "smooth", "prevalence")
        self.choice_ = choose(curve, self.goal, **{name: getattr(self, name) for name in options})
        self.cutoff_ = self.choice_.cutoff
        return self

    def _out_of_fold(self, X: Any, y: Array, weights: Floats | None, groups: Any) -> Floats:
        splits = list(check_cv(self.cv, y, classifier=True).split(X, y, groups))
        parts = Parallel(self.n_jobs)(delayed(self._fold_scores)(X, y, weights, *split) for split in splits)
        rows = np.concatenate([held_out for _, held_out in splits])
        with np.errstate(invalid="ignore"):
            return np.bincount(rows, np.concatenate(parts), len(y)) / np.bincount(rows, minlength=len(y))

    def _fold_scores(self, X: Any, y: Array, weights: Floats | None, rest: Ints, held_out: Ints) -> Floats:
        estimator = _fitted(
            self.estimator, _safe_indexing(X, rest), y[rest], None if weights is None else weights[rest]
        )
        return self._scores(estimator, _safe_indexing(X, held_out))

    @property
    def _positive(self) -> int:
        return 1 if self.positive is None else int(self.classes_.tolist().index(self.positive))

    def _scores(self, estimator: Any, X: Any) -> Floats:
        if not np.array_equal(estimator.classes_, self.classes_):
            raise CutwiseError(
                f"The estimator was fitted on the classes {listed(estimator.classes_.tolist())}, not "
                f"{listed(self.classes_.tolist())}. Give both classes to every fold."
            )
        if hasattr(estimator, "predict_proba"):
            return np.asarray(estimator.predict_proba(X)[:, self._positive], np.float64)
        return np.asarray(estimator.decision_function(X) * (1 if self._positive else -1), np.float64)

    def score_samples(self, X: Any) -> Floats:
        """The scores that the cut-off applies to."""
        check_is_fitted(self, "estimator_")
        return self._scores(self.estimator_, X)

    def predict(self, X: Any) -> Array:
        """The positive class where the score is at or above the cut-off."""
        flagged = self.score_samples(X) >= self.choice_.curve.signed(self.cutoff_)
        return np.asarray(self.classes_[np.where(flagged, self._positive, 1 - self._positive)])

    @_wrapped_has("predict_proba")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        """The estimator's own probabilities, unchanged, so the likelier class need not be the one predicted."""
        check_is_fitted(self, "estimator_")
        return self.estimator_.predict_proba(X)

    def decision_function(self, X: Any) -> Floats:
        """The distance from the cut-off: above 0 exactly where `predict` gives `classes_[1]`."""
        scores = self.score_samples(X)
        cutoff = np.finfo(np.float32).max if self.cutoff_ is None else self.cutoff_
        return scores - np.nextafter(cutoff, -np.inf) if self._positive else cutoff - scores

    @property
    def rule_(self) -> Rule:
        return Rule.of(self.choice_)

    @property
    def n_features_in_(self) -> int:
        return int(self.estimator_.n_features_in_)

    @property
    def feature_names_in_(self) -> Any:
        return self.estimator_.feature_names_in_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator).input_tags
        tags.input_tags.pairwise = False
        tags.classifier_tags.multi_class = False
        return tags


def _fitted(estimator: Any, X: Any, y: Array, weights: Floats | None) -> Any:
    """A fitted copy. A pipeline's weights go to its last step."""
    name, last = "sample_weight", estimator
    path = []
    while isinstance(last, Pipeline):
        step, last = last.steps[-1]
        path.append(step)
    return clone(estimator).fit(X, y, **({} if weights is None else {"__".join([*path, name]): weights}))
