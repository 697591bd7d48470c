"""Serves an app on loopback, to its own page only."""

import socket
from collections.abc import Awaitable, Callable

import uvicorn
from fastapi import FastAPI, Request, Response
from fastapi.responses import JSONResponse

from affordmap.instrument.errors import AffordmapError
from affordmap.instrument.files import MEGABYTE

LOOPBACK, USUAL_PORT = "127.0.0.1", 8642
OWN_HOSTS = (LOOPBACK, "localhost")
BODY_LIMIT = MEGABYTE
SAFETY_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; frame-ancestors 'none'; base-uri 'none'; form-action 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def problem(status: int, message: str) -> JSONResponse:
    return JSONResponse({"error": message}, status)


def _is_from_own_page(request: Request) -> bool:
    """Another site's name can be pointed at loopback, so the Host is checked as well as the Origin."""
    host = request.headers.get("host", "")
    return (
        host.partition(":")[0] in OWN_HOSTS
        and request.headers.get("origin", f"http://{host}") == f"http://{host}"
        and request.headers.get("sec-fetch-site", "none") in ("none", "same-origin")
    )


async def guard(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
    if not _is_from_own_page(request):
        return problem(403, "this page answers only to itself; paste its address into the address bar")
    length = request.headers.get("content-length", "0")
    if "transfer-encoding" in request.headers or int(length) > BODY_LIMIT:
        return problem(413, "that request is too large; select fewer things")
    response = await proceed(request)
    response.headers.update(SAFETY_HEADERS)
    response.headers.setdefault("Cache-Control", "no-store")
    return response


def listen(port: int | None) -> socket.socket:
    """Without a port, the usual one if it is free, so that an open tab survives a restart."""
    try:
        listener = socket.create_server((LOOPBACK, USUAL_PORT if port is None else port))
    except OSError as error:
        if port is None:
            return listen(0)
        raise AffordmapError(f"cannot listen on port {port}; give another --port, or none") from error
    # Connections inherit this. Without it, each reply waits 40 ms between its headers and its body.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    return f"http://{LOOPBACK}:{listener.getsockname()[1]}/"


def server_for(app: FastAPI) -> uvicorn.Server:
    return uvicorn.Server(uvicorn.Config(app, log_level="warning", lifespan="off", ws="none"))
