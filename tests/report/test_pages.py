"""What every page has in common: its provenance, and which files it may replace."""

import json

import pytest
from lxml import html

import authorprof
from tests.evaluation.helpers import write_tables
from tests.files import EXAMPLES
from tests.synthetic import make_synthetic_authors, write_pan_corpus

TABLE = "author,team\n1,a\n2,b\n"


def read_footer(path):
    return {term.text: term.getnext().text_content() for term in html.parse(path).iter("dt")}


def test_evaluate_records_its_provenance(cli, tmp_path):
    options = "--lang", "en", "--json", "--html", tmp_path / "page.html"
    record = json.loads(cli("evaluate", *write_tables(tmp_path, TABLE, TABLE), *options).stdout)
    assert (record["version"], record["settings"]["lang"]) == (authorprof.__version__, "en")
    assert record["input"]["predictions"] == [str(tmp_path / "run.csv")]
    footer = read_footer(tmp_path / "page.html")
    assert footer["truth"] == str(tmp_path / "truth.csv")
    assert footer["version"] == f"authorprof {authorprof.__version__}"


def test_crossval_records_its_provenance(cli, tmp_path):
    corpus, path = (
        write_pan_corpus(tmp_path / "in", make_synthetic_authors(12)),
        tmp_path / "p.html",
    )
    options = "--method", "spi", "--set", "L=150", "--seed", 7, "--folds", 2
    record = json.loads(cli("crossval", "-i", corpus, *options, "--json", "--html", path).stdout)
    assert (record["model"], record["seed"], record["settings"]["L"]) == ("spi", 7, 150)
    assert "L=150" in read_footer(path)["settings"]
    assert str(corpus) in html.parse(path).findtext(".//title")


def test_explain_records_its_provenance_and_replaces_an_earlier_report(cli, tmp_path):
    cli("evaluate", *write_tables(tmp_path, TABLE, TABLE), "--html", tmp_path / "page.html")
    cli("explain", EXAMPLES / "pan17/en/en1.xml", "--html", tmp_path / "page.html")
    assert "ensemble" in read_footer(tmp_path / "page.html")["model"]


@pytest.mark.parametrize("name", ["index.html", "truth.csv"])
def test_page_replaces_no_other_file(cli, tmp_path, name):
    paths = write_tables(tmp_path, TABLE, TABLE)
    (tmp_path / "index.html").write_text("<!doctype html><p>My notes on authorprof</p>")
    original_text = (tmp_path / name).read_text()
    options = "--html", tmp_path / name, "-o", tmp_path / "out"
    assert "will not overwrite" in cli("evaluate", *paths, *options, status=1).log_output
    assert (tmp_path / name).read_text() == original_text and not (tmp_path / "out").exists()


def test_dash_is_not_a_file_name(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    result = cli("evaluate", *write_tables(tmp_path, TABLE, TABLE), "--html", "-", status=1)
    assert "needs a file name" in result.log_output and not (tmp_path / "-").exists()
