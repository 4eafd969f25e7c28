"""Delimited text and JSON Lines, in the forms that people save them."""

import csv
import gzip
import io
import random
import struct
import sys

import numpy as np
import pytest

from cutwise.core.errors import CutwiseError
from cutwise.core.wording.options import command_wording
from cutwise.data import storage
from cutwise.data.files import limits, read, write_with

WANTED = ["label", "score"]
CLEAN = "name,label,score\nZoë,Yes,0.847\nBo,No,0.25\nCy,No,-3\n"
LABELS, SCORES = ["Yes", "No", "No"], [0.847, 0.25, -3.0]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv"):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return save


def values(sheet, name):
    found = sheet.categories(name)
    return [found.values[code] for code in found.codes]


def test_every_shared_form_gives_the_same_table(shared):
    paths = sorted((shared / "cases/files/readable").iterdir())
    assert paths
    for path in paths:
        for columns in (["Churn", "Churn_Prob"], ["churn"], []):
            sheet = read(path, columns)
            positive, scores = np.array(values(sheet, "Churn")) == "Yes", sheet.numbers("Churn_Prob")
            auc = (np.sign(scores[positive, None] - scores[~positive]).mean() + 1) / 2
            flagged = scores >= 0.5
            found = (
                len(sheet),
                positive.sum(),
                round(auc, 6),
                flagged[positive].sum(),
                flagged[~positive].sum(),
            )
            assert found == (30, 12, 0.400463, 4, 8), path.name


def test_every_shared_damage_is_refused_with_its_line(shared):
    lines = {"one_long.csv": 4, "open_quote.csv": 4, "unquoted_deccomma.csv": 2}
    for path in (shared / "cases/files/refused").iterdir():
        with pytest.raises(CutwiseError, match=rf"line {lines[path.name]}\b"):
            read(path, ["Churn", "Churn_Prob"])


FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace(".", ","),
    "bom": CLEAN.encode("utf-8-sig"),
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 without a bom": CLEAN.encode("utf-16-be"),
    "cp1252": CLEAN.encode("cp1252"),
    "gzip": gzip.compress(CLEAN.encode(), mtime=0),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "doubled cr": CLEAN.replace("\n", "\r\r\n"),
    "no last line end": CLEAN.strip(),
    "title": "Scores, final, Q3\n\n" + CLEAN,
    "title that is a column's name": "Label\n" + CLEAN,
    "details above": "Exported:,2024-01-31\nRows:,3\n" + CLEAN,
    "group names above": "who,what,\n" + CLEAN,
    "separator hint": "sep=,\n" + CLEAN,
    "empty rows": CLEAN.replace("Bo", "\n  \n,,\nBo") + "\n",
    "padding": CLEAN.replace(",", " , "),
    "padding around quotes": CLEAN.replace("Bo,No", '"B, o" , "No"'),
    "trailing separators": CLEAN.replace("\n", ",\n"),
    "trailing separators below the header": CLEAN.replace("\n", ",,\n").replace("score,,", "score"),
    "capitals": CLEAN.replace("label,score", "LABEL,Score"),
    "inch marks": CLEAN.replace("Bo", '55"').replace("Cy", '32"'),
    "nickname": CLEAN.replace("Bo", '"Bo" Lee'),
    "line break in a cell": CLEAN.replace("Bo", '"B\r\no"'),
    "nul in a cell": CLEAN.replace("Bo", "Bo\0"),
    "first name like a zlib header": CLEAN.replace("name", "x^2"),
    "json lines": '{"label": "Yes", "score": 0.847, "name": "Zoë"}\n\n{"score": "0,25", "label": "No"}\n'
    '{"label": "No", "score": -3, "more": [1]}',
}


@pytest.mark.parametrize("columns", [WANTED, ["label"], []], ids=len)
@pytest.mark.parametrize("form", FORMS)
def test_a_form_reads_as_the_clean_file(saved, form, columns):
    sheet = read(saved(FORMS[form], "é [1] *.CSV"), columns)
    assert values(sheet, "label") == LABELS
    assert sheet.numbers("score").tolist() == SCORES
    assert values(sheet, sheet.names[2 if form == "json lines" else 0])[0] == "Zoë"


def test_standard_input(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CLEAN.encode()))))
    assert read("-", WANTED).numbers("score").tolist() == SCORES


def test_skipped_rows_are_counted_and_lines_are_the_files_own(saved):
    sheet = read(saved('"Two-line\ntitle"\n\nname,label,score\n"A\nB",1,0.5\n\nC,0,0.1\n'), WANTED)
    assert sheet.notes == ("Skipped 2 rows above the column names.", "Skipped 1 empty row.")
    assert [sheet.place(row, "score") for row in (0, 1)] == ["line 5", "line 8"]


def test_a_header_is_found_under_details_as_wide_as_the_table(saved):
    assert read(saved("Model,first\nOwner,Kim\n\nlabel,score\n1,0.5\n0,0.2\n")).names == ("label", "score")


def test_unnamed_columns_are_kept_only_if_they_hold_something(saved):
    assert read(saved(",label,score,\n0,1,0.5,\n1,0,0.2,\n")).names == ("(column 1)", "label", "score")


def test_categories_are_stripped_and_keep_spellings_of_missing(saved):
    sheet = read(saved("label,score\n" + 'NA,1\n NA ,2\nNone,3\n,4\n"",5\n1.0,6\n' * 3), WANTED)
    assert list(sheet.categories("label").values) == ["NA", "None", None, "1.0"]
    assert values(sheet, "label") == ["NA", "NA", "None", None, None, "1.0"] * 3


@pytest.mark.parametrize(
    ("late", "label", "score", "rows"),
    [("Rare,0.5", "Rare", 0.5, 2001), ("No,50%", "No", 0.5, 2001), (" ,", "No", 0.1999, 2000)],
)
def test_the_first_rows_do_not_decide_what_later_ones_may_be(saved, late, label, score, rows):
    sheet = read(saved("label,score\n" + "".join(f"No,0.{n}\n" for n in range(2000)) + late), WANTED)
    assert (values(sheet, "label")[-1], sheet.numbers("score")[-1], len(sheet)) == (label, score, rows)


def test_a_long_row_is_refused_even_if_the_wanted_columns_come_before_the_fault(saved):
    with pytest.raises(CutwiseError, match="4 cells at line 5002 but 3"):
        read(saved("label,score,name\n" + "No,0.5,A\n" * 5000 + "No,0,5,B\n"), WANTED)


def test_rows_between_two_stray_quotes_get_a_note(saved):
    sheet = read(saved('name,label,score\nA,1,0.5\n"B,0,0.2\nTV 55",1,0.7\nD,0,0.1\n'), WANTED)
    assert "line 3" in sheet.notes[0]


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (CLEAN.replace("Bo", '"Bo'), {}, "'\"Bo' at line 3 is not closed"),
        (CLEAN.replace("Bo", '"Bo').replace("Cy", '"Cy"'), {}, "line 3 is not closed"),
        (CLEAN.replace("Bo", "Lee, Bo"), {}, "4 cells at line 3 but 3"),
        ("label,score,note\n1,0.5,\n0,0,2,\n1,0.7,\n", {}, "4 cells at line 3 but 3"),
        ("label,score,score\n1,2,3\n", {}, "2 columns are named 'score'"),
        ("label,scores\n1,2\n", {}, "Did you mean 'scores'"),
        ("label,score\n", {}, "no rows"),
        ("", {}, "empty"),
        (",,\n,,\n", {}, "empty"),
        (CLEAN, {"sep": ";"}, "sep=','"),
        (CLEAN, {"sep": "ab"}, "sep= takes one"),
        (CLEAN, {"decimal": ";"}, "decimal= takes"),
        (CLEAN, {"sheet": "A"}, "sheet= has no effect"),
        (CLEAN, {"encoding": "klingon"}, "no text encoding 'klingon'"),
        (CLEAN.encode("cp1252"), {"encoding": "utf-8"}, "line 2 is not utf-8"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)), {}, "not text"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], {}, "damaged gzip"),
        (b"PK\x03\x04" + bytes(50), {}, "damaged"),
        (b"PAR1\x15" + bytes(50), {}, "damaged Parquet"),
        ("<html><table></table></html>", {}, "web page"),
        ('[{"label": 1}]', {}, "JSON document"),
        ('{"label": 1, "score": 1}\n{"label": 0, "sco', {}, "line 2"),
        ('{"label": 1, "score": 1, "score": 2}', {}, "line 1.*twice"),
    ],
)
def test_damage_is_refused_with_its_cause(saved, content, options, message):
    with pytest.raises(CutwiseError, match=message):
        read(saved(content), WANTED, **options)


def test_what_is_not_a_file_is_refused(tmp_path):
    with pytest.raises(CutwiseError, match="no such file"):
        read(tmp_path / "absent.csv")
    with pytest.raises(CutwiseError, match="folder"):
        read(tmp_path)


def test_options_override_what_is_found(saved):
    sheet = read(saved("label score\nЖ 1,234\n".encode("cp1251")), encoding="cp1251", sep="space", decimal=",")
    assert (values(sheet, "label"), sheet.numbers("score").tolist()) == (["Ж"], [1.234])


def test_limits(saved, monkeypatch):
    with pytest.raises(CutwiseError, match="limit is 16,384"):
        read(saved("a," * 20_000 + "\n1\n"), sep=",")
    with pytest.raises(CutwiseError, match="line 3 is over the limit"):
        read(saved(CLEAN.replace("Bo", "o" * 1_000_001)), WANTED, sep=",")
    monkeypatch.setattr(limits, "ALWAYS_UNPACKED_BYTES", 1000)
    with pytest.raises(CutwiseError, match="more than its limit"):
        read(saved(gzip.compress(b"0" * 1_000_000)))


@pytest.mark.parametrize("seed", range(60))
def test_a_random_table_in_a_random_dialect_comes_back_bit_for_bit(saved, tmp_path, seed):
    rng = random.Random(seed)
    separator, mark, end = rng.choice(",;\t|"), rng.choice(".,"), rng.choice(["\n", "\r\n", "\r"])
    encoding = rng.choice(["utf-8", "utf-8-sig", "utf-16", "cp1252"])
    doubles = (struct.unpack("d", rng.randbytes(8))[0] for _ in range(rng.randint(5, 40)))
    scores = [rng.choice([each, rng.random(), rng.gauss(0, 1e4)]) for each in doubles if np.isfinite(each)]
    labels = [rng.choice(["Yes", "No"]) for _ in scores]
    names = ["é" + "".join(rng.choices("abcdefgh ,;|\"\n'", k=rng.randint(0, 6))) + "z" for _ in scores]
    order = rng.sample(range(3), 3)
    text = io.StringIO()
    quoting = rng.choice([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]) if end != "\r" else csv.QUOTE_ALL
    writer = csv.writer(text, delimiter=separator, lineterminator=end, quoting=quoting)
    writer.writerows([["A title"], []] * rng.randint(0, 1))
    written = [repr(score).replace(".", mark) for score in scores]
    for row in [("name", "label", "score"), *zip(names, labels, written, strict=True)]:
        writer.writerows([[row[at] for at in order]] + [[]] * (rng.random() < 0.03))

    named = encoding if encoding == "cp1252" else None  # Random letters are in no language.
    sheet = read(saved(text.getvalue().encode(encoding)), rng.choice([WANTED, []]), encoding=named)
    write_with(sheet, [{"again": np.array(scores)}], tmp_path / "out.csv")
    rewritten = read(tmp_path / "out.csv", WANTED, sep=separator, encoding=named)
    for each in (sheet, rewritten):
        assert each.numbers("score").tobytes() == np.array(scores).tobytes()
        assert (values(each, "label"), values(each, "name")) == (labels, names)
    assert rewritten.numbers("again").tobytes() == np.array(scores).tobytes()


@pytest.mark.parametrize(
    ("encoding", "words"),
    [
        ("cp1250", "Łódź Kraków Gdańsk"),
        ("cp1252", "Århus Tromsø Malmö"),
        ("cp1251", "Москва Казань Пермь"),
        ("cp1253", "Αθήνα Πάτρα Λάρισα"),
        ("gbk", "北京 上海 广州"),
        ("shift_jis", "東京 大阪 名古屋"),
        ("euc_kr", "서울 부산 대구"),
        ("cp1252", "Peña Muñoz García"),
        ("cp1252", "Hélène Fidèle Orléans"),
        ("cp1252", "£1.50 £2.50 £30 free refunded"),
    ],
)
def test_code_pages_are_told_apart_and_named(saved, encoding, words):
    names = words.split() * 100
    text = "town,label,score\n" + "".join(f"{name},1,0.{at}\n" for at, name in enumerate(names))
    sheet = read(saved(text.encode(encoding)))
    assert values(sheet, "town") == names
    assert [note.code for note in sheet.notes] == ["encoding_guessed"]


@pytest.mark.parametrize("bytes_examined", [1000, 1001, 1002, 10**6])
@pytest.mark.parametrize("plain_rows", [0, 500])
def test_utf8_is_read_wherever_its_letters_are_cut(saved, monkeypatch, bytes_examined, plain_rows):
    monkeypatch.setattr(storage, "BLOCK_BYTES", 1000)
    monkeypatch.setattr(limits, "ENCODING_BYTES", bytes_examined)
    names = ["Leeds"] * plain_rows + ["Zürich", "東京都", "üüüüü"] * 500
    sheet = read(saved(("town,score\n" + "".join(f"{name},1\n" for name in names)).encode()))
    assert (values(sheet, "town"), sheet.notes) == (names, ())


def test_a_number_in_a_guessed_encoding_is_refused_with_that_cause(saved):
    with pytest.raises(CutwiseError, match=r"not a number.*Read the text as cp1251.*encoding="):
        read(saved(("town,score\n" + "Москва,5 рублей\n" * 9).encode("cp1251"))).numbers("score")


def test_a_late_accent_in_a_code_page_is_read_or_refused(saved, monkeypatch):
    path = saved(("town,score\n" + "Leeds,1\n" * 50_000 + "Zürich,1\n").encode("cp1252"))
    assert values(read(path), "town")[-1] == "Zürich"
    monkeypatch.setattr(limits, "ENCODING_BYTES", 1000)
    with pytest.raises(CutwiseError, match=r"line 50002 is not.*encoding="):
        read(path)


@pytest.mark.parametrize("start", ["", "% It's a remark\r\n%\r\n\r\n"])
def test_arff_is_refused_by_name(saved, start):
    with pytest.raises(CutwiseError, match="ARFF"):
        read(saved(start + "@RELATION 'a b'\n@attribute label {a,b}\n@attribute score real\n@data\na,0.5\n"), WANTED)


def test_a_header_far_down_is_found_or_said_to_be_missing(saved):
    assert read(saved("title\n" * 900 + CLEAN), WANTED).numbers("score").tolist() == SCORES
    with pytest.raises(CutwiseError, match="first 1,000 rows have no column names"):
        read(saved("title\n" * 1100 + CLEAN), WANTED)


def test_json_lines_as_python_writes_them(saved):
    sheet = read(saved('{"a": NaN, "b": "NaN"}\r\n\r\n{"a": -Infinity, "b": true}\r\n{"a": 1, "b": 1}\r\n'))
    np.testing.assert_array_equal(sheet.numbers("a"), [np.nan, -np.inf, 1])
    assert (values(sheet, "b"), sheet.place(1, "a")) == (["NaN", "True", "1"], "line 3")


def test_the_command_names_its_own_options(saved):
    with command_wording(), pytest.raises(CutwiseError, match="Give --sep ,"):
        read(saved(CLEAN), WANTED, sep=";")
