"""The section on scores that are probabilities: their calibration, and the net benefit of acting on them."""

from collections.abc import Iterator

from cutwise.core.text import exactly, percent
from cutwise.report.blocks import Block, Column, Figure, Row, Section, Sentence, Table, lead_in
from cutwise.report.words import with_interval
from cutwise.stats.calibration import Calibration, DecisionCurve
from cutwise.study import Choice

MARKS = slice(9, 60, 10)


def sections(choice: Choice) -> Iterator[Section]:
    title = "Can the probabilities be taken at face value?"
    yield Section(title, _blocks(choice), shown="everywhere" if choice.with_calibration else "full")


def _blocks(choice: Choice) -> Iterator[Block]:
    if not (choice.with_calibration or (choice.test or choice.curve).seems_probability):
        return
    found, benefit = choice.calibration, choice.decision_curve
    if found is None or benefit is None:
        return
    where = " on the test rows" if choice.test else ""
    if choice.prevalence is not None:
        where += f", at a prevalence of {100 * choice.prevalence:g}%"
    summary = (
        f"Calibration{where}: the mean score is {percent(found.mean_score)}, and {percent(found.prevalence)} of the "
        f"rows are positive. The Brier score is {found.brier:.4f}, against {found.brier_without_scores:.4f} if every "
        "row had the same score; lower is better."
    )
    for name, interval, ideal in (("slope", found.slope, 1), ("intercept", found.intercept, 0)):
        if interval:
            summary += f" The {name} is {with_interval(interval, '{:z.2f}'.format)}; {ideal} is ideal."
    lead = (
        "They can if rows turn out positive as often as predicted: of the rows that score 0.3, about 30% should be "
        "positive. The scores are worth acting on where their net benefit is above 0, and above that of flagging "
        "everybody."
    )
    yield from (lead_in(lead), Sentence(summary), Figure("calibration", choice), Figure("decision_curve", choice))
    yield from (_net_benefit(benefit), _pools(choice, found))


def _net_benefit(benefit: DecisionCurve) -> Table:
    thresholds = [exactly(each) for each in benefit.thresholds[MARKS]]
    columns = [Column("flagging", "net benefit at"), *(Column(each, each, "index") for each in thresholds)]
    ways = {"by the score": benefit.net_benefit, "flagging all": benefit.flag_everybody}
    return Table("net_benefit", columns, [Row([name, *values[MARKS].tolist()]) for name, values in ways.items()])


def _pools(choice: Choice, found: Calibration) -> Table:
    columns = [
        Column("low", "scores from", "index"),
        Column("high", "to", "index"),
        Column("rows", "rows", "count"),
        Column("predicted", "predicted", "share"),
        Column("observed", "observed", "share"),
    ]
    pools = zip(*(getattr(found, column.key).tolist() for column in columns), strict=True)
    shown = choice.with_calibration
    return Table("calibration", columns, [Row(pool) for pool in pools], shown="full" if shown else "nowhere")
