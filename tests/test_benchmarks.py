"""Each script runs to its end on a few digits, which stand in for every set."""

import os
import shutil
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from PIL import Image
from sklearn.datasets import load_digits

from dcspc.train import METHODS

FOLDER = Path(__file__).parents[1] / "benchmarks"
LAST_WORDS = {
    "accuracy": "| fine-tuning |",
    "busy_machine": "| A review |",
    "corrections": "| Peak MB |",
    "graphs": "| label, s |",
    "labelling": "fp16 labels agree",
    "multi_view": "| Estimated k |",
    "paper": "| ClustPy |",
    "piles": "| k = 10 |",
    "reading": "| In threes |",
    "reuse": "| report |",
    "review_app": "| Process MB |",
    "serving": "The Client beside bare onnxruntime",
    "soak": "exit code 0",
    "training_speed": "| Ratio |",
    "trees": "| Cut from 2k |",
    "whole_path": "Through the server: ACC",
}
OPTIONS = {name: ["--seeds", "0"] for name in ("reading", "piles", "corrections", "review_app")}
OPTIONS["paper"] = ["--all"]


@pytest.fixture(scope="module")
def data(tmp_path_factory, _tiny):
    folder, digits = tmp_path_factory.mktemp("data"), load_digits()
    images, labels = np.uint8(digits.images[:150] * 15), digits.target[:150]
    for name in ("usps", "mnist", "mnist_test", "coil20", "fashion_mnist_test"):
        np.savez(folder / name, images=images, labels=labels)
    shutil.copy(folder / "usps.npz", folder / "chars74k_digits.npz")
    for name in ("mnist_usps", "bdgp", "uci_handwritten"):
        np.savez(folder / name, view0=images, view1=images.reshape(150, 64), labels=labels)
    for name in ("flowers", "neu_defects", "piles/trashnet"):
        for row, (image, label) in enumerate(zip(images, labels % 6, strict=True)):
            (folder / name / str(label)).mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).resize((16, 16)).convert("RGB").save(
                folder / name / f"{label}/{row}.png"
            )
    (folder / "graphs").mkdir()
    for name in import_module("graph_jobs").GRAPHS:
        np.savez(folder / "graphs" / name, **import_module("graph_jobs").made_up(150))
    piles = import_module("piles")
    for name in {*piles.PICTURES, *piles.OTHERS} - {"trashnet"}:
        np.savez(folder / "piles" / name, images=images, labels=labels)
    return folder


@pytest.fixture(scope="module", autouse=True)
def _tiny(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.syspath_prepend(FOLDER)
        patch.setenv("BENCHMARK_TINY", "1")
        patch.setenv("BENCHMARK_WORK", str(tmp_path_factory.mktemp("work")))
        patch.setenv("DCSPC_CACHE", os.environ["DCSPC_CACHE"])  # the scripts set their own
        yield


def test_no_script_is_left_out():
    scripts = {path.stem for path in FOLDER.glob("*.py") if "def main(" in path.read_text()}
    assert scripts == LAST_WORDS.keys()


def test_every_cell_of_the_papers_tables_has_valid_settings():
    paper = import_module("paper")
    cells = {one for part, _ in paper.parts(everything=True).values() for one in part}
    rows = {one.row: one for one in cells if one.method in METHODS}
    assert len(rows) > 50
    for cell in rows.values():
        made = METHODS[cell.method]().set_params(**cell.settings)
        assert made.get_params().items() >= cell.settings.items()


@pytest.mark.parametrize("script", LAST_WORDS)
def test_a_script_runs_to_its_end(script, data, monkeypatch, capsys):
    if script == "serving" and not shutil.which("h2load"):
        pytest.skip("needs h2load")
    if script == "review_app" and not shutil.which("chromium"):
        pytest.skip("needs chromium")
    monkeypatch.setattr(sys, "argv", [script, str(data), *OPTIONS.get(script, [])])
    import_module(script).main()
    assert LAST_WORDS[script] in capsys.readouterr().out
