"""The reports of many labels: their cut-offs, and their checks."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from cutwise.core.metrics import METRICS, Metric
from cutwise.core.text import counted, exactly
from cutwise.report import backtest, check, other_rows, paper, probabilities, rule_parts, words
from cutwise.report.blocks import Cell, Column, Dots, Figure, Report, Row, Section, Sentence, Table, lead_in
from cutwise.report.closing import closing, warnings
from cutwise.report.glossary import defined
from cutwise.rule.many import Checks
from cutwise.rule.policies import Cutoff, Zones
from cutwise.study import Choice, Choices

SHARES = {"sensitivity": "sens", "specificity": "spec", "precision": "prec"}
AUC_TITLES = {
    "macro": "the mean of the labels (macro)",
    "weighted": "weighted by each label's positives",
    "micro": "all labels pooled (micro)",
    "ovo_macro": "the mean of each pair of labels",
    "ovo_weighted": "the weighted mean of each pair",
}
MOST_NAMED = 3
VERDICTS = (
    'A figure is "broken", and marked in red, if it is past its alert level by more than chance explains. It "holds" '
    'if it is close enough to what it was when the rule was chosen. "Too early" means that more rows are needed.'
)


def report(found: Choices) -> Report:
    is_simple = all(isinstance(each.policy, Cutoff) for each in found.choices.values())
    headline = f"Use a separate {'cut-off' if is_simple else 'rule'} for each of {counted(len(found.choices), 'label')}"
    lead = " ".join(_overall(found))
    aucs = "; ".join(f"{AUC_TITLES.get(name, name)}, {auc:.3f}" for name, auc in found.curves.auc.items())
    names, choices = list(map(str, found.choices)), found.choices.values()
    figures = [
        Dots("Cut-off by label", "Cut-off", names, {"cut-off": [each.cutoffs.get("cutoff") for each in choices]}),
        Dots("Area under the curve", "AUC", names, {"AUC": [each.curve.auc for each in choices]}),
        Dots(
            "At the cut-offs",
            "Share",
            names,
            {name: [METRICS[name](each.confusion) for each in choices] for name in ("sensitivity", "precision")},
            in_percent=True,
        ),
    ]
    reasons = [Row([str(label), reason]) for label, reason in found.unmet.items()]
    sections = [
        Section("The decision", [Sentence(f"{headline}. Goal: {found.description}."), Sentence(lead)], shown="brief"),
        warnings(found.notes),
        Section(
            "Each label",
            [
                lead_in("The weakest labels, and any label without a cut-off, are marked in red."),
                _labels(found),
                Sentence(f"The AUC of all labels: {aucs}."),
                *(Figure("dots", each) for each in figures[not is_simple :]),
            ],
        ),
        Section(
            "Labels without a cut-off",
            [Table("unmet", [Column("label", "no cut-off"), Column("reason", "why")], reasons)],
        ),
        *_detail(found),
        *closing(found.notes, terms=_terms(found), methods=paper.of_choices(found)),
    ]
    kicker = f"Cut-off report \N{MIDDLE DOT} {counted(max(each.subject.rows for each in found.curves.values()), 'row')}"
    goal = found.description
    return Report(kicker, headline, lead, sections, main_table="labels", caption=f"Goal: {goal}.", goal=goal)


def _cutoff(choice: Choice) -> Cell:
    if isinstance(choice.policy, Cutoff):
        return choice.cutoff
    if isinstance(choice.policy, Zones):
        return "/".join(map(exactly, choice.policy.ends))
    return "by row" if choice.policy.ranks_by_gain else "by segment"


def _detail(found: Choices) -> Iterator[Section]:
    """Each label's zones, segments and periods, under that label's name and without their figures."""
    for label, choice in found.choices.items():
        sections = [
            *(replace(each, shown="detail") for each in rule_parts.sections(choice)),
            *other_rows.segments(choice),
        ]
        sections += [backtest.section(choice.backtest)] if choice.backtest else []
        sections += (
            [Section("The curve", list(map(Sentence, words.parts_of_the_curve(choice))))] if choice.partial else []
        )
        sections += probabilities.sections(choice) if choice.with_calibration else []
        yield from _of_label(label, sections)


def _of_label(label: Any, sections: Iterable[Section]) -> Iterator[Section]:
    for section in sections:
        blocks = [each for each in section.blocks if not isinstance(each, Figure)]
        named = [replace(each, name=f"{each.name}_{label}") if isinstance(each, Table) else each for each in blocks]
        yield Section(
            f"{label}: {section.title}",
            [Sentence(f"For {label}:", shown="brief"), *named] if named else [],
            shown=section.shown,
        )


def _terms(found: Choices) -> dict[str, str]:
    own = {"label": "One of the outcomes that are looked for. Each label has its own score and its own cut-off."}
    return defined(["AUC", "precision", "new data"], own | {found.metric.title: found.metric.meaning})


def _overall(found: Choices) -> Iterator[str]:
    metric = found.metric
    name = f"{metric.title} of all labels pooled (micro)" if found.is_micro else f"mean {metric.title}"
    here = metric.show(found.overall(found.here))
    later = f", and {metric.show(found.overall(found.expected))} is expected on new data" if found.expected else ""
    yield f"The {name} is {here} in this file{later}."
    singles = [each.single for each in found.choices.values()]
    if found.expected and singles != list(found.choices.values()):
        expected = metric.show(found.overall([each.best_estimate for each in singles]))
        yield f"With just one cut-off for each label, expect {expected}."
    if found.test:
        yield f"The test rows give {metric.show(found.overall(found.test))}."
    if found.single:
        cutoff, counts = found.single
        shared = metric.show(found.overall(counts))
        yield f"The best shared cut-off for all labels ({exactly(cutoff)}) gives {shared} in this file."
    if weakest := _weakest(found):
        measure = _measure_of_strength(found)
        named = ", ".join(f"{words.brief(label)} ({measure.show(figure)})" for label, figure in weakest.items())
        yield f"The weakest {'label' if len(weakest) == 1 else 'labels'} by {measure.title}: {named}."


def _measure_of_strength(found: Choices) -> Metric:
    """The goal's figure, unless that is a total, which says more about how common a label is."""
    return METRICS["balanced_accuracy"] if found.metric.scale == "count" else found.metric


def _weakest(found: Choices) -> dict[Any, float]:
    """Up to half of the labels that have a cut-off, with their figures, the weakest first."""
    metric = _measure_of_strength(found)
    figures = {label: metric(each.confusion) for label, each in found.choices.items() if label not in found.unmet}
    known = [(label, figure) for label, figure in figures.items() if figure is not None]
    known.sort(key=lambda each: each[1], reverse=metric.better == "lower")
    return {label: figure for label, figure in known[: min(MOST_NAMED, len(known) // 2)] if figure != known[-1][1]}


def _labels(found: Choices) -> Table:
    metric = found.metric
    others = {"expected": ("new data", "new", found.expected), "test": ("test", "test", found.test)}
    others = {key: each for key, each in others.items() if each[-1]}
    shares = {name: short for name, short in SHARES.items() if name != metric.name}
    is_tight = any(each.policy.reviews for each in found.choices.values())
    columns = [Column("label", "label"), Column("cutoff", "cut-off", "cutoff")]
    columns.append(
        Column(
            metric.name,
            metric.title,
            metric.scale,
            short=SHARES.get(metric.name, metric.title if len(metric.title) < 6 else "goal"),
        )
    )
    columns += [
        Column(f"{key}_{metric.name}", title, metric.scale, short=short, spelt_out=f"{metric.title}, {title}")
        for key, (title, short, _) in others.items()
    ]
    columns += [
        Column(name, short, "share", spelt_out=name, shown="full" if is_tight else "everywhere")
        for name, short in shares.items()
    ]
    columns += [
        Column("flagged", "flagged", "count", shown="full"),
        Column("positives", "positives", "count", short="pos"),
        Column("auc", "AUC", "index"),
    ]
    rows = []
    weak = {*_weakest(found), *found.unmet}
    for place, (label, choice) in enumerate(found.choices.items()):
        at = choice.confusion
        cells: list[Cell] = [
            found.figure(choice.here),
            *(found.figure(counts[place]) for *_, counts in others.values() if counts),
        ]
        cells += [METRICS[name](at) for name in shares]
        cells += [at.flagged, choice.curve.positives, choice.curve.auc]
        rows.append(Row([str(label), _cutoff(choice), *cells], is_bad=label in weak))
    return Table("labels", columns, rows)


def metrics(found: Choices) -> dict[str, Any]:
    overall = {"goal_value": found.overall(found.here)}
    overall["expected_goal_value"] = found.overall(found.expected) if found.expected else None
    overall["test_goal_value"] = found.overall(found.test) if found.test else None
    aucs = {f"auc_{name}": auc for name, auc in found.curves.auc.items()}
    return overall | aucs | {f"cutoff/{label}": cutoff for label, cutoff in found.cutoffs.items()}


def report_of_checks(found: Checks) -> Report:
    columns = [
        Column("label", "label"),
        Column("figure", "figure", is_answer=True),
        Column("then", "expected", None),
        Column("observed", check.NOW, None),
    ]
    columns += [Column("cases", "rows", "count"), Column("verdict", "verdict", is_answer=True)]
    rows = [
        Row(
            [label, each.promise.title, each.then, each.observed, each.cases, each.verdict],
            kind="share" if each.promise.is_share else "ratio",
            marked=each.verdict == "broken",
            is_bad=each.verdict == "broken",
        )
        for label, part in found.checks.items()
        for each in part.findings
    ]
    shifts = {
        "when chosen": [each.shift.flag_rate_then for each in found.checks.values()],
        "in this file": [each.shift.flag_rate_now for each in found.checks.values()],
    }
    figure = Figure("dots", Dots("Share flagged", "Share flagged", list(found.checks), shifts, in_percent=True))
    notes = list(dict.fromkeys(note for each in found.checks.values() for note in each.notes))
    sections = [
        Section("The verdict", [Sentence(found.sentence)], shown="brief"),
        warnings(notes),
        Section("Each label", [lead_in(VERDICTS), Table("promises", columns, rows), figure]),
        *(each for label, part in found.checks.items() for each in _of_label(label, check.sections(part))),
        *closing(notes, terms=defined(["alert level"])),
    ]
    return Report("Check of a rule", found.sentence, "", sections, main_table="promises")


def metrics_of_checks(found: Checks) -> dict[str, Any]:
    return {"holds": len(found.labels("holds")), "broken": len(found.labels("broken"))}
