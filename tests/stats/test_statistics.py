import itertools
import json

import brute
import numpy as np
import pytest
from scipy import stats
from sklearn.isotonic import IsotonicRegression
from sklearn.metrics import brier_score_loss, roc_auc_score
from statsmodels.stats.multitest import multipletests

import cutwise
from cutwise import CutwiseError, Study, UnattainableError, choose, roc

LABELS, RISKS = brute.random_sample(3, 300)


def ends(interval):
    return [interval.low, interval.high]


def test_a_given_cutoff_gets_wilson_intervals():
    study = Study(choose(roc(LABELS, RISKS), cutoff=0.6))
    tp, fp, fn, tn = brute.counts_at(LABELS, RISKS, 0.6)
    for name, (yes, no) in {
        "sensitivity": (tp, fn),
        "specificity": (tn, fp),
        "precision": (tp, fp),
        "npv": (tn, fn),
    }.items():
        assert ends(study.intervals[name]) == pytest.approx(
            list(stats.binomtest(yes, yes + no).proportion_ci(method="wilson"))
        )
    ratio = stats.contingency.relative_risk(tp, tp + fn, fp, fp + tn).confidence_interval()
    assert ends(study.intervals["lr_positive"]) == pytest.approx(list(ratio), rel=0.02)
    assert study.choice.expected is study.choice.interval is None


@pytest.mark.parametrize("floor", [0.8, 0.9])
def test_a_guaranteed_floor_cuts_at_the_order_statistic(floor):
    positives, negatives = np.sort(RISKS[LABELS]), np.sort(RISKS[~LABELS])
    for metric, goal, size, wrong in [
        ("sensitivity", "specificity", len(positives), "fn"),
        ("specificity", "sensitivity", len(negatives), "fp"),
    ]:
        allowed = max(count for count in range(size) if stats.binom.cdf(count, size, 1 - floor) <= 0.05)
        choice = choose(roc(LABELS, RISKS), goal, at_least={metric: floor}, confidence=0.95)
        assert max(getattr(at, wrong) for _, at in choice.ties) == allowed


def test_too_little_data_says_how_much_is_needed():
    def guarantee(positives, metric):
        return choose(
            roc(np.arange(positives + 99) >= 99, np.arange(positives + 99)), at_least={metric: 0.9}, confidence=0.95
        )

    with pytest.raises(UnattainableError, match="at least 29 positives, and there are 28"):
        guarantee(28, "sensitivity")
    assert guarantee(29, "sensitivity").confusion.fn == 0
    with pytest.raises(UnattainableError, match="at least 42 positives"):
        guarantee(41, "precision")
    assert guarantee(42, "precision").confusion.precision > 0.9


def test_a_plain_floor_shows_the_bound_that_the_data_support():
    study = Study(choose(roc(LABELS, RISKS), at_least={"sensitivity": 0.9}))
    at = study.choice.confusion
    bound = stats.binomtest(at.tp, at.positives, alternative="greater").proportion_ci().low
    assert f"the true figure is at least {bound:.1%}" in " ".join(study.notes)


@pytest.mark.parametrize("goal", ["youden", "balance", cutwise.Cost(fp=1, fn=3)])
@pytest.mark.parametrize("rows", [300, 5000])
def test_every_cutoff_in_the_nearly_as_good_range_is(goal, rows):
    labels, scores = brute.random_sample(0, rows)
    choice = choose(roc(labels, scores), goal)
    near, metric = choice.nearly_as_good, choice.goal.metric
    sign = 1 if metric.better == "higher" else -1

    def margin(cutoff):
        return sign * (metric(cutwise.Confusion(*brute.counts_at(labels, scores, cutoff))) - near.worst)

    inside = scores[(scores >= near.low) & (scores <= near.high)]
    assert min(map(margin, [near.low, near.roundest, near.high, *inside])) >= -1e-12
    assert margin(scores[scores < near.low].max()) < 0
    assert margin(np.sort(scores[scores >= near.high])[1]) < 0


@pytest.mark.parametrize("goal", ["youden", "balance"])
def test_the_lazy_bootstrap_has_the_distribution_of_the_real_one(goal):
    labels, scores = np.array([0, 0, 1, 0, 1, 1], bool), np.arange(6)
    exact = np.zeros(7)
    for positives, negatives in itertools.product(
        *(itertools.product(scores[each], repeat=3) for each in (labels, ~labels))
    ):
        drawn = np.array([*positives, *negatives])
        splits = brute.every_split([1, 1, 1, 0, 0, 0], drawn)
        flagged = sum(brute.preferred(brute.optima(splits, brute.MERITS[goal])))
        exact[np.sort(drawn)[-flagged] if flagged else 6] += 1 / 27**2
    found = np.nan_to_num(cutwise.bootstrap_cutoffs(roc(labels, scores), goal, resamples=20_000), nan=6)
    assert np.bincount(found.astype(int), minlength=7) / 20_000 == pytest.approx(exact, abs=0.012)


def test_counts_act_as_repeated_rows_in_every_figure():
    counts = np.arange(len(LABELS)) % 3 + 1
    counted, repeated = roc(LABELS, RISKS, counts=counts), roc(LABELS.repeat(counts), RISKS.repeat(counts))
    for options in ({}, {"smooth": True}, {"at_least": {"npv": 0.6}, "confidence": 0.9}):
        assert Study(choose(counted, "f1", **options)).to_dict() == Study(choose(repeated, "f1", **options)).to_dict()


def test_the_scale_of_weights_changes_no_interval():
    weights = np.random.default_rng(0).exponential(size=len(LABELS))
    one, other = (
        Study(choose(roc(LABELS, RISKS, weights=weights * scale), "youden", smooth=True)) for scale in (1, 100)
    )
    assert one.choice.cutoff == other.choice.cutoff
    assert ends(one.auc) == pytest.approx(ends(other.auc))
    assert all(ends(each) == pytest.approx(ends(other.intervals[name])) for name, each in one.intervals.items())
    assert one.choice.expected.youden == pytest.approx(other.choice.expected.youden)
    assert ends(one.interval) == pytest.approx(ends(other.interval))
    assert "approximate" in one.interval.method
    floors = [choose(each.curve, "specificity", at_least={"recall": 0.8}, confidence=0.9) for each in (one, other)]
    assert floors[0].cutoff == floors[1].cutoff
    assert floors[0].confusion.sensitivity > 0.83


def test_weighted_intervals_cover_when_weights_depend_on_the_score():
    rng, covered = np.random.default_rng(0), []
    for _ in range(300):
        labels = rng.random(1500) < 0.4
        scores = rng.normal(size=1500) + labels
        chance = np.where(scores > 0.5, 1, 0.15)
        seen = rng.random(1500) < chance
        study = Study(choose(roc(labels[seen], scores[seen], weights=1 / chance[seen]), cutoff=0.5))
        truths = [(study.auc, stats.norm.cdf(0.5**0.5)), (study.intervals["sensitivity"], stats.norm.cdf(0.5))]
        covered.append([each.low <= truth <= each.high for each, truth in truths])
    assert np.mean(covered, axis=0) == pytest.approx([0.95, 0.95], abs=0.035)


@pytest.mark.parametrize(
    "goal", ["balance", "youden", "f1", "kappa", "lr_positive", cutwise.Cost(fp=1, fn=5), lambda at: at.tp - at.fp]
)
@pytest.mark.parametrize(
    ("labels", "scores"),
    [
        ([0, 0, 0, 1, 1, 1], range(6)),
        ([0, 0, 0, 1], [1, 2, 5, 3]),
        ([0, 1, 0, 1], [4] * 4),
        ([0, 1], [0, 0]),
        ([1, 0], [0, 1]),
    ],
)
@pytest.mark.parametrize("smooth", [False, True])
def test_degenerate_data_gives_intervals_with_width(labels, scores, goal, smooth):
    study = Study(choose(roc(labels, scores), goal, smooth=smooth), auc_method="delong", with_band=True)
    for interval in (study.auc, study.choice.interval, *study.intervals.values()):
        assert interval.low < interval.high
    assert json.dumps(study.to_dict(), allow_nan=False)
    assert max(map(len, repr(study).splitlines())) <= 80


def test_no_variance_gives_no_p_value_of_zero():
    scores = {"perfect": range(6), "constant": [4] * 6, "same": range(6)}
    different, same, _ = cutwise.compare([0, 0, 0, 1, 1, 1], scores).differences
    assert (different.p, same.p) == (None, 1)
    assert all(each.difference.low < each.difference.high for each in (different, same))


def test_comparison_uses_common_rows_and_holm():
    rng = np.random.default_rng(0)
    scores = {
        name: RISKS + rng.normal(size=len(RISKS)) * noise for name, noise in zip("abcd", (0, 0.1, 0.3, 1), strict=True)
    }
    scores["d"][:5] = np.nan
    found = cutwise.compare(LABELS, scores | {"c": -scores["c"]}, reverse=["c"], missing="drop")
    for name, curve in found.curves.items():
        assert curve.auc == pytest.approx(roc_auc_score(LABELS[5:], scores[name][5:]))
    tests = found.differences
    assert [each.p_holm for each in tests] == pytest.approx(multipletests([each.p for each in tests], method="holm")[1])


def test_paired_counts_act_as_repeated_rows():
    counts, other = np.arange(len(LABELS)) % 3, RISKS.round(1)
    counted = cutwise.compare(LABELS, {"a": RISKS, "b": other}, counts=counts)
    repeated = cutwise.compare(LABELS.repeat(counts), {"a": RISKS.repeat(counts), "b": other.repeat(counts)})
    assert counted.differences[0].p == pytest.approx(repeated.differences[0].p)


def test_calibration_and_net_benefit_match_their_definitions():
    curve = roc(LABELS, RISKS)
    found, benefit = cutwise.calibration(curve), cutwise.decision_curve(curve)
    assert found.brier == pytest.approx(brier_score_loss(LABELS, RISKS))
    assert found.observed[np.searchsorted(found.high, RISKS)] == pytest.approx(
        IsotonicRegression().fit_transform(RISKS, LABELS)
    )
    tp, fp, _, _ = brute.counts_at(LABELS, RISKS, 0.2)
    assert benefit.net_benefit[benefit.thresholds == 0.2] == pytest.approx((tp - fp / 4) / len(LABELS))
    with pytest.raises(CutwiseError, match="need probabilities"):
        cutwise.calibration(roc(LABELS, RISKS * 10))


def test_a_test_set_must_match_the_curve():
    with pytest.raises(CutwiseError, match="another direction"):
        repr(Study(choose(roc(LABELS, RISKS)), test=roc(LABELS, RISKS, lower_is_positive=True)))
