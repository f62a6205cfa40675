"""Adapts the heads of a base model to the user's authors: `train --from`."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np
from scipy.special import expit, gammaln

from authorprof._utils.arrays import FloatArray, Hashes
from authorprof.labels import match_labels
from authorprof.methods.ensemble.base_learners import BaseLearner, Ridge
from authorprof.methods.ensemble.calibration import (
    HeldOutScores,
    choose_length_knots,
    fit_calibrator,
)
from authorprof.methods.ensemble.calibrator import softmax
from authorprof.methods.ensemble.feature_matrices import FeatureMatrices, multiply
from authorprof.methods.ensemble.head import (
    IN_DOMAIN,
    OUT_OF_DOMAIN,
    DomainExpert,
    EnsembleHead,
    FeatureWeights,
    Gate,
    HeadInputs,
    SoftConfusion,
    stack_columns,
)
from authorprof.methods.ensemble.head_training import HeadTrainer
from authorprof.methods.ensemble.lexicon import Lexicon
from authorprof.methods.ensemble.serialization import WORD_RATE_TABLE, read_head
from authorprof.methods.ensemble.stacking import CrossValidationData, fit_stacked_expert
from authorprof.methods.ensemble.targets import TargetEncoding, TrainingData, rank_labels
from authorprof.methods.ensemble.train import EnsembleLearner
from authorprof.methods.fitting.training_set import TrainingSet
from authorprof.storage.model import HeadGroup, Model, Trait
from authorprof.text.features import LEXICON_FEATURE_TYPES
from authorprof.text.hashing import HashIndex

_PRIOR_CORRELATION = 0.5
"""The expected correlation of a base head's scores with the labels in a new genre."""
_PRIOR_AUTHOR_COUNT = 50
"""That expectation counts as this many authors."""
_CORRECTION_PENALTY = 3.0
_STACKING_PENALTY_SCALE = 3.0
_MIN_AUTHORS_FOR_STACKING = 300
"""With fewer authors, more stacking coefficients add more variance than accuracy."""
_SIGNIFICANT_CORRELATION_GAIN = 1.5
"""In units of 1 / sqrt(n_authors)."""
_LINEARIZATION_SAMPLE_SIZE = 100
_SOFT_LABEL_WEIGHT = 10.0
"""A text with the base head's probabilities counts as this many with true, and noisier, labels."""
_EXCERPT_WEIGHT = 0.3  # an author's several excerpts are little more evidence than one
_ROUTED_QUANTILE, _ROUTED_LOG_ODDS = 0.05, 3.0
"""The gate sends all but this share of the user's authors to the adapted expert with these odds."""


@dataclass(eq=False)
class AdaptingLearner(EnsembleLearner):
    """The ensemble, with one more base learner for each trait that `base_model` has a head for.

    Such a trait must have a training set to itself, without the authors of the base model.
    """

    base_model: Model = field(kw_only=True, repr=False)

    def _fit_heads(
        self, trainer: HeadTrainer, get_gate: Callable[[tuple[int, ...]], Gate | None]
    ) -> list[EnsembleHead]:
        training_set = trainer.training_set
        if not (match := self.base_model.find_head(training_set.traits[0].name)):
            return super()._fit_heads(trainer, get_gate)
        # All of the user's domains are adapted to, and the base head covers any other text.
        trainer = replace(trainer, settings=replace(trainer.settings, in_domain="all"))
        (trait,), (encoding,) = training_set.traits, trainer.encodings
        features, base_head = trainer.features, self._read_base_head(*match)
        data = trainer.build_cross_validation_data(encoding)
        data = replace(data, sample_weight=_rebalance_classes(training_set))

        inputs, base_weights, base_logits = _linearize_head(base_head, features.full_texts)
        label_mapping = _build_label_mapping(base_head.trait, trait, base_logits, encoding)
        adapted = _AdaptedHead(
            {name: multiply(weights, label_mapping) for name, weights in base_weights.items()},
            trainer.create_ridge(_CORRECTION_PENALTY / trainer.settings.C),
        )
        learners: list[BaseLearner] = [adapted]
        fit_expert = partial(fit_stacked_expert, penalty_scale=_STACKING_PENALTY_SCALE)
        if len(training_set.indices) >= _MIN_AUTHORS_FOR_STACKING:
            learners += trainer.create_base_learners(trait, encoding)
        elif adapted.is_worse_than_scratch(data):
            return super()._fit_heads(trainer, get_gate)
        elif trait.labels and base_head.trait.labels:
            mapped_logits = base_logits @ label_mapping @ encoding.projection
            fit_expert = partial(fit_expert, relabel=partial(_build_soft_targets, mapped_logits))

        base_classes = _match_classes(base_head.trait, trait)
        keeps_gate = base_head.gate is not None and 0 < len(base_classes) == len(trait.labels)
        length_knots = (
            base_head.length_knots if keeps_gate else choose_length_knots(features.token_counts)
        )
        expert = fit_expert(data, learners, length_knots)
        head = trainer.complete_head(0, (expert, expert))
        return [
            _keep_gate(head, base_head, inputs, list(base_classes.values())) if keeps_gate else head
        ]

    def _list_learned_types(self) -> list[str]:
        return [name for name in self.base_model.feature_types if name not in LEXICON_FEATURE_TYPES]

    def _get_base_vocabularies(self) -> dict[str, Hashes]:
        return {name: self.base_model.arrays[name] for name in self.base_model.feature_types}

    def _load_default_lexicon(self) -> Lexicon:
        return Lexicon.from_model(self.base_model)

    def _read_base_head(self, group: HeadGroup, trait: Trait) -> EnsembleHead:
        """Return the base model's head, with weights for the features of this learner.

        Format 1's weights for a word's relative frequency have no counterpart, and are left out.
        """
        arrays = {name: array for name, array in group.arrays.items() if name != WORD_RATE_TABLE}
        for name in self.base_model.feature_types:
            rows = HashIndex(self.base_model.arrays[name]).find(self.inputs.vocabularies[name])
            arrays[name] = np.pad(arrays[name], ((0, 1), (0, 0)))[rows]
        return read_head(group._replace(arrays=arrays), trait)


@dataclass(frozen=True)
class _AdaptedHead:
    """A base learner: the (n_features, n_columns) `base_weights`, plus a ridge on their errors."""

    base_weights: FeatureWeights = field(repr=False)
    correction: Ridge
    prior_weight: float = 2.0

    def fit(self, data: TrainingData) -> FeatureWeights:
        scores = data.features.compute_scores(self.base_weights)
        correlation, scale = _correlate(scores, data.columns, data.fit_weights.max(axis=1))
        counts = len(scores), _PRIOR_AUTHOR_COUNT
        slope = scale * float(np.average([correlation, _PRIOR_CORRELATION], weights=counts))
        residuals = data.columns - slope * (scores - scores.mean(axis=0))
        corrections = self.correction.fit(replace(data, columns=residuals))
        no_correction = np.zeros((data.fit_weights.shape[1], 1), np.float32)
        return {
            name: corrections.get(name, no_correction) + slope * weights[:, None]
            for name, weights in self.base_weights.items()
        }

    def is_worse_than_scratch(self, data: CrossValidationData) -> bool:
        """Return whether the correction alone predicts significantly better than the base head."""
        features = data.features.full_texts
        scores = features.compute_scores(self.correction.fit(data.build_training_data()))
        out_of_fold_scores = (scores - scores.mean(axis=0))[np.arange(len(scores)), data.folds]
        scratch_correlation, base_correlation = (
            _correlate(candidate, data.encoding.columns, data.sample_weight)[0]
            for candidate in (out_of_fold_scores, features.compute_scores(self.base_weights))
        )
        margin = _SIGNIFICANT_CORRELATION_GAIN / math.sqrt(len(scores))
        return scratch_correlation > max(base_correlation, 0) + margin


def _linearize_head(
    head: EnsembleHead, features: FeatureMatrices
) -> tuple[HeadInputs, FeatureWeights, FloatArray]:
    """Return the head's inputs, (n_features, n_outputs) weights and (n_texts, n_outputs) logits.

    The effective weights of a head depend on the text, so these are a mean over the texts.
    """
    row_counts = {name: len(weights) for name, weights in head.weight_blocks[0].items()}
    tables = stack_columns(head.weight_blocks, row_counts)
    scores, token_counts = features.compute_scores(tables), features.token_counts
    sample = np.linspace(
        0, len(scores) - 1, min(_LINEARIZATION_SAMPLE_SIZE, len(scores)), dtype=int
    )
    texts = [HeadInputs(scores[[row]], token_counts[[row]]) for row in sample]
    column_weights = [
        [head.linearize_contrast(text, signs).column_weights for text in texts]
        for signs in np.eye(len(head.prior))
    ]
    projection = np.mean(column_weights, axis=1).T
    inputs = HeadInputs(scores, token_counts)
    values = head.predict(inputs).values
    logits = np.log(values + 1e-12) if head.trait.labels else values
    return inputs, {name: multiply(table, projection) for name, table in tables.items()}, logits


def _keep_gate(
    head: EnsembleHead, base_head: EnsembleHead, inputs: HeadInputs, base_classes: list[int]
) -> EnsembleHead:
    """Return the adapted `head` with the gate of `base_head`, and one of its experts.

    The adapted expert replaces the one to which the gate sends most of the user's authors, whose
    `inputs` are given. The gate's offset is shifted, if necessary, so that it sends nearly all.
    """
    assert base_head.gate is not None
    log_odds = base_head.compute_gate_log_odds(inputs)
    adapted_index, sign = (IN_DOMAIN, 1) if np.median(log_odds) > 0 else (OUT_OF_DOMAIN, -1)
    shift = sign * max(_ROUTED_LOG_ODDS - float(np.quantile(sign * log_odds, _ROUTED_QUANTILE)), 0)
    gate = replace(base_head.gate, coefficients=base_head.gate.coefficients + [[0], [shift]])
    kept_expert = _select_classes(base_head.experts[1 - adapted_index], base_classes)
    if adapted_index == IN_DOMAIN:
        return replace(head, experts=(head.experts[0], kept_expert), gate=gate)
    return replace(head, experts=(kept_expert, head.experts[0]), gate=gate)


def _select_classes(expert: DomainExpert, classes: list[int]) -> DomainExpert:
    """Return `expert` with only the outputs at the indices `classes`, in that order."""
    calibrator, confusion = expert.calibrator, expert.confusion
    if confusion:
        matrices = confusion.matrices[:, classes][:, :, classes]
        matrices /= np.maximum(matrices.sum(axis=2, keepdims=True), 1e-9)
        confusion = SoftConfusion(matrices, confusion.sample_sizes[:, classes])
    return replace(
        expert,
        model=replace(expert.model, projection=expert.model.projection[:, classes]),
        calibrator=replace(
            calibrator, slopes=calibrator.slopes[:, classes], offsets=calibrator.offsets[:, classes]
        ),
        confusion=confusion,
    )


def _build_label_mapping(
    base_trait: Trait, trait: Trait, base_logits: FloatArray, encoding: TargetEncoding
) -> FloatArray:
    """Return the (n_base_outputs, n_columns) map from the base head's logits to `encoding.columns`.

    Labels are matched by name or else by the `base_logits` of their authors.
    """
    base_scale, is_quantity = _get_quantity_scale(base_trait), encoding.is_quantity
    if base_scale is not None and is_quantity:  # such as years and age groups: both rise with age
        return base_scale.T / base_scale.size
    # Only the differences between logits carry information or, for a quantity, only their trend.
    if base_scale is None:
        subspace = np.eye(base_logits.shape[1]) - 1 / base_logits.shape[1]
    else:
        subspace = base_scale.T @ base_scale / base_scale.size
    centered_logits = (base_logits - base_logits.mean(axis=0)) @ subspace
    if is_quantity:
        trend: FloatArray = centered_logits.T @ encoding.columns
        return trend
    class_means = centered_logits.T @ encoding.targets / encoding.targets.sum(axis=0)
    class_means *= np.linalg.norm(subspace[0]) / (np.linalg.norm(class_means, axis=0).max() + 1e-12)
    for class_index, base_index in _match_classes(base_trait, trait).items():
        class_means[:, class_index] = subspace[base_index]
    mapping: FloatArray = class_means @ encoding.projection.T
    return mapping


def _get_quantity_scale(trait: Trait) -> FloatArray | None:
    """Return the (1, n_outputs) standardized position of each output, if `trait` is a quantity."""
    if not trait.labels:
        return np.ones((1, 1))
    ranks = rank_labels(trait)
    return None if ranks is None else ((ranks - ranks.mean()) / ranks.std())[None]


def _match_classes(base_trait: Trait, trait: Trait) -> dict[int, int]:
    """Map the index of each of `trait`'s labels to that of the same label of `base_trait`."""
    matches = match_labels(base_trait.name, trait.labels, base_trait.labels)
    return {
        index: base_trait.labels.index(matches[label])
        for index, label in enumerate(trait.labels)
        if label in matches
    }


def _build_soft_targets(base_logits: FloatArray, held_out: HeldOutScores) -> HeldOutScores:
    """Replace the labels of the full texts with probabilities calibrated from `base_logits`.

    A few dozen true labels can determine one slope and offset for `base_logits`, of shape
    (n_authors, n_classes), but not one for each text length.
    """
    author_count, class_count = base_logits.shape
    full_texts, excerpts = (
        held_out.select(slice(author_count)),
        held_out.select(slice(author_count, None)),
    )
    centered_logits = base_logits - np.average(base_logits, 0, full_texts.sample_weight)
    calibrator = fit_calibrator(
        full_texts._replace(scores=centered_logits), length_knots=np.ones(1)
    )
    probabilities = softmax(calibrator.slopes * centered_logits + calibrator.offsets)
    # Each text appears once under each class, with that class's probability as its weight.
    soft_targets = HeldOutScores(
        full_texts.scores.repeat(class_count, axis=0),
        np.tile(np.eye(class_count), (author_count, 1)),
        full_texts.token_counts.repeat(class_count),
        (_SOFT_LABEL_WEIGHT * full_texts.sample_weight[:, None] * probabilities).ravel(),
    )
    excerpts = excerpts._replace(sample_weight=_EXCERPT_WEIGHT * excerpts.sample_weight)
    return HeldOutScores.concatenate([soft_targets, excerpts])


def _correlate(
    scores: FloatArray, targets: FloatArray, sample_weight: FloatArray
) -> tuple[float, float]:
    """Return the correlation of two (n_texts, n_columns) arrays, and `targets`' relative scale."""
    scores, targets = (array - np.average(array, 0, sample_weight) for array in (scores, targets))
    score_norm, target_norm = (
        math.sqrt(sample_weight @ (array**2).sum(axis=1)) for array in (scores, targets)
    )
    if score_norm < 1e-4:  # the scores do not distinguish these authors
        return 0, 0
    covariance = float(sample_weight @ (scores * targets).sum(axis=1))
    return covariance / score_norm / target_norm, target_norm / score_norm


def _rebalance_classes(training_set: TrainingSet) -> FloatArray:
    """Return sample weights that equalize the classes, as far as chance explains their sizes.

    Of 50 authors from a balanced population, 30 may well be men, and a threshold that followed them
    would lose what adaptation gains. The hypotheses of equal and of arbitrary class frequencies are
    therefore averaged by their posterior probabilities.
    """
    (trait,), (target,) = training_set.traits, training_set.targets
    if not trait.labels:
        return training_set.sample_weight
    counts = np.bincount(target, training_set.sample_weight)
    total, class_count = counts.sum(), len(counts)
    arbitrary_log_likelihood = (
        gammaln(class_count) + gammaln(counts + 1).sum() - gammaln(total + class_count)
    )
    balanced_probability = expit(-total * np.log(class_count) - arbitrary_log_likelihood)
    factors = balanced_probability * total / class_count / counts + 1 - balanced_probability
    sample_weight: FloatArray = training_set.sample_weight * factors[target]
    return sample_weight
