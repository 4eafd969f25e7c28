"""Every kind of rule as SQL on five databases, against the decisions in memory."""

import os
import subprocess
import sys
from functools import cache
from pathlib import Path

import brute
import numpy as np
import polars as pl
import pytest
import sqlglot
from databases import database  # noqa: F401
from engines import ONE_SPARK, spark  # noqa: F401

from cutwise import Cost, CutwiseError, Rule, choose, fit, roc
from cutwise.rule.sql.dialects import DIALECTS

pytestmark = ONE_SPARK
LABELS, RISKS = brute.random_risks(3, 900)
HOSTILE = """a"b'`; DROP TABLE t; --"""
LEVELS = ["Peña", "Pena", "Straße", "ΟΔΟΣ", "a\\b", "ends\\", HOSTILE, "No", "NA", "two words"]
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
    rule = Rule.load(Path(__file__).parent / "fixtures/rule-format-1-model.json")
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
    assert len(score) < (330 if dialect in ("sqlite", "mysql") else 100)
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
    assert database.run(later, rule.sql(database.dialect)) == expected
    if database.dialect in PORTABLE_ON:
        assert database.run(later, rule.sql()) == expected
