"""Serving the app to one user on this machine.

Only loopback is listened on. Other users of the machine lack the token in the address. Other websites lack it too, and
are also turned away by their Host or Origin header.
"""

import html
import logging
import secrets
import signal
import sys
import tempfile
import threading
import webbrowser
from collections.abc import Iterable
from contextlib import suppress
from importlib import import_module
from pathlib import Path
from typing import Any

from flask import Flask
from waitress import create_server
from werkzeug.exceptions import Forbidden
from werkzeug.middleware.dispatcher import DispatcherMiddleware

from cutwise.app.controls import control_for
from cutwise.app.files import MOST_UPLOAD_BYTES, Files
from cutwise.app.views import make_app
from cutwise.core.errors import CutwiseError
from cutwise.core.wording.options import option, options_named_by

LOOPBACK = "127.0.0.1"
THREADS = 16


def serve(file: Path | None, port: int, *, opens_browser: bool) -> None:
    """Print the app's address, and serve until the process is told to stop. Uploads are removed then."""
    if file is not None and not file.exists():
        raise CutwiseError(f"There is no file {str(file)!r}. Check its name, or leave it out and pick it in the app.")
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    for name in ("SIGTERM", "SIGHUP"):
        if hasattr(signal, name):
            signal.signal(getattr(signal, name), lambda *_: sys.exit(0))
    with tempfile.TemporaryDirectory(prefix="cutwise-", ignore_cleanup_errors=True) as folder:
        tempfile.tempdir = folder  # A library's scratch files hold the user's rows too, and go with the folder.
        files, token = Files(Path(folder)), secrets.token_urlsafe(24)
        app = make_app(files, first_table=files.opened(file, str(file)).key if file else None)
        server = _listening(guarded(app, token), port)
        address = f"http://{LOOPBACK}:{server.effective_port}/{token}/"
        print(address, flush=True)
        print("The app is at that address. To stop it, press Ctrl+C.", file=sys.stderr)
        if opens_browser:
            threading.Thread(target=_open_in_browser, args=(address, Path(folder)), daemon=True).start()
        threading.Thread(target=import_module, args=("cutwise.render.page",), daemon=True).start()
        with suppress(KeyboardInterrupt):
            server.run()


def guarded(app: Flask, token: str) -> Any:
    """The app under its token, for requests from its own pages only. Its messages name the app's controls."""
    refusal = Forbidden("Use the address that cutwise app printed.")
    under_token = DispatcherMiddleware(refusal, {f"/{token}": app})

    def respond(environ: dict[str, Any], start_response: Any) -> Iterable[bytes]:
        host = environ.get("HTTP_HOST", "")
        is_local = host.partition(":")[0] in (LOOPBACK, "localhost")
        is_own_page = environ.get("HTTP_ORIGIN", f"http://{host}") == f"http://{host}"
        with options_named_by(control_for):
            return (under_token if is_local and is_own_page else refusal)(environ, start_response)

    return respond


def _listening(app: Any, port: int) -> Any:
    try:
        return create_server(
            app, host=LOOPBACK, port=port, threads=THREADS, max_request_body_size=MOST_UPLOAD_BYTES + 1
        )
    except (OSError, ValueError, OverflowError) as error:
        raise CutwiseError(
            f"Cannot listen on port {port} ({error}). For a free port, give {option('port', 0)}."
        ) from None


def _open_in_browser(address: str, folder: Path) -> None:
    """Other users can read a browser's command line, so it gets a private file that leads to the address."""
    signpost = folder / "open.html"
    signpost.write_text(f'<!doctype html><meta http-equiv="refresh" content="0;url={html.escape(address)}">', "utf-8")
    webbrowser.open(signpost.as_uri())
