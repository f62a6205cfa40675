"""The relative frequencies of the commonest words, by which prevalence estimation compares genres.

One short text says little about its genre, but the mean of many does, whatever their lengths.
"""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from authorprof._utils.arrays import (
    FloatArray,
    Hashes,
    IntArray,
    compute_offsets,
    compute_row_indices,
    is_in_sorted,
)
from authorprof.text.hashing import HashIndex
from authorprof.text.normalization import POST_END
from authorprof.text.sparse import CsrMatrix
from authorprof.text.tokens import Tokens, iter_text_batches

_MAX_WEIGHT_TOKENS = 200
_REFERENCE_WORD_COUNT = 100
_REFERENCE_AUTHOR_COUNT = 800
_MIN_AUTHORS_PER_CLASS = 50
_SPAN_CHARACTERS = 2000


class WordFrequencyReference(NamedTuple):
    """The word frequencies of each class of a head's in-domain training authors.

    Attributes:
        hashes: (n_words,) the sorted hashes of the commonest words.
        summaries: (2, n_classes, n_words) each class's `WordFrequencyStats.summarize()`.
    """

    hashes: Hashes
    summaries: FloatArray


class WordFrequencyStats:
    """Running sums of word frequencies, in which a text's weight is its length, up to a limit."""

    def __init__(self, word_count: int) -> None:
        # The weighted frequencies and their squares. The last column holds the weights alone.
        self._sums = np.zeros((2, word_count + 1))

    def add(self, frequencies: FloatArray, token_counts: IntArray) -> None:
        """Add texts with `frequencies` of shape (n_texts, n_words)."""
        weighted = np.column_stack([frequencies, np.ones(len(frequencies))])
        weighted *= np.minimum(token_counts, _MAX_WEIGHT_TOKENS)[:, None]
        self._sums += np.stack([weighted.sum(axis=0), (weighted**2).sum(axis=0)])

    def merge(self, other: WordFrequencyStats) -> None:
        """Add the texts that `other` has counted."""
        self._sums += other._sums

    def summarize(self) -> FloatArray:
        """Return a (2, n_words) array of the mean frequencies and their sampling variances."""
        sums, squares = self._sums
        total_weight = max(sums[-1], 1)
        means = sums[:-1] / total_weight
        variances = np.maximum(squares[:-1] - means**2 * squares[-1], 0) / total_weight**2
        return np.stack([means, variances])


def compute_word_frequencies(
    counts: CsrMatrix, word_ids: IntArray, token_counts: IntArray
) -> FloatArray:
    """Return the (n_texts, n_words) relative frequencies of the columns `word_ids` of `counts`."""
    id_count = max(counts.indices.max(initial=0), word_ids.max(initial=0)) + 1
    column_by_id = np.full(id_count, -1, np.int16)
    column_by_id[word_ids] = np.arange(len(word_ids))
    word_counts = np.zeros((len(counts), len(word_ids) + 1), np.float32)  # last: all other words
    word_counts[compute_row_indices(counts.indptr), column_by_id.take(counts.indices)] = counts.data
    frequencies: FloatArray = word_counts[:, :-1] / np.maximum(token_counts, 1)[:, None]
    return frequencies


def compute_hellinger_distance(first_summary: FloatArray, second_summary: FloatArray) -> float:
    """Return the squared Hellinger distance between two summaries, less their sampling noise.

    The noise is taken at twice its expectation, so that a small sample is not unusual by chance.
    """
    (first_means, first_variances), (second_means, second_variances) = first_summary, second_summary
    squares = (np.sqrt(first_means) - np.sqrt(second_means)) ** 2
    noise = (first_variances + second_variances) / (first_means + second_means + 1e-12)
    return max(0.0, float((squares - noise).sum()))


def fit_word_reference(
    texts: Sequence[str], indices: IntArray, class_indices: IntArray, vocabulary: Hashes
) -> WordFrequencyReference:
    """Measure the reference on a sample of the `texts` at `indices`, for words in `vocabulary`."""
    rng, class_count = np.random.default_rng(0), class_indices.max() + 1
    sample_size = max(_REFERENCE_AUTHOR_COUNT // class_count, _MIN_AUTHORS_PER_CLASS)
    samples = [
        rng.permutation(indices[class_indices == class_index])[:sample_size].tolist()
        for class_index in range(class_count)
    ]
    spans = (_sample_span(texts[index], rng) for sample in samples for index in sample)
    batches = [
        (tokens.hashes, tokens.token_counts) for tokens in map(Tokens, iter_text_batches(spans))
    ]
    token_hashes, token_counts = map(np.concatenate, zip(*batches, strict=True))

    hashes, totals = np.unique(
        token_hashes[is_in_sorted(vocabulary, token_hashes)], return_counts=True
    )
    hashes = np.sort(hashes[np.argsort(-totals, kind="stable")[:_REFERENCE_WORD_COUNT]])
    word_ids = HashIndex(hashes).find(token_hashes)
    counts = CsrMatrix.count_occurrences(word_ids, compute_offsets(token_counts), len(hashes))
    frequencies = compute_word_frequencies(counts, np.arange(len(hashes)), token_counts)

    summaries = []
    for start, stop in pairwise(compute_offsets([len(sample) for sample in samples])):
        stats = WordFrequencyStats(len(hashes))
        stats.add(frequencies[start:stop], token_counts[start:stop])
        summaries.append(stats.summarize())
    return WordFrequencyReference(hashes, np.stack(summaries, axis=1))


def _sample_span(text: str, rng: np.random.Generator) -> str:
    """Return a span from a random position. It wraps around, so that no part is favoured."""
    if len(text) <= _SPAN_CHARACTERS:
        return text
    start = int(rng.integers(len(text)))
    span = (text[start : start + _SPAN_CHARACTERS] + text[:_SPAN_CHARACTERS])[:_SPAN_CHARACTERS]
    return span.strip() + POST_END
