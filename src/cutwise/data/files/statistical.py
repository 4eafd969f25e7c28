"""SAS, SPSS and Stata files."""

import io
from collections.abc import Mapping
from functools import partial
from typing import Any

import polars as pl

from cutwise.core.errors import CutwiseError
from cutwise.core.wording.options import option
from cutwise.data.files.cells import mixed
from cutwise.data.files.sheet import Origin, Sheet

_READERS = {"SAS": "read_sas7bdat", "SAS transport": "read_xport", "SPSS": "read_sav", "Stata": "read_dta"}


def read_statistical(data: bytes, kind: str, encoding: str | None) -> Sheet:
    """The table of a file whose `kind` is "SAS", "SAS transport", "SPSS" or "Stata"."""
    try:
        import pyreadstat
    except ImportError:
        raise CutwiseError(f"{kind} files need cutwise's spss extra: pip install pyreadstat.") from None
    load = partial(getattr(pyreadstat, _READERS[kind]), encoding=encoding, output_format="polars")
    try:
        stored, about = load(io.BytesIO(data), user_missing=True) if kind == "SPSS" else load(io.BytesIO(data))
        frame = load(io.BytesIO(data))[0] if about.missing_ranges else stored
    except (pyreadstat.ReadstatError, pyreadstat.PyreadstatError, ValueError, OverflowError) as error:
        raise CutwiseError(
            f"It cannot be read as {kind} data ({error}). Save it again, or check {option('encoding')}."
        ) from error
    labels = about.variable_value_labels
    return Sheet(
        frame.columns,
        pl.DataFrame({column.name: _labelled(column, labels.get(column.name, {})) for column in frame}),
        Origin(rows=range(len(frame)), columns=range(frame.width)),
        unmasked={
            at: _labelled(column, labels.get(column.name, {}))
            for at, column in enumerate(stored)
            if column.name in about.missing_ranges
        },
    )


def _labelled(codes: pl.Series, labels: Mapping[Any, str]) -> pl.Series:
    """Codes with their value labels, if all have one: a 0 may well stand for "Yes"."""
    present = codes.drop_nulls().unique()
    if not (labels and codes.dtype.is_numeric() and set(present) <= set(labels)):
        return codes
    text = codes.replace_strict(present, [labels[code] for code in present], return_dtype=pl.String)
    return mixed(codes, text)
