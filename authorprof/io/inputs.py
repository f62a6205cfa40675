"""The entry points for reading authors from PAN's files, tables and data frames."""

import logging
from dataclasses import replace
from os import PathLike
from pathlib import Path

from authorprof._utils.formatting import format_count, format_list
from authorprof.errors import AuthorprofError
from authorprof.io.pan.source import PanSource
from authorprof.io.source import Mapper, Source
from authorprof.io.tables import (
    DEFAULT_TABLE_OPTIONS,
    Input,
    Inputs,
    TableOptions,
    TableSource,
    find_label_columns,
    open_label_table,
    open_table,
    read_label_table,
    split_label_type,
)
from authorprof.io.tables.files import FileTable
from authorprof.io.tables.formats import list_paths
from authorprof.io.tables.predictions import check_trait_names, is_prediction_table
from authorprof.records import Corpus
from authorprof.text.languages import parse_language_code

log = logging.getLogger(__name__)


def open_source(
    inputs: Inputs,
    lang: str | None = None,
    options: TableOptions = DEFAULT_TABLE_OPTIONS,
    *,
    edition: int | None = None,
    identify_languages: bool = True,
) -> Source:
    """Open the authors in a data frame, or at one or more paths.

    Args:
        inputs: A frame; paths that form one table, where "-" is standard input; or PAN's files.
        lang: Selects the authors of one language, and is assumed for those who state none.
        options: How to read a table.
        edition: The year of PAN's files, if not the one that is detected from them.
        identify_languages: Whether to detect the language of a table's authors who have no tag.
    """
    lang = parse_language_code(lang)
    table = open_table(inputs, options, allows_text=True)
    if table is None:
        return PanSource(list_paths(inputs) or [], lang, edition)
    if isinstance(table, FileTable) and is_prediction_table(table):
        raise AuthorprofError(f"{table.name} holds predictions, not posts: are -i and -o swapped?")
    return TableSource(table, lang, identify_languages=identify_languages)


def read_corpus(
    inputs: Inputs,
    *,
    edition: int | None = None,
    lang: str | None = None,
    options: TableOptions = DEFAULT_TABLE_OPTIONS,
    labelled: Input | None = None,
    identify_languages: bool = True,
    map_function: Mapper = map,
) -> Corpus:
    """Read the authors who have a label into memory, and log the others.

    `labelled` is a second table that holds `options.labels`, and those of `options.extra` that it
    has a column for. The other arguments are those of `open_source` and `Source.read_corpus`.
    """
    label_corpus = None
    if labelled is not None:
        label_corpus, extra_columns = read_labelled_table(labelled, options)
        options = replace(
            options, labels=(), extra=[n for n in options.extra if n not in extra_columns]
        )
    source = open_source(
        inputs, lang, options, edition=edition, identify_languages=identify_languages
    )
    corpus = source.read_corpus(map_function=map_function)
    if label_corpus is not None:
        corpus = merge_labels(corpus, label_corpus)
    authors = [author for author in corpus.authors if author.labels]
    if not authors:
        raise AuthorprofError(f"{corpus.name} has no labels: {source.missing_labels_hint}")
    if unlabelled_ids := [author.id for author in corpus.authors if not author.labels]:
        count = format_count(len(unlabelled_ids), "author")
        log.warning(
            "%s: left out %s with no label: %s", corpus.name, count, format_list(unlabelled_ids)
        )
    return replace(corpus, authors=authors)


def read_labelled_table(labelled: Input, options: TableOptions) -> tuple[Corpus, list[str]]:
    """Return the authors of the table of `--labelled`, and the extra columns that it has."""
    table = open_label_table(labelled, options)
    if not options.labels:
        names = format_list(table.read_column_names(), limit=20)
        raise AuthorprofError(f"{table.name}: name its label columns with --label; it has {names}")
    check_trait_names(split_label_type(label)[0] for label in options.labels)
    extra_columns = list(find_label_columns(table, options.extra)) if options.extra else []
    table.options = replace(table.options, extra=extra_columns)
    return read_label_table(table, options.labels), extra_columns


def merge_labels(corpus: Corpus, label_corpus: Corpus) -> Corpus:
    """Give the authors of `corpus` the labels and extra columns of their rows in `label_corpus`."""
    rows_by_id = {row.id: row for row in label_corpus.authors}
    ids = {author.id for author in corpus.authors}
    labelled_ids = [row.id for row in label_corpus.authors if row.labels]
    unmatched_ids = [author_id for author_id in labelled_ids if author_id not in ids]
    if not labelled_ids:
        raise AuthorprofError(f"{label_corpus.name} has no labels: its label columns are empty")
    if len(unmatched_ids) == len(labelled_ids):
        raise AuthorprofError(
            f"{label_corpus.name} has a label for none of the authors in {corpus.name}: its ids "
            f"are {format_list(labelled_ids)}, but theirs are {format_list(sorted(ids))}"
        )
    if unmatched_ids:
        log.warning(
            "%s: left out %s with no usable posts in %s: %s",
            label_corpus.name,
            format_count(len(unmatched_ids), "labelled author"),
            corpus.name,
            format_list(unmatched_ids),
        )
    authors = [
        replace(author, labels=row.labels, extra={**author.extra, **row.extra})
        if (row := rows_by_id.get(author.id))
        else replace(author, labels={})
        for author in corpus.authors
    ]
    return replace(corpus, authors=authors, errors=[*corpus.errors, *label_corpus.errors])


def read_pan(
    path: str | PathLike[str],
    *,
    edition: int | None = None,
    lang: str | None = None,
    labelled: bool = True,
) -> Corpus:
    """Read the authors of a PAN corpus, sorted by language and id.

    Args:
        path: A directory or .zip with author files at any depth, or one author file.
        edition: The year, if not the one that is detected from the files.
        lang: Selects the authors of one language, and is assumed for files that state none.
        labelled: Whether to give the authors their labels from the truth files, if there are any.
    """
    return PanSource([Path(path)], parse_language_code(lang), edition).read_corpus(
        labelled=labelled
    )
