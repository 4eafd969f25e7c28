"""Tables in folders, in several files, in Arrow and in Delta Lake."""

import sys
from decimal import Decimal

import numpy as np
import polars as pl
import pyarrow as pa
import pyarrow.feather as feather
import pyarrow.parquet as pq
import pytest
from deltalake import DeltaTable, write_deltalake

from cutwise import read
from cutwise.cli import main
from cutwise.core.errors import CutwiseError
from cutwise.data import dataset

ROWS = pa.table({"label": [0, 1], "score": [0.25, 0.75]})


def put(path, table=ROWS):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, path)
    return path


def test_delta_lake_has_only_its_present_rows(tmp_path, monkeypatch):
    folder = tmp_path / "my table é"
    write_deltalake(folder, ROWS.append_column("branch", [["007", "a b"]]), partition_by=["branch"])
    DeltaTable(folder).update({"score": "0.5"}, predicate="label = 1")
    assert sorted(read(folder).to_polars().rows()) == [(0, 0.25, "007"), (1, 0.5, "a b")]
    for inside_or_around in (folder / "branch=007", tmp_path, sorted(folder.rglob("*.parquet"))):
        with pytest.raises(CutwiseError, match=r"Delta Lake.*Name that folder"):
            read(inside_or_around)
    monkeypatch.setitem(sys.modules, "deltalake", None)
    with pytest.raises(CutwiseError, match="delta extra"):
        read(folder)


def test_a_damaged_delta_log_is_refused(tmp_path):
    put(tmp_path / "a.parquet")
    (tmp_path / "_delta_log").mkdir()
    with pytest.raises(CutwiseError, match="Delta Lake table that cannot be opened"):
        read(tmp_path)


@pytest.mark.parametrize("named", ["", "data"])
@pytest.mark.parametrize(
    ("log", "kind"), [("metadata/v1.metadata.json", "Iceberg"), (".hoodie/hoodie.properties", "Hudi")]
)
def test_other_table_formats_are_refused(tmp_path, log, kind, named):
    put(tmp_path / "data/a.parquet")
    (tmp_path / log).parent.mkdir()
    (tmp_path / log).write_text("{}")
    with pytest.raises(CutwiseError, match=kind):
        read(tmp_path / named)


def test_no_file_is_skipped_silently(tmp_path):
    folder = tmp_path / "table"
    for name in ("000001_0", "b.parquet.gzip", "more/c.PQ", "_temporary/d.parquet", "../elsewhere/e.parquet"):
        put(folder / name)
    (folder / "linked").symlink_to(tmp_path / "elsewhere")
    feather.write_feather(ROWS, folder / "f.arrow")
    for name in ("_SUCCESS", ".b.crc", "README.md"):
        (folder / name).write_text("words")
    sheet = read(folder)
    assert len(sheet) == 10
    assert [(note.code, note.fields) for note in sheet.notes] == [
        ("files_skipped", {"files": ["README.md", "_temporary/d.parquet"]})
    ]
    (folder / "g.csv").write_text("label,score\n1,0.5\n")
    with pytest.raises(CutwiseError, match=r"g\.csv' is not Parquet"):
        read(folder)


def test_partitions_keep_their_text_and_come_only_from_the_folder_named(tmp_path):
    for value in ("007", "1.50", "__HIVE_DEFAULT_PARTITION__", "a%2Fb"):
        put(tmp_path / f"run=5/table/_branch={value}/part.parquet")
    found = read(tmp_path / "run=5/table").to_polars()
    assert found.columns == ["label", "score", "_branch"]
    assert found["_branch"].to_list()[::2] == ["007", "1.50", None, "a/b"]


def test_parts_may_differ_in_their_types_and_order_but_not_in_their_columns(tmp_path):
    paths = [
        put(tmp_path / "a", pa.table({"label": pa.array([1], pa.int8()), "score": pa.array([0.53], pa.float32())})),
        put(tmp_path / "b", pa.table({"score": [0.53], "label": [0]})),
        put(tmp_path / "c", pa.table({"label": [None], "score": [2]})),
    ]
    assert read(paths).to_polars().rows() == [(1, 0.53), (0, 0.53), (None, 2.0)]
    with pytest.raises(CutwiseError, match="only one has 'label'"):
        read([*paths, put(tmp_path / "d", ROWS.select(["score"]))])
    with pytest.raises(CutwiseError, match="named twice"):
        read([*paths, paths[0]])


def test_arrow_files_and_streams(tmp_path):
    feather.write_feather(ROWS, tmp_path / "file")
    with pa.ipc.new_stream(str(tmp_path / "stream"), ROWS.schema) as stream:
        stream.write_table(ROWS)
    for name in ("file", "stream"):
        assert read(tmp_path / name).numbers("score").tolist() == [0.25, 0.75]


@pytest.mark.parametrize(
    "unused",
    [
        pa.array([0] * 2, pa.timestamp("us", "+05:30")),
        pa.array([0] * 2, pa.timestamp("s", "tzlocal()")),
        pa.array([b"\xff" * 16] * 2, pa.uuid()),
        pa.array(["{}"] * 2, pa.json_()),
        pa.array([[1], [2]]),
        pa.array([[("a", 1)], []], pa.map_(pa.string(), pa.int8())),
        pa.array([Decimal(10**50)] * 2, pa.decimal256(60, 2)),
    ],
    ids=lambda column: str(column.type),
)
def test_an_unused_column_of_any_type_stops_nothing(tmp_path, unused):
    path = put(tmp_path / "a.parquet", ROWS.append_column("unused", unused))
    assert main(["table", str(path), "--score", "score"]) == 0
    assert main(["table", str(tmp_path), "--label", "label"]) == 0


def test_only_a_large_table_has_a_stream(tmp_path, monkeypatch):
    path = put(tmp_path / "a.parquet")
    assert read(path).stream is None
    monkeypatch.setattr(dataset, "MOST_ROWS_IN_MEMORY", 1)
    assert read(path).stream.collect().to_dict(as_series=False) == ROWS.to_pydict()
    assert read(path).numbers("score").tolist() == [0.25, 0.75]


@pytest.mark.parametrize("write", [pl.DataFrame.write_parquet, pl.DataFrame.write_csv])
def test_each_column_of_a_wide_table_is_its_own(tmp_path, write):
    values = np.arange(30 * 2_050.0).reshape(30, -1)
    write(pl.DataFrame(values), tmp_path / "wide")
    sheet = read(tmp_path / "wide", ["column_7"])
    np.testing.assert_array_equal(np.column_stack([sheet.numbers(name) for name in sheet.names]), values)
