"""Curves of rows that stay in DuckDB, Polars or Spark. Only aggregates come back."""

from cutwise.data.engine.curve import engine_curve, engine_curves_by

__all__ = ["engine_curve", "engine_curves_by"]
