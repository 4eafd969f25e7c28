"""The one way from a result up to its report, so that it can show and save itself."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from cutwise.report.blocks import Report


class Shown:
    """A result with a report, such as a choice, a comparison, a fit or a check."""

    def report(
        self,
        path: str | Path | None = None,
        *,
        figure: str | None = None,
        size: str | None = None,
        dpi: int | None = None,
    ) -> "Report":
        """The report. With a path, write it as a page (.html), a workbook (.xlsx), a paper (.docx) or an image.

        An image (.png, .tiff, .svg, .pdf) has all the main figures, or one `figure` at a `size` such as "85x90mm".
        """
        from cutwise import render, report

        made = report.of(self)
        if path is not None:
            render.write_report(made, Path(path), render.Picture(figure, size, dpi))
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

    def text(self, *, verbose: bool = False) -> str:
        """What the command prints."""
        from cutwise import render

        return render.to_text(self.report(), verbose=verbose)

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        from cutwise import render

        return render.to_notebook(self.report())
