"""The report of a check."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import Any

from cutwise.core.text import amount, counted
from cutwise.core.wording.methods import CLOPPER_PEARSON, WALD
from cutwise.report import words
from cutwise.report.blocks import (
    Block,
    Cell,
    Column,
    Figure,
    Kind,
    Report,
    Row,
    Section,
    Sentence,
    Table,
    Timeline,
    lead_in,
)
from cutwise.report.closing import closing, warnings
from cutwise.report.glossary import defined
from cutwise.report.other_rows import weakest
from cutwise.rule import advice
from cutwise.rule.checking import Check, Segment
from cutwise.rule.format import Promise
from cutwise.rule.judging import Finding
from cutwise.rule.monitoring import Period
from cutwise.stats.interval import Interval

MOST_MOVES = 3
SMALLEST_MOVE = 0.05
THEN, NOW = "when chosen", "this file"
SHORT_TITLES = {"sensitivity": "sens", "specificity": "spec", "flag_rate": "flagged", "review_rate": "reviewed"}


def report(check: Check) -> Report:
    reasons, campaign = list(advice.reasons(check)), list(advice.of_the_campaign(check))
    ending = [check.next_step, *_the_rule(check)]
    parts = [
        Section(
            "The verdict", [Sentence(each) for each in (check.sentence, *reasons, *campaign, *ending)], shown="brief"
        ),
        Section("What did the action do?", list(map(Sentence, campaign)), shown="full"),
        warnings(check.notes),
        *sections(check),
        Section("All rows together" if check.periods else "What the rule was chosen for", _promises(check)),
        Section("", [Sentence(words.REVIEWS_FIND, "aside")] if check.rule.policy.reviews and check.findings else []),
        Section("When the rule was chosen, and in this file", _shift(check)),
        *closing(check.notes, terms=defined(["alert level", "precision", "prevalence", "flag_rate"])),
    ]
    kicker = f"Check of a rule \N{MIDDLE DOT} {counted(check.rows, 'row')}"
    main_table = "periods" if check.periods else "promises"
    return Report(
        kicker,
        check.sentence,
        " ".join([*reasons, *ending]),
        parts,
        main_table=main_table,
        caption=_tolerance(check),
    )


def sections(check: Check) -> Iterator[Section]:
    """Those on any periods and segments."""
    yield Section("Each period", _periods(check))
    for place, (column, group) in enumerate(groupby(check.segments, lambda each: each.column)):
        segments = list(group)
        outcomes = [replace(each.outcome, name=each.name) for each in segments if each.outcome]
        yield Section(f"By {words.brief(column)}", [*weakest(outcomes), _segments(check, segments, place)])


def _segments(check: Check, segments: Sequence[Segment], place: int) -> Table:
    column, amounts, is_labelled = segments[0].column, check.rule.pricing, any(each.outcome for each in segments)
    columns = [Column("segment", column), Column("rows", "rows", "count"), Column("flag_rate", "flagged", "share")]
    shares = ("sensitivity", "specificity") if is_labelled else ()
    columns += [Column(name, name, "share", interval="both", is_answer=True) for name in shares]
    columns += [Column(amounts.kind, amounts.kind, "count")] if amounts and is_labelled else []

    def row(segment: Segment) -> Row:
        outcome = segment.outcome
        figures = [
            *(outcome.interval_for(name) if outcome else None for name in shares),
            outcome.money if outcome else None,
        ]
        return Row([segment.name, segment.rows, segment.flag_rate, *figures[: len(columns) - 3]])

    return Table(f"by_{column}" if place else "segments", columns, list(map(row, segments)))


def _the_rule(check: Check) -> Iterator[str]:
    rule = check.rule
    yield rule.sentence
    if rule.made:
        yield f"The rule was made on {rule.made}, from {counted(rule.scores.rows, 'row')}."


def _tolerance(check: Check) -> str:
    if check.rule.action:
        return (
            f"The alert level is {100 * check.tolerance:g}% below the expected gain. The rule is broken if its gain "
            "is clearly below the alert level, or clearly below 0. The rule holds if its gain reaches the alert level "
            "and is clearly above 0."
        )
    minimum = "any guaranteed minimum, or else " if any(each.cases is None for each in check.rule.promises) else ""
    past = ' "Past alert" is past that level by so little that it may be chance.' if check.periods else ""
    return (
        f'The alert level is {minimum}about {100 * check.tolerance:g}% worse than expected. A figure "holds" if it is '
        'not past that level, and is "broken" if it is clearly past. "Too early" means that there are too few rows to '
        f"be sure of either.{past}"
    )


def _kind(promise: Promise) -> Kind:
    return "share" if promise.is_share else "ratio"


def _promises(check: Check) -> Iterator[Block]:
    def row(each: Finding) -> Row:
        bounds = Interval(each.observed or 0, each.low, each.high, CLOPPER_PEARSON if each.promise.is_share else WALD)
        cells: list[Cell] = [each.promise.title, each.then, each.limit, each.observed, each.cases, bounds, each.verdict]
        return Row(cells, kind=_kind(each.promise), is_bad=each.verdict == "broken")

    columns = [
        Column("figure", "all rows" if check.periods else ""),
        Column("then", "expected", None),
        Column("limit", "alert level", None, short="alert"),
        Column("observed", NOW, None, is_answer=True),
        Column("cases", "rows", "count"),
        Column("", "likely range", None, interval="bounds"),
        Column("verdict", "verdict", shown="nowhere" if check.periods else "everywhere", is_answer=True),
    ]
    yield Table("promises", columns, [row(each) for each in check.findings])
    if check.findings:
        yield Sentence(_tolerance(check), "aside", shown="brief" if check.periods else "everywhere")
    if not check.periods:
        yield from (Figure("timeline", _then_and_now(each)) for each in check.findings)


def _then_and_now(finding: Finding) -> Timeline:
    return Timeline(
        words.capitalised(finding.promise.title),
        "",
        ["expected", NOW],
        _kind(finding.promise),
        [finding.then, finding.observed],
        ranges=[None, (finding.low, finding.high)],
        references={"alert level": [finding.limit] * 2},
        alarms=[False, finding.verdict == "broken"],
    )


def _periods(check: Check) -> Iterator[Block]:
    if not check.periods:
        return
    promises = check.rule.promises if check.findings else ()
    yield lead_in(
        "A period is broken if its own rows are clearly worse than the alert level, or if a run of periods that "
        "includes it is. Testing many periods would raise false alarms, so each test needs more evidence than a single "
        "check does."
    )
    shown = {each.metric for each in promises}
    others = [
        name
        for name in ("flag_rate", "prevalence", "precision")
        if name not in shown and (check.confusion or name == "flag_rate")
    ]
    verdict = Column("verdict", "verdict", shown="everywhere" if promises else "nowhere")
    columns = [Column("period", "period"), verdict]
    for each in promises:
        key = (
            each.metric
            if [other.metric for other in promises].count(each.metric) == 1
            else f"{each.title} {each.operator}"
        )
        title = each.segment or SHORT_TITLES.get(each.metric, each.title)
        columns.append(
            Column(key, title, _kind(each), spelt_out=each.title, shown="full" if each.segment else "everywhere")
        )
    columns += [Column(name, SHORT_TITLES.get(name, name), "share", short=name[:4]) for name in others]

    def row(each: Period) -> Row:
        figures = [*_observed(each, len(promises)), *(_other(each, name) for name in others)]
        is_broken = each.verdict == "broken"
        return Row([each.name, _verdict_of(each), *figures, each.rows], marked=is_broken, is_bad=is_broken)

    yield Table("periods", [*columns, Column("rows", "rows", "count")], list(map(row, check.periods)))
    if promises:
        yield lead_in(
            f"{_tolerance(check)} A chart marks a period if the period is broken and the chart's figure is worse than "
            "its alert level."
        )
    yield from (Figure("timeline", each) for each in _timelines(check))


def _verdict_of(period: Period) -> str:
    return "past alert" if period.verdict == "too early" and period.is_bad else period.verdict or ""


def _other(period: Period, name: str) -> float | None:
    at = period.confusion
    if name == "flag_rate":
        return period.flag_rate
    if at is None:
        return None
    share: float | None = at.positives / at.total if name == "prevalence" else at.precision
    return share


def _observed(period: Period, promises: int) -> list[Cell]:
    return [each.observed for each in period.findings] or [""] * promises


def _timelines(check: Check) -> Iterator[Timeline]:
    names, count = [each.name for each in check.periods], len(check.periods)
    for place, whole in enumerate(check.findings):
        found = [each.findings[place] if each.findings else None for each in check.periods]
        yield Timeline(
            words.capitalised(whole.promise.title),
            "Period",
            names,
            _kind(whole.promise),
            [each.observed if each else None for each in found],
            ranges=[(each.low, each.high) if each else None for each in found],
            references={"expected": [whole.then] * count, "alert level": [whole.limit] * count},
            alarms=[
                period.verdict == "broken" and each is not None and each.is_past_its_limit
                for period, each in zip(check.periods, found, strict=True)
            ],
        )
    shift = check.shift
    for name, title, then in (
        ("flag_rate", "Share flagged", shift.flag_rate_then),
        ("prevalence", "Prevalence", shift.prevalence_then),
    ):
        values = [_other(each, name) for each in check.periods]
        if any(each is not None for each in values):
            yield Timeline(title, "Period", names, "share", values, references={THEN: [then] * count})


def _shift(check: Check) -> Iterator[Block]:
    shift = check.shift
    rows = [
        Row(["share flagged", shift.flag_rate_then, shift.flag_rate_now], kind="share"),
        Row(["median score", shift.median_then, shift.median_now], kind="coefficient"),
    ]
    if check.only and shift.flag_rate_now in (0, 1):
        return
    if check.confusion:
        rows.append(Row(["prevalence", shift.prevalence_then, shift.prevalence_now], kind="share"))
        rows.append(Row(["precision", shift.precision_then, shift.precision_now], kind="share"))
    yield Table("shift", [Column("figure", ""), Column("then", THEN, None), Column("now", NOW, None)], rows)
    yield Sentence(
        f"The population stability index, which measures how far the scores have shifted, is "
        f"{shift.stability_index:.3f}. Above 0.25, a shift is large."
    )
    if check.moves:
        yield Sentence(_moved_most(check))
        columns = [Column("feature", "feature"), Column("log_odds", "log odds added", "change")]
        columns += [Column("then", "mean when chosen", "ratio"), Column("now", "mean in this file", "ratio")]
        moves = [
            Row([each.feature, each.log_odds, *(("", "") if each.then is None else (each.then, each.now))])
            for each in check.moves
        ]
        yield Table("moves", columns, moves, shown="full")


def _moved_most(check: Check) -> str:
    parts = []
    for each in check.moves[:MOST_MOVES]:
        if abs(each.log_odds) >= SMALLEST_MOVE:
            means = "" if each.then is None else f", mean {amount(each.then)} to {amount(each.now)}"
            parts.append(f"{each.feature} ({each.log_odds:+.2f}{means})")
    if not parts:
        return "No feature has shifted enough to matter."
    return f"These features have shifted most, with what each now adds to the average log odds: {'; '.join(parts)}."


def metrics(check: Check) -> dict[str, Any]:
    verdict = {"holds": check.verdict == "holds", "broken": check.verdict == "broken"} if check.verdict else {}
    found = {
        "rows": check.rows,
        **verdict,
        **vars(check.shift),
        "campaign_effect": check.campaign and check.campaign.effect.value,
        **(check.confusion.to_dict() if check.confusion else {}),
    }
    return found | {
        f"{each.promise.metric}_per_row": each.observed for each in check.findings if not each.promise.is_share
    }
