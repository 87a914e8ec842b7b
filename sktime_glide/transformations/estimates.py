"""Graphs estimated from a frame, labelled by series and time."""

from typing import Any

import numpy as np
import pandas as pd

from sktime_glide._checks import check_choice, check_integer, check_number
from sktime_glide.frames import read_frame
from sktime_glide.graphs.lasso import KERNELS, kernel_correlation, partial_correlations
from sktime_glide.graphs.similarity import (
    Similarity,
    check_similarity,
    nearest_neighbours,
    similarity_matrix,
)


def similarity_graph(y: Any, similarity: Similarity = "pearson", lag: int = 0) -> pd.DataFrame:
    """Return the similarity of every pair of series over all rows (Definition 2).

    Parameters
    ----------
    y : pd.DataFrame or np.ndarray
        Rows by series. Each correlation uses the rows where both series exist. It is 0 where gaps
        leave fewer than three, or where either series is flat on them.
    similarity : {"pearson", "spearman"} or callable, default="pearson"
        As in :func:`tcv`.
    lag : int, default=0
        Take the source series this many rows earlier.

    Returns
    -------
    pd.DataFrame
        Targets in the rows, sources in the columns.

    Examples
    --------
    >>> import pandas as pd
    >>> from sktime_glide import similarity_graph
    >>> y = pd.DataFrame({"a": [1, 2, 3, 4], "b": [8, 6, 4, 2]})
    >>> float(similarity_graph(y).loc["a", "b"].round(6))
    -1.0
    """
    check_similarity(similarity)
    check_integer("lag", lag, 0)
    layout, values = read_frame(y)
    if len(values) < lag + 2:
        raise ValueError(f"y has {len(values)} rows, but lag={lag} needs at least {lag + 2}.")
    return layout.graph(similarity_matrix(values, similarity, lag))


def knn_graph(y: Any, k: int = 8, similarity: Similarity = "pearson", lag: int = 0) -> pd.DataFrame:
    """Keep the similarity of each series to its ``k`` most similar others (Definition 1).

    Parameters
    ----------
    y : pd.DataFrame or np.ndarray
        Rows by series.
    k : int, default=8
        Neighbours of each series, by absolute similarity; at most all the others.
    similarity : {"pearson", "spearman"} or callable, default="pearson"
        As in :func:`tcv`.
    lag : int, default=0
        Take the source series this many rows earlier.

    Returns
    -------
    pd.DataFrame
        Each row holds one series' neighbours, and zeros elsewhere.

    Examples
    --------
    >>> from sktime_glide import knn_graph
    >>> from sktime_glide.datasets import make_npr
    >>> set((knn_graph(make_npr(random_state=0), k=2) != 0).sum(axis=1))
    {2}
    """
    check_integer("k", k, 1)
    graph = similarity_graph(y, similarity, lag)
    return graph.where(nearest_neighbours(graph.abs().to_numpy(), k), 0.0)


def lasso_graphs(
    y: Any,
    bandwidth: int = 100,
    *,
    kernel: str = "box",
    alpha: float = 0.1,
    step_length: int | None = None,
    trailing: bool = True,
) -> pd.DataFrame:
    """Estimate a sparse graph at regular times, by Theorem 3.1.

    At each time, rows are weighted by a kernel of their distance ``d``, and the graphical lasso
    runs on the weighted correlations, each from the rows where both series exist. The graphs end
    at the last row, and start once ``bandwidth`` rows are in.

    Parameters
    ----------
    y : pd.DataFrame or np.ndarray
        Rows by series.
    bandwidth : int, default=100
        The kernel's width ``h`` in rows.
    kernel : {"box", "gaussian", "exponential"}, default="box"
        Weights ``d < h``, ``exp(-(d / h)**2 / 2)`` or ``exp(-d / h)``.
    alpha : float, default=0.1
        The penalty; larger values give fewer edges.
    step_length : int, optional
        Rows from one graph to the next; by default ``bandwidth``.
    trailing : bool, default=True
        Weigh only rows up to each time. False also reads later rows: use it to describe the
        past, never as a forecasting feature.

    Returns
    -------
    pd.DataFrame
        Partial correlations, zero where there is no edge. ``graphs.loc[time]`` is one graph.

    Examples
    --------
    >>> from sktime_glide import lasso_graphs
    >>> from sktime_glide.datasets import make_npr
    >>> graphs = lasso_graphs(make_npr(n_series=5, random_state=0), bandwidth=600)
    >>> graphs.index.unique("time").tolist(), graphs.loc[2399].shape
    ([599, 1199, 1799, 2399], (5, 5))
    """
    check_integer("bandwidth", bandwidth, 2)
    check_choice("kernel", kernel, KERNELS)
    check_number("alpha", alpha, 0, np.inf, closed=False)
    check_integer("step_length", step_length, 1, optional=True)
    check_choice("trailing", trailing, (True, False))
    layout, values = read_frame(y)
    if len(values) < bandwidth:
        raise ValueError(f"y has {len(values)} rows, fewer than bandwidth={bandwidth}. Lower it.")
    rows = np.arange(len(values) - 1, bandwidth - 2, -(step_length or bandwidth))[::-1]
    local = (kernel_correlation(values, row, kernel, bandwidth, trailing) for row in rows)
    return layout.graphs(np.stack([partial_correlations(one, alpha) for one in local]), rows)
