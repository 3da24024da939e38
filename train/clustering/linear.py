"""What a linear model makes of a set of codes: its principal axes, and predictions of groups."""

import numpy as np
from numpy.typing import NDArray
from sklearn.utils.extmath import randomized_svd

from .graph import Codes, Partition, indicators

MOST_AXES = 768
FAINTEST = 1e-3  # of the first axis's spread; below it, whitening would magnify rounding
PENALTY = 1e-3  # of the total variance: an axis with less counts for under a half
TOLL = 3  # samples, so that a tiny part does not look good by chance


class Axes:
    """The principal axes, strongest first."""

    def __init__(self, codes: Codes) -> None:
        self.mean = codes.mean(0)
        centred = (codes - self.mean).astype(np.float64)
        if centred.shape[1] > MOST_AXES:  # a pretrained encoder's codes of many bands
            _, lengths, rows = randomized_svd(
                centred, min(MOST_AXES, len(codes)), n_iter=2, random_state=0
            )
            variances, directions = np.square(lengths[::-1]) / len(codes), rows[::-1].T
        else:
            variances, directions = np.linalg.eigh(centred.T @ centred / len(codes))
        spreads = np.sqrt(variances[::-1].clip(1e-12))
        self.spreads: Codes = spreads[spreads > FAINTEST * spreads[0]].astype(np.float32)
        directions = directions[:, ::-1][:, : len(self.spreads)].astype(np.float32)
        self.whitening = directions / self.spreads

    def whitened(self, codes: Codes, count: int | None = None) -> Codes:
        """The places along the first axes, each with a variance of 1."""
        places: Codes = (codes - self.mean) @ self.whitening[:, :count]
        return places


class Ridge:
    """Predicts each row from all the others, so a row's own group cannot vouch for it."""

    def __init__(self, codes: Codes) -> None:
        self.axes = axes = Axes(codes)
        variances = np.square(axes.spreads)
        shrinking = variances / (variances + PENALTY * variances.sum())
        self.axis_count = len(variances)
        self._basis = axes.whitened(codes) * np.sqrt(shrinking / len(codes))
        self._own_weight = np.square(self._basis).sum(1, keepdims=True) + 1 / len(codes)

    def predicted(self, targets: Codes) -> Codes:
        """(N, P), less their mean."""
        centred = targets - targets.mean(0)
        fitted = self._basis @ (self._basis.T @ centred)
        others: Codes = (fitted - self._own_weight * centred) / (1 - self._own_weight).clip(1e-3)
        return others

    def moments(self, partition: Partition) -> tuple[NDArray[np.float64], NDArray[np.float64]]:
        """(P, P) twice: the parts' covariance with their predictions, and with themselves."""
        members = indicators(partition)
        centred = members - members.mean(0)
        explained = (centred.T @ self.predicted(members)).astype(np.float64)
        return (explained + explained.T) / 2, (centred.T @ centred).astype(np.float64)

    def predictability(self, partition: Partition) -> NDArray[np.float64]:
        """(P,) the share of the variance in belonging to each part that is predicted."""
        explained, total = self.moments(partition)
        return explained.diagonal() / (total.diagonal() + TOLL)

    def telling_apart(self, partitions: list[Partition], count: int) -> Codes:
        """The codes along the `count` directions in which these partitions' parts differ most."""
        members = (indicators(one) / np.sqrt(np.bincount(one), dtype="f4") for one in partitions)
        slopes = np.hstack([self._basis.T @ one for one in members])
        strengths, directions = np.linalg.eigh(slopes @ slopes.T)
        places: Codes = self._basis @ (directions * strengths.clip(0) ** 0.25)[:, -count:]
        return places

    def log_likelihoods(self, shares: Codes) -> Codes:
        """(N, P), by linear discriminant analysis of the predictions of these soft groups.

        The largest prediction alone would never pick a group that lies between two others.
        """
        sizes = shares.sum(0) + 1e-3
        places = self.predicted(shares / np.sqrt(sizes))
        means = shares.T @ places / sizes[:, None]
        within = (places.T @ places - (means.T * sizes) @ means) / len(places)
        within += (1e-3 * np.square(places).mean() + 1e-12) * np.eye(len(within), dtype=np.float32)
        weights = np.linalg.solve(within, means.T)
        scores: Codes = places @ weights - (means * weights.T).sum(1) / 2
        return scores
