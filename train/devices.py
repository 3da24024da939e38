"""Where training runs, and in which precision."""

from typing import Literal

import torch

from ..core.errors import DeviceError, first_line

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
