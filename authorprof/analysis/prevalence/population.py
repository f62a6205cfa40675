"""The predictions for a population, by language and group. No text is kept."""

import re
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Self

import numpy as np

from authorprof._utils.arrays import BoolArray, FloatArray
from authorprof.analysis.prevalence.model_estimator import GroupPredictions
from authorprof.batch import BatchRunner
from authorprof.errors import AuthorprofError
from authorprof.methods.ensemble.model import Ensemble, PrevalenceInputs
from authorprof.profiler import Profiler
from authorprof.records import CleanBatch

type Groups = dict[str | None, Group]
"""The groups of one language. The key None is the missing group, or the only one."""


@dataclass(frozen=True)
class Group:
    """The authors with words in one language and group."""

    ids: list[str]
    is_training_author: BoolArray
    predictions: Mapping[str, GroupPredictions]
    """By trait. It is empty if the language has no model."""

    @classmethod
    def concatenate(cls, groups: Sequence[Self]) -> Self:
        return cls(
            list(chain.from_iterable(group.ids for group in groups)),
            np.concatenate([group.is_training_author for group in groups]),
            {
                trait: GroupPredictions.concatenate([group.predictions[trait] for group in groups])
                for trait in groups[0].predictions
            },
        )

    def stack_outputs(self) -> FloatArray:
        """Return the (n_authors, n_outputs) probabilities and numbers of all traits."""
        outputs = (predictions.probabilities for predictions in self.predictions.values())
        return np.hstack([np.empty((len(self.ids), 0)), *outputs])


def get_ensemble(profiler: Profiler) -> Ensemble:
    """Return the profiler's predictor, which must be an ensemble."""
    if not isinstance(profiler.predictor, Ensemble):
        raise AuthorprofError(
            f"shares need probabilities, and the method {profiler.method} gives only scores: "
            "use an ensemble, which `authorprof train` makes by default"
        )
    return profiler.predictor


def predict_population(
    runner: BatchRunner, by: str | None, *, requires_model: bool
) -> dict[str, Groups]:
    """Return the groups of each language, in natural order. `by` names the column of groups.

    Unless `requires_model`, a language that has no model is included, without predictions.
    """
    without_model = None if requires_model else partial(_split_without_model, by)
    chunks: dict[tuple[str, str | None], list[Group]] = defaultdict(list)
    for lang, groups in runner.map(partial(_predict_groups, by), without_model):
        for name, group in groups.items():
            chunks[lang, name].append(group)
    if not chunks:
        raise AuthorprofError(f"{runner.source.name}: no author has words that a model can read")
    population: dict[str, Groups] = {}
    for lang, name in sorted(chunks, key=lambda key: (key[0], make_natural_sort_key(key[1]))):
        population.setdefault(lang, {})[name] = Group.concatenate(chunks.pop((lang, name)))
    return population


def _predict_groups(by: str | None, profiler: Profiler, batch: CleanBatch) -> tuple[str, Groups]:
    inputs = get_ensemble(profiler).predict_prevalence_inputs(batch.texts, profiler.traits)
    return profiler.lang, _split_batch(by, batch, profiler.was_trained_on(batch), inputs)


def _split_without_model(by: str | None, lang: str, batch: CleanBatch) -> tuple[str, Groups]:
    return lang, _split_batch(by, batch, np.zeros(len(batch.texts), bool), {})


def _split_batch(
    by: str | None,
    batch: CleanBatch,
    is_training_author: BoolArray,
    inputs: Mapping[str, PrevalenceInputs],
) -> Groups:
    ids = batch.authors.ids
    rows_by_group = defaultdict(list)
    for row, name in enumerate(batch.authors.extra[by] if by else [None] * len(ids)):
        rows_by_group[name].append(row)
    return {
        name: Group(
            [ids[row] for row in rows],
            is_training_author[rows],
            {trait: GroupPredictions.select(inputs[trait], np.array(rows)) for trait in inputs},
        )
        for name, rows in rows_by_group.items()
    }


def make_natural_sort_key(name: str | None) -> tuple[bool, list[str | float], str]:
    """Sort `week 9` before `week 10`, and None last."""
    segments = re.split(r"([0-9]+)", (name or "").casefold())
    values = [float(segment) if index % 2 else segment for index, segment in enumerate(segments)]
    return name is None, values, name or ""
