"""Theorem 3.1's estimator: a kernel-weighted covariance followed by the graphical lasso."""

from collections.abc import Callable

import numpy as np
from sklearn.covariance import graphical_lasso

# Each kernel of distance / bandwidth, and the bandwidths beyond which its weight is dropped.
KERNELS: dict[str, tuple[Callable[..., np.ndarray], int]] = {
    "box": (np.ones_like, 1),
    "gaussian": (lambda u: np.exp(-0.5 * u**2), 5),
    "exponential": (lambda u: np.exp(-u), 12),
}


def kernel_correlation(
    values: np.ndarray, row: int, kernel: str, bandwidth: int, trailing: bool
) -> np.ndarray:
    """Return the kernel-weighted correlation at ``row``; a gap counts as the weighted mean."""
    shape, reach = KERNELS[kernel]
    start = max(row + 1 - reach * bandwidth, 0)
    window = values[start : row + 1 if trailing else row + reach * bandwidth]
    weights = shape(np.abs(np.arange(start, start + len(window)) - row) / bandwidth)
    masked = np.ma.masked_invalid(window)
    masked = masked - masked.min(axis=0)  # exact zeros for a flat series
    centred = (masked - np.ma.average(masked, axis=0, weights=weights)).filled(0)
    centred *= np.sqrt(weights)[:, None]
    centred /= np.maximum(np.linalg.norm(centred, axis=0), np.finfo(float).tiny)
    correlation = centred.T @ centred
    np.fill_diagonal(correlation, 1)
    return correlation


def partial_correlations(correlation: np.ndarray, alpha: float) -> np.ndarray:
    """Return the graphical lasso's partial correlations, with a zero diagonal."""
    n = len(correlation)
    if n == 1:
        return np.zeros((1, 1))
    # Penalising the diagonal too, as Eq. 18 does, keeps collinear series solvable.
    precision = graphical_lasso(correlation + alpha * np.eye(n), alpha, tol=1e-3, enet_tol=1e-6)[1]
    scale = np.sqrt(np.diag(precision))
    graph = 0.0 - precision / np.outer(scale, scale)
    np.fill_diagonal(graph, 0)
    return graph
