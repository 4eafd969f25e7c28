"""A rule's decisions: alike in memory and in every engine, in any order, and never silently on the wrong rows."""

import warnings
from contextlib import nullcontext

import brute
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from engines import ONE_SPARK, collected, frame, spark  # noqa: F401

from cutwise import CutwiseError, CutwiseWarning, Rule, choose, fit, read, roc

pytestmark = ONE_SPARK
LABELS, RISKS = brute.random_risks(3, 600)
SPEND = (20 + 100 * RISKS).round(2)
PLANS = np.where(np.arange(600) % 3 + LABELS > 1, "Gold", "basic").tolist()
AT_HALF = Rule.of(choose(roc(LABELS, RISKS), cutoff=0.5))
MODEL = Rule.of(choose(fit({"y": LABELS, "spend": SPEND, "plan": PLANS}, "y")))


def is_spark(data):
    return type(data).__module__.startswith("pyspark")


def flags(rule, data, **options):
    with warnings.catch_warnings(action="ignore", category=CutwiseWarning):
        applied = rule.apply(data, **options)
    assert type(applied) is type(data)
    return collected(applied).sort("n")["flagged"].to_list()


def test_a_score_rule_applies_and_checks(frame):
    assert flags(AT_HALF, frame(n=range(5), score=[0.5, 0.4, None, np.nan, np.inf])) == [1, 0, None, None, None]
    assert AT_HALF.check(frame(label=LABELS, score=RISKS)).confusion.counts == brute.counts_at(LABELS, RISKS, 0.5)
    assert AT_HALF.check(frame(label=~LABELS, score=RISKS)).verdict == "broken"
    assert AT_HALF.check(frame(score=RISKS)).shift.flag_rate_now == np.mean(RISKS >= 0.5)


def test_a_row_without_a_score_counts_as_not_found(frame):
    scores = np.where(np.arange(600) % 3 == 0, np.nan, RISKS)
    found = AT_HALF.check(frame(label=LABELS, score=scores))
    assert found.confusion.counts == brute.counts_at(LABELS, np.nan_to_num(scores), 0.5)
    assert [note.fields for note in found.notes] == [{"rows": 200}]


@pytest.mark.parametrize("curved", [False, True])
def test_a_model_decides_blanks_and_unseen_levels(frame, curved):
    rule = Rule.of(choose(fit({"y": LABELS, "a.b": SPEND, "plan": PLANS}, "y", curved=curved)))
    number, category = rule.terms.scorer.features
    spend, plans = np.append([np.nan, 1e3], SPEND[2:]), ["unseen", None, "GOLD ", *PLANS[3:]]
    of_spend = np.interp(spend, number.knots, number.effects) if curved else number.coefficient * spend
    of_plan = [category.other, category.blank, *(category.levels[each] for each in ["Gold", *PLANS[3:]])]
    risk = 1 / (1 + np.exp(-(rule.terms.scorer.intercept + np.nan_to_num(of_spend, nan=number.blank) + of_plan)))
    data = frame(n=range(600), plan=plans, **{"a.b": spend})
    said = r"plan \(1 blank, 1 rare or unseen, such as 'unseen'\); a.b \(1 blank\)"
    with nullcontext() if is_spark(data) else pytest.warns(CutwiseWarning, match=said):
        found = collected(rule.apply(data)).sort("n")
    np.testing.assert_allclose(found["probability"], risk)
    assert found["flagged"].to_list() == list(risk >= rule.cutoff)


@pytest.mark.parametrize(("cutoff", "lower"), [(0.53, False), (0.3, True)])
def test_a_float32_score_counts_as_its_decimal(frame, cutoff, lower):
    rule = Rule.of(choose(roc(LABELS, RISKS, lower_is_positive=lower), cutoff=cutoff))
    scores = np.array([cutoff - 1e-6, cutoff, cutoff + 1e-6], np.float32)
    assert flags(rule, frame(n=range(3), score=scores)) == ([1, 1, 0] if lower else [0, 1, 1])
    assert rule.check(frame(score=scores)).shift.flag_rate_now == 2 / 3


TIED = {
    "n": np.arange(400),
    "score": np.resize([0.9, 0.7, 0.7, 0.2], 400),
    "worth": [None if row % 10 == 1 else row % 7 for row in range(400)],
}


@pytest.mark.parametrize("capacity", [0, 100, 101, 170, 299, 300, 900])
def test_a_capacity_is_filled_from_the_highest_whatever_the_order(capacity):
    table = pl.DataFrame(TIED)
    found = np.array(flags(AT_HALF, table, capacity=capacity))
    assert found.sum() == min(capacity, 300)
    assert TIED["score"][found == 1].min(initial=1) >= TIED["score"][found == 0].max()
    assert flags(AT_HALF, table.sample(fraction=1, shuffle=True, seed=1), capacity=capacity) == found.tolist()


@pytest.mark.parametrize("tie_break", [None, "worth"])
def test_ties_are_filled_alike_everywhere(frame, tie_break, tmp_path):
    table, options = pl.DataFrame(TIED), {"capacity": 170, "tie_break": tie_break}
    table.reverse().write_csv(tmp_path / "rows.csv")
    from_file = AT_HALF.decide(read(tmp_path / "rows.csv"), **options)
    assert flags(AT_HALF, frame(**TIED), **options) == from_file.flagged[::-1].tolist()
    assert (from_file.count.flagged, from_file.count.tied) == (170, 200)
    with pytest.warns(CutwiseWarning, match="200 rows tie for the last 70 places"):
        AT_HALF.apply(frame(**TIED), **options)


def test_a_tie_break_takes_the_highest_and_the_draw_spreads_out():
    tied, worth = TIED["score"] == 0.7, np.array([-1 if each is None else each for each in TIED["worth"]])
    by_worth = AT_HALF.decide(TIED, capacity=170, tie_break="worth").flagged
    assert worth[tied & by_worth].min() >= worth[tied & ~by_worth].max()
    drawn = AT_HALF.decide(TIED, capacity=170).flagged[tied]
    assert all(14 <= part.sum() <= 21 for part in np.split(drawn, 4))
    with pytest.raises(CutwiseError, match="no effect without capacity="):
        AT_HALF.decide(TIED, tie_break="worth")


def test_identical_rows_fill_a_capacity_too(frame):
    assert sum(flags(AT_HALF, frame(n=[1] * 50, score=[0.7] * 50), capacity=20)) == 20


def test_an_undecided_row_is_never_true():
    found = AT_HALF.decide([0.9, None, 0.1])
    assert found.flagged.tolist() == [True, None, False]
    assert found.flagged.astype(bool).tolist() == np.asarray(found.flagged, bool).tolist() == [True, False, False]
    assert found.undecided.tolist() == [False, True, False]
    assert AT_HALF.decide([0.9, 0.1]).flagged.dtype == bool
    with pytest.warns(CutwiseWarning, match="1 row could not be scored"):
        assert AT_HALF.apply(pd.DataFrame({"score": [0.9, None]}))["flagged"].isna().tolist() == [False, True]


def test_apply_keeps_the_frame_and_overwrites_nothing():
    table = pd.DataFrame({"id": ["007", "008"], "score": [0.9, 0.1]}, index=[5, 3])
    pd.testing.assert_frame_equal(AT_HALF.apply(table).drop(columns="flagged"), table)
    with pytest.raises(CutwiseError, match="already has a column 'Flagged'"):
        AT_HALF.apply(pa.table({"score": [0.9], "Flagged": [0]}))


def test_a_tables_own_probabilities_are_kept(frame):
    with pytest.warns(CutwiseWarning, match="are in 'model_probability'"):
        found = collected(MODEL.apply(frame(spend=SPEND, plan=PLANS, probability=[7] * 600)))
    assert (found.columns[2:], set(found["probability"])) == (["probability", "model_probability", "flagged"], {7})


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"spend": SPEND * 100}, "'spend' seems to have another scale or sign"),
        ({"spend": SPEND / 1000}, "'spend' seems to have another scale or sign"),
        ({"spend": -SPEND}, "'spend' seems to have another scale or sign"),
        ({"spend": np.where(np.arange(600) % 5, np.nan, SPEND)}, "'spend' has no usable value in 480 of 600"),
        ({"plan": [each[0] for each in PLANS]}, "'plan' has values that the rule does not know in 600 of 600"),
    ],
)
@pytest.mark.parametrize("kind", [pl.DataFrame, pl.LazyFrame])
def test_a_column_that_has_changed_its_meaning_is_refused(kind, change, message):
    data = kind({"n": range(600), "spend": SPEND, "plan": PLANS, "y": LABELS} | change)
    with pytest.raises(CutwiseError, match=f"{message}.*force=True"):
        MODEL.apply(data)
    assert set(flags(MODEL, data, force=True)) <= {0, 1}
    assert message in " ".join(MODEL.check(data).notes)


def test_so_it_is_in_every_engine(frame):
    data = frame(spend=SPEND * 100, plan=["NA"] * 600)
    with pytest.raises(Exception if is_spark(data) else CutwiseError, match=r"'spend' (seems|has pl).*'plan' has"):
        collected(MODEL.apply(data))


@pytest.mark.parametrize("scores", [RISKS * 100, np.log(RISKS)])
def test_so_is_a_score(scores):
    with pytest.raises(CutwiseError, match="'risk' seems to have another scale or sign"):
        AT_HALF.reading("risk").decide(scores)


def test_drift_and_a_selection_of_rows_are_no_change_of_meaning():
    table = pl.DataFrame({"spend": SPEND, "plan": PLANS})
    for rows in (table.with_columns(spend=SPEND * 2), table.top_k(30, by="spend"), table.bottom_k(30, by="spend")):
        assert not MODEL.decide(rows).count.survey.changes
    assert MODEL.decide({"spend": [None, 1e9], "plan": ["new", None]}).count.undecided == 0
    rare = Rule.of(choose(roc(LABELS, RISKS**8 / 20)))
    assert rare.decide([0.9] * 50).count.flagged == 50


@pytest.mark.parametrize(
    ("name", "plan", "spend", "is_total"),
    [
        ("Total", None, SPEND.sum(), True),
        (None, None, SPEND.sum().round(), True),
        ("Grand Total", None, SPEND.mean().round(1), False),
        ("Summe:", "Summe", SPEND.sum(), True),
        ("Total", "Total", 55.0, False),
        ("Total", "Gold", 55.0, False),
        ("last", None, SPEND.mean(), False),
        ("whale", "Gold", SPEND.sum(), False),
    ],
)
def test_a_row_of_totals_is_not_decided(name, plan, spend, is_total):
    names = [f"c{row}" for row in range(600)]
    table = pl.DataFrame({"name": [*names, name], "plan": [*PLANS, plan], "spend": [*SPEND, spend]})
    found = MODEL.decide(table, capacity=5)
    assert found.undecided.tolist() == [False] * 600 + [is_total]
    assert (found.count.flagged, "row of totals at position 600" in str(found.count)) == (5, is_total)


def test_small_numbers_that_happen_to_add_up_are_decided():
    assert Rule.of(choose(roc(LABELS, RISKS * 10))).decide([1, 2, 3, 6]).count.undecided == 0


def test_rewritten_codes_match_unless_that_is_ambiguous():
    codes = np.array(["01", "1.5", "1000", "7", "07"])[(np.arange(600) % 4 + LABELS) % 5]
    rule = Rule.of(choose(fit({"y": LABELS, "code": codes}, "y", categories="code")))
    same = rule.decide({"code": ["01", "1.5", "1.5", "1000", "7", "07"]}).scores
    assert rule.decide({"code": [1, "1,5", "1.50", "1000.0", 7.0, "07"]}).scores.tolist() == same.tolist()
    assert rule.decide({"code": ["007", "1,000"]}).count.gaps[0].unlisted == 2


@pytest.mark.parametrize(
    ("names", "scores", "undecided"),
    [
        (["Total"] * 3, [0.2, 0.9, 0.4], []),
        (["r"] * 13, [78, *range(1, 13)], [0]),
        (["r"] * 15, [*range(2, 8), 27, *range(4, 16, 2), 54, 81], [6, 13, 14]),
        ([f"r{row}" for row in range(43)], [1, -1] * 20 + [2, 1, 1], []),
    ],
)
def test_only_real_totals_go_undecided(names, scores, undecided):
    rule = choose(roc([0, 1, 0, 1], [-1, 3, 0, 9]), cutoff=0.5).rule
    assert np.flatnonzero(rule.decide({"name": names, "score": scores}).undecided).tolist() == undecided


def test_months_turned_into_years_are_refused_but_new_customers_are_not():
    months = np.arange(720) % 72 + 1
    rule = choose(fit({"y": months + np.arange(720) * 37 % 50 < 50, "tenure": months}, "y")).rule
    assert rule.decide({"tenure": months % 5 + 1}).count.undecided == 0
    with pytest.raises(CutwiseError, match="'tenure' seems to have another scale"):
        rule.decide({"tenure": months / 12})


def test_ids_that_are_text_draw_the_same_winners_in_an_engine():
    table = pl.DataFrame({"id": [str(row) for row in range(120)], "score": [0.9] * 120})
    rule = choose(roc([0, 1], [0.1, 0.9])).rule
    with pytest.warns(CutwiseWarning, match="tie"):
        eager, lazy = (rule.apply(each, capacity=50).lazy().collect() for each in (table, table.lazy()))
    assert eager.equals(lazy.sort(pl.col("id").cast(int)))


@ONE_SPARK
def test_spark_starts_no_job_until_the_user_acts_and_few_for_a_check(spark, tmp_path):
    columns = {"y": LABELS, "a.b": SPEND, "plan": PLANS}
    rule = Rule.of(choose(fit(columns, "y")))
    pl.DataFrame(columns).write_parquet(tmp_path / "rows.parquet")
    data, context = spark.read.parquet(str(tmp_path / "rows.parquet")), spark.sparkContext
    spark.conf.set("spark.sql.adaptive.enabled", "true")
    try:
        for work, most in ((rule.apply, 0), (rule.check, 6)):
            context.setJobGroup(work.__name__, "")
            work(data)
            assert len(context.statusTracker().getJobIdsForGroup(work.__name__)) <= most
    finally:
        spark.conf.set("spark.sql.adaptive.enabled", "false")


@pytest.mark.parametrize("options", [{}, {"curved": True}])
def test_one_record_is_decided_as_a_table_of_one_row_is(options):
    rule = Rule.of(choose(fit({"y": LABELS, "spend": SPEND, "plan": PLANS}, "y", **options)))
    for spend in (3, 55.5, "90.25", "$1,100.00", "n/a", None, np.nan, np.inf, np.float32(70.1), True):
        for plan in ("Gold", " gold", "basic", "unseen", None, np.nan, 1):
            one, table = (
                rule.decide({"Spend": spend, "plan": plan, "tags": []}),
                rule.decide({"spend": [spend], "plan": [plan]}),
            )
            assert (one.flagged.tolist(), str(one.count)) == (table.flagged.tolist(), str(table.count))
            assert one.scores == pytest.approx(table.scores, rel=1e-14)
    with pytest.raises(CutwiseError, match="no column 'plan'"):
        rule.decide({"spend": 3})
    at = Rule.of(choose(roc(LABELS, RISKS), cutoff=0.53))
    assert [at.decide({"score": each}).flagged[0] for each in (np.float32(0.53), 0.52, None)] == [True, False, None]
