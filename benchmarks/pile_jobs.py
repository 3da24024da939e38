"""The runs behind the piles' tables. True labels only score."""

import csv
import os
import shutil
from pathlib import Path

import numpy as np
from common import (
    DCSPC,
    TINY,
    WORK,
    brief_options,
    load,
    measured,
    new_estimator,
    peer_command,
    released_command,
    shuffled,
    use_store,
)

from dcspc.core.annotations.scores import score
from dcspc.core.model.model_folder import run_folder
from dcspc.export import train_model
from dcspc.serve import Labeler

PLACE = WORK / "piles"
PEERS = {"k-means": "k-means", "hdbscan": "UMAP + HDBSCAN", "umap": "UMAP + GMM"}


def written(data, pile):
    """The pile in one shuffled order, under names that say nothing, and its true classes."""
    samples, classes = shuffled(data, pile, 0)
    place = PLACE / Path(pile).name
    place.mkdir(parents=True, exist_ok=True)
    path = place / ("images" if (data / pile).is_dir() else "samples.npy")
    if not path.exists():
        if path.suffix:
            np.save(unfinished := place / "unfinished.npy", samples)
        else:
            (unfinished := place / "unfinished").mkdir(exist_ok=True)
            for row, file in enumerate(samples):
                shutil.copyfile(file, unfinished / f"{row:05}{Path(file).suffix}")
        unfinished.rename(path)
    return path, classes


def current(data, name, pile, seeds):
    """One result for each seed. They run in turn, so that the pile is encoded once."""
    path, classes = written(data, pile)
    use_store(Path(pile).name)
    found = []
    for seed in seeds:
        model = path.parent / f"{name}-{seed}"
        estimator = new_estimator("auto", len(set(classes)), random_state=seed)
        trained = train_model(estimator, path, model, replace=True)
        scores = score(classes, Labeler(model, "cpu").label(path).cluster)._asdict()
        codes = estimator.fit_.representation
        np.savez(
            path.parent / f"codes-{seed}.npz",
            codes=codes.points.cpu(),
            labels=classes[codes.rows.cpu()],
        )
        estimator.set_params(n_clusters=None, epochs=0, run_dir=run_folder(model)).fit(path)
        found.append(
            scores
            | {
                "separation": trained.quality.separation,
                "estimate": estimator.n_clusters_,
                "encoder": trained.manifest.views[0].encoder["kind"],
            }
        )
        shutil.rmtree(model)
    return found


def peer(data, name, pile, method, seed):
    """On the codes that `auto` looked for groups in."""
    codes, found = PLACE / Path(pile).name / f"codes-{seed}.npz", PLACE / f"{name}.npy"
    measured(peer_command(method, codes, found))
    with np.load(codes) as arrays:
        return score(arrays["labels"], np.load(found)).acc


def noise(data, name, size):
    samples = np.random.default_rng(0).random((200 if TINY else 2000, size), np.float32)
    return _separations(samples)


def one_class(data, name, set_name, which):
    samples, classes = load(data, set_name)
    use_store(Path(set_name).name)
    return _separations(samples[classes == which])


def _separations(samples):
    """With k estimated, and at three others."""
    run = PLACE / f"structureless-{os.getpid()}.run"
    ks = [None] if TINY else [None, 3, 5, 10]
    fits = (new_estimator("auto", k, run_dir=run).fit(samples) for k in ks)
    found = [[one.quality_.separation, one.quality_.has_structure] for one in fits]
    shutil.rmtree(run)
    return found


def released(data, name, pile, seeds):
    """0.2.0's ACC for each seed, from the table that its exported model is checked to give."""
    path, classes = written(data, pile)
    found = []
    for seed in seeds:
        model = path.parent / f"released-{seed}"
        words = "train", path, "-k", len(set(classes)), "-o", model, "--seed", seed, "--replace"
        measured([*(DCSPC if TINY else released_command()), *words, *brief_options()])
        with open(f"{model}.run/labels.csv", newline="") as table:
            clusters = [int(row["cluster"]) for row in csv.DictReader(table)]
        found.append(score(classes, np.array(clusters)).acc)
        shutil.rmtree(model)
    return found
