"""The tree on the page, with a few samples of each branch."""

import os

import numpy as np

from ..core.model.labels import UNREADABLE, Labels
from ..core.model.manifest import Manifest
from ..core.model.model_folder import MANIFEST, StrPath, read_manifest
from ..core.model.outline import Outline, outline_of
from ..core.model.tree import read_tree

ON_A_BRANCH, ON_ALL_BRANCHES = 10, 400


def outline_for(labels: Labels, manifest: Manifest, model: StrPath | None) -> Outline | None:
    """It needs the folder of the very model that gave the labels, and a server sends no tree."""
    if not (model and manifest.tree and os.path.exists(os.path.join(model, MANIFEST))):
        return None
    if read_manifest(model).checksums != manifest.checksums:
        return None
    tree = read_tree(model, manifest)
    assert tree
    assert labels.embedding is not None
    leaves = tree.leaves_of(labels.embedding, labels.cluster)
    leaves[labels.cluster == UNREADABLE] = -1
    return outline_of(tree, leaves, labels.outlier_score)


def select_for_branches(outline: Outline, shown: set[int]) -> list[list[int]]:
    """Of the more typical half, and first those that the page has a picture of anyway."""
    count, strips = max(1, min(ON_A_BRANCH, ON_ALL_BRANCHES // len(outline.branches))), []
    for _, rows in outline.branches:
        typical = rows[: max(count, len(rows) // 2)]
        is_new = ~np.isin(typical, list(shown))
        strips.append(typical[np.argsort(is_new, kind="stable")][:count].tolist())
    return strips
