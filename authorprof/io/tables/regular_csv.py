"""Splits regular CSV with numpy, which creates strings only for the requested columns.

Text is regular if its quotes follow RFC 4180 and all of its rows have the same number of cells.
Programs write such files. The `csv` module reads all others, and reports their errors.
"""

from typing import NamedTuple

import numpy as np

from authorprof._utils.arrays import BoolArray, IntArray
from authorprof.text.characters import CodePoints, to_code_points

_QUOTE, _SPACE, _CARRIAGE_RETURN, _LINE_FEED = b'" \r\n'


class RegularRows(NamedTuple):
    """The complete rows at the start of a text.

    Attributes:
        text: The whole text, and `code_points` the same as an array.
        starts, ends: Shape (n_rows, n_columns). The span of each cell, with its quotes.
        line_offsets: Shape (n_rows + 1,). The number of lines before each row, and in all rows.
        remainder: The text after the last complete row.
    """

    text: str
    code_points: CodePoints
    starts: IntArray
    ends: IntArray
    line_offsets: IntArray
    remainder: str

    def read_column(self, column_index: int) -> list[str]:
        """Return the cells of a column, as a `csv.reader` with `skipinitialspace` does."""
        text, starts, ends = self.text, self.starts[:, column_index], self.ends[:, column_index]
        first_characters = self.code_points.take(starts)
        is_quoted = first_characters == _QUOTE
        spans = zip((starts + is_quoted).tolist(), (ends - is_quoted).tolist(), strict=True)
        cells = [text[start:end] for start, end in spans]
        for row in np.flatnonzero(is_quoted).tolist():
            if '"' in cells[row]:
                cells[row] = cells[row].replace('""', '"')
        for row in np.flatnonzero(first_characters == _SPACE).tolist():
            cells[row] = cells[row].lstrip(" ")
        return cells


def split_regular_rows(text: str, delimiter: str, column_count: int) -> RegularRows | None:
    """Locate the cells of `text`, which starts with a row. Return None unless it is regular."""
    # The padding is what precedes the first character. At the end, it defers a carriage return
    # to the next text, which may start with its line feed.
    code_points = to_code_points(text + "\n")
    characters = code_points[:-1]
    positions = np.flatnonzero(
        (characters == ord(delimiter)) | (characters == _QUOTE) | (characters <= _CARRIAGE_RETURN)
    )
    marks, previous, following = (code_points.take(positions + shift) for shift in (0, -1, 1))
    is_quote = marks == _QUOTE
    is_inside_quotes = np.logical_xor.accumulate(is_quote)  # after each mark
    outer_neighbours = np.where(is_inside_quotes, previous, following)[is_quote]
    if not np.isin(outer_neighbours, list(f'{delimiter}"\r\n'.encode())).all():
        return None

    is_line_end = (marks == _LINE_FEED) | ((marks == _CARRIAGE_RETURN) & (following != _LINE_FEED))
    is_separator = (is_line_end | (marks == ord(delimiter))) & ~is_inside_quotes
    separators = _group_by_row(np.flatnonzero(is_separator), is_line_end, column_count)
    if separators is None:
        return None
    boundaries = np.append(0, positions[separators] + 1)
    starts = boundaries[:-1].reshape(-1, column_count)
    is_crlf = (marks == _LINE_FEED) & (previous == _CARRIAGE_RETURN)
    ends = (positions - is_crlf)[separators]
    if (starts[:, 0] == ends[:, -1]).any():  # a blank line is not a row of one empty cell
        return None
    line_offsets = np.append(0, is_line_end.cumsum()[separators[:, -1]])
    return RegularRows(text, code_points, starts, ends, line_offsets, text[boundaries[-1] :])


def _group_by_row(
    separators: IntArray, is_line_end: BoolArray, column_count: int
) -> IntArray | None:
    """Return the `separators` of the complete rows, with shape (n_rows, `column_count`).

    They are indices into `is_line_end`. The result is None if a row has another number of them.
    """
    row_ends = np.flatnonzero(is_line_end[separators])
    if (np.diff(row_ends, prepend=-1) != column_count).any():
        return None
    return separators[: len(row_ends) * column_count].reshape(-1, column_count)
