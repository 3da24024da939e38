"""Where training runs, and in which precision."""

import os
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager
from typing import Any, Literal

import torch
from threadpoolctl import threadpool_limits

from ..core.errors import DeviceError, first_line
from ..core.machine import usable_cores

DeviceName = Literal["auto", "cpu", "cuda"]

PARALLEL_FROM = 2**16  # elements


def choose_device(wanted: DeviceName) -> tuple[torch.device, str]:
    """The device, and the reason for it."""
    if wanted == "cpu":
        return torch.device("cpu"), "as asked"
    problem = _cuda_problem()
    if problem is None:
        return torch.device("cuda"), torch.cuda.get_device_name()
    if wanted == "cuda":
        raise DeviceError(
            f"Cannot train on CUDA: {problem}. Install a CUDA build of PyTorch that suits "
            "your driver, or use --device cpu."
        )
    return torch.device("cpu"), problem


def apple_gpu() -> torch.device | None:
    return torch.device("mps") if torch.backends.mps.is_available() else None


def has_fast_bfloat16(device: torch.device) -> bool:
    """Emulated bfloat16 is slower than float32, and a GPU gains nothing on networks so small."""
    return device.type == "cpu" and torch.cpu._is_avx512_bf16_supported()


@contextmanager
def computing() -> Iterator[None]:
    """Repeatable arithmetic in full float32, whatever the user's program has set for its own.

    Only the `fp32_precision` switches are touched: torch raises if the older ones are mixed in.
    """
    backends: Any = torch.backends
    with ExitStack() as restore:
        for switch in (
            backends.cuda.matmul,
            backends.cudnn.conv,
            backends.mkldnn.matmul,
            backends.mkldnn.conv,
        ):
            restore.enter_context(set_for_now(switch, "fp32_precision", "ieee"))
        restore.enter_context(set_for_now(backends.cudnn, "deterministic", True))
        restore.enter_context(set_for_now(backends.cudnn, "benchmark", False))
        if (threads := torch.get_num_threads()) > (
            cores := usable_cores()
        ):  # torch counts the host's
            restore.callback(torch.set_num_threads, threads)
            restore.enter_context(threadpool_limits(cores, "blas"))
            torch.set_num_threads(cores)
        yield


@contextmanager
def sharing_cores() -> Iterator[None]:
    """Have torch's threads sleep between operations, and not spin on cores that others need.

    GNU OpenMP reads its settings before a program may have imported dcspc. But by its manual, it
    also stops spinning where it has more threads than cores. So an idle team is kept beside.
    """
    if sys.platform != "linux" or torch.get_num_threads() == 1:
        yield
        return
    with thread_with_team(len(os.sched_getaffinity(0)) + 1):
        yield


@contextmanager
def thread_with_team(size: int) -> Iterator[ThreadPoolExecutor]:
    """Give a thread in which torch's operations use so many threads."""

    def start() -> None:
        set_own_threads(size)
        torch.ones(PARALLEL_FROM)  # which starts the team

    with ThreadPoolExecutor(1) as thread:
        thread.submit(start).result()
        yield thread


def set_own_threads(count: int) -> None:
    """Set torch's number for this thread alone. Its own call also sets it for all later ones."""
    usual = torch.get_num_threads()
    torch.set_num_threads(count)
    with ThreadPoolExecutor(1) as other:
        other.submit(torch.set_num_threads, usual)


@contextmanager
def set_for_now(owner: object, name: str, value: object) -> Iterator[None]:
    before = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, before)


def _cuda_problem() -> str | None:
    if torch.version.cuda is None:
        return "this PyTorch build has no CUDA"
    if not torch.cuda.is_available():
        return "PyTorch finds no GPU"
    try:  # a build can see a GPU for which it has no kernels
        ones = torch.ones(1, 1, 3, 3, device="cuda")
        torch.nn.functional.conv2d(ones, ones).item()
    except RuntimeError as error:
        return f"the GPU failed a test ({first_line(error)})"
    return None
