"""Temporal correlation volatility (TCV) as one number."""

import warnings
from typing import Any

import numpy as np

from sktime_glide._checks import check_integer
from sktime_glide.frames import read_frame
from sktime_glide.graphs.similarity import Similarity, check_similarity
from sktime_glide.graphs.volatility import graph_distance, squared_changes


def check_windows(window_length: int, step_length: int, lag: int, similarity: Similarity) -> None:
    """Check the parameters that all forms of TCV share."""
    check_integer("window_length", window_length, 2)
    check_integer("step_length", step_length, 1)
    check_integer("lag", lag, 0)
    check_similarity(similarity)


def has_pairs(values: np.ndarray) -> bool:
    """Tell whether there are two series to relate, and warn if not."""
    if values.shape[1] == 1:
        warnings.warn("TCV of a single series is zero: it needs two or more.", stacklevel=3)
    return values.shape[1] > 1


def check_rows(values: np.ndarray, needed: int) -> None:
    """Refuse too few rows for the windows."""
    if len(values) < needed:
        raise ValueError(
            f"y has {len(values)} rows, but these windows need at least {needed}. Pass more rows "
            "or a shorter window_length."
        )


def tcv(
    y: Any,
    window_length: int = 24,
    step_length: int = 1,
    *,
    similarity: Similarity = "pearson",
    lag: int = 0,
) -> float:
    """Return the temporal correlation volatility of ``y``, the paper's Eq. 1.

    With ``A[k]`` the similarity graph of window ``k`` of ``N`` series, this is the mean of
    ``|A[k] - A[k-1]|_F / (2 N)``. Much of it is sampling noise; :func:`tcv_test` tells whether
    it exceeds what a fixed graph gives.

    A gap, or an absent row, counts as the mean of its series in that window. A series that is
    flat or empty in a window has correlation 0 with the others and 1 with itself.

    Parameters
    ----------
    y : pd.DataFrame or np.ndarray
        Rows by series. In a panel, each (instance, column) pair is a series. A single series
        gives zero, with a warning.
    window_length : int, default=24
        Rows in a window.
    step_length : int, default=1
        Rows from one window to the next.
    similarity : {"pearson", "spearman"} or callable, default="pearson"
        A function gets a window as an array of rows by series, with gaps filled, and returns a
        square matrix. Entries that are not finite count as 0.
    lag : int, default=0
        Relate each series to the others ``lag`` rows earlier, to measure lead-lag change.

    Returns
    -------
    float
        Between 0 and 1 for the two correlations.

    Examples
    --------
    >>> from sktime_glide import tcv
    >>> from sktime_glide.datasets import make_npr
    >>> 0 < tcv(make_npr(random_state=0)) < 1
    True
    """
    check_windows(window_length, step_length, lag, similarity)
    values = read_frame(y)[1]
    check_rows(values, window_length + step_length + lag)
    if not has_pairs(values):
        return 0.0
    squares = squared_changes(values, window_length, step_length, 1, lag, similarity)
    return float(graph_distance(squares, values.shape[1]).mean())
