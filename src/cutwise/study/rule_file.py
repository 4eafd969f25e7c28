"""What a choice puts into a rule file."""

import dataclasses
import math
import shlex
from collections.abc import Iterator, Sequence
from datetime import date
from typing import TYPE_CHECKING, Literal

import numpy as np
from msgspec.structs import replace

from cutwise.core.curve import Curve
from cutwise.core.goals import Best
from cutwise.core.metrics import METRICS, MISSES, Confusion
from cutwise.core.segments import BLANK
from cutwise.core.text import exactly
from cutwise.rule.format import FORMAT, Area, Labels, Promise, RuleFile, Sampled, Scores
from cutwise.rule.judging import RISK
from cutwise.rule.outcome import Outcome
from cutwise.rule.policies import Cutoff, Zones
from cutwise.rule.shift import summarise
from cutwise.scoring.amounts import Amounts
from cutwise.scoring.effects import Effect, Slope, without_codes
from cutwise.scoring.profiles import Profile, Usual, profile_of_scores
from cutwise.stats.floors import as_floor
from cutwise.stats.inference import PROPORTIONS, Inference
from cutwise.stats.interval import wilson, z_for
from cutwise.stats.money import per_row, spread
from cutwise.stats.rates import rate_intervals
from cutwise.study.rows import AnyRows, LoadedRows

if TYPE_CHECKING:
    from cutwise.study.choice import Choice
    from cutwise.study.uplift.choice import UpliftChoice

MOST_SEGMENTS_PROMISED = 12
_SHARES_BEHIND = {
    **{name: (name,) for name in PROPORTIONS},
    **dict.fromkeys(("f1", "f2", "f0.5", "mcc", "kappa"), ("sensitivity", "precision")),
    "fnr": ("sensitivity",),
    "fpr": ("specificity",),
    "lift": ("precision",),
}
"""The shares by which a goal is checked."""


def rule_file(choice: "Choice") -> RuleFile:
    curve, subject, fit, amounts = choice.curve, choice.curve.subject, choice.fit, choice.amounts
    outcome = choice.best_estimate
    expected = {name: METRICS[name](_judged(outcome, name)) for name in PROPORTIONS}
    if choice.policy.reviews:
        expected["review_rate"] = outcome.reviewed.flag_rate
    promises = list(_promises(choice))
    if amounts and outcome.money is not None and curve.has_both_classes:
        expected[amounts.kind] = outcome.money / outcome.confusion.total
        promises.append(_money_promised(amounts, expected[amounts.kind], choice.here, outcome.resolved))
    own_prevalence, words = curve.positives / (curve.positives + curve.negatives), choice.recipe.description
    mark = choice.policy.ends[1] if isinstance(choice.policy, Cutoff | Zones) else None

    def scores(prevalence: float | None) -> Scores:
        flag_rate = dataclasses.replace(choice.confusion, prevalence=prevalence).flag_rate
        return replace(summarise(curve, mark, prevalence), flag_rate=flag_rate)

    made = RuleFile(
        format=FORMAT,
        scorer=choice.rows.scorer,
        policy=choice.policy,
        profiles=dict(_profiles(choice.rows, amounts.features if amounts else ()))
        | (fit.profiles() if fit else {subject.score: profile_of_scores(curve)}),
        prevalence=min(choice.prevalence or own_prevalence, 1 - 1e-16) or None,
        sampled=Sampled(own_prevalence, scores(None)) if choice.prevalence else None,
        amounts=amounts if curve.has_both_classes and not choice.policy.ranks_by_gain else None,
        cluster=subject.cluster if curve.clusters else None,
        labels=Labels.of(subject),
        counts=subject.counts,
        weights=subject.weights,
        goal=words if choice.prevalence is None else f"{words}, at a prevalence of {choice.prevalence:g}",
        promises=(*promises, *_of_segments(choice)),
        expected=expected,
        scores=scores(choice.prevalence),
        made=date.today(),
        auc=Area(round(choice.auc.value, 4), round((choice.auc.high - choice.auc.low) / 2, 4))
        if curve.has_both_classes
        else None,
        command=_command(choice),
    )
    return _counting_unscored(made, outcome, curve)


def action_rule_file(choice: "UpliftChoice") -> RuleFile:
    """The rule of an experiment. It promises the gain of each action, unless the treatment was not random."""
    rows, subject, gain, here = choice.rows, choice.rows.sample.subject, choice.expected, choice.here
    is_promised = gain is not None and here.flagged > 0
    of_scores = choice.fit.profiles if choice.fit else {subject.score: profile_of_scores(rows.curve)}
    return RuleFile(
        format=FORMAT,
        scorer=rows.scorer,
        policy=choice.policy,
        profiles=dict(_profiles(rows, choice.policy.features)) | of_scores,
        prevalence=None,
        cluster=subject.cluster if rows.curve.clusters else None,
        labels=Labels.of(subject),
        counts=subject.counts,
        weights=subject.weights,
        goal=choice.recipe.description,
        promises=(Promise("gain", ">=", gain.low / here.flagged, None, here.flagged),) if gain and is_promised else (),
        expected={"gain": gain.value / here.flagged, "precision": here.rate_controls} if gain and is_promised else {},
        scores=replace(summarise(rows.curve, None), flag_rate=here.flagged / here.rows),
        made=date.today(),
        command=_command(choice),
        action=choice.values,
    )


def _command(choice: "Choice | UpliftChoice") -> str:
    """The command that would make the same choice on another file."""
    subject = choice.curve.subject
    words = ["cutwise", "fit" if choice.fit else "choose", "FILE", "--label", subject.label]
    words += ["--positive", str(subject.classes.positive)]
    if choice.fit:
        words += [word for name in choice.fit.model.inputs for word in ("--feature", name)]
        arguments = choice.fit.arguments
        words += ["--points"] if arguments["points"] else ["--curved"] * (arguments["curved"] and not subject.treated)
        words += [
            f"--{name.replace('_', '-')}={arguments[name]}"
            for name in ("max_points", "max_features")
            if arguments[name]
        ]
        words += [f"--scale={name}={exactly(each)}" for name, each in (arguments["scale"] or {}).items()]
    else:
        words += ["--score", subject.score, *["--lower-is-positive"] * subject.lower_is_positive]
    lists = {"levels": subject.levels, "missing": tuple(map(exactly, subject.codes))}
    lists |= {"time": subject.timing.columns, "horizon": (exactly(subject.timing.horizon),)} if subject.timing else {}
    words += [f"--{name}={','.join(each)}" for name, each in lists.items() if each]
    words += [
        word
        for name in ("counts", "weights", "treated")
        if getattr(subject, name) is not None
        for word in (f"--{name}", getattr(subject, name))
    ]
    return shlex.join([*words, *choice.recipe.as_options()])


def _judged(outcome: Outcome, metric: str) -> Confusion:
    """The counts from which a check works out a share. Reviews do not help the figures of the rule's own decisions."""
    return outcome.counts_for(metric) if metric in ("flag_rate", "precision", "npv") else outcome.resolved


def _profiles(rows: AnyRows, features: Sequence[Effect]) -> Iterator[tuple[str, Profile]]:
    """The profiles of the amounts among these features, and of any segments that the policy tells apart."""
    if not isinstance(rows, LoadedRows):
        return
    for name in (each.column for each in features if isinstance(each, Slope)):
        values = np.sort(
            without_codes(rows.backend, rows.backend.number(name, lenient=True), rows.sample.subject.codes)
        )
        mean = float(f"{np.nanmean(values):.4g}")
        yield name, Profile(round(float(np.isnan(values).mean()), 4), usual=Usual.of(values), mean=mean)
    if (segments := rows.segments).column:
        yield segments.column, Profile(round(float(np.mean(segments.codes == len(segments.levels) - 1)), 4))


def _counting_unscored(rule: RuleFile, outcome: Outcome, curve: Curve) -> RuleFile:
    """Rows without a score were left out of the choice, but a check counts them as not flagged. So must the record."""
    at, every = outcome.resolved, curve.with_unscored(outcome.resolved)
    if rule.scorer.adds_scores or every == at:
        return rule
    expected = dict(rule.expected)
    for name, value in rule.expected.items():
        cells = next((np.array(each.cells) for each in rule.promises if each.metric == name and each.cells), None)
        if cells is not None:
            expected[name] = (value or 0) + per_row(cells, every) - per_row(cells, at)
        elif value is not None and name.endswith("_rate"):
            expected[name] = value * at.total / every.total
        elif value is not None:
            expected[name] = METRICS[name](curve.with_unscored(_judged(outcome, name)))

    def moved(promise: Promise) -> Promise:
        if promise.cases is None:  # A guarantee already counts them.
            return promise
        before, after = rule.expected[promise.metric] or 0, expected[promise.metric] or 0
        if not promise.is_share:
            return replace(promise, bound=promise.bound + after - before)
        ratio = after / before if before else 1
        return replace(promise, bound=min(promise.bound * ratio, 1), then=promise.then and min(promise.then * ratio, 1))

    prevalence = rule.prevalence if rule.sampled else min(every.positives / every.total, 1 - 1e-16) or None
    return replace(rule, expected=expected, promises=tuple(map(moved, rule.promises)), prevalence=prevalence)


def _promises(choice: "Choice") -> Iterator[Promise]:
    """The shares that the user cared about: the limits and the goal, or else sensitivity and specificity.

    A plain floor is not promised as it stands: it fails in the population about half of the time, though nothing has
    changed. Nor is a figure worked out for another prevalence, as there is no telling which one later rows will have.
    """
    limits = [as_floor(limit) or limit for limit in choice.limits]
    floors = [each for each in limits if as_floor(each)] if (choice.confidence or 0) >= 1 - RISK else []
    yield from (Promise(each.metric.name, ">=", each.bound, each.bound) for each in floors)

    wanted: dict[tuple[str, bool], float | None] = {}
    checkable = set(PROPORTIONS if choice.prevalence is None else ("sensitivity", "specificity"))
    checkable -= {"accuracy"} if choice.policy.reviews else set()
    if not any(as_floor(each) and each.metric.name in checkable for each in limits) and not floors:
        wanted = {("sensitivity", True): None, ("specificity", True): None}
    if isinstance(choice.goal, Best):
        wanted |= {(name, True): None for name in _SHARES_BEHIND.get(choice.goal.name, ())}
    for each in limits:
        is_count = each.metric.name == "flagged"
        wanted["flag_rate" if is_count else each.metric.name, each.is_floor] = None if is_count else each.bound
    guaranteed = {each.metric.name for each in floors}
    for (name, is_floor), asked in wanted.items():
        if name in checkable - guaranteed:
            yield from _promised(name, is_floor, asked, choice.here, choice.expected)
    if choice.policy.reviews and choice.prevalence is None:
        yield from _reviews_promised(choice.here, choice.best_estimate)


def _promised(
    name: str, is_floor: bool, asked: float | None, here: Outcome, expected: Outcome | None
) -> Iterator[Promise]:
    """The end of a share's interval, if it has one."""
    decided, counts = here.decided, expected.counts_for(name) if expected else None
    assert decided is not None
    cutoff = decided.rule_out if name in MISSES else decided.rule_in
    interval = rate_intervals(decided.curve, cutoff, prevalence=here.confusion.prevalence, expected=counts).get(name)
    if interval and (cases := Inference(decided.curve).sizes(cutoff, counts)[name]):
        bound = np.floor(interval.low * 1e4) if is_floor else np.ceil(interval.high * 1e4)
        yield Promise(name, ">=" if is_floor else "<=", float(bound / 1e4), asked, float(cases))


def _reviews_promised(here: Outcome, expected: Outcome) -> Iterator[Promise]:
    assert here.decided is not None
    share, cases = expected.reviewed.flag_rate, Inference(here.decided.curve).sizes(here.decided.rule_in)["flag_rate"]
    if share and cases:
        yield Promise("review_rate", "<=", round(float(wilson(share, cases, z_for(0.95))[1]), 4), None, float(cases))


def _money_promised(amounts: Amounts, mean: float, here: Outcome, expected: Confusion) -> Promise:
    (cells, within_variance), cases = here.money_by_outcome, here.money_cases
    bound = mean - amounts.sign * z_for(0.95) * math.sqrt((spread(cells, expected) + within_variance) / cases)
    operator: Literal["<=", ">="] = "<=" if amounts.kind == "cost" else ">="
    return Promise(amounts.kind, operator, bound, None, cases, tuple(cells.tolist()), within_variance)


def _of_segments(choice: "Choice") -> Iterator[Promise]:
    """An even figure is promised in each of the largest segments."""
    gap = choice.gap
    if gap is None or (gap.metric == "flag_rate" and choice.prevalence):
        return
    evened = [each for each in choice.own_segments if each.name in gap.segments and each.name != BLANK]
    for segment in sorted(evened, key=lambda each: -each.confusion.total)[:MOST_SEGMENTS_PROMISED]:
        then = float(METRICS[gap.metric](segment.counts_for(gap.metric)))
        yield from (
            replace(each, segment=segment.name, then=then) for each in _promised(gap.metric, True, None, segment, None)
        )
