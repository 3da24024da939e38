"""What the benchmarks share: their arguments, their work folder, peers and tables."""

import argparse
import gzip
import io
import os
import platform
import subprocess
import sys
import tarfile
import tempfile
import time
from contextlib import redirect_stderr, suppress
from pathlib import Path

import numpy as np
import psutil
from PIL import Image

from dcspc.cli.main import app
from dcspc.core.machine import usable_cores
from dcspc.core.sources.reader import open_data

HERE = Path(__file__).resolve().parent
# The tests run each script on a few images, briefly and without peers. Its figures mean nothing.
# Set to "every", it runs each job, and else one of each kind.
TINY = bool(os.environ.get("BENCHMARK_TINY"))
WORK = Path(os.environ.get("BENCHMARK_WORK") or HERE / "work").resolve() / ("tiny" * TINY)
BRIEF = {"pretrain_epochs": 2, "epochs": 1, "batch_size": 16, "hidden_sizes": (64,)} if TINY else {}
DEBIAN_FASHION = Path("/usr/share/datasets/fashion-mnist")  # from dataset-fashion-mnist
RELEASES = {"0.2.0": "6112222", "0.3.0": "a6d20b3"}
PEERS_PYTHON = os.environ.get("BENCHMARK_PEERS_PYTHON") or sys.executable  # MLServer needs 3.12
DCSPC = [sys.executable, "-m", "dcspc.cli"]


def arguments(description, parts=(), seeds=(), flags=None):
    epilog = f"What it makes is kept in {WORK}, or where BENCHMARK_WORK says."
    parser = argparse.ArgumentParser(description=description, epilog=epilog)
    parser.add_argument("data", type=Path, help="the folder of public sets: see docs/benchmarks.md")
    if parts:
        parser.add_argument(
            "--only", nargs="+", choices=list(parts), default=list(parts), help="default: all parts"
        )
    if seeds:
        parser.add_argument(
            "--seeds", nargs="+", type=int, default=seeds, help=f"default: {[*seeds]}"
        )
    for flag, meaning in (flags or {}).items():
        parser.add_argument(f"--{flag}", action="store_true", help=meaning)
    found = parser.parse_args()
    WORK.mkdir(parents=True, exist_ok=True)
    use_store("shared")
    print(f"{platform.machine()} {platform.system()}, {usable_cores()} cores", flush=True)
    return found


def cpu_session(model, threads):
    import onnxruntime  # only after dcspc, which turns its telemetry off

    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    return onnxruntime.InferenceSession(model / "model.onnx", options, ["CPUExecutionProvider"])


def use_store(name):
    """One apart from the user's, for this process and those that it starts."""
    os.environ["DCSPC_CACHE"] = str(WORK / "caches" / name)


def new_estimator(method, k, **settings):
    from dcspc.train import METHODS  # the serving benchmarks stay free of torch

    known = METHODS[method]().get_params()
    return METHODS[method](k, **{n: one for n, one in BRIEF.items() if n in known} | settings)


def brief_options():
    return ["--pretrain-epochs", 1, "--epochs", 1, "--set", "batch_size=16"] * TINY


def has_set(data, name):
    return (data / f"{name}.npz").exists() or (name == "fashion_mnist" and DEBIAN_FASHION.exists())


def load(data, name):
    """A set's images, as an array or a list of paths, and its true classes."""
    if (data / name).is_dir():
        source = open_data(data / name)
        paths = np.array(source.take(range(len(source))))
        return paths, np.unique(source.true_labels(), return_inverse=True)[1]
    if name == "fashion_mnist" and not (data / f"{name}.npz").exists():
        return _from_debian("images-idx3", 16).reshape(-1, 28, 28), _from_debian("labels-idx1", 8)
    with np.load(data / f"{name}.npz") as arrays:
        return arrays["images" if "images" in arrays else "features"], arrays["labels"]


def shuffled(data, name, seed):
    images, classes = load(data, name)
    order = np.random.default_rng(seed).permutation(len(classes))
    return images[order], classes[order]


def _from_debian(kind, header_bytes):
    """The 60,000 for training, and then the 10,000 for testing."""
    paths = (DEBIAN_FASHION / f"{part}-{kind}-ubyte.gz" for part in ("train", "t10k"))
    parts = [gzip.decompress(path.read_bytes())[header_bytes:] for path in paths]
    return np.frombuffer(bytearray(b"".join(parts)), np.uint8)


def dcspc(*words):
    """An untimed command, in this process. Returns its messages."""
    with redirect_stderr(said := io.StringIO()):
        app(list(map(str, words)), standalone_mode=False)
    return said.getvalue()


def measured(command):
    """Wall seconds, the peak memory of the process and its children in MB, and its messages."""
    started, peaks = time.perf_counter(), {}
    with tempfile.TemporaryFile("w+") as log:
        process = psutil.Popen(list(map(str, command)), stderr=log)
        while process.poll() is None:
            # Not ru_maxrss, which starts from the size of the process that forked it.
            with suppress(OSError, psutil.Error, IndexError):
                for one in (process, *process.children(recursive=True)):
                    status = Path(f"/proc/{one.pid}/status").read_text()
                    peaks[one.pid] = int(status.split("VmHWM:")[1].split()[0])
            time.sleep(0.05)
        log.seek(0)
        said = log.read()
    if process.returncode:
        raise SystemExit(said)
    return time.perf_counter() - started, sum(peaks.values()) / 1024, said


def start_server(model, *words, **options):
    """A `dcspc serve` process on a free port, and its address."""
    command = [*DCSPC, "serve", model, "--port", "0", *map(str, words)]
    process = subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **options)
    line = next(line for line in process.stderr if line.startswith("Serving"))
    return process, line.split("://")[1].strip()


def small_model(data, seed=0):
    """The paper's 28x28 encoder. How long it trained makes no difference to its speed."""
    folder = WORK / f"small-model-{seed}"
    if not folder.exists():
        brief = ["--method", "dcspc", "--pretrain-epochs", 2, "--epochs", 0, "--max-images", 2000]
        dcspc("train", data / "mnist_test.npz", "-k", 10, "-o", folder, "--seed", seed, *brief)
    return folder


def photo_model(data):
    folder = WORK / "photo-model"
    if not folder.exists():
        dcspc("train", data / "flowers", "-k", 5, "-o", folder, *brief_options())
    return folder


def as_pngs(images, folder, names=None):
    if not folder.exists():
        for row, image in enumerate(images):
            path = folder / str(row // 1000 if names is None else names[row]) / f"{row}.png"
            path.parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(path)
    return folder


def peer_command(method, *words):
    """In a tiny run, k-means stands in for the peers that would have to be installed."""
    if TINY or method == "k-means":
        return [sys.executable, HERE / "peers.py", "k-means", *words]
    return [peer_python("peers", "clustpy==0.0.3", "umap-learn"), HERE / "peers.py", method, *words]


def released_command():
    return [*released_python("0.2.0"), *DCSPC[1:]]


def released_python(version):
    """Python with that release, from this repository's history, on the same libraries."""
    folder = WORK / f"released-{version}"
    if not (folder / "dcspc").exists():
        install = [sys.executable, "-m", "pip", "install", "--quiet", "--no-deps", "--target"]
        subprocess.run([*install, folder, "faiss-cpu"], check=True)
        archive = [
            "git",
            "archive",
            "--prefix=dcspc/",
            "-o",
            folder / "code.tar",
            RELEASES[version],
        ]
        subprocess.run(archive, cwd=HERE.parent, check=True)
        with tarfile.open(folder / "code.tar") as code:
            code.extractall(folder, filter="data")
    return ["env", f"PYTHONPATH={folder}", sys.executable]


def peer_python(name, *requirements):
    """The interpreter of a peer's own virtual environment."""
    folder = WORK / f"{name}-venv"
    python = folder / "bin" / "python"
    if not (folder / "installed").exists():
        subprocess.run([PEERS_PYTHON, "-m", "venv", folder], check=True)
        for wanted in (["--upgrade", "pip"], requirements):
            subprocess.run([python, "-m", "pip", "install", "--quiet", *wanted], check=True)
        (folder / "installed").touch()
    return python


def print_table(header, rows):
    print()
    for row in (header, ["---"] * len(header), *rows):
        cells = (f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in row)
        print("|", " | ".join(cells), "|", flush=True)
