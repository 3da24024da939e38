from pathlib import Path
from typing import Annotated

from typer import Option

from ..core.errors import InputError
from .options import say, suggest_review

HELD_BACK_EVERY = 6
MARKER = ".dcspc-demo"


def demo(
    output: Annotated[Path, Option("--output", "-o", help="Where its files go.")] = Path("demo"),
) -> None:
    """Train on bundled digits, serve the model, and label new digits through it."""
    import numpy as np
    from PIL import Image
    from sklearn.datasets import load_digits

    from ..core.annotations.scores import score
    from ..export import train_model
    from ..serve import Client, Server
    from ..train import AutoCluster

    if output.exists() and not (output / MARKER).exists() and any(output.iterdir()):
        raise InputError(f"{output} holds other files. Choose another folder with -o.")
    output.mkdir(parents=True, exist_ok=True)
    (output / MARKER).touch()
    model, pile, folder = output / "model", output / "pile", output / "images"

    digits = load_digits()
    images = np.rint(digits.images * 255 / 16).astype(np.uint8)
    held_back = np.arange(len(images)) % HELD_BACK_EVERY == 0
    paths = [
        (folder / str(digit) if is_held_back else pile) / f"{row}.png"
        for row, (digit, is_held_back) in enumerate(zip(digits.target, held_back, strict=True))
    ]
    for path, image in zip(paths, images, strict=True):
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(path)
    files = [paths[row] for row in np.flatnonzero(held_back)]

    say(f"Clustering the {np.sum(~held_back):,} handwritten digits in {pile}, without labels.")
    train_model(AutoCluster(10), pile, model, replace=True, verbose=True)
    with Server(model, port=0) as server, Client(server.address) as client:
        say(f"\nLabelling {len(files)} held-back digits through grpc://{server.address}")
        clusters = client.label(files).cluster
    print(f"Held-back digits: {score(digits.target[held_back], clusters)}", flush=True)
    suggest_review(model)
