"""The ridge solver, the base learners and the stack, on made-up numbers."""

from dataclasses import dataclass

import numpy as np
import pytest
from scipy import sparse
from sklearn import linear_model

from authorprof.methods.ensemble import base_learners, feature_matrices
from authorprof.methods.ensemble.base_learners import ClassExclusivity, NaiveBayes, Ridge
from authorprof.methods.ensemble.feature_matrices import FeatureMatrices
from authorprof.methods.ensemble.stacking import fit_stack
from authorprof.methods.ensemble.targets import TargetEncoding, TrainingData
from authorprof.storage.model import Trait

TEAM = Trait("team", ("blue", "red"), (0.5, 0.5))


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def make_training_data(matrix, teams, fit_weights, is_learnable=None):
    matrices = {"word": sparse.csc_array(matrix.astype(np.float32))}
    features = FeatureMatrices(matrices, np.ones(len(teams), int))
    is_learnable = np.ones(matrix.shape[1], bool) if is_learnable is None else is_learnable
    encoding = TargetEncoding.from_trait(TEAM, teams)
    return TrainingData(features, encoding, encoding.columns, fit_weights, {"word": is_learnable})


@pytest.mark.parametrize("intercept_count", [1, 4])
def test_ridge_agrees_with_scikit_learn_for_each_fit_and_column(rng, monkeypatch, intercept_count):
    monkeypatch.setattr(base_learners, "_TOLERANCE", 1e-4)
    points, targets = rng.normal(1, 1, (60, 12)), rng.normal(3, 1, (60, 2))
    weights = rng.uniform(0.2, 4, (60, 3)) * (np.arange(60)[:, None] % 3 != np.arange(3))
    ids, gram_matrix = np.arange(60) % intercept_count, points @ points.T
    duals = base_learners.solve_ridge(
        lambda v: np.tensordot(gram_matrix, v, 1), targets, weights, 30, ids
    )
    with_intercepts = np.hstack([points, 1e4 * np.eye(intercept_count)[ids]])
    for fit in range(3):
        reference = linear_model.Ridge(alpha=30).fit(with_intercepts, targets, weights[:, fit])
        assert duals[:, fit].T @ points == pytest.approx(reference.coef_[:, :12], abs=1e-3)


def test_ridge_favours_features_that_classes_use_unevenly(rng):
    teams = np.arange(1000) % 2
    informative = rng.random((1000, 6)) < np.where(teams[:, None] == np.arange(6) % 2, 0.5, 0.03)
    matrix = np.hstack([informative, rng.random((1000, 1500)) < 0.3])
    data = make_training_data(matrix, teams, (np.arange(1000) < 300)[:, None] * 1.0)

    def compute_accuracy(**options):
        scores = data.features.compute_scores(Ridge({"word": 1.0}, 0.5, **options).fit(data))[
            :, 0, 0
        ]
        return np.mean((scores > scores.mean())[300:] == teams[300:])

    assert compute_accuracy() > compute_accuracy(variance_floor=1e6) + 0.08


@dataclass
class ColumnLearner:
    """A base learner whose score is one column of the features."""

    column: int
    prior_weight: float

    def fit(self, data):
        weights = np.zeros((data.features.matrices["word"].shape[1], data.fit_weights.shape[1], 1))
        weights[self.column] = 1
        return {"word": weights}


class MemorizingLearner:
    """A base learner that knows the label of each training author, and nothing else."""

    prior_weight = 1.0

    def fit(self, data):
        weights = data.fit_weights[:, :, None] * data.columns[:, None]
        return {"word": np.pad(weights, ((2, 0), (0, 0), (0, 0)))}


def test_stack_weights_learners_by_their_out_of_fold_scores(rng):
    teams, folds, topic = np.arange(1200) % 2, np.arange(1200) // 300, rng.normal(0, 3, 1200)
    # The second learner knows nothing about teams, but subtracting it makes the first one exact.
    matrix = np.column_stack([5 + 4 * teams + topic, 100 * topic, np.eye(1200)])
    data = make_training_data(matrix, teams, (folds[:, None] != np.arange(4)) * 1.0)
    learners = [ColumnLearner(0, 1.0), ColumnLearner(1, 0.0), MemorizingLearner()]
    weights, intercepts = fit_stack(learners, data, folds, np.ones(1200))
    scores = (data.features.compute_scores(weights) + intercepts)[np.arange(1200), folds, 0]
    assert np.mean((scores > 0) == teams) > 0.97
    assert not weights["word"][2:].any()


@pytest.mark.parametrize("learner", [NaiveBayes("word"), ClassExclusivity("word")])
def test_counting_learners_are_independent_of_class_size(learner):
    """Of three words, everyone uses the first, only blue the second, and only red the third."""
    teams = (np.arange(400) >= 40).astype(int)
    data = make_training_data(
        np.column_stack([teams >= 0, 1 - teams, teams]), teams, np.ones((400, 1))
    )
    common, blue, red = learner.fit(data)["word"].ravel()
    assert red > 0.1
    assert (common, blue) == pytest.approx((0, -red), abs=1e-3)


@pytest.mark.parametrize(
    "learner", [NaiveBayes("word"), ClassExclusivity("word"), Ridge({"word": 1}, 1)]
)
def test_unlearnable_feature_gets_no_weight(learner):
    teams = np.arange(40) % 2
    matrix, is_learnable = np.column_stack([1 - teams, teams, teams]), np.array([True, True, False])
    weights = learner.fit(make_training_data(matrix, teams, np.ones((40, 1)), is_learnable))
    assert (weights["word"].ravel() != 0).tolist() == is_learnable.tolist()


def test_blockwise_statistics_agree_with_dense_ones(rng, monkeypatch):
    monkeypatch.setattr(feature_matrices, "_BLOCK_ENTRIES", 7)
    matrix, weights = rng.random((20, 9)) * (rng.random((20, 9)) < 0.5), rng.random((20, 2))
    features = make_training_data(matrix, np.arange(20) % 2, weights).features
    assert features.variances["word"] == pytest.approx(matrix.var(axis=0), abs=1e-6)
    assert features.sum_document_weights("word", weights) == pytest.approx((matrix > 0).T @ weights)


@pytest.mark.parametrize(
    ("labels", "ranks"),
    [(("10-17", "100+", "18-24", "5-9"), [1, 3, 2, 0]), (("18–24", "25 - 34", "65-XX"), [0, 1, 2])],
)
def test_ranges_are_encoded_as_one_quantity(labels, ranks):
    (scale,) = TargetEncoding.from_trait(
        Trait("age", labels, ()), np.arange(len(labels))
    ).projection
    assert scale.argsort().argsort().tolist() == ranks
    with_other = TargetEncoding.from_trait(Trait("age", (*labels, "other"), ()), np.arange(3))
    assert len(with_other.projection) == len(labels)
