"""What every call passes through: the token check, status codes and metrics."""

import asyncio
import hmac
import logging
import time
from collections.abc import Awaitable, Callable
from typing import Any, NoReturn

import grpc

from ..core.errors import AccessError, DcspcError
from .metrics import Metrics

Context = grpc.aio.ServicerContext[Any, Any]
Handler = Callable[[Any], Awaitable[Any]]

log = logging.getLogger("dcspc")


class Gate:
    def __init__(self, token: str | None, metrics: Metrics) -> None:
        self._expected = token and f"Bearer {token}".encode()
        self.metrics = metrics

    def check_token(self, context: Context) -> None:
        if not self._expected:
            return
        sent = next((v for k, v in context.invocation_metadata() or () if k == "authorization"), "")
        if not hmac.compare_digest(str(sent).encode(), self._expected):
            raise AccessError(
                "The server needs its token. Give --token-file, token= or $DCSPC_TOKEN."
            )

    def unary(
        self, method: str, handle: Handler, is_probe: bool = False
    ) -> Callable[[Any, Context], Awaitable[Any]]:
        async def call(request: Any, context: Context) -> Any:
            started = time.perf_counter()
            try:
                if not is_probe:
                    self.check_token(context)
                reply = await handle(request)
            except (Exception, asyncio.CancelledError) as error:
                await self.fail(method, error, context, started)
            self.metrics.request(method, "OK", time.perf_counter() - started)
            return reply

        return call

    async def fail(
        self, method: str, error: BaseException, context: Context, started: float
    ) -> NoReturn:
        seconds = time.perf_counter() - started
        if isinstance(error, asyncio.CancelledError):  # the caller left, or its deadline passed
            self.metrics.request(method, "CANCELLED", seconds)
            raise error
        if not isinstance(error, DcspcError):
            log.error("%s failed.", method, exc_info=error)
            error = DcspcError("The server failed. Its log has the cause.")
        self.metrics.request(method, error.status, seconds)
        await context.abort(grpc.StatusCode[error.status], str(error))
