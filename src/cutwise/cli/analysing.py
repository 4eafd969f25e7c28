"""The commands that analyse labelled rows. Their docstrings are the help."""

from collections.abc import Sequence
from contextlib import ExitStack
from typing import Annotated, Any

from cyclopts import Parameter

from cutwise.cli.console import as_json_text, progress, remark
from cutwise.cli.inputs import offering_a_fit, opened, to_guess, with_label, with_label_and_score
from cutwise.cli.lists import column_list, items, numbers, pairs
from cutwise.cli.options import (
    OUTPUT,
    AucMethod,
    Choosing,
    ColumnList,
    Detail,
    Direction,
    File,
    Labelling,
    Levels,
    Modelling,
    Names,
    Output,
    Reading,
    Save,
    SavedRules,
    Score,
    partial_range,
    payoff_of,
)
from cutwise.cli.outputs import deliver, plan, plan_table, show
from cutwise.core.curve import Curve
from cutwise.core.errors import CutwiseError
from cutwise.core.table import Table
from cutwise.core.text import wrapped
from cutwise.core.treatment import treatment_columns
from cutwise.data.curves import roc
from cutwise.data.each import is_pattern
from cutwise.data.files.output import STANDARD_STREAM
from cutwise.data.frames import names_of
from cutwise.render.terminal import note_lines, table_lines
from cutwise.report import record
from cutwise.report.cutoffs import AT_EACH_VALUE, COUNTS_EXPLAINED, at_each_value
from cutwise.report.cutoffs import in_detail as cutoffs_in_detail
from cutwise.rule.rule import Rule
from cutwise.stats.strata import MOST_VALUES, strata
from cutwise.study import comparison
from cutwise.study.gains_table import gains
from cutwise.study.rule_comparison import compare_rules


def choose(
    *files: File,
    score: Score = None,
    labelling: Labelling = Labelling(),
    lower_is_positive: Direction = False,
    levels: Levels = None,
    choosing: Choosing = Choosing(),
    detail: Detail = Detail(),
    save: Save = None,
    output: Output = Output(),
    reading: Reading = Reading(),
) -> None:
    """Find the optimal cut-off for a score, and say how far to trust it.

    cutwise choose scores.csv --label churned --score score
    cutwise choose scores.csv --label y --score p --cost fp=1,fn=5 --save rule.json
    cutwise choose labs.csv --label ill --score crp --goal youden --report a.html
    """
    plan(output, save, [*files, detail.test], detail)
    named = [*labelling.columns, score, *(detail.by or ()), detail.period, *choosing.columns]
    with progress("Reading") as stage, ExitStack() as stack:
        with offering_a_fit(files, labelling, score):
            data = stack.enter_context(
                opened(files, named, reading, likely=["*"] if choosing.treated else to_guess(labelling.label, score))
            )
            names, label = names_of(data), labelling.label
            if not any(is_pattern(each, names) for each in (label, score)):
                others = [
                    *column_list(detail.by, names),
                    detail.period,
                    *choosing.columns,
                    *treatment_columns(choosing.treated, names),
                ]
                data, label, score = with_label_and_score(data, labelling, score, others)
            elif label is None or score is None:
                raise CutwiseError("With a pattern, give both --label and --score, as in --label 'y_*' --score 'p_*'.")
        test = detail.test and stack.enter_context(
            opened(detail.test, [label, score], reading, likely=[*labelling.columns, *choosing.columns], borrowed=True)
        )
        options = labelling.options | {"lower_is_positive": lower_is_positive, "levels": items(levels)}
        found = detail.request(label, score, choosing.recipe, options | choosing.options, names).run(data, test, stage)
        text = deliver(found, output, save, stage)
    show(text, output, save)


def table(
    *files: File,
    score: Score = None,
    labelling: Labelling = Labelling(),
    lower_is_positive: Direction = False,
    levels: Levels = None,
    step: float | None = None,
    cutoffs: Annotated[Names, Parameter(allow_leading_hyphen=True)] = None,
    every: Annotated[bool, Parameter(name="--all")] = False,
    quantiles: int | None = None,
    prevalence: float | None = None,
    to: Annotated[str | None, Parameter(name=["--output", "-o"], group=OUTPUT)] = None,
    output: Output = Output(),
    reading: Reading = Reading(),
) -> None:
    """Show the counts and figures at each of a range of cut-offs.

    For a score of up to 50 values, it also shows the observed risk and the likelihood ratio at each value.

    cutwise table scores.csv --label churned --score score --step 0.05
    cutwise table scores.csv --label churned --score score --quantiles 10

    Args:
        step: The distance between cut-offs. By default, about ten round ones.
        cutoffs: Show only these cut-offs, as in 0.25,0.3,0.5.
        every: Show a cut-off at every distinct score.
        quantiles: The gains table, with lift and KS, in this many bands of equal size. --report draws its charts.
        prevalence: Restate the figures for a population with this share of positives.
        to: Write every metric to .csv, .xlsx or .parquet, or as CSV to standard output with -.
    """
    from cutwise.data.files import write_table

    if sum(each is not None for each in (step, cutoffs, quantiles)) + every > 1:
        raise CutwiseError("--step, --cutoffs, --all and --quantiles each decide the rows. Give only one.")
    if (to is not None and (output.json or output.report)) or (output.report and quantiles is None):
        raise CutwiseError(
            "Give only one of --output, --json and --report. Here --report needs --quantiles; for a report on a "
            "cut-off, use cutwise choose."
        )
    plan_table(to, files)
    plan(output, None, files)
    with (
        progress("Reading") as stage,
        opened(files, [*labelling.columns, score], reading, likely=to_guess(labelling.label, score)) as data,
    ):
        known, label, score = with_label_and_score(data, labelling, score)
        options: dict[str, Any] = labelling.options | {
            "cluster": False,
            "lower_is_positive": lower_is_positive,
            "levels": items(levels),
        }
        curve = roc(label, score, data=known, **options)
        if len(curve.tally) <= MOST_VALUES:  # Only the risks at each value have intervals, which subjects widen.
            curve = roc(label, score, data=known, **options | {"cluster": labelling.options["cluster"]})
        elif labelling.cluster is not None:
            raise CutwiseError("This table has no intervals, so --cluster would have no effect. Leave it out.")
        notes = note_lines(curve.notes)
        if quantiles is not None:
            bands = gains(curve, quantiles, prevalence=prevalence)
            text, columns = deliver(bands, output, None, stage), bands.report().table().to_columns
        else:
            listed = None if cutoffs is None else numbers("--cutoffs", cutoffs)
            found = curve.table("all" if every else listed, step=step, prevalence=prevalence)
            text, columns = "" if to else _table_text(found, curve, as_json=output.json), found.columns  # type: ignore[assignment]
    if to is None:
        show(text, output)
    else:
        write_table(columns(), to)
        remark(*notes, *([] if to == STANDARD_STREAM else [f"Wrote {to}."]))


def _table_text(found: Table, curve: Curve, *, as_json: bool) -> str:
    subject, prevalence = found.subject, found.confusion.prevalence
    values = strata(curve, prevalence=prevalence)
    if as_json:
        about: dict[str, Any] = {"label": subject.label, "score": subject.score, "operator": subject.operator}
        about |= {"values": values} if values else {}
        return as_json_text(record.plain(about | {"table": record.of_table(found), "notes": curve.notes}))
    caption = f"Cut-offs on {subject.score}, to find {subject.outcome}."
    if prevalence is not None:
        caption += f" The counts are for as many rows at a prevalence of {100 * prevalence:g}%."
    lines = [*wrapped(caption), "", *table_lines(cutoffs_in_detail(found)), *wrapped(COUNTS_EXPLAINED, indent="  ")]
    if values:
        lines += ["", *wrapped(AT_EACH_VALUE), "", *table_lines(at_each_value(values, subject))]
    return "\n".join([*lines, *note_lines(curve.notes)])


def compare(
    *files: File,
    score: ColumnList = None,
    rules: SavedRules = SavedRules(),
    labelling: Labelling = Labelling(),
    by: ColumnList = None,
    lower_is_positive: Direction = False,
    reverse: ColumnList = None,
    goal: str | None = None,
    cutoff: Annotated[Names, Parameter(allow_leading_hyphen=True)] = None,
    rule_out: Names = None,
    rule_in: Names = None,
    at: Names = None,
    partial_auc: str | None = None,
    reference: str | None = None,
    auc_method: AucMethod = "newcombe",
    output: Output = Output(),
    reading: Reading = Reading(),
) -> None:
    """Compare several scores or saved rules on the same rows, or one score across groups.

    cutwise compare labs.csv --label ill --score crp,esr --report paper.docx
    cutwise compare labs.csv --label ill --score crp --by sex
    cutwise compare outcomes.csv --rule old.json --rule new.json

    Args:
        score: Two or more columns of scores, or a pattern such as 'm_*'.
        by: With one score, the column of groups to compare. With several, the subgroups to report each score in.
        reverse: A score that runs the other way from the rest.
        goal: Find each score's optimal cut-off for this goal, as in youden, and show a table of the results.
        cutoff: Your own cut-off for each score, as in 37,35. McNemar's exact test compares them.
        rule_out: With --rule-in, give each score a grey zone. The minimum for ruling out, as in sensitivity=0.95.
        rule_in: The minimum for ruling in, as in specificity=0.95.
        at: Also compare the ROC curves at one point, as in specificity=0.9.
        partial_auc: Also compare the areas over a range, as in specificity=0.8,1.
        reference: Test each score against this one only. With over 20 scores, the default is the best one.
        auc_method: The AUCs' intervals. delong is the one that pROC gives.
    """
    if rules != SavedRules():
        if any(
            (
                score,
                by,
                lower_is_positive,
                reverse,
                goal,
                cutoff,
                rule_out,
                rule_in,
                at,
                partial_auc,
                reference,
                labelling.positive,
            )
        ):
            raise CutwiseError(
                "--rule compares saved rules on all the rows, each with its own score, cut-off and positive label. "
                "Leave out the options for those. For one rule's figures in each segment, use check --by."
            )
        return _compare_rules(files, rules, labelling, output, reading)
    plan(output, None, files)
    named = [labelling.label, *(score or ()), *(by or ())]
    with (
        progress("Reading") as stage,
        opened(files, named, reading, may_stream=bool(by) and len(items(score)) == 1) as data,
    ):
        scores, groups, reversed_scores = (column_list(each, names_of(data)) for each in (score, by, reverse))
        is_one = len(scores) == 1 and not is_pattern(scores[0], names_of(data))
        data, label = with_label(data, labelling, [*scores, *groups])
        stage("Comparing")
        found = comparison.compare(
            label,
            scores[0] if groups and is_one else scores,
            by=groups or None,
            data=data,
            reverse=reversed_scores,
            auc_method=auc_method,
            lower_is_positive=lower_is_positive,
            goal=goal,
            cutoffs=numbers("--cutoff", cutoff) or None,
            rule_out=pairs("--rule-out", rule_out),
            rule_in=pairs("--rule-in", rule_in),
            at=pairs("--at", at),
            partial=partial_range(partial_auc) if partial_auc else None,
            reference=reference,
            **labelling.options,
        )
        text = deliver(found, output, None, stage)
    return show(text, output)


def _compare_rules(
    files: Sequence[str], saved: SavedRules, labelling: Labelling, output: Output, reading: Reading
) -> None:
    paths, amounts, options = saved.rule or [], payoff_of(saved.cost, saved.value), labelling.options
    plan(output, None, [*files, *paths])
    rules: dict[str, Any] = {path: Rule.load(path).with_missing(options["missing"]) for path in paths}
    terms = [part.terms for each in rules.values() for part in each.parts.values()]
    needed = [
        *labelling.columns,
        *(name for each in terms for name in each.inputs),
        *(amounts.columns if amounts else ()),
    ]
    likely = [name for each in terms for name in each.columns_of_a_check]
    with progress("Comparing") as stage, opened(files, needed, reading, likely=likely) as data:
        roles = {name: options[name] for name in ("counts", "weights", "cluster", "time", "horizon") if name in options}
        text = deliver(compare_rules(rules, data, labelling.label, amounts=amounts, **roles), output, None, stage)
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
    """For a table without scores: fit a logistic model, then find its optimal cut-off.

    cutwise fit customers.csv --label churned --save rule.json
    cutwise fit customers.csv --label y --value tp=174,fp=-60 --at-most flagged=300
    """
    plan(output, save, [*files, detail.test], detail)
    with progress("Reading") as stage, ExitStack() as stack:
        data = stack.enter_context(
            opened(
                files,
                [labelling.label, *(modelling.feature or ())],
                reading,
                may_stream=False,
                likely=[] if modelling.feature else ["*"],
            )
        )
        options = modelling.options(data.names)
        data, label = with_label(
            data, labelling, [*options["features"], *treatment_columns(choosing.treated, data.names)]
        )
        test = detail.test and stack.enter_context(
            opened(detail.test, [label], reading, may_stream=False, borrowed=True)
        )
        request = detail.request(
            label, None, choosing.recipe, options | labelling.options | choosing.options, data.names
        )
        text = deliver(request.run(data, test, stage), output, save, stage)
    show(text, output, save)
