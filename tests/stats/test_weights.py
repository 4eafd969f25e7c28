"""Guarantees and intervals when rows had unequal chances of being labelled."""

import re

import brute
import numpy as np
import polars as pl
import pytest
import weights as benchmark
from scipy import stats

from cutwise import UnattainableError, choose, roc
from cutwise.stats.floors import supported_bound

FLOORS = [
    ("sensitivity", "specificity"),
    ("specificity", "sensitivity"),
    ("precision", "recall"),
    ("npv", "specificity"),
]


def banded(bands=((400, 0), (40, 0), (4, 0.3), (2, 0.9)), rows=100):
    """So many labels in each band of scores, 0 to 1, 1 to 2 and so on. A band has a weight and a share of positives."""
    weights, risks = np.repeat(bands, rows, axis=0).T
    labels = np.diff(np.floor(np.append(0, risks.cumsum()) + 1e-9)) > 0
    return {"y": labels, "s": (np.arange(len(labels)) + 0.5) / rows, "w": weights}


def curve_of(table, **options):
    return roc("y", "s", weights="w", data=table, **options)


def guaranteed(curve, goal="specificity", **floors):
    return choose(curve, goal, at_least=floors, confidence=0.95)


def named_scores(refusal):
    return [float(each) for each in re.search(r"Scores from (\S+) to (\S+) have too few", str(refusal.value)).groups()]


def ends(interval):
    return [interval.low, interval.high]


@pytest.mark.parametrize(
    ("changed", "options", "scores"),
    [
        (lambda table: table, {}, [0, 2]),
        (lambda table: pl.LazyFrame(table), {}, [0, 2]),
        (lambda table: table | {"s": -table["s"]}, {"lower_is_positive": True}, [-2, 0]),
        (lambda table: table | {"s": np.floor(table["s"])}, {}, [0, 1]),
        (lambda table: table | {"w": table["w"] * np.where(table["y"], 1, 5)}, {}, [0, 2]),
        (lambda table: table | {"c": np.arange(400) // 2}, {"cluster": "c"}, [0, 2]),
    ],
    ids=["bands", "lazy", "low is positive", "ties", "by label too", "clusters"],
)
def test_a_band_that_could_hide_positives_is_refused_by_name(changed, options, scores):
    with pytest.raises(UnattainableError) as refusal:
        guaranteed(curve_of(changed(banded()), **options), sensitivity=0.9)
    assert named_scores(refusal) == scores


@pytest.mark.parametrize("metric", ["specificity", "precision"])
def test_a_band_that_could_hide_negatives_is_refused_by_name(metric):
    table = banded(((1, 0.1), (1, 0.7), (300, 1)), rows=20)
    with pytest.raises(UnattainableError) as refusal:
        guaranteed(curve_of(table), "sensitivity", **{metric: 0.9})
    assert named_scores(refusal) == pytest.approx([2, 3], abs=0.03)


def test_a_cutoff_stays_below_a_thinly_labelled_band():
    table = banded(((1, 0), (1, 0.05), (500, 0), (1, 0.5), (1, 1)))
    assert choose(curve_of(table), "specificity", at_least={"sensitivity": 0.8}).cutoff > 3
    assert 1.9 < guaranteed(curve_of(table), sensitivity=0.8).cutoff <= 2.005


def test_bounds_are_quantiles_of_fay_and_feuers_gamma_ratio():
    table, rng = banded(), np.random.default_rng(0)
    labels, flagged, weights = table["y"], table["s"] >= 2.5, table["w"]

    def total(cell):
        return rng.gamma(cell.sum() ** 2 / (cell @ cell), cell @ cell / cell.sum(), 400_000)

    found = total(weights[labels & flagged])
    for metric, failures, unseen in [("sensitivity", labels & ~flagged, 400), ("precision", ~labels & flagged, 4)]:
        shares = found / (found + total(np.append(weights[failures], unseen)))
        assert supported_bound(curve_of(table), metric, 2.5) == pytest.approx(np.quantile(shares, 0.05), rel=0.01)


def test_heavy_rows_widen_only_the_intervals_that_count_them():
    table = banded(((400, 0), (2, 0.3), (2, 0.7), (2, 0.95)))
    choice = guaranteed(curve_of(table), "sensitivity", precision=0.7)
    tp, fp, _, _ = brute.counts_at(table["y"], table["s"], choice.cutoff)
    wilson = stats.binomtest(tp, tp + fp).proportion_ci(method="wilson")
    assert ends(choice.intervals["precision"]) == pytest.approx(list(wilson), abs=0.02)
    assert choice.intervals["sensitivity"].low < 0.3


@pytest.mark.parametrize(("metric", "goal"), FLOORS)
@pytest.mark.parametrize("rows", [400, 30_000])
def test_equal_weights_change_nothing(metric, goal, rows):
    labels, scores = brute.random_sample(3, rows)
    plain, weighted = (
        guaranteed(roc(labels, scores, weights=each), goal, **{metric: 0.6}) for each in (None, np.full(rows, 0.3))
    )
    assert weighted.cutoff == plain.cutoff
    plain, weighted = (choose(each.curve, cutoff=plain.cutoff).intervals for each in (plain, weighted))
    assert all(ends(weighted[name]) == pytest.approx(ends(each)) for name, each in plain.items())


@pytest.mark.parametrize("negatives", [lambda scores: 50, lambda scores: np.where(scores < 0, 900, 30)])
def test_undersampled_negatives_cost_sensitivity_nothing(negatives):
    rng, labels = np.random.default_rng(0), np.arange(800) < 300
    scores = rng.normal(size=800) + labels
    allowed = max(count for count in range(300) if stats.binom.cdf(count, 300, 0.1) <= 0.05)
    curve = roc(labels, scores, weights=np.where(labels, 1, negatives(scores)))
    assert max(at.fn for _, at in guaranteed(curve, sensitivity=0.9).ties) == allowed


def test_counts_with_weights_act_as_repeated_rows():
    table, counts = banded(((8, 0.02), (4, 0.3), (2, 0.9))), np.arange(300) % 3 + 1
    repeated = {name: column.repeat(counts) for name, column in table.items()}
    curves = curve_of(table | {"n": counts}, counts="n"), curve_of(repeated)
    one, other = (guaranteed(curve, sensitivity=0.7, precision=0.5) for curve in curves)
    assert one.cutoff == other.cutoff
    assert ends(one.intervals["npv"]) == pytest.approx(ends(other.intervals["npv"]))


def test_a_share_that_rounds_to_one_still_has_ratios():
    intervals = choose(roc([1, 0, 1, 0], [4, 3, 2, 1], weights=[1, 1e-30, 1, 1]), cutoff=4).intervals
    assert intervals["lr_negative"].low < 0.5 < intervals["lr_negative"].high


def test_a_grey_zone_allows_for_hidden_positives():
    curve, floors = curve_of(banded()), {"rule_out": {"sensitivity": 0.9}, "rule_in": {"precision": 0.8}}
    with pytest.raises(UnattainableError) as refusal:
        choose(curve, **floors, confidence=0.95)
    assert named_scores(refusal) == [0, 2]
    ruled_out = next(zone for zone in choose(curve, **floors).zones if zone.decision == "no")
    # No positive among the 100 labels of the lowest band, which is nine tenths of the zone.
    assert ruled_out.risk.high > 0.9 * stats.binomtest(0, 100).proportion_ci(0.9).high


@pytest.mark.parametrize(
    ("design", "rows"), [("five bands", 600), ("two bands", 3000), ("undersampled negatives", 600)]
)
def test_guarantees_hold_and_intervals_cover(design, rows):
    found = benchmark.simulate(design, rows, 50)

    def of_kind(kind):
        return [value for measure, value in found.items() if measure.startswith(kind)]

    assert np.mean(of_kind("given")) >= 0.5
    assert max(of_kind("missed")) <= 0.1
    assert min(of_kind("covers")) >= 0.86
    assert 0.93 <= np.mean(of_kind("covers")) <= 0.99
