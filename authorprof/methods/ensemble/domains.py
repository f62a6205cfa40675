"""One trait's training data from several domains, prepared for a model that suits a new domain.

In a new genre, a linear model still ranks the authors, but its threshold is shifted: speeches look
male as a whole. The regressions therefore learn from the differences within each domain, and are
penalized if a domain's mean text does not get a neutral score or, for a quantity, the mean value
of that domain.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
from scipy import linalg, sparse

from authorprof._utils.arrays import BoolArray, FloatArray, Hashes, IntArray
from authorprof.methods.ensemble.calibrator import compute_knot_weights
from authorprof.methods.ensemble.feature_matrices import FeatureMatrices, multiply
from authorprof.methods.ensemble.targets import TargetEncoding
from authorprof.methods.fitting.training_set import TrainingSet
from authorprof.text.normalization import POST_END

DOMAIN_KNOTS = np.array([3, 11, 40, 150, 600, 2400, 10_000.0])
"""The length knots of heads that are trained on several domains, in tokens."""

_MIN_DOMAIN_AUTHORS = 20
_MAX_DOMAIN_COUNT = 20
_FULL_WEIGHT_TOKENS = 1000
_SIZE_EXPONENT, _QUANTITY_SIZE_EXPONENT = 0.75, 0.5
"""A domain's total weight grows with this power of its amount of text."""
_CHARACTERS_PER_TOKEN = 4.5
_MEAN_TEXT_SAMPLE_SIZES = (1000, 800, 500, 200, 60, 24, 8)  # by knot: short texts vary more
_FIRST_LONG_KNOT = 2  # the mean embeddings of shorter texts are mostly punctuation

# The penalties of the regression on embeddings.
_EMBEDDING_PENALTY = 0.3
"""As a multiple of the mean variance of a dimension."""
_MEAN_EMBEDDING_WEIGHT, _QUANTITY_MEAN_EMBEDDING_WEIGHT = 0.05, 0.007
"""The weight of a domain's mean text at each knot, relative to that of all authors."""


def merge_small_domains(domain_ids: IntArray) -> IntArray:
    """Renumber `domain_ids` from 0 by descending size. All but the largest domains become one.

    If that last domain is itself too small, it joins the one before it.
    """
    _, indices, sizes = np.unique(domain_ids, return_inverse=True, return_counts=True)
    ranks = np.argsort(np.argsort(-sizes, kind="stable"))
    last_id = min(int(np.count_nonzero(sizes >= _MIN_DOMAIN_AUTHORS)), _MAX_DOMAIN_COUNT - 1)
    if last_id and sizes[ranks >= last_id].sum() < _MIN_DOMAIN_AUTHORS:
        last_id -= 1
    merged_ids: IntArray = np.minimum(ranks, last_id)[indices]
    return merged_ids


@dataclass(frozen=True)
class DomainData:
    """The targets, weights and mean texts of a training set's domains.

    Attributes:
        encoding: The trait's encoding.
        domain_ids: (n_authors,) ids from 0.
        sample_weight: (n_authors,) in units of one long text. A short text weighs less.
        validation_weight: (n_authors,) for calibration. It sums to 1 per domain, on
            average, and leaves each domain's own distribution of a quantity as it is.
        prior: (n_outputs,) the weighted mean of `encoding.targets`, or see `pool_prior`.
        residuals: (n_authors, n_columns) `encoding.columns`, less the mean of the author's domain.
        mean_targets: (n_domains, n_columns) the targets of the mean texts, less the prior's.
            They are 0 for classes, whose frequencies in a corpus say nothing about its genre.
            Neutral domains, which have no authors here, come last.
        mean_texts: Row `n_knots * domain + knot` has the mean features at that knot's length.
    """

    encoding: TargetEncoding
    domain_ids: IntArray
    sample_weight: FloatArray
    validation_weight: FloatArray
    prior: FloatArray
    residuals: FloatArray
    mean_targets: FloatArray
    mean_texts: FeatureMatrices

    @classmethod
    def build(
        cls,
        training_set: TrainingSet,
        encoding: TargetEncoding,
        token_counts: IntArray,
        vocabularies: Mapping[str, Hashes],
        seed: int,
        neutral_indices: Sequence[IntArray] = (),
    ) -> Self:
        """Prepare the authors of `training_set`, whose texts have `token_counts`.

        `neutral_indices` are the texts of further domains, which contribute only their mean texts.
        """
        domain_ids, columns = merge_small_domains(training_set.domain_ids), encoding.columns
        exponent = _QUANTITY_SIZE_EXPONENT if encoding.is_quantity else _SIZE_EXPONENT
        information = np.sqrt(np.minimum(token_counts / _FULL_WEIGHT_TOKENS, 1))
        # The training set's weights already sum to the square root of a domain's author count.
        domain_factors = np.bincount(domain_ids, information) ** (exponent - 1)
        domain_factors *= np.sqrt(np.bincount(domain_ids))
        sample_weight = training_set.sample_weight * information * domain_factors[domain_ids]
        sample_weight *= information.sum() / sample_weight.sum()

        validation_weight = training_set.sample_weight * (domain_ids.max() + 1) / len(domain_ids)
        prior = np.average(encoding.targets, 0, validation_weight)
        residuals, samplers = subtract_domain_means(columns, domain_ids, sample_weight), []
        mean_targets = np.zeros((domain_ids.max() + 1 + len(neutral_indices), columns.shape[1]))
        for domain_id, rows in enumerate(_split_rows(domain_ids)):
            if encoding.is_quantity:
                mean_targets[domain_id] = columns[rows].mean(axis=0) - encoding.projection @ prior
                validation_weight[rows] = validation_weight[rows].mean()
            samplers.append((training_set.indices[rows], validation_weight[rows]))
        samplers += [(indices, np.ones(len(indices))) for indices in neutral_indices]
        rng = np.random.default_rng(seed)
        mixtures = (_sample_mixtures(training_set.texts, *sampler, rng) for sampler in samplers)
        mean_texts = FeatureMatrices.concatenate(
            [
                _average_by_knot(FeatureMatrices.from_texts(texts, vocabularies))
                for texts in mixtures
            ]
        )
        return cls(
            encoding,
            domain_ids,
            sample_weight,
            validation_weight,
            prior,
            residuals,
            mean_targets,
            mean_texts,
        )

    def pool_prior(self, class_totals: FloatArray) -> Self:
        """Return the data with a prior that includes the result of `sum_class_frequencies`.

        A few corpora say little about the ages in the next one, so other languages contribute.
        """
        totals = class_totals + sum_class_frequencies(self.encoding.targets, self.domain_ids)
        return replace(self, prior=totals / totals.sum())

    def find_present_domains(self, is_included: BoolArray) -> BoolArray:
        """Convert an (n_authors, n_fits) mask to an (n_domains, n_fits) one."""
        is_present = np.ones((len(self.mean_targets), is_included.shape[1]), bool)
        for domain_id, rows in enumerate(_split_rows(self.domain_ids)):
            is_present[domain_id] = is_included[rows].any(axis=0)
        return is_present

    def compute_biases(self, mean_scores: FloatArray, is_present: BoolArray) -> FloatArray:
        """Return (n_knots, n_fits, n_columns): the mean texts' scores minus their targets.

        `mean_scores` are the (n_domains * n_knots, n_fits, n_columns) scores of `mean_texts`, and
        each fit averages over the domains that `is_present` marks.
        """
        scores = mean_scores.reshape(
            len(self.mean_targets), len(DOMAIN_KNOTS), *mean_scores.shape[1:]
        )
        excess = scores - self.mean_targets[:, None, None]
        biases: FloatArray = np.einsum("dkfc,df->kfc", excess, is_present / is_present.sum(axis=0))
        return biases


class EmbeddingMoments(NamedTuple):
    """The sufficient statistics of the regression on embeddings, which add up over languages.

    Both arrays hold sums of outer products of vectors that consist of an embedding followed by its
    target, and so have the shape (n_dimensions + n_columns, n_dimensions + n_columns).

    Attributes:
        within: Of the authors, relative to their domains.
        between: Of the domains' mean texts and their targets, relative to the mean of all domains.
            Each counts with the total weight of the authors.
    """

    within: FloatArray
    between: FloatArray

    def merge(self, other: EmbeddingMoments) -> EmbeddingMoments:
        return EmbeddingMoments(self.within + other.within, self.between + other.between)

    def solve(self, encoding: TargetEncoding, topic_penalty: float) -> FloatArray:
        """Return the (n_dimensions, n_columns) coefficients of the penalized regression.

        For classes, `topic_penalty` applies to the directions in which authors differ most, since
        genres differ in those too.
        """
        size = len(self.within) - len(encoding.projection)
        covariance = self.within[:size, :size]
        mean_variance = np.trace(covariance) / size + 1e-9
        penalties = _EMBEDDING_PENALTY * mean_variance * np.eye(size)
        if encoding.is_quantity:
            moments = self.within + _QUANTITY_MEAN_EMBEDDING_WEIGHT * self.between
        else:
            moments = self.within + _MEAN_EMBEDDING_WEIGHT * self.between
            penalties += topic_penalty * covariance @ covariance / mean_variance
        coefficients: FloatArray = linalg.solve(
            moments[:size, :size] + penalties, moments[:size, size:], assume_a="pos"
        )
        return coefficients


def compute_embedding_moments(
    data: DomainData, features: FeatureMatrices, vectors: FloatArray, is_included: BoolArray
) -> list[EmbeddingMoments]:
    """Return the moments of each fit, given the (n_authors, n_fits) mask `is_included`.

    A text's embedding is the sum of the (n_words, n_dimensions) `vectors`, weighted by `features`.
    """
    mean_embeddings = multiply(data.mean_texts.matrices["word"], vectors)
    mean_embeddings = mean_embeddings.reshape(len(data.mean_targets), len(DOMAIN_KNOTS), -1)
    embeddings = multiply(features.matrices["word"], vectors)
    for domain_id, rows in enumerate(_split_rows(data.domain_ids)):
        embeddings[rows] -= (
            compute_knot_weights(features.token_counts[rows], DOMAIN_KNOTS)
            @ mean_embeddings[domain_id]
        )
        embeddings[rows] -= np.average(embeddings[rows], 0, data.sample_weight[rows])
    authors = np.hstack([embeddings, data.residuals], dtype=np.float32)
    authors *= np.sqrt(data.sample_weight[:, None], dtype=np.float32)
    mean_targets = data.mean_targets[:, None].repeat(len(DOMAIN_KNOTS), axis=1)
    domains = np.dstack([mean_embeddings, mean_targets])[:, _FIRST_LONG_KNOT:]

    moments, total = [], (authors.T @ authors).astype(float)
    for is_author, is_domain in zip(
        is_included.T, data.find_present_domains(is_included).T, strict=True
    ):
        excluded = authors[~is_author]
        deviations = (domains[is_domain] - domains[is_domain].mean(axis=0)).reshape(-1, len(total))
        between = data.sample_weight[is_author].sum() * deviations.T @ deviations
        moments.append(EmbeddingMoments(total - excluded.T @ excluded, between))
    return moments


def sum_class_frequencies(targets: FloatArray, domain_ids: IntArray) -> FloatArray:
    """Return the (n_classes,) sum over the domains of their mean one-hot `targets`."""
    totals: FloatArray = (1 / np.bincount(domain_ids))[domain_ids] @ targets
    return totals


def subtract_domain_means(
    values: FloatArray, domain_ids: IntArray, sample_weight: FloatArray
) -> FloatArray:
    """Return the (n_texts, n_columns) `values`, less the weighted mean of each text's domain."""
    means = [np.average(values[rows], 0, sample_weight[rows]) for rows in _split_rows(domain_ids)]
    deviations: FloatArray = values - np.array(means)[domain_ids]
    return deviations


def _split_rows(domain_ids: IntArray) -> list[IntArray]:
    return [np.flatnonzero(domain_ids == domain_id) for domain_id in range(domain_ids.max() + 1)]


def _sample_mixtures(
    texts: Sequence[str], indices: IntArray, weights: FloatArray, rng: np.random.Generator
) -> list[str]:
    """Return texts of each knot's length from those at `indices`, joining several if needed."""

    def iter_random_texts() -> Iterator[str]:
        while True:
            yield from (
                texts[index] for index in rng.choice(indices, 1000, p=weights / weights.sum())
            )

    random_texts, mixtures = iter_random_texts(), []
    for knot, sample_size in zip(DOMAIN_KNOTS, _MEAN_TEXT_SAMPLE_SIZES, strict=True):
        length = round(knot * _CHARACTERS_PER_TOKEN)
        for _ in range(sample_size):
            mixture = ""
            while len(mixture) < length:
                text = next(random_texts)
                start = text.rfind(POST_END, 0, rng.integers(max(1, len(text) - length))) + 1
                mixture += text[start : start + length]
            mixtures.append(mixture[:length].rsplit(maxsplit=1)[0] + POST_END)
    return mixtures


def _average_by_knot(mixtures: FeatureMatrices) -> FeatureMatrices:
    knot_indices = np.arange(len(DOMAIN_KNOTS)).repeat(_MEAN_TEXT_SAMPLE_SIZES)
    weights = 1 / np.array(_MEAN_TEXT_SAMPLE_SIZES, np.float32)[knot_indices]
    averaging = sparse.csr_array((weights, (knot_indices, np.arange(len(mixtures)))))
    matrices = {name: (averaging @ matrix).tocsc() for name, matrix in mixtures.matrices.items()}
    return FeatureMatrices(matrices, DOMAIN_KNOTS.astype(int))
