import copy
import pickle

import brute
import joblib
import numpy as np
import pandas as pd
import pytest
from scipy.stats import rankdata
from sklearn import config_context
from sklearn.base import BaseEstimator, ClassifierMixin, clone
from sklearn.datasets import make_classification, make_multilabel_classification
from sklearn.ensemble import IsolationForest
from sklearn.exceptions import NotFittedError, UnsetMetadataPassedError
from sklearn.frozen import FrozenEstimator
from sklearn.linear_model import LinearRegression, LogisticRegression, RidgeClassifier, SGDClassifier
from sklearn.metrics import f1_score, get_scorer, make_scorer, precision_score, recall_score, roc_auc_score, roc_curve
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    RepeatedStratifiedKFold,
    ShuffleSplit,
    StratifiedKFold,
    TimeSeriesSplit,
    TunedThresholdClassifierCV,
    cross_val_predict,
    cross_validate,
)
from sklearn.multiclass import OneVsRestClassifier
from sklearn.multioutput import ClassifierChain, MultiOutputClassifier
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils import get_tags
from sklearn.utils.class_weight import compute_sample_weight
from sklearn.utils.estimator_checks import check_classifiers_train, estimator_checks_generator, parametrize_with_checks

from cutwise import Cost, CutwiseError, Rule, UnattainableError, Value
from cutwise.sklearn import CutoffClassifier, CutoffScorer

X, Y = make_classification(400, weights=[0.7], flip_y=0.1, random_state=0)


def pipeline():
    return make_pipeline(StandardScaler(), LogisticRegression())


def best_youden(labels, scores):
    return brute.preferred(brute.optima(brute.every_split(labels, scores), brute.MERITS["youden"]))


# scikit-learn exempts its own TunedThresholdClassifierCV from this one, for the same reason.
EXEMPT = {"check_classifiers_train": "It ends by requiring predict to cut predict_proba at 0.5."}


@parametrize_with_checks([CutoffClassifier(LogisticRegression())], expected_failed_checks=lambda estimator: EXEMPT)
def test_estimator_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize(("estimator", "method"), [(pipeline(), "predict_proba"), (LinearSVC(), "decision_function")])
def test_the_cutoff_is_the_exact_optimum_of_out_of_fold_scores(estimator, method):
    scores = cross_val_predict(estimator, X, Y, cv=5, method=method).reshape(len(Y), -1)[:, -1]
    model = CutoffClassifier(estimator, goal="youden", cv=5).fit(X, Y)
    assert brute.counts_at(Y, scores, model.cutoff_)[:2] == best_youden(Y, scores)
    final = getattr(estimator.fit(X, Y), method)(X).reshape(len(Y), -1)[:, -1]
    assert (model.predict(X) == (final >= model.cutoff_)).all()
    assert (model.rule_.decide(final).flagged == model.predict(X)).all()


@pytest.mark.parametrize("estimator", [pipeline(), LinearSVC()])
def test_string_labels_and_a_named_positive(estimator):
    labels = pd.Series(np.where(Y, "fraud", "ok"), name="kind")
    model = CutoffClassifier(estimator, at_least={"recall": 0.9}, confidence=0.95, positive="fraud").fit(X, labels)
    assert (model.predict(X)[Y == 1] == "fraud").mean() > 0.9
    assert ((model.decision_function(X) > 0) == (model.predict(X) == "ok")).all()
    assert "kind = fraud" in model.choice_.sentence


def test_the_exempt_check_passes_where_there_are_no_probabilities():
    check_classifiers_train("CutoffClassifier", CutoffClassifier(LinearSVC()))


def test_prefit_chooses_on_the_rows_given():
    fitted = pipeline().fit(X[:200], Y[:200])
    model = CutoffClassifier(fitted, "youden", cv="prefit").fit(X[200:], Y[200:])
    assert model.choice_.confusion.counts[:2] == best_youden(Y[200:], fitted.predict_proba(X[200:])[:, 1])


def test_groups_and_weights_reach_the_splitter_the_fit_and_the_curve():
    groups, weights = np.arange(400) % 7, np.arange(400) % 3 + 0.5
    model = CutoffClassifier(pipeline(), cv=GroupKFold(3)).fit(X, Y, sample_weight=weights, groups=groups)
    params = {"logisticregression__sample_weight": weights}
    scores = cross_val_predict(pipeline(), X, Y, groups=groups, cv=GroupKFold(3), params=params, method="predict_proba")
    assert model.choice_.confusion.counts == brute.counts_at(Y, scores[:, 1], model.cutoff_, weights=weights)


def test_rows_never_held_out_play_no_part():
    assert CutoffClassifier(pipeline(), cv=TimeSeriesSplit(3)).fit(X, Y).choice_.confusion.total == 300


def test_grid_search():
    grid = {"goal": ["specificity", "youden"], "estimator__logisticregression__fit_intercept": [False, True]}
    search = GridSearchCV(CutoffClassifier(pipeline(), cv=3), grid, scoring="balanced_accuracy", cv=2).fit(X, Y)
    assert search.best_params_["goal"] == "youden"


GROUPS, WEIGHTS = np.arange(400) % 7, np.arange(400) % 3 + 0.5


class Given(ClassifierMixin, BaseEstimator):
    """Its decision function is the one feature."""

    def fit(self, X, y, sample_weight=None):
        self.classes_ = np.unique(y)
        return self

    def decision_function(self, X):
        return X[:, 0]


def population(rows, seed=0):
    rng = np.random.default_rng(seed)
    labels = (rng.random(rows) < 0.2).astype(int)
    return (rng.normal(size=rows) + 1.5 * labels)[:, None], labels


def out_of_fold(estimator, cv=5, groups=None, **params):
    with config_context(enable_metadata_routing=False):
        return cross_val_predict(estimator, X, Y, groups=groups, cv=cv, params=params, method="predict_proba")[:, 1]


@pytest.fixture
def routing():
    with config_context(enable_metadata_routing=True):
        yield


@pytest.mark.parametrize(("to_fit", "to_curve"), [(True, True), (True, False), (False, True)])
@pytest.mark.parametrize("in_pipeline", [False, True])
def test_routed_weights_go_where_they_are_requested(routing, to_fit, to_curve, in_pipeline):
    model = CutoffClassifier(LogisticRegression().set_fit_request(sample_weight=to_fit), cv=GroupKFold(3))
    if not to_curve:
        model.set_fit_request(sample_weight=False)
    (make_pipeline(model) if in_pipeline else model).fit(X, Y, sample_weight=WEIGHTS, groups=GROUPS)
    scores = out_of_fold(LogisticRegression(), GroupKFold(3), GROUPS, sample_weight=WEIGHTS if to_fit else None)
    assert model.scores_ == pytest.approx(scores)
    counts = brute.counts_at(Y, scores, model.cutoff_, weights=WEIGHTS if to_curve else None)
    assert model.choice_.confusion.counts == counts


def test_an_alias_gives_the_fit_its_own_weights(routing):
    model = CutoffClassifier(LogisticRegression().set_fit_request(sample_weight="steering"))
    model.fit(X, Y, sample_weight=WEIGHTS, steering=GROUPS + 1)
    scores = out_of_fold(LogisticRegression(), sample_weight=GROUPS + 1)
    assert model.choice_.confusion.counts == brute.counts_at(Y, scores, model.cutoff_, weights=WEIGHTS)


def test_routing_refuses_what_nobody_asked_for(routing):
    with pytest.raises(UnsetMetadataPassedError, match="LogisticRegression"):
        CutoffClassifier(LogisticRegression()).fit(X, Y, sample_weight=WEIGHTS)
    with pytest.raises(TypeError, match="stray"):
        CutoffClassifier(LogisticRegression()).fit(X, Y, stray=WEIGHTS)


def test_routing_through_searches_inside_and_around(routing):
    inner = GridSearchCV(
        LogisticRegression().set_fit_request(sample_weight=True).set_score_request(sample_weight=False),
        {"C": [0.5]},
        cv=GroupKFold(2),
    )
    outer = GridSearchCV(CutoffClassifier(inner, cv=GroupKFold(2)), {"goal": ["f1"]}, cv=GroupKFold(3))
    params = {"sample_weight": WEIGHTS, "groups": GROUPS}
    result = cross_validate(outer, X, Y, cv=GroupKFold(7), params=params, error_score="raise")
    assert result["test_score"].mean() > 0.7
    scores = out_of_fold(LogisticRegression(C=0.5), GroupKFold(2), GROUPS, sample_weight=WEIGHTS)
    assert outer.fit(X, Y, **params).best_estimator_.scores_ == pytest.approx(scores)


def test_a_pipeline_scores_under_routing(routing):
    model = make_pipeline(CutoffClassifier(LogisticRegression())).fit(X, Y)
    assert model.score(X, Y) == (model.predict(X) == Y).mean()


def test_a_frozen_estimator_is_searched_under_routing(routing):
    model = CutoffClassifier(FrozenEstimator(LogisticRegression().fit(X, Y)), cv="prefit")
    search = GridSearchCV(model, {"goal": ["f1"]}).fit(X, Y, sample_weight=WEIGHTS)
    assert search.best_estimator_.choice_.confusion.total == WEIGHTS.sum()


def test_without_routing_a_search_inside_gets_groups_and_weights():
    inner = GridSearchCV(pipeline(), {"logisticregression__C": [1]}, cv=GroupKFold(2))
    model = CutoffClassifier(inner, cv=GroupKFold(3)).fit(X, Y, WEIGHTS, GROUPS)
    scores = out_of_fold(pipeline(), GroupKFold(3), GROUPS, logisticregression__sample_weight=WEIGHTS)
    assert model.scores_ == pytest.approx(scores)


def test_without_routing_other_parameters_go_to_the_estimator():
    estimator = SGDClassifier(loss="modified_huber", random_state=0)
    model = CutoffClassifier(estimator).fit(X, Y, intercept_init=[50.0])
    assert model.scores_ == pytest.approx(out_of_fold(estimator, intercept_init=[50.0]))
    model = CutoffClassifier(pipeline()).fit(X, Y, logisticregression__sample_weight=list(WEIGHTS))
    assert model.scores_ == pytest.approx(out_of_fold(pipeline(), logisticregression__sample_weight=WEIGHTS))


@pytest.mark.parametrize("routed", [False, True])
@pytest.mark.parametrize("cv", [5, 0.5])
def test_a_number_for_cv_keeps_a_subject_together(cv, routed):
    subjects = np.repeat(np.arange(100), 4)
    labels = np.random.default_rng(0).integers(2, size=100)[subjects]
    shuffled = np.random.default_rng(1).permutation(400)
    with config_context(enable_metadata_routing=routed):
        model = CutoffClassifier(KNeighborsClassifier(1), cv=cv)
        model.fit(X[subjects[shuffled]], labels[shuffled], groups=subjects[shuffled])
    assert model.choice_.curve.auc < 0.7


@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize("limits", [{}, {"at_most": {"flagged": 0}}, {"at_least": {"flag_rate": 1}}])
def test_the_decision_function_keeps_the_ranking(positive, limits):
    model = CutoffClassifier(Given(), positive=positive, **limits).fit(*population(200))
    near = np.array([model.cutoff_ or 0.0, -(model.cutoff_ or 0.0), 0, 1, 1e300, -1e300])
    tiny = 10.0 ** -np.arange(0, 320, 7)
    scores = np.concatenate([near, near, np.nextafter(near, np.inf), np.nextafter(near, -np.inf), tiny, -tiny])
    decisions = model.decision_function(scores[:, None])
    assert (rankdata(decisions) == rankdata(scores)).all()
    assert ((decisions > 0) == (model.predict(scores[:, None]) == 1)).all()
    assert np.isfinite(decisions).all()


def test_the_decision_function_is_the_distance_from_the_cutoff():
    model = CutoffClassifier(pipeline()).fit(X, Y)
    assert model.decision_function(X) == pytest.approx(pipeline().fit(X, Y).predict_proba(X)[:, 1] - model.cutoff_)


@pytest.mark.parametrize("options", [{}, {"at_most": {"flagged": 0}}, {"goal": Cost(fp=1, fn=3), "cv": 0.3}])
def test_a_pickle_holds_no_rows_and_still_decides(tmp_path, options):
    features, labels = population(20_000)
    model = CutoffClassifier(LogisticRegression(), **options).fit(features, labels)
    assert len(pickle.dumps(model)) < len(pickle.dumps(model.estimator_)) + 3000
    joblib.dump(model, path := tmp_path / "model")
    assert path.stat().st_size < 5000
    loaded = pickle.loads(pickle.dumps(joblib.load(path)))
    assert (loaded.predict(features) == model.predict(features)).all()
    assert (loaded.decision_function(features) == model.decision_function(features)).all()
    assert (loaded.cutoff_, loaded.rule_.sql()) == (model.cutoff_, model.rule_.sql())
    loaded.rule_.save(tmp_path / "rule.json")
    assert Rule.load(tmp_path / "rule.json").cutoff == model.cutoff_
    assert loaded.rule_.check(loaded.score_samples(features), labels)
    for name in ("scores_", "choice_"):
        with pytest.raises(AttributeError, match=f"{name} holds the training rows"):
            getattr(loaded, name)
        assert hasattr(model, name)
    assert "CutoffClassifier" in loaded._repr_html_()
    assert len(loaded.fit(X, Y).scores_) == 400


def test_copies_keep_the_rows_and_clones_do_not():
    model = CutoffClassifier(pipeline()).fit(X, Y)
    for each in (copy.copy(model), copy.deepcopy(model)):
        assert each.scores_ == pytest.approx(out_of_fold(pipeline()))
        assert each.choice_.confusion.total == 400
    with pytest.raises(NotFittedError):
        _ = clone(model).scores_


def test_in_other_processes():
    model, scorer = CutoffClassifier(pipeline(), "f1", n_jobs=2), CutoffScorer("f1")
    result = cross_validate(model, X, Y, cv=2, scoring=scorer, n_jobs=2, return_estimator=True, return_indices=True)
    for fitted, rows, score in zip(result["estimator"], result["indices"]["test"], result["test_score"], strict=True):
        assert score == pytest.approx(f1_score(Y[rows], fitted.rule_.decide(fitted.score_samples(X[rows])).flagged))


@pytest.mark.parametrize("class_weight", ["balanced", {0: 1, 1: 3}, {0: 1, 1: 50}])
def test_class_weights_go_to_the_fit_alone(class_weight):
    features, labels = population(20_000)
    weights = compute_sample_weight(class_weight, labels)
    model = CutoffClassifier(LogisticRegression(), "recall", at_least={"precision": 0.7}).fit(features, labels, weights)
    later, outcomes = population(20_000, seed=1)
    assert precision_score(outcomes, model.predict(later)) == pytest.approx(0.7, abs=0.03)
    assert model.estimator_.intercept_ == LogisticRegression().fit(features, labels, weights).intercept_


BALANCED, UNDERSAMPLED = compute_sample_weight("balanced", Y), np.where(Y, 1.0, 10.0)


@pytest.mark.parametrize(
    ("weights", "options", "on_curve"),
    [
        (BALANCED, {"positive": 0}, None),
        (BALANCED, {"at_least": {"recall": 0.8}, "confidence": 0.9}, None),
        (BALANCED * (GROUPS > 0), {}, 1 * (GROUPS > 0)),
        (BALANCED, {"weigh_curve": True}, BALANCED),
        (UNDERSAMPLED, {}, UNDERSAMPLED),
        (np.full(400, 3.0), {}, np.full(400, 3.0)),
        (WEIGHTS, {"weigh_curve": False}, None),
    ],
)
def test_which_weights_weigh_the_curve(weights, options, on_curve):
    model = CutoffClassifier(LogisticRegression(), **options).fit(X, Y, weights)
    labels = options.get("positive", 1) == Y
    counts = brute.counts_at(labels, model.scores_, model.cutoff_, weights=on_curve)
    assert model.choice_.confusion.counts == pytest.approx(counts)


SPLITTERS = [
    ShuffleSplit(1, test_size=0.25, random_state=0),
    ShuffleSplit(4, test_size=0.2, random_state=0),
    TimeSeriesSplit(2, test_size=3000),
    RepeatedStratifiedKFold(n_splits=2, n_repeats=3, random_state=0),
    0.3,
]


@pytest.mark.parametrize("cv", SPLITTERS)
def test_a_limit_on_a_count_is_for_all_rows(cv):
    features, labels = population(20_000)
    flagged = CutoffClassifier(Given(), "recall", at_most={"flagged": 3000}, cv=cv).fit(features, labels)
    assert flagged.predict(features).sum() == pytest.approx(3000, rel=0.1)
    weights = np.arange(20_000) % 3 + 1
    found = CutoffClassifier(Given(), "precision", at_least={"tp": 4000}, cv=cv).fit(features, labels, weights)
    assert (found.predict(features) * labels * weights).sum() == pytest.approx(4000, rel=0.1)


def test_an_unattainable_count_says_which_rows_it_is_for():
    with pytest.raises(UnattainableError, match=r"tp >= 100.*25.0% of the rows"):
        CutoffClassifier(pipeline(), at_least={"tp": 400}, cv=0.25).fit(X, Y)


@pytest.mark.parametrize(
    ("options", "arguments", "message"),
    [
        ({}, {"y": np.arange(400) % 3}, "The labels are 0, 1"),
        ({"positive": np.int64(2)}, {}, "positive=2 is not among"),
        ({"cv": np.int64(1)}, {}, "cv is .* not 1"),
        ({"weigh_curve": "no"}, {}, "weigh_curve is"),
        ({"cv": "prefit"}, {"coef_init": 0}, "coef_init would have no effect"),
        ({}, {"sample_weight": [1, 2]}, "sample_weight needs"),
        ({}, {"sample_weight": -BALANCED}, "sample_weight must"),
        ({}, {"X": np.where(GROUPS, 1, np.nan)[:, None]}, "score is NaN"),
    ],
)
def test_errors(options, arguments, message):
    with pytest.raises(CutwiseError, match=message):
        CutoffClassifier(Given(), **options).fit(**{"X": X, "y": Y} | arguments)


@pytest.mark.parametrize("estimator", [pipeline(), LinearSVC()])
@pytest.mark.parametrize("positive", [0, 1])
@pytest.mark.parametrize(
    ("scorer", "merit"),
    [
        (CutoffScorer("f1"), brute.MERITS["f1"]),
        (CutoffScorer("balance"), brute.MERITS["balance"]),
        (CutoffScorer(Cost(fp=1, fn=5)), lambda tp, fp, fn, tn: -fp - 5 * fn),
        (CutoffScorer(lambda at: at.tp - 2 * at.fp), lambda tp, fp, fn, tn: tp - 2 * fp),
        (CutoffScorer("tp", at_most={"flagged": 50}), lambda tp, fp, fn, tn: tp * (tp + fp <= 50)),
        (CutoffScorer("accuracy", prevalence=0.1), lambda tp, fp, fn, tn: 0.1 * tp / (tp + fn) + 0.9 * tn / (tn + fp)),
    ],
)
def test_a_plain_estimator_scores_the_best_attainable(estimator, positive, scorer, merit):
    estimator.fit(X, Y)
    splits = brute.every_split(positive == Y, estimator.decision_function(X) * (1 if positive else -1))
    score = clone(scorer).set_params(positive=positive)(estimator, X, Y)
    assert score == pytest.approx(max(merit(*counts) for counts in splits))


@pytest.mark.parametrize(
    ("goal", "worst"), [("recall", 0), ("youden", -1), ("balance", -1), (Value(tp=3, fp=-2), -2 * (Y == 0).sum())]
)
def test_an_unattainable_limit_scores_the_worst_value(goal, worst):
    assert CutoffScorer(goal, at_least={"recall": 1, "precision": 1})(pipeline().fit(X, Y), X, Y) == worst


@pytest.mark.parametrize("wrap", [lambda each: each, make_pipeline, lambda each: GridSearchCV(each, {"cv": [3]})])
def test_a_cutoff_classifier_is_scored_at_its_own_cutoff(wrap):
    labels = np.where(Y, "fraud", "ok")
    model = wrap(CutoffClassifier(pipeline(), "youden", at_least={"recall": 0.97}, positive="fraud")).fit(X, labels)
    assert CutoffScorer("f1")(model, X, labels) == pytest.approx(f1_score(labels, model.predict(X), pos_label="fraud"))


def test_breaking_a_limit_costs_what_it_gained():
    model = CutoffClassifier(pipeline(), "recall", at_most={"fpr": 0.2}).fit(X, Y)
    fpr, tpr, _ = roc_curve(Y, model.predict_proba(X)[:, 1], drop_intermediate=False)
    best, own = tpr[fpr <= 0.05].max(), recall_score(Y, model.predict(X))
    assert own > best
    assert CutoffScorer("recall", at_most={"fpr": 0.05})(model, X, Y) == pytest.approx(best - (own - best))


@pytest.mark.parametrize("routed", [False, True])
@pytest.mark.parametrize(("weights", "on_curve"), [(WEIGHTS, WEIGHTS), (BALANCED, np.ones(400))])
def test_a_search_gives_the_scorer_its_weights(routed, weights, on_curve):
    rest, rows = next(StratifiedKFold(2).split(X, Y))
    with config_context(enable_metadata_routing=routed):
        estimator, scorer = Given(), CutoffScorer("f1")
        if routed:
            estimator.set_fit_request(sample_weight=False)
            scorer.set_score_request(sample_weight=True)
        scoring = {"goal": pickle.loads(pickle.dumps(scorer))}
        search = clone(GridSearchCV(estimator, {}, scoring=scoring, refit="goal", cv=[(rest, rows)]))
        search.fit(X, Y, sample_weight=weights)
    splits = (brute.counts_at(Y[rows], X[rows, 0], cutoff, weights=on_curve[rows]) for cutoff in X[rows, 0])
    assert search.best_score_ == pytest.approx(max(brute.MERITS["f1"](*counts) for counts in splits))


def test_a_misspelt_scorer_fails_before_the_search():
    with pytest.raises(CutwiseError, match="Did you mean 'recall'"):
        CutoffScorer("f1", at_least={"recal": 0.9})


OF_MANY_LABELS = [
    KNeighborsClassifier(),
    OneVsRestClassifier(LogisticRegression()),
    MultiOutputClassifier(LogisticRegression()),
    ClassifierChain(LogisticRegression()),
    make_pipeline(StandardScaler(), KNeighborsClassifier()),
    GridSearchCV(OneVsRestClassifier(LogisticRegression()), {}, cv=2),
]


def many_labels(count=3):
    return make_multilabel_classification(150, 5, n_classes=count, n_labels=1, random_state=0)


@pytest.mark.parametrize("count", [2, 3])
@pytest.mark.parametrize("estimator", OF_MANY_LABELS, ids=lambda each: type(each).__name__)
def test_many_labels_in_scikit_learns_own_tools(estimator, count):
    features, labels = many_labels(count)
    model = CutoffClassifier(estimator, "f1", cv=2)
    assert get_tags(model).classifier_tags.multi_label
    first, second = np.split(np.arange(150), 2)
    found = cross_val_predict(model, features, labels, cv=[(first, second), (second, first)], method="predict_proba")
    expected = clone(estimator).fit(features[first], labels[first]).predict_proba(features[second])
    assert np.take(found, second, axis=-2) == pytest.approx(np.array(expected))
    assert cross_val_predict(model, features, labels, cv=2, method="decision_function").shape == labels.shape
    scores = model.fit(features, labels).score_samples(features)
    assert get_scorer("roc_auc")(model, features, labels) == pytest.approx(roc_auc_score(labels, scores))


def test_the_estimator_checks_for_many_labels():
    assert not get_tags(CutoffClassifier(LogisticRegression())).classifier_tags.multi_label
    checks = estimator_checks_generator(CutoffClassifier(KNeighborsClassifier()))
    of_many = [(model, check) for model, check in checks if "multilabel" in check.func.__name__]
    assert of_many
    for model, check in of_many:
        check(model)


@pytest.mark.parametrize("estimator", [*OF_MANY_LABELS[:3], RidgeClassifier()], ids=lambda each: type(each).__name__)
def test_many_labels_are_predicted_as_they_were_given(estimator):
    features, labels = many_labels()
    model = CutoffClassifier(estimator, "f1", cv=2)
    flagged = model.fit(features, labels).predict(features)
    score = CutoffScorer("f1")(model, features, labels)
    for recoded in (lambda each: 2 * each - 1, lambda each: each == 1):
        predicted = model.fit(features, recoded(labels)).predict(features)
        assert (predicted == recoded(flagged)).all()
        assert predicted.dtype == recoded(labels).dtype
        assert CutoffScorer("f1")(model, features, recoded(labels)) == score
    with pytest.raises(CutwiseError, match="0 and 1, or -1 and 1, not 1"):
        model.fit(features, labels + 1)


@pytest.mark.parametrize("routed", [False, True])
@pytest.mark.parametrize("positive", [None, "fraud"])
def test_the_scorer_tunes_scikit_learns_own_threshold(positive, routed):
    labels = np.where(Y, "fraud", "ok")
    options = {"pos_label": positive or "ok", "zero_division": 0}

    def recall_at_a_precision(y, predicted, pos_label, zero_division):
        options = {"pos_label": pos_label, "zero_division": zero_division}
        return recall_score(y, predicted, **options) * (precision_score(y, predicted, **options) >= 0.8)

    scorers = (
        CutoffScorer("recall", at_least={"precision": 0.8}, positive=positive),
        make_scorer(recall_at_a_precision, **options),
    )
    with config_context(enable_metadata_routing=routed):
        ours, peer = (
            TunedThresholdClassifierCV(pipeline(), scoring=each, thresholds=20, cv=2).fit(X, labels) for each in scorers
        )
    assert ours.best_score_ == pytest.approx(peer.best_score_)
    assert ours.best_threshold_ == peer.best_threshold_
    assert (ours.predict(X) == peer.predict(X)).all()


@pytest.mark.parametrize("estimator", [IsolationForest(n_estimators=3), make_pipeline(LinearRegression())])
def test_an_estimator_without_classes_is_refused(estimator):
    for cv in (2, "prefit"):
        with pytest.raises(CutwiseError, match="not a classifier"):
            CutoffClassifier(estimator.fit(X, Y), cv=cv).fit(X, Y)
    with pytest.raises(CutwiseError, match="not a classifier"):
        CutoffScorer("f1")(estimator, X, Y)


@pytest.mark.parametrize("goal", [Cost(fp=50, fn=90, review=40), Cost(fp=1, fn="amount")])
def test_a_goal_that_predict_cannot_follow_is_refused(goal):
    with pytest.raises(CutwiseError, match="predict has only a score"):
        CutoffClassifier(LogisticRegression(), goal).fit([[0], [1]] * 10, [0, 1] * 10)
