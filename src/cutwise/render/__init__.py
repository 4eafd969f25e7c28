"""Lay a report out. Nothing here decides what is shown, and each format loads its own libraries."""

from importlib import import_module
from pathlib import Path

from cutwise.core.errors import CutwiseError
from cutwise.data.files.output import replacing
from cutwise.render.terminal import to_text
from cutwise.report.blocks import Report

__all__ = ["check_report", "to_notebook", "to_text", "write_report"]

_WRITERS = {".html": "page", ".xlsx": "workbook", ".png": "poster", ".svg": "poster", ".pdf": "poster"}
"""The module that writes each kind of file, by its `to_bytes(report, suffix)`."""


def check_report(path: Path) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise CutwiseError(f"The report {path} must end in one of {', '.join(_WRITERS)}.")


def write_report(report: Report, path: Path) -> None:
    check_report(path)
    suffix = path.suffix.lower()
    content = import_module(f"cutwise.render.{_WRITERS[suffix]}").to_bytes(report, suffix)
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def to_notebook(report: Report) -> str:
    from cutwise.render import page

    return page.to_notebook(report)
