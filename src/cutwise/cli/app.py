"""The command, its subcommands and their help."""

import inspect
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from cyclopts import App, Group, Parameter
from cyclopts.help import DefaultFormatter, HelpPanel

from cutwise.cli import serving
from cutwise.cli.analysing import choose, compare, fit, table
from cutwise.cli.calculating import matrix, sample_size
from cutwise.cli.deploying import apply, check, sql

if TYPE_CHECKING:
    from rich.console import Console, ConsoleOptions

HELP_ALL = "--help-all"
INTRODUCTION = """Find the optimal cut-off for a score, and put it to use.

To do it all in your browser:
  cutwise app
If your table has scores:
  cutwise choose scores.csv --label churned --score score
If it has no scores yet:
  cutwise fit customers.csv --label churned --save rule.json
Then flag new rows:
  cutwise apply rule.json new.csv -o decided.csv

For a command's options, add --help, as in cutwise choose --help."""
COMMANDS: dict[Callable[..., object], str] = {
    serving.app: "",
    choose: "label score positive lower-is-positive goal cost value cutoff at-least at-most save report",
    fit: "label positive ignore points goal cost value at-least at-most test save report",
    table: "label score positive lower-is-positive step cutoffs all quantiles output",
    compare: "label score positive lower-is-positive by goal rule report",
    apply: "output capacity rank reasons holdout score",
    check: "label period by treated tolerance report",
    sql: "",
    matrix: "tp fp fn tn prevalence report",
    sample_size: "",
}
"""The subcommands in the order of the help, each with the options that most users need. An empty list means all."""


def make_app(*, with_all_options: bool = False) -> App:
    """The command. Its help shows only the common options, unless it is `with_all_options`."""
    app = App(
        name="cutwise",
        help=INTRODUCTION,
        help_flags=["--help", "-h", HELP_ALL],
        default_parameter=Parameter(negative=(), show_default=False),
        group_parameters=Group("Options", sort_key=0.5),
        group_arguments=Group("Arguments", sort_key=-1),
        help_format="plaintext",
    )
    for place, (command, common) in enumerate(COMMANDS.items()):
        if with_all_options or not common:
            app.command(command, sort_key=place)
        else:
            rest = f"These are the common options. To see them all, run: cutwise {command.__name__} {HELP_ALL}"
            app.command(command, sort_key=place, help_formatter=_CommonOptions(common.split()), help_epilogue=rest)
    return app


def example_of(name: str) -> str:
    """The first example in a subcommand's help, or nothing if there is no such subcommand."""
    lines = (line for command in COMMANDS for line in (inspect.getdoc(command) or "").splitlines())
    return next((line for line in lines if line.startswith(f"cutwise {name} ")), "")


class _CommonOptions(DefaultFormatter):
    """Help that leaves out all options but some."""

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__()
        self.flags = {f"--{name}" for name in names}

    def __call__(self, console: "Console", options: "ConsoleOptions", panel: HelpPanel) -> None:
        if entries := [each for each in panel.entries if not each.names or self.flags.intersection(each.names)]:
            super().__call__(console, options, panel.copy(entries=entries))
