"""Takes a request's body into memory, within a limit. It never reaches the disk."""

import asyncio
import io
import threading
from collections.abc import AsyncGenerator, AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple

from fastapi import HTTPException, Request
from pydantic import BaseModel, ValidationError
from starlette.datastructures import FormData, UploadFile
from starlette.formparsers import MultiPartException, MultiPartParser
from starlette.requests import ClientDisconnect

from thyroseg.common.errors import UserError
from thyroseg.scans.sources import OpenFile
from thyroseg.web.answer import clean_file_name

MAX_UPLOAD_MB = 200
MAX_FIELDS = 12


class Upload(NamedTuple):
    scan: OpenFile
    form: FormData

    def field(self, name: str) -> str:
        return str(self.form.get(name, "")).strip()


@asynccontextmanager
async def uploaded(request: Request) -> AsyncIterator[Upload]:
    if not request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise HTTPException(400, "send the scan as multipart form data, in a field named file")
    limit = MAX_UPLOAD_MB * 1_000_000
    parser = MultiPartParser(
        request.headers, _body(request), max_files=1, max_fields=MAX_FIELDS, max_part_size=limit
    )
    parser.spool_max_size = limit
    try:
        form = await parser.parse()
    except MultiPartException, ValueError:
        raise HTTPException(400, "the form is malformed, or holds more than one file") from None
    gone = threading.Event()
    watcher = asyncio.create_task(_wait_for_disconnect(request, gone))
    try:
        if not isinstance(file := form.get("file"), UploadFile):
            raise HTTPException(400, "send the scan in a field named file")
        # The form's own file would move to the disk as soon as a reader asked for its descriptor.
        content = io.BytesIO(await file.read())
        await file.close()
        yield Upload(OpenFile(content, clean_file_name(file.filename or ""), gone), form)
    finally:
        watcher.cancel()
        await form.close()


async def _wait_for_disconnect(request: Request, gone: threading.Event) -> None:
    while (await request.receive())["type"] != "http.disconnect":
        pass
    gone.set()


async def read_body(request: Request) -> bytes:
    return b"".join([chunk async for chunk in _body(request)])


def parse_body[M: BaseModel](kind: type[M], content: str | bytes) -> M:
    """Checks a request's JSON, and names its first bad field."""
    try:
        return kind.model_validate_json(content)
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"])) or "the JSON"
        raise HTTPException(400, f"{where}: {problem['msg']}") from None
    except UserError as cause:
        raise HTTPException(422, str(cause)) from None


async def _body(request: Request) -> AsyncGenerator[bytes]:
    limit = MAX_UPLOAD_MB * 1_000_000
    too_large = HTTPException(413, f"the upload is over {MAX_UPLOAD_MB} MB; use thyroseg predict")
    if int(request.headers.get("content-length", 0)) > limit:
        raise too_large
    received = 0  # A chunked upload states no length.
    try:
        async for chunk in request.stream():
            received += len(chunk)
            if received > limit:
                raise too_large
            yield chunk
    except ClientDisconnect:
        raise HTTPException(400, "the upload was cut off") from None
