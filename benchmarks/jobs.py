"""Constructors of the commands that the benchmark times."""

import sys
from pathlib import Path

from benchmarks.measure import Argument, Job, get_allowed_cores
from benchmarks.workspace import DOCKER, PEER, REPOSITORY

AUTHORPROF = Path(sys.executable).with_name("authorprof")


def make_command_job(name: str, *arguments: Argument, core_count: int = 1) -> Job:
    """Return an `authorprof` command that is pinned to `core_count` cores and uses them all."""
    jobs_option = ["--jobs", str(core_count)] if core_count > 1 else []
    return Job(name, [AUTHORPROF, *arguments, *jobs_option], core_count)


def make_predict_job(
    name: str, source: Argument, *options: str, output: str = "out", core_count: int = 1
) -> Job:
    arguments = ("predict", "-i", source, "-o", output, *options)
    return make_command_job(name, *arguments, core_count=core_count)


def make_train_job(name: str, corpus: Argument, *options: str, core_count: int = 1) -> Job:
    arguments = ("train", "-i", corpus, "-o", "out", *options)
    return make_command_job(name, *arguments, core_count=core_count)


def make_api_job(name: str, *arguments: Argument) -> Job:
    return Job(name, [sys.executable, REPOSITORY / "benchmarks" / "api.py", *arguments])


def make_peer_job(name: str, *arguments: Argument) -> Job:
    return Job(name, [sys.executable, PEER, *arguments], is_peer=True)


def make_container_job(name: str, *arguments: Argument, is_peer: bool = False) -> Job:
    """Return `docker run` with `arguments`, pinned to one core."""
    command = [*DOCKER, "run", "--rm", "--network=none", f"--cpuset-cpus={get_allowed_cores()[0]}"]
    return Job(name, [*command, *arguments], is_peer=is_peer, in_container=True)
