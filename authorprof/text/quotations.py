"""Removes the parts of a post that its author did not write: reposts, quotations and signatures.

The functions take a post with its line breaks, and run in linear time. The phrases that mail
clients write in each language are in `platforms.toml`.
"""

import re
from collections.abc import Callable
from functools import cache

from authorprof.text.platforms import load_platform_data

# The marks are noncharacters, like the masks.
REPOST_MARK = "\ufdd8"
"""A table reader prepends this to a post that a column marks as a repost."""
QUOTATION_MARK = "\ufdd9"
"""Stands for a quoted HTML or BBCode element until `remove_quotations` removes it."""

# Most inputs need few of the patterns, which are slow to compile.
_compile: Callable[[str], re.Pattern[str]] = cache(re.compile)
_PHRASES = {
    name: f"(?:{'|'.join(map(re.escape, phrases))})"
    for name, phrases in load_platform_data()["quotations"].items()
}

_HANDLE = r"(?:@\w[\w.@-]{0,99}+|#USER#)"
# `RT`, `MT`, `Rt` or `rt` at the start of a word. This pattern and `_QUOTED_TWEET` start with a set
# of characters, which `re` finds many times faster than an assertion or an optional prefix.
_REPOST = (
    r"[RMr](?<![A-Za-z\d_#@/].)"
    rf"(?:(?:(?<=[RM])T:? ?|(?<=[Rr])t ){_HANDLE} ?:"
    rf"|(?P<without_colon>(?<=R)T:? ?[\"“]?{_HANDLE}))"
)
_BEFORE_REPOST_NOUN = rf"(?i)\b{_PHRASES['words_before_repost_noun']} \Z"
# A quoted tweet may contain quotations, and ends at the last of the closing marks that follow it.
_INNER_QUOTATION = r'(?<=[\s:])["“](?=\S)[^"“”]*+["”]'
_FURTHER_CLOSING_MARK = r'[^"“”]*+(?:”|(?<![\s:])")'
_QUOTED_TWEET = (
    r'[M"“](?:(?<=M)T ["“]|(?<!M))'  # an opening mark, perhaps after `MT `
    rf'{_HANDLE}:(?:{_INNER_QUOTATION}|[^"”])*+["”]?(?:{_FURTHER_CLOSING_MARK})*+'
)

_HTML_CONTAINER_TAG = r"(?i)<(?P<end>/)?(?P<name>blockquote|div|aside)(?P<attributes>\s[^<>]*+)?>"
_HTML_QUOTATION_CLASS = (
    r"""(?i)\b(?:class|id)=["']?[\w -]{0,99}?(?<![\w-])"""
    rf"(?:{_PHRASES['quotation_class_prefixes']}[_-]?)?(?:quote|signature)"
)
_BBCODE_QUOTE_TAG = r"(?i)\[(?P<end>/)?(?P<name>quote)(?P<attributes>[=: ][^\[\]\n]*+)?\]"

# What follows `>` in an emoticon (`>_<`, `>:(`), in `>=` and in a spoiler (`>!`).
_NOT_QUOTED = r"[ ._/~^oOwWuU3-]{0,5}+<(?![\w@#!/])|[._]>|[:;=]|!.*!<"
_QUOTED_LINE = rf"[^\S\n]*+(?:{QUOTATION_MARK}|>++(?!{_NOT_QUOTED}))"
# In Slack and Discord, `>>> ` also quotes the following lines. In mail, each has its own prefix.
_MULTILINE_QUOTATION = r"(?m)^>>> .*+(?:\n[^\S\n]*+\S.*+)*+"
# In a post of one line, these are an arrow and a comparison.
_ARROW_OR_COMPARISON = r"\s*+>(?:>{3}|[$€£]?\d)"

# A mail client that does not prefix the quoted lines writes a separator, a header block or both.
_MESSAGE_SEPARATOR = rf"--(?<!---)-*+ ?(?i:{_PHRASES['message_separators']})[^\n]{{0,99}}?--"
_MESSAGE_INTRODUCTION = rf"\n(?i:{_PHRASES['message_separators']}) ?:[^\S\n]*+\n"
_HEADER_BLOCK = (
    rf"\n(?:[_-]{{5,}}+\s*+)?[ \t*]*+{_PHRASES['from_headers']} ?:[^\n]*+"
    rf"(?:\n\s*+\**+(?:(?P<sent>{_PHRASES['sent_headers']})|{_PHRASES['other_headers']})"
    r" ?:[^\n]*+){2,3}"
)
_ONLY_HEADER_LINES = r"(?:\n[\w-]++:[^\n]*+)*+"

_MAX_ATTRIBUTION_LENGTH = 300
_ATTRIBUTION_END = r":(?=[^\S\n]*+(?:\n|\Z)| ++>)"
_EMAIL_ADDRESS = r"<\s?[^\s<>@]++@[^\s<>]++\s?>"
_ATTRIBUTION_VERB = rf"\b{_PHRASES['attribution_verbs']}\b"
# "On Mon, 3 Mar 2025 at 10:00, Sam wrote:". It may be wrapped once, and the last opener counts.
_DATED_ATTRIBUTION = (
    rf"(?s).*(?<!\S)(?P<attribution>{_PHRASES['attribution_openers']} (?:[^\s\d]++\s){{0,3}}"
    r"\d(?:[^\n:]{0,25}?\d{4}|\d{0,3}[/.-]\d\d?[/.-]\d)[^\n]*+(?:\n[^\n]++)?+)\Z"
)
# "Sam Doe wrote:", "Sam wrote on 3/3/25:" or "2025-03-03 10:00 GMT Sam <sam@example.org>:".
_ATTRIBUTION_LINE = (
    rf"(?:\S++(?: [^\sa-z]\S*+){{0,3}} {_ATTRIBUTION_VERB}(?:.*\d.*| )?"
    rf"|.*{_EMAIL_ADDRESS}.*):"
)

# The separators of RFC 3676, phpBB and Mailman. Two hyphens alone also divide ordinary text.
_SIGNATURE_SEPARATOR = r"\n(?:--[ \xa0]++|_{17}|_{47}|(?P<ambiguous>--))\r?\n"
_MAX_SIGNATURE_LENGTH = 2000
_MAX_AMBIGUOUS_SIGNATURE_LENGTH = 300
_DEVICE_SIGNATURE = (
    rf"\n{_PHRASES['device_signature_openers']} (?:\S++ ){{0,2}}"
    rf"(?:[^\sa-z]\S*+ |using |for ){{0,5}}{_PHRASES['devices']}[^\n]{{0,60}}+(?![^\n])"
)


def remove_marked_repost(post: str) -> str:
    """Return the empty string if `post` starts with `REPOST_MARK`."""
    return "" if post.startswith(REPOST_MARK) else post


def remove_reposts(post: str) -> str:
    """Remove `RT @user:` with all that follows it, and tweets quoted as `"@user: …"`."""
    for repost in _compile(_REPOST).finditer(post):
        start = repost.start()
        is_noun = _compile(_BEFORE_REPOST_NOUN).search(post, max(start - 20, 0), start)
        if not (repost["without_colon"] and is_noun):  # as in "thanks for the RT @user"
            post = post[:start]
            break
    return _compile(_QUOTED_TWEET).sub(" ", post)


def mark_html_quotations(post: str) -> str:
    """Replace each `<blockquote>`, or container with a quotation's class, by `QUOTATION_MARK`."""

    def is_quotation(tag: re.Match[str]) -> bool:
        has_class = _compile(_HTML_QUOTATION_CLASS).search(tag["attributes"] or "")
        return tag["name"].lower() == "blockquote" or has_class is not None

    return _mark_elements(post, _HTML_CONTAINER_TAG, is_quotation)


def remove_quotations(post: str) -> str:
    """Remove quoted elements, quoted lines and quoted mail messages, with their attributions."""
    if "[" in post:
        post = _mark_elements(post, _BBCODE_QUOTE_TAG, lambda _: True)
    if post.count(":") > post.count("://") or "--" in post:
        post = _remove_dated_attributions(_remove_quoted_message(post))
    if ">" in post or QUOTATION_MARK in post:
        post = _remove_quoted_lines(post)
    return post


def remove_signature(post: str) -> str:
    """Remove a signature block, and lines such as `Sent from my iPhone`."""
    for separator in _compile(_SIGNATURE_SEPARATOR).finditer(post):
        is_ambiguous = separator["ambiguous"] is not None
        max_length = _MAX_AMBIGUOUS_SIGNATURE_LENGTH if is_ambiguous else _MAX_SIGNATURE_LENGTH
        if len(post) - separator.end() <= max_length:
            post = post[: separator.start()]
            break
    return _compile(_DEVICE_SIGNATURE).sub("", post)


def _mark_elements(
    post: str, tag_pattern: str, is_quotation: Callable[[re.Match[str]], bool]
) -> str:
    """Replace each outermost quoted element by a line that holds `QUOTATION_MARK`.

    An unclosed element extends to the end of the post, unless it is a bare tag inside a line,
    which is an author writing about the tag.
    """
    segments, segment_start = [], 0
    start_tag, depth = None, 0
    for tag in _compile(tag_pattern).finditer(post):
        if start_tag is None:
            if not tag["end"] and is_quotation(tag):
                start_tag, depth = tag, 1
        elif tag["name"].lower() == start_tag["name"].lower():
            depth += -1 if tag["end"] else 1
            if depth == 0:
                segments.append(post[segment_start : start_tag.start()])
                segment_start, start_tag = tag.end(), None
    if start_tag is not None:
        segment = post[segment_start : start_tag.start()]
        if start_tag["attributes"] or not segment.rpartition("\n")[2].strip():
            segments.append(segment)
            segment_start = len(post)
    return f"\n{QUOTATION_MARK}\n".join([*segments, post[segment_start:]])


def _remove_quoted_message(post: str) -> str:
    """Truncate `post` at the separator or header block of a quoted or forwarded message."""
    post = f"\n{post}"  # so that every line starts with a literal, which `re` finds quickly
    for pattern in (_MESSAGE_SEPARATOR, _MESSAGE_INTRODUCTION):
        if separator := _compile(pattern).search(post):
            post = post[: separator.start()].rstrip(">")
    for index, headers in enumerate(_compile(_HEADER_BLOCK).finditer(post)):
        # A raw message starts with its own headers, but `Sent` occurs only in a quoted block.
        preceding_text = post[: headers.start()]
        if index or headers["sent"] or not _compile(_ONLY_HEADER_LINES).fullmatch(preceding_text):
            return preceding_text[1:]
    return post[1:]


def _remove_dated_attributions(post: str) -> str:
    """Remove each dated attribution, and all that follows one whose quotation has no `>` lines."""
    segments, segment_start, window_start = [], 0, 0
    for colon in _compile(_ATTRIBUTION_END).finditer(post):
        window_start, end = max(window_start, colon.end() - _MAX_ATTRIBUTION_LENGTH), colon.end()
        window = _compile(_DATED_ATTRIBUTION).match(post, window_start, end)
        window_start = end
        if window is None or not _compile(_ATTRIBUTION_VERB).search(window["attribution"]):
            continue
        segment = post[segment_start : window.start("attribution")]
        if _compile(rf"[^\S\n]*+\n\s*+[>{QUOTATION_MARK}]").match(post, end):
            segments.append(segment)
            segment_start = end
        elif _compile(rf"{_EMAIL_ADDRESS}|\d:\d\d").search(window["attribution"]):
            return "".join([*segments, segment])
    return "".join([*segments, post[segment_start:]])


def _remove_quoted_lines(post: str) -> str:
    """Remove each block of quoted lines, and an attribution line that precedes it."""
    if "\n" not in post.strip() and _compile(_ARROW_OR_COMPARISON).match(post):
        return post
    if f"\n{post}".count("\n>") == 1:
        post = _compile(_MULTILINE_QUOTATION).sub(QUOTATION_MARK, post)
    kept_lines: list[str] = []
    last_text_index = None  # of the last line with text since the previous quoted line
    for line in post.split("\n"):
        if not _compile(_QUOTED_LINE).match(line):
            last_text_index = len(kept_lines) if line.strip() else last_text_index
            kept_lines.append(line)
        elif last_text_index is not None:
            if _is_attribution(kept_lines[last_text_index].strip()):
                del kept_lines[last_text_index]
            last_text_index = None
    return "\n".join(kept_lines)


def _is_attribution(line: str) -> bool:
    is_short = len(line) <= _MAX_ATTRIBUTION_LENGTH
    return is_short and _compile(_ATTRIBUTION_LINE).fullmatch(line) is not None
