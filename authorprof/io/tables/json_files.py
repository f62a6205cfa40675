"""JSON Lines, and JSON documents of any size."""

import json
import re
from collections.abc import Callable, Generator, Iterator, Sequence
from contextlib import closing, suppress
from typing import Any, NamedTuple, TextIO

from authorprof.errors import AuthorprofError
from authorprof.io.tables.files import MAX_ROW_CHARACTERS, TextTable, describe_row_limit
from authorprof.io.tables.nested import (
    DEPTH_MESSAGE,
    MAX_DEPTH,
    DepthError,
    Fields,
    build_block,
    select_nested,
)
from authorprof.io.tables.table import BLOCK_CHARACTERS, Column, EmptyTableError, RowBlock

MAX_CONTAINER_COUNT = 1_000_000
"""The limit on the lists and objects in one record, each of which takes up to 200 bytes."""

# Numbers stay text, so that no id is rounded. Python writes a missing number as NaN.
_DECODER = json.JSONDecoder(
    parse_int=str, parse_float=str, parse_constant=lambda _: None, strict=False
)
_WHITESPACE = " \t\r\n\ufeff"
_WHITESPACE_RUN = re.compile(f"[{_WHITESPACE}]*")
_ITEM_SEPARATOR = re.compile(f"[{_WHITESPACE}]*,[{_WHITESPACE}]*")
_ARRAY_OF_OBJECTS = re.compile(rf"[{_WHITESPACE}]*\[[{_WHITESPACE}]*\{{")
_OBJECT_ON_ONE_LINE = re.compile(rf"[{_WHITESPACE}]*\{{[^\r\n]*\}}[ \t]*[\r\n]")
_MAX_TOKEN_LENGTH = 16
"""A literal, escape or number that is this close to the end of a buffer may be truncated."""
_TOO_LARGE = object()

type _Object = dict[str, Any]


class _Records(NamedTuple):
    objects: list[_Object]
    row_numbers: list[int]


class JsonLinesTable(TextTable):
    """An object per line, or an array of objects. An invalid line is skipped and reported.

    A record may lack any key, but some record must have each required one.
    """

    def reject_row(self, row_number: int, cause: str) -> None:
        self._skip_row(row_number, cause)

    def _read_header(self, expected_names: Sequence[str]) -> list[str]:
        names: dict[str, None] = {}
        for records in self._iter_records():
            names |= dict.fromkeys(self._apply_to_fields(Fields.list_names, records))
        return list(names)

    def _iter_blocks(self, columns: Sequence[Column]) -> Iterator[RowBlock]:
        def select_columns(fields: Fields) -> list[list[Any] | None]:
            return [fields.select(column.name) for column in columns]

        unmatched = {index for index, column in enumerate(columns) if column.is_required}
        has_valid_row = False
        for records in self._iter_records():
            selections = self._apply_to_fields(select_columns, records)
            unmatched = {index for index in unmatched if selections[index] is None}
            block = build_block(self, columns, selections, records.row_numbers, json.dumps)
            has_valid_row = has_valid_row or (any(records.objects) and bool(block.row_numbers))
            yield block
        if self.errors and not has_valid_row:
            raise AuthorprofError(f"no {self.row_unit} can be read: {self.errors[0].message}")
        if unmatched:
            with closing(self._iter_records()) as blocks:
                header = self._apply_to_fields(Fields.list_names, next(blocks))
            raise self._make_missing_column_error(columns[min(unmatched)], header)

    def _suggest_option(self, column: Column, header: Sequence[str]) -> str:
        suggestion = super()._suggest_option(column, header)
        text_name = self.options.text_column
        parents = [name.partition(f".{text_name}")[0] for name in header if f".{text_name}" in name]
        if self.options.record_path or text_name in header or not parents:
            return suggestion
        return f"give --record-path {parents[0]} if that holds the records; otherwise {suggestion}"

    def _apply_to_fields[T](self, function: Callable[[Fields], T], records: _Records) -> T:
        """Return `function` of the records' fields. An error names a record that is too deep."""
        try:
            return function(Fields.from_records(records.objects))
        except DepthError:
            for record, row_number in zip(*records, strict=True):
                try:
                    function(Fields.from_records([record]))
                except DepthError:
                    location = f"{self.location_prefix}{row_number}"
                    raise AuthorprofError(f"{location}: {DEPTH_MESSAGE}") from None
            raise AuthorprofError(f"{self.name}: {DEPTH_MESSAGE}") from None

    def _iter_records(self) -> Generator[_Records]:
        """Yield the records in non-empty blocks."""
        has_records = False
        for records in self._parse_records():
            if records.objects:
                has_records = True
                if self.options.record_path:
                    _mark_telegram_forwards(records.objects)
                yield records
        if not has_records and not self.errors:
            record_path = self.options.record_path
            cause = f"has no records under --record-path {record_path}"
            raise EmptyTableError(self.name, cause if record_path else "is empty")

    def _is_json_lines(self, prefix: str) -> bool:
        """Return whether the file that starts with `prefix` is read line by line."""
        return not _ARRAY_OF_OBJECTS.match(prefix)

    def _parse_records(self) -> Iterator[_Records]:
        # A line that is truncated inside a character must not stop the decoder.
        with self._open_text("surrogateescape") as file:
            if self._is_json_lines(file.read(BLOCK_CHARACTERS)):
                line_count = 0
                for lines in self._iter_line_blocks(file):
                    yield self._parse_lines(lines, line_count + 1)
                    line_count += len(lines)
                return
        self.row_unit = "record"
        yield from self._parse_documents()

    def _parse_lines(self, lines: Sequence[str], first_line_number: int) -> _Records:
        objects: list[_Object] = []
        line_numbers: list[int] = []
        record_path = self.options.record_path
        for line_number, line in enumerate(lines, first_line_number):
            if not (text := line.strip(_WHITESPACE)):
                continue
            try:
                if len(text) > MAX_CONTAINER_COUNT:
                    _check_container_count(text)
                value, end = _DECODER.raw_decode(text)
                if type(value) is not dict or end < len(text):
                    raise ValueError("expected one JSON object per line")
                if not text.isascii():
                    text.encode()  # fails on the bytes that were not decoded
                if record_path:
                    objects += _extract_records(value, record_path)
                    line_numbers += [line_number] * (len(objects) - len(line_numbers))
                else:
                    objects.append(value)
                    line_numbers.append(line_number)
            except UnicodeEncodeError as error:
                raise self._make_encoding_error(f"line {line_number}") from error
            except (ValueError, RecursionError) as error:
                self.reject_row(line_number, _describe_error(error))
                if self.options.author_column is None and not record_path:
                    objects.append({})  # keeps the row numbers, which are the ids, of later lines
                    line_numbers.append(line_number)
        return _Records(objects, line_numbers)

    def _parse_documents(self) -> Iterator[_Records]:
        first_number = 1
        with self._open_text() as file:
            parser = _DocumentParser(file)
            try:
                for objects in parser.iter_record_blocks(self.options.record_path or ""):
                    row_numbers = list(range(first_number, first_number + len(objects)))
                    yield _Records(objects, row_numbers)
                    first_number += len(objects)
            except UnicodeError:
                raise
            except (ValueError, RecursionError) as error:
                location = f"{self.name}, line {parser.get_line_number()}"
                raise AuthorprofError(f"{location}: {_describe_error(error)}") from error


class JsonTable(JsonLinesTable):
    """A JSON array or object, or JSON Lines if the first line is a whole object."""

    def _is_json_lines(self, prefix: str) -> bool:
        return bool(_OBJECT_ON_ONE_LINE.match(prefix))


def _mark_telegram_forwards(records: Sequence[_Object]) -> None:
    """Replace the null `forwarded_from` that Telegram writes if the source's account was deleted.

    Its other messages lack the key. In any other table, a null means that a row is no forward.
    """
    for record in records:
        is_null = record.get("forwarded_from", "") is None
        if is_null and record.get("type") == "message" and "from_id" in record:
            record["forwarded_from"] = "Deleted Account"


class _DocumentParser:
    """Finds the records in a sequence of JSON documents, with a buffer of bounded size.

    The standard decoder parses every value that fits in the buffer. This class only steps through
    the items of the larger lists and objects that surround the records.
    """

    def __init__(self, file: TextIO) -> None:
        self._file = file
        self._buffer = ""
        self._position = 0
        self._is_at_end = False
        self._discarded_line_count = 0
        self._fill_count = 0

    def iter_record_blocks(self, record_path: str) -> Iterator[list[_Object]]:
        """Yield the records under `record_path`, in a block for each filling of the buffer."""
        block: list[_Object] = []
        fill_count = 1
        while self._peek_character():
            for records in self._walk_value(record_path, 0):
                block += records
                if self._fill_count > fill_count:
                    yield block
                    block, fill_count = [], self._fill_count
        yield block

    def get_line_number(self) -> int:
        return self._discarded_line_count + self._buffer.count("\n", 0, self._position) + 1

    def _walk_value(self, record_path: str | None, depth: int) -> Iterator[list[_Object]]:
        """Consume the next value, and yield its records. With `record_path` None, it has none."""
        if depth > MAX_DEPTH:
            raise DepthError(DEPTH_MESSAGE)
        opening = self._peek_character()
        value = self._decode_value(
            can_split=opening == "[" or (opening == "{" and record_path != "")
        )
        if value is not _TOO_LARGE:
            yield [] if record_path is None else _extract_records(value, record_path)
        elif opening == "[":
            for _ in self._iter_items("]"):
                items = self._decode_buffered_items()
                yield [] if record_path is None else _extract_records(items, record_path)
                yield from self._walk_value(record_path, depth + 1)
        else:
            for _ in self._iter_items("}"):
                key = self._decode_value(can_split=False)
                self._read_delimiter(":")
                remainders = (
                    r for _, r in Fields([str(key)], list).iter_matches(record_path or "")
                )
                yield from self._walk_value(
                    next(remainders, None) if record_path else None, depth + 1
                )

    def _iter_items(self, closing_bracket: str) -> Iterator[None]:
        """Consume the brackets and commas of a list or object, and yield before each item."""
        self._position += 1
        if self._peek_character() != closing_bracket:
            yield
        while self._read_delimiter("," + closing_bracket) == ",":
            yield

    def _decode_buffered_items(self) -> list[Any]:
        """Consume and return the items of a list that are in the buffer with their commas."""
        items = []
        self._peek_character()
        with suppress(json.JSONDecodeError):
            while True:
                item, end = _DECODER.raw_decode(self._buffer, self._position)
                if not (separator := _ITEM_SEPARATOR.match(self._buffer, end)):
                    break
                items.append(item)
                self._position = separator.end()
        return items

    def _decode_value(self, *, can_split: bool) -> Any:
        """Consume and return the next value, or return `_TOO_LARGE` if it is to be split."""
        self._peek_character()
        while True:
            safe_end = len(self._buffer) - _MAX_TOKEN_LENGTH
            try:
                value, end = _DECODER.raw_decode(self._buffer, self._position)
            except json.JSONDecodeError as error:
                is_truncated = error.msg.startswith("Unterminated") or error.pos >= safe_end
                if self._is_at_end or not is_truncated:
                    self._position = error.pos
                    raise
            else:
                if self._is_at_end or end < safe_end:
                    self._position = end
                    return value
            if can_split and len(self._buffer) - self._position >= BLOCK_CHARACTERS:
                return _TOO_LARGE
            self._fill_buffer()

    def _read_delimiter(self, delimiters: str) -> str:
        character = self._peek_character()
        if not character or character not in delimiters:
            raise ValueError(f"not JSON: expected {' or '.join(map(repr, delimiters))}")
        self._position += 1
        return character

    def _peek_character(self) -> str:
        """Skip whitespace, and return the next character, or "" at the end of the file."""
        while True:
            whitespace = _WHITESPACE_RUN.match(self._buffer, self._position)
            self._position = whitespace.end() if whitespace else self._position
            if self._position < len(self._buffer) or self._is_at_end:
                return self._buffer[self._position : self._position + 1]
            self._fill_buffer()

    def _fill_buffer(self) -> None:
        """Discard the consumed text, and at least double the remainder, so that time is linear."""
        remainder = self._buffer[self._position :]
        if len(remainder) >= MAX_ROW_CHARACTERS:
            raise ValueError(
                f"{describe_row_limit()}: if it holds many records, give --record-path"
            )
        size = min(max(len(remainder), BLOCK_CHARACTERS), MAX_ROW_CHARACTERS - len(remainder))
        addition = self._file.read(size)
        self._discarded_line_count = self.get_line_number() - 1
        self._buffer, self._position, self._is_at_end = remainder + addition, 0, not addition
        self._fill_count += 1
        if len(self._buffer) > 2 * BLOCK_CHARACTERS:
            _check_container_count(self._buffer)


def _extract_records(value: Any, record_path: str) -> list[_Object]:
    """Return the objects under `record_path` in `value`, with all lists flattened."""
    values = (select_nested([value], record_path) or []) if record_path else [value]
    for _ in range(MAX_DEPTH):
        if set(map(type, values)) <= {dict}:
            return values
        if any(not isinstance(item, dict | list | None) for item in values):
            raise ValueError("expected a JSON object for each record, not a string or a number")
        lists = (item if isinstance(item, list) else [item] for item in values if item is not None)
        values = [item for items in lists for item in items]
    raise DepthError(DEPTH_MESSAGE)


def _check_container_count(text: str) -> None:
    if text.count("[") + text.count("{") > MAX_CONTAINER_COUNT:
        raise ValueError(
            f"the record exceeds the limit of {MAX_CONTAINER_COUNT:,} lists and objects: "
            "if it holds many records, give --record-path"
        )


def _describe_error(error: ValueError | RecursionError) -> str:
    if isinstance(error, json.JSONDecodeError):
        return f"not JSON: {error.msg.removesuffix(' starting at')}"
    return DEPTH_MESSAGE if isinstance(error, RecursionError) else str(error)
