from fractions import Fraction

import brute
import numpy as np
import pytest

import cutwise
from cutwise import Cost, CutwiseError, UnattainableError, Value, choose, roc

GOALS = {name: (name, merit) for name, merit in brute.MERITS.items()} | {
    "cost": (Cost(fp=0.1, fn=0.3), lambda tp, fp, fn, tn: -fp - 3 * fn),
    "value": (Value(tp=7, fp=-3, fn=-1, tn=0.5), lambda tp, fp, fn, tn: 14 * tp - 6 * fp - 2 * fn + tn),
    "function": (lambda at: at.tp * 2 - at.fp, lambda tp, fp, fn, tn: 2 * tp - fp),
    "scalar function": (lambda at: min(at.tp, at.tn), lambda tp, fp, fn, tn: min(tp, tn)),
}
LIMITS = [
    ({"at_least": {"recall": 0.8}}, lambda tp, fp, fn, tn: 5 * tp >= 4 * (tp + fn)),
    ({"at_least": {"ppv": 0.7}}, lambda tp, fp, fn, tn: tp > 0 and 10 * tp >= 7 * (tp + fp)),
    ({"at_most": {"flagged": 7}}, lambda tp, fp, fn, tn: tp + fp <= 7),
    (
        {"at_least": {"specificity": 0.3}, "at_most": {"flag_rate": 0.6, "sensitivity": 0.9}},
        lambda tp, fp, fn, tn: 10 * tn >= 3 * (tn + fp) and 2 * (tp + fp) <= 3 * (fn + tn) and tp <= 9 * fn,
    ),
]


@pytest.fixture(autouse=True)
def small_data_acts_large(monkeypatch):
    monkeypatch.setattr(cutwise.core.curve, "FEW_STEPS", 2000)


@pytest.fixture(scope="module")
def samples():
    """The long ones are searched by opening an outline."""
    drawn = [brute.random_sample(seed) for seed in range(24)] + [brute.random_sample(seed, 3000) for seed in (0, 3)]
    return [(labels, scores, brute.every_split(labels, scores)) for labels, scores in drawn]


@pytest.mark.parametrize("name", GOALS)
def test_every_tied_optimum_is_found_and_the_stated_one_chosen(name, samples):
    goal, merit = GOALS[name]
    for labels, scores, splits in samples:
        if not (expected := brute.optima(splits, merit)):
            continue
        choice = choose(roc(labels, scores), goal)
        assert brute.ties_of(choice) == expected
        assert choice.confusion.counts[:2] == brute.preferred(expected)
        assert choice.confusion.counts == brute.counts_at(labels, scores, choice.cutoff)
        assert choice.confusion == choice.curve.at(choice.cutoff)


@pytest.mark.parametrize(("limits", "allowed"), LIMITS)
@pytest.mark.parametrize("name", ["balance", "youden", "sensitivity", "cost"])
def test_limits_match_brute_force(name, limits, allowed, samples):
    goal, merit = GOALS[name]
    for labels, scores, splits in samples:
        if expected := brute.optima(splits, lambda *counts: merit(*counts) if allowed(*counts) else None):
            assert brute.ties_of(choose(roc(labels, scores), goal, **limits)) == expected
        else:
            with pytest.raises(UnattainableError, match="best attainable"):
                choose(roc(labels, scores), goal, **limits)


def test_another_prevalence_reweighs_the_errors(samples):
    def cost(tp, fp, fn, tn):
        return -Fraction(9, 10) * fp / (fp + tn) - 5 * Fraction(1, 10) * fn / (tp + fn)

    for labels, scores, splits in samples:
        assert brute.ties_of(choose(roc(labels, scores), Cost(fp=1, fn=5), prevalence=0.1)) == brute.optima(
            splits, cost
        )


def test_low_scores_and_scaled_weights_give_the_same_choice(samples):
    for labels, scores, splits in samples:
        tp, fp = brute.preferred(brute.optima(splits, brute.MERITS["youden"]))
        lower = choose(roc(labels, -scores, lower_is_positive=True), "youden")
        assert brute.counts_at(labels, -scores, lower.cutoff, lower=True)[:2] == (tp, fp)
        weighted = choose(roc(labels, scores, weights=np.full(len(labels), 0.1)), "youden")
        assert brute.counts_at(labels, scores, weighted.cutoff)[:2] == (tp, fp)


def test_a_difference_too_small_for_floats_still_decides():
    n = 10**9
    # The middle score adds n / (2n - 1) to the sensitivity and takes (n + 1) / (2n + 1) from the specificity.
    curve = roc([1, 1, 0, 0], [3, 2, 2, 1], counts=[n - 1, n, n + 1, n])
    assert brute.ties_of(choose(curve, "youden")) == [(2 * n - 1, n + 1)]


def test_a_step_chooses_among_the_grid():
    labels, scores = brute.random_sample(3, 300)
    grid = [brute.counts_at(labels, scores, twentieth / 20) for twentieth in range(20, -1, -1)]
    choice = choose(roc(labels, scores), "f1", step=0.05)
    assert choice.confusion.counts[:2] == brute.preferred(brute.optima(grid, brute.MERITS["f1"]))
    assert choice.cutoff in [twentieth / 20 for twentieth in range(21)]


@pytest.mark.parametrize(
    ("goal", "trivial"), [("sensitivity", "everybody"), ("specificity", "nobody"), (Cost(fp=99, fn=1), "nobody")]
)
def test_a_trivially_met_goal_gets_a_note(goal, trivial):
    curve = roc([0, 1, 0, 1, 1, 0], [1, 2, 3, 4, 5, 6])
    assert f"flagging {trivial}" in " ".join(choose(curve, goal).notes)
    assert not choose(curve, "f1").notes


def test_flagging_nobody_is_said_in_words():
    choice = choose(roc([1, 0, 0], [1, 2, 3]), Cost(fp=2, fn=1))
    assert (choice.cutoff, choice.confusion.counts) == (None, (0, 0, 1, 2))
    assert choice.sentence.startswith("Flag nobody")


def test_a_long_plateau_gives_its_better_end():
    choice = choose(roc(np.arange(300_000) >= 250_000, np.arange(300_000)), "sensitivity")
    assert choice.confusion.counts == (50_000, 0, 0, 250_000)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"goal": "yuoden"}, "Did you mean 'youden'"),
        ({"goal": "flagged"}, "no better direction"),
        ({"goal": lambda tp, fp, fn, tn: tp}, "takes one confusion matrix"),
        ({"at_least": {"sensitivty": 0.9}}, "Did you mean 'sensitivity'"),
        ({"at_least": {"sensitivity": 90}}, "Write 90% as 0.9"),
        ({"at_least": 0.9}, "mapping"),
        ({"confidence": 0.95}, "there is none"),
        ({"at_least": {"sensitivity": 0.5}, "confidence": 95}, "between 0 and 1"),
        ({"cutoff": 0.5, "goal": "f1"}, "no effect"),
        ({"cutoff": float("nan")}, "finite number"),
        ({"step": 0}, "above 0"),
        ({"step": 1e-9}, "larger step"),
        ({"prevalence": 2}, "between 0 and 1"),
    ],
)
def test_bad_requests_name_the_cause(options, message):
    with pytest.raises(CutwiseError, match=message):
        choose(roc([0, 1, 0, 1], [0.1, 0.2, 0.3, 0.4]), **options)


@pytest.mark.parametrize("amounts", [{}, {"fp": -1, "fn": 1}, {"fp": float("inf")}, {"fp": 1, "tn": 1}])
def test_senseless_costs_are_refused(amounts):
    with pytest.raises(CutwiseError):
        cutwise.Cost(**amounts)


def test_a_grid_can_flag_nobody_although_its_top_is_a_score():
    choice = choose(roc([0, 0, 1, 0, 1], [1.0, 1.0, 0.5, 0.2, 0.1]), Cost(fp=9, fn=1), step=0.1)
    assert (choice.cutoff, choice.confusion.flagged, choice.expected.flagged) == (None, 0, 0)
