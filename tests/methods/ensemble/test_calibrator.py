"""The calibrator's row-wise functions."""

import numpy as np
import pytest
from scipy import special

from authorprof.methods.ensemble.calibrator import compute_log_spread, softmax

LOGITS = np.asfortranarray(np.random.default_rng(0).normal(size=(50, 30)))


def test_results_match_the_reference():
    np.testing.assert_allclose(softmax(LOGITS), special.softmax(LOGITS, axis=1))
    np.testing.assert_allclose(compute_log_spread(LOGITS)[:, 0], np.log(LOGITS.std(axis=1) + 0.3))


@pytest.mark.parametrize("function", [softmax, compute_log_spread])
def test_rounding_is_independent_of_the_other_rows(function):
    single_rows = [function(row[None].copy()) for row in LOGITS]
    np.testing.assert_array_equal(function(LOGITS), np.vstack(single_rows))
