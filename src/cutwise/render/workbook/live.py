"""The sheet that people work in: the cut-off cell, and the counts, figures and money that follow it."""

from decimal import ROUND_HALF_UP, Context, Decimal

from xlsxwriter.utility import xl_rowcol_to_cell

from cutwise.core.metrics import COUNTS, METRICS
from cutwise.core.text import exactly
from cutwise.render.workbook import styles
from cutwise.render.workbook.charts import add_live_charts
from cutwise.render.workbook.formulas import FIGURES, NAMED_COUNTS
from cutwise.render.workbook.sheets import Cell, Formula
from cutwise.render.workbook.styles import RULED, TEXT, Style
from cutwise.render.workbook.workings import NOBODY, Workings
from cutwise.report.words import capitalised

WIDTHS = (30, 16, 16, 16, 2, 107)
PANEL = 4
"""The columns that hold cells. The charts lie over the last."""

_ALSO_CALLED = {"sensitivity": " (TPR)", "fpr": " (FPR)"}


def write_live(work: Workings, group: str = "") -> None:
    sheet, choice = work.front, work.choice
    subject, criterion = choice.curve.subject, choice.criterion
    work.write()
    sheet.begin(f"Where to cut {subject.score} to find {subject.outcome}{group}", WIDTHS)
    sheet.raw.fit_to_pages(1, 1)
    sheet.paragraph(f"Decision. {choice.sentence}", styles.LEAD)
    sheet.paragraph(f"Goal: {criterion.description}." if criterion else "The cut-off was given.", styles.ASIDE)
    top = sheet.row = sheet.row + 1
    _cutoff(work)
    _matrix(work)
    _figures(work)
    _money(work)
    if choice.prevalence is not None:
        _prevalence(work, choice.prevalence)
    sheet.notes([*choice.notes, *work.notes])
    add_live_charts(work, top, len(WIDTHS) - 1)


def _named_line(work: Workings, label: str, name: str, cell: Cell, style: Style, remark: str) -> None:
    sheet = work.front
    work.define(name, sheet.range(sheet.row, 1))
    sheet.line([label, cell, remark], [TEXT | RULED, RULED | style, styles.REMARK], last_spans=2)


def _allow_only(work: Workings, condition: str, message: str) -> None:
    """Restrict what may be typed into the value of the last line, which the condition calls {cell}."""
    cell = xl_rowcol_to_cell(work.front.row - 1, 1)
    rule = {"validate": "custom", "value": f"={condition.format(cell=cell)}", "error_message": message}
    work.front.raw.data_validation(cell, rule)


def _cutoff(work: Workings) -> None:
    sheet, choice = work.front, work.choice
    subject, cutoff = choice.curve.subject, NOBODY if choice.cutoff is None else choice.cutoff
    work.define("Cutoff", sheet.range(sheet.row, 1))
    sheet.raw.set_selection(sheet.row, 1, sheet.row, 1)
    bold = styles.LEAD | styles.BOLD | {"indent": 1}
    sheet.line(
        [f"Flag {subject.score} {subject.operator}", cutoff, f"as {subject.outcome}"],
        [bold | styles.RIGHT, styles.CUTOFF, bold],
        last_spans=2,
    )
    _allow_only(work, f'OR(ISNUMBER({{cell}}),{{cell}}="{NOBODY}")', f"Type a number, or the word {NOBODY}.")
    sheet.paragraph(
        f"Type any cut-off into the yellow cell. To return to the decision, type {exactly(choice.cutoff)}.",
        styles.ASIDE,
        PANEL,
    )
    if work.is_thinned:
        whole, begun = (
            f"SUMPRODUCT(1*{work.formulas.flags(scores, 'Cutoff')})" for scores in ("Scores", "Range_starts")
        )
        stricter = f'IF({whole}=0,"{NOBODY}",INDEX(Range_cutoffs,{whole}))'
        in_effect = Formula(f'IF(ISNUMBER(Cutoff),IF({whole}={begun},Cutoff,{stricter}),"{NOBODY}")', cutoff)
        style = styles.BOLD | {"align": "center"}
        _named_line(work, "Cut-off in effect", "In_effect", in_effect, style, "Scores are grouped: see the notes.")


def _sentence(work: Workings) -> Formula:
    """FIXED, since the format codes of TEXT differ between languages."""
    at = work.choice.confusion
    places = 2 if work.tally.weighted else 0
    pieces = {"Positives found: ": "TP", " of ": "TP+FN", ". False alarms: ": "FP", " among ": "FP+TN"}
    unit, context = Decimal(1).scaleb(-places), Context(prec=400, rounding=ROUND_HALF_UP)
    values = (context.quantize(Decimal(f"{n:.15g}"), unit) for n in (at.tp, at.positives, at.fp, at.negatives))
    return Formula(
        "".join(f'"{words}"&FIXED({cell},{places})&' for words, cell in pieces.items()) + '" negatives."',
        "".join(f"{words}{value:,}" for words, value in zip(pieces, values, strict=True)) + " negatives.",
    )


def _matrix(work: Workings) -> None:
    sheet, at, subject = work.front, work.choice.confusion, work.choice.curve.subject
    counts = work.formulas.counts("Cutoff", NAMED_COUNTS, at)
    sheet.row += 1
    sheet.header(
        ["Confusion matrix" if at.prevalence is None else "The rows as they are", "Flagged", "Not flagged", "All"]
    )
    negative = f"{subject.label} = {subject.classes.negative}"
    for label, outcomes, total, fills in (
        (subject.outcome, ("tp", "fn"), at.positives, (styles.RIGHTLY, styles.WRONGLY)),
        (negative, ("fp", "tn"), at.negatives, (styles.WRONGLY, styles.RIGHTLY)),
    ):
        names, looks = [NAMED_COUNTS[each] for each in outcomes], []
        for column, (name, fill) in enumerate(zip(names, fills, strict=True), 1):
            work.define(name, sheet.range(sheet.row, column))
            labelled = {"num_format": f'"{name}  "{work.count_style["num_format"]}'}
            looks.append(work.count_style | RULED | styles.BOLD | fill | labelled)
        cells: list[Cell] = [label, *(counts[each] for each in outcomes), Formula("+".join(names), total)]
        sheet.line(cells, [TEXT | RULED, *looks, work.count_style | RULED])
    sheet.paragraph(_sentence(work), TEXT, PANEL)


def _figures(work: Workings) -> None:
    sheet, at = work.front, work.choice.confusion
    sheet.row += 1
    title = "Formula" if at.prevalence is None else "Formula, on the scaled counts"
    sheet.header(["Figure", "At this cut-off"], title, 2)
    # With follow-up times, the share flagged counts people, and does not follow from the four counts.
    for name, template in (each for each in FIGURES.items() if each[0] != "flag_rate" or not at.unfinished):
        metric = METRICS[name]
        _named_line(
            work,
            capitalised(metric.title) + _ALSO_CALLED.get(name, ""),
            "F1_score" if name == "f1" else capitalised(name),
            work.formulas.figure(name, NAMED_COUNTS, at),
            styles.of_metric(metric) | styles.BOLD,
            template.format_map(NAMED_COUNTS).replace("/", " / "),
        )


def _money(work: Workings) -> None:
    sheet, choice, payoff = work.front, work.choice, work.formulas.payoff
    sheet.row += 1
    sheet.header([capitalised(payoff.name), "Each"], "Type your own amounts", 2)
    for outcome, metric in COUNTS.items():
        label, name = f"{capitalised(metric.title)} ({outcome.upper()})", work.formulas.amount_name(outcome)
        _named_line(work, label, name, getattr(payoff, outcome), styles.INPUT, metric.meaning)
        _allow_only(work, "ISNUMBER({cell})", "Type a number.")
    _named_line(
        work,
        f"Total {payoff.name}",
        "Total",
        work.formulas.total(NAMED_COUNTS, choice.confusion),
        work.total_style | styles.BOLD,
        "Each count times its amount.",
    )
    if payoff is not choice.goal:
        sheet.paragraph("These amounts are placeholders, and played no part in the choice.", styles.ASIDE, PANEL)


def _prevalence(work: Workings, prevalence: float) -> None:
    sheet, at = work.front, work.choice.confusion
    sheet.row += 1
    sheet.paragraph("Assumed prevalence", styles.HEADER, PANEL)
    _named_line(work, "Share of positives", "Prevalence", prevalence, styles.INPUT, "Type your own.")
    _allow_only(work, "AND({cell}>0,{cell}<1)", "Type a share between 0 and 1.")
    for kind, share, cells, factor in (
        ("positive", "Prevalence", "TP+FN", at.population.positives.item() / at.positives),
        ("negative", "(1-Prevalence)", "FP+TN", at.population.negatives.item() / at.negatives),
    ):
        _named_line(
            work,
            f"Each {kind} counts as",
            f"{kind.title()}_factor",
            Formula(f"{share}*(TP+FP+FN+TN)/({cells})", factor),
            styles.INDEX,
            f"Scales {cells.replace('+', ' and ')}.",
        )
