"""The routes of a folder under review. A file goes by its number, never by a path."""

from fastapi import FastAPI, Request
from fastapi.responses import Response

from thyroseg.common.frozen import Frozen
from thyroseg.web.bodies import parse_body, read_body
from thyroseg.web.edits import Edit
from thyroseg.web.replies import reply_with_bytes, reply_with_json
from thyroseg.web.workstation import Workstation


class Change(Frozen):
    revision: int
    """Of the review that the user was looking at."""
    edit: Edit


class Typed(Frozen):
    text: str


def add_folder_routes(app: FastAPI, workstation: Workstation | None) -> None:
    """Adds them. Without a folder, there is only the empty list."""

    @app.get("/page/files")
    async def list_files(since: int = -1) -> Response:
        return await reply_with_json(lambda: workstation and workstation.describe(since))

    if not workstation:
        return

    @app.get("/page/files/{number}")
    async def view(number: int) -> Response:
        return await reply_with_json(lambda: workstation.view(number))

    @app.get("/page/files/{number}/frames/{frame}")
    async def picture(number: int, frame: int) -> Response:
        return await reply_with_bytes(lambda: workstation.get(number).encode(frame), "image/png")

    @app.get("/page/files/{number}/export/{kind}")
    async def export(number: int, kind: str) -> Response:
        return await reply_with_bytes(
            lambda: workstation.get(number).export(kind), "application/zip"
        )

    @app.post("/page/files/{number}/change")
    async def change(number: int, request: Request) -> Response:
        given = parse_body(Change, await read_body(request))
        return await reply_with_json(lambda: workstation.change(number, given.revision, given.edit))

    @app.post("/page/files/{number}/show")
    async def show(number: int) -> Response:
        return await reply_with_json(lambda: workstation.remember(number))

    @app.post("/page/files/{number}/cancel")
    async def cancel(number: int) -> Response:
        return await reply_with_json(lambda: workstation.cancel(number))

    @app.post("/page/files/{number}/retry")
    async def retry(number: int) -> Response:
        return await reply_with_json(lambda: workstation.retry(number))

    @app.post("/page/spacing")
    async def set_spacing(request: Request) -> Response:
        given = parse_body(Typed, await read_body(request))
        return await reply_with_json(lambda: workstation.set_spacing(given.text))
