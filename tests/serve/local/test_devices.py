"""With no GPU at hand, real CPU sessions report the CUDA provider to stand in for one."""

import threading
import time
from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest

from dcspc.core.errors import DeviceError, InputError
from dcspc.core.model import runtime
from dcspc.export import export_model
from dcspc.serve import Labeler, diagnose


@pytest.fixture
def gpu(monkeypatch):
    state = SimpleNamespace(provider=runtime.CUDA, failure=None, sizes=[], asked=[], printed="")
    state.running, state.most_running, real = set(), 0, runtime._session

    def session(graph, providers, threads):
        on_cpu = real(graph, [runtime.CPU], threads)
        if providers == [runtime.CPU]:
            return on_cpu
        state.asked, sizes = providers, set()
        state.sizes.append(sizes)

        def run(outputs, inputs):
            if state.failure:
                raise state.failure
            sizes.add(len(inputs["images"]))
            state.running.add(threading.get_ident())
            time.sleep(0.02)
            state.most_running = max(state.most_running, len(state.running))
            state.running.remove(threading.get_ident())
            return on_cpu.run(outputs, inputs)

        return SimpleNamespace(get_providers=lambda: [state.provider], run=run)

    monkeypatch.setattr(runtime, "_session", session)
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [runtime.CUDA, runtime.CPU])
    monkeypatch.setattr(onnxruntime, "preload_dlls", lambda: print(state.printed))
    return state


def assert_falls_back(model, reason):
    labeler = Labeler(model, "auto")
    assert labeler.device == "cpu"
    assert reason in labeler.describe_device()
    with pytest.raises(DeviceError, match=reason):
        Labeler(model, "cuda")


def test_each_session_on_a_gpu_sees_one_warmed_shape(gpu, model, images, expected):
    labeler = Labeler(model)
    warmed = [set(sizes) for sizes in gpu.sizes]
    for count in (1, 2, 65, len(images)):
        np.testing.assert_array_equal(
            labeler.label(images[:count]).cluster, expected.cluster[:count]
        )
    assert labeler.device == "cuda"
    assert gpu.sizes == warmed == [{64}, {256}, {1024}]
    assert gpu.asked[0][1] == {"cudnn_conv_algo_search": "HEURISTIC", "use_tf32": "0"}


def test_a_gpu_gets_two_calls_at_a_time_from_any_number_of_cores(gpu, model):
    Labeler(model, threads=16).label(np.zeros((8 * 1024, 16, 16), np.uint8))
    assert gpu.most_running == 2


def test_an_int8_model_is_not_said_to_run_on_cuda(gpu, fitted, tmp_path):
    export_model(fitted["auto"], tmp_path / "int8", precision="int8")
    assert_falls_back(tmp_path / "int8", "int8")


@pytest.mark.parametrize(
    ("end", "cause"),
    [
        ("CUDA failure 2: out of memory ; GPU=0 ; expr=" + "call(); " * 60, "2: out of memory)"),
        ("Failed to allocate memory for requested buffer of size 99", "buffer of size 99)"),
        ("something new", "something new)"),
    ],
)
def test_a_cuda_error_keeps_its_cause(gpu, model, images, end, cause):
    working = Labeler(model)
    gpu.failure = RuntimeError(f"[ONNXRuntimeError] : 1 : FAIL : {'/src/a.cc:1 f<T>() ' * 30}{end}")
    assert cause in Labeler(model).describe_device()
    with pytest.raises(DeviceError) as failure:
        working.label(images)
    assert cause in str(failure.value)


def test_cpu_is_taken_when_asked(gpu, model):
    assert Labeler(model, "cpu").device == "cpu"
    assert not gpu.asked


def test_a_session_that_fell_to_the_cpu_in_silence(gpu, model, capsys):
    gpu.provider = runtime.CPU
    assert_falls_back(model, "no usable GPU")
    gpu.printed = "Failed to load libcudnn.so.9: cannot open shared object file"
    assert_falls_back(model, "libcudnn.so.9 was not found")
    assert not capsys.readouterr().out


def test_a_gpu_that_fails_its_first_run(gpu, model):
    gpu.failure = RuntimeError("no kernel image")
    assert_falls_back(model, "no kernel image")


@pytest.mark.parametrize(
    ("installed", "reason"),
    [(["onnxruntime"], "no CUDA provider"), (["onnxruntime", "onnxruntime-gpu"], "overwritten")],
)
def test_a_build_without_cuda(monkeypatch, model, installed, reason):
    monkeypatch.setattr(onnxruntime, "get_available_providers", lambda: [runtime.CPU])
    packages = [SimpleNamespace(name=name) for name in installed]
    monkeypatch.setattr(runtime.metadata, "distributions", lambda: packages)
    assert_falls_back(model, reason)


def test_an_unknown_device(model):
    with pytest.raises(InputError, match="auto, cpu or cuda"):
        Labeler(model, "gpu")


def test_this_machines_real_device_is_reported_truly(model, images):
    found = diagnose(model, images)
    assert (found.provider == runtime.CUDA) == (found.device == "cuda") == (not found.remedy)
    assert found.agreement == 1
