"""The shares of one trait in one language: the estimator of each group, and their differences."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np

from authorprof._utils.arrays import FloatArray
from authorprof.analysis.prevalence.labelled_sample import TraitSample
from authorprof.analysis.prevalence.model_estimator import ModelEstimate, estimate_from_model
from authorprof.analysis.prevalence.population import Groups, get_ensemble
from authorprof.analysis.prevalence.results import (
    ADJUSTED_COUNT,
    PREDICTION_POWERED,
    SAMPLE_PROPORTION,
    Difference,
    Share,
    TraitShares,
)
from authorprof.analysis.prevalence.sample_estimator import (
    GroupSample,
    SampleEstimate,
    estimate_from_sample,
    fit_class_scores,
    is_plausibly_random,
    was_trained_on_sample,
)
from authorprof.errors import AuthorprofError
from authorprof.labels import match_labels, match_trait
from authorprof.methods.ensemble.head import EnsembleHead
from authorprof.profiler import Profiler

_MAX_GROUPS_FOR_ALL_PAIRS = 8


class TraitModel(NamedTuple):
    """The head that predicts a trait. `classes` is empty for a numeric trait."""

    name: str
    classes: Sequence[str]
    head: EnsembleHead


def find_trait_model(profiler: Profiler, trait: str) -> TraitModel | None:
    """Return the head for `trait` or an alias of it, or None."""
    if (name := match_trait(trait, profiler.traits)) is None:
        return None
    return TraitModel(name, profiler.traits[name] or (), get_ensemble(profiler).heads[name])


class _GroupEstimate(NamedTuple):
    shares: dict[str, Share]
    """By class."""
    ids: Sequence[str]
    influences: FloatArray | None
    """As in `SampleEstimate`; None if the group has no labelled author."""


@dataclass(frozen=True)
class TraitEstimator:
    """Estimates one trait in the groups of one language. `model` or `sample` may be absent."""

    lang: str
    trait: str
    groups: Groups
    model: TraitModel | None
    sample: TraitSample | None

    def estimate_shares(self) -> TraitShares:
        """Estimate each group from its labelled authors, or if it has none, from the model alone.

        Such a group is omitted if the model does not predict the classes of the sample.
        """
        self._check_randomness()
        estimates, omitted_groups = [], []
        for name in self.groups:
            if self.sample and name in self.sample.groups:
                estimates.append(self._estimate_with_sample(name, self.sample))
            elif self.model and self._can_use_model_alone(self.model):
                estimates.append(self._estimate_without_sample(name, self.model))
            else:
                omitted_groups.append(name)
        shares = [share for estimate in estimates for share in estimate.shares.values()]
        differences = [
            row for pair in _list_group_pairs(estimates) for row in _compare_groups(*pair)
        ]
        outcomes = self._compare_predictions_with_sample()
        return TraitShares(self.lang, self.trait, shares, differences, omitted_groups, outcomes)

    @cached_property
    def _unseen_samples(self) -> dict[str | None, GroupSample]:
        """The samples for which there are predictions by a model that was not trained on them."""
        return {
            name: sample
            for name, sample in (self.sample.groups if self.sample else {}).items()
            if self.groups[name].predictions
            and not was_trained_on_sample(sample, self.groups[name].is_training_author)
        }

    @cached_property
    def _class_matrix(self) -> FloatArray | None:
        """Shape (n_model_classes, n_classes): the sample's class for each of the model's."""
        if not (self.sample and self.model and self.model.classes):
            return None
        classes = self.sample.classes
        matches = match_labels(self.trait, self.model.classes, classes)
        if len(matches) < len(self.model.classes):
            return None
        return np.eye(len(classes))[[classes.index(matches[name]) for name in self.model.classes]]

    def _can_use_model_alone(self, model: TraitModel) -> bool:
        reported_classes = self.sample.classes if self.sample else model.classes
        return bool(model.classes) and set(model.classes) <= set(reported_classes)

    def _check_randomness(self) -> None:
        samples = self._unseen_samples
        outputs = [self.groups[name].stack_outputs() for name in samples]
        if self.sample and samples and not is_plausibly_random(list(samples.values()), outputs):
            raise AuthorprofError(
                f"{self.sample.table_name} is not a random sample: the predictions for its authors "
                f"in {self.lang} with a label for {self.trait} differ from the population's far "
                "beyond chance, so the shares would be biased. Draw a sample with `authorprof "
                "sample`, and label all of it"
            )

    def _get_outputs(self, name: str | None) -> FloatArray:
        """Return the model's outputs for this trait, or for all traits if it lacks this one."""
        group = self.groups[name]
        return (
            group.predictions[self.model.name].probabilities
            if self.model
            else group.stack_outputs()
        )

    def _run_model_estimator(self, name: str | None, model: TraitModel) -> ModelEstimate:
        group = self.groups[name]
        return estimate_from_model(
            model.head, group.predictions[model.name], group.is_training_author
        )

    def _build_shares(
        self,
        name: str | None,
        classes: Sequence[str],
        estimate: ModelEstimate | SampleEstimate,
        **fields: Any,
    ) -> dict[str, Share]:
        """Return a `Share` for each class, with these further `fields`."""
        fields["authors"] = len(self.groups[name].ids)
        rows = zip(classes, estimate.prevalence.tolist(), estimate.intervals.tolist(), strict=True)
        return {
            label: Share(self.lang, self.trait, name, label, share, low, high, **fields)
            for label, share, (low, high) in rows
        }

    def _estimate_without_sample(self, name: str | None, model: TraitModel) -> _GroupEstimate:
        estimate = self._run_model_estimator(name, model)
        fields = {
            "labelled": 0,
            "unfamiliarity": estimate.domain_shift,
            "estimator": ADJUSTED_COUNT,
        }
        shares = self._build_shares(name, model.classes, estimate, **fields)
        return _GroupEstimate(shares, self.groups[name].ids, None)

    def _estimate_with_sample(self, name: str | None, sample: TraitSample) -> _GroupEstimate:
        group_sample, ids = sample.groups[name], self.groups[name].ids
        class_count = len(sample.classes)
        if name not in self._unseen_samples:
            class_scores: FloatArray = np.zeros((len(ids), class_count))
        elif self._class_matrix is None:
            class_scores = fit_class_scores(group_sample, self._get_outputs(name), class_count)
        else:
            class_scores = self._get_outputs(name) @ self._class_matrix
        estimate = estimate_from_sample(group_sample, class_scores)
        domain_shift = 1.0
        if self.model and self.model.classes:
            domain_shift = self._run_model_estimator(name, self.model).domain_shift
        shares = self._build_shares(
            name,
            sample.classes,
            estimate,
            labelled=len(group_sample.rows),
            unfamiliarity=domain_shift,
            estimator=PREDICTION_POWERED if estimate.size_gains.any() else SAMPLE_PROPORTION,
        )
        for index, label in enumerate(sample.classes):
            size, gain = estimate.effective_sizes.item(index), estimate.size_gains.item(index)
            shares[label] = replace(shares[label], effective_sample_size=size, model_worth=gain)
        return _GroupEstimate(shares, ids, estimate.influences)

    def _compare_predictions_with_sample(self) -> list[bool]:
        """Return whether the model predicts each labelled author's class, if it has the classes."""
        outcomes: list[bool] = []
        if self._class_matrix is not None:
            for name, sample in self._unseen_samples.items():
                probabilities = self._get_outputs(name)[sample.rows] @ self._class_matrix
                outcomes += (probabilities.argmax(axis=1) == sample.class_indices).tolist()
        return outcomes


def _list_group_pairs(
    estimates: Sequence[_GroupEstimate],
) -> list[tuple[_GroupEstimate, _GroupEstimate]]:
    """Return (reference, group) for all pairs of few groups, or else each with the largest."""
    if len(estimates) <= _MAX_GROUPS_FOR_ALL_PAIRS:
        return list(combinations(estimates, 2))
    largest = max(estimates, key=lambda estimate: len(estimate.ids))
    return [(largest, estimate) for estimate in estimates if estimate is not largest]


def _compare_groups(reference: _GroupEstimate, estimate: _GroupEstimate) -> Iterator[Difference]:
    """Yield the difference for each class, with Newcombe's interval from the groups' intervals."""
    correlations = _compute_correlations(reference, estimate)
    for (label, base), correlation in zip(reference.shares.items(), correlations, strict=True):
        if (row := estimate.shares.get(label)) is None:  # a class that only the sample has
            continue
        difference = row.share - base.share
        lower_margin = _combine_margins(row.share - row.low, base.high - base.share, correlation)
        upper_margin = _combine_margins(row.high - row.share, base.share - base.low, correlation)
        low, high = difference - lower_margin, difference + upper_margin
        yield Difference(
            row.lang, row.trait, row.group, base.group, row.label, difference, low, high
        )


def _compute_correlations(first: _GroupEstimate, second: _GroupEstimate) -> list[float]:
    """Return the correlation of two groups' estimates of each class, due to shared authors."""
    if first.influences is None or second.influences is None:
        return [0.0] * len(first.shares)
    _, first_rows, second_rows = np.intersect1d(
        np.array(first.ids, object), np.array(second.ids, object), return_indices=True
    )
    covariances = (first.influences[first_rows] * second.influences[second_rows]).sum(axis=0)
    norms = np.linalg.norm(first.influences, axis=0) * np.linalg.norm(second.influences, axis=0)
    correlations: list[float] = (covariances / (norms + 1e-12)).tolist()
    return correlations


def _combine_margins(first: float, second: float, correlation: float) -> float:
    return float(max(first**2 + second**2 - 2 * correlation * first * second, 0) ** 0.5)
