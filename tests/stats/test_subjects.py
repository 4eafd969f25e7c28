"""Rows that belong to one subject are kept together, and counted as such."""

import json

import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from engines import ONE_SPARK, frame, spark  # noqa: F401
from sklearn.linear_model import LogisticRegression
from sklearn.neighbors import KNeighborsClassifier

from cutwise import CutwiseError, choose, compare, delong_variance, fit, roc
from cutwise.cli import main
from cutwise.sklearn import CutoffClassifier

pytestmark = ONE_SPARK

RNG = np.random.default_rng(0)
X = RNG.normal(size=300)
Y = RNG.random(300) < 1 / (1 + np.exp(1 - 1.5 * X))
IDS = np.repeat(np.arange(300), 12)
COPIES = pl.DataFrame({"customer_id": IDS, "y": Y[IDS], "x": X[IDS]})


def width(interval):
    return interval.high - interval.low


def test_twelve_copies_of_each_row_say_no_more_than_one(frame):
    once = choose(roc(Y, X))
    copied = choose(roc("y", "x", data=frame(**COPIES.to_dict()), cluster="customer_id"))
    assert delong_variance(copied.curve) == pytest.approx(delong_variance(once.curve), rel=0.06)
    for name in ("sensitivity", "specificity"):
        assert width(copied.intervals[name]) == pytest.approx(width(once.intervals[name]), rel=0.08)


def test_subjects_of_one_row_change_nothing():
    plain, named = (choose(roc(Y, X, cluster=each), "youden") for each in (None, np.arange(300)))
    assert (plain.auc, plain.intervals, plain.expected) == (named.auc, named.intervals, named.expected)


def test_a_floor_and_a_comparison_count_subjects():
    with pytest.raises(CutwiseError, match="these rows are worth"):
        choose(roc(Y[IDS][:600], X[IDS][:600], cluster=IDS[:600]), at_least={"sensitivity": 0.95}, confidence=0.95)
    other = X + RNG.normal(size=300)
    once = compare(Y, {"a": X, "b": other}).differences[0]
    copied = compare(Y[IDS], {"a": X[IDS], "b": other[IDS]}, cluster=IDS).differences[0]
    assert copied.statistic == pytest.approx(once.statistic, rel=0.05)


def test_a_fit_has_the_sandwich_errors_of_statsmodels():
    x = X[IDS] + RNG.normal(size=len(IDS))
    theirs = sm.Logit(Y[IDS], sm.add_constant(x)).fit(disp=0, cov_type="cluster", cov_kwds={"groups": IDS})
    ours = fit(COPIES.with_columns(x=x), "y")
    assert [each.std_error for each in ours.terms] == pytest.approx(theirs.bse, rel=1e-3)


def test_a_fit_cannot_recognise_a_subject_in_another_fold():
    table = COPIES.with_columns(x=RNG.normal(size=len(IDS)), town=pl.format("t{}", pl.col("customer_id")))
    assert fit(table, "y", cluster="none", categories="town").auc > 0.95
    assert fit(table, "y", cluster="customer_id", categories="town").auc < 0.6
    with pytest.raises(CutwiseError, match="cannot also be a feature"):
        fit(table, "y", features=["customer_id", "x"], cluster="customer_id")


@pytest.mark.parametrize(("options", "expected"), [([], "customer_id"), (["--cluster", "none"], None)])
def test_the_command_finds_the_subjects_unasked(options, expected, tmp_path, capsys):
    COPIES.write_csv(tmp_path / "rows.csv")
    assert main(["choose", str(tmp_path / "rows.csv"), "--label", "y", "--score", "x", "--json", *options]) == 0
    found = json.loads(capsys.readouterr().out)
    assert found["rows"]["cluster"] == (expected and {"column": expected, "subjects": 300})
    assert any("300 subjects" in note for note in found["notes"]) == bool(expected)


def test_groups_keep_a_classifier_honest():
    features, aim = np.column_stack([X, RNG.normal(size=(300, 3))])[IDS], {"at_least": {"sensitivity": 0.8}}
    memoriser = CutoffClassifier(KNeighborsClassifier(), **aim).fit(features, Y[IDS], groups=IDS)
    assert memoriser.choice_.auc.value < 0.8
    model = CutoffClassifier(LogisticRegression(), goal="specificity", confidence=0.95, **aim)
    assert model.fit(features, Y[IDS], groups=IDS).choice_.confusion.sensitivity > 0.85
