"""Text columns of pandas, Polars and Arrow, worked on by their own libraries rather than a value at a time."""

import sys
from typing import Any

import numpy as np

from cutwise.core.arrays import FEWEST_SHARED, Ints


def _is_from(library: str, column: Any, *classes: str) -> bool:
    """Whether a column is of one of a library's classes. If the library was never imported, it is not."""
    module = sys.modules.get(library)
    return module is not None and isinstance(column, tuple(getattr(module, name) for name in classes))


def _is_pandas(column: Any) -> bool:
    return _is_from("pandas", column, "Series", "Index")


def _is_in_arrow(column: Any) -> bool:
    return _is_pandas(column) and getattr(column.dtype, "storage", None) == "pyarrow"


def is_polars(column: Any) -> bool:
    """Whether a column is a Polars series."""
    return _is_from("polars", column, "Series")


def is_text(column: Any) -> bool:
    """Whether this is a column of one of those libraries that holds only text and blanks."""
    if isinstance(column, np.ndarray):
        return False
    if _is_pandas(column):
        from pandas.api.types import infer_dtype

        return bool(infer_dtype(getattr(column.dtype, "categories", column)) == "string")
    if is_polars(column):
        import polars as pl

        return isinstance(column.dtype, pl.String | pl.Categorical | pl.Enum)
    if _is_from("pyarrow", column, "Array", "ChunkedArray"):
        is_dictionary = hasattr(column.type, "index_type")
        return (column.type.value_type if is_dictionary else column.type) in ("string", "large_string", "string_view")
    return False


def encoded(column: Any) -> tuple[list[Any], Ints]:
    """A text column's distinct values, a blank among them if it has one, and each row's index among them."""
    if is_polars(column) or (len(column) >= FEWEST_SHARED and _is_in_arrow(column)):
        from cutwise.data.files.cells import encoded_series

        return encoded_series(as_polars(column))
    if _is_pandas(column):
        codes, values = column.factorize()
        has_blanks = codes.min(initial=0) < 0
        return ([*values.tolist(), None], codes % (len(values) + 1)) if has_blanks else (values.tolist(), codes)
    dictionary = column.cast("large_string").dictionary_encode("encode")
    if _is_from("pyarrow", dictionary, "ChunkedArray"):
        dictionary = dictionary.combine_chunks()
    return dictionary.dictionary.to_pylist(), np.asarray(dictionary.indices)


def as_polars(column: Any) -> Any:
    """A text column as a Polars series of strings."""
    import polars as pl

    # Polars would need pyarrow for a pandas column that is not in Arrow's form already.
    if _is_pandas(column) and not _is_in_arrow(column):
        return pl.Series(column.to_numpy(object, na_value=None).tolist(), dtype=pl.String)
    return pl.Series(column).cast(pl.String)
