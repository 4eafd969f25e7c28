"""Policies beyond one cut-off: their optima against brute force, and their rules against what was printed."""

import json
import pickle
from itertools import combinations_with_replacement

import numpy as np
import pandas as pd
import polars as pl
import pytest
from engines import ONE_SPARK, collected, frame, small_data_acts_large, spark  # noqa: F401

from cutwise import Cost, CutwiseError, Rule, Value, choose, fit, roc, roc_by
from cutwise.cli import main
from cutwise.core.arithmetic import columns_in

pytestmark = ONE_SPARK


def table(seed=0, rows=1500, spread=1.0):
    rng = np.random.default_rng(seed)
    x, region = rng.normal(size=rows), rng.integers(4, size=rows)
    labels = rng.random(rows) < 1 / (1 + np.exp(1.3 - 1.5 * x - spread * (region - 1.5)))
    amounts = rng.lognormal(4, 1, rows).round(2)
    return pl.DataFrame({"y": labels, "s": x.round(2), "amount": amounts, "region": np.array(list("NESW"))[region]})


TABLE = table()
CURVE = roc("y", "s", data=TABLE)
RULES = {
    "gain": lambda curve: choose(curve, Value(tp="0.5*amount-10", fp=-10), data=TABLE),
    "gain, capacity": lambda curve: choose(curve, Cost(fp=10, fn="amount"), at_most={"flagged": 200}, data=TABLE),
    "gain, segments": lambda curve: choose(curve, Cost(fp="200/amount+5", fn="amount"), per="region", data=TABLE),
    "gain, reviews": lambda curve: choose(
        curve, Cost(fp=30, fn="amount", review=4), at_most={"reviewed": 300}, data=TABLE
    ),
    "floors": lambda curve: choose(curve, rule_out={"sensitivity": 0.95}, rule_in={"specificity": 0.95}),
    "costs": lambda curve: choose(curve, Cost(fp=20, fn=50, review=4), at_most={"reviewed": 400}),
    "segments": lambda curve: choose(curve, "f1", per="region", data=TABLE),
    "even": lambda curve: choose(curve, "youden", per="region", equal="sensitivity", data=TABLE),
}


def decisions(applied):
    if "decision" in applied.columns:
        return applied["decision"].to_list()
    return [{1: "yes", 0: "no", None: None}[each] for each in applied["flagged"]]


@pytest.mark.parametrize("scorer", ["column", "model"])
@pytest.mark.parametrize("kind", RULES)
def test_a_saved_rule_does_what_was_printed(kind, scorer, tmp_path):
    choice = RULES[kind](CURVE if scorer == "column" else fit(TABLE, "y", features=["s"]))
    choice.rule.save(tmp_path / "rule.json")
    rule = Rule.load(tmp_path / "rule.json")
    found = np.array(decisions(rule.apply(TABLE)))
    assert rule == choice.rule
    assert ((found == "yes").sum(), (found == "review").sum()) == (
        choice.confusion.flagged,
        choice.here.reviewed.flagged,
    )
    assert (rule.check(TABLE).verdict, rule.check(TABLE.with_columns(~pl.col("y"))).verdict) == ("holds", "broken")
    assert json.loads(json.dumps(choice.to_dict(), allow_nan=False))["choice"]["flagged"] == (found == "yes").sum()
    assert TABLE["amount"].to_numpy()[:4].tobytes() not in pickle.dumps(choice)


@pytest.mark.parametrize("kind", ["gain, reviews", "gain, segments", "costs", "segments"])
def test_engines_decide_and_check_alike(kind, frame):
    rule, later = RULES[kind](CURVE).rule, table(1).with_row_index()
    data = frame(**later.to_dict())
    assert decisions(collected(rule.apply(data)).sort("index")) == decisions(rule.apply(later))
    assert rule.check(data).metrics() == pytest.approx(rule.check(later).metrics())


@pytest.mark.parametrize("kind", ["gain, reviews", "even"])
def test_the_order_of_the_rows_changes_nothing(kind):
    shuffled = TABLE.sample(fraction=1, shuffle=True, seed=1)
    options = {"gain, reviews": {"goal": Cost(fp=30, fn="amount", review=4)}, "even": {"per": "region", "equal": "tnr"}}
    choices = [choose(roc("y", "s", data=each), data=each, **options[kind]) for each in (TABLE, shuffled)]
    assert choices[0].metrics() == pytest.approx(choices[1].metrics())


@pytest.mark.parametrize("seed", range(60))
def test_two_cutoffs_by_cost_are_the_best_pair(seed):
    rng = np.random.default_rng(seed)
    scores, sign = rng.integers(12, size=40) / 4, (1, -1)[seed % 2]
    labels = np.append(rng.random(38) < (scores[:38] + 0.5) / 4, [True, False])
    fp, fn, review, most = *rng.integers(1, 20, 2).tolist(), int(rng.integers(0, 6)), int(rng.integers(0, 45))

    def cost(low, high):
        reviewed = ((scores >= low) & (scores < high)).sum()
        errors = fp * (~labels & (scores >= high)).sum() + fn * (labels & (scores < low)).sum()
        return errors + review * reviewed if reviewed <= most else np.inf

    best = min(cost(*pair) for pair in combinations_with_replacement([*np.unique(scores), np.inf], 2))
    curve = roc(labels, sign * scores, lower_is_positive=sign < 0)
    choice = choose(curve, Cost(fp=fp, fn=fn, review=review), at_most={"reviewed": most})
    assert (
        choice.here.money
        == best
        == cost(*(np.inf if each is None else sign * each for each in choice.cutoffs.values()))
    )


@pytest.mark.parametrize("most", [0, 300, 5000])
def test_an_outline_gives_the_same_pair(most, frame, small_data_acts_large):
    rng = np.random.default_rng(most)
    scores = np.sort(rng.random(3000))[::-1]
    labels = rng.random(3000) < scores
    tp, rows = np.append(0, np.cumsum(labels)), np.arange(3001)
    costs = 5 * (rows - tp)[:, None] + 9 * (tp[-1] - tp) + (rows - rows[:, None]) * 1.5
    best = costs[(rows >= rows[:, None]) & (rows - rows[:, None] <= most)].min()
    curve = roc("y", "s", data=frame(y=labels, s=scores))
    assert choose(curve, Cost(fp=5, fn=9, review=1.5), at_most={"reviewed": most}).here.money == best


def test_floors_leave_the_smallest_grey_zone_with_each_zones_figures():
    choice, scores, labels = RULES["floors"](CURVE), TABLE["s"].to_numpy(), TABLE["y"].to_numpy()
    low = max(each for each in scores if (scores[labels] >= each).mean() >= 0.95)
    high = min(each for each in scores[labels] if (scores[~labels] < each).mean() >= 0.95)
    for zone, rows in zip(choice.zones, (scores >= high, (scores >= low) & (scores < high), scores < low), strict=True):
        assert (zone.share.value, zone.risk.value) == pytest.approx((rows.mean(), labels[rows].mean()), abs=0.004)
        assert zone.likelihood_ratio.low < rows[labels].mean() / rows[~labels].mean() < zone.likelihood_ratio.high
    sure = choose(CURVE, rule_out={"sensitivity": 0.95}, rule_in={"specificity": 0.95}, confidence=0.95)
    assert sure.cutoffs["rule_out"] < choice.cutoffs["rule_out"] < choice.cutoffs["rule_in"] < sure.cutoffs["rule_in"]


def test_overlapping_floors_need_one_cutoff():
    choice = choose(CURVE, rule_out={"sensitivity": 0.6}, rule_in={"specificity": 0.6})
    assert (choice.notes[0].code, choice.here.reviewed.flagged) == ("one_cutoff_does", 0)
    assert min(choice.confusion.sensitivity, choice.confusion.specificity) >= 0.6


def test_money_is_the_sum_of_each_rows_own_and_beats_one_cutoff():
    choice, later = RULES["gain"](CURVE), table(1, 20_000)
    applied = choice.rule.apply(later)
    earned = applied.filter(flagged=1).select(pl.when("y").then(pl.col("amount") / 2 - 10).otherwise(-10).sum()).item()
    assert choice.tested(later).on_test.money == pytest.approx(earned)
    assert earned > 1.1 * choice.tested(later).on_test.single.money
    assert ((applied["expected_gain"] > 0) == applied["flagged"]).all()
    capped = choice.rule.apply(later, capacity=100)
    assert capped.filter(flagged=1)["expected_gain"].min() == applied["expected_gain"].sort()[-100]


def test_the_scores_need_not_be_calibrated():
    other = TABLE.with_columns(s=-(pl.col("s") * 2).exp())
    choice = choose(roc("y", "s", data=other, lower_is_positive=True), Value(tp="0.5*amount-10", fp=-10), data=other)
    assert choice.here.money == pytest.approx(RULES["gain"](CURVE).here.money, rel=0.02)


def test_missing_amounts_are_counted_and_named():
    spoilt = TABLE.with_columns(TABLE["amount"].scatter([0, 1], [None, None]))
    choice = choose(CURVE, Cost(fp=10, fn="amount"), data=spoilt)
    assert [(each.code, each.fields["rows"]) for each in choice.notes] == [("missing_amounts", 2)]
    assert choice.rule.apply(spoilt)["flagged"].null_count() == 0


@pytest.mark.parametrize("text", ["__import__('os')", "a.b()", "a**9", "a < b", "a[0]", "1/0+a", "(" * 400, "1,5"])
def test_an_amount_is_only_arithmetic(text):
    with pytest.raises(CutwiseError):
        columns_in(text)


def test_a_given_cutoff_can_be_priced():
    flagged = TABLE["s"] >= 0.5
    plain, own = (choose(CURVE, Cost(fp=10, fn=fn), cutoff=0.5, data=TABLE) for fn in (50, "amount"))
    missed, alarms = TABLE.filter(~flagged & TABLE["y"]), (flagged & ~TABLE["y"]).sum()
    assert plain.metrics()["goal_value"] == 10 * alarms + 50 * len(missed)
    assert own.here.money == pytest.approx(10 * alarms + missed["amount"].sum())


def test_segments_share_a_budget_and_an_unseen_one_gets_the_common_cutoff():
    choice = choose(CURVE, "sensitivity", at_most={"flagged": 300}, per="region", data=TABLE)
    assert 290 <= choice.confusion.flagged <= 300
    assert choice.cutoffs["N"] > choice.cutoffs["E"] > choice.cutoffs["S"] > choice.cutoffs["W"]
    scores = choice.policy.common + np.array([0, -0.01])
    assert choice.rule.decide({"s": scores, "region": ["new", "new"]}).flagged.tolist() == [True, False]


def test_segments_that_are_alike_get_nearly_one_cutoff():
    alike = table(spread=0)
    assert np.ptp(list(choose(roc("y", "s", data=alike), "f1", per="region", data=alike).cutoffs.values())) < 0.15


@pytest.mark.parametrize("figure", ["sensitivity", "specificity", "flag_rate"])
def test_a_figure_is_evened(figure):
    applied = choose(CURVE, "youden", per="region", equal=figure, data=TABLE).rule.apply(TABLE)
    among = {"sensitivity": pl.col("y"), "specificity": ~pl.col("y"), "flag_rate": True}[figure]
    assert np.ptp(applied.filter(among).group_by("region").agg(pl.col("flagged").mean())["flagged"].to_numpy()) < 0.03


@pytest.mark.parametrize(
    "options",
    [
        {"rule_out": {"sensitivity": 0.9}},
        {"equal": "sensitivity"},
        {"at_most": {"reviewed": 100}},
        {"cutoff": (0, 1, 2)},
    ],
)
def test_incomplete_requests_are_refused(options):
    with pytest.raises(CutwiseError):
        choose(CURVE, data=TABLE, **options)


def test_by_takes_several_columns_and_bands_a_number(frame):
    curves = roc_by("y", "s", ["region", "amount:50"], data=frame(**TABLE.to_dict()))
    assert list(curves)[:2] == ["E, under 50", "E, 50 or more"]
    assert curves["N, under 50"].subject.rows == len(TABLE.filter(pl.col("amount") < 50, region="N"))
    sizes = [each.subject.rows for each in roc_by("y", "s", "amount", data=frame(**TABLE.to_dict())).values()]
    assert sizes == pytest.approx([375] * 4, abs=40)


def test_the_command_goes_from_costs_to_decisions(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    TABLE.write_csv("rows.csv")
    reports = [f"--report=plan.{kind}" for kind in ("html", "xlsx", "svg")]
    choosing = ["--cost", "fp=30,fn=amount,review=4", "--at-most", "reviewed=300", "--per", "region", *reports]
    assert main(["choose", "rows.csv", "--label", "y", "--score", "s", *choosing, "--save", "rule.json"]) == 0
    assert main(["apply", "rule.json", "rows.csv", "-o", "out.csv"]) == 0
    assert pd.read_csv("out.csv").decision.value_counts()["review"] in range(295, 301)


@pytest.mark.parametrize(
    "unlabelled", [pl.col("s").is_between(-0.5, 0.995), (pl.col("s") < -0.5) & (pl.col("amount") > 50)]
)
def test_late_labels_do_not_break_a_grey_zone(unlabelled):
    rule = choose(CURVE, cutoff=(-0.5, 1)).rule
    found, truth = rule.check(TABLE.with_columns(y=pl.when(~unlabelled).then("y"))), rule.check(TABLE)
    assert found.verdict != "broken"
    assert all(
        each.low <= true.observed <= each.high for each, true in zip(found.findings, truth.findings, strict=True)
    )


def test_a_check_judges_an_even_figure_in_each_segment():
    later = table(1, 8000).with_columns(s=pl.col("s") - (pl.col("region") == "E") * 0.8)
    findings = RULES["even"](CURVE).rule.check(later).findings
    assert [each.promise.segment for each in findings if each.verdict == "broken" and each.promise.segment] == ["E"]


def test_copies_of_a_subject_do_not_make_segments_differ():
    copies = pl.concat([table(spread=0, rows=300).with_row_index("who")] * 12)
    spreads = [
        np.ptp(list(choose(roc("y", "s", data=copies, cluster=each), "f1", per="region", data=copies).cutoffs.values()))
        for each in ("who", "none")
    ]
    assert spreads[0] < spreads[1] / 2


def test_a_check_gives_the_precision_of_the_flagged_and_names_an_amount_that_moved():
    rng = np.random.default_rng(2)
    scores = rng.random(3000)
    table = pl.DataFrame({"y": rng.random(3000) < scores, "s": scores, "worth": rng.uniform(100, 300, 3000)})
    curve = roc("y", "s", data=table)
    shift = choose(curve, cutoff=(0.2, 0.7)).rule.check(table).shift
    assert shift.precision_now == shift.precision_then == pytest.approx(table.filter(scores >= 0.7)["y"].mean())
    rule = choose(curve, Value(tp="worth-60", fp=-60), data=table).rule
    month = np.arange(3000) // 300
    cheaper = table.with_columns(month=month, worth=table["worth"] * np.where(month == 9, 0.4, 1))
    assert "In the last period: The amount 'worth' averages" in " ".join(rule.check(cheaper, period="month").notes)
    assert not rule.check(table).notes


def test_segments_ignore_letter_case_as_a_rule_does(frame):
    shouting = TABLE.with_columns(
        region=pl.when(pl.col("amount") > 50).then("region").otherwise(pl.col("region").str.to_lowercase())
    )
    assert list(roc_by("y", "s", "region", data=frame(**shouting.to_dict()))) == ["e", "n", "s", "w"]


@pytest.mark.parametrize("minimums", [{"precision": 0.7}, {"accuracy": 0.74}, {"sensitivity": 0.6, "precision": 0.52}])
@pytest.mark.parametrize("review", [None, 8])
def test_a_rule_by_amounts_meets_any_minimum_for_less_than_one_cutoff_does(minimums, review):
    at_most = review and {"reviewed": 100}
    choice = choose(CURVE, Cost(fp=40, fn="amount", review=review), at_least=minimums, at_most=at_most, data=TABLE)
    assert all(getattr(choice.here.counts_for(name), name) >= bound for name, bound in minimums.items())
    assert choice.here.money < choice.single.here.money


def test_a_grey_zone_holds_on_its_own_rows_although_some_have_no_score():
    rows = TABLE.with_columns(s=pl.when(pl.int_range(pl.len()) % 12 > 0).then("s"))
    choice = choose(roc("y", "s", data=rows, missing="drop"), rule_out={"npv": 0.85}, rule_in={"precision": 0.75})
    found = choice.rule.check(rows)
    assert found.verdict == "holds"
    assert found.findings[0].then == pytest.approx(found.findings[0].observed, abs=0.01)


def test_test_rows_in_an_unseen_segment_are_counted():
    later = table(1).with_columns(pl.col("region").replace({"N": "new", "S": "s"}))
    notes = {each.code: each.fields for each in RULES["segments"](CURVE).tested(later).notes}
    assert notes["unseen_segments"] == {"segments": ["new"], "rows": (later["region"] == "new").sum()}


@pytest.mark.parametrize("kind", RULES)
def test_a_pickled_choice_prints_as_it_did(kind):
    restored = pickle.loads(pickle.dumps(RULES[kind](CURVE)))
    assert restored.text() == RULES[kind](CURVE).text()
    if restored.recipe.reads_columns:
        with pytest.raises(CutwiseError, match="before pickling"):
            restored.tested(TABLE)
