"""`authorprof predict`"""

from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from authorprof.batch.predict import predict_files, predict_posts
from authorprof.cli.options import (
    add_model_options,
    add_table_options,
    jobs_option,
    make_inputs_option,
)
from authorprof.errors import AuthorprofError
from authorprof.io.source import NoAuthorsError
from authorprof.io.tables import TableOptions

_VOLUME_HINT = (
    "With Docker, `-v input:/in` names a volume, not the directory ./input: "
    'mount a directory with -v "$PWD/input:/in"'
)


@click.command("predict")
@make_inputs_option(required=False)
@click.option(
    "--text",
    "posts",
    metavar="POST",
    multiple=True,
    help="A post of one author, instead of -i; repeat for more. The prediction is printed.",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path, readable=False, allow_dash=True),
    help="A directory for a PAN run, a table for one row per author, or - for CSV on stdout.",
)
@add_model_options
@jobs_option
@add_table_options
def run_predict(
    inputs: tuple[Path, ...],
    posts: tuple[str, ...],
    output: Path | None,
    jobs: int | None,
    table_options: TableOptions,
    **model_options: Any,
) -> None:
    """Predict the traits of every author in the input."""
    if posts:
        if _is_on_command_line("inputs"):
            raise click.UsageError("--text and -i cannot be used together.")
        output = output if _is_on_command_line("output") else None
        profile, summary = predict_posts(posts, output, **model_options)
        if profile and profile.labels:
            click.echo(str(profile))
    elif not inputs:
        raise click.UsageError("Missing option '-i' / '--input', or '--text'.")
    elif output is None:
        raise click.UsageError("Missing option '-o' / '--output'. Use -o - for stdout.")
    else:
        options = model_options | table_options.to_keywords()
        try:
            summary = predict_files(inputs, output, jobs=jobs, **options)
        except NoAuthorsError as error:
            if inputs[0].is_relative_to("/in"):
                raise AuthorprofError(f"{error}\n{_VOLUME_HINT}") from error
            raise
    summary.check()


def _is_on_command_line(name: str) -> bool:
    """Return False for a default, such as those of the image's entry point."""
    return click.get_current_context().get_parameter_source(name) is ParameterSource.COMMANDLINE
