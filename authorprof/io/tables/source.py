"""A table of posts as a `Source`, and a table of labels as a `Corpus`."""

import logging
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from authorprof._utils.arrays import compute_offsets
from authorprof._utils.formatting import format_count, format_list
from authorprof.errors import AuthorprofError
from authorprof.io.source import Mapper, Source
from authorprof.io.tables.authors import TableAuthors
from authorprof.io.tables.formats import SUFFIXES, Input, open_secondary_table
from authorprof.io.tables.labels import split_label_type
from authorprof.io.tables.predictions import check_trait_names, has_class_columns
from authorprof.io.tables.table import (
    DEFAULT_TABLE_OPTIONS,
    Table,
    TableOptions,
    index_column_names,
)
from authorprof.labels import match_trait, normalize_column_name
from authorprof.records import Author, AuthorBatch, Corpus, log_read_errors
from authorprof.text.languages import get_equivalent_codes

log = logging.getLogger(__name__)

SHEET_ID_COLUMN, SHEET_ID_PREFIX = "sheet_id", "id:"
"""A labelling sheet repeats each id after a prefix, which a spreadsheet does not convert."""


class TableSource(Source):
    """The authors of a table with a post per row. An id is one person.

    Args:
        table: The table, with the options for reading it.
        lang: As in `Source`.
        identify_languages: Whether to detect the language of the authors who have no tag.
        only_id: The id of the only author to read.
    """

    def __init__(
        self,
        table: Table,
        lang: str | None,
        *,
        identify_languages: bool = True,
        only_id: str | None = None,
    ) -> None:
        super().__init__(table.name, lang)
        self.table = table
        self._identifies_languages = identify_languages
        self._only_id = only_id

    @property
    def missing_labels_hint(self) -> str:
        has_labels = self.table.options.labels
        return "its label columns are empty" if has_labels else "name their columns with --label"

    def select_author(self, author_id: str) -> Source:
        source = TableSource(
            self.table, self.lang, identify_languages=self._identifies_languages, only_id=author_id
        )
        source.candidate_languages = self.candidate_languages
        return source

    def read_corpus(self, *, labelled: bool = True, map_function: Mapper = map) -> Corpus:
        labels = self.table.options.labels if labelled else ()
        check_trait_names(split_label_type(label)[0] for label in labels)
        table_authors = self._read_authors(labels, is_for_training=labelled)
        if self._identifies_languages:
            self._drop_unidentified_authors(table_authors)
        label_columns = table_authors.read_labels()
        authors = [
            replace(author, labels=author_labels)
            for indices, batch in table_authors.iter_batches()
            for author, author_labels in zip(
                batch.iter_authors(), _iter_known_values(label_columns, indices), strict=True
            )
        ]
        if not authors:
            raise AuthorprofError(table_authors.errors[-1].message)
        log_read_errors(table_authors.errors)
        authors.sort(key=lambda author: (author.lang or "", author.id))
        return Corpus(self.name, authors, errors=table_authors.errors)

    def iter_batches(self) -> Iterator[AuthorBatch]:
        if errors := self._authors.errors:
            yield AuthorBatch([], [], [], compute_offsets([]), errors=errors)
        for _, batch in self._authors.iter_batches():
            yield batch

    def estimate_size(self) -> tuple[int, int]:
        return int(self._authors.is_selected.sum()), self._authors.get_character_count()

    def list_languages(self, *, exact: bool = True) -> list[str]:
        return sorted(self._authors.count_languages())

    def list_ids(self) -> list[str]:
        refused_ids = [error.author_id for error in self._authors.errors if error.author_id]
        return [*self._authors.ids[self._authors.is_selected], *refused_ids]

    @cached_property
    def _authors(self) -> TableAuthors:
        return self._read_authors((), is_for_training=False)

    def _read_authors(self, labels: Sequence[str], *, is_for_training: bool) -> TableAuthors:
        authors = TableAuthors(self.table, labels, only_id=self._only_id)
        if self.lang:
            # The model for `no` serves `nb` too, but training on `hr` must not include `sr`.
            tags = [self.lang] if is_for_training else get_equivalent_codes(self.lang)
            authors.select_language(self.lang, tags)
        if not authors.is_selected.any():
            raise self.make_no_authors_error()
        authors.drop_oversized_authors()
        if self._identifies_languages and not self.lang:
            authors.identify_languages(self.candidate_languages)
            if is_for_training:
                authors.drop_rare_languages()
        authors.log_other_language_posts()
        return authors

    def _drop_unidentified_authors(self, authors: TableAuthors) -> None:
        is_unidentified = authors.is_selected & ~authors.langs.astype(bool)
        if not (ids := authors.ids[is_unidentified].tolist()):
            return
        description = (
            f"{format_count(len(ids), 'author')} with too little text to identify a language "
            f"(use --lang): {format_list(ids)}"
        )
        authors.is_selected &= ~is_unidentified
        if not authors.is_selected.any():
            raise AuthorprofError(f"{self.name}: cannot use {description}")
        log.warning("%s: left out %s", self.name, description)


def open_label_table(table_input: Input, options: TableOptions = DEFAULT_TABLE_OPTIONS) -> Table:
    """Open the table of `--labelled`, given the `options` of the table of posts.

    Its ids are in the first that it has of `SHEET_ID_COLUMN`, `options.author_column` and `author`.
    """
    table = open_secondary_table(table_input, options)
    if table is None:
        raise AuthorprofError(f"{table_input}: --labelled must be a table ({SUFFIXES})")
    id_names = [SHEET_ID_COLUMN, options.author_column or "author", "author"]
    column_names = table.read_column_names(id_names)
    if has_class_columns(column_names):
        raise AuthorprofError(f"{table.name} holds predictions, and --labelled needs known labels")
    keys = index_column_names(column_names)
    id_name = next((name for name in id_names if normalize_column_name(name) in keys), None)
    if id_name is None:
        raise AuthorprofError(
            f"{table.name}: no column {id_names[1]!r} among {format_list(column_names, limit=20)}: "
            "the column of ids must have the name that --author-column gives, or 'author'"
        )
    table.options = replace(table.options, author_column=id_name)
    return table


def find_label_columns(table: Table, traits: Iterable[str]) -> dict[str, str]:
    """Map each of `traits` for which `table` has a column, perhaps under an alias, to its name."""
    names = table.read_column_names()
    return {trait: name for trait in traits if (name := match_trait(trait, names))}


def read_label_table(table: Table, labels: Sequence[str]) -> Corpus:
    """Read each author's `labels` and `table.options.extra`, in the order of their first rows.

    The authors have no posts, and the table needs none. If it has posts with language tags, an
    author gets the language that prediction gives them.
    """
    authors = TableAuthors(table, labels, requires_text=False)
    indices = np.arange(len(authors.ids))
    id_prefix = SHEET_ID_PREFIX if table.options.author_column == SHEET_ID_COLUMN else ""
    rows = zip(
        (author_id.removeprefix(id_prefix) for author_id in authors.ids),
        authors.langs,
        _iter_known_values(authors.read_labels(), indices),
        _iter_known_values(authors.read_extra(), indices),
        strict=True,
    )
    log_read_errors(authors.errors)
    return Corpus(
        table.name,
        [Author(id_, (), lang, labels=labels, extra=extra) for id_, lang, labels, extra in rows],
        errors=authors.errors,
    )


def _iter_known_values(
    columns: Mapping[str, NDArray[np.object_]], indices: NDArray[Any]
) -> Iterator[dict[str, Any]]:
    """Yield the values that are not None for each of the authors at `indices`, by column."""
    for _, *row in zip(indices, *(values[indices] for values in columns.values()), strict=True):
        yield {name: value for name, value in zip(columns, row, strict=True) if value is not None}
