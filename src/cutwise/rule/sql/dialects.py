"""What differs between databases. sqlglot quotes the names and the text; the rest is a template for each."""

import re
import string
from collections.abc import Mapping
from dataclasses import dataclass
from itertools import groupby

from cutwise.core.columns import MISSING_SPELLINGS
from cutwise.core.errors import CutwiseError, unknown
from cutwise.core.wording.options import option

FINITE = "ABS({x}) <= 1e308"
_DIGITS = "'^[-+]?[0-9]+([.][0-9]+)?$'"
_MISSING = ", ".join(f"'{each}'" for each in sorted(MISSING_SPELLINGS))
_NBSP = "\N{NO-BREAK SPACE}"
_TO_LOWER = str.maketrans(string.ascii_uppercase, string.ascii_lowercase)
_TO_UPPER = str.maketrans(string.ascii_lowercase, string.ascii_uppercase)
_NAME_PART = r'"(?:[^"]|"")+"|`(?:[^`]|``)+`|\[[^]]+\]|[^.]+'


@dataclass(frozen=True, kw_only=True)
class Dialect:
    """How one database writes each operation, as templates in which {x} is a column or a value."""

    name: str | None
    """As sqlglot calls it. None is the common ground of SQLite, DuckDB and PostgreSQL."""

    number: str
    """A column of any numeric or boolean type as a double."""
    is_number: str | None = FINITE.format(x="{number}")
    """The rows in which the column's {number} counts. None if it is NULL in the others already."""
    unreadable: str | None = None
    """The rows in which the database would silently take text for 0, or a misspelt {name} for text."""
    text: str
    """A column as text without its padding."""
    exactly: str = "{x}"
    """Text that compares letter for letter, whatever the collation."""
    code: str
    """Text as a number, or NULL."""
    flag: str = "CAST({x} AS INTEGER)"
    """A comparison as 1, 0 or NULL. {difference} is its left side less its right."""
    clip: str = "LEAST(GREATEST({x}, {low}), {high})"
    clip_keeps_null: bool = True

    let: str | None = None
    """An expression {body} in which {name} stands for {value}, if the database has a form for that."""
    nests_steps: bool = False
    """Whether an expression may be a WITH query that reads the outer row."""
    longest_plain: int = 0
    """The length up to which an expression does without such a query, although that would make it shorter."""
    fence: str = ""
    """The end of a SELECT that stops the planner from copying its expressions into each place that uses them."""
    all_but: str = "*"
    """Every column but these {names}, if the database has a form for that."""

    letter: str | None = "CHR({code})"
    """One character, by its {code} or its UTF-8 bytes in {hex}."""
    joined: str = " || "
    variable: str | None = None
    """The start of a variable that is substituted even between quotes."""

    quoting: str | None = None
    """The dialect whose quotes to put around names, if not its own."""
    folding: Mapping[int, int] | None = None
    """What becomes of the letters of a name without quotes, where their case matters."""
    either_column: str | None = None
    """The column {exact} if the table has it, and else the column {folded}. Without both, the error {message}."""

    def folded(self, name: str) -> str:
        """The name that the database stores when this one is written without quotes, if it can be."""
        can_be_bare = re.fullmatch(r"[^\W\d][\w$]*", name) and (name.isascii() or self.name != "snowflake")
        return name.translate(self.folding) if self.folding and can_be_bare else name

    def identifier(self, name: str) -> str:
        """A name in quotes."""
        from sqlglot import exp

        if not re.sub(r"[\t\n\xa0]", " ", name).isprintable():
            raise CutwiseError(f"The name {name!r} has a character that SQL cannot show. Rename it.")
        if self.variable and self.variable in name:
            raise CutwiseError(f"This database takes the {self.variable} in {name!r} for a variable. Rename it.")
        return exp.to_identifier(name, quoted=True).sql(self.quoting or self.name)

    def table(self, name: str) -> str:
        """A table's name as it would be typed in a query, such as sales."Leads", with every part put in quotes."""
        parts = re.findall(_NAME_PART, name)
        if not parts or ".".join(parts) != name:
            raise CutwiseError(f"{name!r} is not the name of a table. Write one such as customers or sales.customers.")

        def stored(part: str) -> str:
            is_quoted = len(part) > 2 and part[0] + part[-1] in ('""', "``", "[]")
            return part[1:-1].replace(part[-1] * 2, part[-1]) if is_quoted else self.folded(part)

        return ".".join(self.identifier(stored(part)) for part in parts)

    def string(self, text: str) -> str:
        """A literal without a control code, which could act on a terminal, a backslash, or a variable."""
        from sqlglot import exp

        special = ("\\" if self.letter else "") + ("$" if self.variable and self.variable in text else "")

        def is_plain(letter: str) -> bool:
            return (letter.isprintable() or letter == _NBSP) and letter not in special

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
_BARE = "TRIM(CAST({x} AS TEXT), ' ()%+-.')"
_CLIP_BY_CASES = "CASE WHEN {x} < {low} THEN {low} WHEN {x} > {high} THEN {high} ELSE {x} END"
_MYSQL_TEXT = "CONVERT({x} USING utf8mb4)"

PORTABLE = Dialect(
    name=None,
    number="CAST({x} AS DOUBLE PRECISION)",
    is_number=(
        f"CASE WHEN LOWER(TRIM(CAST({{x}} AS TEXT))) IN ({_MISSING}) THEN FALSE "
        "WHEN {number} = {x} THEN ABS({number}) <= 1e308 END"
    ),
    unreadable=f"CAST({{x}} AS TEXT) = {{name}} OR TRIM({_BARE}, '0123456789') <> {_BARE}",
    text=f"TRIM(CAST({{x}} AS TEXT), ' \t{_NBSP}')",
    code="CASE WHEN TRIM({x}, '-+.') <> '' AND TRIM(LTRIM({x}, '-+'), '0123456789') IN ('', '.') "
    "THEN CAST({x} AS DOUBLE PRECISION) END",
    clip=_CLIP_BY_CASES,
    nests_steps=True,
    # DuckDB turns the query into a join, which changes the order of the rows.
    longest_plain=20_000,
    letter=None,
)
DIALECTS = {
    "postgres": Dialect(
        name="postgres",
        # Text is the one type that booleans, money and numbers can all be cast to.
        number="CASE WHEN {x}::text ~ '[$]' THEN {x}::text::money::numeric WHEN {x}::text ~ '[0-9]' "
        "THEN {x}::text::float8 WHEN {x}::text = 'true' THEN 1 WHEN {x}::text = 'false' THEN 0 END",
        is_number=None,
        text=f"BTRIM(CAST({{x}} AS TEXT), {_PADDING})",
        code=f"CASE WHEN {{x}} ~ {_DIGITS} THEN CAST({{x}} AS DOUBLE PRECISION) END",
        clip_keeps_null=False,
        nests_steps=True,
        fence=" OFFSET 0",
        folding=_TO_LOWER,
        # A name that is no column's stands for the table of that name, so each spelling has an empty one to fall on.
        either_column="(SELECT CASE WHEN pg_typeof({exact}) <> 'record'::regtype THEN {exact}::text "
        "WHEN pg_typeof({folded}) <> 'record'::regtype THEN {folded}::text "
        "ELSE CONCAT({message})::int::text END FROM (SELECT) {exact}, (SELECT) {folded})",
    ),
    "mysql": Dialect(
        name="mysql",
        # Numbers and bits have no character set. An ENUM has one, and would count as its position unless made text.
        number="IF(CHARSET({x}) = 'binary', {x} + 0e0, CONCAT({x}) + 0e0)",
        is_number=f"{_MYSQL_TEXT} REGEXP '^ *[-+]?[0-9]*[.]?[0-9]+[.]?([eE][-+]?[0-9]+)? *$' "
        "OR CHARSET({x}) = 'binary' AND HEX({x}) = HEX({x} | 0)",
        unreadable=f"{_MYSQL_TEXT} REGEXP '[0-9]'",
        text="REGEXP_REPLACE(CASE CAST({x} AS BINARY) WHEN X'00' THEN '0' WHEN X'01' THEN '1' "
        f"ELSE {_MYSQL_TEXT} END, '^[[:space:]]+|[[:space:]]+$', '')",
        exactly=f"CAST({_MYSQL_TEXT} AS BINARY)",
        code=f"CASE WHEN {{x}} REGEXP {_DIGITS} THEN {{x}} + 0e0 END",
        flag="({x})",
        fence=" LIMIT 18446744073709551615",
        letter="_utf8mb4 X'{hex}'",
        joined=", ",
    ),
    "spark": Dialect(
        name="spark",
        number="CAST({x} AS DOUBLE)",
        text=r"BTRIM(CAST({x} AS STRING), ' \t\n\r\u00a0')",
        # A cast alone would take the level 1d for 1. A double of ten million is written 1.0E7.
        code="CASE WHEN {x} RLIKE '^[-+]?[0-9]+([.][0-9]+(E-?[0-9]+)?)?$' THEN TRY_CAST({x} AS DOUBLE) END",
        clip_keeps_null=False,
        let="TRANSFORM(ARRAY({value}), {name} ->\n{body})[0]",
        letter="DECODE(X'{hex}', 'UTF-8')",
        variable="${",
    ),
    "bigquery": Dialect(
        name="bigquery",
        number="CASE CAST({x} AS STRING) WHEN 'true' THEN 1 WHEN 'false' THEN 0 "
        "ELSE CAST(CAST({x} AS STRING) AS FLOAT64) END",
        text="TRIM(CAST({x} AS STRING))",
        code="SAFE_CAST({x} AS FLOAT64)",
        all_but="* EXCEPT ({names})",
    ),
    "snowflake": Dialect(
        name="snowflake",
        number="TO_DOUBLE(TO_VARIANT({x}))",
        text=f"TRIM(CAST({{x}} AS VARCHAR), {_PADDING})",
        code="TRY_CAST({x} AS DOUBLE)",
        all_but="* EXCLUDE ({names})",
        folding=_TO_UPPER,
    ),
    "tsql": Dialect(
        name="tsql",
        number="CAST({x} AS FLOAT)",
        text="TRIM(N' ' + NCHAR(9) + NCHAR(10) + NCHAR(13) + NCHAR(160) FROM CAST({x} AS NVARCHAR(4000)))",
        exactly="{x} COLLATE Latin1_General_BIN2",
        code="TRY_CAST(NULLIF({x}, '') AS FLOAT)",
        flag="CASE SIGN({difference}) WHEN -1 THEN 0 WHEN 0 THEN 1 WHEN 1 THEN 1 END",
        clip=_CLIP_BY_CASES,
        letter="NCHAR({code})",
        joined=" + ",
        variable="$(",
    ),
    "duckdb": Dialect(
        name="duckdb",
        number="CAST({x} AS DOUBLE)",
        text=f"TRIM(CAST({{x}} AS TEXT), {_PADDING})",
        code=f"CASE WHEN {{x}} ~ {_DIGITS} THEN TRY_CAST({{x}} AS DOUBLE) END",
        clip_keeps_null=False,
        # A subquery would become a join, which changes the order of the rows.
        let="[{body}\nFOR {name} IN [{value}]][1]",
    ),
    "sqlite": Dialect(
        name="sqlite",
        number="CAST({x} AS REAL)",
        is_number="{number} = {x} AND ABS({x}) <= 1e308",
        unreadable="{x} GLOB '*[0-9]*'",
        text="TRIM({x}, CHAR(32, 9, 10, 13, 160))",
        code="CASE WHEN CAST({x} AS REAL) = {x} THEN CAST({x} AS REAL) END",
        clip="MIN(MAX({x}, {low}), {high})",
        nests_steps=True,
        fence=" LIMIT -1 OFFSET 0",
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
