"""How soon the page shows things on a large pile, and what memory it takes."""

import shutil
import subprocess
import tempfile
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from browser import bare_page
from common import DCSPC, TINY, WORK, as_pngs, brief_options, dcspc, load
from correction_jobs import long_vectors

PLACE = WORK / "review"
SIZE, STARTS, ROUNDS = (150, 1, 1) if TINY else (70_000, 5, 10)
ALL_DRAWN = """() => {
    const inView = [...document.images].filter(i => i.getBoundingClientRect().top < innerHeight);
    return inView.length && inView.every(one => one.naturalWidth);
}"""
# A screen at a time, each until its pictures are there. Gives how many have been seen.
SCROLL = """async share => {
    const grid = document.querySelector('.grid'), frame = () => new Promise(requestAnimationFrame);
    while (grid.scrollTop + 1 < share * (grid.scrollHeight - grid.clientHeight)) {
        grid.scrollTop += grid.clientHeight;
        await frame();
        do await frame(); while (![...document.images].every(one => one.naturalWidth));
    }
    return 1 + Math.max(...[...document.querySelectorAll('.tile')].map(one => one.dataset.row));
}"""
# From the key or click to the frame in which both the counts and the grid have changed.
STOPWATCH = """parts => {
    const look = () => parts.map(part => [...document.querySelectorAll(part)].map(
        one => one.id + one.textContent + one.ariaSelected + one.className).join());
    const before = look();
    let start;
    for (const type of ['keydown', 'click'])
        addEventListener(type, event => start = event.timeStamp, {capture: true, once: true});
    window.shown = new Promise((resolve, reject) => {
        setTimeout(reject, 120_000, 'Nothing has changed.');
        const frame = () => look().every((now, at) => now !== before[at])
            ? setTimeout(() => resolve(performance.now() - start))
            : requestAnimationFrame(frame);
        frame();
    });
}"""


def models(data):
    """MNIST as files, and as vectors of the length of DINOv2's embeddings."""
    PLACE.mkdir(exist_ok=True)
    files = as_pngs(load(data, "mnist")[0][:SIZE], PLACE / "files")
    if not (vectors := PLACE / "vectors.npy").exists():
        np.save(vectors, long_vectors(data, SIZE)[0])
    piles = {"PNG files": (files, "auto"), "Vectors": (vectors, "kmeans")}
    for title, (pile, method) in list(piles.items())[: 1 if TINY else None]:
        if not (model := PLACE / f"{pile.stem}-model").exists():
            settings = ["-k", 10, "--method", method, "--max-images", 5000, *brief_options()]
            dcspc("train", pile, "-o", model, *settings)
        with tempfile.TemporaryDirectory(dir=PLACE) as scratch:
            yield title, shutil.copytree(model, Path(scratch, "model")), pile


@contextmanager
def reviewing(page, model, pile):
    """Gives the seconds from the command's start to the first screen, with its pictures."""
    started = time.perf_counter()
    command = [*DCSPC, "review", model, pile, "--no-browser"]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
        try:
            page.goto(next(line for line in server.stderr if "http://" in line).split()[-1])
            page.wait_for_function(ALL_DRAWN)
            yield time.perf_counter() - started
        finally:
            page.goto("about:blank")
            server.terminate()


def starts(page, model, pile):
    times = []
    for _ in range(STARTS):
        with reviewing(page, model, pile) as seconds:
            times.append(seconds)
    return times


def actions(page):
    """Milliseconds by action. Each round checks a cluster, so the last have the most answers."""
    times, keys = defaultdict(list), page.keyboard

    def timed(title, key, *parts):
        page.evaluate(STOPWATCH, parts or [".progress", ".tile"])
        keys.press(key)
        times[title].append(page.evaluate("window.shown"))
        page.wait_for_timeout(0 if TINY else 300)

    def select(count):
        page.wait_for_selector(".tile")
        for key in ("Home", *["Shift+ArrowRight"] * (count - 1)):
            keys.press(key)

    page.locator(".card a").first.click()
    for turn in range(ROUNDS):
        page.wait_for_selector(".tile")
        keys.press("n")
        keys.insert_text(f"kind {turn}")
        timed("Name", "Enter", ".name-field")
        select(1)
        timed("Set one aside", "s")
        select(3)
        keys.press("m")
        keys.insert_text("other")
        timed("Move three", "Enter")
        timed("Undo", "z")
        timed("Redo", "Shift+Z")
        select(3 if TINY else 80)
        timed("Accept 80", "a")
        page.wait_for_timeout(0 if TINY else 1000)  # so that the learner is at work for the next
        timed("Select all", "Control+a", ".tile")
        timed("Accept a whole cluster", "a")
        timed("Undo that", "z")
        timed("Redo that", "Shift+Z")
        timed("Open a cluster", "]")
    keys.press("[")
    keys.press("g")
    keys.press("ArrowDown")
    timed("Merge", "Enter", ".progress")
    keys.press("x")
    timed("Split", "Enter", "h1")
    timed("Save", "Control+s", ".saved")
    return times


def scrolling(address):
    """The memory after each fifth of a grid of the whole pile."""
    with bare_page(f"{address}#search=.png") as page:
        while not page.evaluate("!!document.querySelector('.tile')"):
            time.sleep(0.05)
        found = []
        for fifth in range(1, 2 if TINY else 6):
            found.append([page.evaluate(f"({SCROLL})({fifth / 5})"), *page.memory()])
        return found
