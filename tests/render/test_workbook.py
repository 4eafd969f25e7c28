"""Type into the workbook, have LibreOffice recalculate it, and compare with counts made from the raw rows."""

import io
import re
import zipfile
from dataclasses import dataclass, field
from functools import cache
from unittest import mock
from xml.etree import ElementTree

import numpy as np
import openpyxl
import pytest
from conftest import recalculate

import cutwise
from cutwise.render import workbook
from cutwise.render.workbook import workings
from cutwise.render.workbook.workings import MOST_SCORES

RNG = np.random.default_rng(0)
LABELS = RNG.random(40) < 0.4
SCORES = np.round(RNG.random(40) * 0.6 + 0.3 * LABELS, 1)
MANY_LABELS = RNG.random(MOST_SCORES + 1) < 0.3
MANY = RNG.normal(size=len(MANY_LABELS)) + MANY_LABELS
INSIDE = 0.1275
NEIGHBOURS = 0.3 + np.spacing(0.3) * np.array([-2, -1, 0, 1, 2, 3])
SIX = np.array([0, 1, 0, 1, 1, 1], bool)


def to_bytes(result):
    return workbook.to_bytes(result.report())


@dataclass
class Case:
    labels: np.ndarray
    scores: np.ndarray
    typed: list
    reading: dict = field(default_factory=dict)
    choosing: dict = field(default_factory=dict)
    inputs: dict = field(default_factory=dict)

    def study(self):
        curve = cutwise.roc(self.labels, self.scores, **self.reading)
        return cutwise.Study(cutwise.choose(curve, **self.choosing))

    def counts(self, cutoff):
        sign = -1 if self.reading.get("lower_is_positive") else 1
        flagged = sign * self.scores >= (np.inf if cutoff == "nobody" else sign * cutoff)
        sizes = self.reading.get("weights", self.reading.get("counts", np.ones(len(flagged), int)))
        cells = [(flagged == flag) & (self.labels == label) for flag in (1, 0) for label in (1, 0)]
        counts = [sizes[cell].sum() for cell in cells]
        return pytest.approx(counts, rel=1e-12) if "weights" in self.reading else counts


LOWER = {"lower_is_positive": True}
CASES = {
    "ties": Case(LABELS, SCORES, [0.3, 5], inputs={"Cost_FN": 7.5, "Cost_TP": 2}),
    "lower": Case(LABELS, 1 - SCORES, [0.5, "nobody"], LOWER),
    "weights": Case(LABELS, SCORES, [-1], {"weights": RNG.random(40) * 3}),
    "counts": Case(LABELS, SCORES, [], {"counts": RNG.integers(0, 10**9, 40)}),
    "prevalence": Case(
        LABELS,
        SCORES,
        [0.4],
        choosing={"goal": cutwise.Value(tp=174, fp=-60), "prevalence": 0.1},
        inputs={"Prevalence": 0.02},
    ),
    "nobody": Case(SIX, -np.arange(6.0), [-3], choosing={"goal": cutwise.Cost(fp=100, fn=1)}),
    "given": Case(LABELS, SCORES, [], choosing={"cutoff": 0.1 + 0.2}),
    "constant": Case(SIX, np.zeros(6), [0]),
    "neighbours": Case(SIX, NEIGHBOURS, [NEIGHBOURS[4]]),
    "lower_neighbours": Case(SIX, -NEIGHBOURS, [-0.3], LOWER),
    "just_under": Case(SIX, np.array([0.1, 0.2, 0.21, np.nextafter(0.25, 0), 0.6, 0.7]), [0.25]),
    "huge": Case(SIX, np.arange(-2, 4) * 1e300, []),
    "tiny": Case(SIX, np.arange(-2, 4) * 1e-300, []),
    "thinned": Case(MANY_LABELS, MANY, [0.37, INSIDE]),
    "thinned_lower": Case(MANY_LABELS, -MANY, [-INSIDE], LOWER),
}
EDITS = [(name, cutoff) for name, case in CASES.items() for cutoff in case.typed]
NASTY = ["=1+1", "http://example.invalid/a", "<r>bold</r>", "'[a]:*?/\\!'" + "\U0001d49c" * 40, "bell\a", "A!B1"]


@cache
def opened(content, values=True):
    return openpyxl.load_workbook(io.BytesIO(content), data_only=values)


def named(book, name, sheet=None):
    ((title, address),) = (sheet or book).defined_names[name].destinations
    return book[title][address.replace("$", "")]


def counts_in(book, sheet=None):
    return [named(book, name, sheet).value for name in ("TP", "FP", "FN", "TN")]


def parts(content):
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        return {name: archive.read(name).decode() for name in archive.namelist()}


def texts(sheet):
    return [value for row in sheet.values for value in row if isinstance(value, str)]


def row_of(sheet, label):
    return next(row for row in sheet.values if row[0] == label)


def typed_into(content, inputs, sheet=0):
    """With new inputs, and without cached values or slow charts. openpyxl would round the scores."""
    files, part = parts(content), f"xl/worksheets/sheet{sheet + 1}.xml"
    for name, value in inputs.items():
        scope = f' localSheetId="{sheet}"' * bool(sheet)
        column, row = re.search(rf'name="{name}"{scope}>[^<]*\$(\w+)\$(\d+)<', files["xl/workbook.xml"]).groups()
        new = f't="inlineStr"><is><t>{value}</t></is>' if isinstance(value, str) else f"><v>{value}</v>"
        files[part] = re.sub(rf'<c r="{column}{row}" .*?</c>', f'<c r="{column}{row}" {new}</c>', files[part])
    edited = io.BytesIO()
    with zipfile.ZipFile(edited, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, re.sub(r"(?<=</f>)<v>[^<]*</v>|<drawing [^>]*>", "", text))
    return edited.getvalue()


@pytest.fixture(scope="module")
def written():
    comparison = cutwise.compare(LABELS, {NASTY[3]: SCORES, NASTY[3] + "2": 1 - SCORES}, reverse=[NASTY[3] + "2"])
    with mock.patch("cutwise.render.workbook.MOST_SCORES", 100), mock.patch.object(workings, "CHART_POINTS", 20):
        books = {name: to_bytes(case.study()) for name, case in CASES.items()}
    return books | {"compared": to_bytes(comparison)}


@pytest.fixture(scope="module")
def recalculated(written, tmp_path_factory):
    jobs = {name: typed_into(content, {}) for name, content in written.items()}
    for name, cutoff in EDITS:
        jobs[name, cutoff] = typed_into(written[name], {"Cutoff": cutoff} | CASES[name].inputs)
    jobs["compared", 0.5] = typed_into(written["compared"], {"Cutoff": 0.5}, sheet=2)
    folder = tmp_path_factory.mktemp("recalculated")
    paths = {key: folder / f"{number}.xlsx" for number, key in enumerate(jobs)}
    for key, path in paths.items():
        path.write_bytes(jobs[key])
    copies = recalculate(paths.values(), folder / "out")
    return {key: copy.read_bytes() for key, copy in zip(paths, copies, strict=True)}


@pytest.mark.parametrize("name", [*CASES, "compared"])
def test_cached_values_are_what_recalculation_gives(written, recalculated, name):
    cached, fresh = opened(written[name]), opened(recalculated[name])
    formulas = [
        (sheet.title, cell.coordinate)
        for sheet in opened(written[name], values=False)
        for row in sheet.iter_rows()
        for cell in row
        if cell.data_type == "f"
    ]
    assert len(formulas) > 40
    for title, address in formulas:
        value = cached[title][address].value
        expected = value if isinstance(value, str) else pytest.approx(value, rel=1e-12, abs=1e-12)
        assert fresh[title][address].value == expected, (title, address)
    if name in CASES:
        cutoff = named(cached, "Cutoff").value
        assert counts_in(fresh) == CASES[name].counts(cutoff)
        for row in list(cached["Table"].values)[4:]:
            assert list(row[1:5]) == CASES[name].counts(row[0])


@pytest.mark.parametrize(("name", "cutoff"), [each for each in EDITS if "thinned" not in each[0]])
def test_a_typed_cutoff_gives_the_counts_of_the_raw_rows(recalculated, name, cutoff):
    assert counts_in(opened(recalculated[name, cutoff])) == CASES[name].counts(cutoff)


def test_figures_and_cost_follow_the_inputs(recalculated):
    book, (tp, fp, fn, tn) = opened(recalculated["ties", 0.3]), CASES["ties"].counts(0.3)
    expected = {
        "Accuracy": (tp + tn) / 40,
        "Sensitivity": tp / (tp + fn),
        "Specificity": tn / (tn + fp),
        "Fpr": fp / (tn + fp),
        "Total": 2 * tp + fp + 7.5 * fn,
    }
    assert {name: named(book, name).value for name in expected} == pytest.approx(expected)
    assert f"Positives found: {tp} of {tp + fn}. False alarms: {fp} among {fp + tn} negatives." in texts(book.active)
    markers = next(book["Chart data"].iter_rows(min_row=5, min_col=13, values_only=True))
    assert markers == pytest.approx((0.3, 0, 0.3, expected["Fpr"], expected["Sensitivity"], expected["Total"]))


def test_a_typed_prevalence_rescales_the_figures(recalculated):
    book, (tp, fp, fn, tn) = opened(recalculated["prevalence", 0.4]), CASES["prevalence"].counts(0.4)
    found, alarms = 0.02 * tp / (tp + fn), 0.98 * fp / (fp + tn)
    assert named(book, "Precision").value == pytest.approx(found / (found + alarms))
    assert named(book, "Total").value == pytest.approx(40 * (174 * found - 60 * alarms))


@pytest.mark.parametrize(("edit", "figure"), [(("ties", 5), "Precision"), (("weights", -1), "Npv")])
def test_an_undefined_figure_says_so(recalculated, edit, figure):
    assert named(opened(recalculated[edit]), figure).value == "n/a"


@pytest.mark.parametrize(("name", "cutoff"), [each for each in EDITS if "thinned" in each[0]])
def test_a_thinned_workbook_is_exact_for_the_cutoff_in_effect(recalculated, name, cutoff):
    book = opened(recalculated[name, cutoff])
    in_effect = named(book, "In_effect").value
    assert counts_in(book) == CASES[name].counts(in_effect)
    assert in_effect == cutoff if cutoff == 0.37 else 0 < abs(in_effect) - abs(cutoff) < 0.01
    assert any("too many distinct scores" in text for text in texts(book["Cut-off"]))


def test_scores_are_listed_singly_up_to_the_limit():
    for count, thinned in ((MOST_SCORES, False), (MOST_SCORES + 1, True)):
        content = to_bytes(Case(MANY_LABELS[:count], MANY[:count], [], choosing={"cutoff": 0}).study())
        assert ("In_effect" in parts(content)["xl/workbook.xml"]) == thinned


def test_the_charts_are_drawn_from_the_live_cells(written):
    charts = [text for name, text in parts(written["ties"]).items() if name.startswith("xl/charts/chart")]
    sheet, headings = opened(written["ties"])["Chart data"], []
    for chart in charts:
        columns = re.findall(r"<c:[xy]Val><c:numRef><c:f>'Chart data'!\$(\w)", chart)
        headings.append([sheet[f"{column}4"].value for column in columns])
    roc, lines, cost = headings
    assert roc[2:] == ["FPR", "Sensitivity (TPR)", "Marker fpr", "Marker sensitivity"]
    assert lines[1::2] == ["Accuracy", "Sensitivity (TPR)", "Specificity", "Marker height"]
    assert cost == ["Cut-off (>=)", "Cost", "Marker cut-off", "Marker total"]


def test_each_compared_curve_has_its_own_cutoff(written, recalculated):
    before, after = opened(written["compared"]), opened(recalculated["compared", 0.5])
    assert counts_in(after, after.worksheets[2]) == CASES["lower"].counts(0.5)
    assert counts_in(after, after.worksheets[1]) == counts_in(before, before.worksheets[1])


def test_formulas_are_plain_unless_the_digits_are_too_close(written):
    book = opened(written["ties"], values=False)
    assert named(book, "TP").value == "=IF(ISNUMBER(Cutoff),SUMPRODUCT((Scores>=Cutoff)*Positives),0)"
    assert named(book, "Sensitivity").value == "=TP/(TP+FN)"
    assert not any("15 digits" in text for text in texts(book.active))
    assert any("15 digits" in text for text in texts(opened(written["neighbours"]).active))


def test_the_same_input_gives_the_same_bytes(written, tmp_path):
    CASES["ties"].study().report(tmp_path / "report.xlsx")
    assert (tmp_path / "report.xlsx").read_bytes() == written["ties"]
    assert opened(written["ties"]).properties.created.year == 2000


@pytest.mark.parametrize("name", NASTY)
def test_users_words_stay_text(name):
    import polars

    labels, groups = np.where(LABELS, name, "other"), np.resize([name, "plain"], 40)
    data = polars.DataFrame({f"{name} y": labels, name: SCORES, f"{name} g": groups, "id": ["secret"] * 40})
    columns, options = (f"{name} y", name), {"data": data, "positive": name}
    by = cutwise.roc_by(*columns, f"{name} g", **options)
    study = cutwise.Study(cutwise.choose(cutwise.roc(*columns, **options)), by=by)
    for result, title in ((study, "Findings"), (cutwise.compare(*columns, by=f"{name} g", **options), "Comparison")):
        content = to_bytes(result)
        assert row_of(opened(content)[title], name.replace("\a", "\\x07"))[1] == 20
        for part, text in parts(content).items():
            assert "secret" not in text
            assert "<hyperlink" not in text
            for element in ElementTree.fromstring(text).iter():
                assert not (element.tag.endswith("}f") and name in element.text), part


def test_findings_hold_what_the_study_found(shared):
    train, test = (cutwise.read(shared / "data" / f"churn_{part}.csv") for part in ("train", "test"))
    study = cutwise.Study(
        cutwise.choose(cutwise.roc("Churn", "Churn_Prob", data=train)),
        by=cutwise.roc_by("Churn", "Churn_Prob", "Contract", data=train),
        test=cutwise.roc("Churn", "Churn_Prob", data=test),
        with_calibration=True,
    )
    book = opened(to_bytes(study))
    findings = book["Findings"]
    assert (named(book, "Cutoff").value, counts_in(book)) == (0.30705, [994, 828, 293, 2807])
    assert row_of(book["Table"], 0.3)[1:3] == (1004, 842)
    assert row_of(findings, "The usual 0.5")[1:5] == (0.5, 1058, 692, 366)
    assert (
        "On the 2,110 test rows, the rule finds 419 of the 582 positives, and wrongly flags 369 of the 1,528 negatives."
        in texts(findings)
    )
    assert row_of(findings, "One year")[2] == 13
    assert row_of(findings, "AUC")[1:5] == (study.auc.value, "", study.auc.low, study.auc.high)
    assert any(text.startswith("Calibration on the test rows") for text in texts(findings))


def test_a_fit_shows_its_coefficients_and_the_rows_left_out(shared):
    data = cutwise.read(shared / "data" / "telco.csv")
    fit = cutwise.fit(data, "Churn", features=["tenure", "TotalCharges"], complete_cases=True)
    book, term = opened(to_bytes(cutwise.Study(cutwise.choose(fit)))), fit.terms[1]
    assert ("tenure", term.estimate, term.std_error, 20) in [row[:4] for row in book["Model"].values]
    assert any(text.startswith("11 rows left out") for text in texts(book["Cut-off"]))
