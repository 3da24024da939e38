"""The runs behind the paper's tables. True labels only score, or stand in for a user's answers."""

import shutil
import time

import numpy as np
from common import BRIEF, TINY, WORK, measured, new_estimator, peer_command, shuffled
from sklearn.cluster import SpectralClustering
from sklearn.mixture import GaussianMixture

from dcspc.core.annotations.scores import score
from dcspc.core.model.model_folder import run_folder
from dcspc.export import export_model
from dcspc.serve import Labeler

MODELS = WORK / "models"
EQUAL_EPOCHS = {"pretrain_epochs": 1 if TINY else 30, "epochs": 1 if TINY else 15}
EXAMPLES_A_CLASS = 10
BASELINES = ("gmm", "spectral")
MOST_ROWS = 600 if TINY else None


def drawn(data, set_name, seed):
    return [one[:MOST_ROWS] for one in shuffled(data, set_name, seed)]


def shortened(settings):
    """A row's own schedule must not undo a tiny run's."""
    most = BRIEF | {"steps": 10} if TINY else {}
    return {n: min(one, most[n]) if n in most else one for n, one in settings.items()}


def exported_clusters(estimator, name, data):
    export_model(estimator, MODELS / name, replace=True)
    return Labeler(MODELS / name, "cpu").label(data).cluster


def keep_only_pretraining(name):
    """Other cells reuse that. The rest would take tens of GB over all cells."""
    run = run_folder(MODELS / name)
    for folder in (MODELS / name, run / "steps"):
        shutil.rmtree(folder, ignore_errors=True)
    for path in run.glob("checkpoints/fine-tuning-*"):
        path.unlink()


def method(data, name, set_name, seed, which, settings):
    images, classes = drawn(data, set_name, seed)
    k = None if which == "ddc" else len(set(classes))
    if which == "sdec":  # as many random pairs as there are images
        ends = np.random.default_rng(seed).integers(len(classes), size=(len(classes), 2))
        settings = settings | {"pairs": [(a, b, classes[a] == classes[b]) for a, b in ends]}
    estimator = new_estimator(which, k, random_state=seed, run_dir=run_folder(MODELS / name))
    estimator.set_params(**shortened(settings))
    clusters = exported_clusters(estimator.fit(images), name, images)
    keep_only_pretraining(name)
    epochs = {stage: len(losses) for stage, losses in estimator.curves_.items()}
    return score(classes, clusters)._asdict() | {"k": estimator.n_clusters_, "epochs": epochs}


def baseline(data, name, set_name, seed, which):
    images, classes = drawn(data, set_name, seed)
    k, pixels = len(set(classes)), images.reshape(len(images), -1) / 127.5 - 1
    if which == "gmm":
        found = GaussianMixture(k, random_state=seed)
    else:
        found = SpectralClustering(k, affinity="nearest_neighbors", random_state=seed)
    return score(classes, found.fit_predict(pixels))._asdict()


def beside_clustpy(data, name, seed, which):
    """One after the other on one core, each from nothing and with no early stop."""
    images, classes = drawn(data, "usps", seed)
    estimator = new_estimator(which, 10, random_state=seed, device="cpu", **EQUAL_EPOCHS)
    if "tolerance" in estimator.get_params():
        estimator.set_params(tolerance=0.0)
    started = time.perf_counter()
    estimator.fit(images)
    seconds = time.perf_counter() - started
    ours = score(classes, exported_clusters(estimator, name, images))._asdict()

    np.savez(source := WORK / f"{name}.npz", images=images, labels=classes)
    words = source, (found := WORK / f"{name}.npy"), seed, *EQUAL_EPOCHS.values()
    said = measured(peer_command(which, *words))[2]
    theirs = score(classes, np.load(found))._asdict()
    return [ours | {"seconds": seconds}, theirs | {"seconds": float(said.split()[-1])}]


def guided(data, name, seed):
    """Both models are scored on the images that are not examples."""
    images, classes = drawn(data, "fashion_mnist_test", seed)
    random = np.random.default_rng(seed)
    picked = [
        random.choice(np.flatnonzero(classes == one), EXAMPLES_A_CLASS, replace=False)
        for one in range(10)
    ]
    rows = np.concatenate(picked)
    others = ~np.isin(np.arange(len(classes)), rows)
    found = {}
    for kind, examples in (("unguided", None), ("guided", {row: classes[row] for row in rows})):
        estimator = new_estimator(
            "auto", 10, examples=examples, random_state=seed, run_dir=run_folder(MODELS / name)
        )
        clusters = exported_clusters(estimator.fit(images), name, images)[others]
        found[kind] = score(classes[others], clusters).acc
    names = np.array(estimator.fit_.model.names)[clusters]
    return found | {"named": float(np.mean(names == classes[others].astype(str)))}
