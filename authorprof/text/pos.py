"""NLTK's averaged perceptron POS tagger, applied with numpy to a whole batch of posts."""

from collections.abc import Callable, Mapping, Sequence
from functools import cache, partial, reduce
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from authorprof._utils.arrays import Hashes, IntArray, NamedArrays, compute_row_indices
from authorprof.text.characters import DIGIT
from authorprof.text.hashing import HASH_BASE, HashIndex, RollingHash, hash_pairs, hash_strings
from authorprof.text.tokens import Tokens

WEIGHT_SCALE = 1000
"""NLTK rounds its weights to thousandths, so they are stored and added as exact integers."""

_WINDOW_TOKENS = 1 << 16  # tokens that are tagged at once, which bounds the memory
_ITERATION_OVERHEAD = 100  # the fixed cost of one decoding iteration, in tokens
# NLTK's padding: the context beyond the ends of a post, and the two tags before its start.
_START_PADDING, _END_PADDING = ("-START-", "-START2-"), ("-END-", "-END2-")

TagPredictor = Callable[[IntArray, IntArray, IntArray], IntArray]
"""Maps token indices, each one's previous tag and the tag before that, to the best tags."""


class TaggerWeights(NamedTuple):
    """The parameters of NLTK's `PerceptronTagger`. The weights are a CSR matrix."""

    tag_names: NDArray[np.str_]
    """(n_tags,) in descending order, so that `argmax` breaks ties as NLTK does."""
    feature_hashes: Hashes
    """(n_features,) sorted hashes of NLTK's feature strings."""
    indptr: IntArray
    """(n_features + 1,)."""
    tag_indices: IntArray
    """(n_weights,)."""
    weights: IntArray
    """(n_weights,) in units of 1 / `WEIGHT_SCALE`."""
    word_hashes: Hashes
    """(n_words,) sorted hashes of the words that always get the same tag."""
    word_tags: IntArray
    """(n_words,)."""

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        return cls(
            tag_names=arrays["tagger.tags"],
            feature_hashes=arrays["tagger.features"],
            indptr=arrays["tagger.bounds"],
            tag_indices=arrays["tagger.columns"],
            weights=arrays["tagger.weights"],
            word_hashes=arrays["tagger.words"],
            word_tags=arrays["tagger.word_tags"],
        )

    def to_arrays(self) -> NamedArrays:
        return {
            "tagger.tags": self.tag_names,
            "tagger.features": self.feature_hashes,
            "tagger.bounds": self.indptr,
            "tagger.columns": self.tag_indices,
            "tagger.weights": self.weights,
            "tagger.words": self.word_hashes,
            "tagger.word_tags": self.word_tags,
        }


class _StaticFeatures(NamedTuple):
    """The features of the ambiguous tokens that do not depend on any tag."""

    word_hashes: Hashes
    """(n_tokens,) hashes of the normalized words."""
    feature_ids: IntArray
    """(n_templates, n_tokens), in the order in which NLTK adds them."""
    scores: IntArray
    """(n_tokens, n_tags) sums of the features' weights."""

    def compute_cache_keys(self) -> Hashes:
        """Return a hash per token, which is equal for tokens with the same features."""
        return reduce(hash_pairs, self.feature_ids.view(np.uint64), self.word_hashes)


class Tagger:
    """Gives the same tags as NLTK does for each post's tokens, with straight apostrophes."""

    def __init__(self, parameters: TaggerWeights) -> None:
        self.parameters = parameters
        self.tag_names: list[str] = parameters.tag_names.tolist()
        self._word_index = HashIndex(parameters.word_hashes)
        self._word_tags = np.append(parameters.word_tags.astype(np.intp), -1)
        self._feature_index = HashIndex(parameters.feature_hashes)
        # (n_features + 1, n_tags). The last row, of zeros, is for unknown features.
        self._weights = np.zeros((self._feature_index.size + 1, len(self.tag_names)), np.int32)
        rows = compute_row_indices(parameters.indptr)
        self._weights[rows, parameters.tag_indices] = parameters.weights

        states = [*self.tag_names, *_START_PADDING]
        self._tag_word_hasher = _PrefixHasher([f"i-1 tag+i word {tag} " for tag in states])
        history_features = [
            feature
            for last in states
            for earlier in states
            for feature in (
                f"i-1 tag {last}",
                f"i-2 tag {earlier}",
                f"i tag+i-2 tag {last} {earlier}",
            )
        ]
        history_ids = self._feature_index.find(hash_strings(history_features))
        # (3, previous tag, the tag before it): the features that depend on those two tags alone.
        self._history_ids = history_ids.reshape(len(states), len(states), 3).transpose(2, 0, 1)
        self._history_scores = self._weights[self._history_ids].sum(axis=0, dtype=np.int32)

    def tag_tokens(self, tokens: Tokens) -> IntArray:
        """Return each token's index in `tag_names`. The end of a post gets `len(tag_names)`."""
        is_apostrophe = tokens.folded_code_points == ord("'")
        hash_cased_spans = RollingHash(
            np.where(is_apostrophe, tokens.folded_code_points, tokens.code_points)
        )
        tags = np.zeros(len(tokens.starts), np.intp)
        for start in range(0, len(tags), _WINDOW_TOKENS):
            stop = start + _WINDOW_TOKENS
            # The context is two tokens on each side. Those on the left already have their tags.
            window = slice(max(start - 2, 0), stop + 2)
            window_tags = self._tag_window(
                tokens, hash_cased_spans, window, tags[window.start : start]
            )
            tags[start:stop] = window_tags[start - window.start : stop - window.start]
        return tags

    def _tag_window(
        self, tokens: Tokens, hash_cased_spans: RollingHash, window: slice, left_tags: IntArray
    ) -> IntArray:
        """Tag `tokens[window]`, whose first tokens have the `left_tags`."""
        starts, ends = tokens.starts[window], tokens.ends[window]
        is_post_end = tokens.is_post_end[window]
        # The tokens get positions in an array that has two padding positions around every post.
        positions = np.arange(len(starts)) + 2 + 3 * (np.cumsum(is_post_end) - is_post_end)
        post_ends = positions[is_post_end]
        post_starts = np.append(2, post_ends + 4)
        padded_length = positions[-1] + 4

        known_tags = self._word_tags[self._word_index.find(hash_cased_spans(starts, ends))]
        known_tags[is_post_end] = len(self.tag_names)
        known_tags[: len(left_tags)] = left_tags
        tags = np.zeros(padded_length, np.intp)
        tags[positions] = known_tags
        tags[post_starts - 1], tags[post_starts - 2] = len(self.tag_names), len(self.tag_names) + 1

        context = np.zeros((2, padded_length), np.uint64)
        context[:, positions] = _hash_normalized_words(tokens, window)
        padding = (post_starts - 2, post_starts - 1, post_ends, post_ends + 1)
        for padding_positions, word in zip(padding, _START_PADDING + _END_PADDING, strict=True):
            context[:, padding_positions] = _hash_word_and_suffix(word)

        ambiguous = np.flatnonzero(known_tags < 0)
        starts, ends, open_positions = starts[ambiguous], ends[ambiguous], positions[ambiguous]
        features = self._extract_static_features(
            context,
            open_positions,
            cased_suffixes=hash_cased_spans(np.maximum(starts, ends - 3), ends),
            cased_initials=hash_cased_spans(starts, starts + 1),
        )
        tags[open_positions] = features.scores.argmax(axis=1)
        predict_tags = partial(self._predict_tags, features)
        decode_tags(tags, open_positions, predict_tags, features.compute_cache_keys)
        return tags[positions]

    def _extract_static_features(
        self, context: Hashes, positions: IntArray, cased_suffixes: Hashes, cased_initials: Hashes
    ) -> _StaticFeatures:
        """`context` has shape (2, n_positions): the hashes of each word and of its suffix."""
        words, suffixes = context
        values_by_template = {
            "bias": np.zeros(len(positions), np.uint64),
            "i suffix ": cased_suffixes,
            "i pref1 ": cased_initials,
            "i word ": words[positions],
            "i-1 word ": words[positions - 1],
            "i-1 suffix ": suffixes[positions - 1],
            "i-2 word ": words[positions - 2],
            "i+1 word ": words[positions + 1],
            "i+1 suffix ": suffixes[positions + 1],
            "i+2 word ": words[positions + 2],
        }
        feature_ids = np.array(
            [
                self._feature_index.find(_get_template_hasher(template).add_prefix(0, values))
                for template, values in values_by_template.items()
            ]
        )
        scores = np.zeros((len(positions), len(self.tag_names)), np.int32)
        for template_ids in feature_ids:
            scores += self._weights.take(template_ids, axis=0)
        return _StaticFeatures(words[positions], feature_ids, scores)

    def _predict_tags(
        self,
        features: _StaticFeatures,
        token_indices: IntArray,
        last_tags: IntArray,
        earlier_tags: IntArray,
    ) -> IntArray:
        tag_word_hashes = self._tag_word_hasher.add_prefix(
            last_tags, features.word_hashes[token_indices]
        )
        tag_word_ids = self._feature_index.find(tag_word_hashes)
        scores = features.scores.take(token_indices, axis=0)
        scores += self._history_scores[last_tags, earlier_tags]
        scores += self._weights.take(tag_word_ids, axis=0)
        best_tags: IntArray = scores.argmax(axis=1)
        if len(tied := _find_tied_rows(scores, best_tags)):
            # In NLTK, rounding errors decide a tie, so add the weights as floats and in its order.
            static_ids = features.feature_ids[:, token_indices[tied]]
            ordered_ids = [
                *static_ids[:3],
                *self._history_ids[:, last_tags[tied], earlier_tags[tied]],
                static_ids[3],
                tag_word_ids[tied],
                *static_ids[4:],
            ]
            float_scores = sum(self._weights[ids] / WEIGHT_SCALE for ids in ordered_ids)
            best_tags[tied] = np.argmax(float_scores, axis=1)
        return best_tags


def decode_tags(
    tags: IntArray,
    positions: IntArray,
    predict_tags: TagPredictor,
    compute_cache_keys: Callable[[], Hashes],
) -> None:
    """Replace the initial guesses in `tags[positions]` with those of greedy left-to-right decoding.

    This is a fixed-point iteration: all tags are predicted at once, and the two after each changed
    tag are predicted again. Ordinary text converges in a few iterations, but `that that that…`
    needs one per token. When a linear budget runs out, the rest is decoded sequentially.

    Args:
        tags: Shape (n_positions,), with two padding positions at each end. Changed in place.
        positions: Shape (n_tokens,), ascending: where the tokens to be tagged are in `tags`.
        predict_tags: Takes indices into `positions`.
        compute_cache_keys: Returns a key per token, equal where `predict_tags` behaves the same.
    """
    token_by_position = np.full(len(tags), -1)
    token_by_position[positions] = pending = np.arange(len(positions))
    budget = 4 * len(positions) + 20 * _ITERATION_OVERHEAD
    while len(pending) and budget > 0:
        budget -= len(pending) + _ITERATION_OVERHEAD
        current = positions[pending]
        best_tags = predict_tags(pending, tags[current - 1], tags[current - 2])
        changed = current[best_tags != tags[current]]
        tags[current] = best_tags
        pending = np.unique(token_by_position[np.append(changed + 1, changed + 2)])
        pending = pending[pending >= 0]
    if len(pending):
        stale_positions = set(positions[pending].tolist())
        tags[:] = _decode_sequentially(
            tags.tolist(), positions, stale_positions, predict_tags, compute_cache_keys()
        )


def _decode_sequentially(
    tags: list[int],
    positions: IntArray,
    stale_positions: set[int],
    predict_tags: TagPredictor,
    cache_keys: Hashes,
) -> list[int]:
    tag_by_state: dict[tuple[int, int, int], int] = {}
    for token, (position, key) in enumerate(
        zip(positions.tolist(), cache_keys.tolist(), strict=True)
    ):
        if position not in stale_positions:
            continue
        last_tag, earlier_tag = tags[position - 1], tags[position - 2]
        state = key, last_tag, earlier_tag
        if state not in tag_by_state:
            tag_by_state[state] = predict_tags(
                *np.array([[token], [last_tag], [earlier_tag]])
            ).item()
        if tag_by_state[state] != tags[position]:
            tags[position] = tag_by_state[state]
            stale_positions.update((position + 1, position + 2))
    return tags


class _PrefixHasher:
    """Computes the hash of a prefix followed by a string from the hash of that string."""

    def __init__(self, prefixes: Sequence[str]) -> None:
        self._hashes = hash_strings(prefixes)
        self._shifts = np.array([pow(HASH_BASE, len(text), 2**64) for text in prefixes], np.uint64)

    def add_prefix(self, prefix_indices: IntArray | int, hashes: Hashes) -> Hashes:
        prefixed: Hashes = self._hashes[prefix_indices] + self._shifts[prefix_indices] * hashes
        return prefixed


@cache
def _get_template_hasher(template: str) -> _PrefixHasher:
    return _PrefixHasher([template])


def _hash_word_and_suffix(word: str) -> Hashes:
    """Return shape (2, 1): the hashes of `word` and of its last three characters."""
    return hash_strings([word, word[-3:]])[:, None]


def _hash_normalized_words(tokens: Tokens, window: slice) -> Hashes:
    """Return shape (2, n_tokens): the hashes of NLTK's normalized words and of their suffixes."""
    starts, ends = tokens.starts[window], tokens.ends[window]
    suffixes = tokens.hash_spans(np.maximum(starts, ends - 3), ends)
    hashes = np.array([tokens.hashes[window], suffixes])

    numbers = np.flatnonzero(tokens.character_classes[starts] == DIGIT)
    candidate_years = numbers[ends[numbers] - starts[numbers] == 4]
    is_digit = tokens.character_classes[starts[candidate_years, None] + np.arange(4)] == DIGIT
    hyphens = starts[0] + np.flatnonzero(tokens.code_points[starts[0] : ends[-1]] == ord("-"))
    hyphenated = np.searchsorted(starts, hyphens, "right") - 1
    hyphenated = hyphenated[tokens.code_points[starts[hyphenated]] != ord("-")]

    hashes[:, numbers] = _hash_word_and_suffix("!DIGITS")
    hashes[:, candidate_years[is_digit.all(axis=1)]] = _hash_word_and_suffix("!YEAR")
    hashes[:, hyphenated] = _hash_word_and_suffix("!HYPHEN")
    return hashes


def _find_tied_rows(scores: IntArray, best_columns: IntArray) -> IntArray:
    """Return the indices of the rows whose maximum occurs in more than one column."""
    is_maximum = scores == np.take_along_axis(scores, best_columns[:, None], axis=1)
    is_maximum[np.arange(len(best_columns)), best_columns] = False
    return np.unique(np.flatnonzero(is_maximum) // scores.shape[1])
