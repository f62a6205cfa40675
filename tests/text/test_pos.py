"""The vectorized POS tagger against NLTK's, and its decoding against a left-to-right loop."""

from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from authorprof import read_pan
from authorprof.methods.de_svm.train import export_tagger, load_nltk_tagger
from authorprof.text.normalization import POST_END
from authorprof.text.pos import Tagger, TaggerWeights, decode_tags
from authorprof.text.tokens import Tokens
from tests.files import EXAMPLES
from tests.text.helpers import normalize_posts
from tests.timeouts import run_with_timeout

WORDS = "I can't it’s the Light runs that well 1999 42 3.5 - -- :-) 😍 Zorbing were left x . ,"


@cache
def load_taggers():
    nltk_tagger = load_nltk_tagger()
    return Tagger(TaggerWeights.from_arrays(export_tagger(nltk_tagger).to_arrays())), nltk_tagger


def assert_tags_equal_nltks(posts):
    tagger, nltk_tagger = load_taggers()
    tokens = Tokens([normalize_posts(posts)])
    words = [tokens.text[start:end] for start, end in zip(tokens.starts, tokens.ends, strict=True)]
    lines = " ".join(words).replace("’", "'").split(POST_END)
    expected = [tag for line in lines for _, tag in nltk_tagger.tag(line.split())]
    assert [
        tagger.tag_names[tag] for tag in tagger.tag_tokens(tokens)[~tokens.is_post_end]
    ] == expected


def test_tags_equal_nltks_on_the_examples():
    for author in read_pan(EXAMPLES / "pan17").authors:
        assert_tags_equal_nltks(author.posts)


@given(st.lists(st.lists(st.sampled_from(WORDS.split())).map(" ".join) | st.text(), max_size=4))
def test_tags_equal_nltks_on_any_posts(posts):
    assert_tags_equal_nltks(posts)


@pytest.mark.parametrize("window_tokens", [1, 2, 7, 10_000])
def test_tags_equal_nltks_in_any_window_and_on_repeated_words(window_tokens, monkeypatch):
    monkeypatch.setattr("authorprof.text.pos._WINDOW_TOKENS", window_tokens)
    repeat_count = 150 if window_tokens > 100 else 5
    repetitions = [f"we {word * repeat_count}-- well" for word in ("that ", "go ", "fish ")]
    assert_tags_equal_nltks([WORDS, "x", *repetitions])


def count_tags(post):
    return len(load_taggers()[0].tag_tokens(Tokens([normalize_posts([post])])))


def test_one_repeated_word_is_tagged_in_linear_time():
    load_taggers()
    assert run_with_timeout(count_tags, "that " * 200_000) == 200_001


@pytest.mark.parametrize("seed", range(5))
@pytest.mark.parametrize("propagates_errors", [False, True])
def test_decoded_tags_equal_those_of_a_sequential_loop(seed, propagates_errors):
    rng = np.random.default_rng(seed)
    table = rng.integers(0, 3, (4, 3, 3))  # by word, previous tag and the tag before that
    if propagates_errors:  # a wrong guess then changes every later tag
        table = (table[:, :, :1] + np.arange(3)) % 3
    positions = 2 + np.flatnonzero(rng.random(600) < (1 if propagates_errors else 0.9))
    words, tags = rng.integers(0, 4, len(positions)), rng.integers(0, 3, 604)
    expected = tags.copy()
    for word, position in zip(words, positions, strict=True):
        expected[position] = table[word, expected[position - 1], expected[position - 2]]

    def predict_tags(token_indices, last_tags, earlier_tags):
        return table[words[token_indices], last_tags, earlier_tags]

    decode_tags(tags, positions, predict_tags, lambda: words)
    assert tags.tolist() == expected.tolist()
