"""Parallel maps, and the choice between forked processes, fresh processes and threads."""

import os
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from itertools import count
from types import SimpleNamespace
from unittest.mock import MagicMock

import loky
import pytest

from authorprof._utils import parallel
from authorprof.errors import AuthorprofError

SCRIPT_HEADER = """
import os, threading
from authorprof._utils import parallel

def is_in_parent(_, parent_id=os.getpid()):
    return os.getpid() == parent_id
"""
START_THREAD = "threading.Thread(target=threading.Event().wait, daemon=True).start()\n"


def run_script(tmp_path, body):
    """Run `body` in a script with no main guard, and return its stdout. Stderr must be empty."""
    (tmp_path / "study.py").write_text(SCRIPT_HEADER + body)
    command = [sys.executable, "-W", "always::DeprecationWarning", tmp_path / "study.py"]
    result = subprocess.run(command, capture_output=True, text=True)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout


@pytest.mark.parametrize(
    ("membership", "files", "expected_jobs"),
    [
        ("0::/", {"cpu.max": "max 100000"}, 8),
        ("0::/", {"cpu.max": "100000 100000"}, 1),
        ("0::/", {"cpu.max": "6400000 100000"}, 8),
        ("0::/a/b", {"a/b/cpu.max": "max 100000", "a/cpu.max": "250000 100000"}, 3),
        ("3:cpu:/", {"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 8),
        (
            "4:memory:/x\n3:cpu,cpuacct:/docker/x",
            {"cpu,cpuacct/cpu.cfs_quota_us": "50000", "cpu,cpuacct/cpu.cfs_period_us": "100000"},
            1,
        ),
    ],
)
def test_default_jobs_follow_cgroup_quota(tmp_path, monkeypatch, membership, files, expected_jobs):
    for name, text in {"membership": membership, **files}.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text + "\n")
    monkeypatch.setattr(parallel, "_CGROUP_ROOT", tmp_path)
    monkeypatch.setattr(parallel, "_CGROUP_MEMBERSHIP", tmp_path / "membership")
    monkeypatch.setattr(os, "process_cpu_count", lambda: 8)
    assert parallel.get_default_jobs() == expected_jobs


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("name", ["map_on_workers", "map_in_processes", "map_in_threads"])
def test_results_keep_the_order_of_the_items(name, jobs):
    assert list(getattr(parallel, name)(abs, range(0, -20, -1), jobs)) == list(range(20))


def test_items_are_read_only_a_bounded_distance_ahead(monkeypatch):
    monkeypatch.setattr(parallel, "_MAX_EXECUTOR_TASKS", 3)
    items = count()
    with ThreadPoolExecutor(2) as pool:
        assert next(parallel.map_on_workers(str, items, executor=pool)) == "0"
    assert next(items) == 4


def test_worker_of_an_executor_unpickles_the_function_once_per_map():
    with ProcessPoolExecutor(1) as pool:
        for _ in range(2):  # a list that keeps its state between tasks gives up its items in turn
            pop_item = ["a", "b", "c"].pop
            assert list(parallel.map_on_workers(pop_item, [0] * 3, executor=pool)) == list("abc")


def test_killed_worker_is_a_clear_error():
    with pytest.raises(AuthorprofError, match="--jobs 1"):
        list(parallel.map_on_workers(os._exit, [1], jobs=2))


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
@pytest.mark.parametrize("name", ["map_on_workers", "map_in_processes"])
def test_single_threaded_process_forks(tmp_path, name):
    body = "os.register_at_fork(before=lambda: print('fork', flush=True))\n"
    body += f"print(any(list(parallel.{name}(is_in_parent, range(4), 2))))"
    assert run_script(tmp_path, body).split() == ["fork", "fork", "False"]


@pytest.mark.parametrize(
    ("name", "uses_threads"), [("map_on_workers", False), ("map_in_processes", True)]
)
def test_unguarded_script_with_threads_runs_once_and_does_not_fork(tmp_path, name, uses_threads):
    body = f"print('start')\n{START_THREAD}print(*set(parallel.{name}(is_in_parent, range(4), 2)))"
    assert run_script(tmp_path, body).split() == ["start", str(uses_threads)]


@pytest.mark.parametrize("name", ["map_on_workers", "map_in_processes"])
def test_daemonic_process_uses_one_job(tmp_path, name):
    body = f"""
import multiprocessing

def run_map():
    return set(parallel.{name}(lambda _: os.getpid(), range(4), 2)) == {{os.getpid()}}

if __name__ == "__main__":
    with multiprocessing.Pool(1) as pool:
        print(pool.apply(run_map))
"""
    assert run_script(tmp_path, body) == "True\n"


@pytest.mark.parametrize("prelude", ["", START_THREAD], ids=["forked", "threaded"])
def test_nested_map_uses_one_job(tmp_path, prelude):
    body = """
def get_worker(_):
    return os.getpid(), threading.get_ident()

def run_inner_map(_):
    return set(parallel.map_in_processes(get_worker, range(4), 2)) == {get_worker(0)}

print(*parallel.map_in_processes(run_inner_map, range(2), 2))
"""
    assert run_script(tmp_path, prelude + body) == "True True\n"


def test_worker_count_is_limited_on_windows(monkeypatch):
    monkeypatch.setattr(parallel, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(loky, "ProcessPoolExecutor", pool_class := MagicMock())
    list(parallel.map_on_workers(abs, [], jobs=128))
    assert pool_class.call_args.args == (60,)
