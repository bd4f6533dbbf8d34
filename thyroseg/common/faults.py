"""Failures that are not the user's doing: a bug of ours, or a library that has changed."""

from pathlib import PurePath
from traceback import extract_tb

PACKAGE = PurePath(__file__).parents[1]
# How a changed or missing library shows itself, and a machine that is out of memory.
FAULTS = (AttributeError, ImportError, MemoryError, NameError, TypeError)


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
