"""Whom to act on, by an experiment: the cut-off, the gain, the model of the effect, and the rule at work."""

import json
import sqlite3

import duckdb
import numpy as np
import pandas as pd
import pytest

from cutwise import Cost, CutwiseError, Rule, Study, Value, choose, fit, roc
from cutwise.cli import main

SALES, CHURN = Value(outcome=10, action=-1), Value(outcome=-10, action=-1)


def true_effect(table):
    return np.where(table.a > 0.3, 0.3, 0)


def experiment(seed, rows=4000, share=0.5):
    """The action raises the outcome only where a is high, although b is what makes the outcome likely."""
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"a": rng.normal(size=rows).round(2), "b": rng.normal(size=rows).round(2)})
    table = table.assign(t=rng.random(rows) < share, size=rng.uniform(2, 18, rows).round(1))
    table = table.assign(region=rng.choice(["north", "south"], rows), month=rng.integers(1, 5, rows))
    return table.assign(y=rng.random(rows) < 0.5 / (1 + np.exp(-2 * table.b)) + table.t * true_effect(table))


def recounted(table, flagged, outcome=10, action=-1):
    rows = table.assign(worth=table.y * outcome)[np.asarray(flagged, bool)]
    return len(rows) * (rows.worth[rows.t].mean() - rows.worth[~rows.t].mean() + action)


TABLE, LATER = experiment(0), experiment(1, 20_000)
CURVE = roc("y", "a", data=TABLE, treated="t")
FIT = fit(TABLE, "y", treated="t", period="month")


@pytest.mark.parametrize("most", [None, 500])
def test_the_cutoff_has_the_highest_measured_gain(most):
    table = experiment(2, 2000, share=0.7)
    choice = choose(roc(table.y, table.a, treated=table.t), SALES, at_most=most and {"flagged": most})
    gains = [
        recounted(table, flagged)
        for flagged in (table.a >= each for each in table.a.unique())
        if min(table.t[flagged].sum(), (~table.t[flagged]).sum()) >= 20 and flagged.sum() <= (most or len(table))
    ]
    assert choice.here.money.value == pytest.approx(max(gains))
    assert recounted(table, choice.rule.decide(table).flagged) == pytest.approx(max(gains))


def test_a_dear_action_is_for_nobody_and_a_sure_one_for_everyone(tmp_path):
    assert not choose(CURVE, Value(outcome=10, action=-5)).rule.decide(LATER).flagged.any()
    table = TABLE.assign(y=TABLE.t | (TABLE.b > 1))
    choose(roc("y", "a", data=table, treated="t"), SALES).rule.save(tmp_path / "rule.json")
    assert Rule.load(tmp_path / "rule.json").decide([-1e9, 0, 1e9]).flagged.all()


def test_the_model_finds_whom_the_action_moves_and_beats_acting_by_risk():
    choice, truth = choose(FIT, SALES), 10 * true_effect(LATER) - 1
    assert truth[choice.rule.decide(LATER).flagged].sum() > 0.85 * truth.clip(0).sum()
    assert next(iter(FIT.modifiers)) == "a"
    assert min(choice.over_risk.low, choice.over_everyone.low) > 0
    assert choice.expected.low < truth[choice.rule.decide(LATER).flagged].sum() / 5 < choice.expected.high


def test_an_outcome_to_prevent_gives_the_same_rule_mirrored():
    table = TABLE.assign(y=~TABLE.y)
    choice = choose(fit(table, "y", treated="t", period="month"), Cost(outcome=10, action=1))
    assert (choice.rule.decide(LATER).flagged == choose(FIT, SALES).rule.decide(LATER).flagged).mean() > 0.97
    assert "effect <= -0.1" in choice.condition or "effect <= -0.09" in choice.condition


def test_a_useless_score_is_not_expected_to_gain_what_it_seems_to():
    choices = []
    for seed in range(20):
        table = experiment(seed, 1500)
        table = table.assign(y=np.random.default_rng(seed + 99).random(1500) < 0.3 + 0.1 * table.t)
        choices.append(choose(roc(table.y, table.a, treated=table.t), SALES))
    assert np.mean([each.expected.value for each in choices]) < 0.7 * np.mean(
        [each.here.money.value for each in choices]
    )
    assert sum(each.expected.low > 0 for each in choices) <= 2


def test_the_interval_of_a_given_cutoff_covers_with_repeated_subjects():
    covered = 0
    for seed in range(100):
        table = experiment(seed, 300).assign(who=range(300))
        repeated = pd.concat([table] * 4)
        gain = choose(roc("y", "a", data=repeated, treated="t", cluster="who"), SALES, cutoff=0.31).here
        covered += gain.money.low <= 2 * gain.flagged <= gain.money.high
    assert covered >= 90


OPTIONS = {
    "plain": (SALES, {}),
    "capacity": (SALES, {"at_most": {"flagged": 400}}),
    "share": (SALES, {"at_least": {"flag_rate": 0.8}}),
    "step": (SALES, {"step": 0.05}),
    "given": (SALES, {"cutoff": 0.2}),
    "per": (SALES, {"per": "region", "at_most": {"flagged": 900}}),
    "amounts": (Value(outcome="size", action=-1), {}),
    "amounts and capacity": (Value(outcome="size", action=-1), {"at_most": {"flagged": 300}}),
}


@pytest.mark.parametrize("curve", [CURVE, FIT], ids=["score", "model"])
@pytest.mark.parametrize("name", OPTIONS)
def test_what_is_printed_is_what_the_saved_rule_does(curve, name, tmp_path):
    (values, options), path = OPTIONS[name], tmp_path / "rule.json"
    study = Study(choose(curve, values, **options), by="region", test=LATER, period="month")
    study.rule.save(path)
    rule, record = Rule.load(path), study.to_dict()
    for table, found in ((TABLE, record["choice"]), (LATER, record["test"])):
        flagged = rule.apply(table).flagged.to_numpy(bool)
        assert found["flagged"] == flagged.sum()
        worth = table["size"] if values.columns else 10
        assert found["money"]["value"] == pytest.approx(recounted(table, flagged, worth))
    assert record["choice"]["flagged"] <= options.get("at_most", {}).get("flagged", 4000)
    assert record["choice"]["flagged"] >= 4000 * options.get("at_least", {}).get("flag_rate", 0)
    assert sum(each["flagged"] for each in record["segments"]) == record["choice"]["flagged"]
    assert [each["name"] for each in record["backtest"]["trials"]] == ["2", "3", "4"]
    assert study.text(verbose=True).startswith("Act on")
    with sqlite3.connect(":memory:") as database:
        TABLE.to_sql("rows", database)
        in_sqlite = [each for (each,) in database.execute(f"SELECT {rule.sql('sqlite')} FROM rows")]
    database.close()
    in_duckdb = rule.apply(duckdb.from_df(TABLE)).df().flagged.tolist()
    assert in_sqlite == in_duckdb == rule.apply(TABLE).flagged.tolist()


def test_counts_and_the_order_of_the_rows_change_nothing():
    table = TABLE.assign(a=TABLE.a.round(1))[["y", "t", "a"]]
    summary = table.value_counts().reset_index()
    own, *others = (
        choose(roc("y", "a", data=each, treated="t", counts=counts), SALES)
        for each, counts in ((table, None), (table[::-1], None), (summary, "count"))
    )
    for other in others:
        assert (other.cutoff, other.here.money.low) == (own.cutoff, pytest.approx(own.here.money.low))
        assert other.expected.value == pytest.approx(own.expected.value, rel=0.02)


@pytest.mark.parametrize("is_fitted", [False, True])
def test_a_treatment_that_was_not_random_is_said_first_and_promises_nothing(is_fitted):
    table = TABLE.assign(t=np.random.default_rng(0).random(len(TABLE)) < 0.35 + 0.3 * (TABLE.a > 0))
    choice = choose(fit(table, "y", treated="t") if is_fitted else roc("y", "a", data=table, treated="t"), SALES)
    assert "not random: the treated rows differ from the controls in 'a'" in " ".join(choice.text().split()[:30])
    assert (choice.expected, choice.to_dict()["choice"]["money"], choice.rule.terms.promises) == (None, None, ())


def test_a_third_group_is_never_taken_for_controls():
    table = TABLE.assign(group=np.where(TABLE.t, "mail", np.where(TABLE.region == "north", "call", "none")))
    with pytest.raises(CutwiseError, match="more than two groups"):
        roc("y", "a", data=table, treated="group=mail")
    choice = choose(roc("y", "a", data=table, treated="group=mail vs none"), SALES, cutoff=0)
    kept = table[table.group != "call"]
    assert choice.here.money.value == pytest.approx(recounted(kept, kept.a >= 0))


def test_the_check_judges_the_gain_of_each_action():
    rule = choose(FIT, SALES).rule
    assert rule.check(LATER).verdict is None
    found = rule.check(LATER, treated="t", tolerance=0.3)
    flagged = rule.decide(LATER).flagged
    assert (found.verdict, found.findings[0].observed) == (
        "holds",
        pytest.approx(recounted(LATER, flagged) / sum(flagged)),
    )
    stopped = LATER.assign(y=np.where(LATER.month == 4, LATER.b > 0.5, LATER.y))
    by_month = rule.check(stopped, treated="t", period="month")
    assert [each.name for each in by_month.periods if each.verdict == "broken"] == ["4"]


def test_a_list_with_a_holdout_is_an_experiment_on_its_flagged_rows(tmp_path, capsys):
    listed = choose(fit(TABLE[["y", "a", "b"]], "y")).rule.apply(LATER[["a", "b"]], holdout=0.3)
    listed["y"] = np.random.default_rng(0).random(len(listed)) < 0.3 + listed.act.to_numpy(int) * true_effect(listed)
    listed.to_csv(tmp_path / "list.csv", index=False)
    main(
        [
            "fit",
            str(tmp_path / "list.csv"),
            "--label",
            "y",
            "--treated",
            "act",
            "--value",
            "outcome=10,action=-1",
            "--json",
        ]
    )
    found = json.loads(capsys.readouterr().out)
    assert (found["rows"]["used"], found["seems_random"]) == (listed.flagged.sum(), True)
    assert [each["name"] for each in found["model"]["columns"]] == ["a", "b"]
    assert roc("y", "a", data=listed).subject.rows == (listed.act == 0).sum()


@pytest.mark.parametrize(
    ("curve", "goal", "options", "message"),
    [
        (CURVE, None, {}, "say what an outcome and an action are worth"),
        (CURVE, Value(tp=9, fp=-1), {}, "say what an outcome and an action are worth"),
        (CURVE, SALES, {"at_least": {"sensitivity": 0.8}}, "judged by what the action gains"),
        (roc("y", "a", data=TABLE), SALES, {}, "need an experiment"),
    ],
)
def test_what_does_not_suit_an_experiment_is_refused(curve, goal, options, message):
    with pytest.raises(CutwiseError, match=message):
        choose(curve, goal, **options)


def test_a_check_and_a_test_file_notice_a_draw_that_followed_a_feature():
    rng, choice = np.random.default_rng(7), choose(FIT, SALES)
    chosen = LATER.assign(t=rng.random(len(LATER)) < np.where(LATER.b > 0, 0.8, 0.2))
    assert choice.rule.check(LATER, treated="t").campaign.seems_random
    assert not choice.rule.check(chosen, treated="t").campaign.seems_random
    with pytest.raises(CutwiseError, match="not random"):
        choice.tested(chosen)


def test_no_row_is_flagged_whose_effect_does_not_pay():
    table = TABLE.assign(a=np.where(TABLE.a > 0.3, 1, 0))[["a", "t", "y"]]
    assert choose(fit(table, "y", treated="t"), SALES).cutoff >= 0.1


def test_amounts_and_scores_the_wrong_way_round_are_questioned():
    def codes(curve, value):
        return {note.code for note in choose(curve, value).notes}

    assert not codes(CURVE, SALES)
    assert "action_earns" in codes(CURVE, Value(outcome=10, action=1))
    assert "action_does_harm" in codes(CURVE, CHURN)
    assert "other_end_gains" in codes(roc(LATER.y, -LATER.a, treated=LATER.t), SALES)


def test_a_column_that_only_positives_have_is_questioned():
    table = TABLE.assign(spent=TABLE["size"] * (TABLE.y & (TABLE["size"] > 16)))
    (note,) = (each for each in choose(fit(table, "y", treated="t"), SALES).notes if each.code == "only_in_positives")
    assert note.fields["features"] == ["spent"]


def test_a_blank_does_not_hide_a_column_that_only_positives_have():
    table = TABLE.assign(spent=(TABLE["size"] * (TABLE.y & (TABLE["size"] > 16))).mask(TABLE.index == 0))
    (note,) = (each for each in fit(table, "y").notes if each.code == "only_in_positives")
    assert note.fields["features"] == ["spent"]


def test_a_check_refuses_labels_that_are_apart_from_the_experiment():
    with pytest.raises(CutwiseError, match="Join them"):
        choose(CURVE, SALES).rule.check(LATER.drop(columns="y"), LATER.y, treated="t")


def test_the_study_of_an_experiment_takes_none_for_no_segments():
    study = Study(choose(CURVE, SALES), by=None, test=LATER)
    assert study.on_test.money.value == pytest.approx(recounted(LATER, study.rule.decide(LATER).flagged))
