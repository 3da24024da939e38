"""The page's files, its pictures and its socket, all under the token."""

from functools import partial
from pathlib import Path
from typing import Any

from anyio import CapacityLimiter, to_thread
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Mount, Route, WebSocketRoute
from starlette.staticfiles import PathLike, StaticFiles
from starlette.types import ASGIApp

from ...core.errors import InputError
from ...core.machine import usable_cores
from .conversation import converse
from .desk import Desk
from .guard import Guard
from .pictures import SIDES

KEEP = {"Cache-Control": "private, max-age=3600"}  # the address has the pile's key
TYPES = {".html": "text/html", ".js": "text/javascript", ".css": "text/css"}


class _PageFiles(StaticFiles):
    """Starlette guesses types from Windows' registry, where a script is often plain text."""

    def file_response(self, full_path: PathLike, *arguments: Any, **named: Any) -> Response:
        response = super().file_response(full_path, *arguments, **named)
        if kind := TYPES.get(Path(full_path).suffix):
            response.headers["Content-Type"] = f"{kind}; charset=utf-8"
        return response


def application(desk: Desk, token: str) -> ASGIApp:
    decoders = CapacityLimiter(usable_cores())

    async def picture(request: Request) -> Response:
        pictures, given = desk.latest.pictures, request.path_params
        pile, row, size = pictures.catalogue, given["row"], given["size"]
        if given["pile"] != pile.key or row >= len(pile) or size not in SIDES:
            return PlainTextResponse("There is no such picture.", 404)
        try:
            content, kind = await to_thread.run_sync(pictures.picture, row, size, limiter=decoders)
        except InputError:
            return PlainTextResponse("It has changed since the review began.", 410)
        return Response(content, headers=KEEP, media_type=kind)

    routes = [
        WebSocketRoute("/socket", partial(converse, desk=desk)),
        Route("/pictures/{pile}/{size}/{row:int}", picture),
        Mount("/", _PageFiles(directory=Path(__file__).with_name("static"), html=True)),
    ]
    return Guard(Starlette(routes=[Mount(f"/{token}", routes=routes)]), token)
