"""The app's addresses: its screens, the report inside a screen, and the downloads."""

import io
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib.resources import files as package_files
from pathlib import Path
from typing import Any

from flask import Blueprint, Flask, Response, abort, current_app, redirect, render_template, request, send_file, url_for
from jinja2 import StrictUndefined
from werkzeug.datastructures import MultiDict
from werkzeug.exceptions import HTTPException

from cutwise.app import equivalents
from cutwise.app.controls import SCREENS, TITLES, FieldError
from cutwise.app.examples import EXAMPLES, path_of
from cutwise.app.files import MOST_UPLOAD_BYTES, TOO_LARGE, Files
from cutwise.app.jobs import Jobs, StillWorkingError
from cutwise.app.settings import Settings
from cutwise.app.work import REPORTING, Work
from cutwise.core.errors import CutwiseError
from cutwise.core.text import counted
from cutwise.report import words
from cutwise.report.column_uses import column_uses, questions_about
from cutwise.rule.sql.dialects import DIALECTS
from cutwise.rule.storage import encode

PATIENCE_SECONDS = 0.5
"""After waiting so long for a step, a screen shows the step's progress."""
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src data:; frame-ancestors 'none'; form-action 'self'",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
REPORTS = ("html", "xlsx", "docx", "png")

pages = Blueprint("pages", __name__)
Steps = Callable[[Work], Iterator[dict[str, Any]]]


def make_app(files: Files, first_table: str | None = None) -> Flask:
    """The app, which opens with any `first_table`. It has no protection of its own."""
    app = Flask(__name__)
    app.config |= {"FILES": files, "JOBS": Jobs(), "FIRST_TABLE": first_table}
    app.jinja_options = {"trim_blocks": True, "lstrip_blocks": True, "undefined": StrictUndefined}
    app.jinja_env.filters |= {"brief": words.brief, "counted": counted, "cell": _cell}
    app.jinja_env.globals |= {"titles": TITLES, "screens": SCREENS, "files": files}
    app.jinja_env.globals |= {"most_bytes": MOST_UPLOAD_BYTES, "too_large": TOO_LARGE}
    app.register_blueprint(pages)
    return app


def _cell(value: object) -> str:
    return "" if value is None else f"{value:.10g}" if isinstance(value, float) else words.brief(value, 48)


def _work(seconds: float) -> Work:
    config = current_app.config
    return Work(config["FILES"], config["JOBS"], Settings(request.args), time.monotonic() + seconds)


def _finished(step: Callable[[Work], Any]) -> Any:
    """What a step gives, however long that takes."""
    while True:
        with suppress(StillWorkingError):
            return step(_work(PATIENCE_SECONDS))


def screen(steps: Steps) -> Steps:
    """Declare a screen. Its template gets all that the steps yield before one of them fails or has to wait."""
    name = steps.__name__

    def show() -> str:
        work = _work(PATIENCE_SECONDS)
        context: dict[str, Any] = {"screen": name, "settings": work.entered, "job": None, "fault": None}
        try:
            for found in steps(work):
                context |= found
        except StillWorkingError as waiting:
            context["job"] = waiting.job
        except FieldError as fault:
            context["fault"] = fault
        return render_template(f"{name}.html", **context)

    pages.add_url_rule(f"/{name}", name, show)
    return steps


@screen
def start(work: Work) -> Iterator[dict[str, Any]]:
    yield {"examples": EXAMPLES}


@screen
def columns(work: Work) -> Iterator[dict[str, Any]]:
    yield {"file": work.file("table")}
    yield {"table": work.table, "outline": work.outline, "settings": work.settings}
    yield {"label_values": work.values_of(work.settings["label"])}
    yield {"uses": column_uses(work.curve), "questions": questions_about(work.curve)}


@screen
def result(work: Work) -> Iterator[dict[str, Any]]:
    yield {"file": work.file("table")}
    # Whoever comes here wants the rule that is chosen here, and no longer a saved one.
    settings = work.settings.changed(rule="")
    yield {"table": work.table, "settings": settings, "groups": work.values_of(settings["treated"])}
    yield {"report": work.chosen.report}


@screen
def take(work: Work) -> Iterator[dict[str, Any]]:
    file = work.file("table")
    yield {"file": file, "settings": work.settings, "dialects": list(DIALECTS)}
    report, test = work.chosen.report, work.file("test").name if work.settings["test"] else None
    job = work.settings, file.name, test
    yield {"report": report, "command": equivalents.command(*job), "python": equivalents.python(*job)}


@screen
def use(work: Work) -> Iterator[dict[str, Any]]:
    if work.entered["rule"] or work.entered["table"]:
        yield {"rule": work.rule, "gives_reasons": work.gives_reasons, "room": work.entered.capacity_of_the_goal}
        if work.entered["new"]:
            yield {"decided": work.decided}


@screen
def check(work: Work) -> Iterator[dict[str, Any]]:
    if work.entered["rule"] or work.entered["table"]:
        yield {"rule": work.rule}
        if work.entered["outcomes"]:
            yield {"outcomes": work.outcomes}
            yield {"report": work.checked.report}


@pages.get("/")
def home() -> Any:
    table = current_app.config["FIRST_TABLE"]
    return redirect(url_for(".columns", table=table) if table else url_for(".start"))


@pages.get("/example/<name>")
def example(name: str) -> Any:
    chosen, files = EXAMPLES.get(name) or abort(404), current_app.config["FILES"]
    keys = {
        control: files.opened(path_of(each), each).key
        for control, each in (("table", chosen.table), ("new", chosen.later), ("outcomes", chosen.later))
        if each
    }
    return redirect(f"{url_for('.columns')}?{Settings(MultiDict(chosen.settings | keys)).query}")


@pages.post("/upload")
def upload() -> dict[str, str]:
    file = current_app.config["FILES"].uploaded(request.stream, request.args.get("name") or "table")
    first_screen = url_for(".use", rule=file.key) if file.is_a_rule else url_for(".columns", table=file.key)
    return {"key": file.key, "screen": first_screen}


@pages.get("/page.css")
def styles_of_the_report() -> Response:
    return Response(package_files("cutwise.render").joinpath("page/page.css").read_bytes(), mimetype="text/css")


def _rendered(of: str, suffix: str) -> bytes:
    from cutwise import render

    found = _finished(lambda work: work.checked if of == "check" else work.chosen)
    with REPORTING:
        return render.to_bytes(found.report, f".{suffix}")


@pages.get("/<any(result, check):of>/report")
def report(of: str) -> Response:
    """The page, for a frame. The sandbox keeps it from the app's own pages and from the token's other addresses."""
    policy = "sandbox allow-scripts; frame-ancestors 'self'"
    return Response(_rendered(of, "html"), mimetype="text/html", headers={"Content-Security-Policy": policy})


@pages.get(f"/<any(result, check):of>/report.<any({', '.join(REPORTS)}):suffix>")
def report_file(of: str, suffix: str) -> Response:
    return _download(
        _rendered(of, suffix),
        "outcomes" if of == "check" else "table",
        f"{'check' if of == 'check' else 'report'}.{suffix}",
    )


@pages.get("/rule.json")
def rule_file() -> Response:
    return _download(encode(_finished(lambda work: work.chosen.result.rule).terms), "table", "rule.json")


@pages.get("/rule.sql")
def sql_file() -> Response:
    rule = _finished(lambda work: work.chosen.result.rule)
    return _download(f"{rule.sql(request.args.get('dialect') or None)}\n".encode(), "table", "rule.sql")


@pages.get("/list")
def list_file() -> Response:
    path = _finished(lambda work: work.decided).path
    return _download(path, "new", f"list{path.suffix}")


def _download(content: bytes | Path, control: str, ending: str) -> Response:
    """A file that is named after the one in a control."""
    name = f"{_work(0).file(control).stem} {ending}"
    return send_file(
        io.BytesIO(content) if isinstance(content, bytes) else content, as_attachment=True, download_name=name
    )


@pages.app_errorhandler(Exception)
def problem(error: Exception) -> tuple[str, int]:
    """A page that says what went wrong. Only the terminal gets the details of a fault in cutwise itself."""
    if isinstance(error, HTTPException):
        message, status = "The app has no such page.", error.code or 404
    elif isinstance(error, CutwiseError):
        message, status = str(error), 422
    elif isinstance(error, MemoryError | OSError):
        message, status = "There is not enough memory or disk space for this file.", 507
    else:
        current_app.logger.error("A fault in cutwise", exc_info=error)
        message, status = "cutwise has met a fault of its own. The terminal has the details.", 500
    context = {"screen": "problem", "settings": Settings(request.args), "job": None, "fault": None}
    return render_template("problem.html", message=message, **context), status


@pages.after_app_request
def with_safe_headers(response: Response) -> Response:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
    return response
