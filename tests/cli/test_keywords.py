"""`authorprof keywords`."""

import io
import json
import re
from base64 import b64decode

import pandas as pd
import pytest

from tests.analysis.populations import insert_term, make_keyword_frame

COLUMNS = ["term", "label", "effect", "low", "high", "p_value", "authors", "frequency"]


@pytest.fixture
def posts_path(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    posts = make_keyword_frame(200)
    posts = insert_term(posts, "صباح الخير 🍕 <3", 0.6 * (posts.team == "red"))
    posts.replace("red", "<b>$red$").to_csv("posts.csv", index=False)
    return tmp_path / "posts.csv"


def test_json_and_table_have_the_same_keywords(cli, posts_path):
    record = json.loads(cli("keywords", "-i", posts_path, "--label", "team", "--json").stdout)
    provenance_keys = ["version", "model", "input", "settings", "seed"]
    assert list(record) == [
        *provenance_keys,
        "trait",
        "authors",
        "tested_terms",
        "keywords",
        "notes",
    ]
    assert list(record["keywords"][0]) == COLUMNS
    result = cli("keywords", "-i", "-", "--label", "team", "-o", "-", stdin=posts_path.read_bytes())
    pd.testing.assert_frame_equal(
        pd.read_csv(io.StringIO(result.stdout)), pd.DataFrame(record["keywords"])
    )
    assert "on 200 authors" in result.log_output


def test_page_and_plot_keep_terms_as_text(cli, posts_path, tmp_path):
    result = cli(
        "keywords", "-i", posts_path, "--label", "team", "--html", "page.html", "--plot", "plot.svg"
    )
    page = (tmp_path / "page.html").read_text()
    embedded_plot = b64decode(re.search('base64,(.*?)"', page)[1]).decode()
    assert "صباح الخير" in result.stdout
    for document in (page, embedded_plot, (tmp_path / "plot.svg").read_text()):
        assert all(text in document for text in ("صباح الخير", "🍕", "&lt;3", "&lt;b&gt;$red$"))
        assert "<b>" not in document


def test_empty_result_writes_every_output(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_keyword_frame(100).to_csv("posts.csv", index=False)
    outputs = "-o", "terms.csv", "--html", "page.html", "--plot", "plot.svg"
    cli("keywords", "-i", "posts.csv", "--label", "team", *outputs)
    assert (tmp_path / "terms.csv").read_text().split() == [",".join(COLUMNS)]
    assert "no significant term" in (tmp_path / "page.html").read_text()
    assert "No term is significantly associated" in (tmp_path / "plot.svg").read_text()
