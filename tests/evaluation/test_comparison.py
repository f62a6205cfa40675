"""Paired tests between runs."""

import json

import numpy as np
import pytest
from scipy import stats

from authorprof.evaluation.comparison import compare_runs
from tests.evaluation.helpers import make_columns, score_columns, write_pan_run


@pytest.mark.parametrize(("wins", "losses"), [(9, 3), (2, 14), (4, 4), (0, 0)])
def test_two_accuracies_get_mcnemars_test(wins, losses):
    first = make_columns([True] * wins + [False] * losses + [True] * 5)
    second = make_columns([False] * wins + [True] * losses + [True] * 5)
    comparison, _ = compare_runs({"a": score_columns(team=first), "b": score_columns(team=second)})
    expected = stats.binomtest(wins, wins + losses).pvalue if wins else 1
    assert comparison.p_value == pytest.approx(expected)
    assert comparison.difference == pytest.approx((wins - losses) / (wins + losses + 5))
    assert comparison.is_significant == (expected < 0.05)


def test_two_pan_runs_are_compared(cli, tmp_path, pan_truth):
    runs = ["-p", write_pan_run(tmp_path / "a", 1), "-p", write_pan_run(tmp_path / "b", 9)]
    record = json.loads(cli("evaluate", *runs, "-t", pan_truth, "--json").stdout)
    assert record["comparisons"][0]["p_value"] == pytest.approx(stats.binomtest(8, 8).pvalue)
    assert record["runs"][0]["partial"]


def test_differences_sum_to_the_gap_between_two_runs():
    rng = np.random.default_rng(4)
    truth = rng.normal(size=30)
    first, second = (
        score_columns(height=(truth, rng.normal(size=30)), team=make_columns(rng.random(30) < 0.6))
        for _ in range(2)
    )
    for row, other in zip(first.rows, second.rows, strict=True):
        gap = row.metric.value - other.metric.value
        assert row.metric.compute_differences(other.metric).sum() == pytest.approx(gap)


def test_runs_are_compared_only_on_the_traits_that_they_share():
    columns = make_columns([True, False, True])
    first = score_columns(team=columns, diet=columns)
    second = score_columns(team=columns, sport=columns)
    assert [c.metric_name for c in compare_runs({"a": first, "b": second})] == ["team"]


def test_run_in_years_is_not_compared_with_a_run_in_age_groups():
    in_years = score_columns(age=([20, 30], [21.5, 28.5]))
    in_groups = score_columns(age=([20, 30], ["18-24", "25-34"]))
    assert compare_runs({"a": in_years, "b": in_groups}) == []
