"""The runs behind the piles' tables. True labels only score."""

import csv
import shutil
from pathlib import Path

import numpy as np
from common import WORK, brief_options, measured, released_command, shuffled

from dcspc.core.annotations.scores import score

PLACE = WORK / "piles"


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


def released(data, name, pile, seeds):
    """0.2.0's ACC for each seed, from the table that its exported model is checked to give."""
    path, classes = written(data, pile)
    found = []
    for seed in seeds:
        model = path.parent / f"released-{seed}"
        words = "train", path, "-k", len(set(classes)), "-o", model, "--seed", seed, "--replace"
        measured([*released_command(), *words, *brief_options()])
        with open(f"{model}.run/labels.csv", newline="") as table:
            clusters = [int(row["cluster"]) for row in csv.DictReader(table)]
        found.append(score(classes, np.array(clusters)).acc)
        shutil.rmtree(model)
    return found
