"""The one way from a result up to its report, so that it can show and save itself."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cutwise.report.blocks import Report


class Shown:
    """A result with a report, such as a choice, a comparison, a fit or a check."""

    def report(self, path: str | Path | None = None) -> "Report":
        """The report. With a path, write it as figures (.png, .svg, .pdf), a page (.html) or a workbook (.xlsx)."""
        from cutwise import render, report

        made = report.of(self)
        if path is not None:
            render.write_report(made, Path(path))
        return made

    def to_dict(self) -> dict[str, Any]:
        """What --json prints."""
        from cutwise import report

        return report.to_dict(self)

    def metrics(self) -> dict[str, float]:
        """The main figures as a flat dict of finite numbers, as an experiment tracker takes them."""
        from cutwise import report

        return report.metrics(self)

    def to_pandas(self, table: str | None = None) -> Any:
        """A table of the report as a pandas DataFrame: the main one, or any of `report().tables` by name."""
        return self.report().table(table).to_pandas()

    def to_polars(self, table: str | None = None) -> Any:
        """The same as a Polars DataFrame."""
        return self.report().table(table).to_polars()

    def __repr__(self) -> str:
        from cutwise import render

        return render.to_text(self.report())

    def _repr_html_(self) -> str:
        from cutwise import render

        return render.to_notebook(self.report())
