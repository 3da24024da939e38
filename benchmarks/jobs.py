"""The training runs behind the accuracy tables. True labels only score, or cut out a subset."""

import os
import re
from dataclasses import replace

import numpy as np
from common import (
    DCSPC,
    WORK,
    brief_options,
    load,
    measured,
    new_estimator,
    peer_command,
    shuffled,
    use_store,
)
from sklearn.metrics import roc_auc_score

from dcspc.core.annotations.scores import score
from dcspc.serve import Labeler
from dcspc.train import Recipe
from dcspc.train.engine.frozen_features import outputs_of

MODELS = WORK / "models"
WARM = ("Resuming", "Reusing", "in the feature store")  # a run that says one is not timed
ABLATIONS = {
    "nothing": {},
    "descriptor": {"recipe": Recipe(descriptor=replace(Recipe.descriptor, gradients=False))},
    "contrastive": {"recipe": Recipe(contrastive=False)},
    "steady directions": {"recipe": Recipe(steady=False)},
    "graph": {"recipe": Recipe(graph=False)},
    "centroids": {"recipe": Recipe(head=replace(Recipe.head, most_centroids=1))},
    "fine-tuning": {"epochs": 0},
}


def command(data, name, set_name, seed, *words):
    """`dcspc train` as a user runs it, on shuffled rows, scored by the exported model."""
    images, classes = shuffled(data, set_name, seed)
    use_store(set_name)  # so that each set's first run is cold
    if (data / set_name).is_dir():
        (path := WORK / f"{name}.txt").write_text("\n".join(map(os.path.abspath, images)))
    else:
        np.save(path := WORK / f"{name}.npy", images)
    train = [*DCSPC, "train", path, "-k", len(set(classes)), "-o", MODELS / name, "--seed", seed]
    seconds, megabytes, said = measured([*train, "--replace", *brief_options(), *words])
    path.unlink()
    labels = Labeler(MODELS / name, "cpu").label(images)
    clusters, confidence = labels.cluster, labels.confidence
    surer = confidence >= np.median(confidence)
    return score(classes, clusters)._asdict() | {
        "seconds": None if any(word in said for word in WARM) else seconds,
        "megabytes": megabytes,
        "separation": float(re.search(r"Separation (\d\.\d+)", said)[1]),
        "surer_half": score(classes[surer], clusters[surer]).acc,
        "confidence": np.quantile(confidence, [0, 0.01, 0.1, 0.5, 1]).tolist(),
    }


def peer(data, name, set_name, method):
    found = WORK / f"{name}.npy"
    seconds, _, _ = measured(peer_command(method, data / f"{set_name}.npz", found))
    return score(load(data, set_name)[1], np.load(found))._asdict() | {"seconds": seconds}


def _fit(images, k, set_name, **settings):
    """Shares the checkpoints and features of the set's first run, wherever they still apply."""
    use_store(set_name)
    run_dir = MODELS / f"auto-{set_name}-0.run"
    return new_estimator("auto", k, run_dir=run_dir, **settings).fit(images)


def _outlier_scores(estimator, images):
    model = estimator.fit_.model
    return outputs_of(model, model.intake.prepare_all(list(images))[0])["outlier_score"]


def held_out(data, name, set_name):
    images, classes = shuffled(data, set_name, 0)
    new = np.arange(len(images)) < len(images) // 5
    fitted = _fit(images[~new], len(set(classes)), set_name)
    return [
        score(classes[~new], fitted.labels_).acc,
        score(classes[new], fitted.predict(images[new])).acc,
    ]


def unknown_k(data, name, set_name, keep=None):
    images, classes = shuffled(data, set_name, 0)
    fitted = _fit(images[classes < (keep or np.inf)], None, set_name, epochs=0)
    return {"true": keep or len(set(classes)), "found": fitted.k_candidates_}


def uneven(data, name, order):
    """USPS, with class sizes that fall evenly on a log scale to a tenth of the first."""
    images, classes = load(data, "usps")
    random = np.random.default_rng(0)
    sizes = np.sum(classes == int(order[0])) * np.logspace(0, -1, 10)
    rows = [
        random.permutation(np.flatnonzero(classes == int(digit)))[: round(size)]
        for digit, size in zip(order, sizes, strict=True)
    ]
    rows = np.sort(np.concatenate(rows))
    return score(classes[rows], _fit(images[rows], 10, "usps").labels_).acc


def rare_and_unseen(data, name, odd):
    """NEU with one class thinned to 2%, and with that class left out."""
    images, classes = load(data, "neu_defects")
    usual, rare = np.flatnonzero(classes != odd), np.flatnonzero(classes == odd)[::10]
    thinned = _fit(images[np.r_[usual, rare]], 6, "neu_defects")
    clusters, outliers = thinned.labels_, thinned.fit_.outputs["outlier_score"] > 1
    is_own = np.bincount(clusters[-len(rare) :], minlength=6) > np.bincount(clusters) / 2
    new = (classes == odd) | (np.arange(len(classes)) % 5 == 0)
    scores = _outlier_scores(_fit(images[~new], 5, "neu_defects"), images[new])
    return {
        "in_own_cluster": int(is_own[clusters[-len(rare) :]].sum()),
        "outliers": int(outliers[-len(rare) :].sum()),
        "auroc": roc_auc_score(classes[new] == odd, scores),
    }


def foreign_images(data, name):
    digits = _fit(shuffled(data, "mnist_test", 0)[0], 10, "mnist_test")
    others = load(data, "fashion_mnist_test")[0], load(data, "mnist")[0][:10_000]
    return [float(np.mean(_outlier_scores(digits, images) > 1)) for images in others]


def ablation(data, name, set_name, change):
    images, classes = shuffled(data, set_name, 0)
    fitted = _fit(images, len(set(classes)), set_name, encoder="cae", **ABLATIONS[change])
    return score(classes, fitted.labels_).acc
