"""The section on whether some columns add anything to a model."""

from collections.abc import Callable, Iterator
from typing import Any

from cutwise.core.text import amount, counted
from cutwise.core.wording.options import option
from cutwise.model.added_value import RISK, AddedValue
from cutwise.model.fit import Fit
from cutwise.report import words
from cutwise.report.blocks import Block, Column, Figure, Lines, Row, Section, Sentence, Table, lead_in
from cutwise.rule.outcome import Outcome
from cutwise.stats.calibration import decision_curve
from cutwise.study import Choice


def names_of(added: AddedValue) -> str:
    return words.brief(added.columns[0]) if len(added.columns) == 1 else f"the {len(added.columns)} added columns"


def verdict(fit: Fit) -> Iterator[str]:
    """Whether the columns add anything, and the two figures that say so."""
    if (added := fit.added_value) is None:
        return
    names, gain = names_of(added), added.auc_difference
    found = "improves the model" if added.is_useful else "does not clearly improve the model"
    if added.p < RISK and not added.is_useful:
        found = "fits these rows better, but does not clearly rank new rows better"
    yield (
        f"Adding {names} {found} (likelihood-ratio test, {words.p_value(added.p)}). The cross-validated AUC goes from "
        f"{added.base.auc:.3f} to {fit.auc:.3f}, a change of {gain.value:+.3f} (95% interval {gain.low:z.3f} to "
        f"{gain.high:z.3f})."
    )
    if blanks := sum(each.blanks for each in fit.columns if each.name in added.columns and not fit.incomplete):
        yield (
            f"{counted(blanks, 'value')} of {names} {'is' if blanks == 1 else 'are'} blank, and any gain includes what "
            f"a blank says about the outcome. To test the measured values alone, add {option('complete_cases', True)}."
        )


def sections(fit: Fit, choice: Choice | None = None) -> Iterator[Section]:
    if added := fit.added_value:
        yield Section(f"With and without {names_of(added)}", _blocks(fit, added, choice), part="Model")


def _blocks(fit: Fit, added: AddedValue, choice: Choice | None) -> Iterator[Block]:
    columns = [Column("figure", "")]
    columns += [
        Column(key, title, None) for key, title in (("base", "without"), ("full", "with"), ("difference", "change"))
    ]
    rows = [Row(["cross-validated AUC", added.base.auc, fit.auc, added.auc_difference.value], kind="index")]
    if choice and (base := choice.without_added):
        figures: dict[str, Callable[[Outcome], Any]] = {"positives found": lambda each: each.passed.restated.tp}
        figures["false positives"] = lambda each: each.restated.fp
        if choice.policy.reviews:
            figures["in the grey zone"] = lambda each: each.reviewed.flagged
        if choice.amounts:
            figures[choice.amounts.kind] = lambda each: each.money
        if not (choice.amounts or choice.policy.reviews):
            metric = choice.recipe.baseline_metric
            old, new = (choice.figure(each.best_estimate) for each in (base, choice))
            rows.append(Row([metric.title, old, new, new - old], kind=metric.scale))
        for name, figure in figures.items():
            before, after = (round(figure(each.best_estimate)) for each in (base, choice))
            rows.append(Row([name, before, after, after - before], kind="count"))
    yield Table("added_value", columns, rows)
    yield Sentence("Both models are fitted on the same rows. Each has its own cut-off for the same goal.", "aside")
    yield Sentence(
        f"Likelihood-ratio test: chi-square {amount(added.chi2)} on {added.df} df, {words.p_value(added.p)}.", "aside"
    )
    yield lead_in(
        "A decision curve shows the net benefit of acting at each level of risk: the true positives per row, less the "
        "false positives weighted by the odds of that risk. The higher curve is the more useful model."
    )
    yield Figure("lines", _decision_curves(fit, added))


def _decision_curves(fit: Fit, added: AddedValue) -> Lines:
    curves = {"with": fit, "without": added.base}
    found = {name: decision_curve(curve.in_probabilities, prevalence=fit.prevalence) for name, curve in curves.items()}
    series = {name: (each.thresholds, each.net_benefit) for name, each in found.items()}
    thresholds, of_all = found["with"].thresholds, found["with"].flag_everybody
    shown = of_all > -fit.prevalence / 5
    references = {
        "treat all, or none": ([*thresholds[shown], float("nan"), 0, thresholds[-1]], [*of_all[shown], 0, 0, 0])
    }
    return Lines(
        "Decision curves", "Risk at which to act", "Net benefit", series, in_percent="x", references=references
    )
