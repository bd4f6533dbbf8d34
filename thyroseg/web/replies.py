"""Does a request's work in a thread, and turns its failure into a status and one line."""

from collections.abc import Callable

import anyio
from fastapi import HTTPException
from fastapi.responses import Response
from pydantic_core import to_json

from thyroseg.common.errors import UserError, describe_fault
from thyroseg.scans.sources import Stopped

UNCACHED = {"Cache-Control": "no-store"}


async def reply_with_json(
    work: Callable[[], object], limiter: anyio.CapacityLimiter | None = None
) -> Response:
    return await reply_with_bytes(lambda: to_json(work()), "application/json", limiter)


async def reply_with_bytes(
    work: Callable[[], bytes], kind: str, limiter: anyio.CapacityLimiter | None = None
) -> Response:
    try:
        content = await anyio.to_thread.run_sync(work, limiter=limiter)
    except (UserError, OSError) as cause:
        raise HTTPException(422, str(cause)) from None
    except Stopped:
        raise HTTPException(400, "the client has gone") from None
    except HTTPException:
        raise
    except Exception as fault:
        raise HTTPException(500, describe_fault(fault)) from None
    return Response(content, headers=UNCACHED, media_type=kind)


def word_failure(error: Exception) -> str:
    """Gives the line that a user is shown, which never quotes a patient."""
    return str(error) if isinstance(error, UserError | OSError) else describe_fault(error)
