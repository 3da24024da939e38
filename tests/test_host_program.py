"""Nothing leaves the machine, and a program that imports dcspc keeps its own settings."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from dcspc.core import telemetry
from dcspc.core.inputs.images import Preparation

SWITCHES = (telemetry.ONNXRUNTIME, telemetry.HUGGING_FACE, "RAY_USAGE_STATS_ENABLED")
# It ends any process before onnxruntime could start with its telemetry on.
GUARD = """
import os, sys
def guard(event, arguments):
    if event == "import" and arguments[0].startswith("onnxruntime"):
        if os.environ.get("ORT_DISABLE_TELEMETRY") != "1":
            os._exit(77)
    if event in ("socket.connect", "socket.getaddrinfo"):
        os._exit(78)
sys.addaudithook(guard)
"""
HOST = """
import logging, warnings, sys
import google.protobuf, grpc, numpy, psutil, pydantic
from PIL import Image
Image.init()
def settings():
    handlers = [logging.getLogger(name).handlers[:] for name in ("", "tifffile", "imagecodecs")]
    ours = [one for one in warnings.filters if "PIL" in str(one)]
    return Image.MAX_IMAGE_PIXELS, Image.core.get_block_size(), set(Image.OPEN), ours, handlers
before = settings()
from dcspc.serve import Client, Labeler
assert not any(Labeler(sys.argv[1]).label(sys.argv[2]).error)
assert settings() == before
"""


@pytest.fixture
def run(tmp_path):
    """Runs Python in a fresh home folder, with none of the switches set."""
    (tmp_path / "home").mkdir()
    (tmp_path / "sitecustomize.py").write_text(GUARD)
    unset = (*SWITCHES, "DCSPC_CACHE", "XDG_CACHE_HOME")
    usual = {name: one for name, one in os.environ.items() if name not in unset}
    paths = os.pathsep.join(filter(None, [str(tmp_path), os.environ.get("PYTHONPATH")]))
    usual |= {"HOME": str(tmp_path / "home"), "PYTHONPATH": paths}

    def python(*arguments, **variables):
        command = [sys.executable, *map(str, arguments)]
        return subprocess.check_output(command, env=usual | variables, cwd=tmp_path, text=True)

    return python


def test_a_command_leaves_nothing_in_a_fresh_home(run, model, folder, tmp_path):
    with pytest.raises(subprocess.CalledProcessError, match="status 77"):
        run("-c", "import onnxruntime")
    assert run("-m", "dcspc.cli", "label", model, folder / "0").startswith("id,cluster")
    assert not list((tmp_path / "home").rglob("*"))


@pytest.mark.parametrize("package", ["serve", "report", "review", "cli.main"])
def test_every_way_in_sets_the_switches_that_the_user_has_not(run, package):
    script = f"import os, dcspc.{package}; print(*map(os.environ.get, {SWITCHES}))"
    assert run("-c", script, HF_HUB_DISABLE_TELEMETRY="0") == "1 0 0\n"


def test_no_benchmark_loads_onnxruntime_before_dcspc():
    scripts = (Path(__file__).parents[1] / "benchmarks").glob("*.py")
    eager = [one.name for one in scripts if "\nimport onnxruntime" in one.read_text()]
    assert eager == ["mlserver_runtime.py"]  # whose process inherits the switch


def test_pillow_and_logging_stay_as_the_program_has_them(run, model, images, encode, tmp_path):
    (tmp_path / "pile").mkdir()
    for form in ("PNG", "TIFF", "HEIF"):
        (tmp_path / "pile" / form).write_bytes(encode(images[0], form))
    assert run("-c", HOST, model, "pile") == ""


@pytest.mark.parametrize("form", ["JPEG", "PNG", "WEBP"])
def test_a_picture_past_pillows_limit_is_read_all_the_same(encode, monkeypatch, form):
    file = encode(np.pad(np.full((80, 100), 200, np.uint8), [(20, 20), (0, 0)]), form)
    how = Preparation(height=100, width=100, channels=1, trim=True)
    wanted = how.prepare(file)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 1000)
    np.testing.assert_array_equal(how.prepare(file), wanted)
    assert Image.MAX_IMAGE_PIXELS == 1000
