"""The recipes of the bundled DE+SVM and SPI models, on made-up corpora."""

from dataclasses import replace

import numpy as np
import pytest

from authorprof import Profiler
from authorprof.editions import EDITIONS, PERSONALITY
from authorprof.methods.fitting.learner import parse_settings
from authorprof.records import Corpus
from authorprof.text.hashing import hash_strings
from recipes import papers, vectors
from recipes.data import CORPORA, LANGUAGES, CorpusLoader
from tests.synthetic import SMALL_SETTINGS, make_synthetic_authors

METHODS = ("de-svm", "spi")


def make_loader(directory, lang, adapt_author):
    """Return a loader of synthetic corpora. `adapt_author` gets a corpus name, index and author."""
    corpora = {}
    for seed, name in enumerate(CORPORA[lang]):
        authors = [
            replace(adapt_author(name, index, author), extra={"person": author.id})
            for index, author in enumerate(make_synthetic_authors(12, seed, lang))
        ]
        corpora[name] = Corpus(name, authors)
    return CorpusLoader(directory, directory, corpora=corpora)


@pytest.fixture(autouse=True)
def small_vectors(monkeypatch):
    monkeypatch.setattr(vectors, "_SETTINGS", vectors.SkipGramSettings(**SMALL_SETTINGS["de-svm"]))


@pytest.mark.parametrize("method", METHODS)
def test_model_predicts_personality_only_for_2015_and_knows_every_author(method, tmp_path):
    def adapt_author(name, index, author):
        personality = dict.fromkeys(PERSONALITY, index / 100) if "pan15" in name else {}
        return replace(author, labels={"gender": author.labels["gender"]} | personality)

    loader = make_loader(tmp_path, "nl", adapt_author)
    model = papers.train_paper_model(loader, "nl", method)
    assert list(Profiler(model).traits) == list(Profiler(model, 2016).traits) == ["gender"]
    assert tuple(Profiler(model, 2015).traits) == ("gender", *PERSONALITY)
    assert Profiler(model).count_trained(loader.load_authors(CORPORA["nl"])) == 12 * 5


def test_portuguese_variety_uses_only_the_words_of_the_lexicon(tmp_path):
    def adapt_author(name, index, author):
        variety, word = [("brazil", "equipe"), ("portugal", "equipa")][index // 6]
        labels = {"variety": variety}
        if name in ("genres/pt-deputies", "genres/pt-reviews"):
            labels["gender"] = author.labels["gender"]
        return replace(author, posts=[*author.posts, word], labels=labels)

    model = papers.train_paper_model(make_loader(tmp_path, "pt", adapt_author), "pt", "de-svm")
    gender_heads, variety_heads = model.head_groups
    weighted_words = model.vocabulary[variety_heads.arrays["idf"] > 0]
    assert set(weighted_words) == set(hash_strings(["equipe", "equipa"]))
    assert gender_heads.corpora[-1] == "neutral"


def test_neutral_corpus_has_each_text_once_with_each_gender():
    authors = make_synthetic_authors(6)
    neutral_authors = papers.make_neutral_corpus([Corpus("a", authors)]).authors
    assert [(author.posts, author.labels) for author in neutral_authors] == [
        (author.posts, {"gender": gender})
        for author in authors[::3]
        for gender in ("female", "male")
    ]


def test_vectors_are_cached_until_the_text_changes(tmp_path):
    loader = make_loader(tmp_path, "ar", lambda name, index, author: author)
    first, second = (vectors.load_word_vectors(loader, "ar") for _ in range(2))
    assert np.array_equal(first.matrix, second.matrix)
    assert len(list(tmp_path.iterdir())) == 1
    loader.corpora["pan17/ar"].authors.pop()
    assert not np.array_equal(first.matrix, vectors.load_word_vectors(loader, "ar").matrix)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("lang", LANGUAGES)
def test_heads_are_valid_and_name_corpora_of_their_language(method, lang):
    for head in papers.list_heads(lang, method):
        head.validate(parse_settings(method, {}))
        assert set(head.corpus_weights) <= set(head.corpora) <= {*CORPORA[lang], "neutral"}


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("year", range(2014, 2019))
def test_every_trait_of_an_edition_has_one_head(method, year):
    for lang in EDITIONS[year].languages:
        heads = [head for head in papers.list_heads(lang, method) if year in head.editions]
        traits = [trait for head in heads for trait in head.traits]
        assert {traits.count(trait) for trait in EDITIONS[year].get_traits(lang)} == {1}
