"""The server beside bare onnxruntime and MLServer. Needs h2load (Debian: nghttp2-client)."""

import json
import os
import re
import signal
import socket
import struct
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import grpc
import numpy as np
from common import (
    HERE,
    TINY,
    WORK,
    arguments,
    cpu_session,
    load,
    peer_python,
    print_table,
    small_model,
    start_server,
)

from dcspc.core.machine import usable_cores
from dcspc.protos import inference_pb2, labeler_pb2
from dcspc.serve import Client
from dcspc.serve.wire.messages import pack_pixels

SECONDS, ROUNDS = ("100ms", 1) if TINY else ("2s", 9)  # the servers take turns
PEER_ROUNDS = (
    0 if TINY else 2
)  # MLServer's workers end by hanging, once enough callers have hung up
INFER = "/inference.GRPCInferenceService/ModelInfer"
CUT = 40 if TINY else 1  # of each count of calls
ASSIGN = "/dcspc.v1.Labeler/Assign"
MLSERVER_SETTINGS = {
    "in-process": ({"parallel_workers": 0}, {}, usable_cores()),
    "in-process, batching": (
        {"parallel_workers": 0},
        {"max_batch_size": 16, "max_batch_time": 0.005},
        1,
    ),
    "workers": ({"parallel_workers": usable_cores()}, {}, 1),
    "workers, batching": (
        {"parallel_workers": usable_cores()},
        {"max_batch_size": 16, "max_batch_time": 0.005},
        1,
    ),
}


def infer_request(pixels):
    request = inference_pb2.ModelInferRequest(model_name="m", raw_input_contents=[pixels.tobytes()])
    request.inputs.add(name="images", datatype="UINT8", shape=pixels.shape)
    for name in ("cluster", "confidence"):
        request.outputs.add(name=name)
    return request.SerializeToString()


def assign_request(pixels):
    return labeler_pb2.AssignRequest(views=[pack_pixels(pixels)]).SerializeToString()


def h2load(address, method, request, callers, messages=1, calls=None):
    """Requests a second, and the 99th percentile of their latency in ms."""
    with grpc.insecure_channel(address) as channel:
        reply = channel.unary_unary(method.removesuffix("Stream"))(request, timeout=30)
    body, log = WORK / "request.bin", WORK / "latency.tsv"
    body.write_bytes((struct.pack(">BI", 0, len(request)) + request) * messages)
    log.unlink(missing_ok=True)
    amount = ["-n", calls] if calls else ["-D", SECONDS]
    headers = ["-H", "content-type: application/grpc", "-H", "te: trailers"]
    command = ["h2load", "-c", callers, *amount, "-d", body, "--log-file", log, *headers]
    printed = subprocess.check_output([*map(str, command), f"http://{address}{method}"], text=True)
    starts, microseconds = np.loadtxt(log, usecols=(0, 2), ndmin=2).T
    count = len(microseconds) * messages
    # A failed gRPC call is HTTP 200 too, but it has no reply.
    if int(re.search(r"\((\d+)\) data", printed)[1]) < count * len(reply):
        raise SystemExit(f"Some calls of {method} failed:\n{printed}")
    seconds = np.ptp([*starts, *(starts + microseconds)]) / 1e6
    return count / seconds, np.percentile(microseconds, 99) / 1000


def bare_rate(model, pixels):
    """The best of: a batch for each core, and all cores on each batch."""
    rates = []
    for inner, size in ((1, 32), (1, 64), (usable_cores(), 256)):
        session = cpu_session(model, inner)
        batches = [{"images": pixels[:size]}] * (20_000 // size // CUT)
        with ThreadPoolExecutor(usable_cores() // inner) as pool:
            started = time.perf_counter()
            list(pool.map(session.run, [None] * len(batches), batches))
            rates.append(len(batches) * size / (time.perf_counter() - started))
    return max(rates)


def client_rate(address, pixels, callers=4, calls=40 // CUT):
    """Through the Python `Client`, which shares the cores with the server."""

    def call(client):
        for _ in range(calls):
            client.label(pixels)

    with ExitStack() as stack, ThreadPoolExecutor(callers) as pool:
        clients = [stack.enter_context(Client(address)) for _ in range(callers)]
        for client in clients:
            client.label(pixels)
        started = time.perf_counter()
        list(pool.map(call, clients))
        return callers * calls * len(pixels) / (time.perf_counter() - started)


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        return taken.getsockname()[1]


@contextmanager
def mlserver(model, server_settings, model_settings, threads):
    python = peer_python(
        "mlserver", "mlserver==1.7.1", "onnxruntime", "uvloop<0.22"
    )  # its workers need it
    port = free_port()
    folder = WORK / "mlserver" / str(port)
    folder.mkdir(parents=True)
    quiet = {"debug": False, "metrics_endpoint": None, "host": "127.0.0.1"}
    ports = {"grpc_port": port, "http_port": free_port()}
    parameters = {"uri": str(model / "model.onnx"), "extra": {"threads": threads}}
    served = {"name": "m", "implementation": "mlserver_runtime.OnnxModel", "parameters": parameters}
    (folder / "settings.json").write_text(json.dumps(quiet | ports | server_settings))
    (folder / "model-settings.json").write_text(json.dumps(served | model_settings))
    with (folder / "log.txt").open("w") as log:
        command, variables = (
            [python.with_name("mlserver"), "start", "."],
            os.environ | {"PYTHONPATH": str(HERE)},
        )
        process = subprocess.Popen(
            command, cwd=folder, env=variables, stdout=log, stderr=log, process_group=0
        )
    try:
        while "Loaded model" not in (folder / "log.txt").read_text():
            if process.poll() is not None:
                raise SystemExit(f"MLServer did not start. See {log.name}.")
            time.sleep(0.2)
        yield f"127.0.0.1:{port}"
    finally:
        os.killpg(process.pid, signal.SIGKILL)  # asked to stop, it can hang
        process.wait()


def one_round(model, pixels, ours, peers):
    """Images a second with 32 callers, their p99, and images a second in requests of 256."""

    def measure(address, method, request, batches=160 // CUT):
        singles = h2load(address, method, request(pixels[:1]), 32)
        return *singles, 256 * h2load(address, method, request(pixels), 4, calls=batches)[0]

    stream = h2load(ours, f"{ASSIGN}Stream", assign_request(pixels[:1]), 1, 10_000 // CUT, calls=1)[
        0
    ]
    return {
        "bare onnxruntime": (np.nan, np.nan, bare_rate(model, pixels)),
        "dcspc, Python Client": (np.nan, np.nan, client_rate(ours, pixels)),
        "dcspc, Assign": measure(ours, ASSIGN, assign_request),
        "dcspc, Open Inference Protocol": measure(ours, INFER, infer_request),
        "dcspc, one stream": (stream, np.nan, np.nan),
    } | {
        f"MLServer, {name}": measure(peer, INFER, infer_request, 48) for name, peer in peers.items()
    }


def main():
    data = arguments(__doc__).data
    model, pixels = small_model(data), load(data, "mnist_test")[0][:256, ..., None]
    with ExitStack() as stack:
        process, ours = start_server(model, "--name", "m", "--device", "cpu")
        stack.callback(process.terminate)
        peers = {
            name: stack.enter_context(mlserver(model, *settings))
            for name, settings in MLSERVER_SETTINGS.items()
            if PEER_ROUNDS
        }
        rounds = [one_round(model, pixels, ours, peers) for _ in range(PEER_ROUNDS)]
        rounds += [one_round(model, pixels, ours, {}) for _ in range(ROUNDS - PEER_ROUNDS)]
    medians = {
        name: np.median([one[name] for one in rounds if name in one], 0) for name in rounds[0]
    }
    rows = [
        [name, *("" if np.isnan(one) else round(one) for one in found)]
        for name, found in medians.items()
    ]
    print_table(["Server", "One image a message", "p99 ms", "256 images a request"], rows)
    shares = [one["dcspc, Python Client"][2] / one["bare onnxruntime"][2] for one in rounds]
    print(f"\nThe Client beside bare onnxruntime, in each round: {np.round(sorted(shares), 3)}")


if __name__ == "__main__":
    main()
