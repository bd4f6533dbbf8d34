"""Progress with the time left: a bar on a terminal, an occasional line in a log."""

import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from typing import TypeVar

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

T = TypeVar("T")
SECONDS_BETWEEN_LINES = 30


@contextmanager
def progress(label: str, total: int, done: int = 0) -> Iterator[Callable[[], None]]:
    """Yields a function to call after each unit of work."""
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    bar = Progress(*columns, console=console, disable=not console.is_terminal, redirect_stdout=True)
    task = bar.add_task(label, total=total, completed=done)
    last_line = time.monotonic()

    def advance() -> None:
        nonlocal last_line
        bar.advance(task)
        if bar.disable and time.monotonic() - last_line > SECONDS_BETWEEN_LINES:
            last_line = time.monotonic()
            state = bar.tasks[0]
            left = timedelta(seconds=round(state.time_remaining or 0))
            console.print(f"{label}: {state.completed:.0f}/{total}, {left} left", highlight=False)

    with bar:
        yield advance


def tracked(items: Iterable[T], label: str, total: int) -> Iterator[T]:
    with progress(label, total) as advance:
        for item in items:
            yield item
            advance()
