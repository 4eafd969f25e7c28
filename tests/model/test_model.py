import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from sklearn.metrics import roc_auc_score
from statsmodels.stats.outliers_influence import variance_inflation_factor

from cutwise import CutwiseError, fit
from cutwise.model import folds, matrix


@pytest.fixture
def table():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"age": rng.uniform(20, 80, 400), "income": rng.normal(5e6, 1e6, 400)})
    table["plan"] = rng.choice(["None", "basic", "gold"], 400)
    table["y"] = rng.random(400) < 1 / (1 + np.exp(2 - table.age / 25 - (table.plan == "gold")))
    return table


def design_of(table):
    return sm.add_constant(pd.get_dummies(table.drop(columns="y"), dtype=float).drop(columns="plan_basic"))[
        ["const", "age", "income", "plan_gold", "plan_None"]
    ]


@pytest.mark.parametrize("kind", [pd.DataFrame, pl.from_pandas])
def test_terms_are_in_the_features_own_units(table, kind):
    design, found = design_of(table), fit(kind(table), "y")
    peer = sm.Logit(table.y, design).fit(disp=False)
    terms = pd.DataFrame(found.terms)
    assert terms.name.tolist() == ["(Intercept)", "age", "income", "plan = gold", "plan = None"]
    np.testing.assert_allclose(
        terms[["estimate", "std_error", "p"]].T, [peer.params, peer.bse, peer.pvalues], rtol=1e-6
    )
    np.testing.assert_allclose(terms[["low", "high"]], np.exp(peer.conf_int()), rtol=1e-6)
    np.testing.assert_allclose(terms.vif[1:], [variance_inflation_factor(design, each) for each in range(1, 5)])
    assert found.in_sample_auc == pytest.approx(roc_auc_score(table.y, peer.predict()))


def test_the_curve_comes_from_rows_that_the_model_has_not_seen():
    rng = np.random.default_rng(0)
    noise = {f"x{index}": rng.normal(size=300) for index in range(60)} | {"y": rng.random(300) < 0.5}
    found = fit(noise, "y")
    assert found.in_sample_auc > 0.7
    assert found.auc < 0.58
    assert fit(noise, "y").auc == found.auc


def test_a_term_that_earlier_ones_determine_is_dropped_and_said(table):
    found = fit(table.assign(months=table.age * 12), "y")
    assert "exactly collinear with earlier ones: 'months'" in " ".join(found.notes)
    peer = sm.Logit(table.y, design_of(table)).fit(disp=False)
    assert [each.estimate for each in found.terms] == pytest.approx(list(peer.params))


def test_a_fit_prints_its_coefficients_gives_them_as_a_frame_and_predicts(table):
    found, peer = fit(table, "y"), sm.Logit(table.y, design_of(table)).fit(disp=False)
    assert f"plan = gold  {peer.params.plan_gold:8.3g}" in repr(found)
    np.testing.assert_allclose(found.to_pandas()[["estimate", "p"]].T, [peer.params, peer.pvalues], rtol=1e-6)
    np.testing.assert_allclose(found.predict(table.drop(columns="y")), peer.predict())


def test_a_feature_that_gives_the_label_away_gets_a_note(table):
    found = fit(table.assign(closed=table.y ^ (table.index < 3)), "y")
    assert "Much of the AUC comes from closed" in " ".join(found.notes)


def test_separated_classes_still_give_a_model(table):
    found = fit(table.assign(y=table.age > 50), "y")
    assert found.penalised
    assert all(abs(term.estimate) < 100 and term.p is None for term in found.terms)
    assert found.auc > 0.99
    assert "weak penalty" in " ".join(found.notes)


@pytest.mark.parametrize("column", ["plan", "flag"])
@pytest.mark.parametrize("level", ["a first level", "rare"])
def test_a_small_group_of_one_class_costs_only_its_own_p_value(table, column, level):
    group = table.index.isin(table.index[table.y][:4])
    peer = sm.Logit(table.y[~group], design_of(table)[~group]).fit(disp=False)
    changed = {"plan": table.plan.mask(group, level), "flag": group * 1.0}
    found = fit(table.assign(**{column: changed[column]}), "y")
    name = f"plan = {level}" if column == "plan" else "flag"
    assert [term.name for term in found.terms if term.p is None] == [name]
    others = [[term.estimate, term.std_error] for term in found.terms if term.name != name]
    assert (np.abs(others - np.c_[peer.params, peer.bse]) < 0.1 * peer.bse.to_numpy()[:, None]).all()
    assert repr(name) in " ".join(found.notes)


def test_select_does_what_an_analyst_would_by_hand():
    rng = np.random.default_rng(2)
    table = pd.DataFrame(rng.normal(size=(1500, 10)), columns=list("abcdefghij"))
    table = table.assign(k=table.a + table.b + rng.normal(0, 0.3, 1500), m=table.c + rng.normal(0, 0.4, 1500))
    y = rng.random(1500) < 1 / (1 + np.exp(-table.a - 0.3 * table.c - 0.12 * table.d - 0.1 * table.e))
    design, gone = sm.add_constant(table), []
    while True:
        vifs = pd.Series(
            [variance_inflation_factor(design, at) for at in range(1, design.shape[1])], design.columns[1:]
        )
        p_values = sm.Logit(y, design).fit(disp=False).pvalues[1:]
        if vifs.max() <= 5 and p_values.max() <= 0.05:
            break
        gone.append((vifs.idxmax(), "VIF") if vifs.max() > 5 else (p_values.idxmax(), "p"))
        design = design.drop(columns=gone[-1][0])
    found = fit(table.assign(y=y), "y", select=True)
    assert [(each.name, each.by) for each in found.dropped] == gone
    assert [each.p for each in found.terms[1:]] == pytest.approx(list(p_values), rel=1e-5)
    assert found.model.inputs == list(design.columns[1:])


def test_counts_and_weights(table):
    masses = np.arange(400) % 3 + 1
    design = design_of(table)
    counted, weighted = (fit(table.assign(m=masses), "y", **{kind: "m"}) for kind in ("counts", "weights"))
    by_count = sm.GLM(table.y, design, sm.families.Binomial(), freq_weights=masses).fit()
    by_weight = sm.GLM(table.y, design, sm.families.Binomial(), var_weights=masses).fit(cov_type="HC0")
    for found, peer in ((counted, by_count), (weighted, by_weight)):
        np.testing.assert_allclose(
            pd.DataFrame(found.terms)[["estimate", "std_error"]].T, [peer.params, peer.bse], rtol=1e-4
        )
    assert sum(curve.subject.rows for curve in counted.by("plan").values()) == masses.sum()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"features": ["y"]}, "cannot also be a feature"),
        ({"features": ["age"], "ignore": ["plan"]}, "not both"),
        ({"ignore": ["age", "income", "plan"]}, "no feature"),
        ({"features": ["aeg"]}, "Did you mean 'age'"),
        ({"features": ["age"], "categories": ["plan"]}, "not among the features"),
    ],
)
def test_bad_requests_name_the_cause(table, options, message):
    with pytest.raises(CutwiseError, match=message):
        fit(table, "y", **options)


@pytest.mark.parametrize("weights", [None, "w"])
@pytest.mark.parametrize("outlier", [1e6, 1e10])
def test_an_outlier_that_agrees_with_the_rest_changes_nothing(table, outlier, weights):
    peer = sm.Logit(table.y, design_of(table)).fit(disp=False)
    with_outlier = pd.concat([table, table[:1].assign(age=outlier, y=True)]).assign(w=2.0)
    found = fit(with_outlier, "y", weights=weights)
    assert not found.penalised
    assert [each.estimate for each in found.terms] == pytest.approx(list(peer.params))


def test_nearly_collinear_features_are_not_taken_for_separation(table):
    table["again"] = table.age + np.random.default_rng(1).normal(0, 1e-3, 400)
    found = fit(table, "y", features=["age", "again"])
    peer = sm.GLM(table.y, sm.add_constant(table[["age", "again"]]), sm.families.Binomial()).fit()
    assert [each.std_error for each in found.terms] == pytest.approx(list(peer.bse), rel=1e-4)


def test_separation_with_weights_names_the_level(table):
    table.loc[table.index[table.y][:3], "plan"] = "rare"
    found = fit(table.assign(w=np.arange(400) % 7 + 1), "y", weights="w")
    assert "The rows with 'plan = rare' are all positive or all negative" in " ".join(found.notes)


def test_a_row_of_sentinels_makes_nothing_collinear(table):
    peer = sm.Logit(table.y, design_of(table)).fit(disp=False)
    found = fit(pd.concat([table, table[:1].assign(age=1e9, income=1e13, y=True)]), "y")
    assert [each.estimate for each in found.terms] == pytest.approx(list(peer.params))


def test_categories_are_judged_by_the_rows_that_are_counted():
    counted = pd.DataFrame({"state": [f"s{row // 2}" for row in range(60)], "y": [0, 1] * 30, "n": range(20, 80)})
    expanded = counted.loc[counted.index.repeat(counted.n), ["state", "y"]]
    assert fit(counted, "y", counts="n").terms == fit(expanded, "y").terms


def test_a_long_table_gets_the_same_model_and_folds_by_its_shortcuts(monkeypatch):
    rng, rows = np.random.default_rng(5), 24_000
    spend, plan, town = rng.normal(size=rows), rng.integers(4, size=rows), rng.integers(9, size=rows)
    labels = rng.random(rows) < 1 / (1 + np.exp(1 - spend - plan / 3 - np.sin(town)))
    table = {
        "y": labels,
        "spend": spend,
        "plan": np.array(list("abcd"))[plan],
        "town": np.array(list("efghijklm"))[town],
    }
    monkeypatch.setattr(matrix, "SAMPLE_ROWS", 2000)
    quick = fit(table, "y")
    design = np.column_stack([np.ones(rows), spend, np.eye(4)[plan][:, 1:], np.eye(9)[town][:, 1:]])
    reference = sm.Logit(labels, design).fit(disp=False)
    np.testing.assert_allclose([term.estimate for term in quick.terms], reference.params, atol=1e-7)
    np.testing.assert_allclose([term.std_error for term in quick.terms], reference.bse, rtol=1e-4)
    monkeypatch.setattr(folds, "LARGE_CLASS", rows)
    refitted = fit(table, "y")
    assert abs(quick.auc - refitted.auc) < (refitted.in_sample_auc - refitted.auc) / 20
