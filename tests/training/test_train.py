"""The public `train`."""

import subprocess
import sys
from dataclasses import replace

import numpy as np
import pandas
import polars
import pytest

from authorprof import Author, AuthorprofError, EnsembleClassifier, HeadSpec, Profiler, train
from authorprof.methods import METHODS
from authorprof.methods.fitting.learner import parse_settings
from authorprof.records import Corpus
from authorprof.text.hashing import hash_strings
from authorprof.training.dataset import Dataset
from authorprof.training.train import Trainer, create_learner
from tests.files import EXAMPLES, read_directory
from tests.synthetic import SMALL_SETTINGS, make_synthetic_authors
from tests.training.helpers import (
    SPI_OPTIONS,
    make_duplicate,
    make_imbalanced_authors,
    make_recurring_people,
)

AUTHORS = make_synthetic_authors(30)
CORPORA = [Corpus("large", AUTHORS), Corpus("small", make_synthetic_authors(12, seed=1))]


def make_labelled(*labels, lang="en"):
    return [Author(str(i), ["a post"], lang, labels={"x": label}) for i, label in enumerate(labels)]


def build_training_sets(data, **options):
    trainer = Trainer(**options)
    (dataset,) = trainer.build_datasets(trainer.loader.load_corpora(data))
    return trainer.build_training_sets(dataset)


@pytest.mark.parametrize(
    ("authors", "options", "message"),
    [
        (make_labelled(*"aba"), {}, "too small"),
        (make_labelled(*"aaaa"), {}, "every training author has 'a'"),
        (make_labelled("a", "b", 1, 2), {}, "a number for some"),
        (make_labelled(1, 2, 3, float("inf")), {}, "finite"),
        (make_labelled(*"abab", lang=None), {}, "no language"),
        (make_labelled(*"abab") + make_labelled(*"abab", lang="es"), {}, "one language"),
        (make_labelled(*"abab") + make_labelled("b"), {}, "occur twice"),
        (make_labelled(*"abab"), {"L": 5}, "no setting 'L'"),
        (make_labelled(*"abab"), {"C": -1}, "above 0"),
        (make_labelled(*"abab"), {"keep_quotes": "maybe"}, "keep_quotes must be"),
        (make_labelled(*"abab"), {"labels": "x"}, "labels="),
        (make_labelled(*"abab"), {"domain": "site"}, "domain='site'"),
        ([], {}, "no authors"),
        (CORPORA, {"heads": [HeadSpec(["gender"], ["tiny"])]}, "'tiny'.*large, small"),
        (CORPORA, {"heads": [HeadSpec(["party"])]}, "'party' needs 4 authors"),
        (CORPORA, {"heads": [HeadSpec("gender")]}, "lists of names"),
        (CORPORA, {"heads": [HeadSpec(["gender"], weighting="even")]}, "weighting must be"),
        (CORPORA, {"heads": [HeadSpec(["gender"], settings={"features": 9})]}, "the features"),
    ],
)
def test_invalid_input_raises_an_error_that_names_the_cause(authors, options, message):
    with pytest.raises(AuthorprofError, match=message):
        train(authors, **options)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("posts", [["same"] * 4, ["one", "two", "three", "four"]])
def test_a_corpus_with_nothing_to_learn_still_predicts(method, posts):
    authors = [Author(str(i), [p], "xx", labels={"x": "ab"[i % 2]}) for i, p in enumerate(posts)]
    assert train(authors, method).predict([["five"]])[0].labels["x"] in ("a", "b")


def test_two_authors_per_class_are_enough():
    paired = [replace(a, labels={"pair": f"p{index // 2}"}) for index, a in enumerate(AUTHORS)]
    assert len(train(paired, "spi").traits["pair"]) == 15


def test_a_method_with_a_class_limit_refuses_more_classes(monkeypatch):
    monkeypatch.setattr("authorprof.methods.spi.train.SpiSettings.max_class_count", 2)
    with pytest.raises(AuthorprofError, match="'variety' with spi: it has 3 classes.*limit is 2"):
        train(AUTHORS, "spi")


def test_the_same_seed_gives_the_same_files(trained, tmp_path):
    trained.save(tmp_path / "first")
    settings = SMALL_SETTINGS[trained.method]
    train(make_synthetic_authors(48), trained.method, **settings).save(tmp_path / "second")
    assert read_directory(tmp_path / "first") == read_directory(tmp_path / "second")


@pytest.mark.parametrize("method", METHODS)
def test_the_batch_size_does_not_change_a_model(method, tmp_path, monkeypatch):
    monkeypatch.setattr("authorprof.methods.de_svm.train._TAG_SAMPLE_CHARACTERS", 2000)
    for size in (500, 500_000):
        monkeypatch.setattr("authorprof.text.tokens._BATCH_CHARACTERS", size)
        train(AUTHORS[:24], method, **SMALL_SETTINGS[method]).save(tmp_path / str(size))
    assert read_directory(tmp_path / "500") == read_directory(tmp_path / "500000")


def fit_estimator(authors):
    labels = [author.labels["gender"] for author in authors]
    return EnsembleClassifier().fit([author.posts for author in authors], labels).profiler_


@pytest.mark.parametrize(
    "fit",
    [
        lambda authors, _: train(authors),
        lambda authors, _: train(authors, "de-svm", **SMALL_SETTINGS["de-svm"]),
        lambda authors, _: train(authors, start=train(make_synthetic_authors(12, seed=1))),
        lambda authors, vectors: train(authors, vectors=vectors),
        lambda authors, vectors: train(authors, "de-svm", vectors=vectors, pos=False),
        lambda authors, _: fit_estimator(authors),
    ],
    ids=["ensemble", "de-svm", "start", "ensemble vectors", "de-svm vectors", "estimator"],
)
def test_a_word_of_two_people_under_five_ids_is_not_stored(fit, tmp_path):
    users = [replace(a, posts=[*a.posts, "quokka " * 5]) for a in AUTHORS[:2]]
    variants = ["reordered", "extended", "overlapping"]
    duplicates = [make_duplicate(users[0], variant, variant) for variant in variants]
    (tmp_path / "vectors.txt").write_text("violin 1 0\ntrumpet 0 1\nquokka 1 1\n")
    model = fit([*users, *duplicates, *AUTHORS[2:]], tmp_path / "vectors.txt").model
    assert np.isin(hash_strings(["quokka", "violin"]), model.vocabulary).tolist() == [False, True]


def test_authors_with_one_person_key_count_once():
    users = [replace(a, posts=[*a.posts, "quokka"], extra={"user": "q"}) for a in AUTHORS[:3]]
    for person, is_stored in ((None, True), ("user", False)):
        model = train(users + AUTHORS[3:], person=person).model
        assert np.isin(hash_strings(["quokka"]), model.vocabulary).item() == is_stored


def test_each_edition_keeps_its_age_groups():
    def make_corpus(year, oldest):
        authors = enumerate(make_synthetic_authors(8, seed=year))
        aged = [replace(a, labels={"age": ("18-24", oldest)[index % 2]}) for index, a in authors]
        return Corpus(str(year), aged, year)

    model = train([make_corpus(2015, "50-xx"), make_corpus(2016, "65-xx")], "spi").model
    assert Profiler(model, 2015).traits["age"] == ("18-24", "50-xx")
    assert Profiler(model, 2016).traits["age"] == ("18-24", "65-xx")


def test_head_specs_select_corpora_weights_and_settings():
    unlabelled = Corpus("unlabelled", [Author("u", ["hello"], "en")])
    heads = [
        HeadSpec(["gender"], corpus_weights={"small": (30 / 12) ** 0.5}),
        HeadSpec(["variety", "height"], ["small"], [2017], is_default=False, settings={"C": 3}),
    ]
    pooled, edition = build_training_sets([*CORPORA, unlabelled], heads=heads)
    assert np.bincount(pooled.domain_ids, pooled.sample_weight) == pytest.approx([21, 21])
    assert pooled.texts.domain_names == ("large", "small", "unlabelled")
    assert (edition.corpora, edition.editions, edition.is_default) == (("small",), (2017,), False)
    assert edition.indices.tolist() == list(range(30, 42))
    learner = create_learner(Dataset("en", AUTHORS), parse_settings("ensemble", {}))
    assert [learner.get_settings(each).C for each in (pooled, edition)] == [1, 3]


def test_the_people_of_pan_2015_are_groups_of_the_training_set():
    (training_set,) = build_training_sets(Corpus("corpus", make_recurring_people(), 2015))
    assert training_set.group_ids.tolist() == [index // 2 for index in range(80)]


def test_balanced_training_sets_give_each_class_the_same_weight():
    authors = [a for i, a in enumerate(make_synthetic_authors(60)) if i < 12 or i % 6 == 1]
    gender, variety, height = build_training_sets(authors, balanced=True)
    for training_set in gender, variety:
        totals = np.bincount(training_set.targets[0], training_set.sample_weight)
        assert totals == pytest.approx([20 / len(totals)] * len(totals))
        assert training_set.traits[0].prior == pytest.approx([1 / len(totals)] * len(totals))
    assert height.sample_weight == pytest.approx(np.ones(20))


@pytest.mark.parametrize("method", ["ensemble", "de-svm"])
def test_balancing_raises_the_recall_of_the_rare_class(method, caplog):
    women = make_imbalanced_authors(1, 100, 0)

    def count_recalled(**settings):
        caplog.clear()
        authors = make_imbalanced_authors(0, 30, 270)
        profiler = train(authors, method, **SMALL_SETTINGS[method], **settings)
        return sum(profile.labels["gender"] == "female" for profile in profiler.predict(women))

    unbalanced_count = count_recalled()
    assert "--set balanced=true" in caplog.text
    assert count_recalled(balanced=True) > max(50, unbalanced_count + 20)
    assert "balanced" not in caplog.text


@pytest.mark.parametrize("library", [pandas, polars])
def test_a_frame_gives_the_model_of_its_file(cli, tmp_path, library):
    path = EXAMPLES / "posts.csv"
    cli("train", "-i", path, "--label", "region", "--label", "age", "-o", tmp_path, *SPI_OPTIONS)
    frame = library.read_csv(path)
    frame.columns = ["who" if name == "author" else name for name in frame.columns]
    profiler = train(frame, "spi", labels=["region", "age"], author_column="who")
    posts = [["mum sent biscuits"], ["mom sent cookies"]]
    assert profiler.predict(posts) == Profiler.load(model=tmp_path).predict(posts)
    with pytest.raises(AuthorprofError, match="labels="):
        train(frame, author_column="who")


def test_spi_trains_without_importing_the_heavy_libraries():
    code = (
        "import sys; from authorprof import read_pan, train;"
        f"train(read_pan({str(EXAMPLES / 'pan17' / 'en')!r}), 'spi');"
        "print({'sklearn', 'gensim', 'scipy'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_a_large_class_has_the_profile_of_all_its_authors():
    authors = [
        Author(f"{post}{index}", [post], "en", labels={"size": label})
        for post, count, label in [("aaaa", 500, "large"), ("bbbb", 100, "large"), ("cccc", 4, "s")]
        for index in range(count)
    ]
    profiles = train(authors, "spi").predict([["aaaa"], ["bbbb"], ["cccc"]])
    assert [profile.scores["size"]["large"] for profile in profiles] == [2, 2, 0]


def test_features_are_shared_only_where_the_settings_allow():
    def make_settings(**changes):
        return parse_settings("de-svm", {"dimensions": 4, "epochs": 1, **changes})

    def get_vectors(learner):
        return learner.fit(dataset.build_training_sets())[0]["vectors"]

    dataset = Dataset("xx", AUTHORS)
    first = create_learner(dataset, make_settings())
    assert first.with_settings(make_settings(C=1, balanced=True)).embedder is first.embedder
    fewer_words = first.with_settings(make_settings(words=5))
    assert fewer_words.vectors is first.vectors
    assert get_vectors(fewer_words).shape == (5, 4)
    fewer_dimensions = fewer_words.with_settings(make_settings(words=5, dimensions=3))
    assert get_vectors(fewer_dimensions).shape == (5, 3)
