"""64-bit polynomial hashes of text spans, and a vectorized lookup table for them.

The hash of c1 … cn is c1·B + c2·B² + … + cn·Bⁿ modulo 2⁶⁴. Stored models depend on it.
"""

from collections.abc import Iterable, Sequence
from functools import cache, cached_property

import numpy as np

from authorprof._utils.arrays import BoolArray, Hashes, IntArray, choose_integers, compute_offsets
from authorprof.text.characters import CodePoints, to_code_points

HASH_BASE = 0x9E3779B97F4A7C15
_INVERSE_BASE = pow(HASH_BASE, -1, 2**64)
_MAX_HASH = np.uint64(2**64 - 1)
_MAX_CACHED_POWERS = 1 << 20
_FILTER_SHIFT = np.uint64(48)


class RollingHash:
    """Computes the hash of any span of one text in constant time, from prefix sums."""

    def __init__(self, code_points: CodePoints) -> None:
        sum_count = len(code_points) + 1
        self._prefix_sums = np.zeros(sum_count, np.uint64)
        np.multiply(code_points, _get_powers(HASH_BASE, sum_count)[1:], out=self._prefix_sums[1:])
        np.cumsum(self._prefix_sums, out=self._prefix_sums)
        self._inverse_powers = _get_powers(_INVERSE_BASE, sum_count)

    def __call__(self, starts: IntArray, ends: IntArray) -> Hashes:
        """Return the hash of each span `[start, end)`."""
        hashes: Hashes = self._prefix_sums.take(ends)
        hashes -= self._prefix_sums.take(starts)
        hashes *= self._inverse_powers.take(starts)
        return hashes


def hash_strings(strings: Iterable[str]) -> Hashes:
    """Return the hash of each string."""
    strings = list(strings)
    offsets = compute_offsets(list(map(len, strings)))
    return RollingHash(to_code_points("".join(strings)))(offsets[:-1], offsets[1:])


def hash_ngrams(code_points: CodePoints, n: int) -> Hashes:
    """Return the hash of every character n-gram, indexed by its start."""
    ngram_count = max(len(code_points) - n + 1, 0)
    return hash_columns([code_points[offset : offset + ngram_count] for offset in range(n)])


def hash_columns(columns: Sequence[CodePoints]) -> Hashes:
    """Hash strings of equal length. `columns[j][i]` is character j of string i."""
    hashes = np.zeros(len(columns[0]), np.uint64)
    for column in reversed(columns):
        hashes += column
        hashes *= np.uint64(HASH_BASE)
    return hashes


def hash_pairs(first: Hashes, second: Hashes) -> Hashes:
    """Combine two arrays of hashes into the hashes of ordered pairs, such as word bigrams."""
    base = np.uint64(HASH_BASE)
    return ((first ^ (first >> np.uint64(32))) * base + second) * base


class HashIndex:
    """Maps hashes to their indices in a fixed set.

    The leading bits of a hash select a bucket, which stores the index at which a linear probe of
    the sorted set starts.

    Args:
        hashes: The set, sorted and without duplicates.
    """

    def __init__(self, hashes: Hashes) -> None:
        self.size = len(hashes)
        bucket_bits = self.size.bit_length() + 2
        self._shift = np.uint64(64 - bucket_bits)
        self._hashes = np.append(hashes, _MAX_HASH)  # the sentinel ends every probe
        bucket_counts = np.diff(self._compute_buckets(self._hashes), prepend=-1)
        self._bucket_starts = np.repeat(np.arange(self.size + 1, dtype=np.int32), bucket_counts)

    def find(self, hashes: Hashes) -> IntArray:
        """Return the index of each of `hashes` in the set, or `size` if it is absent."""
        indices = self._bucket_starts.take(self._compute_buckets(hashes)).astype(np.intp)
        probed = self._hashes.take(indices)
        pending = np.flatnonzero(probed < hashes)
        while len(pending):
            indices[pending] += 1
            probed[pending] = next_hashes = self._hashes.take(indices[pending])
            pending = pending[next_hashes < hashes[pending]]
        return choose_integers(probed == hashes, indices, self.size)

    def find_members(self, hashes: Hashes) -> tuple[IntArray, IntArray]:
        """Return the positions of the `hashes` that are in the set, and their indices in it.

        If few are, this is faster than `find`, since a filter on the leading bits rejects the rest.
        """
        candidates = np.flatnonzero(self._filter.take((hashes >> _FILTER_SHIFT).view(np.int64)))
        indices = self.find(hashes.take(candidates))
        return candidates[indices < self.size], indices[indices < self.size]

    @cached_property
    def _filter(self) -> BoolArray:
        is_used = np.zeros(int(_MAX_HASH >> _FILTER_SHIFT) + 1, bool)
        is_used[self._hashes >> _FILTER_SHIFT] = True
        return is_used

    def _compute_buckets(self, hashes: Hashes) -> IntArray:
        return (hashes >> self._shift).view(np.int64)


def _get_powers(base: int, count: int) -> Hashes:
    """Return base⁰ to base^(count - 1). The lengths that ordinary batches need are cached."""
    if count > _MAX_CACHED_POWERS:
        return _compute_powers.__wrapped__(base, count)
    return _compute_powers(base, 1 << count.bit_length())[:count]


@cache
def _compute_powers(base: int, count: int) -> Hashes:
    powers = np.full(count, base, np.uint64)
    powers[0] = 1
    return np.cumprod(powers, out=powers)
