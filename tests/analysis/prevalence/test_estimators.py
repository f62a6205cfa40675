"""The estimators of class prevalence, against reference implementations and in repeated draws."""

import numpy as np
import pytest
from scipy.stats import truncnorm

from authorprof.analysis.prevalence.model_estimator import (
    ConfusionTable,
    compute_adjusted_count,
    compute_truncated_interval,
    project_onto_simplex,
)
from authorprof.analysis.prevalence.sample_estimator import (
    GroupSample,
    estimate_from_sample,
    fit_class_scores,
    is_plausibly_random,
)
from authorprof.evaluation.statistics import compute_wilson_interval
from tests.analysis.populations import simulate_predictions


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def make_sample(rows, class_indices, weights=None):
    weights = np.ones(len(rows)) if weights is None else weights
    return GroupSample(rows, class_indices[rows], weights / weights.sum())


@pytest.mark.parametrize("estimate", [-0.2, 0.03, 0.4, 0.7, 1.1])
@pytest.mark.parametrize("error", [0.1, 0.6])
def test_truncated_interval_is_the_shortest_with_95_percent(estimate, error):
    distribution = truncnorm(-estimate / error, (1 - estimate) / error, estimate, error)
    low, high = compute_truncated_interval(estimate, error)
    starts = np.linspace(0, 0.05, 51)
    assert distribution.cdf(high) - distribution.cdf(low) == pytest.approx(0.95)
    assert high - low <= (distribution.ppf(starts + 0.95) - distribution.ppf(starts)).min() + 1e-6


def test_project_onto_simplex():
    assert project_onto_simplex(np.array([0.2, 0.8])) == pytest.approx([0.2, 0.8])
    assert project_onto_simplex(np.array([0.9, -0.2, 0.3])) == pytest.approx([0.8, 0, 0.2])


@pytest.mark.parametrize("prevalence", [[0.2, 0.8], [0.5, 0.3, 0.1, 0.1] + [0] * 8])
@pytest.mark.parametrize("validation_size", [300, 10_000])
def test_adjusted_count_is_unbiased_with_a_valid_covariance(rng, prevalence, validation_size):
    classes, z_scores = range(len(prevalence)), []
    for _ in range(150):
        uniform = np.ones(len(classes)) / len(classes)
        truth, held_out = simulate_predictions(rng, uniform, validation_size, 2)
        matrix = np.array([held_out[truth == index].mean(axis=0) for index in classes])
        confusion = ConfusionTable(matrix[None, None], np.bincount(truth)[None, None])
        _, probabilities = simulate_predictions(rng, prevalence, 500, 2)
        estimate, covariance = compute_adjusted_count(
            probabilities, np.ones((500, 1, 1)), confusion
        )
        z_scores.append((estimate[0] - prevalence[0]) / np.sqrt(covariance[0, 0]))
    assert abs(np.mean(z_scores)) < 0.3
    assert 0.6 < np.std(z_scores) < 1.15


def test_uninformative_confusion_matrix_gives_a_large_variance():
    confusion = ConfusionTable(np.full((1, 1, 2, 2), 0.5), np.full((1, 1, 2), 100))
    estimate, covariance = compute_adjusted_count(
        np.full((50, 2), 0.5), np.ones((50, 1, 1)), confusion
    )
    assert estimate == pytest.approx([0.5, 0.5])
    assert covariance[0, 0] > 1


@pytest.mark.parametrize(("signal", "max_width_ratio"), [(3, 0.75), (0, 1.01), (-3, 1.01)])
@pytest.mark.parametrize("size", [12, 100])
def test_sample_intervals_cover_however_wrong_the_model_is(rng, signal, max_width_ratio, size):
    is_covered, widths, wilson_widths = [], [], []
    for _ in range(500):
        truth, probabilities = simulate_predictions(rng, [0.2, 0.8], 600, signal, bias=1)
        low, high = estimate_from_sample(
            make_sample(np.arange(size), truth), probabilities
        ).intervals[0]
        is_covered.append(low <= 0.2 <= high)
        widths.append(high - low)
        wilson_widths.append(np.ptp(compute_wilson_interval(np.mean(truth[:size] == 0), size)))
    assert np.mean(is_covered) > 0.925
    assert np.mean(widths) < (max_width_ratio if size == 100 else 1.01) * np.mean(wilson_widths)


@pytest.mark.parametrize(("signal", "min_gain", "max_gain"), [(3, 60, 400), (0, 0, 3)])
def test_fitted_scores_help_only_if_they_predict_the_labels(rng, signal, min_gain, max_gain):
    is_covered, gains = [], []
    for _ in range(500):
        truth, probabilities = simulate_predictions(rng, [0.3, 0.7], 1000, signal)
        features = np.column_stack([probabilities[:, 1], rng.random((1000, 10))])
        sample = make_sample(np.arange(100), truth)
        estimate = estimate_from_sample(sample, fit_class_scores(sample, features, 2))
        is_covered.append(estimate.intervals[0, 0] <= 0.3 <= estimate.intervals[0, 1])
        gains.append(estimate.size_gains[0])
    assert 0.925 < np.mean(is_covered) < 0.98
    assert min_gain <= np.mean(gains) < max_gain


def test_fitted_score_of_a_labelled_author_is_leave_one_out(rng):
    features, truth = rng.normal(size=(40, 3)), rng.integers(2, size=40)
    scores = fit_class_scores(make_sample(np.arange(20), truth), features, 2)
    standardized = (features - features.mean(axis=0)) / features.std(axis=0)
    design, targets = standardized[1:20], truth[1:20] - truth[:20].mean()
    coefficients = np.linalg.solve(design.T @ design + 50 * np.eye(3), design.T @ targets)
    assert scores[0, 1] == pytest.approx(standardized[0] @ coefficients)


def test_sampling_weights_remove_the_bias_of_a_stratified_sample(rng):
    is_covered = []
    for _ in range(300):
        strata = (simulate_predictions(rng, [p, 1 - p], n, 1) for p, n in ((0.2, 900), (0.7, 100)))
        truth, probabilities = map(np.concatenate, zip(*strata, strict=True))
        sample = make_sample(np.r_[:50, 900:950], truth, np.repeat([18.0, 2.0], 50))
        low, high = estimate_from_sample(sample, probabilities).intervals[0]
        is_covered.append(low <= 0.25 <= high)
        assert is_plausibly_random([sample], [probabilities])
    assert np.mean(is_covered) > 0.925


@pytest.mark.parametrize("size", [3, 20, 200])
def test_random_samples_are_not_refused(rng, size):
    features = np.column_stack([rng.lognormal(0, 3, 400), rng.random(400) < 0.05, np.ones(400)])
    samples = (make_sample(rng.permutation(400)[:size], np.zeros(400, int)) for _ in range(400))
    assert sum(not is_plausibly_random([sample], [features]) for sample in samples) <= 1


@pytest.mark.parametrize("sort_key", [np.positive, np.abs])
def test_sample_of_the_highest_or_most_confident_scores_is_refused(rng, sort_key):
    features = rng.normal(size=(1000, 3))
    sample = make_sample(np.argsort(sort_key(features[:, 1]))[-30:], np.zeros(1000, int))
    assert not is_plausibly_random([sample], [features])


def test_selection_that_is_weak_in_each_group_is_refused_when_pooled():
    features, sample = (
        np.arange(100.0)[:, None],
        make_sample(np.arange(50, 100, 10), np.zeros(100, int)),
    )
    assert is_plausibly_random([sample], [features])
    assert not is_plausibly_random([sample] * 20, [features] * 20)
