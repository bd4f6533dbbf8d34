"""A thread pool for per-scan work, whose libraries release the GIL."""

import os
from collections import deque
from collections.abc import Callable, Generator, Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import chain, islice
from typing import TypeVar

T = TypeVar("T")
R = TypeVar("R")
WORKERS = min(os.cpu_count() or 1, 8)


def in_threads(work: Callable[[T], R], items: Iterable[T]) -> Generator[R, None, None]:
    """Like `map`, in order. Unlike `Executor.map`, it holds only a few results at a time."""
    items = iter(items)
    first = list(islice(items, 2))
    if len(first) < 2:  # Such as a still's one frame, for which a pool is not worth starting.
        yield from map(work, first)
        return
    with ThreadPoolExecutor(WORKERS) as pool:
        pending: deque[Future[R]] = deque()
        for item in chain(first, items):
            pending.append(pool.submit(work, item))
            if len(pending) > 2 * WORKERS:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
