"""Data frames and Parquet files give what a CSV file gives."""

import csv
from decimal import Decimal

import numpy as np
import pandas as pd
import polars as pl
import pytest

import authorprof
from authorprof import AuthorprofError
from authorprof.io.tables import is_frame
from tests.files import EXAMPLES
from tests.io.tables.helpers import ENGLISH, read_authors, read_posts, save_frame

POSTS = EXAMPLES / "posts.csv"
each_library = pytest.mark.parametrize("library", [pd, pl])


@pytest.mark.parametrize("container", ["jsonl", "parquet", "pandas", "polars"])
def test_dotted_names_and_lists_of_posts(tmp_path, container):
    records = [
        {"user": {"id_str": "a"}, "posts": ["1", None, "2"], "thread": [{"body": "3"}]},
        {"user": None, "posts": ["4"], "thread": None},
        {"user": {"id_str": "b"}, "posts": [], "thread": [{"body": "5"}, {"body": "6"}]},
    ]
    table = pl.DataFrame(records) if container == "polars" else pd.DataFrame(records)
    if container in ("jsonl", "parquet"):
        table = save_frame(table, tmp_path / f"posts.{container}")
    posts = read_posts(table, author_column="user.id_str", text_column="posts")
    assert posts == {"a": ["1", "2"], "b": []}
    posts = read_posts(table, author_column="User.ID_str", text_column="thread.body")
    assert posts == {"a": ["3"], "b": ["5", "6"]}
    with pytest.raises(AuthorprofError, match=r"no column 'user\.name'"):
        read_posts(table, author_column="user.name", text_column="posts")


@each_library
def test_typed_columns_give_what_their_csv_gives(tmp_path, library):
    columns = {
        "author": [1.0, 1.0, 2.0, float("nan"), 3.0, None],
        "text": ["a", None, "NA", "b", "c", "d"],
        "code": [0.0, float("nan"), 1.0, 1.0, None, 1.0],
        "side": ["x", None, "y", "y", "NA", "y"],
        "size": np.array([0.1, 0.1, 2.5, 1, 3.3, 1], np.float32),
        "year": [2020, 2020, 2021, 2021, 2022, 2022],
    }
    frame = library.DataFrame(columns)
    if library is pd:
        frame = frame.astype({"side": "category", "year": "Int64"}).set_axis([5, 5, 3, 2, 1, 0])
        frame.to_csv(tmp_path / "t.csv")
        frame.to_parquet(tmp_path / "t.parquet")
    else:
        frame = frame.cast({"side": pl.Categorical})
        frame.write_csv(tmp_path / "t.csv")
        frame.write_parquet(tmp_path / "t.parquet")
    expected = [("1", ["a"], "0", "x", 0.1, 2020), ("2", [], "1", "y", 2.5, 2021)]
    expected += [("3", ["c"], 3.3, 2022)]
    for table in (frame, tmp_path / "t.csv", tmp_path / "t.parquet"):
        authors = read_authors(table, labels=["code", "side", "size", "year"])
        assert [
            (author.id, author.posts, *author.labels.values()) for author in authors
        ] == expected
    assert is_frame(frame)
    assert not any(map(is_frame, [frame["text"], columns, "t.csv", [["a post"]]]))


def test_null_is_missing_regardless_of_its_spelling():
    frame = pd.DataFrame({"author": pd.array([1, None], "Int64"), "text": ["a", "b"]})
    assert read_posts(frame, not_missing="<NA>") == {"1": ["a"]}


@each_library
@pytest.mark.parametrize("id_", [np.float64(2**53 + 1), np.float64(8e17), np.float32(2**24 + 1)])
def test_float_ids_that_have_lost_digits_are_refused(library, id_):
    with pytest.raises(AuthorprofError, match=r"row 1: .*rounded"):
        read_posts(library.DataFrame({"author": np.array([id_]), "text": ["t"]}))


def test_exact_decimals_are_ids(tmp_path):
    ids = [Decimal("791557233689870337.00"), Decimal("7.00")]
    path = save_frame(pd.DataFrame({"author": ids, "text": ["a", "b"]}), tmp_path / "t.parquet")
    assert read_posts(path) == {"791557233689870337": ["a"], "7": ["b"]}


@each_library
def test_predict_table_gives_the_table_of_predict(tmp_path, cli, library):
    posts = library.DataFrame(list(csv.DictReader(POSTS.read_text().splitlines())))
    cli("predict", "-i", POSTS, "-o", tmp_path / "out.csv", "--method", "spi")
    result = authorprof.predict_table(posts, method="spi", text_column="TEXT")
    expected = library.read_csv(tmp_path / "out.csv")
    assert type(result) is type(posts)
    assert list(result.columns) == list(expected.columns)
    assert all(list(result[name]) == list(expected[name]) for name in expected.columns)


@each_library
def test_predict_table_keeps_numeric_ids_and_names_the_unanswered(library):
    texts = ["what a lovely day it is", "que día tan bonito", "mikä ihana päivä"]
    ids = [2**62 + 1, 2, 3]
    posts = library.DataFrame({"author": ids, "text": texts, "lang": ["en", "es", "fi"]})
    with pytest.warns(UserWarning, match="1 author got no prediction: 3"):
        result = authorprof.predict_table(posts)
    assert list(result["author"]) == ids[:2]
    with pytest.raises(AuthorprofError, match="no model for language 'fi'"):
        authorprof.predict_table(posts, lang="fi")


@pytest.mark.parametrize(
    "ids",
    [
        pd.Series([7, 3, 7], dtype="category"),
        pd.Series([7, "b", 7], dtype=object),
        pd.Series([" a", "b", " a"], dtype="string"),
        pd.Series([Decimal(7), Decimal(3), Decimal(7)]),
        pl.Series(["a", "b", "a"], dtype=pl.Categorical),
        pl.Series(["a", "b", "a"], dtype=pl.Enum(["b", "a"])),
        pl.Series([7, 3, 7], dtype=pl.Decimal(20, 2)),
        pl.Series([7, 3, 7], dtype=pl.UInt8),
    ],
    ids=lambda ids: str(ids.dtype),
)
def test_predictions_join_to_the_posts(ids):
    is_pandas = isinstance(ids, pd.Series)
    posts = (pd if is_pandas else pl).DataFrame({"user": ids, "text": [ENGLISH] * 3})
    posts = posts.set_axis([9, 9, 0]) if is_pandas else posts
    result = authorprof.predict_table(posts, author_column="user", lang="en")
    assert result["author"].dtype == ids.dtype
    join = posts.merge if is_pandas else posts.join
    assert sorted(join(result, left_on="user", right_on="author", how="left")["posts"]) == [1, 2, 2]


@each_library
def test_frame_without_ids_gives_a_row_for_each_row(library):
    posts = library.DataFrame({"text": [ENGLISH, None, ENGLISH]})
    result = authorprof.predict_table(posts, author_column=None, lang="en")
    assert list(result["author"]) == [1, 2, 3]
    for name in ("gender", "gender_prob_male"):
        is_null = result[name].isna() if library is pd else result[name].is_null()
        assert list(is_null) == [False, True, False]


def test_nested_ids_keep_their_type():
    posts = pl.DataFrame([{"user": {"id": 7}, "text": ENGLISH}])
    assert authorprof.predict_table(posts, author_column="user.id")["author"].to_list() == [7]


def test_predict_table_accepts_only_frames():
    lazy = pl.LazyFrame({"author": ["a"], "text": ["what a lovely day it is"]})
    assert authorprof.predict_table(lazy, lang="en").collect()["posts"].to_list() == [1]
    for other in (str(POSTS), {"author": ["a"], "text": ["t"]}, pd.Series(["t"])):
        with pytest.raises(TypeError, match="data frame"):
            authorprof.predict_table(other)
