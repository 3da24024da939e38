"""Prints the runs on the paper's sets beside its figures."""

import numpy as np
from common import print_table
from paper_cells import (
    AUTHORS_START,
    CAUSES,
    DKM_RATES,
    SAE_SCHEDULES,
    STARTS,
    SWEEPS,
    SWITCHES,
    Cell,
    ablation_row,
)
from published import ABLATION, SETS, TABLE_3, TABLE_4

ALLOWED_GAP = 0.03


def mean_and_spread(values):
    spread = f" ± {np.std(values, ddof=1):.3f}" if len(values) > 1 else ""
    return f"{np.mean(values):.3f}{spread}"


def ours(cell, scores=("acc", "nmi")):
    """ACC has its standard deviation, and the count of seeds follows in brackets."""
    if not (runs := cell.results()):
        return "not run"
    others = (f"{np.mean([run[one] for run in runs]):.3f}" for one in scores[1:])
    shown = " / ".join([mean_and_spread([run["acc"] for run in runs]), *others])
    found = f", k = {' '.join(str(run['k']) for run in runs)}" if cell.method == "ddc" else ""
    return f"{shown} ({len(runs)}){found}"


def beside_the_paper(title, table, scores=("acc", "nmi")):
    """`table` has the paper's scores for each row and set. Sets with no run are left out."""
    sets = [one for one in SETS if any(Cell(row, one).results() for row in table)]
    rows = []
    for row, published in table.items():
        rows.append([row])
        for one in sets:
            theirs = " / ".join(f"{score:.3f}" for score in published.get(one, ()))
            rows[-1] += [ours(Cell(row, one), scores), theirs]
    print_table([title, *(name for one in sets for name in (one, "Paper"))], rows)


def print_methods():
    beside_the_paper("Table 3: ACC / NMI", TABLE_3)
    beside_the_paper("Table 4: ACC / NMI", TABLE_4)
    short = [
        f"{row} on {one}"
        for row, published in (TABLE_3 | TABLE_4).items()
        for one, paper in published.items()
        if paper and (runs := Cell(row, one).results())
        if np.mean([run["acc"] for run in runs]) < paper[0] - ALLOWED_GAP
    ]
    print(f"\nMore than {ALLOWED_GAP} below the paper's ACC: {', '.join(short) or 'none'}.")


def print_ablation():
    table = {ablation_row(switches): published for switches, published in ABLATION.items()}
    title = f"Tables 5 and 6, ACC / NMI / ARI: {', '.join(SWITCHES)}"
    beside_the_paper(title, table, ("acc", "nmi", "ari"))


def print_cells(header, table):
    print_table(header, [[name, *map(ours, cells)] for name, cells in table.items()])


def print_starts():
    print_cells(["ACC / NMI", "Our start", "The authors'"], STARTS)
    print_cells(["From the authors' start", "ACC / NMI"], AUTHORS_START)
    print_cells(["dkm, ACC / NMI", "Its start", "Our rate", "The authors'"], DKM_RATES)


def print_causes():
    print_cells(["dcspc, ACC / NMI", "usps"], CAUSES)
    print_cells(["ACC / NMI", "mnist_test"], SAE_SCHEDULES)


def print_sweeps():
    for title, table in SWEEPS.items():
        print_cells([title, *(one.set_name for one in next(iter(table.values())))], table)
