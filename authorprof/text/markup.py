"""Converts HTML, Markdown, BBCode and Slack's markup to the text that a reader sees.

Posts mix markup with literal `<`, `&` and `*`, so a parser would drop text and is too slow. Here a
tag needs a known name, and emphasis needs word boundaries. Every pattern fails at the next opening
delimiter, so time is linear.
"""

import html
import re
from functools import cache, lru_cache
from html.entities import html5

from authorprof.text.platforms import load_platform_data
from authorprof.text.quotations import mark_html_quotations

# The most frequent names come first, as the pattern tries them in order.
_INLINE_NAMES = (
    "span|a|s|b|i|u|em|strong|font|abbr|acronym|bdi|bdo|big|blink|cite|code|del|dfn|ins|kbd|mark"
    "|nobr|q|samp|small|strike|sub|sup|time|tt|var|wbr"
)
_BLOCK_NAMES = (
    "br|p|div|h[1-6]|li|ul|ol|dl|dt|dd|hr|blockquote|pre|center|table|caption|thead|tbody|tfoot"
    "|tr|td|th|col|colgroup|address|article|aside|figure|figcaption|footer|header|main|nav|section"
    "|html|head|title|meta|link|body|audio|video|source|embed|iframe|object|param|noscript|form"
    "|button|input|label|option|select|textarea|o:p"
)
_ATTRIBUTES = r"""\s[\w\s:-]++=(?:(?:[^<>"]*+"[^"]*+")*+[^<>"]*+(?=>)|[^<>]*+)"""
_TAG_END = rf"(?:>|{_ATTRIBUTES}>|\s*+/?>)"

_INLINE_TAG = re.compile(rf"</?(?ai:{_INLINE_NAMES}){_TAG_END}")
_BLOCK_TAG = re.compile(rf"</?(?ai:{_BLOCK_NAMES}){_TAG_END}")
_IMAGE_TAG = re.compile(rf"<(?ai:img){_TAG_END}")
_TRUNCATED_TAG = re.compile(
    rf"<(?ai:(?:img|{_INLINE_NAMES}|{_BLOCK_NAMES})\s++[\w:-]++=[^<>]*+|/[a-z]++)\Z"
)
_COMMENT = re.compile(r"<!--(?:(?!<!--|-->).)*+-->", re.DOTALL)
# An embedded script has attributes. A bare <script> is an author writing about one.
_SCRIPT_OR_STYLE = re.compile(
    r"<(style\b|script(?=\s))(?:(?!</?\1).)*+</\1>", re.DOTALL | re.IGNORECASE
)
_ALT_ATTRIBUTE = re.compile(r"""\salt=(["'])(.*?)\1""", re.IGNORECASE)
_WORD = re.compile(r"[^\W\d_]{2}")
_ENTITY = re.compile(r"&(?:amp;)*(#?\w{1,32};)")  # real files escape some entities twice
_SURROGATE_ENTITY = re.compile(r"#(?:x(d[89a-f][0-9a-f]{2})|(5[5-7][0-9]{3}));", re.IGNORECASE)


def strip_html(post: str, *, mark_quotations: bool = False) -> str:
    """Remove tags and decode entities. A block tag becomes a line break, an inline tag nothing.

    With `mark_quotations`, quoted elements are replaced as `mark_html_quotations` describes.
    """
    if "<" in post:
        post = _strip_tags(_repair_twitter_links(post), mark_quotations)
    if "&" in post:
        post = _ENTITY.sub(lambda entity: _decode_entity(entity[1]), post)
        if "<" in post:  # forums escape the HTML that authors paste
            post = _strip_tags(post, mark_quotations)
    return post


def is_inline_tag(name: str) -> bool:
    """Whether an HTML element with this `name` may occur inside a word."""
    return _INLINE_TAG.fullmatch(f"<{name}>") is not None


def get_image_text(alt: str) -> str:
    """Return an image's `alt` if it is an emoji or an emoticon, and a space if it is words."""
    return alt if alt and not _WORD.search(alt) else " "


def _repair_twitter_links(post: str) -> str:
    """Twitter's pages put an ellipsis after a long link, and no space before a photo's link."""
    post = post.replace('<span class="invisible">&nbsp;</span>…', " ")
    return post.replace(">pic.twitter.com/", "> pic.twitter.com/")


def _strip_tags(post: str, mark_quotations: bool) -> str:
    if truncated_tag := _TRUNCATED_TAG.match(post, post.rfind("<")):
        post = post[: truncated_tag.start()]
    post = _INLINE_TAG.sub("", post)
    if "<" not in post:
        return post
    post = _SCRIPT_OR_STYLE.sub(" ", _COMMENT.sub(" ", post))
    if mark_quotations:
        post = mark_html_quotations(post)
    return _IMAGE_TAG.sub(_replace_image, _BLOCK_TAG.sub("\n", post))


def _replace_image(tag: re.Match[str]) -> str:
    alt = _ALT_ATTRIBUTE.search(tag[0])
    return get_image_text(html.unescape(alt[2]) if alt else "")


@lru_cache(maxsize=1024)
def _decode_entity(name: str) -> str:
    """Decode `&name`. `html.unescape` alone also decodes a known prefix, as in `&notes;`."""
    if surrogate := _SURROGATE_ENTITY.fullmatch(name):  # normalization joins the pairs
        return chr(int(surrogate[1], 16) if surrogate[1] else int(surrogate[2]))
    return html.unescape(f"&{name}") if name in html5 or name[0] == "#" else f"&{name}"


# phpBB appends an id to each tag's name, as in `[b:1a2b3c4d]`.
_BBCODE_ARGUMENTS = r"(?:[=:][^\[\]\n]*+| \w++=[^\[\]\n]*+)?\]"
_BBCODE_INLINE_NAMES = "b|i|u|s|strike|color|colour|size|font|sub|sup|highlight|url|email|icode"
_BBCODE_BLOCK_NAMES = (
    r"\*|list|li|ul|ol|center|left|right|align|justify|indent|code|pre|spoiler|table|tr|td|th"
    "|h[1-6]|heading|hr|br|quote"
)
_BBCODE_MEDIA_NAMES = "img|attach|attachment|youtube|video|media"

# Each table has patterns with their replacements, in the order of application. A link keeps both
# its label and its address, as the same post would have them in plain text.
_SLACK_SUBSTITUTIONS = (
    (r"<(?:@[!&]?\w++|!subteam\^\w++)(?:\|[^<>]*+)?>", "@user"),  # <@U012|sam>
    (r"<!(here|channel|everyone)(?:\|[^<>]*+)?>", r"@\1"),
    (r"<#\w++(?:\|([^<>]*+))?>", r"#\1"),  # <#C012|general>
    (r"<a?(:\w++:)\d++>", r"\1"),  # Discord's custom emoji
    # A link whose label is absent or is its address, then any other link.
    (r"<(https?://|mailto:)([^\s<>|]++)(?:\|(?:\1[^\s<>]*+|\2))?>", r"\1\2 "),
    (r"<((?:https?://|mailto:)[^\s<>|]++)\|([^<>]*+)>", r"\2 \1 "),
)
_BBCODE_SUBSTITUTIONS = (
    (rf"(?i)\[({_BBCODE_MEDIA_NAMES}){_BBCODE_ARGUMENTS}[^\[]*+\[/\1(?::\w++)?\]", " "),
    (rf"(?i)\[(?:user|mention){_BBCODE_ARGUMENTS}[^\[]*+\[/(?:user|mention)\]", "@user"),
    # A link whose label is an address, then any other link, then the end of a link.
    (r"(?i)\[url=[^\[\]]*+\](?=https?://|www\.)", ""),
    (r"""(?i)\[url=["']?([^\[\]"']++)["']?\]((?:(?!\[/?url).)*+)(?=\[/url)""", r"\2 \1"),
    (r"(?i)\[/url(?::\w++)?\]", " "),
    (rf"(?i)\[/?(?:{_BBCODE_BLOCK_NAMES}){_BBCODE_ARGUMENTS}", "\n"),
    (rf"(?i)\[/?(?:{_BBCODE_INLINE_NAMES}){_BBCODE_ARGUMENTS}", ""),
)
_MARKDOWN_ADDRESS = r"(?:https?:/|www\.|mailto:|/)(?:[^\s()]|\([^\s()]*+\))++"
_MARKDOWN_LINK_SUBSTITUTIONS = (
    (r"!\[[^\[\]]*+\]\((?:[^()]|\([^()]*+\))++\)", " "),  # an image
    # A link whose label is an address, then any link.
    (r"\[(?:https?://|www\.)[^\s\[\]]*+\](?=\(http)", "[]"),
    (rf"""\[([^\[\]]*+)\]\(({_MARKDOWN_ADDRESS})(?: "[^"()]*+")?\)""", r"\1 \2 "),
)
# Each table applies only to a post that contains its key. Without a closing tag, BBCode's `[i]` is
# an array index.
_SUBSTITUTIONS_BY_SUBSTRING = {
    "<": _SLACK_SUBSTITUTIONS,
    "[/": _BBCODE_SUBSTITUTIONS,
    "](": _MARKDOWN_LINK_SUBSTITUTIONS,
    "```": [(r"```(?:[\w+#-]*+(?=\r?\n))?", " ")],  # a code fence
    "# ": [(r"\n {0,3}#{1,6} (?!\d++\b[^.])", "\n")],  # a heading, but not "# 1 fan"
    "\n": [(r"\n {0,3}([*_=-])\1{2,}+\r?(?![^\n])", "\n")],  # a horizontal rule
    ">!": [(r">!((?:(?!>!|!<).)++)!<", r"\1")],  # Reddit's spoiler
    "||": [(r"\|\|(?=\S)([^|\n]++)(?<=\S)\|\|", r"\1")],  # Discord's spoiler
}
_LIST_MARKER = re.compile(r"\n[ \t]*+[*+-] (?=\S)")
_ESCAPED_PUNCTUATION = r"\\([*#~\[\]]|_(?!\())"  # the exception is ¯\_(ツ)_/¯
_EMOJI_SHORTCODE = re.compile(
    r":(?<![\w/]:)([a-z+-][\w+-]*+|100):(?![\w/])(?::skin-tone-([2-6]):)?"
)
_EMOTICON_MOUTHS = ("o", "O", "0", "w", "u", "3")  # as in *o*


def strip_lightweight_markup(post: str) -> str:
    """Convert the Markdown, BBCode and Slack markup in `post` to plain text."""
    post = f"\n{post}"  # so that every line starts with a literal, which `re` finds quickly
    for delimiter in "`**__~":  # twice for nested emphasis
        if delimiter in post:
            post = _compile_emphasis_pattern(delimiter).sub(_replace_emphasis, post)
    for substring, substitutions in _SUBSTITUTIONS_BY_SUBSTRING.items():
        if substring in post:
            for pattern, replacement in substitutions:
                post = re.sub(pattern, replacement, post)
    without_markers, item_count = _LIST_MARKER.subn("\n", post)
    if item_count > 1:  # a single dash is punctuation
        post = without_markers
    post = _EMOJI_SHORTCODE.sub(_replace_emoji_shortcode, post)
    return (re.sub(_ESCAPED_PUNCTUATION, r"\1", post) if "\\" in post else post)[1:]


@cache
def _compile_emphasis_pattern(delimiter: str) -> re.Pattern[str]:
    """Match text between equal runs of `delimiter`, but not `2*3*4`, `f**k` or `snake_case`."""
    mark = re.escape(delimiter)
    at_word_start = rf"""(?<=[\s(\[\]"'“‘¿¡*_~|!]{mark})(?<!{mark}{mark})"""
    inner_mark = rf"(?<=[^\W_]){mark}(?=[^\W_])|(?<=@){mark}"
    return re.compile(
        rf"(?P<run>{mark}{at_word_start}(?P<strong>{mark}{{1,2}}+)?+)"
        rf"(?P<text>(?![\s)\]])(?:[^{mark}\n]|{inner_mark})++)(?<!\s)"
        rf"(?P=run)(?!{mark})(?(strong)|(?![^\W_]|/))"
    )


def _replace_emphasis(emphasis: re.Match[str]) -> str:
    """Remove the delimiters, unless they belong to an emoticon (`*_*`) or an action (`*hugs*`)."""
    text = emphasis["text"]
    if not emphasis["strong"] and (
        text in _EMOTICON_MOUTHS
        or (text.isascii() and not any(map(str.isalnum, text)))
        or (emphasis["run"] == "*" and text in load_platform_data()["markup"]["actions"])
    ):
        return emphasis[0]
    return text


def _replace_emoji_shortcode(shortcode: re.Match[str]) -> str:
    from emoji import emojize  # slow to import

    name = f":{shortcode[1]}:"
    emoji = emojize(name, language="alias")
    if emoji == name:
        return shortcode[0]
    return emoji + (chr(0x1F3F9 + int(shortcode[2])) if shortcode[2] else "")
