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
    options = arguments(__doc__, ROWS)
    wanted = {f"{row}-{seed}": job(row, seed) for row in options.only for seed in ROWS[row][1]}
    results, table = lanes.run(options.data, wanted), []
    for row in options.only:
        found = np.array(
            [[results[f"{row}-{seed}"][one] for one in ("acc", "nmi")] for seed in ROWS[row][1]]
        )
        table.append(
            [row, *found.mean(0), " ".join(f"{one:.3f}" for one in found[:, 0]), ROWS[row][2]]
        )
    print_table(["Run", "ACC", "NMI", "ACC of each seed", "Paper"], table)


if __name__ == "__main__":
    main()
