"""Class prevalence from a labelled random sample, assisted by the model's scores for all authors.

This is prediction-powered inference, with the coefficient of the scores fitted to the sample. It
is valid however wrong the model is, because uninformative scores get the coefficient 0.
"""

from collections.abc import Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from authorprof._utils.arrays import BoolArray, FloatArray, IntArray
from authorprof.evaluation.statistics import compute_wilson_interval

_MIN_SAMPLE_SIZE_TO_FIT = 10
_RIDGE_PENALTY = 50.0  # on standardized scores
_FALSE_REFUSAL_RATE = 1e-5


class GroupSample(NamedTuple):
    """The labelled authors of one group. Every array has shape (n_labelled,)."""

    rows: IntArray
    """Their indices among the authors of the group."""
    class_indices: IntArray
    weights: FloatArray
    """Their sampling weights, scaled to sum to 1."""


class SampleEstimate(NamedTuple):
    """The prevalence of each class of one trait in one group."""

    prevalence: FloatArray
    """Shape (n_classes,), like the next two."""
    effective_sizes: FloatArray
    """The size of a simple random sample that is as precise as the estimate."""
    size_gains: FloatArray
    """The part of `effective_sizes` that is due to the model."""
    intervals: FloatArray
    """Shape (n_classes, 2): the Wilson intervals at the effective sample sizes."""
    influences: FloatArray
    """Shape (n_authors, n_classes): each author's term in the estimate's sampling error."""


def estimate_from_sample(sample: GroupSample, class_scores: FloatArray) -> SampleEstimate:
    """Estimate the prevalence, given (n_authors, n_classes) scores that may predict the classes.

    With constant `class_scores`, the estimate is the weighted sample proportion.
    """
    author_count, class_count = class_scores.shape
    targets = np.eye(class_count)[sample.class_indices]
    proportions = sample.weights @ targets
    scores = class_scores - class_scores.mean(axis=0)
    sample_means = sample.weights @ scores[sample.rows]
    centered_targets, centered_scores = targets - proportions, scores[sample.rows] - sample_means
    sample_size = min(1 / float(sample.weights @ sample.weights), len(targets))  # Kish's formula
    slopes, variance_ratios = _regress_targets(
        centered_targets, centered_scores, sample.weights * sample_size
    )
    prevalence = (proportions - slopes * sample_means).clip(0)
    prevalence = prevalence / prevalence.sum() if prevalence.any() else proportions

    # The variance that the scores explain is averaged over all authors, the rest over the sample.
    explained = (1 - variance_ratios) * (1 - sample_size / author_count)
    effective_sizes = sample_size / (1 - explained)
    intervals = map(compute_wilson_interval, prevalence, effective_sizes, strict=True)
    influences = slopes * scores / author_count
    influences[sample.rows] += sample.weights[:, None] * (
        centered_targets - slopes * centered_scores
    )
    size_gains = effective_sizes - sample_size
    return SampleEstimate(
        prevalence, effective_sizes, size_gains, np.array(list(intervals)), influences
    )


def _regress_targets(
    targets: FloatArray, scores: FloatArray, weights: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Regress each centered column of `targets` on the same column of `scores`.

    Return the non-negative slopes, and the fraction of each target's variance that remains.
    `weights` sum to the effective sample size.
    """
    sample_size = round(weights.sum())
    if sample_size < _MIN_SAMPLE_SIZE_TO_FIT:
        return np.zeros(targets.shape[1]), np.ones(targets.shape[1])
    products, squares = weights @ (targets * scores), weights @ targets**2
    slopes = np.maximum(products, 0) / (weights @ scores**2 + 1e-12)
    # The added 1 allows for a sample that has none of the model's errors by chance, and the last
    # factor for the optimism of a slope that was fitted to the same sample.
    ratios = (squares - slopes * products + 1) / (squares + 1)
    ratios *= (sample_size - 1) / (sample_size - 3)
    return np.where(ratios < 1, slopes, 0), np.minimum(ratios, 1)


def fit_class_scores(sample: GroupSample, features: FloatArray, class_count: int) -> FloatArray:
    """Return (n_authors, n_classes) scores for classes that the model does not predict.

    They come from a ridge regression on the (n_authors, n_features) outputs of the model. A
    labelled author gets the leave-one-out score, so that no score depends on its own label.
    """
    features = (features - features.mean(axis=0)) / (features.std(axis=0) + 1e-9)
    design, targets = features[sample.rows], np.eye(class_count)[sample.class_indices]
    targets -= targets.mean(axis=0)
    gram_matrix = design.T @ design + _RIDGE_PENALTY * np.eye(design.shape[1])
    solver = np.linalg.solve(gram_matrix, design.T)
    scores: FloatArray = features @ (solver @ targets)
    leverages = (design * solver.T).sum(axis=1, keepdims=True)
    scores[sample.rows] = (scores[sample.rows] - leverages * targets) / (1 - leverages)
    return scores


def was_trained_on_sample(sample: GroupSample, is_training_author: BoolArray) -> bool:
    """Return whether the sample has more of the model's training authors than chance allows.

    The model's accuracy on such a sample says nothing about the other authors.
    """
    rate = is_training_author.mean()
    standard_error = np.sqrt(rate * (1 - rate) / len(sample.rows))
    return bool(sample.weights @ is_training_author[sample.rows] > rate + 3 * standard_error)


def is_plausibly_random(samples: Sequence[GroupSample], features: Sequence[FloatArray]) -> bool:
    """Test whether each group's sample is random, given its (n_authors, n_features) model outputs.

    The statistics are the sample's mean quantile of each output, and of its distance from the
    median, in each group and pooled over the groups. They are Bonferroni-corrected. A quantile has
    a variance of at most 1/12 and lighter tails than a normal variable, so this is conservative.
    """
    z_scores, sample_sizes = [], []
    for sample, outputs in zip(samples, features, strict=True):
        quantiles = _compute_centered_quantiles(outputs)
        statistics = np.hstack([quantiles, _compute_centered_quantiles(np.abs(quantiles))])
        sample_size = 1 / (sample.weights @ sample.weights)
        z_scores.append(sample.weights @ statistics[sample.rows] * np.sqrt(12 * sample_size))
        sample_sizes.append(sample_size)
    z_scores.append(np.sqrt(np.divide(sample_sizes, sum(sample_sizes))) @ np.array(z_scores))
    critical_value = -NormalDist().inv_cdf(_FALSE_REFUSAL_RATE / 2 / np.size(z_scores))
    return bool(np.abs(z_scores).max() <= critical_value)


def _compute_centered_quantiles(values: FloatArray) -> FloatArray:
    """Return each value's mid-rank in its column, scaled to lie between -1/2 and 1/2."""
    quantiles = np.empty(values.shape)
    for index, column in enumerate(values.T):
        _, inverse, counts = np.unique(column, return_inverse=True, return_counts=True)
        quantiles[:, index] = (counts.cumsum() - counts / 2)[inverse] / len(column) - 0.5
    return quantiles
