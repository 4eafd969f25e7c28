"""How far a long pass over the rows has come, for whoever is watching."""

from collections.abc import Callable, Iterator, Sequence
from contextvars import ContextVar
from typing import TypeVar

Item = TypeVar("Item")

Progress = Callable[[str], object]
"""What is called with the name of each stage of a long job."""
WATCHER: ContextVar[Callable[[float], object]] = ContextVar("watcher", default=lambda share: None)


def advance(share: float) -> None:
    """Say what share of the pass is done."""
    WATCHER.get()(share)


def checkpoint() -> None:
    """Let a watcher stop the work, by raising, in a step whose share is not known."""
    advance(1)


def advancing(items: Sequence[Item]) -> Iterator[Item]:
    """The items, each of which counts for as much of the pass."""
    for done, item in enumerate(items, 1):
        yield item
        advance(done / len(items))
