"""Writing a file whole or not at all, and never over an input."""

import os
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from cutwise.core.errors import CutwiseError

STANDARD_STREAM = "-"


@contextmanager
def replacing(path: str | Path) -> Iterator[Path]:
    """A temporary path, with the same extension, that takes the place of `path` if all goes well."""
    _check_output(Path(path))
    target = Path(os.path.realpath(path))
    temporary = target.with_name(f".cutwise-{os.urandom(6).hex()}{Path(path).suffix}")
    try:
        temporary.touch(exist_ok=False)
        yield temporary
        if target.exists():
            shutil.copymode(target, temporary)
        temporary.replace(target)
    except OSError as error:
        raise CutwiseError(
            f"Cannot write {str(path)!r}: {error.strerror or error}. "
            "Close it if another program has it open, or choose another place."
        ) from error
    finally:
        with suppress(OSError):
            temporary.unlink()


def check_outputs(outputs: Iterable[str | Path], inputs: Iterable[str | Path]) -> None:
    """Refuse, before any work is done, outputs that cannot be written or would destroy something."""
    sources, earlier = _files(inputs), list[Path]()
    for output in _files(outputs):
        _check_output(output)
        if any(_same(output, source) for source in sources):
            raise CutwiseError(f"{str(output)!r} is an input, so it cannot be written. Choose another name.")
        if any(_same(output, other) for other in earlier):
            raise CutwiseError(f"{str(output)!r} is named as an output twice. Give each its own name.")
        earlier.append(output)


def _files(paths: Iterable[str | Path]) -> list[Path]:
    return [Path(path) for path in paths if str(path) != STANDARD_STREAM]


def _check_output(path: Path) -> None:
    try:
        if not path.parent.is_dir():
            raise CutwiseError(f"There is no folder {str(path.parent)!r} to write in. Create it first.")
        if path.exists() and not path.is_file():
            kind = "a folder" if path.is_dir() else "not an ordinary file"
            raise CutwiseError(f"{str(path)!r} is {kind}. Name a file to write.")
    except OSError as error:
        raise CutwiseError(f"Cannot write {str(path)!r}: {error.strerror}. Choose another name.") from error


def _same(one: Path, other: Path) -> bool:
    try:
        return one.samefile(other)
    except OSError:
        return os.path.realpath(one) == os.path.realpath(other)
