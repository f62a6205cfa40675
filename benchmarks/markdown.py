"""Markdown tables of benchmark results, and their insertion into a page."""

import re
from collections.abc import Sequence
from statistics import median

from benchmarks.measure import Job, ResultStore, Run
from benchmarks.rows import Row, Table


def format_results(table: Table, store: ResultStore) -> str:
    """Format the rows of `table` whose jobs all have stored runs. Return "" if there are none."""
    measured_rows = [row for row in table.rows if all(map(store.read_runs, row.jobs))]
    header = ["Workload", "Time", "Peak memory"]
    if name := table.baseline_name:
        ratio = "Speedup" if table.shows_speedup else "Time ratio"
        header += [f"{name}: time", f"{name}: memory", ratio, "Memory ratio"]
    rows = [_format_row(row, table, store) for row in measured_rows]
    return format_markdown_table([[*header, "Runs"], *rows]) if rows else ""


def format_markdown_table(rows: Sequence[Sequence[str]]) -> str:
    """Format `rows`, of which the first is the header. All columns but the first align right."""
    lines = [rows[0], ["---"] + ["--:"] * (len(rows[0]) - 1), *rows[1:]]
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


def replace_table(page: str, name: str, table: str) -> str:
    """Return `page` with `table` replacing the table under the comment `<!-- name -->`."""
    before, after = re.split(rf"(?<=<!-- {name} -->\n)(?:\|.*\n)*", page)
    return before + table + after


def _format_row(row: Row, table: Table, store: ResultStore) -> list[str]:
    sides = [(row.job, 1), *([(row.baseline, row.baseline_multiplier)] if row.baseline else [])]
    cells, medians = [row.title], []
    for job, multiplier in sides:
        seconds, megabytes = _compute_median(job, store)
        overhead = _compute_median(job.overhead_job, store).seconds if job.overhead_job else 0
        seconds = multiplier * (seconds - overhead)
        medians.append(Run(seconds, megabytes))
        cells.append(f"{seconds:.2f} s" if seconds < 10 else f"{seconds:.1f} s")
        cells.append(f"{megabytes:.0f} MB" if megabytes else "")
    if row.baseline:
        cells += _format_ratios(medians[0], medians[1], table.shows_speedup)
    return [*cells, ", ".join(str(len(store.read_runs(job))) for job, _ in sides)]


def _format_ratios(run: Run, baseline: Run, shows_speedup: bool) -> list[str]:
    time_ratio = baseline.seconds / run.seconds if shows_speedup else run.seconds / baseline.seconds
    if not (run.megabytes and baseline.megabytes):
        return [f"{time_ratio:.3g}", ""]
    memory_ratio = run.megabytes / baseline.megabytes
    memory_cell = f"1/{1 / memory_ratio:.1f}" if memory_ratio < 0.5 else f"{memory_ratio:.2f}"
    return [f"{time_ratio:.3g}", memory_cell]


def _compute_median(job: Job, store: ResultStore) -> Run:
    runs = store.read_runs(job)
    megabytes = [run.megabytes for run in runs if run.megabytes]
    return Run(median(run.seconds for run in runs), median(megabytes) if megabytes else None)
