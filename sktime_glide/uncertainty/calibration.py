"""Intervals that learn from their own errors."""

from typing import Any

import numpy as np
from scipy.special import expit, ndtri

from sktime_glide.frames.buffer import RowBuffer
from sktime_glide.preprocessing.windows import blocks
from sktime_glide.uncertainty.errors import LOGGED_LEVELS, ErrorLog, LogSchedule
from sktime_glide.uncertainty.marginals import is_zero

TAIL = 0.1  # the intervals are calibrated at this level and its opposite
SOFTNESS = 0.15  # in spreads; a soft count of misses is not flipped by rounding
HALF_LIVES = 4  # in the log's memory
NEWEST_HALF_LIFE = 2  # in logged origins: the brief memory that notices a break
CAUTION = 0.5  # the share of a table-wide narrowing that is not made, as a calm may end
# How many independent errors an estimate needs to count as much as the one that it is shrunk to.
POOLED_WEIGHT, STEP_WEIGHT, PHASE_WEIGHT, SERIES_WEIGHT = 20.0, 150.0, 20.0, 60.0
NEWEST_WEIGHT = 3.0
DOUBT = 0.7  # of the rates of one series and of the newest rows, which rest on few errors
PHASE_SHARPNESS = 5.0  # an origin a twelfth of a cycle away counts about half
_FACTORS = np.geomspace(0.5, 4, 61)
_NORMAL = ndtri((np.arange(2000) + 0.5) / 2000) / ndtri(1 - TAIL)
_MISS_RATES = expit((_FACTORS[:, None] * _NORMAL - 1) / SOFTNESS).mean(1)
_CALIBRATED = float(np.interp(1, _FACTORS, _MISS_RATES))


def _misses(log: ErrorLog, rows: RowBuffer, steps: list[int]) -> np.ndarray:
    """Return (2, origin, series, step): the soft count of misses, and the sides that could miss."""
    errors, misses, sides = log.errors(rows, steps), 0.0, 0.0
    # The 80% interval of a series that is mostly zero says nothing of its sales' sizes.
    errors[is_zero(log.medians, log.counts, log.rests_on_zero)] = np.nan
    for level in (TAIL, 1 - TAIL):
        spread = log.distances[..., LOGGED_LEVELS.index(level)]
        # A quantile that lies under a floor of zero is never given, so it cannot be judged.
        floor = np.where(log.rests_on_zero, -0.5 * log.counts, -np.inf)
        judged = (errors == errors) & (spread != 0) & (log.medians + spread > floor)
        ratio = np.divide(errors, spread, np.zeros_like(errors), where=judged)
        misses, sides = misses + expit((ratio - 1) / SOFTNESS) * judged, sides + judged
    return np.array([misses, sides])


def _rate(
    totals: np.ndarray, axes: tuple[int, ...], weight: float, default: Any, doubt: float = 0.0
) -> np.ndarray:
    """Pool (2, origin, series, step) misses and sides, and shrink their ratio to a default.

    With ``doubt``, an excess counts only beyond that many times the variance that chance gives it.
    """
    pooled = totals.sum(axes, keepdims=True)
    misses, sides = pooled * (pooled.size / totals.size) ** 0.5  # what is pooled is not independent
    excess = misses - sides * default
    beyond_chance = 1 - doubt * sides * default * (1 - default) / (excess**2 + 1e-12)
    return default + excess * beyond_chance.clip(0) / (sides + weight)


def _factor(rates: np.ndarray) -> np.ndarray:
    """Return the size of the normal errors that would miss at these rates."""
    return np.interp(rates, _MISS_RATES, _FACTORS)


def _weighted_totals(weights: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """Sum (2, logged origin, series, step) with (origin, logged origin, step) weights."""
    return (weights.transpose(2, 0, 1) @ counted.transpose(0, 3, 1, 2)).transpose(0, 2, 3, 1)


def widening(
    log: ErrorLog,
    schedule: LogSchedule,
    rows: RowBuffer,
    origins: np.ndarray,
    steps: np.ndarray,
    periods: list[float],
) -> np.ndarray:
    """Return (origin, series, step) factors for the quantiles' distances from the median.

    The rate at which recent errors fell outside their 80% intervals is estimated for the whole
    table. It is then refined for each step, for this point of the first cycle, for each series and
    for the newest rows, as far as there is evidence. The factor would bring normal errors to the
    right rate.
    """
    logged, n = np.array(schedule.steps), log.medians.shape[1]
    counted, factors = _misses(log, rows, schedule.steps), []
    interpolation = [np.interp(np.log(steps), np.log(logged), unit) for unit in np.eye(len(logged))]
    for block in blocks(len(origins), len(logged) * (2 * schedule.origins + 8 * n), 2**18):
        chosen = origins[block]
        near = slice(*np.searchsorted(log.origins, [chosen[0] - schedule.memory, chosen[-1]]))
        since = (chosen[:, None] - log.origins[near])[..., None]
        age = since - logged
        known = schedule.worth * ((age >= 0) & (since <= schedule.memory))
        weights = known * 0.5 ** (age.clip(0) * HALF_LIVES / schedule.memory)
        totals = _weighted_totals(weights, counted[:, near])
        overall = _rate(totals, (2, 3), POOLED_WEIGHT, _CALIBRATED)
        by_step = _rate(totals, (2,), STEP_WEIGHT, overall)
        if periods:  # a pattern over the cycle lasts, so old errors count in full
            likeness = np.exp(PHASE_SHARPNESS * (np.cos(2 * np.pi * since / periods[0]) - 1))
            usual = _rate(_weighted_totals(known, counted[:, near]), (2,), 1, _CALIBRATED)
            at_phase = _weighted_totals(known * likeness, counted[:, near])
            by_step = by_step * _rate(at_phase, (2,), PHASE_WEIGHT, usual) / usual
        rates = by_step * _rate(totals, (3,), SERIES_WEIGHT, overall, DOUBT) / overall
        brief = known * 0.5 ** (age.clip(0) / (NEWEST_HALF_LIFE * schedule.stride))
        lately = _weighted_totals(brief, counted[:, near])
        newest = _rate(lately, (2, 3), NEWEST_WEIGHT, overall, DOUBT)
        caution = _factor(newest).clip(max=1) ** -CAUTION
        factors.append(caution * _factor(rates * newest / overall) @ np.array(interpolation))
    return np.concatenate(factors)
