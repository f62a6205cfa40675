"""Array type aliases, and array operations that several modules share.

A ragged array is stored as in a CSR matrix: one flat array of items, and `offsets` of shape
(n_rows + 1,), so that row `i` is `items[offsets[i]:offsets[i + 1]]`.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

IntArray = NDArray[np.integer[Any]]
FloatArray = NDArray[np.floating[Any]]
BoolArray = NDArray[np.bool_]
Hashes = NDArray[np.uint64]
"""64-bit hashes of words, n-grams or texts."""
NamedArrays = dict[str, NDArray[Any]]
"""Arrays by name: the serialized form of all learned parameters."""


def count_runs(sorted_values: NDArray[Any]) -> tuple[NDArray[Any], IntArray]:
    """Return the distinct values of `sorted_values`, and the number of occurrences of each."""
    is_boundary = np.ones(len(sorted_values) + 1, bool)
    np.not_equal(sorted_values[1:], sorted_values[:-1], out=is_boundary[1:-1])
    offsets = np.flatnonzero(is_boundary)
    return sorted_values.take(offsets[:-1]), compute_lengths(offsets)


def is_in_sorted(sorted_hashes: Hashes, queries: Hashes) -> BoolArray:
    """Return whether each of `queries` occurs in `sorted_hashes`. Shape (n_queries,)."""
    if not len(sorted_hashes):
        return np.zeros(len(queries), bool)
    successors = sorted_hashes.take(sorted_hashes.searchsorted(queries), mode="clip")
    is_member: BoolArray = successors == queries
    return is_member


def compute_offsets(row_lengths: Any) -> IntArray:
    """Return the offsets, of shape (n_rows + 1,), of consecutive rows with `row_lengths`."""
    offsets = np.zeros(len(row_lengths) + 1, np.int64)
    np.cumsum(row_lengths, out=offsets[1:])
    return offsets


def compute_lengths(offsets: IntArray) -> IntArray:
    """Return the row lengths, of shape (n_rows,). This is the inverse of `compute_offsets`."""
    return offsets[1:] - offsets[:-1]


def compute_row_indices(offsets: IntArray) -> IntArray:
    """Return the row index of each item of a ragged array. Shape (n_items,)."""
    return np.arange(len(offsets) - 1).repeat(compute_lengths(offsets))


def concatenate_ranges(starts: IntArray, lengths: IntArray) -> tuple[IntArray, IntArray]:
    """Return the ragged array whose row `i` is `range(starts[i], starts[i] + lengths[i])`.

    Returns:
        Its items, and its offsets.
    """
    offsets = compute_offsets(lengths)
    items = (starts - offsets[:-1]).repeat(lengths)
    items += np.arange(len(items))
    return items, offsets


def choose_integers(
    mask: BoolArray, if_true: NDArray[Any], if_false: NDArray[Any] | int
) -> NDArray[Any]:
    """Compute `np.where` without branches, which is over twice as fast for an irregular `mask`.

    The differences may overflow, and the sums then wrap back.
    """
    result: NDArray[Any] = if_true - if_false
    result *= mask
    result += if_false
    return result


def select_rows(offsets: IntArray, rows: IntArray) -> tuple[IntArray, IntArray]:
    """Return the indices of the items in `rows` of a ragged array, and those rows' new offsets."""
    starts = offsets.take(rows)
    return concatenate_ranges(starts, offsets.take(rows + 1) - starts)


def quantize_matrix(
    matrix: FloatArray, axis: int, dtype: Any = np.int8
) -> tuple[IntArray, FloatArray]:
    """Return an integer matrix and scale factors whose product approximates `matrix`.

    The scale factors have the shape of `matrix`, with `axis` reduced to length 1.
    """
    scale = np.abs(matrix).max(axis=axis, keepdims=True, initial=1e-12).astype(np.float32)
    scale /= np.iinfo(dtype).max
    return np.rint(matrix / scale).astype(dtype), scale
