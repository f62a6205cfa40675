"""One table in several files, and directories of .txt files."""

import gzip

import pandas as pd
import pytest

from authorprof import AuthorprofError
from authorprof.io.tables import multi_file, open_table
from tests.io.tables.helpers import ENGLISH, SPANISH, read_authors, read_posts, stream_authors


@pytest.mark.parametrize("block_characters", [1, 30, 2**19])
def test_author_may_span_files_of_any_format(write_file, tmp_path, monkeypatch, block_characters):
    monkeypatch.setattr(multi_file, "BLOCK_CHARACTERS", block_characters)
    paths = [
        write_file("in/1.csv", "author,text\nb,1\na,2\n"),
        write_file("in/2.tsv.gz", gzip.compress(b"Text\tAuthor\tlang\n3\tb\ten\n")),
        write_file("in/3.csv", ""),
        write_file("in/4.json", "[]"),
        write_file("in/later/5.json", '[{"author": "b", "text": "4", "lang": "en"}]'),
        write_file("in/later/6.csv", "author,text\nb,5\n"),
    ]
    write_file("in/.hidden.csv", "author,text\nc,6\n")
    write_file("in/README.txt", "About these files")
    for inputs in (tmp_path / "in", paths, [tmp_path / "in", paths[0]]):
        authors = stream_authors(inputs)
        assert [(author.id, author.posts) for author in authors] == [("b", [*"1345"]), ("a", ["2"])]


def test_repeated_input_option(write_table, run_predict):
    first = write_table("author text", ("a", ENGLISH), name="1.csv")
    second = write_table("author text", ("b", SPANISH), ("a", f"{ENGLISH} too"), name="2.csv")
    assert run_predict(first, "-i", second)[0] == ["a en 2", "b es 1"]


def test_named_file_must_be_a_table_with_the_columns(write_file, tmp_path):
    posts = write_file("1.csv", "author,text\na,1\n")
    with pytest.raises(AuthorprofError, match=r"2\.csv: no column 'author'"):
        read_posts([posts, write_file("2.csv", "x,y\n1,2\n")])
    with pytest.raises(AuthorprofError, match=r"a\.xml is not a table"):
        read_posts([posts, write_file("a.xml", "<author/>")])
    with pytest.raises(AuthorprofError, match="absent does not exist"):
        read_posts([posts, tmp_path / "absent"])


def test_directory_may_hold_metadata_and_predictions(write_table, tmp_path, run_predict):
    write_table("author text", ("a", ENGLISH))
    write_table("id name", ("1", "general"), name="channels.csv")
    write_table("author gender", ("a", "F"), name="labels.csv")
    run_predict(tmp_path)
    rows, log_output = run_predict(tmp_path)
    assert rows == ["a en 1"]
    assert "skipped 3 files with other columns" in log_output
    write_table("author tweet", ("b", ENGLISH), name="more.csv")
    rows, log_output = run_predict(tmp_path, status=1)
    assert rows == ["a en 1"]
    assert "more.csv: no column 'text'" in log_output


def test_error_in_a_small_file_names_its_line(write_file, tmp_path):
    write_file("1.csv", "author,text\na,1\n")
    write_file("2.csv", "author,text\nb,2\n8E+17,3\n")
    with pytest.raises(AuthorprofError, match=r"2\.csv, line 3: .*rounded"):
        read_posts(tmp_path)


def test_partitioned_parquet_data_set(write_file, tmp_path):
    frame = pd.DataFrame(
        {
            "author": ["a", "b", "a", "c"],
            "text": ["1", "2", "3", "4"],
            "lang": ["en", "es", "en", "en"],
            "region": ["New York/NJ", "Spain", None, None],
        }
    )
    frame.to_parquet(tmp_path / "posts.parquet", partition_cols=["lang", "region"])
    write_file("posts.parquet/_SUCCESS", "")
    write_file("posts.parquet/._SUCCESS.crc", "crc")
    write_file("posts.parquet/_temporary/0/part-0.parquet", "unfinished")
    authors = read_authors(tmp_path / "posts.parquet", lang=None, labels=["region"])
    assert [(a.id, a.lang, a.posts, a.labels) for a in authors] == [
        ("a", "en", ["1", "3"], {"region": "New York/NJ"}),
        ("c", "en", ["4"], {}),
        ("b", "es", ["2"], {"region": "Spain"}),
    ]


def test_input_format_reads_files_with_any_name(write_file, tmp_path):
    part = write_file("000000_0", "author\ttext\na\t1\n")
    write_file("_SUCCESS", "done")
    assert (
        read_posts(tmp_path, input_format="tsv")
        == read_posts(part, input_format="tsv")
        == {"a": ["1"]}
    )
    with pytest.raises(AuthorprofError, match="input_format='xls' is unknown"):
        read_posts(part, input_format="xls")


def test_directory_of_text_files(write_file, tmp_path):
    write_file("007.txt", '\ufeffone, "two\r\n\r\nthree\r\n')
    write_file("more/_j.doe.TXT", "four")
    write_file("empty.txt", "")
    write_file("README.txt", "About these files")
    write_file("labels.csv", "author,y\n007,x\n")
    assert read_posts(tmp_path) == {"007": ['one, "two', "three"], "_j.doe": ["four"], "empty": []}
    with pytest.raises(AuthorprofError, match="no column 'y'"):
        read_posts(tmp_path, labels=["y"])


def test_text_files_with_the_same_name_are_different_authors(write_file, tmp_path):
    write_file("x/1.txt", "one")
    write_file("y/1.txt", "two")
    assert read_posts(tmp_path) == {"x/1": ["one"], "y/1": ["two"]}


def test_single_text_file_is_an_author(write_file):
    posts = ["hello, text, me\tlater", *["\tindented"] * 5]
    assert read_posts(write_file("ana.txt", "\n".join(posts))) == {"ana": posts}


@pytest.mark.parametrize("text", ['"author";"text"\na;t\n', "user\ttweet\n" + "a\tt\n" * 4])
def test_text_file_that_looks_like_a_table_needs_input_format(write_file, text):
    path = write_file("posts.txt", text)
    with pytest.raises(AuthorprofError, match="give --input-format csv or txt"):
        read_posts(path)
    assert read_posts(path, input_format="txt") == {"posts": text.splitlines()}


@pytest.mark.parametrize(
    "names",
    [["en/a.xml", "notes.csv"], ["en/truth.txt", "notes.csv"], ["en.txt", "es.txt"], ["a.tar.gz"]],
)
def test_pan_directory_is_not_a_table(write_file, tmp_path, names):
    for name in names:
        write_file(name, "")
    assert open_table(tmp_path) is None
