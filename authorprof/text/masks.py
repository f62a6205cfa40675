"""Replaces each link, e-mail address, handle and long number with one mask character."""

import re
import string
from collections.abc import Iterable

# Masks are noncharacters, which Unicode reserves for a program's internal use.
LINK_MASK = "\ufdd0"
HANDLE_MASK = "\ufdd1"
NUMBER_MASK = "\ufdd2"
_MASK_NAMES = {ord(LINK_MASK): "[link]", ord(HANDLE_MASK): "[@user]", ord(NUMBER_MASK): "[number]"}

# The top-level domains that authors link to without `http://`.
_DOMAINS = (
    "com|org|net|edu|gov|info|biz|app|blog|club|dev|link|live|news|online|site|xyz|ae|ar|at|au|be"
    "|br|ca|cc|ch|cl|cn|co|de|dk|eg|es|eu|fi|fm|fr|gd|gg|gl|gr|gy|ie|in|io|it|jp|li|ly|ma|me|ms|mx"
    "|nl|nz|pe|pl|pt|ru|sa|se|st|to|tv|uk|us|ve|vn|za"
)
# A missing space after a full stop gives `tired.He/she` and `cansada.Com ele`, which are not links.
_PROSE = rf"(?:(?:[A-Z][a-z]+|(?!(?i:{_DOMAINS})/)[A-Za-z]+)/[^\W\d_]+[.,;:!?)]*+|Com|Net)(?!\S)"

# Each pattern starts with a literal, which `re` finds many times faster than a character class.
# An address is therefore matched by its suffix, and its prefix is removed afterwards.
_WEB_LINK = re.compile(r"https?://\S*")
_DOT_BEFORE_WORD = re.compile(r"\.\w")
_DOMAIN_SUFFIX = re.compile(
    r"\.\b(?:(?i:(?<=\bwww\.))"
    rf"|(?<!\.\.)(?=(?i:[a-z]{{2,6}}/|(?:com|org|net|edu|gov)\b))(?!{_PROSE}))\S*"
)
_DOMAIN_PREFIX_CHARACTERS = string.ascii_letters + string.digits + ".-_:/@"
# Spanish writes `amig@s` for both genders.
_EMAIL_SUFFIX = re.compile(r"@(?<=\w@)(?!s\.)(?:[\w-]++\.)+[A-Za-z]{2,}+\b")
_REVERSED_EMAIL_PREFIX = r"(?:[\w+%-]|[.'](?=\w))*+(?::otliam)?"
_HANDLE = re.compile(r"@\w+")
# Mastodon's `@name@host.tld` and Bluesky's `@name.host.tld`. Most country codes are also words, as
# in `@name.it was`, so they need a host.
_FEDERATED_HANDLE = re.compile(
    r"@(?<![\w.]@)[\w-]++(?:@(?:[\w-]++\.)+[a-z]{2,}+"
    rf"|\.(?:[a-z\d-]++\.){{1,3}}(?:{_DOMAINS}|social|team)"
    r"|\.(?:com|org|net|edu|gov|app|blog|dev|social|xyz))(?![\w/])"
)

MIN_MASKED_DIGITS = 7
"""The length of a local phone number. Ages, years, times and most prices are shorter."""
_DIGIT_SEPARATOR = r"(?:[ ./-]| ?\((?=\d++\))|\) ?| - )?"
# The first digit may follow `+`, `(+`, or a parenthesis that closes after an area code.
_FIRST_DIGIT = r"[(+\d](?:(?<=\d)|(?<=\+)\d|(?<=\()(?:\+|(?=\d++\)))\d)"
_LONG_NUMBER = rf"{_FIRST_DIGIT}(?:{_DIGIT_SEPARATOR}\d){{{MIN_MASKED_DIGITS - 1},}}+"

# PAN 2020 to 2022 remove the word of a hashtag, which leaves only its sign.
_PAN_MASKS = {"#URL#": LINK_MASK, "#USER#": HANDLE_MASK, "#HASHTAG#": "#"}
_PAN_MASK = re.compile("|".join(_PAN_MASKS))
_URL_WORD = r"(?:HTTPURL(?<!\wHTTPURL)|URL(?<!\wURL))\b"


def mask_addresses(posts: Iterable[str], federated_handles: bool) -> list[str]:
    """Mask each link, e-mail address and handle of `posts`.

    With `federated_handles`, a handle includes the domain that follows it.
    """
    posts = [_WEB_LINK.sub(LINK_MASK, post) if "/" in post else post for post in posts]
    posts = [
        _mask_domains(post, federated_handles)
        if "." in post and _DOT_BEFORE_WORD.search(post)
        else post
        for post in posts
    ]
    return [_HANDLE.sub(HANDLE_MASK, post) if "@" in post else post for post in posts]


def convert_blog_links(post: str) -> str:
    """Replace `urlLink`, the Blog Authorship Corpus's word for a link, with `LINK_MASK`."""
    return post.replace("urlLink", LINK_MASK)


def mask_long_numbers(post: str) -> str:
    """Mask each run of at least `MIN_MASKED_DIGITS` digits, grouped as in a phone number or not."""
    return re.sub(_LONG_NUMBER, NUMBER_MASK, post)


def convert_pan_masks(post: str) -> str:
    """Replace the masks of PAN 2020 to 2022, such as `#URL#`, with this module's."""
    return _PAN_MASK.sub(lambda pan_mask: _PAN_MASKS[pan_mask[0]], post)


def convert_url_words(post: str) -> str:
    """Replace the word `URL`, with which many corpora mask a link, with `LINK_MASK`."""
    return re.sub(_URL_WORD, LINK_MASK, post)


def format_masks(text: str) -> str:
    """Replace each mask in a clean text with its name, such as `[link]`."""
    return text.translate(_MASK_NAMES)


def _mask_domains(post: str, federated_handles: bool) -> str:
    """Mask the addresses that have a domain but no scheme."""
    if federated_handles:
        post = _FEDERATED_HANDLE.sub(HANDLE_MASK, post)
    *segments, last_segment = _EMAIL_SUFFIX.split(post)
    post = LINK_MASK.join([*map(_strip_email_prefix, segments), last_segment])
    *segments, last_segment = _DOMAIN_SUFFIX.split(post)
    segments = [segment.rstrip(_DOMAIN_PREFIX_CHARACTERS) for segment in segments]
    return LINK_MASK.join([*segments, last_segment])


def _strip_email_prefix(text: str) -> str:
    prefix = re.match(_REVERSED_EMAIL_PREFIX, text[::-1])
    return text[: len(text) - prefix.end()] if prefix else text
