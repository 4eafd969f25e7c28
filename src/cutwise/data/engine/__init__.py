"""Curves of lazy frames of DuckDB, Polars or Spark."""

from cutwise.data.engine.making import engine_curve, engine_curves_by
from cutwise.data.engine.rows import has_many_numbers

__all__ = ["engine_curve", "engine_curves_by", "has_many_numbers"]
