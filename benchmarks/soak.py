"""The server for minutes on end: at twice its capacity, and at half of it beside bad callers."""

import asyncio
import io
import subprocess
import sys
import time
from collections import Counter
from contextlib import contextmanager

import grpc
import numpy as np
import psutil
from common import HERE, TINY, WORK, arguments, load, print_table, small_model, start_server
from memory_cap import memory_cap
from PIL import Image

from dcspc.protos import labeler_pb2 as pb
from dcspc.protos.labeler_pb2_grpc import LabelerStub
from dcspc.serve import Labeler

SECONDS, SWAPS, IMAGES_A_REQUEST = 300, 10, 128
QUIET_SECONDS, CROWDED_SECONDS, CAP_BYTES, TOKEN = 60, 120, 10**9, "soak"
CASES, WARM_UP = 64, 300  # different requests, and how many are sent to find the capacity
if TINY:
    SECONDS, SWAPS, IMAGES_A_REQUEST, CASES, WARM_UP = 1, 2, 8, 4, 20
    QUIET_SECONDS = CROWDED_SECONDS = 0.3


def make_requests(images, models):
    """Each request, with the labels that each model must give it."""
    labelers, cases = [Labeler(model, "cpu") for model in models], []
    for number, part in enumerate(np.split(images[: CASES * IMAGES_A_REQUEST], CASES)):
        files = []
        for image in part:
            Image.fromarray(image).save(file := io.BytesIO(), "PNG")
            files.append(file.getvalue())
        files[number] = files[number][:50]
        right = {
            labeler.manifest.model_id: labeler.label(files).cluster.tolist() for labeler in labelers
        }
        cases.append((pb.AssignRequest(views=[pb.Images(files=pb.Files(contents=files))]), right))
    return cases


def point(link, model):
    link.with_name("next").symlink_to(model)
    link.with_name("next").replace(link)


async def overload(address, server, cases, models, link):
    outcomes, megabytes, answered_by = Counter(), [], []

    async def send(number, drop=False):
        request, right = cases[number % len(cases)]
        call = stub.Assign(request, timeout=60)
        if drop:
            asyncio.get_running_loop().call_later(0.02, call.cancel)
        try:
            reply = await call
        except grpc.aio.AioRpcError as failure:
            outcomes[failure.code().name] += 1
        except asyncio.CancelledError:
            outcomes["dropped by the caller"] += 1
        else:
            outcomes["right" if reply.cluster == right[reply.model_id] else "WRONG"] += 1
            answered_by.append(reply.model_id)

    async with grpc.aio.insecure_channel(address) as channel:
        stub, started = LabelerStub(channel), time.monotonic()
        await asyncio.gather(*map(send, range(WARM_UP)))
        rate = 2 * WARM_UP / (time.monotonic() - started)
        async with asyncio.TaskGroup() as group:
            started = time.monotonic()
            for number in range(total := int(rate * SECONDS)):
                await asyncio.sleep(started + number / rate - time.monotonic())
                group.create_task(send(number, drop=number % 20 == 0))
                if number % (total // SWAPS) == total // SWAPS // 2:
                    megabytes.append(round(server.memory_info().rss / 2**20))
                    point(link, models[len(megabytes) % 2])
    print_table(["Outcome", f"Requests, offered at {rate:.0f} a second"], outcomes.most_common())
    print(f"\nServer memory before each swap, MB: {megabytes}")
    print(f"Models that answered: {len(set(answered_by))}")


def at_twice_capacity(cases, models):
    point(link := WORK / "live", models[0])
    process, address = start_server(link, "--device", "cpu", "--max-queued-mib", 16)
    try:
        asyncio.run(overload(address, psutil.Process(process.pid), cases, models, link))
    finally:
        process.terminate()
    print(
        f"Swaps logged: {process.stderr.read().count('Now serving')}. Exit code: {process.wait()}."
    )


async def ordinary_callers(address, cases, seconds, rate=None):
    """Requests come at random moments, and none is tried again. Latency counts from that moment.

    Without a rate, this gives the capacity in requests a second.
    """
    outcomes, latencies = Counter(), []

    async def send(number, due):
        request, right = cases[number % len(cases)]
        try:
            reply = await stub.Assign(
                request, timeout=60, metadata=[("authorization", f"Bearer {TOKEN}")]
            )
        except grpc.aio.AioRpcError as failure:
            outcomes[failure.code().name] += 1
        else:
            outcomes["right" if reply.cluster == right[reply.model_id] else "WRONG"] += 1
        latencies.append(time.monotonic() - due)

    async def one_after_another():
        while time.monotonic() < started + seconds:
            await send(len(latencies), time.monotonic())

    async with grpc.aio.insecure_channel(address) as channel:
        stub = LabelerStub(channel)
        await channel.channel_ready()
        started = time.monotonic()
        if rate is None:
            await asyncio.gather(*(one_after_another() for _ in range(8)))
            return len(latencies) / (time.monotonic() - started)
        gaps = np.random.default_rng(0).exponential(1 / rate, int(rate * seconds))
        async with asyncio.TaskGroup() as group:
            for number, due in enumerate(started + gaps.cumsum()):
                await asyncio.sleep(due - time.monotonic())
                group.create_task(send(number, due))
    return dict(outcomes), *(round(one) for one in 1000 * np.percentile(latencies, [50, 99]))


@contextmanager
def bad_callers(address, *options):
    """Gives a list, which then gets their table."""
    command = [sys.executable, HERE / "bad_callers.py", address, TOKEN, str(CROWDED_SECONDS + 60)]
    pipes, printed = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}, []
    with subprocess.Popen([*command, *options], **pipes) as process:
        process.stdout.readline()  # its files are made
        yield printed
        printed.append(process.communicate()[0])


def beside_bad_callers(cases, models):
    (token_file := WORK / "token").write_text(TOKEN)
    with memory_cap(CAP_BYTES) as cap:
        process, address = start_server(
            models[0], "--device", "cpu", "--token-file", token_file, preexec_fn=cap.enter
        )

        def measure(seconds, rate=None):
            return asyncio.run(ordinary_callers(address, cases, seconds, rate))

        try:
            rate = measure(QUIET_SECONDS / 6) / 2
            rows = [["Alone", *measure(QUIET_SECONDS, rate)]]
            with bad_callers(address) as steady:
                rows.append(["Beside the bad callers", *measure(CROWDED_SECONDS, rate)])
            with bad_callers(address, "--bursts") as bursting:
                rows.append(["And their bursts", *measure(CROWDED_SECONDS, rate)])
                peak, asked = cap.peak(), time.monotonic()
                process.terminate()
                code, took = process.wait(60), time.monotonic() - asked
        finally:
            process.kill()
            process.wait()
    print_table(
        [f"Ordinary requests, {rate:.0f} a second", "Outcomes", "Median ms", "p99 ms"], rows
    )
    print(*steady, *bursting)
    print(f"Peak memory: {peak / 1e6:.0f} MB of {CAP_BYTES / 1e6:.0f}.")
    print(f"SIGTERM, with the bad callers still at work: exit code {code} after {took:.1f} s.")


def main():
    parts = {"overload": at_twice_capacity, "bad-callers": beside_bad_callers}
    given = arguments(__doc__, parts)
    models = [small_model(given.data, seed) for seed in (0, 1)]
    cases = make_requests(load(given.data, "mnist_test")[0], models)
    for name in given.only:
        parts[name](cases, models)


if __name__ == "__main__":
    main()
