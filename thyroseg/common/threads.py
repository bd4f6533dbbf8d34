"""A thread pool for per-scan work, whose libraries release the GIL."""

import os
import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice

WORKERS = min(os.process_cpu_count() or 1, 8)


def in_threads[T, R](
    work: Callable[[T], R],
    items: Iterable[T],
    queued: int = WORKERS + 1,
    stop: threading.Event | None = None,
) -> Generator[R]:
    """Like `map`, in order. Unlike `Executor.map`, it takes only `queued` items ahead of its work.

    When it ends early, as at Ctrl+C, it drops those, and sets `stop` for the work in hand to heed.
    """
    items = iter(items)
    first = list(islice(items, 2))
    if len(first) < 2:  # Such as a still's one frame, for which a pool is not worth starting.
        yield from map(work, first)
        return
    pool, pending = ThreadPoolExecutor(WORKERS), deque[Future[R]]()
    try:
        for item in chain(first, items):
            pending.append(pool.submit(work, item))
            if len(pending) >= WORKERS + queued:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    finally:
        if stop:
            stop.set()
        pool.shutdown(cancel_futures=True)
