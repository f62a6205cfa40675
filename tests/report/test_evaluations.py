"""The page of `evaluate` and `crossval`."""

from base64 import b64decode

import pytest
from lxml import html

from tests.evaluation.helpers import write_tables
from tests.files import EXAMPLES
from tests.report.browser import open_page
from tests.synthetic import make_synthetic_authors, write_pan_corpus

TRUTH = "author,team,age,forum\n1,a,20,x\n2,a,30,x\n3,a,40,y\n4,a,50,y\n5,b,60,y\n"
RUN = "author,team,age\n1,a,23.5\n2,a,26.5\n3,a,40\n4,b,50\n5,b,60\n"


def read_rows(element):
    return [[" ".join(cell.text_content().split()) for cell in row] for row in element.iter("tr")]


@pytest.fixture
def page(cli, tmp_path):
    paths = write_tables(tmp_path, TRUTH, RUN)
    cli("evaluate", *paths, "--by", "forum", "--html", tmp_path / "page.html")
    return html.parse(tmp_path / "page.html")


def test_both_axes_of_each_matrix_are_named(page):
    confusion, groups = map(read_rows, page.xpath("//table[@class='matrix']"))
    assert confusion == [
        ["", "predicted team", ""],
        ["true team", "a", "b", "error rate"],
        ["a", "3", "1", "25.0%"],
        ["b", "0", "1", "0.0%"],
    ]
    assert groups[:2] == [["", "true team"], ["forum", "all", "a", "b"]]
    assert [cell.partition(" ")[0] for cell in groups[3]] == ["y", "33.3%", "50.0%", "0.0%"]


def test_page_has_a_title_warnings_and_a_plot_of_numbers(page):
    assert "truth.csv" in page.findtext(".//title")
    assert "team does not beat its baseline" in page.xpath("string(//p[@class='warning'])")
    [plot] = page.xpath("//img[starts-with(@alt, 'Scatter')]/@src")
    assert b">predicted<" in b64decode(plot.partition(",")[2])
    assert ["all", "age", "forum", "x", "2", "3.5", "3.5 to 3.5"] in read_rows(page)


def test_matrices_of_a_trait_with_many_labels_are_replaced_by_a_note(cli, tmp_path):
    table = "author,team\n" + "".join(f"{index},t{index % 60}\n" for index in range(120))
    cli("evaluate", *write_tables(tmp_path, table, table), "--html", tmp_path / "page.html")
    page = html.parse(tmp_path / "page.html").getroot()
    assert not page.xpath("//table[@class='matrix']") and "over 50 labels" in page.text_content()


def test_crossval_page_renders_its_plots_and_escapes_labels(cli, tmp_path):
    authors = make_synthetic_authors(24)
    for author in authors[::3]:
        author.labels["variety"] = "x<script>y</script>"
    corpus = write_pan_corpus(tmp_path / "in", authors)
    cli("crossval", "-i", corpus, "--html", tmp_path / "page.html")
    state = open_page(tmp_path / "page.html")
    assert len(state["image_widths"]) == 3  # the scores, and the calibration of two traits
    assert all(state["image_widths"])
    assert "x<script>y</script>" in state["text"] and "0.8233" in state["text"]


def test_evaluate_page_compares_runs(cli, tmp_path):
    truth, runs = EXAMPLES / "pan17", []
    for method in ("ensemble", "de-svm"):
        cli("predict", "-i", truth, "-o", tmp_path / method, "--method", method)
        runs += ["-p", tmp_path / method]
    cli("evaluate", *runs, "-t", truth, "--html", tmp_path / "page.html")
    text = open_page(tmp_path / "page.html")["text"]
    assert "de-svm" in text and "p-value" in text
