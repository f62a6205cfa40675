"""Tables of predictions, with a row per author: their columns, and reading them back."""

import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import partial
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from authorprof._utils.arrays import FloatArray
from authorprof.editions import PERSONALITY
from authorprof.errors import AuthorprofError
from authorprof.io.tables.cells import (
    MissingValues,
    check_ids_not_rounded,
    parse_author_ids,
    parse_language_tags,
    unescape_formula,
)
from authorprof.io.tables.formats import Input, open_secondary_table
from authorprof.io.tables.labels import (
    CATEGORY,
    NUMBER,
    InvalidNumberError,
    normalize_cell,
    parse_labels,
)
from authorprof.io.tables.output import TableOutput
from authorprof.io.tables.table import (
    DEFAULT_TABLE_OPTIONS,
    FIRST_PREDICTION_COLUMNS,
    Column,
    ColumnType,
    RowBlock,
    Table,
    TableOptions,
    index_column_names,
)
from authorprof.labels import normalize_column_name
from authorprof.records import BatchPredictions, Label, ReadError, log_read_errors

_DECIMAL_COUNT = 6
_PROBABILITY_INFIX, _SCORE_INFIX = "_prob_", "_score_"
_RETYPED_INFIX = re.compile("[ _](prob|score)[ _]", re.IGNORECASE)
_CLASS_COLUMN = re.compile(r"(.+?)_(?:prob|score)_.*", re.DOTALL)
_FRACTION = re.compile(r"-?\d+[.,]\d+|-?\d[.,]?\d*e[-+]\d+", re.IGNORECASE)
_CONSTANT_NUMBERS = ({"0.0"}, {"1.0"}, {"2.0"}, {"-1.0"})
"""A constant prediction for a number can be spelled like a class code."""


@dataclass(frozen=True, slots=True)
class PredictionTable:
    """The columns of a table of predictions, each with one value per row.

    Args:
        ids: The author ids.
        langs: The language codes, or None.
        labels: By trait column. None is an empty cell, which means that there is no prediction.
        probabilities: By trait and class, with shape (n_rows,) and NaN for an empty cell.
        scores: Likewise, for methods that are not calibrated.
        errors: The rows that were skipped.
    """

    ids: list[str]
    langs: list[str | None]
    labels: Mapping[str, list[Label | None]]
    probabilities: Mapping[str, Mapping[str, FloatArray]]
    scores: Mapping[str, Mapping[str, FloatArray]]
    errors: Sequence[ReadError] = ()


def tabulate_predictions(predictions: BatchPredictions) -> dict[str, NDArray[Any]]:
    """Return the columns `author, lang, posts, gender, gender_prob_female` and so on.

    Each has shape (n_authors,). For an author with no prediction, a label is None and a number NaN.
    """
    check_trait_names(predictions.classes)
    columns: dict[str, NDArray[Any]] = {
        "author": np.array(predictions.ids, object),
        "lang": np.full(len(predictions), predictions.lang, object),
        "posts": predictions.post_counts,
    }
    infix = _PROBABILITY_INFIX if predictions.calibrated else _SCORE_INFIX
    for trait, class_names in predictions.classes.items():
        values = predictions.values[trait].astype(np.float64)
        values[~predictions.has_prediction] = np.nan
        if not class_names:
            columns[trait] = values[:, 0]
            continue
        columns[trait] = predictions.get_labels(trait)
        columns[trait][~predictions.has_prediction] = None
        names = [f"{trait}{infix}{name}" for name in class_names]
        columns |= zip(names, values.round(_DECIMAL_COUNT).T, strict=True)
    return columns


def check_trait_names(traits: Iterable[str]) -> None:
    """Refuse a trait that has the name of one of the columns of every table of predictions."""
    for trait in traits:
        if normalize_column_name(trait) in FIRST_PREDICTION_COLUMNS:
            raise AuthorprofError(
                f"a label cannot be named {trait!r}, as every table of predictions has the "
                f"columns {', '.join(FIRST_PREDICTION_COLUMNS)}: rename it"
            )


class _PredictionOutput(TableOutput):
    def write_blocks(self, header: Sequence[str], blocks: Iterable[Mapping[str, Any]]) -> None:
        # A column of fractions that is no known trait may be one that the user has added.
        self._description = "a table of predictions with only these traits"
        self._is_replaceable = partial(is_prediction_table, traits={*header, *PERSONALITY})
        super().write_blocks(header, blocks)


def open_prediction_output(path: str | PathLike[str]) -> TableOutput:
    """Return the destination of a table of predictions, which replaces only another such table."""
    return _PredictionOutput(path, "a table of predictions", is_prediction_table)


def is_prediction_table(table: Table, traits: Collection[str] | None = None) -> bool:
    """Return whether `table` has only columns that `predict` writes.

    If `traits` is given, every numeric trait of the table must be one of them.
    """
    with suppress(AuthorprofError):
        # Most other tables fail this test, which is faster than listing the names in JSON.
        post_counts = _read_first_cells(table, FIRST_PREDICTION_COLUMNS)[-1]
        if not all(map(str.isdecimal, post_counts[:1])):
            return False
        names = table.read_column_names(FIRST_PREDICTION_COLUMNS)
        if tuple(names[:3]) != FIRST_PREDICTION_COLUMNS or not names[3:]:
            return False
        matches = [match for name in names if (match := _CLASS_COLUMN.fullmatch(name))]
        categorical_names = {name for match in matches for name in match.group(0, 1)}
        numeric_names = [name for name in names[3:] if name not in categorical_names]
        # A regression gives fractions, whereas a user's column of numbers mostly holds integers.
        are_estimates = all(
            not any(cells) or any(map(_FRACTION.fullmatch, cells))
            for cells in _read_first_cells(table, ["author", *numeric_names])[1:]
        )
        are_known = traits is None or set(numeric_names) <= set(traits)
        return are_estimates and are_known and not table.errors
    return False


def has_class_columns(names: Sequence[str]) -> bool:
    """Return whether a header has the probabilities or the scores of a trait's classes."""
    if tuple(names[:3]) == FIRST_PREDICTION_COLUMNS and _find_class_columns(names, _SCORE_INFIX):
        return True
    return bool(_find_class_columns(names, _PROBABILITY_INFIX))


def _read_first_cells(table: Table, names: Sequence[str]) -> list[list[str]]:
    """Return the columns `names` of the first block of rows."""
    for block in table.iter_blocks(list(map(Column, names))):
        return [cells or [] for cells in block.columns]
    return [[] for _ in names]


def open_prediction_table(
    table_input: Input, options: TableOptions = DEFAULT_TABLE_OPTIONS
) -> Table | None:
    """Open a run, given the `options` of the truth table. Return None if it is not a table."""
    return open_secondary_table(table_input, replace(options, author_column="author", sheet=None))


def read_predictions(table: Table) -> PredictionTable:
    """Read a table that `predict` wrote, or any with `author` and a column for each trait."""
    header = table.read_column_names(["author"])
    for key, indices in index_column_names(header).items():
        if len(indices) > 1:
            raise AuthorprofError(f"{table.name}: {len(indices)} columns are named {key!r}")
    stored_names = {
        _normalize_infix(name): name
        for name in header
        if normalize_column_name(name) not in FIRST_PREDICTION_COLUMNS
    }
    probability_names = _find_class_columns(stored_names, _PROBABILITY_INFIX)
    score_names = _find_class_columns(stored_names, _SCORE_INFIX)
    number_names = {
        name
        for names_by_class in (*probability_names.values(), *score_names.values())
        for name in names_by_class.values()
    }
    columns = [
        Column("author", ColumnType.ID),
        Column("lang", ColumnType.TAGS, is_required=False),
        *(Column(name, ColumnType.TAGS, is_required=False) for name in stored_names.values()),
    ]
    missing = MissingValues(table)
    ids: list[str] = []
    tags: list[str] = []
    parts: dict[str, list[Any]] = {name: [] for name in stored_names}
    for block in table.iter_blocks(columns):
        block = _drop_rows_without_id(block, missing)
        block_ids, block_tags, *others = (c or [""] * len(block.row_numbers) for c in block.columns)
        ids += block_ids
        tags += block_tags
        for name, cells in zip(stored_names, others, strict=True):
            if name in number_names:
                parts[name].append(_parse_numbers(cells, block, missing))
            else:
                parts[name] += cells
    check_ids_not_rounded(dict.fromkeys(ids), table.name)

    labels = {}
    for name in filter(lambda name: name not in number_names, stored_names):
        class_names = {*probability_names.get(name, ()), *score_names.get(name, ())}
        labels[name] = _parse_trait_column(table.name, name, parts[name], class_names, missing)
    probabilities, scores = (
        {
            trait: {label: np.concatenate([[], *parts[name]]) for label, name in names.items()}
            for trait, names in names_by_trait.items()
        }
        for names_by_trait in (probability_names, score_names)
    )
    languages_by_tag = {tag: parse_language_tags(tag) for tag in set(tags)}
    missing.log_counts()
    log_read_errors(table.errors)
    langs = list(map(languages_by_tag.__getitem__, tags))
    return PredictionTable(ids, langs, labels, probabilities, scores, table.errors)


def _normalize_infix(name: str) -> str:
    """Return `Gender_prob_Female` for a header that was retyped as `Gender Prob Female`."""
    return _RETYPED_INFIX.sub(lambda match: f"_{match[1].lower()}_", unescape_formula(name))


def _find_class_columns(names: Collection[str], infix: str) -> dict[str, dict[str, str]]:
    """Return the names of the form TRAIT + `infix` + CLASS, by trait column and class."""
    traits_by_key = {name.lower(): name for name in names}
    names_by_trait: dict[str, dict[str, str]] = {}
    for name in names:
        for match in re.finditer(infix, name):
            if trait := traits_by_key.get(name[: match.start()].lower()):
                names_by_trait.setdefault(trait, {})[normalize_cell(name[match.end() :])] = name
    return names_by_trait


def _drop_rows_without_id(block: RowBlock, missing: MissingValues) -> RowBlock:
    """Parse the ids in the first column of `block`, and drop the rows where they are missing."""
    block.columns[0] = ids = parse_author_ids(block.columns[0] or [], block.format_location)
    indices = [index for index, author_id in enumerate(ids) if author_id in missing.cells]
    filled_indices = (i for i in indices if any(c and c[i].strip() for c in block.columns))
    missing.record("author", "left out {}", Counter(ids[index] for index in filled_indices))
    return block.drop_rows(indices)


def _parse_numbers(cells: Sequence[str], block: RowBlock, missing: MissingValues) -> FloatArray:
    """Parse a column of probabilities or scores, with NaN for a missing value."""
    with suppress(ValueError):
        values = np.array([cell or "nan" for cell in cells], np.float64)
        if not np.isinf(values).any():
            return values
    values = np.full(len(cells), np.nan)
    for index, cell in enumerate(map(str.strip, cells)):
        if cell not in missing.cells:
            with suppress(ValueError):
                values[index] = float(cell.replace(",", "."))
            if not np.isfinite(values[index]):
                raise AuthorprofError(
                    f"{block.format_location(index)}: {cell!r} is not a finite number"
                )
    return values


def _parse_trait_column(
    table_name: str, name: str, cells: Sequence[str], class_names: set[str], missing: MissingValues
) -> list[Label | None]:
    """Parse predicted labels. A class that has a column, as in `area_prob_NA`, is not missing."""
    cell_counts = Counter(filter(str.strip, cells))
    missing_cells = [cell for cell in cell_counts if cell.strip() in missing.cells - class_names]
    missing_counts = {cell: cell_counts.pop(cell) for cell in missing_cells}
    missing.record(name, "no prediction in {}", missing_counts)
    label_type = NUMBER if set(cell_counts) in _CONSTANT_NUMBERS else None
    try:
        labels_by_cell = parse_labels(
            table_name, name, CATEGORY if class_names else label_type, cell_counts
        )
    except InvalidNumberError:  # a column that was joined to the run, such as dates
        labels_by_cell = parse_labels(table_name, name, CATEGORY, cell_counts)
    return list(map(labels_by_cell.get, cells))
