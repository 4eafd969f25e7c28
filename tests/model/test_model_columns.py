"""How fit takes the columns of a raw table."""

import uuid

import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm

from cutwise import CutwiseError, Rule, choose, fit, read, roc
from cutwise.data.frames import Frame

RNG = np.random.default_rng(0)
ROW = np.arange(400)
AGE = RNG.uniform(20, 80, 400)
Y = RNG.random(400) < 1 / (1 + np.exp(2 - AGE / 25))
SIX_DIGITS = RNG.choice(900_000, 400, replace=False) + 100_000
AMOUNTS = RNG.uniform(5, 3000, 400).round(2)
DAYS = pd.to_datetime(18_000 + RNG.integers(900, size=400), unit="D")


def cycle(*values):
    return [values[row % len(values)] for row in ROW]


CASES = [
    ("name", [f"n{row}" for row in ROW], "set aside", "identifier"),
    ("CustomerNumber", ROW * 7 + 3, "set aside", "serial"),
    ("Unnamed: 0", ROW, "set aside", "serial"),
    ("person", [f"p{row % 90}" for row in ROW], "set aside", "few_rows_each"),
    ("mail", [f"p{row % 9}@example.org" for row in ROW], "set aside", "identifier"),
    ("ticket", [f"AB {each}" if each % 4 == 0 else str(each) for each in SIX_DIGITS], "set aside", "identifier"),
    ("big", 2**60 + ROW, "set aside", "identifier"),
    ("token", [uuid.UUID(int=int(each)) for each in SIX_DIGITS], "set aside", "identifier"),
    ("n", ROW, "set aside", "serial"),
    ("dossier", SIX_DIGITS, "set aside", "serial"),
    ("cliente", RNG.choice(10**6, 400, replace=False), "set aside", "serial"),
    ("Nr", np.maximum(ROW, 1), "set aside", "serial"),
    ("mass", [f"{each} kg" for each in AMOUNTS], "set aside", "has_a_unit"),
    ("v1", ROW % 11 + 1, "category", "codes"),
    ("patient_id", ROW % 60, "number", None),
    ("children_num", ROW % 4 + 2 * Y, "number", None),
    ("miles_at", SIX_DIGITS // 1000 * 100, "number", None),
    ("crp", ["<1" if row % 5 == 0 else str(each) for row, each in enumerate(AMOUNTS)], "number", None),
    ("joined", DAYS, "set aside", "dates"),
    ("stay", pd.to_timedelta(ROW % 6, unit="D"), "set aside", "dates"),
    *(
        ("when", DAYS.strftime(form), "set aside", "dates")
        for form in (
            "%Y-%m",
            "%d/%m/%Y",
            "%b-%y",
            "%B %Y",
            "%d %b %Y",
            "%b %d, %Y",
            "%Y%m%d",
            "%Y%m",
            "%G-W%V",
            "%m/%Y",
        )
    ),
    ("when", cycle("Q1 2024", "Q2 2024", "Q3 2024"), "set aside", "dates"),
    ("created_at", DAYS.astype("datetime64[s]").astype(int), "set aside", "dates"),
    ("one", [1] * 400, "set aside", "constant"),
    ("nothing", [np.nan] * 400, "set aside", "empty"),
    ("tags", [[1, 2]] * 400, "set aside", "unreadable"),
    ("salary", [f"{50 + row % 40},{row % 9}00" for row in ROW], "set aside", "unreadable"),
    ("zip", cycle("94110", "10001", "02139"), "category", "codes"),
    ("branch", cycle("01", "02", "10"), "category", "codes"),
    ("children", cycle("0", "1", "2", "3+"), "category", "has_words"),
    ("tier", cycle("1", "10", "1,000", "10,000"), "category", None),
    ("tier", pd.Categorical(ROW % 3), "category", None),
    ("month", cycle("may", "jun", "jul"), "category", None),
    ("emailed", cycle("x", None, None), "category", None),
    ("ticked", cycle(1, None, None), "category", None),
    ("customer", cycle("new", "returning"), "category", None),
    ("level", ["refused" if row % 3 else str(each) for row, each in enumerate(AMOUNTS)], "number", "words_as_blanks"),
    ("fee", [f"USD {each:,.2f}" for each in AMOUNTS], "number", None),
    ("arrears", ["-" if row % 2 else str(each) for row, each in enumerate(AMOUNTS)], "number", None),
    ("ratio", np.where(ROW % 50, AMOUNTS, np.inf), "number", None),
    ("revenue", (AMOUNTS**2).round(), "number", None),
    ("capital", SIX_DIGITS + 10**8 + 300_000 * Y, "number", None),
    ("number_of_visits", ROW % 9, "number", None),
    ("visits_num", ROW % 9, "number", None),
    ("body mass index", 18 + ROW % 20, "number", None),
    ("phone_calls", ROW % 9, "number", None),
]


@pytest.mark.parametrize(("name", "values", "kind", "reason"), CASES, ids=[each[0] for each in CASES])
def test_a_column_is_taken_for_what_it_is_and_costs_no_row(name, values, kind, reason):
    table = pd.DataFrame({"age": AGE, name: values, "y": Y})
    found = fit(table, "y")
    taken = found.columns[1]
    assert (taken.name, taken.kind, taken.reason and taken.reason.code) == (name, kind, reason)
    assert found.subject.rows == 400
    assert name in repr(found)
    assert Rule.of(choose(found)).decide(table).count.undecided == 0


def test_the_user_overrules():
    table = {
        "y": Y,
        "age": AGE,
        "n": ROW,
        "zip": cycle(94110, 10001, 2139),
        "grade": ROW % 4,
        "when": cycle("Jan-24", "Feb-24", "Mar-24", "Jan-24", "Jan-24"),
    }
    found = fit(table, "y", numbers=["n", "zip"], categories=["grade", "when"])
    assert [each.kind for each in found.columns] == ["number"] * 3 + ["category"] * 2
    assert [each.name for each in fit(table, "y", features=["n"]).terms] == ["(Intercept)", "n"]


def test_a_run_of_ages_is_no_identifier():
    assert fit({"age": np.arange(20, 80), "y": Y[:60]}, "y").terms[1].name == "age"


def test_spellings_of_missing_are_levels_and_thousands_are_not_units():
    table = {"y": Y, "region": cycle("EU", "NA", "-", None, "EU"), "tier": cycle("1", "10", "1,000", "10,000")}
    region, tier = fit(table, "y", categories="tier").model.features
    assert (set(region.levels), list(tier.levels)) == ({"EU", "NA", "-"}, ["1", "10", "1,000", "10,000"])
    assert len({*region.levels.values(), region.blank}) == 4


def test_a_level_that_pandas_reads_as_missing_keeps_its_effect(tmp_path):
    pl.DataFrame({"y": Y, "region": np.where(Y ^ (ROW % 3 == 0), "NA", "EU")}).write_csv(tmp_path / "rows.csv")
    found = fit(read(tmp_path / "rows.csv"), "y")
    assert (
        found.predict(pd.read_csv(tmp_path / "rows.csv")).tolist()
        == found.predict(read(tmp_path / "rows.csv")).tolist()
    )


def test_a_blank_takes_the_median_and_an_indicator():
    age = np.where((ROW % 4 == 0) | (Y & (ROW % 3 == 0)), np.nan, AGE)
    design = sm.add_constant(np.column_stack([np.nan_to_num(age, nan=np.nanmedian(age)), np.isnan(age)]))
    peer, found = sm.Logit(Y, design).fit(disp=False), fit({"y": Y, "age": age}, "y")
    assert [each.name for each in found.terms] == ["(Intercept)", "age", "age = (blank)"]
    np.testing.assert_allclose(
        [[each.estimate, each.std_error] for each in found.terms], np.c_[peer.params, peer.bse], 1e-6
    )
    np.testing.assert_allclose(found.predict({"age": age}), peer.predict(), 1e-8)


def test_complete_cases_are_those_of_the_columns_in_use():
    table = pd.DataFrame({"y": Y, "age": np.where(ROW % 7, AGE, np.nan), "plan": cycle("a", "b", "c", None, "a", "NA")})
    unused = {
        "name": [None if row % 3 == 0 else f"n{row}" for row in ROW],
        "nothing": np.nan,
        "when": DAYS.where(ROW % 2 == 0),
    }
    complete = table.replace("NA", None).dropna()
    peer = sm.Logit(
        complete.y, sm.add_constant(pd.get_dummies(complete[["age", "plan"]], drop_first=True, dtype=float))
    )
    found = fit(table.assign(**unused), "y", complete_cases=True)
    assert (found.subject.rows, found.subject.left_out.total) == (len(complete), 400 - len(complete))
    assert [each.estimate for each in found.terms] == pytest.approx(list(peer.fit(disp=False).params))
    choice = choose(found)
    rest = choice.rule.decide(table).flagged[~table.index.isin(complete.index)]
    (note,) = (each for each in choice.notes if each.code == "incomplete_rows")
    assert (note.fields["rows"], note.fields["tp"] + note.fields["fp"]) == (len(rest), rest.sum())


def test_many_towns_are_pooled_and_shrunk():
    rng = np.random.default_rng(1)
    effects, towns = rng.normal(size=900), np.minimum(rng.exponential(250, 12_000).astype(int), 899)
    y = rng.random(12_000) < 1 / (1 + np.exp(-effects[towns]))
    table = pl.DataFrame({"y": y, "town": [f"town {each}" for each in towns]})
    found = fit(table[:6000], "y", categories="town")
    sizes = table[:6000]["town"].value_counts()
    assert set(found.model.features[0].levels) == set(sizes.filter(pl.col("count") >= 3)["town"])
    held_out, best = (roc(y[6000:], scores).auc for scores in (found.predict(table[6000:]), effects[towns[6000:]]))
    assert best - 0.08 < held_out
    assert found.auc == pytest.approx(held_out, abs=0.03)
    assert len(repr(found).splitlines()) < 20


def test_a_reference_level():
    table = {"y": Y, "race": ROW % 3 + 1}
    assert [each.name for each in fit(table, "y", references={"Race": 2}).terms[1:]] == ["race = 1", "race = 3"]
    with pytest.raises(CutwiseError, match=r"no level of race called '4'.*'1', '2', '3'"):
        fit(table, "y", references={"race": "4"})


@pytest.mark.parametrize(
    ("positive", "negative"),
    [("Y", "N"), ("t", "f"), ("+1", "-1"), (1, -1), ("1", "\N{MINUS SIGN}1"), ("Positive", "Negative"), ("POS", "NEG")],
)
def test_labels_that_say_which_is_positive(positive, negative):
    curve = roc([positive if each else negative for each in Y], AGE)
    assert (curve.subject.classes.positive, curve.positives) == (positive, Y.sum())


@pytest.mark.parametrize("labels", [("M", "F"), ("N", "S"), ("0", "-1"), ("Y", "F")])
def test_labels_that_do_not(labels):
    with pytest.raises(CutwiseError, match="Say which one to look for, with positive="):
        roc(labels, [1, 2])


def test_too_many_terms_are_refused_before_the_other_columns_are_read():
    class Unread:
        def __len__(self):
            return 400

        def __array__(self, *args, **kwargs):
            pytest.fail("A column past the limit was read.")

    columns = {"y": Y} | {f"x{place}": AGE if place <= 1000 else Unread() for place in range(1600)}
    with pytest.raises(CutwiseError, match="more than 1,000 terms, from the first 1,001 of 1,600"):
        fit(Frame(columns, 400), "y")


def test_a_parquet_file_keeps_its_types(tmp_path):
    typed = {"tier": pd.Categorical(list("1234") * 100), "stay": pd.to_timedelta(ROW, unit="D"), "big": 2**60 + ROW}
    pd.DataFrame({"y": Y, "age": AGE, **typed}).to_parquet(tmp_path / "typed.parquet")
    kinds = [each.kind for each in fit(read(tmp_path / "typed.parquet"), "y").columns]
    assert kinds == ["number", "category", "set aside", "set aside"]


@pytest.mark.parametrize("names", [[f"{row}@example.org" for row in ROW], ROW * 3])
def test_counts_do_not_make_an_identifier_a_feature(names):
    found = fit({"y": Y, "age": AGE, "who": names, "n": ROW % 5 + 3}, "y", counts="n")
    assert found.model.inputs == ["age"]


def test_the_reasons_for_losing_a_column_or_rows_are_the_true_ones():
    assert fit({"y": Y, "age": AGE, "loan": [f"L{row // 2}" for row in ROW]}, "y", categories="loan").columns[
        1
    ].reason.code == ("only_rare_levels")
    with pytest.raises(CutwiseError, match=r"'mass' must hold numbers.* kg"):
        fit({"y": Y, "age": AGE, "mass": [f"{each} kg" for each in AMOUNTS]}, "y", numbers=["mass"])
    with pytest.raises(CutwiseError, match="'fee' is blank in"):
        fit({"y": Y, "age": AGE, "fee": np.where(Y, np.nan, AMOUNTS)}, "y", complete_cases=True)


def test_each_segment_flags_as_many_as_the_rule_does():
    table = pd.DataFrame({"y": Y, "age": AGE, "plan": cycle("a", "b", "c"), "noise": AMOUNTS})
    fitted = fit(table, "y")
    choice = choose(fitted)
    flagged = choice.rule.apply(table).groupby("plan").flagged.sum().to_dict()
    assert {name: curve.at(choice.cutoff).flagged for name, curve in fitted.by("plan").items()} == flagged
