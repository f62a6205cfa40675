"""Finds and reads PAN truth files."""

import io
import math
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import cache, partial
from os import PathLike
from pathlib import Path

from authorprof._utils.formatting import format_list
from authorprof.editions import PERSONALITY, Edition
from authorprof.errors import AuthorprofError
from authorprof.io.pan import archives
from authorprof.io.pan.layout import get_dataset_directory, get_directory_language, walk_directories
from authorprof.labels import normalize_label
from authorprof.records import Label
from authorprof.text.languages import find_pan_language

Truth = dict[str, dict[str, Label]]
"""Labels by author id, then by trait."""

_SEPARATORS = (":::", "\t", ";")
_GENDERS = ("female", "male", "bot")
_AGE_GROUP = re.compile(r"(\d\d|xx)-(\d\d|xx)")
_MISSING_AGE = "xx-xx"
_MAX_FILE_MEGABYTES = 256


def find_truth(directory_or_file: str | PathLike[str]) -> dict[str | None, Path]:
    """Return the truth files at a path, by the language in their name or directory, if any."""
    path = Path(directory_or_file)
    if archives.exists(path) and not archives.is_directory(path):
        return {find_pan_language(path.stem) or get_directory_language(path.parent): path}
    files: dict[str | None, Path] = {}
    for file in _iter_truth_files(path):
        lang = _infer_language(file, path)
        earlier = files.setdefault(lang, file)
        if earlier.parent not in file.parents:  # a release may have both en.txt and en/truth.txt
            raise AuthorprofError(f"{path} holds several datasets: give {earlier} or {file}")
        if file.name.lower() == "truth.txt":
            files[lang] = file
    if files:
        return files
    lang = get_directory_language(path)
    if archives.is_directory(path) and (adjacent := find_adjacent_truth(path, lang)):
        return {lang: adjacent}
    raise AuthorprofError(f"{path}: no truth file found (truth.txt or <lang>.txt)")


def find_adjacent_truth(author_directory: Path, lang: str | None) -> Path | None:
    """Return the truth file of a directory of author files, wherever a PAN release puts it."""
    dataset_directory = get_dataset_directory(author_directory)
    language_file_name = f"{lang}.txt"
    for directory in dict.fromkeys([author_directory, dataset_directory]):
        names = {name.lower(): name for name in archives.list_files(directory)}
        if name := names.get("truth.txt") or names.get(language_file_name):
            return directory / name
    sibling = dataset_directory.parent / language_file_name
    return sibling if archives.exists(sibling) else None


def read_truth(file: str | PathLike[str], edition: Edition, lang: str | None) -> Truth:
    """Read lower-case labels and numbers. The traits that `edition` has in `lang` are required."""
    required_traits = edition.get_traits(lang) if lang else edition.columns
    # Most truth files have only a few distinct lines, apart from the ids.
    parse_labels = cache(partial(_parse_labels, edition=edition, required_traits=required_traits))
    truth: Truth = {}
    conflicts = []
    for line_number, (author_id, *fields) in _iter_lines(Path(file)):
        try:
            labels = dict(parse_labels(tuple(fields)))
        except ValueError as error:
            raise AuthorprofError(f"{file}, line {line_number}: {error}") from error
        if truth.setdefault(author_id, labels) != labels:
            conflicts.append(f"{author_id} (line {line_number})")
    if conflicts:
        raise AuthorprofError(f"{file}: listed again with other labels: {format_list(conflicts)}")
    return truth


def read_truth_text(file: Path) -> str:
    """Return the text of a truth file, with its BOM and line endings unchanged."""
    try:
        if archives.get_file_size(file) > _MAX_FILE_MEGABYTES * 2**20:
            raise AuthorprofError(f"{file}: a truth file may have {_MAX_FILE_MEGABYTES} MB")
        return archives.read_bytes(file).decode()
    except UnicodeDecodeError as error:
        raise AuthorprofError(f"{file}: not UTF-8 text: save it with that encoding") from error
    except OSError as error:
        raise AuthorprofError(f"{file}: {error.strerror}") from error


def read_first_fields(file: Path) -> list[str]:
    """Return the fields after the id in the first line, if there is one."""
    return next((fields[1:] for _, fields in _iter_lines(file)), [])


def matches_edition(fields: Sequence[str], edition: Edition) -> bool:
    """Return whether `fields` are a truth line of `edition`, in any of its languages."""
    required_traits = min(map(edition.get_traits, edition.languages), key=len)
    try:
        labels = _parse_labels(fields, edition, required_traits)
    except ValueError:
        return False
    cells = zip(edition.columns, fields, strict=False)
    return all(trait in labels or set(field.lower()) <= set("x-") for trait, field in cells)


def _iter_truth_files(top: Path) -> Iterator[Path]:
    for directory, names in walk_directories(top):
        for file in (directory / name for name in names if name.lower().endswith(".txt")):
            if file.stem.lower() == "truth" or _parse_language_name(file.stem):
                yield file


def _infer_language(file: Path, top: Path) -> str | None:
    """Any two letters name a language below `top`, but not `top` itself, which may be `runs/nb`."""
    directory = get_dataset_directory(file.parent)
    is_below_top = get_dataset_directory(top) in directory.parents
    directory_lang = _parse_language_name(directory.name) if is_below_top else None
    return _parse_language_name(file.stem) or directory_lang or get_directory_language(file.parent)


def _parse_language_name(name: str) -> str | None:
    return name.lower() if re.fullmatch("[a-zA-Z]{2}", name) else find_pan_language(name)


def _iter_lines(file: Path) -> Iterator[tuple[int, list[str]]]:
    """Yield the line number and the fields of each line that is not blank."""
    with io.StringIO(read_truth_text(file), newline="") as lines:
        for line_number, line in enumerate(lines, 1):
            separator = next((text for text in _SEPARATORS if text in line.strip()), ":::")
            # Concatenating two files leaves the second one's BOM inside.
            fields = [field.strip().strip('"\ufeff') for field in line.split(separator)]
            while fields and not fields[-1]:
                fields.pop()
            if len(fields) > 1 and fields[0]:
                yield line_number, fields
            elif fields:
                raise AuthorprofError(f"{file}, line {line_number}: expected id:::label:::label...")


def _parse_labels(
    fields: Sequence[str], edition: Edition, required_traits: Sequence[str]
) -> dict[str, Label]:
    """Return the labels of one truth line by trait, or raise a `ValueError`."""
    fields_by_trait = dict(zip(edition.columns, fields, strict=False))
    # Surplus fields are allowed where a gender task is run on another edition's data.
    has_surplus = len(fields) > len(fields_by_trait) and edition.columns != ("gender",)
    if has_surplus or any(trait not in fields_by_trait for trait in required_traits):
        problem = "there are too many fields" if has_surplus else "a field is missing"
        raise ValueError(
            f"PAN {edition.year} has id:::{':::'.join(edition.columns)}, but {problem} "
            "(if this is another edition, use --edition)"
        )
    labels = {}
    for trait, field in fields_by_trait.items():
        label = _parse_label(trait, field, edition)
        if label is None and trait in required_traits:
            raise ValueError(f"{field!r} is not a value of {trait} in PAN {edition.year}")
        if label is not None and label != _MISSING_AGE:
            labels[trait] = label
    return labels


def _parse_label(trait: str, field: str, edition: Edition) -> Label | None:
    """Return the label in `field`, or None if it is not a value of `trait`."""
    value = " ".join(field.lower().split())
    match trait:
        case "gender":
            return gender if (gender := normalize_label(trait, value)) in _GENDERS else None
        case "age":
            return value if _AGE_GROUP.fullmatch(value) else None
        case "type":
            return value if value in edition.types else None
        case "variety":
            return value if value[:1].isalpha() and value != _MISSING_AGE else None
    with suppress(ValueError):
        if trait in PERSONALITY and math.isfinite(score := float(value.replace(",", "."))):
            return score
    return None
