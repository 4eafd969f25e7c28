"""The sections on a richer rule's own parts: its zones, its cut-off at each amount, and its segments."""

from collections.abc import Iterator

import numpy as np

from cutwise.core.metrics import METRICS
from cutwise.core.text import as_level, exactly
from cutwise.report import other_rows, words
from cutwise.report.blocks import (
    Block,
    Column,
    Dots,
    Figure,
    Lines,
    Row,
    Section,
    Sentence,
    Table,
    lead_in,
)
from cutwise.rule.policies import PerSegment, Zones
from cutwise.study import Choice
from cutwise.study.expected_gain import Boundary

AMOUNTS_SHOWN = 7
SHORT_HEADINGS = {"flag_rate": "flagged"}
RANGES = {
    ">=": {
        "yes": "{start} or more",
        "review": "from {start} to below {end}",
        "no": "below {end}",
        "none": "none",
        "any": "any",
    },
    "<=": {
        "yes": "{start} or less",
        "review": "above {end}, up to {start}",
        "no": "above {end}",
        "none": "none",
        "any": "any",
    },
}
"""The scores of each zone in words, by the direction of the scores."""


def sections(choice: Choice) -> Iterator[Section]:
    yield Section("The three zones in full", _zones(choice))
    yield Section("The cut-off at each amount", _boundary(choice, choice.boundary) if choice.boundary else ())
    yield Section("Each segment", _segments(choice))


def score_ranges(choice: Choice) -> dict[str, str]:
    """The scores that get each decision, in words, for a rule with one grey zone."""
    ranges = RANGES[choice.operator]
    rule_out, rule_in = choice.cutoffs.values()
    out, within = (as_level(each, choice.curve.subject.levels) for each in (rule_out, rule_in))
    between = ranges["yes" if rule_in is None else "review"].format(start=out, end=within)
    return {
        "yes": ranges["none"] if rule_in is None else ranges["yes"].format(start=within),
        "review": ranges["none"] if rule_out == rule_in else between,
        "no": ranges["any"] if rule_out is None else ranges["no"].format(end=out),
    }


def _zones(choice: Choice) -> Iterator[Block]:
    if not choice.zones:
        return
    columns = [
        Column("decision", "decision"),
        Column("positives", "positives", "count", short="pos"),
        Column("negatives", "negatives", "count", short="neg"),
        Column("share", "share", "share", interval="both", spelt_out="share of rows"),
        Column("risk", "risk", "share", interval="both", is_answer=True),
        Column("likelihood_ratio", "likelihood ratio", "ratio", interval="both"),
    ]
    yield lead_in(
        'The decision "yes" flags a row, and "no" leaves it alone. Brackets are 95% intervals, which do not allow for '
        "the cut-offs having been chosen on these rows."
    )
    yield Table("zones", columns, [Row(list(vars(each).values())) for each in choice.zones])
    if isinstance(choice.policy, Zones):
        # A page has this figure beside its two handles.
        yield Figure("zones", choice, shown="brief")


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
    column = words.brief(found.column)
    others = " Any other amount is at its median." if len(choice.recipe.amount_columns) > 1 else ""
    yield lead_in(f"The approximate score from which a row is flagged, for some values of {column}.{others}")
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
    columns += [Column(end, ends[end], "cutoff", is_answer=True) for end in own]
    columns += [
        Column(
            each.name, each.title, "share", short=SHORT_HEADINGS.get(each.name, each.name[:4]), is_answer=each is metric
        )
        for each in (*others, metric)
    ]
    columns.append(Column(metric.name, "95% interval", "share", interval="bounds", shown="full", is_answer=True))
    columns.append(
        Column(
            f"single_{metric.name}",
            "with one cut-off",
            "share",
            short="single",
            spelt_out=f"{metric.title} with one cut-off",
        )
    )
    series = {
        "this rule": [metric(each.counts_for(metric)) for each in segments],
        "one cut-off": [metric((each.single or each).confusion) for each in segments],
    }
    rows = []
    for at, segment in enumerate(segments):
        shares = [each(segment.counts_for(each)) for each in (*others, metric)]
        cells = [*(each[at] for each in own.values()), *shares, segment.interval_for(metric.name)]
        rows.append(Row([segment.name, segment.rows, *cells, series["one cut-off"][at]]))
    yield from other_rows.weakest(segments)
    yield Table("segments", columns, rows)
    yield Sentence(f"The last column is the {metric.title} with one cut-off for all rows.", "aside", shown="brief")
    if reviews:
        yield Sentence(words.REVIEWS_FIND, "aside")
    if isinstance(choice.policy, PerSegment):
        small = " So does a segment with too few rows to get its own cut-off." if equal else ""
        common = exactly(choice.policy.common)
        yield Sentence(f"A segment that is not in this file gets the cut-off {common}.{small}", "aside")
    if own:
        yield Figure(
            "dots", Dots("Cut-off by segment", "Cut-off", names, {ends[end]: each for end, each in own.items()})
        )
    title = words.capitalised(metric.title)
    yield Figure("dots", Dots(f"{title} by segment", title, names, series, in_percent=True))
