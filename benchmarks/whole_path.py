"""Installs outside the checkout, then USPS from training to PNG files labelled through a server."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from common import DCSPC, HERE, TINY, arguments, as_pngs, brief_options, dcspc, load

ROOT = HERE.parent
TEST_IMAGES = 2007  # the last of USPS


def run(*words, cwd):
    done = subprocess.run(list(map(str, words)), cwd=cwd, text=True, capture_output=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return done.stdout.strip()


def label_both_ways(command, folder):
    print("Labelled locally:", run(*command, "evaluate", "usps", "test", cwd=folder))
    serve = [*command, "serve", "usps", "--port", "0"]
    with subprocess.Popen(serve, cwd=folder, stderr=subprocess.PIPE, text=True) as server:
        try:
            address = next(line for line in server.stderr if line.startswith("Serving")).split()[-1]
            print("Through the server:", run(*command, "evaluate", address, "test", cwd=folder))
        finally:
            server.terminate()


def install_and_use(folder):
    python, command = folder / "venv/bin/python", folder / "venv/bin/dcspc"
    install = [python, "-m", "pip", "install"]
    run(sys.executable, "-m", "build", "--wheel", "-o", folder, ROOT, cwd=folder)
    (wheel,) = folder.glob("*.whl")
    run(sys.executable, "-m", "venv", "venv", cwd=folder)
    run(*install, "--upgrade", "pip", cwd=folder)
    run(*install, wheel, cwd=folder)
    print("Base install has torch:", "\ntorch " in run(python, "-m", "pip", "list", cwd=folder))
    label_both_ways([command], folder)

    sources = {"wheel": f"{wheel}[train]", "git": f"dcspc[train] @ git+{ROOT.as_uri()}"}
    for origin, source in sources.items():
        run(python, "-m", "pip", "uninstall", "--yes", "dcspc", cwd=folder)
        run(*install, source, cwd=folder)
        print(f"Demo, from {origin}:", run(command, "demo", "-o", origin, cwd=folder), flush=True)


def main():
    images, classes = load(arguments(__doc__).data, "usps")
    split = len(images) - (20 if TINY else TEST_IMAGES)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        np.save(folder / "train.npy", images[:split])
        as_pngs(images[split:], folder / "test", classes[split:])
        dcspc("train", folder / "train.npy", "-k", 10, "-o", folder / "usps", *brief_options())
        if TINY:
            label_both_ways(DCSPC, folder)
        else:
            install_and_use(folder)


if __name__ == "__main__":
    main()
