"""The report of a plan, which sets it beside one cut-off throughout."""

from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from cutwise.core.metrics import METRICS, Confusion, Metric
from cutwise.core.text import amount, counted, exactly, percent
from cutwise.report import captions, fit, paper, words
from cutwise.report.blocks import (
    Block,
    Cell,
    Column,
    Dots,
    Figure,
    Kind,
    Lines,
    Report,
    Row,
    Section,
    Sentence,
    Table,
    TwoHandles,
    lead_in,
)
from cutwise.report.closing import closing, warnings
from cutwise.rule.outcome import Outcome
from cutwise.rule.policies import PerSegment, Zones
from cutwise.study import Plan
from cutwise.study.plan import Pair
from cutwise.study.pricing import Boundary

AMOUNTS_SHOWN = 7


def report(plan: Plan) -> Report:
    curve, preparation = plan.curve, plan.curve.subject.notes
    headline = f"Flag {plan.policy.condition(plan.rule.terms.scorer)}, to find {words.outcome(curve)}"
    opening = [f"{headline}.", _finding(plan), f"Goal: {plan.description}.", *_worth(plan)]
    opening += fit.what_it_rests_on(plan.single.fit) if plan.single.fit else ()
    sections = [
        Section("The decision", list(map(Sentence, opening)), shown="brief"),
        Section(
            "Is it worth having?",
            [*(Sentence(each, shown="full") for each in _worth(plan)), _beside(plan), *_provisos(plan)],
        ),
        warnings(plan.notes, preparation),
        Section("", [TwoHandles(plan)] if isinstance(plan.policy, Zones) else (), shown="full"),
        Section("The three zones, as chosen", _zones(plan)),
        Section("The cut-off at each amount", _boundary(plan, plan.boundary) if plan.boundary else ()),
        Section("Each segment", _segments(plan)),
        Section("The scores", [Figure("roc", plan)]),
        *(fit.sections(plan.single.fit) if plan.single.fit else ()),
        *closing(plan.notes, preparation, methods=paper.of_plan(plan)),
    ]
    kicker = f"Decision report \N{MIDDLE DOT} {counted(curve.subject.rows, 'row')}"
    goal = plan.description
    return Report(
        kicker,
        headline,
        _finding(plan),
        sections,
        main_table="beside",
        caption=f"Goal: {goal}.",
        goal=goal,
        for_paper=captions.of_plan(plan),
    )


def _provisos(plan: Plan) -> Iterator[Sentence]:
    if plan.policy.reviews:
        yield Sentence(
            "The shares are those of the flags alone. The last row is the sensitivity if every review is right.",
            "aside",
        )
    if plan.single.fit:
        yield Sentence("The model's counts are out of fold, so on these rows its errors differ a little.", "aside")


def _finding(plan: Plan) -> str:
    outcome = plan.here.plan
    at, reviewed = outcome.flagged, outcome.reviewed
    found = f"This flags {amount(at.flagged)} of {counted(at.total, 'row')}, with {counted(at.fp, 'false alarm')}"
    if plan.policy.reviews:
        found += f"; reviews {amount(reviewed.flagged)} ({percent(reviewed.flag_rate)}); and misses "
        found += f"{amount(outcome.passed.fn)} of the {amount(at.positives)} positives"
    else:
        found += f", and finds {amount(at.tp)} of the {amount(at.positives)} positives ({percent(at.sensitivity)})"
    return f"{found}. The total {plan.amounts.kind} is {amount(outcome.money)}." if plan.amounts else f"{found}."


def _worth(plan: Plan) -> Iterator[str]:
    pair, single = plan.expected or plan.here, f"one cut-off ({exactly(plan.single.cutoff)})"
    where = "On as many new rows, expect" if plan.expected else "These rows give"
    if plan.amounts:
        ending, better = ".", plan.advantage
        if better:
            ending = f". The gain is likely {amount(better.low)} to {amount(better.high)}."
        own, other = amount(pair.plan.money), amount(pair.single.money)
        yield f"{where} a {plan.amounts.kind} of {own}, against {other} with {single}{ending}"
    elif metric := plan.yardstick:
        own, other = (metric.show(metric(each.flagged)) for each in (pair.plan, pair.single))
        yield f"{where} {metric.title} {own}, against {other} with {single}."
    else:
        errors = (amount(each.resolved.fp + each.resolved.fn) for each in (pair.plan, pair.single))
        yield f"{where} {' errors outside the grey zone, against '.join(errors)} with {single}."
    if not (plan.equal or plan.policy.reviews or _does_better(plan, pair)):
        yield "That is no gain, so one cut-off will do."
    if plan.equal:
        here, single_gap, later = (gap(plan, part) for part in ("confusion", "single", "expected"))
        yield (
            f"The gap in {plan.equal.title} between segments is {100 * here:.1f} points here, against "
            f"{100 * single_gap:.1f} with one cut-off. On rows held out it is {100 * later:.1f}, chance included."
        )


def _does_better(plan: Plan, pair: Pair) -> bool:
    if plan.amounts:
        return plan.amounts.sign * ((pair.plan.money or 0) - (pair.single.money or 0)) > 0
    assert plan.yardstick is not None
    gain = (plan.yardstick(pair.plan.flagged) or 0) - (plan.yardstick(pair.single.flagged) or 0)
    return bool(gain > 0 if plan.yardstick.better == "higher" else gain < 0)


def gap(plan: Plan, part: str) -> float:
    """The range of the evened figure over the segments, in one `part` of their counts."""
    assert plan.equal is not None
    counts = [getattr(each, part) for each in plan.segments if each.is_evened]
    return float(np.ptp([plan.equal(each) for each in counts])) if all(counts) else np.nan


def _beside(plan: Plan) -> Table:
    named = {"here": plan.here, "new data": plan.expected, "test": plan.test}
    pairs: dict[str, Pair] = {name: pair for name, pair in named.items() if pair}
    columns = [Column("figure", "")]
    for side, title in (("plan", "rule"), ("single", "one cut-off")):
        for place, name in enumerate(pairs):
            key = f"{side}_{name.replace('new data', 'expected')}"
            columns.append(Column(key, name if place else f"{title}: {name}", None, spelt_out=f"{title}, {name}"))
    outcomes = [getattr(pair, side) for side in ("plan", "single") for pair in pairs.values()]

    def row(title: str, kind: Kind, figure: Callable[[Outcome], Any]) -> Row:
        return Row([title, *map(figure, outcomes)], kind=kind)

    def of_metric(metric: Metric) -> Row:
        return row(metric.title, metric.scale, lambda each: metric(each.flagged))

    rows = [row(plan.amounts.kind, "count", lambda each: each.money)] if plan.amounts else []
    rows.append(row("flagged", "count", lambda each: each.flagged.flagged))
    if plan.policy.reviews:
        rows.append(row("reviewed", "count", lambda each: each.reviewed.flagged))
    rows += [
        row("missed", "count", lambda each: each.resolved.fn),
        row("false alarms", "count", lambda each: each.resolved.fp),
    ]
    shares = [METRICS["sensitivity"], METRICS["specificity"], METRICS["precision"]]
    rows += map(of_metric, dict.fromkeys([*shares, *filter(None, [plan.yardstick])]))
    if plan.policy.reviews:
        rows.append(row("with perfect reviews", "share", lambda each: each.resolved.sensitivity))
    return Table("beside", columns, rows, caption=f"As chosen: flag {plan.policy.condition(plan.rule.terms.scorer)}")


def _zones(plan: Plan) -> Iterator[Block]:
    if not plan.zones:
        return
    columns = [
        Column("decision", "decision"),
        Column("positives", "positives", "count", short="pos"),
        Column("negatives", "negatives", "count", short="neg"),
        Column("share", "share", "share", interval="both", spelt_out="share of rows"),
        Column("risk", "risk", "share", interval="both"),
        Column("likelihood_ratio", "likelihood ratio", "ratio", interval="both"),
    ]
    yield lead_in("Brackets are 95% intervals, which take the cut-offs as given.")
    yield Table(
        "zones",
        columns,
        [Row(list(vars(each).values())) for each in plan.zones],
        caption=f"As chosen: flag {plan.policy.condition(plan.rule.terms.scorer)}",
    )
    if plan.cutoffs:
        yield Figure("zones", plan)


def _boundary(plan: Plan, found: Boundary) -> Iterator[Block]:
    series = {"flag from": found.flagged, **({"review from": found.reviewed} if plan.policy.reviews else {})}
    shown = np.unique(np.linspace(0, len(found.amounts) - 1, AMOUNTS_SHOWN).round().astype(int))
    columns = [
        Column("amount", found.column, "count"),
        *(Column(name.split()[0], name, "coefficient") for name in series),
    ]
    rows = [
        Row(
            [
                found.amounts[at].item(),
                *("never" if np.isnan(each[at]) else each[at].item() for each in series.values()),
            ]
        )
        for at in shown
    ]
    start = "a row gains enough to get a place" if plan.limits else "flagging starts to pay"
    yield lead_in(f"The score from which {start}, with any other amount at its median.")
    yield Table("amounts", columns, rows)
    single = {} if plan.single.cutoff is None else {"one cut-off": (found.amounts[[0, -1]], [plan.single.cutoff] * 2)}
    lines = {name: (found.amounts, values) for name, values in series.items()}
    score = plan.curve.subject.score
    yield Figure("lines", Lines("Cut-off against the amount", found.column, score, lines, references=single))


def _segments(plan: Plan) -> Iterator[Block]:
    if not plan.segments:
        return
    metric, names = plan.equal or METRICS["sensitivity"], [each.name for each in plan.segments]
    others = [METRICS[name] for name in ("sensitivity", "specificity", "flag_rate") if name != metric.name]
    others = others[:1] if plan.policy.reviews else others
    columns = [Column("segment", plan.policy.features[-1].column), Column("rows", "rows", "count")]
    columns.append(Column("cutoff", "cut-off", "cutoff", shown="everywhere" if plan.cutoffs else "nowhere"))
    columns += [Column(each.name, each.title, "share", short=each.name[:4]) for each in (*others, metric)]
    columns.append(Column(f"single_{metric.name}", "with one", "share", spelt_out=f"{metric.title} with one cut-off"))

    def cells(at: Confusion) -> list[Cell]:
        return [each(at) for each in (*others, metric)]

    rows = [
        Row([each.name, each.rows, each.cutoff, *cells(each.confusion), metric(each.single)]) for each in plan.segments
    ]
    yield Table("segments", columns, rows)
    if isinstance(plan.policy, PerSegment):
        small = " So is one with too few cases to even." if plan.equal else ""
        yield Sentence(
            f"A segment that is new is taken as an average one, with the cut-off {exactly(plan.policy.common)}.{small}",
            "aside",
        )
        yield Figure("dots", Dots("Cut-off by segment", "Cut-off", names, {"its own": list(plan.cutoffs.values())}))
    parts = {"this rule": "confusion", "one cut-off": "single"}
    series = {title: [metric(getattr(each, part)) for each in plan.segments] for title, part in parts.items()}
    title = words.capitalised(metric.title)
    yield Figure("dots", Dots(f"{title} by segment", title, names, series, in_percent=True))


def metrics(plan: Plan) -> dict[str, Any]:
    found: dict[str, Any] = {"rows": plan.curve.subject.rows, "auc": plan.curve.auc}
    for prefix, pair in (("", plan.here), ("expected_", plan.expected), ("test_", plan.test)):
        for side, outcome in ((prefix, pair.plan), (f"single_{prefix}", pair.single)) if pair else ():
            found |= {
                f"{side}{name}": METRICS[name](outcome.flagged) for name in ("sensitivity", "specificity", "precision")
            }
            if outcome.reviewed.flagged:
                found[f"{side}sensitivity_with_perfect_reviews"] = outcome.resolved.sensitivity
            found |= {f"{side}flagged": outcome.flagged.flagged, f"{side}reviewed": outcome.reviewed.flagged}
            found[f"{side}money"] = outcome.money
    return found
