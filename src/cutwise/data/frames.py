"""Lists, arrays, series and dataframes in memory, as Columns."""

import datetime
from collections.abc import Collection, Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass
from typing import Any

import numpy as np

from cutwise.core.arrays import Array, Floats
from cutwise.core.columns import Categories, Columns
from cutwise.core.errors import CutwiseError


@dataclass(frozen=True, eq=False)
class Frame(Columns):
    """Columns by name. Each is converted when it is asked for."""

    columns: Mapping[str, Any]
    length: int
    notes: tuple[str, ...] = ()
    categorical: Collection[str] = ()
    """The columns whose type says that they are no measurements, whatever they hold."""

    @property
    def names(self) -> Sequence[str]:
        return list(self.columns)

    def __len__(self) -> int:
        return self.length

    def place(self, row: int, name: str) -> str:
        return f"position {row}"

    def numbers(self, name: str, *, lenient: bool = False) -> Floats:
        values = self._array(name)
        if values.dtype.kind in "iu" and len(values) and max(-int(values.min()), int(values.max())) > 2**53:
            raise _too_large(name)
        if values.dtype in (np.float32, np.float64):
            return values
        if values.dtype.kind in "biuf":
            return values.astype(np.float64)
        from cutwise.data.files import numerals

        objects = _objects(values)
        if any(isinstance(each, int) and abs(each) > 2**53 for each in objects):
            raise _too_large(name)
        try:
            return numerals.parse(_as_text(objects), None, ".", lenient=lenient).to_numpy()
        except numerals.BadNumberError as bad:
            found = f"{self.place(bad.row, name)} has {str(objects[bad.row])!r}"
            raise CutwiseError(f"{name!r} must hold numbers, but {found}, {bad.reason}") from None

    def numeric_share(self, name: str) -> float:
        if self.find(name) in self.categorical:
            return 0.0
        values = self._array(name)
        if values.dtype.kind in "biuf":
            return float(not np.isnan(values).all())
        from cutwise.data.files import numerals

        return numerals.share_of_numbers(_as_text(_objects(values)))

    def is_temporal(self, name: str) -> bool:
        values = self._array(name)
        first = next((each for each in values if each is not None), None)
        return values.dtype.kind in "mM" or isinstance(first, datetime.date | datetime.time | datetime.timedelta)

    def categories(self, name: str) -> Categories:
        values = self._array(name)
        if values.dtype.kind not in "biuf":
            index: dict[Any, int] = {}
            try:
                codes = np.array([index.setdefault(each, len(index)) for each in _objects(values)], np.int64)
            except TypeError:
                raise CutwiseError(f"{name!r} must have one value a row, not lists.") from None
            return Categories([each.strip() or None if isinstance(each, str) else each for each in index], codes)
        if values.dtype == bool:
            return Categories([False, True], values.view(np.uint8))
        low, high = values.min(), values.max()
        is_high = values == high
        if low != high and np.count_nonzero(is_high) + np.count_nonzero(values == low) == len(values):
            return Categories([low.item(), high.item()], is_high.view(np.uint8))
        distinct, codes = np.unique(values, return_inverse=True)
        return Categories([None if each != each else each for each in distinct.tolist()], codes)

    def _array(self, name: str) -> Array:
        return as_array(self.columns[self.find(name)], name)


def _too_large(name: str) -> CutwiseError:
    return CutwiseError(f"{name!r} has integers beyond 2**53, which would merge as floats. Subtract an offset.")


def _objects(values: Array) -> list[Any]:
    """Python's values, with None for every kind of blank: NaN, NaT and pandas' NA."""
    items = values.astype(str).tolist() if values.dtype.kind in "mMS" else values.tolist()
    return [each if isinstance(each, str) or str(each) not in ("nan", "NaT", "<NA>") else None for each in items]


def _as_text(objects: Sequence[Any]) -> Any:
    """A Polars series that reads as a file's cells would. A float's text gives the same float back."""
    import polars as pl

    cells = (int(each) if isinstance(each, bool | np.bool_) else each for each in objects)
    return pl.Series([None if each is None else str(each) for each in cells], dtype=pl.String)


def _is_typed_as_integers(values: Any) -> bool:
    return "int" in str(getattr(values, "dtype", None) or getattr(values, "type", "")).lower()


def as_array(values: Any, name: str) -> Array:
    """One value a row, from anything that NumPy can take."""
    if np.ma.isMaskedArray(values):
        values = values.tolist()
    if isinstance(values, Iterable) and not isinstance(values, Sized):
        values = list(values)
    try:
        array = np.asarray(values)
    except ValueError:
        raise CutwiseError(f"{name!r} must have one value a row, but its rows differ in length.") from None
    if array.dtype.kind == "U" and isinstance(values, Sequence):
        array = np.asarray(values, object)
    if (
        array is not values
        and array.dtype.kind == "f"
        and _is_typed_as_integers(values)
        and (np.abs(array) >= 2**53).any()
    ):
        # Nulls made NumPy take them as floats, in which they may have merged.
        array = np.array(values.to_pylist() if hasattr(values, "to_pylist") else values.to_list(), object)
    if array.ndim == 2 and array.shape[1] == 1:
        return array[:, 0]
    if array.ndim == 2:
        raise CutwiseError(
            f"{name!r} has {array.shape[1]} columns, and one is needed. "
            "From predict_proba, pass the positive class's column: usually [:, 1]."
        )
    if array.ndim != 1:
        raise CutwiseError(f"{name!r} must be a list, array or series with one value a row, not {values!r:.60}.")
    return array


def as_columns(data: Any) -> Columns:
    """A file that `read` gave, a mapping of columns, or a dataframe. A lazy one is collected."""
    if isinstance(data, Columns):
        return data
    if isinstance(data, Mapping):
        return gather({str(name): values for name, values in data.items()})
    import narwhals as nw

    try:
        frame = nw.from_native(data)
    except TypeError:
        raise CutwiseError(
            f"The data must be a dataframe, not {type(data).__name__}. For a file, pass cutwise.read(path)."
        ) from None
    except nw.exceptions.DuplicateError as error:
        raise CutwiseError(f"Some columns share a name. Rename them. {error}") from None
    frame = frame.collect() if isinstance(frame, nw.LazyFrame) else frame
    columns = {str(series.name): series for series in frame.iter_columns()}
    categorical = [name for name, series in columns.items() if series.dtype in (nw.Categorical, nw.Enum)]
    return Frame({name: series.to_native() for name, series in columns.items()}, len(frame), categorical=categorical)


def gather(columns: Mapping[str, Any]) -> Frame:
    """Separate arrays or series, which must describe the same rows."""
    indexes = [(name, each.index) for name, each in columns.items() if hasattr(each, "iloc")]
    arrays = {name: as_array(each, name) for name, each in columns.items()}
    lengths = {len(each) for each in arrays.values()}
    if len(lengths) > 1:
        sizes = ", ".join(f"{name!r} has {len(each):,}" for name, each in arrays.items())
        raise CutwiseError(f"The lengths differ: {sizes}. Give one value of each for every row.")
    for name, index in indexes[1:]:
        if not index.equals(indexes[0][1]):
            raise CutwiseError(
                f"{indexes[0][0]!r} and {name!r} have different pandas indexes, so their rows may not match. "
                "Align them with .reindex(), or pass .to_numpy() to pair them by position."
            )
    return Frame(arrays, max(lengths, default=0))


def named_columns(data: Any, given: Mapping[str, Any]) -> tuple[Columns, dict[str, str]]:
    """The columns that arguments stand for, as names in `data` or as values, and each argument's name there."""
    given = {argument: each for argument, each in given.items() if each is not None}
    for argument, each in given.items():
        if isinstance(each, str) and data is None:
            raise CutwiseError(f"The {argument} is the column name {each!r}, so pass its dataframe as data=.")
        if not isinstance(each, str | int) and data is not None:
            raise CutwiseError(f"With data=, the {argument} must be a column's name, not {type(each).__name__}.")
    if data is not None:
        return as_columns(data), {argument: str(name) for argument, name in given.items()}
    names = {argument: getattr(each, "name", None) for argument, each in given.items()}
    taken = [*names.values(), *names]
    chosen = {
        argument: name if name and isinstance(name, str) and taken.count(name) == 1 else argument
        for argument, name in names.items()
    }
    return gather({chosen[argument]: each for argument, each in given.items()}), chosen
