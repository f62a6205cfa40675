"""A head's logits against a reference implementation, and its stored arrays."""

import numpy as np
import pytest
from scipy.special import softmax

from authorprof.methods.ensemble.calibrator import LengthCalibrator
from authorprof.methods.ensemble.head import (
    IN_DOMAIN,
    OUT_OF_DOMAIN,
    DomainExpert,
    EnsembleHead,
    Gate,
    HeadInputs,
    LinearModel,
    stack_columns,
)
from authorprof.methods.ensemble.serialization import read_head, write_heads
from authorprof.storage.model import HeadGroup, Trait

TEAM = Trait("team", ("blue", "red"), (0.5, 0.5))
REGION = Trait("region", ("north", "south", "west"), (0.2, 0.3, 0.5))
KNOTS = np.array([9.0, 99.0, 999.0])


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def compute_inputs(head, features, token_counts):
    weights = stack_columns(head.weight_blocks, {"word": features.shape[1]})["word"]
    return HeadInputs(features @ weights, token_counts)


def compute_reference_logits(arrays, expert, scores, token_count):
    """Return an expert's logits for a group's second trait, which has the last three outputs."""

    def interpolate(values):
        return np.interp(np.log1p(token_count), np.log1p(KNOTS), values)

    slopes, offsets = (
        [*map(interpolate, arrays[name][expert].T)] for name in ("slopes", "offsets")
    )
    logits = (scores @ arrays["mixing"][expert] * slopes + offsets)[2:]
    if "voice" in arrays:
        first_person_score = max(scores @ arrays["voice"][expert, :, 1], 0)
        logits = logits * (1 + first_person_score * min(token_count, KNOTS[-1]) ** 0.5) ** 0.65
    intercept, exponent = map(interpolate, arrays["tempering"][expert, 1].reshape(2, -1))
    return logits * np.exp(intercept) * (logits.std() + 0.3) ** exponent


@pytest.mark.parametrize("token_count", [1, 9, 40, 500, 5000])
@pytest.mark.parametrize("gate_score", [60, 41, 20, None])
def test_head_agrees_with_the_reference_implementation(rng, token_count, gate_score):
    shapes = {
        "mixing": (2, 4, 5),
        "slopes": (2, 3, 5),
        "offsets": (2, 3, 5),
        "tempering": (2, 2, 6),
    }
    arrays = {name: rng.normal(0, 0.3, shape) for name, shape in shapes.items()}
    arrays |= {"knots": KNOTS, "word": np.eye(4)}
    arrays["mixing"][:, -1] = 0
    in_domain = 0
    if gate_score:
        arrays["gate"] = np.array([[1, 1, 1], [-40, -41, -42]])
        arrays["voice"] = rng.uniform(0, 0.001, (2, 4, 2))
        offset = np.interp(np.log1p(token_count), np.log1p(KNOTS), arrays["gate"][1])
        in_domain = 1 / (1 + np.exp(-gate_score - offset))
    scores = np.append(rng.normal(0, 5, 3), gate_score or 60)
    logits = in_domain * compute_reference_logits(arrays, IN_DOMAIN, scores, token_count)
    logits += (1 - in_domain) * compute_reference_logits(arrays, OUT_OF_DOMAIN, scores, token_count)

    head = read_head(HeadGroup((TEAM, REGION), (), (), 9, arrays), REGION)
    inputs = compute_inputs(head, scores[None], np.array([token_count]))
    assert head.predict(inputs).values[0] == pytest.approx(softmax(logits), abs=1e-4)
    column_weights, baseline, _ = head.linearize_contrast(inputs, np.array([-1, 0, 1]))
    assert inputs.scores[0] @ column_weights + baseline == pytest.approx(
        logits[2] - logits[0], abs=1e-3
    )


@pytest.mark.parametrize("has_gate", [False, True])
def test_stored_heads_predict_as_the_original_ones(rng, has_gate):
    def make_model(column_count, output_count):
        weights = {"word": rng.normal(size=(7, column_count))}
        return LinearModel(weights, rng.normal(0, 0.3, (column_count, output_count)))

    def make_expert(class_count, first_person_model=None):
        slopes, offsets = rng.random((2, 3, class_count))
        calibrator = LengthCalibrator(KNOTS, slopes, offsets, rng.normal(0, 0.2, 6))
        return DomainExpert(
            make_model(class_count - 1, class_count), calibrator, None, first_person_model
        )

    gate = Gate(make_model(1, 1), rng.normal(size=(2, 3))) if has_gate else None
    shared_expert = make_expert(3)
    heads = [
        EnsembleHead(TEAM, (make_expert(2), make_expert(2, make_model(1, 1))), gate),
        EnsembleHead(REGION, (shared_expert, shared_expert), gate),
    ]
    arrays = write_heads(heads, {"word": 7})
    assert arrays["word"].shape == (7, 5 + has_gate)
    features, token_counts = rng.normal(size=(50, 7)), rng.integers(1, 2000, 50)
    for head in heads:
        stored = read_head(HeadGroup((TEAM, REGION), (), (), 9, arrays), head.trait)
        expected, actual = (
            h.predict(compute_inputs(h, features, token_counts)) for h in (head, stored)
        )
        assert actual.values == pytest.approx(expected.values, abs=1e-3)
