"""`predict_table`, with bundled models and with a model in memory. All posts are made up."""

import subprocess
import sys
import tempfile
from decimal import Decimal

import pandas as pd
import polars as pl
import pytest

from authorprof import AuthorprofError, Profiler, predict_table, shares, train
from tests.files import EXAMPLES

POSTS = pd.read_csv(EXAMPLES / "posts.csv")
TEXTS = ["What a lovely day", "We went to the harbour", "The ferry was late again"]


def test_profiler_predicts_like_its_directory_without_a_temporary_file(tmp_path, monkeypatch):
    profiler, directory = train(POSTS, labels="region"), tmp_path / "model"
    profiler.save(directory)
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "absent"))
    assert predict_table(POSTS, model=profiler).equals(predict_table(POSTS, model=directory))
    assert list(shares(POSTS, model=profiler)) == list(shares(POSTS, model=directory))


def test_profiler_keeps_its_edition_unless_another_is_given():
    profiler = Profiler.load("en", edition=2015)
    assert predict_table(POSTS, model=profiler).equals(predict_table(POSTS, edition=2015))
    expected = predict_table(POSTS, edition=2017)
    assert predict_table(POSTS, model=profiler, edition=2017).equals(expected)


@pytest.mark.parametrize(
    ("options", "message"), [({"method": "spi"}, "spi"), ({"lang": "es"}, "'es'")]
)
def test_profiler_of_another_method_or_language_is_an_error(options, message):
    frame = pd.DataFrame({"author": ["a"], "text": ["hola"]})
    with pytest.raises(AuthorprofError, match=message):
        predict_table(frame, model=Profiler.load("en"), **options)


@pytest.mark.parametrize(
    "ids",
    [
        pd.Series([7, 7, 9], dtype="category"),
        pd.Series(["b", "b", "a"], dtype="category"),
        pd.Series([7, 7, 9], dtype=object),
        pd.Series([7, 7, 9], dtype="UInt8"),
        pd.Series([Decimal(10**20 + 1), Decimal(10**20 + 1), Decimal(9)]),
    ],
    ids=["categorical numbers", "categorical text", "object", "nullable", "decimal"],
)
def test_pandas_ids_keep_their_dtype_and_join(ids):
    posts = pd.DataFrame({"author": ids, "lang": "en", "text": TEXTS})
    authors = predict_table(posts)
    assert authors["author"].dtype == ids.dtype
    assert posts.merge(authors, on="author", how="left")["posts"].tolist() == [2, 2, 1]


@pytest.mark.parametrize(
    "dtype", [pl.Categorical, pl.Enum(["9", "7"]), pl.Decimal(22, 0), pl.UInt8]
)
def test_polars_ids_keep_their_dtype_and_join(dtype):
    posts = pl.DataFrame({"author": pl.Series(["7", "7", "9"]).cast(dtype), "text": TEXTS})
    authors = predict_table(posts, lang="en")
    assert authors.schema["author"] == posts.schema["author"]
    assert posts.join(authors, on="author", maintain_order="left")["posts"].to_list() == [2, 2, 1]


@pytest.mark.parametrize("library", [pd, pl])
def test_author_with_no_words_has_a_row_of_nulls(library):
    posts = library.DataFrame({"author": ["a", "b"], "text": ["@someone", TEXTS[0]]})
    authors = predict_table(posts, lang="en")
    authors = authors if library is pl else pl.from_pandas(authors)
    assert authors.select("posts", "gender", "gender_prob_male").row(0) == (0, None, None)
    assert authors["gender"][1] in ("female", "male")


def test_failed_authors_are_named_in_a_warning():
    posts = pd.DataFrame({"author": ["a", "b"], "lang": ["en", "fi"], "text": TEXTS[:2]})
    with pytest.warns(UserWarning, match="1 author got no prediction: b"):
        assert predict_table(posts)["author"].tolist() == ["a"]
    with pytest.raises(AuthorprofError, match="no model for language 'fi'"):
        predict_table(posts[1:])


def test_large_frame_works_in_an_unguarded_script_beside_polars_threads(tmp_path):
    (tmp_path / "study.py").write_text(f"""
import polars as pl
import authorprof.batch.runner

authorprof.batch.runner._MIN_CHARACTERS_PER_WORKER = 1
posts = pl.read_csv({str(EXAMPLES / "posts.csv")!r}).sort("author")
print(authorprof.predict_table(posts, jobs=2).equals(authorprof.predict_table(posts, jobs=1)))
""")
    command = [sys.executable, "-W", "always::DeprecationWarning", tmp_path / "study.py"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.stdout, result.stderr) == ("True\n", "")
