"""Outcomes that take time: the weights for censoring, the counts of people, and every kind of rule."""

import json

import docx
import duckdb
import numpy as np
import pandas as pd
import pytest
from statsmodels.duration.survfunc import SurvfuncRight

from cutwise import Cost, CutwiseError, Rule, Study, Value, choose, compare, fit, gains, read, roc
from cutwise.cli import main

TIMED = {"time": "t", "horizon": 4}


def cohort(seed, rows=900):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"s": rng.normal(size=rows).round(2), "z": rng.normal(size=rows).round(2)})
    event, last_seen = np.ceil(10 * rng.exponential(6 / np.exp(table.s))) / 10, rng.integers(5, 80, rows) / 10
    table = table.assign(t=np.minimum(event, last_seen), y=event <= last_seen, size=rng.uniform(2, 12, rows).round(1))
    return table.assign(group=rng.choice(["a", "b"], rows), year=rng.integers(2020, 2023, rows))


def brute_weights(table, horizon):
    """One over the chance of being still followed, by the definition: a product over the earlier censorings."""

    def still_followed(time):
        chance = 1.0
        for at in np.unique(table.t[~table.y & (table.t < time)]):
            censored = (~table.y & (table.t == at)).sum()
            chance *= 1 - censored / (censored + (table.t > at).sum())
        return chance

    is_known = table.y | (table.t >= horizon)
    chances = {time: still_followed(time) for time in np.unique(table.t.clip(upper=horizon))}
    return is_known / table.t.clip(upper=horizon).map(chances)


TABLE, LATER = cohort(0), cohort(1, 1500)
WEIGHTS, IS_POSITIVE = brute_weights(TABLE, 4), TABLE.y & (TABLE.t <= 4)
CURVE = roc("y", "s", data=TABLE, **TIMED)
FIT = fit(TABLE, "y", period="year", **TIMED)


@pytest.mark.parametrize("name", ["gbsg.csv", "rotterdam.csv"])
def test_the_figures_are_those_of_risk_regression(shared, name):
    known = json.loads((shared / "data/follow_up/reference.json").read_text())[name]
    table = read(shared / "data/follow_up" / name)
    curve = roc(known["label"], known["score"], data=table, time=known["time"], horizon=known["horizon"])
    found = choose(curve, cutoff=known["cutoff"]).to_dict()
    assert found["auc"]["value"] == pytest.approx(known["auc"], abs=1e-9)
    assert found["auc"]["std_error"] == pytest.approx(known["std_error"], rel=0.02)
    for figure in ("sensitivity", "specificity", "precision"):
        assert found["choice"][figure] == pytest.approx(known[figure], abs=1e-9)


def test_arrays_counts_engines_and_dates_give_the_same_curve():
    summary = TABLE[["y", "s", "t"]].value_counts().reset_index()
    start = pd.Timestamp("2020-01-13") + pd.to_timedelta(np.arange(len(TABLE)), "D")
    dated = TABLE.assign(start=start, end=(start + pd.to_timedelta((10 * TABLE.t).round(), "D")))
    written = dated.assign(start=start.strftime("%d/%m/%Y"), end=dated.end.dt.strftime("%d/%m/%Y"))
    curves = [
        CURVE,
        roc(TABLE.y, TABLE.s, time=TABLE.t, horizon=4),
        roc("y", "s", data=summary, counts="count", **TIMED),
        roc("y", "s", data=duckdb.from_df(TABLE), **TIMED),
        *(roc("y", "s", data=each, time=["start", "end"], horizon=40) for each in (dated, written)),
    ]
    flagged = TABLE.s >= 0.5
    for at in (each.at(0.5) for each in curves):
        assert (at.tp, at.fp) == pytest.approx([WEIGHTS[flagged & each].sum() for each in (IS_POSITIVE, ~IS_POSITIVE)])
        assert at.flagged == flagged.sum()


def test_blank_ends_need_the_date_of_the_data():
    start = pd.Timestamp("2025-01-01") - pd.to_timedelta(np.where(TABLE.y, 100, (10 * TABLE.t).round()), "D")
    end = (start + pd.to_timedelta((10 * TABLE.t).round(), "D")).where(TABLE.y)
    table = TABLE.assign(start=start, end=end)
    with pytest.raises(CutwiseError, match="add the date of the data"):
        roc("y", "s", data=table, time=["start", "end"], horizon=40, missing="drop")
    assert roc("y", "s", data=table, time=["start", "end", "2025-01-01"], horizon=40).auc == pytest.approx(CURVE.auc)


def test_a_horizon_that_too_few_reach_names_the_longest_that_would_do():
    with pytest.raises(CutwiseError, match="longest horizon that would do") as caught:
        roc("y", "s", data=TABLE, time="t", horizon=9)
    longest = float(str(caught.value).split()[-1].rstrip("."))
    assert roc("y", "s", data=TABLE, time="t", horizon=longest).has_both_classes
    with pytest.raises(CutwiseError):
        roc("y", "s", data=TABLE, time="t", horizon=longest + 0.1)


RECIPES = {
    "balance": (None, {}),
    "capacity": ("sensitivity", {"at_most": {"flagged": 200}}),
    "guarantee": ("specificity", {"at_least": {"sensitivity": 0.7}, "confidence": 0.9}),
    "precision": ("sensitivity", {"at_least": {"precision": 0.6}, "confidence": 0.9}),
    "smooth": ("youden", {"smooth": True}),
    "step": ("f1", {"step": 0.1}),
    "grey zone": (None, {"rule_out": {"sensitivity": 0.9}, "rule_in": {"specificity": 0.9}}),
    "reviews": (Cost(fp=2, fn=5, review=0.5), {"at_most": {"reviewed": 150}}),
    "segments": ("sensitivity", {"per": "group", "at_most": {"flagged": 200}}),
    "even": (None, {"per": "group", "equal": "sensitivity"}),
    "amounts": (Cost(fp=3, fn="size"), {"at_most": {"flagged": 300}}),
}


@pytest.mark.parametrize("curve", [CURVE, FIT], ids=["score", "model"])
@pytest.mark.parametrize("name", RECIPES)
def test_every_kind_of_rule_counts_people_and_remembers_its_horizon(curve, name, tmp_path):
    goal, options = RECIPES[name]
    study = Study(choose(curve, goal, data=TABLE, **options), by="group", test=LATER, period="year")
    study.rule.save(tmp_path / "rule.json")
    rule, record = Rule.load(tmp_path / "rule.json"), study.to_dict()
    decided = rule.decide(TABLE).decision
    assert record["choice"]["flagged"] == (decided == "yes").sum() <= options.get("at_most", {}).get("flagged", 900)
    assert record["choice"]["reviewed"] == (decided == "review").sum() <= 900 - 750 * (name == "reviews")
    assert sum(each["flagged"] for each in record["segments"]) == record["choice"]["flagged"]
    is_by_segment = any(each.column == "group" for each in rule.terms.policy.features)
    strata = [rows for _, rows in LATER.groupby("group")] if is_by_segment else [LATER]
    weights = pd.concat(brute_weights(rows, 4) for rows in strata).sort_index() * (LATER.y & (LATER.t <= 4))
    is_found = rule.decide(LATER).decision != "no"
    checked = rule.check(LATER, period="year", by="group")
    assert checked.confusion.sensitivity == pytest.approx(weights[is_found].sum() / weights.sum())
    assert study.on_test.passed.sensitivity == pytest.approx(checked.confusion.sensitivity, abs=1e-3)
    assert checked.verdict != "broken"
    assert "t" not in rule.inputs
    assert "Kaplan-Meier curves" in (tmp_path / "r.html", study.report(tmp_path / "r.html"))[0].read_text()


def test_the_survival_curves_are_those_of_statsmodels():
    high, _ = choose(CURVE, cutoff=0.5).here.survival
    rows = TABLE[TABLE.s >= 0.5]
    peer = SurvfuncRight(rows.t, rows.y)
    assert high.event_free[np.searchsorted(high.times, peer.surv_times)] == pytest.approx(peer.surv_prob)
    assert list(high.at_risk) == [(rows.t >= each).sum() for each in high.marks]


def test_a_recent_period_has_no_verdict_until_it_reaches_the_horizon():
    is_cut = (LATER.year == 2022) & (LATER.t > 2)
    young = LATER.assign(t=LATER.t.mask(is_cut, 2), y=LATER.y & ~is_cut)
    checked = choose(CURVE).rule.check(young, period="year")
    assert [each.verdict is None for each in checked.periods] == [False, False, True]
    with pytest.raises(CutwiseError, match="needs follow-up times"):
        choose(CURVE).rule.check(LATER.drop(columns="t"))


def test_censoring_that_follows_the_score_is_pointed_out():
    is_cut = (TABLE.s > 0) & (TABLE.z > 0) & (TABLE.t > 1)
    biased = TABLE.assign(t=TABLE.t.mask(is_cut, 1), y=TABLE.y & ~is_cut)
    codes = [[note.code for note in choose(roc("y", "s", data=each, **TIMED)).notes] for each in (TABLE, biased)]
    assert ["censoring_differs" in each for each in codes] == [False, True]


def test_comparisons_gains_and_experiments_take_follow_up():
    assert compare("y", ["s", "z"], data=TABLE, **TIMED).curves["s"].auc == pytest.approx(CURVE.auc)
    own = TABLE[TABLE.group == "a"]
    assert compare("y", "s", by="group", data=TABLE, **TIMED).curves["a"].auc == roc("y", "s", data=own, **TIMED).auc
    assert sum(band.rows for band in gains(CURVE).bands) == len(TABLE)
    trial = choose(roc("y", "s", data=TABLE, treated="group=a", **TIMED), Value(outcome=-9, action=-1), cutoff=0)
    assert trial.here.flagged == (TABLE.s >= 0).sum()


def test_the_paper_has_the_real_counts_and_its_references(tmp_path, capsys):
    TABLE.to_csv(tmp_path / "cohort.csv", index=False)
    options = f"--label y --score s --time t --horizon 4 --cutoff 0.5 --report {tmp_path / 'paper.docx'}"
    assert main(["choose", str(tmp_path / "cohort.csv"), *options.split()]) == 0
    paper, flagged = docx.Document(tmp_path / "paper.docx"), TABLE.s >= 0.5
    counts = [(flagged & each).sum() for each in (IS_POSITIVE, ~IS_POSITIVE & (WEIGHTS > 0), WEIGHTS == 0, True)]
    assert [cell.text for cell in paper.tables[0].rows[1].cells] == ["Test positive", *map(str, counts)]
    assert any(each.text.startswith("Kaplan EL") for each in paper.paragraphs)
    assert f"{(WEIGHTS == 0).sum()} are unknown" in " ".join(capsys.readouterr().out.split())


def unevenly_followed(rows=6000):
    """Both groups have the same risk, but b's follow-up ends far sooner."""
    rng = np.random.default_rng(3)
    table = pd.DataFrame({"s": rng.normal(size=rows).round(2), "group": rng.choice(["a", "b"], rows)})
    event = np.ceil(10 * rng.exponential(4 / np.exp(table.s))) / 10
    last_seen = np.where(table.group == "a", 9, rng.integers(5, 50, rows) / 10)
    return table.assign(t=np.minimum(event, last_seen), y=event <= last_seen), event <= 4


def test_a_rule_by_segment_weighs_each_segment_for_its_own_censoring():
    table, truth = unevenly_followed()
    choice = choose(roc("y", "s", data=table, **TIMED), "accuracy", per="group", data=table)
    assert choice.cutoffs["a"] == pytest.approx(choice.cutoffs["b"], abs=0.3)
    accuracy = np.mean(choice.rule.decide(table).flagged == truth)
    assert choice.confusion.accuracy == pytest.approx(accuracy, abs=0.015)
    assert choice.rule.check(table).confusion.accuracy == pytest.approx(choice.confusion.accuracy)


def test_a_segment_that_has_not_reached_the_horizon_has_no_figures():
    recent = cohort(4, 200).query("t < 2").assign(group="new")
    table = pd.concat([TABLE.assign(s=TABLE.s + 2 * (TABLE.group == "b")), recent], ignore_index=True)
    choice = choose(roc("y", "s", data=table, **TIMED), per="group", data=table)
    assert choice.cutoffs["new"] == choice.policy.common
    assert [each.sensitivity is None for each in choice.segments] == [False, False, True]
    assert "n/a" in choice.text()


def test_a_column_that_predicts_the_censoring_is_no_feature():
    table, _ = unevenly_followed()
    assert fit(table, "y", **TIMED).model.inputs == ["s"]
    assert "group" in fit(table, "y", categories=["group"], **TIMED).model.inputs
    with pytest.raises(CutwiseError, match="follow-up ends sooner"):
        fit(table, "y", added_value="group", **TIMED)


def test_events_without_a_date_are_not_dated_at_the_last_day():
    start = pd.Timestamp("2024-01-01")
    ends = (start + pd.to_timedelta(TABLE.t * 10, "D")).where(TABLE.y & (TABLE.index % 4 > 0))
    with pytest.raises(CutwiseError, match="needs the time of that event"):
        roc("y", "s", data=TABLE.assign(a=start, b=ends), time=["a", "b", "2024-06-30"], horizon=40, missing="drop")


def test_a_rule_is_checked_only_at_its_own_horizon():
    rule = choose(CURVE).rule
    with pytest.raises(CutwiseError, match="chosen for a horizon of 4"):
        rule.check(LATER, horizon=2)
    in_months = rule.check(LATER.assign(months=12 * LATER.t), time="months", horizon=48)
    assert in_months.confusion.tp == pytest.approx(rule.check(LATER).confusion.tp)
