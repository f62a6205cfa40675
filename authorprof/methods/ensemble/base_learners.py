"""The base learners of the stack: linear models that estimate their weights in different ways."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from scipy import sparse

from authorprof._utils.arrays import FloatArray, IntArray
from authorprof.methods.ensemble.feature_matrices import multiply
from authorprof.methods.ensemble.head import FeatureWeights
from authorprof.methods.ensemble.targets import TrainingData

_MAX_ITERATIONS = 40
_TOLERANCE = 2e-2  # accuracy converges long before the solution does


class BaseLearner(Protocol):
    @property
    def prior_weight(self) -> float:
        """The prior mean of this learner's stacking coefficient, relative to the others'."""

    def fit(self, data: TrainingData) -> FeatureWeights:
        """Return (n_features, n_fits, n_columns) weights for some feature types, at any scale."""


@dataclass(frozen=True)
class Ridge:
    """Ridge regression with a larger prior variance for features that the classes use unevenly.

    Attributes:
        variance_factors: The feature types to use, each with a factor on its prior variance.
        penalty: The L2 penalty, for prior variances that give the scores a variance of 1.
        variance_floor: The prior variance that every feature gets with two classes, as a multiple
            of the mean. With more classes it is lower, since few features mark any one of them.
        prior_weight: See `BaseLearner`.
    """

    variance_factors: Mapping[str, float]
    penalty: float
    variance_floor: float = 0.6
    prior_weight: float = 1.0

    def fit(self, data: TrainingData) -> FeatureWeights:
        features, variances = data.features, self._compute_prior_variances(data)

        def compute_weights(feature_type: str, duals: FloatArray) -> FloatArray:
            weights = multiply(features.matrices[feature_type].T, duals)
            weights *= variances[feature_type][:, :, None]
            return weights

        def apply_kernel(duals: FloatArray) -> FloatArray:
            products = features.map_feature_types(
                lambda name: multiply(features.matrices[name], compute_weights(name, duals)),
                variances,
            )
            total: FloatArray = np.sum(list(products.values()), axis=0)
            return total

        duals = solve_ridge(
            apply_kernel, data.columns, data.fit_weights, self.penalty, data.intercept_ids
        )
        return features.map_feature_types(lambda name: compute_weights(name, duals), variances)

    def _compute_prior_variances(self, data: TrainingData) -> FeatureWeights:
        """Return (n_features, n_fits) variances. They are 0 for unlearnable features."""
        class_count, factors = data.encoding.classes.shape[1], self.variance_factors

        def compute_divergence(feature_type: str) -> FloatArray:
            """Return the Kullback-Leibler divergence of the class distribution from uniform."""
            distribution = data.compute_class_distribution(feature_type, smoothing=10 / class_count)
            log_ratios = np.log(distribution * class_count)
            divergence: FloatArray = np.einsum("ijk,ijk->ij", distribution, log_ratios).clip(0)
            return divergence

        divergences = data.features.map_feature_types(compute_divergence, factors)
        scales = {name: np.float32(factors[name]) * data.is_learnable[name] for name in factors}
        feature_variances = {name: scales[name] * data.features.variances[name] for name in factors}
        total_variance = sum(variances.sum() for variances in feature_variances.values()) + 1e-9
        divergence_sum = sum(feature_variances[name] @ divergences[name] for name in factors)
        mean_divergence = divergence_sum / total_variance + 1e-9
        floor = self.variance_floor / (class_count - 1)
        normalizer = (1 + floor) * total_variance
        return {
            name: scales[name][:, None] * (divergences[name] / mean_divergence + floor) / normalizer
            for name in factors
        }


@dataclass(frozen=True)
class NaiveBayes:
    """Each feature's log ratio between the classes.

    It follows the broad differences between classes, which `Ridge` overweights or underweights.
    The stack uses it as a correction, often with a negative coefficient.
    """

    feature_type: str
    prior_weight: float = 0.0

    def fit(self, data: TrainingData) -> FeatureWeights:
        distribution = data.compute_class_distribution(self.feature_type, smoothing=0.5)
        return {
            self.feature_type: _apply_contrasts(np.log(distribution * distribution.shape[2]), data)
        }


@dataclass(frozen=True)
class ClassExclusivity:
    """Scores the features that almost only one class uses, such as a region's place names."""

    feature_type: str
    prior_weight: float = 0.0

    def fit(self, data: TrainingData) -> FeatureWeights:
        squares = np.square(data.compute_class_distribution(self.feature_type, smoothing=0.5))
        return {self.feature_type: _apply_contrasts(np.square(squares), data)}


@dataclass(frozen=True)
class Embedding:
    """Ridge regression on the weighted sum of an author's (n_words, n_dimensions) word `vectors`.

    The result is again one weight per word, so the model stores no vectors.
    """

    vectors: FloatArray = field(repr=False)
    penalty: float
    prior_weight: float = 0.5

    def fit(self, data: TrainingData) -> FeatureWeights:
        embeddings = multiply(data.features.matrices["word"], self.vectors)
        embeddings -= embeddings.mean(axis=0)
        embeddings /= np.sqrt(embeddings.var(axis=0).sum()) + 1e-9
        solutions = []
        for sample_weight in data.fit_weights.T:
            centered = embeddings - np.average(embeddings, 0, sample_weight).astype(np.float32)
            weighted = centered.T * sample_weight.astype(np.float32)
            normal_matrix = weighted @ centered + self.penalty * np.eye(len(weighted))
            solutions.append(np.linalg.solve(normal_matrix, weighted @ data.columns))
        return {"word": multiply(self.vectors, np.stack(solutions, axis=1))}


@dataclass(frozen=True)
class FixedWeights:
    """Given (n_features, n_fits or 1, n_columns) `weights`, of which the stack fits the scale."""

    weights: FeatureWeights = field(repr=False)
    prior_weight: float

    def fit(self, data: TrainingData) -> FeatureWeights:
        fit_count = data.fit_weights.shape[1]
        return {
            name: np.broadcast_to(weights, (len(weights), fit_count, weights.shape[2]))
            for name, weights in self.weights.items()
        }


def _apply_contrasts(class_values: FloatArray, data: TrainingData) -> FloatArray:
    """Convert an (n_features, n_fits, n_classes) array to (n_features, n_fits, n_columns)."""
    contrasts = data.encoding.class_contrasts.T.astype(np.float32)
    columns: FloatArray = class_values.reshape(-1, len(contrasts)) @ contrasts
    return columns.reshape(*class_values.shape[:2], contrasts.shape[1])


def solve_ridge(
    apply_kernel: Callable[[FloatArray], FloatArray],
    targets: FloatArray,
    fit_weights: FloatArray,
    penalty: float,
    intercept_ids: IntArray | None = None,
) -> FloatArray:
    """Return the dual coefficients of weighted ridge regressions with intercepts.

    The solver is conjugate gradients on the feature weights, which are represented as sums of
    texts. Each iteration passes over the features once for all fits and columns, which
    scikit-learn's solvers cannot do.

    Args:
        apply_kernel: Multiplies an (n_texts, n_fits, n_columns) array by the texts' Gram matrix,
            which is never formed.
        targets: (n_texts, n_columns).
        fit_weights: (n_texts, n_fits). A fit ignores the texts of weight 0.
        penalty: The coefficient of the squared norm of the feature weights.
        intercept_ids: (n_texts,) ids from 0. Texts with equal ids share an intercept, and by
            default all do.

    Returns:
        An array of shape (n_texts, n_fits, n_columns).
    """
    ids = np.zeros(len(targets), int) if intercept_ids is None else intercept_ids
    membership = sparse.csr_array((np.ones(len(ids), np.float32), (ids, np.arange(len(ids)))))

    def sum_by_intercept(values: FloatArray) -> FloatArray:
        """Replace each text's values by their sum over the texts with the same intercept."""
        return multiply(membership, values)[ids]

    weights = fit_weights[:, :, None].astype(np.float32)
    root_weights, normalized_weights = (
        np.sqrt(weights),
        _divide_or_zero(weights, sum_by_intercept(weights)),
    )

    def center_and_weight(values: FloatArray) -> FloatArray:
        centered: FloatArray = values - sum_by_intercept(normalized_weights * values)
        centered *= root_weights
        return centered

    def to_dual_coefficients(solution: FloatArray) -> FloatArray:
        """Apply the transpose of `center_and_weight`."""
        duals: FloatArray = root_weights * solution
        duals -= normalized_weights * sum_by_intercept(duals)
        return duals

    residual = center_and_weight(targets[:, None].astype(np.float32))
    solution, direction, kernel_direction = (np.zeros_like(residual) for _ in range(3))
    threshold = _TOLERANCE**2 * (residual**2).sum(axis=0)
    previous_norm = np.ones_like(threshold)
    for _ in range(_MAX_ITERATIONS):
        kernel_residual = center_and_weight(apply_kernel(to_dual_coefficients(residual)))
        gradient_norm = (residual * kernel_residual).sum(axis=0)  # squared, for each regression
        if (gradient_norm <= threshold).all():
            break
        momentum = _divide_or_zero(gradient_norm, previous_norm)
        direction = residual + momentum * direction
        kernel_direction = kernel_residual + momentum * kernel_direction
        residual_change = kernel_direction + penalty * direction
        curvature = (kernel_direction * residual_change).sum(axis=0)
        step_size = _divide_or_zero(gradient_norm * (gradient_norm > threshold), curvature)
        solution += step_size * direction
        residual -= step_size * residual_change
        previous_norm = gradient_norm
    return to_dual_coefficients(solution)


def _divide_or_zero(numerator: FloatArray, denominator: FloatArray) -> FloatArray:
    ratio: FloatArray = np.divide(
        numerator, denominator, out=np.zeros_like(numerator), where=denominator > 1e-20
    )
    return ratio
