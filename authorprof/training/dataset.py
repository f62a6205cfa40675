"""One language's authors, from which training sets are built and models are assembled."""

import logging
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import compress
from pathlib import PurePath
from typing import Any, get_args

import numpy as np

from authorprof._utils.formatting import format_count, format_list
from authorprof.editions import EDITIONS, get_edition
from authorprof.errors import AuthorprofError
from authorprof.labels import is_id_or_free_text
from authorprof.methods.fitting.learner import Learner
from authorprof.methods.fitting.settings import SettingError, Settings, WeightedSettings
from authorprof.methods.fitting.training_set import TrainingSet, Weighting
from authorprof.records import Author, Label
from authorprof.storage.model import HeadGroup, Model, compute_fingerprints
from authorprof.text.features import FEATURE_EXTRACTORS
from authorprof.text.normalization import DEFAULT_TEXT_SETTINGS, TextSettings
from authorprof.training.base_models import find_known_authors, merge_provenance
from authorprof.training.cleaning import AuthorCleaner, collect_texts

log = logging.getLogger(__name__)

_IMBALANCE_RATIO = 3
"""A trait is reported as imbalanced if its largest class is this many times its smallest."""


@dataclass(frozen=True)
class HeadSpec:
    """The heads for some traits, fitted together on the authors who have all of those traits.

    Args:
        traits: The names of the traits.
        corpora: The names of the corpora or domains to train on. By default, all are used.
        editions: The PAN editions for which the heads are used.
        is_default: Whether the heads are also used when no edition is requested.
        weighting: "corpus" weights each corpus by the square root of its number of authors, and
            gives all corpora the same class distribution. "balanced" also makes the classes equal.
            "uniform" weights all authors equally.
        corpus_weights: A factor on the weight of some corpora, by name.
        group_authors: Whether related authors share a fold in the method's inner cross-validation.
        settings: Settings for these heads alone. They must not affect the features.
    """

    traits: Sequence[str]
    corpora: Sequence[str] = ()
    editions: Sequence[int] = ()
    is_default: bool = True
    weighting: Weighting = "corpus"
    corpus_weights: Mapping[str, float] = field(default_factory=dict)
    group_authors: bool = True
    settings: Mapping[str, Any] = field(default_factory=dict)

    def validate(self, settings: Settings) -> None:
        """Raise an error if a field is invalid for a method with `settings`."""
        if isinstance(self.traits, str) or isinstance(self.corpora, str) or not self.traits:
            raise SettingError(f"traits and corpora must be lists of names in {self}")
        if self.weighting not in get_args(Weighting):
            raise SettingError(
                f"weighting must be one of {get_args(Weighting)}, not {self.weighting!r}"
            )
        if not all(weight > 0 for weight in self.corpus_weights.values()):
            raise SettingError(f"corpus_weights must be above 0, not {self.corpus_weights}")
        for year in self.editions:
            get_edition(year)
        settings.with_changes(self.settings)
        if "balanced" in self.settings:
            raise SettingError('to balance the classes of one head, use weighting="balanced"')
        if names := list(filter(settings.is_feature_setting, self.settings)):
            raise SettingError(
                f"the setting {names[0]!r} affects the features, which all heads of a model share"
            )


class Dataset:
    """The authors of one language who have text. `texts[i]` belongs to `authors[i]`.

    Args:
        lang: The language code.
        authors: Raw authors, or authors who were cleaned with `text_settings`.
        editions: The PAN edition of each corpus that `CleanAuthor.corpora` names.
        text_settings: The text settings of the models.
        head_specs: The heads to fit. By default, there is a head for every trait.
        base_model: A model whose heads are adapted.
    """

    def __init__(
        self,
        lang: str,
        authors: Sequence[Author],
        editions: Mapping[str, int | None] = {},
        text_settings: TextSettings = DEFAULT_TEXT_SETTINGS,
        head_specs: Sequence[HeadSpec] = (),
        base_model: Model | None = None,
    ) -> None:
        self.lang, self.base_model = lang, base_model
        self._editions, self._text_settings, self._head_specs = editions, text_settings, head_specs
        all_authors = AuthorCleaner(lambda _: text_settings).clean_authors(authors)
        self.empty_authors = [author for author in all_authors if not author.utf8]
        self.authors = [author for author in all_authors if author.utf8]
        if self.empty_authors:
            count = format_count(len(self.empty_authors), "author")
            ids = format_list([author.id for author in self.empty_authors])
            log.warning("Not training on %s with no text: %s", count, ids)
        if not self.authors:
            raise AuthorprofError(f"too small to train on: no author in {lang} has any text")
        self.texts = collect_texts(self.authors)
        is_known = find_known_authors(base_model, self.texts)
        self.known_ids = dict.fromkeys(compress(self.texts.author_ids, is_known)).keys()
        """The ids of the authors whom the base model was trained on."""
        if self.known_ids:
            self._remove_learned_labels()

    def count_labels(self) -> dict[str, Counter[Label]]:
        """Return the number of authors with each label, for the traits that are learned."""
        requested = {trait for spec in self._head_specs for trait in spec.traits}
        counts: dict[str, Counter[Label]] = defaultdict(Counter)
        for author in self.authors:
            for trait, label in author.labels.items():
                if trait in requested or not requested:
                    counts[trait][label] += 1
        return dict(counts)

    def check_labels(self, settings: Settings) -> None:
        """Raise an error if a trait has too many classes for its authors or for the method."""
        for trait, counts in self.count_labels().items():
            if is_id_or_free_text(counts.elements()):
                raise AuthorprofError(
                    f"cannot learn {trait!r}: it has {len(counts)} classes for {counts.total()} "
                    f"authors ({format_list(list(map(str, counts)))}). Choose another label, or "
                    f"merge its classes. If it is a number, use --label {trait}:number"
                )
            limit = settings.max_class_count
            if limit and sum(isinstance(label, str) for label in counts) > limit:
                raise AuthorprofError(
                    f"cannot learn {trait!r} with {settings.method}: it has {len(counts)} classes, "
                    f"and the limit is {limit}. Use --method ensemble"
                )

    def log_summary(self, settings: Settings) -> None:
        """Log whether each trait is categorical or numeric, and warn of imbalanced classes."""
        log.info("Training on %s in %s", format_count(len(self.authors), "author"), self.lang)
        if len(self.texts.domain_names) > 1:
            sizes = [f"{name} ({size})" for name, size in Counter(self.texts.domains).items()]
            log.info("  %d domains: %s", len(sizes), format_list(sizes))
        imbalanced_traits = []
        for trait, counts in self.count_labels().items():
            if not any(isinstance(label, str) for label in counts):
                log.info("  %s: a number, from %g to %g", trait, min(counts), max(counts))
                continue
            sizes = [f"{label} ({size})" for label, size in counts.most_common()]
            log.info("  %s: %d classes: %s", trait, len(counts), format_list(sizes, limit=10))
            if max(counts.values()) >= _IMBALANCE_RATIO * min(counts.values()):
                imbalanced_traits.append(trait)
        can_balance = isinstance(settings, WeightedSettings) and not self._head_specs
        if imbalanced_traits and can_balance and not settings.is_balanced():
            log.warning(
                "The classes of %s are imbalanced, so the rare ones will seldom be predicted. "
                "To weight them equally, use --set balanced=true (in Python, balanced=True)",
                format_list(imbalanced_traits),
            )

    def build_training_sets(
        self,
        indices: Iterable[int] | None = None,
        balanced: bool = False,
        head_specs: Sequence[HeadSpec] = (),
    ) -> list[TrainingSet]:
        """Return one training set per head group, from all authors or from those at `indices`.

        If `balanced`, the classes of each trait get equal total weights. An adapted or balanced
        trait has a training set to itself. `head_specs` replace those of the dataset.
        """
        indices = range(len(self.authors)) if indices is None else list(indices)
        if specs := head_specs or self._head_specs:
            selections = [(spec, self._select_authors(spec, indices)) for spec in specs]
        else:
            selections = self._list_default_heads(indices)
        training_sets = []
        for spec, members in selections:
            labels = {t: [self.authors[i].labels[t] for i in members] for t in spec.traits}
            label_sets: dict[str | None, dict[str, list[Label]]] = defaultdict(dict)
            for trait, values in labels.items():
                has_classes = any(isinstance(value, str) for value in values)
                is_separate = (balanced and has_classes) or self._is_adapted(trait)
                label_sets[trait if is_separate else None][trait] = values
            training_sets += [
                TrainingSet.from_labels(
                    self.texts,
                    members,
                    label_set,
                    "balanced" if balanced else spec.weighting,
                    spec.corpus_weights,
                    editions=tuple(spec.editions),
                    corpora=tuple(map(_truncate_path, self._list_corpora(members))),
                    is_default=spec.is_default,
                    group_authors=spec.group_authors,
                    settings=spec.settings,
                )
                for label_set in label_sets.values()
            ]
        return training_sets

    def fit_model(self, learner: Learner, training_sets: Sequence[TrainingSet]) -> Model:
        """Return a model with a head group per training set. `learner` was built from `texts`."""
        shared_arrays, head_arrays = learner.fit(training_sets)
        head_groups = tuple(
            HeadGroup(s.traits, s.editions, s.corpora, len(s.indices), arrays, s.is_default)
            for s, arrays in zip(training_sets, head_arrays, strict=True)
        )
        indices = np.unique(np.concatenate([each.indices for each in training_sets])).tolist()
        model = Model(
            lang=self.lang,
            method=learner.settings.method,
            settings=learner.settings.to_dict(),
            head_groups=head_groups,
            arrays=shared_arrays,
            fingerprints=np.unique(compute_fingerprints(self.authors[i].utf8 for i in indices)),
            feature_types=tuple(name for name in FEATURE_EXTRACTORS if name in shared_arrays),
            text_settings=self._text_settings,
        )
        return merge_provenance(model, self.base_model) if self.base_model else model

    def _is_adapted(self, trait: str) -> bool:
        return self.base_model is not None and self.base_model.find_head(trait) is not None

    def _remove_learned_labels(self) -> None:
        """Remove the labels that the base model was trained on, as it would seem to fit them."""
        adapted_traits = set(filter(self._is_adapted, self.count_labels()))
        authors, affected_ids = [], []
        for author in self.authors:
            if author.id in self.known_ids and adapted_traits & author.labels.keys():
                affected_ids.append(author.id)
                labels = {t: label for t, label in author.labels.items() if t not in adapted_traits}
                authors += [replace(author, labels=labels)] if labels else []
            else:
                authors.append(author)
        if not affected_ids:
            return
        self.authors, self.texts = authors, collect_texts(authors)
        if exhausted_traits := sorted(adapted_traits - self.count_labels().keys()):
            raise AuthorprofError(
                f"cannot adapt {format_list(exhausted_traits)} in {self.lang}: the starting model "
                "was trained on all of these authors"
            )
        count, ids = format_count(len(affected_ids), "author"), format_list(affected_ids)
        log.warning("Not adapting to %s whom the starting model was trained on: %s", count, ids)

    def _select_authors(self, spec: HeadSpec, indices: Sequence[int]) -> list[int]:
        """Return those of `indices` that are in the corpora of `spec` and have all its traits."""
        corpora, traits = set(spec.corpora), set(spec.traits)
        return [
            index
            for index in indices
            if traits <= (author := self.authors[index]).labels.keys()
            and (not corpora or not corpora.isdisjoint((author.domain, *author.corpora)))
        ]

    def _list_default_heads(self, indices: Sequence[int]) -> list[tuple[HeadSpec, list[int]]]:
        """Return a spec and its authors for each set of traits that the same authors have.

        A trait whose labels are particular to an edition gets a separate head for that edition.
        """
        specific_editions = {
            (corpus, trait): year
            for corpus, year in self._editions.items()
            for trait in (EDITIONS[year].edition_specific_traits if year else ())
        }
        members_by_head = defaultdict(list)
        for index in indices:
            author = self.authors[index]
            for trait in author.labels:
                years = (specific_editions.get((corpus, trait)) for corpus in author.corpora)
                members_by_head[trait, next(filter(None, years), None)].append(index)
        if not members_by_head:
            raise AuthorprofError("too small to train on: no author has both text and a label")
        traits_by_members = defaultdict(list)
        for (trait, _), members in members_by_head.items():
            traits_by_members[tuple(members)].append(trait)
        return [
            (HeadSpec(traits, editions=self._list_editions(members)), list(members))
            for members, traits in traits_by_members.items()
        ]

    def _list_corpora(self, indices: Iterable[int]) -> list[str]:
        names = {name for index in indices for name in self.authors[index].corpora}
        return [name for name in self._editions if name in names]

    def _list_editions(self, indices: Iterable[int]) -> list[int]:
        """Return the editions of the authors at `indices`, or else those of all corpora."""
        years = {year for name in self._list_corpora(indices) if (year := self._editions[name])}
        return sorted(years or set(filter(None, self._editions.values())))


def _truncate_path(name: str) -> str:
    """Return the end of a corpus's path, because a shared model should not name a user's home."""
    path = PurePath(name)
    is_language_directory = len(path.name) <= 3
    if path.is_absolute() and not is_language_directory:
        return path.name
    return PurePath(*path.parts[-2:]).as_posix()
