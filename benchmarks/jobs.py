"""The training runs behind the accuracy tables. True labels only score, or cut out a subset."""

import sys
from contextlib import ExitStack
from functools import partial
from unittest import mock

import numpy as np
import onnx
import onnxruntime
import torch
from common import DCSPC, HERE, WORK, load, measured, peer_python
from onnx.utils import Extractor
from safetensors.numpy import load_file
from sklearn.decomposition import PCA
from sklearn.metrics import roc_auc_score
from sklearn.preprocessing import normalize

from dcspc.core.annotations.scores import score
from dcspc.core.model.manifest import checksum
from dcspc.serve import Labeler
from dcspc.train import AutoCluster
from dcspc.train.auto import auto_cluster as auto
from dcspc.train.auto import refining
from dcspc.train.clustering.centroids import k_means_labels

MODELS = WORK / "models"
WARM = ("Resuming", "Reusing", "in the cache")  # a run that says one of these is not timed


def command(data, name, set_name, seed, *words):
    """`dcspc train` as a user runs it, scored by the exported model."""
    images, classes = load(data, set_name)
    path = data / set_name if (data / set_name).is_dir() else data / f"{set_name}.npz"
    train = [*DCSPC, "train", path, "-k", len(set(classes)), "-o", MODELS / name, "--seed", seed]
    seconds, megabytes, said = measured([*train, "--replace", *words])
    clusters, confidence = exported_labels(MODELS / name, images, set_name)
    surer = confidence >= np.median(confidence)
    return score(classes, clusters)._asdict() | {
        "seconds": None if any(word in said for word in WARM) else seconds,
        "megabytes": megabytes,
        "surer_half": score(classes[surer], clusters[surer]).acc,
        "confidence": np.quantile(confidence, [0, 0.01, 0.1, 0.5, 1]).tolist(),
    }


def exported_labels(model, images, set_name):
    """Seeds share a frozen encoder, so that half of the graph runs once for all of them."""
    weights = load_file(model / "weights.safetensors")
    encoder = b"".join(one.tobytes() for name, one in sorted(weights.items()) if "encoder" in name)
    saved = WORK / f"codes-{set_name}-{checksum(encoder)[:16]}.npy"
    if not saved.exists():
        labels = Labeler(model, "cpu").label(images, embeddings=True)
        np.save(saved, labels.embedding)
        return labels.cluster, labels.confidence
    head = Extractor(onnx.load(model / "model.onnx")).extract_model(
        ["images", "embedding"], ["cluster", "confidence"]
    )
    session = onnxruntime.InferenceSession(
        head.SerializeToString(), providers=["CPUExecutionProvider"]
    )
    blank = np.zeros((len(images), *session.get_inputs()[0].shape[1:]), np.uint8)  # gives only N
    return session.run(None, {"images": blank, "embedding": np.load(saved)})


def peer(data, name, set_name, method):
    python = (
        sys.executable
        if method == "k-means"
        else peer_python("peers", "clustpy==0.0.3", "umap-learn")
    )
    found = WORK / f"{name}.npy"
    seconds, _, _ = measured([python, HERE / "peers.py", method, data / f"{set_name}.npz", found])
    return score(load(data, set_name)[1], np.load(found))._asdict() | {"seconds": seconds}


def _fit(images, k, set_name, **settings):
    """Shares the checkpoints and cache of the set's first run, wherever they still apply."""
    return AutoCluster(k, run_dir=MODELS / f"auto-{set_name}-0.run", **settings).fit(images)


def held_out(data, name, set_name):
    images, classes = load(data, set_name)
    new = np.random.default_rng(0).permutation(len(images)) < len(images) // 5
    fitted = _fit(images[~new], len(set(classes)), set_name)
    return [
        score(classes[~new], fitted.labels_).acc,
        score(classes[new], fitted.predict(images[new])).acc,
    ]


def unknown_k(data, name, set_name, keep=None):
    images, classes = load(data, set_name)
    fitted = _fit(images[classes < (keep or np.inf)], None, set_name, epochs=0)
    return {"true": keep or len(set(classes)), "found": fitted.k_candidates_}


def uneven(data, name, order):
    """USPS, with class sizes that fall evenly on a log scale to a tenth of the first."""
    images, classes = load(data, "usps")
    random = np.random.default_rng(0)
    sizes = np.sum(classes == int(order[0])) * np.logspace(0, -1, 10)
    rows = [
        random.permutation(np.flatnonzero(classes == int(digit)))[: round(size)]
        for digit, size in zip(order, sizes, strict=True)
    ]
    rows = np.sort(np.concatenate(rows))
    return score(classes[rows], _fit(images[rows], 10, "usps").labels_).acc


def rare_and_unseen(data, name, odd):
    """NEU with one class thinned to 2%, and with that class left out."""
    images, classes = load(data, "neu_defects")
    everything = _fit(images, 6, "neu_defects")
    usual, rare = np.flatnonzero(classes != odd), np.flatnonzero(classes == odd)[::10]
    thinned = _fit(images[np.r_[usual, rare]], 6, "neu_defects")
    clusters, outliers = thinned.labels_, thinned.fit_.outputs["outlier_score"] > 1
    is_own = np.bincount(clusters[-len(rare) :], minlength=6) > np.bincount(clusters) / 2
    new = (classes == odd) | (np.arange(len(classes)) % 5 == 0)
    (view,) = _fit(images[~new], 5, "neu_defects").fit_.model.views
    codes = view.encoder.recode(
        torch.from_numpy(everything.fit_.outputs["embedding"][new]),
        everything.fit_.model.views[0].encoder,
    )
    return {
        "in_own_cluster": int(is_own[clusters[-len(rare) :]].sum()),
        "outliers": int(outliers[-len(rare) :].sum()),
        "auroc": roc_auc_score(classes[new] == odd, view.head_outputs(codes)["outlier_score"]),
    }


def foreign_images(data, name):
    labeler = Labeler(MODELS / "auto-mnist_test-0", "cpu")
    others = load(data, "fashion_mnist_test")[0], load(data, "mnist")[0][:10_000]
    return [float(labeler.label(images).outlier.mean()) for images in others]


def noise(data, name):
    images = np.random.default_rng(0).integers(0, 256, (2000, 16, 16), np.uint8)
    return str(AutoCluster(10).fit(images).quality_)


def ablation(data, name, set_name, change):
    images, classes = load(data, set_name)
    group = auto.group

    def pixel_components(data, view):
        pixels = data.values(view)
        return torch.tensor(
            normalize(PCA(64, random_state=0).fit_transform(pixels.flatten(1).float())),
            dtype=torch.float32,
        )

    def on_descriptors(codes, learned, k, seed):
        looks = np.ascontiguousarray(codes[:, : -learned.shape[1]])
        return group(looks, looks, k, seed)

    def by_k_means(codes, learned, k, seed):
        return k_means_labels(learned, k, seed, 10), group(codes, learned, k, seed)[1]

    patches = {
        "descriptor": [(auto, "describe_view", pixel_components)],
        "contrastive": [
            (auto, "train_on_neighbours", lambda *_: None),
            (auto, "group", on_descriptors),
        ],
        "graph": [(auto, "group", by_k_means)],
        "centroids": [(auto, "place_centroids", partial(refining.place_centroids, most=1))],
        "fine-tuning": [(auto, "refine", lambda *_: None)],
    }
    with ExitStack() as stack:
        for patch in patches[change]:
            stack.enter_context(mock.patch.object(*patch))
        return score(classes, _fit(images, len(set(classes)), set_name).labels_).acc
