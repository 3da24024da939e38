"""What every call passes through: the token, the limits, status codes and metrics."""

import asyncio
import hmac
import logging
import time
import traceback
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

import grpc
from google.protobuf.message import Message
from google.protobuf.message_factory import GetMessageClass

from ...core.errors import AccessError, DcspcError, InputError, LimitError
from ..wire.limits import Limits
from .arrivals import Arrivals, Context
from .backlog import Account, Backlog
from .metrics import Metrics
from .parsing import parse

Handler = Callable[["Call"], Awaitable[Message | None]]  # one that streams writes its replies

LARGE_REPLY_BYTES = 2**14

log = logging.getLogger("dcspc")


@dataclass(frozen=True)
class _Method:
    name: str
    handle: Handler
    request_type: type[Message]
    takes_stream: bool
    is_long: bool  # it streams in either direction
    is_anonymous: bool
    is_counted: bool  # in the metrics


@dataclass(slots=True)
class Call:
    gate: "Gate"
    method: _Method
    context: Context
    peer: str
    account: Account

    async def read(self) -> Any:
        """The next request, or None after a stream's last. Keep it no longer than it is needed."""
        method = self.method
        raw = await self.gate.arrivals.read(
            self.context, self.peer, method.takes_stream, method.is_anonymous
        )
        if raw is None:
            if method.takes_stream:
                return None
            raise InputError("The call has no request.")
        limits = _FOR_ANYONE if method.is_anonymous else self.gate.limits
        if len(raw) > limits.message_bytes:
            raise LimitError(f"{method.name} takes at most {limits.message_bytes:,} bytes.")
        return parse(raw, method.request_type, limits)

    async def requests(self) -> AsyncIterator[Any]:
        while (request := await self.read()) is not None:
            yield request

    async def write(self, reply: Message) -> None:
        await self.context.write(reply.SerializeToString())


_FOR_ANYONE = Limits(message_bytes=2**16)


class Gate:
    def __init__(
        self, server: grpc.aio.Server, token: str | None, limits: Limits, metrics: Metrics
    ) -> None:
        self._server, self.limits, self.metrics = server, limits, metrics
        self._expected = token and f"Bearer {token}".encode()
        self.arrivals, self.backlog = Arrivals(limits), Backlog(limits)
        self._open = Counter[str]()  # by method, so that no crowd shuts out the probes

    def serve(
        self,
        service: Any,
        handlers: Mapping[str, Handler],
        anonymous: Collection[str] = (),
        under_name: str = "",
    ) -> None:
        """Every method is given to gRPC as one that reads a stream, which is the same on the wire.
        Otherwise gRPC would take in the whole request before the token could be checked."""
        registered: dict[str, Any] = {}
        for name, handle in handlers.items():
            declared = service.methods_by_name[name]
            method = _Method(
                name,
                handle,
                GetMessageClass(declared.input_type),
                takes_stream=declared.client_streaming,
                is_long=declared.server_streaming,
                is_anonymous=name in anonymous,
                is_counted=not service.full_name.startswith("grpc."),
            )
            make: Any = grpc.stream_unary_rpc_method_handler
            if declared.server_streaming:
                make = grpc.stream_stream_rpc_method_handler
            registered[name] = make(partial(self._answer, method))
        self._server.add_generic_rpc_handlers(
            [grpc.method_handlers_generic_handler(under_name or service.full_name, registered)]
        )

    async def _answer(self, method: _Method, _: object, context: Context) -> bytes | None:
        started, failure, reply = time.perf_counter(), None, None
        account = Account(self.backlog)
        self._open[method.name] += 1
        try:
            self._admit(method, context)
            message = await method.handle(Call(self, method, context, context.peer(), account))
            reply = None if message is None else message.SerializeToString()
        except asyncio.CancelledError:  # the caller left, or its deadline passed
            self._record(method, "CANCELLED", started)
            raise
        except DcspcError as error:  # only its words are kept: its traceback holds the request
            failure = error.status, str(error)
            traceback.clear_frames(error.__traceback__)
        except Exception:
            log.exception("%s failed.", method.name)
            failure = "INTERNAL", "The server failed. Its log has the cause."
        finally:
            self._open[method.name] -= 1
            if reply and len(reply) > LARGE_REPLY_BYTES:  # its caller may be slow to take it
                context.add_done_callback(account.close)  # type: ignore[arg-type]
            else:
                account.close()
        if failure:
            self._record(method, failure[0], started)
            context.set_code(grpc.StatusCode[failure[0]])
            context.set_details(failure[1])
        elif not method.is_long:
            self._record(method, "OK", started)
        return reply

    def _admit(self, method: _Method, context: Context) -> None:
        most = self.limits.streams if method.is_long else self.limits.calls
        if method.is_long and method.is_anonymous:  # each keeps a connection open
            most = min(most, max(1, self.limits.connections // 4))
        refusal: DcspcError
        if not (method.is_anonymous or self._has_token(context)):
            refusal = AccessError(
                "The server needs its token. Give --token-file, token= or $DCSPC_TOKEN."
            )
        elif self._open[method.name] > most:
            refusal = LimitError(f"{most:,} calls of {method.name} are open. Try again shortly.")
        else:
            return
        self.arrivals.left_unread(context.peer())
        raise refusal

    def _has_token(self, context: Context) -> bool:
        if not self._expected:
            return True
        sent = next((v for k, v in context.invocation_metadata() or () if k == "authorization"), "")
        return hmac.compare_digest(str(sent).encode(), self._expected)

    def _record(self, method: _Method, status: str, started: float) -> None:
        if method.is_counted:
            self.metrics.request(method.name, status, time.perf_counter() - started)
