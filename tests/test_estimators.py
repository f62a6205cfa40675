"""The estimators inside scikit-learn's pipelines and searches."""

import pickle

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import get_tags

from authorprof import (
    AuthorprofError,
    DeSvmClassifier,
    DocumentEmbeddings,
    EnsembleClassifier,
    SpiClassifier,
)
from tests.synthetic import SMALL_SETTINGS, make_synthetic_authors

AUTHORS = make_synthetic_authors(48)
X = [author.posts for author in AUTHORS]
GENDERS = [author.labels["gender"] for author in AUTHORS]
CLASSIFIERS = [
    classifier_class(**SMALL_SETTINGS[classifier_class.method])
    for classifier_class in (EnsembleClassifier, DeSvmClassifier, SpiClassifier)
]


@pytest.mark.parametrize("classifier", CLASSIFIERS, ids=lambda classifier: classifier.method)
class TestEachClassifier:
    def test_cross_validation_in_a_pipeline(self, classifier):
        scores = cross_val_score(make_pipeline(classifier), X, GENDERS, cv=2, scoring="roc_auc")
        assert scores.min() > 0.9

    def test_columns_follow_the_classes(self, classifier):
        y = [index % 12 for index in range(len(X))]  # 10 sorts before 2 as text
        fitted = pickle.loads(pickle.dumps(clone(classifier).fit(X, y)))
        values = (getattr(fitted, "predict_proba", None) or fitted.decision_function)(X)
        assert fitted.classes_.tolist() == list(range(12))
        assert (values[np.arange(len(X)), fitted.predict(X)] == values.max(axis=1)).all()

    def test_an_author_with_no_words_gets_the_most_frequent_class(self, classifier):
        fitted = clone(classifier).fit(X[1:], GENDERS[1:])
        assert fitted.predict([[], ["@made_up"]]).tolist() == ["male", "male"]

    def test_misuse_raises_a_clear_error(self, classifier):
        with pytest.raises(NotFittedError):
            clone(classifier).predict(X)
        with pytest.raises(TypeError, match="list of posts"):
            clone(classifier).fit([" ".join(posts) for posts in X], GENDERS)


def test_a_grid_search_changes_the_model():
    search = GridSearchCV(SpiClassifier(), {"L": [1, 150], "n": [3, "3-4"]}, cv=2).fit(X, GENDERS)
    assert search.best_params_["L"] == 150


def test_embeddings_feed_any_classifier():
    embeddings = DocumentEmbeddings(lang="en", **SMALL_SETTINGS["de-svm"])
    pipeline = make_pipeline(embeddings, StandardScaler(), LogisticRegression())
    assert cross_val_score(pipeline, X, GENDERS, cv=2).min() > 0.85
    assert embeddings.fit_transform([*X, []]).shape == (49, 12 + 20)


def test_a_random_state_gives_a_repeatable_seed():
    def compute_embeddings(seed):
        settings = {"dimensions": 4, "epochs": 1, "sample": 0}
        state = np.random.RandomState(seed)
        return DocumentEmbeddings(random_state=state, **settings).fit_transform(X)

    assert np.array_equal(compute_embeddings(1), compute_embeddings(1))
    assert not np.array_equal(compute_embeddings(1), compute_embeddings(2))
    for state in np.random.RandomState(0), None:
        fitted = clone(CLASSIFIERS[0]).set_params(random_state=state).fit(X, GENDERS)
        assert fitted.score(X, GENDERS) > 0.9


@pytest.mark.parametrize("estimator", [*CLASSIFIERS, DocumentEmbeddings()], ids=repr)
def test_the_tags_ask_for_text(estimator):
    tags = get_tags(estimator).input_tags
    assert tags.string and not tags.two_d_array


def test_embeddings_have_column_names_even_for_no_authors():
    embeddings = DocumentEmbeddings(dimensions=2, epochs=1).fit(X)
    assert embeddings.transform([]).shape == (0, 2)
    frame = embeddings.set_output(transform="pandas").transform(X)
    assert list(frame.columns) == ["documentembeddings0", "documentembeddings1"]
    assert len(frame) == len(X)
    with pytest.raises(AuthorprofError, match="too small"):
        embeddings.fit([])
