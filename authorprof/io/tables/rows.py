"""One pass over a table, which encodes its cells as integer arrays and spools its posts."""

import logging
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import chain, compress, filterfalse, repeat
from typing import Any, BinaryIO, NamedTuple

import numpy as np

from authorprof._utils.arrays import BoolArray, IntArray, compute_offsets
from authorprof._utils.formatting import format_count, format_list
from authorprof.errors import AuthorprofError
from authorprof.io.tables.cells import (
    DictionaryEncoder,
    MissingValues,
    check_ids_not_rounded,
    format_cell_counts,
    parse_author_ids,
    parse_language_tags,
)
from authorprof.io.tables.files import open_temporary_file, wrap_temporary_file_errors
from authorprof.io.tables.markers import RowMarkers, find_non_person_ids
from authorprof.io.tables.table import (
    DEFAULT_TABLE_OPTIONS,
    Column,
    ColumnType,
    MissingColumnError,
    RowBlock,
    Table,
)
from authorprof.labels import match_trait
from authorprof.records import MAX_AUTHOR_BYTES, log_removed_content
from authorprof.text.quotations import REPOST_MARK

MAX_MEMORY_CHARACTERS = 2**26
"""The size of the posts that are held in memory. A larger table is moved to a temporary file."""

_OVERHEAD_PER_POST = 60  # the size of an empty string and a pointer to it
_MIN_TRACKED_CHARACTERS = 10_000


class PostSpool:
    """Posts by row index, in memory while they are few, and otherwise in an unnamed file.

    The file is a sequence of runs. Each run is sorted by group, so the posts of consecutive
    authors take one read per run. A group is an author's posts with one language tag.
    """

    def __init__(self, table_name: str) -> None:
        self._table_name = table_name
        self._posts: list[str] = []
        self._group_keys: list[IntArray] = []
        self._memory_size = 0
        self._large_group_sizes: Counter[int] = Counter()
        # The byte range of each spilled post, as an array of shape (n_posts, 2) for each run.
        self._byte_ranges: list[IntArray] = []

    def append(self, posts: list[str], group_keys: IntArray, character_count: int) -> None:
        """Store the next `posts`. `group_keys` has shape (n_posts,), and orders the authors."""
        self._posts += posts
        self._group_keys.append(group_keys)
        self._memory_size += character_count + _OVERHEAD_PER_POST * len(posts)
        if self._memory_size > MAX_MEMORY_CHARACTERS:
            self._spill()

    def finish(self) -> None:
        """End the appending, so that all posts are in memory or all are in the file."""
        if self._byte_ranges:
            if self._posts:
                self._spill()
            self._byte_ranges = [np.concatenate(self._byte_ranges)]
        self._group_keys = []

    def take(self, row_indices: IntArray) -> list[str]:
        """Return the posts at `row_indices`. Those of an oversized author may be empty."""
        if not self._byte_ranges or not len(row_indices):
            return list(map(self._posts.__getitem__, row_indices.tolist()))
        byte_ranges = self._byte_ranges[0][row_indices]
        file_order = np.argsort(byte_ranges[:, 0])
        starts, ends = byte_ranges[file_order].T
        is_gap = starts[1:] != ends[:-1]
        read_starts, read_ends = starts[np.r_[True, is_gap]], ends[np.r_[is_gap, True]]
        content = b"".join(
            map(self._read_range, read_starts.tolist(), read_ends.tolist(), strict=True)
        )
        offsets = compute_offsets(ends - starts)
        byte_ranges[file_order] = np.column_stack([offsets[:-1], offsets[1:]])
        return [
            content[start:end].decode("utf-8", "surrogatepass")
            for start, end in zip(*byte_ranges.T.tolist(), strict=True)
        ]

    @cached_property
    def _file(self) -> BinaryIO:
        return open_temporary_file(self)

    def _read_range(self, start: int, end: int) -> bytes:
        self._file.seek(start)
        return self._file.read(end - start)

    def _spill(self) -> None:
        """Move the posts in memory to the end of the file, as one run."""
        group_keys = np.concatenate(self._group_keys)
        for index in np.flatnonzero(self._find_oversized_posts(group_keys)).tolist():
            self._posts[index] = ""
        order = np.argsort(group_keys, kind="stable")
        encoded = [self._posts[index].encode("utf-8", "surrogatepass") for index in order.tolist()]
        with wrap_temporary_file_errors(self._table_name):
            offsets = self._file.tell() + compute_offsets(list(map(len, encoded)))
            self._file.writelines(encoded)
            self._file.flush()
        byte_ranges = np.empty((len(order), 2), np.int64)
        byte_ranges[order] = np.column_stack([offsets[:-1], offsets[1:]])
        self._byte_ranges.append(byte_ranges)
        self._posts, self._group_keys, self._memory_size = [], [], 0

    def _find_oversized_posts(self, group_keys: IntArray) -> BoolArray:
        """Mark the posts of groups over an author's limit, which must not fill the disk.

        They are never read: their author is refused, or their tag is not the author's language.
        """
        keys, group_indices = np.unique(group_keys, return_inverse=True)
        sizes = np.bincount(group_indices, list(map(len, self._posts))).astype(np.int64)
        is_large = sizes >= _MIN_TRACKED_CHARACTERS
        large_sizes = dict(zip(keys[is_large].tolist(), sizes[is_large].tolist(), strict=True))
        self._large_group_sizes.update(large_sizes)
        oversized = [key for key in large_sizes if self._large_group_sizes[key] > MAX_AUTHOR_BYTES]
        return np.isin(group_keys, oversized)


log = logging.getLogger(__name__)

_REPOST_PREFIXES = (REPOST_MARK, "RT @")
_MAX_LOGGED_CELL_LENGTH = 30
_MAX_PADDED_LENGTH = 2**16  # a longer post is not copied to compare it with the missing values


class EncodedColumn(NamedTuple):
    """A dictionary-encoded column: row `i` holds `values[codes[i]]`. `values[0]` is "", missing."""

    codes: IntArray
    values: list[str]


class Rows(NamedTuple):
    """A table with one post per row. Every array has shape (n_rows,).

    A row whose post is missing stays, since it can give its author a label or a language.
    """

    ids: list[str]
    """The distinct author ids, in the order of their first rows."""
    author_indices: IntArray
    """Each row's index into `ids`."""
    post_lengths: IntArray
    """The number of characters in each row's post, or 0 if it is missing."""
    is_repost: BoolArray
    languages: EncodedColumn
    """The language that each row is tagged with. The values are sorted."""
    cells: dict[str, EncodedColumn]
    """The label and group columns, by their requested names."""
    posts: PostSpool


def read_rows(
    table: Table, value_names: Sequence[str], *, requires_text: bool, only_id: str | None = None
) -> Rows:
    """Read `table`, leave out the rows that belong to no person, and log what was left out.

    Args:
        table: The table, whose options name the columns of ids, posts and languages.
        value_names: The label and group columns. An absent one may be present under an alias.
        requires_text: Whether the table must have posts. Otherwise they are measured, not kept.
        only_id: The id of the only author whose rows are kept.
    """
    column_names = {name: name for name in value_names}
    try:
        return _RowReader(table, column_names, requires_text, only_id).read()
    except MissingColumnError as error:
        aliases = {name: match_trait(name, error.header) or name for name in value_names}
        if aliases == column_names:
            raise
    return _RowReader(table, aliases, requires_text, only_id).read()


class _RowReader:
    """The state of one call of `read_rows`."""

    def __init__(
        self, table: Table, column_names: dict[str, str], requires_text: bool, only_id: str | None
    ) -> None:
        self._table, self._options = table, table.options
        self._column_names = column_names
        self._requires_text = requires_text
        self._only_id = only_id
        self._missing = MissingValues(table)
        self._markers = RowMarkers(table.options)
        self._posts = PostSpool(table.name)
        self._id_encoder = DictionaryEncoder[str]()
        self._cell_encoders = [DictionaryEncoder([""]) for _ in range(1 + len(column_names))]
        """For the language tags, then for each of `column_names`."""
        self._block_arrays: list[list[Any]] = []
        self._row_count = 0
        self._survey_header_count = 0
        self._non_person_counts: Counter[str] = Counter()
        self._example_ids: list[str] = []

    def read(self) -> Rows:
        options = self._options
        has_default_lang = options.lang_column == DEFAULT_TABLE_OPTIONS.lang_column
        columns = [
            Column(options.text_column, ColumnType.POSTS, self._requires_text),
            Column(options.lang_column, ColumnType.TAGS, is_required=not has_default_lang),
            *map(Column, self._column_names.values()),
            *self._markers.columns,
        ]
        if options.author_column is not None:
            columns.insert(0, Column(options.author_column, ColumnType.ID))
        for block in self._table.iter_blocks(columns):
            self._add_block(block)
        return self._build_rows()

    def _add_block(self, block: RowBlock) -> None:
        marker_count = len(self._markers.columns)
        first_cells = next(filter(None, block.columns), [""] * len(block.row_numbers))
        is_header = self._markers.find_survey_headers(block.columns[-marker_count:], first_cells)
        self._survey_header_count += int(is_header.sum())
        block = block.drop_rows(np.flatnonzero(is_header).tolist())

        row_count = len(block.row_numbers)
        columns = [cells or [""] * row_count for cells in block.columns[:-marker_count]]
        if self._options.author_column is None:
            ids = list(map(str, range(self._row_count + 1, self._row_count + 1 + row_count)))
            self._row_count += row_count
            excluded_ids = set()
        else:
            ids = parse_author_ids(columns.pop(0), block.format_location)
            excluded_ids = self._exclude_ids(ids, columns)
        if self._only_id is not None:
            if not self._example_ids:
                self._example_ids = [id_ for id_ in dict.fromkeys(ids) if id_ not in excluded_ids]
            excluded_ids |= set(ids) - {self._only_id}
        is_flagged = self._markers.find_reposts(block.columns[-marker_count:], row_count)
        if excluded_ids:
            is_kept = [author_id not in excluded_ids for author_id in ids]
            ids, *columns = (list(compress(cells, is_kept)) for cells in (ids, *columns))
            is_flagged = is_flagged[np.array(is_kept)]
        self._encode_rows(ids, columns[0], columns[1:], is_flagged)

    def _exclude_ids(self, ids: list[str], columns: Sequence[list[Any]]) -> set[str]:
        """Return the `ids` that are missing or not one person, and count their rows."""
        new_ids = set(filterfalse(self._id_encoder.codes.__contains__, ids))
        if missing_ids := new_ids & self._missing.cells:
            rows = compress(zip(ids, *columns, strict=True), map(missing_ids.__contains__, ids))
            row_counts = Counter(row[0] for row in rows if "".join(map(str, row)).strip())
            self._missing.record(self._options.author_column or "", "left out {}", row_counts)
        if non_person_ids := find_non_person_ids(new_ids) - self._missing.exempt_cells:
            self._non_person_counts.update(filter(non_person_ids.__contains__, ids))
        return missing_ids | non_person_ids

    def _encode_rows(
        self, ids: list[str], posts: list[Any], columns: Sequence[list[str]], is_flagged: BoolArray
    ) -> None:
        """Append rows to the arrays and the spool. A list of posts gives a row for each."""
        author_indices = self._id_encoder.encode(ids)
        codes = list(map(DictionaryEncoder.encode, self._cell_encoders, columns, strict=True))
        if list in set(map(type, posts)):
            post_lists = [(cell or [""]) if isinstance(cell, list) else [cell] for cell in posts]
            posts, post_counts = list(chain.from_iterable(post_lists)), list(map(len, post_lists))
            author_indices = author_indices.repeat(post_counts)
            is_flagged = is_flagged.repeat(post_counts)
            codes = [column_codes.repeat(post_counts) for column_codes in codes]
        posts = self._clear_missing_posts(posts, is_flagged)
        post_lengths = np.fromiter(map(len, posts), np.int32, len(posts))
        is_repost = np.fromiter(
            map(str.startswith, posts, repeat(_REPOST_PREFIXES)), bool, len(posts)
        )
        self._block_arrays.append([author_indices, post_lengths, is_repost, *codes])
        if self._requires_text:
            group_keys = author_indices.astype(np.int64) << 32 | codes[0]
            self._posts.append(posts, group_keys, int(post_lengths.sum()))

    def _clear_missing_posts(self, posts: list[str], is_flagged: BoolArray) -> list[str]:
        """Return `posts` with "" for the missing ones, and with the mark on the flagged reposts."""
        posts, row_counts = posts.copy(), Counter[str]()
        for index, post in enumerate(posts):
            cell = post.strip() if len(post) < _MAX_PADDED_LENGTH or post.isspace() else post
            if cell in self._missing.post_cells:
                posts[index] = ""
                row_counts[cell] += self._requires_text and not is_flagged[index]
        self._missing.record(self._options.text_column, "no post in {}", +row_counts)
        for index in np.flatnonzero(is_flagged).tolist():
            posts[index] = REPOST_MARK + posts[index]
        return posts

    def _build_rows(self) -> Rows:
        ids = self._id_encoder.list_values()
        if self._only_id is not None and not ids and self._example_ids:
            raise AuthorprofError(
                f"{self._table.name} has no author {self._only_id!r}: choose one with --author, "
                f"such as {format_list(self._example_ids[:5])}"
            )
        check_ids_not_rounded(ids, self._table.name)
        self._posts.finish()
        if not self._block_arrays:
            self._encode_rows([], [], [[] for _ in self._cell_encoders], np.zeros(0, bool))
        arrays = map(np.concatenate, zip(*self._block_arrays, strict=True))
        author_indices, post_lengths, is_repost, *codes = arrays
        values = [encoder.list_values() for encoder in self._cell_encoders]
        tags, *columns = map(EncodedColumn, codes, values, strict=True)
        columns = list(
            map(self._clear_missing_cells, columns, self._column_names.values(), strict=True)
        )
        cells = dict(zip(self._column_names, columns, strict=True))
        languages = self._parse_tags(tags)
        self._log_counts()
        return Rows(ids, author_indices, post_lengths, is_repost, languages, cells, self._posts)

    def _clear_missing_cells(self, column: EncodedColumn, column_name: str) -> EncodedColumn:
        is_missing = np.array([cell.strip() in self._missing.cells for cell in column.values])
        row_counts = _count_rows(column, is_missing)
        self._missing.record(column_name, "no value in {}", row_counts)
        return EncodedColumn(np.where(is_missing[column.codes], 0, column.codes), column.values)

    def _parse_tags(self, tags: EncodedColumn) -> EncodedColumn:
        tag_languages = [parse_language_tags(tag) or "" for tag in tags.values]
        encoder = DictionaryEncoder(sorted(tag_languages))
        language_codes = encoder.encode(tag_languages)
        row_counts = _count_rows(tags, language_codes == 0)
        self._missing.record(self._options.lang_column, "kept {} with no language", row_counts)
        return EncodedColumn(language_codes[tags.codes], encoder.list_values())

    def _log_counts(self) -> None:
        self._missing.log_counts()
        if self._survey_header_count:
            counts = Counter({"Qualtrics header row": self._survey_header_count})
            log_removed_content(counts, self._table.name)
        if counts := self._non_person_counts:
            log.warning(
                "%s: left out %s whose id is not one person (%s); --not-missing '%s' keeps that id",
                self._table.name,
                format_count(counts.total(), "row"),
                format_cell_counts(counts),
                counts.most_common(1)[0][0],
            )


def _count_rows(column: EncodedColumn, is_counted: BoolArray) -> Counter[str]:
    """Count the rows that hold each non-empty value for which `is_counted` is true."""
    row_counts = np.bincount(column.codes, minlength=len(column.values))
    counts: Counter[str] = Counter()
    for code in np.flatnonzero(is_counted)[1:].tolist():
        counts[column.values[code].strip()[:_MAX_LOGGED_CELL_LENGTH]] += int(row_counts[code])
    return counts
