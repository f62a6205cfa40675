"""Selection of dotted names from the nested values of JSON, Parquet and data frames.

The functions work on a whole column at a time, and convert its values to the cells that a CSV
file of the same table would have.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from decimal import Decimal
from functools import cache, partial
from itertools import chain, islice, repeat
from types import NoneType
from typing import Any

import numpy as np

from authorprof.io.tables.table import (
    Column,
    ColumnType,
    RowBlock,
    Table,
    index_column_names,
)
from authorprof.labels import normalize_column_name

MAX_DEPTH = 100
"""The limit on the nesting of the lists and objects that are searched."""
DEPTH_MESSAGE = f"the nesting of lists and objects exceeds the limit of {MAX_DEPTH} levels"

_LIST_TYPES = (list, tuple, np.ndarray)


class DepthError(ValueError):
    """A value is nested more than `MAX_DEPTH` levels deep."""


class Fields:
    """The fields of a sequence of records, given their keys and a loader for one key's values."""

    def __init__(
        self, keys: Sequence[Any], load_values: Callable[[Any], list[Any]], depth: int = 0
    ) -> None:
        if depth > MAX_DEPTH:
            raise DepthError(DEPTH_MESSAGE)
        self._keys = keys
        self._indices_by_name = index_column_names(map(str, keys))
        self._load_values = cache(load_values)
        self._depth = depth

    @classmethod
    def from_records(cls, records: Sequence[dict[Any, Any]], depth: int = 0) -> Fields:
        keys = list(dict.fromkeys(chain.from_iterable(records)))
        return cls(keys, partial(_get_values, records), depth)

    def iter_matches(self, name: str) -> Iterator[tuple[Any, str]]:
        """Yield each key that is a dotted prefix of `name`, and the remainder of `name`.

        The longest prefix comes first, so a key `user.id` takes precedence over `id` in `user`.
        """
        parts = name.split(".")
        for length in range(len(parts), 0, -1):
            prefix = ".".join(parts[:length])
            indices = self._indices_by_name.get(normalize_column_name(prefix), ())
            for index in sorted(indices, key=lambda index: self._keys[index] != prefix):
                yield self._keys[index], ".".join(parts[length:])

    def select(self, name: str) -> list[Any] | None:
        """Return each record's value under the dotted `name`, or None if no record has it."""
        selected = None
        for key, remainder in self.iter_matches(name):
            values: list[Any] | None = self._load_values(key)
            if values and remainder:
                values = select_nested(values, remainder, self._depth + 1)
            if selected is None:
                selected = values
            elif values is not None:
                selected = [b if a is None else a for a, b in zip(selected, values, strict=True)]
        return selected

    def list_names(self) -> list[str]:
        """Return the dotted name of every field that is not an object or a list of objects."""
        names = []
        for key in self._keys:
            records = list(_iter_objects(self._load_values(key), self._depth + 1))
            inner_names = Fields.from_records(records, self._depth + 1).list_names()
            names += [f"{key}.{name}" for name in inner_names] or [str(key)]
        return names


def _get_values(records: Sequence[dict[Any, Any]], key: Any) -> list[Any]:
    return list(map(dict.get, records, repeat(key)))


def select_nested(values: Sequence[Any], name: str, depth: int = 0) -> list[Any] | None:
    """Return what each of `values` has under the dotted `name`, or None if none of them has it.

    An object gives its field, a list gives the list of its items' fields, and any other value
    gives None.
    """
    if depth > MAX_DEPTH:
        raise DepthError(DEPTH_MESSAGE)
    if not any(issubclass(value_type, _LIST_TYPES) for value_type in set(map(type, values))):
        records = [value if isinstance(value, dict) else {} for value in values]
        return Fields.from_records(records, depth).select(name)
    lists = (value if isinstance(value, _LIST_TYPES) else [value] for value in values)
    if (fields := select_nested(list(chain.from_iterable(lists)), name, depth + 1)) is None:
        return None
    remaining = iter(fields)
    return [
        list(islice(remaining, len(value))) if isinstance(value, _LIST_TYPES) else next(remaining)
        for value in values
    ]


def _iter_objects(values: Sequence[Any], depth: int = 0) -> Iterator[dict[Any, Any]]:
    """Yield the objects among `values` and in their lists."""
    if depth > MAX_DEPTH:
        raise DepthError(DEPTH_MESSAGE)
    for value in values:
        if isinstance(value, dict):
            yield value
        elif isinstance(value, list):
            yield from _iter_objects(value, depth + 1)


def build_block(
    table: Table,
    columns: Sequence[Column],
    selections: Sequence[list[Any] | None],
    row_numbers: Sequence[int],
    format_boolean: Callable[[bool], str] = str,
) -> RowBlock:
    """Convert the values in `selections` to cells, and reject the rows where that fails.

    A required column that is None in `selections` gets empty cells.
    """
    causes: dict[int, str] = {}

    def convert_values(values: list[Any] | None, column: Column) -> list[Any] | None:
        if values is None:
            return [""] * len(row_numbers) if column.is_required else None
        value_types = set(map(type, values))
        if value_types <= {str}:
            return values
        if value_types <= {str, int, NoneType}:
            return ["" if value is None else str(value) for value in values]
        cells: list[Any] = []
        for index, value in enumerate(values):
            try:
                is_boolean = isinstance(value, bool)
                cells.append(format_boolean(value) if is_boolean else _convert_value(value, column))
            except ValueError as error:
                causes.setdefault(index, str(error))
                cells.append("")
        return cells

    cells = list(map(convert_values, selections, columns, strict=True))
    for index, cause in sorted(causes.items()):
        table.reject_row(row_numbers[index], cause)
    block = RowBlock(cells, row_numbers, table.location_prefix)
    # Where the row numbers are the ids, a rejected row stays, with an empty cell.
    return block if table.options.author_column is None else block.drop_rows(causes)


def _convert_value(value: Any, column: Column) -> str | list[str]:
    if isinstance(value, (dict, *_LIST_TYPES)):
        if column.type is ColumnType.FLAG:
            return "true" if _has_content(value) else ""
        if column.type is ColumnType.TAGS:
            return _format_tags(value)
        if column.type is ColumnType.POSTS and not isinstance(value, dict):
            if _is_rich_text(value):
                return "".join(map(_format_text_entity, value))
            return [format_scalar(post, column.name) for post in value]
    return format_scalar(value, column.name)


def _has_content(value: Any) -> bool:
    """Return whether a list or object holds anything. A null struct may be an object of nulls."""
    return any(item is not None for item in (value.values() if isinstance(value, dict) else value))


def _format_tags(value: Any) -> str:
    """Return the strings in a list, an object or a list of objects, each in quotes."""
    items = [value] if isinstance(value, dict) else value
    tags = chain.from_iterable(
        item.values() if isinstance(item, dict) else [item] for item in items
    )
    return ", ".join(f"'{tag}'" for tag in tags if isinstance(tag, str))


def _is_rich_text(items: Iterable[Any]) -> bool:
    """Return whether a list is one Telegram message: strings, and entities with a type and text."""
    entities = [item for item in items if not isinstance(item, str)]
    return bool(entities) and all(
        isinstance(entity, dict) and "type" in entity and isinstance(entity.get("text"), str)
        for entity in entities
    )


def _format_text_entity(entity: str | dict[str, str]) -> str:
    if isinstance(entity, str):
        return entity
    is_quotation = entity["type"] == "blockquote"
    return f"<blockquote>{entity['text']}</blockquote>" if is_quotation else entity["text"]


def format_scalar(value: object, column_name: str) -> str:
    """Return the cell for a single value. Raise `ValueError` for a list or an object."""
    if isinstance(value, str):
        return value
    if isinstance(value, dict):
        field = str(next(iter(value), "name"))
        advice = f"name one of its fields, as in {column_name}.{field}"
        if field.isdecimal():
            advice = 'save the table with a record per row, as in to_json(orient="records")'
        raise ValueError(f"{column_name!r} holds an object: {advice}")
    if isinstance(value, (*_LIST_TYPES, set)):
        raise ValueError(f"{column_name!r} holds a list where a single value is expected")
    if isinstance(value, bytes):
        return value.decode()
    if isinstance(value, Decimal) and value.is_finite():
        # A decimal is exact, so it must not be spelled like a float that may have been rounded.
        integer = value.to_integral_value()
        return f"{integer if integer == value else value:f}"
    is_nan = isinstance(value, float) and value != value
    return "" if value is None or is_nan else str(value)
