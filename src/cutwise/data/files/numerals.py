"""Numbers written as text. A clean column costs one cast; the rest is spent on the cells that it fails on."""

import re
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal

import polars as pl

from cutwise.core.arrays import Ints
from cutwise.core.columns import MISSING_SPELLINGS
from cutwise.core.wording.options import option

_EXPONENT = r"(?:[eE][-+]?[0-9]+|%)?"
_WITH_POINT = (
    r"^[-+]?(?:(?:(?:[0-9]+|[1-9][0-9]{0,2}(?:[, '][0-9]{3})+|[1-9][0-9]?(?:,[0-9]{2})+,[0-9]{3})"
    rf"(?:\.[0-9]*)?|\.[0-9]+){_EXPONENT}|(?i:inf|infinity))$"
)
_WITH_COMMA = (
    r"^[-+]?(?:(?:(?:[0-9]+|[1-9][0-9]{0,2}(?:[. '][0-9]{3})+)"
    rf"(?:,[0-9]*)?|,[0-9]+){_EXPONENT}|(?i:inf|infinity))$"
)
_FORMS = {".": _WITH_POINT, ",": _WITH_COMMA}
_OTHER = {".": ",", ",": "."}
_LOOKALIKES = {
    **dict.fromkeys("\u2212\u2013", "-"),
    **dict.fromkeys("\u00a0\u2009\u202f\0\u200b\ufeff", " "),
    "\u2019": "'",
    "\u221e": "inf",
    **{chr(ord(plain) + 0xFEE0): plain for plain in "0123456789.,+-%"},  # Full-width forms.
}
_CURRENCY = (
    r"(?:US|AU|CA|HK|NZ|[ACRS])?\p{Sc}|Rs\.?|Rp|RM|kr\.?|zł|Kč|Ft|Fr\.|"
    "AED|ARS|AUD|BDT|BGN|BRL|CAD|CHF|CLP|CNY|COP|CZK|DKK|EGP|EUR|GBP|GHS|HKD|HUF|IDR|ILS|INR|ISK|JPY|KES|KRW|LKR|MAD|"
    "MXN|MYR|NGN|NOK|NZD|PEN|PHP|PKR|PLN|QAR|RMB|RON|RUB|SAR|SEK|SGD|THB|TRY|TWD|TZS|UAH|UGX|USD|VND|ZAR"
)
"""Signs and codes by name, since INV 1042 has the same shape as USD 1042."""
_WITH_CURRENCY = rf"^([-+(]?)(?:{_CURRENCY}) ?([-+(]?[0-9.,].*)$|^(.*[0-9)]) ?(?:{_CURRENCY})$|^(.*) (%)$"
_BOOKKEEPERS_MINUS = r"^(?:\(([0-9][^()]*)\)|([0-9][0-9.,]*)-)$"
_BOUND = r"^\s*([<>]=?|[≤≥])\s*"
_PADDING = r"[\s\x00\u200b\ufeff]*"
_SPELLINGS = "|".join(map(re.escape, sorted({*MISSING_SPELLINGS, "\u2212", "\u2013"})))
_MISSING = f"(?i)^{_PADDING}(?:{_SPELLINGS}){_PADDING}$"
_AROUND_DIGITS = f"(?:[^A-Za-z]|[eE]|{_CURRENCY})*"
_MAYBE_A_NUMBER = rf"^{_AROUND_DIGITS}(?:\d|\u221e|(?i:inf(?:inity)?)){_AROUND_DIGITS}$"
"""A quick sieve, which spares a column of words the tidying."""
_WHOLE = "-?(?:0|[1-9][0-9]{0,14})"
FEW_WORDS = 12
_MOST_FORMS = 1000
_WORTH_SHARING = 50_000
_TEXT = pl.col("text")


class BadNumberError(Exception):
    """A cell that cannot be read for certain. The sheet adds where it is."""

    def __init__(self, row: int, reason: str) -> None:
        self.row, self.reason = row, reason


def usual_mark(cells: Iterable[str], otherwise: str) -> str:
    """The decimal mark that most of these cells have, counting only those that can be read one way."""
    forms = {mark: re.compile(form) for mark, form in _FORMS.items()}
    marked = (cell for cell in cells if "." in cell or "," in cell)
    fitting = ([mark for mark, form in forms.items() if form.match(cell.strip())] for cell in marked)
    votes = Counter(marks[0] for marks in fitting if len(marks) == 1)
    return max(votes, key=votes.__getitem__, default=otherwise)


def share_of_numbers(text: pl.Series) -> float:
    """The share of the cells that are not missing which read as numbers."""
    if len(text) >= _WORTH_SHARING and not (_may_have_numbers(text.head(100)) or _may_have_numbers(text.unique())):
        return 0.0
    plain = _cast(text)
    numbers, words = int(plain.is_not_nan().sum()), 0
    if plain.null_count() > text.null_count():
        others = text.filter(plain.is_null()).drop_nulls()
        if _may_have_numbers(others):
            counts = _tidied(others.rename("text").value_counts())
            words = int(counts.filter(~_fits(".") & ~_fits(","))["count"].sum())
            numbers += int(counts["count"].sum()) - words
        else:
            words = len(others) - int(others.str.contains(_MISSING).sum())
    return 1 - words / (numbers + words) if numbers else 0.0


def parse(text: pl.Series, decimal: str | None, usual: str, *, lenient: bool = False) -> pl.Series:
    """The numbers, null where missing. `decimal` is the user's word; `usual` is the whole file's mark.

    If `lenient`, words are missing too. A bound, such as <0.1, is a number just beyond it.
    """
    column = text.to_frame("text")
    if (decimal or usual_mark((cell for cell in text.head(100).to_list() if cell and "," in cell), ".")) == ",":
        swapped = _TEXT.str.replace(",", ".", literal=True).cast(pl.Float64, strict=False)
        numbers = _select(column, pl.when(~_TEXT.str.contains(".", literal=True)).then(swapped)).to_series()
        if numbers.null_count() == text.null_count():
            return numbers
    numbers = _cast(text)
    points_in_doubt = (decimal or usual) == ","
    if numbers.null_count() == text.null_count() and not points_in_doubt:
        return numbers

    odd = numbers.is_null() & text.is_not_null()
    others = text.filter(odd)
    if not points_in_doubt and (not _may_have_numbers(others) if lenient else others.str.contains(_MISSING).all()):
        return numbers
    if points_in_doubt or others.str.contains("[,\uff0c]").any():
        odd |= text.str.contains(".", literal=True)
    unbounded = _TEXT.str.replace(_BOUND + "([-+.,0-9])", "${2}")
    cells = _tidied(column.with_row_index("row").filter(odd).with_columns(unbounded, bound=_TEXT.str.extract(_BOUND)))
    cells = _select(cells, pl.all(), *(_fits(mark).alias(mark) for mark in _FORMS))
    if lenient:
        cells = cells.filter(pl.col(".") | pl.col(","))
    _refuse_text(cells)
    _refuse_mixed_currencies(cells)
    mark = decimal or _column_mark(cells, usual)
    fix = f"by {option('decimal')}. Correct that or the cell." if decimal else "in other rows. Use one mark throughout."
    _refuse_first(cells.filter(~pl.col(mark)), f"but the decimal mark is {mark!r} {fix}")
    plain = {_OTHER[mark]: "", " ": "", "'": "", mark: ".", "%": "e-2"}  # Dividing by 100 would round twice.
    mended = _select(cells, _TEXT.str.replace_many(plain).cast(pl.Float64)).to_series()
    numbers = numbers.scatter(cells["row"], _beyond(mended, cells["bound"]))
    _refuse_mixed_scales(cells, numbers)
    return numbers


def has_formats(text: pl.Series) -> bool:
    """Whether any cell has digits and is no plain number, so that how it is read may depend on the others."""
    return text.filter(_cast(text).is_null()).str.contains(r"\d").any()


def forms(text: pl.Series, start: int) -> pl.DataFrame:
    """The first `row` and `text` of each `form` that the cells have, whatever their digits, and its `count`."""
    form = pl.concat_str(_TEXT.str.starts_with("0"), _TEXT.str.replace_all("[0-9]", "1"))
    cells = text.to_frame("text").lazy().with_columns(row=pl.int_range(pl.len()) + start).drop_nulls()
    found = cells.group_by(form=form).agg(pl.min("row"), count=pl.len().cast(pl.Int64)).sort("row").head(_MOST_FORMS)
    return found.collect(engine="streaming").with_columns(text=pl.lit(text).gather(pl.col("row") - start))


def if_words(levels: list[str]) -> list[str]:
    """The levels, unless they are all numbers, which have their own order."""
    return [] if share_of_numbers(pl.Series(levels, dtype=pl.String)) == 1 else levels


def sides(text: pl.Series) -> Ints | None:
    """-1 for a cell that is below a bound, 1 for one above, and else 0. None if there is no bound."""
    below, above = (text.str.contains(rf"^\s*[{signs}]").fill_null(False) for signs in ("<≤", ">≥"))
    return (above.cast(pl.Int8) - below.cast(pl.Int8)).to_numpy() if below.any() or above.any() else None


def _beyond(numbers: pl.Series, bounds: pl.Series) -> pl.Series:
    """Each strict bound moved by a hundredth of its last place, so that a short cut-off can still pass it."""
    for bound, sign in (("<", -1), (">", 1)):
        rows = (bounds.eq_missing(bound) & numbers.is_finite()).arg_true()
        limits = {each: Decimal(repr(each)).normalize() for each in numbers.gather(rows).unique()}
        steps = {
            each: Decimal(sign).scaleb(min(int(limit.as_tuple().exponent), 0) - 2) for each, limit in limits.items()
        }
        if limits:
            moved = {each: float(limit + steps[each]) for each, limit in limits.items()}
            numbers = numbers.scatter(rows, numbers.gather(rows).replace_strict(moved))
    return numbers


def plain_numbers(text: pl.Series, mark: str) -> pl.Series:
    """The column as numbers if it is all plain ones, with no leading zero and no long ID."""
    if text.null_count() == len(text):
        return text
    if text.str.contains(f"^{_WHOLE}$").all():
        return text.cast(pl.Int64)
    if text.str.contains(f"^{_WHOLE}(?:[{mark}][0-9]+)?(?:[eE][-+][0-9]{{1,2}})?$").all():
        return text.str.replace(mark, ".", literal=True).cast(pl.Float64)
    return text


def exact_types(text: pl.Series, mark: str) -> list[pl.DataType]:
    """The types in which a column would be written just so again, the best first. None is needed for a blank one.

    12.50 needs a column of fixed decimals.
    """
    numbers = plain_numbers(text, mark)
    if numbers.dtype == pl.String:
        return [pl.String()] if text.null_count() < len(text) else []
    if numbers.dtype == pl.Int64:
        return [pl.String()] if (text == "-0").any() else [pl.Int64(), pl.Float64(), pl.String()]
    cells, shortest = text.str.replace(mark, ".", literal=True), numbers.cast(pl.String)
    differing = cells.filter((cells != shortest) & (cells != shortest.str.strip_suffix(".0")))
    # Python has 1e-05 where Polars has 0.00001.
    kinds: list[pl.DataType] = [pl.Float64()] if all(cell == repr(float(cell)) for cell in differing) else []
    places = len(cells.drop_nulls()[0].partition(".")[2])
    if 0 < places <= 15 and cells.str.contains(rf"^{_WHOLE}\.[0-9]{{{places}}}$").all():
        kinds.append(pl.Decimal(38, places))
    return [*kinds, pl.String()]


def cast(text: pl.Series, kind: pl.DataType, mark: str) -> pl.Series:
    """A column in one of its `exact_types`."""
    return text if kind == pl.String else text.str.replace(mark, ".", literal=True).cast(kind)


def as_text(numbers: pl.Series, mark: str) -> pl.Series:
    """Numbers with every digit, and this decimal mark."""
    text = numbers.cast(pl.String)
    return text if mark == "." else text.str.replace(".", mark, literal=True)


def _may_have_numbers(text: pl.Series) -> bool:
    return text.str.contains(_MAYBE_A_NUMBER).any()


def _cast(text: pl.Series) -> pl.Series:
    if len(text) < _WORTH_SHARING:
        return text.cast(pl.Float64, strict=False)
    return _select(text.to_frame("text"), _TEXT.cast(pl.Float64, strict=False)).to_series()


def _select(frame: pl.DataFrame, *columns: pl.Expr) -> pl.DataFrame:
    """The streaming engine shares even a single column's work among the cores."""
    return frame.lazy().select(*columns).collect(engine="streaming")


def _fits(mark: str) -> pl.Expr:
    return _TEXT.str.contains(_FORMS[mark])


def _tidied(cells: pl.DataFrame) -> pl.DataFrame:
    """The cells that are not missing, without padding, currency signs or typographic characters."""
    return (
        cells.lazy()
        .with_columns(_TEXT.str.replace_many(_LOOKALIKES).str.strip_chars())
        .filter(~_TEXT.str.to_lowercase().is_in(sorted(MISSING_SPELLINGS)))
        .with_columns(_TEXT.str.replace(_WITH_CURRENCY, "${1}${2}${3}${4}${5}"), code=_TEXT.str.extract("([A-Z]{3})"))
        .with_columns(_TEXT.str.replace(_BOOKKEEPERS_MINUS, "-${1}${2}"))
        .collect(engine="streaming")
    )


def _column_mark(cells: pl.DataFrame, usual: str) -> str:
    """The decimal mark that the column itself shows. A cell such as 1,234 needs another, such as 12.5, to settle it."""
    certain = {mark: cells.filter(pl.col(mark) & ~pl.col(_OTHER[mark]))["text"] for mark in _FORMS}
    mark = max(certain, key=lambda each: len(certain[each]))
    if not len(certain[mark]):
        in_doubt = cells.filter(pl.col(".") & pl.col(","))
        for sign in ".," if usual == "," else ",":
            _refuse_first(
                in_doubt.filter(_TEXT.str.contains(sign, literal=True)),
                f"where {sign!r} may mark decimals or thousands. "
                f"Give {option('decimal', sign)} for decimals, or {option('decimal', _OTHER[sign])} for thousands.",
            )
    return mark


def _refuse_text(cells: pl.DataFrame) -> None:
    words = cells.filter(~pl.col(".") & ~pl.col(","))
    fixes = {
        "#": "is a spreadsheet's error, not a number. Mend the formula, or empty the cell.",
        "=": "is a formula that was never worked out. Open the file in a spreadsheet and save it again.",
    }
    for text in words["text"].head(1):
        fix = next((fix for start, fix in fixes.items() if text.startswith(start)), None)
        otherwise = "is not a number. Correct or empty the cell, or remove the row."
        if len(words) == len(cells) > FEW_WORDS and words["text"].n_unique() <= FEW_WORDS:
            otherwise += f" If the words are grades, give their order in {option('levels')}."
        _refuse_first(words, f"which {fix or otherwise}")


def _refuse_mixed_currencies(cells: pl.DataFrame) -> None:
    priced = cells.filter(pl.col("code").str.contains(_CURRENCY))
    for first in priced["code"].head(1):
        _refuse_first(priced.filter(pl.col("code") != first), f"but other rows are in {first}. Use one currency.")


def _refuse_mixed_scales(cells: pl.DataFrame, numbers: pl.Series) -> None:
    """Among percentages, a bare 84.7 has more likely lost its sign than it means 8470%."""
    percentages = cells.filter(_TEXT.str.ends_with("%"))["row"]
    if len(percentages):
        large = numbers.clone().scatter(percentages, None).fill_nan(None).abs() > 1
        _refuse_first(
            large.arg_true().to_frame("row"), "but other rows have a percent sign. Give it to all or to none."
        )


def _refuse_first(cells: pl.DataFrame, reason: str) -> None:
    if len(cells):
        raise BadNumberError(cells["row"][0], reason)
