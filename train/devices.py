"""Where training runs, and in which precision."""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import Any, Literal

import torch
from threadpoolctl import threadpool_limits

from ..core.errors import DeviceError, first_line
from ..core.machine import usable_cores

DeviceName = Literal["auto", "cpu", "cuda"]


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
