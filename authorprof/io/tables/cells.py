"""The meaning of single cells: missing values, author ids, language tags and formulas."""

import logging
import math
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from itertools import chain, count, filterfalse
from string import ascii_lowercase
from typing import Any

import numpy as np
from numpy.typing import NDArray

from authorprof._utils.arrays import IntArray
from authorprof._utils.formatting import escape_control_characters, format_count
from authorprof.errors import AuthorprofError
from authorprof.io.tables.table import Table
from authorprof.text.languages import parse_language_code
from authorprof.text.platforms import load_platform_data

log = logging.getLogger(__name__)

type ColumnValues = Sequence[Any] | NDArray[Any]
"""A column to be written. None and NaN are empty cells."""

FORMULA_START = re.compile(r"'*[=+\-@\t\r]")
_TEXT_FORMULA = re.compile(r'="([^"]*)"')

# Stata, SAS and SPSS write these only for numbers, so in a column of posts a person typed them.
_MISSING_NUMBER_CODES = frozenset({".", *(f".{letter}" for letter in ascii_lowercase)})

# ISO 639's codes for no single language, its private range (which holds Twitter's `qme` and `qht`),
# detectors' codes for an unknown language, and the missing values that look like codes.
_NO_LANGUAGE_CODE = re.compile(r"und|zxx|mul|mis|art|q[a-t][a-z]|un|unk|xxx?|na|nan|nat|nil")
_TAG_SEPARATOR = re.compile(r"""^c\(|[][(){},;|'"]""")

# An id that matches this needs no parsing: it has no padding or escape, and is no decimal number.
_PLAIN_ID = re.compile(r"[0-9]++|(?![-+0-9.,' eE]*+\Z)[!-&(-<>-~](?:[ -~]*+(?<! ))")
_INTEGRAL_FLOAT = re.compile(r"(0|-?[1-9]\d{0,15})[.,]0")
# `12e345` may be a hash, and `1e+05` is how R writes exactly 100000.
_SCIENTIFIC_NOTATION = r"[-+]?(\d*[.,]\d+ ?e[-+]?\d+|\d[.,]?e\+0*[1-9]\d+|\d\d+e\+\d+)"
_LONG_DECIMAL = r"[-+]?(\d{16,}[.,]0+|\d{1,3}([,.' \xa0\u202f]\d{3}){5,}([.,]0+)?)"
_ROUNDED_NUMBER = re.compile(f"{_SCIENTIFIC_NOTATION}|{_LONG_DECIMAL}", re.IGNORECASE)
_MAX_EXACT_FLOAT = 2**53
_LONG_INTEGER = re.compile(r"[1-9][0-9]{16,39}")
_MIN_ODDS_OF_ROUNDING = 10_000
_ROUNDED_ID_ADVICE = "take the ids from the original data again, and import their column as text"


class DictionaryEncoder[T]:
    """Assigns consecutive integer codes to values, in the order of their first occurrence."""

    def __init__(self, initial_values: Sequence[T] = ()) -> None:
        self.codes: dict[T, int] = defaultdict(count().__next__)
        self.encode(initial_values)

    def encode(self, values: Sequence[T]) -> IntArray:
        return np.fromiter(map(self.codes.__getitem__, values), np.int32, len(values))

    def list_values(self) -> list[T]:
        """Return the value of each code."""
        return list(self.codes)


class MissingValues:
    """The cells that stand for a missing value in one table, and counts of them by column."""

    def __init__(self, table: Table) -> None:
        not_missing = table.options.not_missing or ()
        not_missing = not_missing.split(",") if isinstance(not_missing, str) else not_missing
        self.exempt_cells = frozenset(map(str.strip, not_missing))
        self.cells = (get_missing_cells() - self.exempt_cells) | {""}
        """The missing values, to be compared with stripped cells."""
        self.post_cells = self.cells - _MISSING_NUMBER_CODES
        """The same for the column of posts."""
        self._table_name = table.name
        self._counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)

    def record(self, column_name: str, outcome: str, row_counts: Mapping[str, int]) -> None:
        """Count rows by their missing cell. `outcome` has a `{}` for the number of rows."""
        if row_counts:
            self._counts[column_name, outcome].update(row_counts)

    def log_counts(self) -> None:
        for (column_name, outcome), row_counts in self._counts.items():
            cells = [cell for cell, _ in row_counts.most_common() if cell in get_missing_cells()]
            log.warning(
                "%s: %s, as %r is missing (%s)%s",
                self._table_name,
                outcome.format(format_count(row_counts.total(), "row")),
                column_name,
                format_cell_counts(row_counts),
                f"; --not-missing '{cells[0]}' makes that a value" if cells else "",
            )


def get_missing_cells() -> frozenset[str]:
    """Return the non-empty cells that are missing values by default."""
    return _MISSING_NUMBER_CODES.union(load_platform_data()["tables"]["missing_values"])


def format_cell_counts(counts: Counter[str]) -> str:
    """Return the most frequent cells as `NA: 20, empty: 3`."""
    pairs = (f"{cell or 'empty'}: {row_count}" for cell, row_count in counts.most_common(5))
    return escape_control_characters(", ".join(pairs))


def escape_formula(text: str) -> str:
    """Prefix an apostrophe to text that a spreadsheet would run as a formula."""
    return f"'{text}" if FORMULA_START.match(text) else text


def unescape_formula(cell: str) -> str:
    """Strip `cell`, and undo `escape_formula` and the `="007"` that keeps leading zeros."""
    cell = cell.strip()
    if cell.startswith("'") and FORMULA_START.match(cell):
        return cell[1:]
    match = _TEXT_FORMULA.fullmatch(cell)
    return match[1] if match else cell


def parse_language_tags(cell: str) -> str | None:
    """Return the language of a tag or a list of tags, or None unless they name exactly one."""
    codes = set()
    for tag in _TAG_SEPARATOR.split(cell):
        try:
            code = parse_language_code(tag)
        except AuthorprofError:
            continue
        if code and not _NO_LANGUAGE_CODE.fullmatch(code):
            codes.add(code)
    return codes.pop() if len(codes) == 1 else None


def parse_author_ids(cells: list[str], format_location: Callable[[int], str] = str) -> list[str]:
    """Return the id in each of `cells`, and refuse one that has lost digits in a float.

    `format_location` gives the location of a cell, by its index, for the error message.
    """
    unusual_cells = filterfalse(_PLAIN_ID.fullmatch, filterfalse(str.isalnum, dict.fromkeys(cells)))
    ids_by_cell = {}
    for cell in unusual_cells:
        author_id = unescape_formula(cell)
        # pandas writes integers as `7.0` if their column has a missing value.
        match = _INTEGRAL_FLOAT.fullmatch(author_id)
        if match and abs(int(match[1])) < _MAX_EXACT_FLOAT:
            author_id = match[1]
        elif _ROUNDED_NUMBER.fullmatch(author_id):
            raise AuthorprofError(
                f"{format_location(cells.index(cell))}: the author {author_id} is a long id that "
                f"was rounded: {_ROUNDED_ID_ADVICE}"
            )
        # JSON allows lone surrogates, which cannot be written.
        ids_by_cell[cell] = author_id.encode(errors="backslashreplace").decode()
    return list(map(ids_by_cell.get, cells, cells, strict=True)) if ids_by_cell else cells


def check_ids_not_rounded(ids: Iterable[str], table_name: str) -> None:
    """Refuse long ids that were rounded and then written in full, such as `791557233689870000`.

    One such id may be real, so they are refused only if all long ids look rounded, and the odds
    against that are high. Floats of an id's size lie `ulp` apart, so about one real id in `ulp`
    looks like a float.
    """
    odds, example = 1.0, ""
    for author_id in filter(_LONG_INTEGER.fullmatch, filter(str.isdecimal, ids)):
        significant_digits = repr(float(author_id)).partition("e")[0].replace(".", "")
        if significant_digits.ljust(len(author_id), "0") != author_id:
            return
        odds, example = odds * math.ulp(float(author_id)), author_id
    if odds > _MIN_ODDS_OF_ROUNDING:
        raise AuthorprofError(
            f"{table_name}: the long ids, such as {example}, were rounded: {_ROUNDED_ID_ADVICE}"
        )


def concatenate_blocks(
    header: Sequence[str], blocks: Iterable[Mapping[str, ColumnValues]]
) -> dict[str, ColumnValues]:
    """Return each column whole and of one type: a numeric array, or a list with None for NaN."""
    blocks = list(blocks)
    columns: dict[str, ColumnValues] = {}
    for name in header:
        parts = [block[name] for block in blocks]
        if parts and all(
            isinstance(part, np.ndarray) and part.dtype.kind in "iuf" for part in parts
        ):
            columns[name] = np.concatenate(parts)
            continue
        values = chain.from_iterable(p.tolist() if isinstance(p, np.ndarray) else p for p in parts)
        column = [None if value != value else value for value in values]
        if {str, float} <= set(map(type, column)):  # classes in one language, numbers in another
            column = [None if value is None else str(value) for value in column]
        columns[name] = column
    return columns
