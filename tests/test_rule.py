import json
import sqlite3
from contextlib import closing
from pathlib import Path

import brute
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from cutwise import Cost, CutwiseError, Rule, choose, fit, roc

FIXTURES = Path(__file__).parent / "fixtures"
LABELS, RISKS = brute.random_sample(3, 600)
HOSTILE = """a"b'; DROP TABLE t; --"""


def flags(values):
    return [None if pd.isna(each) else int(each) for each in values]


def in_databases(rule, frame):
    query = f"SELECT {rule.sql()} FROM t"
    with closing(sqlite3.connect(":memory:")) as connection:
        frame.to_pandas().to_sql("t", connection)
        yield [row[0] for row in connection.execute(query)]
    with duckdb.connect() as connection:
        yield [row[0] for row in connection.register("t", frame).sql(query).fetchall()]


@pytest.mark.parametrize("lower", [False, True])
def test_a_score_rule_decides_alike_everywhere(lower, tmp_path):
    cutoff = 0.1 + 0.2
    curve = roc("y", HOSTILE, data={"y": LABELS, HOSTILE: RISKS}, lower_is_positive=lower)
    Rule.of(choose(curve, cutoff=cutoff)).save(tmp_path / "rule.json")
    rule = Rule.load(tmp_path / "rule.json")
    frame = pl.DataFrame({HOSTILE: [0.3, cutoff, np.nextafter(cutoff, 1), None, np.nan, np.inf]})
    expected = [*([1, 1, 0] if lower else [0, 1, 1]), None, None, None]
    assert flags(rule.decide(frame[HOSTILE].to_numpy()).flagged) == expected
    assert rule.apply(frame)["flagged"].to_list() == rule.apply(frame.to_arrow())["flagged"].to_pylist() == expected
    assert flags(rule.apply(frame.to_pandas())["flagged"]) == expected
    assert list(in_databases(rule, frame)) == [expected] * 2


def test_a_model_rule_decides_alike_everywhere():
    plans = np.array([HOSTILE, "Été", "No"])[(np.arange(600) % 2 + LABELS) % 3]
    frame = pl.DataFrame({"y": LABELS, HOSTILE: RISKS, "plan": plans, "paper": np.arange(600) % 5 == 0})
    rule = Rule.of(choose(fit(frame, "y")))
    later = frame.with_columns(plan=pl.Series(["new", None, " ÉTÉ", "false", *plans[4:]]))
    expected = [None, None, *(rule.apply(later)["probability"][2:] >= rule.cutoff)]
    assert set(expected) == {None, 0, 1}
    assert rule.apply(later)["flagged"].to_list() == expected
    assert list(in_databases(rule, later)) == [expected] * 2


def test_sqlite_text_is_a_number_only_if_it_reads_as_one():
    rule = Rule.of(choose(roc(LABELS, RISKS), cutoff=0.5))
    assert next(in_databases(rule, pl.DataFrame({"score": ["0.7", "1e-3", "", "high"]}))) == [1, 0, None, None]


def test_a_rule_that_flags_nobody(tmp_path):
    Rule.of(choose(roc([1, 0, 0], [1, 2, 3]), Cost(fp=9, fn=1))).save(tmp_path / "rule.json")
    rule, frame = Rule.load(tmp_path / "rule.json"), pl.DataFrame({"score": [1e300, None]})
    assert [rule.apply(frame)["flagged"].to_list(), *in_databases(rule, frame)] == [[0, None]] * 3


@pytest.mark.parametrize(
    ("capacity", "expected", "tied"),
    [
        (0, [0] * 5, 0),
        (1, [0, 1, 0, 0, 0], 0),
        (2, [0, 1, 0, 0, 0], 2),
        (3, [1, 1, 0, 1, 0], 0),
        (9, [1, 1, 0, 1, 1], 0),
    ],
)
def test_capacity_takes_the_highest_and_never_splits_a_tie(capacity, expected, tied):
    found = Rule.of(choose(roc(LABELS, RISKS), cutoff=0.5)).decide([0.7, 0.9, 0.1, 0.7, 0.6], capacity=capacity)
    assert (flags(found.flagged), found.count.tied) == (expected, tied)


def test_apply_keeps_the_frame_and_overwrites_nothing():
    rule = Rule.of(choose(roc(LABELS, RISKS), cutoff=0.5))
    frame = pd.DataFrame({"id": ["007", "008"], "score": [0.9, 0.1]}, index=[5, 3])
    pd.testing.assert_frame_equal(rule.apply(frame).drop(columns="flagged"), frame)
    with pytest.raises(CutwiseError, match="already has a column 'Flagged'"):
        rule.apply(pa.table({"score": [0.9], "Flagged": [0]}))


def test_format_1_opens_and_decides_as_it_always_has(tmp_path):
    score, model = (Rule.load(FIXTURES / f"rule-format-1-{kind}.json") for kind in ("score", "model"))
    assert flags(score.decide([0.29, 0.3, 0.31]).flagged) == [0, 1, 1]
    found = model.decide({"tenure": [10, 10, 10], "contract": ["monthly", "one year", "weekly"]})
    assert found.scores[:2] == pytest.approx([1 / (1 + np.exp(-each)) for each in (0.5 - 0.4, 0.5 - 0.4 - 1.25)])
    assert flags(found.flagged) == [1, 0, None]
    for kind, rule in {"score": score, "model": model}.items():
        rule.save(tmp_path / "again.json")
        assert json.loads((tmp_path / "again.json").read_text()) == json.loads(
            (FIXTURES / f"rule-format-1-{kind}.json").read_text()
        )


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:100], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: "[" * 100_000, "damaged"),
        (lambda text: text.replace('"format": 1', '"format": 2'), "newer.*Upgrade"),
        (lambda text: text.replace('"cutoff": 0.3', '"cutoff": "high"'), r"\$\.cutoff"),
        (lambda text: text.replace('"cutoff": 0.3', '"cutoff": 1e999'), "damaged"),
        (lambda text: text.replace('"cutoff"', '"threshold"'), "threshold"),
        (lambda text: text.replace('">="', '"; DROP"', 1), r"\$\.operator"),
    ],
)
def test_a_damaged_file_gets_a_clear_error(damage, message, tmp_path):
    (tmp_path / "rule.json").write_text(damage((FIXTURES / "rule-format-1-score.json").read_text()))
    with pytest.raises(CutwiseError, match=message):
        Rule.load(tmp_path / "rule.json")


def outcomes(found, missed):
    return [1.0] * found + [0.0] * missed, [1] * (found + missed)


def test_the_three_verdicts():
    rule = Rule.of(choose(roc(LABELS, RISKS), at_least={"sensitivity": 0.9}, confidence=0.95))
    assert rule.check(*outcomes(29, 0)).verdict == "holds"
    assert rule.check(*outcomes(70, 30)).verdict == "broken"
    early = rule.check(*outcomes(10, 0))
    assert (early.verdict, early.more_rows) == ("too early", 19)


def test_without_labels_only_the_shift_is_reported():
    rule = Rule.of(choose(roc(LABELS, RISKS), cutoff=0.5))
    same, moved = rule.check({"score": RISKS}), rule.check({"score": RISKS**3, "label": [None] * 600})
    assert same.verdict is moved.verdict is None
    assert (same.shift.stability_index, moved.shift.flag_rate_now) == (0, np.mean(RISKS**3 >= 0.5))
    assert moved.shift.stability_index > 0.25
    assert "does not show a broken rule" in moved.sentence


def test_other_labels_than_the_rules_are_refused():
    rule = Rule.of(choose(roc(np.where(LABELS, "fraud", "ok"), RISKS, positive="fraud")))
    with pytest.raises(CutwiseError, match="there is also 'good'"):
        rule.check([0.9, 0.1], ["FRAUD", "good"])


@pytest.mark.parametrize("lazy", [False, True])
@pytest.mark.parametrize("kind", ["counts", "weights"])
def test_a_check_counts_rows_as_the_rule_did(kind, lazy):
    labels, scores, masses = [1, 1, 0, 0] * 50, [0.9, 0.1, 0.9, 0.1] * 50, [90, 10, 10, 90] * 50
    frame = pl.DataFrame({"y": labels, "s": scores, "m": masses})
    rule = Rule.of(choose(roc("y", "s", data=frame, **{kind: "m"}), cutoff=0.5))
    data = frame.lazy() if lazy else frame
    for found in (rule.check(data), rule.check(data.rename({"m": "n"}), **{kind: "n"})):
        assert found.verdict != "broken"
        assert [each.observed for each in found.findings] == pytest.approx([0.9, 0.9])
        assert (found.findings[0].cases == 5000) if kind == "counts" else (found.findings[0].cases < 300)


def test_nothing_is_promised_that_depends_on_an_assumed_prevalence():
    rule = Rule.of(choose(roc(LABELS, RISKS), "sensitivity", at_least={"npv": 0.99}, prevalence=0.01))
    assert [each.metric for each in rule.terms.promises] == ["sensitivity", "specificity"]
    assert rule.check(RISKS, LABELS).verdict != "broken"


def test_labels_that_may_not_match_the_rows_are_refused():
    rule, frame = Rule.of(choose(roc(LABELS, RISKS))), pd.DataFrame({"score": RISKS})
    with pytest.raises(CutwiseError, match="different pandas indexes"):
        rule.check(frame, pd.Series(LABELS)[::-1])
    with pytest.raises(CutwiseError, match="name the column"):
        rule.check(pl.from_pandas(frame).lazy(), LABELS)


def test_levels_beyond_ascii_and_odd_padding_decide_alike_everywhere():
    levels = ["Straße", "İzmir", "ΟΔΟΣ", "plain"]
    frame = pl.DataFrame({"y": LABELS, "place": np.array(levels)[(np.arange(600) % 3 + LABELS) % 4]})
    rule = Rule.of(choose(fit(frame, "y")))
    later = pl.DataFrame({"place": [*levels, "\tplain\N{NO-BREAK SPACE}"]})
    expected = rule.apply(later)["flagged"].to_list()
    assert set(expected) == {0, 1}
    assert list(in_databases(rule, later)) == [expected] * 2


def test_the_count_says_what_is_amiss():
    score, model = (Rule.load(FIXTURES / f"rule-format-1-{kind}.json") for kind in ("score", "model"))
    assert "far outside the rule's 0 to 1 in 1 row" in str(score.decide([0.2, 0.9, 412.5]).count)
    said = str(model.decide({"tenure": [None, 3], "contract": ["monthly", "weekly"]}).count)
    assert "2 rows could not be scored (tenure has no usable value; contract has 'weekly', never seen)" in said


def test_numbers_stored_as_text_decide_alike_everywhere():
    rule = Rule.of(choose(roc(LABELS, RISKS), cutoff=0.5))
    frame, expected = pl.DataFrame({"score": ["0.7", "0.1", " ", "NA", None]}), [1, 0, None, None, None]
    assert [rule.apply(frame)["flagged"].to_list(), *in_databases(rule, frame)] == [expected] * 3
