"""The review's page in a real browser: how few actions sort a pile, and how quick it is."""

import lanes
import numpy as np
import review_speed
from browser import new_page
from common import TINY, arguments, print_table
from piles import PICTURES
from review_person import sorting

UNSEEN = ["flowers", "neu_defects", "usps"]  # that the learner was not tuned on
LIMIT = 60 if TINY else 600


def person(data, seeds):
    sets = {pile: f"piles/{pile}" for pile in PICTURES} | {one: one for one in UNSEEN}
    jobs = {
        f"sorting-{name}-{seed}": (sorting, path, LIMIT, seed)
        for seed in seeds
        for name, path in sets.items()
    }
    found = lanes.run(data, jobs)

    def row(title, names):
        runs = [found[f"sorting-{name}-{seed}"] for name in names for seed in seeds]
        mean = {key: np.mean([run[key] for run in runs]) for key in runs[0]}
        paces = (f"{mean['images'] / mean[key]:.1f}" for key in ("goal", "all"))
        least = min(run["reached"] for run in runs)
        return [title, round(mean["images"]), mean["named"], round(mean["goal"]), least, *paces]

    rows = [*(row(name, [name]) for name in PICTURES), row("These 10", PICTURES)]
    header = ["Pile", "Images", "Right once named", "Actions to 99%", "Least reached"]
    header += ["Images an action", "The same, checking all"]
    print_table(header, rows + [row(name, [name]) for name in UNSEEN])


def speed(data):
    for title, model, pile in review_speed.models(data):
        with new_page() as page:
            with review_speed.reviewing(page, model, pile) as cold:
                times = review_speed.actions(page)
                address = page.url.partition("#")[0]
                page.goto("about:blank")
                memory = review_speed.scrolling(address) if pile.is_dir() else []
            warm = review_speed.starts(page, model, pile)
        starts = [f"{one:.2f}" for one in (cold, np.median(warm), max(warm))]
        print_table(["Seconds", "Cold start", "Warm start", "Slowest"], [[title, *starts]])
        rows = [[name, round(np.median(one)), round(max(one))] for name, one in times.items()]
        print_table([title, "Median ms", "Slowest"], rows)
        if memory:
            print_table(["Images seen", "Heap MB", "Nodes", "Process MB"], memory)


def main():
    options = arguments(__doc__, ["person", "speed"], seeds=[0, 1, 2])
    if "person" in options.only:
        person(options.data, options.seeds)
    if "speed" in options.only:
        speed(options.data)


if __name__ == "__main__":
    main()
