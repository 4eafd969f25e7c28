"""Every pair of options either contradicts itself, or prints what its saved rule then does."""

import json
from itertools import combinations

import numpy as np
import polars as pl
import pytest

from cutwise import Rule
from cutwise.cli import main

OPTIONS = {
    "goal": "--goal f1",
    "costs": "--cost fp=10,fn=40",
    "amounts": "--cost fp=15,fn=amount",
    "priced reviews": "--cost fp=20,fn=40,review=5",
    "amounts and reviews": "--cost fp=25,fn=amount,review=5",
    "cut-off": "--cutoff 0.3",
    "two cut-offs": "--cutoff 0.2,0.5",
    "sides": "--rule-out sensitivity=0.9 --rule-in specificity=0.9",
    "minimum": "--at-least sensitivity=0.6",
    "guarantee": "--at-least precision=0.35 --confidence 0.9",
    "capacity": "--at-most flagged=330",
    "step": "--step 0.05",
    "smooth": "--smooth",
    "per": "--per region",
    "equal": "--per region --equal sensitivity",
    "prevalence": "--prevalence 0.25",
    "weights": "--weights weight",
    "counts": "--counts copies",
    "subjects": "--cluster who",
    "by": "--by plan,region+plan",
    "test": "--test later.csv",
    "period": "--period month",
    "detail": "--calibration --band --partial-auc specificity=0.8,1 --auc-method delong",
}
GOALS = {"goal", "costs", "amounts", "priced reviews", "amounts and reviews"}
CHOOSING = {"goal", "sides", "minimum", "guarantee", "capacity", "step", "smooth", "per", "equal"}
CONTRADICTIONS = [
    *map(set, combinations(GOALS, 2)),
    *({given, other} for given in ("cut-off", "two cut-offs") for other in CHOOSING),
    *({"cut-off", other} for other in ("priced reviews", "amounts and reviews")),
    *({"two cut-offs", other} for other in ("costs", "amounts", "cut-off")),
    *({"step", other} for other in ("amounts", "amounts and reviews")),
]
COSTS = {
    "costs": (10, 40, 0),
    "amounts": (15, None, 0),
    "priced reviews": (20, 40, 5),
    "amounts and reviews": (25, None, 5),
}


def table(seed, rows=600):
    rng = np.random.default_rng(seed)
    risk, region = rng.normal(size=rows), rng.integers(3, size=rows)
    return pl.DataFrame(
        {
            "y": rng.random(rows) < 1 / (1 + np.exp(1.4 - 1.7 * risk - 0.8 * (region - 1))),
            "s": (1 / (1 + np.exp(1.2 - 1.5 * risk))).round(3),
            "amount": rng.lognormal(3.7, 0.8, rows).round(2),
            "region": np.array(["north", "south", "west"])[region],
            "plan": rng.choice(["basic", "plus"], rows),
            "month": np.sort(rng.integers(1, 3, rows)),
            "weight": rng.choice([0.8, 1.2], rows),
            "copies": 1 + (rng.random(rows) < 0.1),
            "who": np.arange(rows) // 2,
        }
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    path = tmp_path_factory.mktemp("pairs")
    table(0).write_csv(path / "rows.csv")
    table(1).write_csv(path / "later.csv")
    return path


def recounted(decided, pair):
    """The figures of some decided rows, as the JSON names them."""
    words = (
        decided["decision"] if "decision" in decided.columns else decided["flagged"].replace_strict({1: "yes", 0: "no"})
    )
    yes, review, positive = (words == "yes").to_numpy(), (words == "review").to_numpy(), decided["y"].to_numpy()
    mass = decided["weight"].to_numpy() ** ("weights" in pair) * decided["copies"].to_numpy() ** ("counts" in pair)
    found = {"tp": mass @ (yes & positive), "fp": mass @ (yes & ~positive), "fn": mass @ (~yes & positive)}
    if "prevalence" in pair:
        share = mass @ positive / mass.sum()
        mass = mass * np.where(positive, 0.25 / share, 0.75 / (1 - share))
    found["flagged"], found["reviewed"] = mass @ yes, mass @ review
    for name in pair & COSTS.keys():
        alarm, miss, reviewing = COSTS[name]
        costs = alarm * (yes & ~positive) + (miss or decided["amount"].to_numpy()) * (~yes & ~review & positive)
        found["money"] = mass @ (costs + reviewing * review)
    return found


def assert_recounts(printed, decided, pair):
    expected = recounted(decided, pair)
    assert {name: printed[name] for name in expected} == pytest.approx(expected)


@pytest.mark.parametrize(
    "pair", [set(each) for each in combinations(OPTIONS, 2)], ids=lambda pair: " + ".join(sorted(pair))
)
def test_a_pair_of_options_prints_what_the_rule_does(pair, folder, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(folder)
    options = [word for name in sorted(pair - {"per"} if "equal" in pair else pair) for word in OPTIONS[name].split()]
    if "prevalence" in pair:  # Precision can be guaranteed only at the sample's own prevalence.
        options = [word.replace("precision=0.35", "specificity=0.5") for word in options]
    saved = tmp_path / "rule.json"
    status = main(["choose", "rows.csv", "--label", "y", "--score", "s", *options, "--json", "--save", str(saved)])
    output = capsys.readouterr()
    assert bool(status) == (pair in CONTRADICTIONS), output.err
    if status:
        return
    printed, rule = json.loads(output.out), Rule.load(saved)
    decided, choice = rule.apply(table(0)), printed["choice"]
    assert_recounts(choice, decided, pair)
    assert rule.check(table(0)).verdict != "broken"
    assert choice["intervals"]["sensitivity"]["low"] <= choice["sensitivity"]
    if "minimum" in pair:
        assert choice.get("with_perfect_reviews", choice)["sensitivity"] >= 0.6
    if "guarantee" in pair:
        assert choice["precision"] > 0.35
    if "capacity" in pair:
        assert choice["flagged"] <= 330
    if "test" in pair:
        assert_recounts(printed["test"], rule.apply(table(1)), pair)
    if "by" in pair:
        segments = printed.get("by", printed["segments"])
        assert [each["column"] for each in segments] == ["plan"] * 2 + ["region, plan"] * 6
        assert_recounts(segments[1], decided.filter(plan="plus"), pair)
    if "period" in pair:
        (trial,) = printed["backtest"]["trials"]
        sizes = [(decided.filter(month=month)["copies"] ** int("counts" in pair)).sum() for month in (1, 2)]
        assert [trial["past_rows"], trial["rows"]] == sizes
