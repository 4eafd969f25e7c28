"""Lists, arrays, series and dataframes in memory, as Columns."""

import datetime
from collections.abc import Collection, Iterable, Mapping, Sequence, Sized
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from cutwise.core.arrays import Array, Floats, Ints
from cutwise.core.checks import HUGE, LARGEST_EXACT, nested_values
from cutwise.core.columns import Categories, Columns, errors_among
from cutwise.core.errors import CutwiseError
from cutwise.core.widths import Width, width_of
from cutwise.core.wording.note import Note
from cutwise.data.text_columns import as_polars, encoded, is_polars, is_text


@dataclass(frozen=True, eq=False)
class Frame(Columns):
    """A table in memory. Each column is converted when it is asked for, so an unused one may be of any type."""

    columns: Mapping[str, Any]
    length: int
    notes: tuple[Note, ...] = ()
    categorical: Collection[str] = ()
    """The columns whose type says that they are no measurements, whatever they hold."""

    @property
    def names(self) -> Sequence[str]:
        return list(self.columns)

    def __len__(self) -> int:
        return self.length

    def place(self, row: int, name: str) -> str:
        return f"position {row}"

    def text(self, row: int, name: str) -> str:
        column = self._column(name)
        cells = as_polars(column)[row : row + 1] if is_text(column) else self._flat_array(name)[row : row + 1]
        return next((cell.strip() for cell in cells if isinstance(cell, str)), "")

    def numbers(self, name: str, *, lenient: bool = False) -> Floats:
        column = self._column(name)
        if is_text(column):
            return self._parsed(name, as_polars(column), lenient)
        return self._numbers(name, as_array(column, name), lenient)

    def scores(self, name: str) -> tuple[Floats, Width]:
        column = self._column(name)
        if is_text(column):
            return super().scores(name)
        values = as_array(column, name)
        return self._numbers(name, values, lenient=False), "bfloat16" if _is_bfloat16(column) else width_of(values)

    def ordered_levels(self, name: str) -> Sequence[str]:
        column = self._column(name)
        if isinstance(column, np.ndarray) or not is_text(column):
            return ()
        import narwhals as nw

        from cutwise.data.files import numerals

        series = nw.from_native(column, series_only=True, pass_through=True)
        kind = getattr(series, "dtype", None)
        return numerals.if_words(list(kind.categories)) if isinstance(kind, nw.Enum) else ()

    def sides(self, name: str) -> Ints | None:
        column = self._column(name)
        if not is_text(column) and (values := as_array(column, name)).dtype.kind in "biuf":
            return None
        from cutwise.data.files import numerals

        return numerals.sides(as_polars(column) if is_text(column) else _as_text(_objects(values)))

    def _numbers(self, name: str, values: Array, lenient: bool) -> Floats:
        if values.dtype in (np.float32, np.float64):
            return values
        if values.dtype.kind in "iu" and HUGE.fails(np.array([values.min(initial=0), values.max(initial=0)])).any():
            HUGE.refuse(name, self.failures(name, HUGE.fails(values)))
        if values.dtype.kind in "biuf":
            return values.astype(np.float64)
        objects = _objects(values)
        huge = np.array([isinstance(each, int) and HUGE.fails(each) for each in objects])
        HUGE.refuse(name, self.failures(name, huge))
        return self._parsed(name, _as_text(objects), lenient)

    def _parsed(self, name: str, text: Any, lenient: bool) -> Floats:
        from cutwise.data.files import numerals

        try:
            return numerals.parse(text, None, ".", lenient=lenient).to_numpy()
        except numerals.BadNumberError as bad:
            found = f"{self.place(bad.row, name)} has {text[bad.row]!r}"
            raise CutwiseError(f"{name!r} must hold numbers, but {found}, {bad.reason}") from None

    def numeric_share(self, name: str) -> float:
        if self.find(name) in self.categorical:
            return 0.0
        if is_text(self._column(name)):
            text = as_polars(self._column(name))
        else:
            values = self._flat_array(name)
            if values.dtype.kind in "biuf":
                return float(not np.isnan(values).all())
            text = _as_text(_objects(values))
        from cutwise.data.files import numerals

        return numerals.share_of_numbers(text)

    def is_temporal(self, name: str) -> bool:
        if is_text(self._column(name)):
            return False
        values = self._flat_array(name)
        first = next((each for each in values if _plain(each) is not None), None) if values.dtype == object else None
        return values.dtype.kind in "mM" or isinstance(first, datetime.date | datetime.time | datetime.timedelta)

    def categories(self, name: str) -> Categories:
        column = self._column(name)
        if is_text(column):
            return _tidied(*encoded(column))
        values = as_array(column, name)
        if values.dtype.kind in "biuf":
            return _numeric_categories(values)
        items = _items(values)
        try:
            index = {each: code for code, each in enumerate(dict.fromkeys(items))}
        except TypeError:
            raise nested_values(name) from None
        return _tidied(list(index), np.fromiter(map(index.__getitem__, items), np.int64, len(items)))

    def spreadsheet_errors(self, name: str) -> dict[str, int]:
        is_typed = not is_text(self._column(name)) and self._flat_array(name).dtype.kind not in "OU"
        return {} if is_typed else errors_among(self.categories(name))

    def _excerpt(self, rows: Ints) -> "Frame":
        def some(column: Any) -> Any:
            if hasattr(column, "take") or is_polars(column):
                return column.gather(rows) if is_polars(column) else column.take(rows)
            return [column[row] for row in rows.tolist()]

        return replace(self, columns={name: some(column) for name, column in self.columns.items()}, length=len(rows))

    def _column(self, name: str) -> Any:
        return self.columns[name if name in self.columns else self.find(name)]

    def _flat_array(self, name: str) -> Array:
        """The values, or none if they are lists or records. Asking what a column holds is never an error."""
        column = self._column(name)
        try:
            return as_array(column, name)
        except CutwiseError:
            return np.empty(0)


def _numeric_categories(values: Array) -> Categories:
    if values.dtype == bool:
        return Categories([False, True], values.view(np.uint8))
    if len(values):
        low, high = values.min(), values.max()
        is_high = values == high
        if low != high and np.count_nonzero(is_high) + np.count_nonzero(values == low) == len(values):
            return Categories([low.item(), high.item()], is_high.view(np.uint8))
        if (
            values.dtype.kind in "iu" and int(high) - int(low) < len(values) and high < LARGEST_EXACT
        ):  # Codes are counted, and need no sort.
            offsets = values.astype(np.int64, copy=False) - int(low) if low else values.astype(np.int64, copy=False)
            occurring = np.flatnonzero(np.bincount(offsets))
            numbers = np.zeros(occurring[-1] + 1, np.int32)
            numbers[occurring] = np.arange(len(occurring))
            return Categories([int(low) + each for each in occurring.tolist()], numbers.take(offsets))
    distinct, codes = np.unique(values, return_inverse=True)
    return Categories([None if each != each else each for each in distinct.tolist()], codes)


def _tidied(distinct: Sequence[Any], codes: Ints) -> Categories:
    """Categories in which text has no padding and every blank is None. Values that come out the same are merged."""
    values = [each.strip() or None if isinstance(each, str) else each for each in map(_plain, distinct)]
    merged = {value: code for code, value in enumerate(dict.fromkeys(values))}
    if len(merged) < len(values):
        codes = np.array([merged[value] for value in values])[codes]
    return Categories(list(merged), codes)


def _items(values: Array) -> list[Any]:
    items: list[Any] = (values.astype(str) if values.dtype.kind in "mMS" else values).tolist()
    return items


def _plain(value: Any) -> Any:
    """Python's own value for NumPy's text and whole numbers, and None for every blank: NaN, NaT and pandas' NA."""
    if isinstance(value, np.str_ | np.integer | np.bool_):
        return value.item()
    return value if isinstance(value, str) or str(value) not in ("nan", "NaT", "<NA>") else None


def _objects(values: Array) -> list[Any]:
    return list(map(_plain, _items(values)))


def _as_text(objects: Sequence[Any]) -> Any:
    """A Polars series that reads as a file's cells would. A float's text gives the same float back."""
    import polars as pl

    cells = (int(each) if isinstance(each, bool) else each for each in objects)
    return pl.Series([None if each is None else str(each) for each in cells], dtype=pl.String)


def _type_name(values: Any) -> str:
    return str(values.dtype if hasattr(values, "dtype") else getattr(values, "type", "")).lower()


def _is_bfloat16(values: Any) -> bool:
    if isinstance(values, np.ndarray):  # Spelling out a NumPy dtype is slow enough to show on a small curve.
        return bool(values.dtype.type.__name__ == "bfloat16")
    return "bfloat16" in _type_name(values)


def _for_numpy(values: Any) -> Any:
    """The values in a form that NumPy takes without loss, where it would fail on them or drop their mask."""
    if np.ma.isMaskedArray(values):
        return values.filled(np.nan) if values.dtype.kind == "f" else values.tolist()
    if hasattr(values, "detach"):  # A torch tensor.
        tensor = values.detach().cpu()
        return tensor.float() if _is_bfloat16(tensor) else tensor
    if _is_bfloat16(values):
        return np.asarray(values, np.float32)
    if is_polars(values) and _type_name(values) in ("int128", "uint128"):
        return values.to_list()
    return values


def as_array(values: Any, name: str) -> Array:
    """One value a row, from anything that NumPy can take."""
    values = _for_numpy(values)
    try:
        array = np.asarray(values)
    except ValueError:
        raise CutwiseError(f"{name!r} must have one value a row, but its rows differ in length.") from None
    except NotImplementedError:  # Arrow's unions.
        raise nested_values(name) from None
    if array.dtype.kind == "U" and isinstance(values, Sequence):
        array = np.asarray(values, object)
    if array is not values and array.dtype.kind == "f" and "int" in _type_name(values):
        # Nulls made NumPy take integers as floats: narrow ones if they were small, and merged if they were huge.
        array = array.astype(np.float64, copy=False)
        if (np.abs(array) >= LARGEST_EXACT).any():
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
    arrays = {name: _sized(each, name) for name, each in columns.items()}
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


def _sized(values: Any, name: str) -> Any:
    """The values as something with a length, converted only if they have none."""
    if isinstance(values, Sized) and not isinstance(values, str | bytes) and getattr(values, "ndim", 1) > 0:
        return values
    return as_array(list(values) if isinstance(values, Iterable) and not isinstance(values, Sized) else values, name)


def named_columns(data: Any, given: Mapping[str, Any]) -> tuple[Columns, dict[str, Any]]:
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


def is_lazy(data: Any) -> bool:
    """Whether the data is a frame whose rows are in an engine."""
    if data is None or isinstance(data, Columns | Mapping):
        return False
    import narwhals as nw

    try:
        return isinstance(nw.from_native(data, pass_through=True), nw.LazyFrame)
    except nw.exceptions.DuplicateError:
        return False


def names_of(source: Any) -> Sequence[str]:
    """The columns of Columns or of a lazy frame."""
    if isinstance(source, Columns):
        return source.names
    import narwhals as nw

    from cutwise.data.engine.rows import names_in

    return names_in(nw.from_native(source))
