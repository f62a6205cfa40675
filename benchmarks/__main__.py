"""`make bench`: time authorprof and the peer alternately, and print Markdown tables."""

import compileall
import subprocess
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatch
from pathlib import Path

import click

from authorprof.errors import AuthorprofError
from benchmarks.markdown import format_results, replace_table
from benchmarks.measure import JobError, ResultStore, measure_job
from benchmarks.rows import Row, build_tables
from benchmarks.workspace import REPOSITORY, Workspace

DIRECTORY = click.Path(file_okay=False, resolve_path=True, path_type=Path)
PAGE = REPOSITORY / "docs" / "performance.md"


@click.command(context_settings={"show_default": True})
@click.argument("corpora", type=DIRECTORY)
@click.argument("patterns", metavar="[ROW]...", nargs=-1)
@click.option(
    "--work",
    "work_directory",
    type=DIRECTORY,
    default=REPOSITORY / "out" / "bench",
    help="The directory for generated inputs and stored runs.",
)
@click.option("--repeats", default=5, help="Runs of each command. 0 only prints stored results.")
@click.option("--budget", default=60.0, help="Do not repeat a command after this many seconds.")
@click.option(
    "--keep",
    type=click.Choice(["none", "peer", "all"]),
    default="peer",
    help="Which stored runs of the selected rows to reuse. 'all' resumes an interrupted benchmark.",
)
@click.option("--write", is_flag=True, help="Write the stored results to docs/performance.md.")
@click.option("--list", "list_only", is_flag=True, help="Print the row names and exit.")
def run_benchmark(
    corpora: Path,
    patterns: Sequence[str],
    work_directory: Path,
    repeats: int,
    budget: float,
    keep: str,
    write: bool,
    list_only: bool,
) -> None:
    """Time every row, or those that match a ROW such as 'train-*', on the corpora in CORPORA."""
    workspace, store = Workspace(corpora, work_directory), ResultStore(work_directory / "results")
    tables = build_tables(workspace)
    selected_rows = _select_rows([row for table in tables for row in table.rows], patterns)
    if list_only:
        click.echo("\n".join(row.job.name for row in selected_rows))
        return
    if not workspace.pan17.is_dir():
        raise click.BadParameter(f"{workspace.pan17} is not a directory", param_hint="CORPORA")

    # pip has compiled the peer's libraries, so both sides start from bytecode.
    compileall.compile_dir(REPOSITORY / "authorprof", quiet=1)
    work_directory.mkdir(parents=True, exist_ok=True)
    for job in (job for row in selected_rows for job in row.jobs):
        if repeats and (keep == "none" or (keep == "peer" and not job.is_peer)):
            store.clear_runs(job)
    failed_names = [
        row.job.name
        for row in selected_rows
        if not run_row(row, store, work_directory, repeats, budget)
    ]

    for table in tables:
        selection = replace(table, rows=[row for row in table.rows if row in selected_rows])
        if text := format_results(selection, store):
            click.echo(f"### {table.name}\n\n{text}")
        if write and (text := format_results(table, store)):
            PAGE.write_text(replace_table(PAGE.read_text("utf-8"), table.name, text), "utf-8")
    if failed_names:
        raise click.ClickException(f"these rows failed: {' '.join(failed_names)}")


def run_row(
    row: Row, store: ResultStore, work_directory: Path, repeats: int, budget: float
) -> bool:
    """Run the jobs of `row` alternately, and return whether all succeeded.

    A job runs until `store` has `repeats` runs of it, or its runs total `budget` seconds.
    """
    for run_index in range(repeats):
        for job in row.jobs:
            runs = store.read_runs(job)
            if len(runs) > run_index or (runs and sum(run.seconds for run in runs) >= budget):
                continue
            try:
                run = measure_job(job, work_directory)
            except (JobError, AuthorprofError, subprocess.CalledProcessError) as error:
                click.echo(f"{job.name} failed: {error}", err=True)
                return False
            store.add_run(job, run)
            click.echo(f"{job.name}: {run.seconds:.2f} s", err=True)
    return True


def _select_rows(rows: Sequence[Row], patterns: Sequence[str]) -> list[Row]:
    for pattern in patterns:
        if not any(fnmatch(row.job.name, pattern) for row in rows):
            raise click.UsageError(f"no row matches {pattern!r}; --list prints the row names")
    patterns = patterns or ["*"]
    return [row for row in rows if any(fnmatch(row.job.name, pattern) for pattern in patterns)]


if __name__ == "__main__":
    run_benchmark()
