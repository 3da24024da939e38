"""Another head in a model's files. The encoder's part of each graph stays just as it is."""

from safetensors.torch import load, save

from ..core.model.manifest import Manifest, checksum, id_of_model, oldest_format_for
from ..core.model.model_folder import StrPath, read_file
from ..core.model.tree import TREE, Tree
from ..train.networks.head import Head
from .graphs import with_other_head
from .weights import HEAD, centroids_bytes


def with_heads(
    folder: StrPath, manifest: Manifest, heads: list[Head], tree: Tree | None
) -> tuple[Manifest, dict[str, bytes]]:
    """The caller has the names and sizes still to change."""
    views, files = [], {}
    for view, head in zip(manifest.views, heads, strict=True):
        views.append(view.model_copy(update={"head": head.config}))
        for name in filter(None, (view.graph, manifest.heads.get(view.name))):
            files[name] = with_other_head(read_file(folder, manifest, name), head)
        weights = load(read_file(folder, manifest, view.weights))
        weights = {name: one for name, one in weights.items() if not name.startswith(HEAD)}
        own = {name: one.contiguous() for name, one in head.state_dict(prefix=HEAD).items()}
        files[view.weights], files[view.centroids] = save(weights | own), centroids_bytes(head)
    if manifest.spreading:
        files[manifest.spreading] = read_file(folder, manifest, manifest.spreading)
    if tree:
        files[TREE] = tree.to_bytes()
    checksums = {name: checksum(content) for name, content in files.items()}
    changes = {
        "format_version": oldest_format_for(views, files),
        "tree": TREE if tree else None,
        "model_id": id_of_model(views, checksums),
        "views": views,
        "checksums": checksums,
    }
    return manifest.model_copy(update=changes), files
