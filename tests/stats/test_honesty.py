"""A quick seeded slice of the simulations in benchmarks/. The bounds leave room for its sampling error, and no more."""

from collections import defaultdict

import checking
import numpy as np
import subjects
from honesty import simulate

CELLS = [
    ("equal normals", 0.85, 0.2, 100),
    ("skewed", 0.7, 0.5, 100),
    ("calibrated", 0.95, 0.2, 100),
    ("bimodal", 0.85, 0.2, 500),
]


def means(part, samples, cells=CELLS):
    found = defaultdict(list)
    for cell in cells:
        for measure, values in simulate(part, cell, samples).items():
            found[measure] += values
    return {measure: np.mean(values, axis=0) for measure, values in found.items()}


def test_the_auc_interval_covers_where_the_usual_one_does_not():
    found = means("areas", 150, [*CELLS, ("equal normals", 0.95, 0.05, 100)])
    assert 0.935 <= found["AUC"] <= 0.98
    assert 0.93 <= found["ROC band at FPR 0.2"] < 0.995
    assert found["AUC, DeLong's Wald (not the default)"] < 0.92


def test_points_partial_areas_and_calibration_cover():
    found = means("parts", 40) | means("calibration", 40)
    assert min(found.values()) >= 0.9
    assert 0.93 <= np.mean(list(found.values())) <= 0.98


def test_cutoff_intervals_cover():
    found = means("cutoffs", 60)
    assert min(found.values()) >= 0.9
    assert 0.94 <= np.mean(list(found.values())) <= 0.98


def test_rates_cover_and_the_optimism_is_removed():
    found = means("rates", 35, CELLS[:3])
    biases = {name: found.pop(name) for name in list(found) if name.startswith("bias")}
    assert biases["bias: J on the same rows, youden"] > 0.06
    assert all(abs(biases[f"bias: J expected on new data, {goal}"]) < 0.035 for goal in ("youden", "balance"))
    assert min(found.values()) >= 0.89
    assert 0.94 <= np.mean(list(found.values())) <= 0.985


def test_floors_hold_only_with_a_confidence():
    found = means("floors", 150, [("equal normals", 0.85, 0.5, 500), ("skewed", 0.95, 0.2, 500)])
    assert found.pop("missed: sensitivity 0.9, no confidence") > 0.35
    assert "missed: precision 0.7, of those answered" in found
    assert max(found.values()) <= 0.07


def test_smoothing_lowers_the_regret():
    for exact, smooth in means("regrets", 40).values():
        assert smooth < 0.75 * exact


def test_checks_seldom_cry_wolf():
    assert np.mean(list(means("checks", 20).values())) <= 0.05


def test_weighted_rows_are_corrected_for_optimism_too():
    found = means("weighted", 30)
    assert abs(found["bias: J expected on new data, youden, weighted"]) < 0.04
    assert found["broken: youden, weighted, 20,000 new rows"] <= 0.06
    assert found["cut-off, youden, weighted"] >= 0.9


def test_repeated_subjects_are_counted_properly():
    cells = zip(subjects.SHAPES, (120, 40, 120), subjects.POPULATIONS, strict=True)
    results = [subjects.simulate(cell, 40) for cell in cells]
    found = {measure: np.mean([each[measure] for each in results]) for measure in results[0]}
    assert found.pop("AUC, as if independent") < 0.85
    assert max(found.pop(measure) for measure in list(found) if ":" in measure) <= 0.07
    assert min(found.values()) >= 0.89
    assert 0.93 <= np.mean(list(found.values())) <= 0.98


def test_a_check_reassures_and_warns():
    def share(case, verdict, samples):
        return checking.simulate(case, ("equal normals", 0.85), samples)[verdict] / samples

    assert share("unchanged; 2,000 rows then and now", "holds", 60) >= 0.6
    assert share("sensitivity down 15 points; 2,000 then and now", "broken", 60) >= 0.85
    assert share("sensitivity down 0.3 points; 200,000 then and now", "holds", 3) == 1
    assert share("24 monthly looks, unchanged", "broken", 20) <= 0.05
