"""The ensembles that `--from` adapts, and what an adapted model inherits from them."""

import logging
from collections.abc import Collection, Mapping
from pathlib import Path

import numpy as np

from authorprof._utils.arrays import BoolArray
from authorprof._utils.formatting import format_list
from authorprof.errors import AuthorprofError
from authorprof.methods.fitting.settings import SettingError
from authorprof.methods.fitting.training_set import AuthorTexts
from authorprof.profiler import Profiler
from authorprof.storage import store
from authorprof.storage.model import DEFAULT_METHOD, Model
from authorprof.text.languages import get_equivalent_codes

log = logging.getLogger(__name__)

BaseModelSource = Profiler | store.StrPath | None
"""A profiler, a directory of models, "bundled", or None to train from scratch."""


class BaseModels:
    """At most one ensemble per language, loaded on first use.

    Args:
        source: Where the ensembles come from.
        method: The method that is to be trained.
    """

    def __init__(self, source: BaseModelSource = None, method: str = DEFAULT_METHOD) -> None:
        self._name = "the bundled models" if source == "bundled" else str(source)
        self._paths: dict[str, Path] = {}
        self._models: dict[str, Model] = {}
        if source is None:
            return
        if method != DEFAULT_METHOD:
            raise SettingError(f"only the ensemble can start from a model, and {method} cannot")
        if not isinstance(source, Profiler):
            manifests = store.read_manifests(None if source == "bundled" else source)
            self._paths = {
                manifest.lang: path
                for path, manifest in manifests.items()
                if manifest.method == method
            }
        elif source.method == method:
            self._models = {source.lang: source.model}
        if not self._languages:
            raise AuthorprofError(f"cannot start from {self._name}: it holds no ensemble")

    @property
    def _languages(self) -> Collection[str]:
        return self._paths or self._models

    def get_model(self, lang: str | None) -> Model | None:
        """Return the model of `lang` or of an equivalent code, with all of its head groups."""
        for code in get_equivalent_codes(lang) if lang else ():
            if code in self._languages:
                if code not in self._models:
                    self._models[code] = Profiler.load(model=self._paths[code]).model
                return self._models[code]
        return None

    def check_not_replaced(self, output_directory: Path) -> None:
        """Raise an error if saving under `output_directory` could replace a base model."""
        for lang, path in self._paths.items():
            target = output_directory / lang / DEFAULT_METHOD
            if target.exists() and target.samefile(path):
                raise AuthorprofError(
                    f"{output_directory} holds the starting model: choose another directory"
                )

    def check_traits(self, traits_by_lang: Mapping[str, Collection[str]]) -> None:
        """Log which traits are adapted and which are not. Raise an error if none is."""
        if not self._languages:
            return
        available, adapted, unmatched = [], [], []
        for lang, traits in traits_by_lang.items():
            model = self.get_model(lang)
            available += [f"{trait} in {lang}" for trait in (model.get_heads() if model else ())]
            for trait in traits:
                if model and model.find_head(trait):
                    adapted.append(f"{trait} in {lang}")
                else:
                    unmatched.append(f"{trait} in {lang}")
        if unmatched and not adapted:
            raise AuthorprofError(
                f"cannot start from {self._name}: there is no head for {format_list(unmatched)}, "
                f"only for {', '.join(available or self._languages)}. Name a label as its head is "
                "named, or train from scratch"
            )
        log.info("Starting from %s for %s", self._name, ", ".join(adapted))
        if unmatched:
            log.warning("Learning from scratch, as no starting head fits: %s", ", ".join(unmatched))


NO_BASE_MODELS = BaseModels()


def find_known_authors(base_model: Model | None, texts: AuthorTexts) -> BoolArray:
    """Return whether `base_model` was trained on each author, or on a duplicate among `texts`."""
    if base_model is None:
        return np.zeros(len(texts), bool)
    is_trained = base_model.find_trained(texts, texts.author_ids)
    return np.isin(texts.person_ids, texts.person_ids[is_trained])


def merge_provenance(model: Model, base_model: Model) -> Model:
    """Add the corpora, author counts and fingerprints of `base_model` to the adapted `model`.

    The id hashes of a base model of format 1 or 2 are not inherited: a new model stores no ids.
    """
    head_groups = []
    for group in model.head_groups:
        if base_head := base_model.find_head(group.traits[0].name):
            base_group, _ = base_head
            group = group._replace(
                corpora=tuple(dict.fromkeys(group.corpora + base_group.corpora)),
                author_count=group.author_count + base_group.author_count,
            )
        head_groups.append(group)
    fingerprints = np.union1d(model.fingerprints, base_model.fingerprints)
    return model._replace(head_groups=tuple(head_groups), fingerprints=fingerprints)
