"""The interface of a method at prediction time: clean texts in, scores out, with only numpy."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Any, ClassVar, NamedTuple, Protocol, Self

import numpy as np
from numpy.typing import NDArray

from authorprof._utils.arrays import FloatArray, IntArray
from authorprof.storage.model import Model
from authorprof.text.tokens import Tokens


class TraitPredictions(NamedTuple):
    """The predictions of one trait for a batch of authors."""

    values: FloatArray
    """Shape (n_authors, n_classes): scores or probabilities. A numeric trait has one column."""
    label_indices: IntArray
    """Shape (n_authors,): the predicted column of `values`."""

    @classmethod
    def from_values(cls, values: FloatArray) -> Self:
        """Predict the column with the highest value."""
        return cls(values, values.argmax(axis=1))

    def get_top_two(self) -> tuple[int, int]:
        """Return the first author's predicted column and the runner-up; (0, 0) for a number."""
        label_index = int(self.label_indices[0])
        others = [int(column) for column in np.argsort(-self.values[0]) if column != label_index]
        return label_index, others[0] if others else label_index


class Contrast(NamedTuple):
    """Two classes of a trait whose score difference is explained. For a number, both are 0."""

    trait: str
    label_index: int
    runner_up_index: int


class SpanAttributions(NamedTuple):
    """The spans of `Tokens.text` that have one feature type, and what each adds to a score.

    The three arrays have the shape (n_spans,).
    """

    feature_type: str
    starts: IntArray
    ends: IntArray
    values: FloatArray


class ScoreDecomposition(NamedTuple):
    """A score that equals `baseline` plus the sum of all `attributions`."""

    score: float
    baseline: float
    attributions: Iterable[SpanAttributions]
    """One per feature type. It may be an iterator, as each item is larger than the text."""


class Method(Protocol):
    """Computes the predictions of a stored `Model`."""

    calibrated: ClassVar[bool]
    """Whether the values of a categorical trait are probabilities."""

    def __init__(self, model: Model) -> None: ...

    def predict(self, texts: Sequence[str]) -> dict[str, TraitPredictions]:
        """Predict every trait of the model, for one clean text per author."""

    def decompose_scores(
        self, text: str, tokens: Tokens, contrasts: Sequence[Contrast]
    ) -> Iterator[ScoreDecomposition]:
        """Yield the decomposition of each contrast, for one author's clean `text` and `tokens`."""


def distribute_over_occurrences(
    occurrence_ids: IntArray, feature_ids: IntArray, values: FloatArray, vocabulary_size: int
) -> FloatArray:
    """Divide each feature's value equally among its occurrences.

    Args:
        occurrence_ids: Shape (n_occurrences,): a feature id, or `vocabulary_size` if unknown.
        feature_ids: Shape (n_values,): the feature to which each of `values` belongs.
        values: Shape (n_values,).
        vocabulary_size: The number of known features.

    Returns:
        Shape (n_occurrences,), with 0 for unknown features.
    """
    totals = np.bincount(feature_ids, values, vocabulary_size + 1)
    occurrence_counts = np.bincount(occurrence_ids, minlength=vocabulary_size + 1)
    value_per_occurrence: FloatArray = totals / np.maximum(occurrence_counts, 1)
    return value_per_occurrence[occurrence_ids]


def multiply_reproducibly(rows: NDArray[Any], matrix: FloatArray) -> FloatArray:
    """Return `rows @ matrix` as float32, with each row's result independent of the other rows.

    BLAS chooses its summation order by the shape of the operands. That affects the last digits of
    a float64, which rounding to float32 removes.
    """
    product: FloatArray = rows.astype(np.float64) @ matrix
    return product.astype(np.float32)
