"""Workbooks, Parquet, SPSS and Stata."""

import datetime
import sys
import zipfile
from decimal import Decimal
from math import nan

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import xlsxwriter
from conftest import ROOT

from cutwise.cli.inputs import opened
from cutwise.cli.options import Reading
from cutwise.core.errors import CutwiseError
from cutwise.data.files import limits, read, write_table, write_with

WANTED = ["label", "score"]
TABLE = [WANTED, ["Yes", 0.847], ["No", 0.25]]


@pytest.fixture
def workbook(tmp_path):
    def save(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            sheet.sheet_state = "hidden" if name == "hidden" else "visible"
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "book.xlsx")
        return tmp_path / "book.xlsx"

    return save


@pytest.fixture
def parquet(tmp_path):
    def save(**columns):
        pq.write_table(pa.table(columns), tmp_path / "table [1].parquet")
        return tmp_path / "table [1].parquet"

    return save


@pytest.mark.parametrize("extension", ["xls", "ods"])
def test_other_workbooks(extension):
    sheet = read(ROOT / f"tests/fixtures/files/titled.{extension}")
    assert list(sheet.categories("label").values) == ["Yes", "No"]
    assert sheet.numbers("score").tolist() == [0.847, 0.25]
    assert sheet.place(1, "score") == "cell B5"
    assert sum(sheet.spreadsheet_errors("ratio").values()) == 1


def test_a_table_away_from_the_corner(workbook):
    sheet = read(workbook(data=[["Title"], [], [None, *WANTED], [None, True, 0.5], [], [None, False, 2]]))
    assert sheet.names == ("label", "score")
    assert list(sheet.categories("label").values) == [True, False]
    assert sheet.place(1, "score") == "cell C6"
    assert sheet.notes == ("Skipped 2 rows above the column names.", "Skipped 1 empty row.")


def test_stored_numbers_are_not_subject_to_the_decimal_mark_of_text(workbook):
    path = workbook(data=[WANTED, [1, 1.234], ["0", "0,5"], [0, "#N/A"], [1, None]])
    for decimal in (None, ","):
        np.testing.assert_array_equal(read(path, decimal=decimal).numbers("score"), [1.234, 0.5, nan, nan])
    assert list(read(path).categories("label").values) == ["1", "0"]


@pytest.mark.parametrize(
    ("cell", "message"),
    [("=B2*2", "never worked out"), (datetime.date(2024, 1, 31), "not a number")],
)
def test_cells_that_are_not_numbers(workbook, cell, message):
    with pytest.raises(CutwiseError, match=f"cell B4.*{message}"):
        read(workbook(data=[*TABLE, ["No", cell]]), WANTED).numbers("score")


def test_a_formulas_placeholder_is_not_its_result(tmp_path):
    with xlsxwriter.Workbook(tmp_path / "book.xlsx") as book:
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["unworked", "worked"])
        for row in (1, 2):
            sheet.write_formula(row, 0, "=1/2")
            sheet.write_formula(row, 1, f"={row}-1", None, row - 1)
    table = read(tmp_path / "book.xlsx")
    assert table.numbers("worked").tolist() == [0, 1]
    with pytest.raises(CutwiseError, match="'=1/2' at cell A2"):
        table.numbers("unworked")


@pytest.mark.parametrize("columns", [WANTED, []])
def test_the_sheet_with_the_table_is_found(workbook, columns):
    sheet = read(workbook(notes=[["Read me"]], empty=[], data=TABLE, hidden=TABLE), columns)
    assert sheet.notes == ("Read sheet 'data', one of 4.",)


def test_sheets_are_not_guessed_between(workbook):
    path = workbook(train=TABLE, test=TABLE[:2])
    assert len(read(path, WANTED, sheet="TEST")) == 1
    for columns, options, message in [
        (WANTED, {}, "'train', 'test'.*sheet="),
        (["risk"], {}, "None of its sheets"),
        (WANTED, {"sheet": "tests"}, "Did you mean 'test'"),
        (WANTED, {"sheet": "test", "sep": ";"}, "sep= has no effect"),
    ]:
        with pytest.raises(CutwiseError, match=message):
            read(path, columns, **options)


def test_workbook_limits(workbook, monkeypatch):
    path = workbook(data=TABLE)
    monkeypatch.setattr(limits, "WORKBOOK_CELLS", 5)
    with pytest.raises(CutwiseError, match="stray cells"):
        read(path)
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", 1000)
    with pytest.raises(CutwiseError, match="unpacks to"):
        read(path)


def test_a_zip_archive_is_not_a_workbook(tmp_path):
    with zipfile.ZipFile(tmp_path / "table.zip", "w") as archive:
        archive.writestr("table.csv", "a\n1\n")
    with pytest.raises(CutwiseError, match="Unpack"):
        read(tmp_path / "table.zip")


def test_parquet_types(parquet):
    columns = {
        "single": pa.array([0.1, None], pa.float32()),
        "decimal": [Decimal("0.847"), Decimal("1.100")],
        "^text.*$": ["0,5", "NA"],
        "coded": pa.array(["b", None]).dictionary_encode(),
        "huge": [2**53, 2**53 + 1],
        "day": [datetime.date(2024, 1, 31)] * 2,
        "lists": [[1], [2]],
        "nothing": [None, None],
        "float": [1.0, nan],
    }
    sheet = read(parquet(**columns))
    np.testing.assert_array_equal(sheet.numbers("single"), np.array([0.1, nan], np.float32), strict=True)
    assert sheet.numbers("decimal").tolist() == [0.847, 1.1]
    np.testing.assert_array_equal(sheet.numbers("^text.*$"), [0.5, nan])
    assert np.isnan(sheet.numbers("nothing")).all()
    assert list(sheet.categories("coded").values) == ["b", None]
    assert list(sheet.categories("float").values) == [1.0, None]
    assert [sheet.numeric_share(name) for name in sheet.names] == [1, 1, 1, 0, 1, 0, 0, 0, 1]
    assert sheet.to_polars().columns == list(columns)
    for name, message in [
        ("huge", "9007199254740993' at row 2"),
        ("day", "a date"),
        ("lists", "not a number"),
    ]:
        with pytest.raises(CutwiseError, match=message):
            sheet.numbers(name)
    with pytest.raises(CutwiseError, match="lists or records"):
        sheet.categories("lists")


def test_many_categories(parquet):
    names = [None, *map(str, range(300))] * 9
    found = read(parquet(name=names)).categories("name")
    assert [found.values[code] for code in found.codes] == names


def test_decimal_has_no_effect_without_text(parquet):
    with pytest.raises(CutwiseError, match="decimal= has no effect"):
        read(parquet(score=[0.5]), decimal=",")


@pytest.mark.parametrize("write", [pyreadstat.write_sav, pyreadstat.write_dta])
def test_spss_and_stata(tmp_path, write, monkeypatch):
    path = tmp_path / "survey"
    frame = pd.DataFrame({"label": [0, 1, 1], "score": [0.847, nan, 0.1 + 0.2]})
    write(frame, str(path), variable_value_labels={"label": {0: "Yes", 1: "No"}})
    sheet = read(path, WANTED)
    assert list(sheet.categories("label").values) == ["Yes", "No"]
    assert sheet.numbers("label").tolist() == [0, 1, 1]
    np.testing.assert_array_equal(sheet.numbers("score"), frame["score"])
    path.write_bytes(path.read_bytes()[:100])
    with pytest.raises(CutwiseError, match="cannot be read as"):
        read(path)
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(CutwiseError, match=r"spss extra"):
        read(path)


@pytest.mark.parametrize("version", [5, 8])
def test_sas_transport_files(tmp_path, version):
    frame = pd.DataFrame({"label": ["Yes", "No", "No"], "score": [0.847, nan, 12]})
    pyreadstat.write_xport(frame, str(tmp_path / "trial"), file_format_version=version)
    sheet = read(tmp_path / "trial", WANTED)
    assert sheet.to_polars().rows() == [("Yes", 0.847), ("No", None), ("No", 12)]


def test_a_sas_data_set():
    """No Python library writes one, so ReadStat converted these two rows."""
    sheet = read(ROOT / "tests/fixtures/files/made.sas7bdat.gz")
    assert sheet.to_polars().rows() == [("Yes", 0.25), ("Nö", None)]


def test_text_too_long_for_excel_is_refused_as_excel_counts_it(tmp_path):
    longest = "😀" * 16_383 + "a"
    write_table({"note": [longest]}, tmp_path / "fits.xlsx")
    assert openpyxl.load_workbook(tmp_path / "fits.xlsx").active["A2"].value == longest
    with pytest.raises(CutwiseError, match="A2 would have 32,768 characters"):
        write_table({"note": [longest + "a"]}, tmp_path / "long.xlsx")


def test_stray_cells_cost_nothing_and_keep_their_places(tmp_path):
    book = openpyxl.Workbook()
    for row in [[], [None, *WANTED], [None, "Yes", 0.5], [None, "No", "=C3"]]:
        book.active.append(row)
    book.active["XFD1048576"] = "stray"
    book.save(tmp_path / "in.xlsx")
    sheet = read(tmp_path / "in.xlsx", WANTED)
    assert (sheet.names, sheet.place(2, "(column 16384)")) == (("label", "score", "(column 16384)"), "cell XFD1048576")
    with pytest.raises(CutwiseError, match="'=C3' at cell C4"):
        sheet.numbers("score")
    write_with(sheet, [{"flagged": np.array([1, 0, nan])}], tmp_path / "out.xlsx")
    written = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert [written[name].value for name in ("C3", "D2", "D3", "XFD1048576")] == [0.5, "flagged", 1, "stray"]


@pytest.mark.parametrize("columns", [WANTED, ["label"], []], ids=len)
def test_a_header_of_two_rows_with_merged_cells(workbook, columns):
    path = workbook(data=[["label", "Results", None], [None, "score", "spend"], ["Yes", 0.847, 3]])
    book = openpyxl.load_workbook(path)
    for cells in ("A1:A2", "B1:C1"):
        book.active.merge_cells(cells)
    book.save(path)
    assert read(path, columns).to_polars().to_dicts() == [{"label": "Yes", "score": 0.847, "spend": 3}]
    write_with(read(path, columns), [{"flagged": np.ones(1)}], path.with_name("out.xlsx"))
    assert read(path.with_name("out.xlsx"), columns).names == ("label", "score", "spend", "flagged")


def test_the_test_file_takes_only_the_options_that_suit_it(workbook, parquet):
    reading = Reading(sheet="train", sep=";", decimal=",")
    with opened(str(parquet(score=[0.5])), ["score", None], reading, borrowed=True) as sheet:
        assert len(sheet) == 1
    with opened(str(workbook(other=TABLE)), WANTED, reading, borrowed=True) as sheet:
        assert len(sheet) == 2
    with opened(str(workbook(other=TABLE, train=TABLE[:2])), WANTED, reading, borrowed=True) as sheet:
        assert len(sheet) == 1
