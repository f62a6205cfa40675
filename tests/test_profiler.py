"""Prediction and explanation from Python, with every method."""

import pickle
import subprocess
import sys
import tracemalloc
from dataclasses import replace

import numpy as np
import pytest

import authorprof
from authorprof import Author, AuthorprofError, Profiler, evaluate, train
from authorprof.editions import EDITIONS
from authorprof.methods import METHODS
from authorprof.records import MAX_AUTHOR_BYTES, Corpus, Profile
from authorprof.storage import store
from tests.synthetic import SMALL_SETTINGS, make_synthetic_authors

TEST_AUTHORS = make_synthetic_authors(30, seed=1)
SPANISH = ["Estoy cansada, pero mañana vamos a la playa con mis primas y el perro de los vecinos"]


def test_classes_and_numbers_are_learned(trained):
    traits = evaluate(TEST_AUTHORS, trained.predict(TEST_AUTHORS)).languages["en"].traits
    assert min(traits["gender"].value, traits["variety"].value) > 0.85
    assert traits["height"].value < 7  # the standard deviation is 10


def test_prediction_is_independent_of_the_other_authors(trained, monkeypatch):
    authors = [*TEST_AUTHORS, [], ["x"], *TEST_AUTHORS[::-1]] * 2
    expected = [trained.predict([author])[0] for author in authors]
    assert trained.predict(authors) == expected
    monkeypatch.setattr("authorprof.records.BATCH_CHARACTERS", 3000)
    monkeypatch.setattr("authorprof.profiler._AUTHORS_PER_BATCH", 50)
    assert trained.predict(authors) == expected


@pytest.mark.parametrize("posts", [[], ["", " <br> "], ["https://example.org/a"], ["@someone"]])
def test_author_with_no_words_gets_no_labels(trained, posts):
    assert trained.predict([posts]) == [Profile({})]
    with pytest.raises(AuthorprofError, match="no words"):
        trained.explain(posts)


def test_columns_hold_the_prior_for_an_empty_text(trained):
    predictions = trained.predict_texts([""])
    assert not predictions.has_prediction[0]
    assert predictions.values["gender"].tolist() == [[0.5, 0.5]]
    assert predictions.get_labels("height")[0] == pytest.approx(170.5, abs=0.2)


def test_prior_label_is_the_most_frequent():
    profiler = train(make_synthetic_authors(12)[1:], "spi")
    assert profiler.predict_texts([""]).get_labels("gender").tolist() == ["male"]


def test_blank_posts_are_not_counted(trained):
    assert trained.predict([["a post", " ", "", "a post"]])[0].posts == 2


def test_links_and_handles_have_no_effect(trained):
    first, second = ([f"@{word} the day http://example.org/{word}"] for word in ("violin", "ranch"))
    assert trained.predict([first]) == trained.predict([second])


def test_removed_content_is_logged(trained, caplog):
    posts = ["the violin was old", "RT @someone: trumpet harbour compass"]
    assert trained.predict([posts]) == trained.predict([posts[:1]])
    assert "Left out 1 repost" in caplog.text


def test_other_language_withholds_labels_unless_pan_requires_them(caplog):
    profiler = Profiler.load("en")
    from_pan = Author("eva", SPANISH, "en", requires_prediction=True)
    withheld, kept, stated = profiler.predict([SPANISH, from_pan, replace(from_pan, lang="es")])
    assert withheld == stated == Profile({}, posts=1, other_language="es")
    assert kept.other_language == "es"
    assert kept.labels == profiler.predict([SPANISH], check_language=False)[0].labels != {}
    assert "No prediction for 2 authors whose language is not en: authors[0] (es)" in caplog.text
    assert "unreliable prediction for 1 author" in caplog.text


@pytest.mark.parametrize("method", METHODS)
def test_only_the_label_combinations_of_the_edition_are_predicted(method):
    combinations = EDITIONS[2019].allowed_combinations
    # The labels are independent of the words, so the two heads often disagree.
    indices = np.random.default_rng(0).choice(3, 60, p=[0.44, 0.28, 0.28])
    authors = [
        replace(author, labels=combinations[index])
        for author, index in zip(make_synthetic_authors(60), indices, strict=True)
    ]
    profiler = train(Corpus("bots", authors, 2019), method, **SMALL_SETTINGS[method])
    profiles = profiler.predict(make_synthetic_authors(200, seed=1))
    assert all(profile.labels in combinations for profile in profiles)
    prior = profiler.predict_texts([""])
    assert {trait: prior.get_labels(trait)[0] for trait in prior.classes} in combinations


def test_personality_is_clipped_only_for_its_edition():
    authors = [replace(a, labels={"open": a.labels["height"]}) for a in make_synthetic_authors(12)]
    profiler = train(authors, "spi")
    assert profiler.predict(authors[:1])[0].labels["open"] > 100
    assert Profiler(profiler.model, 2015).predict(authors[:1])[0].labels["open"] == 0.5


def test_model_survives_saving_and_pickling(trained, tmp_path):
    trained.save(tmp_path)
    for copy in (Profiler.load(model=tmp_path), pickle.loads(pickle.dumps(trained))):
        assert copy.predict(TEST_AUTHORS) == trained.predict(TEST_AUTHORS)
        assert copy.count_trained([*make_synthetic_authors(2), TEST_AUTHORS[0]]) == 2


def test_training_authors_are_recognized_by_text_and_not_by_id(trained):
    [author] = make_synthetic_authors(1)
    assert trained.count_trained([author.posts, replace(author, id="renamed")]) == 2
    assert trained.count_trained([replace(TEST_AUTHORS[0], id=author.id)]) == 0
    with pytest.raises(TypeError, match="not a string"):
        trained.count_trained([author.id])


@pytest.mark.parametrize("trait", ["gender", "variety", "height"])
def test_contributions_sum_to_the_score(trained, trait):
    for author, profile in zip(TEST_AUTHORS[:6], trained.predict(TEST_AUTHORS[:6]), strict=True):
        explanation = trained.explain(author, trait)
        total = explanation.baseline + sum(item.value for item in explanation.contributions)
        assert total == pytest.approx(explanation.score, abs=1e-3)
        assert explanation.label == profile.labels[trait]
        assert ["".join(text for text, _ in post) for post in explanation.posts] == author.posts
        if explanation.rival and profile.probabilities:
            probabilities = profile.probabilities[trait]
            odds = probabilities[explanation.label] / probabilities[explanation.rival]
            assert explanation.score == pytest.approx(np.log(odds), abs=1e-3)


def test_explanation_contrasts_the_label_with_the_runner_up(trained):
    for author in make_synthetic_authors(6):
        profile, (gender, variety) = trained.explain_traits(author, ["sex", "variety"])
        assert [profile] == trained.predict([author])
        values = (profile.probabilities or profile.scores)["variety"]
        assert values[variety.rival] == sorted(values.values())[-2]
        assert min(gender.score, variety.score) > 0


def test_discriminative_word_has_the_largest_contribution(trained):
    explanation = trained.explain(["the violin was quite old today"], "gender")
    assert explanation.label == "female"
    largest = explanation.contributions[0]
    assert largest.value > 0
    assert any(ngram in largest.text for ngram in ("e v", " vi", "vio", "iol", "lin"))
    assert max(explanation.posts[0], key=lambda span: span[1])[0] == "violin"


@pytest.mark.parametrize("method", METHODS)
def test_memory_at_the_size_limit_extrapolates_to_under_2_gb(method, monkeypatch):
    """Memory is linear in the size of the text, so the test uses a thirtieth of the limit."""
    monkeypatch.setattr("authorprof.text.pos._WINDOW_TOKENS", 2000)
    profiler = Profiler.load("en", method)
    post = "a b, it go " * (MAX_AUTHOR_BYTES // 30 // 11)
    tracemalloc.start()
    try:
        profiler.explain([post])
        assert tracemalloc.get_traced_memory()[1] < 1.8e9 / 30
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("year", range(2014, 2019))
def test_bundled_models_predict_the_traits_of_each_edition(method, year):
    for lang in EDITIONS[year].languages:
        traits = Profiler.load(lang, method, edition=year).traits
        assert set(EDITIONS[year].get_traits(lang)) <= set(traits)
        assert ("50-xx" in traits.get("age", ())) == (year == 2015 and "age" in traits)


def test_short_text_gets_low_confidence():
    (profile,) = Profiler.load("en").predict([["ok"]])
    assert max(profile.probabilities["gender"].values()) < 0.6
    assert max(profile.probabilities["variety"].values()) < 0.3


def test_bundled_models_take_under_100_mb():
    files = (path for path in store.BUNDLED_DIRECTORY.rglob("*") if path.is_file())
    assert sum(file.stat().st_size for file in files) < 100e6


def test_public_names_are_few_and_importable():
    assert [getattr(authorprof, name).__name__ for name in authorprof.__all__] == authorprof.__all__
    assert len(authorprof.__all__) <= 16


def test_prediction_imports_no_training_library():
    program = (
        "import sys; from authorprof import Profiler\n"
        f"for method in {METHODS}: Profiler.load('en', method).explain(['a post'])\n"
        "print({'sklearn', 'scipy', 'gensim', 'nltk'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "set()\n"
