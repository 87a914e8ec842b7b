"""Intervals that learn from their own errors."""

import numpy as np
from scipy.special import expit, ndtri

from sktime_glide.frames.buffer import RowBuffer
from sktime_glide.preprocessing.windows import blocks
from sktime_glide.uncertainty.errors import LOGGED_LEVELS, ErrorLog, LogSchedule

TAIL = 0.1  # the intervals are calibrated at this level and its opposite
SOFTNESS = 0.15  # in spreads; a soft count of misses is not flipped by rounding
HALF_LIVES = 3  # in the log's memory
# How many independent errors an estimate needs to count as much as the one that it is shrunk to.
POOLED_WEIGHT, STEP_WEIGHT, SERIES_WEIGHT = 50.0, 150.0, 90.0
_FACTORS = np.geomspace(0.5, 4, 61)
_NORMAL = ndtri((np.arange(2000) + 0.5) / 2000) / ndtri(1 - TAIL)
_MISS_RATES = expit((_FACTORS[:, None] * _NORMAL - 1) / SOFTNESS).mean(1)
_CALIBRATED = float(np.interp(1, _FACTORS, _MISS_RATES))


def _misses(log: ErrorLog, rows: RowBuffer, steps: list[int]) -> np.ndarray:
    """Return (2, origin, series, step): the soft count of misses, and the sides that could miss."""
    errors, misses, sides = log.errors(rows, steps), 0.0, 0.0
    for level in (TAIL, 1 - TAIL):
        spread = log.distances[..., LOGGED_LEVELS.index(level)]
        # A quantile that lies under a floor of zero is never given, so it cannot be judged.
        floor = np.where(log.rests_on_zero, -0.5 * log.counts, -np.inf)
        judged = (errors == errors) & (spread != 0) & (log.medians + spread > floor)
        ratio = np.divide(errors, spread, np.zeros_like(errors), where=judged)
        misses, sides = misses + expit((ratio - 1) / SOFTNESS) * judged, sides + judged
    return np.array([misses, sides])


def widening(
    log: ErrorLog, schedule: LogSchedule, rows: RowBuffer, origins: np.ndarray, steps: np.ndarray
) -> np.ndarray:
    """Return (origin, series, step) factors for the quantiles' distances from the median.

    The rate at which recent errors fell outside their 80% intervals is estimated for the whole
    table, then for each step and each series as far as there is evidence. The factor is the one
    that would bring normal errors from that rate to the right one.
    """
    logged, n = np.array(schedule.steps), log.medians.shape[1]
    counted, factors = _misses(log, rows, schedule.steps), []
    worth = schedule.worth
    interpolation = np.array(
        [np.interp(np.log(steps), np.log(logged), unit) for unit in np.eye(len(logged))]
    )
    for block in blocks(len(origins), len(logged) * (2 * schedule.origins + 8 * n), 2**18):
        chosen = origins[block]
        near = slice(*np.searchsorted(log.origins, [chosen[0] - schedule.memory, chosen[-1]]))
        since = (chosen[:, None] - log.origins[near])[..., None]
        age = since - logged
        weights = 0.5 ** (age.clip(0) * HALF_LIVES / schedule.memory) * worth
        weights *= (age >= 0) & (since <= schedule.memory)
        totals = (weights.transpose(2, 0, 1) @ counted[:, near].transpose(0, 3, 1, 2)).transpose(
            0, 2, 3, 1
        )

        def rate(
            axes: tuple[int, ...],
            weight: float,
            default: np.ndarray | float,
            totals: np.ndarray = totals,
        ) -> np.ndarray:
            pooled = totals.sum(axes, keepdims=True)
            misses, sides = pooled * (pooled.size / totals.size) ** 0.5
            return (misses + weight * default) / (sides + weight)

        overall = rate((2, 3), POOLED_WEIGHT, _CALIBRATED)
        rates = rate((2,), STEP_WEIGHT, overall) * rate((3,), SERIES_WEIGHT, overall) / overall
        factors.append(np.interp(rates, _MISS_RATES, _FACTORS) @ interpolation)
    return np.concatenate(factors)
