"""Finds the phrases in which authors describe themselves, such as `estoy cansada` or `i'm 72`.

A candidate is a short run of tokens that begins with an opener such as `my` or `i'm`, or else the
first word of a clause, as in `cansada de esperar`. A model counts only the candidates that its
lexicon lists.
"""

from functools import cache
from typing import NamedTuple

import numpy as np

from authorprof._utils.arrays import Hashes, IntArray, concatenate_ranges
from authorprof.text.hashing import HashIndex, hash_pairs, hash_strings
from authorprof.text.tokens import Tokens

# Adding an opener or raising a limit changes no stored model's predictions. Removing one does.
_OPENERS_BY_MAX_TOKENS = {
    1: """
    grandchild grandchildren grandkids grandson grandsons granddaughter granddaughters
    """,
    2: """
    20 25 30 35 40 45 50 twenty thirty forty fifty
    muy super súper conmigo estaba estar sentirme quedarme ponerme volverme
    muito molto comigo
    كنت وكنت صرت بقيت لسه لسا توني ماني مني مو مب موب مانيش منيش راني والله أكون اكون ابقى
    مازلت لست تراني شكلي
    """,
    3: """
    our qué وانا وأنا واني لاني لأني انني أنني إنني كأني كاني
    my mi mis siento sentí quedé yo mio mia miei ero sarei sento me
    toy ando sigo fui estuve quedo pongo vuelvo tiene tienen tienes
    meu minha meus estou tô to fiquei fico sinto obrigada obrigado mijn m'n mn
    مش زوجي زوجتي خطيبي خطيبتي جوزي مراتي اني إني أني انا أنا عمري estoy
    """,
    5: "as tengo ho tenho soy sono sou ben",
    8: "i'm im am",
}
MAX_TOKENS_BY_OPENER = {
    opener: max_tokens
    for max_tokens, openers in _OPENERS_BY_MAX_TOKENS.items()
    for opener in openers.split()
}

CLAUSE_START = "^"
"""Marks a phrase that follows no word, but punctuation, a symbol or the start of its post."""

_CLAUSE_START_HASH = hash_strings([CLAUSE_START])
_MAX_WILDCARD_TOKENS = 3
_SUFFIX_LENGTH = 3
_MIN_WILDCARD_LENGTH = 5  # `estoy cada vez` must not match `estoy *ada`


class Spans(NamedTuple):
    """The hash, first character and end of each candidate. All have shape (n_candidates,)."""

    hashes: Hashes
    starts: IntArray
    ends: IntArray


def find_statement_spans(tokens: Tokens) -> Spans:
    """Return the candidates in text order. A run of tokens may end with the end of its post."""
    first_tokens, last_tokens = _find_opener_runs(tokens)
    blocks = (
        _hash_runs(tokens, first_tokens, last_tokens),
        _find_wildcard_spans(tokens, first_tokens, last_tokens),
        *_find_clause_start_spans(tokens, first_tokens, last_tokens),
    )
    spans = Spans._make(map(np.concatenate, zip(*blocks, strict=True)))
    order = spans.starts.argsort(kind="stable")  # a merge of sorted blocks, in linear time
    return Spans._make(array.take(order) for array in spans)


def hash_statements(phrases: list[str]) -> Hashes:
    """Return the hashes that `find_statement_spans` gives to `phrases`, which are in lower case.

    In `estoy *ada`, the wildcard `*` stands for the beginning of a word of five or more letters.
    In `^cansada`, `CLAUSE_START` stands for the start of a clause.
    """
    prefixes, wildcards, suffixes = (
        [phrase.removeprefix(CLAUSE_START).partition("*")[i] for phrase in phrases]
        for i in range(3)
    )
    hashes = hash_strings(prefixes)
    has_wildcard = np.array(wildcards, str) == "*"
    hashes = np.where(has_wildcard, hash_pairs(hashes, hash_strings(suffixes)), hashes)
    starts_clause = [phrase.startswith(CLAUSE_START) for phrase in phrases]
    return np.where(starts_clause, _hash_clause_starts(hashes), hashes)


def _hash_clause_starts(phrase_hashes: Hashes) -> Hashes:
    return hash_pairs(_CLAUSE_START_HASH, phrase_hashes)


def _find_opener_runs(tokens: Tokens) -> tuple[IntArray, IntArray]:
    """Return the first and last token of each run. An opener begins one run of each length."""
    opener_index, max_token_counts = _build_opener_index()
    openers, opener_ids = opener_index.find_members(tokens.hashes)
    post_ends = np.append(np.flatnonzero(tokens.is_post_end), len(tokens.hashes) - 1)
    remaining_counts = post_ends[np.searchsorted(post_ends, openers)] + 1 - openers
    run_counts = np.minimum(max_token_counts[opener_ids], remaining_counts)
    return openers.repeat(run_counts), concatenate_ranges(openers, run_counts)[0]


def _hash_runs(tokens: Tokens, first_tokens: IntArray, last_tokens: IntArray) -> Spans:
    starts, ends = tokens.starts.take(first_tokens), tokens.ends.take(last_tokens)
    return Spans(tokens.hash_spans(starts, ends), starts, ends)


def _find_wildcard_spans(tokens: Tokens, first_tokens: IntArray, last_tokens: IntArray) -> Spans:
    """Return the short runs that end in a long word, with a wildcard for all but its suffix."""
    distances = last_tokens - first_tokens
    has_wildcard = (distances > 0) & (distances < _MAX_WILDCARD_TOKENS)
    has_wildcard &= tokens.lengths.take(last_tokens) >= _MIN_WILDCARD_LENGTH
    words = last_tokens.compress(has_wildcard)
    starts, ends = tokens.starts.take(first_tokens.compress(has_wildcard)), tokens.ends.take(words)
    prefix_hashes = tokens.hash_spans(starts, tokens.starts.take(words))
    suffix_hashes = tokens.hash_spans(ends - _SUFFIX_LENGTH, ends)
    return Spans(hash_pairs(prefix_hashes, suffix_hashes), starts, ends)


def _find_clause_start_spans(
    tokens: Tokens, first_tokens: IntArray, last_tokens: IntArray
) -> list[Spans]:
    """Return the words that begin a clause, and then the runs of two tokens that do."""
    words = np.flatnonzero(tokens.is_word & ~tokens.follows_word)
    openers = first_tokens.compress(last_tokens - first_tokens == 1)
    openers = openers.compress(~tokens.follows_word.take(openers))
    blocks = (
        Spans(tokens.hashes.take(words), tokens.starts.take(words), tokens.ends.take(words)),
        _hash_runs(tokens, openers, openers + 1),
    )
    return [spans._replace(hashes=_hash_clause_starts(spans.hashes)) for spans in blocks]


@cache
def _build_opener_index() -> tuple[HashIndex, IntArray]:
    """Return an index of the openers, and the longest run of each, in the order of the index."""
    hashes = hash_strings(MAX_TOKENS_BY_OPENER)
    order = np.argsort(hashes)
    return HashIndex(hashes[order]), np.array(list(MAX_TOKENS_BY_OPENER.values()))[order]
