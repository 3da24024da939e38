"""The soak's bad callers, in a process of their own. They stop when its standard input ends."""

import asyncio
import io
import sys
import threading
from collections import Counter, defaultdict
from contextlib import suppress

import grpc
from common import TINY, print_table
from PIL import Image

from dcspc.core.allocator import reuse_large_blocks
from dcspc.protos import labeler_pb2 as pb

ASSIGN, WATCH = "/dcspc.v1.Labeler/Assign", "/grpc.health.v1.Health/Watch"
CUT = 20 if TINY else 1  # of the sides and the sizes
MEBIBYTE = 2**20 // CUT


def png(mode, width, height):
    Image.new(mode, (width // CUT or 1, height // CUT or 1)).save(file := io.BytesIO(), "PNG")
    return file.getvalue()


def request_of(*files):
    return pb.AssignRequest(views=[pb.Images(files=pb.Files(contents=files))]).SerializeToString()


async def misbehave(address, token, seconds, bursts):
    outcomes = defaultdict(Counter)
    large, small = png("RGB", 5000, 5000), png("L", 28, 28)
    absurd = request_of(png("1", 16_000, 16_000), png("1", 70_000_000, 1), small)
    heavy, heavier = (request_of(small + bytes(size * MEBIBYTE)) for size in (28, 60))

    def connect():
        return grpc.aio.insecure_channel(address, [("grpc.use_local_subchannel_pool", 1)])

    def bearing(token):
        return [("authorization", f"Bearer {token}")]

    async def repeat(kind, request, pause, patience=None, token=token):
        async with connect() as channel:
            while True:
                try:
                    await channel.unary_unary(ASSIGN)(
                        request, timeout=patience, metadata=bearing(token)
                    )
                    outcomes[kind]["OK"] += 1
                except grpc.aio.AioRpcError as failure:
                    outcomes[kind][failure.code().name] += 1
                await asyncio.sleep(pause)

    async def idle(after):
        await asyncio.sleep(after)
        async with connect() as channel:
            stream = channel.stream_stream(f"{ASSIGN}Stream")(metadata=bearing(token))
            watch = channel.unary_stream(WATCH)(b"")
            with suppress(grpc.aio.AioRpcError, asyncio.InvalidStateError):
                await stream.write(heavy)
                await stream.read()
                outcomes["Idle streams, after 28 MiB"]["left open"] += 1
            outcomes["Idle streams, after 28 MiB"][(await stream.code()).name] += 1
            await watch.code()

    callers = [
        *(repeat("Eight 25-megapixel PNGs", request_of(*[large] * 8), 0.1) for _ in range(3)),
        repeat("PNGs of 256 megapixels and 70,000,000 x 1", absurd, 0.5),
        repeat("A file of 28 MiB", heavy, 2),
        *(repeat("Bursts of eight such files", heavy, 5) for _ in range(8 * bursts)),
        repeat("200 large PNGs, abandoned", request_of(*[large] * 200), 1, patience=0.5),
        repeat("4,096 small PNGs, abandoned", request_of(*[small] * 4096), 1, patience=0.05),
        *(repeat("60 MiB with a wrong token", heavier, 2, token="wrong") for _ in range(16)),
        *(idle(1 + 1.5 * number) for number in range(64)),
    ]
    print("Ready", flush=True)
    tasks, loop, ended = (
        list(map(asyncio.create_task, callers)),
        asyncio.get_running_loop(),
        asyncio.Event(),
    )

    def wait_for_the_end():
        sys.stdin.read()
        loop.call_soon_threadsafe(ended.set)

    threading.Thread(target=wait_for_the_end, daemon=True).start()
    with suppress(TimeoutError):
        await asyncio.wait_for(ended.wait(), seconds)
    for task in tasks:
        task.cancel()
    await asyncio.gather(*tasks, return_exceptions=True)
    print_table(["Bad callers", "Got"], [(kind, dict(got)) for kind, got in outcomes.items()])


if __name__ == "__main__":
    reuse_large_blocks()  # or paging in its own requests would take much of a core
    asyncio.run(misbehave(sys.argv[1], sys.argv[2], float(sys.argv[3]), "--bursts" in sys.argv))
