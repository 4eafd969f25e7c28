"""The one way from a result up to its renderers, so that it can show and save itself."""

from pathlib import Path
from typing import Any


class Shown:
    def report(self, path: str | Path) -> None:
        """Write a figure sheet (.png, .svg, .pdf), an interactive page (.html) or a live workbook (.xlsx)."""
        from cutwise import render

        render.write_report(self, Path(path))

    def to_dict(self) -> dict[str, Any]:
        """What --json prints."""
        from cutwise import render

        return render.to_dict(self)

    def __repr__(self) -> str:
        from cutwise import render

        return render.to_text(self)

    def _repr_html_(self) -> str:
        from cutwise import render

        return render.to_notebook(self)
