"""A social-media tokenizer that processes many authors at once, in linear time.

Every character except a space starts a token, unless a rule marks it as a continuation of the
preceding character. The end of a post is a token too.
"""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from itertools import product

import numpy as np

from authorprof._utils.arrays import BoolArray, IntArray, compute_lengths, compute_offsets
from authorprof.text.characters import (
    BREAK,
    DIGIT,
    FLAG,
    LETTER,
    MODIFIER,
    PUNCTUATION,
    SPACE,
    SYMBOL,
    ZERO_WIDTH_JOINER,
    CharacterClasses,
    classify_characters,
    from_code_points,
    to_code_points,
)
from authorprof.text.hashing import HashIndex, RollingHash, hash_strings

_FACES = ["".join(face) for face in product(":;=", ("", "-", "'"), ")(][dpos3/\\|*$")]
_EMOTICONS = [*_FACES, "<3", "</3", "^_^", "^.^", "^-^", "-_-", "-.-", ">_<", ">.<", "*-*", "*_*"]
_EMOTICON_INDEX = HashIndex(np.sort(hash_strings(_EMOTICONS)))
_STARTS_EMOTICON = np.zeros(128, bool)
_STARTS_EMOTICON[[ord(emoticon[0]) for emoticon in _EMOTICONS]] = True
_PADDING = "   "  # lets the rules index the neighbours of any character
_BATCH_CHARACTERS = 960_000  # amortizes numpy's overhead per call
_AUTHOR_OVERHEAD_CHARACTERS = 100  # bounds the number of empty texts in a batch


class Tokens:
    """The tokens of a batch of clean texts, one text per author.

    Attributes:
        text: The concatenated texts, padded with spaces.
        code_points, folded_code_points, character_classes: Shape (len(text),).
        hash_spans: Hashes spans of the folded text.
        starts, ends: Shape (n_tokens,). Each token's span in `text`.
        hashes: Shape (n_tokens,). The hash of each token's folded form.
        character_offsets: Shape (n_authors + 1,). Where each author's text starts in `text`.
        offsets: Shape (n_authors + 1,). Author i has tokens `offsets[i]:offsets[i + 1]`.
        token_counts: Shape (n_authors,).
    """

    def __init__(self, texts: Sequence[str]) -> None:
        self.text = "".join([_PADDING, *texts, _PADDING])
        self.code_points = to_code_points(self.text)
        self.character_classes, self.folded_code_points = classify_characters(self.code_points)
        self.hash_spans = RollingHash(self.folded_code_points)

        is_continuation = self._find_continuations()
        is_visible = self.character_classes != SPACE
        self.starts: IntArray = np.flatnonzero(is_visible & ~is_continuation)
        self.ends: IntArray = np.flatnonzero(is_visible[:-1] & ~is_continuation[1:]) + 1
        self.hashes = self.hash_spans(self.starts, self.ends)
        self.character_offsets = compute_offsets(list(map(len, texts))) + len(_PADDING)
        self.offsets: IntArray = np.searchsorted(self.starts, self.character_offsets)
        self.token_counts = compute_lengths(self.offsets)

    @cached_property
    def lengths(self) -> IntArray:
        """Shape (n_tokens,). The number of characters in each token."""
        return self.ends - self.starts

    @cached_property
    def is_post_end(self) -> BoolArray:
        """Shape (n_tokens,). Whether each token is the end of a post."""
        is_post_end: BoolArray = self._first_classes == BREAK
        return is_post_end

    @cached_property
    def is_word(self) -> BoolArray:
        """Shape (n_tokens,). Whether each token starts with a letter or a digit."""
        return self._first_classes >= DIGIT

    @cached_property
    def follows_word(self) -> BoolArray:
        """Shape (n_tokens,). Whether the preceding token is a word."""
        return np.append(False, self.is_word)[:-1]

    @cached_property
    def folded_text(self) -> str:
        """`text` in its folded form, with the same length."""
        return from_code_points(self.folded_code_points)

    @cached_property
    def _first_classes(self) -> CharacterClasses:
        return self.character_classes.take(self.starts)

    def _find_continuations(self) -> BoolArray:
        """Return whether each character continues the token of the preceding character."""
        is_alphanumeric = self.character_classes >= DIGIT
        is_continuation = np.zeros(len(self.text), bool)
        np.logical_and(is_alphanumeric[1:], is_alphanumeric[:-1], out=is_continuation[1:])
        punctuation = np.flatnonzero(self.character_classes == PUNCTUATION)
        self._mark_punctuation(is_continuation, punctuation)
        self._mark_emoticons(is_continuation, punctuation)
        self._mark_emoji(is_continuation)
        return is_continuation

    def _mark_punctuation(self, is_continuation: BoolArray, positions: IntArray) -> None:
        """Join repeated marks (`!!!`), hashtags, contractions and numbers (`10:30`)."""
        code_points, classes = self.folded_code_points, self.character_classes
        marks = code_points.take(positions)
        before, after = classes.take(positions - 1), classes.take(positions + 1)
        is_continuation[positions[marks == code_points.take(positions - 1)]] = True
        is_continuation[positions[(marks == ord("#")) & (after >= DIGIT)] + 1] = True
        in_contraction = (marks == ord("'")) & (before >= DIGIT) & (after == LETTER)
        is_separator = (marks == ord(".")) | (marks == ord(",")) | (marks == ord(":"))
        in_number = is_separator & (before == DIGIT) & (after == DIGIT)
        inner_positions = positions[in_contraction | in_number]
        is_continuation[inner_positions] = is_continuation[inner_positions + 1] = True

    def _mark_emoticons(self, is_continuation: BoolArray, positions: IntArray) -> None:
        """Join the emoticons that start at `positions`, unless they run into a word (`<30`)."""
        classes = self.character_classes
        marks = self.folded_code_points.take(positions)
        starts = positions[_STARTS_EMOTICON.take(marks, mode="clip")]
        for length in (2, 3):
            ends = starts + length
            is_emoticon = _EMOTICON_INDEX.find(self.hash_spans(starts, ends)) < _EMOTICON_INDEX.size
            ends_in_word = (classes[ends - 1] >= DIGIT) & (classes[ends] >= DIGIT)
            is_continuation[starts[is_emoticon & ~ends_in_word, None] + np.arange(1, length)] = True

    def _mark_emoji(self, is_continuation: BoolArray) -> None:
        """Join emoji with their modifiers, zero-width-joiner sequences, and flags."""
        classes = self.character_classes
        modifiers = np.flatnonzero(classes == MODIFIER)
        is_continuation[modifiers[classes[modifiers - 1] > BREAK]] = True
        after_joiner = modifiers[self.code_points[modifiers] == ord(ZERO_WIDTH_JOINER)] + 1
        is_continuation[after_joiner[classes[after_joiner] == SYMBOL]] = True

        # A flag is two regional indicators, so a run of them is split into pairs.
        indicators = np.flatnonzero(classes == FLAG)
        run_starts = np.maximum.accumulate(np.where(classes[indicators - 1] == FLAG, 0, indicators))
        is_continuation[indicators[(indicators - run_starts) % 2 == 1]] = True


def iter_text_batches(texts: Iterable[str]) -> Iterator[list[str]]:
    """Yield `texts` in order, in batches of the size that is fastest to tokenize."""
    batch, character_count = [], 0
    for text in texts:
        batch.append(text)
        character_count += len(text) + _AUTHOR_OVERHEAD_CHARACTERS
        if character_count >= _BATCH_CHARACTERS:
            yield batch
            batch, character_count = [], 0
    if batch:
        yield batch
