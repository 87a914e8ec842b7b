"""Correlations of series with gaps, each from the rows where both series exist."""

import numpy as np
from scipy.stats import rankdata

_FEWEST_ROWS = 3  # any two rows lie on a line
_ROUNDING = 1e-13  # a variance below this share of the mean square is that of a flat stretch


def pairwise_pearson(
    left: np.ndarray, right: np.ndarray, weights: np.ndarray | None = None
) -> np.ndarray:
    """Correlate each column of ``left`` with each of ``right``; 0 where that is undefined."""
    root = np.sqrt(np.ones(len(left)) if weights is None else weights)[:, None]
    x, has_x = _centred(left, root)
    y, has_y = (x, has_x) if right is left else _centred(right, root)
    total = (has_x.T @ has_y).clip(np.finfo(float).tiny)
    sum_x, squares_x = x.T @ has_y, (x * x / root).T @ has_y
    sum_y, squares_y = (
        (sum_x.T, squares_x.T) if right is left else (has_x.T @ y, has_x.T @ (y * y / root))
    )
    variance_x, variance_y = squares_x - sum_x**2 / total, squares_y - sum_y**2 / total
    defined = (variance_x > _ROUNDING * squares_x) & (variance_y > _ROUNDING * squares_y)
    common = total if weights is None else np.sign(has_x).T @ np.sign(has_y)
    defined &= common >= min(_FEWEST_ROWS, len(left))
    scale = np.sqrt(np.where(defined, variance_x * variance_y, np.inf))
    return ((x.T @ y - sum_x * sum_y / total) / scale).clip(-1, 1)


def _centred(values: np.ndarray, root: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the weighted values, near zero and within one of it, and their weighted presence."""
    seen = ~np.isnan(values)
    x = np.where(seen, values - np.fmin.reduce(values, axis=0), 0.0)  # exact zeros if flat
    x /= x.max(axis=0).clip(np.finfo(float).tiny)
    x -= x.sum(axis=0) / seen.sum(axis=0).clip(1)
    present = seen * root
    return x * present, present


def pairwise_spearman(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Return rank correlations, with each pair ranked on its own common rows."""
    x, y = _Ranking(left), _Ranking(right)
    graph = np.zeros((left.shape[1], right.shape[1]))
    for i in range(len(graph)):
        others = slice(i if right is left else 0, None)
        common = x.seen[i] & y.seen[others]
        a, b = x.within(slice(i, i + 1), common), y.within(others, common)
        scale = np.sqrt(np.vecdot(a, a) * np.vecdot(b, b))
        defined = (scale > 0) & (common.sum(axis=1) >= min(_FEWEST_ROWS, len(left)))
        graph[i, others] = np.vecdot(a, b) / np.where(defined, scale, np.inf)
    return (graph + np.triu(graph, 1).T if right is left else graph).clip(-1, 1)


class _Ranking:
    """Series sorted once, so that ranking any subset of their rows is only counting."""

    def __init__(self, values: np.ndarray) -> None:
        self.seen = np.ascontiguousarray(~np.isnan(values.T))  # (series, time), as are the rest
        filled = np.where(self.seen, values.T, np.inf)
        self.order = np.argsort(filled, axis=1)
        self.below = rankdata(filled, "min", axis=1).astype(int) - 1
        self.up_to = rankdata(filled, "max", axis=1).astype(int)

    def within(self, series: slice, rows: np.ndarray) -> np.ndarray:
        """Return twice the centred ranks among the marked ``rows``, and zero elsewhere."""
        count = np.zeros((len(rows), rows.shape[1] + 1))
        np.cumsum(np.take_along_axis(rows, self.order[series], 1), axis=1, out=count[:, 1:])
        below = np.take_along_axis(count, self.below[series], 1)
        return (below + np.take_along_axis(count, self.up_to[series], 1) - count[:, -1:]) * rows
