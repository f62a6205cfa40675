"""Builds explanations without a model."""

import numpy as np

from authorprof.methods.base import ScoreDecomposition, SpanAttributions
from authorprof.methods.explanation import Explainer
from authorprof.text.tokens import Tokens


def make_explanation(text, word_weights, label="red"):
    """Return the explanation of `label` against "blue", given a weight for each word."""
    tokens = Tokens([text])
    words = [tokens.text[start:end] for start, end in zip(tokens.starts, tokens.ends, strict=True)]
    values = np.array([word_weights.get(word, 0.0) for word in words])
    attributions = [SpanAttributions("word", tokens.starts, tokens.ends, values)]
    decomposition = ScoreDecomposition(values.sum(), 0, attributions)
    return Explainer(tokens).explain("team", label, "blue", decomposition)
