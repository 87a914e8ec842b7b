"""The static graph of the GLIDE layer."""

import numpy as np

from sktime_glide.graphs.lasso import partial_correlations
from sktime_glide.graphs.similarity import nearest_neighbours, similarity_matrix

STATIC_GRAPHS = ("knn", "correlation", "glasso", "random", None)
_CELLS = 4_000_000
_CHANGE_SPAN = 6


def static_graph(choice: str | np.ndarray, z: np.ndarray, k: int, seed: int) -> np.ndarray:
    """Return a (target, source) graph whose rows have an absolute sum of one, or are empty."""
    n = z.shape[1]
    z = z[-max(_CELLS // n, 1000) :].astype(float)
    if isinstance(choice, np.ndarray):
        graph = choice
    elif choice == "random":
        graph = np.random.default_rng(seed).random((n, n))
        graph *= nearest_neighbours(graph, k)
    elif choice == "knn":
        # Neighbours share both their level and their moves; closer ones count for more.
        span = min(_CHANGE_SPAN, len(z) // 3)
        graph = (similarity_matrix(z) + similarity_matrix(z[span:] - z[:-span])) / 2
        graph *= np.abs(graph) * nearest_neighbours(np.abs(graph), k)
    else:
        graph = similarity_matrix(z)
        graph = partial_correlations(graph, 0.1) if choice == "glasso" else graph - np.eye(n)
    total = np.abs(graph).sum(axis=1, keepdims=True)
    return graph / np.where(total > 0, total, 1)
