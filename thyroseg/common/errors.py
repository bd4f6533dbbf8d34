"""Failures: those that the user can put right, and those of our code or of a library."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import PurePath
from traceback import extract_tb

PACKAGE = PurePath(__file__).parents[1]
# How a changed or missing library shows itself, and a machine that is out of memory.
FAULTS = (AttributeError, ImportError, MemoryError, NameError, TypeError)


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


def describe_fault(error: BaseException) -> str:
    """Names the error and its place. Its own message is left out, as it may quote a patient."""
    place = extract_tb(error.__traceback__)[-1]
    file = "/".join(PurePath(place.filename).parts[-2:])
    return (
        f"thyroseg or a library failed ({type(error).__name__} at {file}:{place.lineno}); "
        "the file may be sound, so please report this"
    )


def is_raised_by_us(error: BaseException) -> bool:
    """Tells whether the error arose in this package's own code."""
    return PurePath(extract_tb(error.__traceback__)[-1].filename).is_relative_to(PACKAGE)
