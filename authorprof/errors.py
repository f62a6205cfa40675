"""Errors that the user can correct. The command line prints them without a traceback."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


class AuthorprofError(Exception):
    """Invalid input, model or setting. The message names the file or parameter, and the cause."""


class MissingModelError(AuthorprofError):
    """No model exists for a language, method or edition. The message says how to train one."""


class NewerModelError(AuthorprofError):
    """A model uses something that only a later version supports.

    The arguments are the model's path and a description of what is unsupported.
    """

    def __str__(self) -> str:
        path, unsupported = self.args
        return f"{path}: the model has {unsupported}, unknown to this version: upgrade authorprof"


class MissingExtraError(AuthorprofError, ImportError):
    """An optional dependency is not installed."""


@contextmanager
def require_extra(extra: str) -> Iterator[None]:
    """Convert a failed import in the block to an error that says how to install `extra`."""
    try:
        yield
    except ModuleNotFoundError as error:
        if error.name == "gensim":
            requirement = "gensim, which has no wheel for this version of Python"
            commands = "`conda install -c conda-forge gensim`, or `python tools/install_gensim.py`"
        else:
            requirement = f"the '{extra}' extra ({error.name} is not installed)"
            commands = f'`pip install ".[{extra}]"`'
        raise MissingExtraError(
            f"this operation requires {requirement}: run {commands} in the authorprof checkout, "
            "or use the image built with --target train"
        ) from error


@contextmanager
def wrap_load_errors(path: Path) -> Iterator[None]:
    """Convert an unexpected exception in the block to an error that `path` is a damaged model."""
    try:
        yield
    except AuthorprofError, MemoryError:
        raise
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise AuthorprofError(f"{path}: the model is damaged ({cause})") from error
