"""The feature types that the ensemble counts. No feature extends beyond its post."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from authorprof._utils.arrays import Hashes, IntArray, choose_integers, concatenate_ranges
from authorprof.text.characters import CharacterTable
from authorprof.text.hashing import hash_columns, hash_pairs
from authorprof.text.normalization import POST_END
from authorprof.text.statements import find_statement_spans
from authorprof.text.tokens import Tokens

_MIN_ABBREVIATED_LENGTH = 4
_MIN_NGRAM_WORD_LENGTH = 6
_NGRAM_LENGTH = 4
_SUFFIX_LENGTH = 3
_LONG_TOKEN_FLAG = 1 << 21  # above any code point
_LOWER_CASE_WORD = _LONG_TOKEN_FLAG | ord("a")


class Features(NamedTuple):
    """The occurrences of one feature type in a batch of texts, in text order.

    Attributes:
        hashes: (n_occurrences,) the hash of each occurrence.
        starts: (n_occurrences,) its first character in `Tokens.text`.
        ends: (n_occurrences,) the index after its last character.
        offsets: (n_texts + 1,). Text i has the occurrences `offsets[i]:offsets[i + 1]`.
    """

    hashes: Hashes
    starts: IntArray
    ends: IntArray
    offsets: IntArray


def extract_words(tokens: Tokens) -> Features:
    """Return every token, in lower case."""
    return Features(tokens.hashes, tokens.starts, tokens.ends, tokens.offsets)


def extract_word_bigrams(tokens: Tokens) -> Features:
    """Return word bigrams, with a second word of four or more letters cut to its last letter.

    `estoy cansada` and `estoy harta` are therefore one feature, which shows grammatical gender.
    """
    is_abbreviated = tokens.lengths >= _MIN_ABBREVIATED_LENGTH
    last_letters = tokens.folded_code_points.take(tokens.ends - 1)
    second_hashes = choose_integers(is_abbreviated, last_letters, tokens.hashes)
    # Every text ends with POST_END, so that is the token before each author's first one.
    hashes = hash_pairs(np.roll(tokens.hashes, 1), second_hashes)
    starts = np.append(tokens.starts[:1], tokens.starts[:-1])
    return Features(hashes, starts, tokens.ends, tokens.offsets)


def extract_char_ngrams(tokens: Tokens) -> Features:
    """Return the character 4-grams inside long words, which cover rare words and hashtags."""
    long_tokens = np.flatnonzero(tokens.lengths >= _MIN_NGRAM_WORD_LENGTH)
    ngram_counts = tokens.lengths.take(long_tokens) - (_NGRAM_LENGTH - 1)
    starts, ngram_offsets = concatenate_ranges(tokens.starts.take(long_tokens), ngram_counts)
    ends = starts + _NGRAM_LENGTH
    offsets = ngram_offsets.take(np.searchsorted(long_tokens, tokens.offsets))
    return Features(tokens.hash_spans(starts, ends), starts, ends, offsets)


def extract_boundary_trigrams(tokens: Tokens) -> Features:
    """Return the three characters around each token's first one, as typed: case and spacing."""
    starts, code_points = tokens.starts.compress(~tokens.is_post_end), tokens.code_points
    preceding = code_points.take(starts - 1)
    preceding[:1] = ord(POST_END)  # as for every later text of the batch
    hashes = hash_columns([preceding, code_points.take(starts), code_points.take(starts + 1)])
    offsets = np.searchsorted(starts, tokens.character_offsets)
    return Features(hashes, starts - 1, starts + 2, offsets)


def extract_suffixes(tokens: Tokens) -> Features:
    """Return the last three characters of each token, which hold its inflection."""
    starts = np.maximum(tokens.starts, tokens.ends - _SUFFIX_LENGTH)
    return Features(tokens.hash_spans(starts, tokens.ends), starts, tokens.ends, tokens.offsets)


def extract_shape_bigrams(tokens: Tokens) -> Features:
    """Return the shapes of adjacent tokens, with their spacing, as in `i ,` or `. Word`.

    A token of one character is its own shape, and `_compute_shape` gives that of a longer one. A
    lower-case word after a word or a number is omitted: most tokens are, and they show no style.
    """
    first_characters = tokens.code_points.take(tokens.starts)
    long_shapes = _LONG_TOKEN_SHAPES.look_up(first_characters)
    shapes = choose_integers(tokens.lengths > 1, long_shapes, first_characters)
    seconds = np.flatnonzero(~tokens.follows_word | (shapes != _LOWER_CASE_WORD))
    firsts = seconds - 1  # -1 is the POST_END that ends the batch
    is_spaced = tokens.ends.take(firsts) < tokens.starts.take(seconds)
    hashes = hash_columns([shapes.take(firsts), shapes.take(seconds), is_spaced.astype(np.uint32)])
    starts = tokens.starts.take(firsts.clip(0))
    return Features(hashes, starts, tokens.ends.take(seconds), seconds.searchsorted(tokens.offsets))


def _compute_shape(first_character: str) -> int:
    """Return the shape of a token of two or more characters: a word's case, a number or a mark."""
    if first_character.isalpha():
        first_character = "A" if first_character.isupper() else "a"
    return _LONG_TOKEN_FLAG | ord("0" if first_character.isdigit() else first_character)


_LONG_TOKEN_SHAPES = CharacterTable(_compute_shape, np.uint32)


def extract_statements(tokens: Tokens) -> Features:
    """Return the candidate phrases for a lexicon: see `authorprof.text.statements`."""
    hashes, starts, ends = find_statement_spans(tokens)
    return Features(hashes, starts, ends, np.searchsorted(starts, tokens.character_offsets))


FeatureExtractor = Callable[[Tokens], Features]

FEATURE_EXTRACTORS: dict[str, FeatureExtractor] = {
    "word": extract_words,
    "pair": extract_word_bigrams,
    "piece": extract_char_ngrams,
    "opening": extract_boundary_trigrams,
    "ending": extract_suffixes,
    "shape": extract_shape_bigrams,
    "statement": extract_statements,
}
"""The extractors by the name of their feature type, as manifests and explanations give it."""

LEXICON_FEATURE_TYPES = ("statement",)
"""The feature types whose vocabulary comes from a lexicon alone, and never from a corpus."""
