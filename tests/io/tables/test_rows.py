"""Missing values, author ids, and tables without ids."""

import json

import pytest

from authorprof import AuthorprofError
from authorprof.io.inputs import open_source, read_corpus
from authorprof.io.tables import TableOptions, open_table, read_predictions
from tests.io.tables.helpers import ENGLISH, read_authors, read_posts, stream_authors

MISSING_CELLS = ["NA", "<NA>", "NaN", "nan", "None", "NULL", "\\N", "#N/A", "#NULL!", " NA "]
MISSING_CELLS += ["[deleted]", "[removed]", "CONSENT_REVOKED", "DATA_EXPIRED"]


@pytest.mark.parametrize("cell", MISSING_CELLS)
def test_missing_cells_are_left_out_and_counted(write_table, caplog, cell):
    rows = [("a", "one", "en", "x"), ("a", cell, "en", cell), ("a", "two", cell, "x")]
    rows += [(cell, "three", "en", "x"), (cell, "four", "en", "y"), ("b", "five", "en", cell)]
    path = write_table("author text lang y", *rows)
    [author] = read_corpus(path, options=TableOptions(labels=["y"])).authors
    assert (author.id, author.posts, author.labels) == ("a", ["one", "two"], {"y": "x"})
    for count in ("left out 2 rows", "no post in 1 row", "no value in 2 rows", "kept 1 row"):
        assert count in caplog.text


@pytest.mark.parametrize("dot", [".", ".a"])
def test_dot_is_a_missing_label_but_a_real_post(write_table, dot):
    path = write_table("author text y", ("a", "one", "x"), ("a", dot, dot))
    [author] = read_authors(path, labels=["y"])
    assert (author.posts, author.labels) == (["one", dot], {"y": "x"})


def test_cells_that_only_resemble_a_missing_value(write_table):
    path = write_table("author text y", ("Nan", "na", "none"), ("Null_", "NA is fine", "some"))
    assert [(a.id, a.posts, a.labels["y"]) for a in read_authors(path, "nl", labels=["y"])] == [
        ("Nan", ["na"], "none"),
        ("Null_", ["NA is fine"], "some"),
    ]


@pytest.mark.parametrize(
    "ids",
    [
        ["7.9155723368987E+017"],
        ["7.91557e17"],
        ["7,91557E+17"],
        ["8E+17"],
        ["-1.00123e+12"],
        ["791557233689870000.0"],
        ["791,557,233,689,870,000"],
        ["791557233689870000", "802337115400193000"],
        ["791557233689870300", "1202337115400193500"],
    ],
)
def test_rounded_ids_are_refused(write_table, ids):
    with pytest.raises(AuthorprofError, match="rounded"):
        read_posts(write_table("author text", *((id_, "t") for id_ in ids)))
    with pytest.raises(AuthorprofError, match="rounded"):
        read_predictions(open_table(write_table("author y", *((id_, "x") for id_ in ids))))


def test_exact_ids_are_not_refused(write_table):
    ids = ["12e345", "1e+05", "1.5", "791557233689870000", "791557233689870337", "10.0.0.1"]
    path = write_table("author text", *((id_, "t") for id_ in [*ids, "42.0", "42"]))
    assert open_source(path, "en").list_ids() == [*ids, "42"]


def test_padding_and_escapes_are_no_part_of_an_id(write_table):
    cells = ["@a_b", "'@a_b", "@a_b ", '="@a_b"', "@a_b\xa0"]
    assert read_posts(write_table("author text", *((cell, "t") for cell in cells))) == {
        "@a_b": ["t"] * 5
    }


def test_each_row_is_an_author_without_an_author_column(write_file, small_blocks):
    records = [{"text": ["a", "b"]}, {"text": None}, *({"text": f"post {n}"} for n in range(3, 12))]
    paths = [
        write_file("1.jsonl", "\n".join(map(json.dumps, records))),
        write_file("2.csv", "text\n\nz\n"),
    ]
    authors = stream_authors(paths, author_column=None)
    assert [author.id for author in authors] == [str(row) for row in range(1, 13)]
    assert [author.posts for author in authors[:3] + authors[-1:]] == [
        ["a", "b"],
        [],
        ["post 3"],
        ["z"],
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("t.csv", 'text\na\n\n""\nb\n\n'),
        ("t.tsv", 'text\na\n\n""\nb\n\n'),
        ("t.jsonl", '{"text": "a"}\n\n{"text\n{"text": "b"}\n'),
        ("t.jsonl", '{"text": "a"}\n{"text": {"x": 1}}\n{"text": "b"}\n'),
    ],
)
def test_empty_or_invalid_row_keeps_its_number_but_a_blank_line_has_none(write_file, name, text):
    assert read_posts(write_file(name, text), author_column=None) == {
        "1": ["a"],
        "2": [],
        "3": ["b"],
    }


def test_no_author_column_option(write_table, run_predict, cli):
    path = write_table("author text", ("a", ENGLISH), ("a", ENGLISH))
    assert run_predict(path, "--no-author-column")[0] == ["1 en 1", "2 en 1"]
    options = ["--no-author-column", "--author-column", "author"]
    assert "not both" in cli("predict", "-i", path, "-o", "-", *options, status=2).log_output


@pytest.mark.parametrize(
    ("header", "suggestion"),
    [
        ("id,in_reply_to_user_id,user_id,text", "try --author-column user_id,"),
        ("id,Screen Name,text", "try --author-column 'Screen Name',"),
        ("commentAuthorName,text", "try --author-column commentAuthorName,"),
        ("date,text", "name it with --author-column,"),
    ],
)
def test_missing_author_column_suggests_the_likeliest(write_file, header, suggestion):
    with pytest.raises(AuthorprofError, match=f"{suggestion} or give --no-author-column"):
        read_posts(write_file("posts.csv", header))
