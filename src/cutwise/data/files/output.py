"""Writing files whole or not at all, and never over an input."""

import os
import signal
import stat
import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from errno import EDQUOT, EFBIG, ENOSPC
from pathlib import Path

from cutwise.core.errors import CutwiseError
from cutwise.data.files.folders import data_files

STANDARD_STREAM = "-"

_ENDING_SIGNALS = [each for each in signal.Signals if each.name in ("SIGTERM", "SIGHUP")]
_WAITING: ContextVar[dict[Path, Path] | None] = ContextVar("waiting", default=None)
"""Inside `together`, each temporary file and its target."""


@contextmanager
def together() -> Iterator[dict[Path, Path]]:
    """A block whose files, each written through `replacing`, take their places at its end: all of them or none."""
    waiting = _WAITING.get()
    if waiting is not None:
        yield waiting
        return
    waiting = {}
    token = _WAITING.set(waiting)
    with _unwinding_on_signals():
        try:
            yield waiting
            _put_in_place(list(waiting.items()))
        finally:
            _WAITING.reset(token)
            for temporary in waiting:
                with suppress(OSError):
                    temporary.unlink()


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """A temporary path, with the same extension, that takes the place of `path` if all goes well."""
    _check_output(Path(path))
    target = Path(os.path.realpath(path))
    temporary = _beside(target, Path(path).suffix)
    with together() as waiting, _refusing_failure(path):
        waiting[temporary] = target
        old = target.stat() if target.exists() else None
        temporary.touch(0o600 if old else 0o666, exist_ok=False)
        yield temporary
        if old:
            _copy_permissions(old, temporary)


def check_outputs(outputs: Iterable[str | Path], inputs: Iterable[str | Path]) -> None:
    """Refuse, before any work is done, outputs that cannot be written or would destroy something."""
    targets = _files(outputs)
    if not targets:
        return
    sources = [file for path in _files(inputs) for file in (data_files(path) if path.is_dir() else [path])]
    for at, output in enumerate(targets):
        _check_output(output)
        if any(_same(output, source) for source in sources):
            raise CutwiseError(f"{str(output)!r} is an input, so it cannot be written. Choose another name.")
        if any(_same(output, other) for other in targets[:at]):
            raise CutwiseError(f"{str(output)!r} is named as an output twice. Give each its own name.")


def _beside(target: Path, suffix: str) -> Path:
    return target.with_name(f".cutwise-{os.urandom(6).hex()}{suffix}")


def _copy_permissions(old: os.stat_result, new: Path) -> None:
    mode = stat.S_IMODE(old.st_mode)
    if new.stat().st_gid != old.st_gid:
        try:
            os.chown(new, -1, old.st_gid)
        except OSError:
            mode &= ~stat.S_IRWXG  # What one group was allowed is not for another.
    new.chmod(mode)


def _put_in_place(moves: Sequence[tuple[Path, Path]]) -> None:
    """Rename each file. Old ones are kept aside until the last has moved, to be put back if it cannot."""
    kept = []
    with ExitStack() as undo:
        for at, (temporary, target) in enumerate(moves, 1):
            with _refusing_failure(target):
                if not target.exists():
                    undo.callback(target.unlink, missing_ok=True)
                elif at < len(moves):
                    kept.append(target.replace(_beside(target, ".old")))
                    undo.callback(kept[-1].replace, target)
                temporary.replace(target)
        undo.pop_all()
    for old in kept:
        old.unlink()


@contextmanager
def _unwinding_on_signals() -> Iterator[None]:
    """A signal that would end the process on the spot ends it after the block has cleared up."""
    received = []

    def unwind(number: int, frame: object) -> None:
        received.append(number)
        raise SystemExit(128 + number)

    may_handle = threading.current_thread() is threading.main_thread()
    handled = [each for each in _ENDING_SIGNALS if may_handle and signal.getsignal(each) is signal.SIG_DFL]
    for each in handled:
        signal.signal(each, unwind)
    try:
        yield
    finally:
        for each in handled:
            signal.signal(each, signal.SIG_DFL)
        for number in received:
            signal.raise_signal(number)


@contextmanager
def _refusing_failure(path: str | Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        fix = "Free some space" if error.errno in (ENOSPC, EDQUOT, EFBIG) else "Close it if another program has it open"
        raise CutwiseError(
            f"Cannot write {str(path)!r}: {error.strerror or error}. {fix}, or choose another place."
        ) from error


def _files(paths: Iterable[str | Path]) -> list[Path]:
    return [Path(path) for path in paths if str(path) != STANDARD_STREAM]


def _check_output(path: Path) -> None:
    try:
        if not path.parent.is_dir():
            raise CutwiseError(f"There is no folder {str(path.parent)!r} to write in. Create it first.")
        if not path.exists():
            return
        if not path.is_file():
            kind = "a folder" if path.is_dir() else "not an ordinary file"
            raise CutwiseError(f"{str(path)!r} is {kind}. Name a file to write.")
        if not (os.access(path, os.W_OK) and path.stat().st_mode & 0o222):  # Root has access to anything.
            raise CutwiseError(f"{str(path)!r} is read-only. Make it writable, or choose another name.")
    except OSError as error:
        raise CutwiseError(f"Cannot write {str(path)!r}: {error.strerror}. Choose another name.") from error


def _same(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)
