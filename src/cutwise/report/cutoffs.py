"""The sections on other cut-offs: round ones, those of other goals, and those of other assumptions."""

from collections.abc import Iterator, Sequence

from cutwise.core.goals import Goal, Payoff
from cutwise.core.metrics import COUNTS, METRICS, Confusion
from cutwise.core.sample import Subject
from cutwise.core.table import Table as CutoffTable
from cutwise.core.text import as_level, exactly
from cutwise.report import words
from cutwise.report.answers import OUTCOMES, named_choices, room_in_words
from cutwise.report.blocks import Cell, Column, Row, Section, Shown, Table, lead_in
from cutwise.stats.strata import Stratum
from cutwise.study import Choice

OUTCOME_TITLES = {"tp": "found", "fp": "false alarms", "fn": "missed", "tn": "left alone"}
RATES = {"accuracy": "acc", "sensitivity": "sens", "specificity": "spec", "precision": "PPV"}
COUNTS_EXPLAINED = "tp is positives found, fp is false alarms, fn is positives missed, and tn is negatives left alone."
AT_EACH_VALUE = (
    "The risk at each value, with 95% intervals. A likelihood ratio says how many times commoner the value is among "
    "positives than among negatives."
)


def sections(choice: Choice) -> Iterator[Section]:
    subject = choice.curve.subject
    test = f"{words.brief(subject.score)} {words.SIGNS[subject.operator]} the cut-off"
    reading = f"A row is flagged for {words.outcome(choice.curve)} when {test}.{words.for_population(choice)}"
    yield Section("The cut-off table", [lead_in(reading), _round_cutoffs(choice)])
    limits = ", without the limits" if choice.limits else ""
    yield Section(
        "Other goals", [lead_in(f"What other common goals would choose{limits}."), _other_goals(choice)], shown="detail"
    )
    if choice.other_amounts or choice.other_capacities:
        lead = lead_in("The best cut-off when one assumption is changed.")
        yield Section("If things were different", [lead, _other_assumptions(choice)], shown="detail")


def _columns(choice: Choice) -> list[Column]:
    """Where room is tight, money takes the place of precision."""
    goal = choice.goal
    tight = {"fn", "tn", "precision"} if isinstance(goal, Payoff) else {"fn", "tn"}

    def shown(name: str) -> Shown:
        return "full" if name in tight else "everywhere"

    columns = [
        Column("cutoff", f"cut-off {choice.operator}", "cutoff", spelt_out=f"cut-off {words.SIGNS[choice.operator]}")
    ]
    columns += [Column(goal.name, goal.name, "count")] if isinstance(goal, Payoff) else []
    columns.append(Column("flagged", "flagged", "count", shown="full"))
    columns += [
        Column(name, title, "count", short=title.split()[-1], shown=shown(name))
        for name, title in OUTCOME_TITLES.items()
    ]
    columns += [
        Column(name, name, "share", short=short, spelt_out=words.in_both_vocabularies(METRICS[name]), shown=shown(name))
        for name, short in RATES.items()
    ]
    return columns


def _cells(cutoff: float | None, at: Confusion, goal: Goal | None, levels: Sequence[str]) -> list[Cell]:
    money = [goal.metric(at)] if isinstance(goal, Payoff) else []
    shown = as_level(cutoff, levels) if levels else cutoff
    return [shown, *money, at.flagged, *at.restated.counts, *(METRICS[name](at) for name in RATES)]


def _round_cutoffs(choice: Choice) -> Table:
    at = {cutoff: confusion for cutoff, confusion in choice.table if cutoff is not None}
    chosen = {} if choice.cutoff is None else {choice.cutoff: choice.confusion}
    rows = [
        Row(
            _cells(cutoff, confusion, choice.goal, choice.curve.subject.levels),
            marked=cutoff in chosen,
            shown="everywhere" if cutoff in at else "full",
        )
        for cutoff, confusion in sorted((at | chosen).items())
    ]
    return Table("cutoffs", _columns(choice), rows, caption=f"The bold row is {words.chosen(choice)}")


def _names(key: str, title: str) -> list[Column]:
    """A row's name for a dataframe, for the terminal and for a page."""
    return [
        Column(key, title, shown="nowhere"),
        Column("name", title, shown="brief"),
        Column("description", title, shown="full"),
    ]


def _named(key: str, title: str, other: Choice, goal: Goal | None, *, chosen: bool = False, brief: bool = True) -> Row:
    shown: Shown = "everywhere" if brief and not chosen else "full"
    return Row(
        [
            key,
            key.replace("habit", "usual"),
            title,
            *_cells(other.cutoff, other.confusion, goal, other.curve.subject.levels),
        ],
        marked=chosen,
        shown=shown,
    )


def _other_goals(choice: Choice) -> Table:
    rows = [
        _named(key, title, other, choice.goal, chosen=other is choice)
        for key, (title, other) in named_choices(choice).items()
    ]
    columns = [*_names("goal", "goal"), *_columns(choice)]
    return Table("goals", columns, rows, continues="or, by goal:")


def _other_assumptions(choice: Choice) -> Table:
    rows = [_named("chosen", "As chosen", choice, choice.goal, chosen=True)]
    for each in choice.other_amounts:
        assert each.outcome is not None
        how = "halved" if each.factor < 1 else "doubled"
        title = f"Amount for a {OUTCOMES[each.outcome]} {how}, to {exactly(getattr(each.choice.goal, each.outcome))}"
        rows.append(_named(each.change, title, each.choice, each.choice.goal, brief=False))
    for each in choice.other_capacities:
        rows.append(_named(each.change, f"With {room_in_words(choice, each.choice)}", each.choice, choice.goal))
    return Table("assumptions", [*_names("change", "assumption"), *_columns(choice)], rows, continues="")


def in_detail(table: CutoffTable) -> Table:
    """The `table` command's view: all four counts, and the three rates to three decimals."""
    rates = ("accuracy", "sensitivity", "specificity")
    columns = [Column("cutoff", f"cut-off {table.subject.operator}", "cutoff")]
    columns += [
        *(Column(name, name, "count") for name in COUNTS),
        *(Column(name, name, "fine share") for name in rates),
    ]
    return Table(
        "cutoffs",
        columns,
        [
            Row([as_level(cutoff, table.subject.levels), *at.restated.counts, *(METRICS[name](at) for name in rates)])
            for cutoff, at in table
        ],
    )


def at_each_value(values: Sequence[Stratum], subject: Subject) -> Table:
    """The `table` command's view of a score that has few values."""
    columns = [Column("value", words.brief(subject.score, 16), "cutoff"), Column("rows", "rows", "count")]
    columns += [Column("positives", "positives", "count"), Column("risk", "risk", "share", interval="both")]
    columns.append(Column("likelihood_ratio", "likelihood ratio", "ratio", interval="both"))
    rows = [
        Row([as_level(each.value, subject.levels), each.rows, each.positives, each.risk, each.likelihood_ratio])
        for each in values
    ]
    return Table("values", columns, rows)
