"""Opening of sources, and labels in a second table."""

import pandas as pd
import pytest

from authorprof import AuthorprofError
from authorprof.io.inputs import open_source, read_corpus
from authorprof.io.tables import TableOptions
from tests.files import EXAMPLES
from tests.io.tables.helpers import write_csv


@pytest.fixture
def posts(tmp_path):
    rows = [("007", "1", "x"), ("b", "2", "x"), ("c", "3", "y")]
    return write_csv(tmp_path / "posts.csv", "user text forum", *rows)


def read_labelled(posts, labelled, **options):
    options = TableOptions(**{"author_column": "user", "labels": ["gender"]} | options)
    authors = read_corpus(posts, lang="en", options=options, labelled=labelled).authors
    return [(author.id, author.labels, author.extra) for author in authors]


def test_labels_and_groups_come_from_either_table(posts, tmp_path, caplog):
    rows = [("007", "F", "p"), ("b", "M", "q"), ("z", "M", "q")]
    labelled = write_csv(tmp_path / "labels.csv", "User Sex family", *rows)
    assert read_labelled(posts, labelled, extra=["forum", "family"]) == [
        ("007", {"gender": "F"}, {"forum": "x", "family": "p"}),
        ("b", {"gender": "M"}, {"forum": "x", "family": "q"}),
    ]
    assert "left out 1 labelled author with no usable posts" in caplog.text
    assert "left out 1 author with no label: c" in caplog.text


@pytest.mark.parametrize(
    ("ids", "author_column", "expected_id"),
    [
        ({"author": ["007"]}, "user", "007"),
        ({"author": [7], "sheet_id": ["id:007"]}, "user", "007"),
        ({"author": [2]}, None, "2"),
    ],
)
def test_id_column_of_a_label_table(posts, ids, author_column, expected_id):
    labelled = pd.DataFrame(ids | {"gender": ["F"]})
    assert read_labelled(posts, labelled, author_column=author_column) == [
        (expected_id, {"gender": "F"}, {})
    ]


def test_label_table_replaces_the_truth_of_pan_files():
    labelled = pd.DataFrame({"author": ["en1", "es2"], "age": [31, 44]})
    authors = read_labelled(EXAMPLES / "pan17", labelled, labels=["age"])
    assert authors == [("en1", {"age": 31.0}, {})]


@pytest.mark.parametrize(
    ("header", "row", "labels", "message"),
    [
        ("user gender", ("7", "F"), ["gender"], "its ids are 7, but theirs are 007, b, c"),
        ("user gender", ("b", ""), ["gender"], "its label columns are empty"),
        ("user gender", ("b", "F"), [], "with --label; it has user, gender"),
        ("name gender", ("b", "F"), ["gender"], "no column 'user' among name, gender"),
        ("author gender gender_prob_F", ("b", "F", 1), ["gender"], "holds predictions"),
    ],
)
def test_unusable_label_table_is_refused(posts, tmp_path, header, row, labels, message):
    with pytest.raises(AuthorprofError, match=message):
        read_labelled(posts, write_csv(tmp_path / "labels.csv", header, row), labels=labels)


def test_predictions_are_not_accepted_as_posts(tmp_path):
    path = write_csv(tmp_path / "run.csv", "author lang posts y y_prob_x", ("a", "en", 3, "x", 1.0))
    with pytest.raises(AuthorprofError, match="are -i and -o swapped"):
        open_source(path)


def test_options_are_serialized_under_their_json_keys():
    assert TableOptions(extra=["forum"], labels=[]).serialize() is None
    options = TableOptions(None, "body", "language", "data", labels=("age",))
    assert options.serialize() == {
        "author": None,
        "text": "body",
        "lang": "language",
        "labels": ["age"],
        "record_path": "data",
    }
