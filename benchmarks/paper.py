"""The paper's Tables 3 to 6 and Figures 3 and 4, with ours beside them. Resumable."""

import family
import lanes
import numpy as np
import torch
from common import arguments, has_set, print_table
from paper_cells import ALL_SEEDS, SWEEPS, SWEPT_SETS, Cell, ablation_row, print_paper_tables
from published import ABLATION, SETS, TABLE_3, TABLE_4

PARTS = ("methods", "ablation", "clustpy", "guided", "sweeps")
FLAGS = {"all": "also what is left to a GPU", "shuffle": "shuffle the rows anew for each seed"}
BESIDE_CLUSTPY = ("dec", "idec", "dcn", "dkm")
# Without a GPU, these get a quarter of the schedule, and the larger sets are left out.
QUARTERED = {
    ("aspc-augment", "usps"),
    ("dcspc", "mnist_test"),
    ("dcspc", "chars74k_digits"),
    ("dcspc-augment", "chars74k_digits"),
}


def cells_to_run(parts, everything):
    cells = []
    if "methods" in parts:
        cells += [Cell(row, one) for row, sets in (TABLE_3 | TABLE_4).items() for one in sets]
    if not everything:
        cells = [one for one in cells if one.set_name in ("usps", "coil20") or one[:2] in QUARTERED]
    if "ablation" in parts:
        sets = SETS if everything else ["usps"]
        cells += [Cell(ablation_row(switches), one) for switches in ABLATION for one in sets]
    if "sweeps" in parts and everything:
        cells += [
            Cell(row, one)
            for name, rows in SWEEPS.items()
            for row in rows.values()
            for one in SWEPT_SETS[name]
        ]
    return list(dict.fromkeys(cells))


def run_cells(data, cells, seeds, everything):
    """First one job for each autoencoder, so that the others find it pretrained."""
    for is_first in (True, False):
        jobs = {}
        for cell in cells:
            pretrains = cell.row in ("sae", "cae", "aspc-augment", "dcspc-augment")
            if has_set(data, cell.set_name) and pretrains == is_first:
                quarter = not everything and cell[:2] in QUARTERED
                jobs |= {cell.name(seed, quarter): cell.job(seed, quarter) for seed in seeds}
        lanes.run(data, jobs)


def clustpy_table(data, seeds):
    jobs = {
        f"clustpy-{method}-{seed}": (family.beside_clustpy, seed, method)
        for method in BESIDE_CLUSTPY
        for seed in seeds
    }
    results, rows = lanes.run(data, jobs), []
    for method in BESIDE_CLUSTPY:
        runs = [results[f"clustpy-{method}-{seed}"] for seed in seeds]
        acc, nmi, seconds = (
            [np.mean([run[side][one] for run in runs]) for side in (0, 1)]
            for one in ("acc", "nmi", "seconds")
        )
        scores = [f"{acc[side]:.3f} / {nmi[side]:.3f}" for side in (0, 1)]
        rows.append([method, len(seeds), *scores, *map(round, seconds), seconds[0] / seconds[1]])
    print_table(["USPS", "Seeds", "Ours", "ClustPy", "Our seconds", "Theirs", "Ratio"], rows)


def guided_table(data, seeds):
    results = lanes.run(data, {f"guided-{seed}": (family.guided, seed) for seed in seeds})
    rows = [[seed, *results[f"guided-{seed}"].values()] for seed in seeds]
    print_table(["Seed", "ACC unguided", "With 10 examples a class", "Given the right name"], rows)


def main():
    everything = torch.cuda.is_available()
    options = arguments(__doc__, PARTS, seeds=ALL_SEEDS if everything else [0], flags=FLAGS)
    everything |= options.all
    cells = [
        one._replace(shuffle=options.shuffle) for one in cells_to_run(options.only, everything)
    ]
    run_cells(options.data, cells, options.seeds, everything)
    print_paper_tables(options.shuffle)
    if "guided" in options.only:
        guided_table(options.data, options.seeds)
    if "clustpy" in options.only:
        clustpy_table(options.data, options.seeds)


if __name__ == "__main__":
    main()
