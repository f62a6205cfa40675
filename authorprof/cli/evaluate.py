"""`authorprof evaluate`"""

import json
import logging
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import click

from authorprof._utils.files import is_standard_stream
from authorprof.cli.options import (
    add_labelled_table_options,
    edition_option,
    html_option,
    json_option,
    lang_option,
)
from authorprof.editions import EDITIONS
from authorprof.evaluation import Evaluation
from authorprof.evaluation.comparison import Comparison, compare_runs, format_comparisons
from authorprof.evaluation.matching import score_run
from authorprof.evaluation.official import (
    PROTOTEXT_NAME,
    JarResult,
    check_prototext_path,
    format_prototext,
    run_jar,
    write_prototext,
)
from authorprof.evaluation.runs import read_run
from authorprof.evaluation.statistics import PERMUTATION_SEED
from authorprof.evaluation.truth import load_truth
from authorprof.io.tables import TableOptions
from authorprof.records import check_read_errors
from authorprof.report.provenance import Provenance

log = logging.getLogger(__name__)


@click.command("evaluate")
@click.option(
    "-p",
    "--predictions",
    "run_paths",
    type=click.Path(path_type=Path, allow_dash=True),
    metavar="RUN",
    multiple=True,
    required=True,
    help="A directory of PAN predictions, or a table of predictions. Repeat it to compare runs.",
)
@click.option(
    "-t",
    "--truth",
    "truth_paths",
    type=click.Path(path_type=Path, allow_dash=True),
    multiple=True,
    required=True,
    help="A PAN truth file or directory, or a labelled table. Repeat it for a table in many files.",
)
@edition_option
@lang_option
@click.option(
    "-o",
    "--output",
    "output_directory",
    type=click.Path(path_type=Path),
    metavar="DIR",
    help=f"Write {PROTOTEXT_NAME} in this directory.",
)
@click.option(
    "--by",
    multiple=True,
    metavar="COLUMN",
    help="Report the errors within each group of this column of the truth; repeat for more.",
)
@json_option
@click.option("--confusion", "show_confusions", is_flag=True, help="Print the confusion matrices.")
@click.option(
    "--official",
    "jar",
    type=click.Path(exists=True, dir_okay=False, path_type=Path),
    metavar="JAR",
    help="Also run your copy of the edition's official scorer.",
)
@html_option
@add_labelled_table_options
def run_evaluate(
    run_paths: Sequence[Path],
    truth_paths: Sequence[Path],
    edition: int | None,
    lang: str | None,
    output_directory: Path | None,
    by: Sequence[str],
    as_json: bool,
    show_confusions: bool,
    jar: Path | None,
    html: Path | None,
    table_options: TableOptions,
) -> None:
    """Score any system's predictions as PAN does."""
    if sum(map(is_standard_stream, [*run_paths, *truth_paths])) > 1:
        raise click.UsageError("Only one of the paths of -p and -t can be - (standard input).")
    if is_standard_stream(output_directory):
        raise click.UsageError("-o needs a directory. The scores are always printed on stdout.")
    if html:  # a missing extra or a bad path fails before any work
        from authorprof.report.evaluations import write_evaluation_page
        from authorprof.report.pages import check_page_path

        check_page_path(html)
    prototext_paths = _list_prototext_paths(output_directory, len(run_paths))
    for path in prototext_paths:
        check_prototext_path(path)

    table_options = replace(table_options, extra=by)
    runs = [read_run(path, table_options) for path in run_paths]
    truth = load_truth(truth_paths, runs, EDITIONS.get(edition or 0), lang, table_options)
    if truth.edition and not edition:
        edition = truth.edition.year
        log.info("Scoring as PAN %d (--edition overrides this)", edition)
    scored_runs = {
        name: score_run(run, truth, by)
        for name, run in zip(_format_run_names(run_paths), runs, strict=True)
    }
    jar_results = {name: run_jar(jar, scored) for name, scored in scored_runs.items() if jar}
    evaluations = {name: scored.evaluation for name, scored in scored_runs.items()}
    comparisons = compare_runs(evaluations)

    settings = {"edition": edition, "lang": lang, "by": by, "table": table_options.serialize()}
    truth_input = truth_paths if len(truth_paths) > 1 else truth_paths[0]
    inputs = {"truth": truth_input, "predictions": run_paths, "scorer": jar}
    provenance = Provenance(inputs, settings=settings, seed=PERMUTATION_SEED)
    for path, (name, scored) in zip(prototext_paths, scored_runs.items(), strict=False):
        write_prototext(path, jar_results[name].prototext if jar else format_prototext(scored))
    if html:
        title = ", ".join(str(path if path.name else path.resolve()) for path in truth_paths)
        write_evaluation_page(html, evaluations, comparisons, title=title, provenance=provenance)
    if as_json:
        record = provenance.to_dict() | _serialize_results(evaluations, jar_results, comparisons)
        click.echo(json.dumps(record, indent=2))
    else:
        click.echo(_format_results(evaluations, jar_results, comparisons, show_confusions))
    check_read_errors([*truth.errors, *(error for run in runs for error in run.errors)])


def _list_prototext_paths(output_directory: Path | None, run_count: int) -> list[Path]:
    if output_directory is None:
        return []
    if run_count == 1:
        return [output_directory / PROTOTEXT_NAME]
    return [output_directory / f"run-{index + 1}" / PROTOTEXT_NAME for index in range(run_count)]


def _format_run_names(paths: Sequence[Path]) -> list[str]:
    """Return a distinct name for each run, even if a path is given twice."""
    return [
        f"{path} ({position})" if paths.count(path) > 1 else str(path)
        for position, path in enumerate(paths, 1)
    ]


def _serialize_results(
    evaluations: Mapping[str, Evaluation],
    jar_results: Mapping[str, JarResult],
    comparisons: Sequence[Comparison],
) -> dict[str, Any]:
    records = [
        {"run": name, **evaluation.to_dict()}
        | ({"official": jar_results[name].to_dict()} if jar_results else {})
        for name, evaluation in evaluations.items()
    ]
    if len(records) == 1:
        return records[0]
    return {"runs": records, "comparisons": [comparison.to_dict() for comparison in comparisons]}


def _format_results(
    evaluations: Mapping[str, Evaluation],
    jar_results: Mapping[str, JarResult],
    comparisons: Sequence[Comparison],
    show_confusions: bool,
) -> str:
    has_several_runs = len(evaluations) > 1
    sections = []
    for name, evaluation in evaluations.items():
        sections += [
            f"Run {name}" if has_several_runs else "",
            str(evaluation),
            evaluation.format_confusions() if show_confusions else "",
            str(jar_results.get(name, "")),
        ]
    sections.append(format_comparisons(comparisons) if has_several_runs else "")
    return "\n\n".join(filter(None, sections))
