"""Fits the gate, which distinguishes the text of a head's target domains from any other text."""

import re
from collections.abc import Mapping, Sequence
from itertools import batched

import numpy as np

from authorprof._utils.arrays import BoolArray, Hashes, IntArray
from authorprof.methods.ensemble.base_learners import Ridge
from authorprof.methods.ensemble.calibration import HeldOutScores, fit_calibrator
from authorprof.methods.ensemble.calibrator import compute_knot_weights
from authorprof.methods.ensemble.domains import DOMAIN_KNOTS, merge_small_domains
from authorprof.methods.ensemble.feature_matrices import FeatureMatrices, sample_excerpts
from authorprof.methods.ensemble.head import Gate, LinearModel
from authorprof.methods.ensemble.targets import TargetEncoding, TrainingData
from authorprof.methods.fitting.training_set import AuthorTexts
from authorprof.storage.model import Trait
from authorprof.text.masks import HANDLE_MASK, LINK_MASK
from authorprof.text.normalization import POST_END

_TRAIT = Trait("in-domain", ("no", "yes"), (0.5, 0.5))
_TARGET_SAMPLE_SIZE, _DOMAIN_SAMPLE_SIZE = 1200, 300
_FOLD_COUNT = 3
_PENALTY = 20  # high, so that the gate relies on the broad features of a genre
_SCORE_DEVIATION = 4
_MIN_KNOT_FRACTION, _UNSEEN_LENGTH_LOG_ODDS = 0.002, -4
"""At a knot beyond the target texts' lengths, the in-domain expert is not calibrated."""
_SOCIAL_MEDIA_TOKEN = re.compile(
    rf"[{LINK_MASK}{HANDLE_MASK}\u2600-\u27bf\U0001f000-\U0001faff]|#\w+"
)
_POSTS_PER_PARAGRAPH = 5


def fit_gate(
    texts: AuthorTexts,
    target_indices: IntArray,
    other_indices: IntArray,
    vocabularies: Mapping[str, Hashes],
    is_learnable: Mapping[str, BoolArray],
    seed: int,
) -> Gate:
    """Fit a ridge regression on a sample of the authors at both indices, and on their excerpts.

    Social media authors of the target domains are also converted to prose and added to the others,
    since a language may have no corpus of real prose.
    """
    rng = np.random.default_rng(seed)

    def sample_texts(indices: IntArray, size: int) -> list[str]:
        return [texts[index] for index in rng.permutation(indices)[:size].tolist()]

    target_texts = sample_texts(target_indices, _TARGET_SAMPLE_SIZE)
    samples = [target_texts, _convert_to_prose(target_texts[:_DOMAIN_SAMPLE_SIZE])]
    domain_ids = merge_small_domains(texts.domain_ids[other_indices])
    for domain_id in np.unique(domain_ids):
        samples.append(sample_texts(other_indices[domain_ids == domain_id], _DOMAIN_SAMPLE_SIZE))

    gate_vocabularies = {
        name: vocabularies[name] for name in ("word", "pair") if name in is_learnable
    }
    blocks, authors = [], []
    for sample in filter(None, samples):
        pairs = [*enumerate(sample), *sample_excerpts(sample, np.arange(len(sample)), rng)]
        blocks.append(FeatureMatrices.from_texts([text for _, text in pairs], gate_vocabularies))
        authors += [index for index, _ in pairs]
    features, folds = FeatureMatrices.concatenate(blocks), np.array(authors) % _FOLD_COUNT
    target = (np.arange(len(features)) < len(blocks[0])).astype(int)

    encoding = TargetEncoding.from_trait(_TRAIT, target)
    sample_weight = len(target) / (2 * np.bincount(target))[target]
    fit_weights = sample_weight[:, None] * (folds[:, None] != np.arange(_FOLD_COUNT))
    data = TrainingData(features, encoding, encoding.columns, fit_weights, is_learnable)
    weights = Ridge(dict.fromkeys(gate_vocabularies, 1.0), _PENALTY).fit(data)
    scores = features.compute_scores(weights)[np.arange(len(folds)), folds]
    scale = _SCORE_DEVIATION / (scores.std() + 1e-9)
    held_out = HeldOutScores(
        scale * scores @ encoding.projection, encoding.targets, features.token_counts, sample_weight
    )
    calibrator = fit_calibrator(held_out, DOMAIN_KNOTS)
    slopes = scale * np.diff(calibrator.slopes * encoding.projection)[:, 0]
    coefficients = np.stack([slopes, np.diff(calibrator.offsets)[:, 0]])

    knot_fractions = compute_knot_weights(blocks[0].token_counts, DOMAIN_KNOTS).mean(axis=0)
    longest_knot = np.flatnonzero(knot_fractions >= _MIN_KNOT_FRACTION)[-1]
    coefficients[:, longest_knot + 1 :] = [[0], [_UNSEEN_LENGTH_LOG_ODDS]]
    mean_weights = {name: array.mean(axis=1) for name, array in weights.items()}
    return Gate(LinearModel(mean_weights, np.ones((1, 1))), coefficients)


def _convert_to_prose(texts: Sequence[str]) -> list[str]:
    """Remove links, handles, emoji and hashtags, and join the posts into paragraphs.

    A text with such tokens in fewer than half of its posts is skipped: it resembles prose already.
    """
    prose_texts = []
    for text in texts:
        stripped_text, removed_count = _SOCIAL_MEDIA_TOKEN.subn(" ", text)
        posts = [
            " ".join(words) for post in stripped_text.split(POST_END) if (words := post.split())
        ]
        if posts and 2 * removed_count >= len(posts):
            paragraphs = batched(posts, _POSTS_PER_PARAGRAPH, strict=False)
            prose_texts.append("".join(" ".join(paragraph) + POST_END for paragraph in paragraphs))
    return prose_texts
