"""CSV and TSV as spreadsheets and scripts save them."""

import csv
import json
from unittest.mock import patch

import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from authorprof.errors import AuthorprofError
from authorprof.io.tables import delimited, files
from authorprof.io.tables.table import Column
from tests.io.tables.helpers import read_posts


@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        ("csv", 'author,text\n007,"a, ""b"""\n7,\n007,c\n'),
        ("csv", 'author,text\r007,"a, ""b"""\r7,\r007,c\r'),
        ("CSV", '\ufeff Text ;AUTHOR\r\n"a, ""b""";007\r\n;\r\n\r\nc;007\r\n;7'),
        ("csv", 'sep=,\nAuthor\n"My\nposts",,\n,author,text\n1,007,"a, ""b"""\n2,7,\n3,007,c,,\n'),
        ("csv", 'author, text\n007, "a, ""b"""\n\ufeffauthor,text\n="007",c\n7,\n'),
        ("csv", 'author,text,note\n007,"a, ""b"""\n7,\nauthor,text,note\n007,c\n'),
        ("tsv", 'author\ttext\n007\t"a, ""b"""\n7\t\n007\tc\n'),
        ("tsv", 'author\ttext\n007\ta, "b"\n7\t\n\n007\tc\n'),
    ],
)
def test_variants_of_a_table_give_the_same_posts(write_file, suffix, text):
    assert read_posts(write_file(f"posts.{suffix}", text)) == {"007": ['a, "b"', "c"], "7": []}


def test_unbalanced_quote_in_unquoted_tsv_consumes_no_row(write_file):
    path = write_file("posts.tsv", 'author\ttext\na\t"open\nb\tshut"\n')
    assert read_posts(path) == {"a": ['"open'], "b": ['shut"']}


def test_other_column_names_and_a_long_post(write_file):
    path = write_file("posts.csv", f"User ID,tweet,tongue\na,{'x' * 200_000},English\n")
    names = {"author_column": "user_id", "text_column": "tweet", "lang_column": "tongue"}
    assert read_posts(path, lang=None, **names) == {"a": ["x" * 200_000]}


def test_single_column_of_tsv_may_hold_commas(write_file):
    path = write_file("posts.tsv", "text\none, two\nthree\n")
    assert read_posts(path, author_column=None) == {"1": ["one, two"], "2": ["three"]}


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        ("author,text\n", "no authors found"),
        ("author,tweet\na,b\n", "no column 'text' among author, tweet .*--text-column tweet"),
        ('{"author": "a", "text": "t"}\n', "give --input-format json"),
        ("author,text,Text\na,b,c\n", "2 columns are named 'text'"),
        ("author,text\na,:-)\n", "--lang"),
        ("author,text\na,b\na,one, two\n", "line 3: .*needs quotes"),
        ("author,text\na,one\ntwo\n", "line 3: .*needs quotes"),
        ('author,text\na,"x\ny"\nb,"open\nc,d\n', "line 4: .*must be closed"),
        ("author,text\n,b\n", "no authors found"),
        ("author,text\n1.23457E+17,b\n", "line 2: .*rounded"),
        ("author,text\na,café\n".encode("cp1252"), "not UTF-8"),
        (
            "author,text\na,b" + "," * 20_000,
            "line 2: the row has 20,002 columns; the limit is 20,000",
        ),
    ],
    ids=lambda value: repr(value[:40]),
)
def test_error_names_the_cause(write_file, text, message):
    with pytest.raises(AuthorprofError, match=message):
        read_posts(write_file("posts.csv", text), lang=None)


def test_line_numbers_continue_across_blocks(write_file, small_blocks):
    path = write_file("posts.csv", "author,text\n" + 'a,"one\r\ntwo"\r\n' * 30 + "b,1,2\n")
    with pytest.raises(AuthorprofError, match="line 62: .*needs quotes"):
        read_posts(path)


@pytest.mark.parametrize("row", ["a," + "x" * 200, "a" + ',"\n"' * 100])
def test_row_over_the_limit_is_refused(write_file, small_blocks, monkeypatch, row):
    monkeypatch.setattr(files, "MAX_ROW_CHARACTERS", 80)
    monkeypatch.setattr(delimited, "MAX_ROW_CHARACTERS", 80)
    with pytest.raises(AuthorprofError, match="line 2: the row exceeds the limit of 80 characters"):
        read_posts(write_file("posts.csv", f"author,text\n{row}\n"))


@given(
    rows=st.lists(st.tuples(st.sampled_from("abc"), st.text('x,;"\n\r=é\u2028')), min_size=1),
    suffix=st.sampled_from(["csv", "tsv", "jsonl"]),
    block_characters=st.integers(1, 50),
)
def test_any_posts_round_trip(tmp_path_factory, rows, suffix, block_characters):
    path = tmp_path_factory.getbasetemp() / f"round_trip.{suffix}"
    with path.open("w", encoding="utf-8", newline="") as file:
        if suffix == "jsonl":
            file.writelines(json.dumps({"author": a, "text": text}) + "\n" for a, text in rows)
        else:
            dialect = "excel" if suffix == "csv" else "excel-tab"
            csv.writer(file, dialect).writerows([("author", "text"), *rows])
    expected = {name: [text for a, text in rows if a == name and text.strip()] for name, _ in rows}
    with (
        patch.object(files, "BLOCK_CHARACTERS", block_characters),
        patch.object(delimited, "BLOCK_CHARACTERS", block_characters),
    ):
        assert read_posts(path) == expected


_CELLS = st.one_of(
    st.text("x é😀", max_size=3),
    st.text('x,"\n\r ', max_size=4).map(lambda cell: '"' + cell.replace('"', '""') + '"'),
)
_LINE_ENDS = st.sampled_from(["\n", "\r\n", "\r"])
_IRREGULARITIES = st.sampled_from(['"', ",", " ", "\n", "x", "a,b\n", "\ufeffa,b\n"])


@given(
    st.integers(1, 2),
    st.lists(st.tuples(_CELLS, _CELLS, _LINE_ENDS), max_size=8),
    st.lists(st.tuples(st.integers(0, 40), _IRREGULARITIES), max_size=1),
    st.booleans(),
    st.integers(5, 50),
)
@example(2, [('x"', 'x"', "\n")], [], True, 50)
@example(2, [('"x"x', "x", "\n")], [], True, 50)
@example(1, [("x", "", "\n"), ("", "", "\n")], [], True, 50)
def test_regular_rows_are_read_as_by_the_csv_module(
    tmp_path_factory, column_count, rows, insertions, has_last_line_end, block_characters
):
    names = "ab"[:column_count]
    body = "".join(",".join(row[:column_count]) + row[2] for row in rows)
    for index, text in insertions:
        body = body[:index] + text + body[index:]
    body = body if has_last_line_end else body.rstrip("\r\n")
    path = tmp_path_factory.getbasetemp() / "regular.csv"
    path.write_bytes(f"{','.join(names)}\n{body}".encode())

    def read_rows():
        blocks = delimited.CsvTable(files.InputFile(path)).iter_blocks(list(map(Column, names)))
        try:
            return [
                row
                for block in blocks
                for row in zip(block.row_numbers, *block.columns, strict=True)
            ]
        except AuthorprofError as error:
            return str(error)

    with patch.object(delimited, "split_regular_rows", return_value=None):
        expected = read_rows()
    with patch.object(delimited, "BLOCK_CHARACTERS", block_characters):
        assert read_rows() == expected


def test_regular_file_does_not_need_the_csv_module(write_file, small_blocks):
    path = write_file("posts.csv", "author,text\r\n" + 'a,"one,\n""two"""\r\n' * 9 + "b, three")
    with patch.object(delimited.CsvTable, "_parse_quoted", side_effect=AssertionError):
        assert read_posts(path) == {"a": ['one,\n"two"'] * 9, "b": ["three"]}
