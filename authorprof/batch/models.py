"""Chooses the models of a run, and loads each at most once per process."""

import logging
from dataclasses import dataclass, field
from typing import Any

from authorprof._utils.formatting import format_count
from authorprof.editions import DEFAULT_EDITION
from authorprof.errors import AuthorprofError, MissingModelError
from authorprof.io.pan.edition_detection import infer_from_model, resolve_edition
from authorprof.io.pan.source import PanSource
from authorprof.io.source import Source
from authorprof.profiler import Profiler
from authorprof.storage import store
from authorprof.text.languages import get_equivalent_codes

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class ModelSet:
    """The model of each language. Pickling keeps no loaded model, so a worker loads its own.

    Args:
        method: The name of a method. By default the ensemble, or the only one.
        directory: A directory of trained models, or None for the bundled ones.
        edition: The year of the PAN edition whose heads are used.
        profiler: A model in memory, which replaces those of `directory`.
    """

    method: str | None
    directory: store.StrPath | None
    edition: int | None
    profiler: Profiler | None = None
    _cache: dict[str, Profiler | AuthorprofError] = field(
        default_factory=dict, init=False, repr=False, compare=False
    )

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.method, self.directory, self.edition, self.profiler)

    @property
    def is_bundled(self) -> bool:
        return self.directory is None and self.profiler is None

    def get(self, lang: str) -> Profiler | AuthorprofError:
        """Return the model for `lang`, or the error that explains why there is none."""
        if lang not in self._cache:
            try:
                self._cache[lang] = self._load(lang)
            except AuthorprofError as error:
                self._cache[lang] = error
        return self._cache[lang]

    def list_languages(self) -> list[str]:
        """Return the languages that have a model, without loading any."""
        return [self.profiler.lang] if self.profiler else store.list_languages(self.directory)

    def get_default_language(self) -> str:
        languages = self.list_languages()
        return "en" if "en" in languages else languages[0]

    def describe(self, profiler: Profiler) -> str:
        """Return a message that names the model and the training data of each of its heads."""
        origin = f"from {self.directory}" if self.directory else "bundled"
        traits_by_data: dict[str, list[str]] = {}
        for trait, (corpora, author_count) in profiler.trained_on.items():
            data = f"{format_count(author_count, 'author')} of {', '.join(corpora)}"
            traits_by_data.setdefault(data, []).append(trait)
        title = f"{profiler.method}, {'in memory' if self.profiler else origin}"
        lines = (
            f"  {', '.join(names)}: trained on {data}" for data, names in traits_by_data.items()
        )
        return "\n".join([f"Model for {profiler.lang}: {title}", *lines])

    def _load(self, lang: str) -> Profiler:
        if (profiler := self.profiler) is None:
            return Profiler.load(lang, self.method, self.directory, self.edition)
        if self.method not in (None, profiler.method):
            raise MissingModelError(f"method={self.method!r}, but model={profiler!r}")
        if profiler.lang not in get_equivalent_codes(lang):
            raise MissingModelError(f"no model for language {lang!r}: model={profiler!r}")
        return (
            profiler if self.edition == profiler.edition else Profiler(profiler.model, self.edition)
        )


def choose_models(
    source: Source,
    method: str | None = None,
    model: store.StrPath | Profiler | None = None,
    edition: int | None = None,
    *,
    requires_edition: bool = False,
) -> ModelSet:
    """Return the models for `source`, whose `candidate_languages` are set to theirs.

    Unless `edition` is given, it is detected for PAN input or if `requires_edition`. Otherwise no
    edition applies, and the default heads are used.
    """
    profiler, directory = (model, None) if isinstance(model, Profiler) else (None, model)
    if edition is None and profiler:
        edition = profiler.edition
    evidence = []
    if edition is None and isinstance(source, PanSource):
        evidence = list(source.iter_edition_evidence())
    if edition is not None or evidence or requires_edition:
        model_evidence = infer_from_model(_find_trained_editions(model))
        candidates = resolve_edition(edition, [*evidence, model_evidence])
        if candidates.edition.types and not model and edition is None:
            raise MissingModelError(
                f"{source.name} is PAN {candidates.format_years()} ({candidates.reason}), for "
                f"which no model is bundled. {store.format_training_hint(method)}\n"
                f"For the bundled models' traits instead, give --edition {DEFAULT_EDITION.year}"
            )
        edition = candidates.edition.year
        reason = candidates.reason if evidence or candidates.editions else "the default"
        log.info("Edition: PAN %d (%s)", edition, reason)
    models = ModelSet(method, directory, edition, profiler)
    source.candidate_languages = models.list_languages()
    return models


def _find_trained_editions(model: store.StrPath | Profiler | None) -> set[int]:
    """Return the editions that a user's model was trained for; none for the bundled models."""
    if isinstance(model, Profiler):
        head_groups = list(model.model.head_groups)
    else:
        manifests = store.read_manifests(model).values() if model else ()
        head_groups = [group for manifest in manifests for group in manifest.head_groups]
    return {year for group in head_groups for year in group.editions}
