"""Tokenization of made-up text."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from authorprof.text.features import FEATURE_EXTRACTORS
from authorprof.text.masks import format_masks
from authorprof.text.normalization import POST_END, normalize_authors
from authorprof.text.tokens import Tokens
from tests.text.helpers import normalize_posts
from tests.timeouts import run_with_timeout

FRAGMENTS = [
    *"ab É:;)(<3#@'’.,-_\n1عَ",
    "\u200d",
    "\ufe0f",
    "👩",
    "🏽",
    "🇳",
    "http://",
    "<b>",
    "&amp;",
]
POST = st.text(max_size=30) | st.lists(st.sampled_from(FRAGMENTS), max_size=25).map("".join)
POSTS = st.lists(POST, max_size=5)


def tokenize(*posts):
    tokens = Tokens([normalize_posts(posts)])
    return [tokens.text[start:end] for start, end in zip(tokens.starts, tokens.ends, strict=True)]


@pytest.mark.parametrize(
    ("post", "expected"),
    [
        ("Don't, it’s fine!!!", "Don't , it’s fine !!!"),
        ("ok:-) <3 :D ^_^ <30", "ok :-) <3 :D ^_^ < 30"),
        ("#Made_Up2 at 10:30, 3.5kg...", "#Made_Up2 at 10:30 , 3.5kg ..."),
        ("👩🏽‍🚀👍🇳🇱🇮🇹❤️x", "👩🏽‍🚀 👍 🇳🇱 🇮🇹 ❤️ x"),
        ("مَرْحَبًا، يا صديقي", "مَرْحَبًا ، يا صديقي"),
        ("@made_up see https://example.org/a?b=1 now", "[@user] see [link] now"),
        ("www.example.nl, me@example.org or urlLink", "[link] [link] or [link]"),
        ("今日は 晴天", "今 日 は 晴 天"),
        ("i <3 you, a < b > c", "i <3 you , a < b > c"),
    ],
)
def test_post_is_split_into_tokens(post, expected):
    assert format_masks(" ".join(tokenize(post))) == f"{expected} {POST_END}"


def test_invisible_characters_and_whitespace_are_ignored():
    assert (
        normalize_posts(["cafe\u0301  au\r\nlait\x0b\u200e", " ", "café au lait"])
        == "café au lait\n"
    )


@given(POSTS)
def test_tokens_cover_every_character_except_spaces(posts):
    tokens = tokenize(*posts)
    assert "".join(tokens) == normalize_posts(posts).replace(" ", "")
    assert all(token == POST_END or POST_END not in token for token in tokens)


@given(st.lists(POSTS, min_size=1, max_size=4), st.sampled_from(sorted(FEATURE_EXTRACTORS)))
def test_features_do_not_depend_on_other_authors(authors, feature_type):
    extract_features = FEATURE_EXTRACTORS[feature_type]
    texts = normalize_authors(authors).texts
    features = extract_features(Tokens(texts))
    for text, hashes in zip(texts, np.split(features.hashes, features.offsets[1:-1]), strict=True):
        assert hashes.tolist() == extract_features(Tokens([text])).hashes.tolist()


@pytest.mark.parametrize(
    ("first", "second", "is_same_shape"),
    [
        ("Rain again, in 2024", "Snow today, on 1999", True),
        ("Rain and more rain", "Rain", True),
        ("Rain. Again", "Rain. again", False),
        ("Rain, again", "Rain , again", False),
        ("Rain, again", "Rain,again", False),
        ("Rain!", "Rain!!!", False),
        ("so I left", "so i left", False),
    ],
)
def test_shapes_show_case_and_spacing_but_no_words(first, second, is_same_shape):
    first_hashes, second_hashes = (
        FEATURE_EXTRACTORS["shape"](Tokens([post + POST_END])).hashes.tolist()
        for post in (first + " now", second + " now")
    )
    assert (first_hashes == second_hashes) == is_same_shape


@pytest.mark.parametrize(
    "fragment",
    ["a", ".", ":-", "<", "<a ", "&#", "@", "a.", "@a.", "www.", "1 ", "(1", "🇳", "\u200d"],
)
def test_time_is_linear(fragment):
    assert run_with_timeout(tokenize, fragment * 200_000 + " end")[-1] == POST_END
