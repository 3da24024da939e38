"""--method dcspc on USPS, beside the paper's figures."""

import jobs
import lanes
import numpy as np
from common import arguments, print_table

ROWS = {  # options, seeds, the paper's ACC and NMI
    "dcspc-augment": (["--augment"], (0, 1, 2), "0.976 / 0.938"),
    "dcspc": ([], (0, 1, 2), "0.791 / 0.826"),
    "dcspc-pretraining-only": (["--epochs", 0], (0,), "0.742 / 0.733"),
    "dcspc-no-early-stop": (["--set", "tolerance=0"], (0,), ""),
}


def job(row, seed):
    return jobs.command, "usps", seed, "--method", "dcspc", *ROWS[row][0]


def main():
    options = arguments(__doc__, ROWS, seeds=(0, 1, 2))
    seeds = {row: [one for one in ROWS[row][1] if one in options.seeds] for row in options.only}
    results = lanes.run(
        options.data, {f"{row}-{seed}": job(row, seed) for row in seeds for seed in seeds[row]}
    )
    table = []
    for row in seeds:
        runs = [results[f"{row}-{seed}"] for seed in seeds[row]]
        means = [np.mean([run[one] for run in runs]) for one in ("acc", "nmi")]
        table.append([row, *means, " ".join(f"{run['acc']:.3f}" for run in runs), ROWS[row][2]])
    print_table(["Run", "ACC", "NMI", "ACC of each seed", "Paper"], table)


if __name__ == "__main__":
    main()
