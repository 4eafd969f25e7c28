"""Every kind of rule as SQL on five databases, against the decisions in memory."""

import os
import sqlite3
import subprocess
import sys
from contextlib import closing
from functools import cache

import brute
import numpy as np
import polars as pl
import pytest
import sqlglot
from conftest import ROOT
from databases import database  # noqa: F401
from engines import ONE_SPARK, spark  # noqa: F401

from cutwise import Cost, CutwiseError, Rule, choose, fit, read, roc, roc_each
from cutwise.cli import main
from cutwise.core.arithmetic import MOST_BRACKETS
from cutwise.rule.sql.dialects import DIALECTS

pytestmark = ONE_SPARK
LABELS, RISKS = brute.random_risks(3, 900)
HOSTILE = """a"b'`; DROP TABLE t; --"""
LEVELS = ["Peña", "Pena", "Straße", "ΟΔΟΣ", "a\\b", "ends\\", HOSTILE, "No", "NA", "${x} $(y) off"]
PORTABLE_ON = ("sqlite", "duckdb", "postgres")


@cache
def training():
    rng = np.random.default_rng(0)
    kinds = (rng.integers(5, size=900) + 5 * LABELS * rng.integers(2, size=900)) % 10
    return pl.DataFrame(
        {
            "y": LABELS,
            HOSTILE: np.where(rng.random(900) < 0.1 + 0.1 * LABELS, np.nan, RISKS),
            "kind.é": [None if rng.random() < 0.1 else LEVELS[each] for each in kinds],
            "branch": np.array(["01", "02", "1.5", "1000"])[(rng.integers(3, size=900) + LABELS) % 4],
            "paper": rng.random(900) < 0.3 + 0.3 * LABELS,
        }
    )


@cache
def model(**options):
    return Rule.of(choose(fit(training(), "y", categories=["branch"], **options)))


def decided(rule, frame):
    return [each if each is None else int(each) for each in rule.decide(frame, force=True).flagged]


def assert_alike(database, rule, frame, expected=None):
    if not database.holds_nan:
        floats = pl.selectors.float()
        frame = frame.with_columns(pl.when(floats.is_finite()).then(floats))
    expected = expected or decided(rule, frame)
    assert decided(rule, frame) == expected
    assert database.run(frame, rule.sql(database.dialect)) == expected
    if database.dialect in PORTABLE_ON:
        assert database.run(frame, rule.sql()) == expected
    else:
        assert_right_or_an_error(database, frame, rule.sql(), expected)


def dialects_of(database):
    return [database.dialect, None] if database.dialect in PORTABLE_ON else [database.dialect]


def selected(database, query):
    """The last column of a query's result."""
    return [row[-1] for row in database.execute(query)[1]]


def assert_right_or_an_error(database, frame, expression, expected):
    try:
        found = database.run(frame, expression)
    except database.errors:
        return
    assert found == expected


@pytest.mark.parametrize("lower", [False, True])
def test_a_score_rule(database, lower):
    cutoff = 0.1 + 0.2
    rule = Rule.of(
        choose(roc("y", HOSTILE, data={"y": LABELS, HOSTILE: RISKS}, lower_is_positive=lower), cutoff=cutoff)
    )
    frame = pl.DataFrame({HOSTILE: [0.3, cutoff, np.nextafter(cutoff, 1), None, np.nan, np.inf]})
    assert_alike(database, rule, frame, [*([1, 1, 0] if lower else [0, 1, 1]), None, None, None])


@pytest.mark.parametrize(("cutoff", "lower"), [(0.53, False), (0.3, True)])
def test_a_float32_score_counts_as_its_decimal(database, cutoff, lower):
    rule = Rule.of(choose(roc(LABELS, RISKS, lower_is_positive=lower), cutoff=cutoff))
    frame = pl.DataFrame({"score": [cutoff - 1e-6, cutoff, cutoff + 1e-6]}, {"score": pl.Float32})
    assert_alike(database, rule, frame, [1, 1, 0] if lower else [0, 1, 1])


def test_a_rule_that_flags_nobody(database):
    rule = Rule.of(choose(roc([1, 0, 0], [1, 2, 3]), Cost(fp=9, fn=1)))
    assert_alike(database, rule, pl.DataFrame({"score": [1e300, None]}), [0, None])


@pytest.mark.parametrize("options", [{}, {"curved": True}, {"select": True}], ids=str)
def test_a_model(database, options):
    kinds = ["new", "", " PEÑA\t", "false", "null", "pena\N{NO-BREAK SPACE}", "STRASSE", "Peña "]
    codes = ["1", "2.00", "1,5", "1,000", "001", "7", "x", None]
    later = training().with_columns(
        pl.Series("kind.é", (kinds * 40) + training()["kind.é"][320:].to_list()),
        pl.Series("branch", training()["branch"][:580].to_list() + (codes * 40)),
        pl.col(HOSTILE).fill_nan(pl.Series([None, np.nan, np.inf] * 300)),
    )
    assert set(decided(model(**options), later)) == {0, 1}
    assert_alike(database, model(**options), later)


def test_codes_that_the_database_holds_as_numbers(database):
    assert_alike(database, model(), training().with_columns(pl.col("branch").cast(pl.Float64)))


def test_a_rule_of_format_1(database):
    rule = Rule.load(ROOT / "tests/fixtures/rule-format-1-model.json")
    frame = pl.DataFrame({"tenure": [10, 10, 10, None], "contract": ["monthly", "One year", "weekly", "monthly"]})
    assert_alike(database, rule, frame, [1, 0, None, None])


def test_numbers_stored_as_text_are_right_or_an_error(database):
    rule = Rule.of(choose(roc(LABELS, RISKS), cutoff=0.5))
    plain = pl.DataFrame({"score": ["0.70", "1e-3", " ", "NA", None]})
    if database.dialect in ("sqlite", "duckdb"):
        assert database.run(plain, rule.sql()) == [1, 0, None, None, None]
    for frame in (plain, *(pl.DataFrame({"score": [each, "0.25"]}) for each in ("$1,803.90", "70%", "0,7 €"))):
        for dialect in (None, database.dialect):
            expected = decided(rule, frame) if frame is plain or "," not in frame[0, 0][:2] else [1, 0]
            assert_right_or_an_error(database, frame, rule.sql(dialect), expected)


@pytest.mark.parametrize("column", [HOSTILE, "branch"])
def test_a_misspelt_column_is_an_error(database, column):
    frame = training().fill_nan(None).rename({column: "other"})
    for dialect in (None, database.dialect):
        with pytest.raises(database.errors):
            database.run(frame, model().sql(dialect))


def test_a_level_with_a_control_code_is_matched_but_not_printed(database):
    frame = pl.DataFrame({"y": LABELS, "note": np.where(LABELS ^ (np.arange(900) % 4 == 0), "red\x1b[31m", "plain")})
    rule = Rule.of(choose(fit(frame, "y")))
    assert "\x1b" not in rule.sql(database.dialect)
    assert database.run(frame, rule.sql(database.dialect)) == decided(rule, frame)
    with pytest.raises(CutwiseError, match="dialect="):
        rule.sql()


@pytest.mark.parametrize("dialect", DIALECTS)
def test_every_dialect_parses_and_can_be_read(dialect):
    score = Rule.of(choose(roc(LABELS, RISKS), cutoff=0.25)).sql(dialect)
    assert "\n" not in score
    assert len(score) < {"sqlite": 330, "mysql": 450}.get(dialect, 100)
    numbers = Rule.of(choose(fit({"y": LABELS, "a": RISKS, "b": np.roll(RISKS, 1)}, "y"))).sql(dialect)
    assert len(numbers.splitlines()) <= 4
    for expression in (score, numbers, model().sql(dialect), model(curved=True).sql(dialect)):
        assert isinstance(sqlglot.parse_one(f"SELECT {expression} FROM t", read=dialect), sqlglot.exp.Select)


def test_the_command_writes_utf_8_to_any_pipe(tmp_path):
    model().save(tmp_path / "rule.json")
    command = [sys.executable, "-m", "cutwise", "sql", tmp_path / "rule.json", "--dialect", "postgres"]
    printed = subprocess.run(command, capture_output=True, check=True, env=os.environ | {"PYTHONIOENCODING": "ascii"})
    assert printed.stdout.decode() == model().sql("postgres") + "\n"
    assert "ΟΔΟΣ" in printed.stdout.decode()


@cache
def priced():
    rng = np.random.default_rng(1)
    return (
        training()
        .drop(HOSTILE)
        .with_columns(**{"s": RISKS, "the fee": rng.integers(0, 200, 900), "parts": rng.integers(1, 9, 900)})
    )


@pytest.mark.parametrize("is_model", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {"goal": Cost(fp="5 + 20 / parts", fn="`the fee` / 3"), "per": "kind.é", "at_most": {"flagged": 200}},
        {"goal": Cost(fp=10, fn="the fee", review=4)},
        {"rule_out": {"sensitivity": 0.9}, "rule_in": {"specificity": 0.9}},
        {"per": "branch", "equal": "flag_rate"},
    ],
    ids=["gain", "gain and reviews", "zones", "segments"],
)
def test_a_policy(database, options, is_model):
    curve = fit(priced(), "y", features=["s"]) if is_model else roc("y", "s", data=priced())
    rule = choose(curve, data=priced(), **options).rule
    later = priced().with_columns(
        priced()["s"].scatter(0, None), priced()["the fee"].scatter(1, None), priced()["parts"].scatter(2, 0)
    )
    found = rule.decide(later)
    expected = found.decision.tolist() if rule.terms.policy.reviews else decided(rule, later)
    assert len(set(expected) - {None}) == 2 + rule.terms.policy.reviews
    for dialect in dialects_of(database):
        assert database.run(later, rule.sql(dialect)) == expected
        assert selected(database, rule.sql(dialect, table="t")) == expected


@pytest.mark.parametrize("kind", ["score", "model", "zones by segment", "amounts within limits"])
def test_codes_for_a_missing_value(database, kind):
    rng = np.random.default_rng(5)
    columns = {"s": RISKS, "amount": rng.lognormal(3 + LABELS / 2, 0.6).round()}
    frame = pl.DataFrame({name: np.where(rng.random(900) < 0.05, -999, each) for name, each in columns.items()})
    frame = frame.with_columns(y=LABELS, shop=rng.choice(["a", "b"], 900))
    curve = fit(frame, "y", missing=[-999]) if kind == "model" else roc("y", "s", data=frame, missing=[-999])
    options = {
        "zones by segment": {"goal": Cost(fp=5, fn=9, review=1), "per": "shop"},
        "amounts within limits": {"goal": Cost(fp=30, fn="amount", review=6), "at_least": {"precision": 0.8}},
    }
    rule = choose(curve, data=frame, **options.get(kind, {})).rule
    expected = rule.decide(frame).decision.tolist() if kind in options else decided(rule, frame)
    assert expected.count(None) == (0 if kind == "model" else (frame["s"] == -999).sum())
    for dialect in dialects_of(database):
        assert database.run(frame, rule.sql(dialect)) == expected


@cache
def large():
    """Twelve curves and three categories, with amounts, reviews and an offset for each region."""
    rng = np.random.default_rng(2)
    numbers = {f"Measure_{place}": rng.normal(size=3000).round(3) for place in range(12)}
    kinds = {name: rng.choice(["North", "East", "South", "West"], 3000) for name in ("Region", "Plan", "Channel")}
    log_odds = sum(np.sin(2 * each) for each in numbers.values()) + (kinds["Region"] == "East")
    frame = pl.DataFrame(numbers | kinds).with_columns(
        y=rng.random(3000) < 1 / (1 + np.exp(-log_odds)), Amount=rng.integers(200, size=3000)
    )
    curve = fit(frame, "y", curved=True)
    rule = choose(curve, Cost(fp="10 + Amount / 9", fn="Amount", review=4), per="Region", data=frame).rule
    return rule, frame[:500]


def test_a_large_rule_is_worked_out_once(database):
    rule, frame = large()
    expected = rule.decide(frame).decision.tolist()
    assert set(expected) == {"yes", "review", "no"}
    for dialect in dialects_of(database):
        assert database.run(frame, rule.sql(dialect)) == expected
    query = rule.sql(database.dialect, table="t")
    assert selected(database, query) == expected
    assert query.count(repr(rule.terms.scorer.intercept)) == 1
    assert len(query) < 30_000
    if database.dialect != "mysql":
        assert len(rule.sql(database.dialect)) < 30_000
        assert [name for name in database.execute(query)[0] if name != "row_number"] == [*frame.columns, "decision"]


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_select_parses_in_every_dialect(dialect):
    query = sqlglot.parse_one(large()[0].sql(dialect, table=f"SALES.{HOSTILE}"), read=dialect)
    assert [table.name for table in query.find_all(sqlglot.exp.Table) if table.db] == [HOSTILE]


def test_a_select_for_many_labels(database):
    frame = pl.DataFrame({"p_a": RISKS, "p_b": 1 - RISKS})
    rules = choose(roc_each({"a": LABELS, "b": ~LABELS}, {"a": RISKS, "b": 1 - RISKS})).rule
    frame.columns = rules.inputs
    database.run(frame, "1")
    names, rows = database.execute(rules.sql(database.dialect, table="t"))
    assert names[-2:] == ["flagged_a", "flagged_b"]
    assert [tuple(row[-2:]) for row in rows] == rules.apply(frame).select(names[-2:]).rows()


def test_a_column_may_have_the_name_of_a_working_value(database):
    frame = pl.DataFrame({"y": LABELS, "cutwise_1": RISKS, "cutwise_2": np.arange(900) % 50})
    rule = choose(fit(frame, "y", curved=True), Cost(fp=10, fn="cutwise_2", review=4), data=frame).rule
    expected = rule.decide(frame).decision.tolist()
    assert database.run(frame, rule.sql(database.dialect)) == expected
    assert selected(database, rule.sql(database.dialect, table="t")) == expected


TRUTHS = ["FALSE", "TRUE"]
BITS = ["0", "1"]
WHOLE = [str(each) for each in range(-3, 17)]
FRACTIONS = [f"{each * 0.53:.2f}" for each in range(-3, 17)]
WORDS = ["'north'", "'Peña'", "'two words'"]
DAYS = ["DATE '2024-01-31'", "DATE '2024-02-29'"]
COMMON_TYPES = {
    "BOOLEAN": TRUTHS,
    "SMALLINT": BITS,
    "INTEGER": WHOLE,
    "BIGINT": [f"{each}000000001" for each in WHOLE],
    "DECIMAL(8, 2)": FRACTIONS,
    "FLOAT": FRACTIONS,
    "VARCHAR(20)": WORDS,
    "CHAR(20)": WORDS,
}
OWN_TYPES = {
    "postgres": {
        "REAL": FRACTIONS,
        "MONEY": [f"{each}00.25" for each in WHOLE],
        "BIT(1)": ["B'0'", "B'1'"],
        "TEXT": [*(f"'{each}'" for each in FRACTIONS), "' '", "'NA'"],
        "DATE": DAYS,
    },
    "mysql": {
        "DOUBLE": FRACTIONS,
        "BIT(1)": BITS,
        "BIT(8)": WHOLE[3:],
        "INT UNSIGNED": WHOLE[3:],
        "ENUM('10', '20', '40')": ["'10'", "'20'", "'40'"],
        "ENUM('north', 'Peña', 'two words')": WORDS,
        "TEXT": [*(f"'{each}'" for each in FRACTIONS), "' '", "'NA'"],
        "DATE": DAYS,
    },
    "sqlite": {"TEXT": [*(f"'{each}'" for each in FRACTIONS), "' '", "'NA'"]},
    "duckdb": {"DOUBLE": FRACTIONS, "HUGEINT": WHOLE, "ENUM('north', 'Peña', 'two words')": WORDS, "DATE": DAYS},
    "spark": {"DOUBLE": FRACTIONS, "DATE": DAYS},
}


def create(database, kind, values, names=("Outcome", "Value")):
    """The table Customers, in which the outcome is likelier for the later values, and the value is sometimes NULL."""
    rng = np.random.default_rng(0)
    places = rng.integers(len(values), size=200)
    outcomes = rng.random(200) < 0.1 + 0.8 * (places >= len(values) / 2)
    cells = ["NULL" if row % 20 == 0 else values[place] for row, place in enumerate(places)]
    rows = ", ".join(f"({outcome:d}, {cell})" for outcome, cell in zip(outcomes.tolist(), cells, strict=True))
    database.execute("DROP TABLE IF EXISTS Customers")
    database.execute(f"CREATE TABLE Customers ({names[0]} INTEGER, {names[1]} {kind})")
    database.execute(f"INSERT INTO Customers VALUES {rows}")


def test_a_rule_fitted_on_an_export_decides_alike_on_the_table(database, tmp_path, subtests):
    for kind, values in (COMMON_TYPES | OWN_TYPES[database.dialect]).items():
        with subtests.test(kind=kind):
            create(database, kind, values)
            (tmp_path / "export.csv").write_bytes(database.export("Customers"))
            export = read(tmp_path / "export.csv")
            label, name = export.names
            curves = [fit(export, label, features=[name], curved=curved) for curved in (False, True)]
            if len(values) <= 3:
                curves.append(fit(export, label, categories=[name]))
            if export.numeric_share(name) == 1 and kind not in ("MONEY", "TEXT"):
                curves.append(roc(label, name, data=export, missing="drop"))
            for curve in curves:
                rule = choose(curve, "youden").rule
                expected = decided(rule, export)
                assert {0, 1} <= set(expected)
                assert selected(database, rule.sql(database.dialect, table="Customers")) == expected


@pytest.mark.parametrize("answers", [(False, True), (0, 1), ("f", "t"), ("No", "Yes")], ids=str)
def test_a_boolean_column_stands_for_any_two_answers(database, answers):
    is_member = LABELS ^ (np.arange(900) % 4 == 0)
    frame = pl.DataFrame({"y": LABELS, "member": np.array(answers)[is_member.astype(int)]})
    curves = [fit(frame, "y"), *([roc("y", "member", data=frame)] if answers[0] == 0 else [])]
    booleans = pl.DataFrame({"member": is_member})
    for curve in curves:
        rule = choose(curve, "youden").rule
        assert decided(rule, booleans) == database.run(booleans, rule.sql(database.dialect)) == is_member.tolist()
        if database.dialect == "mysql":
            database.execute("ALTER TABLE t MODIFY member BIT(1)")
            assert selected(database, rule.sql("mysql", table="t")) == is_member.tolist()


def test_only_a_boolean_takes_a_letter_for_its_word():
    def decisions(levels, later):
        frame = pl.DataFrame({"y": LABELS, "x": np.array(levels)[LABELS.astype(int)]})
        return choose(fit(frame, "y")).rule.terms.scorer.features[0].levels_of(later)

    assert decisions(["false", "true"], ["f", "t", "x"]) == ["false", "true", None]
    assert decisions(["F", "M"], ["false", "0"]) == [None, None]


def test_a_level_that_only_looks_like_a_code(database):
    assert_alike(database, model(), training().with_columns(branch=pl.Series(["1d", "2f", "1_000"] * 300)))


@pytest.mark.parametrize("is_quoted", [False, True])
@pytest.mark.parametrize("values", [FRACTIONS, WORDS], ids=["number", "category"])
def test_names_match_a_table_that_was_created_with_or_without_quotes(database, values, is_quoted, tmp_path):
    quote = ("`" if database.dialect in ("mysql", "spark") else '"') * is_quoted
    create(database, "VARCHAR(20)" if values is WORDS else "FLOAT", values, ("y", f"{quote}Age{quote}"))
    (tmp_path / "export.csv").write_bytes(b"y,Age\n" + database.export("Customers").partition(b"\n")[2])
    export = read(tmp_path / "export.csv")
    for curve in [fit(export, "y"), *([] if values is WORDS else [roc("y", "Age", data=export, missing="drop")])]:
        rule = choose(curve).rule
        for quoted in (None, is_quoted):
            expression = rule.sql(database.dialect, quoted=quoted)
            assert selected(database, f"SELECT {expression} FROM Customers") == decided(rule, export)
        with pytest.raises(database.errors, match="Age"):
            database.run(pl.DataFrame({"other": [1]}), rule.sql(database.dialect))


def test_of_two_names_that_differ_in_case_postgres_takes_the_exact_one(database):
    if database.dialect == "postgres":
        rule = choose(roc("y", "Risk", data={"y": LABELS, "Risk": RISKS}), cutoff=0.5).rule
        frame = pl.DataFrame({"risk": [0.9, 0.1, 0.9], "Risk": [0.1, 0.9, None]})
        assert database.run(frame, rule.sql("postgres")) == [0, 1, None]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        (["--dialect", "snowflake", "--table", 'Sales."New leads"'], ['ABS("RISK")', 'FROM "SALES"."New leads"']),
        (["--dialect", "snowflake", "--quoted"], ['ABS("Risk")']),
        (["--dialect", "postgres", "--unquoted", "--table", '"A.b"."C""d"'], ['ABS("risk")', 'FROM "A.b"."C""d"']),
    ],
)
def test_the_command_names_tables_and_columns(options, expected, tmp_path, capsys):
    choose(roc("y", "Risk", data={"y": LABELS, "Risk": RISKS})).rule.save(tmp_path / "rule.json")
    assert main(["sql", str(tmp_path / "rule.json"), *options]) == 0
    printed = capsys.readouterr().out
    assert all(each in printed for each in expected)


def test_names_that_cannot_be_written():
    rule = choose(roc(LABELS, RISKS)).rule
    with pytest.raises(CutwiseError, match="for a variable"):
        rule.reading("${x}").sql("spark")
    for table in ("", "sales..leads", "leads."):
        with pytest.raises(CutwiseError, match="not the name of a table"):
            rule.sql(table=table)


def nested(form, depth):
    return form.format(nested(form, depth - 1)) if depth else "parts + parts / parts"


@pytest.mark.parametrize(
    "amount",
    [
        *(nested(form, MOST_BRACKETS) for form in ("parts-parts/-({})", "2-parts*({})", "({})/parts+1")),
        "+".join(["s"] * 150),
        "s" + "-1" * 149,
        "-" * 200 + "s",
        "parts*1e120",
    ],
    ids=lambda each: each[:20],
)
def test_an_amount_that_is_accepted_loads_and_runs_in_sqlite(amount, tmp_path):
    frame = priced().select("y", "s", "parts", "branch")
    goal = Cost(tp=amount, fp=amount, fn=1, review=amount)
    choose(roc("y", "s", data=frame), goal, per="branch", data=frame).rule.save(tmp_path / "rule.json")
    rule = Rule.load(tmp_path / "rule.json")
    with closing(sqlite3.connect(":memory:")) as connection:
        frame.to_pandas().to_sql("t", connection)
        for dialect in (None, "sqlite"):
            found = connection.execute(f"SELECT {rule.sql(dialect)} FROM t").fetchall()
            assert [row[0] for row in found] == rule.decide(frame).decision.tolist()


@pytest.mark.parametrize(
    "amount",
    ["parts*1e300", "parts/1e-300", "1/(parts*1e-99*1e-99)", "*".join(["parts"] * 50), 1e300, nested("s/({})", 7)],
    ids=lambda each: str(each)[:20],
)
def test_an_amount_that_a_rule_could_not_hold_is_refused(amount):
    with pytest.raises(CutwiseError, match="in a column of the table"):
        _ = choose(roc("y", "s", data=priced()), Cost(fp=1, fn=amount), data=priced()).rule
