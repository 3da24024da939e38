"""gRPC's health and reflection services, which need no token."""

import asyncio
from typing import Any

from grpc_health.v1 import health_pb2 as pb
from grpc_reflection.v1alpha import reflection, reflection_pb2

from ...core.errors import NotFoundError
from .call_guard import Call, Gate

_Reply = pb.HealthCheckResponse


class Probes:
    """The health package's own `Watch` never ends, and would hold up a shutdown."""

    def __init__(self, gate: Gate, service_name: str) -> None:
        self._known, self.stopping = ("", service_name), asyncio.Event()
        health = pb.DESCRIPTOR.services_by_name["Health"]
        listed = [service_name, health.full_name, reflection.SERVICE_NAME]
        self._reflection = reflection.aio.ReflectionServicer(listed)
        gate.serve(health, {"Check": self._check, "Watch": self._watch}, ("Check", "Watch"))
        handlers = {"ServerReflectionInfo": self._reflect}
        gate.serve(
            reflection_pb2.DESCRIPTOR.services_by_name["ServerReflection"], handlers, handlers
        )

    async def _check(self, call: Call) -> Any:
        if (await call.read()).service not in self._known:
            raise NotFoundError(f"The server has no such service. Ask for {self._known[1]}.")
        return _Reply(status=_Reply.NOT_SERVING if self.stopping.is_set() else _Reply.SERVING)

    async def _watch(self, call: Call) -> None:
        is_known = (await call.read()).service in self._known
        await call.write(_Reply(status=_Reply.SERVING if is_known else _Reply.SERVICE_UNKNOWN))
        await self.stopping.wait()
        if is_known:
            await call.write(_Reply(status=_Reply.NOT_SERVING))

    async def _reflect(self, call: Call) -> None:
        async for reply in self._reflection.ServerReflectionInfo(call.requests(), call.context):
            await call.write(reply)
