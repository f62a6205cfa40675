"""`authorprof shares`"""

from pathlib import Path
from typing import Any

import click

from authorprof.analysis.prevalence import shares
from authorprof.cli.analysis_outputs import AnalysisOutputs, add_output_options, serialize_inputs
from authorprof.cli.options import add_model_options, add_table_options, inputs_option, jobs_option
from authorprof.io.tables import TableOptions
from authorprof.report.provenance import Provenance


def _parse_bins(
    _context: click.Context, _option: click.Parameter, value: str | None
) -> list[float] | None:
    try:
        return None if value is None else list(map(float, value.split(",")))
    except ValueError as error:
        raise click.BadParameter(f"{value!r} is not a list of numbers, such as 25,35,50") from error


@click.command("shares")
@inputs_option
@click.option(
    "--trait",
    metavar="NAME",
    multiple=True,
    help="A trait to estimate; repeat for more.  [default: the model's categorical traits, or "
    "the traits in --labelled]",
)
@click.option(
    "--by",
    metavar="COLUMN",
    help="Give the shares for each value of a column, and their differences.",
)
@click.option(
    "--labelled",
    type=click.Path(path_type=Path, readable=False, allow_dash=True),
    metavar="TABLE",
    help="The true labels of a random sample of the authors, with a column for each trait.",
)
@click.option(
    "--bins",
    metavar="N,N",
    callback=_parse_bins,
    help="Cut points for the numeric labels in --labelled: 35 gives the classes <35 and 35+.",
)
@add_output_options
@add_model_options
@jobs_option
@add_table_options
def run_shares(
    inputs: tuple[Path, ...],
    labelled: Path | None,
    output: Path | None,
    plot: Path | None,
    as_json: bool,
    html: Path | None,
    jobs: int | None,
    table_options: TableOptions,
    **options: Any,
) -> None:
    """Estimate each class's share of a population, with a 95% interval."""
    if options["bins"] and labelled is None:
        raise click.UsageError("--bins needs --labelled.")
    outputs = AnalysisOutputs(
        output,
        plot,
        as_json,
        html,
        description="a table of shares",
        first_columns=["lang", "trait"],
    )
    options |= table_options.to_keywords()
    result = shares(inputs, labelled=labelled, jobs=jobs, **options)
    languages = ", ".join(result.model_languages)
    provenance = Provenance(
        {"posts": serialize_inputs(inputs), "labelled": labelled},
        f"{options['model'] or 'bundled'}: {languages}, ensemble" if languages else None,
        options | {"edition": result.edition},
    )
    outputs.write_result(result, provenance)
    if plot or html:
        from authorprof.report.prevalence import write_shares_page, write_shares_plot

        outputs.write_reports(result, inputs, provenance, write_shares_plot, write_shares_page)
    result.summary.check()
