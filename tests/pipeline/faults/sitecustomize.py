"""Strikes one stage as it opens its second output, or puts its only one in place."""

import errno
import os
import signal
import sys

STAGE, FAULT = os.environ["FAULT"].split()
writes = 0


def strike(event, arguments):
    global writes
    opens = event == "open" and isinstance(arguments[2], int) and arguments[2] & os.O_CREAT
    # Python writes its bytecode through a descriptor, which has no path.
    is_named = (opens or event == "os.rename") and not isinstance(arguments[0], int)
    path = os.path.relpath(arguments[0]) if is_named else ""
    if str(path).startswith(("data", "metrics", "plots")):
        writes += 1
        if writes == 2 and FAULT == "kill":
            os.killpg(0, signal.SIGKILL)
        if writes >= 2:
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))


if sys.orig_argv[-1] == f"stages.{STAGE}":
    sys.addaudithook(strike)
