"""Text that is read in parts gives what the same text gives when it is read whole."""

import gzip
import json
import os
import re
import shlex

import brute
import numpy as np
import polars as pl
import pytest

from cutwise import CutwiseError, read
from cutwise.cli import main
from cutwise.data import dataset, storage
from cutwise.data.engine import spilled
from cutwise.data.files import text_writing

ROWS = 900
RNG = np.random.default_rng(3)
LABELS = RNG.random(ROWS) < 0.4
SCORES = (RNG.random(ROWS) * 0.7 + 0.3 * LABELS).round(2)
TABLE = [["id", "plan", "note", "spend", "y", "s"]] + [
    [f"{row:04}", "abc"[row % 3], "-", f"{row % 89 * 1.25 + 20 * label:.2f}", "yes" if label else "no", str(score)]
    for row, (label, score) in enumerate(zip(LABELS, SCORES, strict=True))
]


def text(changes=(), separator=",", end="\n"):
    rows = [list(row) for row in TABLE]
    for places, column, cell in changes:
        for place in places:
            rows[place][column] = cell.replace("@", rows[place][column])
    return "".join(separator.join(row) + end for row in rows)


SOME, LATE = range(5, ROWS, 7), [800]
FORMS = {
    "plain": text().encode(),
    "no last line end": text(end="\r\n").encode()[:-2],
    "old Mac": text(end="\r").encode(),
    "mixed ends": text([(SOME, 5, "@\r")]).encode(),
    "titles and empty rows": ("Export\n\n" + text([(SOME, 5, "@\n,,,,,\n")])).encode(),
    "breaks in cells": text([(range(1, ROWS), 2, '"one\n""two"",\nthree"')]).encode(),
    "bare quotes": text([(SOME, 2, '55"'), (range(3, ROWS, 4), 2, ' "a\nb\nc" ')]).encode(),
    "late trailing separators": text([(LATE, 5, "@,,")]).encode(),
    "late unnamed column": text([(LATE, 5, "@,x"), ([0], 5, "@,,")]).encode(),
    "short rows": text([([0], 5, "@,more"), (SOME, 5, "@,1")]).encode(),
    "decimal commas": text(separator=";").replace(".", ",").encode(),
    "late accents": text([(LATE, 2, "Müller était à côté")]).encode("cp1252"),
    "byte order mark": text([(SOME, 2, "日本")]).encode("utf-8-sig"),
    "utf-16": text([(SOME, 2, "Zoë")], "\t", "\r\n").encode("utf-16"),
    "percent signs": text([(SOME, 2, "%b 5%s")]).encode(),
    "doubled returns": text([(SOME, 5, "@\r")], end="\r\n").encode(),
    "gzip": gzip.compress(text().encode()),
    "blanks": text([(range(400, ROWS, 9), 5, "NA"), (range(2, ROWS, 50), 4, ""), (LATE, 1, "new")]).encode(),
    "totals": (text() + f"Total,,,{sum(float(row[3]) for row in TABLE[1:])},,{SCORES.sum()}\n").encode(),
    "detection limit": text([(LATE, 5, "<0.001")]).encode(),
    "late word": text([(SOME, 2, '"a\nb"'), (LATE, 5, "high")]).encode(),
    "late mark": text([(LATE, 5, '"0,5"')]).encode(),
    "marks apart": text([(range(1, 400), 5, ""), (range(400, 500), 5, "0.5"), (range(500, 901), 5, '"0,5"')]).encode(),
    "lost percent signs": text([(range(1, 400), 5, ""), (range(400, 600), 5, "83%"), (LATE, 5, "83")]).encode(),
    "explained late": text([(range(1, 901), 5, "7"), ([300], 5, '"1,250"'), (LATE, 5, '"1,250.5"')]).encode(),
    "late label": text([(LATE, 4, "maybe")]).encode(),
    "late infinities": text([(range(100, ROWS, 150), 5, "inf")]).encode(),
    "late long row": text([(LATE, 2, "a,b")]).encode(),
    "late open quote": text([([600], 2, '"open')]).encode(),
    "late bad byte": text([(range(1, ROWS), 2, "été déjà")]).encode("utf-8-sig") + b"\xff",
}
COMMANDS = [
    "choose in.csv --label y --score s --by plan --json",
    "table in.csv --label y --score s --all --json",
    "check score.json in.csv --json",
    "check model.json in.csv --json",
    "apply score.json in.csv -o out.csv",
    "apply model.json in.csv -o out.tsv",
    "apply score.json in.csv -o out.csv --capacity 101",
    "apply model.json in.csv -o out.parquet --capacity 50 --tie-break s",
]


@pytest.fixture(scope="module")
def rules(tmp_path_factory):
    folder = tmp_path_factory.mktemp("rules")
    (folder / "made.csv").write_text(text())
    for line, name in (("choose --score s", "score"), ("fit --feature plan,spend", "model")):
        assert not main([*line.split(), str(folder / "made.csv"), "--label", "y", "--save", f"{folder}/{name}.json"])
    return folder


def rounded(record):
    if isinstance(record, dict):
        return {name: rounded(each) for name, each in record.items()}
    if isinstance(record, list):
        return list(map(rounded, record))
    return pytest.approx(record, abs=1e-9) if isinstance(record, float) else record


def outcome(line, folder, capsys):
    status, printed = main(shlex.split(line)), capsys.readouterr()
    written = None
    for path in folder.glob("out.*"):
        written = pl.read_parquet(path).write_json() if path.suffix == ".parquet" else path.read_bytes()
        path.unlink()
    return status, json.loads(printed.out) if printed.out.startswith("{") else printed.out, printed.err, written


@pytest.mark.parametrize("form", FORMS)
def test_the_same_results_errors_and_lines(form, rules, monkeypatch, capsys):
    monkeypatch.chdir(rules)
    (rules / "in.csv").write_bytes(FORMS[form])
    capsys.readouterr()
    expected = [outcome(line, rules, capsys) for line in COMMANDS]
    monkeypatch.setattr(storage, "BLOCK_BYTES", 7001)
    monkeypatch.setattr(storage, "HELD_BLOCKS", 1)
    for most_rows, count in ((10**6, len(COMMANDS)), (10, 4)):
        monkeypatch.setattr(dataset, "MOST_ROWS_IN_MEMORY", most_rows)
        for line, (status, printed, *others) in zip(COMMANDS[:count], expected, strict=False):
            assert outcome(line, rules, capsys) == (status, rounded(printed), *others), line


def test_rows_beyond_memory_are_counted_exactly(tmp_path, monkeypatch, capsys):
    for module, name, value in (
        (storage, "BLOCK_BYTES", 3000),
        (dataset, "MOST_ROWS_IN_MEMORY", 10),
        (spilled, "RUN_ROWS", 200),
        (spilled, "RANGE_ROWS", 16),
        (spilled, "MARKS_A_RANGE", 4),
    ):
        monkeypatch.setattr(module, name, value)
    (tmp_path / "in.csv").write_text(text())
    assert len(read(tmp_path / "in.csv").parts) > 5
    main(["choose", str(tmp_path / "in.csv"), "--label", "y", "--score", "s", "--json"])
    record = json.loads(capsys.readouterr().out)
    counts = tuple(record["choice"][name] for name in ("tp", "fp", "fn", "tn"))
    assert counts == brute.counts_at(LABELS, SCORES, record["choice"]["cutoff"])
    assert record["auc"]["value"] == pytest.approx(float(brute.auc(LABELS, SCORES)), abs=1e-15)


def test_a_file_that_changes_while_it_is_read_is_refused(tmp_path, monkeypatch):
    monkeypatch.setattr(storage, "BLOCK_BYTES", 3000)
    (tmp_path / "in.csv").write_text(text())
    sheet = read(tmp_path / "in.csv", ["s"])
    os.utime(tmp_path / "in.csv", (1, 1))
    with pytest.raises(CutwiseError, match="changed while"):
        sheet.numbers("spend")


def test_late_keys_and_types_in_json_lines(tmp_path):
    records = [{"a": row, "b": "x", "c": None if row % 2 else 0.5} for row in range(30_000)]
    for late in ({"a": 1.5}, {"a": "2"}, {"d": 7}, {"a": 3}):
        lines = [*records, late]
        (tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, lines)))
        sheet = read(tmp_path / "in.jsonl")
        assert sheet.names == tuple({**records[0], **late})
        for name in set(sheet.names) - {"b"}:
            np.testing.assert_array_equal(sheet.numbers(name), np.array([each.get(name) for each in lines], float))


@pytest.mark.parametrize(
    "form", ["plain", "mixed ends", "percent signs", "doubled returns", "old Mac", "no last line end"]
)
def test_every_byte_is_kept(form, rules, monkeypatch, tmp_path):
    monkeypatch.setattr(text_writing, "_RUN_BYTES", 500)
    monkeypatch.setattr(storage, "BLOCK_BYTES", 3000)
    (tmp_path / "in.csv").write_bytes(FORMS[form])
    main(["apply", str(rules / "score.json"), str(tmp_path / "in.csv"), "-o", str(tmp_path / "out.csv")])
    cutoff = json.loads((rules / "score.json").read_text())["policy"]["cutoff"]
    tails = iter([b",flagged", *(b",%d" % (score >= cutoff) for score in SCORES)])
    assert (tmp_path / "out.csv").read_bytes() == re.sub(rb"[^\r\n]+", lambda line: line[0] + next(tails), FORMS[form])
