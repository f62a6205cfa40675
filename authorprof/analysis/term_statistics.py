"""Counts of the terms that each author uses, and tests of their association with a label.

The test statistic is the partial correlation of a term's values with a target. For a rare term and
a small class its null distribution is far from normal, so the p-values come from a Pearson type III
distribution that is at least as skewed and as heavy-tailed as the statistic.
"""

import re
from collections.abc import Sequence
from itertools import compress
from typing import NamedTuple

import numpy as np

from authorprof._utils.arrays import FloatArray, Hashes, IntArray, count_runs
from authorprof.errors import AuthorprofError, require_extra
from authorprof.evaluation.statistics import Z_95
from authorprof.text.hashing import HashIndex, hash_pairs
from authorprof.text.masks import format_masks
from authorprof.text.tokens import Tokens, iter_text_batches

with require_extra("analysis"):
    from nltk.metrics import BigramAssocMeasures, TrigramAssocMeasures
    from scipy import linalg, sparse, stats
    from scipy.interpolate import BSpline

FALSE_DISCOVERY_RATE = 0.05
MIN_AUTHORS_PER_TERM = 5
MIN_PMI_PER_WORD = 3
"""The pointwise mutual information, in bits, that a phrase needs for each word after its first."""

_PMI_BY_PHRASE_LENGTH = {2: BigramAssocMeasures.pmi, 3: TrigramAssocMeasures.pmi}
_SPACE_BESIDE_IDEOGRAPH = re.compile("(?<=[\u3400-\u9fff]) | (?=[\u3400-\u9fff])")

_MAX_SPLINE_DIMENSION = 10
_MIN_RELATIVE_VARIANCE = 0.25
"""The lower bound of an author's residual variance, as a fraction of the mean over all authors."""
_MAX_BLOCK_SIZE = 1_000_000  # elements of one dense (n_authors, n_terms) block
_TOLERANCE = 1e-9


class TermCounts(NamedTuple):
    """The terms that at least `MIN_AUTHORS_PER_TERM` authors use."""

    terms: list[str]
    counts: sparse.csc_array
    """Shape (n_authors, n_terms)."""
    token_counts: IntArray
    """Shape (n_authors,): the length of each text, with rare tokens and the ends of posts."""


def count_terms(texts: Sequence[str]) -> TermCounts:
    """Count the tokens and the two- and three-word collocations of one clean text per author."""
    hashes, spans, token_counts = _tokenize_texts(texts)
    author_indices = np.arange(len(texts), dtype=np.int32).repeat(token_counts)
    token_ids, examples, counts = _count_common_items(hashes, author_indices, len(texts))
    locations = zip(author_indices[examples].tolist(), spans[examples].tolist(), strict=True)
    vocabulary = [
        texts[author][start:end].lower().replace("’", "'") for author, (start, end) in locations
    ]
    token_totals = counts.sum(axis=0)
    is_term = np.array([not token.isspace() for token in vocabulary], bool)
    terms = list(map(format_masks, compress(vocabulary, is_term)))
    blocks = [counts[:, is_term]]

    # An n-gram is common only if its prefix and its last word are, so each length extends the
    # previous one. `starts` are the positions of the first tokens, and `hashes` the n-grams there.
    is_common_word = np.array([*(token[0].isalnum() for token in vocabulary), False])[token_ids]
    starts = np.flatnonzero(is_common_word)
    hashes = hashes[starts]
    for length, compute_pmi in _PMI_BY_PHRASE_LENGTH.items():
        is_extended = is_common_word[
            starts + length - 1
        ]  # in bounds: a text ends with a line break
        starts = starts[is_extended]
        hashes = hash_pairs(hashes[is_extended], token_ids[starts + length - 1].astype(np.uint64))
        ngram_ids, examples, counts = _count_common_items(
            hashes, author_indices[starts], len(texts)
        )
        word_ids = token_ids[starts[examples, None] + np.arange(length)]  # (n_ngrams, length)
        marginals = zip(counts.sum(axis=0).tolist(), token_totals[word_ids].tolist(), strict=True)
        pmi = np.array([compute_pmi(*marginal, len(token_ids)) for marginal in marginals])
        is_collocation = pmi >= MIN_PMI_PER_WORD * (length - 1)
        terms += [_format_phrase(vocabulary, ids) for ids in word_ids[is_collocation].tolist()]
        blocks.append(counts[:, is_collocation])
        starts, hashes = starts[ngram_ids >= 0], hashes[ngram_ids >= 0]
    return TermCounts(terms, sparse.hstack(blocks, format="csc"), token_counts)


def _tokenize_texts(texts: Sequence[str]) -> tuple[Hashes, IntArray, IntArray]:
    """Return the tokens' hashes, their (n_tokens, 2) spans in their texts, and the text lengths."""
    hashes, spans, token_counts = [], [], []
    for tokens in map(Tokens, iter_text_batches(texts)):
        text_starts = tokens.character_offsets[:-1].repeat(tokens.token_counts)
        hashes.append(tokens.hashes)
        spans.append(
            np.stack([tokens.starts - text_starts, tokens.ends - text_starts], dtype=np.int32)
        )
        token_counts.append(tokens.token_counts)
    return np.concatenate(hashes), np.hstack(spans).T, np.concatenate(token_counts)


def _count_common_items(
    hashes: Hashes, author_indices: IntArray, author_count: int
) -> tuple[IntArray, IntArray, sparse.csc_array]:
    """Count the items that at least `MIN_AUTHORS_PER_TERM` authors use, given their occurrences.

    Returns:
        The id of each occurrence's item, or -1 for a rare item; the index of one occurrence of
        each common item; and the counts, of shape (n_authors, n_common_items).
    """
    distinct_hashes, totals = count_runs(np.sort(hashes))
    index = HashIndex(distinct_hashes[totals >= MIN_AUTHORS_PER_TERM])
    ids = index.find(hashes).astype(np.int32)  # `index.size` stands for all infrequent items
    occurrences = np.ones(len(ids), np.int32), (author_indices, ids)
    counts = sparse.csc_array(occurrences, shape=(author_count, index.size + 1))
    is_common = np.diff(counts.indptr) >= MIN_AUTHORS_PER_TERM
    is_common[-1] = False
    examples = np.empty(len(is_common), np.intp)
    examples[ids] = np.arange(len(ids))
    common_ids = np.where(is_common, is_common.cumsum(dtype=np.int32) - 1, -1)
    return common_ids[ids], examples[is_common], counts[:, is_common]


def _format_phrase(vocabulary: Sequence[str], word_ids: Sequence[int]) -> str:
    phrase = " ".join(map(vocabulary.__getitem__, word_ids))
    return phrase if phrase.isascii() else _SPACE_BESIDE_IDEOGRAPH.sub("", phrase)


class Associations(NamedTuple):
    """The significant pairs of a term and a target. Every array has shape (n_pairs,)."""

    term_indices: IntArray
    target_indices: IntArray
    correlations: FloatArray
    lows: FloatArray
    highs: FloatArray
    p_values: FloatArray
    """One-sided, and adjusted by the Benjamini-Hochberg procedure over all terms and targets."""


def build_spline_basis(values: FloatArray | IntArray) -> FloatArray:
    """Return a B-spline basis, of shape (n_authors, dimension), for a numeric covariate.

    The basis spans the constant. Its knots are quantiles of `arcsinh(values)`, a logarithmic scale
    that permits any sign, and its dimension grows with the cube root of the number of authors.
    """
    scaled = np.arcsinh(values)
    dimension = int(np.clip(round(len(values) ** (1 / 3)), 2, _MAX_SPLINE_DIMENSION))
    degree = min(3, dimension - 1)
    knots = np.unique(np.quantile(scaled, np.linspace(0, 1, dimension - degree + 1)))
    if len(knots) == 1:
        return np.ones((len(values), 1))
    basis: FloatArray = BSpline.design_matrix(
        scaled, np.pad(knots, degree, "edge"), degree
    ).toarray()
    return basis


def find_associations(
    values: sparse.csc_array, targets: FloatArray, covariates: Sequence[FloatArray]
) -> Associations:
    """Find the terms whose values are positively correlated with a target, given the covariates.

    Args:
        values: Shape (n_authors, n_terms).
        targets: Shape (n_authors, n_targets).
        covariates: Matrices of shape (n_authors, n_columns) that together span the constant.
    """
    basis = linalg.orth(np.column_stack(covariates))
    residuals = _remove_projection(targets, basis)
    target_norms = _compute_residual_norms((targets**2).sum(axis=0), targets.T @ basis)
    if np.isinf(target_norms).all():
        raise AuthorprofError(
            "the controls and the text length determine the label, so no term can be tested"
        )
    term_norms = _compute_residual_norms(values.power(2).sum(axis=0), values.T @ basis)
    correlations = values.T @ residuals / np.outer(term_norms, target_norms)

    # The normal approximation needs only sparse products. The dense pass can only raise its
    # p-values, so it is limited to the pairs that are significant under that approximation.
    p_values = stats.norm.sf(correlations * np.sqrt(len(basis) - basis.shape[1]))
    is_candidate = _adjust_p_values(p_values) <= FALSE_DISCOVERY_RATE
    standard_errors = np.zeros_like(p_values)
    for target_index in np.flatnonzero(is_candidate.any(axis=0)):
        residual = residuals[:, target_index]
        cumulants = _estimate_cumulants(residual, basis)
        candidates = np.flatnonzero(is_candidate[:, target_index])
        block_count = 1 + len(candidates) * len(basis) // _MAX_BLOCK_SIZE
        for block in np.array_split(candidates, block_count):
            terms = _remove_projection(values[:, block].toarray(), basis) / term_norms[block]
            pairs = block, target_index
            tail_probabilities = _compute_tail_probabilities(terms, residual, cumulants)
            p_values[pairs] = np.maximum(p_values[pairs], tail_probabilities)
            standard_errors[pairs] = _compute_standard_errors(terms, residual)

    p_values = _adjust_p_values(p_values)
    is_significant = p_values <= FALSE_DISCOVERY_RATE
    correlations = correlations[is_significant].clip(max=1 - _TOLERANCE)
    centers = np.arctanh(correlations)  # Fisher's transformation keeps an interval below 1
    margins = Z_95 * standard_errors[is_significant] / (1 - correlations**2)
    term_indices, target_indices = np.nonzero(is_significant)
    lows, highs = np.tanh([centers - margins, centers + margins])
    return Associations(
        term_indices, target_indices, correlations, lows, highs, p_values[is_significant]
    )


def _remove_projection(columns: FloatArray, basis: FloatArray) -> FloatArray:
    """Return the residuals of a least-squares fit of `columns` on an orthonormal `basis`."""
    residuals: FloatArray = columns - basis @ (basis.T @ columns)
    return residuals


def _compute_residual_norms(squared_norms: FloatArray, coefficients: FloatArray) -> FloatArray:
    """Return the norms of the residuals of columns with these coefficients in an orthonormal basis.

    A column that lies in the span of the basis gets infinity, which makes its correlations 0.
    """
    squares = squared_norms - (coefficients**2).sum(axis=1)
    return np.sqrt(np.where(squares > _TOLERANCE * squared_norms, squares, np.inf))


def _adjust_p_values(p_values: FloatArray) -> FloatArray:
    adjusted: FloatArray = stats.false_discovery_control(p_values, axis=None)
    return adjusted.reshape(p_values.shape)


def _estimate_cumulants(residual: FloatArray, basis: FloatArray) -> FloatArray:
    """Return the second to fourth cumulants of each author's residual, of shape (3, n_authors).

    They are regressed on the covariates, because the variance and the skewness of a label depend
    on its prevalence, which differs between the levels of a confounder.
    """
    unbiased = residual * np.sqrt(len(basis) / (len(basis) - basis.shape[1]))
    second, third, fourth = unbiased ** np.arange(2, 5)[:, None] @ basis @ basis.T
    second = np.maximum(second, _MIN_RELATIVE_VARIANCE * second.mean())
    return np.stack([second, third, fourth - 3 * second**2])


def _compute_tail_probabilities(
    terms: FloatArray, residual: FloatArray, cumulants: FloatArray
) -> FloatArray:
    """Return the p-value of `residual @ terms` for each of the (n_authors, n_terms) columns."""
    squares = terms * terms
    variances = cumulants[0] @ squares
    skewness = cumulants[1] @ (squares * terms) / variances**1.5
    excess_kurtosis = cumulants[2] @ (squares * squares) / variances**2
    # The excess kurtosis of a Pearson type III distribution is 1.5 times its squared skewness.
    skewness = np.maximum(skewness, np.sqrt(excess_kurtosis.clip(0) / 1.5))
    p_values: FloatArray = stats.pearson3.sf(residual @ terms / np.sqrt(variances), skewness)
    return p_values


def _compute_standard_errors(terms: FloatArray, residual: FloatArray) -> FloatArray:
    """Return the delta-method standard errors of the correlations, which assume no distribution.

    `terms` has shape (n_authors, n_terms), and its columns have norm 1.
    """
    target = residual[:, None] / np.linalg.norm(residual)
    products = terms * target
    influences = products - products.sum(axis=0) / 2 * (terms**2 + target**2)
    standard_errors: FloatArray = np.linalg.norm(influences, axis=0)
    return standard_errors
