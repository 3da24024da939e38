"""How few answers take a first guess to right labels, on 15 real piles and three further sets."""

import correction_jobs
import lanes
import numpy as np
from common import TINY, arguments, print_table
from piles import OTHERS, PICTURES

UNSEEN = ["flowers", "neu_defects", "usps"]  # that nothing here was tuned on
SIZES = (300,) if TINY else (10_000, 100_000)


def runs(data, seeds, job):
    """For each set, one result a seed."""
    sets = {pile: f"piles/{pile}" for pile in PICTURES + OTHERS} | {one: one for one in UNSEEN}
    limits = dict.fromkeys(PICTURES, 600) | {"usps": 2000}
    wanted = {
        f"{job.__name__}-{name}-{seed}": (job, path, limits.get(name), seed)
        for seed in seeds
        for name, path in sets.items()
    }
    found = lanes.run(data, wanted)
    return {name: [found[f"{job.__name__}-{name}-{seed}"] for seed in seeds] for name in sets}


def table(results, columns):
    """`columns` maps a heading to a result's key, and to what sums up its values."""

    def row(title, names):
        every = [run for name in names for run in results[name]]
        return [title, *(float(of([run[key] for run in every])) for key, of in columns.values())]

    rows = []
    for names in (PICTURES, OTHERS):
        rows += [*(row(name, [name]) for name in names), row(f"These {len(names)}", names)]
    rows += [row("All 15", PICTURES + OTHERS), *(row(name, [name]) for name in UNSEEN)]
    print_table(["Pile", *columns], rows)


def main():
    options = arguments(__doc__, ["answers", "newcomers", "speed"], seeds=[0, 1, 2])
    data, seeds, mean = options.data, options.seeds, np.mean
    if "answers" in options.only:
        results = runs(data, seeds, correction_jobs.answers)
        columns = {"First guess": "first", "60 answers": "60", "120 answers": "120"}
        columns |= {"Peer, 60": "peer_60", "Peer, 120": "peer_120"}
        columns |= {"Calibration error": "miscalibration", "Interval holds": "covered"}
        table(results, {heading: (key, mean) for heading, key in columns.items()})
        columns = {"Gain from 20 corrections": ("gain", mean), "Least gain": ("gain", min)}
        columns |= {"Cost of 6 wrong": ("cost", mean), "Of them among 12": ("caught", mean)}
        table(results, columns)
    if "newcomers" in options.only:
        columns = {"Offered as a group": "grouped", "Asked about": "asked", "label warns": "warns"}
        columns |= {"label warns without it": "false_alarm"}
        results = runs(data, seeds, correction_jobs.newcomers)
        table(results, {heading: (key, mean) for heading, key in columns.items()})
    if "speed" in options.only:
        rows = [[size, *correction_jobs.speed(data, size)] for size in SIZES]
        print_table(["Images", "Opening", "answer + next", "Slowest", "labels", "Peak MB"], rows)


if __name__ == "__main__":
    main()
