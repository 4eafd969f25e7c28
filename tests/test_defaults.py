"""No default flatters a result, changes a value or drops a real row."""

import json

import brute
import numpy as np
import polars as pl
import pytest
import statsmodels.api as sm
from engines import ONE_SPARK, collected, frame, spark  # noqa: F401

from cutwise import Cost, CutwiseError, Rule, Study, UnattainableError, Value, choose, compare, fit, read, roc
from cutwise.cli import main

pytestmark = [ONE_SPARK, pytest.mark.filterwarnings("ignore::cutwise.CutwiseWarning")]
RNG = np.random.default_rng(0)
ROWS = 2000
X, NOISE = RNG.normal(size=(2, ROWS))
RISK = 1 / (1 + np.exp(1 - 1.5 * X))
Y = RNG.random(ROWS) < RISK
AMOUNT = RNG.lognormal(4, 1, ROWS).round(2)
BUREAU = (650 - 60 * X).round()
SOME = RNG.random(ROWS) < 0.03


def codes_of(result):
    return [note.code for note in result.notes]


def test_branches_are_categories_and_a_bent_age_is_a_number():
    branch, age = RNG.integers(100, 130, ROWS), RNG.integers(18, 80, ROWS)
    y = RNG.random(ROWS) < 1 / (1 + np.exp(1 - RNG.normal(0, 1, 130)[branch] - ((age - 50) / 20) ** 2))
    table = {"y": y, "v1": branch, "v2": age, "v3": RNG.poisson(2, ROWS)}
    assert [each.kind for each in fit(table, "y").columns] == ["category", "number", "number"]
    assert fit(table, "y", numbers="v1").columns[0].kind == "number"


@pytest.mark.parametrize("codes", [[999_999_999], [-999], [9998, 9999], [-999, 999_999]], ids=str)
def test_a_code_gets_its_own_term(codes):
    bureau = np.where(SOME, np.resize(codes, ROWS), BUREAU)
    indicators = [bureau == code for code in codes]
    design = sm.add_constant(np.column_stack([np.where(SOME, np.median(BUREAU[~SOME]), bureau), *indicators]))
    fitted = fit({"y": Y, "bureau": bureau}, "y")
    np.testing.assert_allclose(fitted.predict({"bureau": bureau}), sm.Logit(Y, design).fit(disp=False).predict(), 1e-6)
    assert fitted.columns[0].reason.fields == {"codes": codes}


@pytest.mark.parametrize(
    "values",
    [AMOUNT.round() ** 2, np.where(SOME, 0, AMOUNT), np.minimum(AMOUNT, 300), RNG.choice([0, 1, 2, 10], ROWS)],
    ids=["skewed", "zeros", "capped", "doses"],
)
def test_a_large_or_repeated_measurement_is_no_code(values):
    assert fit({"y": Y, "x": X, "v": values}, "y").model.features[1].codes == {}


@pytest.mark.parametrize("curved", [False, True])
def test_declared_codes_reach_every_back_end(frame, curved, tmp_path):
    bureau = np.where(SOME, 700.5, BUREAU)
    choose(fit({"y": Y, "bureau": bureau}, "y", missing=[700.5, -1], curved=curved)).rule.save(tmp_path / "rule.json")
    rule, new = Rule.load(tmp_path / "rule.json"), {"n": range(5), "bureau": [700.5, -1, None, 700, 701]}
    own, unseen, blank, *near = collected(rule.apply(frame(**new))).sort("n")["probability"]
    assert own == pytest.approx(Y[SOME].mean(), abs=0.05)
    assert unseen == pytest.approx(blank)
    assert abs(own - near[0]) > 10 * abs(near[0] - near[1])


def test_a_declared_code_is_no_score(frame):
    scores = np.where(SOME, -999, RISK)
    choice = choose(roc("y", "s", data=frame(y=Y, s=scores), missing=[-999]), cutoff=0.3)
    assert choice.confusion.counts == brute.counts_at(Y[~SOME], RISK[~SOME], 0.3)
    assert collected(choice.rule.apply(frame(s=scores)))["flagged"].null_count() == SOME.sum()
    assert "score_may_be_a_code" in codes_of(choose(roc(Y, scores)))


def test_the_commands_take_missing(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    columns = {"y": Y, "s": np.where(SOME, -999, RISK), "t": RISK, "amount": np.where(SOME[::-1], 1e9, AMOUNT)}
    pl.DataFrame(columns).write_csv("a.csv")

    def run(line):
        main([*line.split(), "--json"])
        return json.loads(capsys.readouterr().out)

    given = "a.csv --label y --missing -999,1000000000 --score s"
    found = run(f"choose {given} --value tp=amount,fp=-20 --save rule.json")
    flagged = Rule.load("rule.json").decide(columns).flags == 1
    amounts = np.where(SOME[::-1], np.median(AMOUNT[~SOME[::-1] & ~SOME]), AMOUNT)
    assert found["choice"]["money"] == pytest.approx(np.where(Y, amounts, -20)[flagged].sum(), rel=1e-3)
    assert run(f"compare {given},t")["curves"][1]["rows"]["left_out"] == SOME.sum()
    run("choose a.csv --label y --score t --lower-is-positive --cutoff 0.3 --save rule.json")
    assert run("check rule.json a.csv --score s --missing -999")["observed"]["flagged"] == np.sum((RISK <= 0.3) & ~SOME)


def test_every_amount_counts_as_it_stands():
    amount = np.where(np.arange(ROWS) == np.argmax(RISK * Y), 400_000_000, AMOUNT)
    table = {"y": Y, "s": RISK, "amount": amount}
    choice = choose(roc("y", "s", data=table), Value(tp="amount-5", fp=-5), data=table)
    earned = (Y * amount - 5)[choice.rule.decide(table).flagged].sum()
    assert choice.to_dict()["choice"]["money"] == pytest.approx(earned)
    check = choice.rule.check(table)
    assert check.metrics()["value_per_row"] == pytest.approx(earned / ROWS)
    assert "total_rests_on_few_rows" in set(codes_of(choice)) & set(codes_of(check))


@pytest.mark.parametrize("otherwise", [0, np.nan])
def test_an_amount_known_only_afterwards_is_refused(otherwise):
    table = {"y": Y, "s": RISK, "loss": np.where(Y, AMOUNT, otherwise)}
    curve = roc("y", "s", data=table)
    with pytest.raises(CutwiseError, match=r"'loss' is .* for every negative.*only after the outcome"):
        choose(curve, Cost(fp=5, fn="loss"), data=table)
    priced = choose(curve, Cost(fp=5, fn="loss"), cutoff=0.5, data=table).to_dict()["choice"]["money"]
    assert priced == pytest.approx(5 * np.sum(~Y & (RISK >= 0.5)) + AMOUNT[Y & (RISK < 0.5)].sum())


@pytest.mark.parametrize("leaks", [["v8"], ["v8", "v9"]], ids=str)
def test_the_first_screen_asks_about_a_feature_that_carries_the_auc(leaks):
    table = {"y": Y, "x": X} | {f"v{at}": RNG.normal(size=ROWS) for at in range(8)}
    after = 2.5 * Y + NOISE
    choice = choose(fit(table | {name: after + RNG.normal(0, 0.3, ROWS) for name in leaks}, "y"))
    (note,) = (each for each in choice.notes if each.code == "carries_the_auc")
    assert sorted(note.fields["features"]) == leaks
    assert note.fields["auc_without"] == pytest.approx(fit(table, "y").auc, abs=0.01)
    assert "known before the outcome" in " ".join(choice.text().splitlines()[:12])


def test_features_that_share_the_work_raise_no_question():
    parts = RNG.normal(size=(6, ROWS))
    y = RNG.random(ROWS) < 1 / (1 + np.exp(-0.6 * parts.sum(axis=0)))
    assert "carries_the_auc" not in codes_of(fit({"y": y, **{f"v{at}": each for at, each in enumerate(parts)}}, "y"))


@pytest.mark.parametrize("scale", [1, 100])
def test_the_confidence_of_a_predicted_class_is_refused(scale):
    table = {"y": Y, "v1": RISK > 0.5, "v2": scale * np.maximum(RISK, 1 - RISK), "x": X}
    for analyse in (lambda: roc("y", "v2", data=table), lambda: compare("y", ["x", "v2"], data=table)):
        with pytest.raises(CutwiseError, match="confidence of the predicted class in 'v1'"):
            analyse()
    risky = pl.DataFrame({"y": Y, "v1": RISK > 0.7, "v2": scale * RISK}).filter(RISK >= 0.5)
    assert roc("y", "v2", data=risky).auc > 0.6


def test_spreadsheet_errors_are_blanks(tmp_path):
    def spoilt(values, error):
        return np.where(SOME, error, np.array(values, str))

    plan = np.where(X > 0, "gold", "basic")
    table = pl.DataFrame({"y": Y, "plan": spoilt(plan, "#NAME?"), "x": spoilt(X, "#DIV/0!")})
    table.write_csv(tmp_path / "rows.csv")
    for data in (table, read(tmp_path / "rows.csv")):
        fitted = fit(data, "y")
        assert set(fitted.model.features[0].levels) == {"gold", "basic"}
        assert [each.reason.fields["errors"] for each in fitted.columns] == [
            {"#NAME?": SOME.sum()},
            {"#DIV/0!": SOME.sum()},
        ]
        curve = roc("y", "x", data=data, missing="drop")
        assert (curve.subject.left_out.total, curve.notes[0].fields["errors"]) == (SOME.sum(), {"#DIV/0!": SOME.sum()})


@pytest.mark.parametrize("confidence", [None, 0.95])
def test_a_minimum_counts_the_rows_without_a_score(confidence):
    scores = np.where(np.arange(ROWS) % 5, RISK, np.nan)
    curve = roc(Y, scores, missing="drop")
    with pytest.raises(UnattainableError, match="positives without a score"):
        choose(curve, "specificity", at_least={"sensitivity": 0.9}, confidence=confidence)
    options = {"goal": "specificity", "at_least": {"sensitivity": 0.7}, "confidence": confidence}
    choice, as_lowest = choose(curve, **options), choose(roc(Y, np.nan_to_num(scores)), **options)
    assert choice.confusion.tp == as_lowest.confusion.tp >= 0.7 * Y.sum()
    assert choice.rule.check(scores, Y).verdict == "holds"


def test_a_test_file_that_does_clearly_worse_is_said_first():
    choice = choose(roc(Y[:1000], RISK[:1000]))
    worse, alike = (Study(choice, test=roc(Y[1000:], each[1000:])).text() for each in (RISK**2, RISK))
    assert worse.startswith("The rule does clearly worse on the test rows than expected: its sensitivity")
    assert alike.startswith("The optimal cut-off")


def test_a_grey_zone_reports_what_the_rule_itself_decides():
    choice = choose(roc(Y, RISK), cutoff=[0.2, 0.6])
    found = choice.to_dict()["choice"]
    assert found["precision"] == choice.metrics()["precision"] == pytest.approx(Y[RISK >= 0.6].mean())
    assert found["with_perfect_reviews"]["sensitivity"] == pytest.approx(np.mean(RISK[Y] >= 0.2))


def test_any_selection_of_a_rules_own_rows_is_decided():
    balance = np.where(np.arange(ROWS) < 8, -AMOUNT, AMOUNT)
    table = pl.DataFrame({"y": Y, "amount": AMOUNT**2, "balance": balance, "x": np.where(SOME, np.nan, X)})
    rule = choose(fit(table, "y")).rule
    for rows in (table.top_k(20, by="amount"), table.bottom_k(20, by="amount"), table[:8], table.filter(SOME)):
        assert rule.decide(rows).count.undecided == 0


@pytest.mark.parametrize("months", [["Jul"], ["Jul", "Aug", "Sep", "Oct", "Nov", "Dec"]], ids=str)
def test_new_levels_are_decided(months):
    rule = choose(fit({"y": Y, "x": X, "month": np.resize(["Apr", "May", "Jun"], ROWS)}, "y")).rule
    assert rule.decide({"x": X, "month": np.resize(months, ROWS)}).count.gaps[0].unlisted == ROWS


@pytest.mark.parametrize("first", ["name", "plan", "x"])
@pytest.mark.parametrize("footer", [["Exported 2025-01-31"], ["Source: CRM", "Confidential"], []], ids=str)
def test_a_footer_gets_no_decision(first, footer, tmp_path):
    table = pl.DataFrame({"name": range(ROWS), "plan": np.where(NOISE > 0, "a", "b"), "x": X, "y": Y})
    path = tmp_path / "rows.csv"
    path.write_text(table.select(first, pl.exclude(first)).write_csv() + "\n".join(footer))
    undecided = choose(fit(table, "y")).rule.decide(read(path)).undecided
    assert undecided.tolist() == [False] * ROWS + [True] * len(footer)


def test_a_real_last_row_with_blank_features_is_decided():
    table = pl.DataFrame({"name": range(ROWS), "x": np.append(X[:-1], np.nan), "y": Y})
    assert choose(fit(table, "y")).rule.decide(table).count.undecided == 0
