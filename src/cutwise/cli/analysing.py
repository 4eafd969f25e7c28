"""The commands that analyse labelled rows. Their docstrings are the help."""

import math
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from dataclasses import asdict, replace
from typing import Annotated, Any

from cyclopts import Parameter

from cutwise.cli.console import as_json_text, progress, remark
from cutwise.cli.inputs import Scored, clustered, many_curves, opened, opened_test, with_label
from cutwise.cli.lists import column_list, numbers
from cutwise.cli.options import (
    OUTPUT,
    AucMethod,
    Choosing,
    Column,
    ColumnList,
    Detail,
    Direction,
    File,
    Labelling,
    Modelling,
    Output,
    Reading,
    Save,
    Score,
)
from cutwise.cli.outputs import deliver, plan, plan_table, show
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.core.text import wrapped
from cutwise.data.curves import names_of
from cutwise.data.each import is_pattern
from cutwise.data.files.output import STANDARD_STREAM
from cutwise.model import fitting
from cutwise.render.terminal import note_lines, table_lines
from cutwise.report.cutoffs import in_detail as cutoffs_in_detail
from cutwise.stats import auc as areas
from cutwise.study import Choice, Plan, Study, comparison


def choose(
    *files: File,
    score: Score = None,
    labelling: Labelling = Labelling(),
    lower_is_positive: Direction = False,
    choosing: Choosing = Choosing(),
    detail: Detail = Detail(),
    save: Save = None,
    output: Output = Output(),
    reading: Reading = Reading(),
) -> None:
    """Choose a cut-off for a score, and say how far to trust it."""
    plan(output, save, [*files, detail.test], detail)
    named = [*labelling.columns, score, *(detail.by or ()), detail.period, *choosing.columns]
    with progress("Reading") as stage, ExitStack() as stack:
        data = stack.enter_context(opened(files, named, reading))
        stage("Counting")
        if any(is_pattern(each, names_of(data)) for each in (labelling.label, score)):
            detail.refuse_beside("many labels")
            found = choosing.on(many_curves(data, labelling, score, lower_is_positive), data)
        else:
            by = column_list(detail.by, names_of(data))
            scored = Scored.of(data, labelling, score, lower_is_positive, *by, detail.period, *choosing.columns)
            curve, other = scored.curve(), None
            if detail.test is not None:
                other = stack.enter_context(opened_test(detail.test, [scored.label, scored.score], reading))
            stage("Choosing")
            found = _in_detail(
                choosing.on(curve, data), detail, data, other, scored.by, lambda rows: scored.on(rows, curve), stage
            )
        text = deliver(found, output, save, stage)
    show(text, output, save)


def _in_detail(
    found: Choice | Plan,
    detail: Detail,
    data: Any,
    test: Any,
    curves_by: Callable[[list[str]], Mapping[str, Curve]],
    curve_on: Callable[[Any], Curve],
    stage: Callable[[str], object],
) -> Study | Plan:
    if isinstance(found, Plan):
        detail.refuse_beside("a grey zone, amounts from columns or --per", but="test")
        return found if test is None else found.tested(test)
    by = curves_by(column_list(detail.by, names_of(data))) if detail.by else None
    return detail.study(found, by, None if test is None else curve_on(test), data, stage)


def table(
    *files: File,
    score: Score = None,
    labelling: Labelling = Labelling(),
    lower_is_positive: Direction = False,
    step: float | None = None,
    cutoffs: Annotated[list[str] | None, Parameter(allow_leading_hyphen=True)] = None,
    every: Annotated[bool, Parameter(name="--all")] = False,
    prevalence: float | None = None,
    output: Annotated[str | None, Parameter(name=["--output", "-o"], group=OUTPUT)] = None,
    reading: Reading = Reading(),
) -> None:
    """Show the counts and figures at each of a range of cut-offs.

    Args:
        step: The distance between cut-offs. By default, about ten round ones.
        cutoffs: Just these, as in 0.25,0.3,0.5.
        every: Every distinct score.
        prevalence: Work for a population with this share of positives.
        output: Write every metric to .csv, .xlsx or .parquet, or as CSV to standard output with -.
    """
    from cutwise.data.files import write_table

    if (step is not None) + (cutoffs is not None) + every > 1:
        raise CutwiseError("--step, --cutoffs and --all each decide the rows. Give only one.")
    if labelling.cluster is not None:
        raise CutwiseError("The table has no intervals, so --cluster would have no effect. Leave it out.")
    plan_table(output, files)
    with progress("Reading"), opened(files, [*labelling.columns, score], reading) as data:
        curve = Scored.of(data, replace(labelling, cluster="none"), score, lower_is_positive).curve()
        listed = None if cutoffs is None else numbers("--cutoffs", cutoffs)
        found = curve.table("all" if every else listed, step=step, prevalence=prevalence)
        notes = note_lines(curve.notes)
    if output is None:
        caption = f"Cut-offs on {found.subject.score}, to find {found.subject.outcome}."
        if prevalence is not None:
            caption += f" The counts are for as many rows at a prevalence of {100 * prevalence:g}%."
        print(*wrapped(caption), "", *table_lines(cutoffs_in_detail(found)), *notes, sep="\n")
    else:
        write_table(found.columns(), output)
        remark(*notes, *([] if output == STANDARD_STREAM else [f"Wrote {output}."]))


def compare(
    *files: File,
    score: ColumnList = None,
    labelling: Labelling = Labelling(),
    by: Column = None,
    lower_is_positive: Direction = False,
    reverse: ColumnList = None,
    auc_method: AucMethod = "newcombe",
    output: Output = Output(),
    reading: Reading = Reading(),
) -> None:
    """Test whether several scores' AUCs differ, or one score's across groups.

    Args:
        score: A column of scores. Give two or more, or one with --by.
        by: The column of groups.
        reverse: A score that runs the other way from the rest. May be repeated.
        auc_method: The AUCs' intervals. delong is the one that pROC gives.
    """
    scores = score or []
    if by and len(scores) != 1:
        raise CutwiseError("--by compares one score across groups. Give --score once.")
    plan(output, None, files)
    with (
        progress("Reading") as stage,
        opened(files, [labelling.label, *scores, by], reading, may_stream=bool(by)) as data,
    ):
        data, label = with_label(data, labelling, [*scores, by])
        stage("Comparing")
        options: dict[str, Any] = clustered(data, labelling, [label, *scores, by]) | {
            "lower_is_positive": lower_is_positive,
            "auc_method": auc_method,
        }
        found = comparison.compare(
            label, scores[0] if by else scores, by=by, data=data, reverse=reverse or (), **options
        )
        text = deliver(found, output, None, stage)
    show(text, output)


def fit(
    *files: File,
    labelling: Labelling = Labelling(),
    modelling: Modelling = Modelling(),
    choosing: Choosing = Choosing(),
    detail: Detail = Detail(),
    save: Save = None,
    output: Output = Output(),
    reading: Reading = Reading(),
) -> None:
    """Fit a logistic model to a raw table, then choose its cut-off."""
    plan(output, save, [*files, detail.test], detail)
    with progress("Reading") as stage, ExitStack() as stack:
        data = stack.enter_context(
            opened(files, [labelling.label, *(modelling.feature or ())], reading, may_stream=False)
        )
        options = modelling.options(data.names)
        data, label = with_label(data, labelling, options["features"])
        fitted, other = (
            fitting.fit(data, label, **options, **labelling.options, period=detail.period, progress=stage),
            None,
        )
        if detail.test is not None:
            other = stack.enter_context(opened_test(detail.test, [label], reading, may_stream=False))
        study = _in_detail(choosing.on(fitted, data), detail, data, other, fitted.by, fitted.on, stage)
        text = deliver(study, output, save, stage)
    show(text, output, save)


def sample_size(
    *, auc: float, power: float = 0.8, alpha: float = 0.05, negatives_per_positive: float = 1, json: bool = False
) -> None:
    """Say how many rows it takes to show that an AUC is above 0.5.

    Args:
        auc: The AUC that the score is expected to have.
        power: The chance of showing it; 0.8 by default.
        alpha: The two-sided significance level; 0.05 by default.
        negatives_per_positive: 1 by default.
        json: Print JSON instead of text.
    """
    size = areas.sample_size(auc, power=power, alpha=alpha, negatives_per_positive=negatives_per_positive)
    needed = f"{math.ceil(size.positives):,} positives and {math.ceil(size.negatives):,} negatives are needed."
    print(as_json_text(asdict(size)) if json else needed)
