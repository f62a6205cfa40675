"""Cross-lingual transfer: statistics of other languages' corpora in a shared embedding space."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple, Self

import numpy as np

from authorprof._utils.arrays import FloatArray, Hashes
from authorprof.errors import AuthorprofError
from authorprof.methods.ensemble.domains import (
    DomainData,
    EmbeddingMoments,
    compute_embedding_moments,
    sum_class_frequencies,
)
from authorprof.methods.ensemble.feature_matrices import FeatureMatrices
from authorprof.methods.ensemble.targets import TargetEncoding, rank_labels
from authorprof.methods.fitting.training_set import AuthorTexts, TrainingSet
from authorprof.methods.fitting.vectors import WordVectors, load_model2vec_vectors
from authorprof.records import Corpus
from authorprof.storage.model import Trait
from authorprof.text.normalization import normalize_authors

_TraitKey = tuple[str, tuple[str, ...]]
"""A trait's name and labels."""


class TraitSummary(NamedTuple):
    """One trait's embedding `moments`, and the result of `sum_class_frequencies`."""

    moments: EmbeddingMoments
    class_totals: FloatArray

    def merge(self, other: TraitSummary) -> TraitSummary:
        return TraitSummary(
            self.moments.merge(other.moments), self.class_totals + other.class_totals
        )


@dataclass(frozen=True)
class CrossLingualData:
    """A summary of labelled corpora for `train(transfer=...)`. Those of several languages add up.

    Attributes:
        vectors: The name or directory of a multilingual model2vec model.
        summaries: The statistics of each categorical trait. They hold no text and no author.
    """

    vectors: str
    summaries: Mapping[_TraitKey, TraitSummary] = field(default_factory=dict, repr=False)

    @classmethod
    def from_corpora(
        cls, corpora: Sequence[Corpus], traits: Sequence[str], vectors: str, seed: int = 0
    ) -> Self:
        """Summarize `corpora`, which are in one language, for those of `traits` that they have."""
        authors = [author for corpus in corpora for author in corpus.authors]
        domains = np.repeat([corpus.name for corpus in corpora], [len(c.authors) for c in corpora])
        batch = normalize_authors([author.posts for author in authors])
        rows = np.flatnonzero(batch.has_words).tolist()
        texts = AuthorTexts(
            [batch.texts[row].encode() for row in rows], domains=domains[rows].tolist()
        )
        word_vectors = load_model2vec_vectors(vectors, texts)
        vocabularies = {"word": word_vectors.hashes}
        features = FeatureMatrices.from_texts(texts, vocabularies)
        unit_vectors = standardize_vectors(word_vectors, word_vectors.hashes)

        summaries = {}
        for name in traits:
            labels = {
                i: authors[row].labels[name]
                for i, row in enumerate(rows)
                if name in authors[row].labels
            }
            if not labels:
                continue
            training_set = TrainingSet.from_labels(
                texts, list(labels), {name: list(labels.values())}, "balanced"
            )
            (trait,), (target,) = training_set.traits, training_set.targets
            if not trait.labels:
                raise AuthorprofError(f"only classes can be transferred, and {name!r} is a number")
            labelled = features.select_rows(training_set.indices)
            encoding = TargetEncoding.from_trait(trait, target)
            data = DomainData.build(
                training_set, encoding, labelled.token_counts, vocabularies, seed
            )
            is_included = np.ones((len(target), 1), bool)
            (moments,) = compute_embedding_moments(data, labelled, unit_vectors, is_included)
            class_totals = sum_class_frequencies(encoding.targets, data.domain_ids)
            summaries[name, trait.labels] = TraitSummary(moments, class_totals)
        return cls(vectors, summaries)

    def __add__(self, other: CrossLingualData) -> CrossLingualData:
        if other.vectors != self.vectors:
            raise AuthorprofError(
                f"cannot add data for the vectors {self.vectors} and {other.vectors}"
            )
        summaries = dict(self.summaries)
        for key, summary in other.summaries.items():
            summaries[key] = summaries[key].merge(summary) if key in summaries else summary
        return CrossLingualData(self.vectors, summaries)

    def get_summary(self, trait: Trait) -> TraitSummary | None:
        """Return the summary with the labels of `trait`, or with those and further ranges."""
        if summary := self.summaries.get((trait.name, trait.labels)):
            return summary
        for (name, labels), summary in self.summaries.items():
            is_shared = np.isin(labels, trait.labels)
            is_superset = name == trait.name and is_shared.sum() == len(trait.labels)
            if is_superset and rank_labels(trait) is not None:
                return summary._replace(class_totals=summary.class_totals[is_shared])
        return None


def standardize_vectors(vectors: WordVectors, words: Hashes) -> FloatArray:
    """Return unit vectors for `words`, or zeros, after subtracting the mean of all `vectors`."""
    centered = WordVectors(vectors.hashes, vectors.matrix - vectors.matrix.mean(axis=0))
    rows = centered.get_rows(words).astype(np.float32)
    unit_vectors: FloatArray = rows / (np.linalg.norm(rows, axis=1, keepdims=True) + 1e-9)
    return unit_vectors
