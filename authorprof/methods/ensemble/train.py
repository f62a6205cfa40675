"""Trains the ensemble: selects and computes its features, and fits each training set's heads."""

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cache, partial
from operator import itemgetter
from typing import ClassVar

import numpy as np

from authorprof._utils.arrays import Hashes, IntArray, NamedArrays, is_in_sorted
from authorprof._utils.parallel import map_in_threads
from authorprof._utils.progress import track_progress
from authorprof.methods.ensemble.domains import merge_small_domains
from authorprof.methods.ensemble.feature_matrices import FeatureMatrices, sample_excerpts
from authorprof.methods.ensemble.gate import fit_gate
from authorprof.methods.ensemble.head import EnsembleHead, Gate
from authorprof.methods.ensemble.head_training import HeadTrainer, ModelInputs
from authorprof.methods.ensemble.lexicon import Lexicon
from authorprof.methods.ensemble.serialization import write_heads
from authorprof.methods.ensemble.settings import VARIANCE_FACTORS, EnsembleSettings
from authorprof.methods.ensemble.stacking import AuthorFeatures
from authorprof.methods.ensemble.transfer import CrossLingualData, standardize_vectors
from authorprof.methods.fitting.learner import Learner
from authorprof.methods.fitting.skipgram import SkipGramSettings, train_vectors
from authorprof.methods.fitting.training_set import TrainingSet
from authorprof.methods.fitting.vectors import (
    VectorSource,
    WordVectors,
    load_model2vec_vectors,
    load_model_vectors,
    resolve_vectors,
)
from authorprof.methods.fitting.vocabulary import select_vocabularies
from authorprof.storage import store
from authorprof.text.features import FEATURE_EXTRACTORS

_MAX_EXCERPT_AUTHORS = 4000
_MIN_EXCERPT_AUTHORS_PER_DOMAIN = 1000
_MIN_GATE_AUTHORS = 20
_CONCATENATED_VECTOR_NORM = 0.6
"""The norm of `vectors` in their concatenation with `out_of_domain_vectors`, whose norm is 1."""


@dataclass(eq=False)
class EnsembleLearner(Learner):
    """Computes the features of the texts, and of excerpts from them, once for all fits."""

    settings_class: ClassVar = EnsembleSettings
    option_names: ClassVar = ("lexicon", "out_of_domain_vectors", "transfer")
    uses_all_jobs: ClassVar = True

    settings: EnsembleSettings
    lexicon: Lexicon | str | os.PathLike[str] | None = field(default=None, kw_only=True, repr=False)
    """A lexicon, or the path of its file. By default, `_load_default_lexicon` chooses."""
    out_of_domain_vectors: VectorSource = field(default=None, kw_only=True, repr=False)
    """Further word vectors for the out-of-domain expert, which are concatenated with `vectors`."""
    transfer: CrossLingualData | None = field(default=None, kw_only=True, repr=False)
    """Cross-lingual transfer statistics."""

    def __post_init__(self) -> None:
        lexicon = self.lexicon
        if not isinstance(lexicon, Lexicon):
            lexicon = Lexicon.read(os.fspath(lexicon)) if lexicon else self._load_default_lexicon()
        extractors = {name: FEATURE_EXTRACTORS[name] for name in self._list_learned_types()}
        learnable = select_vocabularies(self.texts, extractors, self.settings.features, self.jobs)
        vectors = self._load_word_vectors()
        vocabularies = _merge_vocabularies(
            learnable,
            lexicon.get_hashes(),
            {"word": vectors.hashes} if vectors else {},
            self._get_base_vocabularies(),
        )
        words, transfer_vectors = vocabularies["word"], None
        unit_vectors = out_of_domain_vectors = (
            standardize_vectors(vectors, words) if vectors else None
        )
        if given_vectors := resolve_vectors(self.out_of_domain_vectors, self.lang, self.texts):
            blocks = [] if unit_vectors is None else [_CONCATENATED_VECTOR_NORM * unit_vectors]
            out_of_domain_vectors = np.hstack([standardize_vectors(given_vectors, words), *blocks])
        if self.transfer:
            shared_vectors = load_model2vec_vectors(self.transfer.vectors, self.texts)
            transfer_vectors = standardize_vectors(shared_vectors, words)
        excerpt_authors, excerpts = self._sample_excerpts()
        features = AuthorFeatures(
            FeatureMatrices.from_texts(self.texts, vocabularies, self.jobs),
            FeatureMatrices.from_texts(excerpts, vocabularies, self.jobs),
            excerpt_authors,
            {name: is_in_sorted(learnable[name], vocabularies[name]) for name in learnable},
        )
        self.inputs = ModelInputs(
            vocabularies,
            features,
            lexicon,
            unit_vectors,
            out_of_domain_vectors,
            self.transfer,
            transfer_vectors,
            self.seed,
        )

    def fit(self, training_sets: Sequence[TrainingSet]) -> tuple[NamedArrays, list[NamedArrays]]:
        vocabularies = dict(self.inputs.vocabularies)
        row_counts = {name: len(hashes) for name, hashes in vocabularies.items()}
        # The gates see no author outside the training sets, such as those of a test fold.
        indices = np.unique(np.concatenate([each.indices for each in training_sets]))
        get_gate = cache(partial(self._fit_gate, indices))
        head_arrays = []
        for training_set in training_sets:
            trainer = HeadTrainer(self.inputs, training_set, self.get_settings(training_set))
            head_arrays.append(write_heads(self._fit_heads(trainer, get_gate), row_counts))
        return vocabularies, head_arrays

    def _fit_heads(
        self, trainer: HeadTrainer, get_gate: Callable[[tuple[int, ...]], Gate | None]
    ) -> list[EnsembleHead]:
        trainer.log_pooling()
        target_domains = np.unique(trainer.training_set.domain_ids[trainer.is_target]).tolist()
        needs_gate = trainer.settings.in_domain != "all" and not trainer.is_edition_specific
        gate = get_gate(tuple(target_domains)) if needs_gate else None
        trait_count = len(trainer.training_set.traits)
        heads = map_in_threads(partial(trainer.fit_head, gate=gate), range(trait_count), self.jobs)
        return list(track_progress(heads, "fitting", trait_count))

    def _fit_gate(self, indices: IntArray, target_domains: tuple[int, ...]) -> Gate | None:
        """Return a gate for the authors at `indices`, if both kinds of domain have enough."""
        is_target = np.isin(self.texts.domain_ids[indices], target_domains)
        if min(is_target.sum(), (~is_target).sum()) < _MIN_GATE_AUTHORS:
            return None
        vocabularies, is_learnable = self.inputs.vocabularies, self.inputs.features.is_learnable
        return fit_gate(
            self.texts,
            indices[is_target],
            indices[~is_target],
            vocabularies,
            is_learnable,
            self.seed,
        )

    def _sample_excerpts(self) -> tuple[IntArray, list[str]]:
        """Return excerpts from a sample of each domain, and the ascending index of their texts."""
        rng, domain_ids = (
            np.random.default_rng(self.seed),
            merge_small_domains(self.texts.domain_ids),
        )
        domain_count = domain_ids.max() + 1
        sample_size = max(_MAX_EXCERPT_AUTHORS // domain_count, _MIN_EXCERPT_AUTHORS_PER_DOMAIN)
        pairs: list[tuple[int, str]] = []
        for domain_id in range(domain_count):
            sample = rng.permutation(np.flatnonzero(domain_ids == domain_id))[:sample_size]
            pairs += sample_excerpts(self.texts, sample, rng)
        pairs.sort(key=itemgetter(0))
        return np.array([index for index, _ in pairs], int), [excerpt for _, excerpt in pairs]

    def _list_learned_types(self) -> list[str]:
        return [name for name in VARIANCE_FACTORS if name in self.settings.feature_types.split("+")]

    def _get_base_vocabularies(self) -> dict[str, Hashes]:
        """Return the features that the model inherits from another one."""
        return {}

    def _load_default_lexicon(self) -> Lexicon:
        """Return the statements of the language's bundled ensemble, for several domains."""
        directory = store.BUNDLED_DIRECTORY / self.lang / self.settings.method
        if len(self.texts.domain_names) == 1 or not directory.is_dir():
            return Lexicon()
        return Lexicon.from_model(store.load_model(directory))

    def _load_word_vectors(self) -> WordVectors | None:
        """Return the given vectors, a skip-gram if the settings ask for one, or bundled ones."""
        if self.vectors is not None:
            return self.vectors
        if self.settings.get_vector_settings() != SkipGramSettings().get_vector_settings():
            return train_vectors(self.texts, self.settings, self.seed, self.jobs)
        is_bundled = (store.BUNDLED_DIRECTORY / self.lang / "de-svm").is_dir()
        return load_model_vectors(None, self.lang) if is_bundled else None


def _merge_vocabularies(*vocabularies: dict[str, Hashes]) -> dict[str, Hashes]:
    """Return the sorted union for each feature type, in the order of `FEATURE_EXTRACTORS`."""
    return {
        name: np.unique(np.concatenate(blocks))
        for name in FEATURE_EXTRACTORS
        if (blocks := [vocabulary[name] for vocabulary in vocabularies if name in vocabulary])
    }
