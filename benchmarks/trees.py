"""How pure the trees of `auto` and `cmhhc` are, and how good a cut is. Resumable."""

from itertools import product

import graph_jobs
import numpy as np
from common import arguments, print_table
from graphs import by_seed, mean

SETS = ("mnist_usps", "bdgp", "coil20", "uci_handwritten")
PILES = ("eurosat", "blood-cells", "plankton", "dtd", "cifar10", "yaleb", "shapes")


def main():
    options = arguments(__doc__, ("purity", "cuts"), seeds=[0, 1, 2])
    if "purity" in options.only:
        cells = list(product(("auto", "cmhhc"), SETS))
        rows = []
        for cell, runs in by_seed(options.data, graph_jobs.tree, cells, options.seeds).items():
            rows.append([*cell, mean(runs, "purity"), min(one["purity"] for one in runs)])
            rows[-1] += [mean(runs, "ward"), mean(runs, "acc")]
        print_table(["Method", "Set", "Purity", "Worst seed", "Ward's", "ACC"], rows)
    if "cuts" in options.only:
        found = by_seed(options.data, graph_jobs.cuts, [*zip(PILES)], options.seeds[:1])
        rows = [[pile, *np.mean(runs, 0)] for (pile,), runs in found.items()]
        rows.append(["Mean", *np.mean([row[1:] for row in rows], 0)])
        print_table(["Pile", "Cut from k / 2", "Trained with k", "Cut from 2k"], rows)


if __name__ == "__main__":
    main()
