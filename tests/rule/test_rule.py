import json

import brute
import numpy as np
import pandas as pd
import polars as pl
import pytest
from conftest import ROOT

from cutwise import CutwiseError, Rule, choose, fit, roc

FIXTURES = ROOT / "tests/fixtures"
LABELS, RISKS = brute.random_sample(3, 600)


def flags(values):
    return [None if pd.isna(each) else int(each) for each in values]


def test_format_1_opens_and_decides_as_it_always_has(tmp_path):
    score, model = (Rule.load(FIXTURES / f"rule-format-1-{kind}.json") for kind in ("score", "model"))
    assert flags(score.decide([0.29, 0.3, 0.31]).flagged) == [0, 1, 1]
    found = model.decide({"tenure": [10, 10, 10], "contract": ["monthly", "one year", "weekly"]})
    assert found.scores[:2] == pytest.approx([1 / (1 + np.exp(-each)) for each in (0.5 - 0.4, 0.5 - 0.4 - 1.25)])
    assert flags(found.flagged) == [1, 0, None]
    with pytest.raises(CutwiseError, match="'tenure' must hold numbers"):
        model.decide({"tenure": ["long"], "contract": ["monthly"]})


@pytest.mark.parametrize("kind", ["score", "model"])
def test_format_1_opens_whole(kind, tmp_path):
    old = json.loads((FIXTURES / f"rule-format-1-{kind}.json").read_text())
    Rule.load(FIXTURES / f"rule-format-1-{kind}.json").save(tmp_path / "again.json")
    new = json.loads((tmp_path / "again.json").read_text())
    new["promises"] = [{name: each for name, each in promise.items() if name != "cases"} for promise in new["promises"]]
    for field in ("labels", "counts", "weights", "goal", "promises", "expected", "scores"):
        assert new[field] == old[field]
    assert (new["format"], new["policy"]["cutoff"], new["scorer"]["column"]) == (3, old["cutoff"], old["score"])
    if kind == "model":
        kept = [{name: each for name, each in part.items() if each is not None} for part in new["scorer"]["features"]]
        assert {"intercept": new["scorer"]["intercept"], "features": kept} == old["model"]
    else:
        assert new["scorer"]["operator"] == old["operator"]


@pytest.mark.filterwarnings("ignore::cutwise.CutwiseWarning")
@pytest.mark.parametrize("kind", ["gain", "labels", "model", "priced", "segments", "zones"])
def test_format_2_opens_and_decides_as_it_always_has(kind, tmp_path):
    """The decisions on the first 300 rows were recorded by the release that wrote format 2."""
    path = FIXTURES / f"rule-format-2-{kind}.json"
    rows = pl.read_csv(ROOT / "examples" / ("months.csv" if kind == "segments" else "next_month.csv"))
    rule = Rule.load(path)
    decisions = "".join(str(each)[0] for each in rule.apply(rows).to_series(-1)[:300])
    assert decisions == json.loads((FIXTURES / "rule-format-2-decisions.json").read_text())[kind]
    assert rule.check(rows).verdict in ("holds", "too early")
    rule.save(tmp_path / "again.json")
    assert Rule.load(tmp_path / "again.json") == rule


@pytest.mark.parametrize("curved", [False, True])
def test_a_saved_rule_is_the_same_rule(curved, tmp_path):
    table = {"y": LABELS, "x": np.where(np.arange(600) % 9, RISKS, np.nan), "plan": np.resize(["a", "b", "c"], 600)}
    rule = Rule.of(choose(fit(table, "y", curved=curved)))
    rule.save(tmp_path / "rule.json")
    assert Rule.load(tmp_path / "rule.json") == rule


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda text: text[:100], "damaged"),
        (lambda text: "", "damaged"),
        (lambda text: "[" * 100_000, "damaged"),
        (lambda text: text.replace('"format": 1', '"format": 4'), "newer.*Upgrade"),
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
    # With no miss in n, the exact bound on misses is 1 - 0.05 ** (1 / n). It must be under 1.5 times the 10% allowed.
    assert (early.verdict, 10 + early.more_rows) == ("too early", np.ceil(np.log(0.05) / np.log(0.85)))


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


def test_the_count_says_what_is_amiss():
    score, model = (Rule.load(FIXTURES / f"rule-format-1-{kind}.json") for kind in ("score", "model"))
    assert "In 1 row, the score is far outside the range that the rule was made on, 0 to 1" in str(
        score.decide([0.2, 0.9, 412.5]).count
    )
    said = str(model.decide({"tenure": [None, 3], "contract": ["monthly", "weekly"]}).count)
    assert "2 rows could not be scored" in said
    assert "tenure (1 blank); contract (1 rare or unseen, such as 'weekly')" in said
