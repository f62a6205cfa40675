"""Fits what needs held-out scores: a stack of base learners, and then a head's statement model."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import sparse

from authorprof._utils.arrays import BoolArray, FloatArray, IntArray, compute_row_indices
from authorprof._utils.parallel import map_in_threads
from authorprof.methods.ensemble.base_learners import BaseLearner
from authorprof.methods.ensemble.calibration import (
    HeldOutScores,
    estimate_soft_confusion,
    fit_calibrator,
    fit_conditional_logit,
)
from authorprof.methods.ensemble.calibrator import compute_knot_weights, softmax
from authorprof.methods.ensemble.feature_matrices import FeatureMatrices, SparseMatrix
from authorprof.methods.ensemble.head import (
    DomainExpert,
    EnsembleHead,
    FeatureWeights,
    Gate,
    LinearModel,
)
from authorprof.methods.ensemble.statement_model import StatementModel
from authorprof.methods.ensemble.targets import TargetEncoding, TrainingData
from authorprof.storage.model import Trait
from authorprof.text.sparse import CsrMatrix

# The L2 penalty towards the prior coefficients. It matters for dozens of authors, but not for
# thousands. With several columns, each author gives more evidence about the base learners.
_ONE_COLUMN_PENALTY, _MULTI_COLUMN_PENALTY = 50.0, 20.0
# The prior standard deviation of the stack's scores: for logits, and for a standardized number.
_LOGIT_SCALE, _NUMERIC_SCALE = 0.6, 0.3
_CATEGORY_PENALTY = 2.0
_PRIOR_REPORT_COUNT = 20
"""The prior precision of self-reports counts as this many observations."""
_MIN_REPORT_PRECISION = 0.75


class FittedExpert(NamedTuple):
    """An expert, with its held-out predictions.

    Attributes:
        expert: Has no `confusion` yet, since that depends on the head's statement model.
        held_out: The texts that it was calibrated on, with their logits as `scores`.
        statements: The (n_texts, n_statements) features of those texts, if the model has any.
    """

    expert: DomainExpert
    held_out: HeldOutScores
    statements: SparseMatrix | None


@dataclass(frozen=True)
class AuthorFeatures:
    """The features of some authors' full texts, and of excerpts from them.

    Attributes:
        full_texts: One row per author.
        excerpts: Any number of rows per author.
        excerpt_authors: (n_excerpts,) the ascending row in `full_texts` of each excerpt's author.
        is_learnable: See `TrainingData`.
    """

    full_texts: FeatureMatrices
    excerpts: FeatureMatrices
    excerpt_authors: IntArray
    is_learnable: Mapping[str, BoolArray]

    @property
    def text_authors(self) -> IntArray:
        """The author of each text. Here and below, the full texts come before the excerpts."""
        return np.append(np.arange(len(self.full_texts)), self.excerpt_authors)

    @property
    def token_counts(self) -> IntArray:
        return np.append(self.full_texts.token_counts, self.excerpts.token_counts)

    @property
    def statements(self) -> SparseMatrix | None:
        """The statement features of all texts in CSR format, if the model has any."""
        if "statement" not in self.full_texts.matrices:
            return None
        blocks = [features.matrices["statement"] for features in (self.full_texts, self.excerpts)]
        return sparse.vstack(blocks, "csr")

    def select_authors(self, rows: IntArray) -> Self:
        """Return the features of the authors at the ascending `rows`."""
        if len(rows) == len(self.full_texts):
            return self
        excerpt_rows = np.flatnonzero(np.isin(self.excerpt_authors, rows))
        return type(self)(
            self.full_texts.select_rows(rows),
            self.excerpts.select_rows(excerpt_rows),
            np.searchsorted(rows, self.excerpt_authors[excerpt_rows]),
            self.is_learnable,
        )

    def compute_scores(self, weights: FeatureWeights) -> FloatArray:
        """Return the (n_texts, ...) scores of all texts."""
        scores = self.full_texts.compute_scores(weights), self.excerpts.compute_scores(weights)
        return np.concatenate(scores)


@dataclass(frozen=True)
class CrossValidationData:
    """Some authors' features and targets for one trait, with the inner fold of each author."""

    features: AuthorFeatures
    encoding: TargetEncoding
    sample_weight: FloatArray
    folds: IntArray

    def build_training_data(self) -> TrainingData:
        """Return the data for one fit per fold, which leaves that fold out."""
        is_in_training = self.folds[:, None] != np.arange(self.folds.max() + 1)
        return TrainingData(
            self.features.full_texts,
            self.encoding,
            self.encoding.columns,
            self.sample_weight[:, None] * is_in_training,
            self.features.is_learnable,
        )


def fit_stack(
    learners: Sequence[BaseLearner], data: TrainingData, folds: IntArray, sample_weight: FloatArray
) -> tuple[FeatureWeights, FloatArray]:
    """Fit the learners, and their coefficients on the out-of-fold scores.

    Fit i of `data` must leave out the authors whose entry in `folds` is i.

    Returns:
        The weighted sum of the learners, which is again a linear model for each fit: weights of
        shape (n_features, n_fits, n_columns), and intercepts of shape (n_fits, n_columns).
    """
    fitted = list(map_in_threads(lambda learner: learner.fit(data), learners, data.features.jobs))
    normalized_weights = data.fit_weights / data.fit_weights.sum(axis=0)
    out_of_fold_scores, mean_scores = [], []
    for weights in fitted:
        scores = data.features.compute_scores(weights)
        mean_scores.append(np.einsum("ij,ijk->jk", normalized_weights, scores))
        centered_scores = (scores - mean_scores[-1])[np.arange(len(folds)), folds]
        out_of_fold_scores.append(centered_scores @ data.encoding.projection)
    inputs = np.stack(out_of_fold_scores, axis=2)  # (n_authors, n_outputs, n_learners)
    deviations = inputs.std(axis=0).mean(axis=0)
    scales = np.divide(1, deviations, out=np.zeros_like(deviations), where=deviations > 1e-6)

    column_count, output_count = data.encoding.projection.shape
    prior_weights = np.array([learner.prior_weight for learner in learners])
    prior_scale = _NUMERIC_SCALE if output_count == 1 else _LOGIT_SCALE
    coefficients, _ = fit_conditional_logit(
        inputs * scales,
        np.ones((len(folds), 1)),
        data.encoding.targets,
        sample_weight,
        prior_slopes=prior_scale * prior_weights / prior_weights.sum(),
        l2_penalty=_ONE_COLUMN_PENALTY if column_count == 1 else _MULTI_COLUMN_PENALTY,
    )
    coefficients = coefficients * scales
    return sum_weights(fitted, coefficients.tolist()), -np.tensordot(coefficients, mean_scores, 1)


def sum_weights(blocks: Sequence[FeatureWeights], coefficients: Sequence[float]) -> FeatureWeights:
    """Return the linear combination of `blocks`, which may have different feature types."""
    total: FeatureWeights = {}
    for coefficient, block in zip(coefficients, blocks, strict=True):
        for feature_type, weights in block.items():
            total[feature_type] = total.get(feature_type, 0) + coefficient * weights
    return total


def fit_stacked_expert(
    data: CrossValidationData,
    learners: Sequence[BaseLearner],
    length_knots: FloatArray,
    penalty_scale: float = 1,
    relabel: Callable[[HeldOutScores], HeldOutScores] = lambda held_out: held_out,
) -> FittedExpert:
    """Return the mean of the folds' stacks, calibrated on out-of-fold texts and excerpts.

    Args:
        data: The authors.
        learners: The base learners.
        length_knots: The knots of the calibrator.
        penalty_scale: A factor on the penalty that keeps the coefficients near their priors.
        relabel: Converts the out-of-fold texts to those on which the calibrator is fitted.
    """
    features, projection = data.features, data.encoding.projection
    weights, intercepts = fit_stack(
        learners, data.build_training_data(), data.folds, data.sample_weight / penalty_scale
    )
    authors = features.text_authors
    scores = (features.compute_scores(weights) + intercepts)[
        np.arange(len(authors)), data.folds[authors]
    ]
    held_out = HeldOutScores(
        scores @ projection,
        data.encoding.targets[authors],
        features.token_counts,
        data.sample_weight[authors],
    )
    calibrator = fit_calibrator(relabel(held_out), length_knots)
    logits = calibrator.compute_logits(held_out.scores, held_out.token_counts)
    model = LinearModel({name: array.mean(axis=1) for name, array in weights.items()}, projection)
    expert = DomainExpert(model, calibrator.shift_inputs(intercepts.mean(axis=0) @ projection))
    return FittedExpert(expert, held_out._replace(scores=logits), features.statements)


def assemble_head(
    trait: Trait,
    experts: tuple[FittedExpert, FittedExpert],
    gate: Gate | None,
    statement_prior: tuple[StatementModel, IntArray] | None,
) -> EnsembleHead:
    """Return the head with these in-domain and out-of-domain `experts`, which may be identical.

    `statement_prior` is the result of `Lexicon.build_statement_model`.
    """
    distinct_experts = experts[:1] if experts[0] is experts[1] else experts
    statement_model = None
    if statement_prior:
        statement_model = fit_statement_model(*statement_prior, distinct_experts)
    measured = [_add_confusion(fitted, statement_model) for fitted in distinct_experts]
    return EnsembleHead(trait, (measured[0], measured[-1]), gate, statement_model)


def fit_statement_model(
    prior_model: StatementModel, category_ids: IntArray, experts: Sequence[FittedExpert]
) -> StatementModel:
    """Fit each category's weight, and the precision of self-reports, on held-out texts.

    The experts' logits are a fixed offset in the regression, so a weight is the evidence that a
    statement gives beyond that of its words. `length_exponent` does not enter the fit, which would
    otherwise offset it with larger weights.
    """
    held_out = HeldOutScores.concatenate(
        fitted.held_out._replace(sample_weight=weights / weights.mean())
        for fitted in experts
        for weights in [fitted.held_out.sample_weight]
    )
    is_listed = category_ids >= 0
    matrix = sparse.vstack([fitted.statements for fitted in experts], "csr")
    has_statement = matrix @ is_listed > 0
    if not has_statement.any():
        return prior_model
    logits, targets, token_counts, sample_weight = held_out.select(has_statement)
    statements = _to_csr_matrix(matrix[has_statement])

    # The inputs are the logits that each category adds with its prior weight.
    category_count, rows = category_ids.max() + 1, compute_row_indices(statements.indptr)
    inputs = np.zeros((len(logits), category_count, logits.shape[1]))
    np.add.at(
        inputs,
        (rows, category_ids[statements.indices]),
        replace(prior_model, length_exponent=0).compute_entry_logits(statements, token_counts),
    )
    factors, _ = fit_conditional_logit(
        inputs.swapaxes(1, 2),
        np.zeros((len(logits), 0)),
        targets,
        sample_weight,
        prior_slopes=np.ones(category_count),
        l2_penalty=_CATEGORY_PENALTY,
        min_slope=0,
        base_logits=logits,
    )
    weights = (prior_model.weights * factors[category_ids]).astype(np.float32)

    is_reported = prior_model.find_reported_labels(statements, token_counts)
    prior_precision = 1 / (1 + np.exp(-prior_model.report_log_odds))
    correct_count = (is_reported * targets).sum() + _PRIOR_REPORT_COUNT * prior_precision
    precision = max(
        correct_count / (is_reported.sum() + _PRIOR_REPORT_COUNT), _MIN_REPORT_PRECISION
    )
    return replace(
        prior_model, weights=weights, report_log_odds=np.log(precision / (1 - precision))
    )


def _add_confusion(fitted: FittedExpert, statement_model: StatementModel | None) -> DomainExpert:
    logits, targets, token_counts, sample_weight = fitted.held_out
    if targets.shape[1] == 1:
        return fitted.expert
    if statement_model:
        logits = statement_model.adjust_logits(
            logits, _to_csr_matrix(fitted.statements), token_counts
        )
    knot_weights = compute_knot_weights(token_counts, fitted.expert.calibrator.length_knots)
    class_weights = targets * sample_weight[:, None]
    confusion = estimate_soft_confusion(softmax(logits), class_weights, knot_weights)
    return replace(fitted.expert, confusion=confusion)


def _to_csr_matrix(matrix: SparseMatrix) -> CsrMatrix:
    return CsrMatrix(matrix.indices, matrix.data, matrix.indptr)
