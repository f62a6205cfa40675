"""Writes a PAN run: one prediction file per author, which replaces only an earlier prediction."""

import errno
import logging
import os
import re
import sys
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from pathlib import Path

from lxml import etree

from authorprof._utils.files import OutputError, wrap_write_errors
from authorprof._utils.formatting import format_count, format_list
from authorprof.editions import EDITIONS, Edition
from authorprof.errors import AuthorprofError
from authorprof.io.pan import archives
from authorprof.io.pan.authors import read_header
from authorprof.io.pan.layout import is_xml
from authorprof.io.source import Source
from authorprof.records import BatchPredictions

log = logging.getLogger(__name__)

GENRE_COLUMN = "PAN genre"
"""The extra column of a batch that holds `Author.genre`, which flat editions copy to the output."""

_RESERVED_NAMES = {"id", "lang"}.union(
    *((*edition.columns, *edition.attributes) for edition in EDITIONS.values())
)
_XML_NAME = re.compile(r"(?!xml)[a-z_][\w.-]*", re.ASCII | re.IGNORECASE)
_INVALID_ID = re.compile(r"^\.|[/\\]")  # it would name a hidden file, or one in another directory
_LANGUAGE_CODE = re.compile("[a-z]{2,3}")
_PREDICTION = re.compile(
    rb"(?:\xef\xbb\xbf)?\s*(?:<\?xml[^>]*>\s*)?<author(\s[^<>]*)(?:/>|>\s*</author>)\s*"
)
_ATTRIBUTE = re.compile(rb"""([\w.-]++)\s*=\s*(?:"[^"]*"|'[^']*')""")
_MAX_PREDICTION_BYTES = 4096
_FATAL_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EROFS)  # every other file would fail too


class RunWriter:
    """Writes the predictions of one run, and keeps track of the files that were there before.

    Args:
        directory: The run's directory, which is created when the first file is written.
        edition: Determines the attributes of a prediction.
        by_language: Whether each language has a subdirectory.
    """

    def __init__(self, directory: Path, edition: Edition, by_language: bool) -> None:
        self._root, self._edition, self._by_language = str(directory), edition, by_language
        self.written_count = 0
        self._existing_directories = [self._root]
        self._other_files: set[str] = set()
        """The files that were there before the run, and that it has not replaced or removed."""
        with wrap_write_errors(directory):
            for entry in _scan_directory(self._root):
                if _LANGUAGE_CODE.fullmatch(entry.name) and os.path.isdir(entry.path):
                    self._existing_directories.append(entry.path)
                    self._other_files.update(child.path for child in _scan_directory(entry.path))
                else:
                    self._other_files.add(entry.path)

    def check_existing_files(self, source: Source) -> None:
        """Refuse to replace anything but a prediction, or to put predictions among author files."""
        protected = [
            file for file in self._other_files if is_xml(file) and not _is_replaceable(file)
        ]
        if not protected:
            return
        directories = {self._get_directory(lang) for lang in source.list_languages()}
        # Some file systems ignore case.
        names = {f"{author_id}.xml".casefold() for author_id in source.list_ids()}
        for file in sorted(protected):
            directory, name = os.path.split(file)
            if directory not in directories:
                continue
            if name.casefold() in names:
                raise OutputError(
                    f"will not overwrite {file}, which is not a prediction: choose another -o"
                )
            if read_header(file).first_child:
                raise OutputError(
                    f"will not write predictions among author files such as {file}: "
                    "choose another -o"
                )

    def check_traits(self, traits: Collection[str], lang: str) -> None:
        """Warn if a model's `traits` differ from the edition's; refuse if none can be written."""
        year, written_traits = self._edition.year, self._map_attributes(traits).values()
        if omitted := [trait for trait in traits if trait not in written_traits]:
            problem = f"PAN {year} has no attribute for the {lang} model's {', '.join(omitted)}"
            if not written_traits:
                raise AuthorprofError(
                    f"{problem}: train a model for that edition, choose another with --edition, "
                    "or write a table with -o FILE.csv"
                )
            log.warning("%s: -o FILE.csv keeps every trait", problem)
        predicted = {trait.lower() for trait in written_traits}
        if missing := [trait for trait in self._edition.get_traits(lang) if trait not in predicted]:
            message = "PAN %d requires %s, which the %s model does not predict"
            log.warning(message, year, ", ".join(missing), lang)

    def write(self, predictions: BatchPredictions) -> list[str]:
        """Write one file per author, and return a message for each file that failed.

        An author with no words gets the training prior, as PAN's scorers need a value.
        """
        directory = self._get_directory(predictions.lang or "")
        with wrap_write_errors(directory):
            os.makedirs(directory, exist_ok=True)
        if not os.access(directory, os.W_OK):
            raise OutputError(f"cannot write to {directory}: it is read-only for this user")
        messages = []
        for attributes in self._iter_attributes(predictions):
            author_id = attributes["id"]
            if _INVALID_ID.search(author_id):
                messages.append(f"the id {author_id!r} cannot name a file: use -o FILE.csv")
                continue
            path = os.path.join(directory, f"{author_id}.xml")
            try:
                _replace_file(path, etree.tostring(etree.Element("author", attributes)) + b"\n")
            except ValueError:
                messages.append(f"{author_id!r}: XML cannot hold this id or label")
            except OSError as error:
                messages.append(f"cannot write {path}: {error.strerror}")
                if error.errno in _FATAL_ERRNOS:
                    raise OutputError(messages[-1]) from error
            else:
                self._other_files.discard(path)
                self.written_count += 1
        return messages

    def remove_outdated(self, failed: Iterable[tuple[str, str | None]]) -> None:
        """Remove the old prediction of each (id, language) in `failed`, so it is not scored."""
        removed_count = 0
        for author_id, lang in failed:
            for directory in [self._get_directory(lang)] if lang else self._existing_directories:
                file = os.path.join(directory, f"{author_id}.xml")
                if file in self._other_files and _is_replaceable(file):
                    with wrap_write_errors(file):
                        Path(file).unlink(missing_ok=True)
                    self._other_files.remove(file)
                    removed_count += 1
        if removed_count:
            authors = format_count(removed_count, "failed author")
            log.warning("Removed the earlier prediction of %s", authors)

    def warn_of_other_files(self) -> None:
        if self._other_files:
            log.warning(
                "%s also holds %s that this run did not write, which a scorer will read too: %s",
                self._root,
                format_count(len(self._other_files), "other file"),
                format_list(sorted(self._other_files)),
            )

    def _get_directory(self, lang: str) -> str:
        return os.path.join(self._root, lang) if self._by_language else self._root

    def _map_attributes(self, traits: Iterable[str]) -> dict[str, str]:
        """Return the trait of each attribute: the edition's, then a user's by their names."""
        traits_by_key = {trait.lower(): trait for trait in traits}
        attributes = {
            name: traits_by_key[key]
            for name, key in self._edition.attributes.items()
            if key in traits_by_key
        }
        return attributes | {
            trait: trait
            for key, trait in traits_by_key.items()
            if key not in _RESERVED_NAMES and _XML_NAME.fullmatch(trait)
        }

    def _iter_attributes(self, predictions: BatchPredictions) -> Iterator[dict[str, str]]:
        """Yield the XML attributes of each author."""
        author_count = len(predictions)
        columns = {"id": predictions.ids, "lang": [predictions.lang or ""] * author_count}
        if self._edition.flat:
            genres = predictions.extra.get(GENRE_COLUMN, [None] * author_count)
            columns["type"] = [genre or "twitter" for genre in genres]
        for name, trait in self._map_attributes(predictions.classes).items():
            spellings = self._edition.truth_spelling if name == "type" else {}
            labels = map(str, predictions.get_labels(trait).tolist())
            columns[name] = [spellings.get(label.lower(), label) for label in labels]
        return (dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True))


def is_run(files: Iterable[str]) -> bool:
    """Return whether `files` include a prediction, and no author's posts."""
    has_prediction = False
    for file in files:
        if _is_prediction(file):
            has_prediction = True
        elif read_header(file).first_child:
            return False
    return has_prediction


def _is_prediction(path: str) -> bool:
    """Return whether `path` is any system's prediction: an empty `author` with id and label."""
    try:
        is_small = archives.get_file_size(path) <= _MAX_PREDICTION_BYTES
        root = _PREDICTION.fullmatch(archives.read_bytes(path)) if is_small else None
    except OSError:
        return False
    names = set(_ATTRIBUTE.findall(root[1])) if root else set()
    return b"id" in names and bool(names - {b"id", b"lang"})


def _is_replaceable(path: str) -> bool:
    """An empty file counts as a prediction whose writer was killed."""
    return _is_prediction(path) or (os.path.isfile(path) and not os.path.getsize(path))


def _scan_directory(directory: str) -> list[os.DirEntry[str]]:
    with suppress(FileNotFoundError):
        return list(os.scandir(directory))
    return []


def _replace_file(path: str, content: bytes) -> None:
    """Write `path` so that an earlier file stays until the new one is whole.

    Any other file in a run crashes PAN's scorers, so a killed process should leave no temporary
    file. Where the system allows it, the new file therefore has no name until it is whole.
    """
    if not os.path.lexists(path) and _link_anonymous_file(path, content):
        return
    temporary_path = os.path.join(os.path.dirname(path), f".{os.urandom(6).hex()}.part")
    try:
        if not _link_anonymous_file(temporary_path, content):
            Path(temporary_path).write_bytes(content)
        os.replace(temporary_path, path)
    except BaseException:
        with suppress(OSError):
            os.unlink(temporary_path)
        raise


def _link_anonymous_file(path: str, content: bytes) -> bool:
    """Create `path` with `content` through Linux's `O_TMPFILE`, and return whether that worked."""
    if sys.platform == "linux":
        with suppress(OSError):
            descriptor = os.open(os.path.dirname(path), os.O_TMPFILE | os.O_WRONLY, 0o666)
            try:
                if os.write(descriptor, content) == len(content):
                    # Python follows the link in /proc only if it is given some `src_dir_fd`.
                    os.link(f"/proc/self/fd/{descriptor}", path, src_dir_fd=descriptor)
                    return True
            finally:
                os.close(descriptor)
    return False
