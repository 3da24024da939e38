"""The default method on every set, beside its peers, with its ablation."""

import jobs
import lanes
import numpy as np
from common import arguments, print_table

SMALL = ["usps", "mnist_test", "chars74k_digits", "coil20", "fashion_mnist_test"]
PHOTOS = ["flowers", "neu_defects"]
SEEDS = dict.fromkeys(SMALL + PHOTOS, (0, 1, 2)) | {"mnist": (0,)}
ABLATED = ["usps", "coil20", "fashion_mnist_test"]
STAGES = list(jobs.ABLATIONS)
CLASS_ORDERS = ["0123456789", "9876543210", "3816402957", "7250918463"]


def main_jobs():
    wanted = {"ddc-usps": (jobs.peer, "usps", "ddc")}
    # The slowest by far, so it starts early.
    wanted["dcspc-augment-usps"] = (jobs.command, "usps", 0, "--method", "dcspc", "--augment")
    for seed in range(3):
        wanted |= {
            f"auto-{name}-{seed}": (jobs.command, name, seed)
            for name in SEEDS
            if seed in SEEDS[name]
        }
    wanted["auto-mnist-7000"] = (jobs.command, "mnist", 0, "--max-images", 7000)
    wanted |= {f"k-means-{name}": (jobs.peer, name, "k-means") for name in SMALL}
    return wanted | {f"umap-{name}": (jobs.peer, name, "umap") for name in SMALL}


def main_tables(results):
    rows = []
    for name, seeds in SEEDS.items():
        runs = [results[f"auto-{name}-{seed}"] for seed in seeds]
        means = [np.mean([run[one] for run in runs]) for one in ("acc", "nmi", "surer_half")]
        peers = [
            results.get(f"{peer}-{name}", {}).get("acc", "") for peer in ("k-means", "umap", "ddc")
        ]
        spread = " ".join(f"{one:.2f}" for one in runs[0]["confidence"])
        rows.append([name, means[0], min(run["acc"] for run in runs), *means[1:], spread, *peers])
    own = ["ACC", "Worst seed", "NMI", "Surer half", "Confidence at 0, 1, 10, 50, 100%"]
    print_table(["Set", *own, "k-means", "UMAP + GMM", "ClustPy DDC"], rows)
    timed = [
        "dcspc-augment-usps",
        "ddc-usps",
        *(f"auto-{name}-0" for name in SEEDS),
        "auto-mnist-7000",
    ]
    rows = [
        [
            name,
            round(results[name]["seconds"] or 0) or "resumed",
            round(results[name]["megabytes"]) if name.startswith("auto-mnist-") else "",
        ]
        for name in timed
    ]
    print_table(["Run", "Seconds on one core", "Peak MB"], rows)


def further_jobs():
    return (
        {f"held-out-{name}": (jobs.held_out, name) for name in SMALL + PHOTOS}
        | {f"k-{name}": (jobs.unknown_k, name) for name in SMALL + PHOTOS}
        | {f"k-usps-{keep}": (jobs.unknown_k, "usps", keep) for keep in (3, 5, 7)}
        | {f"uneven-{order}": (jobs.uneven, order) for order in CLASS_ORDERS}
        | {f"neu-without-{odd}": (jobs.rare_and_unseen, odd) for odd in range(6)}
        | {"outliers-fashion-and-new-digits": (jobs.foreign_images,)}
    )


def main():
    options = arguments(__doc__, ["main", "further", "ablation"])
    # The other parts start from these runs' checkpoints.
    results = lanes.run(options.data, main_jobs())
    main_tables(results)
    if "further" in options.only:
        print_table(["Check", "Result"], lanes.run(options.data, further_jobs()).items())
    if "ablation" in options.only:
        wanted = {
            f"no-{stage}-{name}": (jobs.ablation, name, stage)
            for stage in STAGES
            for name in ABLATED
        }
        found = lanes.run(options.data, wanted)
        rows = [[stage, *(found[f"no-{stage}-{name}"] for name in ABLATED)] for stage in STAGES]
        print_table(["Without", *ABLATED], rows)


if __name__ == "__main__":
    main()
