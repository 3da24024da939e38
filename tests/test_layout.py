import ast
import subprocess
import sys
import zipfile
from collections import Counter
from graphlib import TopologicalSorter
from importlib.util import resolve_name
from pathlib import Path
from shutil import copy, copytree, ignore_patterns

import pytest

ROOT = Path(__file__).parents[1]
MAY_IMPORT = {
    "core": set(),
    "train": {"core"},
    "export": {"core", "train", "report"},
    "protos": set(),
    "serve": {"core", "protos"},
    "report": {"core"},
    "review": {"core", "train", "export", "serve", "report"},
    "cli": {"core", "train", "export", "protos", "serve", "report", "review"},
}
# Within a folder. Each part may also use the folder's root files, which import no part.
PARTS = {
    "core": {
        "decoding": "",
        "inputs": "decoding",
        "spreadsheets": "inputs",
        "sources": "decoding inputs spreadsheets",
        "model": "inputs",
        "answers": "inputs sources model",
        "naming": "model answers",
        "annotations": "spreadsheets sources model naming",
    },
    "train": {
        "data": "",
        "networks": "data",
        "clustering": "data networks",
        "teaching": "networks clustering",
        "graphs": "data clustering",
        "engine": "data networks clustering teaching graphs",
        "methods": "data networks clustering engine",
        "graph_methods": "data networks clustering engine methods",
        "auto": "data networks clustering teaching engine",
    },
    "serve": {
        "wire": "",
        "local": "",
        "jobs": "",
        "client": "wire",
        "server": "wire local",
    },
    "review": {
        "board": "",
        "forecasting": "board",
        "review": "board forecasting",
        "app": "board review",
    },
}
MOST_FILES = 20
FILES = sorted(
    path.relative_to(ROOT) for folder in MAY_IMPORT for path in (ROOT / folder).rglob("*.py")
)


def imports_of(path):
    """The full name of all that is imported. Only relative imports start with a dot."""
    package = ".".join(["dcspc", *path.parent.parts])
    for node in ast.walk(ast.parse((ROOT / path).read_text())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            module = resolve_name("." * node.level + (node.module or ""), package)
            module = module.removeprefix("dcspc") if node.level else module
            yield from (f"{module}.{alias.name}" for alias in node.names)


def may_import(path, name):
    folder, part = path.with_suffix("").parts[:2]
    library, theirs, their_part = f"{name}..".split(".")[:3]
    if library:
        barred = {"torch": folder not in ("train", "export"), "dcspc": folder != "protos"}
        return not barred.get(library)
    if theirs != folder:
        return theirs in MAY_IMPORT[folder]
    parts = PARTS.get(folder, {})
    is_free = part in ("__init__", their_part) or their_part not in parts
    return is_free or their_part in parts.get(part, "").split()


def modules_after(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


def test_every_file_imports_only_what_it_may():
    assert not [
        (one, name) for one in FILES for name in imports_of(one) if not may_import(one, name)
    ]


@pytest.mark.parametrize(
    ("path", "name"),
    [
        ("core/model/labels.py", "torch"),
        ("core/files.py", ".core.model.labels.Labels"),
        ("serve/client/packing.py", ".serve.local.labeler"),
        ("serve/server/batcher.py", ".train.METHODS"),
        ("train/methods/ddc.py", ".train.auto.refining.refine"),
    ],
)
def test_the_rules_can_be_broken(path, name):
    assert not may_import(Path(path), name)


def test_the_rules_cover_every_folder_and_have_no_cycle():
    for folder, count in Counter(path.parent for path in FILES).items():
        top, *below = folder.parts
        assert not below or "/".join(below) in PARTS[top], folder
        assert count <= MOST_FILES, folder
        assert not below or len(ast.parse((ROOT / folder / "__init__.py").read_text()).body) == 1
    for parts in PARTS.values():
        TopologicalSorter({part: uses.split() for part, uses in parts.items()}).prepare()


def test_clients_load_no_runtime():
    loaded = modules_after("from dcspc.serve import AsyncClient, Client")
    assert not loaded & {"torch", "onnxruntime"}


def test_the_apps_first_screen_waits_for_no_learner():
    assert not modules_after("from dcspc.review import ReviewApp") & {"torch", "sklearn", "scipy"}


def test_help_loads_nothing_heavy():
    assert not modules_after("import dcspc.cli.main") & {"torch", "numpy", "onnxruntime", "grpc"}


def test_the_wheel_holds_every_source_file(tmp_path):
    for folder in MAY_IMPORT:
        unshipped = ignore_patterns("__pycache__", "page")  # the app's comes built
        copytree(ROOT / folder, tmp_path / folder, ignore=unshipped)
    sources = {
        f"dcspc/{path.relative_to(tmp_path)}" for path in tmp_path.rglob("*") if path.is_file()
    }
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        copy(ROOT / name, tmp_path)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--skip-dependency-check"]
    subprocess.run(build, cwd=tmp_path, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if name.startswith("dcspc/")} == sources
