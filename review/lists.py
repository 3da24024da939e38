"""Copies, look-alikes and answers that look mistaken."""

from typing import NamedTuple

import numpy as np
from scipy.special import softmax

from ..core.model.manifest import Manifest
from ..train.clustering.graph import Codes
from ..train.clustering.near_copies import first_near_copies
from ..train.teaching.course import Course
from .pile import Pile

SKETCH_SIZE = 64
LONGEST_IN_A_SMALL_PILE = 4  # of a group of near copies


class Mistake(NamedTuple):
    id: str
    answer: str
    likelier: str  # "" for an unnamed cluster
    chance: float  # of the answer, by what all the others teach


def mistakes(pile: Pile, course: Course) -> list[Mistake]:
    lesson = course.lesson
    names = dict(zip(course.classes.tolist(), course.names, strict=True))
    shares = softmax(lesson.held_out, axis=1)
    chances, best = shares[np.arange(len(shares)), lesson.classes], shares.argmax(1)
    return [
        Mistake(
            pile.ids_of([row])[0], names[lesson.classes[at]], names[best[at]], float(chances[at])
        )
        for at in np.argsort(chances, kind="stable")
        if (row := lesson.rows[at]) < len(pile) and best[at] != lesson.classes[at]
    ]


def copies(pile: Pile, firsts: list[int]) -> list[list[str]]:
    """The ids of the rows that share a first one, the largest group first."""
    groups: dict[int, list[str]] = {}
    for first, pictures in zip(firsts, pile.copies, strict=True):
        groups.setdefault(first, []).extend(one.id for one in pictures)
    return sorted((ids for ids in groups.values() if len(ids) > 1), key=len, reverse=True)


def near_firsts(pile: Pile, manifest: Manifest, codes: Codes) -> list[int]:
    """An encoder from scratch has learned to make a whole class alike, so its pixels speak."""
    view, *others = manifest.views
    if not others and view.preparation.kind == "image" and view.encoder["kind"] != "pretrained":
        random, parts = np.random.default_rng(0), []
        sketch = random.standard_normal((np.prod(view.preparation.shape), SKETCH_SIZE), np.float32)
        for chunk in pile.source.batches(4 * pile.intake.batch_size):
            pixels = pile.intake.prepare_all(chunk.items)[0].views[0]
            parts.append(pixels.reshape(len(pixels), -1) @ sketch)
        rows, places = np.unique(pile.row_of, return_index=True)
        codes = np.concatenate(parts)[places[rows >= 0]]
    firsts: list[int] = first_near_copies(codes, LONGEST_IN_A_SMALL_PILE).tolist()
    return firsts
