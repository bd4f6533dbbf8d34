"""Failures that the user can put right."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

import typer


class UserError(Exception):
    """Its message names the cause and, where there is one, the fix."""


def print_error(message: object) -> None:
    # A file name may hold a newline or a terminal escape code.
    line = "".join(char if char.isprintable() else repr(char)[1:-1] for char in str(message))
    print(f"error: {line}", file=sys.stderr)


@contextmanager
def errors_as_one_line() -> Iterator[None]:
    try:
        yield
    except (UserError, OSError) as error:
        print_error(error)
        raise typer.Exit(1) from None
