"""What differs between databases. sqlglot quotes the names and the text; the rest is a template for each."""

import re
from dataclasses import dataclass
from itertools import groupby

from cutwise.core.columns import MISSING_SPELLINGS
from cutwise.core.errors import CutwiseError, unknown
from cutwise.core.wording.options import option

_FINITE = "ABS({x}) <= 1e308"
_DIGITS = "'^[-+]?[0-9]+([.][0-9]+)?$'"
_MISSING = ", ".join(f"'{each}'" for each in sorted(MISSING_SPELLINGS))
_NBSP = "\N{NO-BREAK SPACE}"


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """Templates in which {x} is a column, or for `code` its text.

    A column's `number` counts where it `is_number`. Where a database would silently take other text for 0, or a
    misspelt name for text, `unreadable` finds that, and the expression raises an error by overflowing an integer.
    """

    name: str | None
    """As sqlglot calls it. None is the common ground of SQLite, DuckDB and PostgreSQL."""
    number: str = "{x}"
    is_number: str = _FINITE
    unreadable: str | None = None
    text: str
    """A column as text without its padding."""
    exactly: str = "{x}"
    """Text that compares letter for letter, whatever the collation."""
    code: str
    """Text as a number, or NULL."""
    flag: str = "CAST({x} AS INTEGER)"
    """A comparison as 1, 0 or NULL. {difference} is its left side less its right."""
    letter: str | None = "CHR({code})"
    joined: str = " || "
    quoting: str | None = None
    """The dialect whose quotes to put around names, if not its own."""

    def identifier(self, name: str) -> str:
        from sqlglot import exp

        if not re.sub(r"[\t\n\xa0]", " ", name).isprintable():
            raise CutwiseError(f"The name {name!r} has a character that SQL cannot show. Rename the column.")
        return exp.to_identifier(name, quoted=True).sql(self.quoting or self.name)

    def string(self, text: str) -> str:
        """A literal without a control code, which could act on a terminal, or a backslash, which some modes read."""
        from sqlglot import exp

        def is_plain(letter: str) -> bool:
            return (letter.isprintable() or letter == _NBSP) and (letter != "\\" or self.letter is None)

        parts = []
        for plain, letters in groupby(text, is_plain):
            if plain:
                literal = exp.Literal.string("".join(letters)).sql(self.name)
                parts.append(f"N{literal}" if self.name == "tsql" else literal)
            elif self.letter is None or "\0" in text:
                fix = "Rename it" if "\0" in text else f"Name the database with {option('dialect')}"
                raise CutwiseError(f"The level {text!r} has a character that this SQL cannot show. {fix}.")
            else:
                parts += [self.letter.format(code=ord(each), hex=each.encode().hex()) for each in letters]
        if len(parts) < 2:
            return parts[0] if parts else "''"
        return f"CONCAT({', '.join(parts)})" if self.joined == ", " else f"({self.joined.join(parts)})"


_PADDING = "' ' || CHR(9) || CHR(10) || CHR(13) || CHR(160)"
_SQLITE_NUMBER = "CAST({x} AS DOUBLE PRECISION)"
_BARE = "TRIM(CAST({x} AS TEXT), ' ()%+-.')"

PORTABLE = Dialect(
    name=None,
    number=_SQLITE_NUMBER,
    is_number=(
        f"CASE WHEN LOWER(TRIM(CAST({{x}} AS TEXT))) IN ({_MISSING}) THEN FALSE "
        f"WHEN {_SQLITE_NUMBER} = {{x}} THEN ABS({_SQLITE_NUMBER}) <= 1e308 END"
    ),
    unreadable=f"CAST({{x}} AS TEXT) = {{name}} OR TRIM({_BARE}, '0123456789') <> {_BARE}",
    text=f"TRIM(CAST({{x}} AS TEXT), ' \t{_NBSP}')",
    code="CASE WHEN TRIM({x}, '-+.') <> '' AND TRIM(LTRIM({x}, '-+'), '0123456789') IN ('', '.') "
    "THEN CAST({x} AS DOUBLE PRECISION) END",
    letter=None,
)
DIALECTS = {
    "postgres": Dialect(
        name="postgres",
        text=f"BTRIM(CAST({{x}} AS TEXT), {_PADDING})",
        code=f"CASE WHEN {{x}} ~ {_DIGITS} THEN CAST({{x}} AS DOUBLE PRECISION) END",
    ),
    "mysql": Dialect(
        name="mysql",
        is_number="{x} REGEXP '^ *[-+]?[0-9]*[.]?[0-9]+[.]?([eE][-+]?[0-9]+)? *$'",
        unreadable="{x} REGEXP '[0-9]'",
        text="REGEXP_REPLACE(CONVERT({x} USING utf8mb4), '^[[:space:]]+|[[:space:]]+$', '')",
        exactly="CAST(CONVERT({x} USING utf8mb4) AS BINARY)",
        code=f"CASE WHEN {{x}} REGEXP {_DIGITS} THEN {{x}} + 0e0 END",
        flag="({x})",
        letter="_utf8mb4 X'{hex}'",
        joined=", ",
    ),
    "spark": Dialect(
        name="spark",
        text=r"BTRIM(CAST({x} AS STRING), ' \t\n\r\u00a0')",
        code="TRY_CAST({x} AS DOUBLE)",
        letter="DECODE(X'{hex}', 'UTF-8')",
    ),
    "bigquery": Dialect(name="bigquery", text="TRIM(CAST({x} AS STRING))", code="SAFE_CAST({x} AS FLOAT64)"),
    "snowflake": Dialect(
        name="snowflake", text=f"TRIM(CAST({{x}} AS VARCHAR), {_PADDING})", code="TRY_CAST({x} AS DOUBLE)"
    ),
    "tsql": Dialect(
        name="tsql",
        text="TRIM(N' ' + NCHAR(9) + NCHAR(10) + NCHAR(13) + NCHAR(160) FROM CAST({x} AS NVARCHAR(4000)))",
        exactly="{x} COLLATE Latin1_General_BIN2",
        code="TRY_CAST(NULLIF({x}, '') AS FLOAT)",
        flag="CASE SIGN({difference}) WHEN -1 THEN 0 WHEN 0 THEN 1 WHEN 1 THEN 1 END",
        letter="NCHAR({code})",
        joined=" + ",
    ),
    "duckdb": Dialect(name="duckdb", text=f"TRIM(CAST({{x}} AS TEXT), {_PADDING})", code="TRY_CAST({x} AS DOUBLE)"),
    "sqlite": Dialect(
        name="sqlite",
        number="CAST({x} AS REAL)",
        is_number="CAST({x} AS REAL) = {x} AND ABS({x}) <= 1e308",
        unreadable="{x} GLOB '*[0-9]*'",
        text="TRIM({x}, CHAR(32, 9, 10, 13, 160))",
        code="CASE WHEN CAST({x} AS REAL) = {x} THEN CAST({x} AS REAL) END",
        letter="CHAR({code})",
        # SQLite reads a misspelt name in double quotes as text.
        quoting="mysql",
    ),
}


def find_dialect(name: str | None) -> Dialect:
    if name is None:
        return PORTABLE
    aliases = {"postgresql": "postgres", "mariadb": "mysql", "databricks": "spark", "sqlserver": "tsql"}
    folded = str(name).casefold()
    if (dialect := DIALECTS.get(aliases.get(folded, folded))) is None:
        raise unknown("dialect", name, DIALECTS)
    return dialect
