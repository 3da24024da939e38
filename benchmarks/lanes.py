"""Runs jobs side by side, each with one thread on a core of its own. Finished ones are kept."""

import inspect
import json
import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor

from common import TINY, WORK

RESULTS = WORK / "results"
LANES_ON_A_GPU = 8  # enough to keep an H100 busy, and each takes about 1 GB of it


def run(data, jobs):
    """`jobs` maps a name to (function, *arguments). Returns each name's result."""
    RESULTS.mkdir(exist_ok=True)
    if TINY and os.environ["BENCHMARK_TINY"] != "every":
        return _one_of_each(data, jobs)
    os.environ.update(dict.fromkeys(("OMP_NUM_THREADS", "NUMBA_NUM_THREADS"), "1"))
    context, cores = multiprocessing.get_context("spawn"), _cores()
    free = context.Queue()
    for core in cores:
        free.put(core)
    with ProcessPoolExecutor(len(cores), context, _take_core, (free,)) as pool:
        started = {name: pool.submit(_once, data, name, *job) for name, job in jobs.items()}
        return {name: future.result() for name, future in started.items()}


def _one_of_each(data, jobs):
    """Each function's first job runs, and its result stands for the others'."""
    firsts, results = {}, {}
    for name, (function, *arguments) in jobs.items():
        inspect.signature(function).bind(data, name, *arguments)
        results[name] = _once(data, firsts.setdefault(function, name), function, *arguments)
    return results


def _cores():
    import torch  # not at the top, where the workers that need none would load it

    return sorted(os.sched_getaffinity(0))[: LANES_ON_A_GPU if torch.cuda.is_available() else None]


def _take_core(free):
    os.sched_setaffinity(0, {free.get()})


def _once(data, name, function, *arguments):
    path = RESULTS / f"{name}.json"
    if not path.exists():
        path.write_text(json.dumps(function(data, name, *arguments)))
        print(name, path.read_text(), flush=True)
    return json.loads(path.read_text())
