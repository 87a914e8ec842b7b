"""The fixed-graph null of the TCV test: whitened rows, shuffled."""

from collections.abc import Iterator

import numpy as np
from scipy.ndimage import maximum_filter1d, minimum_filter1d, uniform_filter1d

from sktime_glide.preprocessing.gaps import fill_forward

ORDER = 3  # lags of the autoregression that removes serial dependence


def whiten(values: np.ndarray, window: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Return rows that are exchangeable under a fixed graph, their places, and who is idle.

    The rows are the residuals of a short autoregression, each series divided by its local size
    and each row by its length. A series is idle in a run of gaps or a long flat stretch. Rows
    with no value at all are left out.
    """
    places = np.flatnonzero(~np.isnan(values).all(axis=1))
    values = values[places]
    still = ~(np.abs(np.diff(fill_forward(values, np.nan), axis=0, prepend=np.nan)) > 0)
    idle = _runs(still, max(window // 2, 4) | 1) | _runs(np.isnan(values), 5)
    masked = np.ma.masked_array(values, np.isnan(values) | idle)
    z = ((masked - masked.mean(axis=0)) / masked.std(axis=0)).filled(np.nan)
    # A second fit weighs each row by its size, so that a few wild rows do not settle the weights.
    size = np.linalg.norm(np.nan_to_num(_residuals(z, np.ones((len(z) - ORDER, 1)))), axis=1)
    residuals = _residuals(z, 1 / np.maximum(size, 0.1 * np.median(size) + 1e-12)[:, None])
    seen = ~np.isnan(residuals)
    residuals = _unit_rows(np.nan_to_num(residuals))
    size = uniform_filter1d(np.abs(residuals), 4 * window, axis=0)
    share = uniform_filter1d(seen.astype(float), 4 * window, axis=0)
    residuals = _unit_rows(residuals * share / np.maximum(size, 1e-12))
    return (
        (residuals if seen.all() else np.where(seen, residuals, np.nan)),
        places[ORDER:],
        idle[ORDER:],
    )


def _unit_rows(x: np.ndarray) -> np.ndarray:
    return x / np.maximum(np.linalg.norm(x, axis=1, keepdims=True), 1e-12)


def _runs(marked: np.ndarray, length: int) -> np.ndarray:
    return maximum_filter1d(minimum_filter1d(marked, length, axis=0), length, axis=0)


def _residuals(z: np.ndarray, weight: np.ndarray) -> np.ndarray:
    """Regress on each series' own lags, then on all series' lags if there are rows enough."""
    held = fill_forward(z, 0.0)
    lags = [held[ORDER - k : len(z) - k] for k in range(1, ORDER + 1)]
    residuals = z[ORDER:].copy()
    for i in range(z.shape[1]):
        own = np.column_stack([np.ones(len(residuals)), *(lag[:, i] for lag in lags)])
        usable = ~np.isnan(residuals[:, i])
        weighted = (own * weight)[usable], (residuals[:, i] * weight[:, 0])[usable]
        residuals[:, i] -= own @ np.linalg.lstsq(*weighted)[0]
    depth = min(ORDER, len(residuals) // (10 * z.shape[1]))
    if depth:
        past = np.hstack(lags[:depth])
        heavy = (past * weight**2).T
        residuals -= past @ np.linalg.lstsq(heavy @ past, heavy @ np.nan_to_num(residuals))[0]
    # What is left of an exactly predictable series is rounding, not signal.
    return np.where(np.abs(residuals) < 1e-9, 0.0, residuals)


def shuffles(idle: np.ndarray, count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    """Yield row orders that swap only rows in which the same series are idle."""
    packed = np.ascontiguousarray(np.packbits(idle, axis=1))
    group = np.unique(packed.view(f"V{packed.shape[1]}")[:, 0], return_inverse=True)[1]
    members = np.split(np.argsort(group, kind="stable"), np.cumsum(np.bincount(group))[:-1])
    for _ in range(count):
        order = np.empty(len(group), int)
        for rows in members:
            order[rows] = rng.permutation(rows)
        yield order
