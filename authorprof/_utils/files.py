"""Directory traversal, and atomic writing that never overwrites a file of another kind."""

import errno
import os
import stat
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from authorprof.errors import AuthorprofError

PathPredicate = Callable[[Path], bool]
type Listing = tuple[str, list[str], list[str]]
"""A directory, with the names of its subdirectories and files, as from `os.walk`."""

walk_following_links = partial(os.walk, followlinks=True)


class OutputError(AuthorprofError):
    """The output cannot be written. Unlike an error for one author, this aborts the command."""


def is_standard_stream(path: object) -> bool:
    """Return whether `path` is "-", which stands for standard input or standard output."""
    return str(path) == "-"


def walk_visible(
    top: Path,
    is_ignored: Callable[[str], bool],
    walk: Callable[..., Iterator[Listing]] = walk_following_links,
) -> Iterator[tuple[Path, list[str]]]:
    """Yield each directory under `top` once, with its sorted file names.

    Hidden names are skipped, as are those for which `is_ignored` is true. `walk` lists the
    directories, and takes the arguments `top` and `onerror` of `os.walk`.
    """

    def select_names(names: list[str]) -> list[str]:
        return sorted(name for name in names if not name.startswith(".") and not is_ignored(name))

    visited = set()
    for directory, subdirectories, names in walk(top, onerror=_raise_listing_error):
        real_path = os.path.realpath(directory)
        if real_path in visited:
            subdirectories.clear()
            continue
        visited.add(real_path)
        subdirectories[:] = select_names(subdirectories)
        yield Path(directory), select_names(names)


def _raise_listing_error(error: OSError) -> None:
    """An unreadable directory may hide authors, unless it is an ext4 volume's `lost+found`."""
    if os.path.basename(error.filename) != "lost+found":
        raise AuthorprofError(f"{error.filename}: {error.strerror}") from error


@contextmanager
def wrap_write_errors(path: Path | str) -> Iterator[None]:
    """Convert an `OSError` in the block to an `OutputError` that names `path`."""
    try:
        yield
    except OSError as error:
        is_blocked = error.errno == errno.EEXIST
        cause = "a file exists where a directory is required" if is_blocked else error.strerror
        raise OutputError(f"cannot write to {path}: {cause or error}") from error


def check_replaceable(path: Path, is_replaceable: PathPredicate, description: str) -> None:
    """Raise `OutputError` unless `path` is absent, an empty file, or a replaceable file.

    Args:
        path: The output path.
        is_replaceable: Tests whether an existing file is of the kind that is being written.
        description: Names that kind in the error message, such as "a report".
    """
    with wrap_write_errors(path), suppress(FileNotFoundError):
        status = path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise OutputError(f"cannot write to {path}: it is not a regular file")
        if status.st_size and not is_replaceable(path):
            raise OutputError(
                f"will not overwrite {path}, which is not {description}: "
                "choose another name, or delete it"
            )
        if not os.access(path, os.W_OK):
            raise OutputError(f"cannot write to {path}: it is read-only for this user")


@contextmanager
def write_atomically(
    path: Path, is_replaceable: PathPredicate, description: str
) -> Iterator[BinaryIO]:
    """Yield a temporary file that replaces `path` if the block exits without an exception.

    The arguments are those of `check_replaceable`. A symbolic link is followed, the permissions of
    an existing file are preserved, and missing directories are created. A killed process leaves a
    hidden `.part` file.
    """
    check_replaceable(path, is_replaceable, description)
    target = Path(os.path.realpath(path))
    temporary_path = target.with_name(f".{target.name[:40]}.{os.urandom(6).hex()}.part")
    try:
        with wrap_write_errors(path):
            target.parent.mkdir(parents=True, exist_ok=True)
            with open(temporary_path, "xb") as file:
                with suppress(OSError):  # no existing file, or a file system without permissions
                    temporary_path.chmod(stat.S_IMODE(target.stat().st_mode))
                yield file
                file.flush()
                os.fsync(file.fileno())
            # Another program may have created `path` while the block ran.
            check_replaceable(path, is_replaceable, description)
            temporary_path.replace(target)
    finally:
        with suppress(OSError):
            temporary_path.unlink()
