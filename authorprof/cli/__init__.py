"""The command line: parses options, calls the library and prints."""

import atexit
import ctypes
import gc
import io
import logging
import os
import sys
from collections import Counter
from collections.abc import Mapping
from importlib import import_module
from typing import Any, override

import click

from authorprof import __version__
from authorprof.errors import AuthorprofError

COMMANDS = (
    "predict",
    "train",
    "evaluate",
    "crossval",
    "explain",
    "shares",
    "sample",
    "keywords",
    "models",
)
"""The command NAME is the function `run_NAME` of the module `authorprof.cli.NAME`."""

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD, _M_ARENA_MAX = -1, -3, -8  # from glibc's malloc.h


class _CommandGroup(click.Group):
    """Imports only the command that is run, and reports expected errors without a traceback."""

    @override
    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    @override
    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        module = import_module(f"{__name__}.{cmd_name}")
        command: click.Command = getattr(module, f"run_{cmd_name}")
        return command

    @override
    def resolve_command(
        self, ctx: click.Context, args: list[str]
    ) -> tuple[str | None, click.Command | None, list[str]]:
        name, command, arguments = super().resolve_command(ctx, args)
        if command and not ctx.resilient_parsing:
            _reject_repeated_options(click.Context(command, ctx, name), arguments)
        return name, command, arguments

    @override
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click exits quietly on this error
        except (AuthorprofError, OSError) as error:
            raise click.ClickException(str(error)) from error
        except MemoryError as error:
            raise click.ClickException("out of memory: try --jobs 1, or a smaller input") from error


def _reject_repeated_options(context: click.Context, arguments: list[str]) -> None:
    """Raise a usage error where click would silently keep only the last value of an option."""
    _, _, occurrences = context.command.make_parser(context).parse_args(list(arguments))
    for option, count in Counter(occurrences).items():
        takes_one_value = isinstance(option, click.Option) and not option.is_flag
        if count > 1 and takes_one_value and not option.multiple:
            name = option.get_error_hint(context)
            raise click.UsageError(
                f"Option {name} takes one value, but is given {count} times.", context
            )


@click.group(cls=_CommandGroup, context_settings={"help_option_names": ["-h", "--help"]})
@click.version_option(__version__, prog_name="authorprof")
def commands() -> None:
    """Profile authors from their posts: gender, age, language variety and personality."""


def main(args: list[str] | None = None, default_map: Mapping[str, Any] | None = None) -> None:
    """Run the command line, with the library's log on stderr.

    Args:
        args: The arguments, by default those of the process.
        default_map: Default values, by command and then by parameter name.
    """
    # This must precede numpy's import. BLAS threads would compete with the worker processes.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The code creates almost no reference cycles, so frequent collections would waste time.
    gc.set_threshold(100_000)
    atexit.register(gc.freeze)
    _configure_allocator()
    if isinstance(sys.stdout, io.TextIOWrapper):  # its encoding may lack an author's characters
        sys.stdout.reconfigure(errors="backslashreplace")
    log = logging.getLogger("authorprof")
    log.setLevel(logging.INFO)
    if not log.handlers:
        log.addHandler(logging.StreamHandler())
    commands(args, prog_name="authorprof", default_map=default_map)


def _configure_allocator() -> None:
    """Make glibc retain up to 64 MB of freed memory, in one arena for all threads.

    By default, glibc returns each batch's arrays to the kernel, and the page faults of allocating
    them again for the next batch make prediction a fifth slower.
    """
    if sys.platform == "linux" and (mallopt := getattr(ctypes.CDLL(None), "mallopt", None)):
        mallopt(_M_MMAP_THRESHOLD, 32 << 20)
        mallopt(_M_TRIM_THRESHOLD, 64 << 20)
        mallopt(_M_ARENA_MAX, 1)
