"""The interface through which each method is trained."""

from abc import ABC, abstractmethod
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any, ClassVar, Self

from authorprof._utils.arrays import NamedArrays
from authorprof.errors import require_extra
from authorprof.methods.fitting.settings import SettingError, Settings
from authorprof.methods.fitting.training_set import AuthorTexts, TrainingSet
from authorprof.methods.fitting.vectors import WordVectors

# A learner's module is imported on first use, because importing scikit-learn takes a second.
_LEARNER_CLASS_PATHS = {
    "ensemble": "ensemble.train.EnsembleLearner",
    "de-svm": "de_svm.train.DeSvmLearner",
    "spi": "spi.train.SpiLearner",
}


@dataclass(eq=False)
class Learner(ABC):
    """Computes the features of some texts once, and then fits any training sets of those texts.

    A subclass sets `settings_class`, computes the features in `__post_init__`, and implements
    `fit`. Whatever it stores about words or n-grams must pass `select_vocabularies`.
    """

    settings_class: ClassVar[type[Settings]]
    option_names: ClassVar[tuple[str, ...]] = ()
    """Further fields that `train` accepts as keywords. Unlike settings, they are not stored."""
    uses_all_jobs: ClassVar[bool] = False
    """Whether one call of `fit` keeps `jobs` cores busy, so that folds need not run in parallel."""

    texts: AuthorTexts = field(repr=False)
    """One clean text per author. No text is empty."""
    settings: Any
    lang: str
    seed: int = 0
    vectors: WordVectors | None = field(default=None, repr=False)
    """The word vectors that the user supplied, if any."""
    jobs: int = 1
    """The number of cores to use. The result must not depend on it."""

    def __post_init__(self) -> None:  # noqa: B027
        """Compute everything that needs no labels."""

    @abstractmethod
    def fit(self, training_sets: Sequence[TrainingSet]) -> tuple[NamedArrays, list[NamedArrays]]:
        """Return the model's shared arrays, and the arrays of one head group per training set."""

    def get_settings(self, training_set: TrainingSet) -> Any:
        """Return `settings` with the overrides of `training_set`."""
        return self.settings.with_changes(training_set.settings)

    def with_settings(self, settings: Settings) -> Self:
        """Return a learner of the same texts, which reuses the features if `settings` allow it."""
        if settings.get_feature_signature() != self.settings.get_feature_signature():
            return replace(self, settings=settings)
        clone = copy(self)
        clone.settings = settings
        return clone


def get_learner_class(method: str) -> type[Learner]:
    if method not in _LEARNER_CLASS_PATHS:
        raise SettingError(f"no method {method!r}: choose from {', '.join(_LEARNER_CLASS_PATHS)}")
    module_name, _, class_name = _LEARNER_CLASS_PATHS[method].rpartition(".")
    with require_extra("train"):
        module = import_module(f"authorprof.methods.{module_name}")
    learner_class: type[Learner] = getattr(module, class_name)
    return learner_class


def parse_settings(method: str, changes: Mapping[str, Any]) -> Settings:
    """Return the default settings of `method` with `changes`, whose values may be text."""
    return get_learner_class(method).settings_class.parse(changes)
