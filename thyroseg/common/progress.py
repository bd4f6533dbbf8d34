"""Progress with the time left: a bar on a terminal, an occasional line in a log."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import Progress

SECONDS_BETWEEN_LINES = 30


@contextmanager
def progress(label: str, total: int, done: int = 0) -> Iterator[Callable[[int], None]]:
    """Yields a function to call with each amount of work done."""
    console = Console(stderr=True)
    bar = Progress(
        console=console,
        disable=not console.is_terminal,
        redirect_stdout=sys.stdout.isatty(),
        speed_estimate_period=3600,  # A step may outlast the usual half minute.
    )
    task = bar.add_task(label, total=total, completed=done)
    last_line = time.monotonic()

    def advance(amount: int) -> None:
        nonlocal last_line
        bar.advance(task, amount)
        if bar.disable and time.monotonic() - last_line > SECONDS_BETWEEN_LINES:
            last_line, state = time.monotonic(), bar.tasks[0]
            seconds = state.time_remaining
            left = "" if seconds is None else f", {timedelta(seconds=round(seconds))} left"
            console.print(f"{label}: {state.percentage:.0f}%{left}", highlight=False)

    with bar:
        yield advance


def tracked[T](items: Iterable[T], label: str, total: int) -> Iterator[T]:
    with progress(label, total) as advance:
        for item in items:
            yield item
            advance(1)
