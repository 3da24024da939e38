"""The paper's Tables 3 to 6 and Figures 3 and 4, with ours beside them. Resumable."""

import json
from typing import NamedTuple

import family
import lanes
import numpy as np
import torch
from common import arguments, has_set, print_table
from published import ABLATION, SETS, TABLE_3, TABLE_4

from dcspc.train import ASPC

PARTS = ("methods", "ablation", "clustpy", "guided", "sweeps")
SWEPT_SETS = {"gamma": ("mnist", "mnist_test", "usps", "chars74k_digits"), "k": ("mnist",)}
GAMMAS, CLUSTER_COUNTS = (0, 0.1, 0.3, 0.5, 0.7, 0.9), range(6, 15)
BESIDE_CLUSTPY = ("dec", "idec", "dcn", "dkm")
ALL_SEEDS = range(5)
# Without a GPU, these get a quarter of the schedule, and the larger sets are left out.
QUARTERED = {
    ("dcspc", "mnist_test"),
    ("dcspc", "chars74k_digits"),
    ("dcspc-augment", "chars74k_digits"),
}


class Cell(NamedTuple):
    row: str
    set_name: str

    def name(self, seed, quarter):
        return f"paper-{self.row}-{self.set_name}{'-quarter' * quarter}-{seed}"

    def job(self, seed, quarter):
        if self.row in ("gmm", "spectral"):
            return family.baseline, self.set_name, seed, self.row
        method, _, variant = self.row.partition("-")
        return family.method, self.set_name, seed, method, _settings(variant), quarter

    def results(self):
        """Of every seed that has been run, at the whole schedule if any has; and which it was."""
        for quarter in (False, True):
            paths = (lanes.RESULTS / f"{self.name(seed, quarter)}.json" for seed in ALL_SEEDS)
            if runs := [json.loads(path.read_text()) for path in paths if path.exists()]:
                return runs, quarter
        return [], False


def _settings(variant):
    if variant in ("", "augment"):
        return {"augment": True} if variant else {}
    if variant in ABLATION:
        switches = zip(("convolution", "keep_decoder", "self_paced"), variant, strict=True)
        dense = {"pretrain_epochs": ASPC().pretrain_epochs} if variant[0] == "0" else {}
        return {name: digit == "1" for name, digit in switches} | dense
    name, value = variant.split("=")
    return {name: json.loads(value)}


def _ablation_row(switches):
    return {"001": "aspc", "111": "dcspc"}.get(switches, f"dcspc-{switches}")


def _sweep_rows(name, values, usual):
    return {value: "dcspc" if value == usual else f"dcspc-{name}={value}" for value in values}


SWEEPS = {
    "gamma": _sweep_rows("gamma", GAMMAS, 0.5),
    "k": _sweep_rows("n_clusters", CLUSTER_COUNTS, 10),
}


def cells_to_run(parts, everything):
    cells = []
    if "methods" in parts:
        cells += [Cell(row, one) for row, sets in (TABLE_3 | TABLE_4).items() for one in sets]
    if not everything:
        cells = [one for one in cells if one.set_name in ("usps", "coil20") or one in QUARTERED]
    if "ablation" in parts:
        sets = SETS if everything else ["usps"]
        cells += [Cell(_ablation_row(switches), one) for switches in ABLATION for one in sets]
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
                quarter = not everything and cell in QUARTERED
                jobs |= {cell.name(seed, quarter): cell.job(seed, quarter) for seed in seeds}
        lanes.run(data, jobs)


def shown(cell, paper=(), scores=("acc", "nmi")):
    runs, quarter = cell.results()
    ours = "not run"
    if runs:
        ours = " / ".join(f"{np.mean([run[one] for run in runs]):.3f}" for one in scores)
        ours += f" ({len(runs)}{', quarter' * quarter})"
        if cell.row.startswith("ddc"):
            ours += f", k = {' '.join(str(run['k']) for run in runs)}"
    return ours + (f" vs {' / '.join(f'{one:.3f}' for one in paper)}" if paper else "")


def print_paper_tables():
    print("\nEach cell is our mean (seeds behind it) vs the paper's.")
    for title, table in (("Table 3: ACC / NMI", TABLE_3), ("Table 4: ACC / NMI", TABLE_4)):
        rows = [
            [row, *(shown(Cell(row, one), paper) for one, paper in sets.items())]
            for row, sets in table.items()
        ]
        print_table([title, *next(iter(table.values()))], rows)
    for number, sets in ((5, SETS[:4]), (6, SETS[4:])):
        rows = [
            [
                *("yes" if digit == "1" else "no" for digit in switches),
                *(
                    shown(Cell(_ablation_row(switches), one), paper[one], ("acc", "nmi", "ari"))
                    for one in sets
                ),
            ]
            for switches, paper in ABLATION.items()
        ]
        print_table(
            [f"Table {number}, ACC / NMI / ARI: convolution", "decoder", "self-paced", *sets], rows
        )
    for number, (name, sweep) in enumerate(SWEEPS.items(), 3):
        rows = [
            [str(value), *(shown(Cell(row, one)) for one in SWEPT_SETS[name])]
            for value, row in sweep.items()
        ]
        print_table([f"Figure {number}, ACC / NMI: {name}", *SWEPT_SETS[name]], rows)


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
    options = arguments(__doc__, PARTS, seeds=ALL_SEEDS if everything else [0], can_run_all=True)
    everything |= options.all
    run_cells(options.data, cells_to_run(options.only, everything), options.seeds, everything)
    print_paper_tables()
    if "guided" in options.only:
        guided_table(options.data, options.seeds)
    if "clustpy" in options.only:
        clustpy_table(options.data, options.seeds)


if __name__ == "__main__":
    main()
