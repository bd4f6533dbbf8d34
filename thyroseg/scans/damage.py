"""Tells a damaged file from a failure of the code that reads it."""

import errno
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager

from thyroseg.common.errors import describe_fault, is_raised_by_us
from thyroseg.scans.frame import DamagedScan, UnreadableScan

# What parsers raise on bad bytes. A changed library raises TypeError or AttributeError instead.
PARSER_ERRORS = (ValueError, EOFError, OSError, SyntaxError, struct.error, zlib.error)


@contextmanager
def naming_damage(cause: str, *library_errors: type[Exception]) -> Iterator[None]:
    """Raises `cause` where a library refuses the bytes, and names any other failure as ours."""
    try:
        yield
    except UnreadableScan:
        raise
    except Exception as error:
        if isinstance(error, library_errors):
            raise DamagedScan(cause) from None
        # A damaged offset makes a parser seek before the start, which is EINVAL.
        if isinstance(error, OSError) and error.errno not in (None, errno.EINVAL):
            raise UnreadableScan(error.strerror) from None
        if isinstance(error, PARSER_ERRORS) and not is_raised_by_us(error):
            raise DamagedScan(cause) from None
        raise UnreadableScan(describe_fault(error)) from None
