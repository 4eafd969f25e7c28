"""A subcommand's help with only its common options."""

from collections.abc import Sequence

from cyclopts.help import DefaultFormatter, HelpPanel
from rich.console import Console, ConsoleOptions


class CommonOptions(DefaultFormatter):
    """Help that leaves out all options but some."""

    def __init__(self, names: Sequence[str]) -> None:
        super().__init__()
        self.flags = {f"--{name}" for name in names}

    def __call__(self, console: Console, options: ConsoleOptions, panel: HelpPanel) -> None:
        if entries := [each for each in panel.entries if not each.names or self.flags.intersection(each.names)]:
            super().__call__(console, options, panel.copy(entries=entries))
