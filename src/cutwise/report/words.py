"""Phrases that several sections and figures share."""

import math
from collections.abc import Callable
from dataclasses import replace

from cutwise.core.curve import Curve
from cutwise.core.text import UNDEFINED, amount, counted, exactly, percent, printable
from cutwise.stats.interval import Interval
from cutwise.study import Choice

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


def rounded_outward(interval: Interval) -> Interval:
    """A cut-off's interval with its ends to two figures of the distance between them."""
    width = interval.high - interval.low
    if not 1e-290 < width < math.inf:
        return interval
    nearest = min(each for each in (width, abs(interval.low), abs(interval.high)) if each > width / 1e4)
    power = math.floor(math.log10(nearest)) - 1
    low, high = (round(end / 10.0**power, 6) for end in (interval.low, interval.high))
    return replace(interval, low=float(f"{math.floor(low)}e{power}"), high=float(f"{math.ceil(high)}e{power}"))


def cutoff_range(interval: Interval) -> str:
    ends = rounded_outward(interval)
    return f"{exactly(ends.low)} to {exactly(ends.high)}"


def headline(choice: Choice) -> str:
    score = brief(choice.curve.subject.score)
    if choice.cutoff is None:
        return f"Flag nobody on {score} for {outcome(choice.curve)}"
    return f"Flag rows with {score} {condition(choice)} to find {outcome(choice.curve)}"


def finding(choice: Choice) -> str:
    at, sought = choice.confusion.restated, outcome(choice.curve)
    this = f"In {choice.population}, this" if choice.population else "This"
    if choice.cutoff is None:
        return f"{this} misses all {amount(at.positives)} with {sought}, and raises no false alarms."
    return (
        f"{this} finds {amount(at.tp)} of the {amount(at.positives)} with {sought} ({percent(at.sensitivity)}), "
        f"at {counted(at.fp, 'false alarm')} among the other {amount(at.negatives)} ({percent(at.fpr)})."
    )


def capitalised(text: str) -> str:
    return text[:1].upper() + text[1:]


def for_population(choice: Choice) -> str:
    """A sentence to add to a table's lead, if its counts are not those of the rows themselves."""
    return f" The counts are for {choice.population}." if choice.population else ""
