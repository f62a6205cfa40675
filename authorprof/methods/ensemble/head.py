"""The ensemble's model of one trait: one or two linear experts, and a gate that mixes them."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from authorprof._utils.arrays import (
    FloatArray,
    IntArray,
    compute_offsets,
)
from authorprof.methods.base import TraitPredictions, multiply_reproducibly
from authorprof.methods.ensemble.calibrator import (
    LengthCalibrator,
    compute_first_person_factors,
    interpolate_knots,
    softmax,
)
from authorprof.methods.ensemble.statement_model import StatementModel
from authorprof.methods.ensemble.word_frequency import WordFrequencyReference
from authorprof.storage.model import Trait
from authorprof.text.sparse import CsrMatrix

IN_DOMAIN, OUT_OF_DOMAIN = range(2)
"""The indices of a head's experts: for text like its target corpora, and for any other text."""

FeatureWeights = dict[str, NDArray[Any]]
"""An array with one row per feature, by feature type. A missing type has weights of 0."""


def count_columns(weights: FeatureWeights) -> int:
    """Return the size of the last axis of the arrays in `weights`."""
    return int(next(iter(weights.values())).shape[-1])


def stack_columns(
    blocks: Sequence[FeatureWeights], row_counts: Mapping[str, int]
) -> FeatureWeights:
    """Concatenate the columns of `blocks`, for the feature types in `row_counts`."""
    return {
        feature_type: np.hstack(
            [
                block.get(feature_type, np.zeros((row_count, count_columns(block)), np.int8))
                for block in blocks
            ]
        )
        for feature_type, row_count in row_counts.items()
    }


@dataclass(frozen=True)
class LinearModel:
    """The function `features @ weights @ projection`.

    Attributes:
        weights: (n_features, n_columns) for each feature type. Stored weights are 16-bit integers,
            and their scale is part of `projection`.
        projection: (n_columns, n_outputs). Two classes, or ordered ones, need only one column.
    """

    weights: FeatureWeights
    projection: FloatArray


class SoftConfusion(NamedTuple):
    """The mean predicted probabilities of each true class on held-out texts, by text length.

    Attributes:
        matrices: (n_knots, n_true_classes, n_predicted_classes).
        sample_sizes: (n_knots, n_true_classes) effective sample sizes; 0 where not measured.
    """

    matrices: FloatArray
    sample_sizes: FloatArray


@dataclass(frozen=True)
class DomainExpert:
    """A linear model and its calibration for one kind of text.

    Attributes:
        model: Computes the (n_texts, n_outputs) scores.
        calibrator: Converts the scores to logits.
        confusion: Read by prevalence estimation. Models of format 1 have none.
        first_person_model: Computes the input of `compute_first_person_factors`, if the expert's
            confidence depends on it.
    """

    model: LinearModel
    calibrator: LengthCalibrator
    confusion: SoftConfusion | None = None
    first_person_model: LinearModel | None = None


@dataclass(frozen=True)
class Gate:
    """A logistic regression for the probability that a text is in-domain.

    Attributes:
        model: Computes one score per text.
        coefficients: (2, n_knots) the slope and the offset from that score to log-odds.
    """

    model: LinearModel
    coefficients: FloatArray


class HeadInputs(NamedTuple):
    """What a head needs to know about a batch of texts.

    Attributes:
        scores: (n_texts, n_columns) the features times the columns of `EnsembleHead.weight_blocks`.
        token_counts: (n_texts,).
        statements: The (n_texts, n_statements) feature values, if the model has that feature type.
    """

    scores: FloatArray
    token_counts: IntArray
    statements: CsrMatrix | None = None


class LinearContrast(NamedTuple):
    """The difference between two logits of one text, as a linear function of its features.

    Attributes:
        column_weights: (n_columns,) the coefficients of `HeadInputs.scores`.
        baseline: The constant term.
        statement_contributions: What each entry of `HeadInputs.statements` adds, if anything.
    """

    column_weights: FloatArray
    baseline: float
    statement_contributions: FloatArray | None = None


@dataclass(frozen=True)
class EnsembleHead:
    """Predicts one trait. The logits are the experts' logits, mixed by the gate's probability.

    Attributes:
        trait: The trait's name, labels and prior.
        experts: At the indices `IN_DOMAIN` and `OUT_OF_DOMAIN`.
        gate: Without one, the out-of-domain expert predicts every text.
        statement_model: Adjusts the mixed logits.
        word_reference: The word frequencies of in-domain text, for prevalence estimation.
    """

    trait: Trait
    experts: tuple[DomainExpert, DomainExpert]
    gate: Gate | None = None
    statement_model: StatementModel | None = None
    word_reference: WordFrequencyReference | None = None

    @property
    def prior(self) -> FloatArray:
        return np.array(self.trait.prior)

    @property
    def length_knots(self) -> FloatArray:
        return self.experts[IN_DOMAIN].calibrator.length_knots

    @cached_property
    def weight_blocks(self) -> list[FeatureWeights]:
        """The distinct weights of the head's linear models. The gate's are last."""
        models = [expert.model for expert in self.experts]
        models += filter(None, (expert.first_person_model for expert in self.experts))
        models += [self.gate.model] if self.gate else []
        return drop_repeated_blocks([model.weights for model in models])

    def predict(self, inputs: HeadInputs) -> TraitPredictions:
        """Return the (n_texts, n_classes) probabilities, or the (n_texts, 1) values of a number."""
        logits = self._compute_expert_logits(inputs)
        if self.statement_model and inputs.statements is not None:
            logits = self.statement_model.adjust_logits(
                logits, inputs.statements, inputs.token_counts
            )
        return TraitPredictions.from_values(softmax(logits) if self.trait.labels else logits)

    def compute_gate_log_odds(self, inputs: HeadInputs) -> FloatArray:
        """Return the (n_texts,) log-odds that each text is in-domain: -inf without a gate."""
        if self.gate is None:
            return np.full(len(inputs.scores), -np.inf)
        knot_values = self.gate.coefficients.T
        slopes, offsets = interpolate_knots(inputs.token_counts, self.length_knots, knot_values).T
        log_odds: FloatArray = slopes * self._project(self.gate.model, inputs)[:, 0] + offsets
        return log_odds

    def predict_in_domain_probability(self, inputs: HeadInputs) -> FloatArray:
        """Return the (n_texts,) weight of the in-domain expert."""
        probabilities: FloatArray = (1 + np.tanh(self.compute_gate_log_odds(inputs) / 2)) / 2
        return probabilities

    def linearize_contrast(self, inputs: HeadInputs, signs: FloatArray) -> LinearContrast:
        """Return `logits @ signs` for the one text in `inputs`, with the gate and slopes fixed."""
        column_weights, baseline = np.zeros(inputs.scores.shape[1]), 0.0
        for model, _, (slopes,), (offsets,) in self._linearize_experts(inputs):
            column_weights[self._get_columns(model)] += model.projection @ (slopes * signs)
            baseline += float(offsets @ signs)
        if self.statement_model is None or inputs.statements is None:
            return LinearContrast(column_weights, baseline)
        scale, contributions = self.statement_model.decompose_contrast(
            self._compute_expert_logits(inputs), inputs.statements, inputs.token_counts, signs
        )
        return LinearContrast(scale * column_weights, scale * baseline, contributions)

    def _get_columns(self, model: LinearModel) -> slice:
        return find_columns(self.weight_blocks, model)

    def _project(self, model: LinearModel, inputs: HeadInputs) -> FloatArray:
        scores = inputs.scores[:, self._get_columns(model)]
        return np.asfortranarray(multiply_reproducibly(scores, model.projection))

    def _compute_expert_logits(self, inputs: HeadInputs) -> FloatArray:
        logits = np.zeros((len(inputs.scores), len(self.trait.prior)), order="F")
        for _, scores, slopes, offsets in self._linearize_experts(inputs):
            logits += slopes * scores + offsets
        return logits

    def _linearize_experts(
        self, inputs: HeadInputs
    ) -> Iterator[tuple[LinearModel, FloatArray, FloatArray, FloatArray]]:
        """Yield each active expert's model, and its scores, gated slopes and gated offsets.

        The arrays have shape (n_texts, n_outputs). The logits are the sum over the experts of
        `slopes * scores + offsets`.
        """
        in_domain = self.predict_in_domain_probability(inputs)[:, None]
        for expert, gate_weights in zip(self.experts, (in_domain, 1 - in_domain), strict=True):
            if not gate_weights.any():
                continue
            scores, factors = self._project(expert.model, inputs), None
            if expert.first_person_model:
                first_person_scores = self._project(expert.first_person_model, inputs)[:, 0]
                factors = compute_first_person_factors(
                    first_person_scores, inputs.token_counts, self.length_knots
                )
            slopes, offsets = expert.calibrator.linearize(scores, inputs.token_counts, factors)
            yield expert.model, scores, gate_weights * slopes, gate_weights * offsets


def drop_repeated_blocks(blocks: Sequence[FeatureWeights]) -> list[FeatureWeights]:
    """Return the distinct objects among `blocks`, in order."""
    return list({id(block): block for block in blocks}.values())


def find_columns(blocks: Sequence[FeatureWeights], model: LinearModel) -> slice:
    """Return the position of `model.weights` among the concatenated columns of `blocks`."""
    offsets = compute_offsets([count_columns(block) for block in blocks])
    index = [block is model.weights for block in blocks].index(True)
    return slice(offsets[index], offsets[index + 1])
