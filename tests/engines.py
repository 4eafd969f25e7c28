"""Fixtures that run a test over arrays and every engine.

A test file imports `frame` and `spark`, and sets `pytestmark = ONE_SPARK`.
"""

import os
import shutil
import sys

import duckdb
import narwhals as nw
import polars as pl
import pytest
from conftest import need

import cutwise
from cutwise.data.engine import bins, curve, spilled

ONE_SPARK = pytest.mark.xdist_group("engines")
"""Keeps the tests that use Spark in one worker, which starts Java once."""


@pytest.fixture(scope="module")
def spark(tmp_path_factory):
    need(shutil.which("java"), "Java")
    from pyspark.sql import SparkSession

    os.environ |= {"SPARK_LOCAL_IP": "127.0.0.1", "PYSPARK_PYTHON": sys.executable}
    settings = {
        "spark.driver.host": "127.0.0.1",
        "spark.ui.enabled": "false",
        "spark.ui.showConsoleProgress": "false",
        "spark.sql.shuffle.partitions": "3",
        "spark.sql.adaptive.enabled": "false",
        "spark.sql.warehouse.dir": str(tmp_path_factory.mktemp("warehouse")),
    }
    session = SparkSession.builder.master("local[2]").config(map=settings).getOrCreate()
    yield session
    session.stop()


@pytest.fixture(scope="module", params=["arrays", "polars", "duckdb", "spark"])
def frame(request, tmp_path_factory):
    """Makes columns into the engine's own kind of frame, read from three Parquet files."""

    def make(**columns):
        table, folder = pl.DataFrame(columns), tmp_path_factory.mktemp("parts")
        for part in range(3):
            table[part * len(table) // 3 : (part + 1) * len(table) // 3].write_parquet(folder / f"{part}.parquet")
        if request.param == "spark":
            return request.getfixturevalue("spark").read.parquet(str(folder))
        readers = {"arrays": pl.read_parquet, "polars": pl.scan_parquet, "duckdb": duckdb.connect().read_parquet}
        return readers[request.param](str(folder / "*.parquet"))

    return make


@pytest.fixture
def small_data_acts_large(monkeypatch):
    """Makes a few thousand rows take the paths of a few million."""
    monkeypatch.setattr(curve, "MOST_ROWS_TALLIED_WHOLE", 100)
    monkeypatch.setattr(spilled, "RUN_ROWS", 700)
    monkeypatch.setattr(spilled, "RANGE_ROWS", 400)
    monkeypatch.setattr(spilled, "MARKS_A_RANGE", 16)
    monkeypatch.setattr(spilled, "OUTLINE_STEPS", 400)
    monkeypatch.setattr(bins, "FEW_ROWS", 8)
    monkeypatch.setattr(cutwise.core.curve, "FEW_STEPS", 2000)


def collected(data):
    return nw.from_native(data).lazy().collect(backend="polars").to_native()
