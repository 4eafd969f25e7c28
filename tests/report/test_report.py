"""Every result has one report, which each format only lays out."""

import io
import json
import pickle

import brute
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pytest

import cutwise
from cutwise import CutwiseError, Study, Value, choose, compare, fit, roc, roc_by
from cutwise.cli import main
from cutwise.core.text import width
from cutwise.render.plot.by_cutoff import CROSSING_LINES

LABELS, RISKS = brute.random_risks(1, 400)
GROUPS = np.resize(["a", "b"], 400)
TABLE = pl.DataFrame({"y": LABELS, "x": RISKS, "g": GROUPS, "name": [f"secret {row}" for row in range(400)]})
MONTHS = TABLE.with_columns(month=np.arange(400) % 4)
CURVE = roc(LABELS, RISKS)
RESULTS = {
    "choice": lambda: choose(CURVE, Value(tp=3, fp=-1), at_most={"flagged": 90}),
    "study": lambda: Study(choose(CURVE), by=roc_by(LABELS, RISKS, GROUPS), test=CURVE, with_calibration=True),
    "comparison": lambda: compare(LABELS, {"new": RISKS, "old": np.roll(RISKS, 1)}),
    "fit": lambda: fit(TABLE, "y", curved=True, select=True),
    "backtest": lambda: cutwise.backtest(choose(roc("y", "x", data=MONTHS)), "month", data=MONTHS),
    "check by period": lambda: choose(roc("y", "x", data=MONTHS)).rule.check(MONTHS, period="month"),
    "gains": lambda: cutwise.gains(CURVE),
    "two by two": lambda: cutwise.two_by_two(tp=4, fp=0, fn=1, tn=9),
    "markers": lambda: compare(
        LABELS, {f"m{by}": np.roll(RISKS, by) for by in range(4)}, goal="f1", at={"specificity": 0.9}
    ),
    "zones": lambda: choose(CURVE, cutoff=(0.2, 0.5)),
    "check": lambda: choose(CURVE).rule.check(RISKS, LABELS),
}


@pytest.mark.parametrize("kind", RESULTS)
def test_every_result_has_the_same_ways_out(kind, tmp_path):
    result = RESULTS[kind]()
    assert json.loads(json.dumps(result.to_dict(), allow_nan=False)) == result.to_dict()
    assert {type(each) for each in result.metrics().values()} == {float}
    for name, table in result.report().tables.items():
        assert len(result.to_pandas(name)) == len(result.to_polars(name)) == len(table.rows)
        assert list(result.to_pandas(name)) == [column.key for column in table.flat().columns]
    for suffix in (".html", ".xlsx", ".docx"):
        result.report(tmp_path / f"report{suffix}")
    sheets = openpyxl.load_workbook(tmp_path / "report.xlsx", read_only=True)
    cells = {cell for sheet in sheets for row in sheet.values for cell in row}
    sheets.close()
    page = (tmp_path / "report.html").read_text("utf-8")
    for section in result.report().in_medium("full"):
        assert not section.title or (section.title in cells and section.title.replace("'", "&#39;") in page)
    with pytest.raises(CutwiseError, match="no table 'nonesuch'"):
        result.to_pandas("nonesuch")


def test_tables_hold_unformatted_figures():
    study = RESULTS["study"]()
    for row in study.to_pandas("segments").itertuples():
        rows = row.segment == GROUPS
        tp, fp, fn, _ = brute.counts_at(LABELS[rows], RISKS[rows], study.cutoff)
        assert (row.tp, row.fp, row.sensitivity) == (tp, fp, tp / (tp + fn))
        assert row.sensitivity_low < row.sensitivity < row.sensitivity_high
    for row in study.to_pandas().itertuples():
        assert (row.tp, row.fp, row.fn, row.tn) == brute.counts_at(LABELS, RISKS, row.cutoff)
    assert study.metrics()["test_auc"] == pytest.approx(float(brute.auc(LABELS, RISKS)))


def test_a_choice_and_its_study_have_the_same_members():
    choice = choose(CURVE, "youden")
    study = Study(choice)
    for name in ("cutoff", "confusion", "expected", "interval", "auc", "intervals", "notes", "sentence", "segments"):
        assert getattr(choice, name) == getattr(study, name)
    assert (choice.to_dict(), choice.rule, study.choice) == (study.to_dict(), study.rule, choice)


@pytest.mark.parametrize("name", ["balance", "accuracy", "youden", "cost", "gap"])
def test_a_goal_function_is_not_taken_for_its_namesake(name, tmp_path):
    def goal(at):
        return at.tp - 2 * at.fp

    goal.__name__ = name
    choice = choose(CURVE, goal)
    choice.report(tmp_path / "page.html")
    assert f"This cut-off has the highest {name} score." in (tmp_path / "page.html").read_text("utf-8")
    own = choice.to_polars("figures").filter(figure=f"{name} score")
    assert own.select("value", "low").row(0) == (goal(choice.confusion), None)


def test_the_workbook_agrees_with_the_other_formats(tmp_path):
    by_hand = {name: roc(LABELS[name == GROUPS], RISKS[name == GROUPS]) for name in "ab"}
    Study(choose(CURVE), by=by_hand, with_calibration=True).report(tmp_path / "book.xlsx")
    book = openpyxl.load_workbook(io.BytesIO((tmp_path / "book.xlsx").read_bytes()))
    rows = {row[0]: row for row in book["Findings"].values}
    assert "By segment" in rows
    assert rows["by the score"][2] == pytest.approx(np.mean((RISKS >= 0.2) * np.where(LABELS, 1, -0.25)))
    in_book = {each.tx.v.lower(): each.spPr.ln.solidFill.srgbClr for each in book["Cut-off"]._charts[1].series}
    lines = cutwise.plot.crossing(CURVE, cutwise.render.plot.sheet.Figure().subplots()).lines
    for name, line in zip(CROSSING_LINES, lines, strict=False):
        assert f"#{in_book[name].lower()}" == line.get_color()


def test_a_pickled_choice_holds_no_row_of_its_table():
    fitted = fit(TABLE, "y")
    stored = pickle.dumps(Study(choose(fitted), by=fitted.by("g")))
    assert b"secret" not in stored
    assert RISKS[0].tobytes() not in stored
    again = pickle.loads(stored)
    assert again.rule.decide(TABLE).flagged.sum() == again.confusion.flagged
    assert again.notes[0].code == "set_aside"
    with pytest.raises(CutwiseError, match="holds no rows"):
        again.curve.by("g")


def test_advice_names_the_options_of_the_interface_in_use(tmp_path, capsys):
    (note,) = choose(CURVE, at_least={"sensitivity": 0.9}).notes
    assert (note.code, note.fields["asked"]) == ("supported_floor", 0.9)
    assert "add confidence=0.95" in note
    pd.DataFrame({"y": LABELS, "s": RISKS}).to_csv(tmp_path / "rows.csv", index=False)
    assert main(["choose", str(tmp_path / "rows.csv"), "--at-least", "sensitivity=0.9"]) == 0
    assert "add --confidence 0.95" in " ".join(capsys.readouterr().out.split())


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: cutwise.Cost(fp=-1, fn=1), "use Value"),
        (lambda: choose(CURVE, confidence=0.95), "at_least={'sensitivity': 0.9}"),
        (lambda: compare(LABELS, RISKS), "by="),
        (
            lambda: roc(np.arange(4) % 2, range(4), positive=np.int64(2)),
            "label 2 is not among the labels, which are 0, 1",
        ),
        (lambda: fit({"y": LABELS, "one": [1] * 400}, "y"), "features="),
    ],
)
def test_python_errors_name_python_arguments(call, message):
    with pytest.raises(CutwiseError) as error:
        call()
    assert message in str(error.value)
    assert "--" not in str(error.value)


def test_a_misspelt_argument_is_named():
    with pytest.raises(TypeError, match=r"compare\(\) got an unexpected keyword argument 'positve'"):
        compare(LABELS, {"a": RISKS, "b": -RISKS}, positve=1)


def test_text_is_measured_as_a_terminal_shows_it():
    assert [width(each) for each in ("cafe\N{COMBINING ACUTE ACCENT}", "得分", "abc")] == [4, 4, 3]
