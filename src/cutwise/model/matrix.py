"""The design matrix: a column for the intercept, then one for each term."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, combinations, pairwise
from typing import Any

import numpy as np

from cutwise.core.arrays import Array, Bools, Floats, Ints

BLOCK_ROWS = 4096


@dataclass(frozen=True, eq=False)
class Indicators:
    """`count` columns, of which each row has a 1 in the column `codes`, or in none where that is -1."""

    codes: Ints
    count: int

    def only(self, columns: Bools) -> "Indicators":
        places = np.append(np.where(columns, np.cumsum(columns) - 1, -1), -1)
        return Indicators(places[self.codes], int(columns.sum()))

    def products(self, other: "Indicators", amounts: Floats) -> Floats:
        """The rows' total amount in each cell of the two categories' cross-table."""
        shape = self.count + 1, other.count + 1
        cells = self.codes * shape[1] + other.codes + (shape[1] + 1)
        return np.bincount(cells, amounts, shape[0] * shape[1]).reshape(shape)[1:, 1:]


@dataclass(frozen=True, eq=False)
class Matrix:
    """The columns that are `is_sparse`, the indicators of many levels, are held apart from the others."""

    dense: Floats
    categories: Sequence[Indicators]
    is_sparse: Bools

    @classmethod
    def of(cls, rows: int, is_sparse: Bools, parts: Iterable[Array | Indicators]) -> "Matrix":
        """The intercept's column, then `parts`: each a dense column, or the sparse columns of one category."""
        dense, categories = np.empty((rows, np.count_nonzero(~is_sparse)), order="F"), []
        free = iter(dense.T)
        for part in chain([np.ones(rows)], parts):
            if isinstance(part, Indicators):
                categories.append(part)
            else:
                next(free)[:] = part
        return cls(dense, categories, is_sparse)

    def __len__(self) -> int:
        return len(self.dense)

    @cached_property
    def _starts(self) -> Ints:
        return np.cumsum([0, *(each.count for each in self.categories)])

    @cached_property
    def _sparse(self) -> Any:
        from scipy import sparse

        codes = np.column_stack([each.codes for each in self.categories])
        has_one = codes >= 0
        row_starts = np.append(0, np.cumsum(has_one.sum(axis=1)))
        columns = (codes + self._starts[:-1])[has_one]
        return sparse.csr_array((np.ones(len(columns)), columns, row_starts), shape=(len(codes), self._starts[-1]))

    def only(self, columns: Bools) -> "Matrix":
        if columns.all():
            return self
        kept = np.split(columns[self.is_sparse], self._starts[1:])
        categories = [each.only(own) for each, own in zip(self.categories, kept, strict=False) if own.any()]
        return Matrix(self.dense[:, columns[~self.is_sparse]], categories, self.is_sparse[columns])

    def times(self, coefficients: Floats) -> Floats:
        """Each row's log odds."""
        product = self.dense @ coefficients[~self.is_sparse]
        return product + self._sparse @ coefficients[self.is_sparse] if self.categories else product

    def sums(self, amounts: Floats) -> Floats:
        """Each column's sum over the rows, each row counting its amount."""
        sums = np.empty(len(self.is_sparse))
        sums[~self.is_sparse] = amounts @ self.dense
        if self.categories:
            sums[self.is_sparse] = amounts @ self._sparse
        return sums

    @np.errstate(over="ignore", invalid="ignore")
    def products(self, amounts: Floats) -> Floats:
        """The same for the product of each pair of columns. No amount is negative."""
        roots = np.sqrt(amounts)
        of_dense = np.zeros((self.dense.shape[1],) * 2)
        for start in range(0, len(self), BLOCK_ROWS):
            block = self.dense[start : start + BLOCK_ROWS] * roots[start : start + BLOCK_ROWS, None]
            of_dense += block.T @ block
        if not self.categories:
            return of_dense
        between = self._sparse.T @ np.multiply(self.dense, amounts[:, None], order="C")
        of_sparse = np.diag(amounts @ self._sparse)
        spans = [slice(*ends) for ends in pairwise(self._starts)]
        for (first, rows), (second, columns) in combinations(zip(self.categories, spans, strict=True), 2):
            of_sparse[rows, columns] = first.products(second, amounts)
            of_sparse[columns, rows] = of_sparse[rows, columns].T
        return self._assembled(of_dense, between, of_sparse)

    def products_by(self, groups: Ints, amounts: Floats) -> Floats:
        """The products of the columns' `sums` within each group of rows, added over the groups."""
        from scipy import sparse

        summing = sparse.csr_array((amounts, (groups, np.arange(len(self)))))
        of_dense = summing @ self.dense
        if not self.categories:
            return np.asarray(of_dense.T @ of_dense)
        of_sparse = summing @ self._sparse
        return self._assembled(of_dense.T @ of_dense, of_sparse.T @ of_dense, (of_sparse.T @ of_sparse).toarray())

    def _assembled(self, of_dense: Floats, between: Floats, of_sparse: Floats) -> Floats:
        places = np.argsort(np.argsort(self.is_sparse, kind="stable"))
        return np.block([[of_dense, between.T], [between, of_sparse]])[np.ix_(places, places)]

    @np.errstate(all="ignore")
    def independent(self, among: Bools) -> Bools:
        """Which of these columns have variance of their own, beyond that of the earlier ones.

        The rows are brought to one size first, or one with extreme values in two columns would make them look alike.
        """
        largest = np.maximum(self.dense.max(axis=1), -self.dense.min(axis=1))
        products = self.products(largest**-2.0)
        factor, kept = np.zeros_like(products), np.zeros(len(among), bool)
        for index in np.flatnonzero(among):
            own = products[:, index] - factor[:, :index] @ factor[index, :index]
            if own[index] > 1e-10 * products[index, index]:
                kept[index] = True
                factor[:, index] = own / np.sqrt(own[index])
        return kept

    def inflation(self, among: Bools) -> Floats:
        """The inverse of these columns' correlations, whose diagonal has their variance inflation factors."""
        products = self.products(np.ones(len(self)))
        scatter = (products - np.outer(products[0], products[0]) / len(self))[np.ix_(among, among)]
        spread = np.sqrt(scatter.diagonal())
        values, vectors = np.linalg.eigh(scatter / np.outer(spread, spread))
        return np.asarray(vectors / np.maximum(values, 1e-16) @ vectors.T)
