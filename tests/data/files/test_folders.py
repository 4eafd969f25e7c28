"""Tables in folders, in several files, in Arrow and in Delta Lake."""

import json
import struct
import sys
import zlib
from datetime import UTC, date, datetime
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
from cutwise.data.files import write_with

ROWS = pa.table({"label": [0, 1], "score": [0.25, 0.75]})


FOR_EVER = datetime(9999, 12, 31, 23, 59, 59, 999999)
AS_SPARK_WRITES = {"use_deprecated_int96_timestamps": True, "store_schema": False}


def put(path, table=ROWS, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    pq.write_table(table, path, **options)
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


def test_delta_lake_as_spark_writes_it_with_a_deletion_vector(tmp_path):
    folder = tmp_path / "My Documents é 5%"
    until = FOR_EVER.replace(tzinfo=UTC)
    table = pa.table({"id": range(5), "until": [until] * 5})
    write_deltalake(folder, table, configuration={"delta.enableDeletionVectors": "true"})
    part = put(next(folder.glob("*.parquet")), table, **AS_SPARK_WRITES)
    # Rows 1 and 3, as the protocol's magic number and one roaring bitmap of one container.
    bitmap = struct.pack("<IQIIIHHI2H", 1681511377, 1, 0, 12346, 1, 0, 1, 16, 1, 3)
    vector = folder / "deleted.bin"
    vector.write_bytes(struct.pack(">BI", 1, len(bitmap)) + bitmap + struct.pack(">I", zlib.crc32(bitmap)))
    log = next(folder.glob("_delta_log/*.json"))
    actions = [json.loads(line) for line in log.read_text().splitlines()]
    deleted = {
        "storageType": "p",
        "pathOrInlineDv": vector.as_uri(),
        "offset": 1,
        "sizeInBytes": len(bitmap),
        "cardinality": 2,
    }
    next(action["add"] for action in actions if "add" in action).update(
        deletionVector=deleted, size=part.stat().st_size
    )
    log.write_text("\n".join(map(json.dumps, actions)))
    sheet = read(folder)
    assert (len(sheet), sheet.to_polars().rows()) == (3, [(0, until), (2, until), (4, until)])


def test_the_columns_of_a_delta_table_of_many_files_stay_in_step(tmp_path):
    rows = np.arange(100_000)
    for batch in np.split(rows, 4):
        table = pa.table({"Row.Id": batch, "twice": 2 * batch, "branch": batch % 7})
        write_deltalake(tmp_path, table, partition_by=["branch"], mode="append")
        if batch[0] == 25_000:
            DeltaTable(tmp_path).create_checkpoint()
    sheet = read(tmp_path)
    found = sheet.numbers("Row.Id")
    np.testing.assert_array_equal(np.sort(found), rows)
    np.testing.assert_array_equal(sheet.numbers("twice"), 2 * found)
    np.testing.assert_array_equal(sheet.numbers("branch"), found % 7)


def test_only_the_committed_parts_of_a_spark_stream_are_read(tmp_path):
    log = tmp_path / "_spark_metadata"
    log.mkdir()
    for number in range(4):
        put(tmp_path / f"day=a b/part-{number}.parquet", pa.table({"score": [number]}))
    with pytest.raises(CutwiseError, match="committed no rows"):
        read(tmp_path)
    for batch, numbers in {"0": [0], "1.compact": [0, 1], "2": [2], "3": [], ".4.tmp": [3]}.items():
        entries = ({"path": f"s3://moved/day=a%20b/part-{number}.parquet", "action": "add"} for number in numbers)
        (log / batch).write_text("\n".join(["v1", *map(json.dumps, entries)]))
    sheet = read(tmp_path)
    assert sheet.numbers("score").tolist() == [0, 1, 2]
    assert sheet.notes[0].fields == {"files": ["day=a b/part-3.parquet"]}
    for inside in (tmp_path / "day=a b", sorted(tmp_path.rglob("*.parquet"))):
        with pytest.raises(CutwiseError, match=r"Spark.*Name that folder"):
            read(inside)
    (tmp_path / "day=a b/part-1.parquet").unlink()
    with pytest.raises(CutwiseError, match="lists 3 files, but the folder has 2"):
        read(tmp_path)
    (log / "2").unlink()
    with pytest.raises(CutwiseError, match="lacks a batch"):
        read(tmp_path)


@pytest.mark.parametrize("named", ["table", "table/a.parquet"])
def test_int96_timestamps_keep_their_dates_and_are_written_in_microseconds(tmp_path, named):
    times = [FOR_EVER, datetime(1, 1, 2), datetime(2020, 1, 1, 1, 1, 1, 123456), None]
    table = pa.table({"until": times, "visits": [[{"at": time}] for time in times]})
    put(tmp_path / "table/a.parquet", table, **AS_SPARK_WRITES)
    write_with(read(tmp_path / named), [{"flagged": np.ones(4)}], tmp_path / "out.parquet")
    written = pq.read_table(tmp_path / "out.parquet", columns=table.column_names)
    assert (written.to_pylist(), written["until"].type) == (table.to_pylist(), pa.timestamp("us"))


def test_int96_timestamps_in_a_map_keep_their_dates(tmp_path):
    table = pa.table({"until": pa.array([[("a", FOR_EVER)]], pa.map_(pa.string(), pa.timestamp("us")))})
    found = read(put(tmp_path / "a", table, **AS_SPARK_WRITES)).to_polars()
    assert found.rows() == [([{"key": "a", "value": FOR_EVER}],)]


def test_sparks_own_timestamps_are_in_utc(tmp_path):
    table = pa.table({"until": [FOR_EVER]})
    with pq.ParquetWriter(tmp_path / "a", table.schema, **AS_SPARK_WRITES) as writer:
        writer.write_table(table)
        writer.add_key_value_metadata({"org.apache.spark.version": "4.0.0"})
    assert read(tmp_path / "a").to_polars().item() == FOR_EVER.replace(tzinfo=UTC)


@pytest.mark.parametrize("options", [{}, AS_SPARK_WRITES])
def test_nanoseconds_are_kept(tmp_path, options):
    table = pa.table({"at": pa.array([1_234_567_891], pa.timestamp("ns"))})
    assert read(put(tmp_path / "a", table, **options)).to_polars().to_arrow() == table


@pytest.mark.parametrize(
    ("first", "second", "common"),
    [
        (pa.array([1001], pa.timestamp("us")), pa.array([5], pa.timestamp("ms")), pa.timestamp("us")),
        (
            pa.array([1001], pa.timestamp("ns", "UTC")),
            pa.array([5], pa.timestamp("us", "UTC")),
            pa.timestamp("ns", "UTC"),
        ),
        (pa.array([1000], pa.timestamp("ns")), pa.array([FOR_EVER]), pa.timestamp("us")),
        (pa.array([date(2020, 1, 1)]), pa.array([FOR_EVER]), pa.timestamp("us")),
        (pa.array([1001], pa.duration("us")), pa.array([5], pa.duration("ms")), pa.duration("us")),
        (pa.array([[FOR_EVER]]), pa.array([[5]], pa.list_(pa.timestamp("ms"))), pa.large_list(pa.timestamp("us"))),
        (pa.array([2**60 + 1]), pa.array([None], pa.float64()), pa.int64()),
        (pa.array([2**60 + 1, 3]), pa.array([None, 7.0]), pa.int64()),
        (pa.array([2**63 + 1], pa.uint64()), pa.array([7]), pa.uint64()),
        (pa.array([2**24 + 1], pa.int32()), pa.array([0.5], pa.float32()), pa.float64()),
        (pa.array([Decimal("12345.6")]), pa.array([Decimal("0.125")]), pa.decimal128(8, 3)),
        (pa.array([FOR_EVER]), pa.array([None], pa.float64()), pa.timestamp("us")),
        (pa.array([True]), pa.array([7]), pa.int64()),
        (pa.array(["a"]).dictionary_encode(), pa.array(["b"]), pa.large_string()),
        (pa.array([7]), pa.array(["007"]), pa.large_string()),
        (pa.array([2**60 + 1]), pa.array([0.5]), None),
        (pa.array([Decimal("0.12345678901234567891")]), pa.array([1e30]), None),
        (pa.array([1001], pa.timestamp("ns")), pa.array([FOR_EVER]), None),
        (pa.array([5], pa.timestamp("us")), pa.array([5], pa.timestamp("us", "Asia/Tokyo")), None),
        (pa.array([date(2020, 1, 1)]), pa.array([20200101]), None),
    ],
    ids=lambda each: str(getattr(each, "type", each)),
)
def test_parts_are_joined_in_a_type_that_keeps_their_values_or_are_refused(tmp_path, first, second, common):
    for columns in ([first, second], [second, first]):
        paths = [put(tmp_path / str(at), pa.table({"key": column})) for at, column in enumerate(columns)]
        if common is None:
            with pytest.raises(CutwiseError, match=r"Column 'key' is .*no one type keeps"):
                read(paths)
        else:
            expected = [
                column.cast(common) if column.is_valid().true_count else pa.nulls(1, common) for column in columns
            ]
            assert read(paths).to_polars().to_arrow()["key"].equals(pa.chunked_array(expected))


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
