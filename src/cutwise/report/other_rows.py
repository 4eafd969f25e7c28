"""The sections on how the chosen cut-off does elsewhere: on test rows, and in each segment."""

from collections.abc import Iterator

from cutwise.core.goals import Payoff
from cutwise.core.metrics import COUNTS, METRICS
from cutwise.core.text import amount, counted
from cutwise.report import words
from cutwise.report.blocks import Column, Figure, Row, Section, Sentence, Table, lead_in
from cutwise.study import Choice, Performance

SHARES = ("accuracy", "sensitivity", "specificity", "precision", "npv")


def sections(choice: Choice) -> Iterator[Section]:
    if choice.on_test:
        yield _test(choice, choice.on_test)
    if choice.segments:
        yield _segments(choice)


def _test(choice: Choice, test: Performance) -> Section:
    at = test.confusion
    counts = ", ".join(f"{name} {amount(count)}" for name, count in zip(COUNTS, at.counts, strict=True))
    rows = [Row(["AUC", test.auc.value, test.auc], kind="index")] if test.auc else []
    rows += [
        Row([words.in_both_vocabularies(METRICS[name]), METRICS[name](at), test.intervals.get(name)], kind="share")
        for name in SHARES
    ]
    if isinstance(choice.goal, Payoff):
        rows.append(Row([choice.goal.name, choice.goal.metric(at), ""], kind="count"))
    for name in ("flag_rate", "lr_positive", "lr_negative"):
        metric = METRICS[name]
        rows.append(Row([metric.title, metric(at), test.intervals.get(name)], kind=metric.scale, shown="full"))
    columns = [Column("figure", ""), Column("value", "test", None), Column("", "95% interval", None, interval="bounds")]
    restated = f" The figures below are for a prevalence of {100 * at.prevalence:g}%." if at.prevalence else ""
    opening = Sentence(f"On the {counted(test.curve.subject.rows, 'test row')}: {counts}.{restated}")
    return Section(
        "On rows that played no part in the choice",
        [opening, Table("test", columns, rows, caption=f"The test rows, at {words.chosen(choice)}")],
    )


def _segments(choice: Choice) -> Section:
    by = choice.segments[0].curve.subject.segmented_by or "segment"
    columns = [
        Column("segment", by),
        Column("rows", "rows", "count", shown="full"),
        Column("tp", "found", "count"),
        Column("positives", "of", "count"),
        Column("fp", "false alarms", "count", shown="full"),
        Column("sensitivity", "sensitivity", "share", interval="both"),
        Column("specificity", "specificity", "share", interval="both"),
        Column("auc", "AUC", "index"),
        Column("auc", "95% interval", "index", interval="bounds", shown="full"),
        Column("own_cutoff", "own best", "cutoff", spelt_out="own best cut-off"),
    ]

    def row(each: Performance) -> Row:
        at, own = each.confusion, each.own.cutoff if each.own else ""
        shares = each.intervals.get("sensitivity"), each.intervals.get("specificity")
        auc = each.auc.value if each.auc else None
        return Row([each.name, each.curve.subject.rows, at.tp, at.positives, at.fp, *shares, auc, each.auc, own])

    lead = f"How {words.chosen(choice)} finds {words.outcome(choice.curve)} in each segment."
    as_they_are = [Sentence("Segments are counted as their rows are.", "aside")] if choice.population else []
    table = Table("segments", columns, [row(each) for each in choice.segments], caption=f"At {words.chosen(choice)}")
    return Section(
        f"By {words.brief(by)}", [lead_in(lead), table, *as_they_are, Figure("segments", choice, shown="brief")]
    )
