"""`authorprof crossval`"""

import json
import logging
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import click

from authorprof._utils.files import is_standard_stream
from authorprof.cli.options import html_option, json_option
from authorprof.cli.train import add_training_options, parse_key_values
from authorprof.io.tables import SUFFIXES, TableOptions, is_table_path, open_prediction_output
from authorprof.records import check_read_errors
from authorprof.report.provenance import Provenance

log = logging.getLogger(__name__)


@click.command("crossval")
@add_training_options
@click.option(
    "--test",
    type=click.Path(path_type=Path, allow_dash=True),
    metavar="CORPUS",
    help="Train on all of the input and score this corpus, instead of the folds.",
)
@click.option(
    "--folds",
    type=click.IntRange(min=2),
    default=5,
    metavar="K",
    help="The number of stratified folds.  [default: 5]",
)
@click.option(
    "--leave-corpus-out",
    is_flag=True,
    help="Hold out each -i, or each value of --domain, in turn, instead of folds.",
)
@click.option(
    "--grid",
    multiple=True,
    callback=parse_key_values,
    metavar="KEY=V1,V2",
    help="Values of a setting to search. Repeat for more settings.",
)
@click.option(
    "--trials",
    type=click.IntRange(min=1),
    metavar="N",
    help="Try N random points of the grid.  [default: all]",
)
@click.option(
    "--group",
    metavar="COLUMN",
    help="Keep the authors with equal values in this column of a table in one fold.",
)
@click.option(
    "-o",
    "--output",
    type=click.Path(path_type=Path, allow_dash=True),
    metavar="TABLE",
    help="Write each author's held-out prediction, which `evaluate` reads.",
)
@json_option
@html_option
def run_crossval(
    inputs: Sequence[Path],
    options: Mapping[str, Any],
    table_options: TableOptions,
    output: Path | None,
    as_json: bool,
    html: Path | None,
    **design: Any,
) -> None:
    """Score a method on authors that it was not trained on, and search its settings."""
    from authorprof.training.crossval import cross_validate  # --help works without the extra

    # The outputs are checked first, because the folds may take long.
    if html:
        from authorprof.report.evaluations import write_evaluation_page
        from authorprof.report.pages import check_page_path

        check_page_path(html)
    if output and not is_table_path(output):
        raise click.BadParameter(f"name a table, which ends in one of {SUFFIXES}", param_hint="-o")
    is_stdout_table = is_standard_stream(output)
    if is_stdout_table and as_json:
        raise click.UsageError("-o - and --json both write to stdout: give -o a file name")
    table = open_prediction_output(output) if output else None

    result = cross_validate(inputs, **design, **options)

    if table:
        result.save_predictions(table)
        log.info("Wrote %s", table.name)
    paths = {"corpora": inputs, "test": design["test"], "labelled": options["labelled"]}
    paths |= {"vectors": options["vectors"], "from": options["start"]}
    paths["lexicon"] = options.get("lexicon")
    run_options = _serialize_options({**design, **options}, table_options)
    if html:
        settings = {**result.settings, **run_options}
        provenance = Provenance(paths, result.method, settings, options["seed"])
        title = str(design["test"] or ", ".join(map(str, inputs)))
        evaluations = {result.title: result.evaluation}
        write_evaluation_page(html, evaluations, title=title, provenance=provenance)
    if as_json:
        provenance = Provenance(paths, result.method, result.settings, options["seed"])
        record = {**provenance.to_dict(), "options": run_options, **result.to_dict()}
        click.echo(json.dumps(record, indent=2))
    else:
        click.echo(result, err=is_stdout_table)
    check_read_errors(result.errors)


def _serialize_options(options: Mapping[str, Any], table_options: TableOptions) -> dict[str, Any]:
    """Return the `options` object of the JSON result."""
    return {
        "folds": options["folds"],
        "group": options["group"],
        "table": table_options.serialize(),
        "edition": options["edition"],
        "lang": options["lang"],
    } | {
        name: options[name]
        for name in ("domain", "leave_corpus_out", "keep_quotes")
        if options.get(name)
    }
