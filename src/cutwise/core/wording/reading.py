"""Notes on how a file was read, and on which of its columns were taken."""

from collections.abc import Sequence

from cutwise.core.text import counted, listed
from cutwise.core.wording.note import note
from cutwise.core.wording.options import option


@note
def title_rows_skipped(rows: int) -> str:
    return f"Skipped {counted(rows, 'row')} above the column names."


@note
def empty_rows_skipped(rows: int) -> str:
    return f"Skipped {counted(rows, 'empty row')}."


@note
def rows_inside_quotes(line: int) -> str:
    return f"A quoted cell from line {line} takes in lines that look like rows. If they are rows, remove the quote."


@note
def encoding_guessed(encoding: str) -> str:
    return f"Read the text as {encoding}. If its letters look wrong, give {option('encoding')}."


@note
def sheet_chosen(sheet: str, sheets: int) -> str:
    return f"Read sheet {sheet!r}, one of {sheets}."


@note
def files_skipped(files: Sequence[str]) -> str:
    return f"Skipped {counted(len(files), 'file')} in the folder: {listed(files)}."


@note
def column_guessed(role: str, column: str) -> str:
    return f"The {role} is taken to be {column}, the only column that fits."
