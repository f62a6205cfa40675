"""Class prevalence from the model's probabilities alone, with an allowance for domain shift.

The estimator is the probabilistic adjusted count. The mean probabilities of some authors are their
class prevalence times a soft confusion matrix, so the prevalence can be solved for. Long texts are
more informative, but their authors may not be typical. The authors nearest to each length knot
therefore form a stratum with its own prevalence, and a hierarchical normal model pools the strata.
"""

from collections.abc import Sequence
from copy import deepcopy
from statistics import NormalDist
from typing import NamedTuple, Self

import numpy as np

from authorprof._utils.arrays import BoolArray, FloatArray, IntArray
from authorprof.evaluation.statistics import SIGNIFICANCE_LEVEL, Z_95, Interval
from authorprof.methods.ensemble.calibrator import compute_knot_weights
from authorprof.methods.ensemble.head import IN_DOMAIN, EnsembleHead
from authorprof.methods.ensemble.model import PrevalenceInputs
from authorprof.methods.ensemble.word_frequency import (
    WordFrequencyStats,
    compute_hellinger_distance,
)

# These were chosen on left-out corpora. recipes/studies/prevalence.py checks them on others.
_IN_DOMAIN_THRESHOLD_ERROR, _OUT_OF_DOMAIN_THRESHOLD_ERROR = 0.01, 0.5
"""Standard deviations of the error in a binary prevalence from a shifted decision threshold."""
_OUT_OF_DOMAIN_SLOPE_ERROR = 0.35
"""The standard deviation of the relative error in the prevalence's difference from the prior."""
_MIN_THRESHOLD_SENSITIVITY = 0.3
"""Even a head that makes no errors in its domain is shifted in another genre."""
_OUT_OF_DOMAIN_SEPARATION_LOSS = 0.3
"""The fraction of the difference between the classes' probabilities that another genre loses."""
_SAME_GENRE_DISTANCE, _OTHER_GENRE_DISTANCE = 0.002, 0.03  # between word frequencies
_IMPLIED_SAMPLE_SIZE = 100.0  # assumed for a confusion matrix that was not measured

# Standard deviations, for two classes.
_STRATUM_DEVIATION = 0.2
"""Of the difference between a stratum's prevalence and the mean of all strata."""
_CENTER_DEVIATION = 5.0
"""Of the diffuse prior of that mean."""
_CONFUSION_DEVIATION = 0.003
"""Of a stored confusion matrix entry, however many texts it was measured on."""

_BINARY_LABEL_VARIANCE, _UNIFORM_PREVALENCE_VARIANCE = 1 / 4, 1 / 12
# These keep the noise of a stratum from being near zero.
_PSEUDO_COUNT, _MIN_SEPARATION, _MIN_WITHIN_CLASS_FRACTION = 4, 0.01, 0.2


class GroupPredictions(NamedTuple):
    """One head's `PrevalenceInputs` for a group of authors, with the word frequencies summed."""

    probabilities: FloatArray
    """Shape (n_authors, n_classes)."""
    token_counts: IntArray
    in_domain_probabilities: FloatArray
    word_stats: WordFrequencyStats

    @classmethod
    def select(cls, inputs: PrevalenceInputs, rows: IntArray) -> Self:
        """Return the predictions of the authors at `rows`."""
        token_counts = inputs.token_counts[rows]
        word_stats = WordFrequencyStats(inputs.word_frequencies.shape[1])
        word_stats.add(inputs.word_frequencies[rows], token_counts)
        in_domain_probabilities = inputs.in_domain_probabilities[rows]
        return cls(inputs.probabilities[rows], token_counts, in_domain_probabilities, word_stats)

    @classmethod
    def concatenate(cls, chunks: Sequence[Self]) -> Self:
        word_stats = deepcopy(chunks[0].word_stats)
        for chunk in chunks[1:]:
            word_stats.merge(chunk.word_stats)
        return cls(
            np.concatenate([chunk.probabilities for chunk in chunks]),
            np.concatenate([chunk.token_counts for chunk in chunks]),
            np.concatenate([chunk.in_domain_probabilities for chunk in chunks]),
            word_stats,
        )


class ModelEstimate(NamedTuple):
    """The prevalence of each class of one trait in one group."""

    prevalence: FloatArray
    """Shape (n_classes,)."""
    intervals: FloatArray
    """Shape (n_classes, 2)."""
    domain_shift: float
    """From 0 for text like the training text, to 1 for another genre."""


def estimate_from_model(
    head: EnsembleHead, predictions: GroupPredictions, is_training_author: BoolArray
) -> ModelEstimate:
    """Estimate the prevalence, with intervals that widen as the domain shift grows."""
    probabilities, in_domain = predictions.probabilities, predictions.in_domain_probabilities
    knot_weights = compute_knot_weights(predictions.token_counts, head.length_knots)
    expert_weights = np.column_stack([in_domain, 1 - in_domain])
    confusion = _build_confusion_table(head, probabilities, knot_weights)
    confusion_weights = expert_weights[:, :, None] * knot_weights[:, None]
    prevalence, covariance = compute_adjusted_count(probabilities, confusion_weights, confusion)

    # Training authors are separated better than the confusion matrices say. The correction that
    # they need lies between none and the full one: it has the mean 1/2 and the variance 1/8.
    excess = is_training_author.mean() * (prevalence - probabilities.mean(axis=0))
    prevalence, covariance = prevalence - excess / 2, covariance + np.outer(excess, excess) / 8

    # In another genre the classes are separated less than the in-domain matrices say.
    domain_shift = _measure_domain_shift(head, predictions, project_onto_simplex(prevalence))
    scale = 1 / (1 - _OUT_OF_DOMAIN_SEPARATION_LOSS * domain_shift * in_domain.mean())
    prevalence, covariance = head.prior + scale * (prevalence - head.prior), scale**2 * covariance

    long_text_matrix = np.tensordot(expert_weights.mean(axis=0), confusion.matrices[:, -1], 1)
    separation = _compute_separation(long_text_matrix)
    covariance += _compute_systematic_covariance(prevalence, head.prior, domain_shift, separation)
    return ModelEstimate(*_constrain_estimate(prevalence, covariance, head.prior), domain_shift)


def compute_truncated_interval(estimate: float, standard_error: float) -> Interval:
    """Return the shortest 95% interval of a normal distribution that is truncated to [0, 1].

    Clipping the usual interval would leave little or nothing of it for an estimate outside [0, 1].
    """
    if estimate > 0.5:
        low, high = compute_truncated_interval(1 - estimate, standard_error)
        return 1 - high, 1 - low
    normal = NormalDist(estimate, standard_error)
    mass_below = normal.cdf(0)
    interval_mass = (1 - SIGNIFICANCE_LEVEL) * (normal.cdf(1) - mass_below)
    low = normal.inv_cdf((1 - interval_mass) / 2)
    if low > 0:
        return low, 2 * estimate - low
    return 0.0, normal.inv_cdf(mass_below + interval_mass)


def _build_confusion_table(
    head: EnsembleHead, probabilities: FloatArray, knot_weights: FloatArray
) -> ConfusionTable:
    """Return the stored confusion matrices, or where none was measured, the implied ones.

    If calibrated probabilities have some fraction of the variance of the labels, the mean
    probabilities of a class lie that fraction of the way from the prior to certainty.
    """
    prior, class_count = head.prior, len(head.prior)
    variance_ratios = ((probabilities - prior) ** 2).sum(axis=1) / (1 - prior @ prior)
    fractions = np.minimum(variance_ratios @ knot_weights / (knot_weights.sum(axis=0) + 1e-9), 1)
    implied_matrices = prior + fractions[:, None, None] * (np.eye(class_count) - prior)
    matrices = np.stack([implied_matrices] * len(head.experts))
    sample_sizes = np.full(matrices.shape[:-1], _IMPLIED_SAMPLE_SIZE)
    for index, expert in enumerate(head.experts):
        if expert.confusion is not None:
            is_measured = expert.confusion.sample_sizes.any(axis=1)
            matrices[index, is_measured] = expert.confusion.matrices[is_measured]
            sample_sizes[index, is_measured] = expert.confusion.sample_sizes[is_measured]
    return ConfusionTable(matrices, sample_sizes)


def _measure_domain_shift(
    head: EnsembleHead, predictions: GroupPredictions, prevalence: FloatArray
) -> float:
    """Return the largest of the shifts that word frequencies, lengths and the gate indicate."""
    confusion = head.experts[IN_DOMAIN].confusion
    if head.word_reference is None or confusion is None:
        return 1.0
    means, variances = head.word_reference.summaries
    expected_summary = np.stack([prevalence @ means, prevalence**2 @ variances])
    distance = compute_hellinger_distance(predictions.word_stats.summarize(), expected_summary)
    word_shift = np.sqrt(np.interp(distance, [_SAME_GENRE_DISTANCE, _OTHER_GENRE_DISTANCE], [0, 1]))
    # The shift rises from 0 to 1 between 2 and 32 times the longest measured text length.
    measured_knots = head.length_knots[confusion.sample_sizes.any(axis=1)]
    max_length = measured_knots.max(initial=head.length_knots[0])
    doublings = np.log2(np.maximum(predictions.token_counts, 1) / max_length)
    length_shift = np.interp(doublings, [1, 5], [0, 1]).mean()
    return float(max(word_shift, length_shift, 1 - predictions.in_domain_probabilities.mean()))


def _compute_systematic_covariance(
    prevalence: FloatArray, prior: FloatArray, domain_shift: float, separation: float
) -> FloatArray:
    """Return the (n_classes, n_classes) covariance of errors that more authors do not reduce."""
    # A head that separates its classes well is moved less by a shifted threshold.
    sensitivity = max(1 - separation, _MIN_THRESHOLD_SENSITIVITY)
    threshold_variance = (
        _IN_DOMAIN_THRESHOLD_ERROR**2
        + (_OUT_OF_DOMAIN_THRESHOLD_ERROR * domain_shift) ** 2 * sensitivity
    )
    feasible = project_onto_simplex(prevalence)
    slope_error = _OUT_OF_DOMAIN_SLOPE_ERROR * domain_shift * (feasible - prior)
    infeasibility = prevalence - feasible  # the confusion matrices are off by at least this much
    covariance: FloatArray = threshold_variance * _build_unit_covariance(len(prior))
    covariance += np.outer(slope_error, slope_error) + np.outer(infeasibility, infeasibility)
    return covariance


def _constrain_estimate(
    prevalence: FloatArray, covariance: FloatArray, prior: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the prevalence, shrunk towards `prior`, and intervals in [0, 1] that contain it."""
    class_count = len(prior)
    prior_covariance = (
        _UNIFORM_PREVALENCE_VARIANCE * class_count / 2 * _build_unit_covariance(class_count)
    )
    # A prevalence sums to 1, so its covariance is singular. Adding 1 fills that null direction.
    shrinkage = np.linalg.solve(prior_covariance + covariance + 1, prior_covariance).T
    shrunk = project_onto_simplex(prior + shrinkage @ (prevalence - prior))
    standard_errors = np.sqrt(covariance.diagonal())
    intervals = map(compute_truncated_interval, prevalence, standard_errors, strict=True)
    lows, highs = np.array(list(intervals)).T
    if class_count > 2:  # most of many classes are rare, so only clear evidence excludes 0
        lows = np.clip(prevalence - Z_95 * standard_errors, 0, lows)
    return shrunk, np.column_stack([np.minimum(lows, shrunk), np.maximum(highs, shrunk)])


class ConfusionTable(NamedTuple):
    """The soft confusion matrices of a head: the mean probabilities of each true class."""

    matrices: FloatArray
    """Shape (n_experts, n_knots, n_classes, n_classes)."""
    sample_sizes: FloatArray
    """Shape (n_experts, n_knots, n_classes): the effective number of texts behind each row."""


class _LengthStratum(NamedTuple):
    """The authors nearest to one length knot, and the confusion matrix at their text lengths."""

    author_count: int
    mean: FloatArray
    """Shape (n_classes,): the mean of their probabilities."""
    covariance: FloatArray
    confusion: FloatArray
    sample_sizes: FloatArray

    def compute_noise_covariance(self, prevalence: FloatArray) -> FloatArray:
        """Return the covariance of `mean - prevalence @ confusion`: both are sample estimates."""
        within_class_fraction = max(
            1 - _compute_separation(self.confusion), _MIN_WITHIN_CLASS_FRACTION
        )
        # The value of a fitted spline at a knot has about twice the variance of a plain mean.
        confusion_variance = (
            2 * within_class_fraction * prevalence**2 @ (1 / (self.sample_sizes + 1))
        )
        floor = _CONFUSION_DEVIATION**2 * _build_unit_covariance(len(prevalence))
        return (1 / self.author_count + float(confusion_variance)) * self.covariance + floor


def compute_adjusted_count(
    probabilities: FloatArray, confusion_weights: FloatArray, confusion: ConfusionTable
) -> tuple[FloatArray, FloatArray]:
    """Return the class prevalence, which may lie outside [0, 1], and its covariance.

    Args:
        probabilities: Shape (n_authors, n_classes).
        confusion_weights: Shape (n_authors, n_experts, n_knots): the weight of each of the
            matrices in `confusion` for each author.
        confusion: The soft confusion matrices.
    """
    nearest_knots = confusion_weights.sum(axis=1).argmax(axis=1)
    masks = (nearest_knots == knot for knot in np.unique(nearest_knots))
    strata = [
        _summarize_stratum(probabilities[mask], confusion_weights[mask].mean(axis=0), confusion)
        for mask in masks
    ]
    # The noise depends on the prevalence, so a first solution initializes the second.
    initial_prevalence, _ = _pool_strata(strata, probabilities.mean(axis=0))
    return _pool_strata(strata, project_onto_simplex(initial_prevalence))


def _compute_separation(confusion: FloatArray) -> float:
    """Return 0 for an uninformative square confusion matrix, and up to 1 for the identity."""
    return min(max(float(confusion.trace() - 1) / (len(confusion) - 1), 0), 1)


def _build_unit_covariance(class_count: int) -> FloatArray:
    """Return the covariance of a uniform one-hot label, scaled to variance 1 for two classes."""
    return (np.eye(class_count) / class_count - 1 / class_count**2) / _BINARY_LABEL_VARIANCE


def project_onto_simplex(values: FloatArray) -> FloatArray:
    """Return the nearest vector to `values` that is non-negative and sums to 1."""
    descending = np.sort(values)[::-1]
    threshold = ((descending.cumsum() - 1) / np.arange(1, len(values) + 1)).max()
    projection: FloatArray = np.clip(values - threshold, 0, 1)
    return projection


def _summarize_stratum(
    probabilities: FloatArray, confusion_weights: FloatArray, confusion: ConfusionTable
) -> _LengthStratum:
    author_count, mean = len(probabilities), probabilities.mean(axis=0)
    matrix, sample_sizes = (np.tensordot(confusion_weights, array) for array in confusion)
    prior_variance = max(_compute_separation(matrix), _MIN_SEPARATION) * _BINARY_LABEL_VARIANCE
    prior_covariance = prior_variance * _build_unit_covariance(len(mean))
    scatter = (probabilities - mean).T @ (probabilities - mean)
    covariance = (scatter + _PSEUDO_COUNT * prior_covariance) / (author_count + _PSEUDO_COUNT)
    return _LengthStratum(author_count, mean, covariance, matrix, sample_sizes)


def _pool_strata(
    strata: Sequence[_LengthStratum], initial_prevalence: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return the posterior mean and covariance of the prevalence among all authors.

    Each stratum's prevalence is normal around a common center, which has a diffuse prior. A
    prevalence sums to 1, so its covariances are singular; adding 1 fills that null direction.
    """
    class_count = len(initial_prevalence)
    uniform = np.full(class_count, 1 / class_count)
    unit_covariance = _build_unit_covariance(class_count)
    stratum_covariance = _STRATUM_DEVIATION**2 * unit_covariance
    author_count = sum(stratum.author_count for stratum in strata)

    # The posterior of the center, in information form.
    precision, information = (
        np.linalg.inv(_CENTER_DEVIATION**2 * unit_covariance + 1),
        np.zeros(class_count),
    )
    # Given the center, the prevalence has the mean `intercept + loading @ center` and `covariance`.
    intercept, loading = uniform.copy(), np.eye(class_count)
    covariance = np.zeros((class_count, class_count))
    for stratum in strata:
        weight = stratum.author_count / author_count
        residual = stratum.mean - uniform @ stratum.confusion
        noise_covariance = stratum.compute_noise_covariance(initial_prevalence)
        signal_covariance = stratum.confusion.T @ stratum_covariance @ stratum.confusion
        contrasts = stratum.confusion - stratum.confusion.mean(axis=0)
        coefficients = np.linalg.solve(signal_covariance + noise_covariance + 1, contrasts.T).T
        precision += coefficients @ contrasts.T
        information += coefficients @ residual
        gain = stratum_covariance @ coefficients
        intercept += weight * gain @ residual
        loading -= weight * gain @ contrasts.T
        covariance += weight**2 * (stratum_covariance - gain @ contrasts.T @ stratum_covariance)
    center_covariance = np.linalg.inv(precision) - 1
    prevalence = intercept + loading @ center_covariance @ information
    return prevalence, covariance + loading @ center_covariance @ loading.T
