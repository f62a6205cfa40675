"""The studies of docs/papers.md and docs/vectors.md."""

import random
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import product
from statistics import fmean

import numpy as np
from sklearn.ensemble import ExtraTreesClassifier, RandomForestClassifier
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

from authorprof import Author, Profiler, evaluate, train
from authorprof.editions import EDITIONS
from authorprof.methods.de_svm.train import DeSvmLearner, DeSvmSettings
from authorprof.methods.fitting.duplicates import find_person_ids
from authorprof.methods.fitting.folds import split_authors
from authorprof.methods.fitting.vectors import load_model2vec_vectors
from authorprof.records import Profile
from authorprof.text.normalization import normalize_authors
from authorprof.training.dataset import Dataset
from recipes.data import SEED, CorpusLoader
from recipes.papers import build_paper_keywords, load_paper_corpora
from recipes.studies import Row, Tables
from recipes.studies.refitting import RecipeRefitter
from recipes.vectors import load_word_vectors

FOLD_COUNT = 5

_PAPER_FOLD_COUNT = 10
_PAPER_ACCURACIES = {"en": 0.7847, "es": 0.7677, "ar": 0.7760}
_FORESTS = {"Random forest": RandomForestClassifier, "Extra trees": ExtraTreesClassifier}
_PROFILE_LENGTHS = (500, 2000, 4000, 6000, 8000, 10_000)
_NGRAM_SIZES = ("3", "4", "5", "3-5")
_CROSS_GENRE_CORPORA = ("bloggers", "pan14-reviews", "pan14-socialmedia", "pan15")
_EDITION_CORPORA = {
    "de-svm": {"en": (17, 15), "es": (17, 15), "ar": (17,), "it": (15,), "nl": (15,)},
    "spi": {"en": (17, 16, 15), "es": (17, 15), "ar": (17,), "it": (15,), "nl": (15,)},
}
_BLOG_CORPORA = ("bloggers/en", "genres/en-blogs")
_MODEL2VEC_NAME = "minishlab/potion-multilingual-128M"
_TRAINING_SIZES, _SAMPLE_COUNT = (300, 1000, 3000), 3


def run_edition_study(loader: CorpusLoader) -> Tables:
    """Score each edition's bundled heads on folds of that edition's corpus."""
    rows: list[Row] = [["Method", "Test authors", "Gender", "Variety or age", "PAN's score"]]
    for method, years_by_lang in _EDITION_CORPORA.items():
        for lang, years in years_by_lang.items():
            corpora = load_paper_corpora(loader, lang, method)
            refitter = RecipeRefitter(corpora, build_paper_keywords(loader, lang, method))
            for year in years:
                name, edition = f"pan{year}/{lang}", 2000 + year
                authors, profiles = predict_folds(refitter, loader.load_authors([name]), edition)
                rows.append(
                    [f"`{method}`", f"`{name}`", *_score_edition(authors, profiles, edition)]
                )
            if 16 in years:
                blog_ids = [author.id for author in loader.load_authors(_BLOG_CORPORA)]
                bloggers = loader.load_authors(_BLOG_CORPORA[:1])
                profiles = refitter.fit(blog_ids, ["gender", "age"], 2016).predict(
                    bloggers, check_language=False
                )
                scores = _score_edition(bloggers, profiles, 2016)
                rows.append([f"`{method}`", "`bloggers`, trained without blogs", *scores])
    yield "papers-editions", rows


def predict_folds(
    refitter: RecipeRefitter, authors: Sequence[Author], edition: int
) -> tuple[list[Author], list[Profile]]:
    """Return `authors` in the order of their folds, and the held-out profile of each."""
    test_authors, profiles = [], []
    for fold in split_folds(authors):
        profiler = refitter.fit([author.id for author in fold], fold[0].labels, edition)
        test_authors += fold
        profiles += profiler.predict(fold, check_language=False)
    return test_authors, profiles


def split_folds(authors: Sequence[Author]) -> list[list[Author]]:
    """Return the test authors of each fold. Authors who share their text share a fold."""
    person_ids = find_person_ids(_normalize_texts(authors))
    splits = split_authors(authors, FOLD_COUNT, SEED, person_ids)
    return [[authors[index] for index in test_indices] for _, test_indices in splits]


def _score_edition(authors: Sequence[Author], profiles: Sequence[Profile], edition: int) -> Row:
    evaluation = evaluate(authors, profiles, edition)
    (scores,) = evaluation.languages.values()
    second = scores.traits.get("variety") or scores.traits.get("age")
    return [scores.traits["gender"].value, second.value if second else "", evaluation.score]


def run_de_svm_study(loader: CorpusLoader) -> Tables:
    """Repeat the DE+SVM paper's comparisons on `pan18`: POS vectors, and an SVM against forests."""
    rows: list[Row] = [["Language", "SVM", *_FORESTS, "The paper (test)", "Best team (test)"]]
    for title, lang, pos in [
        ("en with POS", "en", True),
        ("en without POS", "en", False),
        ("es", "es", False),
        ("ar", "ar", False),
    ]:
        accuracies = np.mean(list(_iter_fold_accuracies(loader, lang, pos)), axis=0).tolist()
        best_accuracy = EDITIONS[2018].published.best["gender"][lang]
        rows.append([title, *accuracies, _PAPER_ACCURACIES[lang], best_accuracy])
    yield "de-svm", rows


def _iter_fold_accuracies(loader: CorpusLoader, lang: str, pos: bool) -> Iterator[list[float]]:
    """Yield, for each fold, the accuracy of the exported SVM and then that of each forest."""
    dataset = Dataset(lang, loader.load_authors([f"pan18/{lang}"]))
    vectors = load_word_vectors(loader, lang)
    learner = DeSvmLearner(dataset.texts, DeSvmSettings(pos=pos), lang, SEED, vectors)
    genders = np.array([author.labels["gender"] for author in dataset.authors])
    for training, test in split_authors(
        dataset.authors, _PAPER_FOLD_COUNT, SEED, dataset.texts.group_ids
    ):
        profiler = Profiler(dataset.fit_model(learner, dataset.build_training_sets(training)))
        test_texts = [dataset.texts[index] for index in test]
        predictions = [profiler.predict_texts(test_texts).get_labels("gender")]
        embeddings = learner.compute_embeddings(learner.compute_idf(np.array(training)))
        for forest_class in _FORESTS.values():
            forest = forest_class(random_state=SEED).fit(embeddings[training], genders[training])
            predictions.append(forest.predict(embeddings[test]))
        yield [fmean(labels == genders[test]) for labels in predictions]


def run_spi_study(loader: CorpusLoader) -> Tables:
    """Repeat the SPI paper's experiments: L and n within `pan16`, and from it to other corpora."""
    authors = loader.load_authors(["pan16/en"])
    test_authors = split_folds(authors)[0]
    training_authors = [author for author in authors if author not in test_authors]
    rows: list[Row] = [["L", *(f"n = {n}" for n in _NGRAM_SIZES)]]
    for length in _PROFILE_LENGTHS:
        profilers = (train(training_authors, "spi", n=n, L=length) for n in _NGRAM_SIZES)
        rows.append([str(length), *(_score_spi(each, test_authors) for each in profilers)])
    yield "spi-within", rows

    test_sets = [loader.load_authors([f"{name}/en"]) for name in _CROSS_GENRE_CORPORA]
    rows = [["System", *(f"`{name}`" for name in _CROSS_GENRE_CORPORA)]]
    for length, measure in [*product(_PROFILE_LENGTHS, ["spi"]), (8000, "krd")]:
        profiler = train(authors, "spi", L=length, measure=measure)
        cells = (_score_spi(profiler, test_set) for test_set in test_sets)
        rows.append([f"{measure.upper()}, L = {length}", *cells])
    rows.append(["tf-idf naive Bayes", *_iter_naive_bayes_scores(authors, test_sets)])
    yield "spi-across", rows


def _score_spi(profiler: Profiler, authors: Sequence[Author]) -> str:
    profiles = profiler.predict(authors, check_language=False)
    labels = [[str(each.labels.get(trait)) for trait in ("gender", "age")] for each in profiles]
    return _format_accuracies(authors, labels)


def _iter_naive_bayes_scores(
    authors: Sequence[Author], test_sets: Sequence[Sequence[Author]]
) -> Iterator[str]:
    """Score the paper's baseline, with scikit-learn's defaults, on the same joint classes."""
    joint_labels = [f"{author.labels['gender']} {author.labels['age']}" for author in authors]
    model = make_pipeline(TfidfVectorizer(), MultinomialNB())
    model.fit(_normalize_texts(authors), joint_labels)
    for test_set in test_sets:
        predictions = model.predict(_normalize_texts(test_set))
        yield _format_accuracies(test_set, [prediction.split() for prediction in predictions])


def _format_accuracies(authors: Sequence[Author], predictions: Sequence[Sequence[str]]) -> str:
    """Return "gender / age" accuracy. PAN 2015's group 50-xx covers both groups from 50."""
    is_correct = []
    for author, (gender, age) in zip(authors, predictions, strict=True):
        true_ages = (
            ["50-64", "65-xx"] if author.labels["age"] == "50-xx" else [author.labels["age"]]
        )
        is_correct.append([gender == author.labels["gender"], age in true_ages])
    return " / ".join(f"{accuracy:.3f}" for accuracy in np.mean(is_correct, axis=0))


def run_model2vec_study(loader: CorpusLoader) -> Tables:
    """Train the ensemble with and without multilingual vectors, in German and French."""
    columns = list(product(("gender", "age"), ("without", "with")))
    rows: list[Row] = [["Corpus", "Authors", *(f"{t.title()} {use}" for t, use in columns)]]
    for lang in ("de", "fr"):
        authors = loader.load_authors([f"genres/{lang}-trustpilot"])
        authors = [replace(author, lang=lang) for author in authors]
        vectors = {
            "without": None,
            "with": load_model2vec_vectors(_MODEL2VEC_NAME, _normalize_texts(authors)),
        }
        for size in _TRAINING_SIZES:
            accuracies = defaultdict(list)
            for seed, use in product(range(_SAMPLE_COUNT), vectors):
                shuffled = random.Random(seed).sample(authors, len(authors))
                profiler = train(shuffled[:size], vectors=vectors[use], seed=seed)
                profiles = profiler.predict(shuffled[size:], check_language=False)
                for trait, metric in (
                    evaluate(shuffled[size:], profiles).languages[lang].traits.items()
                ):
                    accuracies[trait, use].append(metric.value)
            rows.append(
                [f"`{lang}-trustpilot`", str(size), *(fmean(accuracies[c]) for c in columns)]
            )
    yield "model2vec", rows


def _normalize_texts(authors: Sequence[Author]) -> list[str]:
    return normalize_authors(author.posts for author in authors).texts
