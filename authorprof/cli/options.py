"""Options that several commands share."""

from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any

import click
from click.core import ParameterSource

from authorprof.editions import EDITIONS
from authorprof.errors import AuthorprofError
from authorprof.io.tables import (
    DEFAULT_TABLE_OPTIONS,
    FORMATS,
    SUFFIXES,
    TABLE_KEYWORDS,
    TableOptions,
)
from authorprof.methods import METHODS
from authorprof.text.languages import parse_language_code

type Command = Callable[..., Any]


def make_inputs_option(*, required: bool) -> Callable[[Command], Command]:
    """Return the repeatable option `-i`, whose argument is `inputs: tuple[Path, ...]`."""
    return click.option(
        "-i",
        "--input",
        "inputs",
        required=required,
        multiple=True,
        type=click.Path(path_type=Path, readable=False, allow_dash=True),
        help=f"A PAN directory or .zip, an author file, a table of posts ({SUFFIXES}), a directory "
        "of tables or .txt files, or - for stdin; repeat for more.",
    )


def _parse_language(
    _context: click.Context, _option: click.Parameter, value: str | None
) -> str | None:
    try:
        return parse_language_code(value)
    except AuthorprofError as error:
        raise click.BadParameter(str(error)) from error


inputs_option = make_inputs_option(required=True)
json_option = click.option("--json", "as_json", is_flag=True, help="Print JSON instead of text.")
html_option = click.option(
    "--html", type=click.Path(path_type=Path), metavar="FILE", help="Write an HTML report."
)
edition_option = click.option(
    "--edition",
    type=click.IntRange(min(EDITIONS), max(EDITIONS)),
    metavar="YEAR",
    help="The PAN edition.  [default: detected from the files]",
)
lang_option = click.option(
    "--lang",
    metavar="CODE",
    callback=_parse_language,
    help="Select the authors of this language, and assume it where the input states none.",
)
jobs_option = click.option(
    "--jobs",
    type=click.IntRange(min=1),
    metavar="N",
    help="The maximum number of worker processes.  [default: the available cores]",
)
model_option = click.option(
    "--model",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help="A directory written by `authorprof train`, instead of the bundled models.",
)
_method_option = click.option(
    "--method",
    type=click.Choice(METHODS),
    help=f"The profiling method.  [default: {METHODS[0]}, or the model's only method]",
)


def add_model_options(command: Command) -> Command:
    """Add the options whose arguments are `method`, `model`, `edition` and `lang`."""
    return _method_option(model_option(edition_option(lang_option(command))))


def _make_table_option(
    keyword: str, description: str, **attributes: Any
) -> Callable[[Command], Command]:
    """Return the option for the field `keyword` of `TableOptions`."""
    attributes.setdefault("metavar", "NAME")
    return click.option(
        f"--{keyword.replace('_', '-')}",
        default=getattr(DEFAULT_TABLE_OPTIONS, keyword),
        show_default=True,
        help=description,
        **attributes,
    )


_TABLE_OPTIONS = [
    _make_table_option("author_column", "A table's column of author ids."),
    click.option(
        "--no-author-column",
        is_flag=True,
        help="Each row of the table is a different author, whose id is the row's number.",
    ),
    _make_table_option("text_column", "A table's column of posts."),
    _make_table_option("lang_column", "A table's column of language tags."),
    _make_table_option(
        "record_path", "The dotted name under which JSON documents hold the records."
    ),
    _make_table_option(
        "input_format",
        "A table's format, if its suffix does not give it. Standard input is csv by default.",
        type=click.Choice(list(FORMATS), case_sensitive=False),
        metavar=None,
    ),
    _make_table_option("encoding", "The encoding of a table in a text file, such as cp1252."),
    _make_table_option("sheet", "The sheet of an .xlsx workbook, if several have the columns."),
    _make_table_option(
        "not_missing",
        "Cells that are values and not missing, such as NA or None,NULL.",
        metavar="CELLS",
    ),
]

_label_option = click.option(
    "--label",
    "labels",
    metavar="NAME",
    multiple=True,
    help="A table's label column; repeat for more. NAME:number or NAME:category sets its type.",
)

labelled_option = click.option(
    "--labelled",
    type=click.Path(path_type=Path, allow_dash=True),
    metavar="TABLE",
    help="A second table that holds the labels, with a column of the same author ids.",
)


def add_table_options(command: Command) -> Command:
    """Add the options for reading a table, and pass them as the argument `table_options`."""

    @wraps(command)
    def run_command(
        *, no_author_column: bool, labels: tuple[str, ...] = (), **arguments: Any
    ) -> Any:
        keywords = {keyword: arguments.pop(keyword) for keyword in TABLE_KEYWORDS}
        if no_author_column:
            source = click.get_current_context().get_parameter_source("author_column")
            if source is ParameterSource.COMMANDLINE:
                raise click.UsageError(
                    "give either --author-column or --no-author-column, not both"
                )
            keywords["author_column"] = None
        return command(table_options=TableOptions(**keywords, labels=labels), **arguments)

    decorated: Command = run_command
    for option in reversed(_TABLE_OPTIONS):
        decorated = option(decorated)
    return decorated


def add_labelled_table_options(command: Command) -> Command:
    """Add the options for reading a table and `--label`, which gives `table_options.labels`."""
    return _label_option(add_table_options(command))
