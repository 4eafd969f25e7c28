import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from cutwise import CutwiseError, roc, roc_by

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
        ([1, 2], [1, 2], {}, "Say which one is positive"),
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
        ([0, 1], [1, 2], {"missing": "ignore"}, "'raise' or 'drop'"),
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


def test_doubtful_scores_get_a_note():
    assert "hard predictions" in roc(LABELS, [0, 1, 1, 1]).notes[0]
    assert "--lower-is-positive" in roc(LABELS, [4, 3, 2, 1]).notes[0]
    assert not roc(LABELS, SCORES).notes


def test_segments_come_in_natural_order_and_may_have_one_class():
    groups = roc_by([*LABELS, 1, 0, 1], [*SCORES, 0.5, 0.5, np.nan], ["g10"] * 4 + ["g9", None, "g1"], missing="drop")
    assert list(groups) == ["g9", "g10", "(blank)"]
    assert groups["g10"].auc == 0.75
    assert groups["g9"].at(0.5).counts == (1, 0, 0, 0)
