"""A result in words: plain ones for whoever decides, and a methods paragraph for a paper."""

import math
from collections.abc import Callable, Iterator
from importlib.metadata import version

from cutwise.choice import Choice, Criterion
from cutwise.core.curve import Curve
from cutwise.core.goals import Crossing, Custom, Payoff
from cutwise.core.metrics import COUNTS
from cutwise.core.text import UNDEFINED, amount, counted, exactly, percent, printable
from cutwise.stats.floors import as_floor
from cutwise.stats.interval import Interval
from cutwise.study import Comparison, Study

SIGNS = {">=": "\N{GREATER-THAN OR EQUAL TO}", "<=": "\N{LESS-THAN OR EQUAL TO}"}


def brief(text: object, most: int = 60) -> str:
    """Users' text, cut in the middle if it is long, since long names tend to differ at their ends."""
    whole, tail = printable(text), (most - 1) // 3
    return whole if len(whole) <= most else f"{whole[: most - 1 - tail]}…{whole[len(whole) - tail :]}"


def outcome(curve: Curve) -> str:
    return f"{brief(curve.subject.label)} = {brief(curve.subject.classes.positive)}"


def condition(choice: Choice) -> str:
    return "nobody" if choice.cutoff is None else f"{SIGNS[choice.operator]} {exactly(choice.cutoff)}"


def with_interval(interval: Interval | None, show: Callable[[float], str]) -> str:
    if interval is None:
        return UNDEFINED
    return f"{show(interval.value)} ({show(interval.low)} to {show(interval.high)})"


def p_value(p: float | None) -> str:
    return "no test" if p is None else "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def cutoff_range(interval: Interval) -> str:
    """The ends to two figures of the distance between them, rounded outward."""
    width = interval.high - interval.low
    if not 1e-290 < width < math.inf:
        return f"{exactly(interval.low)} to {exactly(interval.high)}"
    nearest = min(each for each in (width, abs(interval.low), abs(interval.high)) if each > width / 1e4)
    power = math.floor(math.log10(nearest)) - 1
    low, high = (round(end / 10.0**power, 6) for end in (interval.low, interval.high))
    return " to ".join(exactly(float(f"{digits}e{power}")) for digits in (math.floor(low), math.ceil(high)))


def headline(result: Study | Comparison) -> str:
    if isinstance(result, Comparison):
        curve = next(iter(result.curves.values()))
        if result.by:
            return f"How well {brief(curve.subject.score)} finds {outcome(curve)}, by {brief(result.by)}"
        return f"Which score best finds {outcome(curve)}?"
    score = brief(result.curve.subject.score)
    if result.choice.cutoff is None:
        return f"Flag nobody on {score} for {outcome(result.curve)}"
    return f"Flag rows with {score} {condition(result.choice)} to find {outcome(result.curve)}"


def finding(result: Study | Comparison) -> str:
    if isinstance(result, Comparison):
        return brief(result.sentence, 900)
    at, sought = result.choice.confusion, outcome(result.curve)
    if result.choice.cutoff is None:
        return f"This misses all {amount(at.positives)} with {sought}, and raises no false alarms."
    return (
        f"This finds {amount(at.tp)} of the {amount(at.positives)} with {sought} ({percent(at.sensitivity)}), "
        f"at {counted(at.fp, 'false alarm')} among the other {amount(at.negatives)} ({percent(at.fpr)})."
    )


def caption(result: Study | Comparison) -> str:
    """What a sheet of figures needs under it to stand alone."""
    if isinstance(result, Comparison):
        return " ".join([*_compared(result), *_differences(result), "Brackets and bars are 95% intervals."])
    choice = result.choice
    how = f"Goal: {choice.criterion.description}." if choice.criterion else "The cut-off was given."
    if choice.interval and choice.cutoff is not None:
        how += f" The best cut-off's 95% interval is {cutoff_range(choice.interval)}."
    if expected := choice.expected:
        how += (
            f" Expected on new data: sensitivity {percent(expected.sensitivity)}, "
            f"specificity {percent(expected.specificity)}."
        )
    held_out = " The probabilities are out of fold." * bool(result.fit)
    return f"{_rows(result.curve)}.{held_out} {how} Brackets and bars are 95% intervals."


def methods_paragraph(result: Study | Comparison) -> str:
    """What was done, and the main figures, as a paper would say it."""
    sentences = _comparison_methods(result) if isinstance(result, Comparison) else _study_methods(result)
    return " ".join([*sentences, f"The analysis used cutwise {version('cutwise')}."])


def _rows(curve: Curve) -> str:
    weighted = "weighted totals: " * curve.tally.weighted
    return (
        f"{counted(curve.subject.rows, 'observation')} ({weighted}{amount(curve.positives)} with "
        f"{outcome(curve)}, {amount(curve.negatives)} without)"
    )


def _handling(curve: Curve) -> Iterator[str]:
    if (left := curve.subject.left_out).total:
        yield (
            f"We excluded {counted(left.total, 'observation')} with a missing value ({left.positives:,} "
            f"positive, {left.negatives:,} negative, {left.unlabelled:,} without an outcome)."
        )
    if curve.tally.weighted:
        yield "Observations carried sampling weights, and intervals use effective sample sizes."


def _auc_method(method: str) -> str:
    if "Wald" in method:
        return "a Wald interval on the variance of DeLong et al. (1988)"
    return "the score interval of Newcombe (2006)" + ", scaled by the variance of DeLong et al. (1988)" * (
        "DeLong" in method
    )


def _in_a_paper(interval: Interval, show: Callable[[float], str] = percent) -> str:
    return f"{show(interval.value)} (95% CI {show(interval.low)} to {show(interval.high)})"


def _study_methods(study: Study) -> Iterator[str]:
    curve, choice = study.curve, study.choice
    score = "the model's probability" if study.fit else brief(curve.subject.score)
    if fit := study.fit:
        penalty = " under a log-F(1, 1) penalty (Greenland and Mansournia 2015)" * fit.penalised
        yield (
            f"We fitted a logistic regression with {counted(len(fit.terms) - 1, 'term')} besides the intercept"
            f"{penalty}, and scored each observation out of fold by stratified {fit.folds}-fold cross-validation."
        )
    yield f"We assessed {score} by its empirical ROC curve in {_rows(curve)}."
    yield from _handling(curve)
    yield (
        f"The area under the curve (AUC) was {_in_a_paper(study.auc, '{:.3f}'.format)}, by "
        f"{_auc_method(study.auc.method)}."
    )
    if part := study.partial:
        yield (
            f"The partial AUC over {part.over} {part.low:g} to {part.high:g} was {part.raw:.3f}, or "
            f"{part.mcclish:.3f} as standardised by McClish (1989)."
        )
    if study.with_band:
        yield "The band around the curve is a pointwise 95% envelope of Wilson ellipses."
    if choice.prevalence is not None:
        yield f"Figures that depend on the prevalence assume one of {100 * choice.prevalence:g}%."
    yield from _choosing(choice.criterion, curve) if choice.criterion else ["The cut-off was given, not optimised."]
    yield from _outcome_of_choosing(study, score)
    yield from _further_checks(study)


def _choosing(criterion: Criterion, curve: Curve) -> Iterator[str]:
    goal, limits = criterion.problem.goal, criterion.problem.limits
    among = "all splits of the scores" if criterion.step is None else f"multiples of {exactly(criterion.step)}"
    guaranteed = {each.metric.name for each in map(as_floor, limits) if each and criterion.confidence}
    if criterion.step is None and guaranteed & {"precision", "npv"}:
        among = "a fixed sequence of splits of the scores"
    elif criterion.step is None and isinstance(goal, Custom) and not curve.is_complete:
        among = "a subset of the splits of the scores"
    aim = f"for {goal.description}" if not isinstance(goal, Crossing) else f"nearest to where {goal.description}"
    if isinstance(goal, Payoff):
        amounts = (f"{exactly(each)} per {COUNTS[name].title[:-1]}" for name, each in goal.amounts.items())
        aim = f"for the {'lowest' if goal.name == 'cost' else 'highest'} total {goal.name} ({', '.join(amounts)})"
    aim += f", subject to {' and '.join(map(str, limits))}" * bool(limits)
    yield f"The cut-off was chosen among {among}, {aim}."
    if criterion.smooth:
        yield (
            "The goal was evaluated on a penalised logistic smooth of risk against score, and the cut-off moved "
            "toward the empirical optimum if it fell clearly short of it."
        )
    if criterion.confidence is not None:
        floors = " and ".join(str(each) for each in limits if as_floor(each))
        yield (
            f"Exact binomial tests required {floors} to hold in the population with "
            f"{100 * criterion.confidence:g}% confidence."
        )


def _outcome_of_choosing(study: Study, score: str) -> Iterator[str]:
    choice, intervals = study.choice, study.intervals
    if choice.cutoff is None:
        yield "The best rule classed no observation as positive."
    else:
        side = "below" if study.curve.subject.lower_is_positive else "above"
        where = choice.interval
        located = f" (95% CI for the optimum {cutoff_range(where)}; {where.method})" if where else ""
        yield f"Observations were classed as positive with {score} at or {side} {exactly(choice.cutoff)}{located}."
    titles = {"precision": "positive predictive value", "npv": "negative predictive value"}
    shown = [name for name in ("sensitivity", "specificity", "precision", "npv") if name in intervals]
    figures = [f"{titles.get(name, name)} {_in_a_paper(intervals[name])}" for name in shown]
    yield f"This gave {', '.join(figures[:-1])} and {figures[-1]}."
    recovered = ", combined for predictive values as by Donner and Zou (2012)" * (choice.prevalence is not None)
    yield f"These are Wilson score intervals{recovered}" + (
        ", widened to cover those of the cross-validated counts." if choice.expected else "."
    )
    if expected := choice.expected:
        yield (
            "Corrected for optimism by repeated two-fold cross-validation of the choice of cut-off, the sensitivity "
            f"expected on new data was {percent(expected.sensitivity)} and the specificity "
            f"{percent(expected.specificity)}."
        )
    elif choice.criterion:
        yield "The figures are not corrected for the cut-off having been chosen on the same observations."


def _further_checks(study: Study) -> Iterator[str]:
    if test := study.on_test:
        shown = [name for name in ("sensitivity", "specificity") if name in test.intervals]
        figures = " and ".join(f"{name} {_in_a_paper(test.intervals[name])}" for name in shown)
        yield f"In a separate test set of {_rows(test.curve)}, the same rule gave {figures}."
    if study.segments:
        by = brief(study.segments[0].curve.subject.segmented_by or "segment")
        yield f"The same rule was assessed in {counted(len(study.segments), 'subgroup')} by {by}."
    if study.with_calibration and study.calibration:
        yield (
            f"Calibration was assessed by isotonic regression and the Brier score ({study.calibration.brier:.3g}), "
            "and utility by net benefit (Vickers and Elkin 2006)."
        )


def _compared(comparison: Comparison) -> Iterator[str]:
    curves = comparison.curves
    first = next(iter(curves.values()))
    if comparison.by:
        rows = counted(sum(curve.subject.rows for curve in curves.values()), "observation")
        yield (
            f"We compared the empirical ROC curves of {brief(first.subject.score)} for {outcome(first)} in "
            f"{len(curves)} groups by {brief(comparison.by)}, with {rows} in all."
        )
    else:
        yield f"We compared the empirical ROC curves of {len(curves)} scores in the same {_rows(first)}."
    low = [brief(name) for name, curve in curves.items() if curve.subject.lower_is_positive]
    yield f"{'Low' if len(low) == len(curves) else 'High'} scores were taken as positive" + (
        f", except for {', '.join(low)}." if 0 < len(low) < len(curves) else "."
    )
    test = "unpaired test of DeLong et al. (1988), with Welch's degrees of freedom"
    test = test if comparison.by else "paired test of DeLong et al. (1988)"
    pairs = sum(each.p is not None for each in comparison.differences)
    adjusted = f"; p-values, but not intervals, are adjusted for {pairs} pairs (Holm 1979)" * (pairs > 1)
    yield f"Differences in AUC were assessed by the two-sided {test}{adjusted}."


def _comparison_methods(comparison: Comparison) -> Iterator[str]:
    yield from _compared(comparison)
    yield from _handling(next(iter(comparison.curves.values())))
    if comparison.one_class:
        yield f"We left out {counted(len(comparison.one_class), 'group')} with only one class."
    aucs = {name: study.auc for name, study in comparison.studies.items()}
    areas = "; ".join(f"{brief(name)}, {_in_a_paper(auc, '{:.3f}'.format)}" for name, auc in aucs.items())
    methods = dict.fromkeys(_auc_method(auc.method) for auc in aucs.values())
    yield f"The areas under the curve (AUC) were: {areas}. Each uses {' or '.join(methods)}."
    yield from _differences(comparison)


def _differences(comparison: Comparison) -> Iterator[str]:
    if len(comparison.differences) <= 6:
        for each in comparison.differences:
            difference = _in_a_paper(each.difference, "{:z.3f}".format)
            pair = f"{brief(each.first)} less that of {brief(each.second)}"
            yield f"The AUC of {pair} was {difference}, {p_value(each.p_holm)}."
    if any("MOVER" in each.difference.method for each in comparison.differences):
        yield "Where DeLong's variance was zero or undefined, a difference's interval combines the AUCs' own."
