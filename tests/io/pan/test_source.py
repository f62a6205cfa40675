"""Layouts, editions and truth files. Every author is made up."""

import pytest

from authorprof.editions import EDITIONS
from authorprof.errors import AuthorprofError
from authorprof.io.inputs import read_corpus, read_pan
from authorprof.io.pan.source import PanSource
from authorprof.io.pan.truth import find_truth, read_truth

PLAIN = '<author lang="en"><documents><document>hi</document></documents></author>'
BLOG = PLAIN.replace('lang="en"', 'type="blog" lang="EN"')
UNWRAPPED = '<author id="x" lang="en"><document>hi</document></author>'
NO_LANG = PLAIN.replace(' lang="en"', "")


@pytest.fixture
def write_files(tmp_path):
    def write_files(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(text.encode())
        return tmp_path

    return write_files


@pytest.mark.parametrize(
    ("file", "xml", "truth_file", "fields", "edition"),
    [
        ("a.xml", UNWRAPPED, "truth.txt", "M:::50-XX:::0.1:::0:::0:::0:::-0.2", 2015),
        ("en/a.xml", UNWRAPPED, "en.txt", "F:::18-24:::0.1:::0:::0:::0:::0", 2015),
        ("a_en_xxx_xxx.xml", BLOG, "truth.txt", "MALE:::65-xx", 2016),
        ("unzipped/en/a.XML", NO_LANG, "unzipped/en/truth.txt", "male:::new zealand", 2017),
        ("en/text/a.xml", NO_LANG, "en/en.txt", "male", 2018),
        ("en/text/a.xml", PLAIN, "en.txt", "male", 2018),
        ("en/a.xml", PLAIN, "en/truth.txt", "male", 2018),
        ("en/a.xml", PLAIN, "en/truth.txt", "bot:::bot", 2019),
        ("en/a.xml", PLAIN, "en/truth.txt", "NI", 2022),
    ],
)
def test_edition_is_detected_from_any_directory_level(
    write_files, file, xml, truth_file, fields, edition
):
    root = write_files({file: xml, truth_file: f"a:::{fields}\n"})
    for path in (root, (root / file).parent, root / file):
        corpus = read_pan(path)
        [author] = corpus.authors
        assert (corpus.edition, author.id, author.lang) == (edition, "a", "en")
        assert len(author.labels) == len(fields.split(":::"))
    assert PanSource([root], None).detect_edition() == edition
    assert list(find_truth(root).values()) == [root / truth_file]


def test_editions_2020_and_2021_require_the_option(write_files):
    root = write_files({"en/a.xml": PLAIN, "en/truth.txt": "a:::1"})
    with pytest.raises(AuthorprofError, match="--edition"):
        read_pan(root)
    assert read_pan(root, edition=2021).authors[0].labels == {"type": "1"}


def test_age_placeholder_is_not_a_variety(write_files):
    root = write_files({"nl/a.xml": NO_LANG, "nl/truth.txt": "a:::MALE:::XX-XX"})
    assert read_pan(root).edition == 2016


def test_hidden_and_unrelated_files_are_ignored(write_files):
    ignored_files = ["en/text/._a.xml", ".DS_Store", "__MACOSX/en/text/a.xml", "en/photo/a/b.xml"]
    root = write_files({"en/text/a.xml": PLAIN, **dict.fromkeys(ignored_files, "\0")})
    (root / "en/loop").symlink_to(root)
    assert [author.id for author in read_pan(root).authors] == ["a"]


def test_one_unusual_file_does_not_decide_the_edition(write_files):
    files = {"0.xml": '<author lang="en"/>', "a.xml": UNWRAPPED, "b.xml": BLOG, "c.xml": BLOG}
    assert read_pan(write_files(files)).edition == 2016


def test_lang_selects_authors_and_is_the_default(write_files):
    root = write_files({"a.xml": PLAIN, "b.xml": NO_LANG, "c.xml": PLAIN.replace('"en"', '"es"')})
    assert [(a.id, a.lang) for a in read_pan(root, lang="ES").authors] == [("b", "es"), ("c", "es")]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"notes.md": ""}, "no authors found"),
        ({"a.xml": NO_LANG}, "a.xml.*--lang"),
        ({"a.xml": "<", "b.xml": "<"}, "a.xml.*\n.*b.xml"),
        ({"x/a.xml": PLAIN, "y/a.xml": PLAIN}, "same id: a"),
        ({"x/a.xml": BLOG, "y/b.xml": PLAIN}, "mixes editions"),
        ({"a.xml": PLAIN}, "no truth file"),
    ],
)
def test_invalid_corpus_is_a_clear_error(write_files, files, message):
    with pytest.raises(AuthorprofError, match=message):
        read_corpus(write_files(files))


def test_unmatched_ids_are_logged(write_files, caplog):
    root = write_files({"a.xml": PLAIN, "extra.xml": PLAIN, "truth.txt": "A:::M\nlost:::F"})
    assert [(a.id, a.labels) for a in read_corpus(root).authors] == [("a", {"gender": "male"})]
    assert "no author file for 1 id: lost" in caplog.text
    assert "no label: extra" in caplog.text


def test_invalid_truth_file_is_ignored_without_labels(write_files):
    root = write_files({"a.xml": PLAIN, "truth.txt": "?"})
    assert read_pan(root, labelled=False).authors[0].labels == {}


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffa:::female:::great britain\r\n\r\nb:::male:::canada",
        " a ::: F ::: Great  Britain \nb:::MAN:::CANADA:::\nb:::m:::canada\n",
        'a;f;"great britain"\n;;\nb;m;canada\n',
        "a\tFemale\tgreat\xa0britain\rb\tM\tcanada\r",
    ],
)
def test_truth_formatting_has_no_effect(write_files, text):
    assert read_truth(write_files({"t": text}) / "t", EDITIONS[2017], "en") == {
        "a": {"gender": "female", "variety": "great britain"},
        "b": {"gender": "male", "variety": "canada"},
    }


def test_language_without_age_keeps_the_column(write_files):
    file = write_files({"t": "a;F;XX-XX;0,5;0.1;0;-0.1;0.2"}) / "t"
    labels = read_truth(file, EDITIONS[2015], "it")["a"]
    assert (labels["extroverted"], labels["conscientious"], "age" in labels) == (0.5, -0.1, False)


@pytest.mark.parametrize(
    ("text", "edition", "message"),
    [
        ("a:::M\nb:::F\na:::F", 2018, r"other labels: a \(line 3\)"),
        ("a:::M\nb male", 2018, "line 2: expected id:::"),
        ("a:::tall", 2018, "line 1: 'tall' is not a value of gender"),
        ("a:::male", 2017, "line 1: .*missing"),
        ("a:::male:::canadab:::male:::canada", 2017, "line 1: .*too many"),
        ("a:::male:::25-34", 2017, "'25-34' is not a value of variety"),
        ("a:::M:::25-34:::nan:::0:::0:::0:::0", 2015, "'nan' is not a value of extroverted"),
    ],
)
def test_invalid_truth_is_a_clear_error(write_files, text, edition, message):
    with pytest.raises(AuthorprofError, match=message):
        read_truth(write_files({"t": text}) / "t", EDITIONS[edition], "en")


@pytest.mark.parametrize("lang", ["nl", "de"])
def test_age_is_read_in_any_language_that_states_it(write_files, lang):
    xml = BLOG.replace("EN", lang)
    root = write_files(
        {"a.xml": xml, "b.xml": xml, "truth.txt": "a:::MALE:::25-34\nb:::MALE:::XX-XX"}
    )
    assert [author.labels.get("age") for author in read_corpus(root).authors] == ["25-34", None]


def test_subdirectories_may_name_any_language(write_files):
    root = write_files({"nb/de/truth.txt": "a:::M", "nb/fr/text/truth.txt": "b:::F"})
    assert list(find_truth(root / "nb")) == ["de", "fr"]
    assert list(find_truth(root / "nb/de")) == [None]
