"""The paired test and the calibration error, against SciPy and against their formulas."""

import numpy as np
import pytest
from scipy import stats

from authorprof import Author, evaluate
from authorprof.evaluation.statistics import compute_paired_p_value
from authorprof.records import Profile


@pytest.mark.parametrize(("author_count", "shift"), [(12, 0.5), (60, -0.2), (800, 0.01)])
def test_randomisation_test_matches_scipy(author_count, shift):
    differences = np.random.default_rng(3).normal(shift, 1, author_count)
    expected = stats.permutation_test(
        [differences], np.sum, permutation_type="samples", n_resamples=5000, random_state=0
    ).pvalue
    assert 0.03 < expected < 0.9
    assert compute_paired_p_value(differences) == pytest.approx(expected, abs=0.025)


def test_sampled_p_value_is_never_zero():
    assert compute_paired_p_value(np.linspace(1, 2, 100)) == 1 / 10_001


def test_calibration_error_is_the_mean_gap_over_bins_of_equal_size():
    confidences = [0.6] * 4 + [0.9] * 7
    authors = [Author("", (), labels={"team": label}) for label in "abbb" + "a" * 7]
    profiles = [Profile({"team": "a"}, {"team": {"a": p, "b": 1 - p}}) for p in confidences]
    metric = evaluate(authors, profiles).languages["all"].traits["team"]
    assert metric.calibration_error == pytest.approx((4 * 0.35 + 7 * 0.1) / 11)
