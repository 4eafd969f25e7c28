"""Published answers: the worked example, R's results, and cases on which other tools have gone wrong."""

import json
from fractions import Fraction

import brute
import numpy as np
import pandas as pd
import pytest

import cutwise
from cutwise import CutwiseError, choose, roc

OPTIMA = {
    "youden": {"goal": "youden"},
    "closest_topleft": {"goal": "topleft"},
    "accuracy": {"goal": "accuracy"},
    "f1": {"goal": "f1"},
    "kappa": {"goal": "kappa"},
    "sensitivity_times_specificity": {"goal": "gmean"},
    "sensitivity_equals_specificity": {"goal": "balance"},
    "cost_fp1_fn5": {"goal": cutwise.Cost(fp=1, fn=5)},
    "prevalence_matching": {"goal": "prevalence"},
    "most_specific_with_sensitivity_90": {"goal": "specificity", "at_least": {"sensitivity": 0.9}},
    "most_sensitive_with_specificity_90": {"goal": "sensitivity", "at_least": {"specificity": 0.9}},
}


def close(expected):
    return pytest.approx(expected, abs=1e-9)


@pytest.fixture(scope="module")
def reference(shared):
    return json.loads((shared / "data/reference.json").read_text())


@pytest.fixture(scope="module")
def pitfalls(shared):
    return {case["id"]: case for case in json.loads((shared / "cases/pitfalls.json").read_text())}


def test_the_worked_example(shared):
    train, test = (
        roc("Churn", "Churn_Prob", data=cutwise.read(shared / f"data/churn_{part}.csv")) for part in ("train", "test")
    )
    table = train.table().confusion
    assert table.tp[:10].tolist() == [1287, 1218, 1094, 1004, 864, 692, 496, 264, 65, 0]
    assert table.fp[:10].tolist() == [3635, 1803, 1172, 842, 586, 366, 192, 61, 12, 0]
    assert f"{train.at(0.5).sensitivity:.3%}" == "53.768%"
    assert choose(train, step=0.1).cutoff == 0.3
    assert (choose(train).cutoff, choose(train).confusion.counts) == (0.30705, (994, 828, 293, 2807))
    assert test.at(0.30705).counts == (419, 369, 163, 1159)


@pytest.mark.parametrize("index", range(7))
def test_curves_match_r(shared, reference, index):
    case = reference["curves"][index]
    curve = roc(
        case["label"], case["score"], data=cutwise.read(shared / "data" / case["file"]), positive=case["positive"]
    )
    known = case["pROC"] | case["cutpointr"] | case["OptimalCutpoints"]
    wald, partial = cutwise.auc_interval(curve, "delong"), cutwise.partial_auc(curve, specificity=(0.8, 1))
    assert curve.auc == close(known["auc"])
    assert cutwise.delong_variance(curve) == pytest.approx(known["delong_variance"], rel=1e-9)
    assert [wald.low, wald.high] == close(known["delong_wald_95"])
    assert partial.raw == close(known["partial_auc_specificity_80_100"])
    assert partial.mcclish == close(known["partial_auc_specificity_80_100_mcclish"])
    assert cutwise.partial_auc(curve, sensitivity=(0.8, 1)).raw == close(known["partial_auc_sensitivity_80_100"])
    for name, options in OPTIMA.items():
        choice, expected = choose(curve, **options), sorted((each["tp"], each["fp"]) for each in known[name])
        assert choice.confusion.counts[:2] in expected, name
        # Under a floor, OptimalCutpoints leaves out the ties that another improves on.
        assert "at_least" in options or brute.ties_of(choice) == expected, name


def test_tests_and_sample_size_match_proc(shared, reference):
    asah = {"data": cutwise.read(shared / "data/asah.csv"), "positive": "Poor"}
    for case in reference["paired_delong"]:
        (test,) = cutwise.compare("outcome", case["scores"], **asah).differences
        found = [test.statistic, test.p, test.difference.low, test.difference.high]
        assert found == close([case["z"], case["p"], *case["difference_95"]])
    (test,), case = cutwise.compare("outcome", "s100b", by="gender", **asah).differences, reference["unpaired_delong"]
    assert [test.second, test.first] == case["groups"]
    assert [-test.statistic, test.df, test.p] == close([case["statistic"], case["df"], case["p"]])
    size, case = cutwise.sample_size(0.73, power=0.95, negatives_per_positive=1.7), reference["sample_size"]
    assert [size.positives, size.negatives] == close([case["positives"], case["negatives"]])


def test_the_logistic_model_matches_glm(shared, reference):
    terms = cutwise.fit(cutwise.read(shared / "data/churn_train_features.csv"), "Churn").terms
    for term, known in zip(terms, reference["logistic"]["terms"], strict=True):
        assert term.name == known["term"]
        assert [term.estimate, term.std_error] == pytest.approx([known["estimate"], known["std_error"]], abs=1e-6)


def test_the_raw_telco_table(shared):
    fit = cutwise.fit(cutwise.read(shared / "data/telco.csv"), "Churn", complete_cases=True)
    assert (fit.subject.left_out.total, round(fit.in_sample_auc, 3)) == (11, 0.848)
    assert 0.843 < fit.auc < 0.847
    assert "customerID (an identifier)" in fit.notes[0]
    assert fit.notes[1].startswith("7 terms dropped")


def test_low_birth_weight_matches_glm(shared):
    known = json.loads((shared / "data/published/reference.json").read_text())["lowbwt"]
    data = cutwise.read(shared / "data/published/lowbwt.csv")
    fit = cutwise.fit(data, "low", features=["age", "lwt", "race", "ftv"], categories="race")
    found = [[getattr(term, name) for term in fit.terms] for name in ("estimate", "std_error", "p")]
    np.testing.assert_allclose(found, [known["estimate"], known["se"], known["p"]], rtol=1e-4)


def curve_of(case, **options):
    given = case["input"]
    scores = np.array(given["score"], given.get("score_dtype", float))
    return roc(given["y"], scores, positive=given.get("positive"), weights=given.get("weight"), **options)


def exact(value):
    return pytest.approx(float(Fraction(value["exact"])), abs=1e-15)


def points(answer):
    return [(each["tp"], each["fp"]) for each in answer["optima"]]


def test_pitfalls_of_areas_optima_and_errors(pitfalls):
    for name, case in pitfalls.items():
        expected = case["expected"]
        if "auc" in expected:
            assert curve_of(case).auc == exact(expected["auc"]), name
        for goal, key in {"youden": "youden", "f1": "f1", "accuracy": "in_sample_accuracy"}.items():
            if key in expected:
                assert brute.ties_of(choose(curve_of(case), goal)) == points(expected[key]), name
        if expected.get("outcome") == "error" and name != "pandas-index":
            with pytest.raises(CutwiseError):
                curve_of(case)


@pytest.fixture
def case(pitfalls):
    """A pitfall's curve, and what is expected of it."""
    return lambda name, **options: (curve_of(pitfalls[name], **options), pitfalls[name]["expected"])


def test_a_score_at_the_cutoff_is_flagged(case):
    assert case("ge-vs-gt")[0].at(3).counts == (3, 1, 0, 2)


def test_flagging_nobody_is_a_point_without_a_number(case):
    assert choose(case("infinite-cut")[0], "youden").cutoff is None
    curve, expected = case("missing-origin")
    assert [at.counts[:2] for _, at in curve.table("all")][::-1] == points({"optima": expected["table"]})


def test_a_printed_cutoff_gives_its_split(case):
    assert choose(case("printed-cut")[0], "youden").cutoff in (0.41234, 0.41235)


def test_a_float32_score_is_at_its_decimal(case):
    assert case("float32-cut")[0].at(0.7).tp == 1
    assert 0.1 < choose(case("float32-cut")[0]).cutoff < 0.69


def test_a_grid_is_of_decimals(case):
    assert dict(case("decimal-grid")[0].table(step=0.1))[0.3].tp == 2


def test_a_floor_is_met_by_a_real_point(case):
    curve, expected = case("interpolated-target")
    assert [choose(curve, at_least={"sensitivity": 0.8}).confusion.counts[:2]] == points(expected)
    curve, expected = case("ignored-option")
    assert [choose(curve, at_least={"specificity": 0.9}).confusion.counts[:2]] == points(expected["answer"])


def test_precision_is_not_made_up_at_the_end(case):
    with pytest.raises(CutwiseError, match=r"best attainable precision is 0\.6667"):
        choose(case("pr-endpoints")[0], at_least={"precision": 0.9})


@pytest.mark.parametrize(("name", "code"), [("auto-direction", "below_chance"), ("hard-predictions", "two_scores")])
def test_doubtful_scores_get_a_note(case, name, code):
    assert code in [note.code for note in case(name)[0].notes]


def test_a_missing_value_is_counted(case):
    assert case("missing", missing="drop")[0].subject.left_out.total == 1


def test_series_with_different_indexes_are_refused(pitfalls):
    given = pitfalls["pandas-index"]["input"]
    with pytest.raises(CutwiseError):
        roc(pd.Series(given["y"], given["y_index"]), pd.Series(given["score"], given["score_index"]))


def test_the_three_partial_areas(case):
    curve, expected = case("partial-auc")
    area = cutwise.partial_auc(curve, specificity=(0.8, 1))
    assert [area.raw, area.scaled, area.mcclish] == [
        exact(expected[each]) for each in ("raw", "width_scaled", "mcclish")
    ]


def test_no_variance_is_not_certainty(case):
    curve, _ = case("zero-variance")
    assert cutwise.delong_variance(curve) == 0
    assert cutwise.auc_interval(curve).low < 0.9
    assert cutwise.delong_variance(case("single-positive")[0]) is None


def test_every_resample_has_both_classes(case):
    assert not np.isnan(cutwise.bootstrap_cutoffs(case("bootstrap-one-class")[0], "youden")).any()


def test_a_choice_on_noise_is_not_believed(case):
    choice = choose(case("in-sample-optimism")[0], "accuracy")
    assert choice.expected.accuracy < choice.confusion.accuracy - 0.1


def test_separation_is_noticed(pitfalls):
    given = pitfalls["separation"]["input"]
    assert cutwise.fit({"y": given["y"], "x": given["score"]}, "y").penalised
