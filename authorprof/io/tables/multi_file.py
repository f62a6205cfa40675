"""A table that consists of several files, such as the parts of a data set or a file per author."""

import logging
import re
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

from authorprof._utils.formatting import format_count, format_list
from authorprof.errors import AuthorprofError
from authorprof.io.tables.files import (
    COMPRESSION_SUFFIXES,
    FileTable,
    InputFile,
    TextTable,
)
from authorprof.io.tables.table import (
    BLOCK_CHARACTERS,
    FIRST_PREDICTION_COLUMNS,
    Column,
    ColumnType,
    EmptyTableError,
    MissingColumnError,
    RowBlock,
    Table,
    TableOptions,
    find_likeliest_column,
    index_column_names,
)
from authorprof.labels import normalize_column_name
from authorprof.records import MAX_AUTHOR_BYTES, ReadError

log = logging.getLogger(__name__)

_MIN_TABLE_LINE_COUNT = 5


class PlainTextTable(TextTable):
    """One author's posts, a post per line. `MultiFileTable` adds the id from the file's name."""

    def _read_header(self, expected_names: Sequence[str]) -> list[str]:
        return [self.options.text_column]

    def _iter_blocks(self, columns: Sequence[Column]) -> Iterator[RowBlock]:
        """Yield a single row, whose text cell is the list of the non-blank lines."""
        for column in columns:
            if column.is_required and column.type is not ColumnType.POSTS:
                raise self._make_missing_column_error(column, self._read_header(()))
        posts: list[str] = []
        character_count = 0
        with self._open_text() as file:
            for lines in self._iter_line_blocks(file):
                new_posts = [line.rstrip("\r\n") for line in lines if not line.isspace()]
                posts += new_posts
                character_count += sum(map(len, new_posts))
                if character_count > 2 * MAX_AUTHOR_BYTES:
                    break  # the author is over the limit, even without the missing values
        if not self.options.input_format and self._is_delimited(posts):
            raise AuthorprofError(
                f"{self.name} may be a table or one author's posts: give --input-format csv or txt"
            )
        cells = [[posts] if column.type is ColumnType.POSTS else None for column in columns]
        yield RowBlock(cells, [1], self.location_prefix)

    def _is_delimited(self, lines: Sequence[str]) -> bool:
        """Return whether the first line names the table's columns, or all lines have a tab."""
        names = index_column_names(re.split(r'[,;\t|"]', lines[0]) if lines else ())
        expected_names = self.options.author_column or "author", self.options.text_column
        if all(normalize_column_name(name) in names for name in expected_names):
            return True
        return len(lines) >= _MIN_TABLE_LINE_COUNT and all("\t" in line.strip() for line in lines)


class Member(NamedTuple):
    """One file of a table."""

    file: InputFile
    table_type: type[FileTable]
    partition: Mapping[str, str] = {}
    """The cells that the names of its directories give to all of its rows, by column."""
    author_id: str | None = None
    """The id that its name gives, for a `PlainTextTable`."""
    is_in_directory: bool = False
    """Whether it was found in a directory, so that it may be unrelated to the table."""

    def measure_text(self) -> int | None:
        """Return the size in bytes of a file of uncompressed text, or None for any other."""
        is_compressed = self.file.name.lower().endswith(COMPRESSION_SUFFIXES)
        if self.is_in_directory and issubclass(self.table_type, TextTable) and not is_compressed:
            with suppress(OSError):
                return self.file.path.stat().st_size
        return None


class MultiFileTable(Table):
    """The rows of several files, in order. The files may differ in format and column order."""

    def __init__(self, name: str, members: Sequence[Member], options: TableOptions) -> None:
        super().__init__(name, options)
        self._members = members

    def _read_header(self, expected_names: Sequence[str]) -> list[str]:
        names: dict[str, None] = {}
        for member in self._members:
            with suppress(EmptyTableError):
                table = member.table_type(member.file, self.options)
                names |= dict.fromkeys(table.read_column_names(expected_names))
                names |= dict.fromkeys(self._get_constant_cells(member))
        return list(names)

    def _iter_blocks(self, columns: Sequence[Column]) -> Iterator[RowBlock]:
        """Yield the blocks of each file. Those of small files are merged, as each has a cost."""
        keys = [normalize_column_name(column.name) for column in columns]
        failures: list[AuthorprofError] = []
        small_blocks: list[RowBlock] = []
        small_block_bytes = 0
        for member in self._members:
            try:
                blocks = self._iter_member_blocks(member, columns, keys)
                byte_count = member.measure_text() or BLOCK_CHARACTERS
                if byte_count < BLOCK_CHARACTERS:
                    small_blocks += list(blocks)
                small_block_bytes += byte_count
                if small_blocks and small_block_bytes >= BLOCK_CHARACTERS:
                    yield _merge_blocks(small_blocks)
                    small_blocks, small_block_bytes = [], 0
                yield from blocks
            except (EmptyTableError, MissingColumnError) as error:
                if isinstance(error, MissingColumnError) and not member.is_in_directory:
                    raise
                failures.append(error)
        if small_blocks:
            yield _merge_blocks(small_blocks)
        self._report_failures(failures, columns)

    def _iter_member_blocks(
        self, member: Member, columns: Sequence[Column], keys: Sequence[str]
    ) -> Iterator[RowBlock]:
        """Yield the blocks of one file. `keys` holds the normalized name of each column."""
        cells_by_key = {
            normalize_column_name(name): cell
            for name, cell in self._get_constant_cells(member).items()
        }
        constant_indices = [index for index, key in enumerate(keys) if key in cells_by_key]
        stored_columns = list(columns)
        for index in reversed(constant_indices):
            del stored_columns[index]
        table = member.table_type(member.file, self.options)
        for block in table.iter_blocks(stored_columns):
            for index in constant_indices:
                block.columns.insert(index, [cells_by_key[keys[index]]] * len(block.row_numbers))
            yield block
        self._errors += table.errors

    def _get_constant_cells(self, member: Member) -> Mapping[str, str]:
        if member.author_id is None or self.options.author_column is None:
            return member.partition
        return {**member.partition, self.options.author_column: member.author_id}

    def _report_failures(
        self, failures: Sequence[AuthorprofError], columns: Sequence[Column]
    ) -> None:
        """Handle the files that are empty or lack a column. Raise if there is no other file."""
        errors = [error for error in failures if isinstance(error, MissingColumnError)]
        if len(failures) == len(self._members):
            raise next(
                (e for e in errors if not _is_unrelated(e.header, columns)), [*errors, *failures][0]
            )
        unrelated_names = []
        for error in errors:
            if _is_unrelated(error.header, columns):
                unrelated_names.append(error.table_name)
            else:
                self._errors.append(ReadError(str(error)))
        log_skipped_files(self.name, "with other columns", unrelated_names)


def _merge_blocks(blocks: Sequence[RowBlock]) -> RowBlock:
    """Concatenate the blocks of several files. A column that a file lacks is empty in its rows."""
    columns: list[list[Any] | None] = []
    for parts in zip(*(block.columns for block in blocks), strict=True):
        filled_parts = (
            cells or [""] * len(block.row_numbers)
            for cells, block in zip(parts, blocks, strict=True)
        )
        columns.append(list(chain.from_iterable(filled_parts)) if any(parts) else None)
    locations = [f"{b.location_prefix}{row}" for b in blocks for row in b.row_numbers]
    return RowBlock(columns, locations, "")


def _is_unrelated(header: Sequence[str], columns: Sequence[Column]) -> bool:
    """Return whether a file holds predictions, labels or metadata, and so is not a part."""
    names = index_column_names(header)
    required_columns = [column for column in columns if column.is_required]
    present_types = {c.type for c in required_columns if normalize_column_name(c.name) in names}
    lacks_posts = ColumnType.POSTS in {column.type for column in required_columns} - present_types
    return (
        not present_types
        or tuple(header[:3]) == FIRST_PREDICTION_COLUMNS
        or (lacks_posts and not find_likeliest_column(header, "text_columns"))
    )


def log_skipped_files(table_name: str, reason: str, file_names: Sequence[str]) -> None:
    if file_names:
        count = format_count(len(file_names), "file")
        log.warning("%s: skipped %s %s: %s", table_name, count, reason, format_list(file_names))
