"""The command and its subcommands, in the order of the help."""

from collections.abc import Callable

from cyclopts import App, Parameter

from cutwise.cli.analysing import choose, compare, fit, sample_size, table
from cutwise.cli.deploying import apply, check, sql

app = App(
    name="cutwise",
    help="Where do I cut this score, and what will happen if I do?",
    default_parameter=Parameter(negative=(), show_default=False),
    help_format="plaintext",
)

COMMANDS: list[Callable[..., object]] = [choose, table, compare, fit, apply, check, sql, sample_size]
for place, command in enumerate(COMMANDS):
    app.command(command, sort_key=place)
