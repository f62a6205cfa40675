"""Progress reports on stderr for long-running loops."""

import logging
import sys
import time
from collections.abc import Callable, Iterable, Iterator

log = logging.getLogger(__name__)

_DELAY_SECONDS = 2.0
_LOG_INTERVAL_SECONDS = 10.0


def track_progress[T](
    items: Iterable[T],
    label: str,
    total: int | None = None,
    weight: Callable[[T], int] = lambda _: 1,
) -> Iterator[T]:
    """Yield `items`, and report progress if the loop is slow and the log level is INFO.

    A terminal gets a progress bar. Any other stderr, such as a log file, gets a line every
    `_LOG_INTERVAL_SECONDS`. Each item counts as `weight(item)` units of `total`.
    """
    remaining_items, completed_count = iter(items), 0
    is_terminal = sys.stderr.isatty()
    deadline = time.monotonic() + (_DELAY_SECONDS if is_terminal else _LOG_INTERVAL_SECONDS)
    for item in remaining_items:
        yield item
        completed_count += weight(item)
        if time.monotonic() < deadline or not log.isEnabledFor(logging.INFO):
            continue
        if not is_terminal:
            log.info("%s: %d%s", label, completed_count, f" of {total}" if total else "")
            deadline = time.monotonic() + _LOG_INTERVAL_SECONDS
            continue
        from tqdm import tqdm  # the import would take a tenth of a short run

        tqdm.monitor_interval = 0  # a monitor thread would make a later fork unsafe
        with tqdm(desc=label, total=total, initial=completed_count, leave=False) as progress_bar:
            for item in remaining_items:
                yield item
                progress_bar.update(weight(item))
