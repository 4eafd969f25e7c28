"""The tables under the charts."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

from cutwise.choice import Choice
from cutwise.core.goals import Payoff
from cutwise.core.metrics import METRICS, Confusion
from cutwise.core.table import MAIN_METRICS
from cutwise.core.text import UNDEFINED, Grid, amount, exactly, percent
from cutwise.model.fitting import Fit
from cutwise.render.page.opening import OUTCOMES, named_choices, room_in_words
from cutwise.render.words import SIGNS, brief, condition, outcome, p_value, with_interval
from cutwise.stats.interval import Interval
from cutwise.study import Comparison, Performance, Study

MOST_TERMS = 150
_SHARES = ("sensitivity", "specificity", "precision")


@dataclass(frozen=True)
class Section:
    """A table with a heading. `marked` is the row to stand out."""

    title: str
    lead: str
    grid: Grid
    marked: int | None = None


def of_study(study: Study) -> Iterator[Section]:
    yield _estimates(study)
    if study.segments:
        yield _segments(study)
    yield _alternatives(study)
    if study.other_amounts or study.other_capacities:
        yield _what_ifs(study)
    yield _cutoffs(study)
    if study.fit:
        yield _model(study.fit)


def _area(interval: Interval | None) -> str:
    return with_interval(interval, "{:z.3f}".format)


def _reading(study: Study) -> str:
    subject = study.curve.subject
    test = f"{brief(subject.score)} {SIGNS[subject.operator]} the cut-off"
    return f"A row is flagged for {outcome(study.curve)} when {test}."


def _estimates(study: Study) -> Section:
    expected, test = study.choice.expected, study.on_test
    rows = []
    for name in (*_SHARES, "npv", "accuracy", "flag_rate", "lr_positive", "lr_negative"):
        metric = METRICS[name]
        row = [metric.title, with_interval(study.intervals.get(name), metric.show)]
        row += [metric.show(metric(expected))] if expected else []
        row += [with_interval(test.intervals.get(name), metric.show)] if test else []
        rows.append(row)
    rows.append(["AUC", _area(study.auc), *[""] * bool(expected), *([_area(test.auc)] if test else [])])
    header = ["figure", "on these rows", *["expected on new data"] * bool(expected), *["on the test rows"] * bool(test)]
    lead = f"For {outcome(study.curve)} at the cut-off ({condition(study.choice)}), with 95% intervals in brackets."
    if part := study.partial:
        lead += (
            f" The partial AUC over {part.over} {part.low:g} to {part.high:g} is {part.raw:.3f} "
            f"(McClish {part.mcclish:.3f})."
        )
    return Section("The figures in full", lead, Grid(header, rows))


def _segments(study: Study) -> Section:
    def row(each: Performance) -> list[str]:
        at = each.confusion
        return [
            brief(each.name, 40),
            amount(each.curve.subject.rows),
            f"{amount(at.tp)} of {amount(at.positives)}",
            *(with_interval(each.intervals.get(name), percent) for name in _SHARES[:2]),
            _area(each.auc),
            condition(each.own) if each.own else UNDEFINED,
        ]

    by = brief(study.segments[0].curve.subject.segmented_by or "segment")
    header = [by, "rows", "found", "sensitivity", "specificity", "AUC", "own best cut-off"]
    lead = f"How the one cut-off ({condition(study.choice)}) finds {outcome(study.curve)} in each segment."
    return Section(f"By {by}", lead, Grid(header, [row(each) for each in study.segments]))


def _header(study: Study) -> list[str]:
    goal = study.choice.goal
    money = [goal.name] if isinstance(goal, Payoff) else []
    return ["found", "false alarms", *(each.title for each in MAIN_METRICS), *money]


def _cells(study: Study, at: Confusion) -> list[str]:
    goal = study.choice.goal
    money = [amount(goal.metric(at))] if isinstance(goal, Payoff) else []
    return [amount(at.tp), amount(at.fp), *(each.show(each(at)) for each in MAIN_METRICS), *money]


def _alternatives(study: Study) -> Section:
    rows = [[name, condition(each), *_cells(study, each.confusion)] for name, each in named_choices(study).items()]
    lead = f"What other common goals would choose{', without the limits' * bool(study.choice.limits)}. "
    return Section("Other goals", lead + _reading(study), Grid(["goal", "cut-off", *_header(study)], rows), 0)


def _what_ifs(study: Study) -> Section:
    goal = study.choice.goal

    def row(change: str, choice: Choice) -> list[str]:
        at = choice.confusion
        money = [amount(choice.goal.metric(at))] if isinstance(choice.goal, Payoff) else []
        return [change, condition(choice), amount(at.flagged), amount(at.tp), amount(at.fp), *money]

    rows = [row("As chosen", study.choice)]
    for each in study.other_amounts:
        name, _, changed = each.change.partition("=")
        how = "halved" if abs(float(changed)) < abs(getattr(goal, name)) else "doubled"
        rows.append(row(f"Amount for a {OUTCOMES[name]} {how}, to {changed}", each.choice))
    rows += [row(f"With {room_in_words(study, each.choice)}", each.choice) for each in study.other_capacities]
    money = [goal.name] if isinstance(goal, Payoff) else []
    header = ["assumption", "cut-off", "flagged", "found", "false alarms", *money]
    lead = f"The best cut-off when one assumption is changed. {_reading(study)}"
    return Section("If things were different", lead, Grid(header, rows), 0)


def _cutoffs(study: Study) -> Section:
    choice = study.choice
    at = dict(iter(study.table)) | ({} if choice.cutoff is None else {choice.cutoff: choice.confusion})
    cutoffs = sorted(each for each in at if each is not None)
    rows = [[exactly(each), *_cells(study, at[each])] for each in cutoffs]
    grid = Grid([f"cut-off {SIGNS[choice.operator]}", *_header(study)], rows)
    marked = None if choice.cutoff is None else cutoffs.index(choice.cutoff)
    return Section("The cut-off table", _reading(study), grid, marked)


def _odds(ratio: float | None) -> str:
    """A ratio that is near 1 only because its feature's unit is small keeps the digits that tell it from 1."""
    if ratio is None:
        return UNDEFINED
    digits = 2 - math.floor(math.log10(abs(ratio - 1))) if 0 < abs(ratio - 1) < 1 else 4
    return f"{ratio:.{max(digits, 4)}g}"


def _model(fit: Fit) -> Section:
    rows = [
        [
            brief(term.name, 50),
            f"{term.estimate:.4g}",
            _odds(term.odds_ratio),
            UNDEFINED if term.low is None else f"{_odds(term.low)} to {_odds(term.high)}",
            UNDEFINED if term.p is None else _bare(term.p),
            UNDEFINED if term.vif is None else f"{term.vif:,.1f}",
        ]
        for term in fit.terms[:MOST_TERMS]
    ]
    lead = (
        f"A logistic regression, fitted on all rows (AUC {fit.in_sample_auc:.3f} on those). The rest of this page "
        f"scores each row by a model that had not seen it (AUC {fit.auc:.3f})."
    )
    if len(rows) < len(fit.terms):
        lead += f" The first {len(rows)} of {len(fit.terms):,} terms are shown; the JSON output has them all."
    return Section("The model", lead, Grid(["term", "coefficient", "odds ratio", "95% interval", "p", "VIF"], rows))


def _bare(p: float | None) -> str:
    return p_value(p).removeprefix("p ").removeprefix("= ")


def of_comparison(comparison: Comparison) -> Iterator[Section]:
    rows = [
        [
            brief(name, 40),
            amount(study.curve.subject.rows),
            _area(study.auc),
            condition(study.choice),
            *(with_interval(study.intervals.get(each), percent) for each in _SHARES[:2]),
        ]
        for name, study in comparison.studies.items()
    ]
    header = [brief(comparison.by or "score"), "rows", "AUC", "cut-off", "sensitivity", "specificity"]
    sought = outcome(next(iter(comparison.curves.values())))
    lead = f"Each at the cut-off for {sought} where sensitivity meets specificity, with 95% intervals in brackets."
    yield Section("Each curve", lead, Grid(header, rows))

    def verdict(p: float | None) -> str:
        return "no test" if p is None else "clear" if p < 0.05 else "could be chance"

    rows = [
        [
            f"{brief(each.first, 30)} \N{MINUS SIGN} {brief(each.second, 30)}",
            _area(each.difference),
            _bare(each.p),
            _bare(each.p_holm),
            verdict(each.p_holm),
        ]
        for each in comparison.differences
    ]
    lead = "A difference is called clear when its adjusted p-value is under 0.05. The intervals are not adjusted."
    yield Section("Each pair", lead, Grid(["pair", "difference in AUC", "p", "adjusted p", "verdict"], rows))
