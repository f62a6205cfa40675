"""Loads paths, frames and in-memory corpora as one list of clean authors per language."""

import logging
import math
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import groupby
from numbers import Real
from os import PathLike
from typing import Any, NamedTuple, cast

import numpy as np

from authorprof._utils.formatting import format_count, format_list
from authorprof.editions import EDITIONS, PERSONALITY
from authorprof.errors import AuthorprofError
from authorprof.io.inputs import merge_labels, open_source, read_labelled_table
from authorprof.io.pan.source import PanSource
from authorprof.io.source import Source
from authorprof.io.tables import DEFAULT_TABLE_OPTIONS, Input, TableOptions, is_frame
from authorprof.labels import match_trait, merge_aliases
from authorprof.methods.fitting.duplicates import merge_groups
from authorprof.records import Author, Corpus, ReadError, log_removed_content, validate_posts
from authorprof.text.languages import parse_language_code
from authorprof.text.normalization import DEFAULT_TEXT_SETTINGS, TextSettings
from authorprof.training.base_models import NO_BASE_MODELS, BaseModels
from authorprof.training.cleaning import AuthorCleaner, CleanAuthor

log = logging.getLogger(__name__)

_MAX_COMPARED_IDS = 1000

TrainingData = Corpus | Iterable[Author] | Input | Sequence[Corpus | list[Author] | Input]
"""One corpus in any form, or a list of corpora."""


class LoadedCorpora(NamedTuple):
    authors_by_lang: dict[str, list[CleanAuthor]]
    editions: dict[str, int | None]
    """The PAN edition of each corpus by name, in input order."""
    errors: list[ReadError]

    @property
    def edition(self) -> int | None:
        """The edition of the corpora, if it is the same for all."""
        editions = set(self.editions.values())
        return editions.pop() if len(editions) == 1 else None


@dataclass(kw_only=True)
class CorpusLoader:
    """Reads and cleans corpora. `train` and `cross_validate` describe most of the fields."""

    table_options: TableOptions = DEFAULT_TABLE_OPTIONS
    labelled: Input | None = None
    edition: int | None = None
    lang: str | None = None
    domain: str | None = None
    person: str | None = None
    group: str | None = None
    keep_quotes: bool | None = None
    """If None, `load_corpora` sets it to True for an edition whose task is about shared content."""
    keep_unlabelled: bool = False
    base_models: BaseModels = NO_BASE_MODELS
    jobs: int = 1

    def get_text_settings(self, lang: str | None) -> TextSettings:
        """Return the settings of the base model, whose features depend on them, or the defaults."""
        base_model = self.base_models.get_model(lang)
        settings = base_model.text_settings if base_model else DEFAULT_TEXT_SETTINGS
        if self.keep_quotes is None:
            return settings
        return settings._replace(keep_quotes=self.keep_quotes)

    def load_corpora(self, data: TrainingData) -> LoadedCorpora:
        """Load the training corpora in `data`."""
        columns = {"domain": self.domain, "person": self.person, "group": self.group}
        sources = self._open_sources(data, columns.values())
        years = filter(None, map(_detect_edition, sources))
        if self.keep_quotes is None and any(EDITIONS[year].keep_quotes for year in years):
            self.keep_quotes = True
        corpora = self._read_sources(sources)
        authors = [author for authors in corpora.authors_by_lang.values() for author in authors]
        for option, column in columns.items():
            if column and not any(column in author.extra for author in authors):
                raise AuthorprofError(
                    f"{option}={column!r} needs a table in which some authors have that column"
                )
        return corpora

    def load_test_corpora(self, data: TrainingData) -> LoadedCorpora:
        """Load `data` with the text settings that `load_corpora` has chosen."""
        return self._read_sources(self._open_sources(data, [self.person, self.group]))

    @cached_property
    def _label_table(self) -> tuple[Corpus, list[str]] | None:
        """The rows of `labelled`, and which of the further columns it has."""
        if self.labelled is None:
            return None
        columns = _list_distinct([self.domain, self.person, self.group])
        return read_labelled_table(self.labelled, replace(self.table_options, extra=columns))

    def _open_sources(
        self, data: TrainingData, columns: Iterable[str | None]
    ) -> list[Source | Corpus]:
        """Open each corpus in `data`. Tables are read with the further `columns`."""
        items: list[Any] = [data] if _is_corpus(data) else list(cast("Iterable[Any]", data))
        items = [Corpus("authors", item) if _is_author_list(item) else item for item in items]
        if not items or not all(map(_is_corpus, items)):
            items = [Corpus("authors", items)]
        options = replace(self.table_options, extra=_list_distinct(columns))
        if self._label_table:
            extra = [column for column in options.extra if column not in self._label_table[1]]
            options = replace(options, labels=(), extra=extra)
        elif options.labels and all(isinstance(item, Corpus) for item in items):
            raise AuthorprofError("labels= names columns of a table, but these are Author objects")
        elif not options.labels and any(map(is_frame, items)):
            raise AuthorprofError("name the data frame's label columns with labels=")
        return [
            replace(item, authors=self._validate_authors(item.authors))
            if isinstance(item, Corpus)
            else open_source(item, self.lang, options, edition=self.edition)
            for item in items
        ]

    def _validate_authors(self, authors: Sequence[Author]) -> list[Author]:
        """Check in-memory authors and select `lang`, as a reader does for a file."""
        if not all(isinstance(author, Author) for author in authors):
            raise TypeError("train needs labelled authors: Author(id, posts, labels={...})")
        validated = [
            replace(
                author,
                id=str(author.id),
                posts=validate_posts(author),
                lang=parse_language_code(author.lang) or self.lang,
                labels={name: label for name, label in author.labels.items() if _is_known(label)},
            )
            for author in authors
        ]
        if self.lang is None:
            return validated
        _warn_left_out(
            [each for each in validated if each.lang != self.lang], "in another language"
        )
        return [author for author in validated if author.lang == self.lang]

    def _read_sources(self, sources: Sequence[Source | Corpus]) -> LoadedCorpora:
        cleaner = AuthorCleaner(self.get_text_settings, self.jobs)
        authors: list[CleanAuthor] = []
        editions: dict[str, int | None] = {}
        errors: list[ReadError] = []
        # A row number identifies an author only within one table.
        has_row_ids = self.table_options.author_column is None and len(sources) > 1
        for position, source in enumerate(sources, 1):
            corpus = self._read_source(source, cleaner)
            name = f"{corpus.name} ({position})" if corpus.name in editions else corpus.name
            editions[name] = corpus.edition
            errors += corpus.errors
            authors += [
                replace(each, id=f"{name}:{each.id}" if has_row_ids else each.id, corpora=(name,))
                for each in cleaner.clean_authors(corpus.authors)
            ]
        log_removed_content(cleaner.removed_counts)
        if self._label_table:
            labelled = merge_labels(Corpus(", ".join(editions), authors), self._label_table[0])
            authors = cast("list[CleanAuthor]", labelled.authors)
            errors += labelled.errors
        authors = _qualify_separate_ids(_merge_spellings(authors))
        authors = self._select_usable(_merge_repeated_ids(authors))
        authors_by_lang: dict[str, list[CleanAuthor]] = defaultdict(list)
        for author in self._assign_relations(authors, editions):
            authors_by_lang[cast("str", author.lang)].append(author)
        return LoadedCorpora(dict(sorted(authors_by_lang.items())), editions, errors)

    def _read_source(self, source: Source | Corpus, cleaner: AuthorCleaner) -> Corpus:
        if isinstance(source, Corpus):
            return source
        corpus = source.read_corpus(map_function=cleaner.map_and_clean)
        if not self._label_table and not any(author.labels for author in corpus.authors):
            raise AuthorprofError(f"{corpus.name} has no labels: {source.missing_labels_hint}")
        return corpus

    def _select_usable(self, authors: list[CleanAuthor]) -> list[CleanAuthor]:
        if not authors:
            raise AuthorprofError(
                f"no authors to train on{f' in {self.lang}' if self.lang else ''}"
            )
        if not self.keep_unlabelled:
            _warn_left_out([author for author in authors if not author.labels], "with no label")
            if not (authors := [author for author in authors if author.labels]):
                raise AuthorprofError("too small to train on: no author has a label")
        if not any(author.lang for author in authors):
            raise AuthorprofError(
                f"author {authors[0].id!r} has no language: give it with --lang (in Python, lang=)"
            )
        without_lang = [author for author in authors if not author.lang]
        _warn_left_out(without_lang, "with no identifiable language (--lang supplies one)")
        return [author for author in authors if author.lang]

    def _assign_relations(
        self, authors: Sequence[CleanAuthor], editions: Mapping[str, int | None]
    ) -> Iterable[CleanAuthor]:
        """Yield `authors` with their `domain`, `person_key` and `group_key`."""
        domain_by_corpus = _find_corpus_domains(authors)
        # PAN 2015 contains most people twice, and only their personality scores reveal it.
        personality_corpora = {
            name
            for name, year in editions.items()
            if year and set(PERSONALITY) <= set(EDITIONS[year].columns)
        }
        for author in authors:
            person_key: Any = author.extra.get(self.person or "")
            if (
                author.corpora[0] in personality_corpora
                and set(PERSONALITY) <= author.labels.keys()
            ):
                person_key = tuple(sorted(author.labels.items()))
            yield replace(
                author,
                domain=author.extra.get(self.domain or "", domain_by_corpus[author.corpora[0]]),
                person_key=person_key,
                group_key=author.extra.get(self.group or ""),
            )


def _is_corpus(item: object) -> bool:
    return isinstance(item, Corpus | str | PathLike) or is_frame(item)


def _is_author_list(item: object) -> bool:
    return isinstance(item, list) and any(isinstance(each, Author) for each in item)


def _is_known(label: object) -> bool:
    return label is not None and not (isinstance(label, Real) and math.isnan(label))


def _detect_edition(source: Source | Corpus) -> int | None:
    if isinstance(source, PanSource):
        return source.detect_edition()
    return source.edition if isinstance(source, Corpus) else None


def _list_distinct(columns: Iterable[str | None]) -> list[str]:
    return list(dict.fromkeys(filter(None, columns)))


def _warn_left_out(authors: Sequence[Author], reason: str) -> None:
    if authors:
        ids = format_list([author.id for author in authors])
        log.warning("Left out %s %s: %s", format_count(len(authors), "author"), reason, ids)


def _merge_spellings(authors: list[CleanAuthor]) -> list[CleanAuthor]:
    """Give each trait the name that it has in the first corpus, and each class one spelling."""
    corpus_by_trait: dict[str, str] = {}
    trait_names: dict[tuple[str, str], str] = {}  # by corpus and original name
    class_counts: dict[str, Counter[str]] = defaultdict(Counter)
    for author in authors:
        for name, label in author.labels.items():
            if (key := (author.corpora[0], name)) not in trait_names:
                earlier_names = [trait for trait, c in corpus_by_trait.items() if c != key[0]]
                alias = match_trait(name, earlier_names)
                trait_names[key] = name if alias is None or alias in author.labels else alias
                corpus_by_trait.setdefault(trait_names[key], key[0])
            if isinstance(label, str):
                class_counts[trait_names[key]][label] += 1
    spellings: dict[str, Mapping[Any, str]] = defaultdict(dict)
    spellings |= {trait: merge_aliases(trait, counts) for trait, counts in class_counts.items()}

    def rename_labels(author: CleanAuthor) -> CleanAuthor:
        renamed = ((trait_names[author.corpora[0], n], label) for n, label in author.labels.items())
        labels = {trait: spellings[trait].get(label, label) for trait, label in renamed}
        return author if labels == author.labels else replace(author, labels=labels)

    return list(map(rename_labels, authors))


def has_separate_ids(first: Sequence[Author], second: Sequence[Author]) -> bool:
    """Return whether equal ids in two corpora are different people, as when both number authors.

    That is so if, for every trait, the labels of equal ids differ at least half as much as those
    of different ids. A few conflicts among many agreements are errors in the labels instead.
    """
    labels_by_id = {(author.lang, author.id): author.labels for author in first}
    pairs_by_trait = defaultdict(list)
    for author in second:
        for trait, label in labels_by_id.get((author.lang, author.id), {}).items():
            if isinstance(author.labels.get(trait), type(label)):
                pairs_by_trait[trait].append((label, author.labels[trait]))
    for pairs in pairs_by_trait.values():
        left, right = np.array(pairs[:_MAX_COMPARED_IDS]).T
        distances = left[:, None] != right if left.dtype.kind == "U" else abs(left[:, None] - right)
        equal_ids = distances.diagonal()
        if np.count_nonzero(equal_ids) < 2 or equal_ids.mean() < distances.mean() / 2:
            return False
    return bool(pairs_by_trait)


def _qualify_separate_ids(authors: Sequence[CleanAuthor]) -> list[CleanAuthor]:
    """Prefix the ids of a corpus with its name if they denote other people in an earlier corpus."""
    qualified: list[CleanAuthor] = []
    for (name,), group in groupby(authors, key=lambda author: author.corpora):
        members = list(group)
        if has_separate_ids(qualified, members):
            log.warning("%s uses the ids of an earlier corpus for different people", name)
            members = [replace(author, id=f"{name}:{author.id}") for author in members]
        qualified += members
    return qualified


def _merge_repeated_ids(authors: Sequence[CleanAuthor]) -> list[CleanAuthor]:
    """Merge the authors with equal ids and languages, as for an author who spans several files."""
    lang_by_id = {author.id: author.lang for author in authors if author.lang}
    merged: dict[tuple[str | None, str], CleanAuthor] = {}
    repeated_ids: list[str] = []
    conflicting_ids: list[str] = []
    for author in authors:
        key = (author.lang or lang_by_id.get(author.id), author.id)
        if earlier := merged.get(key):
            ids = repeated_ids if _is_same_person(earlier, author) else conflicting_ids
            ids.append(f"{author.id} ({author.corpora[0]})")
            author = _merge_authors(earlier, author)
        merged[key] = author
    if conflicting_ids:
        raise AuthorprofError(
            "ids that occur twice, with different labels or with no label or post in common: "
            f"{format_list(conflicting_ids)}. If these are different people, give them "
            "different ids"
        )
    if repeated_ids:
        count = format_count(len(repeated_ids), "repeated id")
        log.warning("Merged the posts and labels of %s: %s", count, format_list(repeated_ids))
    return list(merged.values())


def _is_same_person(first: CleanAuthor, second: CleanAuthor) -> bool:
    """Return whether two authors with one id are consistent with being one person."""
    if shared_traits := first.labels.keys() & second.labels.keys():
        return all(first.labels[trait] == second.labels[trait] for trait in shared_traits)
    if not first.labels or not second.labels:
        return True
    return not set(first.utf8.splitlines()).isdisjoint(second.utf8.splitlines())


def _merge_authors(first: CleanAuthor, second: CleanAuthor) -> CleanAuthor:
    posts = dict.fromkeys((first.utf8 + second.utf8).splitlines(keepends=True))
    return replace(
        first,
        lang=first.lang or second.lang,
        labels={**first.labels, **second.labels},
        extra={**second.extra, **first.extra},
        utf8=b"".join(posts),
        post_count=max(first.post_count, len(posts)),
        corpora=tuple(dict.fromkeys(first.corpora + second.corpora)),
    )


def _find_corpus_domains(authors: Sequence[CleanAuthor]) -> dict[str, str]:
    """Map each corpus to its domain. Corpora that share an author take the name of the first."""
    combinations = dict.fromkeys(author.corpora for author in authors)
    names = [name for combination in combinations for name in combination]
    combination_ids = np.arange(len(combinations)).repeat(list(map(len, combinations)))
    first_names: dict[int, str] = {}
    return {
        name: first_names.setdefault(domain_id, name)
        for name, domain_id in zip(
            names, merge_groups(combination_ids, names).tolist(), strict=True
        )
    }
