from . import options


def evaluate(
    model: options.ModelOrServer,
    data: options.Data = None,
    views: options.Views = None,
    edges: options.Edges = None,
    value_range: options.ValueRange = None,
    bands: options.Bands = None,
    frame: options.Frame = None,
    device: options.Device = "auto",
    token_file: options.TokenFile = None,
    tls_ca: options.TlsCa = None,
) -> None:
    """Score a model against sub-folder names, a `labels` array or a `label` column."""
    from ..core.annotations.scores import score_labels

    source, stated = (
        options.open_source(data, views, edges),
        options.stated(value_range, bands, frame),
    )
    classes = source.true_labels()
    with options.open_model(model, device, token_file, tls_ca, **stated) as labeling:
        labels, manifest = labeling.label_with_manifest(source, verbose=True)
    scores = score_labels(classes, labels, manifest)
    if unreadable := sum(map(bool, labels.error)):
        options.say(
            f"{unreadable:,} of {len(labels):,} images could not be read, and are left out."
        )
    print(scores)
