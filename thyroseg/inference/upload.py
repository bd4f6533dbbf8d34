"""Takes one uploaded file into memory, within a limit. It never reaches the disk."""

from collections.abc import AsyncGenerator

from fastapi import HTTPException, Request
from starlette.datastructures import FormData
from starlette.formparsers import MultiPartException, MultiPartParser

MAX_UPLOAD_MB = 200


async def read_form(request: Request) -> FormData:
    limit = MAX_UPLOAD_MB * 1_000_000
    too_large = HTTPException(413, f"the upload is over {MAX_UPLOAD_MB} MB; use thyroseg predict")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise HTTPException(400, "send the scan as multipart form data, in a field named file")

    async def limited_body() -> AsyncGenerator[bytes, None]:
        received = 0  # A chunked upload states no length.
        async for chunk in request.stream():
            received += len(chunk)
            if received > limit:
                raise too_large
            yield chunk

    parser = MultiPartParser(request.headers, limited_body(), max_files=1, max_fields=4)
    parser.spool_max_size = limit
    try:
        return await parser.parse()
    except (MultiPartException, ValueError):
        raise HTTPException(400, "the form is malformed, or holds more than one file") from None
