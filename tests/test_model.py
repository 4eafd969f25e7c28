import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from sklearn.metrics import roc_auc_score
from statsmodels.stats.outliers_influence import variance_inflation_factor

from cutwise import CutwiseError, fit, read
from cutwise.model.features import DATES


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


def test_useless_columns_and_blank_rows_are_set_aside_and_said(table):
    extras = {"name": [f"n{row}" for row in range(400)], "customer_id": np.arange(400) * 37, "n": np.arange(400)}
    messy = table.assign(**extras, one=1, months=table.age * 12, empty=np.nan)
    messy.loc[:2, "income"] = np.nan
    found = fit(messy, "y", missing="drop")
    notes = " ".join(found.notes)
    for said in (
        *(f"{name} (an identifier)" for name in extras),
        "one (constant)",
        "empty (mostly blank)",
        "earlier ones: months",
        "3 in income",
    ):
        assert said in notes
    assert [each.estimate for each in found.terms] == pytest.approx(
        list(sm.Logit(table.y[3:], design_of(table)[3:]).fit(disp=False).params)
    )
    with pytest.raises(CutwiseError, match="'income' has 3 missing values"):
        fit(messy, "y")


def test_a_stray_word_among_numbers_is_an_error_with_its_row(table):
    table["calls"] = [str(row % 3) for row in range(399)] + ["3+"]
    with pytest.raises(CutwiseError, match=r"position 399 has '3\+'.*--category"):
        fit(table, "y")
    assert "calls = 3+" in [term.name for term in fit(table, "y", categories=["calls"]).terms]


def test_a_feature_that_gives_the_label_away_gets_a_note(table):
    found = fit(table.assign(closed=table.y ^ (table.index < 3)), "y")
    assert "closed all but gives the label away" in " ".join(found.notes)


@pytest.mark.parametrize("wholly", [True, False])
def test_separated_classes_still_give_a_model(table, wholly):
    if wholly:
        table["y"] = table.age > 50
    else:
        table.loc[table.index[table.y][:3], "plan"] = "rare"
    found = fit(table, "y")
    assert found.penalised
    assert all(abs(term.estimate) < 100 and term.p is None for term in found.terms)
    assert found.auc > (0.99 if wholly else 0.6)
    assert "weak penalty" in " ".join(found.notes)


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
    assert "only one class has 'plan = rare'" in " ".join(found.notes)


@pytest.mark.parametrize(
    ("name", "values", "reason"),
    [
        ("CustomerNumber", np.arange(400) * 7 + 3, "an identifier"),
        ("phone", 5_550_000_000 + np.arange(400) ** 2, "an identifier"),
        ("person", [f"p{row % 90}" for row in range(400)], "90 categories"),
        ("joined", pd.to_datetime(np.arange(400) % 6, unit="D"), DATES),
        ("stay", pd.to_timedelta(np.arange(400) % 6, unit="D"), DATES),
        ("month", [f"2024-0{row % 6 + 1}" for row in range(400)], DATES),
        ("CUSTID", np.arange(400) * 7 + 3, "an identifier"),
        ("account_balance", np.arange(400) * 7 + 3, None),
        ("amount_paid", np.arange(400) * 7 + 3, None),
        ("joined", [f"0{row % 6 + 1}/03/2024" for row in range(400)], DATES),
        ("number_of_visits", np.arange(400) * 7 + 3, None),
    ],
)
def test_what_will_not_recur_is_set_aside(table, name, values, reason):
    notes = fit(table.assign(**{name: values}), "y").notes
    assert notes == ((f"Set aside: {name} ({reason}).",) if reason else ())


def test_a_run_of_ages_is_no_identifier(table):
    assert fit({"age": np.arange(20, 80), "y": table.y[:60].to_numpy()}, "y").terms[1].name == "age"


def test_categories_by_type_and_by_name(table):
    table["tier"] = pd.Categorical(np.arange(400) % 3)
    table["region"] = np.where(np.arange(400) % 5, np.where(np.arange(400) % 2, "EU", "Asia"), "NA")
    assert "80 in region (counting 'NA'; --category" in " ".join(fit(table, "y", missing="drop").notes)
    assert {"tier = 2", "region = NA"} <= {term.name for term in fit(table, "y", categories=["region"]).terms}


def test_a_parquet_file_keeps_its_types(table, tmp_path):
    typed = table.assign(tier=pd.Categorical(list("1234") * 100), stay=pd.to_timedelta(np.arange(400), unit="D"))
    typed.to_parquet(tmp_path / "typed.parquet")
    found = fit(read(tmp_path / "typed.parquet"), "y")
    assert (found.terms[-1].name, found.notes) == ("tier = 4", (f"Set aside: stay ({DATES}).",))


def test_a_row_of_sentinels_makes_nothing_collinear(table):
    peer = sm.Logit(table.y, design_of(table)).fit(disp=False)
    found = fit(pd.concat([table, table[:1].assign(age=1e9, income=1e13, y=True)]), "y")
    assert [each.estimate for each in found.terms] == pytest.approx(list(peer.params))


def test_categories_are_judged_by_the_rows_that_are_counted():
    counted = pd.DataFrame({"state": [f"s{row // 2}" for row in range(60)], "y": [0, 1] * 30, "n": range(20, 80)})
    expanded = counted.loc[counted.index.repeat(counted.n), ["state", "y"]]
    assert fit(counted, "y", counts="n").terms == fit(expanded, "y").terms
