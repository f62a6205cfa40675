"""Language identification of made-up text."""

import pytest
from py3langid.langid import MODEL_FILE, LanguageIdentifier

from authorprof._utils.arrays import compute_offsets
from authorprof.text.language_identification import (
    STOP_WORD_LANGUAGES,
    STOP_WORDS,
    LanguageDetector,
    WordStatistics,
    build_detector_input,
    identify_author_languages,
    identify_languages,
    load_detector,
)
from authorprof.text.languages import MACROLANGUAGES
from authorprof.text.normalization import normalize_authors
from tests.text.helpers import POSTS_BY_LANGUAGE

CANDIDATES = ("ar", "en", "es", "it", "nl", "pt")
TEXTS = normalize_authors(POSTS_BY_LANGUAGE.values()).texts


def identify_authors(authors, candidates=CANDIDATES):
    posts = [post for author in authors for post in author]
    return identify_author_languages(posts, compute_offsets(list(map(len, authors))), candidates)


@pytest.mark.parametrize("candidates", [(), CANDIDATES, ("en", "xx")])
def test_language_is_identified(candidates):
    assert identify_authors(POSTS_BY_LANGUAGE.values(), candidates) == list(POSTS_BY_LANGUAGE)


@pytest.mark.parametrize("candidates", [(), CANDIDATES])
def test_short_or_wordless_text_has_no_language(candidates):
    posts = ["ok", "hi", "no", "yes", "hahahahaha lol", "", "@made_up #hello http://a.org 12 😀"]
    authors = [[], *([post] for post in posts), POSTS_BY_LANGUAGE["pl"]]
    assert identify_authors(authors, candidates) == [None] * (len(posts) + 1) + ["pl"]


def test_short_sentence_is_identified_as_candidate():
    assert identify_authors([["I love my cat"], ["buenos días"]]) == ["en", "es"]


def test_candidate_wins_within_margin():
    detector = load_detector()
    assert detector.detect(["no problem"], ["en", "xx"], margin=3) == ["en"]
    assert detector.detect(["no problem"], [], margin=3) != ["en"]


def test_equivalent_candidate_is_returned():
    post = "Jeg skal reise til fjellet i helgen sammen med søsteren min, hvis været blir bra"
    assert identify_authors([[post]], ["en", "nb"]) == ["nb"]


def test_reposts_do_not_decide_language():
    reposts = [f"RT @made_up: {post} {n}" for post in POSTS_BY_LANGUAGE["en"] for n in range(5)]
    assert identify_authors([POSTS_BY_LANGUAGE["pl"] + reposts]) == ["pl"]


def test_related_language_is_not_identified_by_shared_stop_words():
    post = "Ek het dit met my ma bespreek, maar wat op die lys staan, wil sy nog nie koop nie"
    assert identify_authors([[post]]) == ["af"]


def test_decisive_stop_words_do_not_load_detector(monkeypatch):
    monkeypatch.setattr("authorprof.text.language_identification.load_detector", None)
    assert identify_languages(["I hope that you and your cat are well\n", "ok\n"]) == ["en", None]


def test_detector_needs_no_temporary_directory(monkeypatch, tmp_path):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "missing"))
    assert LanguageDetector().detect([build_detector_input(TEXTS[-1])], [], margin=0) == ["ja"]


def test_batch_detector_agrees_with_py3langid():
    reference = LanguageIdentifier.from_model_file(MODEL_FILE)
    word_lists = [build_detector_input(text).split() for text in TEXTS]
    phrases = [" ".join(words[i : i + 4]) for words in word_lists for i in range(len(words) - 3)]
    expected = [
        next(MACROLANGUAGES.get(code, code) for code, _ in reference.rank(phrase) if code != "zxx")
        for phrase in phrases
    ]
    assert load_detector().detect(["", *phrases, ""], [], margin=0) == [None, *expected, None]


def test_stop_word_statistics_equal_reference_counts():
    texts = ["The cat and the dog, #and 12 y\n", "", "el gato y los perros\n"]
    statistics = WordStatistics(texts)
    for row, text in enumerate(texts):
        words = build_detector_input(text).split()
        assert statistics.character_counts[row] == sum(len(word) + 1 for word in words)
        for column, lang in enumerate(STOP_WORD_LANGUAGES):
            matches = [word for word in words if word in STOP_WORDS[lang]]
            assert statistics.stop_word_rates[row, column] == len(matches) / max(len(words), 1)
            assert statistics.distinct_stop_word_counts[row, column] == len(set(matches))
