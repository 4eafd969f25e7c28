"""Whether a marker adds anything, fits compared with each other, and what a clinical paper says of them."""

import re

import docx
import numpy as np
import pandas as pd
import pytest
import statsmodels.formula.api as smf

from cutwise import CutwiseError, Study, choose, compare, fit, read, roc
from cutwise.stats.auc import auc_interval, auc_test


def patients(seed, rows=300, noise=0):
    rng = np.random.default_rng(seed)
    table = pd.DataFrame({"age": rng.normal(60, 12, rows).round(), "marker": rng.normal(5000, 900, rows).round(1)})
    table["y"] = (rng.random(rows) < 1 / (1 + np.exp(8.5 - 0.06 * table.age - 0.0009 * table.marker))) * 1
    table["sex"] = rng.choice(["f", "m"], rows)
    return table.assign(**{f"noise{at}": rng.normal(size=rows) for at in range(noise)})


TABLE = patients(0)
FIT = fit(TABLE, "y", added_value="marker")


@pytest.mark.parametrize(("marker", "p"), [("ndka", 0.0096954), ("s100b", 0.29521)])
def test_the_likelihood_ratio_test_is_rs(shared, marker, p):
    options = {"features": ["age", "wfns"], "positive": "Poor", "added_value": [marker]}
    found = fit(read(shared / "data/asah.csv"), "outcome", **options).to_dict()["added_value"]
    assert (found["df"], found["p"]) == (1, pytest.approx(p, rel=1e-4))


def test_a_real_marker_is_useful_and_odds_ratios_are_for_a_useful_step():
    full, base = (smf.logit(each, TABLE).fit(disp=0) for each in ("y ~ age + sex + marker", "y ~ age + sex"))
    added = FIT.added_value
    assert added.chi2 == pytest.approx(2 * (full.llf - base.llf))
    assert added.is_useful
    assert added.auc_difference.value == pytest.approx(FIT.auc - added.base.auc)
    ratio = {each.name: each.ratio for each in FIT.odds_ratios}["marker, per 1000"]
    assert [ratio.low, ratio.high] == pytest.approx(np.exp(1000 * full.conf_int().loc["marker"]), rel=1e-5)
    choice = choose(FIT, "sensitivity", at_least={"specificity": 0.8})
    assert choice.confusion.tp > choice.without_added.confusion.tp
    assert choice.text().startswith("Adding marker improves the model")


def test_noise_is_seldom_called_useful_or_better():
    useful = better = 0
    for seed in range(20):
        table = patients(seed, 150, noise=20)
        fitted = fit(table, "y", added_value=[name for name in table if "noise" in name])
        useful += fitted.added_value.is_useful
        test = compare({"with": fitted, "without": fitted.added_value.base}).differences[0]
        better += test.difference.low > 0
    assert useful <= 1
    assert not better


def test_repeating_each_patients_row_adds_no_evidence():
    repeated = pd.concat([TABLE.assign(patient=range(len(TABLE)))] * 4)
    found = fit(repeated, "y", cluster="patient", added_value="marker").added_value
    assert found.chi2 == pytest.approx(FIT.added_value.chi2, rel=0.25)


def test_fits_are_compared_by_their_cross_validated_scores():
    small = fit(TABLE, "y", features=["age"])
    found = compare({"small": small, "full": FIT})
    assert [each.auc for each in found.curves.values()] == pytest.approx([small.auc, FIT.auc])
    with pytest.raises(CutwiseError, match="same rows"):
        compare([small, fit(patients(1), "y")])


def text_of(result, path):
    result.report(path)
    paper = docx.Document(path)
    cells = [cell.text for table in paper.tables for row in table.rows for cell in row.cells]
    return [each.text for each in paper.paragraphs] + cells


SIDES = {"rule_out": {"sensitivity": 0.9}, "rule_in": {"specificity": 0.9}}
PAPERS = {
    "fit": lambda: Study(choose(FIT, "sensitivity", at_most={"flagged": 90}), by="sex", test=patients(1)),
    "grey zone": lambda: choose(roc("y", "marker", data=TABLE), **SIDES),
    "markers": lambda: compare("y", ["age", "marker"], data=TABLE, goal="youden", by="sex", **SIDES),
}


@pytest.mark.parametrize("name", PAPERS)
def test_a_paper_is_in_clinical_words_and_lists_what_it_cites(name, tmp_path):
    texts = text_of(PAPERS[name](), tmp_path / "paper.docx")
    assert {"Methods", "Results", "References", "Test positive", "Test negative"} <= set(texts)
    assert not re.search(r"flagged|Gini|\bKS\b|precision", " ".join(texts))
    methods, references = texts[texts.index("Methods") + 1], texts[texts.index("References") :]
    assert "95% CI" not in methods
    for author in re.findall(r"([A-Z]\w+)(?: et al\.| and [A-Z]\w+)? \(?(?:19|20)\d\d\)", methods):
        assert any(each.startswith(author) for each in references), author


def test_several_markers_get_grey_zones_in_each_subgroup():
    found = PAPERS["markers"]().to_dict()["curves"][1]
    low, high = found["cutoffs"].values()
    women = TABLE[TABLE.sex == "f"]
    assert found["segments"][0]["reviewed"] == women.marker.between(low, high, "left").sum()


@pytest.mark.parametrize("method", ["newcombe", "delong"])
def test_the_aucs_p_value_agrees_with_its_interval(method):
    for seed in range(150):
        rng = np.random.default_rng(seed)
        labels = np.arange(40) < 12
        curve = roc(labels, rng.normal(size=40) + 0.7 * labels)
        interval = auc_interval(curve, method)
        assert (auc_test(curve, method)[1] < 0.05) == (not interval.low <= 0.5 <= interval.high)
