"""With no GPU at hand, real CPU sessions report the CUDA provider to stand in for one."""

from types import SimpleNamespace

import numpy as np
import onnxruntime
import pytest

from dcspc.core.errors import DeviceError, InputError
from dcspc.serve import Labeler, diagnose, runtime


@pytest.fixture
def gpu(monkeypatch):
    state = SimpleNamespace(provider=runtime.CUDA, failure=None, sizes=[], asked=[], printed="")
    real = runtime._session

    def session(graph, providers, threads):
        on_cpu = real(graph, [runtime.CPU], threads)
        if providers == [runtime.CPU]:
            return on_cpu
        state.asked = providers

        def run(outputs, inputs):
            if state.failure:
                raise state.failure
            state.sizes.append(len(inputs["images"]))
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


def test_a_working_gpu_sees_only_warmed_batch_sizes(gpu, model, images, expected):
    labeler = Labeler(model)
    warmed = set(gpu.sizes)
    for count in (1, 2, 65, len(images)):
        np.testing.assert_array_equal(
            labeler.label(images[:count]).cluster, expected.cluster[:count]
        )
    assert labeler.device == "cuda"
    assert set(gpu.sizes) == warmed
    assert gpu.asked[0][1] == {"cudnn_conv_algo_search": "HEURISTIC", "use_tf32": "0"}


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
