"""What the feature store saves: another k beside release 0.2.0, and labelling a renamed copy."""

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


def another_k(pile):
    """The two take turns, each under a new name."""
    releases = {"now": DCSPC} | ({} if TINY else {"0.2.0": released_command()})
    rows = []
    for k in (6, *OTHER_KS[: 0 if TINY else None]):
        words = "train", pile, "-k", k, *brief_options(), "-o"
        took = [measured([*one, *words, PLACE / f"{n}-{k}"])[0] for n, one in releases.items()]
        rows.append([f"{k}{', cold' * (not rows)}", *took, took[0] / took[-1]])
    rows.append(["median, warm", *np.median([row[1:] for row in rows[1:] or rows], 0).tolist()])
    print_table(["k", *(f"Seconds, {name}" for name in releases), "Ratio"], rows)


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
    another_k(data / PILE)
    renamed_copy(load(data, PILE)[0])


if __name__ == "__main__":
    main()
