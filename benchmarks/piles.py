"""`auto` on 15 real piles, beside release 0.2.0 and peers, and how honest its summary is."""

import accuracy
import jobs
import lanes
import numpy as np
import pile_jobs
from common import arguments, load, print_table
from scipy.stats import spearmanr

PICTURES = [
    *("trashnet", "eurosat", "blood-cells", "documents", "plankton"),
    *("caltech101", "dtd", "cifar10", "yaleb", "shapes"),
]
OTHERS = ["gtsrb", "devanagari", "quickdraw", "pendigits", "isolet"]
ONE_CLASS = ["usps", "flowers", "neu_defects", "piles/eurosat", "piles/blood-cells"]
USEFUL_ESTIMATES = 0.7, 2.5  # times the true k


def for_each_pile(data, title, job, *words):
    wanted = {f"{title}-{pile}": (job, f"piles/{pile}", *words) for pile in PICTURES + OTHERS}
    return dict(zip(PICTURES + OTHERS, lanes.run(data, wanted).values(), strict=True))


def accuracy_table(data, seeds, ours):
    released = for_each_pile(data, f"released-{label(seeds)}", pile_jobs.released, seeds)
    peers = [
        for_each_pile(data, f"piles-{one}-{seeds[-1]}", pile_jobs.peer, one, seeds[-1])
        for one in pile_jobs.PEERS
    ]
    rows = []
    for piles in (PICTURES, OTHERS):
        scores = []
        for pile in piles:
            own = [run["acc"] for run in ours[pile]]
            scores.append([np.mean(own), min(own), np.mean(released[pile])])
            scores[-1] += [peer[pile] for peer in peers]
            rows.append([pile, *scores[-1]])
        rows.append([f"Mean of these {len(piles)}", *np.mean(scores, 0)])
    print_table(["Pile", "ACC", "Worst seed", "0.2.0", *pile_jobs.PEERS.values()], rows)


def unaided_table(data, ours):
    rows, useful = [], []
    for pile, runs in ours.items():
        classes = load(data, f"piles/{pile}")[1]
        k, estimates = len(set(classes)), np.array([run["estimate"] for run in runs])
        useful.append(
            (estimates >= USEFUL_ESTIMATES[0] * k) & (estimates <= USEFUL_ESTIMATES[1] * k)
        )
        separation = np.mean([run["separation"] for run in runs])
        estimated = ", ".join(map(str, estimates))
        rows.append([pile, len(classes), runs[0]["encoder"], k, estimated, separation])
    print_table(["Pile", "Size", "Encoder", "True k", "Estimates", "Separation"], rows)
    print(f"\nPiles with a useful estimate, for each seed: {np.sum(useful, 0)}")


def summary_table(data, ours):
    sets = accuracy.SMALL + accuracy.PHOTOS
    others = lanes.run(data, {f"auto-{one}-0": (jobs.command, one, 0) for one in sets})
    runs = [*(runs[0] for runs in ours.values()), *others.values()]
    ranks = spearmanr(*([run[name] for run in runs] for name in ("acc", "separation"))).statistic
    print(f"\nRank correlation of separation with ACC, over {len(runs)} sets: {ranks:.2f}")

    wanted = {f"noise-{size}": (pile_jobs.noise, size) for size in (2, 10, 500)} | {
        f"{one.rpartition('/')[2]}-class-{which}": (pile_jobs.one_class, one, which)
        for one in ONE_CLASS
        for which in (0, 1)
    }
    rows = [
        [name, *(f"{value:.2f}{' (structure)' * claimed}" for value, claimed in found)]
        for name, found in lanes.run(data, wanted).items()
    ]
    print_table(["Separation of", "k estimated", "k = 3", "k = 5", "k = 10"], rows)


def label(seeds):
    return "".join(map(str, seeds))


def main():
    options = arguments(__doc__, ["accuracy", "summary"], seeds=[0, 1, 2])
    data, seeds = options.data, options.seeds
    ours = for_each_pile(data, f"piles-{label(seeds)}", pile_jobs.current, seeds)
    unaided_table(data, ours)
    if "accuracy" in options.only:
        accuracy_table(data, seeds, ours)
    if "summary" in options.only:
        summary_table(data, ours)


if __name__ == "__main__":
    main()
