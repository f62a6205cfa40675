"""Word frequencies, and the distance between two populations' frequencies."""

import numpy as np
import pytest

from authorprof.methods.ensemble.word_frequency import (
    WordFrequencyStats,
    compute_hellinger_distance,
    compute_word_frequencies,
)
from authorprof.text.sparse import CsrMatrix


def test_frequencies_are_counts_over_tokens():
    counts = CsrMatrix.count_occurrences(np.array([3, 1, 3, 5, 0, 5, 4]), np.array([0, 4, 4, 7]), 5)
    frequencies = compute_word_frequencies(counts, np.array([0, 3]), np.array([4, 0, 3]))
    assert frequencies == pytest.approx(np.array([[0, 0.5], [0, 0], [1 / 3, 0]]))


def test_sampling_noise_adds_no_distance():
    rng = np.random.default_rng(0)

    def summarize_sample(frequencies):
        halves = WordFrequencyStats(100), WordFrequencyStats(100)
        for stats in halves:
            stats.add(rng.multinomial(40, frequencies, 30) / 40, np.full(30, 40))
        halves[0].merge(halves[1])
        return halves[0].summarize()

    def measure_distance(first, second):
        return compute_hellinger_distance(summarize_sample(first), summarize_sample(second))

    uniform, skewed = np.full(100, 0.01), np.repeat([0.016, 0.004], 50)
    assert np.mean([measure_distance(uniform, uniform) for _ in range(20)]) < 0.003
    expected = ((np.sqrt(uniform) - np.sqrt(skewed)) ** 2).sum()
    assert measure_distance(uniform, skewed) == pytest.approx(expected, rel=0.25)
