"""Check a command's outputs before its work, and deliver them after."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from cutwise import render
from cutwise.cli.console import remark, rendered
from cutwise.cli.options import Detail, Output
from cutwise.core.errors import CutwiseError
from cutwise.core.progress import Progress
from cutwise.core.wording.options import option
from cutwise.data.files.output import check_outputs, together


def plan(output: Output, save: Path | None, inputs: Sequence[str | None], detail: Detail | None = None) -> None:
    """Refuse reports and a rule file that could not be written."""
    if output.json and output.verbose:
        raise CutwiseError("The JSON has everything, so --verbose would have no effect. Leave it out.")
    for path in output.reports:
        render.check_report(path)
    if render.Picture(output.figure, output.size, output.dpi) != render.Picture() and not any(
        map(_is_image, output.reports)
    ):
        raise CutwiseError(
            f"--figure, --size and --dpi are for an image. Add one, as in {option('report', 'roc.tiff')}."
        )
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


def deliver(result: Any, output: Output, save: Path | None, stage: Progress) -> str:
    """Write the reports and the rule, all or none, and give the text to print."""
    stage("Working out the intervals")
    text = rendered(result, as_json=output.json, verbose=output.verbose)
    with together():
        for path in output.reports:
            stage(f"Writing {path}")
            picture = {"figure": output.figure, "size": output.size, "dpi": output.dpi} if _is_image(path) else {}
            result.report(path, **picture)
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
    return [path for path in (*output.reports, save) if path]


def _is_image(path: Path) -> bool:
    return path.suffix.lower() in render.IMAGES
