"""Gaps in (time, ...) arrays."""

import numpy as np


def last_seen(values: np.ndarray) -> np.ndarray:
    """Return, for each cell, the newest row at or before it with a value, or -1."""
    rows = np.arange(len(values), dtype=np.int32).reshape(-1, *[1] * (values.ndim - 1))
    return np.maximum.accumulate(np.where(np.isnan(values), -1, rows), axis=0)


def fill_forward(values: np.ndarray, before: np.ndarray | float) -> np.ndarray:
    """Fill each gap with the value before it; ``before`` stands ahead of the first row."""
    if not np.isnan(values).any():
        return values
    seen = last_seen(values)
    return np.where(seen < 0, before, np.take_along_axis(values, seen, axis=0))
