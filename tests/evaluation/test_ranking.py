"""Errors by group, and the final score."""

import pytest
from scipy import stats

from authorprof import Author, AuthorprofError, evaluate
from authorprof.records import Profile
from tests.evaluation.helpers import make_columns, score_columns, write_pan_run


def test_error_rates_within_the_labels_of_another_trait():
    evaluation = score_columns(team=("aabbab", "abbbab"), town=(["x"] * 4 + ["y", None], "xxxxxx"))
    cells = evaluation.languages["en"].group_errors
    errors = {(cell.group, cell.label): cell.error for cell in cells if cell.trait == "team"}
    assert {key: (error.value, error.authors) for key, error in errors.items()} == {
        ("x", None): (0.25, 4),
        ("x", "a"): (0.5, 2),
        ("x", "b"): (0, 2),
        ("y", None): (0, 1),
        ("y", "a"): (0, 1),
    }
    expected = stats.binomtest(1, 4).proportion_ci(method="wilson")
    assert errors["x", None].interval == pytest.approx(expected)


def test_errors_by_a_column_of_the_truth(evaluate_tables):
    truth = "author,team,age,year\n1,a,20,2019\n2,a,30,2019\n3,b,40,2020\n4,b,50,\n"
    run = "author,team,age\n1,a,23.5\n2,b,26.5\n3,b,41\n4,a,0\n"
    [language] = evaluate_tables(truth, run, "--by", "year")["languages"].values()
    errors = {
        (e["trait"], e["within"], e["group"]): (e["authors"], e.get("error_rate", e.get("rmse")))
        for e in language["group_errors"]
        if e["label"] is None
    }
    assert errors == {
        ("team", "year", "2019"): (2, 0.5),
        ("team", "year", "2020"): (1, 0),
        ("age", "year", "2019"): (2, 3.5),
        ("age", "year", "2020"): (1, 1),
    }
    assert list(language["traits"]) == ["team", "age"]
    assert language["traits"]["team"]["accuracy"] == 0.5


def test_errors_by_a_trait_of_pan_truth(cli, tmp_path, pan_truth):
    paths = "-p", write_pan_run(tmp_path / "run", 1), "-t", pan_truth
    text = " ".join(cli("evaluate", *paths, "--by", "variety", "--by", "sex").stdout.split())
    assert "en gender variety north 10 0.100" in text
    assert "en variety sex female 15 0.000" in text
    assert "'forum'" in cli("evaluate", *paths, "--by", "forum", status=1).log_output


def test_grouping_by_a_missing_column_is_refused():
    with pytest.raises(AuthorprofError, match="'forum'"):
        evaluate([Author("", (), labels={"team": "a"})], [Profile({"team": "a"})], by="forum")


def test_only_a_complete_run_is_shown_beside_the_winning_score():
    columns = make_columns([True] * 4)
    complete = score_columns(2017, ["ar", "en", "es", "pt"], gender=columns, variety=columns)
    partial = score_columns(2017, gender=columns)
    assert (complete.missing_components, complete.rows[-1].published) == ([], 0.8361)
    assert partial.missing_components == ["ar", "es", "pt", "en variety"]
    assert partial.rows[-1].published is None


def test_one_trait_under_two_names_has_no_joint_accuracy():
    columns = make_columns([True, False])
    assert score_columns(2018, gender=columns, gender_comb=columns).languages["en"].joint is None
