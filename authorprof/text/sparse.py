"""A minimal sparse matrix of feature counts, so that prediction does not need SciPy."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from authorprof._utils.arrays import (
    FloatArray,
    IntArray,
    compute_lengths,
    count_runs,
    select_rows,
)

# `dot` sorts the rows by length if their mean length is below this, to need fewer calls.
_MIN_UNSORTED_ROW_LENGTH = 100


class CsrMatrix:
    """A compressed sparse row matrix of shape (n_authors, n_features).

    As in SciPy, row i has the values `data[indptr[i]:indptr[i + 1]]`, in the columns that the same
    slice of `indices` lists in ascending order. No result for a row depends on the other rows,
    even in its rounding.
    """

    def __init__(self, indices: IntArray, data: FloatArray, indptr: IntArray) -> None:
        self.indices, self.data, self.indptr = indices, data, indptr

    @classmethod
    def count_occurrences(cls, feature_ids: IntArray, offsets: IntArray, size: int) -> Self:
        """Count the features of each author.

        Args:
            feature_ids: Shape (n_occurrences,). The id `size` (an unknown feature) is ignored.
            offsets: Shape (n_authors + 1,). Author i has occurrences `offsets[i]:offsets[i + 1]`.
            size: The number of known features.
        """
        # A cell is encoded with its row in the high bits and its column in the low bits, so that
        # one sort serves all rows. Narrow integers sort faster.
        column_bits = size.bit_length()
        dtype = np.uint32 if len(offsets) << column_bits < 2**32 else np.uint64
        row_codes: IntArray = np.arange(len(offsets), dtype=dtype)
        row_codes <<= column_bits
        cell_codes = row_codes[:-1].repeat(compute_lengths(offsets)) | feature_ids.astype(dtype)
        cell_codes = cell_codes.compress(feature_ids != size)
        cell_codes.sort()
        distinct_codes, counts = count_runs(cell_codes)
        indices = (distinct_codes & ((1 << column_bits) - 1)).astype(np.intp)
        return cls(indices, counts.astype(np.float32), np.searchsorted(distinct_codes, row_codes))

    def __len__(self) -> int:
        return len(self.indptr) - 1

    @property
    def row_lengths(self) -> IntArray:
        """Shape (n_authors,). The number of entries in each row."""
        return compute_lengths(self.indptr)

    def with_data(self, data: FloatArray) -> Self:
        """Return a matrix with the same sparsity pattern and other values."""
        return type(self)(self.indices, data, self.indptr)

    def divide_rows(self, divisors: FloatArray) -> Self:
        """Divide each row by its element of `divisors`, of shape (n_authors,)."""
        return self.with_data(self.data / divisors.repeat(self.row_lengths))

    def compute_tf_idf(self, idf: FloatArray) -> Self:
        """Convert counts to (1 + log tf) · idf. `idf` has shape (n_features,)."""
        return self.with_data((1 + np.log(self.data)) * idf.take(self.indices))

    def sum_rows(self, values: FloatArray) -> FloatArray:
        """Sum `values`, which has the shape of `data`, within each row."""
        sums = np.zeros(len(self), np.float32)
        has_entries = self.row_lengths > 0  # reduceat cannot sum an empty slice
        sums[has_entries] = np.add.reduceat(values, self.indptr[:-1][has_entries], dtype=np.float64)
        return sums

    def take_rows(self, rows: IntArray) -> Self:
        """Return the matrix of the selected `rows`, in that order."""
        entries, indptr = select_rows(self.indptr, rows)
        return type(self)(self.indices.take(entries), self.data.take(entries), indptr)

    def dot(self, weights: NDArray[Any]) -> FloatArray:
        """Multiply by `weights`, of shape (n_features, n_columns), in single precision."""
        if len(self.data) >= _MIN_UNSORTED_ROW_LENGTH * len(self):
            return self._multiply_runs(weights)
        rows = self.row_lengths.argsort()
        product = np.empty((len(self), weights.shape[1]), np.float32)
        product[rows] = self.take_rows(rows)._multiply_runs(weights)
        return product

    def _multiply_runs(self, weights: NDArray[Any]) -> FloatArray:
        """Compute `dot` with one call of `vecmat` for each run of rows of equal length.

        `vecmat` multiplies each row separately, so the runs do not affect rounding.
        """
        column_count = weights.shape[1]
        product = np.empty((len(self), column_count), np.float32)
        entry_weights = weights.take(self.indices, 0)  # (n_entries, n_columns)
        lengths, row_counts = count_runs(self.row_lengths)
        row = start = 0
        for length, row_count in zip(lengths.tolist(), row_counts.tolist(), strict=True):
            end = start + row_count * length
            product[row : row + row_count] = np.vecmat(
                self.data[start:end].reshape(row_count, length),
                entry_weights[start:end]
                .astype(np.float32)
                .reshape(row_count, length, column_count),
            )
            row, start = row + row_count, end
        return product
