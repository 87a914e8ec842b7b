"""The static graph of the GLIDE layer. A weight is the strength of the evidence for its edge."""

import numpy as np

from sktime_glide.graphs.edges import Edges
from sktime_glide.graphs.lasso import partial_correlations
from sktime_glide.graphs.search import strongest_correlations
from sktime_glide.graphs.similarity import similarity_matrix
from sktime_glide.preprocessing.windows import blocks, moving_sum

DENSE_GRAPHS = ("correlation", "glasso")
STATIC_GRAPHS = ("knn", *DENSE_GRAPHS, "random", None)
LASSO_PENALTY = 0.1
SHARED_SPAN = 3  # rows over which innovations are summed, so that a small delay hides no neighbour


def dense_graph(kind: str, values: np.ndarray) -> Edges:
    """Return the correlations (Definition 2) or partial correlations of (series, time) values."""
    graph = similarity_matrix(values.T)
    graph = partial_correlations(graph, LASSO_PENALTY) if kind == "glasso" else graph
    return Edges.from_dense(graph * ~np.eye(len(graph), dtype=bool))


def random_graph(n_series: int, k: int, seed: int) -> Edges:
    """Give each series up to ``k`` other series as sources, with random weights."""
    rng, k = np.random.default_rng(seed), max(min(k, n_series - 1), 1)
    others = np.array([rng.choice(max(n_series - 1, 1), k, replace=False) for _ in range(n_series)])
    sources = (np.arange(n_series)[:, None] + 1 + others) % n_series
    weights = rng.uniform(0, n_series > 1, (n_series, k)).astype(np.float32)
    return Edges(sources, weights, np.zeros_like(sources))


def neighbour_graph(innovations: np.ndarray, seen: np.ndarray, k: int) -> Edges:
    """Join each series to the ``k`` whose surprises correlate most with its own.

    A correlation is taken over the rows where both exist, and is shrunk by what chance alone
    would give the best of so many pairs.
    """
    n, rows = innovations.shape
    x = moving_sum(innovations, np.arange(rows) + 1 - SHARED_SPAN, SHARED_SPAN) * seen
    x = (x - x.sum(1, keepdims=True) / seen.sum(1, keepdims=True).clip(1)).astype(np.float32) * seen
    edges = strongest_correlations(x, x, [0], min(k, max(n - 1, 1)))
    weights = np.empty_like(edges.weights)
    for block in blocks(n, edges.sources.shape[1] * rows):
        other, both = x[edges.sources[block]], seen[edges.sources[block]] & seen[block, None]
        own, other = x[block, None] * both, other * both
        correlation = np.vecdot(own, other) / np.sqrt(
            np.vecdot(own, own) * np.vecdot(other, other) + 1e-12
        )
        chance = 2 * np.log(max(n, 3)) * SHARED_SPAN / both.sum(-1).clip(1)
        weights[block] = np.sign(correlation) * np.sqrt((correlation**2 - chance).clip(0))
    return edges._replace(weights=weights).keep(
        (weights != 0) & (edges.sources != np.arange(n)[:, None])
    )
