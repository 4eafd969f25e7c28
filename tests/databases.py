"""Real databases to run a rule's SQL on. PostgreSQL and MariaDB are started here, on loopback."""

import csv
import io
import os
import shutil
import socket
import sqlite3
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager
from dataclasses import dataclass
from pathlib import Path

import duckdb
import polars as pl
import pytest
from conftest import need

TYPES = {pl.Float64: "DOUBLE PRECISION", pl.Int64: "BIGINT", pl.String: "VARCHAR(200)", pl.Boolean: "BOOLEAN"}


@dataclass
class Database:
    """`run(frame, expression)` gives the expression's value for each row of a Polars frame, which becomes the table t.

    `execute(statement)` gives the names and the rows of its result. `export(table)` gives the table as CSV, in the way
    of the database's own tools.
    """

    dialect: str
    run: object
    errors: tuple
    execute: object
    holds_nan: bool = True
    own_export: object = None

    def export(self, table):
        if self.own_export:
            return self.own_export(table)
        names, rows = self.execute(f"SELECT * FROM {table}")
        text = io.StringIO()
        csv.writer(text).writerows([names, *([shown(cell) for cell in row] for row in rows)])
        return text.getvalue().encode()


def shown(cell):
    """MySQL's driver gives a BIT as bytes, and its graphical clients show the number."""
    return int.from_bytes(cell) if isinstance(cell, bytes) else cell


def executing(connection):
    def execute(statement):
        with closing(connection.cursor()) as cursor:
            cursor.execute(statement)
            return cursor.description and ([each[0] for each in cursor.description], cursor.fetchall())

    return execute


def through(connection, mark, quote, float32):
    """The way to run an expression through a DB-API connection."""

    def run(frame, expression):
        frame = frame.with_row_index("row_number").cast({"row_number": pl.Int64})
        types = TYPES | {pl.Float32: float32}
        names = [quote + name.replace(quote, quote * 2) + quote for name in frame.columns]
        columns = ", ".join(f"{name} {types[kind]}" for name, kind in zip(names, frame.dtypes, strict=True))
        with closing(connection.cursor()) as cursor:
            cursor.execute("DROP TABLE IF EXISTS t")
            cursor.execute(f"CREATE TABLE t ({columns})")
            cursor.executemany(f"INSERT INTO t VALUES ({', '.join([mark] * frame.width)})", frame.rows())
            cursor.execute(f"SELECT {expression} FROM t ORDER BY {names[0]}")
            return [row[0] for row in cursor.fetchall()]

    return run


@contextmanager
def server(user, prepare, start, connect):
    """A connection to a new server. Neither runs as root, so root hands it to the package's own user."""
    options = {"user": user} if os.geteuid() == 0 else {}
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    with tempfile.TemporaryDirectory() as folder:
        if options:
            shutil.chown(folder, user)
        options |= {"cwd": folder, "stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        subprocess.run(prepare(folder), check=True, **options)
        with subprocess.Popen(start(folder, port), **options) as process:
            try:
                with closing(when_ready(lambda: connect(port), process)) as connection:
                    yield connection
            finally:
                process.terminate()


def when_ready(connect, process):
    for _ in range(300):
        try:
            return connect()
        except Exception:
            assert process.poll() is None, "The server has stopped."
            time.sleep(0.1)
    return connect()


@contextmanager
def postgres():
    import psycopg

    programs = sorted(Path("/usr/lib/postgresql").glob("*/bin/initdb")) or [Path(shutil.which("initdb") or "absent")]
    need(programs[-1].exists(), "PostgreSQL")
    folder = programs[-1].parent
    with server(
        "postgres",
        lambda home: [folder / "initdb", "-D", f"{home}/data", "-U", "test", "-A", "trust", "--locale=C.UTF-8", "-N"],
        lambda home, port: [
            folder / "postgres",
            "-D",
            f"{home}/data",
            "-F",
            "-h",
            "127.0.0.1",
            "-p",
            str(port),
            "-k",
            home,
        ],
        lambda port: psycopg.connect(host="127.0.0.1", port=port, user="test", dbname="postgres", autocommit=True),
    ) as connection:

        def export(table):
            with connection.cursor().copy(f"COPY {table} TO STDOUT (FORMAT CSV, HEADER)") as copy:
                return b"".join(copy)

        run = through(connection, "%s", '"', "REAL")
        yield Database("postgres", run, (psycopg.Error,), executing(connection), own_export=export)


@contextmanager
def mariadb():
    import pymysql

    daemon = shutil.which("mariadbd", path=os.pathsep.join([os.environ["PATH"], "/usr/sbin"]))
    need(daemon, "MariaDB")
    with server(
        "mysql",
        lambda home: ["mariadb-install-db", "--no-defaults", f"--datadir={home}/data", "--skip-test-db"],
        lambda home, port: [
            *(daemon, "--no-defaults", f"--datadir={home}/data", f"--socket={home}/socket", "--skip-grant-tables"),
            *("--bind-address=127.0.0.1", f"--port={port}", "--innodb-flush-log-at-trx-commit=0"),
        ],
        lambda port: pymysql.connect(host="127.0.0.1", port=port, user="root", charset="utf8mb4", autocommit=True),
    ) as connection:
        connection.query("CREATE DATABASE rules CHARACTER SET utf8mb4")
        connection.select_db("rules")
        run = through(connection, "%s", "`", "FLOAT")
        yield Database("mysql", run, (pymysql.Error,), executing(connection), holds_nan=False)


@contextmanager
def sqlite():
    with closing(sqlite3.connect(":memory:")) as connection:
        yield Database("sqlite", through(connection, "?", '"', "REAL"), (sqlite3.Error,), executing(connection))


@contextmanager
def duck():
    with duckdb.connect() as connection:

        def run(frame, expression):
            return [row[0] for row in connection.register("t", frame).sql(f"SELECT {expression} FROM t").fetchall()]

        def execute(statement):
            result = connection.execute(statement)
            return [each[0] for each in result.description], result.fetchall()

        def export(table):
            with tempfile.TemporaryDirectory() as folder:
                connection.table(table).write_csv(path := f"{folder}/rows.csv")
                return Path(path).read_bytes()

        yield Database("duckdb", run, (duckdb.Error,), execute, own_export=export)


@contextmanager
def on_spark(session):
    from pyspark.errors import PySparkException

    def run(frame, expression):
        with tempfile.TemporaryDirectory() as folder:
            frame.write_parquet(path := f"{folder}/rows.parquet")
            session.read.parquet(path).localCheckpoint().createOrReplaceTempView("t")
        return [row[0] for row in session.sql(f"SELECT {expression} FROM t").collect()]

    def execute(statement):
        result = session.sql(statement)
        return result.columns, result.collect()

    yield Database("spark", run, (PySparkException,), execute)


@pytest.fixture(scope="module", params=["sqlite", "duckdb", "postgres", "mariadb", "spark"])
def database(request):
    others = {"sqlite": sqlite, "duckdb": duck, "postgres": postgres, "mariadb": mariadb}
    with on_spark(request.getfixturevalue("spark")) if request.param == "spark" else others[request.param]() as found:
        yield found
