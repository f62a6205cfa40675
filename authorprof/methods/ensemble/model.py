"""Prediction with the default method: linear experts over hashed words and n-grams."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise, starmap
from typing import NamedTuple

import numpy as np

from authorprof._utils.arrays import FloatArray, Hashes, IntArray, compute_offsets
from authorprof.methods.base import (
    Contrast,
    ScoreDecomposition,
    SpanAttributions,
    TraitPredictions,
    distribute_over_occurrences,
)
from authorprof.methods.ensemble.head import (
    HeadInputs,
    count_columns,
    stack_columns,
)
from authorprof.methods.ensemble.serialization import WORD_RATE_TABLE, read_head
from authorprof.methods.ensemble.word_frequency import compute_word_frequencies
from authorprof.storage.model import Model
from authorprof.text.features import FEATURE_EXTRACTORS
from authorprof.text.hashing import HashIndex
from authorprof.text.sparse import CsrMatrix
from authorprof.text.tokens import Tokens

_COLUMN_MULTIPLE = 8
"""Zeros pad the weights to a multiple of this width, whose rows numpy copies twice as fast."""


def compute_saturated_tf(counts: CsrMatrix) -> CsrMatrix:
    """Return the feature values: each count c becomes c / (c + 1), and each row has unit norm."""
    values = counts.data / (counts.data + 1)
    return counts.with_data(values).divide_rows(np.sqrt(counts.sum_rows(values * values)))


class PrevalenceInputs(NamedTuple):
    """What prevalence estimation needs to know about a batch of texts, for one trait.

    Attributes:
        probabilities: (n_texts, n_classes), or the (n_texts, 1) values of a numeric trait.
        token_counts: (n_texts,).
        in_domain_probabilities: (n_texts,) how far the in-domain confusion matrices apply.
        word_frequencies: (n_texts, n_words) for the words of the head's `word_reference`.
    """

    probabilities: FloatArray
    token_counts: IntArray
    in_domain_probabilities: FloatArray
    word_frequencies: FloatArray


class _Occurrences(NamedTuple):
    """The features of one type in one text: each occurrence's span and row, and their counts."""

    starts: IntArray
    ends: IntArray
    feature_ids: IntArray
    counts: CsrMatrix


class _FeatureTable:
    """The vocabulary of one feature type, and its (n_features, n_columns) weights."""

    def __init__(self, feature_type: str, hashes: Hashes, weights: IntArray) -> None:
        self._extract = FEATURE_EXTRACTORS[feature_type]
        self.index, self._weights = HashIndex(hashes), weights

    def find_occurrences(self, tokens: Tokens) -> _Occurrences:
        features = self._extract(tokens)
        feature_ids = self.index.find(features.hashes)
        counts = CsrMatrix.count_occurrences(feature_ids, features.offsets, self.index.size)
        return _Occurrences(features.starts, features.ends, feature_ids, counts)

    def compute_scores(self, counts: CsrMatrix, token_counts: IntArray) -> FloatArray:
        """Return the (n_texts, n_columns) scores that this feature type adds."""
        terms = self._list_terms(counts, token_counts)
        scores: FloatArray = np.sum([values.dot(weights) for values, weights in terms], axis=0)
        return scores

    def compute_contributions(
        self, counts: CsrMatrix, token_counts: IntArray, columns: slice, column_weights: FloatArray
    ) -> FloatArray:
        """Return what each entry of `counts` adds to `scores[:, columns] @ column_weights`."""
        products = [
            values.data * (weights[values.indices, columns] @ column_weights)
            for values, weights in self._list_terms(counts, token_counts)
        ]
        contributions: FloatArray = np.sum(products, axis=0)
        return contributions

    def _list_terms(
        self, counts: CsrMatrix, token_counts: IntArray
    ) -> list[tuple[CsrMatrix, IntArray]]:
        """Return the pairs of feature values and weights whose products sum to the scores."""
        return [(compute_saturated_tf(counts), self._weights)]


class _WordRateTable(_FeatureTable):
    """The words of a model of format 1, which have second weights for their relative frequency."""

    def __init__(self, hashes: Hashes, weights: IntArray, rate_weights: IntArray) -> None:
        super().__init__("word", hashes, weights)
        self._rate_weights = rate_weights

    def _list_terms(
        self, counts: CsrMatrix, token_counts: IntArray
    ) -> list[tuple[CsrMatrix, IntArray]]:
        rates = counts.divide_rows(token_counts.astype(np.float32))
        return [*super()._list_terms(counts, token_counts), (rates, self._rate_weights)]


class Ensemble:
    """The predictor of an ensemble model, whose shared arrays are each feature type's hashes.

    The weights of all heads are concatenated, so that one product per feature type serves them all.
    """

    calibrated = True

    def __init__(self, model: Model) -> None:
        self.heads = {
            name: read_head(model.head_groups[group_index], trait)
            for name, (group_index, trait) in model.get_heads().items()
        }
        blocks = [block for head in self.heads.values() for block in head.weight_blocks]
        row_counts = {name: len(table) for name, table in blocks[0].items()}
        padding_width = -sum(map(count_columns, blocks)) % _COLUMN_MULTIPLE
        padding = {"word": np.zeros((row_counts["word"], padding_width), np.int8)}
        weights = stack_columns([*blocks, padding], row_counts)
        self._tables = {
            name: _WordRateTable(model.arrays[name], weights[name], weights[WORD_RATE_TABLE])
            if name == "word" and WORD_RATE_TABLE in weights
            else _FeatureTable(name, model.arrays[name], weights[name])
            for name in model.feature_types
        }
        widths = [sum(map(count_columns, head.weight_blocks)) for head in self.heads.values()]
        columns = starmap(slice, pairwise(compute_offsets(widths)))
        self._columns = dict(zip(self.heads, columns, strict=True))

    def predict(self, texts: Sequence[str]) -> dict[str, TraitPredictions]:
        """Return the predictions of every head for `texts`, one clean text per author."""
        tokens = Tokens(texts)
        inputs = self._compute_head_inputs(self._count_features(tokens), tokens.token_counts)
        return {name: head.predict(inputs[name]) for name, head in self.heads.items()}

    def predict_prevalence_inputs(
        self, texts: Sequence[str], trait_names: Iterable[str]
    ) -> dict[str, PrevalenceInputs]:
        """Return the inputs of prevalence estimation for the named traits."""
        tokens = Tokens(texts)
        counts, token_counts = self._count_features(tokens), tokens.token_counts
        head_inputs = self._compute_head_inputs(counts, token_counts)
        prevalence_inputs = {}
        for name in trait_names:
            head, inputs = self.heads[name], head_inputs[name]
            in_domain, word_ids = head.predict_in_domain_probability(inputs), np.zeros(0, int)
            if head.word_reference:
                word_ids = self._tables["word"].index.find(head.word_reference.hashes)
                if head.gate is None:  # the only expert was calibrated in its own domain
                    in_domain = np.ones(len(texts))
            frequencies = compute_word_frequencies(counts["word"], word_ids, token_counts)
            probabilities = head.predict(inputs).values
            prevalence_inputs[name] = PrevalenceInputs(
                probabilities, token_counts, in_domain, frequencies
            )
        return prevalence_inputs

    def decompose_scores(
        self, text: str, tokens: Tokens, contrasts: Sequence[Contrast]
    ) -> Iterator[ScoreDecomposition]:
        """Yield the log-odds of each contrast as a baseline plus one term per feature."""
        occurrences = {
            feature_type: _narrow_dtypes(table.find_occurrences(tokens), tokens)
            for feature_type, table in self._tables.items()
        }
        counts = {feature_type: occurrences[feature_type].counts for feature_type in occurrences}
        inputs = self._compute_head_inputs(counts, tokens.token_counts)
        for trait_name, label_index, runner_up_index in contrasts:
            head, columns = self.heads[trait_name], self._columns[trait_name]
            signs = np.zeros(len(head.prior))
            signs[runner_up_index], signs[label_index] = -1, 1
            contrast = head.linearize_contrast(inputs[trait_name], signs)
            contributions = {
                feature_type: table.compute_contributions(
                    counts[feature_type], tokens.token_counts, columns, contrast.column_weights
                )
                for feature_type, table in self._tables.items()
            }
            if contrast.statement_contributions is not None:
                contributions["statement"] += contrast.statement_contributions
            score = contrast.baseline + sum(map(np.sum, contributions.values()))
            attributions = self._iter_attributions(occurrences, contributions)
            yield ScoreDecomposition(score, contrast.baseline, attributions)

    def _iter_attributions(
        self, occurrences: dict[str, _Occurrences], contributions: dict[str, FloatArray]
    ) -> Iterator[SpanAttributions]:
        """Yield one feature type at a time, since each one takes more memory than the text."""
        for feature_type, (starts, ends, feature_ids, counts) in occurrences.items():
            vocabulary_size = self._tables[feature_type].index.size
            values = distribute_over_occurrences(
                feature_ids, counts.indices, contributions[feature_type], vocabulary_size
            )
            yield SpanAttributions(feature_type, starts, ends, values)

    def _count_features(self, tokens: Tokens) -> dict[str, CsrMatrix]:
        return {name: table.find_occurrences(tokens).counts for name, table in self._tables.items()}

    def _compute_head_inputs(
        self, counts: dict[str, CsrMatrix], token_counts: IntArray
    ) -> dict[str, HeadInputs]:
        products = [
            table.compute_scores(counts[feature_type], token_counts)
            for feature_type, table in self._tables.items()
        ]
        scores = np.sum(products, axis=0)
        statements = compute_saturated_tf(counts["statement"]) if "statement" in counts else None
        return {
            name: HeadInputs(scores[:, columns], token_counts, statements)
            for name, columns in self._columns.items()
        }


def _narrow_dtypes(occurrences: _Occurrences, tokens: Tokens) -> _Occurrences:
    """Halve the memory of the arrays that an explanation keeps and does not share with `tokens`."""
    starts, ends, feature_ids, counts = occurrences
    starts = starts if starts is tokens.starts else starts.astype(np.int32)
    ends = ends if ends is tokens.ends else ends.astype(np.int32)
    return _Occurrences(starts, ends, feature_ids.astype(np.int32), counts)
