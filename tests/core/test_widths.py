"""Scores stored as float32, float16 or bfloat16.

Neither torch nor ml_dtypes is installed for the tests, so small classes stand in for their bfloat16 arrays.
"""

from fractions import Fraction

import brute
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

from cutwise import choose, roc, roc_by
from cutwise.core.widths import rounded_to

DECIMALS = np.arange(1, 100) / 100
LABELS = np.random.default_rng(0).random(99) < DECIMALS


def bfloat16(value):
    """The nearest number with 8 significant bits, ties to even."""
    unit = Fraction(2) ** (int(np.frexp(value)[1]) - 8)
    return float(round(Fraction(float(value)) / unit) * unit)


class Bfloat16Array:
    """As an array of ml_dtypes or JAX: NumPy takes it as numbers only when it asks for a float type."""

    dtype = "bfloat16"

    def __init__(self, values):
        self.values = np.array([bfloat16(each) for each in values], np.float32)

    def __len__(self):
        return len(self.values)

    def __array__(self, dtype=None, copy=None):
        return (
            (self.values.view(np.uint32) >> 16).astype(np.uint16).view("V2")
            if dtype is None
            else self.values.astype(dtype)
        )


class Bfloat16Tensor(Bfloat16Array):
    """As a torch tensor, which NumPy cannot take until it is widened."""

    dtype = "torch.bfloat16"

    def __array__(self, dtype=None, copy=None):
        raise TypeError("Got unsupported ScalarType BFloat16")

    def detach(self):
        return self

    def cpu(self):
        return self

    def float(self):
        return self.values


NARROW = {
    "float32": lambda values: values.astype(np.float32),
    "float16": lambda values: values.astype(np.float16),
    "masked": lambda values: np.ma.array(values, np.float32),
    "pandas": lambda values: pd.Series(values, dtype="Float32"),
    "polars": lambda values: pl.Series(values).cast(pl.Float16),
    "arrow": lambda values: pa.array(values.astype(np.float32)),
    "bfloat16 array": Bfloat16Array,
    "bfloat16 tensor": Bfloat16Tensor,
}


@pytest.mark.parametrize("lower", [False, True])
@pytest.mark.parametrize("kind", NARROW)
def test_a_given_cutoff_counts_the_rows_stored_at_it(kind, lower):
    scores = NARROW[kind](DECIMALS)
    whole = roc(LABELS, scores, lower_is_positive=lower)
    segment = roc_by(LABELS, scores, ["a"] * 99, weights=np.ones(99), lower_is_positive=lower)["a"]
    for cutoff, at in [*whole.table(step=0.01), *segment.table(DECIMALS)]:
        assert at.counts == brute.counts_at(LABELS, DECIMALS, cutoff, lower=lower)


@pytest.mark.parametrize("kind", ["Float32", "Float16"])
def test_polars_keeps_the_width_beside_nulls_and_in_its_engine(kind):
    table = pl.DataFrame({"y": [0, 1, 1], "s": pl.Series([0.1, 0.53, None]).cast(getattr(pl, kind))})
    for data in (table, table.lazy(), table.to_arrow(), table.to_pandas(use_pyarrow_extension_array=True)):
        assert roc("y", "s", data=data, missing="drop").at(0.53).counts == (1, 0, 0, 1)


@pytest.mark.parametrize("kind", NARROW)
def test_the_highest_score_is_not_outside_the_scores(kind):
    curve = roc([0, 0, 1], NARROW[kind](np.array([0.1, 0.2, 0.53])))
    assert curve.score_range == (0.1, 0.53)
    assert not choose(curve, cutoff=0.53).notes


def test_small_integers_beside_nulls_are_not_narrow_floats():
    scores = pl.Series([1, 3, None], dtype=pl.Int8)
    assert roc([0, 1, 1], scores, missing="drop").at(3.000_000_01).flagged == 0


def test_a_cutoff_beyond_the_width_flags_nobody_or_everybody():
    table = roc([0, 1], np.array([1, 2], np.float16)).table([1e300, -1e300])
    assert table.confusion.tp.tolist() == [0, 1]


@pytest.mark.parametrize("lower", [False, True])
def test_every_cutoff_shown_gives_its_split_in_bfloat16(lower):
    rng = np.random.default_rng(0)
    scores = Bfloat16Tensor(rng.normal(size=3000) * 10.0 ** rng.integers(-2, 3, 3000))
    labels = rng.random(3000) < 0.5
    for cutoff, at in roc(labels, scores, lower_is_positive=lower).table("all"):
        for typed in (cutoff, cutoff and bfloat16(cutoff)):
            assert at.counts == brute.counts_at(labels, scores.values.astype(np.float64), typed, lower=lower)


def test_rounding_to_bfloat16_goes_to_the_nearest_and_ties_to_even():
    values = np.append(np.random.default_rng(0).normal(size=500), np.arange(250, 520)).astype(np.float32)
    assert rounded_to("bfloat16", values).tolist() == [bfloat16(each) for each in values]
