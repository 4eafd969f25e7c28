"""One suite over arrays and every engine. The expected values come from counting the rows."""

import re

import brute
import dask.dataframe as dd
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pytest
from engines import ONE_SPARK, frame, small_data_acts_large, spark
from scipy.stats import mannwhitneyu
from sklearn.metrics import average_precision_score, roc_auc_score

import cutwise
from cutwise import CutwiseError, Rule, choose, roc, roc_by

__all__ = ["frame", "small_data_acts_large", "spark"]  # Fixtures, which pytest finds by name.

ROWS = 4000
pytestmark = [ONE_SPARK, pytest.mark.usefixtures("small_data_acts_large")]

LABELS, NORMAL = brute.random_sample(0, ROWS)
SHAPES = {
    "normal": NORMAL,
    "piled near 0": np.exp(40 * NORMAL - 200),
    "piled near 1": 1 - np.exp(-5 * NORMAL - 22),
    "mostly one value": np.where(np.arange(ROWS) % 10 < 8, 0.25, NORMAL.round(3)),
}


@pytest.mark.parametrize("shape", SHAPES)
def test_areas_counts_and_optima_are_exact(frame, shape):
    scores = SHAPES[shape]
    found, splits = roc("y", "s", data=frame(y=LABELS, s=scores)), brute.every_split(LABELS, scores)
    assert found.auc == mannwhitneyu(scores[LABELS], scores[~LABELS]).statistic / (LABELS.sum() * (~LABELS).sum())
    assert found.average_precision == pytest.approx(average_precision_score(LABELS, scores), abs=2e-3)
    for cutoff, at in found.table([*scores[:5], *found.grid()]):
        assert at.counts == brute.counts_at(LABELS, scores, cutoff)
    for goal in brute.MERITS if shape == "normal" else ("balance", "youden"):
        choice = choose(found, goal)
        assert brute.ties_of(choice) == brute.optima(splits, brute.MERITS[goal]), goal
        assert choice.cutoff == choose(roc(LABELS, scores), goal).cutoff


def test_floors_and_the_study_agree_with_memory(frame, tmp_path):
    groups = np.array(["a", "b", None])[np.arange(ROWS) % 3].tolist()
    data = frame(y=np.where(LABELS, "Yes", "no "), s=-NORMAL, g=groups)
    found, in_memory = roc("y", "S", data=data, lower_is_positive=True), roc(LABELS, -NORMAL, lower_is_positive=True)
    floors = {"sensitivity": 0.5, "precision": round(LABELS.mean() + 0.02, 2)}
    for options in ({"at_least": floors, "confidence": 0.95}, {"at_most": {"flagged": 300}}, {"prevalence": 0.01}):
        ours, theirs = choose(found, "f1", **options), choose(in_memory, "f1", **options)
        assert (ours.cutoff, ours.confusion) == (theirs.cutoff, theirs.confusion)
    study = cutwise.Study(choose(found), by=cutwise.roc_by("y", "s", "g", data=data, lower_is_positive=True))
    assert [each.name for each in study.segments] == ["a", "b", "(blank)"]
    assert study.segments[2].confusion.counts == brute.counts_at(LABELS[2::3], NORMAL[2::3], -study.choice.cutoff)
    assert study.auc.low == pytest.approx(cutwise.auc_interval(in_memory).low, abs=1e-4)
    assert study.choice.interval.low == pytest.approx(choose(in_memory).interval.low, abs=0.02)
    assert found.is_complete or "approximate" in " ".join(study.notes)
    study.report(tmp_path / "page.html")
    assert repr(study.choice.cutoff) in (tmp_path / "page.html").read_text()


@pytest.mark.parametrize("kind", ["counts", "weights"])
def test_counts_weights_and_missing_values(frame, kind):
    masses = np.arange(ROWS) % 4 * (1 if kind == "counts" else 0.3)
    scores = NORMAL.round(3)
    data = frame(y=[*LABELS.astype(int).tolist(), None, 1, 0], s=[*scores, 1, None, np.nan], m=[*masses, 1, 1, 1])
    with pytest.raises(CutwiseError, match="missing='drop'"):
        roc("y", "s", data=data, **{kind: "m"})
    found = roc("y", "s", data=data, missing="drop", **{kind: "m"})
    assert vars(found.subject.left_out) == {"positives": 1, "negatives": 1, "unlabelled": 1}
    assert found.auc == pytest.approx(roc_auc_score(LABELS, scores, sample_weight=masses), abs=1e-12)
    assert found.at(0.5).counts == pytest.approx(brute.counts_at(LABELS, scores, 0.5, weights=masses))


WEIGHTS, COUNTS = {"weights": "m"}, {"counts": "m"}
FILL = "Fill them in, or pass missing='drop'."


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({"y": [0, 1, 2]}, {}, "There are 3 labels"),
        ({"y": [1, 1, 1]}, {}, "Both classes are needed, but there are 3 positives"),
        ({"y": [[0], [1], [1, 0]]}, {}, "'y' must have one value a row, not lists or records."),
        ({"y": [0, 1, None]}, {}, f"'y' has 1 missing value. {FILL}"),
        ({"s": [None, np.nan, 3.0]}, {}, f"'s' has 2 missing values. {FILL}"),
        ({"s": [1.0, -np.inf, np.inf]}, {}, "'s' has 2 infinite values. Replace them with finite numbers."),
        ({"s": ["a", "b", "c"]}, {}, "'s' must hold numbers"),
        ({"s": [1, 2**53, 2**53 + 1]}, {}, "'s' has 1 huge value. Integers beyond 2**53 would merge as floats."),
        ({}, WEIGHTS, "There is no column 'm'."),
        ({"m": [1, 1, -1]}, WEIGHTS, "'m' has 1 negative value. Counts and weights must be 0 or more."),
        ({"m": [1, None, 1]}, WEIGHTS, f"'m' has 1 missing value. {FILL}"),
        ({"m": [1.0, 1.0, 1e200]}, WEIGHTS, "The largest of 'm' is 1e+200, too extreme to square."),
        ({"m": [1e-200, 0.0, 1e-201]}, WEIGHTS, "The largest of 'm' is 1e-200, too extreme to square."),
        ({"m": [1.0, 1.5, 1.0]}, COUNTS, "'m' has 1 fractional value. Counts are whole numbers of rows"),
        ({"m": [1.0, np.inf, 1.0]}, COUNTS, "'m' has 1 infinite value."),
        ({"m": [1.0, 1e17, 1.0]}, COUNTS, "'m' adds up to more than 2**53 rows. Pass it with weights= instead."),
        ({"m": [1.0, 1e308, 1e308]}, COUNTS, "'m' adds up to more than 2**53 rows."),
        ({"m": [2**52, 2**52, 2**52]}, COUNTS, "'m' adds up to more than 2**53 rows."),
        ({"m": [0, 0, 0]}, COUNTS, "Both classes are needed, but there are 0 positives"),
    ],
)
def test_bad_input_is_refused_in_the_same_words(frame, columns, options, message):
    with pytest.raises(CutwiseError) as refusal:
        roc("y", "s", data=frame(**{"y": [0, 1, 1], "s": [1, 2, 3]} | columns), **options)
    assert re.sub(r" \(position .*?\)", "", str(refusal.value)).startswith(message)


def test_a_table_without_rows_is_refused(frame):
    with pytest.raises(CutwiseError, match="There are no rows"):
        roc("y", "s", data=frame(y=pl.Series([], dtype=pl.Int8), s=pl.Series([], dtype=pl.Float64)))


@pytest.mark.parametrize(("by", "message"), [("Y", "'y' is the label"), ("name", "'name' has more than 200 values")])
def test_bad_segments_are_refused(frame, by, message):
    with pytest.raises(CutwiseError, match=message):
        roc_by("y", "s", by, data=frame(y=LABELS, s=NORMAL, name=[f"n{row}" for row in range(len(LABELS))]))


def test_each_segment_counts_its_own_rows_left_out(frame):
    rows = [
        ("a", 1, 0.9, 2), ("a", 0, 0.1, 1), ("a", 1, None, 3), ("a ", None, 0.5, 1),
        ("b", 1, 0.8, 1), ("b", 0, 0.2, 4), ("b", 0, 0.3, 0),
        (None, 0, 0.4, 1), (None, 0, None, 5), (None, 1, 0.6, None),
        ("c", 1, None, 7),
    ]  # fmt: skip
    data = frame(**dict(zip("gysn", zip(*rows, strict=True), strict=True)))
    found = roc_by("y", "s", "g", data=data, counts="n", missing="drop")
    assert {name: (each.subject.rows, *vars(each.subject.left_out).values()) for name, each in found.items()} == {
        "a": (3, 3, 0, 1),
        "b": (5, 0, 0, 0),
        "(blank)": (1, 1, 5, 0),
    }


@pytest.mark.parametrize("lower", [False, True])
def test_float32_scores_are_flagged_as_their_decimals(frame, lower):
    hundredths = np.random.default_rng(0).integers(0, 101, ROWS)
    # Neighbours in every bin keep the engine's curve an outline.
    decimals = np.where(np.arange(ROWS) % 2, hundredths / 100, (hundredths * 100 + np.arange(ROWS) % 7 - 3) / 10_000)
    found = roc("y", "s", data=frame(y=LABELS, s=decimals.astype(np.float32)), lower_is_positive=lower)
    chosen = [choose(found, "youden"), choose(found, "youden", step=0.01), choose(found, cutoff=0.53)]
    for cutoff, at in [*found.table(step=0.01), *((each.cutoff, each.confusion) for each in chosen)]:
        assert at.counts == brute.counts_at(LABELS, decimals, cutoff, lower=lower)


def test_names_may_have_dots_and_quotes(frame):
    columns = {"a.y": [0, 1, 0, 1], "p.`1`": [1, 2, 3, 4], "n.n": [1, 1, 1, 2], "the g.g": ["x"] * 4}
    found = roc_by("a.y", "P.`1`", "the g.g", counts="n.n", data=frame(**columns))["x"]
    assert (found.auc, found.subject.score) == (5 / 6, "p.`1`")


def test_spark_takes_a_probability_vector_as_the_score(spark):
    from pyspark.ml.linalg import Vectors

    vectors = [
        Vectors.dense(0.9, 0.1),
        Vectors.dense(0.3, 0.7),
        Vectors.sparse(2, {0: 1.0}),
        Vectors.dense(0.2, 0.8),
        None,
    ]
    rows = [(label, each, Vectors.dense(1, 2, 3)) for label, each in zip([1, 0, 0, 1, 1], vectors, strict=True)]
    data = spark.createDataFrame(rows, ["y", "model.probability", "features"])
    found = roc("y", "model.probability", data=data, missing="drop")
    assert (found.auc, found.score_range, found.subject.left_out.positives) == (0.75, (0, 0.8), 1)
    flagged = Rule.of(choose(found, cutoff=0.5)).apply(data)
    assert [row.flagged for row in flagged.collect()] == [0, 1, 0, 1, None]
    with pytest.raises(CutwiseError, match="vectors of 3 numbers"):
        roc("y", "features", data=data)


@pytest.mark.filterwarnings("ignore:Dask support is moving")
def test_an_engine_that_is_not_tested_is_refused():
    table = pd.DataFrame({"y": LABELS, "s": NORMAL})
    rule = Rule.of(choose(roc("y", "s", data=table)))
    for use in (lambda data: roc("y", "s", data=data), rule.apply, rule.check):
        with pytest.raises(CutwiseError, match="Polars, DuckDB or Spark, not Dask"):
            use(dd.from_pandas(table, npartitions=2))


@pytest.mark.parametrize(
    "query",
    [
        "select y, s from scored using sample 50% (bernoulli)",
        "select y, s from scored using sample 2000 rows",
        "select y, random() as s from scored",
        "select row_number() over (order by r) % 2 as y, s from (select s, random() as r from scored)",
    ],
)
def test_a_frame_that_differs_on_every_pass_is_refused(query):
    database = duckdb.connect()
    database.register("scored", pl.DataFrame({"y": LABELS, "s": NORMAL}))
    with pytest.raises(CutwiseError, match="other rows when it was read again"):
        roc("y", "s", data=database.sql(query))


@pytest.mark.parametrize("use", [lambda found: found.auc, choose, lambda found: found.table("all")])
@pytest.mark.parametrize(
    "change", ["delete from t where m = 2", "update t set y = not y", "update t set s = s * 1.001"]
)
@pytest.mark.parametrize("options", [{}, WEIGHTS])
def test_a_table_that_changes_under_its_curve_is_refused(use, change, options):
    database = duckdb.connect()
    database.from_arrow(pl.DataFrame({"y": LABELS, "s": NORMAL, "m": np.arange(ROWS) % 2 + 1}).to_arrow()).create("t")
    found = roc("y", "s", data=database.table("t"), **options)
    database.execute(change)
    with pytest.raises(CutwiseError, match="other rows when it was read again"):
        use(found)


def test_rounding_that_differs_between_passes_is_no_change():
    scores, weights = np.append(NORMAL[::2], -NORMAL[::2]), np.random.default_rng(0).lognormal(0, 3, ROWS)
    database = duckdb.connect()
    database.register("t", pl.DataFrame({"y": LABELS, "s": scores, "m": weights}))
    noise = "(1 + 1e-15 * random())"
    found = roc("y", "s", data=database.sql(f"select y, s * {noise} as s, m * {noise} as m from t"), weights="m")
    assert found.auc == pytest.approx(roc_auc_score(LABELS, scores, sample_weight=weights))
    assert len(found.table("all")) == ROWS + 1
    assert found.at(0.5).counts == pytest.approx(brute.counts_at(LABELS, scores, 0.5, weights=weights))
