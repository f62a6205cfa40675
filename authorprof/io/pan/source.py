"""`PanSource`: the authors of PAN directories, archives or single author files."""

import logging
import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice, pairwise
from pathlib import Path
from typing import NamedTuple, override
from unicodedata import normalize

import numpy as np

from authorprof._utils.arrays import IntArray
from authorprof._utils.formatting import format_count, format_list
from authorprof._utils.progress import track_progress
from authorprof.editions import Edition
from authorprof.errors import AuthorprofError
from authorprof.io.pan import archives
from authorprof.io.pan.authors import get_author_id, has_masks, read_author, read_header
from authorprof.io.pan.edition_detection import (
    EditionCandidates,
    infer_from_layouts,
    infer_from_masks,
    infer_from_truth,
    resolve_edition,
)
from authorprof.io.pan.layout import AuthorDirectory, detect_layouts, find_author_directories
from authorprof.io.pan.output import GENRE_COLUMN, is_run
from authorprof.io.pan.truth import find_adjacent_truth, read_truth
from authorprof.io.source import Mapper, Source
from authorprof.records import (
    Author,
    AuthorBatch,
    Corpus,
    ReadError,
    check_author_size,
    compute_batch_offsets,
)

log = logging.getLogger(__name__)

_MIN_MASKED_FRACTION = 0.25  # of the authors, as one person may have typed a mask


class _AuthorFile(NamedTuple):
    """An author file that has not been read yet."""

    path: str
    directory_lang: str | None
    lang_filter: str | None
    duplicate_of: str | None = None
    """An earlier file with the same id and language."""

    @property
    def id(self) -> str:
        return get_author_id(os.path.basename(self.path))

    def detect_language(self) -> str | None:
        """Return the author's language, as far as it is known without parsing the file."""
        return read_header(self.path).lang or self.directory_lang or self.lang_filter

    def read(self) -> Author | ReadError | None:
        """Return the author, an error, or None if `lang_filter` excludes the author."""
        try:
            author = read_author(self.path, self.directory_lang)
            if author.lang is None:
                if self.lang_filter is None:
                    raise AuthorprofError(f"{self.path}: states no language: give it with --lang")
                author = replace(author, lang=self.lang_filter)
            if self.duplicate_of:
                raise AuthorprofError(f"{self.path} and {self.duplicate_of}: same id: {author.id}")
            check_author_size(author.posts, f"{self.path}: the author")
        except AuthorprofError as error:
            lang = self.detect_language()
            return (
                ReadError(str(error), self.id, lang) if self.lang_filter in (None, lang) else None
            )
        return author if self.lang_filter in (None, author.lang) else None


@dataclass(frozen=True)
class _FileBatch:
    """A `LazyBatch` of author files."""

    files: Sequence[_AuthorFile]

    def __len__(self) -> int:
        return len(self.files)

    def read(self) -> AuthorBatch:
        results = [file.read() for file in self.files]
        authors = [result for result in results if isinstance(result, Author)]
        return replace(
            AuthorBatch.from_authors(authors),
            extra={GENRE_COLUMN: [author.genre for author in authors]},
            errors=[result for result in results if isinstance(result, ReadError)],
        )


class PanSource(Source):
    """The author files at any depth under `paths`, with the truth files beside them.

    Args:
        paths: Directories, zip archives or author files.
        lang: As in `Source`.
        edition: The year of the edition. By default, it is detected from the files.
    """

    missing_labels_hint = "no truth file lists its authors"

    def __init__(self, paths: Sequence[Path], lang: str | None, edition: int | None = None) -> None:
        self._paths, self._edition = list(dict.fromkeys(paths)), edition
        super().__init__(format_list([str(path) for path in self._paths]), lang)

    @override
    def read_corpus(self, *, labelled: bool = True, map_function: Mapper = map) -> Corpus:
        """Unlike `iter_batches`, this raises an error if any file cannot be read."""
        groups = self._read_directories(map_function)
        edition = self._resolve_edition(labelled=labelled)
        authors = []
        for directory, group in groups:
            truth_file = find_adjacent_truth(directory.path, group[0].lang) if labelled else None
            authors += self._add_labels(group, truth_file, edition) if truth_file else group
        authors.sort(key=lambda author: (author.lang, author.id))
        return Corpus(self.name, authors, edition.year)

    @override
    def iter_batches(self) -> Iterator[_FileBatch]:
        files = (file for _, file in self._iter_files())
        for file_count in np.diff(compute_batch_offsets(self._file_sizes)):
            yield _FileBatch(list(islice(files, file_count)))

    @override
    def estimate_size(self) -> tuple[int, int]:
        return len(self._file_sizes), int(self._file_sizes.sum())

    @override
    def list_languages(self, *, exact: bool = True) -> list[str]:
        return sorted(
            {lang for item in self._directories for lang in self._find_languages(item, exact=exact)}
        )

    @override
    def list_ids(self) -> Iterator[str]:
        return (get_author_id(name) for _, names in self._directories for name in names)

    @override
    def select_author(self, author_id: str) -> Source:
        paths = [
            directory / name
            for directory, names in self._directories
            for name in names
            if get_author_id(name) == author_id
        ]
        return PanSource(paths, self.lang, self._edition) if len(paths) == 1 else self

    def detect_edition(self) -> int:
        """Return `read_corpus().edition`, without reading the authors."""
        return self._resolve_edition(labelled=True).year

    def iter_edition_evidence(self) -> Iterator[EditionCandidates]:
        """Yield what the files show of their edition, for prediction.

        A truth file only distinguishes the later tasks from the default; an invalid one is ignored.
        """
        yield (by_layout := infer_from_layouts(detect_layouts(self._directories)))
        if by_layout.editions:
            return
        by_truth = EditionCandidates([], "")
        with suppress(AuthorprofError):
            by_truth = infer_from_truth(self._find_truth_files())
        if types := by_truth.edition.types:
            yield by_truth._replace(editions=[e for e in by_truth.editions if e.types == types])
        elif not by_truth.editions:
            paths = [path for directory in self._directories for path in directory.sample_paths()]
            if sum(map(has_masks, paths)) >= _MIN_MASKED_FRACTION * len(paths):
                yield infer_from_masks(self.list_languages(exact=False))

    @cached_property
    def _directories(self) -> list[AuthorDirectory]:
        """The directories that hold authors. Earlier runs among them are skipped."""
        directories = []
        for path in self._paths:
            candidates = find_author_directories(path)
            if not (with_authors := [item for item in candidates if not is_run(item.iter_paths())]):
                raise AuthorprofError(
                    f"{path} holds predictions, not authors' posts: are -i and -o swapped?"
                )
            directories += with_authors
        return directories

    @cached_property
    def _file_sizes(self) -> IntArray:
        """Shape (n_files,): the size in bytes of each file of `_iter_files`."""
        paths = (path for directory in self._directories for path in directory.iter_paths())
        return np.fromiter(map(_get_size_or_zero, paths), np.int64)

    def _find_languages(self, directory: AuthorDirectory, *, exact: bool) -> set[str]:
        default_lang = directory.lang or self.lang
        paths = directory.iter_paths() if exact else directory.sample_paths()
        languages = {read_header(path).lang or default_lang for path in paths}
        return {lang for lang in languages if lang and self.lang in (None, lang)}

    def _find_truth_files(self) -> list[Path]:
        files = (
            find_adjacent_truth(directory.path, lang)
            for directory in self._directories
            for lang in sorted(self._find_languages(directory, exact=False))
        )
        return [file for file in files if file]

    def _iter_files(self) -> Iterator[tuple[int, _AuthorFile]]:
        """Yield the index of each file's directory, and the file."""
        repeated_ids = {
            first for first, second in pairwise(sorted(self.list_ids())) if first == second
        }
        first_paths: dict[tuple[str, str | None], str] = {}
        for index, directory in enumerate(self._directories):
            directory_lang = directory.lang
            for path in directory.iter_paths():
                file = _AuthorFile(path, directory_lang, self.lang)
                if repeated_ids and file.id in repeated_ids:
                    key = file.id, file.detect_language()
                    file = file._replace(duplicate_of=first_paths.get(key))
                    first_paths.setdefault(key, path)
                yield index, file

    def _read_directories(self, map_function: Mapper) -> list[tuple[AuthorDirectory, list[Author]]]:
        """Return each directory that has authors, with them. One error names all invalid files."""
        indices, files = zip(*self._iter_files(), strict=True)
        results = map_function(_AuthorFile.read, files)
        results = track_progress(results, f"reading {self.name}", len(files))
        groups: dict[int, list[Author]] = {}
        messages = []
        for index, result in zip(indices, results, strict=True):
            if isinstance(result, ReadError):
                messages.append(result.message)
            elif result:
                groups.setdefault(index, []).append(result)
        if messages:
            raise AuthorprofError(format_list(messages, "\n"))
        if not groups:
            raise self.make_no_authors_error()
        return [(self._directories[index], authors) for index, authors in groups.items()]

    def _resolve_edition(self, *, labelled: bool) -> Edition:
        """A model stores its edition, so two tasks with the same labels are not guessed at."""
        truth_files = self._find_truth_files() if labelled and self._edition is None else []
        if not truth_files:
            return resolve_edition(self._edition, self.iter_edition_evidence()).edition
        by_layout = infer_from_layouts(detect_layouts(self._directories))
        candidates = resolve_edition(None, [by_layout, infer_from_truth(truth_files)])
        types = candidates.edition.types
        if types and len(alike := [e for e in candidates.editions if e.types == types]) > 1:
            years = candidates._replace(editions=alike).format_years()
            raise AuthorprofError(f"{self.name} may be PAN {years}: choose one with --edition")
        return candidates.edition

    def _add_labels(self, authors: list[Author], file: Path, edition: Edition) -> list[Author]:
        languages = {author.lang for author in authors}
        truth = read_truth(file, edition, languages.pop() if len(languages) == 1 else None)
        ids_by_key = {_fold_id(author_id): author_id for author_id in truth}
        truth_ids = [
            author.id if author.id in truth else ids_by_key.get(_fold_id(author.id), author.id)
            for author in authors
        ]
        unmatched_ids = sorted(truth.keys() - set(truth_ids))
        if unmatched_ids and all(map(archives.is_directory, self._paths)):
            count = format_count(len(unmatched_ids), "id")
            log.warning("%s: no author file for %s: %s", file, count, format_list(unmatched_ids))
        return [
            replace(author, labels=truth.get(truth_id, {}))
            for author, truth_id in zip(authors, truth_ids, strict=True)
        ]


def _fold_id(author_id: str) -> str:
    """File systems may change the case of a name, and macOS decomposes its accents."""
    return normalize("NFC", author_id).casefold()


def _get_size_or_zero(path: str) -> int:
    try:
        return archives.get_file_size(path)
    except OSError:  # reported when the file is read
        return 0
