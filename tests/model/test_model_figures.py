"""What a fit prints is what its rule does. Seeded tables of every coarseness, recounted through the rule."""

import json

import numpy as np
import polars as pl
import pytest
from sklearn.metrics import brier_score_loss, roc_auc_score

from cutwise import Rule, Study, calibration, choose, fit, read
from cutwise.cli import main

WAYS = [{}, {"goal": "youden"}, {"goal": "f1", "step": 0.05}, {"goal": "sensitivity", "at_most": {"flag_rate": 0.3}}]


def drawn(seed, rows=None):
    """A few coarse features, perhaps a number, and blanks that depend on the label."""
    rng = np.random.default_rng(seed)
    rows = rows or int(rng.choice([40, 150, 600, 3000]))
    codes = [rng.integers(rng.integers(2, 5), size=rows) for _ in range(rng.integers(1, 4))]
    number = rng.normal(size=rows).round(rng.choice([0, 3]))
    y = rng.random(rows) < 1 / (
        1 + np.exp(1 - sum(rng.normal(0, 0.7, 5)[each] for each in codes) - number * (seed % 2))
    )
    y[:4] = [True, True, False, False]
    columns = {f"c{place}": np.array(list("abcde"))[each] for place, each in enumerate(codes)}
    if seed % 2:
        columns["x"] = np.where(rng.random(rows) < 0.1 + 0.3 * y * (seed % 4 == 1), np.nan, number)
    return pl.DataFrame({"y": y, **columns, "region": rng.choice(["north", "south"], rows)})


@pytest.mark.parametrize("seed", range(24))
def test_the_rule_flags_as_many_rows_as_were_printed(seed):
    table = drawn(seed)
    found = fit(table, "y", ignore="region", curved=seed % 6 == 5, select=seed % 6 == 4)
    assert found.subject.rows == len(table)
    for choice in [*(choose(found, **way) for way in WAYS), choose(found, cutoff=0.25), choose(found, prevalence=0.1)]:
        decisions = choice.rule.decide(table)
        assert (decisions.flagged.sum(), decisions.count.undecided) == (choice.confusion.tp + choice.confusion.fp, 0)
        assert decisions.flagged.tolist() == list(decisions.scores >= (choice.cutoff or np.inf)) or not choice.cutoff


def test_a_level_whose_risk_is_a_round_cutoff():
    table = pl.DataFrame(
        {
            "y": np.concatenate([np.arange(100) < each for each in range(10, 100, 10)]),
            "g": np.repeat(list("abcdefghi"), 100),
        }
    )
    found = fit(table, "y")
    for cutoff in np.arange(1, 10) / 10:
        choice = choose(found, cutoff=cutoff)
        assert choice.rule.decide(table).flagged.sum() == choice.confusion.flagged


@pytest.mark.parametrize("seed", range(6))
def test_with_weights_the_share_is_within_two_points(seed):
    table = drawn(seed, 500).with_columns(w=np.random.default_rng(seed).uniform(0.2, 3, 500))
    choice = choose(fit(table, "y", weights="w"))
    share = np.average(choice.rule.decide(table).flagged, weights=table["w"])
    assert choice.confusion.flag_rate == pytest.approx(share, abs=0.02)


@pytest.mark.parametrize("seed", range(8))
def test_the_order_of_the_rows_changes_nothing(seed):
    def everything(table):
        found = fit(table, "y", ignore="region", curved=seed % 4 == 3)
        study = Study(choose(found, "youden"), by=found.by("region"))
        return study.to_dict(), study.rule.terms

    table = drawn(seed)
    assert everything(table.sample(fraction=1, shuffle=True, seed=seed)) == everything(table)


def test_levels_of_equal_risk_come_out_at_chance():
    rng = np.random.default_rng(0)
    tables = ({"y": rng.random(200) < 0.4, "g": rng.choice(list("abc"), 200)} for _ in range(20))
    assert np.mean([fit(table, "y").auc for table in tables]) == pytest.approx(0.49, abs=0.03)


@pytest.mark.parametrize("options", [{}, {"select": True}, {"curved": True}], ids=str)
def test_noise_earns_no_credit(options):
    rng = np.random.default_rng(0)
    noise = {f"x{index}": rng.normal(size=1300) for index in range(60)} | {"y": rng.random(1300) < 0.5}
    found = fit(noise, "y", **options)
    assert found.auc < 0.535 < found.in_sample_auc


def test_repeated_folds_are_steadier_than_one_split(monkeypatch):
    def spread():
        aucs = []
        for seed in range(12):
            monkeypatch.setattr("cutwise.model.folds.SEED", seed)
            aucs.append(fit(table, "y").auc)
        return np.std(aucs)

    rng = np.random.default_rng(0)
    numbers = rng.normal(size=(120, 6))
    table = pl.DataFrame({"y": rng.random(120) < 1 / (1 + np.exp(-numbers[:, 0]))}).hstack(pl.DataFrame(numbers))
    repeated = spread()
    monkeypatch.setattr("cutwise.model.folds.MOST_REPEATS", 1)
    assert repeated < spread() / 2


def test_calibration_is_that_of_the_test_rows(shared):
    train, test = (read(shared / f"data/published/pima_{part}.csv") for part in ("train", "test"))
    found = fit(train, "type")
    record = Study(choose(found), test=found.on(test), with_calibration=True).to_dict()
    known = json.loads((shared / "data/published/reference.json").read_text())["pima"]
    assert record["calibration"]["brier"] == pytest.approx(known["test"]["brier"])
    assert [each["estimate"] for each in record["model"]["terms"]] == pytest.approx(known["estimate"])
    flagged, sick = found.predict(test) >= 0.2, test.to_polars()["type"].to_numpy() == "Yes"
    assert record["decision_curve"]["net_benefit"][19] == pytest.approx(np.mean(flagged * np.where(sick, 1, -0.25)))


def test_with_a_prevalence_the_probabilities_are_that_populations():
    rng = np.random.default_rng(0)
    x = rng.normal(size=200_000)
    y = rng.random(200_000) < 1 / (1 + np.exp(4 - 1.2 * x))
    everyone = pl.DataFrame({"y": y, "x": x, "half": x > 0})
    sample = everyone.filter(y | (rng.random(200_000) < 0.04))
    found = fit(sample, "y", features="x")
    choice = choose(found, prevalence=y.mean())
    risks = choice.rule.decide(everyone).scores
    np.testing.assert_allclose(risks, 1 / (1 + np.exp(4 - 1.2 * x)), rtol=0.25)
    assert choice.calibration.mean_score == pytest.approx(y.mean(), rel=0.03)
    assert choice.calibration.brier == pytest.approx(brier_score_loss(y, risks), rel=0.03)
    assert choice.decision_curve.net_benefit[4] == pytest.approx(
        np.mean((risks >= 0.05) * np.where(y, 1, -1 / 19)), rel=0.1
    )
    study = Study(choice, by=found.by("half"), test=found.on(everyone))
    assert study.on_test.confusion.tp == (y & (risks >= choice.cutoff)).sum()
    assert sum(each.confusion.tp for each in study.segments) == choice.confusion.tp
    assert calibration(found).prevalence == pytest.approx(sample["y"].mean())


def test_curved_follows_a_bend():
    rng = np.random.default_rng(0)
    x = rng.uniform(-2, 2, 6000)
    y = rng.random(6000) < 1 / (1 + np.exp(1.5 - x**2))
    table = pl.DataFrame({"y": y, "x": x, "noise": rng.normal(size=6000)})
    for options in ({}, {"select": True}):
        found = fit(table[:3000], "y", curved=True, **options)
        assert roc_auc_score(y[3000:], found.predict(table[3000:])) > roc_auc_score(y[3000:], x[3000:] ** 2) - 0.01
    assert found.model.inputs == ["x"]


TABLES = {
    "leads.csv": ["Converted"],
    "kidney.csv": ["classification", "--positive", "ckd"],
    "loan.csv": ["Loan_Status"],
    "stroke.csv": ["stroke"],
    "titanic.csv": ["Survived"],
    "attrition.csv": ["Attrition"],
    "bank.csv": ["conversion"],
    "credit_default.xls": ["default payment next month"],
}


@pytest.mark.parametrize("name", TABLES)
def test_real_tables_go_through_fit_apply_and_check(name, shared, tmp_path, capsys):
    def run(*words):
        assert main(list(map(str, words))) == 0
        return capsys.readouterr().out

    table, rule, output = shared / "data/tables" / name, tmp_path / "rule.json", tmp_path / "out.parquet"
    printed = json.loads(run("fit", table, "--label", *TABLES[name], "--save", rule, "--json"))
    run("apply", rule, table, "-o", output)
    flagged = pl.read_parquet(output)["flagged"]
    assert (len(flagged), flagged.null_count(), flagged.sum()) == (
        printed["rows"]["used"],
        0,
        printed["choice"]["flagged"],
    )
    checked = json.loads(run("check", rule, table, "--json"))
    assert -0.02 < checked["observed"]["sensitivity"] - printed["choice"]["sensitivity"] < 0.08
    assert Rule.load(rule).cutoff == printed["choice"]["cutoff"]


@pytest.mark.parametrize("kind", ["cluster", "weights"])
def test_noise_in_a_long_table_earns_no_credit_by_a_shortcut(kind):
    rng, people = np.random.default_rng(1), np.arange(24_000) // (4 if kind == "cluster" else 1)
    table = {"y": (rng.random(24_000) < 0.3)[people], "town": rng.integers(800, size=24_000)[people].astype(str)}
    table["other"] = people if kind == "cluster" else rng.lognormal(0, 1.5, 24_000)
    assert fit(table, "y", categories=["town"], **{kind: "other"}).auc < 0.56
