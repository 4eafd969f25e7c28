"""Capacities for flags and reviews, ranked lists, checks by segment and comparisons of saved rules."""

import json

import numpy as np
import pandas as pd
import polars as pl
import pytest
from engines import ONE_SPARK, collected, frame, spark  # noqa: F401

from cutwise import Cost, CutwiseError, choose, compare_rules, roc, roc_each
from cutwise.cli import main

pytestmark = ONE_SPARK


def table(seed, rows=1200):
    rng = np.random.default_rng(seed)
    scores = rng.random(rows)
    columns = {"id": np.arange(rows), "y": rng.random(rows) < scores**2, "s": scores}
    return pl.DataFrame(columns | {"amount": rng.lognormal(4, 0.7, rows), "shop": rng.choice(["a", "b"], rows)})


ROWS, LATER = table(0), table(1)
CURVE = roc("y", "s", data=ROWS)
ZONES = choose(CURVE, cutoff=(0.3, 0.8)).rule
GAIN = choose(CURVE, Cost(fp=40, fn="amount", review=8), data=ROWS).rule


def test_rows_without_a_place_get_the_next_decision_down():
    decided = ZONES.apply(LATER, capacity=50, review_capacity=100).sort("s", descending=True)
    assert decided["decision"].to_list() == ["yes"] * 50 + ["review"] * 100 + ["no"] * 1050
    count = ZONES.decide(LATER, capacity=50).count
    assert (count.flagged, count.reviewed) == (50, (LATER["s"] >= 0.3).sum() - 50)


def test_reviews_go_where_they_gain_most_and_the_others_are_decided_by_their_gain():
    free, capped = GAIN.apply(LATER), GAIN.apply(LATER, review_capacity=60)
    left_over = capped.filter(free["decision"] == "review", pl.col("decision") != "review")
    assert (capped["decision"] == "review").sum() == 60
    assert ((left_over["decision"] == "yes") == (left_over["expected_gain"] > 0)).all()
    assert capped.filter(decision="review")["amount"].mean() > left_over["amount"].mean()
    assert capped.filter(free["decision"] != "review").equals(free.filter(pl.col("decision") != "review"))


@pytest.mark.parametrize("rule", [ZONES, GAIN], ids=["zones", "gain"])
@pytest.mark.parametrize("options", [{"capacity": 40, "review_capacity": 70}, {"review_capacity": 70, "rank": True}])
def test_engines_fill_the_places_alike(rule, options, frame):
    lazy = collected(rule.apply(frame(**LATER.to_dict()), **options))
    names = ["id", "decision", *(["rank"] if "rank" in options else [])]
    in_memory = rule.apply(LATER, **options)
    assert lazy.sort("id").select(names).rows() == in_memory.sort("id").select(names).rows()


@pytest.mark.filterwarnings("ignore::cutwise.CutwiseWarning")
@pytest.mark.parametrize("kind", [pl.DataFrame, pd.DataFrame])
def test_a_ranked_list_is_sorted_and_numbered(kind):
    rows = kind({"s": [0.4, None, 0.9, 0.1, 0.9], "size": [1, 2, 3, 4, 5]})
    ranked = choose(CURVE, cutoff=0.3).rule.apply(rows, rank=True, tie_break="size")
    assert list(ranked["size"]) == [5, 3, 1, 4, 2]
    assert list(ranked["rank"])[:4] == [1, 2, 3, 4]
    assert pd.isna(list(ranked["rank"])[4])


@pytest.mark.parametrize("name", ["out.csv", "out.xlsx", "out.parquet"])
def test_the_command_ranks_a_file_and_keeps_its_text(name, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    choose(CURVE, cutoff=0.3).rule.save("rule.json")
    (tmp_path / "rows.csv").write_text("code;s\n007;0,25\n008;0,75\n009;0,5\n")
    assert main(["apply", "rule.json", "rows.csv", "-o", name, "--rank"]) == 0
    readers = {
        "csv": lambda path: pd.read_csv(path, sep=";", decimal=",", dtype={"code": str}),
        "parquet": pd.read_parquet,
    }
    ranked = readers.get(name[4:], lambda path: pd.read_excel(path, dtype={"code": str}, engine="openpyxl"))(name)
    assert ranked.to_numpy().tolist() == [["008", 0.75, 1, 1], ["009", 0.5, 1, 2], ["007", 0.25, 0, 3]]


def test_a_review_capacity_needs_a_grey_zone():
    with pytest.raises(CutwiseError, match="no grey zone"):
        choose(CURVE).rule.apply(LATER, review_capacity=10)


def test_a_check_gives_each_segments_figures(frame):
    found = GAIN.check(frame(**LATER.to_dict()), by=["shop", "shop+amount:50"]).segments
    assert [each.name for each in found[:3]] == ["a", "b", "a, under 50"]
    own = GAIN.apply(LATER).filter(shop="b")
    costs = {"yes": 40 * (1 - own["y"].to_numpy()), "review": 8, "no": (own["y"] * own["amount"]).to_numpy()}
    assert found[1].outcome.money == pytest.approx(
        sum(np.sum((own["decision"] == word).to_numpy() * cost) for word, cost in costs.items())
    )
    assert GAIN.check(LATER.drop("y"), by="shop").segments[1].flag_rate == (own["decision"] == "yes").mean()


def test_rules_are_compared_on_paired_rows():
    old, new = (choose(CURVE, Cost(fp=1, fn=5), cutoff=cutoff).rule for cutoff in (0.8, 0.4))
    found = compare_rules({"old": old, "new": new}, LATER)
    moved = LATER["s"].is_between(0.4, 0.8).to_numpy()
    by_row = moved * np.where(LATER["y"], -5, 1)
    (challenge,) = found.challenges
    money, reach = challenge.differences["money"], 1.96 * (by_row.var() * len(by_row) + 5**2 + 1**2) ** 0.5
    assert (money.value, money.high) == pytest.approx((by_row.sum(), by_row.sum() + reach), rel=1e-3)
    assert [(each.before, each.after, each.positives + each.negatives) for each in challenge.changes] == [
        ("no", "yes", moved.sum())
    ]
    assert (found.use, compare_rules({"old": old, "new": new}, LATER, amounts=Cost(fp=5, fn=1)).use) == ("new", "old")


def test_without_amounts_a_trade_off_has_no_winner(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    LATER.write_csv("rows.csv")
    for name, cutoff in (("old.json", 0.8), ("new.json", 0.4)):
        choose(CURVE, cutoff=cutoff).rule.save(name)
    arguments = ["compare", "rows.csv", "--rule", "old.json", "--rule", "new.json"]
    assert main([*arguments, "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["use"] is None
    assert main([*arguments, "--report", "both.html"]) == 0
    moved = LATER.filter(pl.col("s").is_between(0.4, 0.8))["y"]
    assert f"a miss costs more than {(~moved).sum() / moved.sum():.3g} false" in " ".join(
        capsys.readouterr().out.split()
    )


def test_a_richer_rule_that_is_clearly_worse_gives_way_to_one_cutoff():
    rng = np.random.default_rng(0)
    amounts = rng.choice([1, 20, 200], 30_000, p=[0.1, 0.8, 0.1])
    # Only the middle amounts are ever positive, which no trend in the amount describes.
    scores = rng.random(30_000) * np.where(amounts == 20, 1, 0.25)
    rows = pl.DataFrame({"y": (rng.random(30_000) < scores) & (amounts == 20), "s": scores, "amount": amounts})
    choice = choose(roc("y", "s", data=rows), Cost(fp=10, fn="amount"), data=rows)
    assert choice.text().startswith("The rule is one cut-off, because")
    assert choice.rule.cutoff == choice.cutoff == pytest.approx(1 / 3, abs=0.05)
    assert choice.to_dict()["choice"]["flagged"] == choice.rule.apply(rows)["flagged"].sum()


def test_many_labels_take_a_grey_zone_segments_and_periods(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    rows = pl.DataFrame({"y_a": ROWS["y"], "y_b": LATER["y"], "p_a": ROWS["s"], "p_b": LATER["s"]})
    rows = rows.with_columns(shop=ROWS["shop"], month=ROWS["id"] // 400)
    rows.write_csv("rows.csv")
    options = "--cost fp=5,fn=9,review=1 --per shop --by month --period month --test rows.csv"
    options += " --save rule.json --report all.html"
    assert main(["choose", "rows.csv", "--label", "y_*", "--score", "p_*", *options.split(), "--json"]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert main(["apply", "rule.json", "rows.csv", "-o", "out.csv"]) == 0
    decided = pl.read_csv("out.csv")
    assert [each["reviewed"] for each in printed["labels"]] == [
        (decided[f"decision_y_{name}"] == "review").sum() for name in "ab"
    ]
    assert [each["label"] for each in printed["backtest"]] == ["y_a", "y_b"]
    assert main(["check", "rule.json", "rows.csv", "--by", "shop", "--period", "month"]) == 0
    assert choose(roc_each("y_*", "p_*", data=rows), cutoff=(0.2, 0.6)).cutoffs["y_a"] == {
        "rule_out": 0.2,
        "rule_in": 0.6,
    }


@pytest.mark.parametrize("per", [None, "shop"])
def test_scarce_reviews_go_to_the_rows_nearest_to_breaking_even(per):
    rule, later = choose(CURVE, Cost(fp=3, fn=5, review=1), per=per, data=ROWS).rule, table(2, 20_000)
    decided = rule.apply(later, review_capacity=500)
    # The risk is the score squared, so flagging breaks even at a score of about 0.61.
    assert decided.filter(decision="review")["s"].is_between(0.53, 0.69).all()
    assert (decided.filter(pl.col("s") > 0.69)["decision"] == "yes").all()
