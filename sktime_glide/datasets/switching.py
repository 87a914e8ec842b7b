"""A generator of lead-lag graphs that switch at random times."""

from typing import Any

import numpy as np

from sktime_glide._checks import RandomState, check_integer, check_number, resolve_rng
from sktime_glide.datasets.truth import Truth, labelled


def make_switching(
    *,
    n_timepoints: int = 8000,
    n_series: int = 12,
    n_parents: int = 1,
    signed: bool = False,
    max_lag: int = 1,
    n_graphs: int | None = 6,
    mean_duration: float = 150,
    strength: float = 0.95,
    random_state: RandomState = None,
    return_truth: bool = False,
) -> Any:
    """Generate series that follow one another along a graph that switches at random times.

    ``x[t] = sum over lags l of A[l] x[t-l] + noise``, with noise of variance 1.

    Parameters
    ----------
    n_timepoints : int, default=8000
        Rows.
    n_series : int, default=12
        Columns.
    n_parents : int, default=1
        How many series each one follows, and how many follow it.
    signed : bool, default=False
        Give edges random signs.
    max_lag : int, default=1
        Each edge has a random lag from 1 to this.
    n_graphs : int or None, default=6
        The number of graphs that recur. None draws a new one at every switch.
    mean_duration : float, default=150
        Mean rows between switches.
    strength : float, default=0.95
        The spectral radius of each graph, below 1. With one parent, the weight of each edge.
    random_state : int, Generator or RandomState, optional
        Seed.
    return_truth : bool, default=False
        Also return the :class:`Truth`.

    Returns
    -------
    pd.DataFrame or (pd.DataFrame, Truth)
        Rows by series.

    Examples
    --------
    >>> from sktime_glide.datasets import make_switching
    >>> y, truth = make_switching(n_parents=2, signed=True, random_state=0, return_truth=True)
    >>> set((truth.graph(500) != 0).sum(axis=1))
    {2}
    """
    check_integer("n_timepoints", n_timepoints, 1)
    check_integer("n_parents", n_parents, 1)
    check_integer("n_series", n_series, n_parents + 1)
    check_integer("max_lag", max_lag, 1)
    check_integer("n_graphs", n_graphs, 1, optional=True)
    check_number("mean_duration", mean_duration, 1, np.inf)
    check_number("strength", strength, 0, 1, closed=False)
    rng = resolve_rng(random_state)

    regime = np.cumsum(rng.random(n_timepoints) < 1 / mean_duration)
    if n_graphs is not None:
        hops = rng.integers(1, max(n_graphs, 2), regime[-1] + 1)
        regime = (np.cumsum(hops) % n_graphs)[regime]
    count = n_graphs or regime[-1] + 1
    graphs = [_draw(n_series, n_parents, signed, max_lag, rng) for _ in range(count)]
    matrices = np.stack([_set_radius(graph, strength) for graph in graphs])

    x = np.vstack([np.zeros((max_lag, n_series)), rng.normal(size=(n_timepoints, n_series))])
    wide = [np.hstack(graph[::-1]) for graph in matrices]
    for t in range(n_timepoints):
        x[t + max_lag] += wide[regime[t]] @ x[t : t + max_lag].ravel()
    y = labelled(x[max_lag:])
    return (y, Truth(y.copy(), matrices, regime)) if return_truth else y


def _draw(n: int, parents: int, signed: bool, lags: int, rng: np.random.Generator) -> np.ndarray:
    """Seat the series in a random ring; each follows those at the same few distances."""
    ring = rng.permutation(n)
    weights = rng.uniform(0.5, 1, (parents, n)) * (
        rng.choice([-1, 1], (parents, n)) if signed else 1
    )
    weights /= np.linalg.norm(weights, axis=0)
    graph = np.zeros((lags, n, n))
    for distance, weight in zip(rng.permutation(n - 1)[:parents] + 1, weights, strict=True):
        graph[rng.integers(lags, size=n), ring, np.roll(ring, distance)] = weight
    return graph


def _set_radius(graph: np.ndarray, radius: float) -> np.ndarray:
    lags, n, _ = graph.shape
    companion = np.eye(lags * n, k=-n)
    companion[:n] = np.hstack(list(graph))
    factor = radius / np.abs(np.linalg.eigvals(companion)).max()
    return graph * factor ** np.arange(1, lags + 1)[:, None, None]
