"""Grouping of a table's rows by author: each author's language, labels and posts."""

import logging
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from authorprof._utils.arrays import BoolArray, IntArray, compute_offsets, select_rows
from authorprof._utils.formatting import format_count, format_list
from authorprof.errors import AuthorprofError
from authorprof.io.tables.cells import DictionaryEncoder
from authorprof.io.tables.labels import CATEGORY, parse_labels, split_label_type
from authorprof.io.tables.rows import Rows, read_rows
from authorprof.io.tables.table import Table
from authorprof.records import (
    MAX_AUTHOR_BYTES,
    AuthorBatch,
    Label,
    ReadError,
    compute_batch_offsets,
    make_size_error,
)
from authorprof.text.language_identification import identify_author_languages

log = logging.getLogger(__name__)

_MIN_LANGUAGE_AUTHOR_COUNT = 5
_MIN_LANGUAGE_RATIO = 0.1
_MAX_BYTES_PER_CHARACTER = 4
_MAX_BATCH_SCALE = 4

type _ObjectArray = NDArray[np.object_]


class _PostGroups(NamedTuple):
    """The rows that hold the posts of each author, or of each part of an author."""

    row_indices: IntArray
    """Shape (n_posts,), sorted by group and then by row."""
    offsets: IntArray
    """Shape (n_groups + 1,): group `i` has `row_indices[offsets[i]:offsets[i + 1]]`."""
    character_counts: IntArray
    """Shape (n_groups,)."""

    @classmethod
    def from_rows(
        cls, rows: Rows, row_indices: IntArray, group_indices: IntArray, group_count: int
    ) -> _PostGroups:
        """Group those of `row_indices` that hold a post. `group_indices` has the same shape."""
        lengths = rows.post_lengths[row_indices]
        character_counts = np.bincount(group_indices, lengths, group_count).astype(np.int64)
        row_indices, group_indices = row_indices[lengths > 0], group_indices[lengths > 0]
        offsets = compute_offsets(np.bincount(group_indices, minlength=group_count))
        return cls(row_indices[np.argsort(group_indices, kind="stable")], offsets, character_counts)

    def iter_batches(
        self, rows: Rows, group_indices: IntArray, scale: int = 1
    ) -> Iterator[tuple[IntArray, list[str], IntArray]]:
        """Yield `group_indices` in batches, each with its flat posts and their offsets."""
        batch_offsets = compute_batch_offsets(self.character_counts[group_indices], scale)
        for indices in filter(len, np.split(group_indices, batch_offsets[1:-1])):
            positions, offsets = select_rows(self.offsets, indices)
            yield indices, rows.posts.take(self.row_indices[positions]), offsets


class TableAuthors:
    """The authors of a table, as arrays in the order of their first rows.

    The constructor reads the whole table; its arguments are those of `read_rows`. The other
    methods consider only the authors that are still selected.

    Attributes:
        ids: Shape (n_authors,).
        langs: Shape (n_authors,). The most frequent language tag of each author, or None.
        is_selected: Shape (n_authors,). At first all authors are selected.
        errors: The rows, files and authors that were skipped.
    """

    def __init__(
        self,
        table: Table,
        labels: Sequence[str] = (),
        *,
        requires_text: bool = True,
        only_id: str | None = None,
    ) -> None:
        self._name, self._options = table.name, table.options
        self._label_types = dict(map(split_label_type, labels))
        names = [*self._label_types, *table.options.extra, *filter(None, [table.options.split_by])]
        self._rows = read_rows(table, names, requires_text=requires_text, only_id=only_id)
        self._language_codes = _choose_languages(self._rows)
        self.ids: _ObjectArray = np.array(self._rows.ids, object)
        languages = np.array([None, *self._rows.languages.values[1:]], object)
        self.langs: _ObjectArray = languages[self._language_codes]
        self.is_selected: BoolArray = np.ones(len(self.ids), bool)
        self.errors = table.errors

    def count_languages(self, is_counted: BoolArray | bool = True) -> Counter[str]:
        """Count the selected authors by language, of those for whom `is_counted` is true."""
        return Counter(filter(None, self.langs[self.is_selected & is_counted].tolist()))

    def get_character_count(self) -> int:
        return int(self._author_posts.character_counts[self.is_selected].sum())

    def select_language(self, lang: str, accepted_tags: Collection[str]) -> None:
        """Assume `lang` for the authors with no tag, and leave out those with no accepted tag."""
        is_untagged = self._language_codes == 0
        is_other = ~is_untagged & ~self._find_authors(accepted_tags)
        if other_counts := self.count_languages(is_other):
            post_lengths = self._rows.post_lengths[is_other[self._rows.author_indices]]
            log.warning(
                "%s: --lang %s left out %s with %s (%s)",
                self._name,
                lang,
                format_count(other_counts.total(), "author"),
                format_count(int(np.count_nonzero(post_lengths)), "post"),
                _format_language_counts(other_counts),
            )
        self.is_selected &= ~is_other
        self.langs[is_untagged] = lang

    def drop_oversized_authors(self) -> None:
        """Leave out the authors with more than `MAX_AUTHOR_BYTES` of text, with an error each."""
        sizes = self._author_posts.character_counts * self.is_selected
        may_exceed = sizes * _MAX_BYTES_PER_CHARACTER > MAX_AUTHOR_BYTES
        for index in np.flatnonzero(may_exceed & (sizes <= MAX_AUTHOR_BYTES)):
            [(_, posts, _)] = self._author_posts.iter_batches(self._rows, np.array([index]))
            sizes[index] = sum(len(post.encode(errors="surrogatepass")) for post in posts)
        for index in np.flatnonzero(sizes > MAX_AUTHOR_BYTES):
            message = f"{self._name}: {make_size_error(self.ids[index])}"
            self.errors.append(ReadError(message, self.ids[index], self.langs[index]))
            self.is_selected[index] = False

    def identify_languages(self, candidates: Collection[str]) -> None:
        """Give a language to the authors who have none. One of `candidates` wins in case of doubt.

        A single candidate is assumed without detection, since its model checks the language.
        """
        has_no_language = self.is_selected & ~self.langs.astype(bool)
        if len(candidates) == 1:
            self.langs[has_no_language] = next(iter(candidates))
            return
        self._detect_languages(has_no_language, candidates)
        if counts := self.count_languages(has_no_language):
            author_count = format_count(counts.total(), "author")
            log.info(
                "Detected the language of %s (%s)", author_count, _format_language_counts(counts)
            )

    def drop_rare_languages(self) -> None:
        """Leave out the authors in languages that are too rare in the table to train a model.

        A detected language needs more authors than a tagged one, since the number of detection
        errors grows with the table. Such authors are first offered the frequent languages.
        """
        frequent_languages = _find_frequent_languages(self.count_languages(), is_tagged=False)
        is_detected = (self._language_codes == 0) & self._find_authors(self.count_languages())
        is_doubtful = is_detected & ~self._find_authors(frequent_languages)
        self._detect_languages(is_doubtful, frequent_languages)
        is_rare = is_doubtful & ~self._find_authors(frequent_languages)
        counts = self.count_languages()
        rare_languages = counts.keys() - _find_frequent_languages(counts, is_tagged=True)
        is_rare |= self._find_authors(rare_languages)
        if is_rare.any():
            pairs = zip(self.ids[is_rare], self.langs[is_rare], strict=True)
            log.warning(
                "%s: left out %s in a language that is rare in this table: %s",
                self._name,
                format_count(int(is_rare.sum()), "author"),
                format_list([f"{author_id} ({lang})" for author_id, lang in pairs]),
            )
        self.is_selected &= ~is_rare

    def log_other_language_posts(self) -> None:
        """Count the posts that are left out because their tag is not their author's language."""
        rows = self._rows
        is_left_out = (
            ~self._is_used_row & (rows.post_lengths > 0) & self.is_selected[rows.author_indices]
        )
        if is_left_out.any():
            languages = np.array(rows.languages.values, object)[rows.languages.codes[is_left_out]]
            log.warning(
                "%s: left out %s by %s, tagged with another language than their most frequent (%s)",
                self._name,
                format_count(len(languages), "post"),
                format_count(len(np.unique(rows.author_indices[is_left_out])), "author"),
                _format_language_counts(Counter(languages.tolist())),
            )

    def read_labels(self) -> dict[str, _ObjectArray]:
        """Return each label column with shape (n_authors,), and None for an unknown label."""
        return {
            name: self._read_author_values(name, label_type, "labels")
            for name, label_type in self._label_types.items()
        }

    def read_extra(self) -> dict[str, _ObjectArray]:
        """Return each of the columns `options.extra` in the same form."""
        return {
            name: self._read_author_values(name, CATEGORY, "groups (an author has only one)")
            for name in self._options.extra
        }

    def iter_batches(self) -> Iterator[tuple[IntArray, AuthorBatch]]:
        """Yield the selected authors with their posts, and the indices of those authors.

        With `options.split_by`, an author occurs once for each of their values in that column.
        """
        extra = self.read_extra()
        groups = self._author_posts
        author_indices: IntArray = np.arange(len(self.ids))
        if split_column := self._options.split_by:
            groups, author_indices, group_values = self._split_authors(split_column)
        selected_groups = np.flatnonzero(self.is_selected[author_indices])
        # Each language in a batch is processed separately, at a fixed cost of several milliseconds.
        scale = min(len(self.count_languages()) or 1, _MAX_BATCH_SCALE)
        batches = groups.iter_batches(self._rows, selected_groups, scale)
        for group_indices, posts, offsets in batches:
            indices = author_indices[group_indices]
            batch_extra = {name: values[indices].tolist() for name, values in extra.items()}
            if split_column:
                batch_extra[split_column] = group_values[group_indices].tolist()
            ids, langs = self.ids[indices].tolist(), self.langs[indices].tolist()
            yield indices, AuthorBatch(ids, langs, posts, offsets, batch_extra)

    @cached_property
    def _is_used_row(self) -> BoolArray:
        """Whether each row is tagged with its author's language, or with none."""
        codes = self._rows.languages.codes
        author_codes = self._language_codes[self._rows.author_indices]
        return np.logical_or(codes == 0, codes == author_codes)

    @cached_property
    def _author_posts(self) -> _PostGroups:
        row_indices = np.flatnonzero(self._is_used_row)
        author_indices = self._rows.author_indices[row_indices]
        return _PostGroups.from_rows(self._rows, row_indices, author_indices, len(self.ids))

    def _split_authors(self, name: str) -> tuple[_PostGroups, IntArray, _ObjectArray]:
        """Group the posts by author and value of the column `name`.

        Returns:
            The groups, sorted by author and then by first row, and each group's author and value.
        """
        row_indices = np.flatnonzero(self._is_used_row)
        value_codes, values = self._parse_column(name, CATEGORY)
        author_indices = self._rows.author_indices[row_indices]
        value_codes = value_codes[row_indices]
        keys = author_indices.astype(np.int64) * len(values) + value_codes
        _, first_rows, key_indices = np.unique(keys, return_index=True, return_inverse=True)
        key_order = np.lexsort((first_rows, author_indices[first_rows]))
        group_indices, first_rows = np.argsort(key_order)[key_indices], first_rows[key_order]
        groups = _PostGroups.from_rows(self._rows, row_indices, group_indices, len(first_rows))
        return groups, author_indices[first_rows], values[value_codes[first_rows]]

    def _find_authors(self, languages: Collection[str]) -> BoolArray:
        """Mark the selected authors whose language is one of `languages`."""
        is_member = np.fromiter(map(languages.__contains__, self.langs), bool, len(self.langs))
        return self.is_selected & is_member

    def _detect_languages(self, is_detected: BoolArray, candidates: Collection[str]) -> None:
        batches = self._author_posts.iter_batches(self._rows, np.flatnonzero(is_detected))
        for indices, posts, offsets in batches:
            self.langs[indices] = identify_author_languages(posts, offsets, candidates)

    def _parse_column(self, name: str, label_type: str | None) -> tuple[IntArray, _ObjectArray]:
        """Return a code for each row's label in the column `name`, and the labels. Code 0 is None.

        The rows of authors who are not selected get code 0.
        """
        codes, cells = self._rows.cells[name]
        codes = codes * self.is_selected[self._rows.author_indices]
        pairs = np.unique(self._rows.author_indices.astype(np.int64) * len(cells) + codes)
        used_codes, author_counts = np.unique(pairs % len(cells), return_counts=True)
        used_cells = [cells[code] for code in used_codes.tolist()]
        cell_counts = dict(zip(used_cells, author_counts.tolist(), strict=True))
        labels_by_cell = parse_labels(self._name, name, label_type, cell_counts)
        encoder = DictionaryEncoder[Label | None]([None])
        label_codes = encoder.encode(list(map(labels_by_cell.get, cells)))
        return label_codes[codes], np.array(encoder.list_values(), object)

    def _read_author_values(self, name: str, label_type: str | None, noun: str) -> _ObjectArray:
        """Return each author's one value in the column `name`, and refuse rows that disagree."""
        codes, labels = self._parse_column(name, label_type)
        author_indices = self._rows.author_indices
        author_codes, is_conflict = _merge_codes(codes, author_indices, len(self.ids))
        if is_conflict.any():
            conflicts = {}
            for index, code in zip(author_indices[is_conflict], codes[is_conflict], strict=True):
                values = sorted(map(str, labels[[code, author_codes[index]]]))
                conflicts[index] = f"{self.ids[index]} ({name}: {' and '.join(values)})"
            raise AuthorprofError(
                f"{self._name}: authors with conflicting {noun}: {format_list(conflicts.values())}"
            )
        return labels[author_codes]


def _merge_codes(
    codes: IntArray, author_indices: IntArray, author_count: int
) -> tuple[IntArray, BoolArray]:
    """Return each author's highest code, and whether each row has another non-zero code."""
    author_codes = np.zeros(author_count, codes.dtype)
    np.maximum.at(author_codes, author_indices, codes)
    return author_codes, (codes != 0) & (codes != author_codes[author_indices])


def _choose_languages(rows: Rows) -> IntArray:
    """Return the code of each author's most frequent language tag, or 0 if they have no tag.

    Languages are compared by the number of posts that are not reposts, then by posts, by
    characters and by rows.
    """
    codes, language_count = rows.languages.codes, len(rows.languages.values)
    author_codes, is_conflict = _merge_codes(codes, rows.author_indices, len(rows.ids))
    is_multilingual = np.zeros(len(rows.ids), bool)
    is_multilingual[rows.author_indices[is_conflict]] = True
    is_vote = is_multilingual[rows.author_indices] & (codes != 0)

    keys = rows.author_indices[is_vote].astype(np.int64) * language_count + codes[is_vote]
    pairs, pair_indices = np.unique(keys, return_inverse=True)
    pair_authors, pair_codes = np.divmod(pairs, language_count)
    lengths = rows.post_lengths[is_vote]
    weights = [None, lengths, lengths > 0, (lengths > 0) & ~rows.is_repost[is_vote]]
    worst_first = np.lexsort([np.bincount(pair_indices, weight) for weight in weights])
    # Of several assignments to one author, the last remains.
    author_codes[pair_authors[worst_first]] = pair_codes[worst_first]
    return author_codes


def _find_frequent_languages(author_counts: Counter[str], *, is_tagged: bool) -> set[str]:
    """Return the languages that reach one threshold if `is_tagged`, or else both."""
    max_count = max(author_counts.values(), default=0)
    thresholds = _MIN_LANGUAGE_AUTHOR_COUNT, _MIN_LANGUAGE_RATIO * max_count
    min_count = min(max_count, min(thresholds) if is_tagged else max(thresholds))
    return {lang for lang, count in author_counts.items() if count >= min_count}


def _format_language_counts(counts: Counter[str]) -> str:
    return format_list([f"{lang}: {count}" for lang, count in counts.most_common()])
