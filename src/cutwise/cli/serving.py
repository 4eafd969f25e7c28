"""The command that opens the app. Its docstring is the help."""

from pathlib import Path
from typing import Annotated

from cyclopts import Parameter


def app(
    file: Annotated[Path | None, Parameter(name="FILE")] = None, /, *, port: int = 0, no_browser: bool = False
) -> None:
    """Open cutwise in your browser: drop a file, and get a cut-off. Your data stay on this computer.

    cutwise app
    cutwise app customers.xlsx

    Args:
        file: A table to open at once.
        port: The port to listen on. By default, or with 0, a free one.
        no_browser: Only print the app's address.
    """
    from cutwise.app.server import serve

    serve(file, port, opens_browser=not no_browser)
