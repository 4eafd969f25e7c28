"""The command and its subcommands, in the order of the help."""

from collections.abc import Callable

from cyclopts import App, Group, Parameter

from cutwise.cli.analysing import choose, compare, fit, table
from cutwise.cli.calculating import matrix, sample_size
from cutwise.cli.deploying import apply, check, sql

app = App(
    name="cutwise",
    help="""Where do I cut this score, and what will happen if I do?

cutwise choose scores.csv --label churned --score score
cutwise fit customers.csv --label churned --save rule.json
cutwise apply rule.json new.csv -o decided.csv

An option that takes a list may be repeated, or have commas between its items.""",
    default_parameter=Parameter(negative=(), show_default=False),
    group_parameters=Group("Options", sort_key=0.5),
    group_arguments=Group("Arguments", sort_key=-1),
    help_format="plaintext",
)

COMMANDS: list[Callable[..., object]] = [choose, table, compare, fit, apply, check, sql, matrix, sample_size]
for place, command in enumerate(COMMANDS):
    app.command(command, sort_key=place)
