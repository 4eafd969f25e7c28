"""The report of a choice: its sections in order, and those on the chosen cut-off itself."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from cutwise.core.goals import Crossing, Payoff
from cutwise.core.metrics import METRICS, Confusion, Metric
from cutwise.core.table import MAIN_METRICS
from cutwise.core.text import amount, as_level, counted, percent
from cutwise.core.wording.options import either
from cutwise.model.scorecard import Scorecard
from cutwise.report import (
    added_value,
    answers,
    backtest,
    captions,
    cutoffs,
    fit,
    gains,
    other_rows,
    paper,
    paper_tables,
    probabilities,
    richer_rules,
    words,
)
from cutwise.report.blocks import (
    Column,
    Explorer,
    Figure,
    LiveCard,
    Report,
    Row,
    Section,
    Sentence,
    Shown,
    Table,
    lead_in,
)
from cutwise.report.closing import ABOUT_LEAKS, SAID_FIRST, closing, warnings, with_code
from cutwise.report.glossary import of_choice
from cutwise.study import Choice

WITH_INTERVALS = ("accuracy", "sensitivity", "specificity", "precision", "npv", "lr_positive", "lr_negative")


def report(choice: Choice) -> Report:
    """The report of one cut-off or of a richer rule, with the sections that both kinds may have."""
    own = _of_one_cutoff(choice) if choice.recipe.is_simple else richer_rules.report(choice)
    verdict = list(added_value.verdict(choice.fit)) if choice.fit else []
    sections = [
        Section("", list(map(Sentence, verdict)), shown="brief"),
        *own.sections,
        Section("", paper_tables.of_choice(choice), shown="nowhere"),
        Section("", [LiveCard(choice)] if isinstance(choice.fit, Scorecard) else (), shown="full"),
    ]
    return replace(own, lead=" ".join([*verdict, own.lead]), sections=sections, for_paper=captions.of_choice(choice))


def _of_one_cutoff(choice: Choice) -> Report:
    subject = choice.curve.subject
    left_out = f", {subject.left_out.total:,} more left out" if subject.left_out.total else ""
    return Report(
        f"Cut-off report \N{MIDDLE DOT} {counted(subject.rows, 'row')}{left_out}",
        words.headline(choice),
        " ".join([*with_code(choice.notes, *SAID_FIRST), words.finding(choice)]),
        list(_sections(choice)),
        main_table="cutoffs",
        caption=captions.under_choice(choice),
    )


def _sections(choice: Choice) -> Iterator[Section]:
    preparation = choice.curve.subject.notes
    yield Section("The decision", _summary(choice), shown="brief")
    yield from answers.sections(choice)
    yield warnings(choice.notes, preparation)
    yield from fit.card_of(choice)
    yield Section("", [Explorer({"": choice}, _charts(choice))])
    yield _estimates(choice)
    yield from cutoffs.sections(choice)
    yield from other_rows.sections(choice)
    if choice.backtest:
        yield backtest.section(choice.backtest)
    yield from probabilities.sections(choice)
    yield Section("For scorecards and campaigns", gains.blocks_of(choice), shown="full")
    yield from fit.after_the_rule(choice)
    yield from closing(
        choice.notes,
        preparation,
        in_short=_methods_in_short(choice),
        terms=of_choice(choice),
        methods=paper.of_choice(choice),
        about=f", on {words.chosen(choice)}",
    )
    rest = "the coefficients, other goals" if choice.fit else "other goals"
    yield Section(
        "",
        [Sentence(f"For {rest} and more figures, add {either(python='.text(verbose=True)', command='--verbose')}.")],
        shown="glance",
    )


def _summary(choice: Choice) -> Iterator[Sentence]:
    """The cut-off, why it was chosen, what it does, what 0.5 would do, and how far to trust it."""
    yield from map(Sentence, with_code(choice.notes, *SAID_FIRST))
    if words.is_worse_than_chance(choice):
        advice = with_code(choice.notes, "below_chance")
        yield Sentence(" ".join(["Do not use this rule: it does worse than chance.", *advice]))
    if choice.criterion:
        yield Sentence(" ".join([_optimum(choice), *answers.why_it_is_optimal(choice.criterion)]))
    yield Sentence(f"{choice.sentence} {words.count_and_money(choice)}")
    yield from map(Sentence, with_code(choice.notes, *ABOUT_LEAKS))
    yield from map(Sentence, _at_one_half(choice))
    if choice.interval:
        yield Sentence(
            f"With other rows like these, the optimal cut-off would probably be in the range "
            f"{words.cutoff_range(choice)} (95% interval)."
        )
    yield from (Sentence(each, shown="verbose") for each in answers.nearly_as_good(choice))
    yield from _ranking(choice)


def _optimum(choice: Choice) -> str:
    if choice.cutoff is None:
        return "The optimal choice is to flag nobody."
    return f"The optimal cut-off is {as_level(choice.cutoff, choice.curve.subject.levels)}."


def _at_one_half(choice: Choice) -> Iterator[str]:
    if choice.habit is None or choice.habit.cutoff == choice.cutoff:
        return
    at, goal = choice.habit.confusion.restated, choice.goal
    money = f", for a total {goal.name} of {amount(goal.metric(at))}" if isinstance(goal, Payoff) else ""
    yield (
        f"The usual cut-off of 0.5 would find {amount(at.tp)} ({percent(at.sensitivity)}), and wrongly flag "
        f"{amount(at.fp)} ({percent(at.fpr)}){money}. {answers.limits_broken_at_one_half(choice)}"
    ).strip()


def _ranking(choice: Choice) -> Iterator[Sentence]:
    curve, auc = choice.curve, choice.auc
    yield Sentence(
        f"The area under the ROC curve (AUC) is {auc.value:.3f} (95% interval {auc.low:.3f} to {auc.high:.3f})."
    )
    yield Sentence(words.gini_and_ks(curve), shown="verbose")
    yield from map(Sentence, words.parts_of_the_curve(choice))
    if choice.fit:
        yield Sentence(
            "These figures are cross-validated: each row was scored by a model that was fitted without that row. On "
            "this same file, the saved rule would therefore find a somewhat different number."
        )
        yield Sentence(fit.strongest(choice.fit))


def _charts(choice: Choice) -> list[Figure]:
    money = ["payoff"] if isinstance(choice.goal, Payoff) else []
    names = ["roc", "crossing", *money, "distributions", "precision_recall", "confusion", "estimates"]
    return [Figure(name, choice) for name in names]


def matrix_of(at: Confusion, shown: Shown) -> Table:
    columns = [
        Column("truth", ""),
        Column("flagged", "flagged", "count"),
        Column("not_flagged", "not flagged", "count"),
    ]
    return Table("confusion", columns, [Row(["positive", at.tp, at.fn]), Row(["negative", at.fp, at.tn])], shown=shown)


def _estimates(choice: Choice) -> Section:
    matrix = matrix_of(choice.confusion.restated, "brief")
    columns = [
        Column("figure", ""),
        Column("value", "this file", None),
        Column("expected", "new data", None, shown="everywhere" if choice.expected else "nowhere"),
        Column("", "95% interval", None, interval="bounds"),
        Column("method", "method", shown="full", in_paper=False),
    ]
    lead = f"For {words.outcome(choice.curve)} at {words.chosen(choice)}.{words.for_population(choice)}"
    lead = " ".join([lead, *words.parts_of_the_curve(choice)])
    new_data = [Sentence(words.NEW_DATA, "aside")] if choice.expected else []
    table = Table("figures", columns, list(_figures(choice)), caption=f"At {words.chosen(choice)}")
    return Section(
        "The chosen cut-off in full",
        [lead_in(lead), matrix, table, *new_data, Sentence(words.NPV_AND_RATIOS, "aside", shown="verbose")],
    )


def _figures(choice: Choice) -> Iterator[Row]:
    def row(metric: Metric, shown: Shown = "everywhere") -> Row:
        interval = choice.intervals.get(metric.name) if metric in METRICS.values() else None
        expected = metric(choice.expected.confusion) if choice.expected else ""
        cells = [
            words.in_both_vocabularies(metric),
            metric(choice.confusion),
            expected,
            interval or "",
            interval.method if interval else "",
        ]
        return Row(cells, kind=metric.scale, shown=shown)

    metrics = [METRICS[name] for name in WITH_INTERVALS]
    if choice.goal and not isinstance(choice.goal, Crossing) and choice.goal.metric not in metrics:
        yield row(choice.goal.metric)
    asked = {each.metric for each in choice.limits} | {choice.goal and choice.goal.metric}
    yield from (row(each, "everywhere" if each in (*MAIN_METRICS, *asked) else "detail") for each in metrics)
    yield row(METRICS["flag_rate"], "full")
    if choice.interval:
        ends = words.cutoff_interval(choice)
        yield Row(["cut-off", choice.cutoff, "", ends, ends.method], kind="cutoff", shown="full")
    yield Row(["AUC", choice.auc.value, "", choice.auc, choice.auc.method], kind="index", shown="full")
    curve = choice.curve
    for title, value in (("Gini", curve.gini), ("KS", curve.ks), ("average precision", curve.average_precision)):
        yield Row([title, value, "", "", ""], kind="index", shown="full")


def _methods_in_short(choice: Choice) -> str:
    methods = {"the AUC": choice.auc.method.name}
    if choice.interval:
        methods["the cut-off"] = choice.interval.method.name
    methods |= {"shares": choice.intervals["sensitivity"].method.name, "likelihood ratios": "MOVER"}
    said = f"The methods of the intervals: {'; '.join(f'{name} for {figure}' for figure, name in methods.items())}."
    return f"{said} The figures for new data come from cross-validation." if choice.expected else said


def metrics(choice: Choice) -> dict[str, Any]:
    if not choice.recipe.is_simple:
        return richer_rules.metrics(choice)
    found = {"cutoff": choice.cutoff, "rows": choice.curve.subject.rows, **choice.confusion.to_dict()}
    found |= {"auc": choice.auc.value, "auc_low": choice.auc.low, "auc_high": choice.auc.high}
    found |= {name: getattr(choice.curve, name) for name in ("average_precision", "gini", "ks")}
    if choice.goal:
        found["goal_value"] = choice.goal.metric(choice.confusion)
    for prefix, at in (("expected", choice.expected), ("test", choice.on_test)):
        if at:
            found |= {f"{prefix}_{name}": METRICS[name](at.confusion) for name in (*WITH_INTERVALS[:5], "flag_rate")}
    if choice.on_test and choice.on_test.auc:
        found["test_auc"] = choice.on_test.auc.value
    return found
