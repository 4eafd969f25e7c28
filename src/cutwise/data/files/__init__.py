"""Files in and tables out.

The names load on first use, so that `cutwise.data.files.output` can be imported without Polars.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from cutwise.data.files.output import check_outputs, replacing

if TYPE_CHECKING:
    from cutwise.data.files.reading import read
    from cutwise.data.files.sheet import Sheet
    from cutwise.data.files.writing import write_table, write_with

__all__ = ["Sheet", "check_outputs", "read", "replacing", "write_table", "write_with"]

_MODULES = {"Sheet": "sheet", "read": "reading", "write_table": "writing", "write_with": "writing"}


def __getattr__(name: str) -> object:
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
