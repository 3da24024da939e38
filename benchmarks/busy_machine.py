"""A fit's time beside other work and beside release 0.3.0, and the memory that vectors take."""

import io
import shutil
import subprocess
import sys
from contextlib import redirect_stdout

import numpy as np
from common import (
    BRIEF,
    DCSPC,
    TINY,
    WORK,
    arguments,
    dcspc,
    measured,
    print_table,
    released_python,
    shuffled,
)
from sklearn.datasets import load_digits

ROUNDS, VECTORS = (1, 60) if TINY else (3, 20_000)
FIT = """
import time
import numpy as np
from dcspc.core.annotations.scores import score
from dcspc.train import METHODS
data, estimator = np.load({path!r}), METHODS[{method!r}](10, random_state={seed}, **{settings!r})
started = time.perf_counter()
estimator.fit(data["inputs"])
print(time.perf_counter() - started, score(data["classes"], estimator.labels_).acc)
"""
REVIEW = """
from dcspc.review import Review
review = Review({model!r}, {path!r})
review.answer({{one: f"class {{int(one) % 3}}" for one in review.next(20)}})
review.next(20), review.duplicates(near=True), review.mistakes(), review.map(), review.save()
"""
BUSY = "while True: pass"


def in_this_process(script):
    with redirect_stdout(printed := io.StringIO()):
        exec(script)
    return printed.getvalue()


def fits(script, count=1, python=(sys.executable,)):
    """The slowest one's seconds, and its accuracy, of so many at once."""
    if TINY:
        printed = [in_this_process(script)]
    else:
        command = [*python, "-c", script]
        running = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(count)]
        printed = [one.communicate()[0] for one in running]
    return max(tuple(map(float, one.split())) for one in printed)


def beside_a_busy_program(script):
    busy = subprocess.Popen([sys.executable, "-c", BUSY])
    try:
        return fits(script)
    finally:
        busy.kill()
        busy.wait()


def timings(name, inputs, classes, method, **settings):
    rounds, path = [], str(WORK / "busy.npz")
    settings |= {one: BRIEF[one] for one in ("pretrain_epochs", "epochs", "batch_size") if TINY}
    for seed in range(ROUNDS):
        order = np.random.default_rng(seed).permutation(len(classes))[: 60 if TINY else None]
        np.savez(path, inputs=inputs[order], classes=classes[order])
        script = FIT.format(path=path, method=method, seed=seed, settings=settings)
        old = fits(script, python=None if TINY else released_python("0.3.0"))
        alone = fits(script)
        others = (alone, alone) if TINY else (fits(script, 2), beside_a_busy_program(script))
        ratios = [alone[0] / old[0], *(one[0] / alone[0] for one in others)]
        rounds.append([alone[0], *ratios, alone[1], old[1]])
    return [name, *np.median(rounds, 0)[:4], *np.mean(rounds, 0)[4:]]


def peaks(vectors):
    np.save(path := str(WORK / "vectors.npy"), vectors)
    train = ["train", path, "-k", 10, "-o", model := str(WORK / "vectors-model"), "--replace"]
    review = REVIEW.format(model=model, path=path)
    if TINY:
        dcspc(*train, "--pretrain-epochs", 1, "--epochs", 1, "--set", "batch_size=16")
        return [in_this_process(review)] * 3
    for folder in WORK.glob("vectors-model*"):
        shutil.rmtree(folder) if folder.is_dir() else folder.unlink()
    imports = [sys.executable, "-c", "import dcspc.review.review"]
    commands = imports, [*DCSPC, *train], [sys.executable, "-c", review]
    return [round(measured(command)[1]) for command in commands]


def main():
    found, digits = arguments(__doc__, ("time", "memory")), load_digits()
    random = np.random.default_rng(0)
    kinds = random.integers(10, size=VECTORS)
    vectors = np.float32(
        2 * random.normal(size=(10, 32))[kinds] + random.normal(size=(VECTORS, 32))
    )
    if "time" in found.only:
        usps = shuffled(found.data, "usps", 0)
        rows = [
            timings(
                "The demo's digits",
                np.uint8(digits.images[:1497] * 15.9),
                digits.target[:1497],
                "auto",
            )
        ]
        if not TINY:
            rows.append(timings("USPS", *usps, "auto"))
            rows.append(
                timings("USPS, `dcspc`, 4 epochs", *usps, "dcspc", pretrain_epochs=3, epochs=1)
            )
            rows.append(timings("20,000 vectors", vectors, kinds, "auto"))
        heads = ["Alone, s", "Times 0.3.0", "A pair", "Beside a busy core", "ACC", "ACC of 0.3.0"]
        print_table(["Fit", *heads], rows)
    if "memory" in found.only:
        print_table(["Peak MB", "Imports alone", "train", "A review"], [["", *peaks(vectors)]])


if __name__ == "__main__":
    main()
