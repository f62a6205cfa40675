"""Finds the author files under a path, and detects their layout."""

import os
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from authorprof._utils.files import walk_visible
from authorprof.editions import Layout
from authorprof.errors import AuthorprofError
from authorprof.io.pan import archives
from authorprof.io.pan.authors import FileHeader, read_header
from authorprof.io.source import NoAuthorsError
from authorprof.io.tables import SUFFIXES
from authorprof.text.languages import find_pan_language

_IGNORED_DIRECTORIES = ("__macosx", "photo")
_LAYOUT_SAMPLE_SIZE = 5  # a majority decides, so that one unusual file does not
_SAMPLE_SIZE = 16


class AuthorDirectory(NamedTuple):
    """A directory, and the names of author files directly in it."""

    path: Path
    file_names: Sequence[str]

    @property
    def lang(self) -> str | None:
        """The language of the files that state none."""
        return get_directory_language(self.path)

    def iter_paths(self) -> Iterator[str]:
        prefix = os.path.join(self.path, "")
        return (prefix + name for name in self.file_names)

    def sample_paths(self) -> Iterator[str]:
        """Yield a few of the paths, evenly spaced."""
        step = max(1, len(self.file_names) // _SAMPLE_SIZE)
        return self._replace(file_names=self.file_names[::step]).iter_paths()


def find_author_directories(path: Path) -> list[AuthorDirectory]:
    """Return the directories with XML files under `path`, sorted. `path` may also be one file."""
    if archives.is_directory(path):
        listings = [
            (parent, list(filter(is_xml, names))) for parent, names in walk_directories(path)
        ]
    elif not archives.exists(path):
        raise NoAuthorsError(f"no authors found: {path} does not exist")
    elif is_xml(path.name):
        listings = [(path.parent, [path.name])]
    else:
        raise AuthorprofError(
            f"{path}: the input must be a PAN directory or .zip, an .xml file, or a table "
            f"({SUFFIXES}). For a table with another suffix, use --input-format"
        )
    if directories := [AuthorDirectory(parent, names) for parent, names in listings if names]:
        return directories
    raise NoAuthorsError(f"no authors found: there is no .xml file in {path}")


def walk_directories(top: Path) -> Iterator[tuple[Path, list[str]]]:
    """Apply `walk_visible` to a directory or an archive in one of PAN's layouts."""
    return walk_visible(top, lambda name: name.lower() in _IGNORED_DIRECTORIES, archives.walk)


def is_xml(name: str) -> bool:
    return name.lower().endswith(".xml")


def get_dataset_directory(directory: Path) -> Path:
    """Return the absolute directory of a language's data. PAN 2018 adds a level, `text/`."""
    absolute = Path(os.path.abspath(directory))
    return absolute.parent if _is_text_directory(absolute) else absolute


def get_directory_language(directory: Path) -> str | None:
    """Return the PAN language after which the dataset of `directory` is named, if any."""
    return find_pan_language(get_dataset_directory(directory).name.removesuffix(".zip"))


def detect_layouts(directories: Sequence[AuthorDirectory]) -> dict[Layout, Path]:
    """Return each layout that occurs in `directories`, with a directory that has it."""
    paths_by_layout = {}
    for directory in directories:
        headers = map(read_header, directory.iter_paths())
        sample = islice((header for header in headers if header.first_child), _LAYOUT_SAMPLE_SIZE)
        if counts := Counter(_classify_layout(header, directory.path) for header in sample):
            paths_by_layout[counts.most_common(1)[0][0]] = directory.path
    return paths_by_layout


def _classify_layout(header: FileHeader, directory: Path) -> Layout:
    if header.first_child == "document":
        return "no wrapper"
    if header.has_genre:
        return "typed root"
    return "text folder" if _is_text_directory(directory) else "plain"


def _is_text_directory(directory: Path) -> bool:
    return os.path.basename(os.path.abspath(directory)).lower() == "text"
