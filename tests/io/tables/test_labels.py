"""Label columns."""

import pytest

from authorprof import AuthorprofError
from authorprof.io.inputs import read_corpus
from authorprof.io.tables import TableOptions, open_table, read_label_table
from tests.io.tables.helpers import read_authors


@pytest.fixture
def read_labels(write_file):
    def read_column(cells, label="y", column="y"):
        rows = "".join(f"a{index};{cell}\n" for index, cell in enumerate(cells))
        table = open_table(write_file("labels.csv", f"author;{column}\n{rows}"))
        authors = read_label_table(table, [label]).authors
        return [author.labels.get(label.partition(":")[0]) for author in authors]

    return read_column


@pytest.mark.parametrize(
    ("cells", "label", "expected"),
    [
        (["20", "31,5", "", "NA", "-1e1"], "y", [20.0, 31.5, None, None, -10.0]),
        (["0", "1"], "y", ["0", "1"]),
        (["0", "1"], "y:number", [0.0, 1.0]),
        (["1", "2", "3"], "y:category", ["1", "2", "3"]),
        (["01", "02", "10"], "y", ["01", "02", "10"]),
        (["18-24", "25-34", "65+"], "y", ["18-24", "25-34", "65+"]),
        (["Left", " left ", "Left", "right", ""], "y", ["Left", "Left", "Left", "right", None]),
        (["", ""], "y", [None, None]),
    ],
)
def test_type_of_a_label_column(read_labels, cells, label, expected):
    assert read_labels(cells, label) == expected


def test_aliases_of_a_column_and_of_its_classes(read_labels):
    assert read_labels(["Woman", "F", "Woman", "m"], "gender", "Sex") == [*["Woman"] * 3, "m"]


@pytest.mark.parametrize(
    ("cells", "message"),
    [(["20", "30", "old"], "'old'.*y:category"), (["5%", "7%"], "'[57]%'"), (["1,234"], "comma")],
)
def test_ambiguous_numbers_are_refused(read_labels, cells, message):
    with pytest.raises(AuthorprofError, match=message):
        read_labels(cells)


@pytest.mark.parametrize("codes", [("0.0", "1.0"), (".00", "1.00"), ("0,0", "1,0"), ("0", "1.0")])
def test_codes_written_as_floats_are_classes(write_table, codes):
    path = write_table("author text y", ("a", "t", codes[0]), ("b", "t", codes[1]), ("b", "u", "1"))
    assert [author.labels["y"] for author in read_authors(path, labels=["y"])] == ["0", "1"]


def test_one_labelled_row_is_enough_and_two_must_agree(write_file, caplog):
    text = "author,text,y\na,1,\na,2,left\nb,3,\n"
    arguments = {"lang": "en", "options": TableOptions(labels=["y"])}
    [author] = read_corpus(write_file("t.csv", text), **arguments).authors
    assert (author.posts, author.labels) == (["1", "2"], {"y": "left"})
    assert "no label: b" in caplog.text
    with pytest.raises(AuthorprofError, match=r"conflicting labels: a \(y: left and right\)"):
        read_corpus(write_file("t.csv", text + "a,4,right\n"), **arguments)
    with pytest.raises(AuthorprofError, match="--label"):
        read_corpus(write_file("t.csv", text), lang="en")


def test_label_named_like_a_fixed_column_is_refused_before_training(write_file):
    with pytest.raises(AuthorprofError, match="cannot be named 'Posts'"):
        read_authors(write_file("t.csv", "author,text,posts\na,hi,3"), labels=["Posts"])
