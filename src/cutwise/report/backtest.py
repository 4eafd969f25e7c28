"""The report of a backtest, whose section is also in that of its study."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from operator import attrgetter
from typing import Any

from cutwise.core.goals import Payoff
from cutwise.core.metrics import METRICS, Confusion
from cutwise.core.text import amount, counted, exactly, listed, percent
from cutwise.report.blocks import Block, Cell, Column, Figure, Report, Row, Section, Sentence, Table, Timeline, lead_in
from cutwise.report.closing import closing
from cutwise.report.glossary import defined
from cutwise.study import Backtest
from cutwise.study.backtest import Trial

RATES = {"sensitivity": "sens", "specificity": "spec"}


def report(backtest: Backtest) -> Report:
    headline = verdict(backtest).text
    sections = [
        Section("Each period", _blocks(backtest, opening="brief")),
        *closing((), terms=defined(["backtest", "precision"])),
    ]
    return Report("Backtest", headline, _summary(backtest), sections, main_table="backtest")


def section(backtest: Backtest) -> Section:
    return Section(f"Over time, by {backtest.column}", _blocks(backtest, opening="everywhere"))


def _pooled(backtest: Backtest, metric: str) -> tuple[float | None, float | None]:
    """A rate over all trials, and what was expected of it."""
    size = {"sensitivity": "positives", "specificity": "negatives"}[metric]
    trials = [(getattr(each.confusion, size), each) for each in backtest.trials if getattr(each.confusion, size)]

    def mean(counts: Callable[[Trial], Confusion]) -> float | None:
        total = sum(rows for rows, _ in trials)
        return sum(rows * METRICS[metric](counts(each)) for rows, each in trials) / total if total else None

    return mean(lambda each: each.confusion), mean(lambda each: each.expected.confusion)


def verdict(backtest: Backtest) -> Sentence:
    trials, periods = backtest.trials, counted(len(backtest.trials), "period")
    bad = [f"{each.period} ({' and '.join(each.shortfalls)})" for each in trials if each.shortfalls]
    said = [
        f"In a backtest, the rule fell short in {len(bad)} of {periods}: {', '.join(bad)}."
        if bad
        else f"In a backtest, the rule did about as expected in {'its' if len(trials) == 1 else 'all'} {periods}."
    ]
    for limit, count in Counter(limit for each in trials for limit in each.missed).items():
        said.append(f"The limit {limit} was missed in {count} of {periods}.")
    return Sentence(" ".join(said), is_bad=any(each.verdict != "fine" for each in trials))


def _summary(backtest: Backtest) -> str:
    cutoffs = sorted(each.cutoff for each in backtest.trials if each.cutoff is not None)
    moved = " The cut-off always flagged nobody." if _has_one_cutoff(backtest) else ""
    if cutoffs and _has_one_cutoff(backtest):
        low, high = exactly(cutoffs[0]), exactly(cutoffs[-1])
        moved = f" The cut-off stayed at {low}." if low == high else f" The cut-off ran from {low} to {high}."
    rates = (
        f"{name} was {percent(got)} ({percent(hoped)} expected)"
        for name in RATES
        for got, hoped in [_pooled(backtest, name)]
    )
    how = "fitted and chosen" if backtest.refitted else "chosen"
    return (
        f"For each period, the rule was {how} on the earlier periods only.{moved} "
        f"Over all the periods, {' and '.join(rates)}.{_money(backtest)}"
    )


def _has_one_cutoff(backtest: Backtest) -> bool:
    return all(list(each.cutoffs) == ["cutoff"] for each in backtest.trials)


def _money(backtest: Backtest) -> str:
    outcomes = [each.outcome for each in backtest.trials]
    if not (isinstance(backtest.goal, Payoff) and any(each.single for each in outcomes)):
        return ""
    own, single = sum(each.money or 0 for each in outcomes), sum((each.single or each).money or 0 for each in outcomes)
    return f" The total {backtest.goal.name} was {amount(own)}, against {amount(single)} with one cut-off."


def _blocks(backtest: Backtest, opening: Any) -> Iterator[Block]:
    yield Sentence(f"{verdict(backtest).text} {_summary(backtest)}", shown=opening)
    yield lead_in(
        'A period is "bad" if a figure was worse than expected by more than chance explains, "missed" if the rule did '
        'not meet one of your limits, and otherwise "fine".'
    )
    payoff = backtest.goal if isinstance(backtest.goal, Payoff) else None
    reviews = any(each.outcome.reviewed.flagged for each in backtest.trials)
    columns = [
        Column("period", backtest.column),
        Column("verdict", "verdict", is_answer=True),
        Column("past_rows", "earlier rows", "count", shown="full"),
        Column("rows", "rows", "count", shown="full" if reviews else "everywhere"),
        Column("cutoff", "cut-off", "cutoff", shown="everywhere" if _has_one_cutoff(backtest) else "nowhere"),
        Column("flag_rate", "flagged", "share"),
        Column("review_rate", "reviewed", "share", shown="everywhere" if reviews else "nowhere"),
    ]
    for name, short in RATES.items():
        columns += [
            Column(name, short, "share", spelt_out=name, is_answer=True),
            Column(
                f"expected_{name}", "expected", "share", short="expect", spelt_out=f"expected {name}", is_answer=True
            ),
        ]
    columns.append(Column("precision", "precision", "share", shown="full" if payoff else "everywhere"))
    columns += [Column(payoff.name, payoff.name, "count", is_answer=True)] if payoff else []
    rows = [
        Row(_cells(each, payoff), marked=bool(each.shortfalls), is_bad=each.verdict != "fine")
        for each in backtest.trials
    ]
    yield Table("backtest", columns, rows)
    if backtest.skipped:
        yield Sentence(
            "These periods were not tried, because they have no labels or no rule met the goal on the rows before "
            f"them: {listed(backtest.skipped)}.",
            "aside",
        )
    yield from (Figure("timeline", each) for each in _timelines(backtest, payoff))


def _cells(trial: Trial, payoff: Payoff | None) -> list[Cell]:
    at = trial.confusion
    rates = [METRICS[name](each) for name in RATES for each in (at, trial.expected.confusion)]
    money = [trial.outcome.money] if payoff else []
    return [
        trial.period,
        trial.verdict,
        trial.past_rows,
        trial.rows,
        trial.cutoff,
        at.flag_rate,
        trial.outcome.reviewed.flag_rate,
        *rates,
        at.precision,
        *money,
    ]


def _timelines(backtest: Backtest, payoff: Payoff | None) -> Iterator[Timeline]:
    trials = backtest.trials

    def timeline(title: str, kind: Any, values: Sequence[float | None], **others: Any) -> Timeline:
        return Timeline(title, backtest.column, [each.period for each in trials], kind, values, **others)

    if _has_one_cutoff(backtest):
        yield timeline("Cut-off chosen on the past", "ratio", [each.cutoff for each in trials])
    for name in RATES:
        values, expected = ([getattr(getattr(each, part), name) for each in trials] for part in ("outcome", "expected"))
        ranges = [(found.low, found.high) if (found := each.intervals.get(name)) else None for each in trials]
        yield timeline(
            f"{name.capitalize()} next period",
            "share",
            values,
            ranges=ranges,
            references={"expected": expected},
            alarms=[name in each.shortfalls for each in trials],
        )
    if payoff:
        values, expected = (
            [each.money / each.total for each in map(attrgetter(part), trials)] for part in ("outcome", "expected")
        )
        yield timeline(
            f"{payoff.name.capitalize()} per row, next period", "ratio", values, references={"expected": expected}
        )


def metrics(backtest: Backtest) -> dict[str, Any]:
    found: dict[str, Any] = {"periods": len(backtest.trials)}
    for name in RATES:
        found[name], found[f"expected_{name}"] = _pooled(backtest, name)
    return found
