"""Finds authors who share much of their text, and so are treated as one person.

Each text is cut into segments of a few tokens by content-defined chunking, so the segments survive
reordered, added and edited posts. Authors are compared by the total length of the segments that
they share. An inverted index yields the candidate pairs, and the work is proportional to the text.
"""

from collections.abc import Hashable, Iterable
from typing import NamedTuple

import numpy as np

from authorprof._utils.arrays import BoolArray, FloatArray, Hashes, IntArray, count_runs
from authorprof.text.hashing import hash_pairs
from authorprof.text.tokens import Tokens, iter_text_batches

_BOUNDARY_HASH_LIMIT = 2**64 // 8
"""A segment ends with its post, or at a token bigram with a hash below this: one in eight."""
_NEIGHBOR_COUNT = 4
"""Each author of a segment is paired with this many of its next authors, not with all of them."""
_MIN_SHARED_LENGTH = 60
"""Characters. Many different people write the same text if it is shorter than this."""
_MIN_CONTAINED_LENGTH = 30
"""Characters. A rare text of this length links its author to another whose text contains it."""
_MIN_OVERLAP = 0.25
"""The fraction of the shorter text that duplicates share, in addition to `_MIN_SHARED_LENGTH`."""
_RARE_AUTHOR_COUNT = 4
"""Towards `_MIN_OVERLAP`, a segment with more authors counts less, in inverse proportion."""
_MIN_COPY_OVERLAP = 0.8
"""The shared fraction from which one text contains another, or two texts are copies."""
_STOCK_AUTHOR_COUNT, _STOCK_AUTHOR_FRACTION = 12, 0.1
"""A segment with more authors than both of these is ignored as a stock phrase or template."""
_BLOCK_COUNT = 16
"""The pairs are scored for one block of authors at a time, to limit the memory."""


class _Segments(NamedTuple):
    """Occurrences of segments. Each array has the shape (n_occurrences,)."""

    hashes: Hashes
    lengths: IntArray
    author_indices: IntArray

    def select(self, indices: IntArray | BoolArray) -> _Segments:
        return _Segments(self.hashes[indices], self.lengths[indices], self.author_indices[indices])


def find_person_ids(texts: Iterable[str]) -> IntArray:
    """Return an id for each clean text, of shape (n_authors,), that is equal for duplicates.

    The relation is transitive. The ids count from 0 in order of first appearance.
    """
    segments, author_count = _extract_segments(texts)
    segments = segments.select(np.argsort(segments.hashes, kind="stable"))  # then by author
    segments = segments.select(~_find_repeats(segments))
    text_lengths = np.bincount(segments.author_indices, segments.lengths, author_count)
    copy_links = _match_identical_texts(segments, text_lengths)
    # The first of identical texts represents the others, so that their segments stay rare.
    segments = segments.select(~np.isin(segments.author_indices, copy_links[1]))
    links = np.hstack([copy_links, _match_overlapping_texts(segments, text_lengths)])
    return _find_components(links, author_count)


def merge_groups(group_ids: IntArray, keys: Iterable[Hashable | None]) -> IntArray:
    """Return `group_ids` with the groups merged whose members have equal `keys`, other than None.

    There is one key per author. The result is numbered like that of `find_person_ids`.
    """
    links = np.hstack([_match_equal_keys(group_ids.tolist()), _match_equal_keys(keys)])
    return _find_components(links, len(group_ids))


def _extract_segments(texts: Iterable[str]) -> tuple[_Segments, int]:
    """Return the segments of all `texts` in order, and the number of texts."""
    blocks = [_Segments(np.zeros(0, np.uint64), np.zeros(0, np.int32), np.zeros(0, np.int32))]
    author_count = 0
    for batch in iter_text_batches(texts):
        tokens = Tokens(batch)
        bigram_hashes = hash_pairs(np.roll(tokens.hashes, 1), tokens.hashes)
        last_tokens = np.flatnonzero(tokens.is_post_end | (bigram_hashes < _BOUNDARY_HASH_LIMIT))
        first_tokens = np.append(0, last_tokens + 1)[:-1]
        starts, ends = tokens.starts[first_tokens], tokens.ends[last_tokens]
        author_indices = author_count + np.searchsorted(tokens.offsets, last_tokens, "right") - 1
        lengths = (ends - starts).astype(np.int32)
        hashes = tokens.hash_spans(starts, ends)
        blocks.append(_Segments(hashes, lengths, author_indices.astype(np.int32)))
        author_count += len(batch)
    return _Segments(*map(np.concatenate, zip(*blocks, strict=True))), author_count


def _find_repeats(segments: _Segments) -> BoolArray:
    """Return whether each of the sorted `segments` has the hash and author of the one before."""
    hashes, _, author_indices = segments
    is_repeat = np.zeros(len(hashes), bool)
    is_repeat[1:] = (hashes[1:] == hashes[:-1]) & (author_indices[1:] == author_indices[:-1])
    return is_repeat


def _match_identical_texts(segments: _Segments, text_lengths: FloatArray) -> IntArray:
    """Return (2, n_links) author indices that connect the authors with equal sets of segments."""
    checksums = np.zeros(len(text_lengths), np.uint64)
    # The segment hash is linear in the characters, so it is mixed before it is summed.
    np.add.at(checksums, segments.author_indices, hash_pairs(segments.hashes, segments.hashes))
    return _match_equal_keys(
        checksum if length >= _MIN_SHARED_LENGTH else None
        for checksum, length in zip(checksums.tolist(), text_lengths.tolist(), strict=True)
    )


def _match_overlapping_texts(segments: _Segments, text_lengths: FloatArray) -> IntArray:
    """Return (2, n_links) indices of the authors who share enough of the sorted `segments`."""
    author_count = len(text_lengths)
    hashes, lengths, author_indices = segments
    run_lengths = count_runs(hashes)[1].astype(np.int32)
    frequencies = run_lengths.repeat(run_lengths)  # the number of authors of each occurrence
    max_frequency = max(_STOCK_AUTHOR_COUNT, _STOCK_AUTHOR_FRACTION * author_count)
    is_candidate = (frequencies > 1) & (frequencies <= max_frequency)

    links = []
    for block in range(_BLOCK_COUNT):
        # A match is an occurrence of this block's authors and a later one of the same segment.
        starts = np.flatnonzero(is_candidate & (author_indices % _BLOCK_COUNT == block))
        firsts, seconds = _match_neighbors(hashes, starts)
        pair_codes = (
            author_indices[firsts].astype(np.int64) * author_count + author_indices[seconds]
        )
        distinct_codes, pair_indices = np.unique(pair_codes, return_inverse=True)
        pairs = np.array(np.divmod(distinct_codes, author_count))  # (2, n_pairs)

        weights = np.minimum(1, _RARE_AUTHOR_COUNT / frequencies[firsts])
        overlap = np.bincount(pair_indices, lengths[firsts])
        weighted_overlap = np.bincount(pair_indices, lengths[firsts] * weights)
        shorter, longer = np.minimum(*text_lengths[pairs]), np.maximum(*text_lengths[pairs])
        is_overlap = weighted_overlap >= _MIN_SHARED_LENGTH + _MIN_OVERLAP * shorter
        is_copy = overlap >= np.maximum(_MIN_SHARED_LENGTH, _MIN_COPY_OVERLAP * longer)
        is_contained = weighted_overlap >= np.maximum(
            _MIN_CONTAINED_LENGTH, _MIN_COPY_OVERLAP * shorter
        )
        links.append(pairs[:, is_overlap | is_copy | is_contained])
    return np.hstack(links)


def _match_neighbors(hashes: Hashes, starts: IntArray) -> tuple[IntArray, IntArray]:
    """Pair each of `starts` with those of the next `_NEIGHBOR_COUNT` indices that have its hash."""
    firsts, seconds = [], []
    for distance in range(1, _NEIGHBOR_COUNT + 1):
        starts = starts[starts + distance < len(hashes)]
        starts = starts[hashes[starts] == hashes[starts + distance]]
        firsts.append(starts)
        seconds.append(starts + distance)
    return np.concatenate(firsts), np.concatenate(seconds)


def _match_equal_keys(keys: Iterable[Hashable | None]) -> IntArray:
    """Return (2, n_links) indices that connect each repeated key to its first occurrence."""
    first_indices: dict[Hashable, int] = {}
    links = [
        (first_indices[key], index)
        for index, key in enumerate(keys)
        if key is not None and first_indices.setdefault(key, index) != index
    ]
    return np.array(links, np.int64).reshape(-1, 2).T


def _find_components(links: IntArray, node_count: int) -> IntArray:
    """Return the connected component of each node, given (2, n_links) node indices."""
    if not links.size:
        return np.arange(node_count)
    # Imported here, because SPI otherwise trains without SciPy.
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    graph = coo_array((np.ones(links.shape[1], bool), tuple(links)), (node_count, node_count))
    component_ids: IntArray = connected_components(graph, directed=False)[1].astype(np.int64)
    return component_ids
