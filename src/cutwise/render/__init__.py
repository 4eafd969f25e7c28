"""Show a Study or a Comparison. Nothing here computes an estimate, and each format loads its own libraries."""

from importlib import import_module
from pathlib import Path
from typing import Any

from cutwise.core.errors import CutwiseError
from cutwise.data.files.output import replacing
from cutwise.render.record import to_dict
from cutwise.render.terminal import to_text

__all__ = ["check_report", "to_dict", "to_notebook", "to_text", "write_report"]

_WRITERS = {".html": "page", ".xlsx": "workbook", ".png": "poster", ".svg": "poster", ".pdf": "poster"}


def check_report(path: Path) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise CutwiseError(f"The report {path} must end in one of {', '.join(_WRITERS)}.")


def write_report(result: Any, path: Path) -> None:
    """Each writer has `to_bytes(result, suffix)`."""
    check_report(path)
    suffix = path.suffix.lower()
    content = import_module(f"cutwise.render.{_WRITERS[suffix]}").to_bytes(result, suffix)
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def to_notebook(result: Any) -> str:
    from cutwise.render import page

    return page.to_notebook(result)
