"""Many labels, and several classes."""

import sqlite3

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, precision_recall_curve, roc_auc_score
from sklearn.multiclass import OneVsRestClassifier

from cutwise import CutwiseError, Rule, choose, roc_each
from cutwise.cli import main
from cutwise.sklearn import CutoffClassifier, CutoffScorer

RNG = np.random.default_rng(0)
P = RNG.beta(1, [2, 5, 9], (600, 3)).round(3)
Y = (RNG.random((600, 3)) < P).astype(int)
TABLE = pd.DataFrame(Y, columns=["y_a", "y_b", "y_c"]).assign(p_c=P[:, 2], p_a=P[:, 0], p_b=P[:, 1])


def test_each_label_has_its_best_cutoff():
    for column, cutoff in enumerate(choose(roc_each(Y, P), "f1").cutoffs.values()):
        precision, recall, _ = precision_recall_curve(Y[:, column], P[:, column])
        best = np.max(2 * precision * recall / np.maximum(precision + recall, 1e-9))
        assert f1_score(Y[:, column], P[:, column] >= cutoff) == pytest.approx(best)


def test_micro_f1_is_the_best_of_all_combinations():
    scores = P.round(1)
    cutoffs = list(choose(roc_each(Y, scores), "micro_f1").cutoffs.values())
    flags = scores[:, None] >= np.stack(np.meshgrid(*[np.arange(12) / 10] * 3), -1).reshape(-1, 3)
    best = np.max(2 * (flags * Y[:, None]).sum(axis=(0, 2)) / (flags.sum(axis=(0, 2)) + Y.sum()))
    assert f1_score(Y, scores >= np.array(cutoffs, float), average="micro") == pytest.approx(best)


@pytest.mark.parametrize("average", ["macro", "weighted", "micro"])
def test_the_aucs_are_scikit_learns(average):
    assert roc_each(Y, P).auc[average] == pytest.approx(roc_auc_score(Y, P, average=average))
    shares = (P + 0.01) / (P + 0.01).sum(axis=1, keepdims=True)
    classes = np.array(["a", "b", "c"])[(shares + RNG.random(P.shape)).argmax(axis=1)]
    found = roc_each(classes, shares).auc
    assert found[average] == pytest.approx(roc_auc_score(classes, shares, multi_class="ovr", average=average))
    if average != "micro":
        assert found[f"ovo_{average}"] == pytest.approx(
            roc_auc_score(classes, shares, multi_class="ovo", average=average)
        )


def test_scores_are_paired_by_name_where_they_can_be():
    by_name = choose(roc_each("y_*", "p_*", data=TABLE)).cutoffs
    assert by_name == dict(zip(["y_a", "y_b", "y_c"], choose(roc_each(Y, P)).cutoffs.values(), strict=True))
    with pytest.raises(CutwiseError, match="only in part"):
        roc_each("y_*", "p_*", data=TABLE.rename(columns={"p_b": "p_z"}))


def test_a_rare_label_stops_nothing_and_one_row_meets_no_floor():
    labels = np.column_stack([Y[:, 0], np.zeros(600), np.isin(np.argsort(np.argsort(-P[:, 2])), [0, 200, 400])])
    for floor in ({"precision": 0.7}, {"sensitivity": 0.9}):
        found = choose(roc_each(labels, P), "f1", at_least=floor)
        assert list(found.unmet) == [1, 2]
        assert [each.flagged.any() for each in found.rule.decide(P).values()] == [True, False, False]
        assert "No cut-off is offered for 2 labels" in repr(found)


def test_one_rule_applies_exports_and_checks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.to_csv("rows.csv", index=False)
    reports = [f"--report=labels.{kind}" for kind in ("html", "xlsx", "svg")]
    assert main(["choose", "rows.csv", "--label", "y_*", "--score", "p_*", "--save", "rule.json", *reports]) == 0
    assert main(["apply", "rule.json", "rows.csv", "-o", "out.csv"]) == 0
    assert main(["check", "rule.json", "rows.csv", "--json"]) == 0
    rule, names = Rule.load("rule.json"), ["flagged_y_a", "flagged_y_b", "flagged_y_c"]
    expected = (np.array(list(rule.cutoffs.values())) <= P).astype(int).tolist()
    database = sqlite3.connect(":memory:")
    TABLE.to_sql("rows", database)
    in_sql = pd.read_sql(f"SELECT {rule.sql('sqlite')} FROM rows", database)
    database.close()
    for found in (pd.read_csv("out.csv"), rule.apply(TABLE), rule.apply(pl.scan_csv("rows.csv")).collect(), in_sql):
        assert found[names].to_numpy().tolist() == expected
    assert rule.check(TABLE.assign(p_b=TABLE.p_b / 3)).labels("broken") == ["y_b"]


def test_each_class_has_a_rule_against_the_rest():
    table = TABLE.assign(kind=np.array(["a", "b", "c"])[(P + RNG.random(P.shape) / 2).argmax(axis=1)])
    found = choose(roc_each("kind", "p_*", data=table), "youden")
    assert [each.subject.score for each in found.curves.values()] == ["p_a", "p_b", "p_c"]
    assert found.rule.check(table).checks["b"].confusion.positives == (table.kind == "b").sum()


@pytest.mark.parametrize(
    "estimator", [OneVsRestClassifier(LogisticRegression()), RandomForestClassifier(5, random_state=0)]
)
def test_a_classifier_takes_many_labels(estimator):
    model = CutoffClassifier(estimator, "f1").fit(P, Y)
    lonely = np.column_stack([Y, np.arange(600) == 7])
    assert CutoffClassifier(estimator, "f1").fit(P, lonely).cutoff_[-1] is None
    assert model.cutoff_ == list(choose(roc_each(Y, model.scores_), "f1").cutoffs.values())
    assert (model.predict(P) == (model.score_samples(P) >= model.cutoff_)).all()
    assert ((model.decision_function(P) > 0) == model.predict(P)).all()


@pytest.mark.parametrize(("goal", "average"), [("f1", "macro"), ("micro_f1", "micro")])
def test_many_labels_are_scored_tested_and_checked_on_other_rows(goal, average):
    model = CutoffClassifier(OneVsRestClassifier(LogisticRegression()), goal).fit(P[:400], Y[:400])
    expected = f1_score(Y[400:], model.predict(P[400:]), average=average)
    assert CutoffScorer(goal)(model, P[400:], Y[400:]) == pytest.approx(expected)
    assert CutoffScorer(goal)(model.estimator_, P[400:], Y[400:]) >= expected
    checks = model.rule_.check(model.score_samples(P[400:]), Y[400:]).checks.values()
    assert [each.confusion.tp for each in checks] == (model.predict(P[400:]) * Y[400:]).sum(axis=0).tolist()

    tested = choose(roc_each("y_*", "p_*", data=TABLE[:400]), goal).tested(TABLE[400:])
    flags = P[400:] >= list(tested.cutoffs.values())
    assert tested.to_dict()["test_goal_value"] == pytest.approx(f1_score(Y[400:], flags, average=average))
