"""The sections on how the chosen rule does elsewhere: on test rows, and in each segment."""

from collections.abc import Iterator, Sequence
from itertools import groupby

from cutwise.core.metrics import METRICS, Metric
from cutwise.core.text import amount, counted
from cutwise.report import words
from cutwise.report.blocks import Column, Figure, Row, Section, Sentence, Shown, Table, lead_in
from cutwise.report.closing import with_code
from cutwise.rule.outcome import Outcome
from cutwise.study import Choice

SHARES = ("accuracy", "sensitivity", "specificity", "precision", "npv")
SMALLEST_GAP = 0.01
OWN_CUTOFF = "A segment's own cut-off is the optimum for that segment alone. The rule does not use it."
NOT_RESTATED = "The segments' figures are for the rows in this file, and not for the prevalence that you gave."


def sections(choice: Choice) -> Iterator[Section]:
    if choice.on_test:
        yield _test(choice, choice.on_test)
    yield from segments(choice)


def segments(choice: Choice) -> Iterator[Section]:
    for place, (column, outcomes) in enumerate(groupby(choice.by, lambda each: each.column)):
        name = f"by_{column}" if place else "by" if choice.own_segments else "segments"
        yield _segments(choice, list(outcomes), name)


def _test(choice: Choice, test: Outcome) -> Section:
    at, single = test.confusion, test.single

    def row(metric: Metric, shown: Shown = "everywhere") -> Row:
        cells = [metric(at), test.intervals.get(metric.name), metric(single.confusion) if single else ""]
        return Row([words.in_both_vocabularies(metric), *cells], kind=metric.scale, shown=shown)

    rows = [Row(["AUC", test.auc.value, test.auc, ""], kind="index")] if test.auc else []
    rows += [row(METRICS[name]) for name in SHARES]
    if choice.policy.reviews:
        rows.append(Row(["share reviewed", test.reviewed.flag_rate, test.zones[1].share, ""], kind="share"))
    if choice.amounts:
        rows.append(
            Row([choice.amounts.kind, test.money, test.money_interval, single.money if single else ""], kind="count")
        )
    rows += [row(METRICS[name], "full") for name in ("flag_rate", "lr_positive", "lr_negative")]
    columns = [Column("figure", ""), Column("value", "test", None), Column("", "95% interval", None, interval="bounds")]
    columns.append(Column("single", "one cut-off", None, shown="everywhere" if single else "nowhere"))
    restated = f" The figures below are for a prevalence of {100 * at.prevalence:g}%." if at.prevalence else ""
    opening = Sentence(
        f"On the {counted(test.rows, 'test row')}, the rule finds {amount(at.tp)} of the "
        f"{counted(at.tp + at.fn, 'positive')}, and wrongly flags {amount(at.fp)} of the "
        f"{counted(at.fp + at.tn, 'negative')}.{restated}"
    )
    return Section(
        "On the test rows, which played no part in the choice",
        [
            opening,
            Table("test", columns, rows, caption=f"The test rows, with {words.chosen(choice)}"),
        ],
    )


def _segments(choice: Choice, segments: Sequence[Outcome], name: str) -> Section:
    by, is_simple, reviews = segments[0].column or "segment", choice.recipe.is_simple, choice.policy.reviews
    kind = choice.amounts.kind if choice.amounts else "money"
    columns = [
        Column("segment", by),
        Column("rows", "rows", "count", shown="full"),
        Column("tp", "found", "count"),
        Column("positives", "of", "count", spelt_out="positives"),
        Column("fp", "false alarms", "count", shown="full"),
        Column("reviewed", "reviewed", "count", shown="everywhere" if reviews else "nowhere"),
        Column("sensitivity", "sensitivity", "share", interval="both", is_answer=True),
        Column("specificity", "specificity", "share", interval="both", is_answer=True),
        Column("auc", "AUC", "index", shown="everywhere" if is_simple else "full"),
        Column("auc", "95% interval", "index", interval="bounds", shown="full"),
        Column(
            "own_cutoff",
            "its own cut-off",
            "cutoff",
            short="own cut",
            spelt_out="optimal cut-off for this segment alone",
            shown="everywhere" if is_simple else "nowhere",
        ),
        Column(kind, kind, "count", shown="everywhere" if choice.amounts and not is_simple else "nowhere"),
    ]

    notes = with_code(choice.notes, "served_far_worse")
    far_worse = {segment for note in notes for segment, *_ in note.fields["segments"]}

    def row(each: Outcome) -> Row:
        counts = each.rows, each.passed.tp, each.positives, each.fp, each.reviewed.flagged
        shares = each.interval_for("sensitivity"), each.intervals.get("specificity")
        auc, own = each.auc.value if each.auc else None, each.own.cutoff if each.own else ""
        return Row([each.name, *counts, *shares, auc, each.auc, own, each.money], is_bad=each.name in far_worse)

    rows = list(map(row, segments))
    lead = "Brackets are 95% intervals."
    if any(each.is_bad for each in rows):
        lead += " A segment is marked in red if its sensitivity or specificity is far below that of all rows."
    as_they_are = [Sentence(NOT_RESTATED, "aside")] if choice.population else []
    as_they_are += [Sentence(words.REVIEWS_FIND, "aside")] if reviews else []
    as_they_are += [Sentence(OWN_CUTOFF, "aside")] if is_simple and any(each.own for each in segments) else []
    table = Table(name, columns, rows, caption=f"Each {words.brief(by)}, with {words.chosen(choice)}")
    figure = Figure("segments", segments, shown="brief")
    return Section(f"By {words.brief(by)}", [*weakest(segments), lead_in(lead), table, *as_they_are, figure])


def weakest(segments: Sequence[Outcome]) -> Iterator[Sentence]:
    """The segments with the lowest sensitivity and the lowest specificity, unless all are alike."""
    for metric in (METRICS["sensitivity"], METRICS["specificity"]):
        shares = {each.name: metric(each.counts_for(metric)) for each in segments}
        shares = {name: share for name, share in shares.items() if share is not None}
        if shares and max(shares.values()) - min(shares.values()) >= SMALLEST_GAP:
            low = min(shares, key=shares.__getitem__)
            high = max(shares, key=shares.__getitem__)
            yield Sentence(
                f"The {metric.title} is lowest for {words.brief(low)} ({metric.show(shares[low])}), and highest for "
                f"{words.brief(high)} ({metric.show(shares[high])}).",
                shown="full",
            )
