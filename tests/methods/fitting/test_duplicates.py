"""Which authors are treated as one person."""

import random

import numpy as np
import pytest

from authorprof import Author
from authorprof.methods.fitting.duplicates import find_person_ids, merge_groups
from authorprof.text.normalization import normalize_authors
from tests.training.helpers import make_duplicate, make_posts

STOCK_POSTS = ["thanks", "good morning everyone", "lol", "happy birthday!", "me too", "so true"]


def find_ids(post_lists):
    return find_person_ids(normalize_authors(post_lists).texts).tolist()


def make_authors(count, post_count=10, word_count=9):
    rng = random.Random(0)
    return [Author(str(index), make_posts(rng, post_count, word_count)) for index in range(count)]


@pytest.mark.parametrize("variant", ["reordered", "extended", "overlapping"])
@pytest.mark.parametrize(("post_count", "word_count"), [(6, 9), (100, 15), (30, 2)])
def test_duplicates_get_the_id_of_their_original(variant, post_count, word_count):
    authors = make_authors(30, post_count, word_count)
    authors += [make_duplicate(author, variant) for author in authors]
    assert find_ids(author.posts for author in authors) == [*range(30)] * 2


def test_an_edited_single_document_is_a_duplicate():
    (document,), (other,) = (author.posts for author in make_authors(2, 1, 200))
    words = document.split()
    edited = " ".join(["Preface", *words[:100], "inserted", *words[101:]]).upper()
    assert find_ids([[document], [other], [edited]]) == [0, 1, 0]


@pytest.mark.parametrize("variant", ["reordered", "extended"])
def test_duplicates_with_one_short_post_are_linked(variant):
    authors = make_authors(100, 1, 6)
    authors += [make_duplicate(author, variant) for author in authors]
    assert find_ids(author.posts for author in authors) == [*range(100)] * 2


def test_an_excerpt_is_a_duplicate_of_the_full_text():
    (author,) = make_authors(1, 100)
    assert find_ids([author.posts, author.posts[10:15]]) == [0, 0]


@pytest.mark.parametrize(("variant", "copy_count"), [("extended", 25), ("reordered", 3000)])
def test_many_copies_are_one_person(variant, copy_count):
    authors = make_authors(300)
    authors += [make_duplicate(authors[0], variant, str(n)) for n in range(copy_count)]
    assert find_ids(author.posts for author in authors) == [*range(300)] + [0] * copy_count


@pytest.mark.parametrize("author_count", [4, 200])
def test_common_short_posts_link_nobody(author_count):
    post_lists = [author.posts + STOCK_POSTS for author in make_authors(author_count, 2)]
    post_lists += [["thanks"], ["thanks"], ["thanks", "lol"], []]
    assert find_ids(post_lists) == [*range(author_count + 4)]


def test_a_prompt_that_every_author_repeats_links_nobody():
    prompt = make_posts(random.Random(1), 1, 60)
    assert find_ids(prompt + author.posts for author in make_authors(60, 1)) == [*range(60)]


@pytest.mark.parametrize(("pool_size", "post_count"), [(30, 10), (200, 10), (1000, 4)])
def test_posts_from_a_pool_of_sentences_do_not_merge_the_corpus(pool_size, post_count):
    rng = random.Random(0)
    pool = make_posts(rng, pool_size)
    assert len(set(find_ids(rng.sample(pool, post_count) for _ in range(300)))) >= 285


def test_no_texts_have_no_ids():
    assert find_ids([]) == []


def test_groups_are_merged_transitively_and_none_links_nobody():
    merged = merge_groups(np.array([7, 3, 3, 5, 6, 9]), ["x", "y", "x", None, "y", None])
    assert merged.tolist() == [0, 0, 0, 1, 0, 2]
