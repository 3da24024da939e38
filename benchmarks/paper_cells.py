"""The cells of the paper's tables and figures: how each is run, and how they are printed."""

import json
from typing import NamedTuple

import family
import lanes
import numpy as np
from common import print_table
from published import ABLATION, SETS, TABLE_3, TABLE_4

SWEPT_SETS = {"gamma": ("mnist", "mnist_test", "usps", "chars74k_digits"), "k": ("mnist",)}
GAMMAS, CLUSTER_COUNTS = (0, 0.1, 0.3, 0.5, 0.7, 0.9), range(6, 15)
ALL_SEEDS = range(5)


class Cell(NamedTuple):
    row: str
    set_name: str
    shuffle: bool = False  # the rows, anew for each seed

    def name(self, seed, quarter):
        variant = "-quarter" * quarter + "-shuffled" * self.shuffle
        return f"paper-{self.row}-{self.set_name}{variant}-{seed}"

    def job(self, seed, quarter):
        if self.row in ("gmm", "spectral"):
            return family.baseline, self.set_name, seed, self.row, self.shuffle
        method, _, variant = self.row.partition("-")
        return family.method, self.set_name, seed, method, _settings(variant), quarter, self.shuffle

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
        return {name: digit == "1" for name, digit in switches}
    name, value = variant.split("=")
    return {name: json.loads(value)}


def ablation_row(switches):
    return {"001": "aspc", "111": "dcspc"}.get(switches, f"dcspc-{switches}")


def _sweep_rows(name, values, usual):
    return {value: "dcspc" if value == usual else f"dcspc-{name}={value}" for value in values}


SWEEPS = {
    "gamma": _sweep_rows("gamma", GAMMAS, 0.5),
    "k": _sweep_rows("n_clusters", CLUSTER_COUNTS, 10),
}


def shown(cell, paper=(), scores=("acc", "nmi")):
    runs, quarter = cell.results()
    ours = "not run"
    if runs:
        ours = " / ".join(f"{np.mean([run[one] for run in runs]):.3f}" for one in scores)
        ours += f" ({len(runs)}{', quarter' * quarter})"
        if cell.row.startswith("ddc"):
            ours += f", k = {' '.join(str(run['k']) for run in runs)}"
    return ours + (f" vs {' / '.join(f'{one:.3f}' for one in paper)}" if paper else "")


def print_paper_tables(shuffle):
    print("\nEach cell is our mean (seeds behind it) vs the paper's.")
    for title, table in (("Table 3: ACC / NMI", TABLE_3), ("Table 4: ACC / NMI", TABLE_4)):
        rows = [
            [row, *(shown(Cell(row, one, shuffle), paper) for one, paper in sets.items())]
            for row, sets in table.items()
        ]
        print_table([title, *next(iter(table.values()))], rows)
    for number, sets in ((5, SETS[:4]), (6, SETS[4:])):
        rows = [
            [
                *("yes" if digit == "1" else "no" for digit in switches),
                *(
                    shown(
                        Cell(ablation_row(switches), one, shuffle),
                        paper[one],
                        ("acc", "nmi", "ari"),
                    )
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
            [str(value), *(shown(Cell(row, one, shuffle)) for one in SWEPT_SETS[name])]
            for value, row in sweep.items()
        ]
        print_table([f"Figure {number}, ACC / NMI: {name}", *SWEPT_SETS[name]], rows)
