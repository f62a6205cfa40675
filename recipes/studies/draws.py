"""Populations with a known prevalence, drawn from authors whose predictions are computed once."""

import random
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import compress
from typing import NamedTuple, Self

import numpy as np

from authorprof._utils.arrays import BoolArray, IntArray
from authorprof.analysis.prevalence.estimation import TraitEstimator, find_trait_model
from authorprof.analysis.prevalence.labelled_sample import LabelledSample
from authorprof.analysis.prevalence.model_estimator import GroupPredictions
from authorprof.analysis.prevalence.population import Group, Groups, get_ensemble
from authorprof.analysis.prevalence.results import TraitShares
from authorprof.labels import format_label, make_bin_labels
from authorprof.methods.ensemble.model import PrevalenceInputs
from authorprof.profiler import Profiler
from authorprof.records import Author, AuthorBatch
from authorprof.text.tokens import iter_text_batches
from recipes.data import SEED

FEMALE_SHARES = (0.2, 0.5, 0.8)
POPULATION_SIZE, DRAWS_PER_SHARE = 1000, 100


class AuthorPool(NamedTuple):
    """The authors of a corpus who have words and a gender, and one model's outputs for them."""

    profiler: Profiler
    authors: Sequence[Author]
    inputs: Mapping[str, PrevalenceInputs]
    is_female: BoolArray

    @classmethod
    def predict(
        cls, profiler: Profiler, authors: Sequence[Author], post_count: int | None = None
    ) -> Self:
        """With `post_count`, each author keeps that many random posts."""
        rng = random.Random(SEED)
        authors = [author for author in authors if "gender" in author.labels]
        if post_count:
            authors = [
                replace(author, posts=rng.sample(author.posts, min(post_count, len(author.posts))))
                for author in authors
            ]
        texts = profiler.clean_batch(AuthorBatch.from_authors(authors), check_language=False).texts
        authors, texts = list(compress(authors, texts)), list(filter(None, texts))
        ensemble = get_ensemble(profiler)
        batches = [
            ensemble.predict_prevalence_inputs(batch, profiler.traits)
            for batch in iter_text_batches(texts)
        ]
        inputs = {
            trait: PrevalenceInputs(
                *map(np.concatenate, zip(*(batch[trait] for batch in batches), strict=True))
            )
            for trait in profiler.traits
        }
        is_female = np.array([author.labels["gender"] == "female" for author in authors])
        return cls(profiler, authors, inputs, is_female)

    def iter_populations(self) -> Iterator[tuple[float, IntArray]]:
        """Yield each population's share of women, and its rows in the pool in random order.

        Authors are drawn with replacement only if the pool has too few of their gender.
        """
        rng = np.random.default_rng(SEED)
        for share in np.repeat(FEMALE_SHARES, DRAWS_PER_SHARE).tolist():
            rows = []
            for mask, fraction in ((self.is_female, share), (~self.is_female, 1 - share)):
                count = round(fraction * POPULATION_SIZE)
                rows.append(rng.choice(np.flatnonzero(mask), count, replace=count > mask.sum()))
            yield share, rng.permutation(np.concatenate(rows))

    def estimate_shares(
        self,
        rows: IntArray,
        trait: str = "gender",
        *,
        groups: Sequence[slice] = (slice(None),),
        labelled: Sequence[int] = (),
        bins: Sequence[float] = (),
    ) -> TraitShares:
        """Run the estimators of `shares` on the population at `rows`.

        `groups` and `labelled` are positions in `rows`. Each position counts as a different author.
        """
        ids = list(map(str, range(len(rows))))
        population: Groups = {
            str(index): Group(
                ids[positions],
                np.zeros(len(ids[positions]), bool),
                {
                    name: GroupPredictions.select(inputs, rows[positions])
                    for name, inputs in self.inputs.items()
                },
            )
            for index, positions in enumerate(groups)
        }
        model, trait_sample = find_trait_model(self.profiler, trait), None
        if labelled:
            labels = {ids[i]: format_label(self.authors[rows[i]].labels[trait]) for i in labelled}
            bin_labels = {trait: make_bin_labels(bins)} if bins else {}
            sample = LabelledSample(
                "sample", {trait: labels}, dict.fromkeys(labels, 1), bin_labels, ()
            )
            trait_sample = sample.select(trait, model.classes if model else (), population)
        return TraitEstimator(
            self.profiler.lang, trait, population, model, trait_sample
        ).estimate_shares()
