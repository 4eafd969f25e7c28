"""Subjects are found from the values, under any names, and ordinary columns are left alone."""

import json

import numpy as np
import polars as pl
import pytest

from cutwise import Rule, choose, compare, fit, roc
from cutwise.cli import main


def visits(seed, patients=120, each=5):
    """A patient's own risk persists across visits, and no feature shows it."""
    rng = np.random.default_rng(seed)
    who = np.repeat(np.arange(patients), each)
    x = rng.normal(size=len(who))
    return pl.DataFrame(
        {
            "who": who + 1,
            "sex": rng.choice(["f", "m"], patients)[who],
            "age": rng.integers(20, 80, patients)[who],
            "visit": np.tile(np.arange(each), patients),
            "x": x,
            "y": rng.random(len(who)) < 1 / (1 + np.exp(-0.5 * x - rng.normal(0, 2, patients)[who])),
        }
    ).sample(fraction=1, shuffle=True, seed=seed)


def ordinary(seed, rows):
    rng = np.random.default_rng(seed)
    age, cases, days = rng.integers(18, 90, rows), rng.integers(0, 40, rows), rng.integers(0, rows // 4, rows)
    risk = 1 / (1 + np.exp(2 - 0.1 * cases - ((age - 50) / 30) ** 2 + days / rows))
    return pl.DataFrame(
        {
            "patient_id": cases,
            "age": age,
            "band": np.array(["young", "middle", "old"])[np.digitize(age, [35, 65])],
            "born": 2024 - age,
            "squared": age**2,
            "days": days,
            "joined": (np.datetime64("2024-01-01") - days).astype(str),
            "sex": rng.choice(["f", "m"], rows),
            "calls": rng.poisson(3, rows),
            "x": rng.normal(size=rows),
            "y": rng.random(rows) < risk,
        }
    )


def found(table, **options):
    return roc("y", "x", data=table, **options).subject.cluster


AS_TEXT = pl.format("k{}", pl.col("who"))


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize(
    "who", [pl.col("who"), AS_TEXT, pl.col("who") * 7919 % 100_003], ids=["1..n", "text", "sparse"]
)
@pytest.mark.parametrize("others", [["sex", "age"], ["sex"], ["visit"], []], ids=str)
def test_subjects_are_found_under_a_meaningless_name(seed, who, others):
    table = visits(seed, each=5 if others else 10).select(*others, "x", "y", v7=who)
    fitted = fit(table, "y")
    assert found(table) == found(table.lazy()) == fitted.subject.cluster == ("v7",)
    assert set(fitted.model.inputs) == {"x", *others}


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("rows", [300, 3000])
def test_counts_and_measurements_are_not_subjects(seed, rows):
    fitted = fit(ordinary(seed, rows), "y", ignore=["born"])
    assert fitted.subject.cluster is None
    numbers = {each.name for each in fitted.columns if each.kind == "number"}
    assert numbers >= {"patient_id", "age", "days", "calls"}


def test_a_long_table_sorted_by_visit_is_searched_on_a_sample():
    assert found(visits(0, patients=60_000, each=2).sort("visit")) == ("who",)


def test_the_promised_auc_is_that_of_new_subjects():
    table, later = (visits(seed, 300, 8).with_columns(who=AS_TEXT + str(seed)) for seed in (1, 2))
    fitted = fit(table, "y")
    assert fitted.auc == pytest.approx(roc(later["y"], fitted.predict(later)).auc, abs=0.05)


def test_one_option_overrules():
    table = visits(0).with_columns(who=AS_TEXT)
    independent, recurring = fit(table, "y", cluster="none"), fit(table, "y", categories="who")
    assert (independent.clusters, independent.columns[0].reason.code) == (None, "few_rows_each")
    assert (recurring.clusters, recurring.model.inputs[0]) == (None, "who")


@pytest.mark.parametrize("people", [12, 120])
def test_no_address_reaches_a_rule_or_a_page(people, tmp_path):
    table = visits(0, people, 600 // people).select("x", "y", v1=pl.format("p{}@example.org", pl.col("who")))
    choice = choose(fit(table, "y"))
    choice.rule.save(tmp_path / "rule.json")
    choice.report(tmp_path / "page.html")
    assert not any("example.org" in each.read_text("utf-8") for each in tmp_path.iterdir())


@pytest.mark.parametrize("centres", [2, 8])
def test_numbers_that_start_again_in_each_centre(centres, tmp_path, capsys):
    table = visits(3, 160).with_columns(site=(pl.col("who") - 1) % centres, who=(pl.col("who") - 1) // centres + 1)
    assert roc("y", "x", data=table).clusters.count == 160
    merged = roc("y", "x", data=table, cluster="who")
    assert (merged.clusters.count, merged.notes[0].code) == (160 // centres, "numbers_start_again")
    assert roc("y", "x", data=table.lazy(), cluster=["site", "who"]).clusters.count == 160
    table.write_csv(tmp_path / "rows.csv")
    rows, rule = str(tmp_path / "rows.csv"), str(tmp_path / "rule.json")
    main(["choose", rows, "--label", "y", "--score", "x", "--cluster", "site,who", "--json", "--save", rule])
    assert json.loads(capsys.readouterr().out)["rows"]["cluster"] == {"column": "site,who", "subjects": 160}
    assert any("160 subjects" in note for note in Rule.load(rule).check(table).notes)


@pytest.mark.parametrize("cluster", [None, "who"])
def test_a_placeholder_is_not_one_person(cluster):
    table = visits(0, 200).with_columns(who=pl.when(pl.col("who") > 120).then(pl.lit("guest")).otherwise(AS_TEXT))
    curve = roc("y", "x", data=table, cluster=cluster)
    assert (curve.clusters.count, curve.notes[0].fields["values"]) == (120 + 80 * 5, ["guest"])


def test_groups_that_share_subjects_are_compared_as_pairs():
    wide = visits(0, 300, 1).with_columns(other=pl.col("x") + np.random.default_rng(1).normal(0, 0.4, 300))
    long = wide.unpivot(["x", "other"], index=["who", "y"]).sample(fraction=1, shuffle=True, seed=0)
    at = {"at": {"specificity": 0.8}}
    paired, by_group = (
        compare("y", ["other", "x"], data=wide, **at),
        compare("y", "value", by="variable", data=long, **at),
    )
    assert by_group.differences[0].p == pytest.approx(paired.differences[0].p, rel=1e-9)
    assert by_group.contrasts[0].differences[0].p == pytest.approx(paired.contrasts[0].differences[0].p, rel=1e-6)
    assert compare("y", "value", by="variable", data=long, cluster="none").differences[0].df is not None


@pytest.mark.parametrize("options", [{}, {"curved": True}, {"select": True}], ids=str)
@pytest.mark.parametrize("columns", [["sex", "plan"], ["who", "sex", "age", "plan", "x"]], ids=str)
def test_renaming_changes_neither_the_folds_nor_the_rule(options, columns):
    plans = np.random.default_rng(0).choice(["a", "b", "c", "d"], 600, p=[0.3, 0.4, 0.29, 0.01])
    table = visits(5).with_columns(who=AS_TEXT, plan=plans)
    table = table.with_columns(y=pl.col("y") | (pl.col("plan") == "d")).select(*columns, "y")
    backwards = pl.col(pl.String).rank("dense", descending=True).cast(pl.String).str.pad_start(4, "q")
    renamed = table.with_columns(backwards).rename({name: f"v{9 - at}" for at, name in enumerate(columns)}).reverse()
    first, second = (choose(fit(each, "y", **options)) for each in (table, renamed))
    assert (first.confusion, first.auc.value) == (second.confusion, second.auc.value)
    assert first.rule.decide(table).flagged.tolist() == second.rule.decide(renamed).flagged[::-1].tolist()
