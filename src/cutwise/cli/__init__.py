"""The cutwise command: arguments in, library calls out."""

import atexit
import errno
import gc
import io
import os
import sys
from collections.abc import Sequence
from contextlib import suppress

INPUT_ERROR = 2
INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run the command, and give its exit status."""
    if arguments is None:
        _collect_garbage_rarely()
        arguments = sys.argv[1:]
    from cyclopts import CycloptsError

    from cutwise.cli.app import example_of, make_app
    from cutwise.cli.inputs import UsageError
    from cutwise.core.errors import CutwiseError
    from cutwise.core.wording.options import command_wording

    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")
    app = make_app(arguments)
    try:
        with command_wording():
            status = app(arguments, exit_on_error=False, print_error=False, result_action="return_value")
        sys.stdout.flush()
    except (UsageError, CycloptsError) as error:
        example = example_of(arguments[0]) if arguments else ""
        return _failed(f"{error} For example: {example}" if example else str(error))
    except CutwiseError as error:
        return _failed(str(error))
    except MemoryError:
        return _failed("There is not enough memory. Close other programs, or give fewer rows or columns, as Parquet.")
    except BrokenPipeError:  # The reader has what it wanted.
        _discard_output()
        return 0
    except OSError as error:
        if error.errno not in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG):
            raise
        _discard_output()
        return _failed(f"Cannot write: {error.strerror}. Free some space, or send the output elsewhere.")
    except KeyboardInterrupt:
        return INTERRUPTED
    return int(status or 0)


def _collect_garbage_rarely() -> None:
    """Python would search the imported modules for garbage again and again, and once more at exit, and find none."""
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)


def _failed(message: str) -> int:
    from cutwise.core.text import printable

    print(f"cutwise: {printable(' '.join(message.splitlines()))}", file=sys.stderr)
    return INPUT_ERROR


def _discard_output() -> None:
    """Python would fail again when it flushes standard output at exit."""
    with suppress(io.UnsupportedOperation):
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
