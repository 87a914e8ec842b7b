"""Theorem 3.1's estimator: a kernel-weighted covariance followed by the graphical lasso."""

from collections.abc import Callable

import numpy as np

from sktime_glide.graphs.pairwise import pairwise_pearson

# Each kernel of distance / bandwidth, and the bandwidths beyond which its weight is dropped.
KERNELS: dict[str, tuple[Callable[..., np.ndarray], int]] = {
    "box": (np.ones_like, 1),
    "gaussian": (lambda u: np.exp(-0.5 * u**2), 5),
    "exponential": (lambda u: np.exp(-u), 12),
}
_TOLERANCE = 1e-4  # of both residuals of the solver, relative to the size of the solution
_MOST_ITERATIONS = 1000
_RELAXATION = 1.6  # over-relaxation, which speeds up convergence
_IMBALANCE = 3  # the ratio of the residuals at which the step size is doubled or halved


def kernel_correlation(
    values: np.ndarray, row: int, kernel: str, bandwidth: int, trailing: bool
) -> np.ndarray:
    """Return the kernel-weighted correlation at ``row``, from the rows that each pair has."""
    shape, reach = KERNELS[kernel]
    start = max(row + 1 - reach * bandwidth, 0)
    window = values[start : row + 1 if trailing else row + reach * bandwidth]
    weights = shape(np.abs(np.arange(start, start + len(window)) - row) / bandwidth)
    correlation = pairwise_pearson(window, window, weights)
    np.fill_diagonal(correlation, 1)
    return correlation


def partial_correlations(correlation: np.ndarray, alpha: float) -> np.ndarray:
    """Return the graphical lasso's partial correlations, with a zero diagonal."""
    # Correlations from different rows can contradict each other: drop the negative eigenvalues.
    spectrum, basis = np.linalg.eigh(correlation)
    covariance = (basis * spectrum.clip(0)) @ basis.T
    precision = _graphical_lasso(covariance, alpha)
    scale = np.sqrt(np.diag(precision))
    graph = 0.0 - precision / np.outer(scale, scale)  # negating would show zeros as -0.0
    np.fill_diagonal(graph, 0)
    return graph


def _graphical_lasso(covariance: np.ndarray, alpha: float) -> np.ndarray:
    """Minimise ``tr(S P) - log det P + alpha |P|_1`` (Eq. 18) by alternating directions.

    Every iterate is positive definite by construction. Coordinate descent has no such guarantee,
    and breaks down on the nearly singular correlations of random walks.
    """
    identity = np.eye(len(covariance))
    covariance = covariance + alpha * identity  # the penalty on the diagonal, which is positive
    penalty = alpha * (1 - identity)
    sparse, dual, step = identity, np.zeros_like(identity), alpha
    for _ in range(_MOST_ITERATIONS):
        spectrum, basis = np.linalg.eigh(step * (sparse - dual) - covariance)
        dense = (basis * (spectrum + np.sqrt(spectrum**2 + 4 * step))) @ basis.T / (2 * step)
        target = dual + _RELAXATION * dense + (1 - _RELAXATION) * sparse
        dual = target.clip(-penalty / step, penalty / step)
        previous, sparse = sparse, target - dual
        apart = np.linalg.norm(dense - sparse) / np.linalg.norm(dense)
        moved = np.linalg.norm(sparse - previous) / np.linalg.norm(dual).clip(1)
        if max(apart, moved) < _TOLERANCE:
            break
        if max(apart, moved) > _IMBALANCE * min(apart, moved):
            factor = 2 if apart > moved else 0.5
            step, dual = step * factor, dual / factor
    precision = np.where(identity > 0, dense, sparse)
    return (precision + precision.T) / 2
