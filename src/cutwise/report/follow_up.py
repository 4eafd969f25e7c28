"""The section on an outcome that takes time: survival curves for the rule's groups, and the AUC at other horizons."""

from collections.abc import Iterator

from cutwise.core.text import amount, exactly
from cutwise.report import words
from cutwise.report.blocks import Block, Column, Figure, Lines, Row, Section, Table, lead_in
from cutwise.study import Choice


def sections(choice: Choice) -> Iterator[Section]:
    if choice.curve.followed:
        yield Section("Over the follow-up time", _blocks(choice), shown="detail")


def _blocks(choice: Choice) -> Iterator[Block]:
    groups, aucs, timing = choice.here.survival, choice.auc_by_horizon, choice.curve.subject.timing
    assert timing is not None
    yield lead_in(
        "A Kaplan-Meier curve shows the share of a group that is still without the event. The rows at risk are those "
        "that are still followed and have not had the event. The right end of a curve rests on few rows. No log-rank "
        "test is given, because a cut-off that was chosen to separate the groups would flatter it."
    )
    yield Figure("survival", choice)
    columns = [
        Column("group", "at risk at"),
        *(Column(f"at_{exactly(each)}", amount(each), "count") for each in groups[0].marks),
    ]
    columns.append(Column("risk", f"risk by {amount(timing.horizon)}", "share"))
    yield Table("at_risk", columns, [Row([each.name, *each.at_risk, each.risk_by_horizon]) for each in groups])
    values, low, high = ([getattr(each, end) for each in aucs.values()] for end in ("value", "low", "high"))
    yield Figure(
        "lines",
        Lines(
            "AUC against the horizon",
            f"Horizon ({words.brief(timing.unit, 14)})",
            "AUC",
            {"AUC": (list(aucs), values)},
            marks={"this report's horizon": timing.horizon},
            band=(low, high),
        ),
    )
    columns = [Column("horizon", "horizon", "count"), Column("auc", "AUC", "index", interval="both")]
    rows = [Row([horizon, auc], marked=horizon == timing.horizon) for horizon, auc in aucs.items()]
    yield Table("auc_by_horizon", columns, rows)
