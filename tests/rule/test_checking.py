"""A check's verdicts on money, late labels and periods; backtests; and another prevalence."""

import numpy as np
import polars as pl
import pytest
from engines import ONE_SPARK, frame, spark  # noqa: F401

from cutwise import Cost, CutwiseError, Study, Value, backtest, calibration, choose, fit, roc
from cutwise.cli import main
from cutwise.data.periods import periods_of

pytestmark = ONE_SPARK


def rows(seed, count=3000, shift=1.5, prevalence=0.2):
    rng = np.random.default_rng(seed)
    labels = rng.random(count) < prevalence
    return pl.DataFrame({"y": labels, "s": (rng.normal(size=count) + shift * labels).round(3)})


def rule_for(*goal, **options):
    return choose(roc("y", "s", data=rows(0)), *goal, **options).rule


MONTHS = pl.concat(
    rows(month, 1500, 1.5 if month < 6 else 0.6).with_columns(month=pl.lit(f"2025-{month:02}"))
    for month in range(1, 10)
)


def test_money_is_judged_when_positives_become_rare():
    rule, later = rule_for(Value(tp=100, fp=-30)), rows(1, 20_000, prevalence=0.02)
    found = rule.check(later)
    flagged = later.filter(pl.col("s") >= rule.cutoff)["y"]
    assert found.findings[-1].observed == pytest.approx((100 * flagged.sum() - 30 * (~flagged).sum()) / 20_000)
    assert [each.verdict for each in found.findings] == ["holds", "holds", "broken"]
    assert (found.shift.prevalence_now, found.shift.precision_now) == pytest.approx((later["y"].mean(), flagged.mean()))


@pytest.mark.parametrize("labelled", [0, 0.25])
def test_late_labels_give_a_range_and_no_false_comfort(labelled, frame):
    rule, later = rule_for(), rows(1, shift=0.6)
    known = (later["s"].to_numpy() >= rule.cutoff) | (np.random.default_rng(0).random(3000) < labelled)
    found = rule.check(frame(y=later["y"].set(pl.Series(~known), None), s=later["s"]))
    assert found.verdict != "holds"
    assert found.findings[0].low < (later.filter("y")["s"] >= rule.cutoff).mean() < found.findings[0].high


def test_the_tolerance_is_the_users():
    rule, later = rule_for(), rows(1, 50_000, shift=1.2)
    assert [rule.check(later, tolerance=each).verdict for each in (0.1, 1)] == ["broken", "holds"]
    with pytest.raises(CutwiseError, match="fraction"):
        rule.check(later, tolerance=-1)


def test_the_feature_that_moved_is_named():
    table = rows(0).with_columns(other=rows(5)["s"] + rows(0)["y"])
    moved = choose(fit(table, "y")).rule.check(table.with_columns(pl.col("other") + 1)).moves
    assert [each.feature for each in moved] == ["other", "s"]
    assert moved[0].now - moved[0].then == pytest.approx(1, abs=0.01)


def test_each_period_has_its_figures_and_the_break_is_dated(frame):
    rule = rule_for()
    found = rule.check(frame(**MONTHS.to_dict()), period="month")
    expected = MONTHS.filter("y").group_by("month").agg((pl.col("s") >= rule.cutoff).mean()).sort("month")
    assert {each.name: each.findings[0].observed for each in found.periods} == pytest.approx(dict(expected.rows()))
    assert (found.verdict, found.broken_since) == ("broken", "2025-06")


def test_the_command_exits_with_3_and_draws_the_periods(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    rule_for().save("rule.json")
    MONTHS.write_csv("rows.csv")
    assert main(["check", "rule.json", "rows.csv", "--period", "month", "--report", "months.svg"]) == 3
    assert "rule broken" in (tmp_path / "months.svg").read_text("utf-8")


@pytest.mark.parametrize(
    ("values", "names"),
    [
        (["2024-01-15", "2023-12-31 10:00", "2024-01-02"], ["2023-12-31 10:00", "2024-01"]),
        (["Feb-24", "Dec-23", "Jan-24"], ["Dec-23", "Jan-24", "Feb-24"]),
        (["01/02/2024", "01/12/2023", "01/01/2024"], ["01/12/2023", "01/01/2024", "01/02/2024"]),
        (["Q1 2024", "Q4 2023"], ["Q4 2023", "Q1 2024"]),
        (["March", "January", None], ["January", "March"]),
        (["01/25", "12/24"], ["12/24", "01/25"]),
        (["1Q25", "4Q24"], ["4Q24", "1Q25"]),
        (["W01-25", "W51-24"], ["W51-24", "W01-25"]),
        (["Jan", "Nov", "Dec"], ["Nov", "Dec", "Jan"]),
        ([10, 9, 11], ["9", "10", "11"]),
    ],
)
def test_periods_come_in_order_of_time(values, names):
    assert periods_of({"when": values}, "when").names == names


@pytest.mark.parametrize(
    "values", [["spring", "autumn"], ["10/11", "11/10"], ["03/04/2024", "05/06/2024"], ["2024-01"] * 2]
)
def test_periods_without_a_clear_order_are_refused(values):
    with pytest.raises(CutwiseError, match="'when'"):
        periods_of({"when": values}, "when")


def test_a_backtest_chooses_on_the_past_alone():
    for trial in backtest(choose(roc("y", "s", data=MONTHS), "youden"), "month", data=MONTHS).trials:
        past, following = MONTHS.filter(pl.col("month") < trial.period), MONTHS.filter(month=trial.period)
        assert trial.cutoff == choose(roc("y", "s", data=past), "youden").cutoff
        assert trial.confusion.tp == (following["y"] & (following["s"] >= trial.cutoff)).sum()


def test_a_backtest_fits_anew_and_the_period_is_no_feature():
    table = MONTHS.with_columns(pl.col("month").str.slice(5).cast(int))
    fitted = fit(table, "y", period="month")
    last = backtest(choose(fitted), "month", data=table).trials[-1]
    rule = choose(fit(table.filter(pl.col("month") < 9).drop("month"), "y")).rule
    assert fitted.model.inputs == ["s"]
    assert last.confusion.flagged == rule.decide(table.filter(month=9)).count.flagged


def test_every_figure_is_for_the_stated_population():
    rng = np.random.default_rng(0)
    risks = 1 / (1 + np.exp(5.7 - 1.5 * rng.normal(size=100_000)))
    whole = pl.DataFrame({"y": rng.random(100_000) < risks, "s": risks})
    sample, share = whole.filter(whole["y"].to_numpy() | (rng.random(100_000) < 0.03)), whole["y"].mean()
    choice = choose(roc("y", "s", data=sample), Cost(fp=1, fn=50), at_most={"flagged": 150}, prevalence=share)
    assert 140 < sum(choice.to_pandas("confusion").flagged) <= 150
    assert f"{len(sample):,} rows at a prevalence" in choice.sentence
    for table in (sample, whole):
        found = choice.rule.check(table)
        assert (found.verdict, round(found.shift.stability_index, 1)) == ("holds", 0)
    assert calibration(choice.curve, prevalence=share).mean_score == pytest.approx(risks.mean(), rel=0.1)


def test_a_period_that_flags_nobody_is_broken():
    collapsed = MONTHS.with_columns(s=pl.col("s") - 99 * (pl.col("month") == "2025-09"))
    assert "2025-09  broken" in repr(rule_for().check(collapsed, period="month"))


def test_rows_without_a_score_count_alike_then_and_now():
    table = rows(0).with_columns(s=pl.when(pl.int_range(pl.len()) % 10 > 0).then("s"))
    choice = choose(roc("y", "s", data=table, missing="drop"), at_least={"sensitivity": 0.8}, confidence=0.95)
    found = choice.rule.check(table)
    assert found.verdict == "holds"
    assert choice.notes[-1].fields["sensitivity"] == found.findings[0].observed


def test_a_backtest_says_when_the_last_period_fell_short():
    rng = np.random.default_rng(4)
    labels, month = rng.random(6000) < 0.3, np.arange(6000) // 1000
    for drift in (0, 1):
        table = {"y": labels, "s": rng.normal(size=6000) + labels * (1.5 - drift * (month == 5)), "month": month}
        choice = choose(roc("y", "s", data=table))
        notes = Study(choice, backtest=backtest(choice, "month", data=table)).notes
        assert ("worse_of_late" in [each.code for each in notes]) == bool(drift)
