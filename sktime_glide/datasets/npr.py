"""The paper's synthetic generator (Algorithm 1)."""

from typing import Any

import numpy as np

from sktime_glide._checks import RandomState, check_choice, check_integer, check_number, resolve_rng
from sktime_glide.datasets.truth import Truth, labelled

PRESETS = {"static": 1, "easy": 2, "medium": 4, "hard": 6, "dynamic": 12}
_STARTS = (-1, -0.5, 0.5, 1)  # of a cycle
_THRESHOLD_STEP = 0.02  # by which the weakest edges are cut until a graph is sparse enough
_LARGEST_SIGMA = 1e100  # so that squares stay finite


def make_npr(
    preset: str = "dynamic",
    *,
    n_timepoints: int = 2400,
    n_series: int = 10,
    n_graphs: int | None = None,
    cycle_length: int = 120,
    sigma: float = 0.1,
    sparsity: float = 0.3,
    operator: str = "adjacency",
    rewiring: float = 0.0,
    bernoulli_noise: float = 0.0,
    random_state: RandomState = None,
    return_truth: bool = False,
) -> Any:
    """Generate noisy walks on graphs that take turns in a cycle: the paper's Algorithm 1.

    Each cycle starts from values drawn from {-1, -0.5, 0.5, 1}; after that
    ``x[t] = A x[t-1] + noise``. Every ``A`` has a spectral radius of at most 1.

    Parameters
    ----------
    preset : {"static", "easy", "medium", "hard", "dynamic"}, default="dynamic"
        1, 2, 4, 6 or 12 graphs a cycle. The first stands for the paper's Syn-S and the last for
        its Syn-D, whose settings it does not give.
    n_timepoints : int, default=2400
        Rows.
    n_series : int, default=10
        Columns.
    n_graphs : int, optional
        Graphs in a cycle, in place of the preset's.
    cycle_length : int, default=120
        Rows in a cycle.
    sigma : float, default=0.1
        Standard deviation of the noise.
    sparsity : float, default=0.3
        The largest share of a graph's entries that are not zero.
    operator : {"adjacency", "laplacian"}, default="adjacency"
        ``S = D^-1/2 G D^-1/2``, or ``I - S`` scaled down to a radius of at most 1.
    rewiring : float, default=0
        The chance that an edge moves to a random free pair of series.
    bernoulli_noise : float, default=0
        The chance that a value gets a further shock of 1 or -1.
    random_state : int, Generator or RandomState, optional
        Seed.
    return_truth : bool, default=False
        Also return the :class:`Truth`. The graph of a cycle's first row is all zeros.

    Returns
    -------
    pd.DataFrame or (pd.DataFrame, Truth)
        Rows by series.

    Examples
    --------
    >>> from sktime_glide.datasets import make_npr
    >>> y, truth = make_npr("static", random_state=0, return_truth=True)
    >>> y.shape, truth.oracle(cutoff=99, horizon=12).shape
    ((2400, 10), (12, 10))
    """
    check_choice("preset", preset, PRESETS)
    check_choice("operator", operator, ("adjacency", "laplacian"))
    n_graphs = PRESETS[preset] if n_graphs is None else n_graphs
    check_integer("n_timepoints", n_timepoints, 1)
    check_integer("n_series", n_series, 1)
    check_integer("n_graphs", n_graphs, 1)
    check_integer("cycle_length", cycle_length, n_graphs)
    check_number("sigma", sigma, 0, _LARGEST_SIGMA)
    check_number("sparsity", sparsity, 0, 1)
    check_number("rewiring", rewiring, 0, 1)
    check_number("bernoulli_noise", bernoulli_noise, 0, 1)
    rng = resolve_rng(random_state)

    basis = np.linalg.qr(rng.normal(size=(n_series, n_series)))[0]
    matrices = np.zeros((n_graphs + 1, n_series, n_series))
    for k in range(n_graphs):
        graph = _rewire(_sparse_graph(basis, sparsity, rng), rewiring, rng)
        matrices[k] = _normalise(graph, operator)
    cycle = np.arange(cycle_length) * n_graphs // cycle_length
    cycle[0] = n_graphs
    regime = np.resize(cycle, n_timepoints)

    shape = (n_timepoints, n_series)
    x = rng.normal(0, sigma, shape) + rng.choice([-1, 1], shape) * (
        rng.random(shape) < bernoulli_noise
    )
    x[::cycle_length] = rng.choice(_STARTS, x[::cycle_length].shape)
    for t in range(1, n_timepoints):
        x[t] += matrices[regime[t]] @ x[t - 1]
    y = labelled(x)
    return (y, Truth(y.copy(), matrices[:, None], regime, cycle)) if return_truth else y


def _sparse_graph(basis: np.ndarray, sparsity: float, rng: np.random.Generator) -> np.ndarray:
    graph = basis.T * np.abs(rng.normal(size=len(basis))) @ basis
    graph = np.maximum((graph + graph.T) / 2, 0)
    threshold = 0.0
    while np.mean(graph != 0) > sparsity:
        threshold += _THRESHOLD_STEP
        graph[graph < threshold] = 0
    return graph


def _rewire(graph: np.ndarray, chance: float, rng: np.random.Generator) -> np.ndarray:
    upper = np.triu_indices(len(graph), 1)
    weights = graph[upper]
    free = rng.permutation(np.flatnonzero(weights == 0))
    moved = np.flatnonzero((weights != 0) & (rng.random(len(weights)) < chance))[: len(free)]
    weights[free[: len(moved)]], weights[moved] = weights[moved], 0
    graph[upper] = graph.T[upper] = weights
    return graph


def _normalise(graph: np.ndarray, operator: str) -> np.ndarray:
    degree = graph.sum(axis=1)
    scale = np.where(degree > 0, degree, 1) ** -0.5
    adjacency = graph * np.outer(scale, scale)
    if operator == "adjacency":
        return adjacency
    laplacian = np.eye(len(graph)) - adjacency
    return laplacian / max(np.abs(np.linalg.eigvalsh(laplacian)).max(), 1)
