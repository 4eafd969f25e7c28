"""The commands that put a saved rule to use. Their docstrings are the help."""

import sys
from pathlib import Path
from typing import Annotated, Any

from cyclopts import Parameter

from cutwise.cli.console import progress, remark
from cutwise.cli.inputs import UsageError, opened
from cutwise.cli.lists import column_list, items, numbers, pairs
from cutwise.cli.options import (
    OUTPUT,
    Cluster,
    Codes,
    Column,
    File,
    FollowUpTime,
    Horizon,
    Names,
    Output,
    Reading,
    RulePath,
    clustering,
)
from cutwise.cli.outputs import deliver, plan, plan_table, show
from cutwise.core.errors import CutwiseError
from cutwise.core.text import wrapped
from cutwise.data.files.output import STANDARD_STREAM
from cutwise.data.frames import names_of
from cutwise.render.terminal import note_lines
from cutwise.rule.capacity import Options
from cutwise.rule.judging import TOLERANCE
from cutwise.rule.rule import Rule

BROKEN = 3


def _load(path: Path, score: str | None, missing: Names = None) -> Any:
    try:
        rule = Rule.load(path)
    except CutwiseError:
        if path.suffix.lower() == ".json" or not path.exists():
            raise
        raise UsageError(f"{str(path)!r} is not a rule file. The rule comes first, and then the table.") from None
    rule = rule.with_missing(numbers("--missing", missing))
    return rule if score is None else rule.reading(score)


Renamed = Annotated[Column, Parameter(help="The column of scores, if it is not named as in the rule.")]


def apply(
    rule_file: RulePath,
    /,
    *files: File,
    output: Annotated[str, Parameter(name=["--output", "-o"], group=OUTPUT)],
    capacity: int | None = None,
    review_capacity: int | None = None,
    tie_break: str | None = None,
    rank: bool = False,
    reasons: int | None = None,
    holdout: float | None = None,
    cluster: Cluster = None,
    force: bool = False,
    verbose: Annotated[bool, Parameter(name=["--verbose", "-v"], group=OUTPUT)] = False,
    score: Renamed = None,
    missing: Codes = None,
    reading: Reading = Reading(),
) -> None:
    """Use a saved rule: copy a table, and add the column "flagged" (1, 0, or empty if a row has no score).

    cutwise apply rule.json new.csv -o decided.csv
    cutwise apply rule.json new.csv -o calls.xlsx --capacity 300

    A grey zone adds "decision" (yes, review, no), and many labels add "flagged_<label>" for each.

    Args:
        output: The file to write (.csv, .xlsx, .parquet), or - for standard output.
        capacity: Act on at most this many rows, starting with the riskiest. Any rows held back are extra.
        review_capacity: Review at most this many, starting with the rows that need a review most.
        rank: Sort the rows from the first to act on, and number them in the column "rank".
        reasons: For a fitted model, add up to this many reasons, which are the columns that raise a row's risk most.
        tie_break: Among rows that tie for the last places, take the highest in this column. Else a fixed draw decides.
        holdout: Hold back this share of the flagged rows at random, as in 0.1, so that check can measure the action.
        force: Decide although a column has plainly changed its meaning since the rule was made.
        verbose: List every column that has blanks or unseen levels, and all that is amiss for each label.
    """
    from cutwise.data.files import Sheet, write_with
    from cutwise.data.files.writing import write_frame

    plan_table(output, [rule_file, *files])
    rule = _load(rule_file, score, missing)
    with (
        progress("Reading") as stage,
        opened(files, [*rule.inputs, tie_break], reading, may_stream=not holdout) as data,
    ):
        stage("Deciding")
        options = Options(
            capacity=capacity,
            review_capacity=review_capacity,
            tie_break=tie_break,
            rank=rank,
            reasons=reasons,
            holdout=holdout,
            cluster=clustering(cluster),
            force=force,
        )
        if isinstance(data, Sheet):
            (added, counts, order), notes = rule.on_columns(data, options), data.notes
            stage(f"Writing {output}")
            write_with(data, added, output, order)
        else:
            (frame, counts), notes = rule.on_lazy(data, options), ()
            stage(f"Writing {output}")
            write_frame(frame, output)
    lines = [*wrapped(*rule.summary(counts, verbose=verbose)), *note_lines(notes)]
    if output == STANDARD_STREAM:
        remark(*lines)
    else:
        print(*lines, sep="\n", flush=True)
        remark(f"Wrote {output}.")


def check(
    rule_file: RulePath,
    /,
    *files: File,
    label: Column = None,
    score: Renamed = None,
    counts: Column = None,
    weights: Column = None,
    cluster: Cluster = None,
    missing: Codes = None,
    time: FollowUpTime = None,
    horizon: Horizon = None,
    period: Column = None,
    by: Names = None,
    treated: str | None = None,
    value: Names = None,
    tolerance: float = TOLERANCE,
    output: Output = Output(),
    reading: Reading = Reading(),
) -> int:
    """Say whether a rule still works, given new rows and their outcomes. The exit status is 3 if the rule is broken.

    cutwise check rule.json outcomes.csv
    cutwise check rule.json outcomes.csv --period month --report months.html

    Args:
        label: The column of true outcomes, if it is not named as in the rule.
        counts: A column that says how many rows each row stands for. By default the rule's, if it is there.
        weights: A column of sampling weights. By default the rule's, if it is there.
        period: A column of periods or dates. Each period gets its own verdict.
        by: Show the figures for each segment of these columns. a+b crosses two.
        treated: The column that says who was acted on, if you drew them at random yourself, as in called or group=mail.
        value: What one more positive and one action are worth, as in outcome=-234,action=-60. By default, by the rule.
        tolerance: How much worse the errors or the money may get, as a fraction; 0.1 by default.
    """
    plan(output, None, [str(rule_file), *files])
    rule = _load(rule_file, score, missing)
    terms = [each.terms for each in rule.parts.values()]
    own = [name for each in terms for name in each.columns_of_a_check]
    with (
        progress("Checking") as stage,
        opened(
            files,
            [label, counts, weights, period, *(by or ()), *rule.inputs],
            reading,
            likely=[*(cluster or ()), *(time or ()), *own, treated, (treated or "").partition("=")[0]],
        ) as data,
    ):
        found = rule.check(
            data,
            label,
            counts=counts,
            weights=weights,
            cluster=clustering(cluster),
            time=items(time),
            horizon=horizon,
            period=period,
            by=column_list(by, names_of(data)),
            treated=treated,
            value=pairs("--value", value),
            tolerance=tolerance,
        )
        text = deliver(found, output, None, stage)
    show(text, output)
    return BROKEN if found.verdict == "broken" else 0


def sql(
    rule_file: RulePath,
    /,
    *,
    dialect: str | None = None,
    table: str | None = None,
    quoted: Annotated[bool | None, Parameter(negative="--unquoted")] = None,
    score: Renamed = None,
) -> None:
    """Print a saved rule as SQL, in UTF-8: an expression for the decision, or a whole SELECT.

    cutwise sql rule.json --dialect postgres
    cutwise sql rule.json --dialect duckdb --table sales.customers

    Args:
        dialect: postgres, mysql, spark, bigquery, snowflake, tsql, duckdb or sqlite. Without it, longer SQL that suits
            SQLite, DuckDB and PostgreSQL.
        table: Print a SELECT of this table's columns and the decision. It works each value out once.
        quoted: Whether the columns were created with quotes around their names. By default either will do in
            PostgreSQL, and in Snowflake they were not.
    """
    text = _load(rule_file, score).sql(dialect, table=table, quoted=quoted)
    # In any other encoding, a letter that it lacks would be written as an escape, and no longer match its level.
    sys.stdout.buffer.write(f"{text}\n".encode())
