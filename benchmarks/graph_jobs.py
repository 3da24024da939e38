"""The runs behind the tables of graphs and trees. True labels only score."""

import numpy as np
from common import new_estimator, shuffled, use_store
from family import MODELS, exported_clusters
from scipy.cluster import hierarchy
from sklearn.preprocessing import normalize

from dcspc.core.annotations.scores import dendrogram_purity, score
from dcspc.core.model.model_folder import run_folder
from dcspc.export import cut_model, export_model
from dcspc.serve import Labeler

GRAPHS = ("acm", "dblp", "cora", "texas", "chameleon", "imdb")
FITTED_SHARE = 0.8


def shuffled_set(data, name, seed):
    """A graph, views or images, with the rows in a new order, and the true classes."""
    path = data / "graphs" / f"{name}.npz" if name in GRAPHS else data / f"{name}.npz"
    with np.load(path) as stored:
        arrays = dict(stored)
    if "images" in arrays:
        return shuffled(data, name, seed)
    classes = arrays.pop("labels").ravel()
    order = np.random.default_rng(seed).permutation(len(classes))
    return among(arrays, order), classes[order]


def among(arrays, rows):
    """Those rows, and the edges between them."""
    places = np.full(len(arrays.get("features", ())), -1)
    found = {}
    for name, one in arrays.items():
        if name.startswith("edges"):
            places[rows] = np.arange(len(rows))
            found[name] = places[one][(places[one] >= 0).all(1)]
        else:
            found[name] = one[rows]
    return found


def published(data, name, which, set_name, seed):
    """The exported model's scores, and the ACC of the method's own network."""
    samples, classes = shuffled_set(data, set_name, seed)
    folder = run_folder(MODELS / name)
    estimator = new_estimator(which, len(set(classes)), random_state=seed, run_dir=folder)
    fit = estimator.fit(samples).fit_
    found = {"own": score(classes, fit.groups.cluster.cpu().numpy()).acc}
    return found | score(classes, exported_clusters(estimator, name, samples))._asdict()


def auto(data, name, set_name, seed):
    """On the whole graph, on its features alone, and fitted on a part of it."""
    graph, classes = shuffled_set(data, set_name, seed)

    def labels(fitted_on, labelled):
        estimator = new_estimator("auto", len(set(classes)), random_state=seed).fit(fitted_on)
        return exported_clusters(estimator, name, labelled), estimator

    clusters, estimator = labels(graph, graph)
    found = score(classes, clusters)._asdict()
    found["weights"] = list(estimator.fit_.model.spreading.preparation.edges.values())
    found["alone"] = score(classes, labels(graph["features"], graph["features"])[0])._asdict()
    known = round(FITTED_SHARE * len(classes))
    part = among(graph, np.arange(known))
    clusters, estimator = labels(part, graph)
    found["trained"] = score(classes[:known], estimator.labels_).acc
    found["held_out"] = score(classes[known:], clusters[known:]).acc
    return found


def made_up(count):
    """Eight classes, 32 noisy features, and five edges a node, of which 70% stay in a class."""
    random, classes = np.random.default_rng(0), np.arange(count) % 8
    features = random.normal(0, 0.35, (8, 32))[classes] + random.normal(size=(count, 32))
    edges = random.integers(count - 8, size=(5 * count, 2))
    stays = random.random(len(edges)) < 0.7
    edges[stays, 1] += (edges[stays, 0] - edges[stays, 1]) % 8
    return {"features": np.float32(features), "edges0": np.int32(edges), "labels": classes}


def tree(data, name, which, set_name, seed):
    """The purity of its linkage and of Ward's, and the exported model's scores."""
    samples, classes = shuffled_set(data, set_name, seed)
    folder = run_folder(MODELS / name)
    estimator = new_estimator(which, len(set(classes)), random_state=seed, run_dir=folder)
    found = {"purity": dendrogram_purity(classes, estimator.fit(samples).linkage_)}
    views = samples.values() if isinstance(samples, dict) else [samples]
    rows = np.hstack([normalize(np.float32(one).reshape(len(one), -1)) for one in views])
    found["ward"] = dendrogram_purity(classes, hierarchy.ward(rows))
    return found | score(classes, exported_clusters(estimator, name, samples))._asdict()


def cuts(data, name, pile, seed):
    """The ACC at the true k, of models trained with half of it, with it, and with twice as many."""
    samples, classes = shuffled(data, f"piles/{pile}", seed)
    use_store(pile)
    k, found = len(set(classes)), []
    for trained_with in (max(2, k // 2), k, 2 * k):
        estimator = new_estimator("auto", trained_with, random_state=seed).fit(samples)
        export_model(estimator, MODELS / name, replace=True)
        cut_model(MODELS / name, k, folder := MODELS / f"{name}-cut", replace=True)
        found.append(score(classes, Labeler(folder, "cpu").label(samples).cluster).acc)
    return found
