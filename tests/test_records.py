"""Validation of Python callers' authors, and the column types of the pipeline."""

from collections import Counter
from dataclasses import replace
from itertools import pairwise
from types import MappingProxyType

import numpy as np
import pandas as pd
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from authorprof import Author, AuthorprofError, SpiClassifier, train
from authorprof.records import (
    BATCH_CHARACTERS,
    MAX_AUTHOR_BYTES,
    MAX_MEGABYTES,
    AuthorBatch,
    BatchPredictions,
    Profile,
    check_author_size,
    compute_batch_offsets,
)
from tests.synthetic import make_synthetic_authors

AUTHORS = make_synthetic_authors(12)
COLUMNS = {"author": ["a", "b"], "text": ["a post", "another post"]}


@pytest.fixture(scope="module")
def spi():
    return train(AUTHORS, "spi")


@pytest.mark.parametrize("container", [dict, MappingProxyType, Counter, pd.DataFrame, pl.DataFrame])
def test_mapping_or_frame_is_neither_posts_nor_authors(spi, container):
    value = container(COLUMNS)
    for call in (
        lambda: spi.predict(value),
        lambda: spi.predict([value]),
        lambda: spi.predict([Author("a", value)]),
        lambda: spi.explain(value),
        lambda: SpiClassifier().fit(value, ["x", "y"]),
        lambda: train([replace(AUTHORS[0], posts=value), *AUTHORS[1:]], "spi"),
    ):
        with pytest.raises(TypeError, match=f"not a {container.__name__}"):
            call()


@pytest.mark.parametrize("authors", ["a post", ["a post"], [[b"bytes"]], [[None]]])
def test_posts_must_be_a_collection_of_strings(spi, authors):
    with pytest.raises(TypeError, match="string"):
        spi.predict(authors)


@pytest.mark.parametrize("container", [tuple, iter, pd.Series, pl.Series])
def test_any_plain_iterable_is_posts(spi, container):
    assert spi.predict([container(COLUMNS["text"])]) == spi.predict([COLUMNS["text"]])


def test_size_limit_counts_the_bytes_of_all_posts(spi):
    half = "é" * (MAX_AUTHOR_BYTES // 4)
    check_author_size([half, half])
    oversized = replace(AUTHORS[0], posts=[half, half, "."])
    for call in (spi.explain, lambda a: spi.predict([a]), lambda a: train([a, *AUTHORS[1:]])):
        with pytest.raises(AuthorprofError, match=f"0-000.* the {MAX_MEGABYTES} MB"):
            call(oversized)


@given(st.lists(st.tuples(st.lists(st.text(max_size=3), max_size=3), st.booleans())))
def test_take_selects_the_same_authors_as_a_list(rows):
    authors = [
        Author(str(row), posts, extra={"row": str(row)}) for row, (posts, _) in enumerate(rows)
    ]
    batch = replace(AuthorBatch.from_authors(authors), extra={"row": [a.id for a in authors]})
    indices = np.flatnonzero([is_selected for _, is_selected in rows])
    assert list(batch.take(indices).iter_authors()) == [authors[index] for index in indices]


@given(st.lists(st.integers(0, 2 * BATCH_CHARACTERS)))
def test_batches_cover_all_authors_and_exceed_the_target_by_one_author_at_most(sizes):
    offsets = compute_batch_offsets(sizes).tolist()
    assert (offsets[0], offsets[-1]) == (0, len(sizes))
    for start, end in pairwise(offsets):
        assert start < end and sum(sizes[start : end - 1]) < BATCH_CHARACTERS


def test_many_empty_authors_are_split_into_batches():
    assert np.diff(compute_batch_offsets([0] * 100_000)).max() <= 10_000


@pytest.mark.parametrize(("calibrated", "field"), [(True, "probabilities"), (False, "scores")])
def test_columns_convert_to_profiles(calibrated, field):
    predictions = BatchPredictions(
        ids=["a", "b"],
        lang="en",
        post_counts=np.array([3, 0]),
        has_prediction=np.array([True, False]),
        classes={"gender": ("female", "male"), "age": ()},
        values={"gender": np.array([[0.25, 0.75], [0.5, 0.5]]), "age": np.array([[31.5], [40]])},
        label_indices={"gender": np.array([1, 0]), "age": np.array([0, 0])},
        calibrated=calibrated,
    )
    values = {field: {"gender": {"female": 0.25, "male": 0.75}}}
    expected = Profile({"gender": "male", "age": 31.5}, posts=3, **values)
    assert predictions.to_profiles() == [expected, Profile({})]


def test_profile_is_displayed_as_a_table_with_escaped_labels():
    profile = Profile({"<x>": "a&b", "age": 31.5}, {"<x>": {"c": 0.25, "a&b": 0.75}}, posts=1)
    assert str(profile).splitlines() == [
        "trait  prediction  probabilities",
        "<x>    a&b         a&b 0.75, c 0.25",
        "age    31.500",
    ]
    html = profile._repr_html_()
    assert "<table" in html and "&lt;x&gt;" in html and "a&amp;b" in html and "<x>" not in html


def test_empty_profile_is_displayed_with_its_reason():
    assert "no words" in Profile({})._repr_html_()
    assert "is in es" in str(Profile({}, posts=1, other_language="es"))
