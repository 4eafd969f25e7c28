"""The command, its subcommands and their help."""

import inspect
from collections.abc import Callable, Sequence

from cyclopts import App, Group, Parameter

from cutwise.cli import serving
from cutwise.cli.analysing import choose, compare, fit, table
from cutwise.cli.calculating import matrix, sample_size
from cutwise.cli.deploying import apply, check, sql

SHORT_HELP = ("--help", "-h")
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


def make_app(arguments: Sequence[str] = ()) -> App:
    """The command. If the `arguments` ask for the short help, its help shows only the common options."""
    is_short = HELP_ALL not in arguments and any(flag in arguments for flag in SHORT_HELP)
    app = App(
        name="cutwise",
        help=INTRODUCTION,
        help_flags=[*SHORT_HELP, HELP_ALL],
        default_parameter=Parameter(negative=(), show_default=False),
        group_parameters=Group("Options", sort_key=0.5),
        group_arguments=Group("Arguments", sort_key=-1),
        help_format="plaintext",
    )
    for place, (command, common) in enumerate(COMMANDS.items()):
        if is_short and common:
            from cutwise.cli.short_help import CommonOptions

            rest = f"These are the common options. To see them all, run: cutwise {command.__name__} {HELP_ALL}"
            app.command(command, sort_key=place, help_formatter=CommonOptions(common.split()), help_epilogue=rest)
        else:
            app.command(command, sort_key=place)
    return app


def example_of(name: str) -> str:
    """The first example in a subcommand's help, or nothing if there is no such subcommand."""
    lines = (line for command in COMMANDS for line in (inspect.getdoc(command) or "").splitlines())
    return next((line for line in lines if line.startswith(f"cutwise {name} ")), "")
