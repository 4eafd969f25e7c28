"""Where the arguments of `CutoffClassifier.fit` go, with scikit-learn's metadata routing on or off."""

from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.model_selection import GroupShuffleSplit, StratifiedGroupKFold, StratifiedShuffleSplit, check_cv
from sklearn.model_selection._search import BaseSearchCV
from sklearn.pipeline import Pipeline
from sklearn.utils.metadata_routing import get_routing_for_object

from cutwise.core.arrays import Array, Floats
from cutwise.core.errors import CutwiseError


def is_prefit(cv: Any) -> bool:
    return isinstance(cv, str) and cv == "prefit"


def is_number(cv: Any) -> bool:
    """Whether `cv` leaves the kind of splitter to cutwise. None is scikit-learn's five folds."""
    return cv is None or isinstance(cv, Real)


def splitter(cv: Any, y: Array, groups: Any) -> Any:
    """The splitter that `cv` stands for. One made from a number keeps each group's rows together."""
    cv = 5 if cv is None else cv
    if not isinstance(cv, Real | str):
        return check_cv(cv)
    distinct = 1 if groups is None else len(np.unique(groups))
    if isinstance(cv, Integral) and int(cv) >= 2:
        return StratifiedGroupKFold(min(int(cv), distinct)) if distinct > 1 else check_cv(cv, y, classifier=True)
    if isinstance(cv, Real) and 0 < float(cv) < 1:
        kind = GroupShuffleSplit if distinct > 1 else StratifiedShuffleSplit
        return kind(1, test_size=cv, random_state=0)
    raise CutwiseError(f"cv is 2 or more folds, a share of the rows to hold out, a splitter or 'prefit', not {cv}.")


def declines_weights(estimator: Any) -> bool:
    """Whether `set_fit_request(sample_weight=False)` was called on it."""
    request = getattr(estimator, "_metadata_request", None)
    return request is not None and request.fit.requests.get("sample_weight") is False


def unrouted_params(estimator: Any, weights: Floats | None, groups: Any) -> dict[str, Any]:
    """The fit parameters without routing: weights for the final classifier, and groups for a search that needs them."""
    if isinstance(estimator, Pipeline):
        step, last = estimator.steps[-1]
        return {f"{step}__{name}": each for name, each in unrouted_params(last, weights, groups).items()}
    if isinstance(estimator, BaseSearchCV):
        params = unrouted_params(estimator.estimator, weights, None)
        if groups is not None and get_routing_for_object(estimator.cv).consumes("split", ["groups"]):
            params["groups"] = groups
        return params
    return {} if weights is None or declines_weights(estimator) else {"sample_weight": weights}
