"""Sheets of .xlsx workbooks."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from itertools import islice
from typing import IO, TYPE_CHECKING, Any, BinaryIO, NamedTuple

from authorprof._utils.formatting import format_list
from authorprof.errors import AuthorprofError, require_extra
from authorprof.io.tables.files import FileTable
from authorprof.io.tables.table import (
    HEADER_SEARCH_ROW_COUNT,
    Column,
    ColumnType,
    EmptyTableError,
    RowBlock,
    get_required_names,
    score_header,
)
from authorprof.labels import normalize_column_name

if TYPE_CHECKING:
    from python_calamine import CalamineSheet, CalamineWorkbook

MAX_CELL_COUNT = 20_000_000
"""The limit on the cells from A1 to each sheet's last value. The parser takes 32 bytes for each."""
MAX_WORKBOOK_BYTES = 500_000_000
"""The limit on a workbook's XML, with a shared string counted for each cell that holds it."""

_MIN_ROUNDED_NUMBER = 1e15  # a spreadsheet keeps 15 digits
_XML_CHUNK_BYTES = 2**20
# A cell with content: its column, its row, and the index of its shared string if it has one.
_CELL = re.compile(
    rb"""<(?:\w+:)?c\s(?=(?:[^<>]*?\br=["']([A-Z]{1,9})(\d{1,9}))?)"""
    rb"""(?:[^<>]*?\bt=["']s["'][^<>]*+>\s*<(?:\w+:)?v>(\d{1,9})|[^<>]*+(?<!/)>\s*<(?!/))"""
)
_SHARED_STRING_START = re.compile(rb"<(?:\w+:)?si\b")


class _Header(NamedTuple):
    sheet: CalamineSheet
    row_index: int
    cells: list[str]


class WorkbookTable(FileTable):
    """The one visible sheet that has the required columns, or the sheet that `options` names."""

    def _read_header(self, expected_names: Sequence[str]) -> list[str]:
        return self._find_header(expected_names)[0].cells

    def _iter_blocks(self, columns: Sequence[Column]) -> Iterator[RowBlock]:
        header, sheet_names = self._find_header(get_required_names(columns))
        indices = self._find_column_indices(columns, header.cells)
        if len(sheet_names) > 1:
            raise AuthorprofError(
                f"{self.name}: several sheets have the columns: "
                f"choose one of {format_list(sheet_names, limit=20)} with --sheet"
            )
        first_row = header.row_index + 1
        cells_by_index: dict[int, list[str]] = {index: [] for index in indices if index is not None}
        for row in islice(header.sheet.iter_rows(), first_row, None):
            for index, cells in cells_by_index.items():
                cells.append(_format_cell(row[index]))
        # An id or a label that is merged down several rows holds for each. A post counts once.
        post_indices = {
            i for i, c in zip(indices, columns, strict=True) if c.type is ColumnType.POSTS
        }
        first_column = (header.sheet.start or (0, 0))[1]  # `iter_rows` omits the columns before it
        for (top, column_index), (bottom, _) in header.sheet.merged_cell_ranges or ():
            cells = cells_by_index.get(index := column_index - first_column, [])
            if top >= first_row and index not in post_indices:
                span = slice(top - first_row, bottom - first_row + 1)
                cells[span] = cells[span][:1] * len(cells[span])
        rows = list(zip(*cells_by_index.values(), strict=True))
        block = RowBlock(
            [None if index is None else cells_by_index[index] for index in indices],
            range(first_row + 1, first_row + 1 + len(rows)),
            self.location_prefix,
        )
        # Tables that were pasted together repeat the header.
        header_cells = tuple(header.cells[index] for index in cells_by_index)
        yield block.drop_rows(index for index, row in enumerate(rows) if row == header_cells)

    def _find_header(self, expected_names: Sequence[str]) -> tuple[_Header, list[str]]:
        """Return the first best header row, and the names of the sheets that have one as good."""
        best_header, best_score = None, (-1, False)
        sheet_names: list[str] = []
        for sheet in filter(lambda sheet: sheet.start, self._sheets):
            for row_index, row in enumerate(islice(sheet.iter_rows(), HEADER_SEARCH_ROW_COUNT)):
                cells = list(map(_format_cell, row))
                if (score := score_header(cells, expected_names)) > best_score:
                    best_header, best_score, sheet_names = (
                        _Header(sheet, row_index, cells),
                        score,
                        [],
                    )
                if score == best_score and sheet.name not in sheet_names:
                    sheet_names.append(sheet.name)
        if best_header is None:
            raise EmptyTableError(self.name)
        return best_header, sheet_names

    def _list_sheet_names(self, workbook: CalamineWorkbook) -> list[str]:
        from python_calamine import SheetVisibleEnum

        if not (requested_name := self.options.sheet):
            sheets = workbook.sheets_metadata
            return [sheet.name for sheet in sheets if sheet.visible == SheetVisibleEnum.Visible]
        key = normalize_column_name(requested_name)
        if names := [name for name in workbook.sheet_names if normalize_column_name(name) == key]:
            return names
        all_names = format_list(workbook.sheet_names, limit=20)
        raise AuthorprofError(f"{self.name}: no sheet {requested_name!r} among {all_names}")

    @cached_property
    def _sheets(self) -> list[CalamineSheet]:
        from zipfile import BadZipFile

        with require_extra("tables"):
            from python_calamine import CalamineError, CalamineWorkbook
        with self._file.open() as file:
            try:
                self._check_size(file)
                file.seek(0)
                workbook = CalamineWorkbook.from_filelike(file)
                names = self._list_sheet_names(workbook)
                return [workbook.get_sheet_by_name(name, load_merged_cells=True) for name in names]
            except (BadZipFile, CalamineError, RuntimeError) as error:
                message = f"{self.name}: cannot be read as a workbook: {error}"
                raise AuthorprofError(message) from error

    def _check_size(self, file: BinaryIO) -> None:
        """Refuse a workbook that exceeds a limit, before the parser allocates its sheets."""
        from zipfile import ZipFile

        with ZipFile(file) as archive:
            members = [info for info in archive.infolist() if info.filename.endswith(".xml")]
            total_bytes = sum(info.file_size for info in members)
            self._check_byte_count(total_bytes)
            string_sizes = [
                len(element)
                for info in members
                if info.filename.lower().endswith("sharedstrings.xml")
                for element in _SHARED_STRING_START.split(archive.read(info))[1:]
            ]
            cell_count = 0
            for info in members:
                with archive.open(info) as member:
                    row_count, column_count, string_bytes = _measure_sheet(member, string_sizes)
                total_bytes += string_bytes
                cell_count += row_count * column_count
                self._check_byte_count(total_bytes)
                if cell_count > MAX_CELL_COUNT:
                    raise AuthorprofError(
                        f"{self.name}: a sheet spans {row_count:,} rows and {column_count:,} "
                        f"columns; the limit is {MAX_CELL_COUNT:,} cells in a workbook: delete "
                        "the cells that lie outside the table, or save the sheet as CSV"
                    )

    def _check_byte_count(self, byte_count: int) -> None:
        if byte_count > MAX_WORKBOOK_BYTES:
            raise AuthorprofError(
                f"{self.name}: the workbook unpacks to {byte_count:,} bytes; the limit is "
                f"{MAX_WORKBOOK_BYTES:,}: save the sheet as CSV"
            )


def _measure_sheet(member: IO[bytes], string_sizes: Sequence[int]) -> tuple[int, int, int]:
    """Return a sheet's last row and column that hold a value, and the bytes of its shared strings.

    The sheet's own `dimension` element is optional, and includes cells that are only formatted.
    """
    row_count = column_count = string_bytes = 0
    remainder = b""
    while chunk := member.read(_XML_CHUNK_BYTES):
        text, _, remainder = (remainder + chunk).rpartition(b"c>")
        remainder = remainder[-_XML_CHUNK_BYTES:]
        if cells := _CELL.findall(text):
            column_names, row_numbers, string_indices = zip(*cells, strict=True)
            row_count = max(row_count, *map(int, filter(None, row_numbers)), 0)
            column_count = max(column_count, *map(_parse_column_name, set(column_names)))
            indices = map(int, filter(None, string_indices))
            string_bytes += sum(
                string_sizes[index] for index in indices if index < len(string_sizes)
            )
    return row_count, column_count, string_bytes


def _parse_column_name(letters: bytes) -> int:
    """Return 1 for `A`, 27 for `AA`, and so on."""
    return sum((letter - ord("A") + 1) * 26**power for power, letter in enumerate(letters[::-1]))


def _format_cell(value: Any) -> str:
    """A sheet stores every number as a float. A long one is spelled as a rounded one."""
    if isinstance(value, bool) or not isinstance(value, int | float):
        return str(value)
    return f"{value:.14e}" if abs(value) >= _MIN_ROUNDED_NUMBER else str(value).removesuffix(".0")
