"""Writing of tables from columns, to a file in any writable format or to standard output."""

import json
import re
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import groupby
from os import PathLike
from pathlib import Path
from types import NoneType
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray

from authorprof._utils.arrays import FloatArray
from authorprof._utils.files import check_replaceable, is_standard_stream, write_atomically
from authorprof.errors import AuthorprofError, require_extra
from authorprof.io.tables.cells import ColumnValues, concatenate_blocks, escape_formula
from authorprof.io.tables.files import InputFile, wrap_compression
from authorprof.io.tables.formats import FORMATS, split_file_name
from authorprof.io.tables.table import Table

_WRITABLE_FORMATS = ("csv", "tsv", "json", "jsonl", "ndjson", "parquet")
# Text with none of these characters needs neither quotes nor an escape.
_SPECIAL_CHARACTER = re.compile(r'[,"\t\r\n=+\-@]')

type _Block = Mapping[str, ColumnValues]


def is_table_path(path: str | PathLike[str]) -> bool:
    """Return whether an output path names a table: it has a table's suffix, or it is "-"."""
    path = Path(path)
    has_suffix = split_file_name(path.name)[1] not in (None, "txt") and not path.is_dir()
    return has_suffix or is_standard_stream(path)


def has_first_columns(*names: str) -> Callable[[Table], bool]:
    """Return a predicate for the tables whose header starts with `names`."""

    def has_names(table: Table) -> bool:
        return tuple(table.read_column_names(names)[: len(names)]) == names

    return has_names


class TableOutput:
    """The destination of a table. The constructor refuses one that cannot be written.

    Args:
        path: A file, whose suffix gives the format, or "-" for CSV on standard output.
        description: What is written, such as "a table of keywords", for messages.
        is_replaceable: Whether an existing table may be replaced. By default none may.
        byte_order_mark: Whether CSV and TSV files start with one, so that Excel reads UTF-8.
    """

    def __init__(
        self,
        path: str | PathLike[str],
        description: str,
        is_replaceable: Callable[[Table], bool] | None = None,
        byte_order_mark: bool = False,
    ) -> None:
        self.path = None if is_standard_stream(path) else Path(path)
        self.name = str(self.path or "<stdout>")
        self._format_name = (split_file_name(self.path.name)[1] or "") if self.path else "csv"
        self._description = description
        self._is_replaceable = is_replaceable
        self._has_byte_order_mark = byte_order_mark and self.path is not None
        if self._format_name == "xlsx":
            raise AuthorprofError(
                f"{self.name}: this format is only read: write a .csv, which spreadsheets open"
            )
        if self._format_name not in _WRITABLE_FORMATS:
            suffixes = ", ".join(f".{name}" for name in _WRITABLE_FORMATS)
            raise AuthorprofError(f"{self.name}: the name of a table must end in one of {suffixes}")
        if self._format_name == "parquet":
            with require_extra("tables"):
                import pyarrow  # noqa: F401
        if self.path:
            check_replaceable(self.path, self._is_replaceable_file, description)

    def exists(self) -> bool:
        return self.path is not None and self.path.exists()

    def write(self, columns: _Block) -> None:
        """Write a table whose columns are all in memory."""
        self.write_blocks(list(columns), [columns])

    def write_blocks(self, header: Sequence[str], blocks: Iterable[_Block]) -> None:
        """Write `blocks` of rows, each with all columns of `header`. A file appears only whole."""
        if self.path is None:
            sys.stdout.flush()
            self._write_content(sys.stdout.buffer, header, blocks)
            sys.stdout.buffer.flush()
            return
        with (
            write_atomically(self.path, self._is_replaceable_file, self._description) as raw_file,
            wrap_compression(raw_file, self.path, "wb") as file,
        ):
            self._write_content(file, header, blocks)

    def _is_replaceable_file(self, path: Path) -> bool:
        table = FORMATS[self._format_name](InputFile(path))
        try:
            return self._is_replaceable is not None and self._is_replaceable(table)
        except AuthorprofError:
            return False

    def _write_content(
        self, file: BinaryIO, header: Sequence[str], blocks: Iterable[_Block]
    ) -> None:
        match self._format_name:
            case "parquet":
                _write_parquet(file, header, blocks)
                return
            case "csv" | "tsv":
                file.write("\ufeff".encode() * self._has_byte_order_mark)
                texts = _format_delimited(
                    header, blocks, "," if self._format_name == "csv" else "\t"
                )
            case "json":
                texts = _format_json_array(header, blocks)
            case _:
                texts = (f"{lines}\n" for lines in _format_json_objects(header, blocks, "\n"))
        for text in texts:
            file.write(text.encode(errors="backslashreplace"))


def _write_parquet(file: BinaryIO, header: Sequence[str], blocks: Iterable[_Block]) -> None:
    """Write all rows at once, because a column's type is known only from all of its values."""
    import pyarrow as pa
    from pyarrow import parquet

    columns = concatenate_blocks(header, blocks)
    arrays = [pa.array(values, from_pandas=True) for values in columns.values()]
    arrays = [array.cast(pa.string()) if array.type == pa.null() else array for array in arrays]
    parquet.write_table(pa.table(arrays, names=list(columns)), file)


def _format_delimited(
    header: Sequence[str], blocks: Iterable[_Block], delimiter: str
) -> Iterator[str]:
    needs_quotes = re.compile(f'[{delimiter}"\r\n]').search

    def format_cell(value: Any) -> str:
        if not isinstance(value, str):
            return str(value)
        text = escape_formula(value)
        return '"' + text.replace('"', '""') + '"' if needs_quotes(text) else text

    def format_columns(block: _Block) -> Iterator[list[str]]:
        """Yield each row's text for a column, or for adjacent columns of floats together."""
        for has_floats, columns in groupby((block[name] for name in header), _is_float_array):
            if has_floats:
                yield _format_floats(np.column_stack(list(columns)), "", delimiter)
            else:
                for values in columns:
                    yield _format_column(values, format_cell, "", _SPECIAL_CHARACTER.search)

    yield delimiter.join(map(format_cell, header)) + "\r\n"
    for block in blocks:
        rows = zip(*format_columns(block), strict=True)
        yield "\r\n".join([*map(delimiter.join, rows), ""])


def _format_json_array(header: Sequence[str], blocks: Iterable[_Block]) -> Iterator[str]:
    yield "["
    for index, objects in enumerate(_format_json_objects(header, blocks, ",\n")):
        yield f"{',' if index else ''}\n{objects}"
    yield "\n]\n"


def _format_json_objects(
    header: Sequence[str], blocks: Iterable[_Block], separator: str
) -> Iterator[str]:
    """Yield the rows of each non-empty block as JSON objects, joined by `separator`."""
    format_value = json.JSONEncoder(ensure_ascii=False).encode
    members = (f"{format_value(name).replace('%', '%%')}: %s" for name in header)
    template = "{" + ", ".join(members) + "}"
    for block in blocks:
        rows = zip(
            *(_format_column(block[name], format_value, "null") for name in header), strict=True
        )
        if objects := separator.join(map(template.__mod__, rows)):
            yield objects


def _format_column(
    values: ColumnValues,
    format_value: Callable[[Any], str],
    empty_cell: str,
    needs_formatting: Callable[[str], object] = bool,
) -> list[str]:
    """Return the cells of a column. Text for which `needs_formatting` is false stays as it is."""
    if _is_float_array(values):
        return _format_floats(np.column_stack([values]), empty_cell)
    if isinstance(values, np.ndarray):
        values = values.tolist()
    value_types = set(map(type, values))
    if value_types <= {int}:
        return list(map(str, values))
    if value_types <= {str, NoneType}:
        distinct_values = set(values) - {None}
        cells = {value: format_value(value) for value in filter(needs_formatting, distinct_values)}
        return list(map((cells | {None: empty_cell}).get, values, values, strict=True))
    values = [value.item() if isinstance(value, np.generic) else value for value in values]
    return [
        empty_cell if value is None or value != value else format_value(value) for value in values
    ]


def _is_float_array(values: ColumnValues) -> bool:
    return isinstance(values, np.ndarray) and values.dtype.kind == "f"


def _format_floats(values: FloatArray, empty_cell: str, delimiter: str = ",") -> list[str]:
    """Return the text of each row of `values`, of shape (n_rows, n_columns). NaN is `empty_cell`.

    A string per cell would take longer than the prediction of the cell. The cells are therefore
    bytes of a fixed width, whose padding is then removed.
    """
    is_number = ~np.isnan(values)
    numbers = _encode_numbers(values[is_number])
    cells = np.full(values.shape, empty_cell.encode(), f"S{numbers.itemsize + 1}")
    cells[is_number] = numbers
    characters = cells[:, :, None].view("S1")  # (n_rows, n_columns, width)
    characters[:, :-1, -1], characters[:, -1, -1] = delimiter, "\n"
    return characters.tobytes().translate(None, b"\0").decode().splitlines()


def _encode_numbers(values: FloatArray) -> NDArray[np.bytes_]:
    """Format numbers as `repr` does, but look up the digits of probabilities with six decimals."""
    millionths = np.rint(np.where((values > 0) & (values < 1), values, 0) * 10**6).astype(np.int64)
    high_digits, low_digits = np.divmod(millionths % 10**6, 1000)
    prefixes, suffixes = _build_digit_tables()
    numbers = np.strings.add(prefixes.take(high_digits), suffixes.take(low_digits))
    is_other = (millionths / 10**6 != values) | (low_digits == 0)
    other_numbers = np.array(list(map(repr, values[is_other].tolist())), np.bytes_)
    numbers = numbers.astype(np.result_type(numbers, other_numbers))
    numbers[is_other] = other_numbers
    return numbers


@cache
def _build_digit_tables() -> tuple[NDArray[np.bytes_], NDArray[np.bytes_]]:
    """Return `0.000` to `0.999`, and `000` to `999` without their trailing zeros."""
    digits = np.array([b"%03d" % value for value in range(1000)])
    return np.strings.add(b"0.", digits), np.strings.rstrip(digits, b"0")
