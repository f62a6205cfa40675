"""Metrics, baselines and intervals, against scikit-learn and SciPy."""

import json

import numpy as np
import pytest
from scipy import stats
from sklearn import metrics

from authorprof import Author, evaluate
from authorprof.editions import PERSONALITY
from authorprof.records import Profile
from tests.evaluation.helpers import make_columns, score_columns


def score_trait(truth, predictions, field="probabilities", class_scores=None):
    """Return the JSON object of one trait, and the printed evaluation."""
    authors = [Author("", (), "en", labels={} if x is None else {"team": x}) for x in truth]
    profiles = [
        Profile({} if label is None else {"team": label}, **{field: {"team": scores}})
        for label, scores in zip(predictions, class_scores or [{}] * len(truth), strict=True)
    ]
    evaluation = evaluate(authors, profiles)
    record = json.loads(json.dumps(evaluation.to_dict(), allow_nan=False))
    return record["languages"]["en"]["traits"]["team"], str(evaluation)


def compute_bootstrap_error(statistic, *samples):
    return stats.bootstrap(
        samples, statistic, paired=True, n_resamples=2000, method="basic", random_state=0
    ).standard_error


def compute_standard_error(metric):
    return (metric.interval[1] - metric.interval[0]) / (2 * stats.norm.ppf(0.975))


@pytest.mark.parametrize("prevalences", [[0.85, 0.15], [0.1, 0.6, 0.2, 0.1]])
def test_metrics_match_scikit_learn(prevalences):
    rng, labels = np.random.default_rng(0), list("abcd"[: len(prevalences)])
    truth = rng.choice(labels, 300, p=prevalences)
    odds = rng.integers(1, 5, (300, len(labels))) + 2 * (truth[:, None] == labels)  # with ties
    probabilities = odds / odds.sum(1, keepdims=True)
    predicted = np.take(labels, probabilities.argmax(1))
    rows = [dict(zip(labels, row, strict=True)) for row in probabilities]
    # The last author has no true label, and must not count.
    record, text = score_trait([*truth, None], [*predicted, "a"], class_scores=[*rows, rows[0]])
    expected = {
        "baseline": max(np.mean(truth == label) for label in labels),
        "balanced_accuracy": metrics.balanced_accuracy_score(truth, predicted),
        "macro_f1": metrics.f1_score(truth, predicted, average="macro"),
        "auc": metrics.roc_auc_score(
            truth, probabilities if labels[2:] else probabilities[:, 1], multi_class="ovr"
        ),
    }
    assert {key: record[key] for key in expected} == pytest.approx(expected)
    assert all(f"{value:.3f}" in text for value in expected.values())


def test_unknown_label_is_a_class_of_macro_f1_and_unanswered_is_not():
    record, _ = score_trait("aabbb", ["a", "c", "b", None, "a"])
    expected = metrics.f1_score(list("aabbb"), list("acb-a"), labels=list("abc"), average="macro")
    assert record["macro_f1"] == pytest.approx(expected)
    assert (record["balanced_accuracy"], record["auc"]) == (pytest.approx(5 / 12), None)


def test_auc_of_scores_uses_their_margin_within_an_author():
    scores = [{"A": 1, "B": 0}, {"A": 12, "B": 10}, {"A": 5, "B": 6}, {"A": 20, "B": 18.5}]
    record, _ = score_trait("aabb", "aaba", "scores", scores)
    assert record["auc"] == metrics.roc_auc_score([1, 1, 0, 0], [1, 2, -1, 1.5]) == 0.75
    assert "calibration" not in record


def test_skipping_an_author_or_a_label_lowers_the_auc():
    rows = [{"a": 0.9}, {"a": 0.8}, {"a": 0.1}, {}]
    assert score_trait("aabb", ["a", "a", "b", None], class_scores=rows)[0]["auc"] == 0.5
    assert score_trait("aab", "aab", class_scores=rows[:3])[0]["auc"] == 1
    assert score_trait("abc", "aab", class_scores=rows[:3])[0]["auc"] == pytest.approx(2 / 3)
    assert score_trait("aaa", "aab", class_scores=rows[:3])[0]["auc"] is None


@pytest.mark.parametrize(
    ("minority_hit_count", "warning"),
    [
        (0, "does not beat its baseline"),
        (2, "not clearly better than its baseline (p = 0.50)"),
        (20, None),
    ],
)
def test_trait_that_does_not_clearly_beat_its_baseline_is_named(minority_hit_count, warning):
    predicted = "f" * minority_hit_count + "m" * (300 - minority_hit_count)
    record, text = score_trait("f" * 30 + "m" * 270, predicted)
    assert (record["baseline"], record["beats_baseline"]) == (0.9, minority_hit_count > 0)
    assert warning in text if warning else "its baseline" not in text


@pytest.mark.parametrize("noise", [0.3, 3])
def test_number_has_a_correlation_and_the_standard_deviation_as_baseline(noise):
    truth, errors = np.random.default_rng(1).normal(size=(2, 80))
    predicted = truth + noise * errors
    record, text = score_trait(truth, predicted)
    assert record["pearson_r"] == pytest.approx(stats.pearsonr(truth, predicted).statistic)
    assert record["baseline"] == pytest.approx(truth.std())
    assert ("does not beat its baseline" in text) == (noise > 1) != record["beats_baseline"]


def test_constant_prediction_has_no_correlation():
    record, text = score_trait([0.1, 0.2, 0.3], [0.2] * 3)
    assert record["pearson_r"] is None and "does not beat" in text


@pytest.mark.parametrize(("unit", "expected"), [(1e4, " 12346 "), (1e-5, " 0.0000123 ")])
def test_decimals_of_an_rmse_depend_on_its_magnitude(unit, expected):
    assert expected in score_trait([0.0, unit], [1.234567 * unit, 2.234567 * unit])[1]


@pytest.mark.parametrize("correct_count", [0, 1, 13, 25])
def test_accuracy_has_a_wilson_interval(correct_count):
    evaluation = score_columns(team=make_columns(np.arange(25) < correct_count))
    expected = stats.binomtest(correct_count, 25).proportion_ci(method="wilson")
    assert evaluation.score == correct_count / 25
    assert evaluation.languages["en"].traits["team"].interval == pytest.approx(expected)
    assert evaluation.final.interval == pytest.approx(expected)


def test_rmse_interval_matches_the_bootstrap():
    truth, errors = np.random.default_rng(0).normal(0, 3, (2, 600))
    evaluation = score_columns(height=(truth, truth + errors))
    rmse = evaluation.languages["en"].traits["height"]
    assert rmse.value == pytest.approx(np.sqrt(np.mean(errors**2)))
    assert rmse.interval[0] < rmse.value < rmse.interval[1]
    expected = compute_bootstrap_error(lambda e, axis: np.sqrt(np.mean(e**2, axis)), errors)
    assert compute_standard_error(rmse) == pytest.approx(expected, rel=0.06)
    assert evaluation.score == pytest.approx(1 - rmse.value / truth.std())


def test_final_interval_accounts_for_correlated_traits():
    difficulty = np.random.default_rng(1).random(600)
    gender, variety = difficulty < 0.8, difficulty < 0.7
    final = score_columns(2017, gender=make_columns(gender), variety=make_columns(variety)).final
    author_scores = (1.0 * gender + variety + gender * variety) / 3
    assert final.value == pytest.approx(author_scores.mean())
    assert compute_standard_error(final) == pytest.approx(stats.sem(author_scores), rel=0.01)


def test_languages_have_equal_weights_and_are_independent():
    outcomes = np.r_[np.arange(300) < 180, np.arange(900) < 810]
    final = score_columns(langs=["en"] * 300 + ["es"] * 900, team=make_columns(outcomes)).final
    assert (final.value, final.authors) == (pytest.approx(0.75), 1200)
    expected = np.hypot(stats.sem(outcomes[:300]), stats.sem(outcomes[300:])) / 2
    assert compute_standard_error(final) == pytest.approx(expected, rel=0.01)


def test_final_interval_of_2015_matches_the_bootstrap():
    rng = np.random.default_rng(2)
    outcomes, errors = rng.random(400) < 0.8, rng.normal(0, 0.2, (5, 400))
    traits = {trait: ([0.0] * 400, row) for trait, row in zip(PERSONALITY, errors, strict=True)}
    final = score_columns(2015, ["it"] * 400, gender=make_columns(outcomes), **traits).final

    def compute_score(outcomes, *errors, axis=-1):
        return (outcomes.mean(axis) + 1 - np.sqrt(np.square(errors).mean(axis)).mean(0)) / 2

    assert final.value == pytest.approx(compute_score(outcomes, *errors))
    expected = compute_bootstrap_error(compute_score, outcomes, *errors)
    assert compute_standard_error(final) == pytest.approx(expected, rel=0.06)
