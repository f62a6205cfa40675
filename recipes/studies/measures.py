"""The measures that the ensemble's studies report."""

from collections.abc import Iterable
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from authorprof import Author, Profiler
from authorprof._utils.arrays import FloatArray, IntArray
from authorprof.text.normalization import normalize_authors
from authorprof.training.cleaning import CleanAuthor

_CALIBRATION_BIN_COUNT = 10


class ScoredAuthors(NamedTuple):
    """The (n_authors, n_classes) `probabilities` of one trait, and each author's class and id."""

    probabilities: FloatArray
    truth: IntArray
    ids: NDArray[np.str_]

    @classmethod
    def predict(cls, profiler: Profiler, authors: Iterable[Author], trait: str) -> Self:
        """Predict the raw or clean `authors` who have words and a label for `trait`."""
        labelled = [author for author in authors if trait in author.labels]
        texts = normalize_authors([author.posts for author in labelled]).texts
        texts = [
            a.text if isinstance(a, CleanAuthor) else text
            for a, text in zip(labelled, texts, strict=True)
        ]
        predictions = profiler.predict_texts(texts)
        labels = [str(author.labels[trait]) for author in labelled]
        # A class that only the left-out corpus has comes last, with probability 0.
        unseen_classes = sorted(set(labels) - set(predictions.classes[trait]))
        classes = [*predictions.classes[trait], *unseen_classes]
        probabilities = np.pad(predictions.values[trait], ((0, 0), (0, len(unseen_classes))))
        truth, has_words = np.array(list(map(classes.index, labels))), predictions.has_prediction
        ids = np.array([author.id for author in labelled])
        return cls(probabilities[has_words], truth[has_words], ids[has_words])

    @classmethod
    def concatenate(cls, folds: Iterable[ScoredAuthors]) -> Self:
        return cls._make(map(np.concatenate, zip(*folds, strict=True)))

    @property
    def predicted(self) -> IntArray:
        return self.probabilities.argmax(axis=1)

    @property
    def accuracy(self) -> float:
        return float(np.mean(self.predicted == self.truth))

    @property
    def balanced_accuracy(self) -> float:
        return self.compute_balanced_mean(self.predicted == self.truth)

    @property
    def overconfidence(self) -> float:
        """The mean confidence minus the accuracy, with equal weights for the true classes."""
        return self.compute_balanced_mean(self.probabilities.max(axis=1)) - self.balanced_accuracy

    @property
    def calibration_error(self) -> float:
        """The expected calibration error of the top label, in bins of equal mass."""
        confidence = self.probabilities.max(axis=1)
        errors = (confidence - (self.predicted == self.truth))[np.argsort(confidence)]
        return float(
            np.mean([abs(part.mean()) for part in np.array_split(errors, _CALIBRATION_BIN_COUNT)])
        )

    def compute_balanced_mean(self, values: ArrayLike) -> float:
        """Return the mean of one value per author, with equal weights for the true classes."""
        classes = np.unique(self.truth, return_inverse=True)[1]
        return float(
            np.mean(np.bincount(classes, np.asarray(values, float)) / np.bincount(classes))
        )


def format_cells(values: Iterable[float]) -> list[str]:
    return [f"{value:z.3f}" for value in values]
