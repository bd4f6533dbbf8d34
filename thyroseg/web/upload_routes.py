"""The routes that keep nothing: the documented API, and those for dropped files."""

from collections.abc import AsyncIterator
from contextlib import AsyncExitStack

import anyio
from fastapi import FastAPI, Request
from fastapi.responses import Response, StreamingResponse
from starlette.concurrency import iterate_in_threadpool

from thyroseg.common.spreadsheets import format_csv_header
from thyroseg.common.threads import WORKERS
from thyroseg.inference.lesions import LESION_COLUMNS
from thyroseg.inference.rows import COLUMNS
from thyroseg.web import dropped
from thyroseg.web.answer import Json
from thyroseg.web.bodies import parse_body, read_body, uploaded
from thyroseg.web.edits import Models
from thyroseg.web.replies import UNCACHED, reply_with_bytes, reply_with_json
from thyroseg.web.uploads import export_upload, outline_upload
from thyroseg.web.volumes import Pairs, measure_pairs
from thyroseg.web.workstation import Workstation

ZIP = "application/zip"


def add_upload_routes(app: FastAPI, models: Models, workstation: Workstation | None) -> None:
    """Adds them. The tables that they give start with the folder's rows, where there is one."""
    # Apart, so that a correction does not wait for another file's clip.
    for_scans, for_edits = anyio.CapacityLimiter(WORKERS), anyio.CapacityLimiter(WORKERS)

    @app.post("/api/predict")
    async def predict(request: Request) -> Response:
        async with uploaded(request) as upload:
            return await reply_with_json(lambda: outline_upload(upload, models), for_scans)

    @app.post("/api/export")
    async def export(request: Request) -> Response:
        async with uploaded(request) as upload:
            return await reply_with_bytes(lambda: export_upload(upload, models), ZIP, for_scans)

    @app.post("/page/open")
    async def open_dropped(request: Request) -> Response:
        held = AsyncExitStack()  # The upload must outlive this call, until the last line is sent.
        upload = await held.enter_async_context(uploaded(request))
        name, spacing = upload.field("name"), upload.field("spacing")

        async def send_lines() -> AsyncIterator[bytes]:
            async with held:
                lines = dropped.stream_opening(upload.scan, name, spacing, models)
                async for line in iterate_in_threadpool(lines):
                    yield line

        return StreamingResponse(send_lines(), headers=UNCACHED, media_type="application/jsonl")

    @app.post("/page/change")
    async def change(request: Request) -> Response:
        given = parse_body(dropped.Change, await read_body(request))
        return await reply_with_json(lambda: dropped.change_dropped(given, None, models), for_edits)

    @app.post("/page/change-with-scan")
    async def change_with_scan(request: Request) -> Response:
        async with uploaded(request) as upload:
            given = parse_body(dropped.Change, upload.field("sheet"))
            return await reply_with_json(
                lambda: dropped.change_dropped(given, upload.scan, models), for_edits
            )

    @app.post("/page/export")
    async def export_dropped(request: Request) -> Response:
        async with uploaded(request) as upload:
            sheet, kind = parse_body(dropped.Sheet, upload.field("sheet")), upload.field("format")
            return await reply_with_bytes(
                lambda: dropped.export_dropped(sheet, upload.scan, kind), ZIP, for_scans
            )

    @app.post("/page/masks")
    async def masks(request: Request) -> Response:
        given = parse_body(dropped.MaskRequest, await read_body(request))
        return await reply_with_json(lambda: dropped.encode_masks(given), for_edits)

    @app.post("/page/tables")
    async def tables(request: Request) -> Response:
        sheets = parse_body(dropped.Sheets, await read_body(request))

        def join_tables() -> Json:
            saved = workstation.list_lines() if workstation else ("", "")
            nodules, lesions = dropped.list_lines(sheets, models)
            return {
                "nodules": format_csv_header(COLUMNS) + saved[0] + nodules,
                "lesions": format_csv_header(LESION_COLUMNS) + saved[1] + lesions,
            }

        return await reply_with_json(join_tables, for_edits)

    @app.post("/page/volumes")
    async def volumes(request: Request) -> Response:
        pairs = parse_body(Pairs, await read_body(request))
        return await reply_with_json(lambda: measure_pairs(pairs), for_edits)
