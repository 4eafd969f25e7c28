"""Lay a report out. Nothing here decides what is shown, and each format loads its own libraries."""

from importlib import import_module
from pathlib import Path

from cutwise.core.errors import CutwiseError
from cutwise.data.files.output import replacing
from cutwise.render.picture import Picture
from cutwise.render.terminal import to_text
from cutwise.report.blocks import Report

__all__ = ["IMAGES", "Picture", "check_report", "to_bytes", "to_notebook", "to_text", "write_report"]

IMAGES = (".png", ".svg", ".pdf", ".tif", ".tiff")
_WRITERS = {".html": "page", ".xlsx": "workbook", ".docx": "word", **dict.fromkeys(IMAGES, "poster")}
"""The module that writes each kind of file, by its `to_bytes(report, suffix)`. That of images takes a `Picture` too."""


def check_report(path: Path) -> None:
    if path.suffix.lower() not in _WRITERS:
        raise CutwiseError(f"The report {path} must end in one of {', '.join(_WRITERS)}.")


def write_report(report: Report, path: Path, picture: Picture) -> None:
    check_report(path)
    content = to_bytes(report, path.suffix.lower(), picture)
    with replacing(path) as temporary:
        temporary.write_bytes(content)


def to_bytes(report: Report, suffix: str, picture: Picture = Picture()) -> bytes:  # noqa: B008
    """The content of a report's file that has this suffix."""
    if picture != Picture() and suffix not in IMAGES:
        raise CutwiseError(f"One figure, its size and its resolution are for an image: {', '.join(IMAGES)}.")
    writer = import_module(f"cutwise.render.{_WRITERS[suffix]}")
    content: bytes = writer.to_bytes(report, suffix, *([picture] if suffix in IMAGES else []))
    return content


def to_notebook(report: Report) -> str:
    from cutwise.render import page

    return page.to_notebook(report)
