"""The multi-view methods and `auto`, scored by the exported model. Resumable."""

import time

import lanes
import numpy as np
from common import arguments, load, new_estimator, print_table
from family import MODELS, exported_clusters, shortened

from dcspc.core.annotations.scores import score
from dcspc.core.model.model_folder import run_folder
from dcspc.train.data.training_set import TrainingSet
from dcspc.train.engine.context import Context
from dcspc.train.engine.runner import Run

PUBLISHED = {
    ("sdmvc", "mnist_usps"): 0.998,
    ("sdmvc", "bdgp"): 0.982,
    ("sdmvc", "fashion_mv"): 0.863,
    ("sdmvc-distorted", "fashion_mv"): 0.863,  # in every round
    ("sdmvc-authors", "fashion_mv"): 0.863,
    ("demvc", "mnist_usps"): 0.998,
    ("demvc", "bdgp"): 0.955,
    ("demvc-first", "mnist_usps"): 0.998,  # with its authors' start, from the first view alone
    ("demvc-first", "bdgp"): 0.955,
    ("mflvc", "mnist_usps"): 0.996,
    ("mflvc", "bdgp"): 0.989,
    ("dimvc", "mnist_usps-half"): "",
}
TIMED_SETS = ("mnist_usps", "bdgp", "uci_handwritten")
AUTO_SETS = (*TIMED_SETS, "mnist_usps-half", "bdgp-noise")
PUBLISHED_EPOCHS, PUBLISHED_BATCH = 500, 256  # of SDMVC's pretraining
VARIANTS = {
    "": {},
    "first": {"joint_start": False},
    "distorted": {"distorted_rounds": 150},
    "authors": {
        "pretrain_epochs": PUBLISHED_EPOCHS,
        "batch_size": PUBLISHED_BATCH,
        "epochs": 30,
        "steps": 1000,
        "distort": False,
    },
}
TIMED_EPOCHS = 2


def load_views(data, set_name):
    base, _, change = set_name.partition("-")
    random = np.random.default_rng(0)
    if base == "fashion_mv":
        return fashion_mv(data, random)
    with np.load(data / f"{base}.npz") as arrays:
        views = dict(arrays)
    classes = views.pop("labels").ravel()
    count = len(classes)
    if change == "half":  # of the rows lose one view
        present, rows = np.ones((count, len(views)), bool), random.permutation(count)[: count // 2]
        present[rows, random.integers(len(views), size=len(rows))] = False
        views["present"] = present
    if change == "noise":
        views[f"view{len(views)}"] = random.random((count, 100), np.float32)
    return views, classes


def fashion_mv(data, random):
    """For each test label, a training image of that class from each third of the class."""
    images, classes = load(data, "fashion_mnist")
    thirds = np.stack([np.flatnonzero(classes[:60_000] == one).reshape(3, -1) for one in range(10)])
    wanted = classes[60_000:]
    picks = (thirds[wanted, view, random.integers(2000, size=len(wanted))] for view in range(3))
    return {f"view{view}": images[rows] for view, rows in enumerate(picks)}, wanted


def method(data, name, set_name, seed, which, knows_k=True):
    views, classes = load_views(data, set_name)
    folder = None if which == "auto" else run_folder(MODELS / name)  # `auto` is timed cold
    k = len(set(classes)) if knows_k else None
    which, _, variant = which.partition("-")
    estimator = new_estimator(which, k, random_state=seed, run_dir=folder)
    estimator.set_params(**shortened(VARIANTS[variant]))
    started = time.perf_counter()
    estimator.fit(views)
    seconds = time.perf_counter() - started
    found = score(classes, exported_clusters(estimator, name, views))._asdict()
    found["k"] = estimator.n_clusters_
    found["rounds"] = len(estimator.curves_.get("fine-tuning", ()))
    found["agreement"] = [view.agreement for view in estimator.quality_.views.values()]
    if which == "auto" and set_name in TIMED_SETS and knows_k:
        found["seconds"] = seconds
        found["published_seconds"] = published_seconds(views, estimator.fit_.codes[0].device)
    return found


def published_seconds(views, device):
    """From a few epochs of each view, on the same core and straight after `auto`."""
    arrays = [one[..., None] if one.ndim == 3 else np.float32(one) for one in views.values()]
    arrays = [np.ascontiguousarray(one) for one in arrays]
    run = Run(TrainingSet(arrays, device), Context(0, device))
    timed = new_estimator("sdmvc", None, pretrain_epochs=TIMED_EPOCHS, batch_size=PUBLISHED_BATCH)
    started = time.perf_counter()
    for view in range(len(arrays)):
        timed.pretrain(run, view)
    return (time.perf_counter() - started) * PUBLISHED_EPOCHS / TIMED_EPOCHS


def run(data, cells, seeds):
    def name(which, set_name, seed):
        return f"views-{which}-{set_name}-{seed}"

    runs = {cell: seeds[:1] if cell[1] == "fashion_mv" else seeds for cell in cells}
    jobs = {name(*cell, s): (method, cell[1], s, cell[0]) for cell in runs for s in runs[cell]}
    results = lanes.run(data, jobs)
    return {cell: [results[name(*cell, seed)] for seed in runs[cell]] for cell in runs}


def row(cell, runs):
    means = [np.mean([one[name] for one in runs]) for name in ("acc", "nmi")]
    each = " ".join(f"{one['acc']:.3f}" for one in runs)
    return [*cell[::-1], *means, each, " ".join(f"{one:.2f}" for one in runs[0]["agreement"])]


def rounds(runs):
    return " ".join(str(one["rounds"]) for one in runs)


def main():
    options = arguments(__doc__, ("auto", "methods"), seeds=[0, 1, 2])
    header = ["Set", "Method", "ACC", "NMI", "ACC of each seed", "Each view's agreement"]
    if "methods" in options.only:
        run(options.data, [cell for cell in PUBLISHED if cell[0] == "sdmvc"], options.seeds)
        results = run(options.data, PUBLISHED, options.seeds)  # demvc reuses sdmvc's pretraining
        rows = [[*row(cell, runs), rounds(runs), PUBLISHED[cell]] for cell, runs in results.items()]
        print_table([*header, "Rounds", "Published ACC"], rows)
    if "auto" in options.only:
        results = run(options.data, [("auto", one) for one in AUTO_SETS], options.seeds)
        print_table(header, [row(cell, runs) for cell, runs in results.items()])
        jobs = {f"views-k-{one}": (method, one, 0, "auto", False) for one in TIMED_SETS}
        rows = []
        for one, unguided in zip(TIMED_SETS, lanes.run(options.data, jobs).values(), strict=True):
            times = np.array([[r["seconds"], r["published_seconds"]] for r in results["auto", one]])
            share = np.max(times[:, 0] / times[:, 1])
            rows.append([one, *map(round, times.mean(0)), share, unguided["k"], unguided["acc"]])
        header = ["Set", "auto, s", "SDMVC's pretraining, s", "Largest ratio", "Estimated k", "ACC"]
        print_table(header, rows)


if __name__ == "__main__":
    main()
