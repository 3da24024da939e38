"""A tab's WebSocket. It sends {id, call, with}, and gets {id, result or error, news}."""

import asyncio
import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any

from pydantic import BaseModel, ConfigDict, Field, ValidationError, validate_call
from starlette.concurrency import run_in_threadpool
from starlette.websockets import WebSocket, WebSocketDisconnect

from ...core.ids import spelt
from .calls import CALLS, REGROUPINGS
from .desk import Desk, explained
from .errands import ERRANDS
from .tab import Json, Tab

_STRICT = ConfigDict(arbitrary_types_allowed=True, strict=True, defer_build=True)
_CHECKED: dict[str, Callable[..., Any]] = {
    one.__name__: validate_call(config=_STRICT)(one) for one in (*CALLS, *REGROUPINGS, *ERRANDS)
}
_ERRANDS, _REGROUPINGS = ({one.__name__ for one in some} for some in (ERRANDS, REGROUPINGS))
BAD_MESSAGE = 1008  # a WebSocket's closing code


class _Request(BaseModel):
    id: int
    call: str
    arguments: dict[str, Any] = Field({}, alias="with")


async def converse(socket: WebSocket, desk: Desk) -> None:
    """Quick calls run in the order given. An errand's reply may come after later ones."""
    await socket.accept()
    tab = await run_in_threadpool(_new_tab, desk)
    turn, errands = asyncio.Lock(), set[asyncio.Task[None]]()

    async def reply(request: _Request, outcome: Json | None = None) -> None:
        async with turn:  # or older news could overtake newer
            text = await run_in_threadpool(_reply, tab, request, outcome)
            with suppress(WebSocketDisconnect, RuntimeError):  # the tab has been closed
                await socket.send_text(text)

    async def errand(request: _Request) -> None:
        await reply(request, await run_in_threadpool(_outcome, tab, request))

    async for text in socket.iter_text():
        try:
            request = _Request.model_validate_json(text)
        except ValidationError:
            await socket.close(BAD_MESSAGE)
            break
        if request.call in _ERRANDS:
            errands.add(task := asyncio.create_task(errand(request)))
            task.add_done_callback(errands.discard)
        elif request.call in _REGROUPINGS:
            await errand(request)
        else:
            await reply(request)


def _new_tab(desk: Desk) -> Tab:
    with desk.lock:
        return Tab(desk)


def _reply(tab: Tab, request: _Request, outcome: Json | None) -> str:
    with tab.desk.lock:
        reply = {"id": request.id, **(outcome or _outcome(tab, request))}
        try:
            reply["news"] = tab.news()
        except Exception as error:  # such as a model that is gone. The call itself may be done.
            reply["trouble"] = spelt(explained(error))
    return json.dumps(reply)


def _outcome(tab: Tab, request: _Request) -> Json:
    if request.call not in _CHECKED:
        return {"error": "There is no such call."}
    try:
        return {"result": _CHECKED[request.call](tab, **request.arguments)}
    except ValidationError as error:
        problem = error.errors()[0]
        return {"error": f"Cannot use {problem['loc'][0]}: {problem['msg']}."}
    except Exception as error:
        return {"error": spelt(explained(error))}
