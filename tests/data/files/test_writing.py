"""Tables out, whole or not at all."""

import datetime
import gzip
import subprocess
import sys
from math import inf, nan

import numpy as np
import openpyxl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from cutwise.core.errors import CutwiseError
from cutwise.data.files import check_outputs, read, replacing, write_table, write_with

TABLE = {"cutoff": np.array([0.1 + 0.2, nan]), "tp": np.array([3, 0]), "who, me": ["=1+1", "<r>a</r>"]}
CSV = b'cutoff,tp,"who, me"\n0.30000000000000004,3,\'=1+1\n,0,<r>a</r>\n'
ADDED = {"flagged": np.array([1, nan]), "risk": np.array([0.5, 1.0])}


def cells(path):
    return [[cell.value for cell in row] for row in openpyxl.load_workbook(path).active]


def test_text(tmp_path, capsysbinary):
    for name in ("a.CSV", "a.csv.gz", "a.tsv"):
        write_table(TABLE, tmp_path / name)
    write_table(TABLE, "-")
    assert (tmp_path / "a.CSV").read_bytes() == capsysbinary.readouterr().out == CSV
    assert gzip.decompress((tmp_path / "a.csv.gz").read_bytes()) == CSV
    assert (tmp_path / "a.tsv").read_text().startswith("cutoff\ttp\twho, me\n")


def test_a_terminal_gets_no_control_codes(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    write_table({"name": ["\x1b[2Jé"]}, "-")
    assert capsys.readouterr().out == "name\n\\x1b[2Jé\n"


def test_parquet_and_xlsx_keep_every_digit_and_text_as_text(tmp_path):
    write_table(TABLE, tmp_path / "a.parquet")
    write_table(TABLE, tmp_path / "a.xlsx")
    rows = [[0.1 + 0.2, 3, "=1+1"], [None, 0, "<r>a</r>"]]
    assert [list(row.values()) for row in pq.read_table(tmp_path / "a.parquet").to_pylist()] == rows
    assert cells(tmp_path / "a.xlsx") == [list(TABLE), *rows]
    assert openpyxl.load_workbook(tmp_path / "a.xlsx").active["C2"].data_type == "s"


@pytest.mark.parametrize(
    ("columns", "name", "message"),
    [
        (TABLE, "a.doc", "End its name"),
        (TABLE, "absent/a.csv", "no folder"),
        ({"a": np.zeros(1_048_576)}, "a.xlsx", "Excel holds 1,048,576"),
        ({"a": ["x" * 40_000]}, "a.xlsx", "Cell A2"),
    ],
)
def test_refusals_leave_nothing_behind(tmp_path, columns, name, message):
    with pytest.raises(CutwiseError, match=message):
        write_table(columns, tmp_path / name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (
            'Title\r\n\r\nid;score;note\r\n007; 0,50 ; "Zoë;\nb"\r\n;;\r\n55";0,1',
            'Title\r\n\r\nid;score;note;flagged;risk\r\n007; 0,50 ; "Zoë;\nb";1;0,5\r\n;;\r\n55";0,1;;;1,0',
        ),
        ('é,score\ra,"0,5"\rb,"0,1"\r\r', 'é,score,flagged,risk\ra,"0,5",1,"0,5"\rb,"0,1",,"1,0"\r\r'),
        ("é,score\na,0.5,\nb,0.1,\n", "é,score,,flagged,risk\na,0.5,,1,0.5\nb,0.1,,,1.0\n"),
    ],
)
def test_text_keeps_every_byte(tmp_path, before, after, encoding):
    (tmp_path / "in.csv").write_bytes(before.encode(encoding))
    write_with(read(tmp_path / "in.csv", ["score"]), [ADDED], tmp_path / "out.csv")
    assert (tmp_path / "out.csv").read_bytes() == after.encode(encoding)


def test_text_becomes_numbers_only_where_nothing_is_lost(tmp_path):
    (tmp_path / "in.csv").write_text("id;account;score;id\n007;12345678901234567;0,5;1\n8;1;2;2\n")
    write_with(read(tmp_path / "in.csv"), [ADDED], tmp_path / "out.xlsx")
    assert cells(tmp_path / "out.xlsx")[:2] == [
        ["id", "account", "score", "id (4)", "flagged", "risk"],
        ["007", "12345678901234567", 0.5, 1, 1, 0.5],
    ]


def test_parquet_keeps_its_types(tmp_path):
    columns = {" id": ["1", "2"], "score": pa.array([0.1, inf], pa.float32()), "tags": [[1], []]}
    pq.write_table(pa.table(columns), tmp_path / "in.parquet")
    for name in ("out.parquet", "out.csv", "out.xlsx"):
        write_with(read(tmp_path / "in.parquet"), [{"flagged": ADDED["flagged"]}], tmp_path / name)
    written = pq.read_table(tmp_path / "out.parquet")
    assert written.to_pydict() == {**pa.table(columns).to_pydict(), "flagged": [1, None]}
    assert (written["score"].type, written["flagged"].type) == (pa.float32(), pa.int64())
    assert (tmp_path / "out.csv").read_text() == " id,score,tags,flagged\n1,0.1,[1],1\n2,inf,[],\n"


def test_a_workbook_keeps_its_cells(tmp_path):
    day = datetime.datetime(2024, 1, 31, 12)
    book = openpyxl.Workbook()
    for row in [["Title"], ["id", "when", "score"], ["007", day, 0.5], [], [8, True, "0.1"]]:
        book.active.append(row)
    book.save(tmp_path / "in.xlsx")
    write_with(read(tmp_path / "in.xlsx"), [{"flagged": np.array([1.0, 0])}], tmp_path / "out.xlsx")
    assert cells(tmp_path / "out.xlsx") == [
        ["Title", None, None, None],
        ["id", "when", "score", "flagged"],
        ["007", day, 0.5, 1],
        [None] * 4,
        [8, True, "0.1", 0],
    ]


def test_no_column_is_overwritten(tmp_path):
    (tmp_path / "in.csv").write_text("score,FLAGGED\n1,a\n2,b\n")
    with pytest.raises(CutwiseError, match="already has a column 'flagged'"):
        write_with(read(tmp_path / "in.csv"), [ADDED], tmp_path / "out.csv")


@pytest.mark.parametrize(("failure", "raised"), [(KeyboardInterrupt, KeyboardInterrupt), (OSError, CutwiseError)])
def test_a_failure_leaves_the_old_file_whole(tmp_path, failure, raised):
    target = tmp_path / "old.csv"
    target.write_text("old")
    with pytest.raises(raised), replacing(target) as temporary:
        temporary.write_text("half")
        raise failure
    assert [path.read_text() for path in tmp_path.iterdir()] == ["old"]


def test_permissions_are_ordinary_or_the_old_files(tmp_path):
    (tmp_path / "ordinary").touch()
    (tmp_path / "private.csv").touch(0o600)
    modes = [(tmp_path / name).stat().st_mode for name in ("ordinary", "private.csv")]
    for name, mode in zip(("new.csv", "private.csv"), modes, strict=True):
        write_table(TABLE, tmp_path / name)
        assert (tmp_path / name).stat().st_mode == mode


def test_check_outputs(tmp_path):
    source, new = tmp_path / "in.csv", tmp_path / "new.csv"
    source.touch()
    (tmp_path / "soft").symlink_to(source)
    (tmp_path / "hard").hardlink_to(source)
    check_outputs([new, "-"], [source, "-"])
    for outputs, message in [
        *(([tmp_path / name], "is an input") for name in ("in.csv", "soft", "hard")),
        ([new, tmp_path / ".." / tmp_path.name / "new.csv"], "twice"),
        ([tmp_path / "absent/a.csv"], "no folder"),
        ([tmp_path], "is a folder"),
    ]:
        with pytest.raises(CutwiseError, match=message):
            check_outputs(outputs, [source])


def test_the_output_module_is_light():
    program = "import sys, cutwise.data.files.output; sys.exit('polars' in sys.modules)"
    subprocess.run([sys.executable, "-c", program], check=True)
