"""Temporal correlation volatility (TCV) as one number, and as a test."""

import warnings
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pandas as pd

from sktime_glide._checks import check_integer
from sktime_glide.frames import read_frame
from sktime_glide.graphs import null
from sktime_glide.graphs.similarity import Similarity, check_similarity
from sktime_glide.graphs.volatility import graph_distance, shares, squared_changes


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


def _check_rows(values: np.ndarray, needed: int) -> None:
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
    _check_rows(values, window_length + step_length + lag)
    if not has_pairs(values):
        return 0.0
    squares = squared_changes(values, window_length, step_length, 1, lag, similarity)
    return float(graph_distance(squares, values.shape[1]).mean())


@dataclass(frozen=True)
class TCVTestResult:
    """What :func:`tcv_test` found.

    Attributes
    ----------
    tcv : float
        Eq. 1 on the whitened rows, over windows that do not overlap.
    ratio : float
        ``tcv`` over its mean under a fixed graph; 1 means no more change than chance.
    p_value : float
        The chance of a TCV at least this large under a fixed graph.
    changes : pd.Series
        Each window's distance from the one before, at the time of its last row.
    null_band : tuple of float
        The range that holds 95% of single changes under a fixed graph.
    shares : pd.DataFrame
        Each series' share of each change; a row sums to one.
    """

    tcv: float
    ratio: float
    p_value: float
    changes: pd.Series = field(repr=False)
    null_band: tuple[float, float] = field(repr=False)
    shares: pd.DataFrame = field(repr=False)


def tcv_test(
    y: Any,
    window_length: int = 24,
    *,
    similarity: Similarity = "pearson",
    lag: int = 0,
    n_permutations: int = 199,
    random_state: int | None = None,
) -> TCVTestResult:
    """Test whether the relationships in ``y`` change more than chance would make them.

    The residuals of a short vector autoregression are freed of their volatility. Their TCV, over
    windows that do not overlap, is compared with that of the same rows shuffled. Runs of gaps
    and flat stretches stay where they are in a shuffle, so they do not count as change. Rows with
    no value at all are skipped.

    Parameters
    ----------
    y : pd.DataFrame or np.ndarray
        Rows by series.
    window_length : int, default=24
        Rows in a window. The test is keenest on graphs that last one to a few windows.
    similarity : {"pearson", "spearman"} or callable, default="pearson"
        As in :func:`tcv`.
    lag : int, default=0
        0 tests same-instant correlation; 1 or more tests who leads whom.
    n_permutations : int, default=199
        Shuffles; the smallest p-value is ``1 / (n_permutations + 1)``.
    random_state : int, optional
        Seed of the shuffles.

    Returns
    -------
    TCVTestResult
        The observed TCV, its ratio to the null, the p-value, and when and where it changed.

    Examples
    --------
    >>> from sktime_glide import tcv_test
    >>> from sktime_glide.datasets import make_switching
    >>> y = make_switching(n_timepoints=2000, mean_duration=50, random_state=0)
    >>> tcv_test(y, lag=1, random_state=0).p_value
    0.005
    """
    check_windows(window_length, 1, lag, similarity)
    check_integer("n_permutations", n_permutations, 1)
    check_integer("random_state", random_state, 0, optional=True)
    layout, values = read_frame(y)
    _check_rows(values[~np.isnan(values).all(axis=1)], 2 * window_length + lag + null.ORDER)
    rows, places, idle = null.whiten(values, window_length)
    n, pairs = values.shape[1], has_pairs(values)

    def squares(sample: np.ndarray, by_series: bool = False) -> np.ndarray:
        found = squared_changes(sample, window_length, window_length, 1, lag, similarity, by_series)
        return found * pairs

    observed = graph_distance(squares(rows), n)
    orders = null.shuffles(idle, n_permutations, np.random.default_rng(random_state))
    shuffled = np.array([graph_distance(squares(rows.take(order, 0)), n) for order in orders])
    statistic, chance = observed.mean(), shuffled.mean(axis=1)
    ends = lag - 1 + window_length * np.arange(2, len(observed) + 2)
    times = layout.grid.times(places[ends])
    low, high = np.quantile(shuffled, [0.025, 0.975])
    return TCVTestResult(
        tcv=float(statistic),
        ratio=float(statistic / chance.mean()) if chance.any() else 1.0,
        p_value=float((1 + (chance >= statistic - 1e-12).sum()) / (1 + n_permutations)),
        changes=pd.Series(observed, times, name="tcv"),
        null_band=(float(low), float(high)),
        shares=pd.DataFrame(shares(squares(rows, True)), times, layout.series),
    )
