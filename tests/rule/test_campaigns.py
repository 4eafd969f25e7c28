"""What a check advises, control groups, and the effect of an action."""

import shlex

import numpy as np
import polars as pl
import pytest

from cutwise import Cost, CutwiseError, Rule, Value, backtest, choose, read, roc
from cutwise.cli import main


def rows(seed, count=4000, shift=1.5):
    rng = np.random.default_rng(seed)
    labels = rng.random(count) < 0.2
    names = [f"c{seed}-{each}" for each in range(count)]
    return pl.DataFrame({"who": names, "y": labels, "s": (rng.normal(size=count) + shift * labels).round(3)})


def months(changes, count=600):
    parts = (rows(at + 10, count).with_columns(pl.col("s") + by, month=at + 1) for at, by in enumerate(changes))
    return pl.concat(parts)


def after_calls(listed, acted, kept=0.4):
    stays = pl.Series(np.random.default_rng(0).random(len(listed)) < kept)
    return listed.with_columns(y=pl.col("y") & ~(acted & stays))


CURVE, LATER = roc("y", "s", data=rows(0)), rows(1, 10_000)
RULE, FOR_VALUE = choose(CURVE).rule, choose(CURVE, Value(tp=174, fp=-60)).rule


def test_only_the_bad_periods_are_named():
    found = RULE.check(months([0, 0, -3, 0, 0, 0]), period="month")
    assert [each.name for each in found.periods if each.verdict == "broken"] == ["3"]
    assert found.verdict != "broken"
    assert "Earlier, the rule was broken in 3." in found.text()


def test_a_lasting_fall_is_found_from_the_periods_together():
    table = months([0, 0, 0, -0.55, -0.55, -0.55], 350)
    found = RULE.check(table, period="month")
    assert (found.verdict, found.broken_since, found.sentence) == ("broken", "4", "The rule is broken in 4 to 6.")


def test_a_figure_past_its_alert_level_never_holds():
    checks = [RULE.check(rows(seed, 1500)) for seed in range(20, 50)]
    past = [each for each in checks if any(finding.observed < finding.limit for finding in each.findings)]
    assert past
    assert all(each.verdict != "holds" for each in past)
    assert all("chance cannot yet be ruled out" in each.sentence for each in past if each.verdict == "too early")


def test_a_period_surely_below_a_guaranteed_minimum_is_broken():
    rule = choose(CURVE, "specificity", at_least={"sensitivity": 0.8}, confidence=0.95).rule
    found = rule.check(months([0, -0.15], 60_000), period="month")
    assert 0.78 < found.periods[1].findings[0].observed < 0.795
    assert found.verdict == "broken"


def test_the_advice_tells_a_moved_score_from_a_decayed_one(tmp_path, monkeypatch):
    rule = choose(CURVE, Cost(fp=1, fn=4), at_least={"sensitivity": 0.7}).rule
    moved = LATER.with_columns(pl.col("s") - 1)
    assert rule.check(rows(1, shift=0.5)).next_step.startswith("Refit")
    advice = rule.check(moved).next_step
    assert advice.startswith("Choose the cut-off again")
    monkeypatch.chdir(tmp_path)
    moved.write_csv("FILE")
    assert main([*shlex.split(advice.partition("cutwise ")[2]), "--save", "again.json"]) == 0
    again = Rule.load("again.json")
    assert again.terms.goal == rule.terms.goal
    assert again.cutoff == pytest.approx(rule.cutoff - 1, abs=0.25)


def test_a_rules_own_rows_are_known_and_the_counts_are_real():
    assert (RULE.check(rows(0)).are_own_rows, RULE.check(rows(2)).are_own_rows) == (True, False)
    weighted = LATER.with_columns(w=pl.int_range(pl.len()) % 7 + 1.0)
    assert [each.cases for each in RULE.check(weighted, weights="w").findings] == [
        LATER["y"].sum(),
        (~LATER["y"]).sum(),
    ]


@pytest.mark.parametrize("declined", ["absent", "blank"])
@pytest.mark.parametrize(("shift", "verdict"), [(1.5, "holds"), (0.7, "broken")])
def test_a_lender_is_judged_on_the_approved(declined, shift, verdict):
    table, is_approved = rows(3, 20_000, shift), pl.col("s") < RULE.cutoff
    known = table.filter(is_approved) if declined == "absent" else table.with_columns(y=pl.when(is_approved).then("y"))
    found = RULE.check(known)
    (finding,) = found.findings
    assert (found.verdict, finding.observed) == (verdict, pytest.approx(1 - table.filter(is_approved)["y"].mean()))
    assert "cannot be judged" in " ".join(found.text().split())


def test_a_campaign_without_a_control_group_is_suspected():
    called = after_calls(LATER, LATER["s"] >= FOR_VALUE.cutoff)
    assert "working campaign" in FOR_VALUE.check(called).sentence
    for other in (rows(1, 10_000, shift=0.6), after_calls(LATER, True, kept=0.5)):
        assert FOR_VALUE.check(other).sentence.startswith("The rule is broken on these 10,000 rows.")


def test_the_draw_ignores_order_scores_and_format(tmp_path):
    def held(table):
        return set(RULE.apply(table, holdout=0.1).filter(held_out=1)["who"])

    listed = RULE.apply(LATER, holdout=0.1)
    assert listed.filter(flagged=1)["held_out"].mean() == pytest.approx(0.1, abs=0.015)
    assert (listed["held_out"] + listed["act"] == listed["flagged"]).all()
    LATER.write_csv(tmp_path / "rows.csv")
    assert held(LATER) == held(LATER.sample(fraction=1, shuffle=True, seed=0)) == held(read(tmp_path / "rows.csv"))
    assert held(LATER) == held(LATER.with_columns(s=pl.col("s") + 0.3 * (pl.col("s") >= RULE.cutoff)))


def test_a_subjects_rows_are_held_back_together():
    table = LATER.with_columns(household=pl.int_range(pl.len()) // 5)
    listed = RULE.apply(table, holdout=0.3, cluster="household").filter(flagged=1)
    assert listed.group_by("household").agg(pl.col("held_out").n_unique())["held_out"].max() == 1


@pytest.mark.filterwarnings("ignore::cutwise.CutwiseWarning")
@pytest.mark.parametrize("digits", [3, 0])
def test_a_capacity_counts_the_rows_that_are_acted_on(digits):
    listed = RULE.apply(LATER.with_columns(pl.col("s").round(digits)), holdout=0.2, capacity=1600)
    assert listed["act"].sum() == 1600
    assert listed["held_out"].sum() == pytest.approx(400, abs=60)
    assert listed.filter(held_out=1)["s"].min() >= listed.filter(act=1)["s"].min()


@pytest.mark.parametrize("own_draw", [False, True])
def test_a_working_campaign_is_measured_and_breaks_no_rule(own_draw):
    listed = FOR_VALUE.apply(LATER, holdout=0.25)
    table = after_calls(listed, pl.col("act") == 1)
    treated, controls = table.filter(act=1)["y"], table.filter(held_out=1)["y"]
    if own_draw:
        table = table.with_columns(group=pl.col("act").replace_strict({1: "call", 0: "none"})).drop("act", "held_out")
    found = FOR_VALUE.check(table, treated="group=call" if own_draw else None)
    effect = treated.mean() - controls.mean()
    assert found.campaign.effect.value == pytest.approx(effect)
    assert found.campaign.money.value == pytest.approx(len(treated) * (-234 * effect - 60))
    assert found.campaign.effect.low < -0.4 * listed.filter(flagged=1)["y"].mean() < found.campaign.effect.high
    stands_for = controls.sum() * (1 + len(treated) / len(controls))
    assert found.findings[0].observed == pytest.approx(stands_for / (stands_for + table.filter(flagged=0)["y"].sum()))
    assert found.verdict != "broken"


def test_a_draw_that_was_not_random_promises_nothing():
    table = LATER.with_columns(called=pl.col("s") > 1.6)
    found = FOR_VALUE.check(after_calls(table, pl.col("called")), treated="called")
    assert (found.verdict, found.campaign.seems_random) == ("too early", False)
    assert "prevented" not in found.text()
    with pytest.raises(CutwiseError, match="hold some back"):
        FOR_VALUE.check(table.with_columns(called=pl.col("s") > 0), treated="called")


def test_the_command_goes_round_the_loop(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    FOR_VALUE.save("rule.json")
    months([0, 0], 3000).write_csv("rows.csv")
    assert main(["apply", "rule.json", "rows.csv", "-o", "list.csv", "--holdout", "0.2"]) == 0
    after_calls(pl.read_csv("list.csv"), pl.col("act") == 1).write_csv("outcomes.csv")
    options = ["--period", "month", "--value", "outcome=-500,action=-20", "--report", "page.html"]
    assert main(["check", "rule.json", "outcomes.csv", *options]) == 0
    assert "costs 500 and each action costs 20" in " ".join(capsys.readouterr().out.split())


def test_a_backtest_marks_the_bad_periods_and_counts_missed_minimums():
    table = months([0, 0, 0, -1], 1500)
    choice = choose(roc("y", "s", data=table), Cost(fp=1, fn=4), at_least={"sensitivity": 0.8})
    found = backtest(choice, "month", data=table)
    assert [(each.period, each.shortfalls) for each in found.trials if each.verdict == "bad"] == [
        ("4", ("sensitivity", "cost"))
    ]
    missed = sum(each.confusion.sensitivity < 0.8 for each in found.trials)
    assert (
        f"fell short in 1 of 3 periods: 4 (sensitivity and cost). The limit sensitivity >= 0.8 was missed in {missed} "
        "of" in " ".join(found.text().split())
    )


def test_rows_that_are_alike_get_separate_lots_and_a_repeated_row_changes_no_other():
    graded = RULE.apply(LATER.select(pl.col("s").round()), holdout=0.2).filter(flagged=1, s=1)
    assert graded["held_out"].mean() == pytest.approx(0.2, abs=0.02)
    repeated = RULE.apply(pl.concat([LATER, LATER[:1]]).with_row_index(), holdout=0.2)
    assert repeated["held_out"][:-1].equals(RULE.apply(LATER, holdout=0.2)["held_out"])


def test_a_call_list_alone_gives_the_effect_and_no_false_alarm():
    listed = after_calls(FOR_VALUE.apply(LATER, holdout=0.25), pl.col("act") == 1)
    found = FOR_VALUE.check(listed.filter(flagged=1).with_columns(pl.col("act", "held_out").cast(bool).cast(str)))
    assert found.only == "flagged"
    assert found.campaign.effect.value == pytest.approx(FOR_VALUE.check(listed).campaign.effect.value)
    assert found.findings[0].observed == pytest.approx(listed.filter(held_out=1)["y"].mean())
    assert FOR_VALUE.check(LATER.with_columns(pl.col("s") + 99)).verdict == "broken"


def test_choosing_again_uses_only_the_outcomes_that_no_action_touched(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    after_calls(RULE.apply(LATER, holdout=0.3), pl.col("act") == 1, kept=0.9).write_csv("list.csv")
    assert main(["choose", "list.csv", "--label", "y", "--score", "s", "--save", "again.json"]) == 0
    again = Rule.load("again.json")
    assert (again.cutoff, again.terms.weights) == (pytest.approx(0.75, abs=0.07), None)


@pytest.mark.parametrize("marks", [[0, 1], ["train", "test"]])
def test_a_column_of_the_same_name_that_means_something_else_drops_no_row(marks):
    table = LATER.with_columns(held_out=pl.Series(marks * 5000), flagged=pl.col("s") > 1)
    assert RULE.check(table).rows == len(LATER)


def test_a_segments_finding_counts_real_rows_under_weights():
    table = months([0, 0]).with_columns(w=10.0, plan=pl.Series(["a", "b"] * 600))
    rule = choose(roc("y", "s", data=table, weights="w"), per="plan", equal="sensitivity", data=table).rule
    checked = rule.check(table, period="month")
    for findings, own in ((checked.findings, table), (checked.periods[0].findings, table.filter(month=1))):
        cases = {each.promise.segment: each.cases for each in findings if each.promise.segment}
        assert cases == {plan: own.filter(plan=plan)["y"].sum() for plan in "ab"}
