"""`thyroseg serve`: the viewer's page and the routes behind it."""

import secrets
import socket
from collections.abc import Collection
from contextlib import nullcontext
from ipaddress import ip_address
from pathlib import Path

import uvicorn
from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from thyroseg.bundle.model import Model, require_boxed_model, require_whole_scan_model
from thyroseg.common.errors import UserError
from thyroseg.web.access import LocalOnly, TokenOnly
from thyroseg.web.edits import Models
from thyroseg.web.folder_routes import add_folder_routes
from thyroseg.web.upload_routes import add_upload_routes
from thyroseg.web.workstation import Workstation, open_workstation

PAGE = Path(__file__).with_name("page")


def create_app(
    model: Model,
    box_model: Model,
    local_only: bool = True,
    workstation: Workstation | None = None,
) -> FastAPI:
    """Makes the server's routes. With a folder, `app.state.token` is needed for all of them."""
    models = Models(require_whole_scan_model(model), require_boxed_model(box_model))
    # FastAPI's own documentation pages load scripts from the network.
    app = FastAPI(openapi_url=None)
    if workstation:
        app.state.token = secrets.token_hex(24)
        app.add_middleware(TokenOnly, token=app.state.token)
    if local_only:
        app.add_middleware(LocalOnly)
    add_upload_routes(app, models, workstation)
    add_folder_routes(app, workstation)
    app.mount("/", StaticFiles(directory=PAGE, html=True))
    return app


def serve(
    models: Models,
    host: str,
    port: int,
    folders: tuple[Path, Path] | None = None,
    formats: Collection[str] = (),
) -> None:
    """Runs the server until it is stopped. `folders` are the scans and their results."""
    require_whole_scan_model(models.whole)
    require_boxed_model(models.boxed)
    is_ipv6 = ":" in host
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if is_ipv6 else socket.AF_INET
        )
    except OSError as error:
        raise UserError(f"cannot listen on {host} port {port}: {error.strerror}") from None
    # Headers and body go out apart, and would otherwise wait on a delayed acknowledgement.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    bound, port = listener.getsockname()[:2]
    opening = open_workstation(*folders, models, formats) if folders else nullcontext()
    with listener, opening as workstation:
        app = create_app(*models, ip_address(bound).is_loopback, workstation)
        address = f"http://{f'[{host}]' if is_ipv6 else host}:{port}"
        address += f"/?token={app.state.token}" if workstation else ""
        print(f"Open {address} (for research only). Ctrl+C stops it.", flush=True)
        uvicorn.Server(uvicorn.Config(app, log_level="warning")).run([listener])
