"""Reads a run: a directory of PAN prediction files, or a table of predictions."""

import logging
import os
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import cast

from lxml import etree

from authorprof._utils.formatting import format_count, format_list
from authorprof._utils.progress import track_progress
from authorprof.editions import Edition
from authorprof.errors import AuthorprofError
from authorprof.evaluation.scoring import PredictionColumn, to_columns
from authorprof.io.pan.layout import get_directory_language, is_xml, walk_directories
from authorprof.io.tables import (
    SUFFIXES,
    Input,
    Table,
    TableOptions,
    normalize_column_name,
    open_prediction_table,
    read_predictions,
)
from authorprof.labels import match_traits
from authorprof.records import ReadError, log_read_errors
from authorprof.text.languages import parse_language_code

log = logging.getLogger(__name__)

_MAX_FILE_BYTES = 2**16  # a prediction has about 100
_SCORER_CRASH = "among the predictions, such a file makes the official scorer crash"
_PARSER = etree.XMLParser(resolve_entities=False, load_dtd=False, no_network=True)


@dataclass(frozen=True, repr=False)
class Run:
    """One system's predictions exactly as written, in columns with a row per prediction."""

    name: str
    ids: Sequence[str]
    langs: Sequence[str | None]
    """From the directory or the table. PAN's scorers do not match on the `lang` attribute."""
    columns: Mapping[str, PredictionColumn]
    """By key: a table's column name, or an attribute that any prediction file has."""
    files: Sequence[str] = ()
    """The file of each prediction. A table has none."""
    directories: Mapping[Path, str | None] = field(default_factory=dict)
    """The directories of a PAN run, each with the language that its name gives."""
    errors: Sequence[ReadError] = ()

    @property
    def is_pan(self) -> bool:
        return bool(self.directories)

    @cached_property
    def lang_attributes(self) -> list[str]:
        """The `lang` attribute of each prediction, or "" if it has none."""
        return [str(value or "") for value in self.get_column("lang").labels]

    @cached_property
    def inferred_langs(self) -> list[str | None]:
        """`langs`, with the language of the `lang` attribute in place of None."""
        codes = {}
        for attribute in set(self.lang_attributes):
            with suppress(AuthorprofError):
                codes[attribute] = parse_language_code(attribute)
        pairs = zip(self.langs, self.lang_attributes, strict=True)
        return [lang or codes.get(attribute) for lang, attribute in pairs]

    def get_column(self, key: str) -> PredictionColumn:
        """Return the column `key`, which is empty if no prediction has that attribute."""
        return self.columns.get(key) or PredictionColumn([None] * len(self.ids))

    def get_trait_keys(self, edition: Edition | None) -> dict[str, str]:
        """Return the key of each trait. A PAN run is scored on every trait of its `edition`."""
        if edition and self.is_pan:
            return {trait: edition.get_attribute(trait) for trait in edition.columns}
        edition_traits = match_traits(self.columns, edition.columns if edition else ())
        return {edition_traits.get(key) or normalize_column_name(key): key for key in self.columns}


def read_run(source: Input, options: TableOptions) -> Run:
    """Read a table, or a directory in which a prediction file may have any name."""
    if table := open_prediction_table(source, options):
        return _read_table_run(table)
    path = Path(cast("str", source))
    if not path.exists():
        raise AuthorprofError(f"{path}: no such run")
    if not path.is_dir():
        raise AuthorprofError(
            f"{path}: a run is a directory of PAN predictions, or a table ({SUFFIXES})"
        )
    return _read_pan_run(path)


def _read_table_run(table: Table) -> Run:
    predictions = read_predictions(table)
    if all(label is None for labels in predictions.labels.values() for label in labels):
        raise AuthorprofError(
            f"{table.name} holds no predictions: it needs a non-empty column for each trait"
        )
    columns = {
        trait: PredictionColumn(
            labels,
            predictions.probabilities.get(trait) or predictions.scores.get(trait, {}),
            is_calibrated=bool(predictions.probabilities.get(trait)),
        )
        for trait, labels in predictions.labels.items()
    }
    return Run(table.name, predictions.ids, predictions.langs, columns, errors=predictions.errors)


def _read_pan_run(root: Path) -> Run:
    rows: list[dict[str, str]] = []
    langs: list[str | None] = []
    files, directories, hidden_files = [], {}, []
    errors: list[ReadError] = []
    other_files: list[str] = []
    for directory, names in walk_directories(root):
        # Any two letters name a language, except in `root`: a run may well be called `nb`.
        is_language_code = directory != root and re.fullmatch("[a-z]{2}", directory.name)
        lang = directory.name if is_language_code else get_directory_language(directory)
        prefix = os.path.join(directory, "")
        for name in track_progress(names, f"Reading {directory}", len(names)):
            try:
                rows.append(_read_prediction_file(prefix + name))
                files.append(prefix + name)
            except AuthorprofError as error:
                if is_xml(name):
                    errors.append(ReadError(f"{error} ({_SCORER_CRASH})"))
                else:
                    other_files.append(str(error))
        prediction_count = len(rows) - len(langs)
        langs += [lang] * prediction_count
        if prediction_count or (lang and not names):
            directories[directory] = lang
            hidden_files += [prefix + name for name in os.listdir(directory) if name[0] == "."]
    if (errors or other_files) and not rows:
        example = errors[0].message if errors else other_files[0]
        raise AuthorprofError(f"{root} holds no predictions, only other files such as {example}")
    _warn_of_skipped_files("hidden file", sorted(hidden_files))
    _warn_of_skipped_files("unusable file", other_files)
    log_read_errors(errors)
    columns = {key: PredictionColumn(values) for key, values in to_columns(rows).items()}
    ids = [row["id"] for row in rows]
    return Run(str(root), ids, langs, columns, files, directories or {root: None}, errors)


def _read_prediction_file(path: str) -> dict[str, str]:
    """Return the attributes of the root element, of which one is `id`."""
    if not os.path.isfile(path):
        raise AuthorprofError(f"{path}: not a regular file")
    try:
        with open(path, "rb", buffering=0) as file:
            root = etree.fromstring(file.read(_MAX_FILE_BYTES), _PARSER)
    except etree.XMLSyntaxError as error:
        raise AuthorprofError(f"{path}: not a prediction: {error.msg}") from error
    except OSError as error:
        raise AuthorprofError(f"{path}: {error.strerror}") from error
    # Author files can hold true labels in the same attributes, and must never score as a run.
    if len(root) and root.find(".//document") is not None:
        raise AuthorprofError(f"{path}: an author's posts, not a prediction")
    attributes = cast("dict[str, str]", dict(root.items()))
    if "id" not in attributes:
        raise AuthorprofError(f"{path}: not a prediction: it has no id attribute")
    return attributes


def _warn_of_skipped_files(noun: str, descriptions: Sequence[str]) -> None:
    if descriptions:
        log.warning(
            "Skipped %s; %s:\n  %s",
            format_count(len(descriptions), noun),
            _SCORER_CRASH,
            format_list(descriptions, "\n  "),
        )
