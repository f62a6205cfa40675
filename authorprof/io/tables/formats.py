"""Selection of a table's files and their formats from the paths that a user gives."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any, Protocol, TypeIs
from urllib.parse import unquote

from authorprof._utils.files import is_standard_stream, walk_visible
from authorprof._utils.formatting import format_list
from authorprof.errors import AuthorprofError
from authorprof.io.tables.columnar import FrameTable, ParquetTable
from authorprof.io.tables.delimited import CsvTable, TsvTable
from authorprof.io.tables.files import (
    COMPRESSION_SUFFIXES,
    EncodingError,
    FileTable,
    InputFile,
    TextTable,
)
from authorprof.io.tables.json_files import JsonLinesTable, JsonTable
from authorprof.io.tables.multi_file import (
    Member,
    MultiFileTable,
    PlainTextTable,
    log_skipped_files,
)
from authorprof.io.tables.table import (
    DEFAULT_TABLE_OPTIONS,
    Column,
    ColumnType,
    Table,
    TableOptions,
)
from authorprof.io.tables.workbook import WorkbookTable

_PAN_TRUTH_NAME = "truth.txt"
_DOCUMENTATION_FILES = ("readme.txt", "license.txt", "licence.txt")
_NULL_PARTITION = "__HIVE_DEFAULT_PARTITION__"
# The metadata of archives, Spark and file systems, and the images of PAN 2018.
_SKIPPED_DIRECTORIES = (
    "__MACOSX",
    "_temporary",
    "_delta_log",
    "_spark_metadata",
    "lost+found",
    "photo",
)


class Frame(Protocol):
    """A data frame of pandas, Polars or another library that narwhals supports."""

    @property
    def columns(self) -> Any: ...


type Input = str | PathLike[str] | Frame
type Inputs = Input | Sequence[str | PathLike[str]]
type _RelativePath = tuple[str, ...]


FORMATS: dict[str, type[FileTable]] = {
    "csv": CsvTable,
    "tsv": TsvTable,
    "json": JsonTable,
    "jsonl": JsonLinesTable,
    "ndjson": JsonLinesTable,
    "parquet": ParquetTable,
    "xlsx": WorkbookTable,
    "txt": PlainTextTable,
}
SUFFIXES = (
    f"{', '.join(f'.{name}' for name in FORMATS if name != 'txt')}; "
    f"text may be compressed as {', '.join(COMPRESSION_SUFFIXES)}"
)
"""The suffixes of tables, for messages."""


def is_frame(value: object) -> TypeIs[Frame]:
    """Return whether `value` is a data frame, without importing a data frame library."""
    return hasattr(type(value), "columns")


def list_paths(inputs: Inputs) -> list[Path] | None:
    """Return `inputs` as a list of paths, or None if it is not one or more paths."""
    items = inputs if isinstance(inputs, list | tuple) else [inputs]
    paths = [Path(item) for item in items if isinstance(item, str | PathLike)]
    return paths if paths and len(paths) == len(items) else None


def split_file_name(file_name: str) -> tuple[str, str | None]:
    """Split `posts.csv.gz` into `posts` and the format `csv`, which is None if it is unknown."""
    if is_compressed := file_name.lower().endswith(COMPRESSION_SUFFIXES):
        file_name = file_name.rpartition(".")[0]
    stem, dot, suffix = file_name.rpartition(".")
    table_type = FORMATS.get(suffix.lower()) if dot else None
    if table_type and (issubclass(table_type, TextTable) or not is_compressed):
        return stem, suffix.lower()
    return file_name, None


def open_table(
    inputs: Inputs, options: TableOptions = DEFAULT_TABLE_OPTIONS, *, allows_text: bool = False
) -> Table | None:
    """Open a data frame, or one or more files and directories as one table. Nothing is read yet.

    Args:
        inputs: A frame, a path, or a list of paths. The path "-" is standard input.
        options: How to read the table.
        allows_text: Whether .txt files are a table, with an author per file. PAN's truth files
            have that suffix too.

    Returns:
        The table, or None if no path is one, as for PAN's directories and files.
    """
    if options.input_format not in (None, *FORMATS):
        raise AuthorprofError(
            f"input_format={options.input_format!r} is unknown: choose one of {', '.join(FORMATS)}"
        )
    if (paths := list_paths(inputs)) is None:
        return FrameTable(inputs, options)
    members_by_path = {
        path: _list_members(path, options.input_format, allows_text) for path in paths
    }
    if not any(members_by_path.values()):
        return None
    for path, members in members_by_path.items():
        if not members:
            cause = "is not a table, unlike the other inputs" if path.exists() else "does not exist"
            raise AuthorprofError(f"{path} {cause}")
    members = [member for members in members_by_path.values() for member in members]
    if len(members_by_path) > 1:  # a file that two of the paths include is read once
        members = list({os.path.realpath(member.file.path): member for member in members}.values())
    if len(members) == 1 and not members[0].is_in_directory and members[0].author_id is None:
        return members[0].table_type(members[0].file, options)
    return MultiFileTable(format_list(list(map(str, members_by_path))), members, options)


def open_secondary_table(table_input: Input, options: TableOptions) -> Table | None:
    """Open a table of labels or predictions for a command whose `options` describe another table.

    Its suffix takes precedence over `options.input_format`, and UTF-8 over `options.encoding`.
    """
    paths = list_paths(table_input) or []
    has_suffix = any(path.is_dir() or _infer_format(path.name) for path in paths)
    defaults = DEFAULT_TABLE_OPTIONS
    secondary_options = replace(
        options,
        lang_column=defaults.lang_column,
        record_path=None,
        input_format=None if has_suffix else options.input_format,
        encoding=defaults.encoding,
        split_by=None,
    )
    table = open_table(table_input, secondary_options)
    if table and options.encoding != defaults.encoding:
        try:
            for _ in table.iter_blocks([Column("author", ColumnType.FLAG, is_required=False)]):
                pass
        except EncodingError:
            table.options = replace(table.options, encoding=options.encoding)
    return table


def _infer_format(file_name: str) -> str | None:
    """Return an input's format. Reddit's dumps are compressed JSON with no inner suffix."""
    stem, format_name = split_file_name(file_name)
    is_dump = not format_name and stem != file_name and not Path(stem).suffix[1:].isalpha()
    return "json" if is_dump else format_name


def _list_members(path: Path, input_format: str | None, allows_text: bool) -> list[Member]:
    """Return the files of the table at `path`, or an empty list if it is not a table."""
    if is_standard_stream(path):
        input_format = input_format or "csv"
    elif path.is_dir():
        return _list_directory_members(path, input_format, allows_text)
    format_name = input_format or _infer_format(path.name)
    if format_name == "txt" and allows_text and path.name != _PAN_TRUTH_NAME:
        return [Member(InputFile(path), PlainTextTable, author_id=split_file_name(path.name)[0])]
    if format_name is None or format_name == "txt":
        return []
    return [Member(InputFile(path), FORMATS[format_name])]


def _list_directory_members(
    directory: Path, input_format: str | None, allows_text: bool
) -> list[Member]:
    formats_by_path = _select_files(directory, input_format, allows_text)
    stems = [split_file_name(parts[-1])[0] for parts in formats_by_path]
    has_unique_stems = len(set(stems)) == len(stems)
    members = []
    for (parts, format_name), stem in zip(formats_by_path.items(), stems, strict=True):
        author_id = stem if has_unique_stems else "/".join([*parts[:-1], stem])
        members.append(
            Member(
                InputFile(directory.joinpath(*parts)),
                FORMATS[format_name],
                _parse_partition(parts[:-1]),
                author_id if format_name == "txt" else None,
                is_in_directory=True,
            )
        )
    return members


def _select_files(
    directory: Path, input_format: str | None, allows_text: bool
) -> dict[_RelativePath, str]:
    """Return the format of each file under `directory` that is a part of its table."""
    formats_by_path = {}
    for parts in _iter_visible_files(directory):
        if not input_format and (
            parts[-1].lower().endswith(".xml") or parts[-1] == _PAN_TRUTH_NAME
        ):
            return {}  # PAN's layout
        formats_by_path[parts] = _infer_format(parts[-1])
    if input_format:
        paths = [parts for parts, name in formats_by_path.items() if name == input_format]
        # Hive's parts have no suffix, and its metadata files start with an underscore.
        paths = paths or [parts for parts in formats_by_path if not parts[-1].startswith("_")]
        return dict.fromkeys(paths, input_format)
    texts = {
        parts: "txt"
        for parts, name in formats_by_path.items()
        if name == "txt" and parts[-1].lower() not in _DOCUMENTATION_FILES
    }
    tables = {parts: name for parts, name in formats_by_path.items() if name and name != "txt"}
    # Tables may have notes beside them, and .txt files a table of labels.
    selected, skipped = (texts, tables) if len(texts) > len(tables) else (tables, texts)
    if selected is texts and not allows_text:
        return {}
    log_skipped_files(str(directory), "of another format", list(map("/".join, skipped)))
    return selected


def _iter_visible_files(directory: Path) -> Iterator[_RelativePath]:
    """Yield the files under `directory`, sorted by name, except hidden files and lock files."""

    def is_ignored(name: str) -> bool:
        return name.startswith("~$") or name in _SKIPPED_DIRECTORIES

    for parent, file_names in walk_visible(directory, is_ignored):
        parent_parts = parent.relative_to(directory).parts
        yield from ((*parent_parts, name) for name in file_names)


def _parse_partition(directory_names: Sequence[str]) -> dict[str, str]:
    """Return the cells that directories such as `lang=en` give, as Spark and Dask write them."""
    pairs = (name.partition("=") for name in directory_names)
    return {
        unquote(name): "" if value == _NULL_PARTITION else unquote(value)
        for name, equals_sign, value in pairs
        if equals_sign
    }
