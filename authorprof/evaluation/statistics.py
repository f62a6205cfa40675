"""Intervals, a paired significance test, AUC, correlation and calibration, in numpy alone."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from authorprof._utils.arrays import BoolArray, FloatArray

type Interval = tuple[float, float]

Z_95 = 1.959963984540054
SIGNIFICANCE_LEVEL = 0.05
PERMUTATION_SEED = 0

_PERMUTATION_COUNT = 10_000
_MAX_PERMUTED_AUTHORS = 500  # with more, the permutation distribution is close to normal
_CALIBRATION_BIN_COUNT = 10


class CalibrationBin(NamedTuple):
    """Predictions of similar confidence, with their mean confidence and their accuracy."""

    confidence: float
    accuracy: float
    authors: int


def compute_wilson_interval(proportion: float, sample_size: float) -> Interval:
    """Return the 95% Wilson interval, which keeps its coverage for a `proportion` near 0 or 1."""
    shrinkage = Z_95**2 / sample_size
    center = (proportion + shrinkage / 2) / (1 + shrinkage)
    variance = shrinkage * proportion * (1 - proportion) + shrinkage**2 / 4
    radius = math.sqrt(variance) / (1 + shrinkage)
    low, high = min(proportion, center - radius), max(proportion, center + radius)
    return max(0.0, low), min(1.0, high)


def compute_auc(scores: FloatArray, is_positive: BoolArray) -> float:
    """Return the probability that a positive author scores above a negative one.

    Both arrays have shape (n_authors,). A tie counts as half. An author whose score is NaN loses
    every comparison, so that a system gains nothing by skipping difficult authors.
    """
    has_score = ~np.isnan(scores)
    positives = np.sort(scores[is_positive & has_score])  # sorted keys make the search faster
    negatives = np.sort(scores[~is_positive & has_score])
    doubled_wins = negatives.searchsorted(positives) + negatives.searchsorted(positives, "right")
    return float(doubled_wins.sum() / 2 / is_positive.sum() / (~is_positive).sum())


def compute_correlation(first: FloatArray, second: FloatArray) -> float | None:
    """Return Pearson's r, or None if either array is empty or constant."""
    if not len(first) or not np.ptp(first) or not np.ptp(second):
        return None
    return float(np.corrcoef(first, second)[0, 1])


def compute_calibration_bins(confidences: FloatArray, outcomes: FloatArray) -> list[CalibrationBin]:
    """Split predictions into bins of equal size, in order of ascending confidence.

    Both arrays have shape (n_authors,), and an outcome is 1 if correct and 0 if wrong. Predictions
    of equal confidence count with their mean outcome, so the order of the authors has no effect.
    """
    if not len(confidences):
        return []
    levels, level_indices, counts = np.unique(confidences, return_inverse=True, return_counts=True)
    accuracies = np.bincount(level_indices, outcomes) / counts
    bins = np.array_split(np.sort(level_indices), min(_CALIBRATION_BIN_COUNT, len(confidences)))
    return [
        CalibrationBin(
            float(levels[indices].mean()), float(accuracies[indices].mean()), len(indices)
        )
        for indices in bins
    ]


def compute_calibration_error(bins: Sequence[CalibrationBin]) -> float:
    """Return the expected calibration error: the mean gap between confidence and accuracy."""
    confidences, accuracies, author_counts = np.transpose(bins)
    return float(np.average(np.abs(confidences - accuracies), weights=author_counts))


def compute_paired_p_value(differences: FloatArray) -> float:
    """Return the p-value of a two-sided paired randomisation test.

    It is the probability of a gap at least as wide between two runs, if each author's two
    predictions were swapped at random. `differences`, of shape (n_authors,), holds each author's
    contribution to the observed gap.
    """
    differences = differences[np.abs(differences) > 1e-15]
    if not len(differences):
        return 1.0
    if np.allclose(np.abs(differences), abs(differences[0]), atol=0):
        return _compute_sign_test_p_value(int((differences > 0).sum()), len(differences))
    gap = abs(differences.sum())
    if len(differences) > _MAX_PERMUTED_AUTHORS:
        return math.erfc(gap / math.sqrt(2 * (differences**2).sum()))
    rng = np.random.default_rng(PERMUTATION_SEED)
    signs = rng.choice([-1.0, 1.0], (_PERMUTATION_COUNT, len(differences)))
    is_as_wide = np.abs(signs @ differences) >= gap - 1e-12
    return (int(is_as_wide.sum()) + 1) / (_PERMUTATION_COUNT + 1)


def _compute_sign_test_p_value(win_count: int, trial_count: int) -> float:
    """Return the p-value of the exact two-sided binomial test: for two accuracies, McNemar's."""
    log_scale = math.lgamma(trial_count + 1) - trial_count * math.log(2)
    tail = sum(
        math.exp(log_scale - math.lgamma(k + 1) - math.lgamma(trial_count - k + 1))
        for k in range(min(win_count, trial_count - win_count) + 1)
    )
    return min(1.0, 2 * tail)
