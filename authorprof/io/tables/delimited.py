"""CSV and TSV, as spreadsheets and scripts save them."""

import csv
import io
import re
from collections.abc import Generator, Iterator, Sequence
from itertools import chain, islice
from operator import itemgetter
from typing import NamedTuple, TextIO

from authorprof.io.tables.files import MAX_ROW_CHARACTERS, TextTable, describe_row_limit, seek_line
from authorprof.io.tables.regular_csv import split_regular_rows
from authorprof.io.tables.table import (
    BLOCK_CHARACTERS,
    HEADER_SEARCH_ROW_COUNT,
    MAX_COLUMN_COUNT,
    Column,
    ColumnType,
    EmptyTableError,
    RowBlock,
    get_required_names,
    score_header,
)

_HEADER_SEARCH_CHARACTERS = 2**20
_QUOTED_CELL = re.compile(r'"((?:[^"]++|"")*+)"')
_QUOTING_ADVICE = "a quoted cell must be closed, and the quotes inside it doubled"

type _ParsedRows = tuple[list[list[str]], Sequence[int]]
"""The cells of consecutive rows, and the number of the line on which each row starts."""


class _Header(NamedTuple):
    cells: list[str]
    delimiter: str
    last_line_number: int

    def list_repetitions(self) -> list[list[str]]:
        """Concatenated files repeat the header, and perhaps the byte order mark."""
        return [self.cells, [f"\ufeff{self.cells[0]}", *self.cells[1:]]]


class CsvTable(TextTable):
    """Delimited text. The header row shows which delimiter the file uses."""

    delimiters = ",;\t|"
    """The candidates. The first one serves for a table with a single column."""

    def _read_header(self, expected_names: Sequence[str]) -> list[str]:
        with self._open_text() as file:
            return self._find_header(file, expected_names).cells

    def _iter_blocks(self, columns: Sequence[Column]) -> Iterator[RowBlock]:
        with self._open_text() as file:
            header = self._find_header(file, get_required_names(columns))
            indices = self._find_column_indices(columns, header.cells)
            # A row may omit empty cells at its end, but not its id or its post.
            min_cell_count = max(
                (
                    index + 1
                    for column, index in zip(columns, indices, strict=True)
                    if index is not None
                    and column.is_required
                    and column.type in (ColumnType.ID, ColumnType.POSTS)
                ),
                default=0,
            )
            if self._is_unquoted(file, header):
                parsed_rows = self._split_at_tabs(file, header)
            else:
                line_count = yield from self._iter_regular_blocks(file, header, indices)
                if line_count is None:
                    return
                parsed_rows = self._parse_quoted(file, header.delimiter, line_count)
            for rows, line_numbers in parsed_rows:
                yield self._build_block(rows, line_numbers, header, indices, min_cell_count)

    def _suggest_option(self, column: Column, header: Sequence[str]) -> str:
        if header[0].startswith(("{", "[")):
            return "if it is JSON, give --input-format json"
        return super()._suggest_option(column, header)

    def _find_header(self, file: TextIO, expected_names: Sequence[str]) -> _Header:
        """Return the first row that has the most of `expected_names` under some delimiter."""
        csv.field_size_limit(2**31 - 1)  # the default refuses a long post; rows have a limit
        prefix = io.StringIO(file.read(_HEADER_SEARCH_CHARACTERS), newline="")
        lines = list(islice(prefix, HEADER_SEARCH_ROW_COUNT))
        # The first line is nearly always the header, unless an open quote continues on the next.
        for searched_lines in (lines[:1], lines):
            header = max(
                self._iter_header_candidates(searched_lines),
                key=lambda row: (score_header(row.cells, expected_names), -row.last_line_number),
                default=None,
            )
            best_score = len(set(expected_names)), True
            is_best = header and score_header(header.cells, expected_names) == best_score
            if is_best and lines[0].count('"') % 2 == 0:
                break
        if header is None:
            raise EmptyTableError(self.name)
        self._check_column_count(header.cells, header.last_line_number)
        return header

    def _iter_header_candidates(self, lines: list[str]) -> Iterator[_Header]:
        for delimiter in self.delimiters:
            reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True)
            yield from (_Header(cells, delimiter, reader.line_num) for cells in reader if cells)

    def _is_unquoted(self, file: TextIO, header: _Header) -> bool:
        """Return whether the file is TSV with a whole row on every line.

        Scripts write TSV without quoting, so a quote in a post must not consume the next rows.
        """
        tab_count = len(header.cells) - 1
        lines = chain.from_iterable(self._iter_line_blocks(file, header.last_line_number))
        return header.delimiter == "\t" and all(
            line.count("\t") == tab_count or line.isspace() for line in lines
        )

    def _split_at_tabs(self, file: TextIO, header: _Header) -> Iterator[_ParsedRows]:
        first_line_number = header.last_line_number + 1
        for lines in self._iter_line_blocks(file, header.last_line_number):
            stripped_lines = [line.rstrip("\r\n") for line in lines]
            rows = [line.split("\t") if line else [] for line in stripped_lines]
            for line, cells in zip(lines, rows, strict=True):
                if '"' in line:
                    cells[:] = map(_unquote_cell, cells)
            yield rows, range(first_line_number, first_line_number + len(lines))
            first_line_number += len(lines)

    def _iter_regular_blocks(
        self, file: TextIO, header: _Header, column_indices: Sequence[int | None]
    ) -> Generator[RowBlock, None, int | None]:
        """Yield blocks until one is irregular, repeats the header, or lies within a long row.

        Returns:
            The number of lines before that block, or None at the end of the file.
        """
        line_count, text = header.last_line_number, ""
        indices = [index for index in column_indices if index is not None]
        seek_line(file, line_count)
        while (chunk := file.read(BLOCK_CHARACTERS)) or text:
            rows = split_regular_rows(text + (chunk or "\n"), header.delimiter, len(header.cells))
            if rows is None or len(rows.remainder) > (BLOCK_CHARACTERS if chunk else 0):
                return line_count
            cells = {index: rows.read_column(index) for index in indices}
            repetitions = header.list_repetitions()
            if any(all(row[index] in cells[index] for index in indices) for row in repetitions):
                return line_count
            *line_numbers, next_line_number = (line_count + 1 + rows.line_offsets).tolist()
            if line_numbers:
                columns = [None if index is None else cells[index] for index in column_indices]
                yield RowBlock(columns, line_numbers, self.location_prefix)
            line_count, text = next_line_number - 1, rows.remainder
        return None

    def _parse_quoted(
        self, file: TextIO, delimiter: str, skipped_line_count: int
    ) -> Iterator[_ParsedRows]:
        rows: list[list[str]] = []
        first_line_number = skipped_line_count + 1
        line_numbers = [first_line_number]  # its last element belongs to the row being parsed
        consumed_characters = 0  # in the line blocks that have ended since the last complete row

        def iter_line_blocks() -> Iterator[list[str]]:
            nonlocal consumed_characters
            for lines in self._iter_line_blocks(file, skipped_line_count):
                if consumed_characters > MAX_ROW_CHARACTERS:
                    self.reject_row(line_numbers[-1], f"{describe_row_limit()}: {_QUOTING_ADVICE}")
                yield lines
                consumed_characters += sum(map(len, lines))

        lines = chain.from_iterable(iter_line_blocks())
        reader = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True)
        try:
            for cells in reader:
                rows.append(cells)
                line_numbers.append(first_line_number + reader.line_num)
                if consumed_characters:
                    yield rows, line_numbers[:-1]
                    rows, line_numbers, consumed_characters = [], line_numbers[-1:], 0
        except csv.Error as error:
            self.reject_row(line_numbers[-1], f"{error}: {_QUOTING_ADVICE}")
        yield rows, line_numbers[:-1]

    def _build_block(
        self,
        rows: list[list[str]],
        line_numbers: Sequence[int],
        header: _Header,
        column_indices: Sequence[int | None],
        min_cell_count: int,
    ) -> RowBlock:
        """Select columns from `rows`, without the blank lines and the repetitions of the header."""
        width = len(header.cells)
        repeated_headers = header.list_repetitions()
        if set(map(len, rows)) == {width} and not any(map(rows.__contains__, repeated_headers)):
            columns = [
                None if index is None else list(map(itemgetter(index), rows))
                for index in column_indices
            ]
            return RowBlock(columns, line_numbers, self.location_prefix)
        rows_by_line = {}
        for line_number, cells in zip(line_numbers, rows, strict=True):
            if len(cells) != width:
                self._check_cell_count(cells, line_number, header, min_cell_count)
            if cells and (cells != [""] or width == 1) and cells not in repeated_headers:
                rows_by_line[line_number] = cells
        columns = [
            None
            if index is None
            else [cells[index] if index < len(cells) else "" for cells in rows_by_line.values()]
            for index in column_indices
        ]
        return RowBlock(columns, list(rows_by_line), self.location_prefix)

    def _check_cell_count(
        self, cells: list[str], line_number: int, header: _Header, min_cell_count: int
    ) -> None:
        """Reject a row unless it differs from the header's width only by empty cells at its end."""
        self._check_column_count(cells, line_number)
        width = len(header.cells)
        if "".join(cells[width:] if len(cells) >= min_cell_count else cells).strip():
            self.reject_row(
                line_number,
                f"the row does not have the header's {width} cells: "
                f"a cell that holds {header.delimiter!r} or a line break needs quotes",
            )

    def _check_column_count(self, cells: list[str], line_number: int) -> None:
        if len(cells) > MAX_COLUMN_COUNT:
            cause = f"the row has {len(cells):,} columns; the limit is {MAX_COLUMN_COUNT:,}"
            self.reject_row(line_number, cause)


class TsvTable(CsvTable):
    """Delimited text whose name suggests tabs."""

    delimiters = "\t,;|"


def _unquote_cell(cell: str) -> str:
    match = _QUOTED_CELL.fullmatch(cell)
    return match[1].replace('""', '"') if match else cell
