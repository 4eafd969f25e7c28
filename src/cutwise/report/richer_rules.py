"""The report of a rule that is more than one cut-off on a curve, which is set beside the best single cut-off."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from cutwise.core.metrics import METRICS, Metric
from cutwise.core.text import amount, counted, exactly, percent
from cutwise.report import answers, backtest, fit, glossary, other_rows, paper, probabilities, rule_parts, words
from cutwise.report.blocks import (
    Block,
    Calculator,
    Column,
    Figure,
    Kind,
    Outcomes,
    Report,
    Row,
    Section,
    Sentence,
    Shown,
    Table,
    TwoHandles,
)
from cutwise.report.closing import SAID_FIRST, closing, warnings, with_code
from cutwise.rule.outcome import Outcome
from cutwise.rule.policies import Cutoff, ExpectedGain, PerSegment, SegmentZones, Zones
from cutwise.stats.interval import Interval
from cutwise.study import Choice

SHORT_HEADINGS = {"new data": "new", "one cut-off": "single"}
STAGES = {"here": "in this file", "expected": "new data", "test": "test rows"}


def report(choice: Choice) -> Report:
    curve = choice.curve
    preparation = curve.subject.notes
    goal = choice.recipe.description
    headline = _headline(choice)
    first = with_code(choice.notes, *SAID_FIRST)
    lead = " ".join([*_examples(choice), *_finding(choice)])
    worth = list(_worth(choice))
    opening = [*first, f"{headline}.", lead, f"Goal: {goal}.", *(each.text for each in worth)]
    opening += fit.what_it_rests_on(choice.fit) if choice.fit else ()
    is_single = choice.single is choice
    parts = [
        Section("The decision", list(map(Sentence, opening)), shown="brief"),
        answers.provisos(choice),
        Section("The rows in each zone", _zones_at_a_glance(choice), shown="full"),
        Section("What to expect" if is_single else "Is this rule better than one cut-off?", worth, shown="full"),
        warnings(choice.notes, preparation),
        *fit.card_of(choice),
        Section("", [TwoHandles(choice)] if isinstance(choice.policy, Zones) else (), shown="full"),
        Section("", [Calculator(choice)] if isinstance(choice.policy, ExpectedGain) else (), shown="full"),
        Section("The rule in figures" if is_single else "The rule beside one cut-off", _figures(choice)),
        *rule_parts.sections(choice),
        *other_rows.sections(choice),
        *([backtest.section(choice.backtest)] if choice.backtest else ()),
        Section("The scores", [*map(Sentence, words.parts_of_the_curve(choice)), Figure("roc", choice)]),
        *(probabilities.sections(choice) if choice.with_calibration else ()),
        *fit.after_the_rule(choice),
        *closing(choice.notes, preparation, terms=glossary.of_choice(choice), methods=paper.of_choice(choice)),
    ]
    return Report(
        f"Decision report \N{MIDDLE DOT} {counted(curve.subject.rows, 'row')}",
        headline,
        " ".join([*first, lead]),
        parts,
        main_table="beside",
        caption=f"Goal: {goal}.",
        goal=goal,
    )


def _headline(choice: Choice) -> str:
    policy = choice.policy
    score = words.brief(choice.curve.subject.score)
    sought = words.outcome(choice.curve)
    if isinstance(policy, Cutoff):
        return f"Flag {choice.condition}, to find {sought}"
    if isinstance(policy, Zones):
        return _zones_headline(choice, score, sought)
    own = f"its own {'grey zone' if policy.reviews else 'cut-off'} on {score}"
    if isinstance(policy, PerSegment | SegmentZones):
        return f"To find {sought}, give each {words.brief(choice.recipe.per)} {own}"
    columns = " and ".join(words.brief(each.column) for each in policy.features)
    return f"To find {sought}, give each row {own}, which depends on the row's {columns}"


def _zones_headline(choice: Choice, score: str, sought: str) -> str:
    ranges = rule_parts.score_ranges(choice)
    rule_out, rule_in = choice.cutoffs.values()
    if choice.recipe.sides and rule_out is not None and rule_in is not None:
        return f"Rule out {sought} when {score} is {ranges['no']}. Rule it in when {score} is {ranges['yes']}"
    flagged = "nobody" if rule_in is None else f"rows whose {score} is {ranges['yes']}"
    reviewed = "nobody" if rule_out == rule_in else f"rows whose {score} is {ranges['review']}"
    return f"To find {sought}, flag {flagged}. Review {reviewed}"


def _examples(choice: Choice) -> Iterator[str]:
    """The cut-offs at two amounts, or in the segments with the lowest and the highest cut-off."""
    if (found := choice.boundary) and len(known := np.flatnonzero(~np.isnan(found.flagged))) > 1:
        small, large = (
            f"about {found.flagged[at]:.3g} when {words.brief(found.column)} is {amount(found.amounts[at])}"
            for at in known[[0, -1]]
        )
        yield f"The cut-off for flagging is {small}, and {large}."
    if isinstance(choice.policy, PerSegment):
        cutoffs = sorted((cutoff, name) for name, cutoff in choice.cutoffs.items() if cutoff is not None)
        if cutoffs and cutoffs[0][0] < cutoffs[-1][0]:
            low, high = (f"{exactly(cutoff)} for {words.brief(name)}" for cutoff, name in (cutoffs[0], cutoffs[-1]))
            yield f"The cut-offs run from {low} to {high}."


def _finding(choice: Choice) -> Iterator[str]:
    here = choice.here
    at = here.confusion.restated
    reviewed = here.reviewed.restated
    where = f"At a prevalence of {100 * choice.prevalence:g}%" if choice.prevalence else "In this file"
    flags = "flags (rules in)" if choice.recipe.sides else "flags"
    yield f"{where}, the rule {flags} {amount(at.flagged)} of {counted(at.total, 'row')}."
    yield (
        f"The flags find {amount(at.tp)} of the {amount(at.positives)} positives ({percent(at.sensitivity)}), with "
        f"{counted(at.fp, 'false alarm')}."
    )
    if reviewed.flagged:
        yield (
            f"The grey zone sends {counted(reviewed.flagged, 'row')} ({percent(reviewed.flag_rate)}) to review; their "
            f"risk is {percent(reviewed.precision)}."
        )
    if choice.policy.reviews:
        yield (
            f"The rule misses {counted(here.passed.restated.fn, 'positive')}, so {percent(here.passed.sensitivity)} of "
            "the positives are flagged or reviewed."
        )
    if choice.amounts:
        yield f"The total {choice.amounts.kind} is {amount(here.money)}."


def _zones_at_a_glance(choice: Choice) -> Iterator[Outcomes]:
    ranges = rule_parts.score_ranges(choice) if isinstance(choice.policy, Zones) else {}
    parts = []
    for zone in choice.zones[:: -choice.curve.subject.sign]:
        rows = zone.positives + zone.negatives
        facts = [f"{words.brief(choice.curve.subject.score)}: {ranges[zone.decision]}."] if ranges else []
        if rows:
            facts.append(
                f"Risk {percent(zone.positives / rows)}: {amount(zone.positives)} of these rows have "
                f"{words.outcome(choice.curve)}."
            )
        parts.append((zone.decision, rows, glossary.ZONE_NAMES[zone.decision], " ".join(facts)))
    if parts:
        yield Outcomes(parts)


def _worth(choice: Choice) -> Iterator[Sentence]:
    single = choice.single
    own, other = (each.best_estimate for each in (choice, single))
    where = f"On {counted(choice.confusion.total, 'new row')}, expect" if choice.expected else "This file gives"
    one_cutoff = f"{_rival(choice).capitalize()} for all rows ({exactly(single.cutoff)})"
    if gap := choice.gap:
        yield Sentence(
            f"In this file, the gap in {METRICS[gap.metric].title} between segments is {100 * gap.here:.1f} points. "
            f"With one cut-off, the gap is {100 * gap.single:.1f} points. On new rows, expect a gap of about "
            f"{100 * gap.expected:.1f} points, partly by chance."
        )
    if single is choice:
        yield from [Sentence(f"{where} {choice.show(choice.figure(own))}.")] if choice.expected else []
    elif choice.policy.reviews and not choice.amounts:
        errors, of_single = (round(each.resolved.restated.fp + each.resolved.restated.fn) for each in (own, other))
        reviews = round(own.reviewed.restated.flagged)
        yield Sentence(
            f"{where} about {counted(errors, 'error')} (misses and false alarms) and {counted(reviews, 'review')}. "
            f"{one_cutoff} would make about {counted(of_single, 'error')}, with no reviews."
        )
    else:
        shown = amount if choice.amounts else choice.recipe.baseline_metric.show
        yield from [_verdict(choice, choice.advantage)] if choice.advantage else []
        yield Sentence(
            f"{where} {choice.show(choice.figure(own))}. {one_cutoff} would give {shown(choice.figure(other))}."
        )
        if choice.amounts and choice.policy.reviews and not choice.advantage:
            gain = choice.amounts.sign * (choice.figure(own) - choice.figure(other))
            yield Sentence(
                f"The grey zone is {'better' if gain >= 0 else 'worse'} by {amount(abs(gain))}, if every review gives "
                "the right answer.",
                is_bad=gain < 0,
            )


def _rival(choice: Choice) -> str:
    """What the rule is compared with. A given cut-off is itself one cut-off."""
    return "the optimal cut-off" if isinstance(choice.policy, Cutoff) else "one cut-off"


def _verdict(choice: Choice, gain: Interval) -> Sentence:
    """Whether the rule is worth having in place of one cut-off, and by how much."""
    metric = choice.recipe.baseline_metric
    shown: Callable[[float], str] = amount if choice.amounts else metric.show
    unit = "" if choice.amounts else f" in {metric.title}"
    if metric.scale == "share":
        shown = _in_points
        meaning = " (the mean of sensitivity and specificity)" if metric.name == "balanced_accuracy" else ""
        unit = f" points of {metric.title}{meaning}"

    def expected(verb: str, value: float, low: float, high: float) -> str:
        return f"it is expected to {verb} {shown(value)}{unit}, with a 95% interval of {shown(low)} to {shown(high)}."

    rival = _rival(choice)
    is_cost = choice.amounts is not None and choice.amounts.kind == "cost"
    better = expected("save" if is_cost else "gain", gain.value, gain.low, gain.high)
    worse = expected("lose", -gain.value, -gain.high, -gain.low)
    if gain.low > 0:
        return Sentence(f"This rule is better than {rival}: {better}")
    if gain.high < 0 and choice.gap:
        return Sentence(f"The narrower gap has a price. Compared with {rival}, {worse}")
    if gain.high < 0:
        return Sentence(f"This rule is worse than {rival}: {worse}", is_bad=True)
    return Sentence(
        f"This rule is not clearly better than {rival}: {better if gain.value >= 0 else worse} The difference "
        f"could be chance{'' if isinstance(choice.policy, Cutoff) else ', and one cut-off is simpler to run'}.",
        is_bad=True,
    )


def _in_points(share: float) -> str:
    return f"{100 * share:z.1f}"


def _figures(choice: Choice) -> Iterator[Block]:
    yield _beside(choice)
    if choice.expected:
        order = "" if choice.single is choice else " The table gives it first for the rule, and then for one cut-off."
        yield Sentence(f"{words.NEW_DATA}{order}", "aside", shown="brief")
    if choice.policy.reviews:
        yield Sentence(
            '"With reviews" counts a positive that goes to review as found, and a minimum sensitivity applies to that '
            "figure. Specificity and precision count only the flagged rows.",
            "aside",
        )
    if choice.fit and not choice.recipe.amount_columns:
        yield Sentence(
            "The counts are cross-validated, so the saved rule makes slightly different errors on this file.",
            "aside",
            shown="brief",
        )


def _stages(choice: Choice) -> dict[str, dict[str, Outcome]]:
    """The outcomes of the rule and of any single cut-off beside it: "here", "expected" and on the "test" rows."""
    test, single = choice.on_test, choice.single
    sides = {"plan": (choice.here, choice.expected, test)}
    if single is not choice:
        sides["single"] = single.here, single.expected, test and test.single
    stages = ("here", "expected", "test")
    return {
        side: {stage: each for stage, each in zip(stages, found, strict=True) if each} for side, found in sides.items()
    }


def _beside(choice: Choice) -> Table:
    columns, outcomes = [Column("figure", "")], []
    for side, stages in _stages(choice).items():
        for stage, outcome in stages.items():
            title = "rule" if side == "plan" else "one cut-off"
            name = STAGES[stage]
            heading = title if stage == "here" else name
            shown: Shown = "full" if stage == "test" else "everywhere"
            columns.append(
                Column(
                    f"{side}_{stage}",
                    heading,
                    None,
                    spelt_out=f"{title}, {name}",
                    shown=shown,
                    is_answer=stage == ("expected" if choice.expected else "here"),
                    short=SHORT_HEADINGS.get(heading, heading),
                )
            )
            outcomes.append(outcome)
    columns.insert(2, Column("", "95% interval", None, interval="bounds", spelt_out="rule, 95% interval"))

    def row(title: str, kind: Kind, figure: Callable[[Outcome], Any], interval: Interval | None = None) -> Row:
        here, *others = map(figure, outcomes)
        return Row([title, here, interval or "", *others], kind=kind)

    def of_metric(metric: Metric) -> Row:
        return row(metric.title, metric.scale, lambda each: metric(each.confusion), choice.intervals.get(metric.name))

    amounts, reviews = choice.amounts, choice.policy.reviews
    rows = [row(amounts.kind, "count", lambda each: each.money, choice.money_interval)] if amounts else []
    rows.append(row("flagged", "count", lambda each: each.restated.flagged))
    rows += [row("reviewed", "count", lambda each: each.reviewed.restated.flagged)] if reviews else []
    rows.append(row("missed", "count", lambda each: each.passed.restated.fn))
    rows.append(row("false alarms", "count", lambda each: each.restated.fp))
    metrics = [METRICS[name] for name in ("sensitivity", "specificity", "precision")]
    if reviews:
        rows.append(row("sensitivity, with reviews", "share", lambda each: each.passed.sensitivity))
        rows.append(
            row("sensitivity, flags only", "share", lambda each: each.sensitivity, choice.intervals.get("sensitivity"))
        )
    others = [] if amounts or reviews else [choice.recipe.baseline_metric]
    rows += map(of_metric, dict.fromkeys([*metrics[reviews:], *others]))
    return Table("beside", columns, rows, caption=f"The rule for {words.outcome(choice.curve)}")


def metrics(choice: Choice) -> dict[str, Any]:
    found: dict[str, Any] = {"rows": choice.curve.subject.rows, "auc": choice.curve.auc}
    for side, stages in _stages(choice).items():
        for stage, outcome in stages.items():
            prefix = "".join(f"{word}_" for word in (side, stage) if word not in ("plan", "here"))
            figures = {
                name: getattr(outcome, name) for name in ("sensitivity", "specificity", "precision", "flagged", "money")
            }
            figures["reviewed"] = outcome.reviewed.flagged
            if outcome.reviewed.flagged:
                figures["sensitivity_with_perfect_reviews"] = outcome.passed.sensitivity
            found |= {prefix + name: figure for name, figure in figures.items()}
    return found
