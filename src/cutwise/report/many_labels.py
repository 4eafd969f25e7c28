"""The reports of many labels: their cut-offs, and their checks."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import Any

from cutwise.core.metrics import METRICS
from cutwise.core.text import counted, exactly
from cutwise.report import backtest, check, other_rows, paper, probabilities, richer_rules, words
from cutwise.report.blocks import Cell, Column, Dots, Figure, Report, Row, Section, Sentence, Table
from cutwise.report.closing import closing, warnings
from cutwise.rule.many import Checks
from cutwise.rule.policies import Cutoff, Zones
from cutwise.study import Choice, Choices

SHARES = {"sensitivity": "sens", "specificity": "spec", "precision": "prec"}
AUC_TITLES = {"ovo_macro": "one against one", "ovo_weighted": "the same weighted"}


def report(found: Choices) -> Report:
    is_simple = all(isinstance(each.policy, Cutoff) for each in found.choices.values())
    headline, lead = (
        f"A {'cut-off' if is_simple else 'rule'} for each of {counted(len(found.choices), 'label')}",
        " ".join(_overall(found)),
    )
    aucs = ", ".join(f"{AUC_TITLES.get(name, name)} {auc:.3f}" for name, auc in found.curves.auc.items())
    names, choices = list(map(str, found.choices)), found.choices.values()
    figures = [
        Dots("Cut-off by label", "Cut-off", names, {"its own": [each.cutoffs.get("cutoff") for each in choices]}),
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
            [_labels(found), Sentence(f"AUC: {aucs}."), *(Figure("dots", each) for each in figures[not is_simple :])],
        ),
        Section(
            "Labels without a cut-off",
            [Table("unmet", [Column("label", "no cut-off"), Column("reason", "why")], reasons)],
        ),
        *_detail(found),
        *closing(found.notes, methods=paper.of_choices(found)),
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
            *(replace(each, shown="detail") for each in richer_rules.sections(choice)),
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


def _overall(found: Choices) -> Iterator[str]:
    metric = found.metric
    name = f"{'Micro' if found.is_micro else 'Mean'} {metric.title}"
    here = metric.show(found.overall(found.here))
    later = f", and {metric.show(found.overall(found.expected))} expected on new data" if found.expected else ""
    yield f"{name}: {here} here{later}."
    singles = [each.single for each in found.choices.values()]
    if found.expected and singles != list(found.choices.values()):
        expected = metric.show(found.overall([each.best_estimate for each in singles]))
        yield f"With just one cut-off for each label, expect {expected}."
    if found.test:
        yield f"On the test rows it is {metric.show(found.overall(found.test))}."
    if found.single:
        cutoff, counts = found.single
        yield f"One cut-off for all, {exactly(cutoff)}, gives {metric.show(found.overall(counts))} here."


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
        Column(f"{key}_{metric.name}", title, metric.scale, short=short) for key, (title, short, _) in others.items()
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
    for place, (label, choice) in enumerate(found.choices.items()):
        at = choice.confusion
        cells: list[Cell] = [
            found.figure(choice.here),
            *(found.figure(counts[place]) for *_, counts in others.values() if counts),
        ]
        cells += [METRICS[name](at) for name in shares]
        rows.append(Row([str(label), _cutoff(choice), *cells, at.flagged, choice.curve.positives, choice.curve.auc]))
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
        Column("figure", "figure"),
        Column("then", "then", None),
        Column("observed", "now", None),
    ]
    columns += [Column("cases", "cases", "count"), Column("verdict", "verdict")]
    rows = [
        Row(
            [label, each.promise.title, each.then, each.observed, each.cases, each.verdict],
            kind="share" if each.promise.is_share else "ratio",
            marked=each.verdict == "broken",
        )
        for label, part in found.checks.items()
        for each in part.findings
    ]
    shifts = {
        name: [getattr(each.shift, f"flag_rate_{name}") for each in found.checks.values()] for name in ("then", "now")
    }
    figure = Figure("dots", Dots("Share flagged", "Share flagged", list(found.checks), shifts, in_percent=True))
    notes = list(dict.fromkeys(note for each in found.checks.values() for note in each.notes))
    sections = [
        Section("The verdict", [Sentence(found.sentence)], shown="brief"),
        warnings(notes),
        Section("Each label", [Table("promises", columns, rows), figure]),
        *(each for label, part in found.checks.items() for each in _of_label(label, check.sections(part))),
        *closing(notes),
    ]
    return Report("Check of a rule", found.sentence, "", sections, main_table="promises")


def metrics_of_checks(found: Checks) -> dict[str, Any]:
    return {"holds": len(found.labels("holds")), "broken": len(found.labels("broken"))}
