"""Results to standard output; progress and remarks to standard error."""

import json
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from cutwise.core.progress import WATCHER, Progress
from cutwise.core.text import printable


@contextmanager
def progress(stage: str) -> Iterator[Progress]:
    """On a terminal, the stage, how far it has come and the time so far. Yields the way to name the next stage."""
    if not sys.stderr.isatty():
        yield lambda stage: None
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TextColumn("{task.fields[done]}")
    with Progress(
        *columns, TimeElapsedColumn(), console=Console(stderr=True), transient=True, redirect_stdout=False
    ) as shown:
        task = shown.add_task(printable(stage), total=None, done="")
        token = WATCHER.set(lambda share: shown.update(task, done=f"{share:.0%}" if share < 1 else ""))
        try:
            yield lambda stage: shown.update(task, description=printable(stage))
        finally:
            WATCHER.reset(token)


def as_json_text(record: dict[str, Any]) -> str:
    return json.dumps(record, indent=2, allow_nan=False)


def rendered(result: Any, *, as_json: bool, verbose: bool) -> str:
    return as_json_text(result.to_dict()) if as_json else str(result.text(verbose=verbose))


def remark(*lines: str) -> None:
    for line in lines:
        print(printable(line), file=sys.stderr)
