"""The out-of-domain expert: a sum of learners that is calibrated on left-out domains."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from authorprof._utils.arrays import BoolArray, FloatArray, IntArray
from authorprof.methods.ensemble.base_learners import Ridge
from authorprof.methods.ensemble.calibration import HeldOutScores, fit_calibrator
from authorprof.methods.ensemble.calibrator import (
    LengthCalibrator,
    compute_first_person_factors,
    compute_knot_weights,
    interpolate_knots,
)
from authorprof.methods.ensemble.domains import (
    DOMAIN_KNOTS,
    DomainData,
    EmbeddingMoments,
    compute_embedding_moments,
    subtract_domain_means,
)
from authorprof.methods.ensemble.feature_matrices import FeatureMatrices, multiply
from authorprof.methods.ensemble.head import DomainExpert, FeatureWeights, LinearModel
from authorprof.methods.ensemble.settings import EnsembleSettings
from authorprof.methods.ensemble.stacking import (
    AuthorFeatures,
    FittedExpert,
    sum_weights,
)
from authorprof.methods.ensemble.targets import TrainingData

_MEAN_TEXT_WEIGHT, _QUANTITY_MEAN_TEXT_WEIGHT = 0.1, 0.001
"""The weight of a domain's mean text at each knot, relative to that of all authors.

A regression that fits the domains' mean ages closely learns their genres instead of age.
"""
_SLOPE_KNOTS = DOMAIN_KNOTS[[0, 2, 5]]
"""With more, a slope would follow the shift of the one domain that has texts of its length."""
_SLOPE_EXPONENT = 0.15
"""A given slope grows with this power of the text length, about as the fitted ones do."""
_SCORE_DEVIATION = 0.6
_MAX_CORRELATION_DEFICIT = 0.5
"""How far a learner's held-out correlation with the target may be below that of the best one."""
_MIN_SCORE_VARIANCE = 0.02
"""Added to the variance within a class, since a new domain also shifts the scores."""
_CALIBRATION_WEIGHT_PER_DOMAIN = 300
"""In authors. A domain's authors share its shift, so a large one is little more evidence."""


class WeightedLearner(NamedTuple):
    """A learner's (n_features, n_fits, n_columns) `weights`, and its `relative_weight`."""

    weights: FeatureWeights
    relative_weight: float


class _Discriminant(NamedTuple):
    """Linear discriminant analysis in which a class's mean score is proportional to its target.

    Attributes:
        slopes: (n_slope_knots,) the factor from a class's score to its logit.
        origins: (n_slope_knots, n_outputs) the values from which the classes' scores count. They
            matter for ordered classes, and for classes of unequal frequency.
    """

    slopes: FloatArray
    origins: FloatArray


def fit_ngram_weights(
    ridge: Ridge, features: AuthorFeatures, data: DomainData, is_included: BoolArray
) -> FeatureWeights:
    """Fit `ridge` on the authors that the (n_authors, n_fits) mask selects, and their mean texts.

    For a quantity, each domain has its own intercept, so only the mean texts determine how the
    domains compare. For classes, the shared intercept also keeps each domain's authors centred.
    """
    encoding, knot_count = data.encoding, len(DOMAIN_KNOTS)
    classes = encoding.classes
    if encoding.is_quantity:
        classes = np.eye(2)[(data.residuals[:, 0] > 0).astype(int)]
    mean_weight = _QUANTITY_MEAN_TEXT_WEIGHT if encoding.is_quantity else _MEAN_TEXT_WEIGHT
    author_weights = data.sample_weight[:, None] * is_included
    # Equal totals shrink all fits equally, so that their calibration suits the final one.
    author_weights *= data.sample_weight.sum() / author_weights.sum(axis=0)
    is_present = data.find_present_domains(is_included).repeat(knot_count, axis=0)
    mean_weights = mean_weight * data.sample_weight.sum() * is_present
    intercept_ids = np.append(data.domain_ids, np.full(len(mean_weights), len(data.mean_targets)))
    training_data = TrainingData(
        FeatureMatrices.concatenate([features.full_texts, data.mean_texts], ridge.variance_factors),
        replace(encoding, classes=np.pad(classes, ((0, len(mean_weights)), (0, 0)))),
        np.vstack([data.residuals, data.mean_targets.repeat(knot_count, axis=0)]),
        np.vstack([author_weights, mean_weights]),
        features.is_learnable,
        intercept_ids if encoding.is_quantity else None,
    )
    return ridge.fit(training_data)


@dataclass(frozen=True)
class DomainEmbedding:
    """A regression on (n_words, n_dimensions) `vectors`, plus other languages' `moments`."""

    vectors: FloatArray
    topic_penalty: float
    moments: EmbeddingMoments | None = None

    def fit(
        self, features: AuthorFeatures, data: DomainData, is_included: BoolArray
    ) -> FeatureWeights:
        """Return the word weights for each fit of the (n_authors, n_fits) mask `is_included`."""
        fits = compute_embedding_moments(data, features.full_texts, self.vectors, is_included)
        if self.moments:
            fits = [moments.merge(self.moments) for moments in fits]
        solutions = [moments.solve(data.encoding, self.topic_penalty) for moments in fits]
        return {"word": multiply(self.vectors, np.stack(solutions, axis=1))}


def build_fit_mask(folds: IntArray) -> BoolArray:
    """Return an (n_authors, n_folds + 1) mask: one fit without each fold, and one with all."""
    is_included: BoolArray = folds[:, None] != np.arange(folds.max() + 2)
    return is_included


def fit_out_of_domain_expert(
    features: AuthorFeatures,
    data: DomainData,
    folds: IntArray,
    learners: list[WeightedLearner],
    first_person_weights: FeatureWeights,
    settings: EnsembleSettings,
) -> FittedExpert:
    """Return the sum of `learners`, which were fitted for `build_fit_mask(folds)`.

    The calibration fits slopes alone. Offsets that suited these domains would not suit the next.
    `first_person_weights` may be empty.
    """
    authors, token_counts, encoding = features.text_authors, features.token_counts, data.encoding
    text_rows, text_folds = np.arange(len(authors)), folds[authors]
    is_present = data.find_present_domains(build_fit_mask(folds))
    biases, scores = [], []  # by learner: (n_knots, n_fits, n_columns) and (n_texts, n_columns)
    for weights, _ in learners:
        biases.append(data.compute_biases(data.mean_texts.compute_scores(weights), is_present))
        text_biases = multiply(compute_knot_weights(token_counts, DOMAIN_KNOTS), biases[-1])
        scores.append((features.compute_scores(weights) - text_biases)[text_rows, text_folds])

    targets, sample_weight = encoding.targets[authors], data.validation_weight[authors]
    coefficients = _compute_coefficients(learners, [each[: len(folds)] for each in scores], data)
    summed_scores = np.tensordot(coefficients, scores, 1)
    discriminant = _fit_discriminant(summed_scores, data, authors, token_counts)
    origins = interpolate_knots(DOMAIN_KNOTS, _SLOPE_KNOTS, discriminant.origins)
    class_scores = summed_scores @ encoding.projection - interpolate_knots(
        token_counts, DOMAIN_KNOTS, origins
    )

    factors: FloatArray = np.ones(len(authors))
    first_person_model = None
    if first_person_weights:
        first_person_model = LinearModel(first_person_weights, np.ones((1, 1)))
        first_person_scores = features.compute_scores(first_person_weights)[:, 0]
        factors = compute_first_person_factors(first_person_scores, token_counts, DOMAIN_KNOTS)
    held_out = HeldOutScores(
        factors[:, None] * class_scores,
        targets,
        token_counts,
        _CALIBRATION_WEIGHT_PER_DOMAIN * sample_weight,
    )
    calibrator = _build_calibrator(held_out, data, discriminant.slopes, settings)
    logits = calibrator.compute_logits(class_scores, token_counts, factors)

    weights = sum_weights([learner.weights for learner in learners], coefficients.tolist())
    model = LinearModel(
        {name: array[:, -1] for name, array in weights.items()}, encoding.projection
    )
    bias = np.tensordot(coefficients, biases, 1)[:, -1] @ encoding.projection
    expert = DomainExpert(model, calibrator.shift_inputs(-bias - origins), None, first_person_model)
    return FittedExpert(expert, held_out._replace(scores=logits), features.statements)


def _compute_coefficients(
    learners: list[WeightedLearner], scores: list[FloatArray], data: DomainData
) -> FloatArray:
    """Return the factors that give the learners' (n_authors, n_columns) `scores` their weights.

    A few domains cannot determine better weights, but they do show if a learner is mere noise, as
    an embedding is if the informative words have no vectors. Such a learner gets no weight.
    """
    deviations = np.array([(each @ data.encoding.projection).std(axis=0).mean() for each in scores])
    correlations = np.array([_correlate_within_domains(each, data) for each in scores])
    is_noise = correlations.max() - correlations > _MAX_CORRELATION_DEFICIT
    weights = np.array([learner.relative_weight for learner in learners])
    weights = weights * (deviations > 1e-6) * ~is_noise
    coefficients: FloatArray = (
        _SCORE_DEVIATION * weights / (weights.sum() + 1e-9) / np.maximum(deviations, 1e-6)
    )
    return coefficients


def _correlate_within_domains(scores: FloatArray, data: DomainData) -> float:
    weights, targets = data.sample_weight, data.residuals
    deviations = subtract_domain_means(scores, data.domain_ids, weights)
    variance_product = (weights @ deviations**2).sum() * (weights @ targets**2).sum()
    return float((weights @ (deviations * targets)).sum() / np.sqrt(variance_product + 1e-18))


def _build_calibrator(
    held_out: HeldOutScores, data: DomainData, fitted_slopes: FloatArray, settings: EnsembleSettings
) -> LengthCalibrator:
    """Return the calibrator whose offsets are the log prior. `fitted_slopes` suit ordered classes.

    Maximum likelihood would attribute each domain's own class frequencies to the score. For ordered
    classes, which differ much between domains, its slopes would therefore be erratic.
    """
    is_numeric = held_out.targets.shape[1] == 1
    log_prior = np.zeros(1) if is_numeric else np.log(data.prior)
    if settings.out_of_domain_slope:
        length_factors = (_SLOPE_KNOTS / _SLOPE_KNOTS[-1]) ** _SLOPE_EXPONENT
        calibrator = _create_calibrator(settings.out_of_domain_slope * length_factors, log_prior)
    elif data.encoding.is_quantity and not is_numeric:
        calibrator = _create_calibrator(fitted_slopes, log_prior)
    else:
        calibrator = fit_calibrator(held_out, _SLOPE_KNOTS, fixed_offsets=log_prior)
    return calibrator.resample(DOMAIN_KNOTS).scale_outputs(settings.out_of_domain_confidence)


def _create_calibrator(slopes: FloatArray, offsets: FloatArray) -> LengthCalibrator:
    """Return a calibrator with (n_slope_knots,) `slopes`, constant `offsets` and no temperature."""
    return LengthCalibrator(
        _SLOPE_KNOTS,
        np.outer(slopes, np.ones(len(offsets))),
        np.tile(offsets, (len(slopes), 1)),
        np.zeros(2 * len(slopes)),
    )


def _fit_discriminant(
    scores: FloatArray, data: DomainData, authors: IntArray, token_counts: IntArray
) -> _Discriminant:
    """Regress the (n_texts, n_columns) `scores` on the targets within each domain, by length."""
    encoding, domain_ids = data.encoding, data.domain_ids[authors]
    knot_weights = compute_knot_weights(token_counts, _SLOPE_KNOTS) + 1e-3  # for an empty knot
    knot_weights *= data.validation_weight[authors, None]
    gains, variances = [], []
    for weights in knot_weights.T:
        deviations, targets = (
            subtract_domain_means(values, domain_ids, weights)
            for values in (scores, encoding.columns[authors])
        )
        covariance, variance = (
            (weights @ (each * targets)).sum() for each in (deviations, targets)
        )
        gains.append(max(covariance, 0) / (variance + 1e-9))
        variances.append(np.average((deviations - gains[-1] * targets) ** 2, 0, weights).mean())
    squared_distances = ((encoding.projection.T - encoding.projection @ data.prior) ** 2).sum(
        axis=1
    )
    origins = np.outer(gains, squared_distances - squared_distances.mean()) / 2
    return _Discriminant(np.divide(gains, np.add(variances, _MIN_SCORE_VARIANCE)), origins)
