"""File access that also works inside zip archives, under paths such as `corpus.zip/en/a.xml`.

Nothing is extracted, so this needs no writable directory and leaves no copy of anyone's posts.
"""

import errno
import io
import os
import re
import stat
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import lru_cache
from os import PathLike
from typing import TYPE_CHECKING, BinaryIO

from authorprof._utils.files import Listing, walk_following_links
from authorprof.errors import AuthorprofError

if TYPE_CHECKING:
    from zipfile import ZipInfo

type _Path = str | PathLike[str]
type _MemberName = tuple[str, ...]
"""The components of a path inside an archive."""

_ZIP_SUFFIX = re.compile(r"\.zip(?=[/\\]|$)", re.IGNORECASE)
_MAX_INNER_ARCHIVE_BYTES = 2**30  # an inner archive is held in memory
_ENCRYPTED_FLAG, _UTF8_NAME_FLAG = 1 << 0, 1 << 11


def walk(top: _Path, onerror: Callable[[OSError], None] | None = None) -> Iterator[Listing]:
    """Like `os.walk`, following links. Only an archive that is or contains `top` is entered."""
    archive, name = _locate(top)
    if archive:
        return archive.walk(name, os.fspath(top))
    return walk_following_links(top, onerror=onerror)


def list_files(directory: _Path) -> list[str]:
    """Return the names of the files directly in `directory`; none if it cannot be listed."""
    return next((names for _, _, names in walk(directory)), [])


def is_directory(path: _Path) -> bool:
    """Return whether `path` is a directory or an archive."""
    archive, name = _locate(path)
    return name in archive.directories if archive else os.path.isdir(path)


def exists(path: _Path) -> bool:
    archive, name = _locate(path)
    return name in archive.files or name in archive.directories if archive else os.path.exists(path)


def get_file_size(path: _Path) -> int:
    """Return a regular file's size. Anything else is an `OSError`, as a pipe may never end."""
    archive, name = _locate(path)
    if archive:
        return archive.get_size(name)
    status = os.stat(path)
    if not stat.S_ISREG(status.st_mode):
        raise OSError(errno.EINVAL, "not a regular file")
    return status.st_size


def read_bytes(path: _Path, limit: int = -1) -> bytes:
    """Return the whole file, or its first `limit` bytes."""
    archive, name = _locate(path)
    if archive:
        return archive.read(name, limit)
    with open(path, "rb", buffering=0) as file:
        return file.read(limit)


class _Archive:
    """An open zip file. `path` is its name in messages."""

    def __init__(self, file: str | BinaryIO, path: str) -> None:
        import zipfile  # slow to import, and most inputs do not need it

        try:
            self._zip = zipfile.ZipFile(file)
        except (zipfile.BadZipFile, NotImplementedError, ValueError) as error:
            raise AuthorprofError(f"{path}: truncated or invalid zip archive") from error
        members = [member for member in self._zip.infolist() if not member.is_dir()]
        if any(member.flag_bits & _ENCRYPTED_FLAG for member in members):
            raise AuthorprofError(f"{path}: the archive has a password: extract it first")
        self.files = {_split_path(_decode_name(member)): member for member in members}
        self.directories: dict[_MemberName, set[str]] = defaultdict(set, {(): set()})
        for name in self.files:
            for depth, component in enumerate(name):
                self.directories[name[:depth]].add(component)

    def get_size(self, name: _MemberName) -> int:
        if name not in self.files:
            raise FileNotFoundError(errno.ENOENT, "not in the archive")
        return self.files[name].file_size

    def read(self, name: _MemberName, limit: int) -> bytes:
        size = self.get_size(name)
        try:
            with self._zip.open(self.files[name]) as member:
                # Only the stated size is read, so a false one cannot exhaust the memory.
                return member.read(size if limit < 0 else limit)
        except MemoryError:
            raise
        except Exception as error:  # each compression method has its own error types
            raise OSError(errno.EIO, f"cannot be extracted ({error})") from error

    def walk(self, directory: _MemberName, path: str) -> Iterator[Listing]:
        """Some releases have an inner archive per language, which is entered like a directory."""
        if directory not in self.directories:
            return
        names = self.directories[directory]
        subdirectories = {name for name in names if (*directory, name) in self.directories}
        if not any(name.lower().endswith(".xml") for name in names):
            inner_archives = {name for name in names if name.lower().endswith(".zip")}
            subdirectories |= {name for name in inner_archives if name[: -len(".zip")] not in names}
        names_to_visit = sorted(subdirectories)  # the caller may remove some, as with `os.walk`
        yield path, names_to_visit, sorted(names - subdirectories)
        for name in names_to_visit:
            yield from walk(os.path.join(path, name))


def _decode_name(member: ZipInfo) -> str:
    """macOS and Info-ZIP write UTF-8 names without the flag, which `zipfile` decodes as cp437."""
    if not member.flag_bits & _UTF8_NAME_FLAG:
        with suppress(UnicodeError):
            return member.filename.encode("cp437").decode()
    return member.filename


def _locate(path: _Path) -> tuple[_Archive | None, _MemberName]:
    """Return the innermost archive on `path`, if there is one, and the name of `path` inside it."""
    text = os.fspath(path)
    archive, start = None, 0
    for suffix in _ZIP_SUFFIX.finditer(text):
        prefix, name = text[: suffix.end()], _split_path(text[start : suffix.end()])
        if archive and name in archive.files:
            archive, start = _open_inner_archive(archive, name, prefix), suffix.end()
        elif not archive and os.path.isfile(prefix):
            status = os.stat(prefix)
            version = os.getpid(), status.st_ino, status.st_mtime_ns, status.st_size
            archive, start = _open_archive(prefix, version), suffix.end()
    return archive, _split_path(text[start:]) if archive else ()


@lru_cache(maxsize=2)
def _open_archive(path: str, _version: tuple[int, ...]) -> _Archive:
    """`_version` reopens a file that has changed, and in a fork, which would share its position."""
    return _Archive(path, path)


@lru_cache(maxsize=2)
def _open_inner_archive(outer: _Archive, name: _MemberName, path: str) -> _Archive:
    if outer.get_size(name) > _MAX_INNER_ARCHIVE_BYTES:
        raise AuthorprofError(f"{path}: an inner archive may have 1 GiB: extract the outer one")
    return _Archive(io.BytesIO(outer.read(name, -1)), path)


def _split_path(path: str) -> _MemberName:
    return tuple(component for component in re.split(r"[/\\]", path) if component not in ("", "."))
