"""The cells of the tables on the paper's sets: which there are, and how each is run."""

import json
from typing import NamedTuple

import family
import lanes
from published import ABLATION, TABLE_3, TABLE_4

SMALL_SETS = ("usps", "coil20")
SEEDS = range(5)
DENSE = ("sae", "dec", "idec", "dcn", "dkm", "aspc", "sdec")
CONVOLUTIONAL = ("cae", "convdec", "dcspc")
SWITCHES = ("convolution", "keep_decoder", "self_paced")


class Cell(NamedTuple):
    """A row is a method and its settings, as in `dcspc` or `dcspc-augment,gamma=0.1`."""

    row: str
    set_name: str
    seed_count: int = len(SEEDS)

    @property
    def method(self):
        return self.row.partition("-")[0]

    @property
    def settings(self):
        given = (one.partition("=") for one in self.row.partition("-")[2].split(",") if one)
        return {name: json.loads(value or "true") for name, _, value in given}

    def name(self, seed):
        return f"paper-{self.row}-{self.set_name}-{seed}"

    def job(self, seed):
        if self.method in family.BASELINES:
            return family.baseline, self.set_name, seed, self.method
        return family.method, self.set_name, seed, self.method, self.settings

    def results(self):
        """Of those of its seeds that have been run."""
        paths = (lanes.RESULTS / f"{self.name(seed)}.json" for seed in range(self.seed_count))
        return [json.loads(path.read_text()) for path in paths if path.exists()]


def dcspc_row(*settings):
    return f"dcspc-{','.join(settings)}" if settings else "dcspc"


def methods(everything):
    if everything:
        return [Cell(row, one) for row, sets in (TABLE_3 | TABLE_4).items() for one in sets]
    return [
        *(Cell(row, one) for row in TABLE_3 for one in SMALL_SETS),
        *(Cell(row, "usps", 3) for row in TABLE_4),
        *(Cell(row, "mnist_test", 1) for row in ("cae", "dcspc")),
    ]


def ablation_row(switches):
    """All eight have DCSPC's rate, and start from the authors' k-means."""
    off = [f"{name}=false" for name, digit in zip(SWITCHES, switches, strict=True) if digit == "0"]
    return dcspc_row(*off, "start_hops=0")


def ablation(everything):
    return [
        Cell(ablation_row(switches), one)
        for switches, sets in ABLATION.items()
        for one in (sets if everything else ["usps"])
    ]


def sweep(setting, values, usual, sets):
    rows = {one: dcspc_row() if one == usual else dcspc_row(f"{setting}={one}") for one in values}
    return {value: [Cell(row, one) for one in sets] for value, row in rows.items()}


# The tables below have a list of cells for each row.
SWEEPS = {
    "Figure 3: gamma": sweep(
        "gamma",
        (0, 0.1, 0.3, 0.5, 0.7, 0.9),
        0.5,
        ("mnist", "mnist_test", "usps", "chars74k_digits"),
    ),
    "Figure 4: k": sweep("n_clusters", range(6, 15), 10, ["mnist"]),
}
STARTS = {
    f"{one.row} on {one.set_name}": [one, one._replace(row=f"{one.row}-start_hops=0")]
    for one in (
        *(Cell("sae", name) for name in SMALL_SETS),
        *(Cell("sae", name, 3) for name in ("mnist_test", "fashion_mnist_test", "chars74k_digits")),
        *(Cell("cae", name) for name in SMALL_SETS),
    )
}
AUTHORS_START = {
    f"{method} on {name}": [Cell(f"{method}-start_hops=0", name)]
    for name, methods in {"usps": DENSE + CONVOLUTIONAL, "coil20": CONVOLUTIONAL}.items()
    for method in methods
}
DKM_RATES = {
    name: [Cell(row, name) for row in ("sae", "dkm", "dkm-learning_rate=0.001")]
    for name in SMALL_SETS
}
SAE_SCHEDULES = {row: [Cell(row, "mnist_test", 3)] for row in ("sae", "sae-pretrain_epochs=500")}
_UNSTOPPED = "learning_rate=0.0001", "tolerance=0"
CAUSES = {
    title: [Cell(dcspc_row(*settings, "start_hops=0"), "usps", 3)]
    for title, settings in {
        "No fine-tuning": ["epochs=0"],
        "Table 2 as printed": ["learning_rate=0.0001"],
        "Without the early stop": _UNSTOPPED,
        "No stop, summed errors": [*_UNSTOPPED, f"gamma={0.5 * 10 / 256:.4f}"],
        "No stop, no reconstruction": [*_UNSTOPPED, "keep_decoder=false"],
        "Our rate": [],
    }.items()
}
