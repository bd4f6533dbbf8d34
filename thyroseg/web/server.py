"""`thyroseg serve`: the web page and its endpoints."""

import socket
from collections.abc import Callable
from ipaddress import ip_address
from pathlib import Path
from urllib.parse import urlsplit

import anyio
import uvicorn
from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import Response
from fastapi.staticfiles import StaticFiles
from pydantic_core import to_json
from starlette.datastructures import Headers
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from thyroseg.bundle.model import Model, require_boxed_model, require_whole_scan_model
from thyroseg.common.errors import UserError, describe_fault
from thyroseg.common.threads import WORKERS
from thyroseg.scans.sources import Stopped
from thyroseg.web.answer import Json
from thyroseg.web.bodies import parse_body, read_body, uploaded
from thyroseg.web.edits import Change, Pairs, Sheet
from thyroseg.web.uploads import export_upload, outline_upload

PAGE = Path(__file__).with_name("page")
UNCACHED = {"Cache-Control": "no-store"}


def create_app(model: Model, box_model: Model, local_only: bool = True) -> FastAPI:
    """Makes the server's routes."""
    models = require_whole_scan_model(model), require_boxed_model(box_model)
    # FastAPI's own documentation pages load scripts from the network.
    app = FastAPI(openapi_url=None)
    if local_only:
        app.add_middleware(LocalOnly)
    # Apart, so that a correction does not wait for another file's clip.
    for_scans, for_edits = anyio.CapacityLimiter(WORKERS), anyio.CapacityLimiter(WORKERS)

    @app.post("/api/predict")
    async def predict(request: Request) -> Response:
        async with uploaded(request) as upload:
            return await _json(lambda: outline_upload(upload, *models), for_scans)

    @app.post("/api/export")
    async def export(request: Request) -> Response:
        async with uploaded(request) as upload:
            content = await _in_thread(lambda: export_upload(upload, *models), for_scans)
        return Response(content, headers=UNCACHED, media_type="application/zip")

    @app.post("/page/change")
    async def change(request: Request) -> Response:
        body = await read_body(request)
        return await _json(lambda: parse_body(Change, body).answer(box_model), for_edits)

    @app.post("/page/tables")
    async def tables(request: Request) -> Response:
        body = await read_body(request)
        return await _json(lambda: parse_body(Sheet, body).answer(), for_edits)

    @app.post("/page/volumes")
    async def volumes(request: Request) -> Response:
        body = await read_body(request)
        return await _json(lambda: parse_body(Pairs, body).answer(), for_edits)

    app.mount("/", StaticFiles(directory=PAGE, html=True))
    return app


async def _json(work: Callable[[], Json], limiter: anyio.CapacityLimiter) -> Response:
    content = await _in_thread(lambda: to_json(work()), limiter)
    return Response(content, headers=UNCACHED, media_type="application/json")


async def _in_thread[T](work: Callable[[], T], limiter: anyio.CapacityLimiter) -> T:
    try:
        return await anyio.to_thread.run_sync(work, limiter=limiter)
    except UserError as cause:
        raise HTTPException(422, str(cause)) from None
    except Stopped:
        raise HTTPException(400, "the client has gone") from None
    except HTTPException:
        raise
    except Exception as fault:
        raise HTTPException(500, describe_fault(fault)) from None


def serve(model: Model, box_model: Model, host: str, port: int) -> None:
    """Runs the server until it is stopped."""
    is_ipv6 = ":" in host
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if is_ipv6 else socket.AF_INET
        )
    except OSError as error:
        raise UserError(f"cannot listen on {host} port {port}: {error.strerror}") from None
    # Headers and body go out apart, and would otherwise wait on a delayed acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    address = f"http://{f'[{host}]' if is_ipv6 else host}:{listener.getsockname()[1]}"
    app = create_app(model, box_model, ip_address(listener.getsockname()[0]).is_loopback)
    print(f"Open {address} (for research only). Ctrl+C stops it.", flush=True)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])


class LocalOnly:
    """Any page in the user's browser can post to loopback, or point its own name at it."""

    def __init__(self, app: ASGIApp) -> None:
        self.app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        app = self.app
        if scope["type"] == "http" and not _is_local(Headers(scope=scope)):
            detail = "this server answers only its own page and programs, at localhost"
            app = JSONResponse({"detail": detail}, status_code=403)
        await app(scope, receive, send)


def _is_local(headers: Headers) -> bool:
    own = f"http://{headers.get('host', '')}"
    try:
        name = urlsplit(own).hostname or ""
        is_loopback = name == "localhost" or ip_address(name).is_loopback
    except ValueError:
        return False
    return is_loopback and headers.get("origin", own) == own
