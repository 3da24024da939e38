"""Whole commands beside release 0.2.0, cold and with another k; and labelling a renamed copy."""

import os
import re
import shutil

import numpy as np
from common import (
    DCSPC,
    TINY,
    WORK,
    arguments,
    brief_options,
    load,
    measured,
    print_table,
    released_command,
    use_store,
)

PILE = "piles/trashnet"
OTHER_KS = (4, 5, 7, 8, 9)
PLACE = WORK / "reuse"


def side_by_side(data, pile):
    """The two take turns, and train under a new name each time."""
    releases = {"now": DCSPC} | ({} if TINY else {"0.2.0": released_command()})

    def timed(title, words_of):
        took = [measured([*command, *words_of(name)])[0] for name, command in releases.items()]
        return [title, *took, took[0] / took[-1]]

    def train(source, k):
        words = "train", source, "-k", k, *brief_options(), "-o"
        return lambda name: [*words, PLACE / f"{name}-{k}"]

    def label(name):
        return "label", PLACE / f"{name}-6", pile, "-o", PLACE / f"{name}.csv"

    rows = [timed("train, cold", train(pile, 6))]
    warm = [timed(f"train -k {k}", train(pile, k)) for k in OTHER_KS[: 1 if TINY else None]]
    rows += [*warm, ["their median", *np.median([row[1:] for row in warm], 0).tolist()]]
    use_store("reuse/empty")
    rows += [timed("label, cold", label), timed("train on USPS", train(data / "usps.npz", 10))]
    use_store("reuse")
    print_table(["Command", *(f"Seconds, {name}" for name in releases), "Ratio"], rows)


def renamed_copy(paths):
    (copy := PLACE / "copy").mkdir()
    for number, path in enumerate(paths):
        shutil.copyfile(path, copy / f"renamed-{number}{os.path.splitext(path)[1]}")
    rows = []
    for command, output in (("label", "labels.csv"), ("report", "report.html")):
        seconds, _, said = measured([*DCSPC, command, PLACE / "now-6", copy, "-o", PLACE / output])
        found = re.search(r"Found ([\d,]+) images in the feature store", said)
        rows.append([command, seconds, len(paths) - int(found[1].replace(",", "") if found else 0)])
    print_table(["On a renamed copy", "Seconds", "Images encoded"], rows)


def main():
    data = arguments(__doc__).data
    for used in (PLACE, WORK / "caches" / "reuse"):
        shutil.rmtree(used, ignore_errors=True)
    use_store("reuse")
    side_by_side(data, data / PILE)
    renamed_copy(load(data, PILE)[0])


if __name__ == "__main__":
    main()
