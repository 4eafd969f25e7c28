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
from cutwise.data.curves import roc
from cutwise.data.each import roc_each
from cutwise.sklearn.scores import positive_index, scores_of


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
            count = np.shape(y)[1]
            return ManyLabels(tuple(getattr(y, "columns", range(count))), np.arange(count), 1)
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

    def curve(self, y: Array, scores: Floats, weights: Floats | None = None, groups: Any = None) -> Any:
        others = {name: each for name, each in (("weight", weights), ("group", groups)) if each is not None}
        classes = Classes(plain(self.classes[self.positive]), plain(self.classes[1 - self.positive]))
        weight, group = (name if name in others else None for name in ("weight", "group"))
        data = {self.names[0]: y, "score": scores, **others}
        return roc(self.names[0], "score", data=data, positive=classes, weights=weight, cluster=group)

    def predicted(self, flagged: Bools) -> Array:
        return np.asarray(self.classes[np.where(flagged, self.positive, 1 - self.positive)])


class ManyLabels(Target):
    """A column of 0 and 1 for each label."""

    is_many: ClassVar[bool] = True

    def values(self, y: Any) -> Array:
        return np.asarray(y.toarray() if hasattr(y, "toarray") else y)

    def strata(self, y: Array) -> Bools:
        """Those of the rarest label that could reach five folds."""
        sizes = y.sum(axis=0)
        return np.asarray(y[:, np.argmin(np.where(sizes >= 5, sizes, np.inf))] == 1)

    def with_every_label(self, y: Array, rest: Ints, held_out: Ints) -> tuple[Ints, Ints]:
        """A rare label's last positive is not held out."""
        needed = np.unique(y[held_out].argmax(axis=0)[y[held_out].any(axis=0) & ~y[rest].any(axis=0)])
        return np.append(rest, held_out[needed]), np.delete(held_out, needed)

    def scores(self, estimator: Any, X: Any) -> Floats:
        found = (estimator.predict_proba if hasattr(estimator, "predict_proba") else estimator.decision_function)(X)
        if not isinstance(found, list):
            return np.asarray(found, np.float64)
        # A matrix for each label, which lacks the column of a class that the estimator never saw.
        pairs = zip(found, estimator.classes_, strict=True)
        return np.column_stack([each @ (np.asarray(classes) == 1) for each, classes in pairs])

    def curve(self, y: Array, scores: Floats, weights: Floats | None = None, groups: Any = None) -> Any:
        labels, of_each = (dict(zip(self.names, each.T, strict=True)) for each in (y, scores))
        return roc_each(labels, of_each, weights=weights, cluster=groups)

    def predicted(self, flagged: Bools) -> Array:
        return flagged.astype(np.int64)
