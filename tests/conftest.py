"""Real digits, and small real models trained on them once a run."""

import io
import logging
import re
import shutil
import subprocess
import sys
import time
from contextlib import contextmanager
from functools import cache

import numpy as np
import pillow_heif
import pytest
import tifffile
from hypothesis import settings
from PIL import Image
from sklearn.datasets import load_digits
from torch.onnx._internal.exporter._registration import ONNXRegistry

from dcspc.core.inputs.images import Preparation
from dcspc.core.inputs.reading import Stated
from dcspc.core.sources.reader import open_data
from dcspc.core.sources.survey import survey
from dcspc.export import export_model
from dcspc.serve import Labeler
from dcspc.train import METHODS
from dcspc.train.engine import runner
from dcspc.train.engine.checkpoints import Checkpoint

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")

COMMAND = [sys.executable, "-m", "dcspc.cli"]


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DCSPC_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session", autouse=True)
def _one_table_of_operators():
    """torch builds it anew for every export, which is half the time of exporting a tiny network."""
    with pytest.MonkeyPatch.context() as patch:
        once = staticmethod(cache(ONNXRegistry.from_torchlib))
        patch.setattr(ONNXRegistry, "from_torchlib", once)
        yield


@pytest.fixture(autouse=True)
def _own_log(monkeypatch):
    """A command that runs in this process sends the log to that test's captured stream."""
    monkeypatch.setattr(logging.getLogger("dcspc"), "handlers", [])


@pytest.fixture(scope="session")
def digits():
    """uint8 (N, 8, 8) zeros, fours and sevens, and their classes."""
    found = load_digits()
    keep = np.isin(found.target, (0, 4, 7))
    return np.rint(found.images[keep] * 255 / 16).astype(np.uint8), found.target[keep]


@pytest.fixture(scope="session")
def images(digits):
    return digits[0]


@pytest.fixture(scope="session")
def views(digits):
    """Pictures, and the features of other pictures of that digit. A fifth lacks each view."""
    images, classes = digits
    partners = np.empty(len(images), int)
    for rows in (np.flatnonzero(classes == one) for one in set(classes)):
        partners[rows] = np.random.default_rng(0).permutation(rows)
    text = images[partners].reshape(-1, 64) * np.logspace(-3, 3, 64)
    return {"front": images, "text": text, "present": np.arange(538)[:, None] % 5 != [0, 1]}


@pytest.fixture(scope="session")
def graph():
    """Noisy counts of words, with edges that mostly stay in a class, and edges that are chance."""
    random, classes = np.random.default_rng(0), np.arange(300) % 3
    chances = np.where(np.arange(90) % 3 == classes[:, None], 0.22, 0.06)
    ends = random.integers(300, size=(4000, 2))
    is_kept = (classes[ends[:, 0]] == classes[ends[:, 1]]) | (random.random(4000) < 0.05)
    features = np.uint8(random.random(chances.shape) < chances)
    return {
        "features": features,
        "edges0": ends[is_kept],
        "edges1": random.integers(300, size=(600, 2)),
    }, classes


@pytest.fixture(scope="session")
def quick(digits):
    """Makes an estimator of any method that trains in a second or two."""
    classes = digits[1]
    usual = {
        "batch_size": 64,
        "hidden_sizes": (64, 64),
        "pretrain_epochs": 20,
        "epochs": 3,
        "steps": 15,
        "pairs": [(row, row + 1, classes[row] == classes[row + 1]) for row in range(19)],
    }
    own = {
        "auto": {"pretrain_epochs": 2, "epochs": 2},
        "cmhhc": {"epochs": 1, "pretrain_epochs": 5},
        "sdcn": {"epochs": 30, "learning_rate": 3e-3},
        # Its codes are whitened, which would blow up the noise in ten axes for three classes.
        "sgdmc": {"convolution": False, "pretrain_learning_rate": 3e-3, "code_size": 4},
        "samgc": {"hidden_sizes": (64,)},
        "dualgr": {"hidden_sizes": (64,), "pretrain_epochs": 4},
        "mflvc": {"code_size": 32, "epochs": 20, "learning_rate": 3e-3},
    }

    def make(method="auto", k=3, **changes):
        known = METHODS[method]().get_params()
        settings = usual | own.get(method, {}) | changes
        return METHODS[method](
            k, **{n: one for n, one in settings.items() if n in known or n not in usual}
        )

    return make


class OnDemand(dict):
    def __init__(self, make):
        self.make = make

    def __missing__(self, method):
        return self.setdefault(method, self.make(method))


def exported(fitted, folder):
    def export(method):
        export_model(fitted[method], folder / method)
        return folder / method

    return OnDemand(export)


@pytest.fixture(scope="session")
def fitted(quick, images):
    return OnDemand(lambda method: quick(method).fit(images))


@pytest.fixture(scope="session")
def models(fitted, tmp_path_factory):
    return exported(fitted, tmp_path_factory.mktemp("models"))


@pytest.fixture(scope="session")
def fitted_on_views(quick, views):
    return OnDemand(lambda method: quick(method).fit(views))


@pytest.fixture(scope="session")
def view_models(fitted_on_views, tmp_path_factory):
    return exported(fitted_on_views, tmp_path_factory.mktemp("view-models"))


@pytest.fixture(scope="session")
def fitted_on_graph(quick, graph):
    return OnDemand(lambda method: quick(method).fit(graph[0]))


@pytest.fixture(scope="session")
def graph_models(fitted_on_graph, tmp_path_factory):
    return exported(fitted_on_graph, tmp_path_factory.mktemp("graph-models"))


@pytest.fixture
def stop_in(monkeypatch):
    """Within it, a fit is interrupted at the first checkpoint of that stage."""
    save = Checkpoint.save

    @contextmanager
    def stopping(stage):
        def save_and_stop(checkpoint):
            save(checkpoint)
            if checkpoint.path.name.startswith(stage):
                raise KeyboardInterrupt

        with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):  # noqa: PT012
            patch.setattr(runner, "CHECKPOINT_EVERY_SECONDS", 0)
            patch.setattr(Checkpoint, "save", save_and_stop)
            yield

    return stopping


@pytest.fixture(scope="session")
def model(models):
    return models["auto"]


@pytest.fixture
def own_model(model, tmp_path):
    """A copy that a test may change."""
    return shutil.copytree(model, tmp_path / "model")


@pytest.fixture(scope="session")
def labeler(model):
    return Labeler(model)


@pytest.fixture(scope="session")
def expected(labeler, images):
    return labeler.label(images, embeddings=True)


@pytest.fixture(scope="session")
def encode():
    def to_bytes(picture, form="PNG", **options):
        image = Image.fromarray(picture) if isinstance(picture, np.ndarray) else picture
        file = io.BytesIO()
        if form == "HEIF":  # dcspc must read it without Pillow's help
            pillow_heif.from_pillow(image).save(file, **options)
        else:
            image.save(file, form, **options)
        return file.getvalue()

    return to_bytes


@pytest.fixture(scope="session")
def tiff():
    def to_bytes(values, **options):
        tifffile.imwrite(file := io.BytesIO(), values, **options)
        return file.getvalue()

    return to_bytes


@pytest.fixture(scope="session")
def trained_on():
    """The preparation that training would store, at the images' own size."""

    def choose(data, value_range=None, bands=None, frame=None):
        seen = survey(open_data(data), Stated.of(value_range, bands, frame))
        chosen = seen.preparation(max(seen.height, seen.width), crop=False)
        return Preparation.model_validate_json(chosen.model_dump_json())

    return choose


@pytest.fixture(scope="session")
def folder(digits, tmp_path_factory):
    """The digits as CLASS/ROW.png."""
    root = tmp_path_factory.mktemp("digits")
    for row, (image, digit) in enumerate(zip(*digits, strict=True)):
        (root / str(digit)).mkdir(exist_ok=True)
        Image.fromarray(image).save(root / str(digit) / f"{row:03}.png")
    return root


@pytest.fixture(scope="session")
def launch():
    """Starts the command in a process of its own."""

    def start(*arguments, **options):
        pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
        return subprocess.Popen([*COMMAND, *map(str, arguments)], **pipes | options)

    return start


@pytest.fixture
def serving(launch):
    """Starts `dcspc serve`, and gives its process and address."""
    processes = []

    def start(model, *arguments, port=0, **options):
        processes.append(process := launch("serve", model, "--port", port, *arguments, **options))
        for line in process.stderr:
            if found := re.search(r"^Serving .* at (\S+)", line):
                return process, found[1]
        pytest.fail(f"The server ended with {process.wait()}.")

    yield start
    for process in processes:
        process.kill()
        process.communicate()


@pytest.fixture(scope="module")
def browser():
    """For one module, since its event loop would be in the way of the clients' tests."""
    from playwright.sync_api import sync_playwright  # the CUDA tests must run without it

    if not (chromium := shutil.which("chromium") or shutil.which("google-chrome")):
        pytest.skip("needs chromium on PATH")
    with sync_playwright() as playwright:
        # Chromium would otherwise look up its maker's hosts when it starts.
        yield playwright.chromium.launch(
            executable_path=chromium,
            args=["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
        )


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory):
    """A folder with an untrained DINOv2 of a few thousand weights."""
    import torch
    from transformers import Dinov2Config, Dinov2Model

    torch.manual_seed(0)
    sizes = {"hidden_size": 32, "num_hidden_layers": 2, "num_attention_heads": 2}
    path = tmp_path_factory.mktemp("encoders") / "tiny"
    Dinov2Model(Dinov2Config(image_size=28, initializer_range=0.1, **sizes)).save_pretrained(path)
    (path / "preprocessor_config.json").write_text('{"crop_size": {"height": 28, "width": 28}}')
    return str(path)


@pytest.fixture(scope="session")
def until():
    def wait(condition):
        deadline = time.monotonic() + 30
        while not condition():
            assert time.monotonic() < deadline
            time.sleep(0.01)

    return wait
