"""Converts each author's posts to one clean text, which every method reads.

A clean text has one line for each distinct post. docs/text.md describes the steps.

Most posts need none of the steps, and calling each step on each post would cost several times as
much as the prediction. A step therefore declares triggers, which one vectorized scan finds, and
runs only on the posts that contain one.
"""

import re
import string
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from itertools import chain, pairwise
from typing import NamedTuple
from unicodedata import category, is_normalized, normalize

import numpy as np
from numpy.typing import NDArray

from authorprof._utils.arrays import BoolArray, IntArray, compute_offsets
from authorprof.text import escapes, markup, masks, platforms, quotations
from authorprof.text.characters import CharacterTable, to_code_points

POST_END = "\n"
"""Terminates every post of a clean text."""


class TextSettings(NamedTuple):
    """How a model's text is normalized. The field names are keys of the manifest.

    Each default is the behaviour of the models that were stored before the setting existed.
    """

    plain_letters: bool = False
    """Full-width, bold and other styled characters become the plain ones."""
    pan_masks: bool = False
    """`#URL#` is a link, `#USER#` a handle and `#HASHTAG#` a `#`."""
    word_masks: bool = False
    """The word `URL` is a link, and `NEWLINE` a line break."""
    keep_quotes: bool = True
    """Reposts, quotations and signatures count as the author's text."""
    plain_markup: bool = False
    """Markdown, BBCode and Slack's markup become plain text, and `@name.host.tld` a handle."""
    digit_masks: bool = False
    """Phone numbers and other long runs of digits are masked."""


DEFAULT_TEXT_SETTINGS = TextSettings(
    plain_letters=True,
    pan_masks=True,
    word_masks=True,
    keep_quotes=False,
    plain_markup=True,
    digit_masks=True,
)
"""The text settings that new models are trained with."""


class NormalizedBatch(NamedTuple):
    """The result of normalizing a batch of authors."""

    texts: list[str]
    """Each author's clean text."""
    post_counts: IntArray
    """Shape (n_authors,). The number of posts with text of the author's own, repeats included."""
    has_words: BoolArray
    """Shape (n_authors,). Whether the clean text has a letter or an emoji."""
    removed_counts: Counter[str]
    """The number of posts that had a "repost", "quotation", "signature" or "notice" removed."""


_CHUNK_CHARACTERS = 500_000  # keeps a chunk in the processor's cache

# `re` compiles these patterns on first use, as most inputs do not need them.
# Control and direction characters, but not the joiners, which emoji and Persian need.
_INVISIBLE = (
    "[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u061c\u200b\u200e\u200f\u202a-\u202e"
    "\u2060-\u2069\ufeff\ufffe\uffff]"
)
# Full-width forms, ligatures, Arabic positional forms and mathematical alphabets. NFKC is not
# applied to all text, as it turns ´ and ¯ into a space and a mark, and joins ™ to its word.
_STYLED = (
    "[\uff01-\uff5e\ufb00-\ufb06\ufb50-\ufbff\ufdf2\ufe80-\ufefc\U0001d400-\U0001d7ff"
    "ℂℊ-ℎℐ-ℓℕℙ-ℝℤℨℬℭℯ-ℱℳℴ]"
)
_FULL_WIDTH_LETTER = "[Ａ-Ｚａ-ｚ]"
_EAST_ASIAN = "[\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af]"
_FULL_WIDTH_TO_ASCII = {code_point: code_point - 0xFEE0 for code_point in range(0xFF01, 0xFF5F)}
# NFC takes quadratic time in a run of combining marks, so it is applied to short segments. They
# end before a space or a letter if possible, where a split does not change the result.
_SEGMENT = r"(?s).{1,200}(?= |\Z)|.{1,200}(?=\w)|.{1,200}"
_NEWLINE_WORD = r"NEWLINE(?<!\wNEWLINE)\b"  # a leading `\b` would slow the search
_LETTER_OR_EMOJI = re.compile(r"[^\W\d_]|[\u2600-\u27bf\u2b50\U0001f000-\U0001faff]")


type CharacterSet = str | Callable[[str], bool]
"""The characters themselves, or a predicate."""


# The offsets from a trigger's character that it may constrain, in the order of the tests.
_OFFSETS = (0, 1, -1, -2, -3, -4, -5, -6)


class Triggers:
    """A registry of up to 63 triggers. Each is a character in a context, and has one bit.

    The context has `POST_END` before and after a post.
    """

    def __init__(self) -> None:
        self._trigger_count = 0
        # By offset: the bit of each trigger that constrains it, and the characters that it allows.
        self._constraints: dict[int, dict[int, CharacterSet]] = {offset: {} for offset in _OFFSETS}
        self._tables = {
            offset: CharacterTable(partial(self._compute_bits, offset), np.uint64)
            for offset in _OFFSETS
        }
        self._is_candidate = CharacterTable(lambda c: self._compute_bits(0, c) != 0, np.uint8)

    def add(
        self,
        character: CharacterSet,
        before: Sequence[CharacterSet] = (),
        after: CharacterSet | None = None,
    ) -> int:
        """Register a trigger and return its bit. This must precede the first scan.

        Args:
            character: The trigger's character. The scan is fast if it is rare in text.
            before: Up to six characters that precede it, in reading order.
            after: The character that follows it.
        """
        context = [*before, character] if after is None else [*before, character, after]
        bit = 1 << self._trigger_count
        self._trigger_count += 1
        for offset, characters in enumerate(context, -len(before)):
            self._constraints[offset][bit] = characters
        return bit

    def scan(self, posts: Sequence[str]) -> NDArray[np.uint64]:
        """Return the bits of the triggers that each post contains."""
        code_points = to_code_points(POST_END.join([*posts, ""]))
        ends = compute_offsets(np.fromiter(map(len, posts), np.int64, len(posts)) + 1)[1:] - 1
        is_candidate = self._is_candidate.look_up(code_points).view(bool)
        is_candidate[ends] = False
        positions = np.flatnonzero(is_candidate)
        bits = ~np.zeros(len(positions), np.uint64)
        for offset, table in self._tables.items():
            bits &= table.look_up(code_points.take(positions + offset, mode="wrap"))
            matches = np.flatnonzero(bits != 0)
            positions, bits = positions.take(matches), bits.take(matches)
        post_bits = np.zeros(len(posts), np.uint64)
        np.bitwise_or.at(post_bits, ends.searchsorted(positions), bits)
        return post_bits

    def _compute_bits(self, offset: int, character: str) -> int:
        """Return the bits of the triggers that allow `character` at `offset`."""
        bits = (1 << self._trigger_count) - 1
        for bit, allowed in self._constraints[offset].items():
            if not (character in allowed if isinstance(allowed, str) else allowed(character)):
                bits -= bit
        return bits


class ScannedPosts:
    """A list of posts, with the triggers that each contains."""

    def __init__(self, posts: Sequence[str], triggers: Triggers) -> None:
        self.posts = list(posts)
        self._triggers = triggers
        self._bits = triggers.scan(posts)

    def find(self, trigger_bits: int) -> list[int]:
        """Return the indices of the posts that contain any of the triggers."""
        indices: list[int] = np.flatnonzero(self._bits & trigger_bits).tolist()
        return indices

    def apply(self, step: Callable[[str], str], trigger_bits: int) -> list[int]:
        """Call `apply_at` for the posts that contain any of the triggers."""
        return self.apply_at(step, self.find(trigger_bits))

    def apply_without_scan(self, step: Callable[[str], str], trigger_bits: int) -> None:
        """Like `apply`, for a step that creates no trigger of a later step."""
        for index in self.find(trigger_bits):
            self.posts[index] = step(self.posts[index])

    def apply_at(self, step: Callable[[str], str], indices: Iterable[int]) -> list[int]:
        """Apply `step` to the posts at `indices`. Rescan and return the changed indices."""
        posts = self.posts
        changes = {index: post for index in indices if (post := step(posts[index])) != posts[index]}
        for index, post in changes.items():
            posts[index] = post
        if changes:
            self._bits[list(changes)] = self._triggers.scan(list(changes.values()))
        return list(changes)


def _is_invisible_or_surrogate(character: str) -> bool:
    return not character.isprintable() and not character.isspace() and character != "\u200d"


def _can_denormalize(character: str) -> bool:
    """Whether `character` can make a text differ from its NFKC form, in a way that matters."""
    is_combining = category(character)[0] == "M" or "\u1161" <= character <= "\u11c2"
    return character not in "…\ufe0f" and (is_combining or not is_normalized("NFKC", character))


def _is_number_character(character: str) -> bool:
    return character.isdecimal() or character.isspace() or character in "./-()"


_TRIGGERS = Triggers()
_REPOST_MARK = _TRIGGERS.add(quotations.REPOST_MARK)
_LEFT_ANGLE = _TRIGGERS.add("<")
_LINE_BREAK = _TRIGGERS.add("\n")
_HTML = _LEFT_ANGLE | _TRIGGERS.add("&")
_ESCAPE = (
    _TRIGGERS.add("<\\")
    | _TRIGGERS.add("_", after="x")
    | _TRIGGERS.add("'\"", before=[POST_END, "bu"])
)
_MOJIBAKE = (
    _TRIGGERS.add(escapes.MOJIBAKE_CONTINUATIONS, before=[lambda lead: "Â" <= lead <= "ð"])
    | _TRIGGERS.add("ÂÃ‚ÿ", after=" Äß")
    | _TRIGGERS.add("√")
)
_INVISIBLE_CHARACTER = _TRIGGERS.add(_is_invisible_or_surrogate)
_DENORMALIZED = _TRIGGERS.add(_can_denormalize)
_REPOST = (
    _TRIGGERS.add("T", before=["RM"], after=' :@#"“')
    | _TRIGGERS.add("@#", before=["Rr", "t", " "])
    | _TRIGGERS.add('"“', after="@#")
)
_QUOTATION = _LINE_BREAK | _TRIGGERS.add("[>") | _TRIGGERS.add("-", after="-")
_LIGHTWEIGHT_MARKUP = (
    _TRIGGERS.add("<[\\*`~")
    | _TRIGGERS.add("_", before=[lambda character: not character.isalnum() and character != "@"])
    | _TRIGGERS.add(">|-=", after="!|-=")
    | _TRIGGERS.add("\n", after=" \t+-")
    | _TRIGGERS.add("#", after=" ")
    | _TRIGGERS.add(
        ":",
        before=[lambda character: not character.isalnum()],
        after=string.ascii_lowercase + "+-1",
    )
)
_LINK_OR_NEWLINE_WORD = _TRIGGERS.add("L", before=["EUr", "WRl"])  # NEWLINE, URL and urlLink
_PAN_MASK = _TRIGGERS.add("#", before=["LRG"])
_IRREGULAR_WHITESPACE = _TRIGGERS.add(lambda character: character.isspace() and character != " ")
_LONG_NUMBER = _TRIGGERS.add(
    str.isdecimal, before=[_is_number_character] * (masks.MIN_MASKED_DIGITS - 1)
)


def normalize_batch(
    posts: Sequence[str], offsets: IntArray, settings: TextSettings = DEFAULT_TEXT_SETTINGS
) -> NormalizedBatch:
    """Normalize the posts of many authors. No author's result depends on the others.

    Args:
        posts: The raw posts of all authors, concatenated.
        offsets: Shape (n_authors + 1,). Author i has `posts[offsets[i]:offsets[i + 1]]`.
        settings: The text settings of the model that will read the texts.
    """
    # A chunk holds whole authors: those whose text starts in the same block of characters.
    character_offsets = compute_offsets(np.fromiter(map(len, posts), np.int64, len(posts)) + 1)
    chunk_ids = character_offsets[offsets[:-1]] // _CHUNK_CHARACTERS
    chunk_starts = np.flatnonzero(np.diff(chunk_ids, prepend=-1)).tolist()
    clean_posts: list[str] = []
    removed_counts: Counter[str] = Counter()
    for start, end in pairwise([*chunk_starts, len(offsets) - 1]):
        chunk_offsets = offsets[start : end + 1] - offsets[start]
        chunk_posts = posts[offsets[start] : offsets[end]]
        clean_posts += _normalize_chunk(chunk_posts, chunk_offsets, settings, removed_counts)
    texts = [_join_distinct(clean_posts[start:end]) for start, end in pairwise(offsets.tolist())]
    post_counts = np.diff(compute_offsets(np.fromiter(map(bool, clean_posts), bool))[offsets])
    has_words = np.fromiter(map(bool, map(_LETTER_OR_EMOJI.search, texts)), bool, len(texts))
    return NormalizedBatch(texts, post_counts, has_words, +removed_counts)


def normalize_authors(
    authors: Iterable[Sequence[str]], settings: TextSettings = DEFAULT_TEXT_SETTINGS
) -> NormalizedBatch:
    """Call `normalize_batch` for `authors`, each of whom is a sequence of posts."""
    authors = list(authors)
    offsets = compute_offsets(list(map(len, authors)))
    return normalize_batch(list(chain.from_iterable(authors)), offsets, settings)


def _normalize_chunk(
    posts: Sequence[str], offsets: IntArray, settings: TextSettings, removed_counts: Counter[str]
) -> list[str]:
    """Return the clean form of each post, and add what was removed to `removed_counts`."""
    chunk = ScannedPosts(posts, _TRIGGERS)
    if settings.keep_quotes:
        chunk.apply(lambda post: post.removeprefix(quotations.REPOST_MARK), _REPOST_MARK)
    else:
        removed_counts["repost"] += len(chunk.apply(quotations.remove_marked_repost, _REPOST_MARK))
    _decode_posts(chunk, offsets, settings)
    removed_counts["notice"] += len(chunk.apply(platforms.remove_notice_tags, _LEFT_ANGLE))
    if not settings.keep_quotes:
        removed_counts["quotation"] += len(chunk.apply(quotations.remove_quotations, _QUOTATION))
        removed_counts["signature"] += len(chunk.apply(quotations.remove_signature, _LINE_BREAK))
        removed_counts["repost"] += len(chunk.apply(quotations.remove_reposts, _REPOST))
    clean_posts = _flatten_and_mask(chunk, settings)
    for index in platforms.find_notices(clean_posts):
        clean_posts[index] = ""
        removed_counts["notice"] += 1
    return clean_posts


def _decode_posts(chunk: ScannedPosts, offsets: IntArray, settings: TextSettings) -> None:
    """Undo HTML, escapes and mojibake, and normalize the characters. Line breaks remain."""
    strip_html = partial(markup.strip_html, mark_quotations=not settings.keep_quotes)
    chunk.apply(strip_html, _HTML)
    if escaped_indices := chunk.apply(escapes.decode_escapes, _ESCAPE):
        # All posts of these authors went through the same exporter, which escaped markup too.
        authors = set((offsets.searchsorted(escaped_indices, "right") - 1).tolist())
        indices = [index for author in authors for index in range(*offsets[author : author + 2])]
        chunk.apply_at(lambda post: strip_html(escapes.decode_ambiguous_escapes(post)), indices)
    chunk.apply(escapes.repair_mojibake, _MOJIBAKE)
    chunk.apply(_remove_invisible_characters, _INVISIBLE_CHARACTER)
    chunk.apply(partial(_normalize_unicode, plain_letters=settings.plain_letters), _DENORMALIZED)
    if settings.word_masks:
        chunk.apply(partial(re.sub, _NEWLINE_WORD, "\n"), _LINK_OR_NEWLINE_WORD)


def _flatten_and_mask(chunk: ScannedPosts, settings: TextSettings) -> list[str]:
    """Return each post as one line of plain text, with masks."""
    if settings.plain_markup:
        chunk.apply(markup.strip_lightweight_markup, _LIGHTWEIGHT_MARKUP)
    # The remaining steps create no trigger, so the posts are not scanned again.
    chunk.apply_without_scan(masks.convert_blog_links, _LINK_OR_NEWLINE_WORD)
    chunk.apply_without_scan(_collapse_whitespace, _IRREGULAR_WHITESPACE)
    posts = [_collapse_whitespace(post) if "  " in post else post.strip() for post in chunk.posts]
    chunk.posts = masks.mask_addresses(posts, federated_handles=settings.plain_markup)
    if settings.pan_masks:
        chunk.apply_without_scan(masks.convert_pan_masks, _PAN_MASK)
    if settings.word_masks:
        chunk.apply_without_scan(masks.convert_url_words, _LINK_OR_NEWLINE_WORD)
    if settings.digit_masks:
        chunk.apply_without_scan(masks.mask_long_numbers, _LONG_NUMBER)
    return chunk.posts


def _collapse_whitespace(post: str) -> str:
    return " ".join(post.split())


def _join_distinct(posts: list[str]) -> str:
    if len(posts) == 1 and posts[0]:  # a fast path for tables with one post per author
        return posts[0] + POST_END
    distinct_posts = dict.fromkeys(posts)
    distinct_posts.pop("", None)
    return POST_END.join([*distinct_posts, ""])


def _remove_invisible_characters(post: str) -> str:
    """Remove the `_INVISIBLE` characters and lone surrogates, and join surrogate pairs."""
    post = post.encode("utf-16-le", "surrogatepass").decode("utf-16-le", "ignore")
    return re.sub(_INVISIBLE, "", post)


def _normalize_unicode(post: str, plain_letters: bool) -> str:
    if is_normalized("NFKC", post):
        return post
    if plain_letters:
        post = re.sub(_STYLED, lambda character: normalize("NFKC", character[0]), post)
    elif re.search(_FULL_WIDTH_LETTER, post) and not re.search(_EAST_ASIAN, post):
        post = post.translate(_FULL_WIDTH_TO_ASCII)  # in East Asian text these forms are normal
    if is_normalized("NFC", post):
        return post
    return "".join([normalize("NFC", segment) for segment in re.findall(_SEGMENT, post)])
