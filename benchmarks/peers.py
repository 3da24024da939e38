"""Clusters an .npz with another library. Runs in that library's environment."""

import sys
import time

import numpy as np
from sklearn.cluster import KMeans
from sklearn.mixture import GaussianMixture
from sklearn.pipeline import make_pipeline

method, source, target, *numbers = sys.argv[1:]
with np.load(source) as arrays:
    pixels = arrays["images"].reshape(len(arrays["images"]), -1).astype(np.float32) / 255
    k = len(set(arrays["labels"]))

if method == "k-means":
    peer = KMeans(k, n_init=4, random_state=0)
elif method == "umap":
    from umap import UMAP

    mixture = GaussianMixture(k, n_init=10, random_state=0)
    peer = make_pipeline(UMAP(n_neighbors=10, n_components=k, min_dist=0, random_state=0), mixture)
else:
    import torch

    # ClustPy imports torchvision, whose compiled part does not load beside the pinned CPU torch.
    # These methods use none of it, and declaring these lets the import finish.
    if torch.version.cuda is None:
        for name in ("nms", "qnms"):
            torch.library.define(f"torchvision::{name}", "(Tensor a, Tensor b, float c) -> Tensor")
    from clustpy import deep

    if method == "ddc":
        peer = deep.DDC(random_state=0)
    else:
        seed, pretrain_epochs, epochs = map(int, numbers)
        settings = {"pretrain_epochs": pretrain_epochs, "clustering_epochs": epochs}
        peer = getattr(deep, method.upper())(k, random_state=seed, device="cpu", **settings)
started = time.perf_counter()
clusters = peer.fit_predict(pixels)
print(f"\nSeconds: {time.perf_counter() - started}", file=sys.stderr)
np.save(target, clusters)
