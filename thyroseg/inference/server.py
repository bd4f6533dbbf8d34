"""`thyroseg serve`: the web page and its one endpoint."""

import socket
from ipaddress import ip_address
from pathlib import Path

import anyio
import uvicorn
from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import JSONResponse
from fastapi.staticfiles import StaticFiles
from starlette.datastructures import UploadFile
from starlette.requests import ClientDisconnect

from thyroseg.bundle.model import Model
from thyroseg.common.errors import UserError
from thyroseg.common.threads import WORKERS
from thyroseg.inference.answer import answer
from thyroseg.inference.origins import LocalOnly
from thyroseg.inference.spacing import checked_spacing
from thyroseg.inference.upload import read_form

PAGE = Path(__file__).with_name("page")


def create_app(model: Model, local_only: bool = True) -> FastAPI:
    # FastAPI's own documentation pages load scripts from the network.
    app = FastAPI(openapi_url=None)
    if local_only:
        app.add_middleware(LocalOnly)
    workers = anyio.CapacityLimiter(WORKERS)

    @app.post("/api/predict")
    async def predict(request: Request) -> JSONResponse:
        try:
            form = await read_form(request)
        except ClientDisconnect:
            raise HTTPException(400, "the upload was cut off") from None
        try:
            upload, spacing = form.get("file"), str(form.get("spacing", "")).strip()
            if not isinstance(upload, UploadFile):
                raise HTTPException(400, "send the scan in a field named file")
            arguments = (
                upload.file,
                upload.filename or "",
                model,
                checked_spacing(spacing) if spacing else None,
                str(form.get("mask_stem", "")),
            )
            content = await anyio.to_thread.run_sync(answer, *arguments, limiter=workers)
            return JSONResponse(content, headers={"Cache-Control": "no-store"})
        except UserError as cause:
            raise HTTPException(422, str(cause)) from None
        finally:
            await form.close()

    app.mount("/", StaticFiles(directory=PAGE, html=True))
    return app


def serve(model: Model, host: str, port: int) -> None:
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
    print(f"Open {address} (for research only). Ctrl+C stops it.", flush=True)
    app = create_app(model, local_only=ip_address(listener.getsockname()[0]).is_loopback)
    uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
