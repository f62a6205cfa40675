"""The methods as scikit-learn estimators. In `X`, each author is a list of posts."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from authorprof._utils.arrays import FloatArray
from authorprof.errors import require_extra
from authorprof.methods.ensemble.settings import EnsembleSettings
from authorprof.methods.fitting.learner import get_learner_class
from authorprof.methods.fitting.settings import Settings
from authorprof.methods.fitting.vectors import VectorSource, resolve_vectors
from authorprof.methods.spi.train import SpiSettings
from authorprof.records import Author, AuthorBatch, AuthorInput, BatchPredictions, iter_authors
from authorprof.text.languages import parse_language_code
from authorprof.text.normalization import normalize_authors
from authorprof.text.tokens import Tokens, iter_text_batches
from authorprof.training.dataset import Dataset
from authorprof.training.train import train

with require_extra("train"):
    from sklearn.base import (
        BaseEstimator,
        ClassifierMixin,
        ClassNamePrefixFeaturesOutMixin,
        TransformerMixin,
    )
    from sklearn.utils.multiclass import check_classification_targets
    from sklearn.utils.validation import (
        check_consistent_length,
        check_is_fitted,
        check_random_state,
        column_or_1d,
    )

    from authorprof.methods.de_svm.train import DeSvmLearner, DeSvmSettings, EmbeddingSettings

_TRAIT_NAME = "label"
_UNDETERMINED_LANG = "und"


@dataclass(kw_only=True, repr=False, eq=False)
class _Estimator(BaseEstimator):  # type: ignore[misc]
    """The parameters that every estimator has in addition to the settings of its method."""

    lang: str | None = None
    vectors: VectorSource = None
    random_state: int | np.random.RandomState | None = 0

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.two_d_array, tags.input_tags.string = False, True
        return tags

    def _draw_seed(self) -> int:
        if isinstance(self.random_state, Integral):
            return int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31 - 1))

    def _get_settings(self, settings_class: type[Settings]) -> dict[str, Any]:
        return {setting.name: getattr(self, setting.name) for setting in fields(settings_class)}


class _Classifier(ClassifierMixin, _Estimator):  # type: ignore[misc]
    method: ClassVar[str]

    def fit(self, X: Iterable[AuthorInput], y: ArrayLike) -> Self:
        """Fit a model to the authors in `X`, whose classes are in `y`.

        This sets `classes_`, and `profiler_`, whose labels are indices into `classes_` as text.
        """
        post_lists = [author.posts for author in iter_authors(X)]
        check_consistent_length(post_lists, y)
        check_classification_targets(y)
        self.classes_, class_indices = np.unique(column_or_1d(y), return_inverse=True)
        authors = [
            Author(str(index), posts, labels={_TRAIT_NAME: str(class_indices[index])})
            for index, posts in enumerate(post_lists)
        ]
        self.profiler_ = train(
            authors,
            self.method,
            lang=self.lang or _UNDETERMINED_LANG,
            vectors=self.vectors,
            seed=self._draw_seed(),
            **self._get_settings(get_learner_class(self.method).settings_class),
        )
        return self

    def predict(self, X: Iterable[AuthorInput]) -> NDArray[Any]:
        """Return the class of each author in `X`. One with no words gets the most frequent."""
        class_indices = self._predict_batch(X).get_labels(_TRAIT_NAME).astype(int)
        classes: NDArray[Any] = self.classes_[class_indices]
        return classes

    def _predict_values(self, X: Iterable[AuthorInput], fill_value: float) -> FloatArray:
        """Return (n_authors, n_classes) values, with `fill_value` for classes that had no text."""
        predictions = self._predict_batch(X)
        values = np.full((len(predictions), len(self.classes_)), fill_value)
        values[:, list(map(int, predictions.classes[_TRAIT_NAME]))] = predictions.values[
            _TRAIT_NAME
        ]
        return values

    def _predict_batch(self, X: Iterable[AuthorInput]) -> BatchPredictions:
        check_is_fitted(self)
        batch = AuthorBatch.from_authors(list(iter_authors(X)))
        return self.profiler_.predict_batch(self.profiler_.clean_batch(batch, check_language=False))


class _UncalibratedClassifier(_Classifier):
    def decision_function(self, X: Iterable[AuthorInput]) -> FloatArray:
        """Return (n_authors, n_classes) scores, or for two classes the second minus the first."""
        scores = self._predict_values(X, fill_value=-np.inf)
        return scores[:, 1] - scores[:, 0] if len(self.classes_) == 2 else scores


@dataclass(kw_only=True, repr=False, eq=False)
class EnsembleClassifier(_Classifier, EnsembleSettings):
    """The default method, with calibrated probabilities.

    Args:
        lang: The language code, which selects the bundled word vectors and lexicon.
        vectors: Word vectors, as `train` takes them.
        random_state: A seed, a generator to draw one from, or None for a new seed at each fit.
        balanced: Whether all classes get the same total weight.
        C: Divides the ridge penalties, so a higher value fits the training authors more closely.
        features: The maximum number of features of each type.
        feature_types: The feature types to learn, joined by `+`.
        inner_folds: The number of folds for stacking. A small corpus gets twice as many.
        dimensions, window, sample, negative, epochs, threads: As in `DocumentEmbeddings`. A
            skip-gram is trained only if one of them is changed.
        in_domain, neutral_domains, term_share, embedding_share: Have no effect on one domain.
        out_of_domain_types, out_of_domain_confidence, out_of_domain_slope: Likewise.
        ordinal: Has no effect, because the classes in `y` are unordered.
    """

    def predict_proba(self, X: Iterable[AuthorInput]) -> FloatArray:
        """Return (n_authors, n_classes) probabilities, with the columns ordered as `classes_`."""
        return self._predict_values(X, fill_value=0.0)


@dataclass(kw_only=True, repr=False, eq=False)
class DeSvmClassifier(_UncalibratedClassifier, DeSvmSettings):
    """A polynomial SVM on document embeddings.

    Args:
        balanced: Whether all classes get the same total weight.
        C, degree, gamma, coef0: As in scikit-learn's `SVC`. The degree is 1 or 2.
        epsilon: Has no effect, because it applies to regression.
        pool_tokens: If not 0, shorter authors of one class are averaged into examples of about
            this many tokens.
        only_words: If not empty, the only words that get a weight, separated by spaces.
        lang, vectors, random_state, words, pos: As in `DocumentEmbeddings`.
        dimensions, window, sample, negative, epochs, threads: Likewise.
    """


@dataclass(kw_only=True, repr=False, eq=False)
class SpiClassifier(_UncalibratedClassifier, SpiSettings):
    """Character n-gram profiles of the classes.

    Args:
        n: The size of the n-grams, or a range such as "3-5".
        L: The number of most frequent n-grams in a profile.
        measure: "spi" counts the shared n-grams, and "krd" is Keselj's relative distance.
        lang: The language code, which `profiler_` records.
        vectors, random_state: Have no effect, as the method uses neither.
    """


@dataclass(kw_only=True, repr=False, eq=False)
class DocumentEmbeddings(
    ClassNamePrefixFeaturesOutMixin,  # type: ignore[misc]
    TransformerMixin,  # type: ignore[misc]
    _Estimator,
    EmbeddingSettings,
):
    """DE+SVM's features: each author as the tf-idf-weighted average of their words' vectors.

    Args:
        lang: The language code. English gets POS tags, and bundled vectors are found by it.
        vectors: Word vectors, as `train` takes them. By default, a skip-gram is trained.
        random_state: A seed, a generator to draw one from, or None for a new seed at each fit.
        words: The number of most widely used words that get a vector.
        pos: Whether English gets vectors of POS tags too.
        dimensions, window, sample, negative: The skip-gram's settings, as in gensim.
        epochs: The skip-gram's epochs. 0 selects between 5 and 30, with more for less text.
        threads: The skip-gram's threads, or 0 for all cores. Only 1 gives repeatable results.
    """

    def fit(self, X: Iterable[AuthorInput], y: object = None) -> Self:
        """Learn the vocabulary, vectors and idf from the authors in `X`. `y` is not used."""
        settings = DeSvmSettings.parse(self._get_settings(EmbeddingSettings))
        authors = [Author(str(index), author.posts) for index, author in enumerate(iter_authors(X))]
        lang = parse_language_code(self.lang) or _UNDETERMINED_LANG
        texts = Dataset(lang, authors).texts
        vectors = resolve_vectors(self.vectors, lang, texts)
        learner = DeSvmLearner(texts, settings, lang, self._draw_seed(), vectors)
        self.embedder_ = learner.embedder
        self.idf_ = learner.compute_idf(np.arange(len(texts)))
        self._n_features_out = self._embed_texts(texts[:1]).shape[1]
        return self

    def transform(self, X: Iterable[AuthorInput]) -> FloatArray:
        """Return the (n_authors, n_dimensions) embeddings of the authors in `X`."""
        check_is_fitted(self)
        batch = normalize_authors(author.posts for author in iter_authors(X))
        return self._embed_texts(batch.texts)

    def _embed_texts(self, texts: Iterable[str]) -> FloatArray:
        batches = map(self.embedder_.count_tokens, map(Tokens, iter_text_batches(texts)))
        blocks = [self.embedder_.compute_embeddings(counts, self.idf_) for counts in batches]
        return np.vstack(blocks) if blocks else np.zeros((0, self._n_features_out), np.float32)
