"""The report of a fit, whose sections are also in that of a choice made on it."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from cutwise.core.text import counted, exactly
from cutwise.core.wording import fitting as wording
from cutwise.core.wording.methods import WALD
from cutwise.model.fit import Fit
from cutwise.model.scorecard import Scorecard
from cutwise.model.taking import Taken
from cutwise.model.terms import Shape, Term, odds
from cutwise.report import added_value, card, follow_up, paper, words
from cutwise.report.blocks import Block, Cell, Column, Figure, Report, Row, Section, Sentence, Shown, Table, lead_in
from cutwise.report.closing import ABOUT_LEAKS, closing, warnings, with_code
from cutwise.report.glossary import OF_A_MODEL
from cutwise.stats.interval import Interval
from cutwise.study import Choice

PART = "Model"
MOST_NAMES, MOST_AT_A_GLANCE = 40, 3
MOST_BRIEF_TERMS = 60
MOST_DRAWN = 36
KINDS = ("number", "category", "set aside")


def report(fit: Fit) -> Report:
    subject = fit.subject
    lead = (
        f"A {'scorecard' if isinstance(fit, Scorecard) else 'logistic model'} of {words.outcome(fit)} on "
        f"{counted(subject.rows, 'row')}, with an AUC of {fit.auc:.3f} "
        "on rows that it has not seen."
    )
    ending = closing(fit.notes, subject.notes, terms=OF_A_MODEL, methods=paper.of_fit(fit))
    parts = [
        Section("", list(map(Sentence, [lead, *added_value.verdict(fit), *what_it_rests_on(fit)])), shown="brief"),
        warnings(fit.notes, subject.notes),
        *(card.sections(fit) if isinstance(fit, Scorecard) else ()),
        *added_value.sections(fit),
        *sections(fit),
        *ending,
    ]
    headline = f"What predicts {words.outcome(fit)}?"
    return Report(
        "Logistic model",
        headline,
        " ".join([lead, *added_value.verdict(fit)]),
        parts,
        main_table="card" if isinstance(fit, Scorecard) else "coefficients",
        main_part=PART,
    )


def what_it_rests_on(fit: Fit) -> Iterator[str]:
    """The strongest features, and any question about them."""
    yield strongest(fit)
    yield from with_code(fit.notes, *ABOUT_LEAKS)


def strongest(fit: Fit) -> str:
    first = (f"{words.brief(name)} {auc:.2f}" for name, auc in list(fit.strengths.items())[:MOST_AT_A_GLANCE])
    return f"The strongest features, with the AUC that each has alone: {', '.join(first)}."


def columns_section(taken: Sequence[Taken], finding: str, shown: Shown = "everywhere") -> Section:
    """How each column was taken, with a `finding` about the features."""
    in_short = [_columns_in_short(taken, "glance", MOST_AT_A_GLANCE), _columns_in_short(taken, "verbose", MOST_NAMES)]
    advice = Sentence(wording.how_to_overrule(), "aside")
    found = [Sentence(finding, shown=shown)] if finding else []
    return Section("How each column was used", [*found, *in_short, _columns(taken), advice], part=PART)


def sections(fit: Fit) -> Iterator[Section]:
    yield columns_section(fit.columns, strongest(fit), "full")
    if isinstance(fit, Scorecard):
        return
    yield Section("The model", list(_model(fit)), part=PART, shown="detail")
    shrunk = {term.feature for term in fit.terms if term.shrunk}
    if shrunk:
        yield Section("Each feature's effect", list(_effects(fit, shrunk)), part=PART, shown="detail")
    if fit.dropped:
        yield _dropped(fit)


def card_of(choice: Choice) -> Iterator[Section]:
    """The sections on the scorecard that a choice was made on, if any."""
    if isinstance(choice.fit, Scorecard):
        yield from card.sections(choice.fit, list(choice.cutoffs.values()))


def after_the_rule(choice: Choice) -> Iterator[Section]:
    """The sections that follow those on any kind of rule: any added value, follow-up time and model."""
    yield from added_value.sections(choice.fit, choice) if choice.fit else ()
    yield from follow_up.sections(choice)
    yield from sections(choice.fit) if choice.fit else ()


def _columns(taken: Sequence[Taken]) -> Table:
    columns = [Column("column", "column"), Column("taken_as", "used as"), Column("blanks", "blanks", "count")]
    rows = [Row([each.name, each.kind, each.blanks or "", each.reason or ""]) for each in taken]
    return Table("columns", [*columns, Column("reason", "why")], rows, shown="full")


def _columns_in_short(taken: Sequence[Taken], shown: Shown, most: int) -> Table:
    groups: dict[tuple[str, str], list[Taken]] = defaultdict(list)
    for each in sorted(taken, key=lambda each: (KINDS.index(each.kind), bool(each.reason))):
        groups[each.kind, each.reason or ""].append(each)
    rows = []
    for (kind, reason), members in groups.items():
        names = [f"{each.name} ({each.blanks:,} blank)" if each.blanks else each.name for each in members]
        kept = max(most, 2 * MOST_AT_A_GLANCE) if reason else most
        if len(names) > kept + 1:
            names[kept:] = [f"{len(names) - kept:,} more"]
        rows.append(Row([kind, f"{', '.join(names)}: {reason}" if reason else ", ".join(names)]))
    return Table("column_groups", [Column("taken_as", "used as"), Column("columns", "columns")], rows, shown=shown)


def _model(fit: Fit) -> Iterator[Block]:
    folds = f"{fit.folds.count} folds"
    if fit.folds.repeats > 1:
        folds += f", {fit.folds.repeats} times"
    yield Sentence(
        f"This is the logistic model fitted on all rows. Its AUC is {fit.in_sample_auc:.3f} on those same rows, and "
        f"{fit.auc:.3f} in cross-validation ({folds})."
    )
    yield lead_in(
        'An estimate is the change in log odds for 1 unit. An odds ratio is for the step under "per". '
        "A blank number is compared with the median."
    )
    plain = [term for term in fit.terms if not term.shrunk]
    brief = set() if fit.curved else {term.name for term in plain[:MOST_BRIEF_TERMS]}
    has_errors = any(term.p is not None for term in fit.terms)
    columns = [
        Column("term", "term"),
        Column("estimate", "estimate", "coefficient"),
        Column("std_error", "standard error", "coefficient", shown="full" if has_errors else "nowhere"),
        Column("odds_ratio", "odds ratio per 1", "odds", shown="nowhere"),
        Column("", "95% interval", "odds", interval="bounds", shown="nowhere"),
        Column("step", "per", "cutoff"),
        Column("odds_ratio_per_step", "odds ratio", "odds"),
        Column("per_step", "95% interval", "odds", interval="bounds", shown="everywhere" if has_errors else "nowhere"),
        Column("p", "p", "p", shown="everywhere" if has_errors else "nowhere"),
        Column("vif", "VIF", "vif"),
    ]
    rows = [Row(_cells(term), shown="everywhere" if term.name in brief else "full") for term in fit.terms]
    yield Table("coefficients", columns, rows)
    if fit.odds_ratios:
        yield Figure("odds_ratios", fit.odds_ratios, shown="full")
    if len(plain) > MOST_BRIEF_TERMS and brief:
        more = counted(len(plain) - MOST_BRIEF_TERMS, "more term")
        yield Sentence(f"A report and the JSON have the {more}.", "aside", shown="brief")


def _cells(term: Term) -> list[Cell]:
    interval = None if term.low is None or term.high is None else Interval(term.odds_ratio, term.low, term.high, WALD)
    stepped = term.for_its_step
    cells: list[Cell] = [term.name, term.estimate, term.std_error, term.odds_ratio, interval, term.step]
    cells += [odds(term.estimate * (term.step or 1)), stepped.ratio if stepped else None, term.p, term.vif]
    return ["" if each is None else each for each in cells]


def _effects(fit: Fit, shrunk: set[str | None]) -> Iterator[Block]:
    shapes = sorted(fit.effects, key=lambda shape: -shape.spread)

    def row(shape: Shape) -> Row:
        ranked = sorted(zip(shape.log_odds, shape.places, strict=True), key=lambda each: each[0])
        (least, lowest), (most, highest) = ranked[0], ranked[-1]
        ends = [each if isinstance(each, str) else exactly(float(f"{each:.4g}")) for each in (lowest, highest)]
        return Row(
            [shape.feature, *ends, odds(most - least)], shown="everywhere" if shape.feature in shrunk else "full"
        )

    yield Sentence(
        "For each feature with a penalised effect, the values with the lowest and the highest risk, and the odds ratio "
        "between those two values:"
    )
    names = [Column("feature", "feature"), Column("lowest_at", "lowest at"), Column("highest_at", "highest at")]
    yield Table("effects", [*names, Column("odds_ratio", "odds ratio", "ratio")], [row(each) for each in shapes])
    if fit.curved:
        yield from (Figure("effect", shape) for shape in shapes[:MOST_DRAWN])


def _dropped(fit: Fit) -> Section:
    """Terms that are only collinear have a note."""
    rows = [
        Row([each.name, each.by, "" if each.value is None else each.value], kind="p" if each.by == "p" else "vif")
        for each in fit.dropped
    ]
    columns = [Column("term", "dropped, in order"), Column("by", "by"), Column("value", "at", None)]
    shown: Shown = "everywhere" if fit.selected else "nowhere"
    return Section("Terms that were dropped", [Table("dropped", columns, rows)], part=PART, shown=shown)


def metrics(fit: Fit) -> dict[str, Any]:
    found = {"auc": fit.auc, "in_sample_auc": fit.in_sample_auc, "average_precision": fit.average_precision}
    return found | {"rows": fit.subject.rows, "features": len(fit.model.features), "terms": len(fit.terms[1:])}
