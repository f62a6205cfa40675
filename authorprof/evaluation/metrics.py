"""Metrics over the authors of one language, and weighted sums of them.

Each metric keeps an outcome per author, from which its interval and the paired tests follow.
Unless stated otherwise, an array has shape (n_authors,).
"""

import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from statistics import fmean
from typing import Any, NamedTuple, Self

import numpy as np

from authorprof._utils.arrays import BoolArray, FloatArray, IntArray
from authorprof.evaluation.statistics import (
    Z_95,
    CalibrationBin,
    Interval,
    compute_auc,
    compute_calibration_bins,
    compute_calibration_error,
    compute_correlation,
    compute_wilson_interval,
)

UNANSWERED = ""
"""The predicted label of an author who has no prediction."""


@dataclass(frozen=True, eq=False)
class _PerAuthorMetric:
    outcomes: FloatArray = field(repr=False)
    """A number for each author, or NaN for an author who has no true label."""

    @cached_property
    def is_labelled(self) -> BoolArray:
        return np.isfinite(self.outcomes)

    @cached_property
    def authors(self) -> int:
        """The number of authors who have a true label."""
        return int(self.is_labelled.sum())


class Accuracy(_PerAuthorMetric):
    """The proportion of correct predictions. An outcome is 1 if correct and 0 if wrong."""

    @cached_property
    def value(self) -> float:
        return float(np.nansum(self.outcomes)) / self.authors

    @property
    def interval(self) -> Interval:
        return compute_wilson_interval(self.value, self.authors)

    def compute_influence(self) -> FloatArray:
        """Return each author's influence on `value`. The squares sum to its variance."""
        return np.nan_to_num(self.outcomes - self.value) / self.authors

    def compute_differences(self, other: Accuracy) -> FloatArray:
        """Return each author's contribution to `self.value - other.value`."""
        return np.nan_to_num(self.outcomes - other.outcomes) / self.authors

    def to_dict(self) -> dict[str, Any]:
        return {"accuracy": self.value, "interval": list(self.interval), "authors": self.authors}


@dataclass(frozen=True, eq=False)
class LabelAccuracy(Accuracy):
    """The accuracy of one categorical trait, with the predictions behind it."""

    labels: Sequence[str]
    """The labels that occur in the truth, sorted."""
    extra_labels: Sequence[str] = field(repr=False)
    """The predicted labels that do not occur in the truth, sorted. One may be `UNANSWERED`."""
    true_indices: IntArray = field(repr=False)
    """Indices into `labels`, or -1 for an author who has no true label."""
    predicted_indices: IntArray = field(repr=False)
    """Indices into `[*labels, *extra_labels]`, or -1 for an author who has no true label."""
    confidences: FloatArray = field(repr=False)
    """The probability of the predicted label, or NaN."""
    class_scores: Mapping[str, FloatArray] = field(repr=False)
    """For each label that the system scores: how strongly it favours that label, or NaN."""

    @cached_property
    def confusion_matrix(self) -> IntArray:
        """Author counts, of shape (len(labels), len(labels) + len(extra_labels))."""
        shape = len(self.labels), len(self.labels) + len(self.extra_labels)
        cell_indices = (self.true_indices * shape[1] + self.predicted_indices)[self.is_labelled]
        return np.bincount(cell_indices, minlength=math.prod(shape)).reshape(shape)

    @cached_property
    def confusion(self) -> dict[str, dict[str, int]]:
        """Author counts by true label, then by predicted label."""
        columns = [*self.labels, *self.extra_labels]
        return {
            label: dict(zip(columns, counts, strict=True))
            for label, counts in zip(self.labels, self.confusion_matrix.tolist(), strict=True)
        }

    @cached_property
    def predicted_counts(self) -> dict[str, int]:
        """The number of labelled authors for whom each label was predicted."""
        counts = self.confusion_matrix.sum(axis=0).tolist()
        return dict(zip([*self.labels, *self.extra_labels], counts, strict=True))

    @property
    def unanswered(self) -> int:
        """The number of labelled authors who have no prediction."""
        return self.predicted_counts.get(UNANSWERED, 0)

    @property
    def majority_label(self) -> str:
        return self.labels[int(self.confusion_matrix.sum(axis=1).argmax())]

    @cached_property
    def baseline_metric(self) -> Accuracy:
        """The accuracy of always predicting `majority_label`."""
        is_correct = self.true_indices == self.labels.index(self.majority_label)
        return Accuracy(np.where(self.is_labelled, is_correct, np.nan))

    @property
    def baseline(self) -> float:
        return self.baseline_metric.value

    @property
    def beats_baseline(self) -> bool:
        return self.value > self.baseline

    @property
    def balanced_accuracy(self) -> float:
        """The mean of the accuracies within each true label."""
        return fmean(self.confusion_matrix.diagonal() / self.confusion_matrix.sum(axis=1))

    @property
    def macro_f1(self) -> float:
        """The mean F1 over the labels that are true or predicted for any author."""
        matrix = self.confusion_matrix
        true_counts, predicted_counts = matrix.sum(axis=1), matrix.sum(axis=0)[: len(self.labels)]
        f1_scores = 2 * matrix.diagonal() / (true_counts + predicted_counts)
        return math.fsum(f1_scores) / len(self.predicted_counts.keys() - {UNANSWERED})

    @cached_property
    def auc(self) -> float | None:
        """The mean one-against-rest area under the ROC curve, or None without `class_scores`.

        Of two labels, only one needs scores. Of more, a label without scores counts as 0.5.
        """
        if len(self.labels) < 2 or self.class_scores.keys().isdisjoint(self.labels):
            return None
        true_indices = self.true_indices[self.is_labelled]
        areas = [
            compute_auc(self.class_scores[label][self.is_labelled], true_indices == index)
            for index, label in enumerate(self.labels)
            if label in self.class_scores
        ]
        unscored_count = len(self.labels) - len(areas) if len(self.labels) > 2 else 0
        return fmean(areas + [0.5] * unscored_count)

    @cached_property
    def calibration(self) -> list[CalibrationBin]:
        """The bins of the reliability diagram; empty if the system gave no probabilities."""
        is_usable = self.is_labelled & np.isfinite(self.confidences)
        return compute_calibration_bins(self.confidences[is_usable], self.outcomes[is_usable])

    @property
    def calibration_error(self) -> float | None:
        return compute_calibration_error(self.calibration) if self.calibration else None

    def to_dict(self) -> dict[str, Any]:
        record = super().to_dict() | {
            "unanswered": self.unanswered,
            "baseline": self.baseline,
            "beats_baseline": self.beats_baseline,
            "balanced_accuracy": self.balanced_accuracy,
            "macro_f1": self.macro_f1,
            "auc": self.auc,
            "confusion": self.confusion,
        }
        if self.calibration:
            bins = [
                {"confidence": confidence, "accuracy": accuracy, "authors": author_count}
                for confidence, accuracy, author_count in self.calibration
            ]
            record["calibration"] = {"error": self.calibration_error, "bins": bins}
        return record


@dataclass(frozen=True, eq=False)
class Rmse(_PerAuthorMetric):
    """The root mean squared error of a numeric trait. An outcome is a squared error."""

    truth: FloatArray = field(repr=False)
    """The true values, or NaN."""
    predicted: FloatArray = field(repr=False)
    """The predicted values, or NaN."""

    @cached_property
    def value(self) -> float:
        return math.sqrt(np.nanmean(self.outcomes))

    @property
    def interval(self) -> Interval:
        """A normal interval for the logarithm of the RMSE, so that both ends are positive."""
        standard_error = float(np.linalg.norm(self.compute_influence()))
        factor = math.exp(Z_95 * standard_error / (self.value or 1))
        return self.value / factor, self.value * factor

    @property
    def unanswered(self) -> int:
        """The number of labelled authors who have no prediction."""
        return int(np.isnan(self.predicted[self.is_labelled]).sum())

    @cached_property
    def baseline_metric(self) -> Rmse:
        """The RMSE of always predicting the mean of the truth."""
        # Without the clip, rounding would make the mean of equal numbers differ from them.
        mean = np.clip(np.nanmean(self.truth), np.nanmin(self.truth), np.nanmax(self.truth))
        return Rmse((self.truth - mean) ** 2, self.truth, np.full_like(self.truth, mean))

    @property
    def baseline(self) -> float:
        """The standard deviation of the truth."""
        return self.baseline_metric.value

    @property
    def beats_baseline(self) -> bool:
        return self.value < self.baseline and not math.isclose(self.value, self.baseline)

    @property
    def pearson_r(self) -> float | None:
        """The correlation over the authors with a prediction, or None if a side is constant."""
        is_usable = np.isfinite(self.truth + self.predicted)
        return compute_correlation(self.truth[is_usable], self.predicted[is_usable])

    def compute_influence(self) -> FloatArray:
        """Return each author's first-order influence on `value`."""
        return np.nan_to_num(self.outcomes - self.value**2) / (2 * self.value * self.authors or 1)

    def compute_differences(self, other: Rmse) -> FloatArray:
        """Return each author's contribution to a - b = (a² - b²) / (a + b), for the two values."""
        scale = (self.value + other.value) * self.authors
        return np.nan_to_num(self.outcomes - other.outcomes) / (scale or 1)

    def to_dict(self) -> dict[str, Any]:
        return {
            "rmse": self.value,
            "interval": list(self.interval),
            "authors": self.authors,
            "unanswered": self.unanswered,
            "baseline": self.baseline,
            "beats_baseline": self.beats_baseline,
            "pearson_r": self.pearson_r,
        }


type TraitMetric = LabelAccuracy | Rmse


class Term(NamedTuple):
    """One summand of a `CompositeMetric`."""

    lang: str
    metric: Accuracy | Rmse
    weight: float


@dataclass(frozen=True, eq=False)
class CompositeMetric:
    """A constant plus a weighted sum of metrics, such as a final score or a mean RMSE."""

    terms: Sequence[Term] = field(repr=False)
    constant: float = 0.0

    @classmethod
    def average(cls, composites: Sequence[Self]) -> Self:
        terms = [
            term._replace(weight=term.weight / len(composites))
            for composite in composites
            for term in composite.terms
        ]
        return cls(terms, fmean(composite.constant for composite in composites))

    @cached_property
    def value(self) -> float:
        return math.fsum([self.constant, *(term.weight * term.metric.value for term in self.terms)])

    @property
    def authors(self) -> int:
        return len(self._influence)

    @property
    def includes_rmse(self) -> bool:
        return any(isinstance(term.metric, Rmse) for term in self.terms)

    @property
    def interval(self) -> Interval:
        """A Wilson interval at the effective sample size, or a normal one if `includes_rmse`."""
        variance = float(self._influence @ self._influence)
        if self.includes_rmse:
            radius = Z_95 * math.sqrt(variance)
            return self.value - radius, self.value + radius
        accuracy = min(self.value, 1.0)
        sample_size = accuracy * (1 - accuracy) / variance if variance > 1e-24 else self.authors
        return compute_wilson_interval(accuracy, sample_size)

    def compute_differences(self, other: Self) -> FloatArray:
        """Return each author's contribution to `self.value - other.value`.

        The terms of `other` must correspond to those of `self` in order and in type.
        """
        other_metrics: list[Any] = [term.metric for term in other.terms]
        pairs = zip(self.terms, other_metrics, strict=True)
        return self._sum_terms([term.metric.compute_differences(metric) for term, metric in pairs])

    def to_dict(self) -> dict[str, Any]:
        return {"value": self.value, "interval": list(self.interval)}

    @cached_property
    def _influence(self) -> FloatArray:
        return self._sum_terms([term.metric.compute_influence() for term in self.terms])

    def _sum_terms(self, term_values: Sequence[FloatArray]) -> FloatArray:
        """Return the weighted sum of an array per term, with an element per author of any language.

        The terms of one language share their authors, so the sum accounts for their covariance.
        """
        values_by_lang = defaultdict(list)
        for term, values in zip(self.terms, term_values, strict=True):
            values_by_lang[term.lang].append(term.weight * values)
        return np.concatenate([np.sum(arrays, axis=0) for arrays in values_by_lang.values()])


type Metric = Accuracy | Rmse | CompositeMetric
