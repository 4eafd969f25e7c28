"""A scikit-learn classifier whose cut-off is chosen on the exact curve of out-of-fold scores."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from sklearn import get_config
from sklearn.base import BaseEstimator, ClassifierMixin, MetaEstimatorMixin, clone
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.model_selection._search import BaseSearchCV
from sklearn.utils import _safe_indexing, get_tags, indexable
from sklearn.utils.metadata_routing import UNUSED, MetadataRouter, MethodMapping, process_routing
from sklearn.utils.metaestimators import available_if
from sklearn.utils.parallel import Parallel, delayed
from sklearn.utils.validation import _check_method_params, check_is_fitted

from cutwise.core.arrays import Array, Floats, Ints
from cutwise.core.errors import CutwiseError, UnattainableError
from cutwise.core.goals import GoalLike
from cutwise.core.metrics import find_metric
from cutwise.rule.rule import Rule
from cutwise.sklearn.routing import declines_weights, is_number, is_prefit, splitter, unrouted_params
from cutwise.sklearn.scores import distances
from cutwise.sklearn.targets import Target
from cutwise.sklearn.weights import as_weights, curve_weights
from cutwise.study import Choice, choose
from cutwise.study.recipe import Bounds, Recipe

Params = dict[str, Any]


@dataclass(frozen=True, eq=False)
class _Evidence:
    """What a fit knows of its rows. A copy shares it, and a pickle holds only its rule."""

    scores: Floats
    choice: Choice

    @cached_property
    def rule(self) -> Any:
        return self.choice.rule

    def __deepcopy__(self, memo: Any) -> "_Evidence":
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        return _RuleOnly, (self.rule,)


@dataclass(frozen=True)
class _RuleOnly:
    """What is left of the evidence in a pickle."""

    rule: Rule


def require_one_cutoff(goal: GoalLike, at_least: Bounds, at_most: Bounds) -> None:
    """Refuse a misspelt goal or limit, and a recipe that `predict` could not follow."""
    recipe = Recipe.of(goal, at_least=at_least, at_most=at_most)
    if not recipe.is_simple:
        need = "a third answer for the rows to review" if recipe.has_grey_zone else "each row's amounts"
        raise CutwiseError(
            f"This goal needs {need}, but predict has only a score and two classes. Fit with fixed amounts and no "
            "review, and then make the rule from the out-of-fold scores: "
            "cutwise.choose(cutwise.roc('y', 'score', data=table), goal, data=table), where score is model.scores_."
        )


def _wrapped_has(method: str) -> Any:
    return available_if(lambda self: hasattr(getattr(self, "estimator_", self.estimator), method))


class CutoffClassifier(ClassifierMixin, MetaEstimatorMixin, BaseEstimator):  # type: ignore[misc]
    """Wrap a binary or multi-label classifier or pipeline, so that `predict` uses a chosen cut-off for each label.

    Args:
        estimator: Anything with `predict_proba` or, failing that, `decision_function`.
        goal: As for `cutwise.choose`, and so are `at_least`, `at_most`, `confidence`, `smooth` and `prevalence`. A
            limit on a count refers to all the rows given to `fit`.
        cv: A number of stratified folds, a share of the rows to hold out once, a splitter, or "prefit" to choose on
            the rows given to `fit`, which the estimator should not have seen.
        positive: The class to flag. By default `classes_[1]`, as everywhere in scikit-learn.
        weigh_curve: Whether `sample_weight` weighs the curve as well as the fit. By default it does, unless it holds
            class weights, such as those of `compute_sample_weight`.
        n_jobs: How many folds to fit at once.

    Attributes:
        classes_: The two classes. With many labels, a row of them for each.
        estimator_: The estimator, fitted on all rows.
        cutoff_: The cut-off, or None if it flags nobody. With many labels, a list of them.
        rule_: The `Rule`, which reads a column named "score". With many labels, `Rules`, which take a matrix.
        scores_: Each row's out-of-fold score, averaged if it was held out several times; NaN if never. Not pickled.
        choice_: The `Choice`, on the rows that were held out. Not pickled.
    """

    # Weights arrive unasked, as they do without routing. Groups are for the splitter to request.
    __metadata_request__fit: ClassVar = {"sample_weight": True, "groups": UNUSED}
    __metadata_request__score: ClassVar = {"sample_weight": True}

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
        weigh_curve: bool | None = None,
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
        self.weigh_curve = weigh_curve
        self.n_jobs = n_jobs

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, **params: Any) -> "CutoffClassifier":
        """Choose the cut-off and fit the estimator.

        `sample_weight` goes to the estimator and the curve, `groups` to the splitter and the curve, whose minimums
        then count subjects, and `params` to the estimator. With metadata routing, each goes where it is requested.
        """
        # A misspelt name should not wait for the fits.
        require_one_cutoff(self.goal, self.at_least, self.at_most)
        self._target = target = Target.of(y, self.positive)
        X, y, groups = indexable(X, target.values(y), groups)
        self.classes_ = target.classes
        weights = as_weights(sample_weight, len(y))
        fit_params, split_params = self._route(weights, groups, params)
        weights = curve_weights(None if declines_weights(self) else weights, target.strata(y), self.weigh_curve)

        if is_prefit(self.cv):
            check_is_fitted(self.estimator)
            estimator = self.estimator
            scores = target.scores(estimator, X)
        else:
            strata = target.strata(y) if target.is_many else y
            splits = list(splitter(self.cv, strata, split_params.get("groups")).split(X, strata, **split_params))
            splits = [target.with_every_label(y, *each) for each in splits]
            estimator = clone(self.estimator).fit(X, y, **fit_params)
            scores = self._out_of_fold(X, y, fit_params, splits)

        choice = self._choose(y, scores, weights, groups)
        self.estimator_ = estimator
        self.cutoff_: Any = list(choice.cutoffs.values()) if target.is_many else choice.cutoff
        self._evidence: _Evidence | _RuleOnly = _Evidence(scores, choice)
        return self

    def get_metadata_routing(self) -> Any:
        """The requests of the curve, the estimator and the splitter."""
        router = MetadataRouter(owner=self).add_self_request(self)
        if is_prefit(self.cv):
            return router
        # A number asks for groups, as the splitter that it then stands for does.
        cv = StratifiedGroupKFold() if is_number(self.cv) else self.cv
        router.add(estimator=self.estimator, method_mapping=MethodMapping().add(caller="fit", callee="fit"))
        return router.add(splitter=cv, method_mapping=MethodMapping().add(caller="fit", callee="split"))

    def _route(self, weights: Floats | None, groups: Any, params: Params) -> tuple[Params, Params]:
        """The arguments for the estimator's `fit`, and those for the splitter's `split`."""
        if is_prefit(self.cv):
            if params:
                raise CutwiseError(f"With cv='prefit' nothing is fitted, so {', '.join(params)} would have no effect.")
            return {}, {}
        if not get_config()["enable_metadata_routing"]:
            return unrouted_params(self.estimator, weights, groups) | params, {"groups": groups}
        named = {name: each for name, each in (("sample_weight", weights), ("groups", groups)) if each is not None}
        routed = process_routing(self, "fit", **named, **params)
        return routed.estimator.fit, routed.splitter.split

    def _out_of_fold(self, X: Any, y: Array, params: Params, splits: list[tuple[Ints, Ints]]) -> Floats:
        parts = Parallel(self.n_jobs)(
            delayed(_fold_scores)(clone(self.estimator), X, y, params, split, self._target) for split in splits
        )
        rows = np.concatenate([np.arange(len(y))[held_out] for _, held_out in splits])
        totals = np.zeros(y.shape)
        np.add.at(totals, rows, np.concatenate(parts))
        with np.errstate(invalid="ignore"):
            return np.asarray((totals.T / np.bincount(rows, minlength=len(y))).T)

    def _choose(self, y: Array, scores: Floats, weights: Floats | None, groups: Any) -> Any:
        """The choice on the rows that were held out, with limits on counts in proportion to them."""
        held_out = ~np.isnan(scores).reshape(len(y), -1).any(axis=1)
        others = (None if each is None else np.asarray(each)[held_out] for each in (weights, groups))
        curve = self._target.curve(y[held_out], scores[held_out], *others)
        share = 1.0 if held_out.all() else float(np.average(held_out, weights=weights))
        try:
            return choose(
                curve,
                self.goal,
                at_least=_in_proportion(self.at_least, share),
                at_most=_in_proportion(self.at_most, share),
                confidence=self.confidence,
                smooth=self.smooth,
                prevalence=self.prevalence,
            )
        except UnattainableError as error:
            if share == 1:
                raise
            raise UnattainableError(f"{error} Counts are for the {share:.1%} of the rows that cv holds out.") from None

    def score_samples(self, X: Any) -> Floats:
        """The scores that the cut-off applies to."""
        check_is_fitted(self, "estimator_")
        return self._target.scores(self.estimator_, X)

    def predict(self, X: Any) -> Array:
        """The positive class where the score is at or above the cut-off."""
        scores = self.score_samples(X)
        return self._target.predicted(scores >= np.array(self.cutoff_, np.float64))

    @_wrapped_has("predict_proba")  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Any:
        """The estimator's own probabilities, unchanged, so the likelier class need not be the one predicted."""
        check_is_fitted(self, "estimator_")
        return self._target.probabilities(self.estimator_, X)

    def decision_function(self, X: Any) -> Floats:
        """The distance from the cut-off: above 0 exactly where `predict` gives `classes_[1]`.

        It ranks the rows of `X` exactly as their scores do, also where the cut-off flags nobody.
        """
        scores = self.score_samples(X)
        if self._target.is_many:
            return np.column_stack([distances(*each) for each in zip(scores.T, self.cutoff_, strict=True)])
        return distances(scores, self.cutoff_) * (1 if self._target.positive else -1)

    @property
    def rule_(self) -> Any:
        check_is_fitted(self, "estimator_")
        return self._evidence.rule

    @property
    def scores_(self) -> Floats:
        return self._evidence_for("scores_").scores

    @property
    def choice_(self) -> Choice:
        return self._evidence_for("choice_").choice

    def _evidence_for(self, attribute: str) -> _Evidence:
        check_is_fitted(self, "estimator_")
        if isinstance(self._evidence, _RuleOnly):
            raise AttributeError(
                f"{attribute} holds the training rows, so it is left out when a CutoffClassifier is pickled or comes "
                "back from another process (n_jobs). Use cutoff_ and rule_, or read it before pickling."
            )
        return self._evidence

    @property
    def n_features_in_(self) -> int:
        return int(self.estimator_.n_features_in_)

    @property
    def feature_names_in_(self) -> Any:
        return self.estimator_.feature_names_in_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags = get_tags(self.estimator).input_tags
        tags.classifier_tags.multi_label = _takes_many_labels(self.estimator)
        tags.input_tags.pairwise = False
        tags.classifier_tags.multi_class = False
        return tags


def _takes_many_labels(estimator: Any) -> bool:
    """Whether `y` may be a matrix. Wrappers such as OneVsRestClassifier say so by the tag for several outputs."""
    if isinstance(estimator, BaseSearchCV):
        return _takes_many_labels(estimator.estimator)
    tags = get_tags(estimator)
    return bool(tags.classifier_tags and (tags.classifier_tags.multi_label or tags.target_tags.multi_output))


def _fold_scores(estimator: Any, X: Any, y: Array, params: Params, split: tuple[Ints, Ints], target: Target) -> Floats:
    """The scores of a split's held-out rows, from a fit on its other rows."""
    rest, held_out = split
    estimator.fit(_safe_indexing(X, rest), y[rest], **_check_method_params(X, params, rest))
    return target.scores(estimator, _safe_indexing(X, held_out))


def _in_proportion(limits: Mapping[str, float] | None, share: float) -> Mapping[str, float] | None:
    """The same limits for a share of the rows. Scaled counts are rounded, since the rule's goal shows them."""
    if limits is None or share == 1:
        return limits
    return {
        name: float(f"{bound * share:.6g}") if find_metric(name).scale == "count" else bound
        for name, bound in limits.items()
    }
