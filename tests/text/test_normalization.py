"""Escapes, mojibake, masks and batches of authors. All text is made up."""

import json
import unicodedata

import ftfy.bad_codecs  # noqa: F401 (registers the sloppy codecs)
import pytest
from hypothesis import given
from hypothesis import strategies as st

from authorprof import Author, Profiler, train
from authorprof.methods import METHODS
from authorprof.storage.migration import migrate_text_settings
from authorprof.text.normalization import (
    ScannedPosts,
    TextSettings,
    normalize_authors,
)
from tests.files import REPOSITORY
from tests.synthetic import SMALL_SETTINGS, make_synthetic_authors
from tests.text.helpers import normalize_post, normalize_posts
from tests.timeouts import run_with_timeout

POSTS = [
    'the violin\nnever said "café" 😀\r\nit\'s\ttime… مرحبا',
    "\\o/ ¯\\_(ツ)_/¯ and/or <b>bold</b> &amp; http://example.org/a\nC:\\new\\table.txt",
]


def make_exporter(escape):
    """Return an exporter that escapes every character outside printable ASCII."""
    return lambda post: "".join(c if " " <= c <= "~" else escape(c) for c in post)


def to_utf16_units(char):
    units = char.encode("utf-16-be")
    return [int.from_bytes(units[start : start + 2]) for start in range(0, len(units), 2)]


def to_r_bytes(text):
    return "".join(f"<{b:02x}>" if b > 127 else chr(b) for b in text.encode(errors="surrogatepass"))


EXPORTERS = {
    "line breaks alone": lambda post: post.replace("\r", r"\r").replace("\n", r"\n"),
    "JSON": lambda post: json.dumps(post)[1:-1],
    "JSON of PHP": lambda post: json.dumps(post)[1:-1].replace("/", r"\/"),
    "JSON of Go": lambda post: json.dumps(post)[1:-1].replace("<", r"\u003c"),
    "Python's bytes": lambda post: repr(post.encode()),
    "Python's ascii": lambda post: ascii(post)[1:-1],
    "Python 2": lambda post: "u" + ascii(post),
    "Ruby": make_exporter(lambda c: f"\\u{{{ord(c):02x}}}"),
    "Perl": make_exporter(lambda c: f"\\x{{{ord(c):02x}}}"),
    "octal": make_exporter(lambda c: "".join(f"\\{b:o}" for b in c.encode()) if c > "~" else c),
    "R": make_exporter(lambda c: f"<U+{ord(c):0{8 if ord(c) > 0xFFFF else 4}X}>"),
    "R's bytes": to_r_bytes,
    "R's surrogates": make_exporter(lambda c: to_r_bytes("".join(map(chr, to_utf16_units(c))))),
    "Excel": make_exporter(lambda c: "".join(f"_x{unit:04X}_" for unit in to_utf16_units(c))),
    "entities": make_exporter(lambda c: "".join(f"&#{unit};" for unit in to_utf16_units(c))),
    "entities twice": make_exporter(
        lambda c: "".join(f"&amp;#x{unit:X};" for unit in to_utf16_units(c))
    ),
    "surrogates": make_exporter(lambda c: "".join(map(chr, to_utf16_units(c)))),
}


@pytest.mark.parametrize("exporter", EXPORTERS)
def test_escapes_are_decoded(exporter):
    escaped = list(map(EXPORTERS[exporter], POSTS))
    assert escaped != POSTS
    assert (
        normalize_posts(escaped)
        == normalize_posts(escaped, TextSettings())
        == normalize_posts(POSTS)
    )


@given(st.text("anrtu0é😀ع \n\t\"'/:.", max_size=20), st.sampled_from(["JSON", "Python's bytes"]))
def test_escaped_text_round_trips(post, exporter):
    assert normalize_posts([EXPORTERS[exporter](post)]) == normalize_posts([post])


@pytest.mark.parametrize(
    ("post", "expected"),
    [
        (r"one\\ntwo \\u00e9 \\\"three\\\"", 'one two é "three"'),
        (r"Q:\nWhy? :D\nyes", "Q: Why? :D yes"),
        (r"see C:\new now\nthanks", r"see C:\new now thanks"),
        ("hi <ed><U+00A0><U+00BD><ed><U+00B8><U+0080>", "hi 😀"),
        ("caf<e9> it<92>s", "café it’s"),
        ("&lt;U+00E9&gt;", "é"),
        ("itâ€™s already right: it’s", "it’s already right: it’s"),
        (r"caf\u00c3\u00a9 caf&Atilde;&copy;", "café café"),
        ("cafÃƒÂ©", "café"),
        (r"half \ud83d of it &#55357;", "half of it"),
        ("ｔｈｅ　ｖｉｏｌｉｎ！ ＠ｍａｄｅ＿ｕｐ", "the violin! [@user]"),
        ("anna.smit@example.nl, or", "[link], or"),
        ("(José.O'Made+x@mail.example.co.uk) ANNA@EXAMPLE.DE.", "([link]) [link]."),
        ("@made_up.it was @made_up.Social", "[@user].it was [@user].Social"),
        ("mailto:anna@example.xyz", "[link]"),
        ("bit.ly/abc EXAMPLE.NL/a made.guru/a1 Example.Org", "[link] [link] [link] [link]"),
    ],
)
def test_repair_applies_to_every_model(post, expected):
    assert normalize_post(post) == normalize_post(post, TextSettings()) == expected


@pytest.mark.parametrize(
    "post",
    [
        r"C:\new",
        r"in C:\Program Files\new or d:\temp\x86",
        r"docs\new\file.txt \\server\notes",
        r"\o/ \m/ ¯\_(ツ)_/¯ :\ /\/\/\ \\o//",
        r"\textbf{a} left\right \UFFFFFFFF",
        "b'day was 'fun'",
        "a note <ed> in my_x1_file, <80>",
        "I was tired.He/she left",
        "no.and/or so.It/they, cansada.Com ele, bem...com ele",
        "don´t™ 1º… CURL URLs",
        "NÃO É… “sí” così» √2 IRMÃ E",
        "I am 72, عمري ١٩, born in 1953, up at 10:30 for $1,250,000",
    ],
)
def test_text_that_resembles_escape_or_link_is_kept(post):
    assert normalize_post(post) == post


@pytest.mark.parametrize(
    ("setting", "post", "expected"),
    [
        ("pan_masks", "#USER#: #HASHTAG##URL#", "[@user]: #[link]"),
        ("word_masks", "NEWLINE one NEWLINE NEWLINE two URL HTTPURL", "one two [link] [link]"),
        ("plain_letters", "𝐛𝐨𝐥𝐝 ﬁne ﻣﺮﺣﺒﺎ", "bold fine مرحبا"),
        ("plain_letters", "你好，ｗｗ", "你好,ww"),
        ("plain_markup", "**one** two", "one two"),
        ("digit_masks", "I am 25 (1998-2023)", "I am 25 ([number])"),
        ("digit_masks", "call 5550142, id12345678", "call [number], id[number]"),
        ("digit_masks", "+1 (202) 555-0142 or (020) 555.01.42", "[number] or [number]"),
        ("digit_masks", "0 6 5 5 5 0 1 و ٠٥٥٥٠١٤٢", "[number] و [number]"),
    ],
)
def test_normalization_applies_only_with_its_setting(setting, post, expected):
    assert normalize_post(post) == normalize_post(post, TextSettings(**{setting: True})) == expected
    assert normalize_post(post, TextSettings()) == post


@pytest.mark.parametrize("method", METHODS)
def test_format_1_converts_pan_masks(method):
    profiler = Profiler.load(method=method, model=REPOSITORY / "tests/data/format-1")
    masked, unmasked = profiler.predict([["#USER# the violin #URL#"], ["@a the violin http://b"]])
    assert masked == unmasked


@pytest.mark.parametrize("method", METHODS)
def test_format_1_keeps_pan_masks_that_it_learned(method, monkeypatch):
    authors = [
        Author(a.id, [*a.posts, *[f"{n} #URL# #URL#" for n in range(9)]], "xx", labels=a.labels)
        for a in make_synthetic_authors(12)
    ]
    with monkeypatch.context() as patch:
        patch.setattr("authorprof.text.masks.convert_pan_masks", str)
        patch.setattr("authorprof.text.masks.convert_url_words", str)
        model = train(authors, method, **SMALL_SETTINGS[method]).model
    assert not migrate_text_settings(1, model).text_settings.pan_masks


def test_segmented_nfc_equals_nfc_of_whole_post():
    post = "ab e\u0301\u0323 " * 300 + "か\u3099ab" * 300
    assert normalize_post(post) == unicodedata.normalize("NFC", post)


@pytest.mark.parametrize(
    "fragment",
    [
        *["\u0301\u0323", "\u0f73", "\u0f71\u0f72", "\\", "\\n", "\\x80", "a\\", "C:\\ A", " A"],
        *["<80>", "<U+", "_x", "b'", "a@", "a@b.", "a@b.cc", "a-", ".ab/", ".Ab/c", " ", "ａ"],
    ],
    ids=ascii,
)
def test_time_is_linear(fragment):
    assert run_with_timeout(normalize_posts, ["C:\\a\\n a" + fragment * 250_000 + " end"]).endswith(
        " end\n"
    )


@pytest.mark.parametrize("encoding", ["latin-1", "sloppy-windows-1252", "mac-roman"])
@pytest.mark.parametrize(
    "post", ["it’s late… 😍", "mañana está aquí", "ذهبت اليوم إلى السوق مع أختي"]
)
def test_mojibake_is_repaired_for_every_model(post, encoding):
    mojibake = post.encode().decode(encoding)
    assert normalize_post(mojibake) == normalize_post(mojibake, TextSettings()) == post


def test_mojibake_of_emoji_alone_is_repaired():
    assert normalize_post("yes ðŸ”¥") == normalize_post("yes ð\x9f\x94¥") == "yes 🔥"


@pytest.mark.parametrize(
    ("posts", "expected"),
    [
        *[([], False), (["", " "], False), (["https://example.org @made_up"], False)],
        *[(["?! ... -_- €", "42"], False), (["RT @sam: the violin"], False)],
        *[(["@made_up ok"], True), (["😍"], True), (["لا"], True), (["晴"], True)],
    ],
)
def test_has_words(posts, expected):
    assert normalize_authors([["before"], posts]).has_words.tolist() == [True, expected]


def test_post_counts_include_repeats_but_not_blank_posts():
    batch = normalize_authors([["one", "one", " ", "<br>"], [], ["one"]])
    assert batch.texts == ["one\n", "", "one\n"]
    assert batch.post_counts.tolist() == [2, 0, 1]


def test_empty_batch():
    assert normalize_authors([]).texts == []


FRAGMENTS = [
    *"ab1 \n\t\x00\xa0\u200e\u0301\ud83dａ…<>[]*_`~#:-@\\'\"“é",
    *["RT @a:", "rt @a:", "MT #USER#:", '"@a:', "&gt;", "<b>", "<blockquote>", "[quote]", "[/b]"],
    *[
        r"\u00e9",
        r"\\",
        "_x000D_",
        "b'",
        "Ã©",
        "√©",
        "‚Äô",
        "NEWLINE",
        "-- \n",
        "# ",
        "||",
        ":joy:",
    ],
    *["--Original Message--", "555", "555-0142", "http://a", "a@b.cc", "<Media omitted>", "\ufdd8"],
    *["**a**", "_a_", "(_a_)", ":+1:", "\n- a", "\nSent from my iPad", "\n---\n", "URL", "urlLink"],
    *[
        "rt @a",
        "\n+ a",
        "\n* a",
        ">!a!<",
        "@a.social",
        "www.",
        ".com",
        "(5) ",
        "===",
        "\nFrom: a\nSent: b\nTo: c",
    ],
]
AUTHORS = st.lists(
    st.lists(st.lists(st.sampled_from(FRAGMENTS), max_size=6).map("".join), max_size=4), max_size=4
)


@given(AUTHORS)
def test_result_does_not_depend_on_batch_or_chunk_size(authors):
    expected = list(map(normalize_posts, authors))
    assert normalize_authors(authors).texts == expected
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("authorprof.text.normalization._CHUNK_CHARACTERS", 20)
        assert normalize_authors(authors).texts == expected


@given(AUTHORS)
def test_triggers_select_every_post_that_a_step_changes(authors):
    actual = normalize_authors(authors)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(ScannedPosts, "find", lambda self, _: range(len(self.posts)))
        expected = normalize_authors(authors)
    assert (actual.texts, actual.removed_counts) == (expected.texts, expected.removed_counts)
