"""The commands. Their docstrings are the help."""

import math
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import Annotated, Any

from cyclopts import App, Parameter

from cutwise import render
from cutwise.cli.console import progress, remark, rendered
from cutwise.cli.inputs import Scored, opened, with_label
from cutwise.cli.options import (
    COLUMNS,
    OUTPUT,
    AucMethod,
    Choosing,
    Detail,
    Labelling,
    Names,
    Output,
    Reading,
    numbers,
)
from cutwise.core.errors import CutwiseError
from cutwise.core.text import wrapped
from cutwise.data.files.output import STANDARD_STREAM, check_outputs
from cutwise.model import fitting
from cutwise.render.terminal import note_lines, table_lines
from cutwise.rule.deciding import FLAGGED, added_columns, needed_columns
from cutwise.rule.rule import Rule
from cutwise.stats import auc as areas
from cutwise.study import comparison

BROKEN = 3

app = App(
    name="cutwise",
    help="Where do I cut this score, and what will happen if I do?",
    default_parameter=Parameter(negative=(), show_default=False),
    help_format="plaintext",
)

Column = Annotated[str | None, Parameter(group=COLUMNS)]
ColumnList = Annotated[Names, Parameter(group=COLUMNS)]
Direction = Annotated[bool, Parameter(group=COLUMNS, help="Flag scores at or below the cut-off, not at or above it.")]
Score = Annotated[Column, Parameter(help="The column of scores.")]
File = Annotated[str, Parameter(name="FILE", help="A table, - for standard input, or Parquet files or folders.")]
RulePath = Annotated[Path, Parameter(name="RULE", help="A rule from --save.")]
Save = Annotated[Path | None, Parameter(group=OUTPUT, help="Write the rule to this JSON file, for apply and check.")]


def _check_outputs(outputs: Sequence[str | Path | None], inputs: Sequence[str | Path | None]) -> None:
    from cutwise.data.dataset import files_in

    check_outputs(filter(None, outputs), files_in([str(each) for each in inputs if each]))


def _plan(output: Output, save: Path | None, inputs: Sequence[str | None], detail: Detail | None = None) -> None:
    for path in output.report or ():
        render.check_report(path)
    if detail and detail.band and not (output.report or output.json):
        raise CutwiseError("--band shows only in a --report or in --json. Add one, or leave it out.")
    _check_outputs([*(output.report or ()), save], inputs)
    if save and save.suffix.lower() != ".json":
        raise CutwiseError(f"--save writes the rule as JSON, so {str(save)!r} must end in .json.")


def _plan_table(output: str | None, inputs: Sequence[str | Path]) -> None:
    from cutwise.data.files.writing import table_format

    if output is not None:
        table_format(output)
    _check_outputs([output], inputs)


def _deliver(result: Any, output: Output, save: Path | None, stage: Callable[[str], object]) -> str:
    stage("Working out the intervals")
    text = rendered(result, as_json=output.json)
    for path in output.report or ():
        stage(f"Writing {path}")
        result.report(path)
    if save:
        result.rule.save(save)
    return text


def _show(text: str, output: Output, save: Path | None = None) -> None:
    print(text, flush=True)
    if written := [str(each) for each in (*(output.report or ()), save) if each]:
        remark(f"Wrote {', '.join(written)}.")


@app.command(sort_key=1)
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
    _plan(output, save, [*files, detail.test], detail)
    with progress("Reading") as stage, ExitStack() as stack:
        data = stack.enter_context(opened(files, [*labelling.columns, score, detail.by], reading))
        stage("Counting")
        scored = Scored.of(data, labelling, score, lower_is_positive, detail.by)
        curve, test = scored.curve(), None
        if detail.test is not None:
            test = scored.on(stack.enter_context(opened([detail.test], [scored.label, scored.score], reading)), curve)
        stage("Choosing")
        study = detail.study(choosing.on(curve), scored.by(detail.by) if detail.by else None, test)
        text = _deliver(study, output, save, stage)
    _show(text, output, save)


@app.command(sort_key=2)
def table(
    *files: File,
    score: Score = None,
    labelling: Labelling = Labelling(),
    lower_is_positive: Direction = False,
    step: float | None = None,
    cutoffs: Annotated[str | None, Parameter(allow_leading_hyphen=True)] = None,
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
    _plan_table(output, files)
    with progress("Reading"), opened(files, [*labelling.columns, score], reading) as data:
        curve = Scored.of(data, labelling, score, lower_is_positive).curve()
        listed = None if cutoffs is None else numbers("--cutoffs", cutoffs)
        found = curve.table("all" if every else listed, step=step, prevalence=prevalence)
        notes = note_lines(curve.notes)
    if output is None:
        print(*table_lines(found), *notes, sep="\n")
    else:
        write_table(found.columns(), output)
        remark(*notes, *([] if output == STANDARD_STREAM else [f"Wrote {output}."]))


@app.command(sort_key=3)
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
    _plan(output, None, files)
    with (
        progress("Reading") as stage,
        opened(files, [labelling.label, *scores, by], reading, may_stream=bool(by)) as data,
    ):
        data, label = with_label(data, labelling, [*scores, by])
        stage("Comparing")
        options: dict[str, Any] = labelling.options | {"lower_is_positive": lower_is_positive, "auc_method": auc_method}
        found = comparison.compare(
            label, scores[0] if by else scores, by=by, data=data, reverse=reverse or (), **options
        )
        text = _deliver(found, output, None, stage)
    _show(text, output)


@app.command(sort_key=4)
def fit(
    *files: File,
    labelling: Labelling = Labelling(),
    feature: ColumnList = None,
    ignore: ColumnList = None,
    category: ColumnList = None,
    choosing: Choosing = Choosing(),
    detail: Detail = Detail(),
    save: Save = None,
    output: Output = Output(),
    reading: Reading = Reading(),
) -> None:
    """Fit a logistic model to a raw table, then choose its cut-off.

    Args:
        feature: A column to use. May be repeated. By default, all but identifiers.
        ignore: A column not to use. May be repeated.
        category: A column to take as categories although it holds numbers. May be repeated.
    """
    _plan(output, save, [*files, detail.test], detail)
    with (
        progress("Reading") as stage,
        opened(files, [labelling.label, *(feature or ())], reading, may_stream=False) as data,
    ):
        data, label = with_label(data, labelling, feature or ())
        columns: dict[str, Any] = {"features": feature or (), "ignore": ignore or (), "categories": category or ()}
        fitted, test = fitting.fit(data, label, **columns, **labelling.options, progress=stage), None
        if detail.test is not None:
            with opened([detail.test], [label], reading, may_stream=False) as other:
                test = fitted.on(other)
        study = detail.study(choosing.on(fitted), fitted.by(detail.by) if detail.by else None, test)
        text = _deliver(study, output, save, stage)
    _show(text, output, save)


def _load(path: Path, score: str | None) -> Rule:
    return Rule.load(path) if score is None else Rule.load(path).reading(score)


Renamed = Annotated[Column, Parameter(help="The column of scores, if it is not named as in the rule.")]


@app.command(sort_key=5)
def apply(
    rule_file: RulePath,
    /,
    *files: File,
    output: Annotated[str, Parameter(name=["--output", "-o"], group=OUTPUT)],
    capacity: int | None = None,
    score: Renamed = None,
    reading: Reading = Reading(),
) -> None:
    """Copy a table, adding the column "flagged": 1, 0, or empty where a row cannot be scored.

    Args:
        output: The file to write (.csv, .xlsx, .parquet), or - for standard output.
        capacity: Flag at most this many, the highest first. Rows that tie for the last places are all left out.
    """
    from cutwise.data.dataset import stream_to
    from cutwise.data.files import Sheet, write_with
    from cutwise.rule.engine import LazyDecisions

    _plan_table(output, [rule_file, *files])
    rule = _load(rule_file, score)
    with progress("Reading") as stage, opened(files, needed_columns(rule.terms), reading) as data:
        stage(f"Writing {output}")
        if isinstance(data, Sheet):
            decisions = rule.decide(data, capacity=capacity)
            added = {rule.terms.score: decisions.scores, FLAGGED: decisions.flagged}
            write_with(data, {name: added[name] for name in added_columns(rule.terms)}, output)
            count, notes = decisions.count, data.notes
        else:
            lazy = LazyDecisions.of(rule.terms, data, capacity)
            stream_to(lazy.frame(), output)
            count, notes = lazy.count(), ()
    lines = [*wrapped(str(count), rule.terms.sentence), *note_lines(notes)]
    if output == STANDARD_STREAM:
        remark(*lines)
    else:
        print(*lines, sep="\n", flush=True)
        remark(f"Wrote {output}.")


@app.command(sort_key=6)
def check(
    rule_file: RulePath,
    /,
    *files: File,
    label: Column = None,
    score: Renamed = None,
    counts: Column = None,
    weights: Column = None,
    json: Annotated[bool, Parameter(group=OUTPUT)] = False,
    reading: Reading = Reading(),
) -> int:
    """Say whether a rule's promise still holds on new rows. Exits with 3 if it is broken.

    Args:
        label: The column of true outcomes, if it is not named as in the rule.
        counts: A column that says how many rows each row stands for. By default the rule's, if it is there.
        weights: A column of sampling weights. By default the rule's, if it is there.
        json: Print JSON instead of text.
    """
    rule = _load(rule_file, score)
    with progress("Checking"), opened(files, [label, counts, weights, *needed_columns(rule.terms)], reading) as data:
        found = rule.check(data, label, counts=counts, weights=weights)
    print(rendered(found, as_json=json))
    return BROKEN if found.verdict == "broken" else 0


@app.command(sort_key=7)
def sql(rule_file: RulePath, /, *, score: Renamed = None) -> None:
    """Print a rule as a SQL expression that gives 1, 0 or NULL."""
    print(_load(rule_file, score).sql())


@app.command(sort_key=8)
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
    print(rendered(size, as_json=True) if json else needed)
