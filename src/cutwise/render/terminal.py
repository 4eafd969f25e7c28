"""Results as plain text for 80 columns."""

import textwrap
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import zip_longest
from typing import Any

from cutwise.choice import Choice
from cutwise.core.goals import Payoff
from cutwise.core.metrics import METRICS, Metric
from cutwise.core.table import MAIN_METRICS, Table
from cutwise.core.text import (
    COLUMNS,
    UNDEFINED,
    Grid,
    amount,
    counted,
    exactly,
    percent,
    printable,
    shortened,
    width,
    wrapped,
)
from cutwise.model.fitting import Fit
from cutwise.render.words import cutoff_range
from cutwise.stats.interval import Interval
from cutwise.study import Comparison, Performance, Study

WITH_INTERVALS = ("accuracy", "sensitivity", "specificity", "precision", "npv", "lr_positive", "lr_negative")


def to_text(result: Any) -> str:
    blocks: Iterable[Sequence[str]]
    if isinstance(result, Study):
        blocks = _study(result)
    elif isinstance(result, Comparison):
        blocks = _comparison(result)
    else:
        caption, grid = result._display()
        blocks = [wrapped(*caption.splitlines()), grid.lines()]
    return "\n\n".join("\n".join(block) for block in blocks if any(block))


def note_lines(notes: Iterable[str]) -> list[str]:
    return wrapped(*(f"Note: {note}" for note in notes), indent="  ")


def table_lines(table: Table) -> list[str]:
    """The table command's view, with shares to three decimals."""
    rows = [
        [exactly(cutoff), *map(amount, at.counts), *(percent(each(at), 3) for each in MAIN_METRICS[:3])]
        for cutoff, at in table
    ]
    subject = table.subject
    header = [f"cut-off {subject.operator}", "tp", "fp", "fn", "tn", *(each.title for each in MAIN_METRICS[:3])]
    return [*wrapped(f"Cut-offs on {subject.score}, to find {subject.outcome}."), "", *Grid(header, rows).lines()]


def _beside(left: Sequence[str], right: Sequence[str]) -> list[str]:
    """Two blocks side by side if they fit, or else one above the other."""
    edge = max(map(width, left)) + 3
    if edge + max(map(width, right)) > COLUMNS:
        return [*left, "", *right]
    return [(one + " " * (edge - width(one)) + other).rstrip() for one, other in zip_longest(left, right, fillvalue="")]


def _span(interval: Interval | None, metric: Metric = METRICS["youden"]) -> str:
    if interval is None:
        return UNDEFINED
    return f"{metric.show(interval.low).removesuffix('%')} to {metric.show(interval.high)}"


def _p(p: float | None) -> str:
    return UNDEFINED if p is None else "<0.0001" if p < 0.0001 else f"{p:.4f}"


def _study(study: Study) -> Iterator[Sequence[str]]:
    yield wrapped(study.choice.sentence, *_summary(study))
    yield _beside(_matrix(study), _figures(study))
    yield _table(study).lines()
    if study.on_test:
        yield _test(study.on_test, study.choice)
    if study.segments:
        yield _segments(study)
    if study.with_calibration:
        yield _calibration(study)
    if study.fit:
        yield _coefficients(study.fit)
    yield [*_methods(study), *note_lines(study.notes)]


def _summary(study: Study) -> Iterator[str]:
    choice, auc = study.choice, study.auc
    if choice.criterion:
        yield f"Goal: {choice.criterion.description}."
    rows = counted(study.curve.subject.rows, "row") + ", out of fold" * bool(study.fit)
    yield f"AUC {auc.value:.3f} (95% interval {_span(auc)}) on {rows}."
    if part := study.partial:
        yield (
            f"Partial AUC over {part.over} {part.low:g} to {part.high:g}: {part.raw:.4f} raw, "
            f"{part.mcclish:.3f} by McClish."
        )
    places = [f"Cut-off's 95% interval: {cutoff_range(choice.interval)}."] if choice.interval else []
    if (near := choice.nearly_as_good) and near.low < near.high:
        places.append(f"Nearly as good: {exactly(near.low)} to {exactly(near.high)}.")
    if places:
        yield " ".join(places)


def _matrix(study: Study) -> list[str]:
    at = study.choice.confusion
    rows = [["positive", amount(at.tp), amount(at.fn)], ["negative", amount(at.fp), amount(at.tn)]]
    return Grid(["", "flagged", "not"], rows).lines()


def _figures(study: Study) -> list[str]:
    choice = study.choice
    metrics = [METRICS[name] for name in WITH_INTERVALS]
    if choice.goal and choice.goal.metric.title != "gap" and choice.goal.name not in WITH_INTERVALS:
        metrics.append(choice.goal.metric)
    rows = [
        [
            shortened(each.title, 17),
            each.show(each(choice.confusion)),
            *([each.show(each(choice.expected))] if choice.expected else []),
            _span(study.intervals[each.name], each) if each.name in study.intervals else "",
        ]
        for each in metrics
    ]
    return Grid(["", "here", *(["new data"] if choice.expected else []), "95% interval"], rows).lines()


def _table(study: Study) -> Grid:
    """The round cut-offs, then what the habit and the common goals give, in the same columns."""
    goal = study.choice.goal
    metrics = [*MAIN_METRICS[:3], goal.metric if isinstance(goal, Payoff) else MAIN_METRICS[3]]
    grid = study.table.grid(metrics)
    others = {"habit": study.habit} if study.habit else {}
    others |= study.alternatives | {each.change: each.choice for each in study.other_capacities}
    names = {name: f"{name}: {exactly(choice.cutoff)}" for name, choice in others.items()}
    rows = [
        [names[name], amount(at.tp), amount(at.fp), *(each.show(each(at)) for each in metrics)]
        for name, at in ((name, choice.confusion) for name, choice in others.items())
    ]
    grid = replace(grid, rows=[*grid.rows, ["or, by goal:", *[""] * 6], *rows])
    if max(map(width, grid.lines())) > COLUMNS:
        grid = replace(grid, header=[*grid.header[:3], "acc", "sens", "spec", grid.header[6][:5]])
    return grid


def _test(test: Performance, choice: Choice) -> list[str]:
    at, auc = test.confusion, test.auc
    opening = f"On the {counted(test.curve.subject.rows, 'test row')}: " + ", ".join(
        f"{name} {amount(count)}" for name, count in zip(("tp", "fp", "fn", "tn"), at.counts, strict=True)
    )
    rows = [["AUC", f"{auc.value:.3f}", _span(auc)]] if auc else []
    for metric in (METRICS[name] for name in WITH_INTERVALS[:5]):
        rows.append([metric.title, metric.show(metric(at)), _span(test.intervals.get(metric.name), metric)])
    if isinstance(choice.goal, Payoff):
        rows.append([choice.goal.name, amount(choice.goal.metric(at)), ""])
    return [*wrapped(opening + "."), *Grid(["", "test", "95% interval"], rows).lines()]


def _segments(study: Study) -> list[str]:
    def rate(each: Performance, name: str) -> str:
        found = each.intervals.get(name)
        return f"{percent(found.value)} ({100 * found.low:.0f}-{100 * found.high:.0f})" if found else UNDEFINED

    rows = [
        [
            shortened(each.name, 18),
            f"{amount(each.confusion.tp)}/{amount(each.confusion.positives)}",
            rate(each, "sensitivity"),
            rate(each, "specificity"),
            f"{each.auc.value:.3f}" if each.auc else UNDEFINED,
            exactly(each.own.cutoff) if each.own else UNDEFINED,
        ]
        for each in study.segments
    ]
    column = shortened(study.segments[0].curve.subject.segmented_by or "segment", 18)
    return Grid([column, "found", "sensitivity", "specificity", "AUC", "own best"], rows).lines()


def _calibration(study: Study) -> list[str]:
    found, benefit = study.calibration, study.decision_curve
    if found is None or benefit is None:
        return []
    marks = slice(9, 60, 10)
    rows = [
        [name, *(f"{value:z.3f}" for value in values[marks])]
        for name, values in (("by the score", benefit.net_benefit), ("flagging all", benefit.flag_everybody))
    ]
    return [
        *wrapped(
            f"Calibration: the mean score is {percent(found.mean_score)} and {percent(found.prevalence)} are "
            f"positive. Brier score {found.brier:.4f}, against {found.brier_without_scores:.4f} without scores."
        ),
        *Grid(["net benefit at", *map(exactly, benefit.thresholds[marks])], rows).lines(),
    ]


def _odds(ratio: float) -> str:
    """A ratio near 1 needs more digits to show which side it is on."""
    return f"{ratio:.5f}" if abs(ratio - 1) < 0.001 else f"{ratio:.4g}"


def _coefficients(fit: Fit) -> list[str]:
    header = ["term", "estimate", "odds ratio", "95% interval", "p", "VIF"]
    rows = []
    for term in fit.terms:
        first, *rest = textwrap.wrap(printable(term.name), 25, subsequent_indent="  ") or [""]
        span = "" if term.low is None or term.high is None else f"{_odds(term.low)}-{_odds(term.high)}"
        vif = "" if term.vif is None else f"{term.vif:.{int(term.vif < 100)}f}"
        rows.append([first, f"{term.estimate:.3g}", _odds(term.odds_ratio), span, _p(term.p), vif])
        rows += [[line, *[""] * 5] for line in rest]
    shown = [0, 1, 2, 5] if fit.penalised else range(6)
    grid = Grid([header[index] for index in shown], [[row[index] for index in shown] for row in rows])
    opening = f"Logistic model on all rows (AUC {fit.in_sample_auc:.3f} there, {fit.auc:.3f} over {fit.folds} folds):"
    return [*wrapped(opening), *grid.lines()]


def _methods(study: Study) -> list[str]:
    def name(interval: Interval) -> str:
        return interval.method.removesuffix(", allowing for the choice of cut-off").split(", scaled")[0]

    choice = study.choice
    parts = [f"AUC, {name(study.auc)}", f"shares, {name(study.intervals['sensitivity'])}", "ratios, MOVER"]
    if choice.interval:
        parts.insert(1, f"cut-off, {name(choice.interval)}")
    unmoved = ", which finds nothing to correct" * (choice.expected == choice.confusion)
    new_data = f" New data: cross-validation{unmoved}." * bool(choice.expected)
    return wrapped(f"Intervals: {'; '.join(parts)}.{new_data}", indent="  ")


def _comparison(comparison: Comparison) -> Iterator[Sequence[str]]:
    yield wrapped(comparison.sentence)
    rows = [
        [
            shortened(name, 16),
            amount(study.curve.subject.rows),
            f"{study.auc.value:.3f}",
            _span(study.auc),
            f"{study.choice.operator} {exactly(study.choice.cutoff)}",
            percent(study.choice.confusion.sensitivity),
            percent(study.choice.confusion.specificity),
        ]
        for name, study in comparison.studies.items()
    ]
    yield Grid(
        [shortened(comparison.by or "score", 16), "rows", "AUC", "95% interval", "balance", "sens", "spec"], rows
    ).lines()
    rows = [
        [
            f"{shortened(each.first, 14)} - {shortened(each.second, 14)}",
            f"{each.difference.value:+.3f}",
            _span(each.difference),
            _p(each.p),
            _p(each.p_holm),
        ]
        for each in comparison.differences
    ]
    yield Grid(["pair", "difference", "95% interval", "p", "Holm p"], rows).lines()
    aucs = "; ".join(dict.fromkeys(study.auc.method for study in comparison.studies.values()))
    tests = "; ".join(dict.fromkeys(each.difference.method for each in comparison.differences))
    yield [*wrapped(f"Intervals: {aucs}. Differences: {tests}.", indent="  "), *note_lines(comparison.notes)]
