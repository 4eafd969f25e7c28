"""Phrases that several sections and figures share."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace

from cutwise.core.curve import Curve
from cutwise.core.goals import Payoff
from cutwise.core.metrics import Metric
from cutwise.core.text import UNDEFINED, amount, as_level, counted, percent, printable
from cutwise.rule.policies import Cutoff
from cutwise.stats.interval import Interval
from cutwise.stats.location import NearlyAsGood
from cutwise.study import Choice

REVIEWS_FIND = "In these figures, a positive that goes to review counts as found."
NEW_DATA = '"New data" is what to expect on rows that played no part in the choice.'
NPV_AND_RATIOS = (
    "NPV is the share of the unflagged rows that are negative. The likelihood ratios say what a flag (LR+) and no flag "
    "(LR-) multiply a row's odds of being positive by."
)
SIGNS = {">=": "\N{GREATER-THAN OR EQUAL TO}", "<=": "\N{LESS-THAN OR EQUAL TO}"}


def brief(text: object, most: int = 60) -> str:
    """Users' text, cut in the middle if it is long, since long names tend to differ at their ends."""
    whole, tail = printable(text), (most - 1) // 3
    return whole if len(whole) <= most else f"{whole[: most - 1 - tail]}…{whole[len(whole) - tail :]}"


def outcome(curve: Curve) -> str:
    return f"{brief(curve.subject.label)} = {brief(curve.subject.classes.positive)}{brief(curve.subject.within)}"


def condition(choice: Choice) -> str:
    return (
        "nobody"
        if choice.cutoff is None
        else f"{SIGNS[choice.operator]} {as_level(choice.cutoff, choice.curve.subject.levels)}"
    )


def with_interval(interval: Interval | None, show: Callable[[float], str]) -> str:
    if interval is None:
        return UNDEFINED
    return f"{show(interval.value)} ({show(interval.low)} to {show(interval.high)})"


def p_value(p: float | None) -> str:
    return "no test" if p is None else "p < 0.001" if p < 0.001 else f"p = {p:.3f}"


def rounded_outward(interval: Interval) -> Interval:
    """A cut-off's interval with its ends to two figures of the distance between them."""
    width = interval.high - interval.low
    if not 1e-290 < width < math.inf:
        return interval
    nearest = min(each for each in (width, abs(interval.low), abs(interval.high)) if each > width / 1e4)
    power = math.floor(math.log10(nearest)) - 1
    low, high = (round(end / 10.0**power, 6) for end in (interval.low, interval.high))
    return replace(interval, low=float(f"{math.floor(low)}e{power}"), high=float(f"{math.ceil(high)}e{power}"))


def cutoff_interval(choice: Choice) -> Interval:
    """The cut-off's interval as it is shown, with both its ends inside it.

    The score at one end would flag more rows than any cut-off in it. On a whole scale, the next number takes its place.
    """
    interval, curve = choice.interval, choice.curve
    assert interval is not None
    if (curve.outline.low % 1).any() or interval.high - interval.low > 1000:
        return rounded_outward(interval)
    if curve.subject.lower_is_positive:
        return replace(
            interval,
            low=math.ceil(interval.low),
            high=max(math.ceil(interval.high) - 1, -math.inf if choice.cutoff is None else choice.cutoff),
        )
    return replace(
        interval,
        low=min(math.floor(interval.low) + 1, math.inf if choice.cutoff is None else choice.cutoff),
        high=math.floor(interval.high),
    )


def cutoff_range(choice: Choice, ends: Interval | NearlyAsGood | None = None) -> str:
    """That interval in words, or some other `ends`."""
    ends, levels = ends or cutoff_interval(choice), choice.curve.subject.levels
    return f"{as_level(ends.low, levels)} to {as_level(ends.high, levels)}"


def in_both_vocabularies(metric: Metric) -> str:
    return {"precision": "precision (PPV)", "sensitivity": "sensitivity (recall)"}.get(metric.name, metric.title)


def chosen(choice: Choice) -> str:
    return f"the chosen cut-off ({condition(choice)})" if isinstance(choice.policy, Cutoff) else "the rule"


def is_worse_than_chance(choice: Choice) -> bool:
    return bool(choice.confusion.youden < 0)


def headline(choice: Choice) -> str:
    score = brief(choice.curve.subject.score)
    if choice.cutoff is None:
        return f"Flag nobody on {score} for {outcome(choice.curve)}"
    if is_worse_than_chance(choice):
        return f"Do not use {score} {condition(choice)}: it finds {outcome(choice.curve)} worse than chance"
    return f"Flag rows with {score} {condition(choice)} to find {outcome(choice.curve)}"


def count_and_money(choice: Choice) -> str:
    at, goal = choice.confusion.restated, choice.goal
    flagged = f"In all, the rule flags {amount(at.flagged)} of {counted(at.total, 'row')} ({percent(at.flag_rate)})"
    money = f", for a total {goal.name} of {amount(goal.metric(at))}" if isinstance(goal, Payoff) else ""
    is_estimated = choice.curve.followed and round(at.tp + at.fp) != round(at.flagged)
    return (
        f"{flagged}{money}.{' That is a real count, so the two estimates need not add up to it.' * bool(is_estimated)}"
    )


def finding(choice: Choice) -> str:
    at, sought = choice.confusion.restated, outcome(choice.curve)
    this = f"In {choice.population}, the rule" if choice.population else "The rule"
    found = f"misses all {amount(at.positives)} with {sought}, and raises no false alarms"
    if choice.cutoff is not None:
        found = (
            f"finds {'an estimated ' * bool(choice.curve.followed)}{amount(at.tp)} of the {amount(at.positives)} with "
            f"{sought} ({percent(at.sensitivity)}), "
            f"and wrongly flags {amount(at.fp)} of the other {amount(at.negatives)} ({percent(at.fpr)})"
        )
    return f"{this} {found}. {count_and_money(choice)}"


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def for_population(choice: Choice) -> str:
    """A sentence to add to a table's lead, if its counts are not those of the rows themselves."""
    return f" The counts are for {choice.population}." if choice.population else ""


def gini_and_ks(curve: Curve) -> str:
    return (
        f"The Gini coefficient, which is twice the AUC less 1, is {curve.gini:z.3f}. The Kolmogorov-Smirnov statistic "
        f"(KS), which is the ROC curve's greatest distance from the diagonal, is {curve.ks:.3f}."
    )


def parts_of_the_curve(choice: Choice) -> Iterator[str]:
    for floor, point in choice.roc_points.items():
        other = "specificity" if floor.metric.name == "sensitivity" else "sensitivity"
        yield (
            f"At exactly {100 * floor.bound:g}% {floor.metric.name}, the ROC curve's {other} is "
            f"{with_interval(point, percent)}. Papers often report that figure. Its interval allows for the cut-off "
            "being estimated, whereas the table's interval is for the chosen cut-off."
        )
    if part := choice.partial:
        raw = with_interval(part.interval, "{:.4f}".format)
        standard = with_interval(part.mcclish_interval, "{:.3f}".format)
        yield (
            f"The partial AUC over {part.over} {part.low:g} to {part.high:g} is {raw}. On McClish's scale, where 0.5 "
            f"is chance and 1 is perfect, it is {standard}."
        )
