"""The interactive page: one file that needs no network."""

import html
from functools import cache
from importlib.resources import files
from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined
from markupsafe import Markup

from cutwise.core.text import amount
from cutwise.render import plot, words
from cutwise.render.page import opening, tables
from cutwise.render.page.charts import chart
from cutwise.render.page.explorer import Explorer
from cutwise.render.page.glossary import glossary
from cutwise.render.plot import forest
from cutwise.study import Comparison, Study

MOST_NOTE_LETTERS = 1500


def to_bytes(result: Study | Comparison, suffix: str = ".html") -> bytes:
    return _page(result).encode()


def to_notebook(result: Study | Comparison) -> str:
    """The page in a frame of its own, so that it shares no styles or scripts with the notebook."""
    return (
        f'<iframe sandbox="allow-scripts" title="{html.escape(words.headline(result))}" '
        f'style="width:100%;height:820px;border:1px solid #dde2e8" srcdoc="{html.escape(_page(result))}"></iframe>'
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
    templates.filters |= {"brief": words.brief, "amount": amount}
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    for kind in ("css", "js"):
        templates.globals[kind] = Markup(files(__name__).joinpath(f"page.{kind}").read_text("utf-8"))
    return templates


def _page(result: Study | Comparison) -> str:
    name, own = (
        ("comparison.html", _of_comparison(result))
        if isinstance(result, Comparison)
        else ("study.html", _of_study(result))
    )
    preparation = result.curve.subject.notes if isinstance(result, Study) else ()
    template = _templates().get_template(name)
    return template.render(
        headline=words.headline(result),
        finding=words.finding(result),
        notes=[words.brief(note, MOST_NOTE_LETTERS) for note in result.notes if note not in preparation],
        preparation=[words.brief(note, MOST_NOTE_LETTERS) for note in preparation],
        glossary=glossary(result),
        methods=words.methods_paragraph(result),
        **own,
    )


def _of_study(study: Study) -> dict[str, Any]:
    figures = (plot.calibration, plot.decision_curve) if study.calibration else ()
    return {
        "study": study,
        "subject": study.curve.subject,
        "outcome": words.outcome(study.curve),
        "sign": words.SIGNS[study.choice.operator],
        "batch": opening.Batch.of(study.choice.confusion),
        "answers": list(opening.answers(study)),
        "explorer": Explorer.of(study),
        "sections": list(tables.of_study(study)),
        "calibration_charts": [chart(figure, study) for figure in figures],
    }


def _of_comparison(comparison: Comparison) -> dict[str, Any]:
    return {
        "charts": [chart(figure, comparison) for figure in (plot.roc, forest.areas, forest.differences)],
        "sections": list(tables.of_comparison(comparison)),
    }
