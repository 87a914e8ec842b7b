"""The season pooled over a series' neighbours, which is less noisy than its own."""

from typing import NamedTuple

import numpy as np

from sktime_glide.preprocessing.windows import order_statistics
from sktime_glide.references import cycles
from sktime_glide.references.base import Observations, Problem
from sktime_glide.references.path import Path

CYCLES = 8
# The prior's window holds enough cycles of a shorter season for the series' own to be the better.
SHORTEST_PERIOD, LONGEST_PERIOD = 32, 400
LEAST_CYCLES = 1.5
OWN_WEIGHT = 0.3  # as a correlation
LARGEST_SWING = 0.97  # the quantile up to which swings count


class Maker(NamedTuple):
    """The neighbours' earlier cycles, each scaled to the size of the series' own swings."""

    period: float
    lags: list[int]
    memory: int
    stride: int

    @property
    def reach(self) -> int:
        """Rows before a time that its value reads."""
        return self._cycles.reach

    @property
    def _cycles(self) -> cycles.Maker:
        return cycles.Maker(self.period, self.lags, detrend=True)

    def fit(self, rows: Observations) -> np.ndarray:
        """Return the (series, 1) size of each series' swings over a quarter of a cycle."""
        lag = max(round(self.period / 4), 1)
        swings = np.abs(rows.values[:, lag:] - rows.values[:, :-lag])
        swings = np.pad(swings, [(0, 0), (1, 0)], constant_values=np.nan)
        swings = np.minimum(swings, order_statistics(swings, (LARGEST_SWING,)))
        count = (swings == swings).sum(1, keepdims=True)
        return np.nansum(swings, 1, keepdims=True) / count.clip(1)

    def path(self, sizes: np.ndarray, rows: Observations) -> Path:
        """Return the path."""
        assert rows.neighbours is not None
        own = self._cycles.path(None, rows)
        known = (own.values == own.values) & (sizes > 0)
        shapes = np.divide(own.values, sizes, np.zeros(known.shape, np.float32), where=known)
        alike = rows.neighbours._replace(weights=rows.neighbours.weights.clip(0))
        weight = alike.mix(known.astype(np.float32))
        pooled = (alike.mix(shapes) + OWN_WEIGHT * shapes) / (weight + OWN_WEIGHT * known + 1e-9)
        return own._replace(values=np.where((weight > 0) & (sizes > 0), pooled * sizes, np.nan))


def choose(problem: Problem) -> list[Maker]:
    """Pool the longest season that the rows hold."""
    longest = min(problem.rows / LEAST_CYCLES, LONGEST_PERIOD)
    periods = [period for period in problem.periods if SHORTEST_PERIOD <= period <= longest]
    if not (problem.has_neighbours and periods):
        return []
    period = periods[-1]
    aligned = len(periods) > 1 and period > problem.window / 2
    lags = cycles.cycle_lags(period, CYCLES, round(periods[0]) if aligned else 1)
    memory = min(lags[-1], problem.rows)
    return [Maker(lags[0] if aligned else period, lags, memory, max(memory // 4, 1))]
