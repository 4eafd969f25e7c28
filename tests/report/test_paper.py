"""What a diagnostic paper or a scorecard review needs, against R's answers, peers and brute force."""

import json
import sqlite3
import zipfile

import brute
import docx
import numpy as np
import pandas as pd
import polars as pl
import pytest
import statsmodels.api as sm
from PIL import Image
from scipy import stats
from statsmodels.stats.proportion import proportion_confint

import cutwise
from cutwise import CutwiseError, Study, calibration, choose, compare, fit, gains, partial_auc, roc, roc_point
from cutwise.cli import main

LABELS, RISKS = brute.random_risks(2, 500)
GRADES = ["low", "medium", "high"]


@pytest.fixture(scope="module")
def published(shared):
    folder = shared / "data/published"
    return json.loads((folder / "reference.json").read_text()), lambda name: pd.read_csv(folder / f"{name}.csv")


def test_the_curves_point_has_an_interval_like_procs(published):
    reference, table = published[0]["wieand"]["bootstrap_2000_seed1"], published[1]("wieand")
    curve = roc("status", "ca199", data=table)
    for key, point in (("spec_at_sens_0.95", {"sensitivity": 0.95}), ("sens_at_spec_0.9", {"specificity": 0.9})):
        found = roc_point(curve, **point)
        assert [found.low, found.value, found.high] == pytest.approx(reference[f"ca199_{key}"], abs=0.09)
    assert "At exactly 95% sensitivity" in repr(Study(choose(curve, "specificity", at_least={"sensitivity": 0.95})))


def test_the_joint_test_and_mcnemars_are_rs(published):
    reference, read = published
    found = compare("popind", ["alb", "tp", "totscore"], data=read("delong1988"), missing="drop").all_equal
    assert vars(found) == pytest.approx(reference["delong1988"]["all_three_equal"])
    paired = compare("status", ["ca199", "ca125"], data=read("wieand"), cutoffs=[37, 35]).contrasts[0].differences[0]
    expected = reference["wieand"]["sensitivity_ca199_ge_37_against_ca125_ge_35"]
    assert [paired.only_first, paired.only_second, paired.p] == pytest.approx(list(expected.values()))


def test_the_table_of_markers(published):
    reference, found = (
        published[0]["wieand"],
        compare("status", "ca*", data=published[1]("wieand"), goal="youden", auc_method="delong"),
    )
    for row in found.to_pandas().itertuples():
        auc, error = reference[row.name]["auc"], reference[row.name]["se"]
        assert (row.auc, row.auc_se, row.auc_p) == pytest.approx((auc, error, 2 * stats.norm.sf((auc - 0.5) / error)))
        assert row.npv_low < row.npv < row.npv_high


def test_hundreds_of_markers_keep_their_own_rows_and_meet_one_reference():
    rng = np.random.default_rng(0)
    markers = {
        f"m{each}": np.where(rng.random(500) < 0.1, np.nan, RISKS + rng.normal(size=500) * each / 50)
        for each in range(120)
    }
    found = compare(LABELS, markers, missing="drop")
    aucs = [each.auc for each in found.curves.values()]
    assert (aucs, len(found.differences)) == (sorted(aucs, reverse=True), 119)
    pair = found.differences[40]
    alone = compare(LABELS, {name: markers[name] for name in (pair.first, pair.second)}, missing="drop")
    assert pair.p == alone.differences[0].p
    assert found.curves["m7"].subject.rows == np.isfinite(markers["m7"]).sum()


def test_a_partial_area_over_everything_has_delongs_width():
    whole, curve = partial_auc(roc(LABELS, RISKS), specificity=(0, 1)).interval, roc(LABELS, RISKS)
    assert whole.high - whole.low == pytest.approx(2 * 1.96 * cutwise.delong_variance(curve) ** 0.5, rel=0.04)


def test_a_score_that_runs_the_other_way_is_to_be_reversed():
    assert "reverse=" in compare(LABELS, {"a": RISKS, "b": -RISKS}).notes[0]


@pytest.mark.parametrize("lower", [False, True])
def test_values_beyond_a_limit_tie_at_that_end_and_are_decided_so(lower):
    labels, cells = [0, 1, 0, 0, 1, 1], ["<0.10", "< 0.1", "0.10", "3", "50", ">50"]
    curve = roc(labels, cells, lower_is_positive=lower)
    assert curve.auc == roc(labels, [0, 0, 1, 2, 3, 4], lower_is_positive=lower).auc
    for cutoff, at in curve.table("all"):
        if 0 < at.flagged < len(cells):
            assert choose(curve, cutoff=cutoff).rule.decide(cells).flagged.sum() == at.flagged
    assert choose(curve, cutoff=0.3).rule.decide(["<0.5", "<0.2"]).flagged.tolist() == [None, lower]
    with pytest.raises(CutwiseError, match=r"order of <0\.5 at position 0 and 0\.2 at position 1 is unknown"):
        roc([0, 1], ["<0.5", "0.2"])


def test_a_concentration_in_0_to_1_is_not_taken_for_a_probability():
    table = {"y": LABELS, "troponin": RISKS**3 / 2, "forest": RISKS}
    assert [choose(roc("y", name, data=table)).habit is None for name in ("troponin", "forest")] == [True, False]
    assert "net_benefit" not in choose(roc("y", "troponin", data=table)).report().tables


def test_both_ends_of_a_printed_interval_are_inside_it():
    choice = choose(roc(LABELS, np.digitize(RISKS, [0.1, 0.2, 0.4, 0.6]) + 1), "youden")
    assert f"range {choice.interval.low + 1:g} to {choice.interval.high:g} (95%" in " ".join(
        repr(Study(choice)).split()
    )
    assert choice.table.cutoffs.tolist() == [1, 2, 3, 4, 5]


def test_a_skewed_score_gets_rows_where_its_values_are(published):
    cutoffs = roc("status", "ca199", data=published[1]("wieand")).table().cutoffs
    assert 4 <= np.sum(cutoffs < 100) < len(cutoffs) <= 12


@pytest.mark.parametrize("kind", ["levels", "pandas", "polars"])
def test_ordered_words_are_a_score_through_to_the_rule(kind):
    ranks = np.digitize(RISKS, [0.2, 0.5])
    words = np.array(GRADES)[ranks].tolist()
    column = {
        "levels": words,
        "pandas": pd.Series(pd.Categorical(words, GRADES, ordered=True)),
        "polars": pl.Series(words, dtype=pl.Enum(GRADES)),
    }[kind]
    choice = choose(roc(LABELS, column, levels=GRADES if kind == "levels" else ()), cutoff="medium")
    assert (choice.curve.auc, choice.confusion.flagged) == (roc(LABELS, ranks).auc, (ranks > 0).sum())
    assert "score >= medium" in choice.sentence
    assert choice.rule.decide(["High", "low", "severe"]).flagged.tolist() == [True, False, None]
    assert choice.rule.check(pl.LazyFrame({"label": LABELS, "score": words})).confusion == choice.confusion
    database = sqlite3.connect(":memory:")
    assert database.execute(f"SELECT {choice.rule.sql('sqlite')} FROM (SELECT 'medium' AS score)").fetchone() == (1,)
    database.close()


def test_a_typed_table_has_wilsons_intervals():
    found = cutwise.two_by_two(tp=45, fp=10, fn=5, tn=90).intervals["npv"]
    assert (found.low, found.high) == pytest.approx(proportion_confint(90, 95, method="wilson"))


def test_the_size_for_a_margin_is_buderers():
    size = cutwise.sample_size(sensitivity=0.9, specificity=0.85, margin=0.1, prevalence=0.2)
    assert (size.positives, size.negatives, size.total) == pytest.approx((34.57, 48.98, 172.9), rel=1e-3)


def test_calibration_slope_and_intercept_are_those_of_statsmodels(published):
    log_odds, found = np.log(RISKS / (1 - RISKS)), calibration(roc(LABELS, RISKS))
    slope = sm.Logit(LABELS, sm.add_constant(log_odds)).fit(disp=0)
    intercept = sm.Logit(LABELS, np.ones(500), offset=log_odds).fit(disp=0)
    for ours, theirs in ((found.slope, slope), (found.intercept, intercept)):
        assert [ours.value, ours.low, ours.high] == pytest.approx([theirs.params[-1], *theirs.conf_int()[-1]], abs=1e-5)
    reference, read = published
    on_test = calibration(fit(read("pima_train"), "type").on(read("pima_test")))
    assert on_test.slope.value == pytest.approx(reference["pima"]["test"]["calibration_slope"], rel=1e-6)


def test_ks_and_the_gains_table():
    curve, ordered = roc(LABELS, RISKS), LABELS[np.argsort(-RISKS)]
    assert curve.ks == pytest.approx(stats.ks_2samp(RISKS[LABELS], RISKS[~LABELS]).statistic)
    found = gains(roc(ordered, -np.arange(500))).to_pandas()
    assert found.positives.tolist() == ordered.reshape(10, -1).sum(axis=1).tolist()
    assert found.lift.tolist() == pytest.approx(ordered.reshape(10, -1).mean(axis=1) / LABELS.mean())


def test_a_paper_has_real_tables_and_keeps_text_as_text(tmp_path):
    name = "<w:t>&amp; =1+1 \x07"
    compare(LABELS, {name: RISKS, "b": np.roll(RISKS, 1)}, goal="youden").report(tmp_path / "paper.docx")
    document = docx.Document(tmp_path / "paper.docx")
    assert document.tables[0].cell(0, 1).text == "<w:t>&amp; =1+1 \\x07"
    assert "DeLong et al. (1988)" in document.paragraphs[1].text
    with zipfile.ZipFile(tmp_path / "paper.docx") as parts:
        assert sum(each.endswith(".png") for each in parts.namelist()) == 1


def test_the_methods_name_the_predictors_and_the_test_rows():
    table = {"y": LABELS, "glucose": RISKS}
    methods = Study(choose(fitted := fit(table, "y"), "youden"), test=fitted.on(table)).to_dict()["methods"]
    assert all(each in methods for each in ("(glucose)", "test set", "Wilson (1927)", "Banerjee"))
    assert "isotonic likelihood ratio" not in methods


def test_one_figure_at_a_size_and_resolution(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    pl.DataFrame({"y": LABELS, "s": RISKS}).write_csv("rows.csv")
    assert (
        main(["choose", "rows.csv", "--report", "a.tiff", "--figure", "lift", "--size", "3x2.5in", "--dpi", "400"]) == 0
    )
    with Image.open("a.tiff") as image:
        assert (image.size, image.info["dpi"]) == ((1200, 1000), (400, 400))
    assert main(["choose", "rows.csv", "--report", "a.png", "--figure", "pie"]) == 2
    assert "'roc'" in capsys.readouterr().err
