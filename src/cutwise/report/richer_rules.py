"""The report of a rule that is more than one cut-off on a curve, which is set beside the best single cut-off."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from cutwise.core.metrics import METRICS, Metric
from cutwise.core.text import amount, counted, exactly, percent
from cutwise.report import backtest, captions, fit, other_rows, paper, probabilities, words
from cutwise.report.blocks import (
    Block,
    Column,
    Dots,
    Figure,
    Kind,
    Lines,
    Report,
    Row,
    Section,
    Sentence,
    Shown,
    Table,
    TwoHandles,
    lead_in,
)
from cutwise.report.closing import SAID_FIRST, closing, warnings, with_code
from cutwise.rule.outcome import Outcome
from cutwise.rule.policies import PerSegment, Zones
from cutwise.stats.interval import Interval
from cutwise.study import Choice
from cutwise.study.expected_gain import Boundary

AMOUNTS_SHOWN = 7
SHORT_HEADINGS = {"new data": "new", "one cut-off": "single"}


def report(choice: Choice) -> Report:
    curve, preparation, goal = choice.curve, choice.curve.subject.notes, choice.recipe.description
    headline, first = f"Flag {choice.condition}, to find {words.outcome(curve)}", with_code(choice.notes, *SAID_FIRST)
    opening = [*first, f"{headline}.", _finding(choice), f"Goal: {goal}.", *_worth(choice)]
    opening += fit.what_it_rests_on(choice.fit) if choice.fit else ()
    worth: list[Block] = [
        *(Sentence(each, shown="full") for each in _worth(choice)),
        _beside(choice),
        *_provisos(choice),
    ]
    parts = [
        Section("The decision", list(map(Sentence, opening)), shown="brief"),
        Section("What the rule gives" if choice.single is choice else "Is it worth having?", worth),
        warnings(choice.notes, preparation),
        Section("", [TwoHandles(choice)] if isinstance(choice.policy, Zones) else (), shown="full"),
        *sections(choice),
        *other_rows.sections(choice),
        *([backtest.section(choice.backtest)] if choice.backtest else ()),
        Section("The scores", [*map(Sentence, words.parts_of_the_curve(choice)), Figure("roc", choice)]),
        *(probabilities.sections(choice) if choice.with_calibration else ()),
        *(fit.sections(choice.fit) if choice.fit else ()),
        *closing(choice.notes, preparation, methods=paper.of_choice(choice)),
    ]
    return Report(
        f"Decision report \N{MIDDLE DOT} {counted(curve.subject.rows, 'row')}",
        headline,
        " ".join([*first, _finding(choice)]),
        parts,
        main_table="beside",
        caption=f"Goal: {goal}.",
        goal=goal,
        for_paper=captions.of_richer_rule(choice),
    )


def sections(choice: Choice) -> Iterator[Section]:
    """Those on the rule's own parts."""
    yield Section("The three zones, as chosen", _zones(choice))
    yield Section("The cut-off at each amount", _boundary(choice, choice.boundary) if choice.boundary else ())
    yield Section("Each segment", _segments(choice))


def _provisos(choice: Choice) -> Iterator[Sentence]:
    if choice.policy.reviews:
        yield Sentence(
            "The shares are those of the flags alone. The last row is the sensitivity if every review is right, which "
            "is the figure that a minimum sensitivity refers to.",
            "aside",
        )
    if choice.fit and not choice.recipe.amount_columns:
        yield Sentence("The model's counts are out of fold, so on these rows its errors differ a little.", "aside")


def _finding(choice: Choice) -> str:
    here = choice.here
    at, reviewed = here.confusion.restated, here.reviewed.restated
    found = f"At a prevalence of {100 * choice.prevalence:g}%, this" if choice.prevalence else "This"
    found += f" flags {amount(at.flagged)} of {counted(at.total, 'row')}, with {counted(at.fp, 'false alarm')}"
    if choice.policy.reviews:
        found += f"; reviews {amount(reviewed.flagged)} ({percent(reviewed.flag_rate)}); and misses "
        found += f"{amount(here.passed.restated.fn)} of the {amount(at.positives)} positives"
    else:
        found += f", and finds {amount(at.tp)} of the {amount(at.positives)} positives ({percent(at.sensitivity)})"
    return f"{found}. The total {choice.amounts.kind} is {amount(here.money)}." if choice.amounts else f"{found}."


def _worth(choice: Choice) -> Iterator[str]:
    single = choice.single
    own, other = (each.best_estimate for each in (choice, single))
    where = "On as many new rows, expect" if choice.expected else "These rows give"
    against = f"with one cut-off ({exactly(single.cutoff)})"
    if single is choice:
        yield from [f"{where} {choice.show(choice.figure(own))}."] if choice.expected else []
    elif choice.policy.reviews and not choice.amounts:
        errors, of_single = (amount(each.resolved.restated.fp + each.resolved.restated.fn) for each in (own, other))
        reviews = amount(own.reviewed.restated.flagged)
        yield f"{where} {errors} errors and {reviews} reviews, against {of_single} errors {against}."
    else:
        shown = amount if choice.amounts else choice.recipe.baseline_metric.show
        yield f"{where} {choice.show(choice.figure(own))}, against {shown(choice.figure(other))} {against}."
        yield from [_verdict(choice.advantage, shown)] if choice.advantage else []
    if gap := choice.gap:
        yield (
            f"The gap in {METRICS[gap.metric].title} between segments is {100 * gap.here:.1f} points here, against "
            f"{100 * gap.single:.1f} with one cut-off. On as many new rows, expect about {100 * gap.expected:.1f}, "
            "chance included."
        )


def _verdict(gain: Interval, shown: Callable[[float], str]) -> str:
    if gain.low > 0:
        return f"The rule is better, by {shown(gain.value)} (95% interval {shown(gain.low)} to {shown(gain.high)})."
    if gain.high < 0:
        return f"The rule is worse, by {shown(-gain.value)} (95% interval {shown(-gain.high)} to {shown(-gain.low)})."
    if shown(abs(gain.value)) == shown(0):
        gain = replace(gain, value=0)
    return (
        f"The rule is not clearly better or worse: its gain is {shown(gain.value)} (95% interval {shown(gain.low)} to "
        f"{shown(gain.high)})."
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
            title, name = "rule" if side == "plan" else "one cut-off", stage.replace("expected", "new data")
            heading = title if stage == "here" else name
            shown: Shown = "full" if stage == "test" else "everywhere"
            columns.append(
                Column(
                    f"{side}_{stage}",
                    heading,
                    None,
                    spelt_out=f"{title}, {name}",
                    shown=shown,
                    short=SHORT_HEADINGS.get(heading, heading),
                )
            )
            outcomes.append(outcome)
    columns.insert(2, Column("", "95% interval", None, interval="bounds"))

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
    rows += map(of_metric, dict.fromkeys([*metrics, *([] if amounts or reviews else [choice.recipe.baseline_metric])]))
    rows += [row("with perfect reviews", "share", lambda each: each.passed.sensitivity)] if reviews else []
    return Table("beside", columns, rows, caption=f"As chosen: flag {choice.condition}")


def _zones(choice: Choice) -> Iterator[Block]:
    if not choice.zones:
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
        [Row(list(vars(each).values())) for each in choice.zones],
        caption=f"As chosen: flag {choice.condition}",
    )
    if isinstance(choice.policy, Zones):
        yield Figure("zones", choice)


def _boundary(choice: Choice, found: Boundary) -> Iterator[Block]:
    series = {
        "flag from": found.flagged,
        **({"review from": found.reviewed} if not np.isnan(found.reviewed).all() else {}),
    }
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
    start = "a row gains enough to get a place" if choice.limits else "flagging starts to pay"
    yield lead_in(f"The score from which {start}, with any other amount at its median.")
    yield Table("amounts", columns, rows)
    single = (
        {} if choice.single.cutoff is None else {"one cut-off": (found.amounts[[0, -1]], [choice.single.cutoff] * 2)}
    )
    lines = {name: (found.amounts, values) for name, values in series.items()}
    score = choice.curve.subject.score
    yield Figure("lines", Lines("Cut-off against the amount", found.column, score, lines, references=single))


def _segments(choice: Choice) -> Iterator[Block]:
    segments, cutoffs, equal = choice.own_segments, choice.cutoffs, choice.recipe.equal
    if not segments:
        return
    metric, names, reviews = equal or METRICS["sensitivity"], [each.name for each in segments], choice.policy.reviews
    others = [METRICS[name] for name in ("sensitivity", "specificity", "flag_rate") if name != metric.name]
    others = others[:1] if reviews else others
    ends = {"rule_out": "rule out", "rule_in": "rule in"} if reviews else {"cutoff": "cut-off"}
    own = {end: [cutoffs[name][end] if reviews else cutoffs[name] for name in names] for end in ends if cutoffs}
    columns = [Column("segment", segments[0].column or ""), Column("rows", "rows", "count")]
    columns += [Column(end, ends[end], "cutoff") for end in own]
    columns += [Column(each.name, each.title, "share", short=each.name[:4]) for each in (*others, metric)]
    columns.append(Column(metric.name, "95% interval", "share", interval="bounds", shown="full"))
    columns.append(Column(f"single_{metric.name}", "with one", "share", spelt_out=f"{metric.title} with one cut-off"))
    series = {
        "this rule": [metric(each.counts_for(metric)) for each in segments],
        "one cut-off": [metric((each.single or each).confusion) for each in segments],
    }
    rows = []
    for at, segment in enumerate(segments):
        shares = [each(segment.counts_for(each)) for each in (*others, metric)]
        cells = [*(each[at] for each in own.values()), *shares, segment.interval_for(metric.name)]
        rows.append(Row([segment.name, segment.rows, *cells, series["one cut-off"][at]]))
    yield Table("segments", columns, rows)
    if reviews:
        yield Sentence(words.REVIEWS_FIND, "aside")
    if isinstance(choice.policy, PerSegment):
        small = " So is one with too few cases to even." if equal else ""
        common = exactly(choice.policy.common)
        yield Sentence(f"A segment that is new is taken as an average one, with the cut-off {common}.{small}", "aside")
    if own:
        yield Figure(
            "dots", Dots("Cut-off by segment", "Cut-off", names, {ends[end]: each for end, each in own.items()})
        )
    title = words.capitalised(metric.title)
    yield Figure("dots", Dots(f"{title} by segment", title, names, series, in_percent=True))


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
