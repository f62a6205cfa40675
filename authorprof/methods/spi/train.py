"""Builds the class profiles of profile-SPI."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import batched

import numpy as np

from authorprof._utils.arrays import Hashes, IntArray, NamedArrays, is_in_sorted
from authorprof._utils.parallel import map_in_processes
from authorprof.methods.fitting.learner import Learner
from authorprof.methods.fitting.settings import (
    Settings,
    make_choice_setting,
    make_minimum_setting,
    make_setting,
)
from authorprof.methods.fitting.training_set import TrainingSet
from authorprof.methods.fitting.vocabulary import select_vocabularies
from authorprof.methods.spi.model import NgramCounts, SpiHeads, extract_ngrams, parse_ngram_sizes
from authorprof.text.features import Features
from authorprof.text.tokens import Tokens

_MAX_EXEMPT_SIZE = 3
"""N-grams up to this size are too short to identify anyone, so any of them may be stored."""
_TEXTS_PER_BATCH = 500


def _is_size_range(value: str) -> bool:
    match = re.fullmatch(r"([1-9])(?:-([1-9]))?", value)
    return match is not None and match[1] <= (match[2] or match[1])


@dataclass(kw_only=True, eq=False)
class SpiSettings(Settings):
    """The settings of SPI, which docs/papers.md describes. The defaults are the paper's."""

    method = "spi"

    n: str = make_setting("3", "a size such as 3, or 3-5", _is_size_range)
    L: int = make_minimum_setting(1, 8000)
    measure: str = make_choice_setting("spi", "krd")


class SpiLearner(Learner):
    """Counts the n-grams of each class. Authors' weights differ only between corpora."""

    settings_class = SpiSettings
    settings: SpiSettings

    def __post_init__(self) -> None:
        self._sizes = parse_ngram_sizes(self.settings.n)
        self._long_ngram_vocabulary = self._select_long_ngrams()

    def fit(self, training_sets: Sequence[TrainingSet]) -> tuple[NamedArrays, list[NamedArrays]]:
        members_by_set = list(map(_list_class_members, training_sets))
        profiles_by_set = [
            list(map_in_processes(partial(self._build_profile, training_set), members, self.jobs))
            for training_set, members in zip(training_sets, members_by_set, strict=True)
        ]
        vocabulary = np.unique(
            np.concatenate([profile.hashes for profiles in profiles_by_set for profile in profiles])
        )
        head_groups = [
            self._assemble_heads(training_set, members, profiles, vocabulary)
            for training_set, members, profiles in zip(
                training_sets, members_by_set, profiles_by_set, strict=True
            )
        ]
        return {"keys": vocabulary}, [heads.to_arrays() for heads in head_groups]

    def _select_long_ngrams(self) -> Hashes:
        """Return the n-grams longer than `_MAX_EXEMPT_SIZE` that enough people use."""
        if not (long_sizes := [size for size in self._sizes if size > _MAX_EXEMPT_SIZE]):
            return np.zeros(0, np.uint64)

        def extract_long_ngrams(tokens: Tokens) -> Features:
            return extract_ngrams(tokens.code_points, tokens.character_offsets, long_sizes)

        extractors = {"ngram": extract_long_ngrams}
        return select_vocabularies(self.texts, extractors, jobs=self.jobs)["ngram"]

    def _build_profile(self, training_set: TrainingSet, members: IntArray) -> NgramCounts:
        """Return the profile of the joined texts of `members`, whose counts are weighted."""
        hash_blocks, count_blocks, total = [], [], 0.0
        for weight, text in self._iter_joined_texts(training_set, members):
            for size in self._sizes:
                ngrams = NgramCounts.from_texts([text], [size])
                is_allowed = is_in_sorted(self._long_ngram_vocabulary, ngrams.hashes)
                is_allowed |= size <= _MAX_EXEMPT_SIZE
                hash_blocks.append(ngrams.hashes[is_allowed])
                count_blocks.append(weight * ngrams.counts[is_allowed])
                total += weight * ngrams.totals.item()
        hashes, ngram_ids = np.unique(np.concatenate(hash_blocks), return_inverse=True)
        counts = np.bincount(ngram_ids, np.concatenate(count_blocks))
        profile = NgramCounts(hashes, counts, np.array([0, len(hashes)]), np.array([total]))
        return profile.truncate(self.settings.L)

    def _iter_joined_texts(
        self, training_set: TrainingSet, members: IntArray
    ) -> Iterator[tuple[float, str]]:
        """Yield the texts of `members` in batches of equal weight, as a class can be very large."""
        indices, weights = training_set.indices[members], training_set.sample_weight[members]
        for weight in np.unique(weights).tolist():
            for batch in batched(
                indices[weights == weight].tolist(), _TEXTS_PER_BATCH, strict=False
            ):
                yield weight, "".join(self.texts[index] for index in batch)

    def _assemble_heads(
        self,
        training_set: TrainingSet,
        class_members: Sequence[IntArray],
        profiles: Sequence[NgramCounts],
        vocabulary: Hashes,
    ) -> SpiHeads:
        frequencies = np.zeros((len(vocabulary), len(profiles)))
        for class_index, profile in enumerate(profiles):
            rows = np.searchsorted(vocabulary, profile.hashes)
            frequencies[rows, class_index] = profile.compute_frequencies()
        class_values = np.array(
            [
                [target[members].mean() for target in training_set.targets]
                for members in class_members
            ]
        )
        matrix = frequencies if self.settings.measure == "krd" else frequencies > 0
        return SpiHeads(training_set.traits, matrix, class_values)


def _list_class_members(training_set: TrainingSet) -> list[IntArray]:
    """Return the positions in `training_set` of the authors with each combination of labels.

    If all traits are numeric, the classes are the combinations of above and below their means.
    """
    pairs = zip(training_set.traits, training_set.targets, strict=True)
    columns = [target for trait, target in pairs if trait.labels]
    columns = columns or [target > target.mean() for target in training_set.targets]
    class_ids = np.unique(np.column_stack(columns), axis=0, return_inverse=True)[1]
    return [np.flatnonzero(class_ids == class_id) for class_id in range(class_ids.max() + 1)]
