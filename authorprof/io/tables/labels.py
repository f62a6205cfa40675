"""Parsing of label columns, which hold either numbers or classes."""

import logging
import math
import re
from collections import Counter
from collections.abc import Collection, Mapping
from unicodedata import normalize

from authorprof.errors import AuthorprofError
from authorprof.io.tables.cells import get_missing_cells, unescape_formula
from authorprof.labels import merge_aliases
from authorprof.records import Label

log = logging.getLogger(__name__)

NUMBER, CATEGORY = "number", "category"

_MISSING_NUMBERS = ("na", "n/a", "#n/a", "nan", "null", "none", "-")
_BINARY_CODES = ({"0", "1"}, {"1", "2"}, {"-1", "1"})
_PLAIN_NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)(e[-+]?\d+)?", re.IGNORECASE)
_FORMATTED_NUMBER = re.compile(r"[-+($€£ ]*\d[\d.,' ]*[%)$€£-]?")
_INTEGRAL_FLOAT = re.compile(r"(?:(-?[1-9]\d*)|-?0?)(?:\.0+(?:e\+00)?|,00?)")
_ZERO_PADDED_CODE = re.compile(r"0\d+")
_AMBIGUOUS_COMMA_NUMBER = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


class InvalidNumberError(AuthorprofError):
    """A column of numbers has a cell that is not one, or that is ambiguous."""


def split_label_type(label: str) -> tuple[str, str | None]:
    """Split `age:number` into the name and the type. For plain `age`, the type is None."""
    name, _, label_type = label.rpartition(":")
    return (name, label_type) if name and label_type in (NUMBER, CATEGORY) else (label, None)


def parse_labels(
    table_name: str, name: str, label_type: str | None, cell_counts: Mapping[str, int]
) -> dict[str, Label]:
    """Map each distinct cell of the column `name` to its label. A blank cell has no entry.

    Args:
        table_name: The table, for messages.
        name: The column.
        label_type: `NUMBER`, `CATEGORY`, or None to infer the type from the cells.
        cell_counts: The frequency of each cell. A class is named by its most frequent spelling.
    """
    texts = {cell: text for cell in cell_counts if (text := normalize_cell(cell))}
    candidates = {
        cell: text for cell, text in texts.items() if text.lower() not in _MISSING_NUMBERS
    }
    if (label_type or _infer_type(set(candidates.values()))) == NUMBER:
        return _parse_numbers(f"{table_name}, column {name!r}", name, candidates)
    possibly_missing = set(texts.values()) - set(candidates.values()) - get_missing_cells()
    if label_type is None and possibly_missing:
        message = "%s: %r is read as a class; an unknown label is an empty cell"
        log.warning(message, name, min(possibly_missing))
    text_counts: Counter[str] = Counter()
    for cell, text in texts.items():
        text_counts[text] += cell_counts[cell]
    classes = merge_aliases(name, text_counts)
    return {cell: classes[text] for cell, text in texts.items()}


def normalize_cell(cell: str) -> str:
    """Return a label's plain spelling. pandas writes the code 1 as `1.0`, and SPSS 0 as `.00`."""
    text = normalize("NFC", " ".join(unescape_formula(cell).split())).replace("\N{MINUS SIGN}", "-")
    match = _INTEGRAL_FLOAT.fullmatch(text)
    return (match[1] or "0") if match else text


def _infer_type(texts: Collection[str]) -> str:
    is_binary = any(codes.issuperset(texts) for codes in _BINARY_CODES)
    if is_binary or any(map(_ZERO_PADDED_CODE.fullmatch, texts)):
        return CATEGORY
    number_count = sum(
        bool(_PLAIN_NUMBER.fullmatch(text) or _FORMATTED_NUMBER.fullmatch(text)) for text in texts
    )
    return NUMBER if 2 * number_count > len(texts) else CATEGORY


def _parse_numbers(location: str, name: str, texts: Mapping[str, str]) -> dict[str, Label]:
    comma_texts = [text for text in texts.values() if "," in text]
    if comma_texts and all(map(_AMBIGUOUS_COMMA_NUMBER.fullmatch, comma_texts)):
        raise InvalidNumberError(
            f"{location}: the comma in {comma_texts[0]!r} may mark decimals or thousands: "
            "write numbers as 1234 or 1.234"
        )
    numbers: dict[str, Label] = {}
    for cell, text in texts.items():
        value = float(text.replace(",", ".")) if _PLAIN_NUMBER.fullmatch(text) else math.nan
        if not math.isfinite(value):
            raise InvalidNumberError(
                f"{location}: {text!r} is not a plain number: correct it, "
                f"or read the column as classes with --label {name}:{CATEGORY}"
            )
        numbers[cell] = value
    return numbers
