"""Reads one PAN author file. Of the root's attributes, only `lang` and `type` are used."""

import codecs
import os
import re
import sys
from typing import NamedTuple

from lxml import etree

from authorprof.errors import AuthorprofError
from authorprof.io.pan import archives
from authorprof.records import Author
from authorprof.text.languages import parse_language_code
from authorprof.text.markup import get_image_text, is_inline_tag

MAX_FILE_MEGABYTES = 64
"""A larger file is refused unread. `records.MAX_AUTHOR_BYTES` limits the text inside it."""
_MAX_MARKUP_COUNT = 3_000_000  # each tag or reference takes up to 300 bytes of memory to parse

# `huge_tree` allows a post of over 10 MB; the two limits above replace those of libxml2.
_PARSER = etree.XMLParser(
    resolve_entities=False,
    load_dtd=False,
    no_network=True,
    huge_tree=True,
    remove_comments=True,
    remove_pis=True,
    collect_ids=False,
)
_GENRE_ALIASES = {"review": "reviews", "blogs": "blog", "social media": "socialmedia"}
_NAME_WITH_LABELS = re.compile(r"(.+)_([a-z]{2})_(?:x+|[\dx-]{5})_(?:x+|male|female)", re.I)

_HEADER_BYTES = 2048
_ROOT = re.compile(rb"<author\b([^<>]*+)>")
_ROOT_ATTRIBUTE = re.compile(rb"""\s(lang|type)\s*=\s*["']([^"']*)""")
_FIRST_CHILD = re.compile(rb"<(documents?)\b")
_MASK_SEARCH_BYTES = 2**15
_MASK = re.compile(rb"#(?:USER|URL|HASHTAG)#")

# The canonical form, in which PAN has written every file since 2017.
_CANONICAL_START = re.compile(
    rb'<author lang="([a-z]{2})">\s*<documents>(\s*)<document><!\[CDATA\['
)
_CANONICAL_END = re.compile(rb"\]\]></document>\s*</documents>\s*</author>\s*")

_FORBIDDEN_CONTROLS = bytes(code for code in range(32) if code not in b"\t\n\r")
"""The control characters that XML 1.0 does not allow."""
_WHITESPACE_CONTROLS = bytes(code for code in _FORBIDDEN_CONTROLS if chr(code).isspace())
_OTHER_CONTROLS = _FORBIDDEN_CONTROLS.translate(None, _WHITESPACE_CONTROLS)
_TO_SPACES = bytes.maketrans(_WHITESPACE_CONTROLS, b" " * len(_WHITESPACE_CONTROLS))
_NONCHARACTER = re.compile(rb"\xef\xbf[\xbe\xbf]")
"""U+FFFE and U+FFFF in UTF-8, which XML does not allow either."""

# Few files need these patterns, so `re` compiles them on first use.
_DECLARATION = r"\A\s*<\?xml[^>]*>"
_LATE_DECLARATION = rb"\A(\s+)(<\?xml[^>]*>)"
_CDATA = rb"(?s)(<!\[CDATA\[.*?(?:\]\]>|\Z))"
_REFERENCE_BODY = rb"#(x[0-9a-fA-F]{1,8}|[0-9]{1,10});"
_REFERENCE = b"&" + _REFERENCE_BODY
_REFERENCE_RUN = b"(?:" + _REFERENCE + b")+"
_BARE_AMPERSAND = b"&(?!(?:amp|lt|gt|quot|apos);|" + _REFERENCE_BODY + b")"
_BARE_BRACKET = rb"<(?!/?[A-Za-z_][\w:.-]*+[\s/>]|!--|![A-Z\[]|\?\w)"


class FileHeader(NamedTuple):
    """What the start of a file shows of its language and edition, without parsing it."""

    lang: str | None = None
    has_genre: bool = False
    first_child: str | None = None


def read_author(path: str, default_lang: str | None = None) -> Author:
    """Read an author file. `default_lang` applies if neither its root nor its name gives one."""
    try:
        xml = _read_file(path)
        stated_lang, stated_genre, posts = _split_canonical(xml) or _parse_author(xml)
        lang = parse_language_code(stated_lang) or _get_language_in_name(path) or default_lang
    except OSError as error:
        raise AuthorprofError(f"{path}: {error.strerror}") from error
    except etree.XMLSyntaxError as error:
        cause = re.sub(r",? line \d+, column \d+$", "", error.msg).strip().partition("\n")[0]
        raise AuthorprofError(f"{path}, line {error.lineno}: broken XML: {cause}") from error
    except (AuthorprofError, UnicodeError) as error:
        raise AuthorprofError(f"{path}: {error}") from error
    genre = stated_genre.strip().lower()
    return Author(
        id=get_author_id(os.path.basename(path)),
        posts=posts,
        lang=lang,
        genre=_GENRE_ALIASES.get(genre, genre) or None,
        requires_prediction=lang is not None,
    )


def read_header(path: str) -> FileHeader:
    """Return the file's header, or an empty one: `read_author` reports an invalid file."""
    try:
        for limit in (_HEADER_BYTES, -1):
            start = _read_file(path, limit).replace(b"\0", b"")  # this makes ASCII of UTF-16
            if root := _ROOT.search(start):
                break
        attributes = dict(_ROOT_ATTRIBUTE.findall(root[1])) if root else {}
        lang = parse_language_code(attributes.get(b"lang", b"").decode("latin-1"))
    except AuthorprofError, OSError:
        return FileHeader()
    child = _FIRST_CHILD.search(start)
    return FileHeader(
        lang or _get_language_in_name(path),
        bool(attributes.get(b"type")),
        child[1].decode() if child else None,
    )


def has_masks(path: str) -> bool:
    """Return whether the first posts contain `#USER#`, `#URL#` or `#HASHTAG#`."""
    try:
        return _MASK.search(_read_file(path, _MASK_SEARCH_BYTES)) is not None
    except OSError:
        return False


def get_author_id(file_name: str) -> str:
    """Return the id in `<id>.xml` or `<id>_<lang>_<age>_<gender>.xml`."""
    stem = file_name[: -len(".xml")]
    match = "_" in stem and _NAME_WITH_LABELS.fullmatch(stem)
    return match[1] if match else stem


def _get_language_in_name(path: str) -> str | None:
    match = _NAME_WITH_LABELS.fullmatch(os.path.basename(path)[: -len(".xml")])
    return match[2].lower() if match else None


def _read_file(path: str, limit: int = -1) -> bytes:
    if archives.get_file_size(path) > MAX_FILE_MEGABYTES * 2**20 and limit < 0:
        raise AuthorprofError(
            f"larger than the limit of {MAX_FILE_MEGABYTES} MB for an author file"
        )
    return archives.read_bytes(path, limit)


def _split_canonical(xml: bytes) -> tuple[str, str, list[str]] | None:
    """Return what `_parse_author` would for a file in canonical form, or None for any other file.

    Splitting such a file at its separators is three times as fast as parsing it.
    """
    start, end_offset = _CANONICAL_START.match(xml), xml.rfind(b"]]>")
    if not start or end_offset < start.end() or not _CANONICAL_END.fullmatch(xml, end_offset):
        return None
    # A parser converts carriage returns, and `_repair_xml` replaces the other characters.
    if len(xml.translate(None, _FORBIDDEN_CONTROLS + b"\r")) < len(xml) or _NONCHARACTER.search(
        xml
    ):
        return None
    separator = b"]]></document>" + start[2] + b"<document><![CDATA["
    posts = xml[start.end() : end_offset].split(separator)
    if xml.count(b"]]>") != len(posts):  # there is other markup between two posts
        return None
    try:
        return start[1].decode(), "", list(map(bytes.decode, posts))
    except UnicodeDecodeError:
        return None


def _parse_author(xml: bytes) -> tuple[str, str, list[str]]:
    """Return the root's `lang` and `type` attributes, and the posts."""
    root = _parse_xml(xml)
    if (name := _get_tag_name(root)) != "author":
        raise AuthorprofError(f"not a PAN author file: its root is <{name}>, not <author>")
    documents = root.iter("{*}document")
    posts = [_join_text(element) if len(element) else element.text or "" for element in documents]
    if not posts and _join_text(root).strip():
        raise AuthorprofError("not a PAN author file: its text is not in <document> elements")
    return root.get("lang", ""), root.get("type", ""), posts


def _parse_xml(xml: bytes) -> etree._Element:
    """Parse `xml` strictly, and once more after repair if that fails."""
    if len(xml) > _MAX_MARKUP_COUNT and xml.count(b"<") + xml.count(b"&") > _MAX_MARKUP_COUNT:
        raise AuthorprofError(f"too large: it has over {_MAX_MARKUP_COUNT:,} tags and references")
    try:
        return etree.fromstring(xml, _PARSER)
    except etree.XMLSyntaxError:
        return etree.fromstring(_repair_xml(xml), _PARSER)


def _join_text(element: etree._Element) -> str:
    """Return the text of an element whose child elements are read as HTML."""
    fragments = []
    for event, node in etree.iterwalk(element, events=("start", "end")):
        if node is element:
            fragments.append(node.text if event == "start" else None)
        elif _get_tag_name(node) == "img":
            is_start = event == "start"
            fragments += (
                [get_image_text(node.get("alt", "")), node.text] if is_start else [node.tail]
            )
        else:
            name = _get_tag_name(node)
            separator = " " if name and not is_inline_tag(name) else ""
            fragments += [separator, node.text if event == "start" else node.tail]
    return "".join(filter(None, fragments))


def _get_tag_name(node: etree._Element) -> str:
    """Return the lower-case name without its namespace; an unexpanded entity has none."""
    return node.tag.rpartition("}")[2].lower() if isinstance(node.tag, str) else ""


def _repair_xml(xml: bytes) -> bytes:
    """Escape each bare `&` or `<`, and replace the characters and references that XML forbids.

    Forbidden whitespace becomes a space, and other forbidden characters are removed. No text is
    lost and no line moves.
    """
    if xml.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):  # the patterns assume ASCII
        xml = re.sub(_DECLARATION, "", xml.decode("utf-16")).encode()
    xml = _NONCHARACTER.sub(b"", xml.translate(_TO_SPACES, _OTHER_CONTROLS))
    segments = re.split(_CDATA, re.sub(_LATE_DECLARATION, rb"\2\1", xml))
    segments[::2] = map(_repair_outside_cdata, segments[::2])
    return b"".join(segments)


def _repair_outside_cdata(xml: bytes) -> bytes:
    xml = re.sub(_BARE_BRACKET, b"&lt;", re.sub(_BARE_AMPERSAND, b"&amp;", xml))
    return re.sub(_REFERENCE_RUN, _repair_references, xml)


def _repair_references(run: re.Match[bytes]) -> bytes:
    numerals = re.findall(_REFERENCE, run[0])
    codes = (int(digits[1:], 16) if digits[:1] == b"x" else int(digits) for digits in numerals)
    text = "".join(chr(code) for code in codes if code <= sys.maxunicode)
    # Java writes an emoji as two surrogates. A UTF-16 round trip joins them and drops lone ones.
    text = text.encode("utf-16", "surrogatepass").decode("utf-16", "ignore")
    return b"".join(map(_format_reference, map(ord, text)))


def _format_reference(code: int) -> bytes:
    if code < 32 and code in _FORBIDDEN_CONTROLS:
        return b" " if code in _WHITESPACE_CONTROLS else b""
    return b"" if code in (0xFFFE, 0xFFFF) else b"&#%d;" % code
