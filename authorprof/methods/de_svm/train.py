"""Fits DE+SVM with gensim, NLTK and scikit-learn, and exports it as plain arrays."""

import json
import logging
import lzma
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import chain, combinations, pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.svm import SVC, SVR

from authorprof._utils.arrays import (
    FloatArray,
    Hashes,
    IntArray,
    NamedArrays,
    compute_offsets,
    compute_row_indices,
    quantize_matrix,
)
from authorprof._utils.parallel import map_in_processes
from authorprof._utils.progress import track_progress
from authorprof.errors import require_extra
from authorprof.methods.de_svm.model import DeSvmHeads, DocumentEmbedder, TagEmbedding, TokenCounts
from authorprof.methods.fitting.learner import Learner
from authorprof.methods.fitting.settings import (
    WeightedSettings,
    make_choice_setting,
    make_minimum_setting,
    make_positive_setting,
    make_setting,
)
from authorprof.methods.fitting.skipgram import SkipGramSettings, train_skip_gram, train_vectors
from authorprof.methods.fitting.training_set import TrainingSet
from authorprof.methods.fitting.vocabulary import select_vocabulary
from authorprof.storage.store import BUNDLED_DIRECTORY
from authorprof.text.hashing import hash_strings
from authorprof.text.pos import WEIGHT_SCALE, Tagger, TaggerWeights
from authorprof.text.sparse import CsrMatrix
from authorprof.text.tokens import Tokens, iter_text_batches

log = logging.getLogger(__name__)

_NLTK_TAGGER_PATH = BUNDLED_DIRECTORY / "en" / "tagger" / "perceptron.json.xz"
_TAG_VECTOR_SETTINGS = SkipGramSettings(dimensions=20, window=5, epochs=5, sample=1e-3)
_TAG_SAMPLE_CHARACTERS = 4_500_000  # about a million tokens, which is ample for 46 tags
_TEXTS_PER_TASK = 128
_GAMMA_RULES = ("scale", "auto")


@dataclass(kw_only=True, eq=False)
class EmbeddingSettings(SkipGramSettings):
    """The settings of the document embeddings."""

    pos: bool = make_choice_setting(True, False)
    words: int = make_minimum_setting(1, 19_000)
    """Vectors are stored for this many of the most widely used words."""


def _parse_gamma(value: object) -> float | str:
    text = str(value).strip().lower()
    return text if text in _GAMMA_RULES else float(text)


@dataclass(kw_only=True, eq=False)
class DeSvmSettings(WeightedSettings, EmbeddingSettings):
    """The settings of DE+SVM, which docs/papers.md describes. The SVM's are the paper's."""

    method = "de-svm"
    fit_only = ("C", "degree", "gamma", "coef0", "epsilon", "pool_tokens", "only_words")
    max_class_count = 64  # each pair of classes stores 100 kB, and takes 500 kB in prediction

    C: float = make_positive_setting(10.0)
    degree: int = make_choice_setting(2, 1)
    """A higher degree would require storing the support vectors, which are authors."""
    gamma: float | str = make_setting(
        1.0,
        "a number above 0, scale or auto",
        lambda gamma: gamma in _GAMMA_RULES or gamma > 0,
        convert=_parse_gamma,
    )
    coef0: float = make_minimum_setting(0, 0.0)
    epsilon: float = make_minimum_setting(0, 0.1)
    pool_tokens: int = make_minimum_setting(0, 0)
    """Shorter authors with equal labels are combined into examples of about this many tokens."""
    only_words: str = make_setting("", "a space-separated list of words", lambda _: True)
    """If not empty, no other word gets a weight."""


class _Examples(NamedTuple):
    """What the SVMs of a head group are fitted on."""

    embeddings: FloatArray
    """(n_examples, n_dimensions)."""
    targets: Sequence[NDArray[Any]]
    """(n_examples,) for each trait."""
    sample_weight: FloatArray
    """(n_examples,) with a mean of 1."""


class _DecisionFunction(NamedTuple):
    """The function Σᵢ dual_coefficients[i] · kernel(support_vectors[i], x) + intercept."""

    support_vectors: FloatArray
    dual_coefficients: FloatArray
    intercept: float


class DeSvmLearner(Learner):
    """Builds the `embedder` and counts the words and tags of the texts once, for any labels."""

    settings_class = DeSvmSettings
    settings: DeSvmSettings

    def __post_init__(self) -> None:
        texts, settings, jobs = self.texts, self.settings, self.jobs
        self._has_trained_vectors = self.vectors is None
        if self.vectors is None:
            log.info("Training word vectors for %s", self.lang)
            self.vectors = train_vectors(texts, settings, self.seed, jobs)
        vocabulary = select_vocabulary(texts, settings.words, among=self.vectors.hashes, jobs=jobs)
        vectors = self.vectors.select_words(vocabulary)
        has_tags = self.lang == "en" and settings.pos
        self.embedder = DocumentEmbedder(
            vectors.hashes,
            *quantize_matrix(vectors.matrix, axis=1),
            tags=_train_tag_embedding(texts, self.seed, jobs) if has_tags else None,
        )
        starts = range(0, len(texts), _TEXTS_PER_TASK)
        results = map_in_processes(self._count_tokens, starts, jobs)
        self._batch_counts = list(chain(*track_progress(results, "counting", len(starts))))

    def fit(self, training_sets: Sequence[TrainingSet]) -> tuple[NamedArrays, list[NamedArrays]]:
        head_groups = map_in_processes(self._fit_heads, training_sets, self.jobs)
        return self.embedder.to_arrays(), [heads.to_arrays() for heads in head_groups]

    def with_settings(self, settings: Any) -> Self:
        """Train the skip-gram again only if its own settings have changed."""
        is_changed = settings.get_vector_settings() != self.settings.get_vector_settings()
        if self._has_trained_vectors and is_changed:
            return replace(self, settings=settings, vectors=None)
        learner = super().with_settings(settings)
        learner._has_trained_vectors = self._has_trained_vectors
        return learner

    def compute_idf(self, indices: IntArray) -> FloatArray:
        """Return log(N / df) among the authors at `indices`, or 0 for a word that none uses."""
        word_counts = [counts.words for counts in self._batch_counts]
        row_lengths = np.concatenate([matrix.row_lengths for matrix in word_counts])
        is_included = np.isin(np.arange(len(row_lengths)), indices).repeat(row_lengths)
        word_ids = np.concatenate([matrix.indices for matrix in word_counts])[is_included]
        document_frequency = np.bincount(word_ids, minlength=len(self.embedder.hashes))
        idf = np.log(len(indices) / np.maximum(document_frequency, 1))
        return np.where(document_frequency > 0, idf, 0).astype(np.float32)

    def compute_embeddings(self, idf: FloatArray) -> FloatArray:
        """Return shape (n_texts, n_dimensions)."""
        embedder = self.embedder
        return np.vstack([embedder.compute_embeddings(batch, idf) for batch in self._batch_counts])

    def _count_tokens(self, start: int) -> list[TokenCounts]:
        batches = iter_text_batches(self.texts[start : start + _TEXTS_PER_TASK])
        return [self.embedder.count_tokens(Tokens(batch)) for batch in batches]

    def _fit_heads(self, training_set: TrainingSet) -> DeSvmHeads:
        settings: DeSvmSettings = self.get_settings(training_set)
        idf = self.compute_idf(training_set.indices)
        if settings.only_words:
            idf *= np.isin(self.embedder.hashes, hash_strings(settings.only_words.split()))
        embeddings = self.compute_embeddings(idf)[training_set.indices].astype(np.float64)
        examples = _Examples(embeddings, training_set.targets, training_set.sample_weight)
        if settings.pool_tokens:
            pool_ids = self._assign_pools(training_set, settings.pool_tokens)
            totals = self._sum_by_author(lambda counts: counts.compute_tf_idf(idf))
            examples = _pool_examples(examples, pool_ids, totals[training_set.indices])

        center = examples.embeddings.mean(axis=0).astype(np.float32)
        expansions = []
        for trait, target in zip(training_set.traits, examples.targets, strict=True):
            svm = _create_svm(settings, examples.embeddings, is_numeric=not trait.labels)
            svm.fit(examples.embeddings, target, sample_weight=examples.sample_weight)
            expansions += [_expand_kernel(svm, each, center) for each in _iter_functions(svm)]
        constants, linear, quadratic = map(np.array, zip(*expansions, strict=True))
        scales = np.abs(quadratic).max(axis=1, keepdims=True, initial=1e-12)
        quadratic = (quadratic / scales).astype(np.float16)
        return DeSvmHeads(training_set.traits, idf, center, constants, linear, quadratic, scales)

    def _sum_by_author(self, transform: Callable[[CsrMatrix], CsrMatrix]) -> FloatArray:
        """Return shape (n_texts,): the row sums of `transform` of the word counts."""
        matrices = (transform(counts.words) for counts in self._batch_counts)
        return np.concatenate([matrix.sum_rows(matrix.data) for matrix in matrices])

    def _assign_pools(self, training_set: TrainingSet, pool_tokens: int) -> IntArray:
        """Return (n_authors,) ids from 0. A pool is consecutive authors of one domain and label."""
        token_counts = self._sum_by_author(lambda counts: counts)[training_set.indices].astype(int)
        strata = np.column_stack([training_set.domain_ids, *training_set.targets])
        stratum_ids = np.unique(strata, axis=0, return_inverse=True)[1]
        order = np.argsort(stratum_ids, kind="stable")
        chunk_ids = np.empty(len(order), int)
        chunk_ids[order] = compute_offsets(token_counts[order])[:-1] // pool_tokens
        return np.unique(np.column_stack([stratum_ids, chunk_ids]), axis=0, return_inverse=True)[1]


def _pool_examples(examples: _Examples, pool_ids: IntArray, tf_idf_totals: FloatArray) -> _Examples:
    """Replace the examples of each pool with one, which gets the sum of their sample weights.

    Its embedding is their mean, weighted by `tf_idf_totals`, which approximates their joined text.
    """
    first_members = np.unique(pool_ids, return_index=True)[1]
    embeddings = np.zeros((len(first_members), examples.embeddings.shape[1]))
    np.add.at(embeddings, pool_ids, examples.embeddings * tf_idf_totals[:, None])
    embeddings /= np.maximum(np.bincount(pool_ids, tf_idf_totals), 1e-12)[:, None]
    weights = np.bincount(pool_ids, examples.sample_weight)
    targets = [target[first_members] for target in examples.targets]
    return _Examples(embeddings, targets, weights / weights.mean())


def _create_svm(settings: DeSvmSettings, embeddings: FloatArray, is_numeric: bool) -> Any:
    """Return an unfitted SVM. Its `gamma` is a number, as `_expand_kernel` needs the value."""
    gamma = settings.gamma
    if gamma in _GAMMA_RULES:  # scikit-learn's definitions
        variance = float(embeddings.var()) if gamma == "scale" else 1.0
        gamma = 1 / (embeddings.shape[1] * variance) if variance else 1.0
    parameters = {"C": settings.C, "degree": settings.degree, "coef0": settings.coef0}
    if is_numeric:
        return SVR(kernel="poly", gamma=gamma, epsilon=settings.epsilon, **parameters)
    return SVC(kernel="poly", gamma=gamma, **parameters)


def _iter_functions(svm: Any) -> Iterator[_DecisionFunction]:
    """Yield the decision functions of a fitted `svm`, in the order of `list_class_pairs`."""
    vectors, coefficients, intercepts = svm.support_vectors_, svm.dual_coef_, svm.intercept_
    if isinstance(svm, SVR):
        yield _DecisionFunction(vectors, coefficients[0], intercepts[0])
    elif len(svm.classes_) == 2:  # here scikit-learn's sign favours the second class
        yield _DecisionFunction(vectors, -coefficients[0], -intercepts[0])
    else:
        classes = compute_row_indices(compute_offsets(svm.n_support_))
        pairs = combinations(range(len(svm.classes_)), 2)
        for (first, second), intercept in zip(pairs, intercepts, strict=True):
            is_in_pair = (classes == first) | (classes == second)
            combined = np.where(classes == first, coefficients[second - 1], coefficients[first])
            yield _DecisionFunction(vectors[is_in_pair], combined[is_in_pair], intercept)


def _expand_kernel(
    svm: Any, function: _DecisionFunction, center: FloatArray
) -> tuple[float, FloatArray, FloatArray]:
    """Expand `function`, whose kernel is (gamma · s·x + coef0)^degree, around `center`.

    Returns:
        The constant, the linear coefficients and the upper triangle, as `DeSvmHeads` defines them.
    """
    vectors, coefficients, intercept = function
    gamma, degree = svm.gamma, svm.degree
    bases = gamma * vectors @ center + svm.coef0  # (n_support_vectors,)
    constant = float(coefficients @ bases**degree + intercept)
    linear = degree * gamma * (coefficients * bases ** (degree - 1)) @ vectors
    symmetric = (degree - 1) * gamma**2 * (vectors.T * coefficients) @ vectors
    triangular = 2 * symmetric - np.diag(symmetric.diagonal())
    return constant, linear, triangular[np.triu_indices(len(center))]


def _train_tag_embedding(texts: Sequence[str], seed: int, jobs: int) -> TagEmbedding:
    """Tag a random sample of `texts`, and train a skip-gram on the sequences of tags."""
    tagger = Tagger(export_tagger(load_nltk_tagger()))
    order = np.random.default_rng(seed).permutation(len(texts)).tolist()
    offsets = compute_offsets([len(texts[index]) for index in order])
    sample = (texts[index] for index in order[: np.searchsorted(offsets, _TAG_SAMPLE_CHARACTERS)])
    sequences = []
    for tokens in map(Tokens, iter_text_batches(sample)):
        tags = tagger.tag_tokens(tokens)
        sequences += [tags[start:end] for start, end in pairwise(tokens.offsets)]
    tag_count = len(tagger.tag_names) + 1  # the end of a post is a tag too
    return TagEmbedding(
        tagger, train_skip_gram(sequences, tag_count, _TAG_VECTOR_SETTINGS, seed, jobs)
    )


def load_nltk_tagger() -> Any:
    """Return NLTK's English `PerceptronTagger`, with the weights that ship with the models."""
    with require_extra("train"):
        from nltk.tag.perceptron import PerceptronTagger

    return PerceptronTagger.decode_json_obj(
        json.loads(lzma.decompress(_NLTK_TAGGER_PATH.read_bytes()))
    )


def export_tagger(nltk_tagger: Any) -> TaggerWeights:
    """Convert a `PerceptronTagger` to the arrays with which prediction tags without NLTK."""
    tag_names = sorted(nltk_tagger.classes, reverse=True)
    index_by_tag = {tag: index for index, tag in enumerate(tag_names)}
    feature_hashes, rows = _sort_by_hash(nltk_tagger.model.weights)
    word_hashes, word_tags = _sort_by_hash(nltk_tagger.tagdict)
    weights = [round(weight * WEIGHT_SCALE) for row in rows for weight in row.values()]
    return TaggerWeights(
        tag_names=np.array(tag_names),
        feature_hashes=feature_hashes,
        indptr=compute_offsets(list(map(len, rows))).astype(np.int32),
        tag_indices=np.array([index_by_tag[tag] for row in rows for tag in row], np.uint8),
        weights=np.array(weights, np.int32),
        word_hashes=word_hashes,
        word_tags=np.array([index_by_tag[tag] for tag in word_tags], np.uint8),
    )


def _sort_by_hash[T](mapping: Mapping[str, T]) -> tuple[Hashes, list[T]]:
    """Return the sorted hashes of the keys of `mapping`, and its values in that order."""
    hashes, values = hash_strings(mapping), list(mapping.values())
    order = np.argsort(hashes)
    return hashes[order], [values[index] for index in order]
