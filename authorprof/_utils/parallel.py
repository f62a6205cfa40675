"""Parallel maps on processes, on threads, or on any `concurrent.futures` executor.

Workers are forked where that is safe, because they then share the parent's arrays and start at
once. A child that is forked while another thread holds a lock can deadlock, so a process that has
threads (a notebook, Polars, a BLAS pool) never forks. `multiprocessing` is imported lazily, as it
would take a tenth of a short run.
"""

import gc
import math
import os
import pickle
import sys
import threading
from collections.abc import Callable, Generator, Iterable, Iterator
from contextlib import contextmanager, suppress
from functools import cached_property, lru_cache
from itertools import repeat
from operator import call
from pathlib import Path
from typing import TYPE_CHECKING, Any

from authorprof.errors import AuthorprofError

if TYPE_CHECKING:
    from concurrent.futures import Executor

_MAX_WINDOWS_WORKERS = 60  # a process there cannot wait for more handles
_TASKS_PER_WORKER = 4
_MAX_EXECUTOR_TASKS = 128  # pending on a caller's executor, whose size is unknown
_CGROUP_ROOT = Path("/sys/fs/cgroup")
_CGROUP_MEMBERSHIP = Path("/proc/self/cgroup")

_worker_state = threading.local()
"""In a worker of one of this module's pools, `function` is what it applies to each item."""


def get_default_jobs() -> int:
    """Return the number of cores that the CPU affinity and any cgroup quota allow."""
    return max(1, min([os.process_cpu_count() or 1, *map(math.ceil, _iter_cpu_quotas())]))


def map_on_workers[T, R](
    function: Callable[[T], R], items: Iterable[T], jobs: int = 1, executor: Executor | None = None
) -> Generator[R]:
    """Apply a picklable `function` to a stream of `items`, and yield the results in order.

    Only a bounded number of items is read ahead. Each worker unpickles `function` at most once,
    so it may hold a model, or cache the models that it loads.

    Args:
        function: What to apply to each item.
        items: Picklable items.
        jobs: The number of local worker processes. With 1, this process does the work.
        executor: Replaces the local workers.
    """
    if executor is not None:
        from concurrent.futures import Executor

        # The base class's `map` needs only `submit`; Dask's override has no `buffersize`.
        functions = repeat(_share_function(function, executor))
        yield from Executor.map(executor, call, functions, items, buffersize=_MAX_EXECUTOR_TASKS)
    elif jobs <= 1 or not _can_start_workers():
        yield from map(function, items)
    else:
        with _open_process_pool(function, jobs) as pool:
            yield from _map_on_pool(pool, items, jobs * _TASKS_PER_WORKER)


def map_in_processes[T, R](
    function: Callable[[T], R], items: Iterable[T], jobs: int
) -> Iterator[R]:
    """Apply `function` to `items` on `jobs` cores, and yield the results in order.

    `function` may be a closure over large arrays, which it must not modify. Only the results are
    pickled: the workers are forked processes, or threads where forking is unsafe. A nested call
    uses one job.
    """
    item_list = list(items)
    jobs = min(jobs, len(item_list))
    if jobs <= 1 or not _can_start_workers():
        yield from map(function, item_list)
        return

    def process_item(index: int) -> R:
        return function(item_list[index])

    open_pool = _open_process_pool if _can_fork() else _open_thread_pool
    with open_pool(process_item, jobs) as pool:
        yield from _map_on_pool(pool, range(len(item_list)), len(item_list))


def map_in_threads[T, R](function: Callable[[T], R], items: Iterable[T], jobs: int) -> Iterator[R]:
    """Like `map`, on `jobs` threads: for numpy and scipy calls that release the GIL."""
    if jobs <= 1:
        yield from map(function, items)
        return
    from concurrent.futures import ThreadPoolExecutor

    with ThreadPoolExecutor(jobs) as pool:
        yield from pool.map(function, items)


def _can_start_workers() -> bool:
    """Return False in one of our workers, and in a daemonic process, which may have no children."""
    import multiprocessing

    return not (hasattr(_worker_state, "function") or multiprocessing.current_process().daemon)


def _can_fork() -> bool:
    """Return whether this is Linux and the process has one thread, native threads included."""
    try:
        return sys.platform == "linux" and len(os.listdir("/proc/self/task")) == 1
    except OSError:
        return False


@contextmanager
def _open_process_pool(function: Callable[[Any], Any], jobs: int) -> Iterator[Executor]:
    """Start `jobs` processes that apply `function`. Forked ones inherit it without pickling."""
    import multiprocessing
    from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor

    options: dict[str, Any] = {
        "initializer": _initialize_process,
        "initargs": (function, os.getpid()),
    }
    if _can_fork():
        pool = ProcessPoolExecutor(jobs, multiprocessing.get_context("fork"), **options)
    else:
        # Unlike the standard library's start methods, loky does not run the main script again.
        import loky

        jobs = min(jobs, _MAX_WINDOWS_WORKERS) if sys.platform == "win32" else jobs
        pool = loky.ProcessPoolExecutor(jobs, env={"OPENBLAS_NUM_THREADS": "1"}, **options)
    gc.freeze()  # a forked worker's collector would write to, and so copy, every shared page
    try:
        with pool:
            pool.submit(int)  # starts the workers now, before reading an item can start a thread
            yield pool
    except BrokenProcessPool as error:
        raise AuthorprofError(
            "a worker process was killed, perhaps for lack of memory: try --jobs 1"
        ) from error
    finally:
        gc.unfreeze()


def _open_thread_pool(function: Callable[[Any], Any], jobs: int) -> Executor:
    from concurrent.futures import ThreadPoolExecutor

    return ThreadPoolExecutor(jobs, initializer=_set_worker_function, initargs=(function,))


def _map_on_pool(pool: Executor, items: Iterable[Any], buffer_size: int) -> Iterator[Any]:
    from concurrent.futures import Executor

    return Executor.map(pool, _call_worker_function, items, buffersize=buffer_size)


def _set_worker_function(function: Callable[[Any], Any]) -> None:
    _worker_state.function = function


def _call_worker_function(item: Any) -> Any:
    return _worker_state.function(item)


def _initialize_process(function: Callable[[Any], Any], parent_id: int) -> None:
    """Set the worker's function, leave Ctrl-C to the parent, and exit if the parent is killed."""
    import signal
    import time

    def exit_with_parent() -> None:
        while os.getppid() == parent_id:
            time.sleep(0.2)
        os._exit(1)

    _set_worker_function(function)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":  # there the parent's id does not change when it exits
        threading.Thread(target=exit_with_parent, daemon=True).start()


def _share_function(function: Callable[[Any], Any], executor: Executor) -> Any:
    """Return a task argument that stands for `function` on the workers of `executor`."""
    dask_client = getattr(executor, "_client", None)
    if dask_client is not None and hasattr(dask_client, "scatter") and dask_client.nthreads():
        return dask_client.scatter([function], broadcast=True, hash=False)[0]
    return _CachedFunction(function)


class _CachedFunction:
    """A function that is pickled once, and that a process unpickles once however often it comes."""

    def __init__(self, function: Callable[[Any], Any]) -> None:
        self._function = function

    def __call__(self, item: Any) -> Any:
        return self._function(item)

    @cached_property
    def _arguments(self) -> tuple[bytes, bytes]:
        # The random token keeps a long-lived worker from reusing the state of an earlier map.
        return os.urandom(8), pickle.dumps(self._function)

    def __reduce__(self) -> tuple[Any, ...]:
        return _load_function, self._arguments


@lru_cache(maxsize=1)
def _load_function(_token: bytes, pickled_function: bytes) -> Any:
    return pickle.loads(pickled_function)


def _iter_cpu_quotas() -> Iterator[float]:
    """Yield the limits, in cores, of this process's cgroups and of their ancestors."""
    for directory in _iter_cgroup_directories():
        for names in (["cpu.max"], ["cpu.cfs_quota_us", "cpu.cfs_period_us"]):  # v2, v1
            with suppress(OSError, ValueError):  # the other version, or a quota of "max"
                quota, period = " ".join((directory / name).read_text() for name in names).split()
                if int(quota) > 0:
                    yield int(quota) / int(period)


def _iter_cgroup_directories() -> Iterator[Path]:
    with suppress(OSError):
        for line in _CGROUP_MEMBERSHIP.read_text().splitlines():
            _, controllers, name = line.split(":", 2)
            if not controllers or "cpu" in controllers.split(","):
                group = Path(name.lstrip("/"))
                yield from (_CGROUP_ROOT / controllers / path for path in (group, *group.parents))
