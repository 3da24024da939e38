"""An onnxruntime session on a device that is known to work."""

import contextlib
import io
import math
import re
import threading
from importlib import metadata
from typing import Any, Literal

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from .. import telemetry
from ..errors import DeviceError, InputError, ModelError, first_line
from ..inputs.intake import AnyPreparation
from .manifest import Precision

DeviceName = Literal["auto", "cpu", "cuda"]

CPU, CUDA = "CPUExecutionProvider", "CUDAExecutionProvider"
CUDA_OPTIONS = {
    "cudnn_conv_algo_search": "HEURISTIC",  # the default times every algorithm for each new shape
    "use_tf32": "0",  # keeps the labels equal to the CPU's
}
INSTALL_CUDA = (
    "install NVIDIA driver 580 or newer, and CUDA 13 with cuDNN 9 (dcspc's `cuda` extra has them)"
)
CUDA_CALLS = 2  # at one time. They fill a GPU, and each holds activations of its own.
CUDA_BATCHES = (1, 4, 16)  # times the CPU's
# Below this, a call is too short to share among threads, so each thread takes its own batch.
SMALL_IMAGE_PIXELS = 64 * 64

_NO_MEMORY = re.compile("out of memory|ALLOC_FAILED|Failed to allocate")
_cuda_turn = threading.Semaphore(CUDA_CALLS)  # for all models, which share the GPU

if telemetry.is_off(telemetry.ONNXRUNTIME):
    onnxruntime.disable_telemetry_events()


class CudaUnusableError(Exception):
    def __init__(self, cause: str, remedy: str) -> None:
        super().__init__(cause)
        self.cause, self.remedy = cause, remedy


class Runtime:
    """Runs one graph. `run` may be called from several threads at once."""

    trial: list[NDArray[Any]]  # all its outputs for `pattern`

    def __init__(
        self,
        graph: bytes,
        preparation: AnyPreparation,
        device: str,
        threads: int,
        precision: Precision = "fp32",
        one_image_a_call: bool = False,
    ) -> None:
        if device not in ("auto", "cpu", "cuda"):
            raise InputError(f"There is no device {device!r}. Choose auto, cpu or cuda.")
        self._preparation, self.one_image_a_call = preparation, one_image_a_call
        self.precision, self.reason, self.remedy = precision, "as asked", ""
        if device != "cpu":
            try:
                if precision == "int8":  # it would report CUDA, and run on the CPU
                    raise CudaUnusableError(
                        "CUDA lacks most operators of an int8 model", "export it in fp16 or fp32"
                    )
                self._start_on_cuda(graph, preparation.batch_size, threads)
                return
            except CudaUnusableError as problem:
                if device == "cuda":
                    raise DeviceError(
                        f"CUDA does not work here: {problem.cause}. "
                        f"Use --device cpu, or {problem.remedy}."
                    ) from problem
                self.reason, self.remedy = problem.cause, problem.remedy
        try:
            self._sessions = {preparation.batch_size: _session(graph, [CPU], threads)}
            self.device, self.batch_size = "cpu", preparation.batch_size
            self.trial = self._run(self.batch_size, pattern(preparation), None)
        except Exception as error:  # onnxruntime's errors share no base class
            raise ModelError(
                f"onnxruntime cannot run the model ({first_line(error)}). "
                "Upgrade onnxruntime, or export the model again."
            ) from error

    @property
    def provider(self) -> str:
        return str(self._sessions[self.batch_size].get_providers()[0])

    def run(
        self, inputs: NDArray[Any], outputs: list[str], singly: bool = False
    ) -> dict[str, NDArray[Any]]:
        size = 1 if singly or self.one_image_a_call else self.batch_size
        parts = [
            self._call(inputs[at : at + size], outputs) for at in range(0, len(inputs) or 1, size)
        ]
        columns = parts[0] if len(parts) == 1 else map(np.concatenate, zip(*parts, strict=True))
        return dict(zip(outputs, columns, strict=True))

    def _call(self, inputs: NDArray[Any], outputs: list[str]) -> list[NDArray[Any]]:
        count = len(inputs)
        if self.device == "cpu":
            results = self._run(self.batch_size, inputs if count else self._blanks(1), outputs)
        else:
            size = next(size for size in self._sessions if size >= count)
            padded = (
                np.concatenate([inputs, self._blanks(size - count)]) if size > count else inputs
            )
            try:
                with _cuda_turn:
                    results = self._run(size, padded, outputs)
            except Exception as error:
                raise DeviceError(
                    f"The GPU failed ({cause_of(error)}). Free it, or use --device cpu."
                ) from error
        return [result[:count] for result in results]

    def _run(self, size: int, inputs: NDArray[Any], outputs: list[str] | None) -> Any:
        return self._sessions[size].run(outputs, {self._preparation.input_name: inputs})

    def _blanks(self, count: int) -> NDArray[Any]:
        return np.zeros((count, *self._preparation.shape), self._preparation.dtype)

    def _start_on_cuda(self, graph: bytes, cpu_batch_size: int, threads: int) -> None:
        if CUDA not in onnxruntime.get_available_providers():
            raise _no_cuda_provider()
        printed = io.StringIO()  # these calls report what is missing only by printing it
        # A convolution remembers its plan for one shape only, so each size has its own session.
        self._sessions = {}
        try:
            with contextlib.redirect_stdout(printed):
                onnxruntime.preload_dlls()
                for size in (cpu_batch_size * factor for factor in CUDA_BATCHES):
                    self._sessions[size] = _session(graph, [(CUDA, CUDA_OPTIONS), CPU], threads)
                    # Without CUDA the session is built on the CPU, and raises nothing.
                    if self._sessions[size].get_providers()[0] != CUDA:
                        break
                    self.trial = self._run(size, pattern(self._preparation, size), None)
                else:
                    self.device, self.batch_size = "cuda", size
                    self.reason = "the CUDA provider passed a test run"
                    return
        except Exception as error:
            cause = cause_of(error)
            remedy = "free some of the GPU's memory" if _NO_MEMORY.search(cause) else INSTALL_CUDA
            raise CudaUnusableError(f"the CUDA provider failed ({cause})", remedy) from error
        missing = re.search(r"Failed to load (\S+?):?\s", printed.getvalue())
        cause = f"{missing[1]} was not found" if missing else "onnxruntime found no usable GPU"
        raise CudaUnusableError(cause, INSTALL_CUDA)


def pattern(preparation: AnyPreparation, count: int = 1) -> NDArray[Any]:
    """Always the same noise."""
    values = np.random.default_rng(0).integers(0, 256, preparation.shape)
    return values[None].repeat(count, 0).astype(preparation.dtype)


def is_large(preparation: AnyPreparation) -> bool:
    return preparation.kind == "image" and math.prod(preparation.shape[:2]) > SMALL_IMAGE_PIXELS


def threads_a_call(preparation: AnyPreparation, cores: int) -> int:
    """Threads that help with a call cut its latency, but slow a full load, so there are few."""
    return max(1, cores // 2) if is_large(preparation) else 1


def cause_of(error: Exception) -> str:
    """onnxruntime puts source paths and signatures before the cause, and the failed call after."""
    text = " ".join(str(error).split())
    if found := re.search(r"\b(CU[A-Z_]+ failure .*?|Failed to (allocate|load) .*?)( ; |$)", text):
        return found[1][:300]
    return text if len(text) <= 300 else f"...{text[-300:]}"


def _session(graph: bytes, providers: list[Any], threads: int) -> Any:
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 4  # failures are raised; logging would repeat them
    # Spinning threads would take the cores from the decoders and from gRPC.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    onnxruntime.set_default_logger_severity(4)
    session = onnxruntime.InferenceSession(graph, options, providers, enable_fallback=False)
    session.disable_fallback()
    return session


def _no_cuda_provider() -> CudaUnusableError:
    installed = {one.name for one in metadata.distributions()}
    if {"onnxruntime", "onnxruntime-gpu"} <= installed:
        return CudaUnusableError(
            "onnxruntime has overwritten onnxruntime-gpu",
            "uninstall both and install onnxruntime-gpu alone",
        )
    return CudaUnusableError(
        "this onnxruntime build has no CUDA provider", "replace onnxruntime with onnxruntime-gpu"
    )
