"""Check a command's outputs before its work, and deliver them after."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from cutwise import render
from cutwise.cli.console import remark, rendered
from cutwise.cli.options import (
    Detail,
    Output,
)
from cutwise.core.errors import CutwiseError
from cutwise.data.files.output import check_outputs


def _check_outputs(outputs: Sequence[str | Path | None], inputs: Sequence[str | Path | None]) -> None:
    from cutwise.data.dataset import files_in

    check_outputs(filter(None, outputs), files_in([str(each) for each in inputs if each]))


def plan(output: Output, save: Path | None, inputs: Sequence[str | None], detail: Detail | None = None) -> None:
    for path in output.report or ():
        render.check_report(path)
    if detail and detail.band and not (output.report or output.json):
        raise CutwiseError("--band shows only in a --report or in --json. Add one, or leave it out.")
    _check_outputs([*(output.report or ()), save], inputs)
    if save and save.suffix.lower() != ".json":
        raise CutwiseError(f"--save writes the rule as JSON, so {str(save)!r} must end in .json.")


def plan_table(output: str | None, inputs: Sequence[str | Path]) -> None:
    from cutwise.data.files.writing import table_format

    if output is not None:
        table_format(output)
    _check_outputs([output], inputs)


def deliver(result: Any, output: Output, save: Path | None, stage: Callable[[str], object]) -> str:
    stage("Working out the intervals")
    text = rendered(result, as_json=output.json)
    for path in output.report or ():
        stage(f"Writing {path}")
        result.report(path)
    if save:
        result.rule.save(save)
    return text


def show(text: str, output: Output, save: Path | None = None) -> None:
    print(text, flush=True)
    if written := [str(each) for each in (*(output.report or ()), save) if each]:
        remark(f"Wrote {', '.join(written)}.")
