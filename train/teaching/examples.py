"""The groups that a fit is started from, where the user has given examples."""

import numpy as np

from ..clustering.centroids import renumbered
from ..clustering.graph import Codes, Graph, Partition
from .learner import Lesson
from .space import Guess, Rows, Space

REACH, STEPS, WEIGHT = 0.97, 30, 6.0


def groups_by_examples(codes: Codes, found: Partition, rows: Rows, wanted: Partition) -> Partition:
    """The groups again, so that the samples at `rows` are in the `wanted` ones. None is emptied."""
    count = int(found.max()) + 1
    guess = Guess(Space(codes), found, [""] * count)
    lesson = Lesson(guess, np.arange(count), rows, wanted, np.ones(len(rows), bool))
    seeds = np.zeros((len(codes), count), np.float32)
    seeds[rows, wanted] = 1
    for group in np.setdiff1d(np.arange(count), wanted):
        seeds[guess.members[group], group] = len(rows) / len(codes)
    groups = (lesson.logits + WEIGHT * _spread(guess.space.graph, seeds)).argmax(1)
    groups[rows] = wanted
    for group in np.setdiff1d(np.arange(count), groups):
        for row in np.r_[guess.most_typical_first[group], np.argsort(-lesson.logits[:, group])]:
            if row not in rows and np.sum(groups == groups[row]) > 1:
                groups[row] = group
                break
    return renumbered(groups)


def _spread(graph: Graph, seeds: Codes) -> Codes:
    """Each group's share of what reaches a sample. Nobody will be asked about far corners."""
    reached = seeds
    for _ in range(STEPS):
        reached = REACH * graph.averaged(reached) + seeds
    return reached / (reached.sum(1, keepdims=True) + 1e-6)
