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
NEWEST_HALF_LIFE, CALM_HALF_LIFE = 2, 8  # in logged origins: to notice a rise in noise, and a fall
# How many independent errors an estimate needs to count as much as the one that it is shrunk to.
POOLED_WEIGHT, STEP_WEIGHT, PHASE_WEIGHT, SERIES_WEIGHT = 20.0, 30.0, 20.0, 60.0
NEWEST_WEIGHT, CALM_WEIGHT = 3.0, 1.0
DOUBT = 0.5  # of the rates of one series and of the newest rows, which rest on few errors
PHASE_SHARPNESS = 5.0  # an origin a twelfth of a cycle away counts about half
LARGEST_SIZE = 3.0  # of an error, in spreads
# A mean size may be too low by this factor for heavy tails, and this much for one error by chance.
SHAPE_MARGIN, CHANCE_MARGIN = 1.1, 1.4
LEAST_CEILING = 0.25
_FACTORS = np.geomspace(0.5, 4, 61)
_NORMAL = ndtri((np.arange(2000) + 0.5) / 2000) / ndtri(1 - TAIL)
_MISS_RATES = expit((_FACTORS[:, None] * _NORMAL - 1) / SOFTNESS).mean(1)
_CALIBRATED, _NORMAL_SIZE = float(np.interp(1, _FACTORS, _MISS_RATES)), np.abs(_NORMAL).mean()
# Of (2, origin, series, step) totals, the axes that are pooled for an estimate.
_OF_TABLE, _OF_STEP, _OF_SERIES = (2, 3), (2,), (3,)


def _judged(log: ErrorLog, rows: RowBuffer, steps: list[int]) -> tuple[np.ndarray, np.ndarray]:
    """Return two (2, origin, series, step) arrays, each of a sum and of what it is a sum over.

    The first has the soft count of misses and the sides that could miss. The second has the errors'
    sizes, which are 1 on average if the intervals are right.
    """
    errors = log.errors(rows, steps)
    # The 80% interval of a series that is mostly zero says nothing of its sales' sizes.
    errors[is_zero(log.medians, log.counts, log.rests_on_zero)] = np.nan
    # A quantile that lies under a floor of zero is never given, so it cannot be judged.
    floor = np.where(log.rests_on_zero, -0.5 * log.counts, -np.inf)
    misses, sizes = np.zeros((2, 2, *errors.shape))
    for level in (TAIL, 1 - TAIL):
        spread = log.distances[..., LOGGED_LEVELS.index(level)]
        judged = (errors == errors) & (spread != 0) & (log.medians + spread > floor)
        ratio = np.divide(errors, spread, np.zeros_like(errors), where=judged)
        misses += [expit((ratio - 1) / SOFTNESS) * judged, judged]
        sizes += [ratio.clip(0, LARGEST_SIZE) / _NORMAL_SIZE, judged / 2]
    return misses, sizes


def _weighted(weights: np.ndarray, counted: np.ndarray) -> np.ndarray:
    """Sum (2, logged origin, series, step) with (origin, logged origin, step) weights."""
    return (weights.transpose(2, 0, 1) @ counted.transpose(0, 3, 1, 2)).transpose(0, 2, 3, 1)


def _pooled(totals: np.ndarray, axes: tuple[int, ...]) -> np.ndarray:
    """Sum along some axes. What is pooled is not independent, so it counts by its root."""
    pooled = totals.sum(axes, keepdims=True)
    return pooled * (pooled.size / totals.size) ** 0.5


def _rate(
    totals: np.ndarray, axes: tuple[int, ...], weight: float, default: Any, doubt: float = 0.0
) -> np.ndarray:
    """Pool misses and sides, and shrink their ratio to a default.

    With ``doubt``, an excess counts only beyond that many times the variance that chance gives it.
    """
    misses, sides = _pooled(totals, axes)
    excess = misses - sides * default
    beyond_chance = 1 - doubt * sides * default * (1 - default) / (excess**2 + 1e-12)
    return default + excess * beyond_chance.clip(0) / (sides + weight)


def _factor(rates: np.ndarray) -> np.ndarray:
    """Return the size of the normal errors that would miss at these rates."""
    return np.interp(rates, _MISS_RATES, _FACTORS)


def _ceiling(sizes: np.ndarray, axes: tuple[int, ...]) -> np.ndarray:
    """Return the largest factor that the errors' mean size allows."""
    total, count = _pooled(sizes, axes)
    margin = SHAPE_MARGIN + CHANCE_MARGIN / np.sqrt(count + 1e-12)
    return (margin * (total + CALM_WEIGHT) / (count + CALM_WEIGHT)).clip(LEAST_CEILING)


def _factors(
    misses: np.ndarray,
    sizes: np.ndarray,
    since: np.ndarray,
    schedule: LogSchedule,
    periods: list[float],
) -> np.ndarray:
    """Return (origin, series, step) factors; ``since`` is (origin, logged origin, 1) rows."""
    age = since - np.array(schedule.steps)
    known = schedule.worth * ((age >= 0) & (since <= schedule.memory))

    def recent(counted: np.ndarray, half_life: float) -> np.ndarray:
        return _weighted(known * 0.5 ** (age.clip(0) / (half_life * schedule.stride)), counted)

    totals = recent(misses, schedule.origins / HALF_LIVES)
    overall = _rate(totals, _OF_TABLE, POOLED_WEIGHT, _CALIBRATED)
    rates = _rate(totals, _OF_STEP, STEP_WEIGHT, overall)
    if periods:  # a pattern over the cycle lasts, so old errors count in full
        likeness = np.exp(PHASE_SHARPNESS * (np.cos(2 * np.pi * since / periods[0]) - 1))
        usual = _rate(_weighted(known, misses), _OF_STEP, 1, _CALIBRATED)
        rates *= _rate(_weighted(known * likeness, misses), _OF_STEP, PHASE_WEIGHT, usual) / usual
    rates = rates * _rate(totals, _OF_SERIES, SERIES_WEIGHT, overall, DOUBT) / overall
    newest = _rate(recent(misses, NEWEST_HALF_LIFE), _OF_TABLE, NEWEST_WEIGHT, overall, DOUBT)

    calm = recent(sizes, CALM_HALF_LIFE)
    ceiling = np.minimum(_ceiling(calm, _OF_TABLE), _ceiling(calm, _OF_SERIES))
    return _factor(rates * newest / overall) * (ceiling / _factor(newest)).clip(max=1)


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
    right rate. Where nothing misses, no rate tells how much too wide the intervals are, so the
    errors' mean size sets a ceiling.
    """
    logged, n = np.log(schedule.steps), log.medians.shape[1]
    (misses, sizes), factors = _judged(log, rows, schedule.steps), []
    for block in blocks(len(origins), len(logged) * (2 * schedule.origins + 8 * n), 2**18):
        chosen = origins[block]
        near = slice(*np.searchsorted(log.origins, [chosen[0] - schedule.memory, chosen[-1]]))
        since = (chosen[:, None] - log.origins[near])[..., None]
        factors.append(_factors(misses[:, near], sizes[:, near], since, schedule, periods))
    interpolation = [np.interp(np.log(steps), logged, unit) for unit in np.eye(len(logged))]
    return np.concatenate(factors) @ np.array(interpolation)
