"""Columns that are only passed through come out as they went in."""

import csv
import datetime
import gzip
import json
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest

from cutwise.data import dataset
from cutwise.data.files import read, write_with
from cutwise.data.files.writing import write_frame

FLAGS = {"flagged": np.array([1.0, 0.0])}


def passed(source, name):
    """The written columns, as another library reads them."""
    path = source.with_name(name)
    write_with(read(source), [FLAGS], path)
    if path.suffix == ".parquet":
        return pq.read_table(path).to_pydict()
    if path.suffix == ".xlsx":
        return {name: list(cells) for name, *cells in zip(*openpyxl.load_workbook(path).active.values, strict=True)}
    with path.open(newline="") as text:
        return {name: list(cells) for name, *cells in zip(*csv.reader(text), strict=True)}


@pytest.mark.parametrize("name", ["out.parquet", "out.xlsx"])
@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["250.10", "250.1"], None),
        (["12E-45", "10E+10"], None),
        (["0.12345678901234567890", "1.5"], None),
        (["-0", "1"], None),
        (["0.30000000000000004", "1e-05"], [0.1 + 0.2, 1e-5]),
        (["100", "99.5"], [100, 99.5]),
    ],
)
def test_text_becomes_numbers_only_if_they_would_read_the_same(tmp_path, name, cells, expected):
    (tmp_path / "in.csv").write_text("n,x\n" + "".join(f"1,{cell}\n" for cell in cells))
    assert passed(tmp_path / "in.csv", name)["x"] == (expected or cells)


def test_fixed_decimals_stay_numbers_and_keep_their_zeros(tmp_path):
    (tmp_path / "in.csv").write_text("n,x\n1,12.50\n2,3.00\n")
    assert list(map(str, passed(tmp_path / "in.csv", "out.parquet")["x"])) == ["12.50", "3.00"]
    assert passed(tmp_path / "in.csv", "out.xlsx")["x"] == [12.5, 3]
    assert openpyxl.load_workbook(tmp_path / "out.xlsx").active["B2"].number_format == "0.00"


def test_a_workbooks_codes_keep_their_zeros_and_its_cells_their_formats(tmp_path):
    book = openpyxl.Workbook()
    for row in [["zip", "ssn", "rate"], [2139, 1234567, 0.255], [123456, None, 1]]:
        book.active.append(row)
    formats = ["00000", "000\\-00\\-0000", "0%"]
    for column, code in zip(book.active.columns, formats, strict=True):
        for cell in column:
            cell.number_format = code
    book.save(tmp_path / "in.xlsx")
    assert list(read(tmp_path / "in.xlsx").categories("zip").values) == ["02139", "123456"]
    assert read(tmp_path / "in.xlsx").numbers("zip").tolist() == [2139, 123456]
    for name in ("out.csv", "out.parquet"):
        found = passed(tmp_path / "in.xlsx", name)
        assert (found["zip"], found["ssn"][0], float(found["rate"][0])) == (["02139", "123456"], "001-23-4567", 0.255)
    assert passed(tmp_path / "in.xlsx", "out.xlsx")["zip"] == [2139, 123456]
    assert [cell.number_format for cell in openpyxl.load_workbook(tmp_path / "out.xlsx").active[2]][:3] == formats


@pytest.mark.parametrize("text", ["=1+1", "+A1", "-2+3", "@SUM(A1)", "\t=1", "-5", "-$1,200.50", "-", "a=b"])
def test_typed_text_does_not_become_a_formula(tmp_path, text):
    expected = text if text in ("-5", "-$1,200.50", "-", "a=b") else f"'{text}"
    (tmp_path / "in.jsonl").write_text((json.dumps({text: text, "n": -1}) + "\n") * 2)
    assert passed(tmp_path / "in.jsonl", "out.csv") == {
        expected: [expected] * 2,
        "n": ["-1"] * 2,
        "flagged": ["1", "0"],
    }
    assert passed(tmp_path / "in.jsonl", "out.xlsx")[text] == [text] * 2


TYPED = {
    "single": (pa.array([0.1] * 2, pa.float32()), "0.1", 0.1),
    "long": (pa.array([2**63 - 1] * 2), "9223372036854775807", "9223372036854775807"),
    "decimal": (pa.array([Decimal("1.2345678901234567891")] * 2), "1.2345678901234567891", "1.2345678901234567891"),
    "bytes": (pa.array([b"\xff\x00"] * 2), "ff00", "ff00"),
    "coded": (pa.array(["=a"] * 2).dictionary_encode(), "'=a", "=a"),
    "record": (pa.array([{"a": [1]}] * 2), '{"a": [1]}', '{"a": [1]}'),
    "day": (pa.array([datetime.date(2024, 1, 31)] * 2), "2024-01-31", datetime.datetime(2024, 1, 31)),
    "fine": (pa.array([1] * 2, pa.timestamp("ns")), "1970-01-01T00:00:00.000000001", "1970-01-01 00:00:00.000000001"),
    "zoned": (
        pa.array([0] * 2, pa.timestamp("ms", "+05:30")),
        "1970-01-01T00:00:00.000+0000",
        "1970-01-01 00:00:00.000+00:00",
    ),
    "^odd.*$": (pa.array([datetime.timedelta(hours=1)] * 2), "1:00:00", datetime.timedelta(hours=1)),
}


def test_typed_columns_in_every_format_and_streamed(tmp_path, monkeypatch):
    source, table = tmp_path / "in.parquet", pa.table({name: each[0] for name, each in TYPED.items()})
    pq.write_table(table, source)
    for name, at in (("out.csv", 1), ("out.xlsx", 2)):
        found = passed(source, name)
        assert {name: found[name][0] for name in TYPED} == {name: each[at] for name, each in TYPED.items()}
    write_with(read(source), [FLAGS], tmp_path / "out.parquet")
    monkeypatch.setattr(dataset, "MOST_ROWS_IN_MEMORY", 1)
    for name in ("streamed.parquet", "streamed.csv.gz"):
        write_frame(read(source).stream.with_columns(flagged=FLAGS["flagged"].astype(int)), str(tmp_path / name))
    assert gzip.decompress((tmp_path / "streamed.csv.gz").read_bytes()) == (tmp_path / "out.csv").read_bytes()
    for name in ("out.parquet", "streamed.parquet"):
        written = pq.read_table(tmp_path / name).drop_columns("flagged")
        assert written["zoned"].type.tz == "+05:30"
        assert written.cast(table.schema).equals(table)


def test_json_lines_keep_their_order_and_any_values(tmp_path):
    names = [f"k{99 - at}" for at in range(60)]
    records = [dict.fromkeys(names, 1) | {"any": value} for value in ({"a": "NaN"}, [1])]
    (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, records)))
    found = passed(tmp_path / "in.jsonl", "out.csv")
    assert (list(found), found["any"]) == ([*names, "any", "flagged"], ['{"a": "NaN"}', "[1]"])


def test_user_missing_codes_are_missing_but_passed_on(tmp_path):
    source = tmp_path / "in.sav"
    pyreadstat.write_sav(pd.DataFrame({"age": [30, 999]}), str(source), missing_ranges={"age": [999]})
    np.testing.assert_array_equal(read(source).numbers("age"), [30, np.nan])
    assert passed(source, "out.parquet")["age"] == [30, 999]
