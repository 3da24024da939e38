"""Where a frozen encoder runs: on onnxruntime as in labelling, unless only torch has the GPU."""

import copy
import threading
import time
from collections.abc import Callable
from weakref import ref

import numpy as np
import torch

from ...core.errors import ModelError, first_line
from ...core.inputs.intake import AnyPreparation
from ...core.inputs.reading import Pixels
from ...core.machine import usable_cores
from ...core.model.runtime import Runtime, pattern, threads_a_call
from ...core.model.stored_encoder import FEATURES, Encode, Features, StoredEncoder
from ...core.progress import Progress
from ..data.scaling import to_signed
from ..devices import apple_gpu, computing
from ..networks.frozen_graph import TOLERANCE, frozen_graph
from ..networks.pretrained import PretrainedEncoder

BATCHES_ON_A_GPU = 8


def started(
    encoder: PretrainedEncoder, preparation: AnyPreparation, progress: Progress
) -> StoredEncoder:
    """The result holds `encoder` only weakly."""
    is_on_cpu, cores = encoder.mean.is_cpu, usable_cores()
    # PyPI's torch for Windows has no CUDA, which says nothing of the machine.
    may_have_cuda = not is_on_cpu or (encoder.wanted_device == "auto" and not torch.version.cuda)
    try:
        graph, device = frozen_graph(encoder, preparation), "auto" if may_have_cuda else "cpu"
        runtime = Runtime(graph, preparation, device, threads_a_call(preparation, cores))
    except ModelError as error:
        progress.say(f"The encoder runs in torch, and not on onnxruntime: {error}")
        return _in_torch(ref(encoder), preparation)
    if runtime.device == "cuda":
        if is_on_cpu:
            progress.say("The encoder runs on cuda, through onnxruntime.")
    elif not is_on_cpu:
        progress.say(f"The encoder runs in torch, and not on onnxruntime: {runtime.reason}")
        return _in_torch(ref(encoder), preparation)
    elif encoder.wanted_device == "auto" and (gpu := apple_gpu()):
        try:
            moved = copy.deepcopy(encoder).to(gpu)
            _check_gain(_encoding(lambda: moved), runtime, preparation)
            progress.say(f"The encoder runs in torch, on {gpu.type}.")
            return _in_torch(lambda: moved, preparation)
        except (RuntimeError, TypeError) as error:  # it lacks operators, and float64
            progress.say(f"The encoder does not run on {gpu.type}: {first_line(error)}")
    return StoredEncoder.of(runtime, graph)


def _check_gain(encode: Encode, on_cpu: Runtime, preparation: AnyPreparation) -> None:
    shape = 2 * preparation.batch_size, *preparation.shape
    pixels = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    encode(pixels)  # the first call compiles its kernels
    got, seconds = _timed(lambda: encode(pixels))
    wanted, usual = _timed(lambda: on_cpu.run(pixels, [FEATURES])[FEATURES])
    if not np.abs(got - wanted).max() <= TOLERANCE:
        raise RuntimeError("its features differ from the CPU's")
    if 2 * seconds > usual:  # that call had half of the cores
        raise RuntimeError("the CPU is as fast")


def _timed(call: Callable[[], Features]) -> tuple[Features, float]:
    start = time.perf_counter()
    return call(), time.perf_counter() - start


def _in_torch(
    held: Callable[[], PretrainedEncoder | None], preparation: AnyPreparation
) -> StoredEncoder:
    encoder, encode = held(), _encoding(held)
    assert encoder
    size = preparation.batch_size * (1 if encoder.mean.is_cpu else BATCHES_ON_A_GPU)
    identity = f"{encoder.fingerprint()} {preparation.shape}".encode()
    return StoredEncoder(encode, identity, encode(pattern(preparation))[0], size)


def _encoding(held: Callable[[], PretrainedEncoder | None]) -> Encode:
    turn = threading.Lock()  # torch has threads of its own, and its switches are the process's

    def encode(pixels: Pixels) -> Features:
        encoder = held()
        assert encoder
        with turn, torch.no_grad(), computing():
            images = to_signed(torch.tensor(pixels, device=encoder.mean.device))
            return encoder.features(images).cpu().numpy()

    return encode
