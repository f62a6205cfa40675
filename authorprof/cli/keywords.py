"""`authorprof keywords`"""

from pathlib import Path
from typing import Any

import click

from authorprof.cli.analysis_outputs import AnalysisOutputs, add_output_options, serialize_inputs
from authorprof.cli.options import add_table_options, inputs_option, labelled_option, lang_option
from authorprof.io.tables import TableOptions
from authorprof.records import check_read_errors
from authorprof.report.provenance import Provenance


@click.command("keywords")
@inputs_option
@click.option(
    "--label",
    required=True,
    metavar="NAME",
    help="The column or PAN trait with the known labels. NAME:number or NAME:category sets its "
    "type.",
)
@labelled_option
@click.option(
    "--control",
    metavar="NAME",
    multiple=True,
    help="A column to adjust for; repeat for more. Text length is always adjusted for.",
)
@click.option(
    "--top",
    type=click.IntRange(min=1),
    metavar="N",
    help="The maximum number of terms for each class.  [default: all, of which 20 are printed]",
)
@add_output_options
@lang_option
@add_table_options
def run_keywords(
    inputs: tuple[Path, ...],
    labelled: Path | None,
    output: Path | None,
    plot: Path | None,
    as_json: bool,
    html: Path | None,
    table_options: TableOptions,
    **options: Any,
) -> None:
    """Find the words, phrases and emoji that are associated with a known label."""
    from authorprof.analysis.keywords import find_keywords  # needs the extra, unlike --help

    outputs = AnalysisOutputs(
        output,
        plot,
        as_json,
        html,
        description="a table of keywords",
        first_columns=["term", "label", "effect"],
    )
    options |= table_options.to_keywords()
    result = find_keywords(inputs, labelled=labelled, **options)
    input_paths = {"posts": serialize_inputs(inputs), "labelled": labelled}
    provenance = Provenance(input_paths, settings=options)
    outputs.write_result(result, provenance)
    if plot or html:
        from authorprof.report.keywords import write_keywords_page, write_keywords_plot

        outputs.write_reports(result, inputs, provenance, write_keywords_plot, write_keywords_page)
    check_read_errors(result.analysis.errors)
