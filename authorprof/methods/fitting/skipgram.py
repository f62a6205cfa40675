"""Trains word vectors with gensim's skip-gram, in parallel and reproducibly.

gensim's own threads update one model without locks, so their result depends on timing. Here two
replicas train on separate shards of the text instead, and are averaged after each round (local
SGD). The result is the same whether the replicas run concurrently or one after the other.
"""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from authorprof._utils.arrays import FloatArray, IntArray
from authorprof._utils.parallel import get_default_jobs, map_in_threads
from authorprof._utils.progress import track_progress
from authorprof.errors import AuthorprofError, require_extra
from authorprof.methods.fitting.settings import (
    Settings,
    make_minimum_setting,
    make_positive_setting,
)
from authorprof.methods.fitting.vectors import WordVectors
from authorprof.methods.fitting.vocabulary import select_vocabulary
from authorprof.text.hashing import HashIndex
from authorprof.text.tokens import Tokens, iter_text_batches

log = logging.getLogger(__name__)

_MAX_SENTENCE_TOKENS = 5000  # gensim ignores whatever follows a sentence's first 10,000 tokens
_TARGET_TOKEN_COUNT = 20_000_000  # over all epochs, if `epochs` is 0
_REPLICA_COUNT = 2
_ROUND_COUNT = 32
_FINAL_LEARNING_RATE = 0.0001


@dataclass(kw_only=True, eq=False)
class SkipGramSettings(Settings):
    """The settings of the word vectors. docs/vectors.md describes them."""

    dimensions: int = make_minimum_setting(1, 300)
    window: int = make_minimum_setting(1, 10)
    epochs: int = make_minimum_setting(0, 0)
    """0 chooses from 5 to 30: the smaller the corpus, the more."""
    sample: float = make_minimum_setting(0, 1e-4)
    negative: int = make_minimum_setting(1, 5)
    learning_rate: float = make_positive_setting(0.05)
    """Twice gensim's default, which leaves the vectors of a few million words undertrained."""
    threads: int = make_minimum_setting(0, 1)
    """gensim's threads per replica, or 0 for all cores. Only 1 is reproducible."""

    def get_vector_settings(self) -> list[object]:
        """Return a list that is equal for settings that give the same vectors."""
        return [getattr(self, setting.name) for setting in fields(SkipGramSettings)]


def train_vectors(
    texts: Sequence[str], settings: SkipGramSettings, seed: int, jobs: int = 1
) -> WordVectors:
    """Train vectors for the vocabulary of the clean `texts`. A window may span several posts."""
    hashes = select_vocabulary(texts, jobs=jobs)
    if not len(hashes):
        raise AuthorprofError("too small to train word vectors on: no word is used by 3 people")
    index = HashIndex(hashes)
    sequences = []
    for tokens in map(Tokens, iter_text_batches(texts)):
        word_ids = index.find(tokens.hashes).astype(np.int32)
        author_ids = (word_ids[start:end] for start, end in pairwise(tokens.offsets))
        sequences += [ids[ids < index.size] for ids in author_ids]
    return WordVectors(hashes, train_skip_gram(sequences, index.size, settings, seed, jobs))


def train_skip_gram(
    sequences: Sequence[IntArray],
    vocabulary_size: int,
    settings: SkipGramSettings,
    seed: int,
    jobs: int = 1,
) -> FloatArray:
    """Return shape (vocabulary_size, dimensions), for `sequences` of ids below `vocabulary_size`.

    An id that never occurs gets zeros. The result does not depend on `jobs`.
    """
    sentences = [
        sequence[start : start + _MAX_SENTENCE_TOKENS]
        for sequence in sequences
        for start in range(0, len(sequence), _MAX_SENTENCE_TOKENS)
    ]
    counts = np.bincount(np.concatenate(sentences), minlength=vocabulary_size)
    epochs = settings.epochs or int(np.clip(round(_TARGET_TOKEN_COUNT / counts.sum()), 5, 30))
    rng = np.random.default_rng(seed)
    schedule = np.concatenate([rng.permutation(len(sentences)) for _ in range(epochs)])
    round_count = int(np.clip(len(schedule) // _REPLICA_COUNT, 1, _ROUND_COUNT))
    # Averaging divides each update by the number of replicas, so the rate is scaled up by it.
    initial_rate = settings.learning_rate * _REPLICA_COUNT
    learning_rates = np.linspace(initial_rate, _FINAL_LEARNING_RATE, round_count + 1)

    # gensim confuses integer keys with its own indices, so the ids are passed as strings.
    words = np.array(list(map(str, range(vocabulary_size))), object)
    replicas = _create_replicas(dict(zip(words, counts.tolist(), strict=True)), settings, rng)
    rounds = zip(np.array_split(schedule, round_count), pairwise(learning_rates), strict=True)
    for sentence_indices, rate_range in track_progress(rounds, "skip-gram rounds", round_count):
        shards = [
            (replica, [sentences[index] for index in sentence_indices[shard::_REPLICA_COUNT]])
            for shard, replica in enumerate(replicas)
        ]
        list(map_in_threads(partial(_train_replica, words, rate_range), shards, jobs))
        _average_weights([replica.wv.vectors for replica in replicas])
        _average_weights([replica.syn1neg for replica in replicas])

    matrix = np.zeros((vocabulary_size, settings.dimensions), np.float32)
    matrix[list(map(int, replicas[0].wv.index_to_key))] = replicas[0].wv.vectors
    return matrix


def _create_replicas(
    word_counts: dict[str, int], settings: SkipGramSettings, rng: np.random.Generator
) -> list[Any]:
    """Return gensim models with equal weights and different seeds."""
    with require_extra("train"):
        from gensim.models import Word2Vec

    threads = settings.threads or get_default_jobs()
    if threads > 1:
        log.warning("With threads=%d, the seed no longer fixes the word vectors", threads)
    replicas: list[Any] = []
    for seed in rng.integers(2**31, size=_REPLICA_COUNT).tolist():
        replica = Word2Vec(
            sg=1,
            vector_size=settings.dimensions,
            window=settings.window,
            sample=settings.sample,
            negative=settings.negative,
            min_count=1,
            workers=threads,
            seed=seed,
        )
        replica.build_vocab_from_freq(word_counts)
        replicas.append(replica)
        replica.wv.vectors[:] = replicas[0].wv.vectors
    return replicas


def _train_replica(
    words: NDArray[np.object_], rate_range: tuple[float, float], shard: tuple[Any, list[IntArray]]
) -> None:
    replica, sentences = shard
    replica.train(
        (words[sentence].tolist() for sentence in sentences),
        total_words=sum(map(len, sentences)),
        epochs=1,
        start_alpha=rate_range[0],
        end_alpha=rate_range[1],
    )


def _average_weights(matrices: Sequence[FloatArray]) -> None:
    """Overwrite each of `matrices` with their mean."""
    mean, *others = matrices
    for matrix in others:
        mean += matrix
    mean /= len(matrices)
    for matrix in others:
        matrix[:] = mean
