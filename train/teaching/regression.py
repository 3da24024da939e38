"""Logistic regression on soft targets, which scikit-learn's lacks."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from scipy.special import log_softmax

from ..clustering.graph import Codes


def fit_softmax(features: Codes, targets: Codes, freedom: float, steps: int) -> Codes:
    """(D, K) weights. A row of `targets` sums to its own weight, and `freedom` is the usual C."""
    totals = targets.sum(1, keepdims=True)
    if len(features) < features.shape[1]:  # the weights lie in the rows' span
        strengths, mixtures = np.linalg.eigh(features @ features.T)
        kept = strengths > 1e-5 * strengths[-1]
        axes = features.T @ (mixtures[:, kept] / np.sqrt(strengths[kept]))
    else:
        axes = np.linalg.eigh(features.T @ features)[1]
    # Scaled so that the cost curves about as much along each axis, a few steps are enough.
    places = features @ axes
    scales = (1 / freedom + 0.1 * totals.T @ np.square(places)) ** -0.5
    places, penalties = places * scales, np.square(scales.T) / freedom

    def cost_and_slope(values: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        weights = values.reshape(-1, targets.shape[1]).astype(np.float32)
        logs = log_softmax(places @ weights, axis=1)
        cost = np.vdot(penalties * weights, weights) / 2 - np.vdot(targets, logs)
        slope = places.T @ (totals * np.exp(logs) - targets) + penalties * weights
        return float(cost), slope.ravel().astype(np.float64)

    start, options = np.zeros(places.shape[1] * targets.shape[1]), {"maxiter": steps, "ftol": 1e-5}
    found = minimize(cost_and_slope, start, jac=True, method="L-BFGS-B", options=options).x
    weights: Codes = (axes * scales) @ found.reshape(-1, targets.shape[1]).astype(np.float32)
    return weights
