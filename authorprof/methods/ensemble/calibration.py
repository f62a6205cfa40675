"""Fits an expert's calibration, and measures its errors, on the scores of held-out texts."""

from collections.abc import Callable, Iterable
from dataclasses import replace
from typing import NamedTuple, Self

import numpy as np

from authorprof._utils.arrays import BoolArray, FloatArray, IntArray
from authorprof.methods.ensemble.calibrator import (
    LengthCalibrator,
    compute_knot_weights,
    compute_log_spread,
    softmax,
)
from authorprof.methods.ensemble.head import SoftConfusion

_KNOT_COUNT = 6
_MIN_KNOT_FRACTION = 0.01
"""An outer knot with a smaller share of the sample weight copies its neighbour's parameters."""
_SLOPE_PENALTY = 4.0
_OFFSET_PENALTY = 30.0
"""The L2 penalties towards the priors. They matter for dozens of authors, but not for thousands."""
_MAX_TEMPERATURE_COEFFICIENT = 2


class HeldOutScores(NamedTuple):
    """Texts that were scored by fits that had not seen their authors.

    Attributes:
        scores: (n_texts, n_outputs).
        targets: (n_texts, n_outputs), as in `TargetEncoding`.
        token_counts: (n_texts,).
        sample_weight: (n_texts,).
    """

    scores: FloatArray
    targets: FloatArray
    token_counts: IntArray
    sample_weight: FloatArray

    @classmethod
    def concatenate(cls, blocks: Iterable[HeldOutScores]) -> Self:
        return cls._make(map(np.concatenate, zip(*blocks, strict=True)))

    def select(self, rows: slice | BoolArray) -> Self:
        return type(self)(
            self.scores[rows], self.targets[rows], self.token_counts[rows], self.sample_weight[rows]
        )


def choose_length_knots(token_counts: IntArray) -> FloatArray:
    """Return geometrically spaced token counts, so that each knot has texts near it."""
    shortest, longest = np.quantile(token_counts, [0.02, 0.95])
    return np.geomspace(shortest, longest + 1, _KNOT_COUNT)


def fit_calibrator(
    held_out: HeldOutScores, length_knots: FloatArray, fixed_offsets: FloatArray | None = None
) -> LengthCalibrator:
    """Fit a slope and offsets at each knot and then, for classes, the temperature.

    If `fixed_offsets` of shape (n_outputs,) are given, they are the offsets at every knot.
    """
    knot_fractions = np.average(
        compute_knot_weights(held_out.token_counts, length_knots), 0, held_out.sample_weight
    )
    first, last = np.flatnonzero(knot_fractions >= _MIN_KNOT_FRACTION)[[0, -1]]
    calibrator = _fit_affine_map(held_out, length_knots[first : last + 1], fixed_offsets)
    if held_out.targets.shape[1] > 1:
        calibrator = _fit_temperature(held_out, calibrator)
    return calibrator.resample(length_knots)


def _fit_affine_map(
    held_out: HeldOutScores, length_knots: FloatArray, fixed_offsets: FloatArray | None
) -> LengthCalibrator:
    scores, targets, token_counts, sample_weight = held_out
    knot_weights = compute_knot_weights(token_counts, length_knots)
    origins = np.zeros((len(length_knots), targets.shape[1]))
    if fixed_offsets is None and targets.shape[1] > 1:
        # As in discriminant analysis, a class's score counts from half its mean over the class's
        # own texts. The middle ones of ordered classes would otherwise need very large offsets.
        class_weights = targets * sample_weight[:, None]
        class_totals = knot_weights.T @ class_weights + sample_weight.mean()
        origins = knot_weights.T @ (class_weights * scores) / class_totals / 2
    slopes, offsets = fit_conditional_logit(
        (scores[:, :, None] - origins.T) * knot_weights[:, None],
        knot_weights if fixed_offsets is None else knot_weights[:, :0],
        targets,
        sample_weight,
        prior_slopes=np.sqrt(length_knots / length_knots[-1]),  # evidence grows as the square root
        l2_penalty=_SLOPE_PENALTY,
        min_slope=0,
        base_logits=0 if fixed_offsets is None else fixed_offsets,
    )
    if fixed_offsets is not None:
        offsets = np.tile(fixed_offsets, (len(length_knots), 1))
    slopes = np.outer(slopes, np.ones(targets.shape[1]))
    calibrator = LengthCalibrator(length_knots, slopes, offsets, np.zeros(2 * len(length_knots)))
    return calibrator.shift_inputs(-origins)


def _fit_temperature(held_out: HeldOutScores, calibrator: LengthCalibrator) -> LengthCalibrator:
    scores, targets, token_counts, sample_weight = held_out
    logits = calibrator.compute_logits(scores, token_counts)
    knot_weights = compute_knot_weights(token_counts, calibrator.length_knots)
    features = np.hstack([knot_weights, knot_weights * compute_log_spread(logits)])

    def compute_objective(coefficients: FloatArray) -> tuple[float, FloatArray]:
        scaled_logits = logits * np.exp(features @ coefficients)[:, None]
        loss, gradient = _compute_loss_and_gradient(scaled_logits, targets, sample_weight)
        return loss, np.einsum("ij,ij->i", gradient, scaled_logits) @ features

    curvature = (sample_weight * logits.var(axis=1).clip(max=1)) @ features**2 / 4
    bounds = -_MAX_TEMPERATURE_COEFFICIENT, _MAX_TEMPERATURE_COEFFICIENT
    prior = calibrator.temperature_coefficients
    coefficients = _minimize_penalized(compute_objective, prior, _SLOPE_PENALTY, curvature, *bounds)
    return replace(calibrator, temperature_coefficients=coefficients)


def fit_conditional_logit(
    inputs: FloatArray,
    offset_inputs: FloatArray,
    targets: FloatArray,
    sample_weight: FloatArray,
    prior_slopes: FloatArray,
    l2_penalty: float,
    min_slope: float = -np.inf,
    base_logits: FloatArray | float = 0,
) -> tuple[FloatArray, FloatArray]:
    """Return the slopes and offsets of `base_logits + inputs @ slopes + offset_inputs @ offsets`.

    This is a logistic regression whose classes share their slopes, which scikit-learn lacks. With
    one output, it is least squares.

    Args:
        inputs: (n_texts, n_outputs, n_slopes).
        offset_inputs: (n_texts, n_offsets). The offsets have shape (n_offsets, n_outputs).
        targets: (n_texts, n_outputs).
        sample_weight: (n_texts,).
        prior_slopes: (n_slopes,) the values towards which the slopes are shrunk.
        l2_penalty: The strength of that shrinkage.
        min_slope: A lower bound on the slopes.
        base_logits: A fixed term, broadcast like `targets`.
    """
    slope_count, offset_shape = len(prior_slopes), (offset_inputs.shape[1], targets.shape[1])
    flat_inputs = inputs.reshape(-1, slope_count)

    def compute_objective(parameters: FloatArray) -> tuple[float, FloatArray]:
        slopes, offsets = parameters[:slope_count], parameters[slope_count:].reshape(offset_shape)
        logits = (flat_inputs @ slopes).reshape(targets.shape) + offset_inputs @ offsets
        loss, gradient = _compute_loss_and_gradient(base_logits + logits, targets, sample_weight)
        return loss, np.append(gradient.ravel() @ flat_inputs, offset_inputs.T @ gradient)

    def join_parameters(
        for_slopes: FloatArray | float, for_offsets: FloatArray | float
    ) -> FloatArray:
        return np.append(
            np.broadcast_to(for_slopes, slope_count), np.broadcast_to(for_offsets, offset_shape)
        )

    # Without evidence, the offsets give each class its frequency.
    frequencies = np.average(targets, axis=0, weights=sample_weight)
    log_frequencies = np.log(np.maximum(frequencies, 1e-3 / len(sample_weight)))
    offset_curvature = (sample_weight @ offset_inputs**2)[:, None] / targets.shape[1]
    parameters = _minimize_penalized(
        compute_objective,
        prior=join_parameters(prior_slopes, log_frequencies - log_frequencies.mean()),
        penalties=join_parameters(l2_penalty, _OFFSET_PENALTY),
        curvature=join_parameters(sample_weight @ (inputs**2).mean(axis=1), offset_curvature) / 2,
        lower_bounds=join_parameters(min_slope, -np.inf),
        upper_bound=np.inf,
    )
    return parameters[:slope_count], parameters[slope_count:].reshape(offset_shape)


def estimate_soft_confusion(
    probabilities: FloatArray, class_weights: FloatArray, knot_weights: FloatArray
) -> SoftConfusion:
    """Return the mean `probabilities` of each true class at each knot.

    A plain mean of the texts near a knot would be biased towards the side that has more of them.
    The means are therefore the vertices of a piecewise linear regression on the length.

    Args:
        probabilities: (n_texts, n_classes).
        class_weights: (n_texts, n_classes) each text's sample weight, under its true class.
        knot_weights: (n_texts, n_knots).
    """
    identity = np.eye(knot_weights.shape[1])
    differences = np.diff(identity, axis=0)
    smoothness_penalty = differences.T @ differences / 2 + 1e-9 * identity
    matrices, sample_sizes = [], []
    for weights in class_weights.T:
        # Rescaled so that they sum to the effective sample size.
        effective_weights = weights * weights.sum() / max(weights @ weights, 1e-300)
        weighted_knots = knot_weights * effective_weights[:, None]
        normal_matrix = weighted_knots.T @ knot_weights + smoothness_penalty
        matrices.append(np.linalg.solve(normal_matrix, weighted_knots.T @ probabilities))
        sample_sizes.append(weighted_knots.sum(axis=0))
    return SoftConfusion(np.stack(matrices, axis=1), np.stack(sample_sizes, axis=1))


def _compute_loss_and_gradient(
    logits: FloatArray, targets: FloatArray, sample_weight: FloatArray
) -> tuple[float, FloatArray]:
    """Return the log loss (for one output, the squared error) and its gradient in `logits`."""
    if targets.shape[1] == 1:
        errors = logits - targets
        return float(sample_weight @ errors[:, 0] ** 2) / 2, sample_weight[:, None] * errors
    probabilities = softmax(np.asfortranarray(logits))  # rows are short, so sum down the columns
    likelihoods = np.einsum("ij,ij->i", probabilities, targets)
    loss = -float(sample_weight @ np.log(likelihoods + 1e-300))
    return loss, sample_weight[:, None] * (probabilities - targets)


def _minimize_penalized(
    compute_objective: Callable[[FloatArray], tuple[float, FloatArray]],
    prior: FloatArray,
    penalties: FloatArray | float,
    curvature: FloatArray,
    lower_bounds: FloatArray | float,
    upper_bound: float,
) -> FloatArray:
    """Minimize the objective plus an L2 penalty on the distance from `prior`, within bounds.

    `curvature` approximates each parameter's second derivative. It preconditions the search.
    """
    from scipy.optimize import minimize  # slow to import, unless scikit-learn is loaded already

    scales = 1 / np.sqrt(curvature + penalties)

    def compute_penalized(steps: FloatArray) -> tuple[float, FloatArray]:
        deviations = steps * scales
        loss, gradient = compute_objective(prior + deviations)
        penalty = float(deviations @ (penalties * deviations)) / 2
        return loss + penalty, (gradient + penalties * deviations) * scales

    bounds = list(zip((lower_bounds - prior) / scales, (upper_bound - prior) / scales, strict=True))
    result = minimize(
        compute_penalized,
        np.zeros_like(prior),
        jac=True,
        method="L-BFGS-B",
        bounds=bounds,
        options={"gtol": 0.02},
    )
    parameters: FloatArray = prior + result.x * scales
    return parameters
