"""The interface of a table format: named columns in, blocks of text cells out."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields
from enum import Enum, auto
from typing import Any, NamedTuple

from authorprof._utils.formatting import escape_control_characters, format_count, format_list
from authorprof.errors import AuthorprofError
from authorprof.labels import normalize_column_name
from authorprof.records import ReadError
from authorprof.text.platforms import load_platform_data

TABLE_KEYWORDS = (
    "author_column",
    "text_column",
    "lang_column",
    "record_path",
    "input_format",
    "encoding",
    "sheet",
    "not_missing",
)
"""The fields of `TableOptions` that the public functions accept as keywords."""

_JSON_KEYS = {
    "author_column": "author",
    "text_column": "text",
    "lang_column": "lang",
    "labels": "labels",
    "record_path": "record_path",
    "input_format": "input_format",
    "encoding": "encoding",
    "sheet": "sheet",
    "not_missing": "not_missing",
}


@dataclass(frozen=True)
class TableOptions:
    """How to read a table.

    Args:
        author_column: The column of author ids. With None, each row is an author, and its id is
            its row number, counted from 1.
        text_column: The column of posts.
        lang_column: The column of language tags. It is optional only under its default name.
        record_path: The dotted name under which each JSON document holds its records.
        input_format: The format, such as "jsonl", if the file's suffix does not give it.
        encoding: The encoding of a text file.
        sheet: The sheet of a workbook.
        not_missing: Cells that are values although they usually mark a missing value or an id
            that is not one person. A string is split at commas.
        labels: The label columns, each as `NAME`, `NAME:number` or `NAME:category`.
        extra: The columns for `Author.extra`. An author's rows must agree on each.
        split_by: A column for `Author.extra` that splits each author into one author per value.
    """

    author_column: str | None = "author"
    text_column: str = "text"
    lang_column: str = "lang"
    record_path: str | None = None
    input_format: str | None = None
    encoding: str = "utf-8"
    sheet: str | None = None
    not_missing: str | Sequence[str] | None = None
    labels: Sequence[str] = ()
    extra: Sequence[str] = ()
    split_by: str | None = None

    def to_keywords(self) -> dict[str, Any]:
        """Return the keyword arguments that pass these options to a public function."""
        return {keyword: getattr(self, keyword) for keyword in TABLE_KEYWORDS}

    def serialize(self) -> dict[str, Any] | None:
        """Return the options that differ from their defaults as a JSON object, or None."""
        defaults = {field.name: field.default for field in fields(self)}
        values = {name: getattr(self, name) for name in _JSON_KEYS} | {"labels": tuple(self.labels)}
        changed = {
            _JSON_KEYS[name]: list(value) if isinstance(value, tuple) else value
            for name, value in values.items()
            if value != defaults[name]
        }
        return changed or None


DEFAULT_TABLE_OPTIONS = TableOptions()


BLOCK_CHARACTERS = 2**19
"""The approximate size of the blocks in which a table is read."""
MAX_COLUMN_COUNT = 20_000
"""A spreadsheet has at most 16,384 columns."""
HEADER_SEARCH_ROW_COUNT = 50
"""The header may follow a title, within this many rows."""

FIRST_PREDICTION_COLUMNS = ("author", "lang", "posts")
"""The columns with which every table of predictions starts."""

_MAX_REPORTED_ROW_COUNT = 50
_MAX_LISTED_COLUMN_COUNT = 20


class ColumnType(Enum):
    """What a column holds, which decides how a format converts its lists and objects."""

    ID = auto()
    """An author id. A list or an object is an error."""
    POSTS = auto()
    """A post, or a list of posts."""
    VALUE = auto()
    """A label or a group. A list or an object is an error."""
    TAGS = auto()
    """Language tags or a row's type. A list or an object gives the strings in it, in quotes."""
    FLAG = auto()
    """Anything, of which only the presence matters. A list or an object is true unless empty."""


class Column(NamedTuple):
    """A request for one column. Names match regardless of case and spacing."""

    name: str
    type: ColumnType = ColumnType.VALUE
    is_required: bool = True


class RowBlock(NamedTuple):
    """Consecutive rows, stored by column."""

    columns: list[list[Any] | None]
    """The cells of each requested column, or None if it is absent. A cell is a string, except that
    a cell of type `POSTS` may be a list of strings."""
    row_numbers: Sequence[int | str]
    location_prefix: str
    """The file and the unit of `row_numbers`, such as "posts.csv, line ". In a block of several
    files it is empty, and `row_numbers` holds whole locations."""

    def format_location(self, row_index: int) -> str:
        return f"{self.location_prefix}{self.row_numbers[row_index]}"

    def drop_rows(self, row_indices: Iterable[int]) -> RowBlock:
        """Return the block without the rows at `row_indices`."""
        if not (dropped := set(row_indices)):
            return self
        kept = [index for index in range(len(self.row_numbers)) if index not in dropped]
        columns = [cells and [cells[index] for index in kept] for cells in self.columns]
        return RowBlock(columns, [self.row_numbers[index] for index in kept], self.location_prefix)


class EmptyTableError(AuthorprofError):
    """A file has no header and no records."""

    def __init__(self, table_name: str, cause: str = "is empty") -> None:
        super().__init__(f"no authors found: {table_name} {cause}")


class MissingColumnError(AuthorprofError):
    """A table lacks a required column. `header` holds the names that it has."""

    table_name = ""
    header: Sequence[str] = ()


class Table(ABC):
    """Rows with named columns. Each format is a subclass that `formats.py` lists."""

    row_unit = "row"
    """What the row numbers in messages count."""

    def __init__(self, name: str, options: TableOptions = DEFAULT_TABLE_OPTIONS) -> None:
        self.name = name
        self.options = options
        self._errors: list[ReadError] = []
        self._skipped_row_count = 0

    @abstractmethod
    def _read_header(self, expected_names: Sequence[str]) -> list[str]:
        """Return all column names. `expected_names` identify the header row and the sheet."""

    @abstractmethod
    def _iter_blocks(self, columns: Sequence[Column]) -> Iterator[RowBlock]:
        """Yield the cells of `columns`, or raise `MissingColumnError`."""

    def read_column_names(self, expected_names: Sequence[str] = ()) -> list[str]:
        """Return the non-blank column names. `expected_names` help to locate the header row."""
        id_name = self.options.author_column or self.options.text_column
        return list(filter(None, map(str.strip, self._read_header([id_name, *expected_names]))))

    def iter_blocks(self, columns: Sequence[Column]) -> Iterator[RowBlock]:
        """Read the table from its start, and yield the cells of `columns` in blocks of rows."""
        self._errors, self._skipped_row_count = [], 0
        return self._iter_blocks(columns)

    @property
    def errors(self) -> list[ReadError]:
        """The rows and files that the last call of `iter_blocks` skipped."""
        if (unreported_count := self._skipped_row_count - _MAX_REPORTED_ROW_COUNT) <= 0:
            return list(self._errors)
        remainder = format_count(unreported_count, f"more invalid {self.row_unit}")
        return [*self._errors, ReadError(f"{self.name}: skipped {remainder}")]

    @property
    def location_prefix(self) -> str:
        return f"{self.name}, {self.row_unit} "

    def reject_row(self, row_number: int, cause: str) -> None:
        """Refuse the table because of an invalid row. A subclass may call `_skip_row` instead."""
        raise AuthorprofError(f"{self.location_prefix}{row_number}: {cause}")

    def _skip_row(self, row_number: int, cause: str) -> None:
        self._skipped_row_count += 1
        if self._skipped_row_count <= _MAX_REPORTED_ROW_COUNT:
            self._errors.append(ReadError(f"{self.location_prefix}{row_number}: {cause}"))

    def _find_column_indices(
        self, columns: Sequence[Column], header: Sequence[str]
    ) -> list[int | None]:
        """Return the index of each column in `header`, or None for an absent optional column."""
        indices_by_name = index_column_names(header)
        column_indices = []
        for column in columns:
            indices = indices_by_name.get(normalize_column_name(column.name), [])
            if len(indices) > 1:
                self._check_unique(column, len(indices))
            if column.is_required and not indices:
                raise self._make_missing_column_error(column, header)
            column_indices.append(indices[0] if indices else None)
        return column_indices

    def _check_unique(self, column: Column, match_count: int) -> None:
        """Refuse an ambiguous name, unless the column only marks rows and was not asked for."""
        is_marker = column.type in (ColumnType.TAGS, ColumnType.FLAG)
        if match_count > 1 and (not is_marker or column.name == self.options.lang_column):
            raise AuthorprofError(f"{self.name}: {match_count} columns are named {column.name!r}")

    def _make_missing_column_error(
        self, column: Column, header: Sequence[str]
    ) -> MissingColumnError:
        names = [escape_control_characters(name[:60]) for name in header if name.strip()]
        error = MissingColumnError(
            f"{self.name}: no column {column.name!r} among "
            f"{format_list(names, limit=_MAX_LISTED_COLUMN_COUNT)} "
            f"({self._suggest_option(column, header)})"
        )
        error.table_name, error.header = self.name, header
        return error

    def _suggest_option(self, column: Column, header: Sequence[str]) -> str:
        """Return the option that corrects the name of a missing column."""
        if column.type is ColumnType.ID:
            name = find_likeliest_column(header, "author_columns")
            advice = f"try --author-column {name}" if name else "name it with --author-column"
            return f"{advice}, or give --no-author-column if each row is a different author"
        if column.type is ColumnType.POSTS:
            name = find_likeliest_column(header, "text_columns")
            return f"try --text-column {name}" if name else "name it with --text-column"
        return "check the name that was given with --label, --lang-column or another option"


def index_column_names(header: Iterable[str]) -> dict[str, list[int]]:
    """Map each normalized name in `header` to the indices at which it occurs."""
    indices_by_name: dict[str, list[int]] = {}
    for index, name in enumerate(header):
        indices_by_name.setdefault(normalize_column_name(name), []).append(index)
    return indices_by_name


def score_header(cells: Sequence[str], expected_names: Sequence[str]) -> tuple[int, bool]:
    """Rank a row as the header: by the expected names that it has, then by not being a title."""
    names = set(map(normalize_column_name, expected_names))
    match_count = len(names.intersection(map(normalize_column_name, cells)))
    return match_count, sum(bool(cell.strip()) for cell in cells) > 1


def get_required_names(columns: Iterable[Column]) -> list[str]:
    return [column.name for column in columns if column.is_required]


def find_likeliest_column(header: Sequence[str], list_name: str) -> str | None:
    """Return the column that best matches a list of names in `platforms.toml`, quoted for a shell.

    A name that equals a likely name takes precedence over one that contains it as a word.
    """
    from shlex import quote

    def remove_separators(name: str) -> str:
        return re.sub(r"[\W_]", "", name.casefold())

    def split_words(name: str) -> list[str]:
        return re.split(r"[\W_]+|(?<=[a-z])(?=[A-Z])", name)

    likely_names = load_platform_data()["tables"][list_name]
    ranks = {remove_separators(name): rank for rank, name in enumerate(likely_names)}
    candidates = [
        (part != name, name.count("."), ranks[key], index)
        for index, name in enumerate(header)
        for part in (name, *split_words(name))
        if (key := remove_separators(part)) in ranks
    ]
    return escape_control_characters(quote(header[min(candidates)[-1]])) if candidates else None
