"""Earlier days, weeks or years: the seasons that are too long for the prior's window."""

from typing import NamedTuple

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from sktime_glide.preprocessing.windows import blocks, moving_sum
from sktime_glide.references.base import Observations, Problem
from sktime_glide.references.path import Path

FEW_CYCLES, MANY_CYCLES = 6, 28
LONGEST_REACH = 8200  # rows


class Maker(NamedTuple):
    """The trimmed mean of a series' values at some earlier lags, one for each cycle."""

    period: float
    lags: list[int]
    detrend: bool
    memory: int = 0
    stride: int = 0

    @property
    def reach(self) -> int:
        """Rows before a time that its value reads."""
        return self.lags[-1] + self.detrend * self.lags[0]

    def fit(self, rows: Observations) -> None:
        """Fit nothing."""

    def path(self, fitted: None, rows: Observations) -> Path:
        """Return the path.

        Detrending takes out the mean of the last cycle. A level shift or a bad reading then
        disturbs only one cycle, which the trimming drops.
        """
        values, cycle, level = rows.values, self.lags[0], None
        n, length = values.shape
        if self.detrend:
            seen, starts = values == values, np.arange(length) + 1 - cycle
            count = moving_sum(seen, starts, cycle)
            level = moving_sum(np.where(seen, values, 0), starts, cycle) / count.clip(1)
            values = values - level
        lags = np.array([lag for lag in self.lags if lag < length + cycle])
        first = max(rows.first_needed - rows.start, 0)
        padded = np.concatenate([np.full((n, lags[-1]), np.nan), values], axis=1)
        earlier = sliding_window_view(padded, length + cycle - first, 1)
        path = np.full((n, length + cycle), np.nan)
        for part in blocks(n, len(lags) * earlier.shape[-1]):
            path[part, first:] = _trimmed_mean(earlier[part, first + lags[-1] - lags])
        return Path(path, self.period, level)


def cycle_lags(period: float, count: int, unit: int = 1) -> list[int]:
    """Return the lags of up to ``count`` earlier cycles, as multiples of ``unit`` rows."""
    count = max(min(count, int(LONGEST_REACH / period)), 1)
    return [round(k * period / unit) * unit for k in range(1, count + 1)]


def choose(problem: Problem) -> list[Maker]:
    """Take the periods that the prior does not fold by, and many cycles of a long first one."""
    chosen = []
    for period in problem.periods:
        shortest = period == problem.periods[0]
        # Years of days keep to the same weekday.
        aligned = not shortest and period > problem.window / 2
        lags = cycle_lags(period, MANY_CYCLES, round(problem.periods[0]) if aligned else 1)
        repeat = lags[0] if aligned else period
        if period != problem.folded:
            chosen.append(Maker(repeat, lags[:FEW_CYCLES], detrend=not shortest))
        if shortest and period * FEW_CYCLES * 2 > problem.window:
            chosen.append(Maker(repeat, lags, detrend=True))
    return chosen


def _trimmed_mean(cycles: np.ndarray) -> np.ndarray:
    """Average (series, cycle, time) over the cycles, less the two extremes of three or more."""
    seen = cycles == cycles
    count, low, high = seen.sum(1), np.fmin.reduce(cycles, 1), np.fmax.reduce(cycles, 1)
    trimmed = count > 2
    total = cycles.sum(1, where=seen) - trimmed * (low + high)
    return total / (count - 2 * trimmed).clip(1)
