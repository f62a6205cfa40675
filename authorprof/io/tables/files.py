"""Files that hold tables: compression, standard input, encodings and the limit on a row's size."""

import codecs
import io
import shutil
import sys
import weakref
import zlib
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from functools import cached_property, partial
from pathlib import Path
from typing import Any, BinaryIO, Literal, TextIO

from authorprof._utils.files import is_standard_stream
from authorprof.errors import AuthorprofError
from authorprof.io.tables.table import BLOCK_CHARACTERS, DEFAULT_TABLE_OPTIONS, Table, TableOptions

COMPRESSION_SUFFIXES = (".gz", ".zst", ".xz", ".bz2")
MAX_ROW_CHARACTERS = 32_000_000
"""Three times an author's limit. Parsing a row of this size takes under 1 GB."""

_ZSTD_WINDOW_LOG = 31  # Reddit's dumps need a window of 2**31 bytes
_ZERO_BYTE_SEARCH_LENGTH = 16


class EncodingError(AuthorprofError):
    """A file is not in the encoding in which it was read."""


class InputFile:
    """A file, a pipe or standard input, which can be read any number of times."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._is_standard_input = is_standard_stream(path)
        self.name = "<stdin>" if self._is_standard_input else str(path)

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """Open the decompressed content, and report failures to read it as `AuthorprofError`."""
        try:
            with self._open_raw() as raw_file, wrap_compression(raw_file, self.path, "rb") as file:
                yield file
        except _get_read_error_types() as error:
            cause = getattr(error, "strerror", None) or f"cannot be read: {error}"
            raise AuthorprofError(f"{self.name}: {cause}") from error

    def _open_raw(self) -> AbstractContextManager[BinaryIO]:
        if self._is_standard_input or self.path.is_fifo():
            self._stream_copy.seek(0)
            return nullcontext(self._stream_copy)
        return open(self.path, "rb")

    @cached_property
    def _stream_copy(self) -> BinaryIO:
        """A seekable copy of a stream, because the header is read before the rows."""
        copy = open_temporary_file(self)
        with (
            nullcontext(sys.stdin.buffer)
            if self._is_standard_input
            else open(self.path, "rb") as f,
            wrap_temporary_file_errors(self.name),
        ):
            shutil.copyfileobj(f, copy)
            copy.flush()
        return copy


def wrap_compression(
    file: BinaryIO, path: Path, mode: Literal["rb", "wb"]
) -> AbstractContextManager[Any]:
    """Wrap `file` in the codec that the suffix of `path` names. Closing it leaves `file` open."""
    match path.suffix.lower():
        case ".gz":
            from gzip import GzipFile

            # With no file name and no timestamp, the same table gives the same bytes.
            return GzipFile("", mode, compresslevel=6, fileobj=file, mtime=0)
        case ".zst":
            from compression.zstd import DecompressionParameter, ZstdFile

            options = {DecompressionParameter.window_log_max.value: _ZSTD_WINDOW_LOG}
            return ZstdFile(file, mode, options=options if mode == "rb" else None)
        case ".xz":
            from lzma import LZMAFile

            return LZMAFile(file, mode)
        case ".bz2":
            from bz2 import BZ2File

            return BZ2File(file, mode)
        case _:
            return nullcontext(file)


def _get_read_error_types() -> tuple[type[Exception], ...]:
    from compression.zstd import ZstdError
    from lzma import LZMAError

    return OSError, EOFError, zlib.error, ZstdError, LZMAError


def open_temporary_file(owner: object) -> BinaryIO:
    """Open an unnamed file that is closed when `owner` is garbage collected.

    Without a writable temporary directory, as in a read-only container, the file is in memory.
    """
    from tempfile import TemporaryFile

    def close_file() -> None:
        with suppress(OSError):  # flushing fails again after a write to a full disk
            file.close()

    try:
        file: BinaryIO = TemporaryFile()  # noqa: SIM115
    except OSError:
        file = io.BytesIO()
    weakref.finalize(owner, close_file)
    return file


@contextmanager
def wrap_temporary_file_errors(table_name: str) -> Iterator[None]:
    """Report a failure to write a temporary file as an `AuthorprofError`."""
    try:
        yield
    except OSError as error:
        raise AuthorprofError(
            f"cannot store {table_name} in the temporary directory: {error.strerror}. "
            "Set TMPDIR to a directory with enough free space for the table's text"
        ) from error


class FileTable(Table):
    """A table in one file."""

    def __init__(self, file: InputFile, options: TableOptions = DEFAULT_TABLE_OPTIONS) -> None:
        super().__init__(file.name, options)
        self._file = file


class TextTable(FileTable):
    """A table in a text file."""

    row_unit = "line"

    @contextmanager
    def _open_text(self, errors: str = "strict") -> Iterator[TextIO]:
        """Open the text without its byte order mark, and with its line endings untranslated."""
        with self._file.open() as binary_file:
            file = io.TextIOWrapper(binary_file, self._get_codec_name(), errors, newline="")
            try:
                # UTF-16 decodes without an error as most other encodings.
                if "\0" in file.read(_ZERO_BYTE_SEARCH_LENGTH):
                    raise self._make_encoding_error("it has zero bytes")
                file.seek(0)
                yield file
            except UnicodeDecodeError as error:
                raise self._make_encoding_error(
                    f"byte 0x{error.object[error.start]:02x}"
                ) from error
            except UnicodeError as error:
                raise self._make_encoding_error(str(error)) from error
            finally:
                file.detach()

    def _iter_line_blocks(self, file: TextIO, skipped_count: int = 0) -> Iterator[list[str]]:
        """Yield the lines after the first `skipped_count`, in lists of about `BLOCK_CHARACTERS`.

        A line of `MAX_ROW_CHARACTERS` or more is rejected, and replaced by a blank line.
        """
        seek_line(file, skipped_count)
        read_line = partial(file.readline, MAX_ROW_CHARACTERS)
        line_count = skipped_count
        while text := file.read(BLOCK_CHARACTERS):
            lines = io.StringIO(text, newline="").readlines()
            # Complete the last line. After a carriage return, only a line feed can belong to it.
            remainder = read_line()
            if text.endswith("\n") or (text.endswith("\r") and remainder != "\n"):
                lines.append("")
            if len(lines[-1]) + len(remainder) < MAX_ROW_CHARACTERS:
                lines[-1] += remainder
            else:
                self.reject_row(line_count + len(lines), describe_row_limit())
                lines[-1] = "\n"
                while remainder and remainder[-1] not in "\r\n":
                    remainder = read_line()
            line_count += len(lines)
            yield lines if lines[-1] else lines[:-1]

    def _make_encoding_error(self, evidence: str) -> EncodingError:
        return EncodingError(
            f"{self.name}: not {self.options.encoding.upper()} text ({evidence}): name its "
            "encoding, as in --encoding cp1252 (Excel's plain CSV in Western Europe and the "
            "Americas) or --encoding utf-16 (its Unicode text), or save it as 'CSV UTF-8'"
        )

    def _get_codec_name(self) -> str:
        encoding = self.options.encoding
        try:
            "a".encode(encoding)  # also refuses the codecs that are not for text, such as zip
        except (LookupError, ValueError) as error:
            message = f"--encoding {encoding} is unknown: use a name such as cp1252 or utf-16"
            raise AuthorprofError(message) from error
        return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding


def seek_line(file: TextIO, line_count: int) -> None:
    """Position `file` after its first `line_count` lines."""
    file.seek(0)
    for _ in range(line_count):
        file.readline(MAX_ROW_CHARACTERS)


def describe_row_limit() -> str:
    return f"the row exceeds the limit of {MAX_ROW_CHARACTERS:,} characters"
