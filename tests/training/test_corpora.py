"""Which authors are loaded, how repeated ids are merged, and which domain each author is in."""

from dataclasses import replace

import pandas
import pytest

from authorprof import Author, AuthorprofError, train
from authorprof.io.tables import TableOptions
from authorprof.records import Corpus
from tests.synthetic import make_synthetic_authors, write_pan_corpus
from tests.text.helpers import normalize_posts
from tests.training.helpers import (
    load_authors,
    make_numbered_authors,
    make_recurring_people,
    write_table,
)

AUTHORS = make_synthetic_authors(30)
GENDER_COLUMN = TableOptions(labels=["gender"])


@pytest.mark.parametrize("labels", [{"gender": "male"}, {"party": "green"}])
def test_different_people_with_one_id_are_not_merged(labels):
    other = Author(AUTHORS[0].id, ["something else"], "en", labels=labels)
    with pytest.raises(AuthorprofError, match=r"0-000 \(second\).*different ids"):
        load_authors([Corpus("first", AUTHORS), Corpus("second", [other])])


def test_corpora_that_both_number_their_authors_hold_different_people():
    corpora = [Corpus(f"survey{seed}", make_numbered_authors(20, seed)) for seed in range(3)]
    authors = load_authors(corpora)
    assert len({author.id for author in authors}) == 60
    assert len({author.domain for author in authors}) == 3


def test_a_few_conflicting_labels_among_many_equal_ones_are_an_error():
    mistyped = [replace(author, labels={"gender": "male"}) for author in AUTHORS[:4]]
    with pytest.raises(AuthorprofError, match="0-000 .*0-002 "):
        load_authors([AUTHORS, mistyped + AUTHORS[4:]])


def test_one_person_in_two_corpora_keeps_all_posts_and_labels(caplog):
    first = Author("a", ["one", "two"], "en", labels={"gender": "male"})
    second = Author("a", ["two", "three"], "en", labels={"party": "green"})
    (merged,) = load_authors([Corpus("first", [first]), Corpus("second", [second])])
    assert (merged.text, merged.post_count) == (normalize_posts(["one", "two", "three"]), 3)
    assert merged.labels == {"gender": "male", "party": "green"}
    assert "1 repeated id: a (second)" in caplog.text


def test_an_author_may_span_files_and_have_a_label_in_only_one(tmp_path):
    early = [replace(author, posts=author.posts[:5]) for author in AUTHORS]
    late = [replace(author, posts=author.posts[5:]) for author in AUTHORS]
    late[1] = replace(late[1], labels={})
    paths = [write_table(tmp_path / "early.csv", early), write_table(tmp_path / "late.csv", late)]
    authors = load_authors(paths, table_options=GENDER_COLUMN)
    assert [author.text for author in authors] == [normalize_posts(a.posts) for a in AUTHORS]
    assert {author.domain for author in authors} == {str(paths[0])}


def test_each_corpus_is_a_domain_unless_it_shares_an_author():
    parts = {"a": AUTHORS[:2], "b": AUTHORS[2:4], "c": AUTHORS[1:2] + AUTHORS[4:5]}
    authors = load_authors([Corpus(name, members) for name, members in parts.items()])
    assert [author.domain for author in authors] == ["a", "a", "b", "b", "a"]


def test_each_list_of_authors_is_a_domain():
    authors = load_authors([AUTHORS[:1], AUTHORS[1:3]])
    assert [author.domain for author in authors] == ["authors", "authors (2)", "authors (2)"]


def test_frames_are_separate_domains_and_their_row_numbers_are_separate_ids():
    frames = [
        pandas.DataFrame({"text": ["one", "two"], "gender": genders})
        for genders in (["female", "male"], ["male", "female"])
    ]
    options = replace(GENDER_COLUMN, author_column=None)
    authors = load_authors(frames, table_options=options, lang="en")
    assert len({author.id for author in authors}) == 4
    assert len({author.domain for author in authors}) == 2


def test_aliases_of_traits_and_labels_are_merged_across_corpora():
    others = [
        replace(author, labels={"Sex": {"female": "Woman", "male": "M"}[author.labels["gender"]]})
        for author in make_synthetic_authors(6, seed=1)
    ]
    profiler = train([Corpus("first", AUTHORS), Corpus("second", others)], "spi")
    assert profiler.traits["gender"] == ("female", "male") and "Sex" not in profiler.traits
    assert profiler.trained_on["gender"] == (("first", "second"), 36)


def test_the_label_table_serves_all_corpora_and_may_hold_the_domain(tmp_path, caplog):
    unlabelled = [replace(author, labels={}) for author in AUTHORS[:4]]
    paths = [write_table(tmp_path / f"{i}.csv", unlabelled[i : i + 2]) for i in (0, 2)]
    labelled = pandas.DataFrame({"author": [a.id for a in unlabelled], "sex": list("FMFM")})
    labelled["site"] = ["forum", "blog", "blog", "forum"]
    authors = load_authors(paths, table_options=GENDER_COLUMN, labelled=labelled, domain="site")
    assert [author.labels["gender"] for author in authors] == list("FMFM")
    assert [author.domain for author in authors] == list(labelled["site"])
    assert not caplog.text


@pytest.mark.parametrize(("edition", "person_count"), [(2015, 40), (None, 1)])
def test_one_truth_line_of_pan_2015_is_one_person(edition, person_count):
    authors = load_authors(Corpus("corpus", make_recurring_people(), edition))
    assert len({author.person_key for author in authors}) == person_count


def test_authors_who_are_left_out_are_named(caplog):
    spanish = Author("spanish", ["hola"], "es", labels={"gender": "male"})
    unknown = Author("unknown", ["hello"], "en", labels={"gender": None, "height": float("nan")})
    wordless = Author("wordless", ["@made_up"], "en", labels={"gender": "male"})
    profiler = train([*AUTHORS, spanish, unknown, wordless], "spi", lang="en")
    assert profiler.count_trained([spanish.posts, unknown, wordless, AUTHORS[0]]) == 1
    assert "in another language: spanish" in caplog.text
    assert "with no label: unknown" in caplog.text
    assert "with no text: wordless" in caplog.text


def test_raw_posts_are_not_kept(tmp_path):
    authors = load_authors(write_pan_corpus(tmp_path, AUTHORS))
    expected = [((), normalize_posts(author.posts)) for author in AUTHORS]
    assert [(author.posts, author.text) for author in authors] == expected
