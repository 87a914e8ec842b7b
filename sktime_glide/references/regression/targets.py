"""The series as the regression sees them: on a plain or a logarithmic scale, less their drift."""

from typing import NamedTuple

import numpy as np

from sktime_glide.preprocessing.windows import order_statistics

LEVEL_REMOVED = 0.85  # share of each block's mean that is taken out, so that drift is no effect
LOG_OFFSET = 0.02  # share of the mean that is added before taking logarithms
TAIL = 0.01  # the range of a series leaves out this share at each end
TAME_LEVEL, TAME_FACTOR = 0.97, 2.5  # tamed values reach this multiple of this quantile
_LARGEST = 1e6


class Scaled(NamedTuple):
    """Arrays that begin (scale, series): plain, then logarithmic."""

    linked: np.ndarray  # the values on each scale
    standardised: np.ndarray  # less their block means, over `unit`, and 0 in gaps
    unit: np.ndarray
    log_jacobian: np.ndarray  # makes errors on the two scales comparable
    log_offset: np.ndarray  # 0 on the plain scale


def less_block_means(x: np.ndarray, block: int, seen: np.ndarray | None = None) -> np.ndarray:
    """Take most of the mean of each ``block`` rows, and the rest of the whole mean, out."""
    rows = x.shape[-1]
    starts = np.append(0, np.arange(rows % block + block, rows, block))
    lengths = np.diff(starts, append=rows)
    counts = lengths if seen is None else np.add.reduceat(seen, starts, -1, dtype=int)
    totals = np.add.reduceat(x, starts, -1)
    whole = totals.sum(-1, keepdims=True) / counts.sum(-1, keepdims=True).clip(1)
    means = whole + LEVEL_REMOVED * (totals / counts.clip(1) - whole)
    return x - means.astype(x.dtype).repeat(lengths, -1)


def quantile_columns(values: np.ndarray, levels: tuple[float, ...]) -> np.ndarray:
    """Return (level, ..., 1) quantiles over the last axis; 0 where there is no value."""
    found = np.nan_to_num(order_statistics(values.reshape(-1, values.shape[-1]), levels))
    return found.T.reshape(len(levels), *values.shape[:-1], 1)


def tamed(z: np.ndarray, seen: np.ndarray) -> np.ndarray:
    """Clip centred values, so that no bad reading counts for more than a large true one."""
    limit = TAME_FACTOR * quantile_columns(np.where(seen, np.abs(z), np.nan), (TAME_LEVEL,))[0]
    return z.clip(-limit, limit)


def on_both_scales(y: np.ndarray, block: int) -> Scaled:
    """Prepare (series, time) values. A series that goes below zero has no logarithmic scale."""
    seen = y == y
    count, (low, high) = seen.sum(1).clip(1), quantile_columns(y, (TAIL, 1 - TAIL))
    offset = LOG_OFFSET * (y.clip(low, high).sum(1, where=seen) / count)[:, None] * (low >= 0)
    logs = np.log(np.maximum(y, 0) + np.where(offset > 0, offset, 1))
    linked = np.stack([y, logs])
    least, low, centre, high, most = quantile_columns(linked, (0, TAIL, 0.5, 1 - TAIL, 1))
    unit = np.where(high > low, high - low, np.where(most > least, most - least, 1))
    z = np.where(seen, (linked - centre) / unit, 0).clip(-_LARGEST, _LARGEST)
    bounded = z.clip((low - centre) / unit - 1, (high - centre) / unit + 1)
    z = (less_block_means(bounded, block, seen) + z - bounded) * seen
    jacobian = np.log(unit[..., 0])
    jacobian[1] += np.where(offset[:, 0] > 0, logs.sum(1, where=seen) / count, np.inf)
    return Scaled(linked, z.astype(np.float32), unit, jacobian, np.stack([0 * offset, offset]))
