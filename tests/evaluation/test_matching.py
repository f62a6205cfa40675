"""Reading a run, and matching it with the truth by language and author id."""

import json

import pytest

from tests.evaluation.helpers import AUTHORS, write_pan_run
from tests.synthetic import make_synthetic_authors, write_pan_corpus


@pytest.mark.parametrize("langs", [("de", "fr"), ("de", "en")])
def test_languages_outside_pan_are_matched_by_directory(cli, tmp_path, langs):
    for lang, gender in zip(langs, ("female", "male"), strict=True):
        authors = make_synthetic_authors(3, lang=lang)  # the same ids in each language
        write_pan_corpus(tmp_path / "truth", authors)
        (tmp_path / "run" / lang).mkdir(parents=True)
        for author in authors:
            xml = f'<author id="{author.id}" gender="{gender}" variety="north"/>'
            (tmp_path / "run" / lang / f"{author.id}.xml").write_text(xml)
    result = cli("evaluate", "-p", tmp_path / "run", "-t", tmp_path / "truth", "--json")
    languages = json.loads(result.stdout)["languages"]
    accuracies = {lang: item["traits"]["gender"]["accuracy"] for lang, item in languages.items()}
    assert accuracies == dict(zip(langs, (2 / 3, 1 / 3), strict=True))


@pytest.mark.parametrize(("lang", "traits"), [("de", ["gender", "age"]), ("nl", ["gender"])])
def test_age_is_scored_unless_pan_excluded_it(cli, tmp_path, lang, traits):
    (tmp_path / "truth.txt").write_text("1:::MALE:::25-34\n")
    (tmp_path / "run").mkdir()
    xml = f'<author id="1" lang="{lang}" gender="male" age_group="25-34"/>'
    (tmp_path / "run/1.xml").write_text(xml)
    result = cli("evaluate", "-p", tmp_path / "run", "-t", tmp_path / "truth.txt", "--json")
    assert list(json.loads(result.stdout)["languages"][lang]["traits"]) == traits


def test_run_named_nb_is_not_norwegian(cli, tmp_path, pan_truth):
    run = (write_pan_run(tmp_path / "run", 3) / "en").rename(tmp_path / "nb")
    result = cli("evaluate", "-p", run, "-t", pan_truth, "--json")
    assert json.loads(result.stdout)["languages"]["en"]["traits"]["gender"]["accuracy"] == 0.9


def test_language_with_no_predictions_makes_the_score_partial(evaluate_tables):
    truth, run = "author,lang,team\n1,en,red\n2,es,red\n", "author,lang,team\n1,en,red\n"
    assert evaluate_tables(truth, run)["lacks"] == ["es"]
    assert evaluate_tables(truth, run, "--lang", "en")["lacks"] == []


@pytest.mark.parametrize("options", [(), ("--lang", "no")])
def test_equivalent_language_codes_match(evaluate_tables, options):
    truth, run = "author,lang,team\n1,nb,red\n", "author,lang,team\n1,no,red\n"
    assert evaluate_tables(truth, run, *options)["score"] == 1


def test_run_with_only_missing_values_is_refused(cli, tmp_path, pan_truth):
    (tmp_path / "run.csv").write_text("author,gender\n1,NA\n")
    result = cli("evaluate", "-p", tmp_path / "run.csv", "-t", pan_truth, status=1)
    assert "run.csv holds no predictions" in result.log_output


def test_conflicting_predictions_for_one_author_are_refused(cli, tmp_path, pan_truth):
    run = write_pan_run(tmp_path / "run", 0)
    (run / "en/copy.xml").write_text(f'<author id="{AUTHORS[0].id}" gender="male" variety="west"/>')
    result = cli("evaluate", "-p", run, "-t", pan_truth, status=1)
    assert "different predictions" in result.log_output


def test_author_files_with_leaked_labels_are_not_a_run(cli, tmp_path, pan_truth):
    (tmp_path / "run/en").mkdir(parents=True)
    xml = '<author id="0-000" gender="female"><documents><document/></documents></author>'
    (tmp_path / "run/en/0-000.xml").write_text(xml)
    result = cli("evaluate", "-p", tmp_path / "run", "-t", pan_truth, status=1)
    assert "an author's posts" in result.log_output
