"""Clusters an .npz with another library. Runs in that library's environment."""

import sys
import time

import numpy as np
from sklearn.cluster import HDBSCAN, KMeans
from sklearn.mixture import GaussianMixture
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

method, source, target, *numbers = sys.argv[1:]
with np.load(source) as arrays:
    points = arrays["codes"] if "codes" in arrays else arrays["images"] / np.float32(255)
    k = len(set(arrays["labels"]))

if method == "k-means":
    peer = KMeans(k, n_init=4, random_state=0)
elif method in ("umap", "hdbscan"):
    from umap import UMAP

    last = GaussianMixture(k, n_init=10, random_state=0)
    if method == "hdbscan":  # which takes no k, so it is told a quarter of the mean size
        last = HDBSCAN(max(5, len(points) // k // 4), 5)
    peer = make_pipeline(UMAP(n_neighbors=10, n_components=k, min_dist=0, random_state=0), last)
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
clusters = peer.fit_predict(points.reshape(len(points), -1))
print(f"\nSeconds: {time.perf_counter() - started}", file=sys.stderr)
if method == "hdbscan" and (is_noise := clusters < 0).any():  # which would all count as wrong
    places = peer[0].embedding_
    nearest = KNeighborsClassifier(1).fit(places[~is_noise], clusters[~is_noise])
    clusters[is_noise] = nearest.predict(places[is_noise])
np.save(target, clusters)
