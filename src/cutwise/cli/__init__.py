"""The cutwise command: arguments in, library calls out."""

import io
import os
import sys
from collections.abc import Sequence

INPUT_ERROR = 2
INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    from cyclopts import CycloptsError

    from cutwise.cli.app import app
    from cutwise.core.errors import CutwiseError
    from cutwise.core.text import printable
    from cutwise.core.wording.options import command_wording

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        with command_wording():
            status = app(arguments, exit_on_error=False, print_error=False, result_action="return_value")
        sys.stdout.flush()
    except (CutwiseError, CycloptsError) as error:
        print(f"cutwise: {printable(' '.join(str(error).splitlines()))}", file=sys.stderr)
        return INPUT_ERROR
    except BrokenPipeError:
        # The reader has what it wanted. Python would complain again when it flushes at exit.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 0
    except KeyboardInterrupt:
        return INTERRUPTED
    return int(status or 0)
