"""`authorprof crossval` and its outputs."""

import csv
import json
from dataclasses import replace

import pytest

from authorprof import __version__
from tests.synthetic import make_synthetic_authors, write_pan_corpus
from tests.training.helpers import SPI_OPTIONS, make_recurring_people, write_table

AUTHORS = make_synthetic_authors(30)


@pytest.fixture
def corpus(tmp_path):
    return write_pan_corpus(tmp_path / "corpus", AUTHORS)


@pytest.fixture
def run_json(cli):
    return lambda *options: json.loads(cli("crossval", *options, "--json").stdout)


def test_every_author_is_scored_once(run_json, corpus):
    result = run_json("-i", corpus, "--folds", 3)
    confusion = result["languages"]["en"]["traits"]["variety"]["confusion"]
    assert [sum(row.values()) for row in confusion.values()] == [10, 10, 10]
    assert len(result["folds"]) == 3 and result["score"] > 0.8


def test_the_json_keys_are_fixed(run_json, tmp_path):
    table = write_table(tmp_path / "posts.csv", AUTHORS)
    options = ["--label", "gender", "--grid", "L=1,150", "--folds", 2, "--not-missing", "NA"]
    result = run_json("-i", table, *SPI_OPTIONS, *options)
    assert result.keys() >= {
        *("version", "model", "input", "settings", "seed", "method", "options", "folds", "grid"),
        *("edition", "score", "interval", "partial", "lacks", "languages"),
        *("published_on_official_test_set", "fold_names"),
    }
    assert (result["model"], result["method"]) == ("spi", "spi")
    assert result["input"] == {"corpora": [str(table)]}
    assert result["settings"].items() >= {"n": "3", "L": 150, "measure": "spi"}.items()
    assert result["options"] == {
        "folds": 2,
        "group": None,
        "table": {"labels": ["gender"], "not_missing": "NA"},
        "edition": None,
        "lang": None,
    }
    assert [list(point) for point in result["grid"]] == [["settings", "value", "interval"]] * 2
    assert result["grid"][0]["settings"] == {"L": 150}


def test_results_record_their_provenance(run_json, corpus, tmp_path):
    page = tmp_path / "report.html"
    options = [*SPI_OPTIONS, "--set", "L=77", "--seed", 4321, "--folds", 3, "--html", page]
    result = run_json("-i", corpus, "--not-missing", "NA", *options)
    assert result["options"]["table"] == {"not_missing": "NA"}
    assert (result["version"], result["seed"], result["settings"]["L"]) == (__version__, 4321, 77)
    assert all(fact in page.read_text() for fact in (__version__, "4321", "L=77", "folds=3"))


def test_a_group_is_not_recognized_across_folds(cli, run_json, tmp_path):
    authors = [replace(a, extra={"home": a.id[:-1]}) for a in make_recurring_people()]
    options = ["-i", write_table(tmp_path / "posts.csv", authors), "--label=gender", *SPI_OPTIONS]
    assert run_json(*options)["score"] > 0.85
    assert run_json(*options, "--group", "home")["score"] < 0.7
    log = cli("crossval", *options, "--group", "lang", status=1).log_output
    assert "folds=5 exceeds the number of author groups (1)" in log
    assert "street" in cli("crossval", *options, "--group", "street", status=1).log_output


def test_two_groups_are_enough_for_two_folds(run_json, tmp_path):
    authors = [replace(a, extra={"home": index < 15}) for index, a in enumerate(AUTHORS)]
    table = write_table(tmp_path / "posts.csv", authors)
    assert run_json("-i", table, "--label=gender", "--group=home", "--folds=2")["score"] > 0.8


def test_a_pan_corpus_has_no_column_to_group_by(cli, corpus):
    assert "home" in cli("crossval", "-i", corpus, "--group", "home", status=1).log_output


def test_each_domain_of_a_label_table_is_left_out_in_turn(run_json, tmp_path):
    posts = write_table(tmp_path / "posts.csv", [replace(a, labels={}) for a in AUTHORS])
    rows = [f"{a.id},{a.labels['gender']},{a.labels['variety']}" for a in AUTHORS]
    (tmp_path / "labels.csv").write_text("\n".join(["author,gender,site", *rows]))
    options = ["--labelled", tmp_path / "labels.csv", "--label", "gender", "--domain", "site"]
    result = run_json("-i", posts, *options, "--leave-corpus-out")
    assert result["fold_names"] == ["north", "south", "west"]
    assert result["languages"]["en"]["authors"] == 30 and min(result["folds"]) > 0.8


def test_a_search_ranks_its_points(cli, run_json, corpus):
    options = ["-i", corpus, *SPI_OPTIONS, "--grid", "L=1,150", "--grid", "n=3,3-4"]
    assert [point["settings"]["L"] for point in run_json(*options)["grid"]] == [150, 150, 1, 1]
    assert len(run_json(*options, "--trials", 3)["grid"]) == 3
    assert "best on the other folds" in cli("crossval", *options).stdout
    assert "L must be" in cli("crossval", *options[:4], "--grid", "L=1,x", status=2).log_output


def test_trials_without_a_grid_is_a_usage_error(cli, corpus):
    result = cli("crossval", "-i", corpus, *SPI_OPTIONS, "--trials", 3, status=2)
    assert "trials=3 needs a grid" in result.log_output


def test_settings_that_share_features_still_take_effect(run_json, corpus):
    options = ["--method", "de-svm", "--set", "pos=false", "--vectors", "bundled"]
    grid = run_json("-i", corpus, *options, "--grid", "only_words=violin,the")["grid"]
    assert grid[0]["value"] > grid[1]["value"]


def test_training_authors_are_never_tested(cli, corpus, tmp_path):
    test = write_pan_corpus(tmp_path / "test", AUTHORS[:4] + make_synthetic_authors(6, seed=1))
    result = cli("crossval", "-i", corpus, "--test", test, *SPI_OPTIONS, "--json")
    assert json.loads(result.stdout)["languages"]["en"]["authors"] == 6
    assert "left out 4 authors" in result.log_output
    log = cli("crossval", "-i", corpus, "--test", corpus, status=1).log_output
    assert "no author is left" in log


@pytest.mark.parametrize("name", ["predictions.csv", "predictions.jsonl"])
def test_evaluate_reads_the_held_out_predictions(cli, run_json, tmp_path, name):
    authors = make_recurring_people()
    authors[0] = replace(authors[0], posts=["@made_up"])
    table, output = write_table(tmp_path / "posts.csv", authors), tmp_path / name
    result = run_json("-i", table, "--label", "gender", *SPI_OPTIONS, "-o", output)
    scored = cli("evaluate", "-p", output, "-t", table, "--label", "gender", "--json")
    assert json.loads(scored.stdout)["languages"] == result["languages"]


def test_every_author_of_every_language_has_a_row(cli, tmp_path):
    spanish = [
        replace(author, labels={**author.labels, "variety": author.labels["variety"] + "ern"})
        for author in make_synthetic_authors(12, 1, "es")
    ]
    authors = [replace(AUTHORS[0], posts=[]), *AUTHORS[1:], *spanish]
    output = cli("crossval", "-i", write_pan_corpus(tmp_path, authors), *SPI_OPTIONS, "-o", "-")
    rows = list(csv.DictReader(output.stdout.splitlines()))
    assert [(r["author"], int(r["posts"])) for r in rows] == [(a.id, len(a.posts)) for a in authors]
    assert rows[0]["variety_score_north"] and rows[-1]["variety_score_northern"]


def test_the_predictions_never_replace_the_input(cli, tmp_path):
    table = write_table(tmp_path / "posts.csv", AUTHORS)
    expected = table.read_bytes()
    log = cli("crossval", "-i", table, "--label", "gender", "-o", table, status=1).log_output
    assert table.read_bytes() == expected and "Training" not in log
    assert ".csv" in cli("crossval", "-i", table, "-o", tmp_path / "run", status=2).log_output


@pytest.mark.parametrize("method", ["ensemble", "spi"])
def test_two_jobs_give_the_same_predictions(cli, tmp_path, method):
    corpus = write_pan_corpus(tmp_path / "corpus", make_synthetic_authors(70))
    for jobs in "12":
        options = ["--method", method, "--folds", 3, "--jobs", jobs]
        cli("crossval", "-i", corpus, *options, "-o", tmp_path / f"{jobs}.csv")
    assert (tmp_path / "1.csv").read_text() == (tmp_path / "2.csv").read_text()
