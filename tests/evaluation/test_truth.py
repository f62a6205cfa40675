"""Which columns of a truth table are scored, and how they are read."""

import json

import pytest

from tests.evaluation.helpers import AUTHORS, write_pan_run, write_tables


def format_csv(header, format_row, author_count=40):
    return "\n".join([header, *(f"{i},{format_row(i)}" for i in range(author_count))]) + "\n"


def get_traits(record):
    [language] = record["languages"].values()
    return language["traits"]


def test_table_with_a_row_per_post_is_scored(evaluate_tables):
    truth = "author;text;Team\n007;x;red\n007;y;red\n8;z;blue\n"
    assert evaluate_tables(truth, "author,Team\n8,red\n007,red\n")["score"] == 0.5


@pytest.mark.parametrize(
    ("truth", "run"),
    [
        ("author,gender\n1,F\n2,M\n", "author,gender\n1,female\n2,female\n"),
        ("author,Sex\n1,Woman\n2,Man\n", "author,gender\n1,female\n2,female\n"),
        ("author,age\n1,19\n2,40\n", "author,age\n1,18-24\n2,18-24\n"),
        ("author,age_group\n1,18-24\n2,35-49\n", "author,age\n1,20.5\n2,21.5\n"),
        ("author,variety\n1,UK\n2,USA\n", "author,variety\n1,great britain\n2,canada\n"),
    ],
)
def test_truth_may_use_aliases(evaluate_tables, truth, run):
    assert evaluate_tables(truth, run)["score"] == 0.5


def test_identical_column_name_takes_precedence_over_an_alias(evaluate_tables):
    record = evaluate_tables("author,sex,gender\n1,M,F\n", "author,gender\n1,female\n")
    assert (list(get_traits(record)), record["score"]) == (["gender"], 1)


def test_pan_run_is_scored_against_the_aliases_of_a_table(cli, tmp_path):
    rows = (f"{author.id},{author.labels['gender'][0]}" for author in AUTHORS)
    (tmp_path / "truth.csv").write_text("\n".join(["author,sex", *rows]))
    paths = "-p", write_pan_run(tmp_path / "run", 3), "-t", tmp_path / "truth.csv"
    record = json.loads(cli("evaluate", *paths, "--json").stdout)
    assert (record["edition"], get_traits(record)["gender"]["accuracy"]) == (2017, 0.9)


def test_table_with_aliases_is_scored_against_pan_truth(cli, tmp_path, pan_truth):
    (tmp_path / "run.csv").write_text("\n".join(["author,sex", *(f"{a.id},F" for a in AUTHORS)]))
    result = cli("evaluate", "-p", tmp_path / "run.csv", "-t", pan_truth, "--json")
    assert get_traits(json.loads(result.stdout))["gender"]["accuracy"] == 0.5


@pytest.mark.parametrize("template", ["Person {}", "100{}"])
def test_shared_id_column_is_not_a_trait(evaluate_tables, caplog, template):
    truth = format_csv("author,name,team", lambda i: f"{template.format(i)},{'ab'[i % 2]}")
    run = format_csv("author,name,team", lambda i: f"{template.format(i)},a")
    record = evaluate_tables(truth, run)
    assert (list(get_traits(record)), record["score"]) == (["team"], 0.5)
    assert "not scoring name" in caplog.text


def test_shared_free_text_may_differ_between_the_rows_of_an_author(evaluate_tables):
    run = format_csv("author,title,team", lambda i: f"Post {i},a")
    assert evaluate_tables(run + "0,Another post,a\n", run)["score"] == 1


def test_id_column_is_scored_only_with_an_explicit_type(cli, tmp_path):
    table = format_csv("author,name", "Person {}".format)
    paths = write_tables(tmp_path, table, table)
    for options in ((), ("--label", "name")):
        assert "id or free text" in cli("evaluate", *paths, *options, status=1).log_output
    assert "1.000" in cli("evaluate", *paths, "--label", "name:category").stdout


def test_column_with_class_scores_is_a_trait_with_any_number_of_classes(evaluate_tables):
    truth = format_csv("author,team", "t{}".format)
    run = format_csv("author,team,team_prob_t0", "t{},0.5".format)
    assert evaluate_tables(truth, run)["score"] == 1


def test_trait_of_pan_is_a_trait_with_any_number_of_classes(evaluate_tables):
    table = format_csv("author,variety", "country {}".format, author_count=10)
    assert evaluate_tables(table, table)["score"] == 1


def test_column_that_was_joined_into_the_run_is_not_a_trait(evaluate_tables):
    truth = format_csv("author,forum,team", lambda i: f"{'xy'[i % 2]},{'ab'[i % 2]}")
    run = format_csv("author,forum,team,team_prob_a", lambda i: f"{'xy'[i % 2]},a,0.6")
    assert list(get_traits(evaluate_tables(truth, run))) == ["team"]
    assert list(get_traits(evaluate_tables(truth, run, "--label", "forum"))) == ["forum"]
    assert list(get_traits(evaluate_tables(truth, truth))) == ["forum", "team"]


@pytest.mark.parametrize("cell", ["NA", "NULL", "#N/A", "nan", ""])
def test_missing_label_is_left_out_and_missing_prediction_is_wrong(evaluate_tables, cell):
    complete = "author,team,age\n1,a,20.5\n2,b,30\n3,a,40\n4,b,50\n"
    incomplete = f"author,team,age\n1,a,20.5\n2,b,30\n3,{cell},{cell}\n4,{cell},50\n"
    team, age = get_traits(evaluate_tables(incomplete, complete)).values()
    assert (team["accuracy"], team["authors"], age["rmse"], age["authors"]) == (1, 2, 0, 3)
    team, age = get_traits(evaluate_tables(complete, incomplete)).values()
    assert (team["accuracy"], team["confusion"]["a"]) == (0.5, {"a": 1, "b": 0, "": 1})
    assert age["rmse"] == pytest.approx((40 - 20.5) / 2)


def test_truth_with_empty_label_columns_is_refused(cli, tmp_path):
    paths = write_tables(tmp_path, "author,team\n1,\n", "author,team\n1,a\n")
    assert "truth.csv: no author has a label" in cli("evaluate", *paths, status=1).log_output


def test_na_may_be_a_label_on_both_sides(evaluate_tables):
    table = "author,area\n1,NA\n2,EU\n"
    record = evaluate_tables(table, table, "--not-missing", "NA")
    assert (record["score"], record["languages"]["all"]["authors"]) == (1, 2)


def test_author_with_no_language_tag_is_scored_with_the_others(evaluate_tables):
    truth = "author,lang,team\n1,en,a\n2,en,a\n3,es,a\n4,und,a\n5,,a\n"
    run = "author,lang,team\n1,en,a\n2,en,a\n3,es,a\n4,es,a\n"
    languages = evaluate_tables(truth, run)["languages"]
    scores = {lang: (item["authors"], item["score"]["value"]) for lang, item in languages.items()}
    assert scores == {"en": (3, 2 / 3), "es": (2, 1)}
