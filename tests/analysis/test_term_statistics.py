"""Term counts and tests of association, against reference implementations and in simulations."""

import math
from collections import Counter

import numpy as np
import pytest
import statsmodels.api as sm
from nltk import everygrams
from scipy import sparse

from authorprof.analysis.term_statistics import build_spline_basis, count_terms, find_associations
from authorprof.text.normalization import normalize_authors
from tests.analysis.populations import make_random_words

AUTHOR_COUNT = 500


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def count_terms_slowly(authors):
    """Return each term's count for each author, given lists of posts that are lists of words."""
    counts = [
        Counter(g for post in posts for g in everygrams(post, max_len=3)) for posts in authors
    ]
    totals = sum(counts, Counter())
    token_count = sum(len(post) + 1 for posts in authors for post in posts)
    terms = {}
    for ngram, total in totals.items():
        pmi = math.log2(
            total / token_count / math.prod(totals[word,] / token_count for word in ngram)
        )
        column = [author_counts[ngram] for author_counts in counts]
        if np.count_nonzero(column) >= 5 and (len(ngram) == 1 or pmi >= 3 * (len(ngram) - 1)):
            terms[" ".join(ngram)] = column
    return terms


def test_counts_equal_the_reference_across_batches(monkeypatch):
    monkeypatch.setattr("authorprof.text.tokens._BATCH_CHARACTERS", 2000)
    rng = np.random.default_rng(0)
    phrases = [["ice", "cream"], ["new", "york", "city"], ["new"], []]
    authors = [
        [make_random_words(rng, 20) + phrases[rng.integers(4)] for _ in range(3)] for _ in range(60)
    ]
    result = count_terms(["".join(f"{' '.join(post)}\n" for post in posts) for posts in authors])
    assert dict(
        zip(result.terms, result.counts.T.toarray().tolist(), strict=True)
    ) == count_terms_slowly(authors)
    assert {"ice cream", "new york city"} < set(result.terms)


def test_terms_of_other_scripts_emoji_and_masks():
    posts = ["صباح الخير", "北京", "GREAT 👍🏽!!! @ana", ". " * 100]
    terms = count_terms(normalize_authors([posts] * 5).texts).terms
    assert {"صباح الخير", "北京", "great", "👍🏽", "!!!", "[@user]"} < set(terms)
    assert not any("\n" in term or "الخير北" in term for term in terms)


def test_correlation_and_p_value_match_a_regression(rng):
    covariate = rng.normal(size=2000)
    target = covariate + rng.normal(size=2000)
    values = rng.normal(size=(2000, 4)) + covariate[:, None] + np.outer(target, [0.1, 0, 0, -1])
    covariates = sm.add_constant(covariate)
    result = find_associations(sparse.csc_array(values), target[:, None], [covariates])
    fit = sm.OLS(values[:, 0], np.column_stack([target, covariates])).fit()
    t_value = fit.tvalues[0]
    assert list(result.term_indices) == [0]
    assert result.correlations[0] == pytest.approx(t_value / np.sqrt(t_value**2 + fit.df_resid))
    assert np.log(result.p_values[0]) == pytest.approx(np.log(4 * fit.pvalues[0] / 2), rel=0.1)


def test_intervals_cover_the_correlation_of_a_rare_term(rng):
    target = (np.arange(2000) < 1000).astype(float)
    values = rng.random((2000, 400)) < np.where(target, 0.1, 0.02)[:, None]
    result = find_associations(
        sparse.csc_array(values * 1.0), target[:, None], [np.ones((2000, 1))]
    )
    truth = 0.04 / np.sqrt(0.06 * 0.94)
    assert len(result.lows) == 400
    assert 0.92 < np.mean((result.lows < truth) & (truth < result.highs)) < 0.98


NULL_TARGETS = {
    "small class": lambda rng, length, group: rng.permutation(AUTHOR_COUNT) < 10,
    "longer texts": lambda rng, length, group: rng.logistic(size=AUTHOR_COUNT) < 3 * length - 1,
    "confounded": lambda rng, length, group: rng.random(AUTHOR_COUNT) < np.where(group, 0.5, 0.03),
    "heteroscedastic": lambda rng, length, group: rng.normal(0, np.where(group, 4, 1)),
}


@pytest.mark.parametrize("name", NULL_TARGETS)
def test_false_discoveries_are_rare_for_bursty_terms(rng, name):
    lengths, group = rng.normal(size=AUTHOR_COUNT), np.arange(AUTHOR_COUNT) < AUTHOR_COUNT / 2
    rates = (
        30 * np.exp(lengths)[:, None] / np.arange(1, 801) * rng.gamma(0.3, 3, (AUTHOR_COUNT, 800))
    )
    rates[~group, ::2] = 0  # the confounder's terms
    counts = rng.poisson(rates)
    values = sparse.csc_array(np.log1p(counts[:, np.count_nonzero(counts, axis=0) >= 5]))
    covariates = [build_spline_basis(200 * np.exp(lengths)), group[:, None] * 1.0]
    false_run_count = 0
    for _ in range(60):
        target = NULL_TARGETS[name](rng, lengths, group) * 1.0
        result = find_associations(values, np.column_stack([target, -target]), covariates)
        false_run_count += len(result.p_values) > 0
    assert false_run_count <= 4


def test_term_of_a_small_class_is_found(rng):
    target = np.arange(1000) < 20
    values = rng.random((1000, 2000)) < 0.02
    values[:, 0] = np.arange(1000) < 8
    result = find_associations(
        sparse.csc_array(values * 1.0), target[:, None] * 1.0, [np.ones((1000, 1))]
    )
    assert list(result.term_indices) == [0]


def test_constant_and_perfect_terms_give_finite_results():
    target = np.arange(40) % 2 * 1.0
    values = sparse.csc_array(np.column_stack([np.ones(40), target]))
    result = find_associations(values, target[:, None], [build_spline_basis(np.full(40, 7))])
    assert list(result.term_indices) == [1]
    assert (result.lows[0], result.correlations[0], result.highs[0]) == pytest.approx((1, 1, 1))
