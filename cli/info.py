from typing import TYPE_CHECKING

from . import options

if TYPE_CHECKING:
    from ..core.model.manifest import Manifest


def info(
    model: options.ModelOrServer, token_file: options.TokenFile = None, tls_ca: options.TlsCa = None
) -> None:
    """Describe a model."""
    from ..core.model.model_folder import read_file, read_manifest
    from ..core.model.tree import read_tree

    if options.is_server(model):
        with options.open_model(model, "cpu", token_file, tls_ca) as client:
            manifest = client.manifest
    else:
        manifest = read_manifest(model)
        for file in manifest.checksums:
            read_file(model, manifest, file)
    given = {name: value for name, value in manifest.settings.items() if value is not None}
    facts = {
        "Model": f"{manifest.model_id} (format {manifest.format_version}, {manifest.precision})",
        "Method": f"{manifest.method}, seed {manifest.seed}",
        "Settings": " ".join(f"{name}={value}" for name, value in given.items()),
        "Clusters": manifest.n_clusters,
        "Outliers": f"outlier_score above {manifest.outlier_threshold:g}",
    }
    if manifest.tree and not options.is_server(model):
        facts["Tree"] = f"{len(read_tree(model, manifest) or ()):,} leaves, for dcspc cut"
    for title, fact in facts.items():
        print(f"{title:<10}{fact}")
    for view in manifest.views:
        print(
            f"{'Input':<10}{view.name}: {view.preparation}; {view.encoder['kind']} encoder to "
            f"{view.embedding_size} numbers; {view.head['n_centroids']} centroids"
        )
        for name, weight in getattr(view.preparation, "edges", {}).items():
            print(f"{'Edges':<10}{name}: {f'weight {weight:.2f}' if weight else 'set aside'}")
        if view.preparation.kind == "image":
            for family, levels in view.preparation.how.levels.items():
                print(f"{'Range':<10}{levels} ({family})")
    print(f"\n{cluster_lines(manifest)}")


def cluster_lines(manifest: "Manifest") -> str:
    rows = enumerate(zip(manifest.cluster_sizes, manifest.names, strict=True))
    lines = [f"{cluster:>7}  {size:>15,}  {name}".rstrip() for cluster, (size, name) in rows]
    return "\n".join(["cluster  training images  name", *lines])
