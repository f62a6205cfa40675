"""An author of another language gets no prediction. Every post is made up."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from random import Random

import pytest

from authorprof import Author, AuthorprofError, Profiler, SpiClassifier, read_pan, train
from authorprof.methods import METHODS
from tests.golden import POSTS
from tests.synthetic import SMALL_SETTINGS, make_synthetic_authors, write_pan_corpus
from tests.text.helpers import POSTS_BY_LANGUAGE

MORE_POLISH = ["Nie wiem jeszcze, czy zdążę kupić chleb oraz mleko, zanim zamkną nasz sklep"]


def find_other_languages(profiler, *authors):
    return [profile.other_language for profile in profiler.predict(authors)]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("lang", ["en", "es", "ar"])
def test_bundled_model_predicts_only_for_its_language(lang, method):
    profiles = Profiler.load(lang, method).predict(POSTS_BY_LANGUAGE.values())
    assert [p.other_language or lang for p in profiles] == list(POSTS_BY_LANGUAGE)
    assert [bool(p.labels or p.probabilities or p.scores) for p in profiles] == [
        language == lang for language in POSTS_BY_LANGUAGE
    ]


def test_other_languages_are_logged_and_other_predictions_are_unchanged(trained, caplog):
    authors = [POSTS["en"], POSTS["es"], Author("amal", POSTS["en"], "AR"), ["the violin"]]
    profiles = trained.predict(authors)
    assert caplog.messages == [
        "No prediction for 2 authors whose language is not en: authors[1] (es), amal (ar)"
    ]
    unchecked = trained.predict(authors, check_language=False)
    assert [a == b for a, b in zip(profiles, unchecked, strict=True)] == [True, False, False, True]
    with ThreadPoolExecutor(1) as executor:
        assert trained.predict(iter(authors), executor) == profiles
    with pytest.raises(AuthorprofError, match="language of the author is es"):
        trained.explain(POSTS["es"])


@pytest.mark.parametrize("stated", ["EN", "en-GB", "English", "eng", "und", "", "not stated"])
def test_equivalent_or_uninformative_stated_language_passes(trained, stated):
    assert find_other_languages(trained, Author("a", POSTS["en"], stated)) == [None]


def test_short_and_bilingual_texts_pass(trained):
    assert (
        find_other_languages(trained, ["mañana vamos a la playa"], POSTS["es"] + POSTS["en"][:1])
        == [None] * 2
    )


def test_bilingual_text_passes_if_it_starts_in_other_language(trained):
    opening = [f"{post} {index}" for index in range(12) for post in POSTS["es"]]
    mixed = [f"{POSTS['es'][0]} {index} and that was it" for index in range(36)]
    assert find_other_languages(trained, opening, opening + mixed) == ["es", None]


def test_pan_author_gets_prediction_and_warning(trained, tmp_path, caplog):
    write_pan_corpus(tmp_path, [Author("a", POSTS["es"], "en"), Author("b", POSTS["es"], "es")])
    in_en, in_es = read_pan(tmp_path).authors
    assert [bool(profile.labels) for profile in trained.predict([in_en, in_es])] == [True, False]
    assert "An unreliable prediction for 1 author whose language is not en: a (es)" in caplog.text
    assert trained.explain(in_en).label == trained.predict([in_en])[0].labels["gender"]


@pytest.mark.parametrize("method", METHODS)
def test_small_model_of_any_language_is_checked(method):
    words = " ".join(POSTS_BY_LANGUAGE["pl"]).split()
    posts = [" ".join(Random(seed).sample(words, len(words))) for seed in range(6)]
    authors = [Author(str(n), [post], labels={"x": "ab"[n % 2]}) for n, post in enumerate(posts)]
    profiler = train(authors, method, lang="pl", **SMALL_SETTINGS[method])
    languages = find_other_languages(
        profiler, MORE_POLISH, POSTS["en"], POSTS["ar"], POSTS["en"] + MORE_POLISH
    )
    assert languages == [None, "en", "ar", None]


@pytest.mark.parametrize(("lang", "expected"), [("hi", "es"), ("xx", None)])
def test_text_that_resembles_training_text_passes_for_any_model_language(lang, expected):
    authors = make_synthetic_authors(12, lang=lang)
    assert find_other_languages(train(authors, "spi"), authors[0].posts, POSTS["es"]) == [
        None,
        expected,
    ]


def test_estimator_does_not_check_language():
    authors = make_synthetic_authors(12)
    fitted = SpiClassifier(lang="en").fit(authors, [a.labels["gender"] for a in authors])
    assert fitted.predict([POSTS["es"]])[0] in ("female", "male")


def test_detector_is_loaded_only_if_cheap_tests_fail():
    words = ["violin orchard lantern " * 9]
    cases = [(POSTS["en"], False), (words, False), (POSTS["es"], True), (POSTS["es"], False)]
    program = (
        "import sys; from authorprof import Author, Profiler\n"
        f"for posts, pan in {cases!a}:\n"
        "    Profiler.load('en', 'spi').predict([Author('a', posts, requires_prediction=pan)])\n"
        "    print('py3langid' in sys.modules)"
    )
    output = subprocess.check_output([sys.executable, "-c", program], text=True)
    assert output.split() == ["False", "False", "False", "True"]
