"""Installs outside the checkout, then USPS from training to PNG files labelled through a server."""

import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
from common import HERE, arguments, as_pngs, load

ROOT = HERE.parent


def run(*words, cwd):
    done = subprocess.run(list(map(str, words)), cwd=cwd, text=True, capture_output=True)
    if done.returncode:
        raise SystemExit(done.stderr)
    return done.stdout.strip()


def main():
    images, classes = load(arguments(__doc__).data, "usps")
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        python, dcspc = folder / "venv/bin/python", folder / "venv/bin/dcspc"
        install = [python, "-m", "pip", "install", "--constraint", ROOT / "constraints.txt"]
        run(sys.executable, "-m", "build", "--wheel", "-o", folder, ROOT, cwd=folder)
        (wheel,) = folder.glob("*.whl")
        np.save(folder / "train.npy", images[:7291])
        as_pngs(images[7291:], folder / "test", classes[7291:])
        run(
            sys.executable,
            "-m",
            "dcspc.cli",
            "train",
            "train.npy",
            "-k",
            10,
            "-o",
            "usps",
            cwd=folder,
        )

        run(sys.executable, "-m", "venv", "venv", cwd=folder)
        run(*install, "--upgrade", "pip", cwd=folder)
        run(*install, wheel, cwd=folder)
        print("Base install has torch:", "\ntorch " in run(python, "-m", "pip", "list", cwd=folder))
        print("Labelled locally:", run(dcspc, "evaluate", "usps", "test", cwd=folder))
        with subprocess.Popen(
            [dcspc, "serve", "usps", "--port", "0"], cwd=folder, stderr=subprocess.PIPE, text=True
        ) as server:
            try:
                address = next(
                    line for line in server.stderr if line.startswith("Serving")
                ).split()[-1]
                print("Through the server:", run(dcspc, "evaluate", address, "test", cwd=folder))
            finally:
                server.terminate()

        for origin, source in {
            "wheel": f"{wheel}[train]",
            "git": f"dcspc[train] @ git+{ROOT.as_uri()}",
        }.items():
            run(python, "-m", "pip", "uninstall", "--yes", "dcspc", cwd=folder)
            run(*install, source, cwd=folder)
            print(f"Demo, from {origin}:", run(dcspc, "demo", "-o", origin, cwd=folder), flush=True)


if __name__ == "__main__":
    main()
