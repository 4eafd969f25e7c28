"""What was done and found, as a paper would say it: a paragraph of methods, and one of results."""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping
from importlib.metadata import version

from cutwise.core.curve import Curve
from cutwise.core.goals import Cost, Crossing, Custom, Payoff
from cutwise.core.metrics import COUNTS
from cutwise.core.text import amount, as_level, counted, exactly, percent
from cutwise.core.wording import methods
from cutwise.criterion import Criterion
from cutwise.model.fit import Fit
from cutwise.model.scorecard import Scorecard
from cutwise.report import card
from cutwise.report.words import SIGNS, brief, condition, cutoff_range, outcome, p_value
from cutwise.rule.policies import Zones
from cutwise.stats.floors import as_floor
from cutwise.stats.inference import Inference
from cutwise.stats.interval import Interval
from cutwise.study import Choice, Choices, Comparison
from cutwise.study.two_by_two import TwoByTwo

MOST_NAMED = 40
MOST_QUOTED = 6
SOURCES = f"Shares have {methods.WILSON.source}, and likelihood ratios have intervals by {methods.MOVER.source}."
ZONES_METHOD = f"The zones' intervals take the cut-offs as given. {SOURCES}"
CLINICAL_WORDS = {
    "not flagged": "test negative",
    "flagged": "test positive",
    "flag_rate": "test-positive rate",
    "precision": "PPV",
    "npv": "NPV",
}


class Result(str):
    """A sentence for the paragraph of results. Any other sentence is about the methods."""


def of_counts(found: TwoByTwo) -> str:
    return _paragraph(
        [
            Result(f"Among {amount(found.confusion.total)} observations, the test gave {_shares(found.intervals)}."),
            SOURCES,
        ]
    )


def of_choice(choice: Choice) -> str:
    return _paragraph(_choice_methods(choice)) if choice.recipe.is_simple else _paragraph(_of_richer_rule(choice))


def of_comparison(comparison: Comparison) -> str:
    return _paragraph(_comparison_methods(comparison))


def of_fit(fit: Fit) -> str:
    return _paragraph([*of_model(fit), *_handling(fit), *_added_value(fit)])


def _of_richer_rule(choice: Choice) -> Iterator[str]:
    yield from _of_the_curve(choice)
    yield f"The rule was chosen for this goal: {in_clinical_words(choice.recipe.description)}."
    if choice.policy.ranks_by_gain:
        yield "Each observation's expected gain came from its own amounts and a smooth curve of risk against score."
    if choice.own_segments and not choice.recipe.equal:
        yield "Subgroups had random intercepts in the log odds, and were cut at one level of risk."
    yield from _zones(choice)
    yield Result(f"The rule{'-in cut-off' if choice.zones else ''} gave {_shares(choice.intervals)}.")
    yield ZONES_METHOD if choice.zones else f"Shares have {methods.WILSON.source}."
    yield "Corrected figures allow for optimism, by repeated two-fold cross-validation of the choice of rule."
    yield from _further_checks(choice)


def _zones(choice: Choice) -> Iterator[str]:
    for zone, name in zip(choice.zones, zone_names(choice), strict=False):
        if zone.share and zone.risk and zone.likelihood_ratio:
            yield Result(
                f"The {name} held {_in_a_paper(zone.share)} of observations, with a risk of "
                f"{_in_a_paper(zone.risk)} and a likelihood ratio of {_in_a_paper(zone.likelihood_ratio, amount)}."
            )


def zone_names(choice: Choice) -> list[str]:
    """The rule-in, grey and rule-out zones, with their cut-offs if all rows have the same."""
    names = ["rule-in zone", "grey zone", "rule-out zone"]
    if isinstance(choice.policy, Zones):
        subject = choice.curve.subject
        signs = SIGNS[subject.operator], ">" if subject.lower_is_positive else "<"
        for place, sign, cutoff in zip((0, 2), signs, reversed(choice.policy.ends), strict=True):
            names[place] += "" if cutoff is None else f" ({sign} {as_level(cutoff, subject.levels)})"
    return names


def in_clinical_words(text: str) -> str:
    """One of cutwise's own sentences, with a journal's words for the flagged rows and for precision."""
    for own, clinical in CLINICAL_WORDS.items():
        text = re.sub(rf"(?<![\w'])({own})(?![\w'])", clinical, text)
    return text


def of_choices(found: Choices) -> str:
    chosen = f"For each of {len(found.choices):,} labels, a cut-off was chosen on its empirical ROC curve"
    return _paragraph([f"{chosen} for this goal: {found.description}."])


def of_model(fit: Fit) -> Iterator[str]:
    if isinstance(fit, Scorecard):
        yield f"We fitted a penalised logistic regression on {counted(fit.full_features, 'candidate predictor')}."
    else:
        features, terms = counted(len(fit.model.features), "predictor"), counted(len(fit.terms) - 1, "term")
        names = [brief(each) for each in fit.model.inputs]
        named = ", ".join(names if len(names) <= MOST_NAMED else [*names[:MOST_NAMED], "and others"])
        yield f"We fitted a logistic regression on {features} ({named}), with {terms} besides the intercept."
    if fit.incomplete:
        yield "Only complete cases were used."
    elif any(each.blanks for each in fit.columns):
        yield "A missing category was a level, and a missing number took the median and an indicator."
    if fit.curved:
        yield "Numbers entered as piecewise-linear splines."
    if any(term.shrunk for term in fit.terms):
        shrunk = "All terms" if fit.curved else "Categories of many levels"
        yield f"{shrunk} had ridge penalties, set by their marginal likelihood (MacKay 1992)."
    if fit.penalised:
        yield "Terms that separated the classes had a log-F(1, 1) penalty (Greenland and Mansournia 2015)."
    if fit.selected:
        yield (
            "Terms were removed one at a time while a variance inflation factor exceeded 5, and then while a Wald "
            "p-value exceeded 0.05; the p-values of those that remain do not allow for this."
        )
    if isinstance(fit, Scorecard):
        yield card.methods(fit.model)
    repeated = f", repeated {fit.folds.repeats} times" if fit.folds.repeats > 1 else ""
    yield (
        f"Observations were ranked out of fold by stratified {fit.folds.count}-fold cross-validation of the whole "
        f"procedure{repeated}, and given the final model's score at that rank."
    )


def _paragraph(sentences: Iterable[str]) -> str:
    """The methods and then the results, with a blank line between them."""
    every = [*sentences, f"The analysis used cutwise {version('cutwise')}."]
    parts = (" ".join(each for each in every if isinstance(each, Result) == kind) for kind in (False, True))
    return "\n\n".join(filter(None, parts))


def rows_in_words(curve: Curve) -> str:
    classes = f"{amount(curve.positives)} with {outcome(curve)}, {amount(curve.negatives)} without"
    if curve.followed and curve.followed.follow_up:
        events, reached, unknown = curve.followed.follow_up.sizes(curve.followed.counts)
        classes = (
            f"{events:,} with {outcome(curve)}, {reached:,} event-free at that time, {unknown:,} censored before it"
        )
    elif curve.tally.weighted:
        classes = f"weighted totals: {classes}"
    return f"{counted(curve.subject.rows, 'observation')} ({classes})"


def _handling(curve: Curve) -> Iterator[str]:
    if (left := curve.subject.left_out).total:
        yield Result(
            f"We excluded {counted(left.total, 'observation')} with a missing value ({left.positives:,} "
            f"positive, {left.negatives:,} negative, {left.unlabelled:,} without an outcome)."
        )
    if timing := curve.subject.timing:
        yield (
            f"Cases had the event by the horizon of {exactly(timing.horizon)} ({brief(timing.unit)}), and controls "
            "were event-free at the horizon. Both were weighted by the inverse probability of remaining uncensored "
            "(Uno et al. 2007), estimated by the method of Kaplan and Meier (1958). Censoring was assumed to be "
            "independent of risk, and competing events were treated as censoring."
        )
    if curve.tally.weighted and not (curve.followed and curve.followed.sampling_weights is None):
        yield "Observations carried sampling weights, and intervals of shares allow for them (Fay and Feuer 1997)."
    if curve.clusters:
        yield (
            f"Observations were clustered in {counted(curve.clusters.count, 'subject')}. Cross-validation kept each "
            "subject's together, and intervals and tests used sample sizes divided by the design effect, estimated "
            "from subjects' sums of influence values."
        )


def _in_a_paper(interval: Interval, show: Callable[[float], str] = percent) -> str:
    return f"{show(interval.value)} (95% CI {show(interval.low)} to {show(interval.high)})"


def _score_of(choice: Choice) -> str:
    return f"the model's {brief(choice.curve.subject.score)}" if choice.fit else brief(choice.curve.subject.score)


def _of_the_curve(choice: Choice) -> Iterator[str]:
    curve = choice.curve
    if choice.fit:
        yield from of_model(choice.fit)
    yield (
        f"We assessed {_score_of(choice)} by its empirical ROC curve. The area under the curve (AUC) has "
        f"{choice.auc.method.source}."
    )
    yield Result(f"We analysed {rows_in_words(curve)}.")
    yield from _handling(curve)
    yield Result(f"The{' cross-validated' * bool(choice.fit)} AUC was {_in_a_paper(choice.auc, '{:.3f}'.format)}.")
    yield from _added_value(choice.fit) if choice.fit else ()


def _added_value(fit: Fit) -> Iterator[str]:
    if (added := fit.added_value) is None:
        return
    names = ", ".join(map(brief, added.columns[:MOST_NAMED]))
    adjusted = "" if Inference(fit).is_exact else ", adjusted for the design effect (Rao and Scott 1984)"
    yield (
        f"The added value of {names} was assessed by the likelihood-ratio test{adjusted}; by the change in "
        f"cross-validated AUC on shared folds, with an interval from the {methods.PAIRED_DELONG.source}; and by "
        "decision curves (Vickers and Elkin 2006)."
    )
    yield Result(
        f"Without {names} the AUC was {added.base.auc:.3f}, so the change was "
        f"{_in_a_paper(added.auc_difference, '{:z.3f}'.format)}. The likelihood-ratio test gave a chi-square of "
        f"{added.chi2:.2f} on {counted(added.df, 'degree')} of freedom, {p_value(added.p)}."
    )


def _choice_methods(choice: Choice) -> Iterator[str]:
    curve, score = choice.curve, _score_of(choice)
    yield from _of_the_curve(choice)
    if part := choice.partial:
        yield f"The partial AUC has {part.interval.method.source}, and was standardised as by McClish (1989)."
        yield Result(
            f"The partial AUC over {part.over} {part.low:g} to {part.high:g} was "
            f"{_in_a_paper(part.interval, '{:.3f}'.format)}, or {part.mcclish:.3f} standardised."
        )
    for floor, point in choice.roc_points.items():
        other = "specificity" if floor.metric.name == "sensitivity" else "sensitivity"
        yield f"The interval of the {other} at a fixed {floor.metric.name} comes from {point.method.source}."
        yield Result(f"At {100 * floor.bound:g}% {floor.metric.name}, the curve's {other} was {_in_a_paper(point)}.")
    if choice.with_band:
        yield "The band around the curve is a pointwise 95% envelope of Wilson ellipses."
    if choice.prevalence is not None:
        yield f"Figures that depend on the prevalence assume one of {100 * choice.prevalence:g}%."
    yield from _choosing(choice.criterion, curve) if choice.criterion else ["The cut-off was given, not optimised."]
    yield from _outcome_of_choosing(choice, score)
    yield from _further_checks(choice)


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
        aim = f"for the {'lowest' if isinstance(goal, Cost) else 'highest'} total {goal.name} ({', '.join(amounts)})"
    if goal.name == "youden":
        aim += " (Youden 1950)"
    if limits:
        aim += f", subject to {in_clinical_words(' and '.join(map(str, limits)))}"
    yield f"The cut-off was chosen among {among}, {aim}."
    if criterion.smooth:
        yield (
            "The goal was evaluated on a penalised logistic smooth of risk against score, and the cut-off moved "
            "toward the empirical optimum if it fell clearly short of it."
        )
    if criterion.confidence is not None:
        floors = in_clinical_words(" and ".join(str(each) for each in limits if as_floor(each)))
        tests = "Exact binomial tests" if Inference(curve).is_exact else "Approximate binomial tests"
        yield (f"{tests} required {floors} to hold in the population with {100 * criterion.confidence:g}% confidence.")


def _shares(intervals: Mapping[str, Interval]) -> str:
    titles = {"precision": "PPV", "npv": "NPV"}
    shown = [name for name in ("sensitivity", "specificity", "precision", "npv") if name in intervals]
    *first, last = (f"{titles.get(name, name)} {_in_a_paper(intervals[name])}" for name in shown)
    return f"{', '.join(first)} and {last}" if first else last


def _outcome_of_choosing(choice: Choice, score: str) -> Iterator[str]:
    intervals = choice.intervals
    if choice.cutoff is None:
        yield Result("The best rule classed no observation as test positive.")
    else:
        side = "below" if choice.curve.subject.lower_is_positive else "above"
        where = choice.interval
        yield from [f"The optimal cut-off's interval comes from {where.method.source}."] if where else []
        located = f" (95% CI for the optimum {cutoff_range(choice)})" if where else ""
        yield Result(
            f"Observations were test positive with {score} at or {side} "
            f"{as_level(choice.cutoff, choice.curve.subject.levels)}{located}."
        )
    yield Result(f"This gave {_shares(intervals)}.")
    intervals_are = (
        "Sensitivity, specificity, and the positive and negative predictive values (PPV and NPV) have Wilson (1927) "
        "score intervals at the fixed cut-off"
    )
    if choice.prevalence is not None:
        intervals_are += ", combined for predictive values as by Donner and Zou (2012)"
    if choice.expected:
        intervals_are += ", widened to cover those of the cross-validated counts"
    yield f"{intervals_are}. Likelihood ratios have intervals by {methods.MOVER.source}."
    if expected := choice.expected:
        yield "Optimism was estimated by repeated two-fold cross-validation of the choice of cut-off."
        yield Result(
            f"Corrected for optimism, the sensitivity was {percent(expected.sensitivity)} and the specificity "
            f"{percent(expected.specificity)}."
        )
    elif choice.criterion:
        yield "The figures are not corrected for the cut-off having been chosen on the same observations."


def _further_checks(choice: Choice) -> Iterator[str]:
    if (test := choice.on_test) and test.curve:
        area = f"the AUC was {_in_a_paper(test.auc, '{:.3f}'.format)}, and " if test.auc else ""
        gave = _shares(test.intervals)
        yield "The rule was then applied, unchanged, to a separate test set."
        yield Result(f"In the test set of {rows_in_words(test.curve)}, {area}the same rule gave {gave}.")
    for by, count in Counter(each.column or "segment" for each in choice.by).items():
        yield f"The same rule was assessed in {counted(count, 'subgroup')} by {brief(by)}."
    if choice.with_calibration and choice.calibration:
        where = " in the test set" if choice.test else ""
        yield (
            f"Calibration was assessed{where} by isotonic regression and the Brier score, and utility by net "
            "benefit (Vickers and Elkin 2006)."
        )
        yield Result(f"The Brier score was {choice.calibration.brier:.3g}.")
        if (slope := choice.calibration.slope) and (intercept := choice.calibration.intercept):
            terms = (_in_a_paper(each, "{:z.2f}".format) for each in (slope, intercept))
            yield Result(f"The calibration slope (Cox 1958) was {' and the intercept '.join(terms)}.")


def what_was_compared(comparison: Comparison) -> Iterator[str]:
    curves = comparison.curves
    first = next(iter(curves.values()))
    if comparison.by:
        rows = counted(sum(curve.subject.rows for curve in curves.values()), "observation")
        yield (
            f"We compared the empirical ROC curves of {brief(first.subject.score)} for {outcome(first)} in "
            f"{len(curves)} groups by {brief(comparison.by)}, with {rows} in all."
        )
    else:
        yield f"We compared the empirical ROC curves of {len(curves)} scores in the same {rows_in_words(first)}."
    low = [brief(name) for name, curve in curves.items() if curve.subject.lower_is_positive]
    exceptions = f", except for {', '.join(low)}" if 0 < len(low) < len(curves) else ""
    yield f"{'Low' if len(low) == len(curves) else 'High'} scores were taken as positive{exceptions}."
    if comparison.reference:
        yield f"Each was tested against {brief(comparison.reference)}, on the observations that had both."
    sources = dict.fromkeys(each.difference.method.source for each in comparison.differences if each.statistic)
    test = " or ".join(sources) or (methods.UNPAIRED_DELONG if comparison.by else methods.PAIRED_DELONG).source
    pairs = sum(each.p is not None for each in comparison.differences)
    adjusted = f"; p-values, but not intervals, are adjusted for {pairs} pairs (Holm 1979)" if pairs > 1 else ""
    yield f"Differences in AUC were assessed by the two-sided {test}{adjusted}."


def _comparison_methods(comparison: Comparison) -> Iterator[str]:
    yield from what_was_compared(comparison)
    yield from _handling(next(iter(comparison.curves.values())))
    if comparison.one_class:
        yield f"We left out {counted(len(comparison.one_class), 'group')} with only one class."
    aucs = {name: choice.auc for name, choice in comparison.studies.items()}
    areas = "; ".join(
        f"{brief(name)}, {_in_a_paper(auc, '{:.3f}'.format)}" for name, auc in list(aucs.items())[:MOST_NAMED]
    )
    sources = dict.fromkeys(auc.method.source for auc in aucs.values())
    yield f"Each area under the curve (AUC) has {' or '.join(sources)}."
    yield Result(f"The{' highest' if len(aucs) > MOST_NAMED else ''} AUCs were: {areas}.")
    yield from differences_found(comparison)
    if test := comparison.all_equal:
        yield Result(
            f"The test that all AUCs are equal gave a chi-square of {test.chi2:.2f} on {test.df} degrees of "
            f"freedom, {p_value(test.p)}."
        )
    yield from _markers(comparison)
    if comparison.grey_zone:
        limits = in_clinical_words(" and ".join(map(str, comparison.grey_zone.sides)))
        yield f"Each grey zone was the smallest with {limits}. {ZONES_METHOD}"
        for name, rule in list(comparison.rules.items())[:MOST_QUOTED]:
            within, _, out = zone_names(rule)
            yield Result(
                f"For {brief(name)}, {percent(rule.here.reviewed.flag_rate)} of observations lay in the grey zone, "
                f"between the {out} and the {within}."
            )
    if comparison.subgroups:
        yield "The same cut-offs were assessed in each subgroup, without tests of interaction."


def _markers(comparison: Comparison) -> Iterator[str]:
    first = next(iter(comparison.studies.values()))
    if comparison.goal is not None and first.criterion:
        yield from _choosing(first.criterion, first.curve)
    if comparison.goal is not None or comparison.cutoffs:
        widened = ", widened to cover those of the cross-validated counts" if first.expected else ""
        yield (
            f"Shares have {methods.WILSON.source}{widened}, and likelihood ratios have intervals by "
            f"{methods.MOVER.source}."
        )
        yield "Each AUC was tested against 0.5 by the test that its interval inverts."
        for name, study in list(comparison.studies.items())[:MOST_QUOTED]:
            yield Result(f"For {brief(name)}, the cut-off {condition(study)} gave {_shares(study.intervals)}.")
    for each in comparison.contrasts:
        pair = each.differences[0]
        test = methods.MCNEMAR.source if pair.only_first is not None else methods.MOVER.source
        yield (
            f"The {each.title} has intervals from {next(iter(each.values.values())).method.source}, and was "
            f"compared by {test}."
        )
        if len(each.differences) == 1:
            difference = _in_a_paper(pair.difference, percent if each.is_share else "{:z.3f}".format)
            yield Result(
                f"The {each.title} of {brief(pair.first)} less that of {brief(pair.second)} was {difference}, "
                f"{p_value(pair.p)}."
            )


def differences_found(comparison: Comparison) -> Iterator[str]:
    if len(comparison.differences) <= MOST_QUOTED:
        for each in comparison.differences:
            difference = _in_a_paper(each.difference, "{:z.3f}".format)
            pair = f"{brief(each.first)} less that of {brief(each.second)}"
            adjusted = "Holm-adjusted " if len(comparison.differences) > 1 else ""
            yield Result(f"The AUC of {pair} was {difference}, {adjusted}{p_value(each.p_holm)}.")
    if any(each.difference.method == methods.MOVER_FROM_NEWCOMBE for each in comparison.differences):
        yield "Where DeLong's variance was zero or undefined, a difference's interval combines the AUCs' own."
