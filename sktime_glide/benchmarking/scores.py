"""Errors summed for each origin, the metrics that pool them, and their uncertainty."""

import math

import numpy as np
import pandas as pd
from scipy import stats

from sktime_glide.benchmarking.tasks import Task
from sktime_glide.preprocessing.scaling import location_and_scale

DECILES = tuple(k / 10 for k in range(1, 10))
NOMINAL_COVERAGE = 0.8  # between the first and the last decile
METRICS = ("MAE", "RMSE", "MAPE", "MASE", "seasonal MASE", "SQL", "pinball", "coverage")
COUNT = "count"
_PINBALL_LEVELS = [DECILES.index(level) for level in (0.1, 0.5, 0.9)]
_CONFIDENCE = 0.95


def error_sums(task: Task, points: np.ndarray, deciles: np.ndarray | None) -> dict[str, np.ndarray]:
    """Return each metric's (origin, step) sums over the series that have a target there."""
    values, origins = task.y.to_numpy(), np.array(task.origins)
    truth = values[origins[:, None] + np.arange(task.horizon)]
    deviation = location_and_scale(values[: origins[0]])[1]
    one_step = _naive_error(values, 1, origins[:1], deviation)
    seasonal = _naive_error(values, task.season, origins, deviation)
    error = np.abs(truth - points)
    terms = {
        COUNT: np.ones_like(error),
        "MAE": error / deviation,
        "RMSE": np.square(error / deviation),
        "MAPE": error / np.abs(np.where(truth == 0, np.nan, truth)),
        "MASE": error / one_step,
        "seasonal MASE": error / seasonal,
    }
    if deciles is not None:
        miss, levels = truth[..., None] - deciles, np.array(DECILES)
        pinball = np.maximum(levels * miss, (levels - 1) * miss)
        terms["SQL"] = 2 * pinball.mean(axis=-1) / seasonal
        terms["pinball"] = pinball[..., _PINBALL_LEVELS].mean(axis=-1) / deviation
        terms["coverage"] = (miss[..., 0] >= 0) & (miss[..., -1] <= 0)
    return {name: term.sum(axis=-1, where=~np.isnan(truth)) for name, term in terms.items()}


def _naive_error(
    values: np.ndarray, lag: int, origins: np.ndarray, otherwise: np.ndarray
) -> np.ndarray:
    """Return (origin, 1, series): the mean size of the changes over ``lag`` rows before each."""
    error = pd.DataFrame(values).diff(lag).abs().expanding().mean().to_numpy()[origins - 1]
    return np.where(error > 0, error, otherwise)[:, None]


def origin_blocks(origins: range, horizon: int) -> np.ndarray:
    """Return the first position of each run of origins whose errors count as independent.

    A run spans at least two horizons, and grows with the root of the number of origins.
    """
    length = max(math.ceil(2 * horizon / origins.step), math.isqrt(len(origins)))
    blocks = max(len(origins) // length, 1)
    return np.arange(blocks) * len(origins) // blocks


def pooled(
    sums: dict[str, np.ndarray], metric: str, horizon: int, blocks: np.ndarray
) -> np.ndarray:
    """Return a metric over steps 1 to ``horizon``: on all origins, then without each block."""

    def totals(name: str) -> np.ndarray:
        by_block = np.add.reduceat(sums[name][:, :horizon].sum(axis=1), blocks)
        return by_block.sum() - np.append(0, by_block)

    if metric not in sums:
        return np.full(len(blocks) + 1, np.nan)
    count = totals(COUNT)
    mean = totals(metric) / np.where(count > 0, count, np.nan)
    return np.sqrt(mean) if metric == "RMSE" else mean


def interval(estimates: np.ndarray) -> tuple[float, float]:
    """Return the jackknife's 95% interval for what :func:`pooled` gives, or a difference of two."""
    whole, without = estimates[0], estimates[1:]
    freedom = len(without) - 1
    if freedom < 1:
        return np.nan, np.nan
    margin = stats.t.ppf((1 + _CONFIDENCE) / 2, freedom) * np.sqrt(freedom * without.var())
    return whole - margin, whole + margin
