"""One suite over arrays and every engine. The expected values come from counting the rows."""

import os
import shutil
import sys

import brute
import duckdb
import narwhals as nw
import numpy as np
import polars as pl
import pytest
from conftest import need
from scipy.stats import mannwhitneyu
from sklearn.metrics import average_precision_score, roc_auc_score

import cutwise
from cutwise import CutwiseError, Rule, choose, roc
from cutwise.data.engine import bins, curve

ROWS = 4000
pytestmark = pytest.mark.xdist_group("engines")


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    need(shutil.which("java"), "Java")
    from pyspark.sql import SparkSession

    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "3",
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()


@pytest.fixture(scope="module", params=["arrays", "polars", "duckdb", "spark"])
def frame(request, tmp_path_factory):
    """Makes columns into the engine's own kind of frame, read from three Parquet files."""

    def make(**columns):
        table, folder = pl.DataFrame(columns), tmp_path_factory.mktemp("parts")
        for part in range(3):
            table[part * len(table) // 3 : (part + 1) * len(table) // 3].write_parquet(folder / f"{part}.parquet")
        if request.param == "spark":
            return request.getfixturevalue("spark").read.parquet(str(folder))
        readers = {"arrays": pl.read_parquet, "polars": pl.scan_parquet, "duckdb": duckdb.connect().read_parquet}
        return readers[request.param](str(folder / "*.parquet"))

    return make


@pytest.fixture(autouse=True)
def small_data_acts_large(monkeypatch):
    monkeypatch.setattr(curve, "MOST_ROWS_TALLIED_WHOLE", 100)
    monkeypatch.setattr(bins, "FEW_ROWS", 8)
    monkeypatch.setattr(cutwise.core.curve, "FEW_STEPS", 2000)


def collected(data):
    return nw.from_native(data).lazy().collect(backend="polars").to_native()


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


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"y": [0, 1, 2], "s": [1, 2, 3]}, "3 labels"),
        ({"y": [1, 1, 1], "s": [1, 2, 3]}, "Both classes"),
        ({"y": [0, 1, 1], "s": [None, None, 3.0]}, "missing"),
        ({"y": [0, 1, 1], "s": [1.0, 2.0, np.inf]}, "1 infinite value"),
        ({"y": [0, 1, 1], "s": ["a", "b", "c"]}, "must hold numbers"),
        ({"y": [0, 1, 1], "s": [1, 2, 2**60]}, r"2\*\*53"),
        ({"y": [0, 1, 1], "t": [1, 2, 3]}, "no column 's'"),
        ({"y": [0, 1, 1], "s": [1, 2, 3], "w": [1, 1, -1]}, "1 negative value"),
    ],
)
def test_bad_input_is_refused_alike(frame, columns, message):
    with pytest.raises(CutwiseError, match=message):
        roc("y", "s", data=frame(**columns), weights="w" if "w" in columns else None)


def test_a_rule_applies_and_checks_in_the_engine(frame):
    rule = Rule.of(choose(roc("y", "s", data={"y": LABELS, "s": NORMAL}), cutoff=0.5))
    data = frame(n=range(7), s=[0.5, 0.4, None, np.nan, 0.9, 0.7, 0.7])
    assert type(rule.apply(data)) is type(data)
    for capacity, flags in {None: [1, 0, None, None, 1, 1, 1], 2: [0, 0, None, None, 1, 0, 0]}.items():
        assert collected(rule.apply(data, capacity=capacity)).sort("n")["flagged"].to_list() == flags
    assert rule.check(frame(y=LABELS, s=NORMAL)).verdict == "holds"
    assert rule.check(frame(y=~LABELS, s=NORMAL)).verdict == "broken"
    assert rule.check(frame(s=NORMAL)).shift.flag_rate_now == np.mean(NORMAL >= 0.5)


def test_a_model_applies_in_the_engine(frame):
    plans = np.where(np.arange(ROWS) % 3 + LABELS > 1, "Gold", "basic").tolist()
    rule = Rule.of(choose(cutwise.fit({"y": LABELS, "x": NORMAL, "plan": plans}, "y")))
    columns = {"n": range(ROWS), "x": NORMAL, "plan": ["unseen", None, "GOLD ", *plans[3:]]}
    slope, levels = rule.terms.model.features
    effects = [
        {"gold": levels.levels["Gold"], "basic": 0}.get(str(each).strip().lower(), np.nan) for each in columns["plan"]
    ]
    risk = 1 / (1 + np.exp(-(rule.terms.model.intercept + slope.coefficient * NORMAL + effects)))
    found = collected(rule.apply(frame(**columns))).sort("n")
    np.testing.assert_allclose(found["probability"], risk)
    assert found["flagged"].to_list() == [None, None, *(risk[2:] >= rule.cutoff)]
