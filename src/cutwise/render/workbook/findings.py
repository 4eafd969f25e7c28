"""What the study found at the chosen cut-off, as plain values."""

from collections.abc import Iterable, Iterator, Sequence
from decimal import Decimal

from cutwise.choice import Choice
from cutwise.core.goals import Payoff
from cutwise.core.metrics import METRICS, Confusion
from cutwise.core.text import amount, counted, exactly, percent
from cutwise.model.fitting import Fit
from cutwise.render.workbook import styles
from cutwise.render.workbook.formulas import FIGURES
from cutwise.render.workbook.sheets import Cell, Sheet
from cutwise.render.workbook.styles import INDEX, NUMBER, RULED, SHARE, TEXT, Style, capitalised
from cutwise.stats.interval import Interval
from cutwise.study import Performance, Study

RATES = ("accuracy", "sensitivity", "specificity", "precision")
WIDTHS = (32, *[13] * 9, 17)
_CUTOFF = NUMBER | {"shrink": True}


def cutoff_cell(cutoff: float | None) -> Cell:
    """As text if a spreadsheet would show it rounded, since then it could not be typed back in."""
    return cutoff if cutoff is not None and len(exactly(cutoff)) <= 11 else exactly(cutoff)


def bounds(interval: Interval | None) -> list[Cell]:
    return [interval.value, interval.low, interval.high] if interval else [None] * 3


def _rounded_ends(interval: Interval) -> list[float]:
    """To three digits of the interval's width, whatever the scale of the scores."""
    places = 2 - Decimal(interval.high - interval.low).adjusted()
    return [round(end, places) if interval.low < interval.high else end for end in (interval.low, interval.high)]


def write_findings(sheet: Sheet, study: Study) -> None:
    choice, curve = study.choice, study.curve
    sheet.raw.set_portrait()
    sheet.begin("Findings", WIDTHS)
    sheet.paragraph(choice.sentence, styles.LEAD)
    sheet.paragraph(
        f"From {counted(curve.subject.rows, 'row')}, with {curve.subject.left_out.total:,} left out. "
        "These are plain values for the chosen cut-off, and do not follow the yellow cell.",
        styles.ASIDE,
    )
    _certainty(sheet, study)
    habit = [("The habit of 0.5", study.habit)] if study.habit else []
    goals = [(capitalised(each.goal.description), each) for each in study.alternatives.values() if each.goal]
    _choices(sheet, study, "Other ways to choose", [("Chosen", choice), *habit, *goals])
    for title, what_ifs in (
        ("If an amount were halved or doubled", study.other_amounts),
        ("With more capacity", study.other_capacities),
    ):
        if what_ifs:
            _choices(sheet, study, title, [(each.change, each.choice) for each in what_ifs])
    if study.on_test:
        _performances(sheet, study, "On rows that played no part in the choice", [study.on_test])
    if study.segments:
        _performances(sheet, study, f"By {study.segments[0].curve.subject.segmented_by}", study.segments)
    if study.with_calibration:
        _calibration(sheet, study)
    sheet.heading("Terms")
    terms = [(capitalised(METRICS[name].title), METRICS[name].meaning) for name in FIGURES]
    for term in [*terms, ("AUC", "The chance that a positive outranks a negative, ties counting half.")]:
        sheet.line(term, [TEXT | RULED] * 2, last_spans=len(WIDTHS) - 1)


def _estimates(study: Study) -> Iterator[tuple[str, Style, list[Cell], Cell, str]]:
    choice = study.choice
    if interval := choice.interval:
        cells = [cutoff_cell(choice.cutoff), *_rounded_ends(interval)]
        yield f"Cut-off ({choice.operator})", _CUTOFF, cells, "", interval.method
    for name, interval in study.intervals.items():
        metric = METRICS[name]
        expected = metric(choice.expected) if choice.expected else ""
        yield capitalised(metric.title), styles.of_metric(metric), bounds(interval), expected, interval.method
    yield "AUC", INDEX, bounds(study.auc), "", study.auc.method
    yield "Average precision", INDEX, [study.curve.average_precision, "", ""], "", ""
    if part := study.partial:
        about = f"McClish's scale, over {part.over} from {percent(part.low)} to {percent(part.high)}"
        yield "Partial AUC", INDEX, [part.mcclish, "", ""], "", about


def _certainty(sheet: Sheet, study: Study) -> None:
    sheet.heading("How sure it is")
    titles = ["Figure", "Value", "95% low", "95% high", "On new rows" * bool(study.choice.expected)]
    rest = len(WIDTHS) - len(titles)
    sheet.header(titles, "Method", rest)
    for title, style, cells, expected, method in _estimates(study):
        sheet.line([title, *cells, expected, method], [TEXT | RULED, *[style | RULED] * 4, styles.REMARK], rest)


def _outcome_columns(study: Study) -> list[tuple[str, Style]]:
    count = styles.amounts(study.choice.confusion.total)
    return [*((name, count) for name in ("TP", "FP", "FN", "TN")), *((name.title(), SHARE) for name in RATES)]


def _outcomes(at: Confusion) -> list[Cell]:
    return [*at.counts, *(METRICS[name](at) for name in RATES)]


def _choices(sheet: Sheet, study: Study, title: str, choices: Sequence[tuple[str, Choice]]) -> None:
    columns = [("", TEXT), (f"Cut-off ({study.choice.operator})", _CUTOFF), *_outcome_columns(study)]
    rows = [[name, cutoff_cell(each.cutoff), *_outcomes(each.confusion)] for name, each in choices]
    if isinstance(goal := study.choice.goal, Payoff):
        totals = [(each.goal if isinstance(each.goal, Payoff) else goal).metric(each.confusion) for _, each in choices]
        columns.append((goal.name.title(), styles.money(totals)))
        rows = [[*row, total] for row, total in zip(rows, totals, strict=True)]
    sheet.heading(title)
    sheet.table(columns, rows)


def _performances(sheet: Sheet, study: Study, title: str, performances: Sequence[Performance]) -> None:
    def interval(each: Performance, name: str) -> Iterable[Cell]:
        return bounds(each.intervals.get(name))

    sheet.heading(title)
    sheet.table(
        [("", TEXT), ("Rows", styles.amounts(1)), *_outcome_columns(study), ("Own best cut-off", _CUTOFF)],
        (
            [
                each.name,
                each.curve.subject.rows,
                *_outcomes(each.confusion),
                cutoff_cell(each.own.cutoff) if each.own else None,
            ]
            for each in performances
        ),
    )
    sheet.row += 1
    spans = (("Sensitivity", SHARE), ("Specificity", SHARE), ("AUC", INDEX))
    sheet.table(
        [("", TEXT), *((title, style) for name, style in spans for title in (name, "95% low", "95% high"))],
        (
            [each.name, *interval(each, "sensitivity"), *interval(each, "specificity"), *bounds(each.auc)]
            for each in performances
        ),
    )


def _calibration(sheet: Sheet, study: Study) -> None:
    if found := study.calibration:
        sheet.heading("Calibration")
        sheet.paragraph(
            f"The Brier score is {amount(found.brier)}, against {amount(found.brier_without_scores)} without the "
            f"scores. The mean score is {percent(found.mean_score)}, and {percent(found.prevalence)} are positive."
        )
        rows = styles.amounts(study.choice.confusion.total)
        sheet.table(
            [("Scores from", INDEX), ("To", INDEX), ("Rows", rows), ("Predicted", SHARE), ("Observed", SHARE)],
            zip(found.low, found.high, found.rows, found.predicted, found.observed, strict=True),
        )


def write_model(sheet: Sheet, fit: Fit) -> None:
    sheet.begin(f"The logistic model of {fit.subject.outcome}", (44, *[14] * 7))
    sheet.paragraph(
        f"The coefficients are fitted on all rows, each in its feature's own units (AUC {fit.in_sample_auc:.3f}). "
        f"The other sheets use out-of-fold probabilities from {fit.folds} folds (AUC {fit.auc:.3f}).",
        styles.ASIDE,
    )
    sheet.row += 1
    titles = ("Coefficient", "Standard error", "Odds ratio", "95% low", "95% high", "p", "VIF")
    sheet.header(["Term", *titles])
    for term in fit.terms:
        sizes = [term.estimate, term.std_error, term.odds_ratio, term.low, term.high]
        looks = [TEXT, *map(styles.of_coefficient, sizes), styles.P_VALUE, NUMBER | {"num_format": "0.0"}]
        sheet.line([term.name, *sizes, term.p, term.vif], [each | RULED for each in looks])
