"""The page: one file that needs no network."""

import html
from collections.abc import Iterator, Sequence
from functools import cache, partial
from importlib.resources import files
from itertools import groupby
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from cutwise.core.text import amount
from cutwise.render.page.calculator import Form
from cutwise.render.page.charts import chart
from cutwise.render.page.slider import Slider
from cutwise.render.page.two_handles import Handles
from cutwise.report import words
from cutwise.report.blocks import Block, Calculator, Explorer, Figure, Outcomes, Report, Sentence, Table, TwoHandles
from cutwise.report.cells import cell_text
from cutwise.stats.interval import Interval

MOST_BYTES = 500_000
MOST_ROWS = 300
FEWEST_TO_SORT = 3


def to_bytes(report: Report, suffix: str = ".html") -> bytes:
    return _page(report).encode()


def to_notebook(report: Report) -> str:
    """The page in a frame of its own, so that it shares no styles or scripts with the notebook."""
    return (
        f'<iframe sandbox="allow-scripts" title="{html.escape(report.headline)}" '
        f'style="width:100%;height:820px;border:1px solid #dde2e8" srcdoc="{html.escape(_page(report))}"></iframe>'
    )


@cache
def _templates() -> Environment:
    templates = Environment(
        loader=PackageLoader(__name__),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.filters |= {"brief": words.brief, "amount": amount, "sorts": _sorts}
    templates.globals |= {"cell_text": cell_text, "words": words, "most_rows": MOST_ROWS}
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    templates.globals["asset"] = lambda name: Markup(files(__name__).joinpath(name).read_text("utf-8"))
    return templates


def _page(report: Report) -> str:
    shown = list(report.in_medium("full"))
    quoted = {
        each for section in shown for block in section.blocks if isinstance(block, Table) for each in _cutoffs(block)
    }
    sections = [(section.title, runs) for section in shown if (runs := list(_runs(section.blocks, quoted)))]
    movers = [run[0] for _, runs in sections for kind, run in runs if kind in ("slider", "handles", "form")]
    render = partial(_templates().get_template("page.html").render, report=report, sections=sections, movers=movers)
    page = render(has_room=True)
    return page if len(page.encode()) < MOST_BYTES else render(has_room=False)


def _cutoffs(table: Table) -> Iterator[float]:
    for row in table.rows[:MOST_ROWS]:
        for cell, column in zip(row.cells, table.columns, strict=True):
            if (column.kind or row.kind) == "cutoff" and not isinstance(cell, str | None):
                yield from (cell.low, cell.high) if isinstance(cell, Interval) else [cell]


def _sorts(table: Table) -> bool:
    """Whether the rows are named things of one kind, such as labels or segments, which the reader may reorder."""
    kinds = [column.kind for column in table.columns]
    return len(table.rows) >= FEWEST_TO_SORT and kinds[0] == "text" and all(kinds) and bool(table.columns[0].title)


def _runs(blocks: Sequence[Block], quoted: set[float]) -> Iterator[tuple[str, list[Any]]]:
    """Neighbours of one kind go together, as notes do in a list and charts in a grid."""
    items = [item for block in blocks for item in _items(block, quoted)]
    for kind, run in groupby(items, lambda item: item[0]):
        yield kind, [content for _, content in run]


def _items(block: Block, quoted: set[float]) -> list[tuple[str, Any]]:
    if isinstance(block, TwoHandles):
        return [("handles", Handles.of(block.choice))]
    if isinstance(block, Calculator):
        return [("form", Form.of(block.choice))]
    if isinstance(block, Explorer) and len(block.choices) == 1:
        return [("slider", Slider.of(next(iter(block.choices.values())), quoted))]
    if isinstance(block, Explorer):
        return [("chart", chart(figure)) for figure in block.figures]
    if isinstance(block, Figure):
        return [("chart", chart(block))]
    if isinstance(block, Sentence):
        return [(block.role, block)]
    if isinstance(block, Outcomes):
        return [("outcomes", block)]
    return [("table", block.with_answer_first())] if isinstance(block, Table) else []
