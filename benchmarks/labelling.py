"""Batch labelling: its speed beside what the cores allow, its memory, and smaller precisions."""

import itertools
import os
import time
from concurrent.futures import ProcessPoolExecutor

import numpy as np
from common import (
    DCSPC,
    TINY,
    WORK,
    arguments,
    as_pngs,
    cpu_session,
    dcspc,
    load,
    measured,
    photo_model,
    print_table,
    small_model,
    start_server,
)
from PIL import Image

from dcspc.core.inputs.images import Preparation
from dcspc.core.machine import usable_cores
from dcspc.core.parallel import ordered_map
from dcspc.core.sources.reader import open_data
from dcspc.core.sources.source import spread
from dcspc.serve import Client, Labeler, label_to_files

ROUNDS = 1 if TINY else 3
FILE_COUNTS = (200,) if TINY else (100_000, 1_000_000)


def seconds(work, *given):
    started = time.perf_counter()
    work(*given)
    return time.perf_counter() - started


def bare_share(model, paths, shape, batch_size):
    """One core's seconds for plain Pillow and onnxruntime, with nothing else to do."""
    session = cpu_session(model, 1)
    started = time.perf_counter()
    for start in range(0, len(paths), batch_size):
        images = (Image.open(path) for path in paths[start : start + batch_size])
        sized = [
            np.asarray(one if one.size == shape[:2] else one.resize(shape[:2])) for one in images
        ]
        session.run(None, {"images": np.stack(sized).reshape(-1, *shape)})
    return time.perf_counter() - started


def limit(labeler, model, paths):
    """Images a second with a process on each core, and no lock shared between them."""
    cores, preparation = usable_cores(), labeler.intake.preparations[0]
    with ProcessPoolExecutor(cores) as pool:
        shares = [
            pool.submit(
                bare_share, model, paths[core::cores], preparation.shape, preparation.batch_size
            )
            for core in range(cores)
        ]
        return len(paths) / np.mean([share.result() for share in shares])


def against_the_limit(name, model, source):
    labeler, paths = Labeler(model, "cpu", feature_store=False), source.take(range(len(source)))

    def one_round(client):
        next(labeler.stream(source))  # start-up aside: idle decoding workers have ended
        table = WORK / "labels.csv"
        took = [seconds(label_to_files, one, source, table) for one in (labeler, client)]
        return [limit(labeler, model, paths), *(len(paths) / one for one in took)]

    process, address = start_server(model, "--device", "cpu")
    try:
        with Client(address) as client:
            rates = np.array([one_round(client) for _ in range(ROUNDS)])
    finally:
        process.terminate()
    shares = np.median(rates[:, 1:] / rates[:, :1], 0)
    print_table(
        ["Files", "Limit, images a second", "label", "Through gRPC"],
        [[name, f"{np.median(rates[:, 0]):.1f}", *shares]],
    )


def pngs(data):
    folder = as_pngs(load(data, "mnist")[0][:30_000], WORK / "pngs")
    against_the_limit("28x28 PNG", small_model(data), open_data(folder))


def photos(data):
    flowers = open_data(data / "flowers")
    against_the_limit("Photographs", photo_model(data), flowers.subset(spread(len(flowers), 64)))


def memory(data):
    originals, rows = (
        sorted(as_pngs(load(data, "mnist")[0][:30_000], WORK / "pngs").glob("*/*")),
        [],
    )
    for count in FILE_COUNTS:
        folder = WORK / f"links-{count}"
        for row, path in zip(range(0 if folder.exists() else count), itertools.cycle(originals)):
            if row % 1000 == 0:
                (folder / str(row // 1000)).mkdir(parents=True)
            os.link(path, f"{folder}/{row // 1000}/{row}.png")
        took, megabytes, _ = measured(
            [*DCSPC, "label", small_model(data), folder, "-o", WORK / "labels.csv"]
        )
        rows.append([f"{count:,}", round(took), round(megabytes)])
    print_table(["PNG files", "Seconds", "Peak MB"], rows)


def large_jpegs(data):
    (WORK / "large").mkdir(exist_ok=True)
    paths, random = (
        [WORK / "large" / f"{row}.jpg" for row in range(1 if TINY else 24)],
        np.random.default_rng(0),
    )
    for path, small in zip(paths, load(data, "flowers")[0], strict=False):
        if not path.exists():  # grain brings the file to a camera's size
            grainy = np.asarray(Image.open(small).resize((4000, 3000))) + random.normal(
                0, 4, (3000, 4000, 1)
            )
            Image.fromarray(grainy.clip(0, 255).astype(np.uint8)).save(path, quality=90)
    preparation = Preparation(height=224, width=224, channels=3)
    loops = (
        lambda: [Image.open(path).resize((224, 224)) for path in paths],
        lambda: list(ordered_map(preparation.prepare, paths, usable_cores())),
    )
    rates = len(paths) / np.median([[seconds(loop) for loop in loops] for _ in range(ROUNDS)], 0)
    size = np.mean([path.stat().st_size for path in paths]) / 1e6
    print_table(
        ["12-megapixel JPEG", "Plain Pillow", "dcspc", "Ratio"],
        [[f"{size:.1f} MB", *rates, rates[1] / rates[0]]],
    )


def precisions(data):
    digits = WORK / "models" / "auto-mnist_test-0"  # from accuracy.py
    cases = [(photo_model(data), data / "flowers"), (digits, data / "mnist_test.npz")]
    exports = list(itertools.product(cases, ("fp16", "int8")))
    for (model, images), precision in exports[: 1 if TINY else None]:
        words = "-o", WORK / "smaller", "--precision", precision, "--replace"
        print(
            f"{images.name}: {dcspc('export', model, images, *words).splitlines()[-2]}", flush=True
        )


def main():
    parts = {part.__name__: part for part in (pngs, photos, memory, large_jpegs, precisions)}
    options = arguments(__doc__, parts)
    for part in options.only:
        parts[part](options.data)


if __name__ == "__main__":
    main()
