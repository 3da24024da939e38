"""`auto` and the published methods on graphs. Resumable."""

import shutil

import graph_jobs
import lanes
import numpy as np
from common import DCSPC, TINY, WORK, arguments, brief_options, measured, print_table
from pyarrow import parquet

from dcspc.core.annotations.scores import score
from dcspc.core.model.model_folder import run_folder

PUBLISHED = {
    ("samgc", "acm"): 0.940,
    ("samgc", "dblp"): "",
    ("samgc", "cora"): 0.735,
    ("dualgr", "acm"): 0.927,
    ("dualgr", "dblp"): 0.924,
    ("dualgr", "cora"): "",
    ("sdcn", "acm"): 0.905,
    ("sdcn", "usps"): 0.781,
    ("sgdmc", "bdgp"): "",
    ("sgdmc", "mnist_usps"): "",
}
TIMED = {"acm": 3, "dblp": 4, "cora": 7}
MADE_UP = (200,) if TINY else (100_000, 1_000_000)


def mean(runs, name):
    return float(np.mean([one[name] for one in runs]))


def by_seed(data, job, cells, seeds):
    def name(cell, seed):
        return f"graphs-{'-'.join(cell)}-{seed}"

    results = lanes.run(data, {name(one, s): (job, *one, s) for one in cells for s in seeds})
    return {cell: [results[name(cell, seed)] for seed in seeds] for cell in cells}


def auto_table(data, seeds):
    rows = []
    for (name,), runs in by_seed(data, graph_jobs.auto, [*zip(graph_jobs.GRAPHS)], seeds).items():
        alone = [one["alone"] for one in runs]
        rows.append([name, mean(runs, "acc"), min(one["acc"] for one in runs), mean(runs, "nmi")])
        rows[-1] += [mean(alone, "acc"), mean(alone, "nmi")]
        rows[-1] += [mean(runs, "trained"), mean(runs, "held_out")]
        rows[-1].append(", ".join(f"{one:.2f}" for one in runs[0]["weights"]))
    header = ["Graph", "ACC", "Worst seed", "NMI", "Features alone: ACC", "NMI"]
    print_table([*header, "Fitted on 80%: ACC", "On the rest", "Weights"], rows)


def methods_table(data, seeds):
    rows = []
    for cell, runs in by_seed(data, graph_jobs.published, PUBLISHED, seeds).items():
        rows.append([*cell, mean(runs, "own"), mean(runs, "acc"), min(one["acc"] for one in runs)])
        rows[-1] += [mean(runs, "nmi"), PUBLISHED[cell]]
    print_table(["Method", "Set", "Its own ACC", "ACC", "Worst seed", "NMI", "Published ACC"], rows)


def speed_table(data):
    """The whole command, with its export and report."""
    files = {name: (data / "graphs" / f"{name}.npz", k) for name, k in TIMED.items() if not TINY}
    for count in MADE_UP:
        np.savez(path := WORK / f"graph-{count}.npz", **graph_jobs.made_up(count))
        files[f"{count:,} nodes"] = path, 8
    rows, model = [], WORK / "graph-model"
    for name, (path, k) in files.items():
        for folder in (model, run_folder(model)):
            shutil.rmtree(folder, ignore_errors=True)
        training = measured([*DCSPC, "train", path, "-k", k, "-o", model, *brief_options()])[:2]
        table = run_folder(model) / "all.parquet"
        labelling = measured([*DCSPC, "label", model, path, "-o", table])[:2]
        clusters = parquet.read_table(table)["cluster"].to_numpy()
        rows.append([name, *map(round, training + labelling)])
        rows[-1].append(score(np.load(path)["labels"], clusters).acc)
    print_table(["Graph", "train, s", "Peak MB", "label, s", "Peak MB", "ACC"], rows)


def main():
    options = arguments(__doc__, ("auto", "methods", "speed"), seeds=[0, 1, 2])
    if "auto" in options.only:
        auto_table(options.data, options.seeds)
    if "methods" in options.only:
        methods_table(options.data, options.seeds)
    if "speed" in options.only:
        speed_table(options.data)


if __name__ == "__main__":
    main()
