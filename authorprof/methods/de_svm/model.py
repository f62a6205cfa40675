"""DE+SVM at prediction time: document embeddings, and the SVMs as quadratic forms."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import combinations
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from authorprof._utils.arrays import (
    FloatArray,
    Hashes,
    IntArray,
    NamedArrays,
    compute_offsets,
    compute_row_indices,
)
from authorprof.methods.base import (
    Contrast,
    ScoreDecomposition,
    SpanAttributions,
    TraitPredictions,
    distribute_over_occurrences,
    multiply_reproducibly,
)
from authorprof.storage.model import Model, Trait
from authorprof.text.hashing import HashIndex
from authorprof.text.pos import Tagger, TaggerWeights
from authorprof.text.sparse import CsrMatrix
from authorprof.text.tokens import Tokens

_BAND_ROWS = 64
_MAX_CHUNK_ELEMENTS = 1 << 20  # bounds the memory for a batch of many short authors


class TokenIds(NamedTuple):
    """The tokens of a batch of authors, as indices into the embedder's tables."""

    words: IntArray
    """(n_tokens,). An unknown word has the vocabulary's size."""
    tags: IntArray | None
    """(n_tokens,), or None without a POS tagger."""
    offsets: IntArray
    """(n_authors + 1,)."""


class TokenCounts(NamedTuple):
    """How often each author of a batch uses each word, and each word with each POS tag."""

    words: CsrMatrix
    tagged_words: CsrMatrix | None
    """The column of a word and a tag is word · n_tags + tag."""


class TagEmbedding(NamedTuple):
    """A POS tagger with a vector for each of its tags."""

    tagger: Tagger
    vectors: FloatArray
    """(n_tags, n_tag_dimensions). The end of a post is the last tag."""


class DocumentEmbedder:
    """Represents an author by the tf-idf-weighted mean of the vectors of their distinct words.

    Args:
        hashes: Shape (n_words,): the sorted vocabulary.
        quantized_vectors: Shape (n_words, n_word_dimensions), int8.
        scales: Shape (n_words, 1): the factor that restores each row of `quantized_vectors`.
        tags: If given, a word's vector is extended with the mean vector of its occurrences' tags.
    """

    def __init__(
        self,
        hashes: Hashes,
        quantized_vectors: IntArray,
        scales: FloatArray,
        tags: TagEmbedding | None = None,
    ) -> None:
        self.hashes, self.quantized_vectors, self.scales = hashes, quantized_vectors, scales
        self.tags = tags
        self._index = HashIndex(hashes)

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        tags = None
        if "tag_vectors" in arrays:
            tags = TagEmbedding(Tagger(TaggerWeights.from_arrays(arrays)), arrays["tag_vectors"])
        return cls(arrays["keys"], arrays["vectors"], arrays["scale"], tags)

    def to_arrays(self) -> NamedArrays:
        arrays: NamedArrays = {
            "keys": self.hashes,
            "vectors": self.quantized_vectors,
            "scale": self.scales,
        }
        if self.tags:
            arrays |= {"tag_vectors": self.tags.vectors} | self.tags.tagger.parameters.to_arrays()
        return arrays

    def encode_tokens(self, tokens: Tokens) -> TokenIds:
        tags = self.tags.tagger.tag_tokens(tokens) if self.tags else None
        return TokenIds(self._index.find(tokens.hashes), tags, tokens.offsets)

    def count_tokens(self, tokens: Tokens) -> TokenCounts:
        return self.count_token_ids(self.encode_tokens(tokens))

    def count_token_ids(self, ids: TokenIds) -> TokenCounts:
        words = CsrMatrix.count_occurrences(ids.words, ids.offsets, len(self.hashes))
        if self.tags is None or ids.tags is None:
            return TokenCounts(words, None)
        tag_count = len(self.tags.vectors)
        column_count = len(self.hashes) * tag_count
        columns = np.minimum(ids.words * tag_count + ids.tags, column_count)
        return TokenCounts(words, CsrMatrix.count_occurrences(columns, ids.offsets, column_count))

    def compute_embeddings(self, counts: TokenCounts, idf: FloatArray) -> FloatArray:
        """Return shape (n_authors, n_dimensions). `idf` has shape (n_words,)."""
        weights = compute_word_weights(counts.words, idf)
        scaled_weights = weights.with_data(weights.data * self.scales.take(weights.indices))
        word_centroids = scaled_weights.dot(self.quantized_vectors)
        if self.tags is None or counts.tagged_words is None:
            return word_centroids
        # A word's weight is divided among its occurrences, and each adds its part to its tag.
        tag_count = len(self.tags.vectors)
        words, tags = np.divmod(counts.tagged_words.indices, tag_count)
        authors = compute_row_indices(counts.tagged_words.indptr)
        # For each entry of `counts.tagged_words`, the entry of its word in `counts.words`.
        word_entries = np.cumsum(np.diff(authors * len(self.hashes) + words, prepend=-1) > 0) - 1
        entry_weights = counts.tagged_words.data * (weights.data / counts.words.data)[word_entries]
        tag_weights = np.bincount(
            authors * tag_count + tags, entry_weights, len(weights) * tag_count
        )
        tag_centroids = multiply_reproducibly(tag_weights.reshape(-1, tag_count), self.tags.vectors)
        return np.hstack([word_centroids, tag_centroids])

    def compute_projections(self, ids: TokenIds, direction: FloatArray) -> FloatArray:
        """Return shape (n_tokens,): the dot product of each token's vector with `direction`."""
        word_direction, tag_direction = np.split(direction, [self.quantized_vectors.shape[1]])
        used_words = np.flatnonzero(np.bincount(ids.words)[: len(self.hashes)])
        used_vectors = self.quantized_vectors[used_words] * self.scales[used_words]
        word_projections = np.zeros(len(self.hashes) + 1)
        word_projections[used_words] = used_vectors @ word_direction
        projections = word_projections[ids.words]
        if self.tags and ids.tags is not None:
            projections += (self.tags.vectors @ tag_direction).take(ids.tags, mode="clip")
        return projections


def compute_word_weights(word_counts: CsrMatrix, idf: FloatArray) -> CsrMatrix:
    """Return (1 + log tf) · idf, normalized so that each author's weights sum to 1."""
    weights = word_counts.compute_tf_idf(idf)
    return weights.divide_rows(np.maximum(weights.sum_rows(weights.data), 1e-12))


class DeSvmHeads(NamedTuple):
    """The SVMs of one head group, expanded so that they need no support vectors.

    Each trait has a decision function per pair of classes (`list_class_pairs`), or one if it is
    numeric. With d = embedding - `center`, function f is
    `constants[f] + linear[f]·d + d·Q[f]·d`, where Q[f] is upper triangular. Centering keeps the
    last term small enough to store Q in half precision.
    """

    traits: tuple[Trait, ...]
    idf: FloatArray
    """(n_words,)."""
    center: FloatArray
    """(n_dimensions,) the mean training embedding."""
    constants: FloatArray
    """(n_functions,)."""
    linear: FloatArray
    """(n_functions, n_dimensions)."""
    quadratic: FloatArray
    """(n_functions, n_dimensions · (n_dimensions + 1) / 2): Q's upper triangle, row by row."""
    quadratic_scales: FloatArray
    """(n_functions, 1): the factor that restores each row of `quadratic`."""

    @classmethod
    def from_arrays(cls, traits: tuple[Trait, ...], arrays: Mapping[str, NDArray[Any]]) -> Self:
        return cls(
            traits,
            idf=arrays["idf"],
            center=arrays["centre"],
            constants=arrays["constant"],
            linear=arrays["linear"],
            quadratic=arrays["quadratic"],
            quadratic_scales=arrays["scale"],
        )

    def to_arrays(self) -> NamedArrays:
        return {
            "idf": self.idf,
            "centre": self.center,
            "constant": self.constants,
            "linear": self.linear,
            "quadratic": self.quadratic,
            "scale": self.quadratic_scales,
        }

    def get_function_slice(self, trait: Trait) -> slice:
        """Return the indices of the decision functions of `trait`."""
        offsets = compute_offsets([len(list_class_pairs(other)) for other in self.traits])
        trait_index = self.traits.index(trait)
        return slice(*offsets[trait_index : trait_index + 2].tolist())


class QuadraticForms:
    """Evaluates the decision functions of `heads`."""

    def __init__(self, heads: DeSvmHeads) -> None:
        self.heads = heads
        size = len(heads.center)
        matrices = np.zeros((len(heads.constants), size, size))
        matrices[:, *np.triu_indices(size)] = heads.quadratic * heads.quadratic_scales
        # Q in bands of rows that start at the diagonal, so that products skip most of its zeros.
        self._bands = [
            matrices[:, start : start + _BAND_ROWS, start:].copy()
            for start in range(0, size, _BAND_ROWS)
        ]

    def compute_decisions(self, embeddings: FloatArray) -> FloatArray:
        """Return shape (n_authors, n_functions)."""
        decisions = np.empty((len(embeddings), len(self.heads.constants)))
        chunk_size = max(_MAX_CHUNK_ELEMENTS // self.heads.linear.size, 1)
        for start in range(0, len(embeddings), chunk_size):
            chunk = embeddings[start : start + chunk_size]
            terms = self.compute_effective_weights(chunk) * (chunk - self.heads.center)[:, None]
            decisions[start : start + chunk_size] = self.heads.constants + terms.sum(axis=2)
        return decisions

    def compute_effective_weights(self, embeddings: FloatArray) -> FloatArray:
        """Return linear + Q·d, of shape (n_authors, n_functions, n_dimensions).

        A decision is constant + effective weights · d. They are not its gradient.
        """
        deviations = embeddings - self.heads.center
        products = []
        for band in self._bands:
            function_count, row_count, column_count = band.shape
            product = multiply_reproducibly(
                deviations[:, -column_count:], band.reshape(-1, column_count).T
            )
            products.append(product.reshape(-1, function_count, row_count))
        effective_weights: FloatArray = self.heads.linear + np.concatenate(products, axis=2)
        return effective_weights


def list_class_pairs(trait: Trait) -> list[tuple[int, int]]:
    """Return the classes of each decision function. A positive decision favours the first."""
    return list(combinations(range(len(trait.labels)), 2)) or [(0, 0)]


class DeSvm:
    """Predicts with a stored DE+SVM model."""

    calibrated = False

    def __init__(self, model: Model) -> None:
        self._head_by_trait = model.get_heads()
        self._embedder = DocumentEmbedder.from_arrays(model.arrays)
        self._forms = [
            QuadraticForms(DeSvmHeads.from_arrays(group.traits, group.arrays))
            for group in model.head_groups
        ]

    def predict(self, texts: Sequence[str]) -> dict[str, TraitPredictions]:
        counts = self._embedder.count_tokens(Tokens(texts))
        predictions: dict[str, TraitPredictions] = {}
        for forms in self._forms:
            heads = forms.heads
            decisions = forms.compute_decisions(
                self._embedder.compute_embeddings(counts, heads.idf)
            )
            for trait in heads.traits:
                values = _compute_scores(decisions[:, heads.get_function_slice(trait)], trait)
                predictions.setdefault(trait.name, TraitPredictions.from_values(values))
        return predictions

    def decompose_scores(
        self, text: str, tokens: Tokens, contrasts: Sequence[Contrast]
    ) -> Iterator[ScoreDecomposition]:
        """Attribute the decision function between each contrast's classes to the words."""
        ids = self._embedder.encode_tokens(tokens)
        counts = self._embedder.count_token_ids(ids)
        for name, label_index, runner_up_index in contrasts:
            group_index, trait = self._head_by_trait[name]
            forms = self._forms[group_index]
            heads = forms.heads
            pair = min(label_index, runner_up_index), max(label_index, runner_up_index)
            function = heads.get_function_slice(trait).start + list_class_pairs(trait).index(pair)
            sign = -1 if label_index > runner_up_index else 1

            # d is the weighted mean of (token vector - center), so direction·d sums over tokens.
            embedding = self._embedder.compute_embeddings(counts, heads.idf)
            direction = sign * forms.compute_effective_weights(embedding)[0, function]
            weights = compute_word_weights(counts.words, heads.idf)
            attributions = distribute_over_occurrences(
                ids.words, weights.indices, weights.data, len(heads.idf)
            )
            attributions *= (
                self._embedder.compute_projections(ids, direction) - heads.center @ direction
            )
            score = sign * forms.compute_decisions(embedding)[0, function]
            baseline = sign * heads.constants[function] if weights.data.any() else score
            spans = SpanAttributions("word", tokens.starts, tokens.ends, attributions)
            yield ScoreDecomposition(score, baseline, [spans])


def _compute_scores(decisions: FloatArray, trait: Trait) -> FloatArray:
    """Convert pairwise decisions to shape (n_authors, n_classes), as scikit-learn's `SVC` does.

    A score is the number of one-against-one votes, plus a tie-breaker below 1/3 from the margins.
    """
    if not trait.labels:
        return decisions
    if len(trait.labels) == 2:
        return np.hstack([decisions, -decisions])
    votes, margins = np.zeros((2, len(decisions), len(trait.labels)))
    for decision, (first, second) in zip(decisions.T, list_class_pairs(trait), strict=True):
        votes[:, first] += decision >= 0
        votes[:, second] += decision < 0
        margins[:, first] += decision
        margins[:, second] -= decision
    scores: FloatArray = votes + margins / (3 * (np.abs(margins) + 1))
    return scores
