import pickle
import uuid
from datetime import datetime, timedelta, timezone
from functools import partial

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from cutwise import CutwiseError, roc, roc_by
from cutwise.core.wording.options import command_wording
from cutwise.data.frames import as_columns, gather

LABELS, SCORES = [0, 0, 1, 1], [0.1, 0.4, 0.35, 0.8]
SERIES = [list, tuple, iter, np.array, pd.Series, pl.Series, pa.array, lambda values: pa.chunked_array([values])]


@pytest.mark.parametrize("kind", SERIES)
@pytest.mark.parametrize(
    "labels", [LABELS, [False, False, True, True], ["no", "NO ", "Yes", "yes"], [0.0, 0.0, 1.0, 1.0]]
)
def test_any_kind_of_series(kind, labels):
    assert roc(kind(labels), kind(SCORES)).auc == 0.75


@pytest.mark.parametrize("kind", [dict, pd.DataFrame, pl.DataFrame, pa.table])
@pytest.mark.parametrize("labels", [[0, 0, 1, 1, None, 1, 0], ["no", "no", "yes", "yes", None, "yes", "no"]])
def test_any_kind_of_frame_with_missing_values(kind, labels):
    data = kind({"Churn": labels, "p": [*SCORES, 0.5, None, float("nan")]})
    with pytest.raises(CutwiseError, match=r"position 4.*missing='drop'"):
        roc("Churn", "p", data=data)
    curve = roc("churn", "P", data=data, missing="drop")
    left_out = curve.subject.left_out
    assert (curve.auc, left_out.positives, left_out.negatives, left_out.unlabelled) == (0.75, 1, 1, 1)


@pytest.mark.parametrize(
    "labels",
    [
        pd.Series([0, 0, 1, 1, None], dtype="Int64"),
        pd.Series([False, False, True, True, None], dtype="boolean"),
        pd.Series(["no", "no", "yes", "yes", None], dtype="category"),
        pd.Series(["no", "no", "yes", "yes", None], dtype="string"),
        pl.Series(["no", "no", "yes", "yes", None], dtype=pl.Categorical),
        pl.Series([False, False, True, True, None]),
        np.ma.array([0, 0, 1, 1, 1], mask=[0, 0, 0, 0, 1]),
        ["0", "0.0", "TRUE", 1, "N/A"],
    ],
)
def test_every_way_to_lack_a_label(labels):
    curve = roc(labels, [*SCORES, 0.0], missing="drop")
    assert (curve.auc, curve.subject.rows) == (0.75, 4)


@pytest.mark.parametrize(("positive", "auc"), [("Severe", 0.75), ("none", 0.25)])
def test_a_label_that_really_is_none(positive, auc):
    assert roc(["None", "None", "Severe", "Severe"], SCORES, positive=positive).auc == auc


def test_series_lend_their_names():
    subject = roc(pd.Series(LABELS, name="Churn"), pl.Series("risk", SCORES)).subject
    assert (subject.label, subject.score) == ("Churn", "risk")


@pytest.mark.parametrize(
    ("labels", "scores", "options", "message"),
    [
        ([1, 1], [1, 2], {}, "2 positives .* 0 negatives"),
        ([0, 1, 2, 0, 1], range(5), {}, r"3 labels .* 2 is at position 2"),
        (np.arange(20) / 20, [0, 1] * 10, {}, "changed places"),
        ([1, 2], [1, 2], {}, "Say which one to look for"),
        (["a", "b"], [1, 2], {"positive": "c"}, "not among the labels, which are 'a', 'b'"),
        ([0, 1], [1, 2, 3], {}, "lengths differ"),
        ([0, 1], [1, np.nan], {}, "1 missing value .position 1"),
        ([0, 1], [1, np.inf], {"missing": "drop"}, "1 infinite value .position 1"),
        ([0, 1], [1, "high"], {"missing": "drop"}, "position 1 has 'high'"),
        ([0, 1], [[0.8, 0.2], [0.3, 0.7]], {}, r"predict_proba.*\[:, 1\]"),
        ([0, 1], [2**60, 2**60 + 1], {}, "beyond 2..53"),
        ([0, 1], [1, 2], {"weights": [1, -1]}, "1 negative value"),
        ([0, 1], [1, 2], {"counts": [1, 1.5]}, "sampling weights"),
        ([0, 1], [1, 2], {"counts": [0, 0]}, "Both classes"),
        ([0, 1], [1, 2], {"missing": "ignore"}, "'raise', 'drop'"),
        ([], [], {}, "no rows"),
        ([0, 1], 0.5, {}, "one value a row"),
        ("y", "s", {}, "data="),
        ("y", "scroe", {"data": {"y": [0, 1], "score": [1, 2]}}, "Did you mean 'score'"),
        ("y", "y", {"data": {"y": [0, 1]}}, "both the label and the score"),
        ("y", "s", {"data": "file.csv"}, "cutwise.read"),
        (pd.Series([0, 1]), pd.Series([1, 2], index=[1, 0]), {}, "different pandas indexes"),
    ],
)
def test_bad_input_names_the_cause(labels, scores, options, message):
    with pytest.raises(CutwiseError, match=message):
        roc(labels, scores, **options)


@pytest.mark.parametrize(
    ("scores", "codes"),
    [
        (SCORES, []),
        ([1, 1, 1, 1], ["constant_score"]),
        ([0, 1, 1, 1], ["two_scores"]),
        ([4, 3, 2, 1], ["below_chance"]),
        ([1, 2, 3, None], ["rows_left_out"]),
    ],
)
def test_doubtful_scores_get_a_note(scores, codes):
    assert [note.code for note in roc([0, 0, 1, 1], scores, missing="drop").notes] == codes


def test_a_note_names_an_option_as_its_reader_types_it():
    assert "pass lower_is_positive=True." in roc(LABELS, [4, 3, 2, 1]).notes[0]
    with command_wording():
        assert "pass --lower-is-positive." in roc(LABELS, [4, 3, 2, 1]).notes[0]


def test_an_error_names_an_option_as_its_reader_types_it():
    with command_wording(), pytest.raises(CutwiseError, match="with --weights instead"):
        roc([0, 1], [1, 2], counts=[1, 1.5])


def test_a_misspelt_option_names_the_function_that_was_called():
    with pytest.raises(TypeError, match=r"roc_by.*positve"):
        roc_by(LABELS, SCORES, ["a"] * 4, positve=1)


def test_numpy_values_are_shown_plainly():
    with pytest.raises(CutwiseError, match=r"not nan\."):
        roc(LABELS, SCORES).table(np.array([np.nan]))
    assert repr(gather({"g": [np.int64(0), np.str_("a"), None]}).categories("g").values) == "[0, 'a', None]"


TEXT_SERIES = [
    list,
    *(
        partial(pd.Series, dtype=kind)
        for kind in (object, "str", "string[python]", "category", pd.ArrowDtype(pa.string()))
    ),
    *(partial(pl.Series, dtype=kind) for kind in (pl.String, pl.Categorical)),
    pa.array,
    partial(pa.array, type=pa.string_view()),
    lambda values: pa.chunked_array([values[:2], values[2:]]),
    lambda values: pa.chunked_array([pa.array(part).dictionary_encode() for part in (values[:2], values[2:])]),
]


@pytest.mark.parametrize("kind", TEXT_SERIES)
def test_text_is_encoded_alike_by_every_library(kind):
    column = gather({"g": kind(["b", " a", None, "a", "", "nan", "b"])}).categories("g")
    assert [column.values[code] for code in column.codes] == ["b", "a", None, "a", None, "nan", "b"]
    assert len(column.values) == 4


@pytest.mark.parametrize("kind", TEXT_SERIES)
def test_text_reads_as_numbers_alike_in_every_library(kind):
    columns = gather({"x": kind(["1.5", " 2 ", None, "N/A", "many", "1e3"])})
    assert columns.numeric_share("x") == 0.75
    np.testing.assert_array_equal(columns.numbers("x", lenient=True), [1.5, 2, np.nan, np.nan, np.nan, 1000])
    with pytest.raises(CutwiseError, match="position 4 has 'many'"):
        columns.numbers("x")


def odd_relation():
    odd = """uuid() as id, [y, y] as list, [y, y]::int[2] as pair, {'a': y} as record, map {'a': y} as lookup,
        2::hugeint << 100 as huge, 1::uhugeint as unsigned, 1::bignum as big, now() as moment,
        '10:00:00+05:30'::timetz as time, interval 1 month as gap, 'a'::enum('a') as level,
        union_value(n := 1) as either, '1'::bit as bits, null as nothing"""
    return duckdb.connect().sql(f"select *, {odd} from (values (0, 0.1), (0, 0.4), (1, 0.35), (1, 0.8)) t(y, s)")


def odd_polars():
    return pl.DataFrame({"y": LABELS, "s": SCORES, "id": pl.Series([uuid.uuid4()] * 4, dtype=pl.Object)}).with_columns(
        list=pl.concat_list("y", "y"),
        pair=pl.concat_arr("y", "y"),
        record=pl.struct("y", "s"),
        huge=pl.lit(2**100, pl.Int128),
        moment=pl.datetime(2020, 1, 1, time_zone="Asia/Kolkata"),
        nothing=None,
    )


def odd_mapping():
    moment = datetime(2020, 1, 1, tzinfo=timezone(timedelta(hours=5, minutes=30)))
    odd = {"id": [uuid.uuid4()] * 4, "ragged": [[1], [1, 2], [], [3]], "pair": [[1, 2]] * 4, "record": [{"a": 1}] * 4}
    return {"y": LABELS, "s": SCORES, **odd, "huge": [2**100] * 4, "moment": [moment] * 4}


ODD_TABLES = {
    "mapping": odd_mapping,
    "pandas": lambda: pd.DataFrame(odd_mapping()),
    "arrow": lambda: pa.table({name: each for name, each in odd_mapping().items() if name != "huge"}),
    "polars": odd_polars,
    "lazy polars": lambda: odd_polars().lazy(),
    "duckdb": odd_relation,
}


@pytest.mark.parametrize("kind", ODD_TABLES)
def test_unused_columns_may_be_of_any_type(kind):
    assert roc("y", "s", data=ODD_TABLES[kind]()).auc == 0.75
    assert roc("y", "s", data=as_columns(ODD_TABLES[kind]())).auc == 0.75


@pytest.mark.parametrize("kind", ODD_TABLES)
def test_any_column_can_be_asked_what_it_holds(kind):
    columns = as_columns(ODD_TABLES[kind]())
    numeric = {name for name in columns.names if columns.numeric_share(name) > 0.5}
    temporal = set(filter(columns.is_temporal, columns.names))
    assert {"y", "s"} <= numeric <= {"y", "s", "huge", "unsigned"}
    assert {"moment"} <= temporal <= {"moment", "time", "gap"}


@pytest.mark.parametrize("kind", [dict, pd.DataFrame, pl.DataFrame, pl.LazyFrame])
def test_a_pickled_curve_holds_no_table(kind):
    data = kind({"y": [*LABELS, 1], "s": [*SCORES, None], "g": ["a"] * 5, "name": ["a secret"] * 5})
    for curve in (roc("y", "s", data=data, missing="drop"), roc_by("y", "s", "g", data=data, missing="drop")["a"]):
        pickled = pickle.dumps(curve)
        assert b"secret" not in pickled
        assert (pickle.loads(pickled).auc, pickle.loads(pickled).notes) == (0.75, curve.notes)


def test_segments_come_in_natural_order_and_may_have_one_class():
    groups = roc_by([*LABELS, 1, 0, 1], [*SCORES, 0.5, 0.5, np.nan], ["g10"] * 4 + ["g9", None, "g1"], missing="drop")
    assert list(groups) == ["g9", "g10", "(blank)"]
    assert groups["g10"].auc == 0.75
    assert groups["g9"].at(0.5).counts == (1, 0, 0, 0)


def test_numbered_segments_stay_apart_and_a_measurement_is_banded():
    labels, scores, numbers = np.arange(1000) % 3 == 0, np.arange(1000) % 7, np.arange(1000) % 50 - 3
    assert sorted(map(int, roc_by(labels, scores, numbers))) == list(range(-3, 47))
    table = {"y": labels, "s": scores, "store": numbers, "age": numbers}
    assert [len(roc_by("y", "s", name, data=table)) for name in ("store", "age")] == [50, 4]
