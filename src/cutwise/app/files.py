"""The files that the app may read. The browser knows each only by a random key, and never by its path."""

import secrets
import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import IO, Any

from cutwise.core.errors import CutwiseError
from cutwise.core.text import printable
from cutwise.data.files.options import Options
from cutwise.rule.rule import Rule

MOST_UPLOAD_BYTES = 1_000_000_000
TOO_LARGE = "That file is over the limit of 1 GB. To open it where it is, start the app as: cutwise app FILE"


@dataclass(frozen=True)
class File:
    """A file at a `path`, under the `name` by which the user knows it."""

    key: str
    path: Path
    name: str

    @property
    def stem(self) -> str:
        """The start of the name of any download that comes from this file."""
        return Path(printable(self.name).replace("\\", "/")).stem[:100]

    @cached_property
    def sheets(self) -> Sequence[str]:
        from cutwise.data.files.workbook import sheet_names

        return sheet_names(self.path)

    def table(self, columns: Sequence[str], options: Options) -> Any:
        from cutwise.data.files.reading import read_with

        with self._under_its_name():
            return replace(read_with(self.path, columns, options), source=repr(self.name))

    @cached_property
    def rule(self) -> Any:
        if not self.name.lower().endswith(".json"):
            raise CutwiseError(f'{self.name!r} is not a saved rule. A rule is a .json file, from "Take it away".')
        with self._under_its_name():
            return Rule.load(self.path)

    @cached_property
    def is_a_rule(self) -> bool:
        with suppress(CutwiseError):
            return self.rule is not None
        return False

    @contextmanager
    def _under_its_name(self) -> Iterator[None]:
        try:
            yield
        except CutwiseError as error:
            message = str(error).replace(repr(str(self.path)), repr(self.name))
            raise CutwiseError(message.replace(str(self.path), self.name)) from None


class Files:
    """The uploads, which are kept in a private `folder`, and the files that the command or an example opened."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._files: dict[str, File] = {}

    def __iter__(self) -> Iterator[File]:
        return iter(list(self._files.values()))

    def choices(self, *, of_rules: bool) -> list[tuple[str, str]]:
        """The key and the name of the rules, or of the other files. Of those that share a name, only the latest."""
        latest = {each.name: each.key for each in self if each.is_a_rule == of_rules}
        return [(key, name) for name, key in latest.items()]

    def __contains__(self, key: str) -> bool:
        return key in self._files

    def __getitem__(self, key: str) -> File:
        if key not in self._files:
            raise CutwiseError("That file is not open. Open it again.")
        return self._files[key]

    def opened(self, path: Path, name: str) -> File:
        """A file that stays where it is."""
        path = path.absolute()
        file = next((each for each in self if each.path == path), File(secrets.token_hex(6), path, name))
        return self._files.setdefault(file.key, file)

    def uploaded(self, content: IO[bytes], name: str) -> File:
        with (path := self.new_path()).open("wb") as copy:
            shutil.copyfileobj(content, copy)
        return self.opened(path, name)

    def new_path(self, suffix: str = "") -> Path:
        return self.folder / f"{secrets.token_hex(8)}{suffix}"
