from decimal import Decimal

import brute
import numpy as np
import pytest
from sklearn import metrics

import cutwise
from cutwise.core.decimals import shortest_between
from cutwise.core.metrics import METRICS
from cutwise.core.tally import BLOCK

SEEDS = range(36)


def points(curve):
    return [at.counts for _, at in curve.table("all")]


@pytest.mark.parametrize("seed", SEEDS)
def test_curve_matches_brute_force(seed):
    labels, scores = brute.random_sample(seed)
    curve = cutwise.roc(labels, scores)
    assert points(curve) == brute.every_split(labels, scores)[::-1]
    assert curve.auc == float(brute.auc(labels, scores))
    assert curve.average_precision == pytest.approx(metrics.average_precision_score(labels, scores))


@pytest.mark.parametrize("seed", SEEDS)
def test_row_order_monotone_transforms_and_direction_change_nothing(seed):
    labels, scores = brute.random_sample(seed)
    expected = brute.every_split(labels, scores)[::-1]
    ranks = np.unique(scores, return_inverse=True)[1]
    for order in (np.random.default_rng(seed).permutation(len(labels)), np.argsort(scores), np.argsort(-scores)):
        assert points(cutwise.roc(labels[order], scores[order])) == expected
    for same in (ranks, ranks.astype(np.uint8), (ranks - 9).astype(np.float32), ranks.astype(np.float16), 1.5**ranks):
        assert points(cutwise.roc(labels, same)) == expected
    assert points(cutwise.roc(labels, -scores, lower_is_positive=True)) == expected[::-1]


@pytest.mark.parametrize("seed", SEEDS)
def test_counts_equal_repeated_rows(seed):
    labels, scores = brute.random_sample(seed)
    counts = np.random.default_rng(seed).integers(0, 4, len(labels))
    counts[[labels.argmax(), labels.argmin()]] += 1
    counted = cutwise.roc(labels, scores, counts=counts)
    assert points(counted) == brute.every_split(labels.repeat(counts), scores.repeat(counts))[::-1]
    assert counted.subject.rows == counts.sum()


@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.float16])
@pytest.mark.parametrize("lower", [False, True])
def test_every_cutoff_shown_reproduces_its_counts_in_the_scores_own_type(dtype, lower):
    rng = np.random.default_rng(0)
    base = (rng.normal(size=100) * 10.0 ** rng.integers(-3, 3, 100)).astype(dtype)
    scores = np.concatenate([base, np.nextafter(base, dtype(np.inf)), np.array([0.0, -0.0], dtype)])
    labels = rng.random(len(scores)) < 0.5
    for cutoff, at in cutwise.roc(labels, scores, lower_is_positive=lower).table("all"):
        for typed in (scores, scores.astype(np.float64)):
            assert at.counts == brute.counts_at(labels, typed, cutoff, lower=lower)


def test_no_shorter_decimal_lies_in_the_gap():
    rng = np.random.default_rng(1)
    below = rng.normal(size=400) * 10.0 ** rng.integers(-30, 30, 400)
    above = below + abs(below) * 10.0 ** rng.uniform(-12, 1, 400)
    for low, high, found in zip(below, above, shortest_between(below, above).tolist(), strict=True):
        assert low < found <= high
        coarser = Decimal(1).scaleb(Decimal(repr(found)).normalize().as_tuple().exponent + 1)
        assert found == 0 or (Decimal(high) / coarser).to_integral("ROUND_FLOOR") * coarser <= Decimal(low)


def test_extreme_scores_are_ranked_and_shown():
    scores = [-1.7e308, -1e-320, 0.0, 5e-324, 1.7e308]
    curve = cutwise.roc([0, 1, 0, 1, 1], scores)
    assert all(at.counts == brute.counts_at([0, 1, 0, 1, 1], scores, cutoff) for cutoff, at in curve.table("all"))
    assert np.isfinite(curve.table().cutoffs).all()


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("shape", ["distinct", "tied", "some ties", "crowded", "float32"])
def test_curves_longer_than_a_block_match_scikit_learn(shape, weighted):
    labels, scores = brute.random_sample(0, 3 * BLOCK + 17)
    scores = {
        "distinct": scores,
        "tied": scores.round(),
        "some ties": np.where(scores > 1, scores.round(2), scores),
        "crowded": 1 + scores * 1e-13,
        "float32": scores.astype(np.float32),
    }[shape]
    weights = np.random.default_rng(0).exponential(size=len(labels)) if weighted else None
    curve = cutwise.roc(labels, scores, weights=weights)
    fpr, tpr, _ = metrics.roc_curve(labels, scores, sample_weight=weights, drop_intermediate=False)
    np.testing.assert_allclose([curve.fpr, curve.tpr], [fpr, tpr], atol=1e-12)
    assert curve.auc == pytest.approx(metrics.auc(fpr, tpr), abs=1e-12)
    assert curve.at(1.0).counts == pytest.approx(brute.counts_at(labels, scores, 1.0, weights=weights))


def test_the_scores_are_neither_changed_nor_shared():
    for scores in (np.array([3.0, 2.0, 2.0, 1.0]), np.array([2.0, 3.0, 1.0, 2.0])):
        before = scores.copy()
        curve = cutwise.roc([1, 1, 0, 0], scores)
        assert (scores == before).all()
        scores[:] = 0
        assert curve.score_range == (1, 3)


def test_every_metric_matches_scikit_learn_for_scalars_and_arrays():
    labels, scores = brute.random_sample(0, 200)
    flags = scores >= 0.5
    tn, fp, fn, tp = metrics.confusion_matrix(labels, flags).ravel()
    recall, specificity = metrics.recall_score(labels, flags), metrics.recall_score(~labels, ~flags)
    lr_positive, lr_negative = metrics.class_likelihood_ratios(labels, flags)
    expected = {
        "accuracy": metrics.accuracy_score(labels, flags),
        "sensitivity": recall,
        "specificity": specificity,
        "fpr": 1 - specificity,
        "fnr": 1 - recall,
        "precision": metrics.precision_score(labels, flags),
        "npv": metrics.precision_score(~labels, ~flags),
        "f1": metrics.f1_score(labels, flags),
        "balanced_accuracy": metrics.balanced_accuracy_score(labels, flags),
        "youden": metrics.balanced_accuracy_score(labels, flags, adjusted=True),
        "gmean": np.sqrt(recall * specificity),
        "topleft": np.hypot(1 - recall, 1 - specificity),
        "mcc": metrics.matthews_corrcoef(labels, flags),
        "kappa": metrics.cohen_kappa_score(labels, flags),
        "lr_positive": lr_positive,
        "lr_negative": lr_negative,
        "dor": lr_positive / lr_negative,
        "lift": labels[flags].mean() / labels.mean(),
        "flagged": flags.sum(),
        "flag_rate": flags.mean(),
    }
    curve = cutwise.roc(labels, scores)
    assert expected.keys() == METRICS.keys()
    assert curve.at(0.5).to_dict() == pytest.approx(expected | {"tp": tp, "fp": fp, "fn": fn, "tn": tn})
    assert {name: getattr(curve.table([0.5, 1]).confusion, name)[0] for name in METRICS} == pytest.approx(expected)
    assert curve.at(0.5).fbeta(2) == pytest.approx(metrics.fbeta_score(labels, flags, beta=2))
    assert (curve.at(0.5).recall, curve.at(0.5).ppv) == pytest.approx((recall, expected["precision"]))


def test_huge_counts_do_not_overflow():
    curve = cutwise.roc([1, 1, 0, 0], [4, 2, 3, 1], counts=np.array([3, 1, 1, 3]) * 10**12)
    assert (curve.auc, curve.at(3).mcc, curve.at(3).kappa) == (15 / 16, 0.5, 0.5)


def test_an_undefined_figure_is_none():
    nobody = cutwise.roc([0, 1], [1, 2]).at(None)
    assert (nobody.precision, nobody.mcc, nobody.lr_positive, nobody.f1) == (None, None, None, 0)


def test_another_prevalence_follows_bayes_rule():
    at = cutwise.roc([1] * 10 + [0] * 10, [1] * 9 + [0] + [1] * 2 + [0] * 8).at(1, prevalence=0.01)
    assert at.counts == (9, 2, 1, 8)
    assert at.precision == pytest.approx(0.009 / (0.009 + 0.198))
    assert at.accuracy == pytest.approx(0.009 + 0.792)


@pytest.mark.parametrize(
    ("scores", "step", "cutoffs"),
    [
        ([0.2, 0.7], None, [0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 1]),
        ([0.2, 0.7], 0.25, [0, 0.25, 0.5, 0.75, 1]),
        ([-130, 95], None, list(range(-140, 101, 20))),
        ([1.1, 1.3], 0.1, [1.1, 1.2, 1.3]),
    ],
)
def test_the_table_has_exact_round_steps(scores, step, cutoffs):
    assert cutwise.roc([0, 1], scores).table(step=step).cutoffs.tolist() == cutoffs


def test_the_table_becomes_a_frame():
    table = cutwise.roc([0, 1, 1], [0.2, 0.3, 0.9]).table([0.3, 1])
    assert table.to_pandas()["tp"].tolist() == [2, 0]
    assert table.to_polars().select("precision", "operator").rows() == [(1.0, ">="), (None, ">=")]


def test_results_show_themselves_and_escape_what_users_wrote():
    curve = cutwise.roc(["<b>", "no"], [0.9, 0.1], positive="<b>")
    choice = cutwise.choose(curve)
    for result in (curve, curve.table(), choice, cutwise.Rule.of(choice)):
        assert "= <b>" in repr(result)
        assert "= &lt;b&gt;" in result._repr_html_()
