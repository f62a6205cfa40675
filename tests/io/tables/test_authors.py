"""Grouping of rows by author: languages, extra columns and the size limit."""

import io
import json
import tempfile
import tracemalloc
from collections import Counter
from unittest.mock import patch

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from authorprof import AuthorprofError, records, train
from authorprof.io.inputs import open_source, read_corpus
from authorprof.io.tables import TableOptions, columnar
from authorprof.io.tables import rows as spool
from tests.io.tables.helpers import (
    ENGLISH,
    GERMAN,
    SPANISH,
    read_authors,
    read_csv,
    read_posts,
    stream_authors,
)
from tests.synthetic import SMALL_SETTINGS, make_synthetic_authors


def group_rows_naively(rows):
    """The reference for `(id, lang, posts, extra)`, from rows of `(id, post, tag, group)`."""
    for author_id in dict.fromkeys(row[0] for row in rows):
        author_rows = [row[1:] for row in rows if row[0] == author_id]

        def rank_tag(tag, author_rows=author_rows):
            posts = [post for post, row_tag, _ in author_rows if row_tag == tag]
            return sum(map(bool, posts)), sum(map(len, posts)), len(posts), tag

        lang = max({tag for _, tag, _ in author_rows if tag}, key=rank_tag, default=None)
        used_rows = [(post, group) for post, tag, group in author_rows if tag in ("", lang)]
        for group in dict.fromkeys(group for _, group in used_rows):
            posts = [post for post, row_group in used_rows if post and row_group == group]
            yield author_id, lang, posts, {"group": group} if group else {}


@given(
    rows=st.lists(
        st.tuples(
            st.sampled_from("abcd"),
            st.text("xé😀\ud83d", max_size=4),
            st.sampled_from(["", "en", "es", "it"]),
            st.sampled_from(["", "p", "q"]),
        ),
        min_size=1,
    ),
    memory_characters=st.sampled_from([0, 300, 10**6]),
    batch_characters=st.sampled_from([1, 250, 10**6]),
)
def test_grouping_matches_the_reference(rows, memory_characters, batch_characters):
    frame = pd.DataFrame(rows, columns=["author", "text", "lang", "group"], dtype=object)
    source = open_source(frame, options=TableOptions(split_by="group"), identify_languages=False)
    with (
        patch.object(spool, "MAX_MEMORY_CHARACTERS", memory_characters),
        patch.object(records, "BATCH_CHARACTERS", batch_characters),
        patch.object(columnar, "_MAX_BATCH_ROWS", 3),
    ):
        authors = [author for batch in source.iter_batches() for author in batch.iter_authors()]
    assert [(a.id, a.lang, a.posts, a.extra) for a in authors] == list(group_rows_naively(rows))


@pytest.mark.parametrize(("langs", "batch_count"), [(["en", "en"], 4), (["en", "es"], 2)])
def test_batch_grows_with_the_number_of_languages(monkeypatch, langs, batch_count):
    monkeypatch.setattr(records, "BATCH_CHARACTERS", 1000)
    frame = pd.DataFrame({"author": list("abcd"), "text": "x" * 900, "lang": langs * 2})
    assert len(list(open_source(frame).iter_batches())) == batch_count


def test_id_is_one_person_in_their_most_frequent_language(write_table, run_predict):
    tags = ["und", "en", "qme", "", "es", "zxx", "EN", "und", "und", "NA", "\\N", "unknown"]
    rows = [("a", f"{ENGLISH} {index}", tag) for index, tag in enumerate(tags)]
    rows += [("b", SPANISH, "es"), ("b", "lol", "en"), ("b", "sí", "es")]
    path = write_table("author text lang", *rows)
    predictions, log_output = run_predict(path)
    assert predictions == ["a en 11", "b es 2"]
    assert "left out 2 posts by 2 authors" in log_output
    predictions, log_output = run_predict(path, "--lang", "en")
    assert predictions == ["a en 11"]
    assert "--lang en left out 1 author with 3 posts (es: 1)" in log_output
    assert "left out 1 post by 1 author" in log_output
    expected = [post for name, post, tag in rows if name == "a" and tag != "es"]
    assert stream_authors(path, lang=None)[0].posts == expected


def test_corpus_is_sorted_by_language_and_id(write_file):
    path = write_file("t.csv", "author,text,lang\nc,5,es\na,1,EN\na,2,\nb,3,es\nb,44,en-GB\n")
    authors = read_authors(path, lang=None)
    assert [(a.lang, a.id) for a in authors] == [("en", "a"), ("en", "b"), ("es", "c")]
    assert read_posts(path) == {"a": ["1", "2"], "b": ["44"]}


def test_tie_goes_to_the_most_text_in_prediction_and_truth(write_table, run_predict, cli, tmp_path):
    rows = [("a", "sí", "es", "male"), ("a", ENGLISH, "en", "male"), ("a", "NA", "es", "male")]
    for ordered_rows in (rows, rows[::-1]):
        path = write_table("author text lang gender", *ordered_rows)
        assert run_predict(path)[0] == ["a en 1"]
        result = cli("evaluate", "-p", tmp_path / "out.csv", "-t", path)
        assert "no predictions" not in result.log_output


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        (["es"], "es"),
        (["en-US", "en"], "en"),
        (["es", "und"], "es"),
        (["en", "es"], None),
        ([], None),
        ("['es']", "es"),
        ('c("es")', "es"),
        ("en,es", None),
        ("spa_Latn", "es"),
    ],
)
def test_list_of_tags_counts_if_it_names_one_language(write_file, tags, expected):
    path = write_file("t.jsonl", json.dumps({"author": "a", "text": "t", "lang": tags}))
    [author] = open_source(path, identify_languages=False).read_corpus().authors
    assert author.lang == expected


def test_lang_selects_equivalent_codes_except_in_training(write_table):
    path = write_table("author text lang", ("a", "t", "no"), ("b", "t", "nb"), ("c", "t", "sv"))
    assert [author.id for author in stream_authors(path, "no")] == ["a", "b"]
    assert list(read_posts(path, "no")) == ["a"]


def test_language_is_detected_without_a_tag(write_table, run_predict):
    predictions, log_output = run_predict(
        write_table("author text", ("a", ENGLISH), ("b", SPANISH))
    )
    assert predictions == ["a en 1", "b es 1"]
    assert "Detected the language of 2 authors" in log_output
    path = write_table("author text lang", ("a", SPANISH, "und"), ("b", GERMAN, ""))
    predictions, log_output = run_predict(path, status=1)
    assert predictions == ["a es 1"]
    assert "1 author in de" in log_output


def test_short_text_has_no_language_and_empty_cells(write_table, run_predict, tmp_path):
    posts = [ENGLISH, "ok", "yes", "👍 http://example.com/the", ""]
    path = write_table("author text", *zip("abcde", posts, strict=True))
    _, log_output = run_predict(path)
    first_row, *other_rows = read_csv(tmp_path / "out.csv")[1:]
    assert all(first_row)
    assert [[cell for cell in row if cell] for row in other_rows] == [
        [name, "0"] for name in "bcde"
    ]
    assert "--lang" in log_output
    assert run_predict(path, "--lang", "en")[0][1:3] == ["b en 1", "c en 1"]


def test_model_of_one_language_needs_no_detection(write_table, run_predict, cli, tmp_path):
    authors = make_synthetic_authors(24, lang="tlh")  # no detector has this code
    train(authors, "spi", **SMALL_SETTINGS["spi"]).save(tmp_path / "model")
    path = write_table("author text", *(("a", post) for post in authors[0].posts))
    assert run_predict(path, "--model", tmp_path / "model")[0] == ["a tlh 12"]
    assert "tlh" in cli("explain", path, "--author", "a", "--model", tmp_path / "model").stdout


def test_training_leaves_out_rare_and_unidentified_languages(write_table, caplog):
    rows = [(f"a{n}", ENGLISH, "x") for n in range(8)] + [("b", GERMAN, "y"), ("c", "ok", "y")]
    corpus = read_corpus(write_table("author text y", *rows), options=TableOptions(labels=["y"]))
    assert [author.lang for author in corpus.authors] == ["en"] * 8
    assert "rare in this table: b (de)" in caplog.text
    assert "left out 1 author with too little text to identify a language" in caplog.text
    assert not corpus.errors


def test_training_leaves_out_a_rare_tag_but_keeps_a_small_language(write_table, caplog):
    tags = ["en"] * 60 + ["nl"] * 5 + ["tl"]
    path = write_table(
        "author text lang y", *((f"a{n}", "t", tag, "x") for n, tag in enumerate(tags))
    )
    corpus = read_corpus(path, options=TableOptions(labels=["y"]))
    assert Counter(author.lang for author in corpus.authors) == {"en": 60, "nl": 5}
    assert "rare in this table: a65 (tl)" in caplog.text


def test_three_letter_tags_name_the_same_languages(write_table, run_predict):
    rows = [("a", ENGLISH, "eng"), ("a", "and pears", "en"), ("b", SPANISH, "spa_Latn")]
    assert run_predict(write_table("author text lang", *rows))[0] == ["a en 2", "b es 1"]


def test_stored_model_with_a_three_letter_code_predicts(write_table, run_predict, tmp_path):
    train(make_synthetic_authors(12), "spi", **SMALL_SETTINGS["spi"]).save(tmp_path / "model")
    manifest = tmp_path / "model/en/spi/manifest.json"
    manifest.write_text(json.dumps(json.loads(manifest.read_text()) | {"lang": "eng"}))
    path = write_table("author text lang", ("a", "the violin", "eng"))
    assert run_predict(path, "--model", tmp_path / "model")[0] == ["a en 1"]


@pytest.mark.parametrize(("letter", "post_count"), [("é", 51), ("x", 1)])
def test_oversized_author_does_not_affect_the_others(write_table, run_predict, letter, post_count):
    post = letter * (10_100_000 // post_count // len(letter.encode()))
    path = write_table("author text", ("a", ENGLISH), *[("big", post)] * post_count, ("c", ENGLISH))
    predictions, log_output = run_predict(path, "--lang", "en", status=1)
    assert predictions == ["a en 1", "c en 1"]
    assert "big has" in log_output
    assert "10 MB" in log_output


def test_oversized_author_is_neither_held_nor_spooled(write_table, monkeypatch):
    monkeypatch.setattr(spool, "MAX_MEMORY_CHARACTERS", 10**6)
    monkeypatch.setattr(tempfile, "TemporaryFile", io.BytesIO)  # so that tracemalloc counts it
    path = write_table("author text", *[("big", "x" * 100_000)] * 400, ("a", "t"))
    tracemalloc.start()
    try:
        posts = read_posts(path)
        peak_bytes = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert posts == {"a": ["t"]}
    assert peak_bytes < 20e6


@pytest.mark.parametrize("has_temporary_directory", [True, False])
def test_spooled_rows_are_grouped_in_order(
    write_table, small_blocks, monkeypatch, has_temporary_directory
):
    monkeypatch.setattr(spool, "MAX_MEMORY_CHARACTERS", 7000)
    path = write_table("author text", *((f"a{row % 150}", row) for row in range(450)))
    if not has_temporary_directory:
        monkeypatch.setattr(tempfile, "tempdir", str(path / "absent"))
    assert open_source(path, "en").estimate_size()[0] == 150
    assert [(author.id, author.posts) for author in stream_authors(path)] == [
        (f"a{n}", [str(n), str(n + 150), str(n + 300)]) for n in range(150)
    ]


def test_extra_columns_and_posts_by_group(write_table):
    rows = [("a", "1", "x", "2020.0"), ("b", "2", "NA", "2020"), ("a", "3", "", "2021")]
    path = write_table(
        "author text forum year", *rows, ("a", "4", "x", "2020"), ("b", "5", "", "NA")
    )

    def read_groups(**options):
        return [
            (author.id, author.posts, author.extra) for author in stream_authors(path, **options)
        ]

    assert read_groups(extra=["forum"]) == [("a", [*"134"], {"forum": "x"}), ("b", [*"25"], {})]
    assert read_groups(split_by="year") == [
        ("a", [*"14"], {"year": "2020"}),
        ("a", ["3"], {"year": "2021"}),
        ("b", ["2"], {"year": "2020"}),
        ("b", ["5"], {}),
    ]
    with pytest.raises(AuthorprofError, match=r"conflicting groups.* a \(year: 2020 and 2021\)"):
        read_groups(extra=["year"])
    with pytest.raises(AuthorprofError, match="no column 'town'"):
        read_groups(extra=["town"])


def test_select_author_reads_one_or_names_some(write_table):
    source = open_source(write_table("author text", ("NA", "0"), ("a", "1"), ("b", "2")), "en")
    [author] = source.select_author("b").read_corpus(labelled=False).authors
    assert author.posts == ["2"]
    with pytest.raises(AuthorprofError, match=r"no author 'c': .* such as a, b"):
        source.select_author("c").read_corpus(labelled=False)
