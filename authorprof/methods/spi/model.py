"""Profile-SPI at prediction time: an author gets the class with the most similar n-gram profile."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from authorprof._utils.arrays import (
    FloatArray,
    Hashes,
    IntArray,
    NamedArrays,
    compute_lengths,
    compute_offsets,
    compute_row_indices,
)
from authorprof.methods.base import (
    Contrast,
    ScoreDecomposition,
    SpanAttributions,
    TraitPredictions,
    distribute_over_occurrences,
)
from authorprof.storage.model import Model, Trait
from authorprof.text.characters import CodePoints, to_code_points
from authorprof.text.features import Features
from authorprof.text.hashing import HashIndex, RollingHash
from authorprof.text.sparse import CsrMatrix
from authorprof.text.tokens import Tokens

# Keselj's term (2(a - b) / (a + b))² for an n-gram that only one of two profiles has.
_UNSHARED_DISTANCE = 4.0


def parse_ngram_sizes(setting: int | str) -> range:
    """Convert the setting `n`: 3 is trigrams, and "3-5" is three sizes."""
    first, _, last = str(setting).partition("-")
    return range(int(first), int(last or first) + 1)


def extract_ngrams(code_points: CodePoints, offsets: IntArray, sizes: Sequence[int]) -> Features:
    """Return the case-sensitive n-grams of each text `code_points[offsets[i]:offsets[i + 1]]`."""
    # A segment is the n-grams of one size in one text.
    segment_lengths = np.maximum(compute_lengths(offsets)[:, None] - sizes + 1, 0).ravel()
    segment_offsets = compute_offsets(segment_lengths)
    segment_shifts = offsets[:-1].repeat(len(sizes)) - segment_offsets[:-1]
    starts = np.arange(segment_offsets[-1]) + segment_shifts.repeat(segment_lengths)
    ends = starts + np.tile(sizes, len(offsets) - 1).repeat(segment_lengths)
    hashes = RollingHash(code_points)(starts, ends)
    return Features(hashes, starts, ends, segment_offsets[:: len(sizes)])


class NgramCounts(NamedTuple):
    """The distinct n-grams of some texts. Text i has the entries `offsets[i]:offsets[i + 1]`."""

    hashes: Hashes
    """(n_entries,) ascending within each text."""
    counts: NDArray[Any]
    """(n_entries,). The counts of a class are weighted, and so need not be integers."""
    offsets: IntArray
    """(n_texts + 1,)."""
    totals: NDArray[Any]
    """(n_texts,) the number of n-gram occurrences, including those that `truncate` removed."""

    @classmethod
    def from_texts(cls, texts: Sequence[str], sizes: Sequence[int]) -> Self:
        character_offsets = compute_offsets(list(map(len, texts)))
        hashes, _, _, offsets = extract_ngrams(
            to_code_points("".join(texts)), character_offsets, sizes
        )
        for start, end in pairwise(offsets.tolist()):
            hashes[start:end].sort()  # far faster than one `lexsort` by text and hash
        is_run_start = np.ones(len(hashes) + 1, bool)
        is_run_start[1:-1] = hashes[1:] != hashes[:-1]
        is_run_start[offsets] = True
        run_offsets = np.flatnonzero(is_run_start)
        return cls(
            hashes.take(run_offsets[:-1]),
            compute_lengths(run_offsets),
            np.searchsorted(run_offsets, offsets),
            compute_lengths(offsets),
        )

    def truncate(self, profile_length: int) -> Self:
        """Keep each text's `profile_length` most frequent n-grams. The lower hash wins a tie."""
        lengths = compute_lengths(self.offsets)
        if lengths.max(initial=0) <= profile_length:
            return self
        is_kept = np.ones(len(self.hashes), bool)
        for text_index in np.flatnonzero(lengths > profile_length):
            start, end = self.offsets[text_index : text_index + 2]
            ranking = np.argsort(-self.counts[start:end], kind="stable")
            is_kept[start + ranking[profile_length:]] = False
        offsets = compute_offsets(np.minimum(lengths, profile_length))
        return type(self)(self.hashes[is_kept], self.counts[is_kept], offsets, self.totals)

    def compute_frequencies(self) -> FloatArray:
        """Return shape (n_entries,): each count as a fraction of its text's n-grams."""
        frequencies: FloatArray = self.counts / self.totals.repeat(compute_lengths(self.offsets))
        return frequencies


class SpiHeads(NamedTuple):
    """The class profiles of one head group. A class is a combination of the traits' labels."""

    traits: tuple[Trait, ...]
    profiles: NDArray[Any]
    """(n_ngrams, n_classes): relative frequencies for Keselj's distance, otherwise presence."""
    class_values: FloatArray
    """(n_classes, n_traits): each class's label index, or its mean for a numeric trait."""

    @classmethod
    def from_arrays(cls, traits: tuple[Trait, ...], arrays: Mapping[str, NDArray[Any]]) -> Self:
        return cls(traits, arrays["profiles"], arrays["classes"])

    def to_arrays(self) -> NamedArrays:
        return {"profiles": self.profiles, "classes": self.class_values}

    def get_class_values(self, trait: Trait) -> FloatArray:
        return self.class_values[:, self.traits.index(trait)]

    def predict_trait(self, trait: Trait, similarities: FloatArray) -> TraitPredictions:
        """Take `trait` from the most similar class. A label's score is that of its best class.

        `similarities` has shape (n_authors, n_classes).
        """
        class_values = self.get_class_values(trait)
        predicted = class_values[similarities.argmax(axis=1)]
        if not trait.labels:
            return TraitPredictions.from_values(predicted[:, None])
        scores = [
            similarities[:, class_values == label_index].max(axis=1)
            for label_index in range(len(trait.labels))
        ]
        return TraitPredictions(np.column_stack(scores), predicted.astype(int))


class Spi:
    """Predicts with a stored SPI model.

    The similarity of two profiles is the size of their intersection, or the negative of Keselj's
    relative distance. Either is a baseline plus one term per n-gram that both profiles have.
    """

    calibrated = False

    def __init__(self, model: Model) -> None:
        self._sizes = parse_ngram_sizes(model.settings["n"])
        self._profile_length = model.settings["L"]
        self._uses_keselj = model.settings["measure"] == "krd"
        self._index = HashIndex(model.arrays["keys"])
        self._head_by_trait = model.get_heads()
        self._head_groups = [
            SpiHeads.from_arrays(group.traits, group.arrays) for group in model.head_groups
        ]
        # (n_ngrams + 1, n_classes of all head groups). The last row is for unknown n-grams.
        profiles = [heads.profiles for heads in self._head_groups]
        dtype = np.float64 if self._uses_keselj else np.float32
        self._class_profiles = np.pad(np.hstack(profiles, dtype=dtype), ((0, 1), (0, 0)))
        self._class_lengths = np.count_nonzero(self._class_profiles, axis=0)
        class_offsets = compute_offsets([matrix.shape[1] for matrix in profiles])
        self._class_slices = [slice(*bounds) for bounds in pairwise(class_offsets.tolist())]

    def predict(self, texts: Sequence[str]) -> dict[str, TraitPredictions]:
        similarities = self._compute_similarities(self._build_profiles(texts))
        return {
            name: self._head_groups[group_index].predict_trait(
                trait, similarities[:, self._class_slices[group_index]]
            )
            for name, (group_index, trait) in self._head_by_trait.items()
        }

    def decompose_scores(
        self, text: str, tokens: Tokens, contrasts: Sequence[Contrast]
    ) -> Iterator[ScoreDecomposition]:
        """Attribute the best class's margin over the best class with the runner-up's label."""
        profile = self._build_profiles([text])
        (similarities,) = self._compute_similarities(profile)
        (baselines,) = self._compute_baselines(profile)
        ngrams = extract_ngrams(tokens.code_points, tokens.character_offsets, self._sizes)
        ngram_ids = self._index.find(ngrams.hashes)
        for name, _, runner_up_index in contrasts:
            group_index, trait = self._head_by_trait[name]
            classes = self._class_slices[group_index]
            ranking = np.argsort(-similarities[classes], kind="stable")
            ranked_values = self._head_groups[group_index].get_class_values(trait)[ranking]
            others = ranking[ranked_values == runner_up_index] if trait.labels else ranking[1:]
            best, runner_up = classes.start + ranking[0], classes.start + others[0]

            margins = self._compute_terms(profile, best) - self._compute_terms(profile, runner_up)
            attributions = distribute_over_occurrences(
                ngram_ids, profile.indices, margins, self._index.size
            )
            yield ScoreDecomposition(
                similarities[best] - similarities[runner_up],
                baselines[best] - baselines[runner_up],
                [SpanAttributions("characters", ngrams.starts, ngrams.ends, attributions)],
            )

    def _build_profiles(self, texts: Sequence[str]) -> CsrMatrix:
        """Return each author's profile. All unknown n-grams have the last column."""
        ngrams = NgramCounts.from_texts(texts, self._sizes).truncate(self._profile_length)
        values = (
            ngrams.compute_frequencies()
            if self._uses_keselj
            else np.ones(len(ngrams.hashes), np.float32)
        )
        return CsrMatrix(self._index.find(ngrams.hashes), values, ngrams.offsets)

    def _compute_similarities(self, profiles: CsrMatrix) -> FloatArray:
        """Return shape (n_authors, n_classes)."""
        similarities = self._compute_baselines(profiles)
        if not self._uses_keselj:
            return similarities + profiles.dot(self._class_profiles)
        authors = compute_row_indices(profiles.indptr)
        for class_index in range(len(self._class_lengths)):
            terms = self._compute_terms(profiles, class_index)
            similarities[:, class_index] += np.bincount(authors, terms, len(profiles))
        return similarities

    def _compute_baselines(self, profiles: CsrMatrix) -> FloatArray:
        """Return shape (n_authors, n_classes): the similarities if no n-gram were shared."""
        ngram_counts = profiles.row_lengths[:, None] + self._class_lengths
        return (
            -_UNSHARED_DISTANCE * ngram_counts
            if self._uses_keselj
            else np.zeros(ngram_counts.shape)
        )

    def _compute_terms(self, profiles: CsrMatrix, class_index: int) -> FloatArray:
        """Return what each entry of `profiles` adds to the baseline for one class."""
        class_values: FloatArray = self._class_profiles[profiles.indices, class_index]
        if not self._uses_keselj:
            return class_values
        # The baseline counts a shared n-gram as unshared in both profiles.
        distances = (2 * (profiles.data - class_values) / (profiles.data + class_values)) ** 2
        terms: FloatArray = np.where(class_values > 0, 2 * _UNSHARED_DISTANCE - distances, 0)
        return terms
