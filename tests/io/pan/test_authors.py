"""Reading one author file. Every post is made up."""

import os
from xml.sax.saxutils import escape

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from authorprof.errors import AuthorprofError
from authorprof.io.pan import authors
from authorprof.io.pan.authors import MAX_FILE_MEGABYTES, get_author_id, read_author, read_header

plain_posts = st.lists(st.text(st.characters(categories=("L", "N", "P", "S", "Zs"))), max_size=5)


def make_xml(*documents, root='lang="en"'):
    body = "".join(f"<document>{document}</document>\n" for document in documents)
    return f"<author {root}>\n<documents>\n{body}</documents>\n</author>\n"


def wrap_cdata(text):
    return f"<![CDATA[{text.replace(']]>', ']]]]><![CDATA[>')}]]>"


def make_declaration(encoding):
    return f'<?xml version="1.0" encoding="{encoding}"?>\n'


@pytest.fixture(scope="module")
def read_content(tmp_path_factory):
    path = tmp_path_factory.mktemp("authors") / "a1.xml"

    def read_content(content):
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        author = read_author(str(path))
        assert read_header(str(path)).lang == author.lang
        return author

    return read_content


@pytest.mark.parametrize("invalid_text", ["", "&#1;"], ids=["well-formed", "repaired"])
@pytest.mark.parametrize(
    ("prolog", "encoding"),
    [
        ("", "utf-8-sig"),
        ("", "utf-16"),
        ("\ufeff" + make_declaration("UTF-16"), "utf-16-be"),
        (make_declaration("UTF-8"), "utf-16"),
        (make_declaration("ISO-8859-1"), "latin-1"),
        (make_declaration("windows-1252"), "cp1252"),
        ("\n " + make_declaration("UTF-8"), "utf-8"),
        (f"<!--{' ' * 5000}-->", "utf-8"),
    ],
)
def test_encodings_and_line_endings_have_no_effect(read_content, prolog, encoding, invalid_text):
    text = prolog + make_xml(f"café{invalid_text}\nseñor", root='lang="EN"')
    author = read_content(text.replace("\n", "\r\n").encode(encoding))
    assert (author.id, author.lang, author.posts) == ("a1", "en", ["café\nseñor"])


@pytest.mark.parametrize(
    ("document", "words"),
    [
        ("one<br/>two<p>three</p>four", "one two three four"),
        ("un<b>believ<i>a</i></b>ble<!-- note -->!", "unbelievable!"),
        ('yes<img alt="😀"/>!<img alt="a dog"/>no', "yes😀! no"),
        ("<title>one</title><body>two</body>", "one two"),
        ("one&#11;two\x0cthree", "one two three"),
        ("o&#0;n\x01e&#xFFFF;\ufffe&#99999999;", "one"),
        ("<![CDATA[a & b\x0b&amp; <3]]> & c", "a & b &amp; <3 & c"),
        ("R&D &nbsp; &amp; &#233; i <3 you, a < b", "R&D &nbsp; & é i <3 you, a < b"),
        ("&#55357;&#56832;&#55357;!", "😀!"),
        ("", ""),
    ],
)
def test_no_text_is_lost(read_content, document, words):
    first, last = read_content(make_xml(document, "last")).posts
    assert (first.split(), last) == (words.split(), "last")


@given(plain_posts, st.sampled_from([wrap_cdata, escape]), st.sampled_from(["utf-8", "utf-16"]))
def test_posts_survive_a_round_trip(read_content, posts, encode_post, encoding):
    assert read_content(make_xml(*map(encode_post, posts)).encode(encoding)).posts == posts


@given(
    plain_posts, st.sampled_from([wrap_cdata, escape]), st.sampled_from(["\x00", "\x1b", "&#8;"])
)
def test_repair_changes_only_the_invalid_text(read_content, posts, encode_post, invalid_text):
    documents = [invalid_text + encode_post(post) for post in posts]
    assert read_content(make_xml(*documents, "a & b")).posts == [*posts, "a & b"]


@given(st.integers(0, 90), st.integers(0, 9), st.binary(max_size=6))
def test_damaged_file_gives_posts_or_an_error_that_names_it(read_content, start, length, garbage):
    valid = make_xml(wrap_cdata("one"), "two").encode()
    try:
        posts = read_content(valid[:start] + garbage + valid[start + length :]).posts
    except AuthorprofError as error:
        assert "a1.xml" in str(error)
    else:
        assert "one" in posts or "two" in posts


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (make_xml("one", "two")[:-15], "line 5: broken XML"),
        (make_xml("a & b", "<b>two"), "line 4: broken XML: .*mismatch"),
        (make_xml("café").encode("latin-1"), "line 3: broken XML"),
        (b"", "broken XML"),
        (make_xml("a").encode("utf-16")[:-9], "utf-16"),
        ("<project/>", "root is <project>"),
        ("<author><post>text</post></author>", "not in <document>"),
        (make_xml("a", root='lang="../x"'), "not a language code"),
    ],
)
def test_error_names_the_file_and_the_cause(read_content, content, cause):
    with pytest.raises(AuthorprofError, match=f"a1.xml.*{cause}"):
        read_content(content)


def test_entities_and_dtds_are_never_loaded(read_content, tmp_path):
    (tmp_path / "text").write_text("private")
    (tmp_path / "dtd").write_text('<!ENTITY x "private">')
    for doctype in (
        f'[<!ENTITY x SYSTEM "{tmp_path}/text">]',
        f'SYSTEM "{tmp_path}/dtd"',
        f'[<!ENTITY % p SYSTEM "{tmp_path}/dtd"> %p;]',
    ):
        assert read_content(f"<!DOCTYPE author {doctype}>" + make_xml("a &x; b")).posts == [
            "a &x; b"
        ]


def test_only_files_over_the_size_limit_are_refused(read_content, tmp_path):
    assert len(read_content(make_xml("a" * 11_000_000)).posts[0]) == 11_000_000
    path = tmp_path / "big.xml"
    path.touch()
    os.truncate(path, MAX_FILE_MEGABYTES * 2**20 + 1)
    with pytest.raises(AuthorprofError, match="64 MB"):
        read_author(str(path))


@pytest.mark.parametrize("markup", ["<b/>", "&"])
def test_too_much_markup_is_refused(read_content, markup):
    with pytest.raises(AuthorprofError, match="tags and references"):
        read_content(make_xml(markup * 3_000_001))


def test_labels_in_root_attributes_are_not_read(read_content):
    leaky = make_xml(
        "hi", root='id="b" lang="en" type="review" gender="male" age_group="65-XX" class="1"'
    )
    assert read_content(leaky) == read_content(make_xml("hi", root='lang="en" type="reviews"'))


@pytest.mark.parametrize(
    ("name", "expected"),
    [("a.b.XML", "a.b"), ("f0_en_xxx_xxx.xml", "f0"), ("my_en_own_name.xml", "my_en_own_name")],
)
def test_id_comes_from_the_file_name(name, expected):
    assert get_author_id(name) == expected


FRAGMENTS = ["a", "é😀", " ", "\n", "\r\n", "\x0b", "\ufffe", "&amp;", "<", "]", "]]>", "<![CDATA["]
FRAGMENTS += ["]]></document><document><![CDATA[", "]]></document>\n<document><![CDATA[", "\udcff"]


@settings(max_examples=500)
@given(st.lists(st.lists(st.sampled_from(FRAGMENTS), max_size=3).map("".join), max_size=3))
def test_splitting_a_canonical_file_equals_parsing_it(posts):
    xml = make_xml(*(f"<![CDATA[{post}]]>" for post in posts)).encode(errors="surrogateescape")
    if result := authors._split_canonical(xml):
        assert result == authors._parse_author(xml)
    else:
        assert not posts or set("".join(posts)) & set(">\r\x0b\ufffe\udcff")
