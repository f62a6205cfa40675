"""Text as an array of code points, and the character classes that the tokenizer uses."""

import sys
import unicodedata
from collections.abc import Callable
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from authorprof._utils.arrays import count_runs

CodePoints = NDArray[np.uint32]
CharacterClasses = NDArray[np.uint8]

ZERO_WIDTH_JOINER = "\u200d"

# The character classes. BREAK is the end of a post, and words consist of the last two.
SPACE, BREAK, SYMBOL, PUNCTUATION, MODIFIER, FLAG, DIGIT, LETTER = range(1, 9)


class CharacterTable:
    """A vectorized function from characters to unsigned integers, memoized in a lookup table.

    Entries are computed on first use, as classifying all of Unicode takes longer than most runs.
    An entry holds the function's value plus one, so that zero means "not computed".
    """

    def __init__(self, function: Callable[[str], int], dtype: DTypeLike) -> None:
        self._function = function
        self._entries = np.zeros(sys.maxunicode + 1, dtype)

    def look_up(self, code_points: CodePoints) -> NDArray[Any]:
        """Return the function's value for each of `code_points`."""
        entries: NDArray[Any] = self._entries.take(code_points, mode="clip")
        if entries.min(initial=1) == 0:
            missing = np.flatnonzero(entries == 0)
            new_code_points = code_points.take(missing)
            for code_point in count_runs(np.sort(new_code_points))[0].tolist():
                self._entries[code_point] = self._function(chr(code_point)) + 1
            entries[missing] = self._entries.take(new_code_points)
        entries -= 1
        return entries


def to_code_points(text: str) -> CodePoints:
    """Return the code points of `text`, as a read-only array."""
    return np.frombuffer(text.encode("utf-32-le", "surrogatepass"), np.uint32)


def from_code_points(code_points: CodePoints) -> str:
    """Invert `to_code_points`."""
    return code_points.tobytes().decode("utf-32-le", "surrogatepass")


def classify_characters(code_points: CodePoints) -> tuple[CharacterClasses, CodePoints]:
    """Return each character's class and its folded form: lower case, with `'` for `’`."""
    entries = _CLASSES_AND_FOLDED_FORMS.look_up(code_points)
    return entries.astype(np.uint8), entries >> 8


def is_ideograph(code_points: CodePoints | int) -> Any:
    """Whether each code point is a CJK ideograph. These are written without spaces."""
    return (code_points >= 0x3400) & (code_points <= 0x9FFF)


def _fold_character(character: str) -> str:
    folded = "'" if character == "’" else character.lower()
    return folded if len(folded) == 1 else character


def _classify_character(character: str) -> int:
    category = unicodedata.category(character)
    if character.isspace():
        return BREAK if character == "\n" else SPACE
    if _is_emoji_modifier(character):
        return MODIFIER
    if "\U0001f1e6" <= character <= "\U0001f1ff":  # regional indicators
        return FLAG
    if is_ideograph(ord(character)):  # each is a token
        return SYMBOL
    if character.isdigit():
        return DIGIT
    if category[0] in "LM" or character in "_\u200c":
        return LETTER
    return PUNCTUATION if category[0] == "P" or character.isascii() else SYMBOL


def _is_emoji_modifier(character: str) -> bool:
    return (
        character in (ZERO_WIDTH_JOINER, "\ufe0e", "\ufe0f", "\u20e3")  # selectors and the keycap
        or "\U0001f3fb" <= character <= "\U0001f3ff"  # skin tones
        or "\U000e0020" <= character <= "\U000e007f"  # the tags of regional flags
    )


# An entry has the class in its low byte and the folded code point above it.
_CLASSES_AND_FOLDED_FORMS = CharacterTable(
    lambda character: ord(_fold_character(character)) << 8 | _classify_character(character),
    np.uint32,
)
