"""Columns and ids by which platforms mark the rows that are not a person's own posts."""

import re
from collections.abc import Callable, Collection, Mapping, Sequence
from functools import cache, partial
from itertools import compress, repeat
from typing import Any

import numpy as np

from authorprof._utils.arrays import BoolArray
from authorprof.io.tables.cells import get_missing_cells
from authorprof.io.tables.table import Column, ColumnType, TableOptions
from authorprof.labels import normalize_column_name
from authorprof.text.platforms import load_platform_data

_FALSE_CELL = re.compile(r"|false|f|no|n|falsch|faux|falso|onwaar|[-+]?0(\.0)?|-1(\.0)?|\[\]|\{\}")
_SURVEY_IMPORT_PREFIX = '{"ImportId"'

type _Marker = tuple[Column, Callable[[str], object]]
"""An optional column, and a predicate for the stripped cells that mark a row."""


class RowMarkers:
    """Recognizes reposts and Qualtrics' extra header rows by the cells of `columns`."""

    def __init__(self, options: TableOptions) -> None:
        platform_data = load_platform_data()["tables"]
        missing_cells = get_missing_cells()

        def is_flag_set(cell: str) -> bool:
            return cell not in missing_cells and not _FALSE_CELL.fullmatch(cell.lower())

        repost_markers: list[_Marker] = [
            (Column(name, ColumnType.FLAG, is_required=False), is_flag_set)
            for name in platform_data["repost_columns"]
        ]
        repost_markers += _build_value_markers(platform_data["repost_values"])
        # With an author such as `retweeted_status.user.id`, the reposted posts are the input.
        parent_name = (options.author_column or options.text_column).partition(".")[0]
        marker_names = {normalize_column_name(column.name) for column, _ in repost_markers}
        reads_reposted = normalize_column_name(parent_name) in marker_names
        self._repost_markers = [] if reads_reposted else repost_markers
        self._survey_markers = _build_value_markers(platform_data["survey_header_values"])
        self.columns = [column for column, _ in self._repost_markers + self._survey_markers]

    def find_reposts(self, cells: Sequence[list[str] | None], row_count: int) -> BoolArray:
        """Mark the reposts, forwards and boosts, given the `cells` of `columns`."""
        return _apply_markers(self._repost_markers, cells[: len(self._repost_markers)], row_count)

    def find_survey_headers(
        self, cells: Sequence[list[str] | None], first_cells: Sequence[Any]
    ) -> BoolArray:
        """Mark Qualtrics' row of question texts and the row of import ids that follows it.

        `first_cells` holds the cells of any one column of the table.
        """
        row_count = len(first_cells)
        is_header = _apply_markers(
            self._survey_markers, cells[len(self._repost_markers) :], row_count
        )
        if list not in set(map(type, first_cells)):
            has_prefix = map(str.startswith, first_cells, repeat(_SURVEY_IMPORT_PREFIX))
            is_import_row = np.fromiter(has_prefix, bool, row_count)
            is_header |= is_import_row
            is_header[:-1] |= is_import_row[1:]
        return is_header


def find_non_person_ids(ids: Collection[str]) -> set[str]:
    """Return those of `ids` that stand for a bot, a service or all deleted accounts."""
    is_non_person = map(_compile_non_person_pattern().fullmatch, map(str.lower, ids))
    return set(compress(ids, is_non_person))


@cache
def _compile_non_person_pattern() -> re.Pattern[str]:
    """Compile the pattern for lowercase ids, which is faster than one that ignores case."""
    return re.compile("|".join(load_platform_data()["tables"]["non_person_ids"]).lower())


def _build_value_markers(values_by_column: Mapping[str, Sequence[str]]) -> list[_Marker]:
    """A value marks a row as the whole cell, or in quotes inside a serialized list or object."""
    markers: list[_Marker] = []
    for name, values in values_by_column.items():
        alternatives = "|".join(map(re.escape, values))
        pattern = rf"""(?i)(?:\A|['"]|type=)(?:{alternatives})(?:\Z|['">])"""
        column = Column(name, ColumnType.TAGS, is_required=False)
        markers.append((column, partial(re.search, pattern)))
    return markers


def _apply_markers(
    markers: Sequence[_Marker], columns: Sequence[list[str] | None], row_count: int
) -> BoolArray:
    is_marked = np.zeros(row_count, bool)
    for (_, is_marking), cells in zip(markers, columns, strict=True):
        if marking_cells := {cell for cell in set(cells or ()) if is_marking(cell.strip())}:
            is_marked |= np.fromiter(map(marking_cells.__contains__, cells or ()), bool, row_count)
    return is_marked
