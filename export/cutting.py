"""A coarser or finer model, from the tree alone."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import torch

from ..core.answers.answers_file import AnswersFile
from ..core.answers.last_pile import copy_paths
from ..core.errors import InputError, ModelError
from ..core.model.fusion import views_in
from ..core.model.manifest import Manifest
from ..core.model.model_folder import (
    StrPath,
    changing,
    check_destination,
    read_manifest,
    write_model,
)
from ..core.model.tree import Numbers, Tree, read_tree
from ..train.networks.cut_head import CutHead
from ..train.networks.head import Head
from .checking import check_head
from .head_swap import with_heads
from .weights import load_heads


def cut_model(model: StrPath, k: int, folder: StrPath, *, replace: bool = False) -> Manifest:
    """Write the model with k clusters to another folder. It needs no data."""
    manifest = read_manifest(model)
    if Path(folder).resolve().is_relative_to(Path(model).resolve()):
        raise InputError(f"A cut goes into a folder of its own. Give one outside {model}.")
    check_destination(folder, replace)
    if (answers := AnswersFile(folder).path).exists():
        raise ModelError(f"{answers} has another model's answers. Choose another folder.")
    if not (tree := read_tree(model, manifest)):
        raise ModelError(
            f"{model} has no tree to cut. Train it again, with --method auto or cmhhc, "
            "or with the -k that you want."
        )
    if not isinstance(k, int | np.integer) or not 2 <= k <= len(tree):
        raise InputError(
            f"The tree has {len(tree):,} leaves, so k cannot be {k!r}. Give a number from 2 up to "
            "that, or train again with a larger -k."
        )
    heads, parts = _cut_heads(load_heads(model, manifest), tree, int(k))
    cut, files = with_heads(model, manifest, heads, _with_clusters(tree, parts))
    settings = {name: one for name, one in manifest.settings.items() if name != "answers"}
    changes = {
        "n_clusters": int(k),
        "names": [_name_of(tree.cluster[parts == part], manifest.names) for part in range(k)],
        "cluster_sizes": np.bincount(parts, tree.sizes).astype(int).tolist(),
        "settings": settings | {"n_clusters": int(k)},
    }
    cut = cut.model_copy(update=changes)
    with changing(folder):
        write_model(folder, cut, files, replace)
        copy_paths(model, folder)
    return cut


def _cut_heads(heads: list[Head], tree: Tree, k: int) -> tuple[list[Head], Numbers]:
    """And each leaf's new cluster. A cut of a cut starts again from the heads that were trained."""
    tables = views_in(tree.centres, tree.view_sizes.tolist())
    origins, is_whole = tree.cluster, True
    if isinstance(first := heads[0], CutHead):
        heads, origins = [head.get_submodule("uncut") for head in heads], first.leaf_origin.numpy()  # type: ignore[misc]
        if is_whole := np.array_equal(first.leaves, tables[0]):
            tree = _with_clusters(tree, origins)
        else:  # a review has changed the leaves, and was then undone
            origins = origins[torch.cdist(torch.from_numpy(tables[0]), first.leaves).argmin(1)]
    parts = tree.cut(k)
    if is_whole and k == tree.k:
        return heads, parts
    cut: list[Head] = []
    for uncut, leaves, temperature in zip(heads, tables, tree.temperatures, strict=True):
        cut.append(head := CutHead(uncut, len(tree), k, float(temperature)))
        for name, values in ("leaves", leaves), ("leaf_origin", origins), ("leaf_cluster", parts):
            head.get_buffer(name).copy_(torch.from_numpy(values))
        head.centroid_cluster.copy_(head(head.centroids).cluster)
        check_head(head, leaves)
    return cut, parts


def _with_clusters(tree: Tree, clusters: Numbers) -> Tree:
    return replace(tree, cluster=clusters)


def _name_of(old_clusters: Numbers, names: list[str]) -> str:
    """One that all of them have."""
    own = {names[one] for one in old_clusters}
    return own.pop() if len(own) == 1 else ""
