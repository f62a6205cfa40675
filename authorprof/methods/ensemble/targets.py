"""The regression problem that the base learners solve: one trait, for several fits at once."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from authorprof._utils.arrays import BoolArray, FloatArray, IntArray
from authorprof.labels import parse_range
from authorprof.methods.ensemble.feature_matrices import FeatureMatrices
from authorprof.methods.ensemble.head import FeatureWeights
from authorprof.storage.model import Trait


def rank_labels(trait: Trait) -> FloatArray | None:
    """Return each label's rank if the trait has three or more labels that are all ranges."""
    ranges = [parse_range(label) for label in trait.labels]
    if len(ranges) < 3 or not all(ranges):
        return None
    return np.argsort(np.argsort([span.low for span in ranges if span])).astype(float)


def compute_helmert_contrasts(class_count: int) -> FloatArray:
    """Return orthonormal (class_count - 1, class_count) contrasts, which span all logits."""
    rows, classes = np.arange(1, class_count)[:, None], np.arange(class_count)
    contrasts: FloatArray = ((classes == rows) * rows - (classes < rows)) / np.sqrt(
        rows * (rows + 1)
    )
    return contrasts


def compute_label_logits(trait: Trait) -> FloatArray:
    """Return the (n_classes, n_classes) logits for one unit of evidence in favour of each class."""
    ranks = rank_labels(trait)
    return np.eye(len(trait.labels)) if ranks is None else -np.abs(ranks[:, None] - ranks)


@dataclass(frozen=True)
class TargetEncoding:
    """A trait's values as the columns that the base learners predict.

    A quantity, which is a number or a set of ranges such as age groups, has a single column.

    Attributes:
        targets: (n_texts, n_outputs) one-hot labels or, for a number, its standardized value.
        projection: (n_columns, n_outputs) from the columns to a score for each output.
        classes: (n_texts, n_classes) one-hot labels or, for a quantity, below or above the mean.
        class_contrasts: (n_columns, n_classes).
        is_quantity: Whether the trait is a quantity.
    """

    targets: FloatArray
    projection: FloatArray
    classes: FloatArray
    class_contrasts: FloatArray
    is_quantity: bool = False

    @classmethod
    def from_trait(cls, trait: Trait, target: NDArray[Any], is_ordinal: bool = True) -> Self:
        """Encode `target`, which holds indices into `trait.labels` or the values of a number.

        Unless `is_ordinal`, ranges are encoded as unordered classes.
        """
        if not trait.labels:
            standardized = (target - target.mean()) / target.std()
            return cls.from_quantity(standardized[:, None], np.ones((1, 1)))
        one_hot, ranks = np.eye(len(trait.labels))[target], rank_labels(trait)
        if is_ordinal and ranks is not None:
            return cls.from_quantity(one_hot, ((ranks - ranks.mean()) / ranks.std())[None])
        contrasts = compute_helmert_contrasts(len(trait.labels))
        return cls(one_hot, contrasts, one_hot, contrasts)

    @classmethod
    def from_quantity(cls, targets: FloatArray, projection: FloatArray) -> Self:
        values = targets @ projection[0]
        classes = np.eye(2)[(values > values.mean()).astype(int)]
        return cls(targets, projection, classes, compute_helmert_contrasts(2), is_quantity=True)

    def select_rows(self, rows: IntArray) -> Self:
        return replace(self, targets=self.targets[rows], classes=self.classes[rows])

    @property
    def columns(self) -> FloatArray:
        """The (n_texts, n_columns) regression targets."""
        columns: FloatArray = self.targets @ self.projection.T
        return columns


@dataclass(frozen=True)
class TrainingData:
    """The input of a base learner. Each fit has its own weights: a fold's fit gives that fold 0.

    Attributes:
        features: The texts' features.
        encoding: The trait's encoding.
        columns: (n_texts, n_columns) `encoding.columns`, or residuals in their place.
        fit_weights: (n_texts, n_fits).
        is_learnable: (n_features,) by feature type: whether enough people use a feature for its
            weight to be learned from their texts. Others come from word vectors or a lexicon.
        intercept_ids: See `solve_ridge`.
    """

    features: FeatureMatrices
    encoding: TargetEncoding
    columns: FloatArray
    fit_weights: FloatArray
    is_learnable: Mapping[str, BoolArray]
    intercept_ids: IntArray | None = None

    def compute_class_distribution(self, feature_type: str, smoothing: float) -> FloatArray:
        """Return the (n_features, n_fits, n_classes) class distribution of each feature's texts."""
        distribution = self._document_frequencies[feature_type] + np.float32(smoothing)
        distribution /= np.einsum("ijk->ij", distribution)[:, :, None]
        return distribution

    @cached_property
    def _document_frequencies(self) -> FeatureWeights:
        """(n_features, n_fits, n_classes), rescaled as if all classes had equally much text."""
        class_weights = self.fit_weights[:, :, None] * self.encoding.classes[:, None]

        def count_documents(feature_type: str) -> FloatArray:
            frequencies = self.features.sum_document_weights(feature_type, class_weights)
            totals = frequencies.sum(axis=0)
            frequencies *= totals.mean(axis=1, keepdims=True) / np.maximum(totals, 1e-9)
            frequencies[~self.is_learnable[feature_type]] = 0
            return frequencies

        feature_types = self.features.matrices.keys() & self.is_learnable
        return self.features.map_feature_types(count_documents, feature_types)
