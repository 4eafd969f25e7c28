"""The figures, the sheet and the words that go with them."""

import subprocess
import sys
from itertools import combinations
from xml.etree import ElementTree

import matplotlib
import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.text import Text

import cutwise
from cutwise import Cost, Study, choose, plot, roc, roc_by
from cutwise.render import poster
from cutwise.render.plot.sheet import blank_figure
from cutwise.report.words import rounded_outward

rng = np.random.default_rng(3)
LABELS = rng.random(400) < 0.3
SCORES = rng.normal(size=400) + 1.3 * LABELS
RISKS = 1 / (1 + np.exp(1.5 - SCORES))
GROUPS = np.where(LABELS | (np.arange(400) % 2 == 0), np.arange(400) % 12, 12)


def axes():
    return Figure().add_subplot()


def legend(ax):
    return [text.get_text() for text in ax.get_legend().texts]


def hostile():
    label, score, positive = "_$x$ \x1b[31m" + "W" * 200, "得分 $a^$ स्कोर " * 20, "_是$^$" * 20
    data = {label: np.where(LABELS, positive, "no"), score: SCORES, "g": [f"{'W' * 50}{g}" for g in GROUPS]}
    options = {"data": data, "positive": positive}
    return Study(choose(roc(label, score, **options)), by=roc_by(label, score, "g", **options))


AWKWARD = {
    "every panel": lambda: Study(
        choose(roc(LABELS, RISKS), cutwise.Value(tp=174e6, fp=-60e6), at_most={"flagged": 50}, smooth=True),
        by=roc_by(LABELS, RISKS, GROUPS),
        test=roc(LABELS[:99], RISKS[:99]),
        with_band=True,
        with_calibration=True,
    ),
    "rare and piled near 0": lambda: Study(
        choose(roc(LABELS, RISKS**9 / 50, counts=np.where(LABELS, 10**6, 10**9))), with_calibration=True
    ),
    "huge, low is positive": lambda: Study(choose(roc(LABELS, SCORES * -1e300, lower_is_positive=True))),
    "tiny, weighted": lambda: Study(choose(roc(LABELS, SCORES * 1e-250, weights=RISKS), prevalence=0.01)),
    "last digits": lambda: Study(choose(roc(LABELS, 1e9 + SCORES / 1000))),
    "constant": lambda: Study(choose(roc([0, 1, 0], [3, 3, 3]))),
    "two rows": lambda: Study(choose(roc([0, 1], [0.2, 0.7]), cutoff=5)),
    "hostile names": hostile,
    "twenty curves": lambda: cutwise.compare(
        LABELS, {f"_${'W' * 3 * i}$ {i}": SCORES + np.roll(SCORES, 1) * i / 9 for i in range(20)}
    ),
}


def drawn_texts(figure, monkeypatch):
    """The box of each text that really is drawn, which hidden ticks' labels are not."""
    boxes, draw = {}, Text.draw

    def recording(text, renderer):
        draw(text, renderer)
        if text.get_visible() and text.get_text():
            boxes[text] = text.get_window_extent(renderer)

    monkeypatch.setattr(Text, "draw", recording)
    FigureCanvasAgg(figure).draw()
    return [(text.get_text(), box) for text, box in boxes.items()]


@pytest.mark.parametrize("case", AWKWARD)
def test_no_label_on_a_sheet_overlaps_another_or_the_edge(case, monkeypatch, caplog):
    with blank_figure() as figure:
        poster.draw(AWKWARD[case]().report(), figure)
        texts = drawn_texts(figure, monkeypatch)
    assert len(texts) > 40
    assert [text for text, box in texts if figure.bbox.count_contains(box.corners()) < 4] == []
    assert [(a, b) for (a, one), (b, other) in combinations(texts, 2) if one.padded(-0.5).overlaps(other)] == []
    assert not [record for record in caplog.records if "findfont" in record.message]


@pytest.mark.parametrize("suffix", [".png", ".svg", ".pdf"])
def test_a_sheet_is_the_same_bytes_under_any_settings_and_leaves_them_alone(suffix):
    comparison = cutwise.compare(LABELS, {"得分": SCORES, "b": np.round(SCORES)})
    first = poster.to_bytes(comparison.report(), suffix)
    with matplotlib.rc_context({"font.size": 30, "text.usetex": True, "savefig.bbox": "tight"}):
        before = matplotlib.rcParams.copy()
        assert poster.to_bytes(comparison.report(), suffix) == first
        assert dict.items(matplotlib.rcParams) == dict.items(before)
    assert first.startswith({".png": b"\x89PNG", ".svg": b"<?xml", ".pdf": b"%PDF"}[suffix])
    assert b"Date" not in first and b"dc:date" not in first


def test_a_sheet_needs_no_pyplot_but_a_figure_without_axes_gets_its_own():
    script = """
import sys, cutwise
from cutwise.render import poster
curve = cutwise.roc([0, 1, 0, 1], [1, 2, 3, 4])
poster.to_bytes(cutwise.Study(cutwise.choose(curve)).report(), ".svg")
assert "matplotlib.pyplot" not in sys.modules
import matplotlib
matplotlib.use("agg")
assert cutwise.plot.roc(curve).figure is matplotlib.pyplot.gcf()
"""
    subprocess.run([sys.executable, "-W", "error", "-c", script], check=True)


def test_a_sheet_states_the_rule_and_the_rows_left_out_with_names_as_they_are():
    data = {"$y$": ["a", "b", "a", "b", "a"], "_<s>\x07": [1, 5, 2, 4, None]}
    curve = roc("$y$", "_<s>\x07", data=data, positive="a", lower_is_positive=True, missing="drop")
    texts = list(ElementTree.fromstring(poster.to_bytes(Study(choose(curve)).report(), ".svg")).itertext())
    assert "Flag rows with _<s>\\x07 ≤ 3 to find $y$ = a" in texts
    assert any(text.startswith("_<s>\\x07: AUC 1.000") for text in texts)
    assert any("1 row left out" in text for text in texts)


@pytest.mark.parametrize("name", [name for name in plot.__all__ if name != "effect"])
def test_each_figure_takes_a_curve_a_choice_or_a_study(name):
    choice = choose(roc(LABELS, RISKS), cutoff=0.25)
    for result in (choice.curve, choice, Study(choice)):
        ax = axes()
        assert getattr(plot, name)(result, ax) is ax
        assert "label = True" in ax.get_title("left")
    assert ("≥ 0.25" in ax.get_title("left")) == (
        name not in ("calibration", "gains", "ks", "lift", "precision_recall_crossing")
    )
    with pytest.raises(cutwise.CutwiseError, match="not a list"):
        getattr(plot, name)([0, 1], axes())


@pytest.mark.parametrize("figure", [plot.calibration, plot.decision_curve])
def test_figures_for_probabilities_refuse_other_scores(figure):
    with pytest.raises(cutwise.CutwiseError, match="need probabilities"):
        figure(roc(LABELS, SCORES), axes())


@pytest.mark.parametrize("sign", [1, -1])
@pytest.mark.parametrize("scores", [SCORES, np.round(2 * SCORES)], ids=["real", "whole"])
def test_lines_and_bars_are_true_to_the_rows(scores, sign):
    scores = sign * scores
    curve = roc(LABELS, scores, lower_is_positive=sign < 0)
    x, y = plot.payoff(curve, axes(), amounts=Cost(fp=1, fn=4)).lines[0].get_data()
    if (scores % 1).any():
        x, y = (x[::2] + x[1::2]) / 2, y[::2]
    flagged = sign * scores >= sign * x[:, None]
    assert len(x) > len(np.unique(scores))
    assert y.tolist() == ((flagged & ~LABELS).sum(1) + 4 * (~flagged & LABELS).sum(1)).tolist()

    for bars, rows in zip(plot.distributions(curve, axes()).containers, (LABELS, ~LABELS), strict=True):
        edges = [bar.get_x() for bar in bars] + [np.inf]
        shares = np.histogram(scores[rows], edges)[0] / rows.sum()
        assert [abs(bar.get_height()) for bar in bars] == pytest.approx(shares)


def test_only_skewed_scores_get_a_log_axis():
    def scale(scores):
        return plot.crossing(roc(LABELS, scores), axes()).get_xscale()

    skewed = np.exp(1.5 * SCORES)
    assert [scale(each) for each in (SCORES, RISKS, skewed, skewed - skewed.min())] == [
        "linear",
        "linear",
        "log",
        "symlog",
    ]


def test_a_large_curve_is_drawn_from_few_points_with_the_chosen_one_among_them():
    choice = choose(roc(np.tile(LABELS, 250), np.tile(SCORES, 250) + np.linspace(0, 1, 100_000)))
    points = plot.roc(choice, axes()).lines[0].get_xydata().tolist()
    assert len(points) < 1000
    assert [choice.confusion.fpr, choice.confusion.sensitivity] in points


def test_curves_on_the_same_axes_differ_and_share_the_legend():
    data = {"y": LABELS, "old": np.round(SCORES), "new": SCORES}
    ax = plot.roc(roc("y", "new", data=data), plot.roc(roc("y", "old", data=data), axes()))
    assert [label[:3] for label in legend(ax)] == ["old", "new"]
    assert len({handle.get_color() for handle in ax.get_legend().legend_handles}) == 2


METHODS = {
    "Newcombe": lambda curve: Study(choose(curve)),
    "Wald": lambda curve: Study(choose(curve), auc_method="delong"),
    "was given": lambda curve: Study(choose(curve, cutoff=0.3)),
    "multiples of 0.1": lambda curve: Study(choose(curve, step=0.1)),
    "smooth": lambda curve: Study(choose(curve, smooth=True)),
    "5 per false negative": lambda curve: Study(choose(curve, Cost(fp=1, fn=5))),
    "Exact binomial": lambda curve: Study(choose(curve, at_least={"recall": 0.8}, confidence=0.9)),
    "assume one of 2%": lambda curve: Study(choose(curve, prevalence=0.02)),
    "Vickers": lambda curve: Study(choose(curve), with_calibration=True),
    "test set of 400": lambda curve: Study(choose(curve), test=curve),
    "not corrected": lambda _: Study(choose(roc([0, 0, 1, 0], [1, 2, 3, 4]))),
    "at or below": lambda _: Study(choose(roc(LABELS, -RISKS, lower_is_positive=True))),
    "unpaired": lambda _: cutwise.compare(LABELS, RISKS, by=np.arange(400) % 2),
    "Holm": lambda _: cutwise.compare(LABELS, {str(k): np.round(SCORES * k) for k in (1, 2, 3)}),
}


@pytest.mark.parametrize("phrase", METHODS)
def test_the_methods_name_what_was_done_and_nothing_else(phrase):
    paragraph = METHODS[phrase](roc(LABELS, RISKS)).to_dict()["methods"]
    usual = set() if phrase == "Wald" else {"Newcombe"}
    assert {each for each in METHODS if each in paragraph} == {phrase} | usual
    assert ("cross-validation" in paragraph) == (phrase not in ("was given", "not corrected", "unpaired", "Holm"))


@pytest.mark.parametrize(
    ("low", "high", "words"),
    [(0.29163, 0.32004, "0.291 to 0.321"), (0, 4, "0 to 4"), (-1.2345, 310.5, "-1.3 to 310.5"), (2, 2, "2 to 2")],
)
def test_a_range_of_cutoffs_is_rounded_outward(low, high, words):
    ends = rounded_outward(cutwise.Interval(low, low, high, ""))
    assert f"{ends.low:g} to {ends.high:g}" == words


def test_a_curved_fit_draws_each_features_effect():
    x, plan = np.where(np.arange(len(RISKS)) % 9, RISKS, np.nan), np.resize(["a", "$b$", "c"], len(RISKS))
    fit = cutwise.fit({"y": LABELS, "x": x, "plan": plan}, "y", curved=True)
    with blank_figure() as figure:
        line = plot.effect(fit, "x", figure.subplots()).lines[1]
    risks = fit.predict({"x": line.get_xdata(), "plan": ["a"] * len(line.get_xdata())})
    assert np.diff(line.get_ydata()) == pytest.approx(np.diff(np.log(risks / (1 - risks))))
    texts = list(ElementTree.fromstring(poster.to_bytes(fit.report(), ".svg")).itertext())
    assert {"A   x", "B   plan", "$b$", "blank"} <= set(texts)


def test_a_score_too_large_to_draw_is_refused(tmp_path):
    with pytest.raises(ValueError, match="too large to draw"):
        choose(roc([1, 0, 1, 0], [1e308, 1, 3, 2])).report(tmp_path / "page.html")
