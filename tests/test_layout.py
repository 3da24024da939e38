import ast
import subprocess
import sys
import zipfile
from pathlib import Path
from shutil import copy, copytree, ignore_patterns

import pytest

ROOT = Path(__file__).parents[1]
MAY_IMPORT = {
    "core": set(),
    "train": {"core"},
    "export": {"core", "train"},
    "protos": set(),
    "serve": {"core", "protos"},
    "report": {"core"},
    "cli": {"core", "train", "export", "protos", "serve", "report"},
}


def imports_of(folder):
    siblings, libraries = set(), set()
    for path in (ROOT / folder).glob("*.py"):
        for node in ast.walk(ast.parse(path.read_text())):
            if isinstance(node, ast.Import):
                libraries |= {alias.name.split(".")[0] for alias in node.names}
            elif isinstance(node, ast.ImportFrom) and node.level != 1:
                names = [node.module] if node.module else [alias.name for alias in node.names]
                (siblings if node.level else libraries).update(one.split(".")[0] for one in names)
    return siblings, libraries


def modules_after(code):
    script = f"import sys\n{code}\nprint(*sys.modules)"
    return set(subprocess.check_output([sys.executable, "-c", script], text=True).split())


@pytest.mark.parametrize("folder", MAY_IMPORT)
def test_a_folder_imports_only_what_it_may(folder):
    siblings, libraries = imports_of(folder)
    assert siblings <= MAY_IMPORT[folder]
    assert folder in ("train", "export") or "torch" not in libraries
    assert folder == "protos" or "dcspc" not in libraries


def test_clients_load_no_runtime():
    loaded = modules_after("from dcspc.serve import AsyncClient, Client")
    assert not loaded & {"torch", "onnxruntime"}


def test_help_loads_nothing_heavy():
    assert not modules_after("import dcspc.cli.main") & {"torch", "numpy", "onnxruntime", "grpc"}


def test_the_wheel_holds_every_source_file(tmp_path):
    for folder in MAY_IMPORT:
        copytree(ROOT / folder, tmp_path / folder, ignore=ignore_patterns("__pycache__"))
    sources = {
        f"dcspc/{path.relative_to(tmp_path)}" for path in tmp_path.rglob("*") if path.is_file()
    }
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        copy(ROOT / name, tmp_path)
    build = [sys.executable, "-m", "build", "--wheel", "--no-isolation", "--skip-dependency-check"]
    subprocess.run(build, cwd=tmp_path, check=True, capture_output=True)
    with zipfile.ZipFile(next(tmp_path.glob("dist/*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if name.startswith("dcspc/")} == sources
