"""`sample_authors`."""

from collections import Counter

import pandas as pd
import polars as pl
import pytest
from scipy.stats import chisquare

from authorprof import AuthorprofError, sample_authors, shares
from tests.analysis.populations import make_authors, to_posts_frame
from tests.files import EXAMPLES

POSTS = to_posts_frame(make_authors(60, 0.5, 1, post_count=25))


def test_sheet_has_ids_some_posts_and_empty_traits():
    sheet = sample_authors(POSTS, 7, trait=["gender", "party"])
    assert list(sheet) == ["author", "sheet_id", "posts", "gender", "party"]
    assert sheet.author.nunique() == 7
    assert sheet[["gender", "party"]].isna().all(axis=None)
    for author, excerpt in zip(sheet.author, sheet.posts, strict=True):
        assert 5 <= len(excerpt.splitlines()) <= 10
        assert set(excerpt.splitlines()) < set(POSTS.text[POSTS.author == author])


def test_draw_depends_only_on_the_seed_and_grows_by_extension():
    ids = list(sample_authors(POSTS, 10).author)
    assert list(sample_authors(pl.from_pandas(POSTS[::-1]), 10)["author"]) == ids
    assert list(sample_authors(POSTS, 20).author[:10]) == ids
    assert set(sample_authors(POSTS, 10, seed=1).author) != set(ids)
    assert len(sample_authors(POSTS, 1000)) == 60


def test_every_author_is_equally_likely_whatever_their_post_count():
    posts = pd.DataFrame({"author": list("abcdefgh") + ["a"] * 40, "text": "hello"})
    counts = Counter(
        id_ for seed in range(80) for id_ in sample_authors(posts, 2, seed=seed).author
    )
    assert chisquare([counts[id_] for id_ in "abcdefgh"]).pvalue > 0.01


def test_only_authors_with_original_words_are_drawn(caplog):
    texts = {"a": "see https://example.org", "b": "RT @ana: hello", "c": "", "d": "x" * 5000}
    sheet = sample_authors(pd.DataFrame(texts.items(), columns=["author", "text"]), 4)
    assert dict(zip(sheet.author, sheet.posts, strict=True)) == {
        "a": "see [link]",
        "d": "x" * 3000 + "…",
    }
    assert "Left out 1 repost" in caplog.text
    assert "Left out 2 authors with no words" in caplog.text


def test_weight_is_the_inverse_probability_of_being_drawn_in_any_group():
    rows = [(author, "a", "hello") for author in "pqrs"] + [
        (author, "b", "hello") for author in "stuvwxyz"
    ]
    posts = pd.DataFrame(rows, columns=["author", "forum", "text"])
    sheets = pd.concat(sample_authors(posts, 2, by="forum", seed=seed) for seed in range(10))
    weights = dict(zip(sheets.author, sheets.sampling_weight, strict=True))
    assert (weights["p"], weights["z"], weights["s"]) == (2, 4, 1 / (1 - 0.5 * 0.75))


def test_stratified_sheet_gives_the_share_of_the_whole_population():
    large, small = make_authors(180, 0, 1), make_authors(20, 1, 2)
    posts = pd.concat([to_posts_frame(large, forum="large"), to_posts_frame(small, forum="small")])
    sheet = sample_authors(posts, 15, by="forum")
    assert sheet.forum.value_counts().to_dict() == {"large": 15, "small": 15}
    sheet["gender"] = sheet.forum.map({"large": "male", "small": "female"})
    sheet = sheet.rename(columns=str.upper)
    female, _ = shares(posts.assign(lang="fi"), labelled=sheet)  # no model moves the estimate
    assert female.share == pytest.approx(0.1, abs=0.001)


def test_pan_directory_gives_a_list_of_rows():
    rows = sample_authors(EXAMPLES / "pan17", 100, lang="es")
    assert sorted(row["author"] for row in rows) == ["es1", "es2", "es3"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n": 0}, "n=0 must be a positive integer"),
        ({"n": 0.5}, "n=0.5 must be a positive integer"),
        ({"n": 5, "by": ["lang", "text"]}, "must be the name of one column"),
        ({"n": 5, "trait": "posts"}, "two columns named 'posts'"),
    ],
)
def test_invalid_options_are_refused(options, message):
    with pytest.raises(AuthorprofError, match=message):
        sample_authors(POSTS, **options)
