r"""Repairs what exporters do to text: escapes such as `\n` and `<U+00E9>`, and mojibake.

Authors type backslashes too, as in `C:\new` and `\o/`. An escape is therefore decoded only if it is
unambiguous, or if the same author has an unambiguous one.

Most inputs need none of these patterns, so `re` compiles them on first use.
"""

import re
from contextlib import suppress

_HEX = "[0-9a-fA-F]"
_PYTHON_LITERAL = r"""[bu](?:'(?:[^'\\]|\\.)*+'|"(?:[^"\\]|\\.)*+")"""
# The escapes of a code point or a surrogate, by their prefix.
_CODE_POINT_ESCAPES = {
    "\\": rf"\\\\{{0,3}}(?:u({_HEX}{{4}})|U({_HEX}{{8}})|[uUx]\{{({_HEX}{{2,8}})\}})",
    "<U+": rf"<U\+({_HEX}{{4,8}})>",  # R
    "_x": r"_x([0-9A-F]{4})_",  # Excel
}
# R on Windows writes the continuation bytes of a character as if they were code points.
_R_BYTES = r"<(?!dd>)[89a-f][0-9a-f]>(?:<[89a-f][0-9a-f]>|<U\+00[89AB][0-9A-F]>)*+"
_R_BYTE = r"(..)>"

# A Windows path, a LaTeX command, or any word with a backslash that starts no escape.
_TYPED_BACKSLASH = (
    r"(?:(?<![\w.:;])|(?<=\\n))[C-PR-Zc-e]:\\(?![nrt](?![a-z]))\S*+"
    r"(?:(?: [A-Z(][^\s\\]*+)++\\\S*+)?"
    r"|\\[a-z]++\{"
    rf"|(?<!\S)\S*?\\(?![nrt]|x{_HEX}{{2}})[A-Za-z]{{2}}\S*+"
)
_BACKSLASH_ESCAPE = (
    rf"(?P<typed>{_TYPED_BACKSLASH})"
    rf"|(?P<hex>(?:\\{{1,4}}x{_HEX}{{2}})++)"
    r"|(?P<octal>\\3[0-7]{2}(?:\\[23][0-7]{2})++)"
    r"|(?P<whitespace>\\{1,4}(?:[nt]|r(?![a-z])))"
    r"""|\\{1,3}(?P<punctuation>["']|(?<=[\w:]\\)/(?=[\w\\]))"""
)
_AMBIGUOUS_ESCAPE = r"\\([\\/])"

# UTF-8's continuation bytes, as Latin-1 and Windows-1252 decode them.
MOJIBAKE_CONTINUATIONS = bytes(range(0x80, 0xC0)).decode("latin-1") + bytes(
    range(0x80, 0xA0)
).decode("cp1252", "ignore")
# A whole multi-byte sequence, or what is left of a common one after a byte was lost, or the
# commonest sequences as Mac OS Roman decodes them.
_MOJIBAKE = ("[Â-ß]{0}|[à-ï]{0}{{2}}|ð{0}{{2}}|[ÂÃ] |â€|ðŸ|‚Ä|√[©°≠≥∫±£ßµ™®†¨≤π¥¢º]|ÿß").format(
    f"[{MOJIBAKE_CONTINUATIONS}]"
)


def decode_escapes(post: str) -> str:
    """Decode the unambiguous escapes of `post`. The result may contain surrogates."""
    if post.startswith(("b'", 'b"', "u'", 'u"')) and post.isascii():
        post = post[2:-1] if re.fullmatch(_PYTHON_LITERAL, post) else post
    has_backslash = "\\" in post
    if "<" in post:
        post = re.sub(_R_BYTES, _decode_r_bytes, post)
    for prefix, pattern in _CODE_POINT_ESCAPES.items():
        if prefix in post:
            post = re.sub(pattern, _decode_code_point, post)
    if not has_backslash:
        return post
    # The pattern is slow, and most lines of a long post have no backslash.
    return "\n".join(
        re.sub(_BACKSLASH_ESCAPE, _decode_backslash_escape, line) if "\\" in line else line
        for line in post.split("\n")
    )


def decode_ambiguous_escapes(post: str) -> str:
    r"""Decode `\\` and `\/`, in a post of an author whose text is known to be escaped."""
    return re.sub(_AMBIGUOUS_ESCAPE, r"\1", post)


def repair_mojibake(post: str) -> str:
    """Repair UTF-8 that was decoded with a legacy encoding, as in `itâ€™s`."""
    if not re.search(_MOJIBAKE, post):
        return post
    from ftfy import fix_encoding  # slow to import

    return fix_encoding(post)


def _decode_code_point(escape: re.Match[str]) -> str:
    code_point = int(escape[escape.lastindex or 0], 16)
    return chr(code_point) if code_point <= 0x10FFFF else escape[0]


def _decode_r_bytes(escapes: re.Match[str]) -> str:
    """Decode a run of R's byte escapes. Invalid UTF-8 outside a word, such as `<ed>`, is text."""
    post, start, end = escapes.string, *escapes.span()
    encoded = bytes.fromhex("".join(re.findall(_R_BYTE, escapes[0])))
    is_in_word = post[start - 1 : start].isalpha() or post[end : end + 1].isalpha()
    return _decode_bytes(encoded, fallback=None if is_in_word else escapes[0])


def _decode_backslash_escape(escape: re.Match[str]) -> str:
    if escape["hex"]:
        return _decode_bytes(bytes.fromhex(escape[0].replace("\\", "").replace("x", "")))
    if escape["octal"]:
        return _decode_bytes(bytes(int(byte, 8) for byte in escape[0].split("\\")[1:]), escape[0])
    if escape["whitespace"]:
        return "\n" if escape[0].endswith("n") else " "
    return escape["punctuation"] or escape["typed"]


def _decode_bytes(encoded: bytes, fallback: str | None = None) -> str:
    r"""Decode as UTF-8. If that fails, return `fallback`, or decode as Windows-1252 (`caf\xe9`)."""
    with suppress(UnicodeDecodeError):
        return encoded.decode("utf-8", "surrogatepass")
    return fallback or encoded.decode("cp1252", "ignore")
