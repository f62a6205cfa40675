"""`authorprof sample`"""

from pathlib import Path
from typing import Any

import click

from authorprof.analysis.sampling import DEFAULT_TRAITS, draw_sheet, is_unlabelled_sheet
from authorprof.cli.options import add_table_options, inputs_option, lang_option
from authorprof.io.tables import TableOptions, TableOutput
from authorprof.records import check_read_errors


@click.command("sample")
@inputs_option
@click.option(
    "-n",
    required=True,
    type=click.IntRange(min=1),
    metavar="COUNT",
    help="The number of authors; with --by, in each group.",
)
@click.option(
    "-o",
    "--output",
    required=True,
    type=click.Path(path_type=Path, readable=False, allow_dash=True),
    metavar="TABLE",
    help="The sheet to write, or - for CSV on stdout. A sheet with labels is never replaced.",
)
@click.option("--by", metavar="COLUMN", help="Draw a sample for each value of a column.")
@click.option(
    "--trait",
    metavar="NAME",
    multiple=True,
    help=f"A trait to label; repeat for more.  [default: {', '.join(DEFAULT_TRAITS)}]",
)
@click.option(
    "--seed", type=int, default=0, show_default=True, metavar="N", help="The random seed."
)
@lang_option
@add_table_options
def run_sample(
    inputs: tuple[Path, ...], n: int, output: Path, table_options: TableOptions, **options: Any
) -> None:
    """Draw a random sample of authors, and write a sheet for labelling them."""
    table_output = TableOutput(
        output, "an unlabelled sheet", is_unlabelled_sheet, byte_order_mark=True
    )
    sheet = draw_sheet(inputs, n, table_options, **options)
    table_output.write(sheet.columns)
    check_read_errors(sheet.errors)
