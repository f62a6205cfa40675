"""Fits the heads of one training set, with the experts that its domains allow."""

import logging
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from authorprof._utils.arrays import BoolArray, FloatArray, Hashes, IntArray
from authorprof.methods.ensemble.base_learners import (
    BaseLearner,
    ClassExclusivity,
    Embedding,
    FixedWeights,
    NaiveBayes,
    Ridge,
)
from authorprof.methods.ensemble.calibration import choose_length_knots
from authorprof.methods.ensemble.domains import DOMAIN_KNOTS, DomainData, merge_small_domains
from authorprof.methods.ensemble.feature_matrices import multiply
from authorprof.methods.ensemble.head import DomainExpert, EnsembleHead, FeatureWeights, Gate
from authorprof.methods.ensemble.lexicon import Lexicon
from authorprof.methods.ensemble.out_of_domain import (
    DomainEmbedding,
    WeightedLearner,
    build_fit_mask,
    fit_ngram_weights,
    fit_out_of_domain_expert,
)
from authorprof.methods.ensemble.settings import VARIANCE_FACTORS, EnsembleSettings, match_domains
from authorprof.methods.ensemble.stacking import (
    AuthorFeatures,
    CrossValidationData,
    FittedExpert,
    assemble_head,
    fit_stacked_expert,
)
from authorprof.methods.ensemble.targets import TargetEncoding, TrainingData
from authorprof.methods.ensemble.transfer import CrossLingualData, TraitSummary
from authorprof.methods.ensemble.word_frequency import fit_word_reference
from authorprof.methods.fitting.folds import split_strata
from authorprof.methods.fitting.training_set import TrainingSet
from authorprof.storage.model import Trait

log = logging.getLogger(__name__)

_SMALL_CORPUS_AUTHORS = 500
_MIN_TARGET_AUTHORS = 20
_MIN_WITHIN_VARIANCE_RATIO = 0.4
_MAX_DOMAIN_FOLDS = 5
_OUT_OF_DOMAIN_PENALTY, _QUANTITY_OUT_OF_DOMAIN_PENALTY = 1.0, 3.0
_SHAPE_RIDGE = Ridge({"shape": 1.0}, penalty=20, variance_floor=3)
_UNVALIDATED_CONFIDENCE = 0.7
"""The factor on the logits of an out-of-domain expert that no left-out domain has calibrated."""
_COUNTING_PRIOR_WEIGHTS = {"word": (0, 0.4), "pair": (-0.2, 0), "piece": (0, 0)}
"""For each feature type, the prior weights of `NaiveBayes` and of `ClassExclusivity`."""


class ModelInputs(NamedTuple):
    """What all heads of a model share.

    Attributes:
        vocabularies: The sorted hashes of each feature type.
        features: The features of all texts.
        lexicon: The statements and terms.
        vectors: (n_words, n_dimensions) unit vectors, if there are any.
        out_of_domain_vectors: The same, for the out-of-domain expert.
        transfer: The data of other languages, if any.
        transfer_vectors: (n_words, n_dimensions) the words' vectors in the space of `transfer`.
        seed: The seed of all random choices.
    """

    vocabularies: Mapping[str, Hashes]
    features: AuthorFeatures
    lexicon: Lexicon
    vectors: FloatArray | None
    out_of_domain_vectors: FloatArray | None
    transfer: CrossLingualData | None
    transfer_vectors: FloatArray | None
    seed: int


@dataclass(frozen=True)
class HeadTrainer:
    """Fits the head of each trait of `training_set`.

    | The set's domains | In-domain expert | Out-of-domain expert |
    |---|---|---|
    | one | all authors | the same, with less confidence if the model has a gate |
    | one, with transfer or "none" | the target authors | fitted, with less confidence |
    | several | the target authors | fitted, and calibrated on left-out domains |

    Domains are pooled into one if `in_domain` is "all", or if the domain itself nearly determines
    the trait.
    """

    inputs: ModelInputs
    training_set: TrainingSet
    settings: EnsembleSettings

    @cached_property
    def features(self) -> AuthorFeatures:
        return self.inputs.features.select_authors(self.training_set.indices)

    @cached_property
    def encodings(self) -> list[TargetEncoding]:
        pairs = zip(self.training_set.traits, self.training_set.targets, strict=True)
        return [TargetEncoding.from_trait(*pair, self.settings.ordinal) for pair in pairs]

    @cached_property
    def has_out_of_domain_expert(self) -> bool:
        """Whether an out-of-domain expert can be fitted, rather than copied."""
        if self.settings.in_domain in ("all", "none"):
            return self.settings.in_domain == "none"
        if not self._domain_ids.any():
            return all(map(self._get_transfer_summary, self.training_set.traits))
        return all(map(self._varies_within_domains, self.encodings))

    @cached_property
    def is_target(self) -> BoolArray:
        """The (n_authors,) mask of the in-domain expert's authors. It may select nobody."""
        training_set = self.training_set
        if self.settings.in_domain in ("largest", "all"):
            is_target: BoolArray = self._domain_ids == 0
        else:
            is_selected = match_domains(self.settings, "in_domain", training_set.texts.domain_names)
            is_target = is_selected[training_set.domain_ids]
        if not self.has_out_of_domain_expert:
            return np.ones_like(is_target)
        has_all_classes = all(
            len(np.unique(target[is_target])) >= max(len(trait.labels), 2)
            for trait, target in zip(training_set.traits, training_set.targets, strict=True)
        )
        return is_target & (has_all_classes and is_target.sum() >= _MIN_TARGET_AUTHORS)

    @property
    def is_edition_specific(self) -> bool:
        """Whether the heads predict only an edition's own text, and so need only one expert."""
        return not self.training_set.is_default and bool(self.is_target.any())

    def log_pooling(self) -> None:
        """Say if the domains are pooled although the settings do not ask for it."""
        if (
            self._domain_ids.any()
            and self.settings.in_domain != "all"
            and not self.has_out_of_domain_expert
        ):
            log.info(
                "Pooling the domains for %s, since the labels differ too much between them",
                ", ".join(trait.name for trait in self.training_set.traits),
            )

    def fit_head(self, trait_index: int, gate: Gate | None) -> EnsembleHead:
        """Return the head of one trait. `gate` recognizes the authors that `is_target` selects."""
        trait, encoding = self.training_set.traits[trait_index], self.encodings[trait_index]
        if not self.has_out_of_domain_expert:
            knots = DOMAIN_KNOTS if gate else choose_length_knots(self.features.token_counts)
            data = self.build_cross_validation_data(encoding)
            expert = fit_stacked_expert(data, self.create_base_learners(trait, encoding), knots)
            return self.complete_head(trait_index, (expert, expert), gate, is_discounted=bool(gate))

        domains = self._build_domain_data(encoding)
        if encoding.is_quantity and (summary := self._get_transfer_summary(trait)):
            domains = domains.pool_prior(summary.class_totals)
        folds = self._assign_domain_folds()
        learners = self._fit_out_of_domain_learners(trait, domains, build_fit_mask(folds))
        first_person = self.inputs.lexicon.build_first_person_weights(
            trait, self.inputs.vocabularies
        )
        in_domain = out_of_domain = fit_out_of_domain_expert(
            self.features, domains, folds, learners, first_person, self.settings
        )
        if gate or self.is_edition_specific:
            in_domain = self._fit_target_expert(trait, domains, learners[0].weights)
        if self.is_edition_specific:
            return self.complete_head(trait_index, (in_domain, in_domain))
        is_discounted = not self._domain_ids.any()
        return self.complete_head(trait_index, (in_domain, out_of_domain), gate, is_discounted)

    def build_cross_validation_data(self, encoding: TargetEncoding) -> CrossValidationData:
        """Return the target authors' data, in which a domain counts by its number of authors."""
        rows = np.flatnonzero(self.is_target)
        sample_weight = self.training_set.sample_weight[rows]
        if self.has_out_of_domain_expert:
            _, domain_ids, sizes = np.unique(
                self._domain_ids[rows], return_inverse=True, return_counts=True
            )
            sample_weight = (
                sample_weight * (sizes / np.bincount(domain_ids, sample_weight))[domain_ids]
            )
        features = self.features.select_authors(rows)
        return CrossValidationData(
            features, encoding.select_rows(rows), sample_weight, self._assign_inner_folds(rows)
        )

    def create_base_learners(self, trait: Trait, encoding: TargetEncoding) -> list[BaseLearner]:
        """Return the base learners of the in-domain stack."""
        penalty = (0.2 if self.is_target.sum() < _SMALL_CORPUS_AUTHORS else 0.6) / self.settings.C
        learners: list[BaseLearner] = [self.create_ridge(penalty)]
        for name, (bayes_weight, exclusivity_weight) in _COUNTING_PRIOR_WEIGHTS.items():
            if name in self.features.is_learnable:
                learners += [
                    NaiveBayes(name, bayes_weight),
                    ClassExclusivity(name, exclusivity_weight),
                ]
        if self.inputs.vectors is not None:
            learners.append(Embedding(self.inputs.vectors, penalty))
        if term_weights := self._build_term_weights(trait, encoding):
            learners.append(FixedWeights(term_weights, prior_weight=0.1))
        return learners

    def create_ridge(self, penalty: float) -> Ridge:
        return Ridge({name: VARIANCE_FACTORS[name] for name in self.features.is_learnable}, penalty)

    def complete_head(
        self,
        trait_index: int,
        experts: tuple[FittedExpert, FittedExpert],
        gate: Gate | None = None,
        is_discounted: bool = False,
    ) -> EnsembleHead:
        """Return the head with `experts`. If `is_discounted`, the second gets less confidence."""
        trait, target = (
            self.training_set.traits[trait_index],
            self.training_set.targets[trait_index],
        )
        vocabularies = self.inputs.vocabularies
        statement_prior = self.inputs.lexicon.build_statement_model(
            trait, vocabularies, self.settings.statement_exponent
        )
        head = assemble_head(trait, experts, gate, statement_prior)
        in_domain, out_of_domain = head.experts
        if is_discounted:
            out_of_domain = _scale_expert(out_of_domain, _UNVALIDATED_CONFIDENCE)
            if confusion := out_of_domain.confusion:
                unmeasured = confusion._replace(sample_sizes=np.zeros_like(confusion.sample_sizes))
                out_of_domain = replace(out_of_domain, confusion=unmeasured)
        word_reference = None
        if not trait.labels:
            in_domain, out_of_domain = (
                _scale_expert(expert, target.std(), target.mean())
                for expert in (in_domain, out_of_domain)
            )
        elif gate or self.is_edition_specific or not self.has_out_of_domain_expert:
            words = vocabularies["word"][self.features.is_learnable["word"]]
            indices = self.training_set.indices[self.is_target]
            word_reference = fit_word_reference(
                self.training_set.texts, indices, target[self.is_target], words
            )
        return replace(head, experts=(in_domain, out_of_domain), word_reference=word_reference)

    @cached_property
    def _domain_ids(self) -> IntArray:
        return merge_small_domains(self.training_set.domain_ids)

    def _varies_within_domains(self, encoding: TargetEncoding) -> bool:
        """Return whether a trait can be learned from the differences within the domains alone."""
        domains = [self._domain_ids == domain_id for domain_id in np.unique(self._domain_ids)]
        if encoding.is_quantity:
            values = encoding.columns[:, 0]
            within_variance = sum(values[rows].var() * rows.mean() for rows in domains)
            return bool(within_variance >= _MIN_WITHIN_VARIANCE_RATIO * values.var())
        has_class = np.array([encoding.targets[rows].any(axis=0) for rows in domains])
        # A user who names the target domains accepts that the others lack some classes.
        if self.settings.in_domain == "largest":
            return bool(has_class.all())
        return bool(has_class.sum(axis=1).min() > 1)

    def _build_domain_data(self, encoding: TargetEncoding) -> DomainData:
        training_set, texts = self.training_set, self.training_set.texts
        is_neutral = match_domains(self.settings, "neutral_domains", texts.domain_names)
        neutral_indices = [
            np.flatnonzero(texts.domain_ids == i) for i in np.flatnonzero(is_neutral)
        ]
        token_counts = self.features.full_texts.token_counts
        return DomainData.build(
            training_set,
            encoding,
            token_counts,
            self.inputs.vocabularies,
            self.inputs.seed,
            neutral_indices,
        )

    def _assign_inner_folds(self, rows: IntArray) -> IntArray:
        """Return the fold of each author at `rows`, stratified by the first two traits."""
        training_set = self.training_set
        pairs = zip(training_set.traits[:2], training_set.targets[:2], strict=True)
        classes = [target if trait.labels else target > target.mean() for trait, target in pairs]
        strata = np.unique(np.column_stack(classes)[rows], axis=0, return_inverse=True)[1].ravel()
        group_ids = np.unique(training_set.group_ids[rows], return_inverse=True)[1]
        if not group_ids.any():  # all authors are related, so their one group has to be split
            group_ids = np.arange(len(rows))
        fold_count = self.settings.inner_folds * (2 if len(rows) < _SMALL_CORPUS_AUTHORS else 1)
        splits = split_strata(
            strata, min(fold_count, int(group_ids.max()) + 1), self.inputs.seed, group_ids
        )
        folds = np.zeros(len(rows), int)
        for fold, (_, test_rows) in enumerate(splits):
            folds[test_rows] = fold
        return folds

    def _assign_domain_folds(self) -> IntArray:
        """Return folds of whole domains, with the target authors as fold 0 if there are others."""
        if not self._domain_ids.any():
            return self._assign_inner_folds(np.arange(len(self._domain_ids)))
        folds = 1 + self._domain_ids % _MAX_DOMAIN_FOLDS
        if not self.is_target.all():
            folds[self.is_target] = 0
        return np.unique(folds, return_inverse=True)[1]

    def _fit_out_of_domain_learners(
        self, trait: Trait, domains: DomainData, is_included: BoolArray
    ) -> list[WeightedLearner]:
        """Return the ridge on n-grams, and then the other learners that are available."""
        is_quantity = domains.encoding.is_quantity
        penalty = _QUANTITY_OUT_OF_DOMAIN_PENALTY if is_quantity else _OUT_OF_DOMAIN_PENALTY
        feature_types = self.settings.out_of_domain_types.split("+")
        variance_factors = {
            name: 1.0 for name in self.features.is_learnable if name in feature_types
        }
        ridge = Ridge(variance_factors, penalty / self.settings.C)
        learners = [
            WeightedLearner(fit_ngram_weights(ridge, self.features, domains, is_included), 1)
        ]
        if embedding := self._create_domain_embedding(trait):
            weights = embedding.fit(self.features, domains, is_included)
            learners.append(WeightedLearner(weights, self.settings.embedding_share))
        if (share := self.settings.shape_share) and "shape" in self.features.is_learnable:
            weights = fit_ngram_weights(_SHAPE_RIDGE, self.features, domains, is_included)
            learners.append(WeightedLearner(weights, share))
        if share := self.settings.exclusivity_share:
            data = TrainingData(
                self.features.full_texts,
                domains.encoding,
                domains.residuals,
                domains.sample_weight[:, None] * is_included,
                self.features.is_learnable,
            )
            learners.append(WeightedLearner(ClassExclusivity("word").fit(data), share))
        if term_weights := self._build_term_weights(trait, domains.encoding):
            repeated = {
                name: array.repeat(is_included.shape[1], axis=1)
                for name, array in term_weights.items()
            }
            learners.append(WeightedLearner(repeated, self.settings.term_share))
        return learners

    def _fit_target_expert(
        self, trait: Trait, domains: DomainData, ngram_weights: FeatureWeights
    ) -> FittedExpert:
        """Return the in-domain stack, with the out-of-domain regressions as further learners."""
        data = self.build_cross_validation_data(domains.encoding)
        learners = self.create_base_learners(trait, domains.encoding)
        if not self.is_target.all():  # the first fit of `ngram_weights` has no target author
            learners.append(
                FixedWeights({name: array[:, :1] for name, array in ngram_weights.items()}, 0.15)
            )
        if embedding := self._create_domain_embedding(trait):
            is_included = np.ones((len(self.is_target), data.folds.max() + 1), bool)
            is_included[self.is_target] = build_fit_mask(data.folds)[:, :-1]
            learners.append(FixedWeights(embedding.fit(self.features, domains, is_included), 0.15))
        return fit_stacked_expert(data, learners, DOMAIN_KNOTS)

    def _create_domain_embedding(self, trait: Trait) -> DomainEmbedding | None:
        summary = self._get_transfer_summary(trait)
        vectors = self.inputs.transfer_vectors if summary else self.inputs.out_of_domain_vectors
        if vectors is None:
            return None
        moments = summary.moments if summary else None
        return DomainEmbedding(vectors, self.settings.topic_penalty, moments)

    def _get_transfer_summary(self, trait: Trait) -> TraitSummary | None:
        return self.inputs.transfer.get_summary(trait) if self.inputs.transfer else None

    def _build_term_weights(self, trait: Trait, encoding: TargetEncoding) -> FeatureWeights:
        """Return the lexicon's terms as (n_features, 1, n_columns) weights."""
        tables = self.inputs.lexicon.build_term_weights(trait, self.inputs.vocabularies)
        return {
            name: multiply(table, encoding.projection.T)[:, None] for name, table in tables.items()
        }


def _scale_expert(expert: DomainExpert, factor: float, origin: float = 0) -> DomainExpert:
    return replace(expert, calibrator=expert.calibrator.scale_outputs(factor, origin))
