"""Measurement of the wall time and peak memory of whole processes, and storage of the results."""

import json
import os
import subprocess
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import psutil

Argument = str | Path | Callable[[], str | Path]
"""A callable creates its input on first use, so that only the selected rows' inputs are built."""

_SAMPLING_INTERVAL_SECONDS = 0.2


@dataclass(frozen=True)
class Job:
    """A command to time. It starts in an empty directory, to which it may write its output."""

    name: str
    command: Sequence[Argument]
    core_count: int = 1
    is_peer: bool = False
    in_container: bool = False
    overhead_job: Job | None = None
    """A job that performs only the set-up of this one. Its time is subtracted."""
    expected_status: int = 0


class Run(NamedTuple):
    """One measurement of a job."""

    seconds: float
    megabytes: float | None
    """None for a container, where the measured process is only the engine's client."""


class JobError(Exception):
    """A job could not be started, or exited with an unexpected status."""


def get_allowed_cores() -> list[int]:
    return sorted(os.sched_getaffinity(0))


def measure_job(job: Job, work_directory: Path) -> Run:
    """Run `job` once. A child inherits its parent's peak memory, so this process must be small."""
    command = _build_pinned_command(job)
    os.sync()  # otherwise the kernel flushes the files of earlier jobs during this one
    with (
        tempfile.TemporaryDirectory(dir=work_directory) as directory,
        tempfile.TemporaryFile("w+") as log_file,
    ):
        start = time.perf_counter()
        process = subprocess.Popen(command, cwd=directory, stdout=log_file, stderr=log_file)
        peak_bytes = (_wait_for_process if job.core_count == 1 else _wait_for_pool)(process)
        seconds = time.perf_counter() - start
        if process.returncode != job.expected_status:
            log_file.seek(0)
            raise JobError(f"exit status {process.returncode}\n{log_file.read()[-2000:]}")
    return Run(seconds, None if job.in_container else peak_bytes / 1e6)


def _build_pinned_command(job: Job) -> list[str]:
    """Create the inputs of `job`, and return its command, pinned to the first allowed cores."""
    cores = get_allowed_cores()[: job.core_count]
    if len(cores) < job.core_count:
        raise JobError(f"the job needs {job.core_count} cores, and has {len(cores)}")
    arguments = [str(argument() if callable(argument) else argument) for argument in job.command]
    return ["taskset", "--cpu-list", ",".join(map(str, cores)), *arguments]


def _wait_for_process(process: subprocess.Popen[bytes]) -> int:
    """Wait for a process without workers, and return its peak resident set size in bytes."""
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    return usage.ru_maxrss * 1024


def _wait_for_pool(process: subprocess.Popen[bytes]) -> int:
    """Wait for a process with workers, and return their peak proportional set size in bytes."""
    parent, peak_bytes = psutil.Process(process.pid), 0
    while process.returncode is None:
        with suppress(psutil.NoSuchProcess):
            process_tree = [parent, *parent.children(recursive=True)]
            peak_bytes = max(peak_bytes, sum(node.memory_full_info().pss for node in process_tree))
        with suppress(subprocess.TimeoutExpired):
            process.wait(_SAMPLING_INTERVAL_SECONDS)
    return peak_bytes


@dataclass(frozen=True)
class ResultStore:
    """A directory with one JSON Lines file per job, to which each finished run is appended."""

    directory: Path

    def read_runs(self, job: Job) -> list[Run]:
        path = self._get_path(job)
        lines = path.read_text().splitlines() if path.exists() else []
        return [Run(**json.loads(line)) for line in lines]

    def add_run(self, job: Job, run: Run) -> None:
        self.directory.mkdir(parents=True, exist_ok=True)
        with self._get_path(job).open("a") as file:
            print(json.dumps(run._asdict()), file=file)

    def clear_runs(self, job: Job) -> None:
        self._get_path(job).unlink(missing_ok=True)

    def _get_path(self, job: Job) -> Path:
        return self.directory / f"{job.name}.jsonl"
