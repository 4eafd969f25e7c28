"""The design matrix: a column for the intercept, then one for each term."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain, combinations, pairwise
from typing import Any

import numpy as np

from cutwise.core.arrays import Array, Bools, Floats, Ints

BLOCK_ROWS = 4096
MOST_FLOAT_ROWS = 20_000
SAMPLE_ROWS = 30_000
NUMBER, MARK, SPARSE = range(3)


def sample_of(rows: int) -> slice | None:
    """Enough evenly spaced rows of a long matrix to settle most questions. None if it is not long."""
    return slice(None, None, rows // SAMPLE_ROWS) if rows >= 3 * SAMPLE_ROWS else None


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
    """Each column is of one of three `kinds`: among the `numbers`, the `marks` of 0 or 1, or the `categories`.

    In a long matrix a mark takes one byte, and becomes a float only within a block of rows.
    """

    numbers: Floats
    marks: Array
    categories: Sequence[Indicators]
    kinds: Ints

    @classmethod
    def of(cls, rows: int, kinds: Ints, parts: Iterable[Array | Indicators]) -> "Matrix":
        """The intercept's column, then `parts`: each a single column, or the sparse columns of one category."""
        numbers = np.empty((rows, np.count_nonzero(kinds == NUMBER)), order="F")
        marks = np.empty((rows, np.count_nonzero(kinds == MARK)), bool if rows > MOST_FLOAT_ROWS else float, order="F")
        free_numbers, free_marks, categories = iter(numbers.T), iter(marks.T), []
        for part in chain([np.ones(rows, bool)], parts):
            if isinstance(part, Indicators):
                categories.append(part)
            else:
                next(free_marks if part.dtype == bool else free_numbers)[:] = part
        return cls(numbers, marks, categories, kinds)

    def __len__(self) -> int:
        return len(self.numbers)

    @cached_property
    def _starts(self) -> Ints:
        return np.cumsum([0, *(each.count for each in self.categories)])

    @cached_property
    def _places(self) -> Ints:
        """Where each column is when they are ordered by kind."""
        return np.argsort(np.argsort(self.kinds, kind="stable"))

    @cached_property
    def _sparse(self) -> Any:
        from scipy import sparse

        codes = np.column_stack([each.codes for each in self.categories])
        has_one = codes >= 0
        row_starts = np.append(0, np.cumsum(has_one.sum(axis=1)))
        columns = (codes + self._starts[:-1])[has_one]
        return sparse.csr_array((np.ones(len(columns)), columns, row_starts), shape=(len(codes), self._starts[-1]))

    def _blocks(self) -> Iterator[slice]:
        return (slice(start, start + BLOCK_ROWS) for start in range(0, len(self), BLOCK_ROWS))

    def _scaled(self, rows: slice, factors: Floats) -> Floats:
        """Some rows of the numbers and the marks, each times its factor."""
        factors, width = factors[rows, None], self.numbers.shape[1]
        block = np.empty((len(factors), width + self.marks.shape[1]), order="F")
        block[:, :width], block[:, width:] = self.numbers[rows], self.marks[rows]
        block *= factors
        return block

    def on(self, rows: Ints | slice) -> "Matrix":
        categories = [Indicators(each.codes[rows], each.count) for each in self.categories]
        numbers, marks = (
            each[rows] if isinstance(rows, slice) else each.T.take(rows, axis=1).T
            for each in (self.numbers, self.marks)
        )
        return Matrix(numbers, marks, categories, self.kinds)

    def only(self, columns: Bools) -> "Matrix":
        if columns.all():
            return self
        numbers, marks, sparse = (columns[self.kinds == kind] for kind in (NUMBER, MARK, SPARSE))
        kept = np.split(sparse, self._starts[1:])
        categories = [each.only(own) for each, own in zip(self.categories, kept, strict=False) if own.any()]
        return Matrix(self.numbers[:, numbers], self.marks[:, marks], categories, self.kinds[columns])

    def times(self, coefficients: Floats) -> Floats:
        """Each row's log odds."""
        product, of_marks = self.numbers @ coefficients[self.kinds == NUMBER], coefficients[self.kinds == MARK]
        for rows in self._blocks():
            product[rows] += self.marks[rows].astype(float, copy=False) @ of_marks
        if self.categories:
            product += self._sparse @ coefficients[self.kinds == SPARSE]
        return np.asarray(product)

    def sums(self, amounts: Floats) -> Floats:
        """Each column's sum over the rows, each row counting its amount."""
        of_marks = sum(amounts[rows] @ self.marks[rows].astype(float, copy=False) for rows in self._blocks())
        of_sparse = amounts @ self._sparse if self.categories else []
        return np.concatenate([amounts @ self.numbers, of_marks, of_sparse]).take(self._places)

    @np.errstate(over="ignore", invalid="ignore")
    def products(self, amounts: Floats) -> Floats:
        """The same for the product of each pair of columns. No amount is negative."""
        roots = np.sqrt(amounts)
        blocks = (self._scaled(rows, roots) for rows in self._blocks())
        of_dense = np.asarray(sum(block.T @ block for block in blocks))
        if not self.categories:
            return self._in_order(of_dense)
        between = sum(sparse.T @ self._scaled(rows, amounts) for rows, sparse in self._sparse_runs)
        of_sparse = np.diag(amounts @ self._sparse)
        spans = [slice(*ends) for ends in pairwise(self._starts)]
        for (first, rows), (second, columns) in combinations(zip(self.categories, spans, strict=True), 2):
            of_sparse[rows, columns] = first.products(second, amounts)
            of_sparse[columns, rows] = of_sparse[rows, columns].T
        return self._assembled(of_dense, np.asarray(between), of_sparse)

    @cached_property
    def _sparse_runs(self) -> list[tuple[slice, Any]]:
        return [(rows, self._sparse[rows]) for rows in self._blocks()]

    def products_by(self, groups: Ints, amounts: Floats) -> Floats:
        """The products of the columns' `sums` within each group of rows, added over the groups."""
        from scipy import sparse

        summing = sparse.csr_array((amounts, (groups, np.arange(len(self)))))
        of_dense = np.column_stack([summing @ column for column in chain(self.numbers.T, self.marks.T)])
        if not self.categories:
            return self._in_order(of_dense.T @ of_dense)
        of_sparse = summing @ self._sparse
        return self._assembled(of_dense.T @ of_dense, of_sparse.T @ of_dense, (of_sparse.T @ of_sparse).toarray())

    def _assembled(self, of_dense: Floats, between: Floats, of_sparse: Floats) -> Floats:
        return self._in_order(np.block([[of_dense, between.T], [between, of_sparse]]))

    def _in_order(self, products: Floats) -> Floats:
        return products.take(self._places, axis=0).take(self._places, axis=1)

    @np.errstate(all="ignore")
    def independent(self, among: Bools) -> Bools:
        """Which of these columns have variance of their own, beyond that of the earlier ones.

        The rows are brought to one size first, or one with extreme values in two columns would make them look alike.
        """
        if (sample := sample_of(len(self))) and (self.on(sample).independent(among) == among).all():
            return among.copy()
        largest = np.maximum(self.numbers.max(axis=1, initial=1), -self.numbers.min(axis=1, initial=-1))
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
