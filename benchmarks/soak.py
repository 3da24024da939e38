"""Five minutes at twice capacity, with damaged images, dropped callers and ten model swaps."""

import asyncio
import io
import time
from collections import Counter

import grpc
import psutil
from common import WORK, arguments, load, print_table, small_model, start_server
from PIL import Image

from dcspc.protos import labeler_pb2 as pb
from dcspc.protos.labeler_pb2_grpc import LabelerStub
from dcspc.serve import Labeler

SECONDS, SWAPS, IMAGES_A_REQUEST = 300, 10, 128


def make_requests(images, models):
    """Each request, with the labels that each model must give it."""
    labelers, cases = [Labeler(model, "cpu") for model in models], []
    for number, part in enumerate(images[: 64 * IMAGES_A_REQUEST].reshape(64, -1, 28, 28)):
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


async def drive(address, server, cases, models, link):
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
        await asyncio.gather(*map(send, range(300)))
        rate = 2 * 300 / (time.monotonic() - started)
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


def main():
    data = arguments(__doc__).data
    models, link = [small_model(data, seed) for seed in (0, 1)], WORK / "live"
    cases = make_requests(load(data, "mnist_test")[0], models)
    point(link, models[0])
    process, address = start_server(link, "--device", "cpu", "--max-queued-mib", 16)
    try:
        asyncio.run(drive(address, psutil.Process(process.pid), cases, models, link))
    finally:
        process.terminate()
    print(
        f"Swaps logged: {process.stderr.read().count('Now serving')}. Exit code: {process.wait()}."
    )


if __name__ == "__main__":
    main()
