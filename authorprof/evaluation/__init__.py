"""Metrics for predictions, with intervals and significance tests, and PAN's official scores."""

from authorprof.evaluation.api import evaluate
from authorprof.evaluation.results import Evaluation

__all__ = ["Evaluation", "evaluate"]
