"""The metrics of one language, its errors by group, and the final score over the languages."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from authorprof._utils.arrays import IntArray
from authorprof.editions import PERSONALITY, Edition
from authorprof.evaluation.metrics import (
    Accuracy,
    CompositeMetric,
    LabelAccuracy,
    Rmse,
    Term,
    TraitMetric,
)


class Grouping(NamedTuple):
    """A partition of authors."""

    names: Sequence[str]
    """The names of the groups, sorted."""
    indices: IntArray
    """Shape (n_authors,): indices into `names`, or -1 for an author who is in no group."""

    def split(self, authors: IntArray) -> Iterator[tuple[str, IntArray]]:
        """Yield the name and the members of each group that has some of the indices `authors`."""
        authors = authors[np.argsort(self.indices[authors], kind="stable")]
        group_indices, starts = np.unique(self.indices[authors], return_index=True)
        for index, members in zip(group_indices, np.split(authors, starts)[1:], strict=True):
            if index >= 0:
                yield self.names[int(index)], members


class GroupError(NamedTuple):
    """The error rate or the RMSE of `trait` among the authors whose `within` column is `group`.

    If `label` is not None, only the authors with that true label count.
    """

    trait: str
    within: str
    group: str
    label: str | None
    error: Accuracy | Rmse

    def to_dict(self) -> dict[str, Any]:
        return {
            "trait": self.trait,
            "within": self.within,
            "group": self.group,
            "label": self.label,
            "authors": self.error.authors,
            "rmse" if isinstance(self.error, Rmse) else "error_rate": self.error.value,
            "interval": list(self.error.interval),
        }


@dataclass(frozen=True)
class LanguageScores:
    """The metrics of one language's authors."""

    name: str
    authors: int
    traits: Mapping[str, TraitMetric]
    joint: Accuracy | None
    """The proportion of authors with every label correct, if there are several labels."""
    groupings: Mapping[str, Grouping] = field(repr=False)
    """The groups of each column that `by` names."""

    @property
    def categorical(self) -> dict[str, LabelAccuracy]:
        return {trait: m for trait, m in self.traits.items() if isinstance(m, LabelAccuracy)}

    @property
    def numeric(self) -> dict[str, Rmse]:
        return {trait: m for trait, m in self.traits.items() if isinstance(m, Rmse)}

    @property
    def mean_rmse(self) -> CompositeMetric | None:
        """The mean RMSE of the personality traits, which share a scale."""
        errors = [error for trait, error in self.numeric.items() if trait in PERSONALITY]
        terms = [Term(self.name, error, 1 / len(errors)) for error in errors]
        return CompositeMetric(terms) if len(terms) > 1 else None

    @cached_property
    def group_errors(self) -> list[GroupError]:
        """Each trait's errors within `groupings`, and each categorical one's within the others."""
        return [
            GroupError(trait, within, *cell)
            for trait, metric in self.traits.items()
            for within, grouping in self._get_groupings(metric).items()
            for cell in _iter_group_errors(metric, grouping)
        ]

    def _get_groupings(self, metric: TraitMetric) -> dict[str, Grouping]:
        groupings = dict(self.groupings)
        if isinstance(metric, LabelAccuracy):
            for trait, other in self.categorical.items():
                # One trait may be scored under several names, as gender is in PAN 2018.
                has_same_indices = np.array_equal(other.true_indices, metric.true_indices)
                if other.labels != metric.labels or not has_same_indices:
                    groupings[trait] = Grouping(other.labels, other.true_indices)
        return groupings


def _iter_group_errors(
    metric: TraitMetric, grouping: Grouping
) -> Iterator[tuple[str, str | None, Accuracy | Rmse]]:
    """Yield the group, the true label (None for all labels) and the error of each cell."""
    for group, members in grouping.split(np.flatnonzero(metric.is_labelled)):
        if isinstance(metric, Rmse):
            arrays = metric.outcomes, metric.truth, metric.predicted
            yield group, None, Rmse(*(array[members] for array in arrays))
            continue
        yield group, None, Accuracy(1 - metric.outcomes[members])
        for label, subset in Grouping(metric.labels, metric.true_indices).split(members):
            yield group, label, Accuracy(1 - metric.outcomes[subset])


def compute_final_score(
    languages: Sequence[LanguageScores], edition: Edition | None
) -> CompositeMetric:
    """Return the mean over the components of `edition.ranking`, or else over the traits.

    Each component is the mean over the languages in which it was measured.
    """
    traits = dict.fromkeys(trait for language in languages for trait in language.traits)
    score_language = _score_ranking_component if edition else _score_trait
    component_means = []
    for component in edition.ranking if edition else traits:
        scores = [score_language(language, component) for language in languages]
        if measured_scores := list(filter(None, scores)):
            component_means.append(CompositeMetric.average(measured_scores))
    if not component_means:
        return compute_final_score(languages, None)
    return CompositeMetric.average(component_means)


def list_missing_components(languages: Mapping[str, LanguageScores], edition: Edition) -> list[str]:
    """Return the languages and traits that the final score of `edition` needs and lacks."""
    return sorted(set(edition.languages) - set(languages)) + [
        f"{lang} {trait}"
        for lang, language in languages.items()
        for trait in edition.get_traits(lang)
        if trait not in language.traits
    ]


def _score_ranking_component(language: LanguageScores, component: str) -> CompositeMetric | None:
    if component == "personality":
        error = language.mean_rmse
        return error and CompositeMetric([t._replace(weight=-t.weight) for t in error.terms], 1.0)
    if component not in ("joint", "joint or gender"):
        return _score_trait(language, component)
    if language.joint:
        return CompositeMetric([Term(language.name, language.joint, 1.0)])
    return None if component == "joint" else _score_trait(language, "gender")


def _score_trait(language: LanguageScores, trait: str) -> CompositeMetric | None:
    """Return the accuracy, or for a number 1 - RMSE / standard deviation, which has no unit."""
    metric = language.traits.get(trait)
    if isinstance(metric, Rmse):
        return CompositeMetric([Term(language.name, metric, -1 / (metric.baseline or 1))], 1.0)
    return CompositeMetric([Term(language.name, metric, 1.0)]) if metric else None
