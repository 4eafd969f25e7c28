import pickle

import brute
import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import make_classification
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, GroupKFold, TimeSeriesSplit, cross_val_predict
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import LinearSVC
from sklearn.utils.estimator_checks import check_classifiers_train, parametrize_with_checks

from cutwise.sklearn import CutoffClassifier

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
    assert "kind = fraud" in pickle.loads(pickle.dumps(model)).choice_.sentence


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
