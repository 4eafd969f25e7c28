"""Scorecards that can be added up by hand, the reasons for a score, and the risk at each value of a score."""

import json
import re
import sqlite3

import duckdb
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest
from conftest import ROOT, recalculate
from statsmodels.stats.proportion import proportion_confint

from cutwise import Cost, CutwiseError, Rule, Study, Value, choose, compare, fit, roc, strata
from cutwise.cli import main
from cutwise.rule.reasons import Reasons
from cutwise.scoring.backend import InMemory

LENDERS = {"score": 600, "odds": 50, "double": 20}


def customers(seed, rows=3000):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"age": rng.integers(18, 90, rows), "dose": rng.uniform(0, 1, rows).round(2)})
    table = table.assign(plan=rng.choice(["basic", "plus", "top"], rows), noise=rng.normal(size=rows).round(3))
    table = table.assign(debt=rng.lognormal(8, 1, rows).round(), month=rng.integers(1, 4, rows))
    log_odds = ((table.age - 50) / 25) ** 2 + 2 * table.dose + table.plan.map({"basic": 1, "plus": 0, "top": -1}) - 2.5
    is_coded, is_blank = rng.random((2, rows)) < 0.05
    table = table.assign(dose=table.dose.mask(is_blank), debt=table.debt.mask(is_coded, -999))
    return table.assign(y=rng.random(rows) < 1 / (1 + np.exp(-log_odds - 1.5 * is_coded + is_blank)))


def card_of(table, **options):
    return fit(table, "y", period="month", missing=[-999], cluster="none", **options)


TABLE, LATER = customers(0), customers(1)
CARDS = {
    "full": card_of(TABLE, points=True),
    "short": card_of(TABLE, max_features=2, max_points=10),
    "lenders": card_of(TABLE, scale=LENDERS),
}
MODEL = card_of(TABLE, curved=True)


def fits(line, value):
    """Whether a line of the printed card is for this value, as a reader would judge."""
    if pd.isna(value):
        return line.startswith("(blank")
    if isinstance(value, str):
        return value in line.split(" or ") or line.endswith("any other)")
    forms = {
        "exactly (.*)": "eq",
        "under (.*)": "lt",
        "(.*) or more": "ge",
        "(.*) to under (.*)": "ge lt",
        "any number": "",
    }
    for form, tests in forms.items():
        if found := re.fullmatch(form, line):
            return all(
                getattr(value, f"__{test}__")(float(end))
                for test, end in zip(tests.split(), found.groups(), strict=True)
            )
    return False


def by_hand(card, row):
    columns = {line["column"] for line in card["lines"]}
    own = {name: row[name] if isinstance(row[name], str) or row[name] is None else float(row[name]) for name in columns}
    return card["base"] + sum(
        next(line["points"] for line in card["lines"] if line["column"] == name and fits(line["value"], own[name]))
        for name in columns
    )


@pytest.mark.parametrize("name", CARDS)
def test_adding_up_the_printed_card_gives_applys_points_and_the_sqls_decision(name):
    choice, rows = (
        choose(CARDS[name]),
        LATER[:400].assign(plan=lambda table: table.plan.mask(table.age % 9 == 0, "new")),
    )
    rows = rows.assign(age=rows.age.mask(rows.age % 11 == 0))
    totals = np.array([by_hand(choice.to_dict()["model"]["card"], row) for row in rows.to_dict("records")])
    flagged = totals <= choice.cutoff if name == "lenders" else totals >= choice.cutoff
    with pytest.warns(UserWarning, match="blank"):
        applied = [choice.rule.apply(each) for each in (rows, rows.astype({"dose": "float32"}), duckdb.from_df(rows))]
    for each in (*applied[:2], applied[2].df()):
        assert (each.points.tolist(), each.flagged.tolist()) == (totals.tolist(), flagged.tolist())
    database = sqlite3.connect(":memory:")
    rows.to_sql("rows", database)
    assert [each for (each,) in database.execute(f"SELECT {choice.rule.sql('sqlite')} FROM rows")] == flagged.tolist()
    database.close()
    assert choice.confusion.flagged == choice.rule.decide(TABLE).flagged.sum()


def test_steps_are_few_round_large_and_turn_only_where_the_data_do():
    lines = {each.column: each for each in CARDS["full"].model.features}
    assert (np.diff(lines["dose"].effects) > 0).all()
    assert lines["age"].effects[0] > min(lines["age"].effects) < lines["age"].effects[-1]
    assert lines["dose"].blank < max(lines["dose"].effects) / 3
    assert lines["debt"].codes[-999] > max(lines["debt"].effects) + 10
    for name in ("age", "dose"):
        sizes = np.bincount(np.searchsorted(lines[name].edges, TABLE[name].dropna(), "right"))
        assert len(sizes) <= 6
        assert sizes.min() >= 0.02 * len(TABLE)
    assert len(CARDS["short"].model.features) == 2
    assert 8 <= CARDS["short"].model.bounds[1] <= 10


def test_a_lenders_scale_has_its_odds_also_at_another_prevalence():
    card = CARDS["lenders"]
    totals, risks = card.points(LATER), card.predict(LATER)
    assert (1 - risks) / risks == pytest.approx(50 * 2 ** ((totals - 600) / 20))
    assert risks.mean() == pytest.approx(LATER.y.mean(), abs=0.03)
    rare = choose(card, prevalence=0.05)
    weights = np.where(LATER.y, 0.05 / LATER.y.mean(), 0.95 / (1 - LATER.y.mean()))
    odds = 50 * 2 ** ((rare.rule.decide(LATER).scores - 600) / 20)
    assert np.average(1 / (1 + odds), weights=weights) == pytest.approx(0.05, abs=0.01)


def test_a_card_of_noise_is_not_flattered():
    rng = np.random.default_rng(0)
    aucs = []
    for _ in range(4):
        table = pd.DataFrame(rng.normal(size=(1500, 15))).add_prefix("x")
        table["y"] = rng.random(1500) < 1 / (1 + np.exp(-0.3 * table.x0))
        card = fit(table, "y", points=True)
        aucs.append([card.auc, roc(table.y, table.x0).auc, card.in_sample_auc])
    held_out, of_the_true_risk, in_sample = np.mean(aucs, axis=0)
    assert held_out < of_the_true_risk < in_sample


def recalculated(path):
    (copy,) = recalculate([path], path.parent / "recalculated")
    return openpyxl.load_workbook(copy, data_only=True)


RECIPES = {
    "guarantee": ("specificity", {"at_least": {"sensitivity": 0.8}, "confidence": 0.9}),
    "grey zone": (None, {"rule_out": {"sensitivity": 0.9}, "rule_in": {"specificity": 0.9}}),
    "segments": ("f1", {"per": "plan"}),
    "amounts": (Cost(fp=3000, fn="debt"), {}),
}


@pytest.mark.parametrize("card", ["short", "lenders"])
@pytest.mark.parametrize("name", RECIPES)
def test_every_kind_of_rule_works_on_a_card_and_is_live_in_the_workbook(card, name, tmp_path):
    goal, options = RECIPES[name]
    study = Study(choose(CARDS[card], goal, **options), by="plan", test=LATER, period="month")
    study.rule.save(tmp_path / "rule.json")
    rule = Rule.load(tmp_path / "rule.json")
    assert study.on_test.tp == ((rule.decide(LATER).decision == "yes") & LATER.y).sum()
    assert rule.check(LATER).verdict != "broken"
    for suffix in ("html", "docx", "xlsx"):
        study.report(tmp_path / f"card.{suffix}")
    row = {"age": 85, "dose": None, "plan": " BASIC", "debt": 9000.0, "noise": 0.5}
    book = openpyxl.load_workbook(tmp_path / "card.xlsx")
    for name_cell, value_cell, *_ in book["Try the card"].iter_rows():
        if name_cell.value in row:
            value_cell.value = row[name_cell.value]
    book.save(tmp_path / "typed.xlsx")
    lines = {
        str(each[0]).split()[0].strip(","): each[2]
        for each in recalculated(tmp_path / "typed.xlsx")["Try the card"].values
    }
    decided = rule.decide(row)
    assert (lines["Total"], lines["Risk"]) == (
        decided.scores[0],
        pytest.approx(CARDS[card].predict(pd.DataFrame([row]))[0]),
    )
    assert lines["Decision"] == {"yes": "flagged", "no": "not flagged", "review": "review"}[decided.decision[0]]


def test_a_card_takes_follow_up_time_added_value_and_a_comparison():
    cohort = pd.read_csv(ROOT / "examples/cohort.csv")
    card = fit(cohort, "relapsed", time="years", horizon=5, max_points=20, added_value="marker")
    choice = choose(card, at_most={"flagged": 200})
    assert choice.confusion.flagged == choice.rule.decide(cohort).flagged.sum() <= 200
    assert choice.to_dict()["added_value"]["is_useful"]
    assert compare({"card": CARDS["lenders"], "model": MODEL}).curves["card"].auc == pytest.approx(CARDS["lenders"].auc)


@pytest.mark.parametrize("fitted", [MODEL, card_of(TABLE), *CARDS.values()], ids=["curved", "plain", *CARDS])
def test_the_contributions_add_up_to_the_score(fitted):
    rule = choose(fitted).rule
    rows = InMemory(rule._columns(LATER))
    total = np.sum(Reasons(rule.terms, 1).contributions(rows), axis=0) * (-1 if fitted is CARDS["lenders"] else 1)
    scores = rule.decide(LATER).scores
    typical = (scores if hasattr(fitted, "points") else np.log(scores / (1 - scores))) - total
    assert np.ptp(typical) < 1e-9


def test_reasons_are_the_columns_that_raise_the_risk_most_in_every_interface(tmp_path):
    rule, rows = choose(MODEL).rule, LATER[:300]
    applied = rule.apply(rows, reasons=2)
    median = TABLE.age.quantile(0.5, "lower")
    for place in np.flatnonzero(rows.age > 87):
        assert applied.reason_1[place] in (
            f"age is {rows.age[place]} (typical: {median})",
            "debt is -999 (typical: 3003)",
        )
    assert (
        applied.reason_1[(rows.plan == "basic") & rows.age.between(45, 60) & (rows.dose < 0.5) & (rows.debt > 0)]
        == "plan is basic"
    ).all()
    assert not applied.reason_1.str.contains("plan is top").any()
    expected = [[each for each in row if isinstance(each, str)] for row in applied[["reason_1", "reason_2"]].to_numpy()]
    rule.save(tmp_path / "rule.json")
    rows.to_csv(tmp_path / "rows.csv", index=False)
    main(
        [
            "apply",
            *(str(tmp_path / each) for each in ("rule.json", "rows.csv")),
            "-o",
            str(tmp_path / "out.csv"),
            "--reasons",
            "2",
        ]
    )
    frames = [pl.read_csv(tmp_path / "out.csv"), rule.apply(duckdb.from_df(rows), reasons=2).pl()]
    for frame in (*frames, rule.apply(pl.from_pandas(rows).lazy(), reasons=2).collect()):
        assert [list(filter(None, row)) for row in frame.select("reason_1", "reason_2").rows()] == expected
    assert [rule.decide(row, reasons=2).reasons[0] for row in rows[:20].to_dict("records")] == expected[:20]


def test_an_effect_has_reasons_and_a_bare_score_has_none():
    trial = pd.read_csv(ROOT / "examples/trial.csv").rename(columns={"support_calls": "=calls"})
    rule = choose(fit(trial, "churned", ignore=["score"], treated="called"), Value(outcome=-234, action=-60)).rule
    applied = rule.apply(trial, reasons=1)
    assert applied.reason_1[applied.flagged == 1].str.startswith("'=calls' is").mean() > 0.9
    with pytest.raises(CutwiseError, match="only reads a score"):
        choose(roc("y", "age", data=TABLE)).rule.apply(TABLE, reasons=1)


def test_the_table_of_a_short_scale_has_the_risk_and_likelihood_ratio_at_each_value(tmp_path, capsys):
    table = LATER.assign(points=CARDS["short"].points(LATER))[["y", "points"]]
    table.to_csv(tmp_path / "points.csv", index=False)
    main(["table", str(tmp_path / "points.csv"), "--json"])
    found = json.loads(capsys.readouterr().out)["values"]
    for each, (value, own) in zip(found, table.groupby("points").y, strict=True):
        assert (each["value"], each["rows"], each["positives"]) == (value, len(own), own.sum())
        assert (each["risk"]["low"], each["risk"]["high"]) == pytest.approx(
            proportion_confint(own.sum(), len(own), method="wilson")
        )
        assert each["likelihood_ratio"]["value"] == pytest.approx(
            own.sum() / table.y.sum() / ((~own).sum() / (~table.y).sum())
        )
    assert strata(roc(LATER.y, LATER.noise)) == ()


def test_a_short_scale_keeps_its_order_on_a_card():
    rng = np.random.default_rng(5)
    late = rng.choice(9, 6000, p=[0.5, 0.2, 0.2, 0.05, 0.02, 0.01, 0.01, 0.005, 0.005])
    table = pd.DataFrame({"late": late, "y": rng.random(6000) < np.array([0.12, 0.12, 0.7, *[0.6] * 6])[late]})
    points = fit(table, "y", max_points=10).points(pd.DataFrame({"late": range(12)}))
    assert points[2:].min() > points[:2].max() + 5


def test_the_live_card_marks_values_that_it_does_not_know(tmp_path):
    choose(CARDS["full"]).report(tmp_path / "card.xlsx")
    book, typed = openpyxl.load_workbook(tmp_path / "card.xlsx"), {"plan": "basci", "age": "85 years", "dose": 0.5}
    for name_cell, value_cell, *_ in book["Try the card"].iter_rows():
        if name_cell.value in typed:
            value_cell.value = typed[name_cell.value]
    book.save(tmp_path / "typed.xlsx")
    marked = {each[0] for each in recalculated(tmp_path / "typed.xlsx")["Try the card"].values if each[3]}
    assert marked == {"plan", "age"}


def test_the_added_values_decision_curves_are_for_the_stated_prevalence():
    record = choose(card_of(TABLE, added_value="dose"), prevalence=0.05).to_dict()["added_value"]
    for curve in (record["decision_curve"], record["base_decision_curve"]):
        threshold = curve["thresholds"][0]
        assert curve["flag_everybody"][0] == pytest.approx(0.05 - 0.95 * threshold / (1 - threshold))
