"""What a classifier is fitted to: one label of two classes, or a matrix of many labels."""

from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np
from sklearn.utils import assert_all_finite
from sklearn.utils.multiclass import check_classification_targets, is_multilabel
from sklearn.utils.validation import column_or_1d

from cutwise.core.arrays import Array, Bools, Floats, Ints
from cutwise.core.errors import CutwiseError
from cutwise.core.labels import Classes, plain
from cutwise.core.text import listed
from cutwise.data.curves import roc
from cutwise.data.each import roc_each
from cutwise.sklearn.scores import classes_of, positive_index, scores_of


@dataclass(frozen=True, eq=False)
class Target:
    """One label, its `classes`, and the index of the `positive` one."""

    names: tuple[Any, ...]
    classes: Array
    positive: int

    is_many: ClassVar[bool] = False

    @staticmethod
    def of(y: Any, positive: Any) -> "Target":
        if is_multilabel(y):
            if positive is not None:
                raise CutwiseError("With many labels, 1 is positive in each, so positive= would have no effect.")
            return ManyLabels.of_matrix(y)
        name = getattr(y, "name", None)
        assert_all_finite(y := column_or_1d(y, warn=True), input_name="y")
        check_classification_targets(y)
        name = name if isinstance(name, str) and name not in ("score", "weight", "group") else "label"
        return Target((name,), classes := np.unique(y), positive_index(classes, positive))

    def values(self, y: Any) -> Array:
        return np.asarray(column_or_1d(y))

    def strata(self, y: Array) -> Bools:
        """The rows to spread evenly over the folds."""
        return np.asarray(y == self.classes[self.positive])

    def with_every_label(self, y: Array, rest: Ints, held_out: Ints) -> tuple[Ints, Ints]:
        """A split in which the estimator can be fitted."""
        return rest, held_out

    def scores(self, estimator: Any, X: Any) -> Floats:
        return scores_of(estimator, X, self.classes, self.positive)

    def probabilities(self, estimator: Any, X: Any) -> Any:
        return estimator.predict_proba(X)

    def curve(self, y: Array, scores: Floats, weights: Floats | None = None, groups: Any = None) -> Any:
        others = {name: each for name, each in (("weight", weights), ("group", groups)) if each is not None}
        classes = Classes(plain(self.classes[self.positive]), plain(self.classes[1 - self.positive]))
        weight, group = (name if name in others else None for name in ("weight", "group"))
        data = {self.names[0]: y, "score": scores, **others}
        return roc(self.names[0], "score", data=data, positive=classes, weights=weight, cluster=group)

    def predicted(self, flagged: Bools) -> Array:
        return np.asarray(self.classes[np.where(flagged, self.positive, 1 - self.positive)])


class ManyLabels(Target):
    """A column for each label, in which 1 is positive. `classes` has a row for each: the negative value, and 1."""

    is_many: ClassVar[bool] = True

    @classmethod
    def of_matrix(cls, y: Any) -> "ManyLabels":
        matrix = _dense(y)
        values = np.unique(matrix).tolist()
        if not (set(values) <= {0, 1} or set(values) == {-1, 1}):
            raise CutwiseError(f"A matrix of labels holds 0 and 1, or -1 and 1, not {listed(values)}. Recode it.")
        classes = np.array([min(int(values[0]), 0), 1], matrix.dtype)
        count = matrix.shape[1]
        return cls(tuple(getattr(y, "columns", range(count))), np.tile(classes, (count, 1)), 1)

    def values(self, y: Any) -> Array:
        """The labels as 0 and 1, which every estimator of many labels reads alike."""
        return np.asarray(_dense(y) == 1, np.int64)

    def strata(self, y: Array) -> Bools:
        """Those of the rarest label that could reach five folds."""
        sizes = y.sum(axis=0)
        return np.asarray(y[:, np.argmin(np.where(sizes >= 5, sizes, np.inf))] == 1)

    def with_every_label(self, y: Array, rest: Ints, held_out: Ints) -> tuple[Ints, Ints]:
        """A rare label's last positive is not held out."""
        needed = np.unique(y[held_out].argmax(axis=0)[y[held_out].any(axis=0) & ~y[rest].any(axis=0)])
        return np.append(rest, held_out[needed]), np.delete(held_out, needed)

    def scores(self, estimator: Any, X: Any) -> Floats:
        classes_of(estimator)
        if not hasattr(estimator, "predict_proba"):
            return np.asarray(estimator.decision_function(X), np.float64)
        found = self.probabilities(estimator, X)
        return np.asarray(np.column_stack([each[:, 1] for each in found]) if isinstance(found, list) else found, float)

    def probabilities(self, estimator: Any, X: Any) -> Any:
        """The estimator's own: one matrix, or one for each label. A class that it never saw gets a column of 0."""
        found = estimator.predict_proba(X)
        if not isinstance(found, list):
            return found
        pairs = zip(found, map(np.asarray, estimator.classes_), strict=True)
        return [each @ np.column_stack([classes != 1, classes == 1]) for each, classes in pairs]

    def curve(self, y: Array, scores: Floats, weights: Floats | None = None, groups: Any = None) -> Any:
        labels, of_each = (dict(zip(self.names, each.T, strict=True)) for each in (y, scores))
        return roc_each(labels, of_each, weights=weights, cluster=groups)

    def predicted(self, flagged: Bools) -> Array:
        return np.where(flagged, self.classes[:, 1], self.classes[:, 0])


def _dense(y: Any) -> Array:
    matrix = np.asarray(y.toarray() if hasattr(y, "toarray") else y)
    return np.array(matrix.tolist()) if matrix.dtype == object else matrix
