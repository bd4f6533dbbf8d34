"""Failures that the user can put right."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager


class UserError(Exception):
    """Its message names the cause and, where there is one, the fix."""


def printable(text: str) -> str:
    """A file name may hold a newline or a terminal escape code."""
    return "".join(char if char.isprintable() else repr(char)[1:-1] for char in text)


def print_error(message: object) -> None:
    print(f"error: {printable(str(message))}", file=sys.stderr)


@contextmanager
def errors_as_one_line() -> Iterator[None]:
    try:
        yield
    except (UserError, OSError) as error:
        print_error(error)
        raise SystemExit(1) from None
