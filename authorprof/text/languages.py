"""Language codes: their spellings, and the codes that denote the same language."""

import re
from functools import lru_cache

from authorprof.errors import AuthorprofError

PAN_LANGUAGES = {
    "arabic": "ar",
    "dutch": "nl",
    "english": "en",
    "italian": "it",
    "portuguese": "pt",
    "spanish": "es",
}
# The three-letter codes of ISO 639, which library catalogues and some detectors use.
_THREE_LETTER_CODES = {
    "ara": "ar",
    "arb": "ar",
    "dut": "nl",
    "nld": "nl",
    "eng": "en",
    "ita": "it",
    "por": "pt",
    "spa": "es",
}
_LANGUAGE_TAG = re.compile(r"([a-z]{2,3})(?:[-_]\w+)*")

MACROLANGUAGES = {"ary": "ar", "arz": "ar", "pcm": "en", "ext": "es", "wuu": "zh", "yue": "zh"}
"""Maps varieties that py3langid distinguishes to the language that PAN and most users mean."""
# Codes that are used interchangeably (Twitter writes `in` and `iw`), or whose languages py3langid
# does not distinguish reliably.
_EQUIVALENT_CODES = (
    ("no", "nb", "nn"),
    ("bs", "hr", "sr"),
    ("id", "in", "ms"),
    ("tl", "fil"),
    ("he", "iw"),
)


@lru_cache(maxsize=256)
def parse_language_code(spelling: str | None) -> str | None:
    """Return `en` for `EN`, `en-GB`, `eng` or `English`, and None for a blank `spelling`."""
    name = (spelling or "").strip().lower()
    if not name:
        return None
    if tag := _LANGUAGE_TAG.fullmatch(PAN_LANGUAGES.get(name, name)):
        return _THREE_LETTER_CODES.get(tag[1], tag[1])
    raise AuthorprofError(f"{spelling!r} is not a language code such as en")


def find_pan_language(name: str) -> str | None:
    """Return the code of the PAN language that a file or directory `name` denotes, if any."""
    code = PAN_LANGUAGES.get(name.lower(), name.lower())
    return code if code in PAN_LANGUAGES.values() else None


def get_equivalent_codes(code: str) -> tuple[str, ...]:
    """Return `code`, followed by the other codes that count as the same language."""
    language = MACROLANGUAGES.get(code, code)
    group = next((group for group in _EQUIVALENT_CODES if language in group), (language,))
    return tuple(dict.fromkeys([code, *group]))
