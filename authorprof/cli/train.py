"""`authorprof train`, and the options that `crossval` shares with it."""

from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from pathlib import Path
from typing import Any

import click

from authorprof._utils.files import is_standard_stream
from authorprof._utils.parallel import get_default_jobs
from authorprof.cli.options import (
    Command,
    add_labelled_table_options,
    edition_option,
    labelled_option,
    lang_option,
)
from authorprof.io.tables import TableOptions
from authorprof.methods import METHODS
from authorprof.records import check_read_errors

_MAX_DEFAULT_JOBS = 4  # each worker needs the memory of one fit


def parse_key_values(
    _context: click.Context, _option: click.Parameter, pairs: Sequence[str]
) -> dict[str, str]:
    """Parse the KEY=VALUE `pairs` of a repeated option."""
    values: dict[str, str] = {}
    for key, separator, value in (pair.partition("=") for pair in pairs):
        if not separator:
            raise click.BadParameter(f"expected KEY=VALUE, not {key!r}")
        if key in values:
            raise click.BadParameter(f"{key!r} is given twice")
        values[key] = value
    return values


_OPTIONS: Sequence[Callable[[Command], Command]] = (
    click.option(
        "-i",
        "--input",
        "inputs",
        type=click.Path(path_type=Path, allow_dash=True),
        metavar="CORPUS",
        multiple=True,
        required=True,
        help="A PAN directory with truth files, or a table with --label. Repeat for more corpora.",
    ),
    labelled_option,
    click.option(
        "--domain",
        metavar="COLUMN",
        help="A table's column of corpora or genres.  [default: each -i is one]",
    ),
    click.option("--method", type=click.Choice(METHODS), default=METHODS[0], show_default=True),
    click.option(
        "--set",
        "changes",
        multiple=True,
        callback=parse_key_values,
        metavar="KEY=VALUE",
        help="Change a setting of the method, or keep_quotes. Repeat for more settings.",
    ),
    click.option(
        "--from",
        "start",
        metavar="bundled|DIR",
        help="Adapt the heads of this ensemble, which needs fewer labelled authors.",
    ),
    click.option(
        "--vectors",
        metavar="SOURCE",
        help="Word vectors: a word2vec or GloVe file, a model2vec or de-svm model, or 'bundled'.",
    ),
    click.option(
        "--lexicon",
        type=click.Path(path_type=Path, exists=True, dir_okay=False),
        metavar="FILE",
        help="The ensemble's lexicon of self-descriptions.  "
        "[default: the bundled one with several corpora, or that of --from]",
    ),
    click.option(
        "--seed",
        type=click.IntRange(0, 2**32 - 1),
        default=0,
        metavar="N",
        help="The seed of all random choices.  [default: 0]",
    ),
    click.option(
        "--jobs",
        type=click.IntRange(min=1),
        default=lambda: min(get_default_jobs(), _MAX_DEFAULT_JOBS),
        metavar="N",
        help=f"Cores to use, with the same result.  [default: all, up to {_MAX_DEFAULT_JOBS}]",
    ),
    edition_option,
    lang_option,
)
_KEYWORDS = ("labelled", "domain", "method", "start", "vectors", "seed", "jobs", "edition", "lang")


def add_training_options(command: Command) -> Command:
    """Add the arguments `inputs`, `table_options` and `options`, the keywords for `Trainer`.

    An invalid setting is reported as a usage error.
    """

    @wraps(command)
    def call_with_options(
        changes: Mapping[str, str],
        lexicon: Path | None,
        table_options: TableOptions,
        **arguments: Any,
    ) -> Any:
        # Imported here, so that --help works without the `train` extra.
        from authorprof.methods.fitting.learner import parse_settings
        from authorprof.methods.fitting.settings import SettingError

        options = {name: arguments.pop(name) for name in _KEYWORDS}
        options |= {**table_options.to_keywords(), "labels": table_options.labels}
        if lexicon:
            options["lexicon"] = lexicon
        try:
            # `--set` takes settings only, although `Trainer` also takes `seed`, `lang` and so on.
            method_changes = {key: value for key, value in changes.items() if key != "keep_quotes"}
            parse_settings(options["method"], method_changes)
            return command(**arguments, table_options=table_options, options={**options, **changes})
        except SettingError as error:
            raise click.UsageError(str(error)) from error

    decorated = add_labelled_table_options(call_with_options)
    for add_option in reversed(_OPTIONS):
        decorated = add_option(decorated)
    return decorated


@click.command("train")
@add_training_options
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path, readable=False),
    metavar="DIR",
    required=True,
    help="The directory for the models, which `--model DIR` then takes.",
)
@click.option(
    "--overwrite", is_flag=True, help="Replace a model even if the new one lacks one of its traits."
)
def run_train(
    inputs: Sequence[Path], options: Mapping[str, Any], output: Path, overwrite: bool, **_: Any
) -> None:
    """Train a model for each language, on every trait that has labels."""
    from authorprof.training.train import Trainer  # --help works without the `train` extra

    if is_standard_stream(output):
        raise click.BadParameter("a model is a directory, and cannot go to stdout", param_hint="-o")
    check_read_errors(Trainer(**options).train_and_save(inputs, output, overwrite))
