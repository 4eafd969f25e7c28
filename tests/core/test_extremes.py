"""Counts, weights, costs and scores at sizes where arithmetic overflows or rounds to nothing."""

import sys

import brute
import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from sklearn.metrics import roc_auc_score

from cutwise import Cost, CutwiseError, Rule, Study, bootstrap_cutoffs, choose, roc

LABELS, SCORES = brute.random_sample(5, 200)


@pytest.mark.parametrize("scale", [1e-100, 1e-15, 1e100])
@pytest.mark.parametrize("goal", ["mcc", Cost(fp=1, fn=3)])
def test_the_scale_of_weights_changes_no_choice(scale, goal):
    weights = np.random.default_rng(0).exponential(size=200)
    cutoffs = [choose(roc(LABELS, SCORES, weights=weights * each), goal).cutoff for each in (1, scale)]
    assert cutoffs[0] == cutoffs[1]


def test_the_scale_of_costs_changes_no_resample():
    usual, tiny = (bootstrap_cutoffs(roc(LABELS, SCORES), Cost(fp=each, fn=3 * each)) for each in (1, 2**-60))
    np.testing.assert_array_equal(usual, tiny)


def test_huge_counts_give_intervals_and_a_rule_that_opens(tmp_path):
    study = Study(choose(roc(LABELS, SCORES, counts=np.full(200, 10**12)), "youden"))
    assert study.choice.nearly_as_good.low <= study.choice.cutoff <= study.choice.nearly_as_good.high
    study.rule.save(tmp_path / "rule.json")
    assert Rule.load(tmp_path / "rule.json") == study.rule


def test_light_rows_beside_heavy_ones_still_have_intervals():
    study = Study(choose(roc([1, 0, 1, 0], [4, 3, 2, 1], weights=[1e9, 1e9, 1, 1]), cutoff=2.5))
    assert study.intervals["npv"].low < 0.5 < study.intervals["npv"].high


@pytest.mark.parametrize("kind", [list, pl.Series, pa.array, lambda values: pd.Series(values, dtype="Int64")])
def test_integers_that_would_merge_are_refused_beside_nulls_too(kind):
    with pytest.raises(CutwiseError, match=r"2\*\*53"):
        roc([0, 1, 1], kind([2**53, 2**53 + 1, None]), missing="drop")


def test_an_engine_copes_with_the_tiniest_gaps():
    labels = np.arange(12_000) % 3 == 0
    scores = np.where(np.arange(12_000) % 6 < 2, 1e-320, 0.0)
    found = roc("y", "s", data=pl.LazyFrame({"y": labels, "s": scores}))
    assert found.auc == pytest.approx(roc_auc_score(labels, scores))


@pytest.mark.parametrize("engine", [pl.DataFrame.lazy, lambda table: duckdb.connect().from_arrow(table.to_arrow())])
def test_an_engine_copes_with_the_largest_scores_and_weights(engine):
    labels, scores = [0, 1, 0, 1, 1], [-sys.float_info.max, -1e-320, 0.0, 1e308, sys.float_info.max]
    found = roc("y", "s", data=engine(pl.DataFrame({"y": labels, "s": scores, "w": [1e119] * 5})), weights="w")
    assert found.auc == pytest.approx(float(brute.auc(labels, scores)))
