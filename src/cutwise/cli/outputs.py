"""Check a command's outputs before its work, and deliver them after."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from cutwise import render
from cutwise.cli.console import remark, rendered
from cutwise.cli.options import Detail, Output
from cutwise.core.errors import CutwiseError
from cutwise.core.wording.options import option
from cutwise.data.files.output import check_outputs, together


def plan(output: Output, save: Path | None, inputs: Sequence[str | None], detail: Detail | None = None) -> None:
    """Refuse reports and a rule file that could not be written."""
    for path in output.report or ():
        render.check_report(path)
    if detail and detail.band and not (output.report or output.json):
        raise CutwiseError(
            f"{option('band')} shows only in a {option('report')} or in {option('json')}. Add one, or leave it out."
        )
    check_outputs(_files(output, save), filter(None, inputs))
    if save and save.suffix.lower() != ".json":
        raise CutwiseError(f"{option('save')} writes the rule as JSON, so {str(save)!r} must end in .json.")


def plan_table(output: str | None, inputs: Sequence[str | Path]) -> None:
    """Refuse a table that could not be written."""
    from cutwise.data.files.writing import table_format

    if output is not None:
        table_format(output)
        check_outputs([output], inputs)


def deliver(result: Any, output: Output, save: Path | None, stage: Callable[[str], object]) -> str:
    """Write the reports and the rule, all or none, and give the text to print."""
    stage("Working out the intervals")
    text = rendered(result, as_json=output.json)
    with together():
        for path in output.report or ():
            stage(f"Writing {path}")
            result.report(path)
        if save:
            result.rule.save(save)
    return text


def show(text: str, output: Output, save: Path | None = None) -> None:
    """Print the result, and say which files were written."""
    print(text, flush=True)
    written = _files(output, save)
    if written:
        remark(f"Wrote {', '.join(map(str, written))}.")


def _files(output: Output, save: Path | None) -> list[Path]:
    return [path for path in (*(output.report or ()), save) if path]
