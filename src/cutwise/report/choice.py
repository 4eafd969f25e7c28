"""The report of a choice: its sections in order, and those on the chosen cut-off itself."""

from collections.abc import Iterator
from typing import Any

from cutwise.core.goals import Crossing, Payoff
from cutwise.core.metrics import METRICS, Metric
from cutwise.core.text import counted, exactly
from cutwise.report import answers, backtest, cutoffs, fit, other_rows, paper, probabilities, words
from cutwise.report.blocks import Column, Explorer, Figure, Report, Row, Section, Sentence, Shown, Table, lead_in
from cutwise.report.closing import closing, warnings
from cutwise.report.glossary import of_choice
from cutwise.study import Choice

WITH_INTERVALS = ("accuracy", "sensitivity", "specificity", "precision", "npv", "lr_positive", "lr_negative")


def report(choice: Choice) -> Report:
    subject = choice.curve.subject
    left_out = f", {subject.left_out.total:,} more left out" if subject.left_out.total else ""
    return Report(
        f"Cut-off report \N{MIDDLE DOT} {counted(subject.rows, 'row')}{left_out}",
        words.headline(choice),
        words.finding(choice),
        list(_sections(choice)),
        main_table="cutoffs",
        caption=paper.caption(choice),
    )


def _sections(choice: Choice) -> Iterator[Section]:
    preparation = choice.curve.subject.notes
    yield Section("The decision", [Sentence(each) for each in _summary(choice)], shown="brief")
    yield from answers.sections(choice)
    yield warnings(choice.notes, preparation)
    yield Section("", [Explorer({"": choice}, _charts(choice))])
    yield _estimates(choice)
    yield from cutoffs.sections(choice)
    yield from other_rows.sections(choice)
    if choice.backtest:
        yield backtest.section(choice.backtest)
    yield from probabilities.sections(choice)
    if choice.fit:
        yield from fit.sections(choice.fit)
    yield from closing(
        choice.notes,
        preparation,
        in_short=_methods_in_short(choice),
        terms=of_choice(choice),
        methods=paper.of_choice(choice),
    )


def _summary(choice: Choice) -> Iterator[str]:
    yield choice.sentence
    if choice.criterion:
        yield f"Goal: {choice.criterion.description}."
    auc, rows = choice.auc, counted(choice.curve.subject.rows, "row")
    if choice.fit:
        rows += ", out of fold"
    yield f"AUC {auc.value:.3f} (95% interval {auc.low:.3f} to {auc.high:.3f}) on {rows}."
    if choice.partial:
        yield _partial_area(choice)
    places, near = [], choice.nearly_as_good
    if choice.interval:
        places.append(f"Cut-off's 95% interval: {words.cutoff_range(choice.interval)}.")
    if near and near.low < near.high:
        places.append(f"Nearly as good: {exactly(near.low)} to {exactly(near.high)}.")
    if places:
        yield " ".join(places)


def _partial_area(choice: Choice) -> str:
    part = choice.partial
    assert part is not None
    return (
        f"Partial AUC over {part.over} {part.low:g} to {part.high:g}: {part.raw:.4f} raw, "
        f"{part.mcclish:.3f} by McClish."
    )


def _charts(choice: Choice) -> list[Figure]:
    money = ["payoff"] if isinstance(choice.goal, Payoff) else []
    names = ["roc", "crossing", *money, "distributions", "precision_recall", "confusion", "estimates"]
    return [Figure(name, choice) for name in names]


def _estimates(choice: Choice) -> Section:
    at = choice.confusion.restated
    matrix = Table(
        "confusion",
        [Column("truth", ""), Column("flagged", "flagged", "count"), Column("not_flagged", "not", "count")],
        [Row(["positive", at.tp, at.fn]), Row(["negative", at.fp, at.tn])],
        shown="brief",
    )
    columns = [
        Column("figure", ""),
        Column("value", "here", None, spelt_out="on these rows"),
        Column("expected", "new data", None, shown="everywhere" if choice.expected else "nowhere"),
        Column("", "95% interval", None, interval="bounds"),
        Column("method", "method", shown="full"),
    ]
    lead = (
        f"For {words.outcome(choice.curve)} at the cut-off ({words.condition(choice)}).{words.for_population(choice)}"
    )
    if choice.expected:
        lead += ' "New data" is corrected for the cut-off having been chosen on these rows.'
    if choice.partial:
        lead += f" {_partial_area(choice)}"
    return Section("The figures in full", [lead_in(lead), matrix, Table("figures", columns, list(_figures(choice)))])


def _figures(choice: Choice) -> Iterator[Row]:
    def row(metric: Metric, shown: Shown = "everywhere") -> Row:
        interval = choice.intervals.get(metric.name) if metric in METRICS.values() else None
        expected = metric(choice.expected) if choice.expected else ""
        cells = [metric.title, metric(choice.confusion), expected, interval or "", interval.method if interval else ""]
        return Row(cells, kind=metric.scale, shown=shown)

    metrics = [METRICS[name] for name in WITH_INTERVALS]
    yield from map(row, metrics)
    if choice.goal and not isinstance(choice.goal, Crossing) and choice.goal.metric not in metrics:
        yield row(choice.goal.metric)
    yield row(METRICS["flag_rate"], "full")
    if choice.interval:
        ends = words.rounded_outward(choice.interval)
        yield Row(["cut-off", choice.cutoff, "", ends, ends.method], kind="cutoff", shown="full")
    yield Row(["AUC", choice.auc.value, "", choice.auc, choice.auc.method], kind="index", shown="full")
    yield Row(["average precision", choice.curve.average_precision, "", "", ""], kind="index", shown="full")


def _methods_in_short(choice: Choice) -> str:
    parts = [f"AUC, {choice.auc.method.name}"]
    if choice.interval:
        parts.append(f"cut-off, {choice.interval.method.name}")
    parts += [f"shares, {choice.intervals['sensitivity'].method.name}", "ratios, MOVER"]
    intervals = f"Intervals: {'; '.join(parts)}."
    if choice.expected == choice.confusion:
        return f"{intervals} New data: cross-validation, which finds nothing to correct."
    return f"{intervals} New data: cross-validation." if choice.expected else intervals


def metrics(choice: Choice) -> dict[str, Any]:
    found = {"cutoff": choice.cutoff, "rows": choice.curve.subject.rows, **choice.confusion.to_dict()}
    found |= {"auc": choice.auc.value, "auc_low": choice.auc.low, "auc_high": choice.auc.high}
    found["average_precision"] = choice.curve.average_precision
    if choice.goal:
        found["goal_value"] = choice.goal.metric(choice.confusion)
    for prefix, at in (("expected", choice.expected), ("test", choice.on_test and choice.on_test.confusion)):
        if at:
            found |= {f"{prefix}_{name}": METRICS[name](at) for name in (*WITH_INTERVALS[:5], "flag_rate")}
    if choice.test:
        found["test_auc"] = choice.test.auc
    return found
