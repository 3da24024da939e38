"""Tables 3 to 6 and Figures 3 and 4 of the DCSPC paper, with ours beside them.

It takes about a day on two cores, and is resumable. docs/benchmarks-paper.md has each part.
"""

import family
import lanes
import numpy as np
import paper_cells
import paper_tables
import torch
from common import arguments, has_set, new_estimator, print_table
from paper_cells import AUTHORS_START, CAUSES, DKM_RATES, SAE_SCHEDULES, SEEDS, STARTS, SWEEPS

FLAGS = {"all": "every set with five seeds, and the sweeps; the default with a GPU"}
BESIDE_CLUSTPY = ("dec", "idec", "dcn", "dkm")


def parts(everything):
    """Each one's cells, and what prints them."""

    def cells_in(*tables):
        return [one for table in tables for cells in table.values() for one in cells]

    return {
        "methods": (paper_cells.methods(everything), paper_tables.print_methods),
        "causes": (cells_in(CAUSES, SAE_SCHEDULES), paper_tables.print_causes),
        "start": (cells_in(STARTS, AUTHORS_START, DKM_RATES), paper_tables.print_starts),
        "ablation": (paper_cells.ablation(everything), paper_tables.print_ablation),
        "sweeps": (cells_in(*SWEEPS.values()) if everything else [], paper_tables.print_sweeps),
    }


def autoencoder_of(cell):
    """What decides a cell's pretraining."""
    if cell.method in family.BASELINES:
        return None
    settings = new_estimator(cell.method, 2).set_params(**cell.settings).recorded_settings()
    return cell.set_name, *map(settings.get, ("convolution", "augment", "pretrain_epochs"))


def run_cells(data, runs):
    """First one job for each autoencoder, so that the others find it pretrained."""
    runs = [(cell, seed) for cell, seed in runs if has_set(data, cell.set_name)]
    firsts = {}
    for cell, seed in runs:
        firsts.setdefault((autoencoder_of(cell), seed), (cell, seed))
    for wave in (firsts.values(), runs):
        lanes.run(data, {cell.name(seed): cell.job(seed) for cell, seed in wave})


def clustpy_table(data, seeds):
    jobs = {
        f"clustpy-{method}-{seed}": (family.beside_clustpy, seed, method)
        for method in BESIDE_CLUSTPY
        for seed in seeds
    }
    results, rows = lanes.run(data, jobs), []
    for method in BESIDE_CLUSTPY:
        sides = zip(*(results[f"clustpy-{method}-{seed}"] for seed in seeds), strict=True)
        scores, seconds = [], []
        for runs in sides:
            acc, nmi, times = ([run[one] for run in runs] for one in ("acc", "nmi", "seconds"))
            scores.append(f"{paper_tables.mean_and_spread(acc)} / {np.mean(nmi):.3f}")
            seconds.append(np.mean(times))
        rows.append([method, len(seeds), *scores, *map(round, seconds), seconds[0] / seconds[1]])
    print_table(["USPS", "Seeds", "Ours", "ClustPy", "Our seconds", "Theirs", "Ratio"], rows)


def guided_table(data, seeds):
    results = lanes.run(data, {f"guided-{seed}": (family.guided, seed) for seed in seeds})
    rows = [[seed, *results[f"guided-{seed}"].values()] for seed in seeds]
    print_table(["Seed", "ACC unguided", "With 10 examples a class", "Given the right name"], rows)


def main():
    options = arguments(__doc__, [*parts(True), "guided", "clustpy"], seeds=SEEDS, flags=FLAGS)
    offered = parts(options.all or torch.cuda.is_available())
    chosen = [part for name, part in offered.items() if name in options.only and part[0]]

    def seeds_below(count):
        return [seed for seed in options.seeds if seed < count]

    cells = [one for part, _ in chosen for one in part]
    run_cells(options.data, [(one, seed) for one in cells for seed in seeds_below(one.seed_count)])
    for _, print_part in chosen:
        print_part()
    if "guided" in options.only and (seeds := seeds_below(1)):
        guided_table(options.data, seeds)
    if "clustpy" in options.only and (seeds := seeds_below(3)):
        clustpy_table(options.data, seeds)


if __name__ == "__main__":
    main()
