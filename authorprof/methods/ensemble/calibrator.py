"""Length-dependent calibration: the mapping from linear scores to logits.

Training and prediction both compute logits with `LengthCalibrator`. `calibration.py` fits it.

A batch has many texts and few classes, and numpy is slow on short rows. Prediction therefore keeps
its arrays of shape (n_texts, n_classes) in column-major order, which these functions preserve.
"""

from dataclasses import dataclass, replace
from functools import cached_property, reduce
from typing import Self

import numpy as np

from authorprof._utils.arrays import FloatArray, IntArray

_FIRST_PERSON_EXPONENT = 0.65
_SPREAD_SMOOTHING = 0.3


def compute_knot_weights(token_counts: IntArray, length_knots: FloatArray) -> FloatArray:
    """Return the (n_texts, n_knots) weights that interpolate linearly in log(1 + token count).

    Below the first knot and above the last one, the nearest knot has weight 1.
    """
    return np.ascontiguousarray(
        interpolate_knots(token_counts, length_knots, np.eye(len(length_knots)))
    )


def interpolate_knots(
    token_counts: IntArray | FloatArray, length_knots: FloatArray, knot_values: FloatArray
) -> FloatArray:
    """Return the (n_knots, n_columns) `knot_values` at each text's length: (n_texts, n_columns)."""
    knot_indices = np.arange(len(length_knots))
    positions = np.interp(np.log1p(token_counts), np.log1p(length_knots), knot_indices)
    lower_knots = positions.astype(np.intp)
    lower_values = knot_values.T.take(lower_knots, 1)  # (n_columns, n_texts)
    upper_values = knot_values.T.take(lower_knots + 1, 1, mode="clip")
    values: FloatArray = lower_values + (positions - lower_knots) * (upper_values - lower_values)
    return values.T


def softmax(logits: FloatArray) -> FloatArray:
    """Return the probabilities for `logits` of shape (n_texts, n_classes)."""
    odds = np.exp(logits - logits.max(axis=1, keepdims=True))
    probabilities: FloatArray = odds / _sum_columns(odds)
    return probabilities


def compute_log_spread(logits: FloatArray) -> FloatArray:
    """Return the (n_texts, 1) input of temperature scaling: the log of the spread of `logits`.

    One place name can produce a large margin that is less reliable than its size suggests.
    """
    class_count = logits.shape[1]
    deviations = logits - _sum_columns(logits) / class_count
    spread = np.sqrt(_sum_columns(deviations * deviations) / class_count)
    log_spread: FloatArray = np.log(spread + _SPREAD_SMOOTHING)
    return log_spread


def compute_first_person_factors(
    first_person_scores: FloatArray, token_counts: IntArray, length_knots: FloatArray
) -> FloatArray:
    """Return (n_texts,) factors on the logits that grow with the use of words such as "I".

    Impersonal text, such as news, says little about its author however long it is.
    `first_person_scores` are sums of normalized feature values, which fall with the square root
    of the text length.
    """
    usage = first_person_scores.clip(0) * np.sqrt(np.minimum(token_counts, length_knots[-1]))
    factors: FloatArray = (1 + usage) ** _FIRST_PERSON_EXPONENT
    return factors


@dataclass(frozen=True)
class LengthCalibrator:
    """An affine map and temperature scaling whose parameters depend on the text length.

    Slopes are small for short texts, which therefore get little confidence. A numeric trait has
    one output, which is the predicted value.

    Attributes:
        length_knots: (n_knots,) ascending token counts at which the parameters are given.
        slopes: (n_knots, n_outputs).
        offsets: (n_knots, n_outputs).
        temperature_coefficients: (2 * n_knots,) the log inverse temperature's intercept at each
            knot, and then its slope on `compute_log_spread` at each knot.
    """

    length_knots: FloatArray
    slopes: FloatArray
    offsets: FloatArray
    temperature_coefficients: FloatArray

    def compute_logits(
        self, scores: FloatArray, token_counts: IntArray, factors: FloatArray | None = None
    ) -> FloatArray:
        """Return the logits for `scores`, both of shape (n_texts, n_outputs)."""
        slopes, offsets = self.linearize(scores, token_counts, factors)
        return slopes * scores + offsets

    def linearize(
        self, scores: FloatArray, token_counts: IntArray, factors: FloatArray | None = None
    ) -> tuple[FloatArray, FloatArray]:
        """Return each text's slopes and offsets: its logits are `slopes * scores + offsets`.

        `factors`, of shape (n_texts,), multiply the logits before temperature scaling.
        """
        slopes, offsets, temperature = self._interpolate(token_counts)
        if factors is not None:
            slopes, offsets = slopes * factors[:, None], offsets * factors[:, None]
        log_spread = compute_log_spread(slopes * scores + offsets)
        inverse_temperatures = np.exp(temperature[:, :1] + temperature[:, 1:] * log_spread)
        return slopes * inverse_temperatures, offsets * inverse_temperatures

    def resample(self, length_knots: FloatArray) -> Self:
        """Return the calibrator with its parameters interpolated at `length_knots`."""
        slopes, offsets, temperature = self._interpolate(length_knots)
        return type(self)(length_knots, slopes, offsets, temperature.T.ravel())

    def shift_inputs(self, intercepts: FloatArray) -> Self:
        """Return a calibrator that adds `intercepts`, broadcast like `slopes`, to its scores."""
        return replace(self, offsets=self.offsets + self.slopes * intercepts)

    def scale_outputs(self, factor: float, origin: float = 0) -> Self:
        """Return a calibrator whose affine map is multiplied by `factor`, plus `origin`."""
        return replace(self, slopes=factor * self.slopes, offsets=factor * self.offsets + origin)

    @cached_property
    def _parameters(self) -> FloatArray:
        """Shape (n_knots, 2 * n_outputs + 2): the slopes, offsets and temperature coefficients."""
        temperature = self.temperature_coefficients.reshape(2, -1).T
        return np.hstack([self.slopes, self.offsets, temperature])

    def _interpolate(self, token_counts: IntArray | FloatArray) -> tuple[FloatArray, ...]:
        """Return the slopes, offsets and (n_texts, 2) temperature coefficients of each text."""
        values = interpolate_knots(token_counts, self.length_knots, self._parameters)
        output_count = self.slopes.shape[1]
        return values[:, :output_count], values[:, output_count:-2], values[:, -2:]


def _sum_columns(values: FloatArray) -> FloatArray:
    """Return the (n_texts, 1) row sums. Those of `np.sum` would be rounded by memory layout."""
    sums: FloatArray = reduce(np.add, values.T)
    return sums[:, None]
