"""Selects the words and n-grams that a model may store.

A feature that few people use could identify them, so every stored feature must be used by at least
three people. Duplicate authors count as one person.
"""

from collections.abc import Mapping, Sequence
from itertools import batched
from typing import NamedTuple

import numpy as np

from authorprof._utils.arrays import Hashes, IntArray, compute_lengths, compute_offsets, count_runs
from authorprof._utils.parallel import map_in_processes, map_in_threads
from authorprof.methods.fitting.training_set import AuthorTexts
from authorprof.text.features import FeatureExtractor, extract_words
from authorprof.text.tokens import Tokens, iter_text_batches

_CHUNK_BYTES = 2_000_000  # of text, counted by one worker at a time
_CHUNKS_PER_MERGE = 24  # limits the memory of counts that are not merged yet


class _FeatureCounts(NamedTuple):
    """Sorted distinct hashes, and the number of people who use each."""

    hashes: Hashes
    person_counts: IntArray


def get_min_person_count(total_person_count: int) -> int:
    """Return how many of `total_person_count` people must use a feature for it to be stored."""
    return 5 if total_person_count >= 500 else 3


def select_vocabulary(
    texts: Sequence[str], limit: int | None = None, among: Hashes | None = None, jobs: int = 1
) -> Hashes:
    """Return the result of `select_vocabularies` for words."""
    return select_vocabularies(texts, {"word": extract_words}, limit, jobs, among)["word"]


def select_vocabularies(
    texts: Sequence[str],
    extractors: Mapping[str, FeatureExtractor],
    limit: int | None = None,
    jobs: int = 1,
    among: Hashes | None = None,
) -> dict[str, Hashes]:
    """Return, for each feature type, the sorted hashes of the features that enough people use.

    Args:
        texts: One clean text per author. `AuthorTexts` supply their own `person_ids`.
        extractors: The function that extracts each feature type.
        limit: The maximum number of features per type. The most widely used are kept.
        jobs: The number of cores to use.
        among: If given, only these hashes are candidates.
    """
    author_texts = AuthorTexts.from_texts(texts)
    min_person_count = get_min_person_count(len(np.unique(author_texts.person_ids)))
    no_features = _FeatureCounts(np.zeros(0, np.uint64), np.zeros(0, np.int32))
    totals = dict.fromkeys(extractors, no_features)
    chunk_counts = map_in_processes(
        lambda indices: _count_people(author_texts, indices, extractors),
        _split_by_person(author_texts),
        jobs,
    )
    for chunks in batched(chunk_counts, _CHUNKS_PER_MERGE, strict=False):
        blocks = [[totals[name], *(chunk.pop(name) for chunk in chunks)] for name in extractors]
        totals = dict(zip(extractors, map_in_threads(_merge_counts, blocks, jobs), strict=True))
        del blocks

    vocabularies = {}
    for name, (hashes, person_counts) in totals.items():
        candidates = np.flatnonzero(person_counts >= min_person_count)
        if among is not None:
            candidates = candidates[np.isin(hashes[candidates], among)]
        most_used = candidates[np.argsort(-person_counts[candidates], kind="stable")[:limit]]
        vocabularies[name] = hashes[np.sort(most_used)]
    return vocabularies


def _split_by_person(texts: AuthorTexts) -> list[IntArray]:
    """Sort the author indices by person, and split them into chunks without splitting a person."""
    if not texts:
        return []
    order = np.argsort(texts.person_ids, kind="stable")
    person_sizes = np.bincount(texts.person_ids, list(map(len, texts.encoded_texts)))
    chunk_ids = (np.cumsum(person_sizes) // _CHUNK_BYTES)[texts.person_ids[order]]
    return np.split(order, np.flatnonzero(np.diff(chunk_ids)) + 1)


def _count_people(
    texts: AuthorTexts, indices: IntArray, extractors: Mapping[str, FeatureExtractor]
) -> dict[str, _FeatureCounts]:
    """Count the people who use each feature, among the authors at `indices`."""
    batches_by_type: dict[str, list[tuple[Hashes, IntArray]]] = {name: [] for name in extractors}
    for tokens in map(Tokens, iter_text_batches(texts[index] for index in indices.tolist())):
        for name, extract_features in extractors.items():
            features = extract_features(tokens)
            batches_by_type[name].append((features.hashes, compute_lengths(features.offsets)))
    person_indices = np.unique(texts.person_ids[indices], return_inverse=True)[1].astype(np.uint64)
    counts = {}
    for name, batches in batches_by_type.items():
        hashes, occurrence_counts = map(np.concatenate, zip(*batches, strict=True))
        counts[name] = _count_distinct_users(hashes, person_indices.repeat(occurrence_counts))
    return counts


def _count_distinct_users(hashes: Hashes, person_indices: Hashes) -> _FeatureCounts:
    """Count the distinct `person_indices` of each hash. Both have the shape (n_occurrences,).

    The index replaces the low bits of the hash, so that a plain sort finds the distinct pairs. The
    remaining bits, at least 44, suffice to tell the features of one chunk apart.
    """
    index_bits = np.uint64(int(person_indices.max(initial=0)).bit_length())
    pairs = count_runs(np.sort((hashes >> index_bits << index_bits) | person_indices))[0]
    prefixes, person_counts = count_runs(pairs >> index_bits)
    distinct_hashes = count_runs(np.sort(hashes))[0]
    prefix_indices = np.searchsorted(prefixes, distinct_hashes >> index_bits)
    return _FeatureCounts(distinct_hashes, person_counts[prefix_indices].astype(np.int32))


def _merge_counts(blocks: Sequence[_FeatureCounts]) -> _FeatureCounts:
    hashes, person_counts = map(np.concatenate, zip(*blocks, strict=True))
    order = np.argsort(hashes, kind="stable")  # a merge of sorted runs, in linear time
    distinct_hashes, run_lengths = count_runs(hashes[order])
    run_starts = compute_offsets(run_lengths)[:-1]
    sums = np.add.reduceat(person_counts[order], run_starts, dtype=np.int32)
    return _FeatureCounts(distinct_hashes, sums)
