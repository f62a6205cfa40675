"""Fitting the calibration and the confusion matrices, on made-up scores."""

import numpy as np
import pytest
from scipy.special import expit, softmax
from sklearn import linear_model
from sklearn.metrics import log_loss

from authorprof.methods.ensemble.calibration import (
    HeldOutScores,
    estimate_soft_confusion,
    fit_calibrator,
    fit_conditional_logit,
)
from authorprof.methods.ensemble.calibrator import compute_knot_weights

KNOTS = np.array([9.0, 99.0, 999.0])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def draw_held_out(rng, margins, token_counts, true_log_odds):
    """Return texts with these score `margins`, whose labels are drawn from `true_log_odds`."""
    targets = np.eye(2)[(rng.random(len(margins)) < expit(true_log_odds)).astype(int)]
    return HeldOutScores(
        np.outer(margins, [-0.5, 0.5]), targets, token_counts, np.ones(len(margins))
    )


def predict_calibrated(held_out):
    logits = fit_calibrator(held_out, KNOTS).compute_logits(held_out.scores, held_out.token_counts)
    return softmax(logits, axis=1)[:, 1]


def test_conditional_logit_agrees_with_scikit_learn_on_much_data(rng):
    points, weights = rng.normal(size=(20_000, 2)), rng.uniform(0.1, 3, 20_000)
    teams = (rng.random(20_000) < expit(points @ [2, -1] * (weights > 1) + 1)).astype(int)
    inputs, ones = points[:, None] * np.array([[-0.5], [0.5]]), np.ones((20_000, 1))
    slopes, ((blue, red),) = fit_conditional_logit(
        inputs, ones, np.eye(2)[teams], weights, np.zeros(2), 1.0
    )
    expected = linear_model.LogisticRegression().fit(points, teams, weights)
    assert [*slopes, red - blue] == pytest.approx([*expected.coef_[0], *expected.intercept_], 0.03)


def test_slope_depends_on_the_text_length(rng):
    token_counts, margins = rng.choice([9, 999], 8000), rng.normal(size=8000)
    log_odds = np.where(token_counts == 9, 0.5, 3) * margins - 1
    probabilities = predict_calibrated(draw_held_out(rng, margins, token_counts, log_odds))
    assert np.abs(probabilities - expit(log_odds)).mean() < 0.02


def test_temperature_reduces_large_unreliable_margins(rng):
    margins = rng.normal(size=8000) * rng.choice([1, 15], 8000)
    log_odds = 1.2 * np.sign(margins) * np.abs(margins) ** 0.3
    held_out = draw_held_out(rng, margins, np.full(8000, 999), log_odds)
    teams = held_out.targets[:, 1]
    linear = linear_model.LogisticRegression().fit(margins[:, None], teams)
    best_loss = log_loss(teams, expit(log_odds))
    linear_loss = log_loss(teams, linear.predict_proba(margins[:, None]))
    assert log_loss(teams, predict_calibrated(held_out)) < (best_loss + linear_loss) / 2


def test_knot_without_texts_copies_its_neighbour(rng):
    margins = rng.normal(size=2000)
    calibrator = fit_calibrator(
        draw_held_out(rng, margins, rng.choice([9, 99], 2000), 3 * margins), KNOTS
    )
    long, longer = calibrator.compute_logits(np.array([[-0.5, 0.5]] * 2), np.array([99, 50_000]))
    assert longer == pytest.approx(long)


def test_fixed_offsets_leave_the_threshold_where_it_is(rng):
    margins = rng.normal(size=2000)
    held_out = draw_held_out(rng, margins, np.full(2000, 99), 2 * margins + 1)
    calibrator = fit_calibrator(held_out, KNOTS, fixed_offsets=np.zeros(2))
    assert not calibrator.offsets.any()
    assert calibrator.slopes.min() > 1


def test_confusion_is_unbiased_by_where_most_texts_are():
    knot_weights = compute_knot_weights(np.repeat([9, 30, 99], [100, 5000, 100]), np.array([9, 99]))
    correct = knot_weights @ [0.6, 0.9]
    probabilities = np.column_stack([correct, 1 - correct])
    confusion = estimate_soft_confusion(probabilities, np.ones((5200, 1)), knot_weights)
    assert confusion.matrices[:, 0, 0] == pytest.approx([0.6, 0.9], abs=0.005)
    assert confusion.sample_sizes.sum() == pytest.approx(5200)
