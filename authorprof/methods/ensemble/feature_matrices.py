"""Sparse feature matrices of the training texts, and of short excerpts from them."""

import math
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any, Self

import numpy as np
from scipy import sparse

from authorprof._utils.arrays import FloatArray, Hashes, IntArray
from authorprof._utils.parallel import map_in_threads
from authorprof.methods.ensemble.head import FeatureWeights
from authorprof.methods.ensemble.model import compute_saturated_tf
from authorprof.text.features import FEATURE_EXTRACTORS
from authorprof.text.hashing import HashIndex
from authorprof.text.normalization import POST_END
from authorprof.text.sparse import CsrMatrix
from authorprof.text.tokens import Tokens, iter_text_batches

SparseMatrix = Any
"""A SciPy sparse array of shape (n_texts, n_features). Products are fastest in CSC format."""

_CHUNK_COUNT = 16  # enough to balance the threads, and few enough for full batches
_BLOCK_ENTRIES = 4_000_000  # limits the size of temporary copies of a matrix's entries
_EXCERPT_CHARACTERS = (8, 30, 100, 400, 1600, 6400)
_POST_LENGTH_SAMPLE_SIZE = 500


@dataclass(frozen=True)
class FeatureMatrices:
    """One matrix per feature type, with the values that prediction computes for the same texts.

    Attributes:
        matrices: (n_texts, n_features) in CSC format, by feature type.
        token_counts: (n_texts,).
        jobs: The number of threads that work on different feature types.
    """

    matrices: Mapping[str, SparseMatrix]
    token_counts: IntArray
    jobs: int = 1

    @classmethod
    def from_texts(
        cls, texts: Sequence[str], vocabularies: Mapping[str, Hashes], jobs: int = 1
    ) -> Self:
        """Count the features whose sorted hashes `vocabularies` gives by feature type."""
        if not texts:  # posts of one word are too short for any excerpt
            return cls.from_texts([POST_END], vocabularies, jobs).select_rows(np.zeros(0, int))
        indexes = {name: HashIndex(hashes) for name, hashes in vocabularies.items()}
        chunk_size = math.ceil(len(texts) / _CHUNK_COUNT)

        def count_chunk(start: int) -> list[tuple[IntArray, dict[str, SparseMatrix]]]:
            chunk = (texts[index] for index in range(start, min(start + chunk_size, len(texts))))
            batches = map(Tokens, iter_text_batches(chunk))
            return [(tokens.token_counts, _count_features(tokens, indexes)) for tokens in batches]

        chunks = map_in_threads(count_chunk, range(0, len(texts), chunk_size), jobs)
        blocks = [block for chunk in chunks for block in chunk]
        # One feature type at a time, since stacking and converting each make a copy.
        matrices = {
            name: sparse.vstack([block.pop(name) for _, block in blocks]).tocsc()
            for name in vocabularies
        }
        return cls(matrices, np.concatenate([token_counts for token_counts, _ in blocks]), jobs)

    @classmethod
    def concatenate(
        cls, blocks: Sequence[FeatureMatrices], feature_types: Iterable[str] = ()
    ) -> Self:
        """Return the texts of all `blocks`, with the given feature types or else all of them."""
        matrices = {
            name: sparse.vstack([block.matrices[name] for block in blocks], "csc")
            for name in feature_types or blocks[0].matrices
        }
        return cls(
            matrices, np.concatenate([block.token_counts for block in blocks]), blocks[0].jobs
        )

    def __len__(self) -> int:
        return len(self.token_counts)

    def map_feature_types[T](
        self, function: Callable[[str], T], feature_types: Iterable[str]
    ) -> dict[str, T]:
        """Return `function(feature_type)` for each of `feature_types`, computed in threads."""
        names = list(feature_types)
        return dict(zip(names, map_in_threads(function, names, self.jobs), strict=True))

    def compute_scores(self, weights: FeatureWeights) -> FloatArray:
        """Return the (n_texts, ...) products with `weights` of shape (n_features, ...)."""
        products = self.map_feature_types(
            lambda name: multiply(self.matrices[name], weights[name]), weights
        )
        scores: FloatArray = np.sum(list(products.values()), axis=0)
        return scores

    def select_rows(self, rows: IntArray) -> Self:
        """Return the texts at the ascending `rows`."""
        if len(rows) == len(self):
            return self
        matrices = self.map_feature_types(lambda name: self.matrices[name][rows], self.matrices)
        return type(self)(matrices, self.token_counts[rows], self.jobs)

    def sum_document_weights(self, feature_type: str, weights: FloatArray) -> FloatArray:
        """Return the (n_features, ...) sums of (n_texts, ...) `weights` over a feature's texts."""
        return _multiply_transformed(self.matrices[feature_type], np.ones_like, weights)

    @cached_property
    def variances(self) -> FeatureWeights:
        """The (n_features,) variance of each feature over the texts."""
        uniform = np.full(len(self), 1 / len(self), np.float32)

        def compute_variances(feature_type: str) -> FloatArray:
            matrix = self.matrices[feature_type]
            mean_squares = _multiply_transformed(matrix, np.square, uniform)
            variances: FloatArray = np.maximum(mean_squares - (matrix.T @ uniform) ** 2, 0)
            return variances

        return self.map_feature_types(compute_variances, self.matrices)


def multiply(matrix: SparseMatrix, array: FloatArray) -> FloatArray:
    """Return `matrix @ array` in single precision, for an `array` with any number of axes."""
    flat = array.reshape(len(array), math.prod(array.shape[1:])).astype(np.float32, copy=False)
    product: FloatArray = (matrix @ flat).reshape(matrix.shape[0], *array.shape[1:])
    return product


def sample_excerpts(
    texts: Sequence[str], indices: IntArray, rng: np.random.Generator
) -> Iterator[tuple[int, str]]:
    """Yield each of `indices` with excerpts of several lengths from that one of `texts`.

    They calibrate a head for short texts. An excerpt consists of whole random posts, as the text of
    a real author does, unless its length is less than that of a post.
    """
    sample = [texts[index] for index in indices[:_POST_LENGTH_SAMPLE_SIZE].tolist()]
    post_length = np.median([len(text) / text.count(POST_END) for text in sample])
    for index in indices.tolist():
        posts = texts[index].split(POST_END)[:-1]
        for length in np.multiply(_EXCERPT_CHARACTERS, rng.uniform(0.5, 2)).astype(int).tolist():
            post_count = round(length / post_length)
            if 2 * post_count > len(posts):
                break
            sampled_posts = [posts[i] for i in rng.permutation(len(posts))[: max(post_count, 1)]]
            text = (
                POST_END.join(sampled_posts)
                if post_count
                else sampled_posts[0][:length].rsplit(maxsplit=1)[0]
            )
            yield index, text + POST_END


def _count_features(tokens: Tokens, indexes: Mapping[str, HashIndex]) -> dict[str, SparseMatrix]:
    matrices = {}
    for feature_type, index in indexes.items():
        features = FEATURE_EXTRACTORS[feature_type](tokens)
        feature_ids = index.find(features.hashes)
        counts = CsrMatrix.count_occurrences(feature_ids, features.offsets, index.size)
        values = compute_saturated_tf(counts)
        entries = values.data, values.indices.astype(np.int32), values.indptr.astype(np.int32)
        matrices[feature_type] = sparse.csr_array(entries, (len(values), index.size))
    return matrices


def _multiply_transformed(
    matrix: SparseMatrix, transform: Callable[[FloatArray], FloatArray], array: FloatArray
) -> FloatArray:
    """Return `transform(matrix).T @ array`, transforming one block of CSC columns at a time."""
    inner_cuts = np.searchsorted(
        matrix.indptr, np.arange(_BLOCK_ENTRIES, matrix.nnz, _BLOCK_ENTRIES)
    )
    products = []
    for start, stop in pairwise([0, *inner_cuts, matrix.shape[1]]):
        indptr = matrix.indptr[start : stop + 1]
        entries = slice(indptr[0], indptr[-1])
        block = transform(matrix.data[entries]), matrix.indices[entries], indptr - indptr[0]
        products.append(multiply(sparse.csr_array(block, (stop - start, matrix.shape[0])), array))
    return np.concatenate(products)
