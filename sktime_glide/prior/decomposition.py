"""A window in its own units, without its bad readings, split into season and the rest."""

from typing import NamedTuple

import numpy as np

from sktime_glide.preprocessing.outliers import outlier_sizes
from sktime_glide.preprocessing.seasons import fold
from sktime_glide.preprocessing.windows import (
    bridge_gaps,
    is_whole,
    median_of_five,
    moving_sum,
    order_statistics,
)
from sktime_glide.prior.config import PriorConfig

TINY = 1e-6
LARGEST = 1e6  # in units of the window's range; beyond it, squares would overflow
ZERO_MARGIN = 0.02  # ratios are taken from this share of the mean below zero, so zeros are safe
FARTHEST_BASE = 200.0  # in ranges; from so far below, ratios and differences are the same
RATIO_LIMITS = (-0.97, 8.0)
EDGE_WEIGHT = 0.15  # of the newest half cycle, whose trend is not centred on it
RANGE_LEVELS = (0.0, 0.1, 0.5, 0.9, 1.0)


class Standardised(NamedTuple):
    """Windows less their median, over their range. Arrays are (window, time) or (window, 1)."""

    raw: np.ndarray  # gaps bridged
    clean: np.ndarray  # outliers replaced too
    seen: np.ndarray  # 1 for a real value, else 0
    median: np.ndarray
    unit: np.ndarray
    range: np.ndarray  # (window, level), at RANGE_LEVELS
    zero: np.ndarray  # where the data's zero lies
    base: np.ndarray  # from where ratios are taken
    positive: np.ndarray  # whether no clean value is below zero
    counts: np.ndarray  # whether they are whole numbers too
    is_zero: np.ndarray

    def rescale(self, values: np.ndarray) -> np.ndarray:
        """Put (window, time) values of the data's units into these."""
        return _rescale(values, self.median, self.unit)


class Season(NamedTuple):
    """(window, memory, phase) seasonal profiles, the shortest memory first."""

    additive: np.ndarray  # after the memories, the median of the last five cycles
    ratio: np.ndarray  # the multiplicative profile, less one
    noise: np.ndarray  # mean absolute deviation from the middle additive profile
    evidence: np.ndarray  # the weight of real values behind the longest memory


def _rescale(values: np.ndarray, median: np.ndarray, unit: np.ndarray) -> np.ndarray:
    return ((values - median) / unit).clip(-LARGEST, LARGEST).astype(np.float32)


def standardise(windows: np.ndarray, period: float) -> Standardised:
    """Standardise (window, time) values that each end on a real one."""
    seen, ranks = windows == windows, order_statistics(windows, RANGE_LEVELS)
    lowest, low, median, high, highest = np.hsplit(ranks, len(RANGE_LEVELS))
    unit = np.where(high > low, high - low, highest - lowest)
    unit = np.where(unit > 0, unit, np.abs(median) + (median == 0))
    raw = bridge_gaps(_rescale(windows, median, unit), seen)
    outliers = outlier_sizes(raw, seen, period)
    clean, weight = raw - outliers, seen.astype(np.float32)
    positive = ~((windows < 0) & (outliers == 0)).any(1, keepdims=True)
    whole = is_whole(windows)
    zero = _rescale(0 * median, median, unit)
    clean = np.maximum(clean, np.where(positive, zero, -np.inf))
    mean = np.einsum("wt,wt->w", clean, weight)[:, None] / weight.sum(1, keepdims=True)
    base = np.where(positive, zero - ZERO_MARGIN * (mean - zero) - TINY, -np.inf).clip(
        -FARTHEST_BASE
    )
    ranks, is_zero = _rescale(ranks, median, unit), (windows == 0).astype(np.float32)
    return Standardised(
        raw, clean, weight, median, unit, ranks, zero, base, positive, positive & whole, is_zero
    )


class Seasons:
    """Takes seasonal profiles of arrays that share one window's gaps."""

    def __init__(self, seen: np.ndarray, period: float, config: PriorConfig) -> None:
        length, self.width = seen.shape[1], round(period)
        self.seen, self.fold = seen, fold(length, period)
        centred = np.arange(length) - self.width // 2
        self.starts = centred.clip(0, max(length - self.width, 0))
        self.count = moving_sum(seen, self.starts, self.width)
        whole = np.square(np.square(self.count / self.width))  # a part of a cycle biases the trend
        weight = seen * whole * np.where(centred > self.starts, EDGE_WEIGHT, 1).astype(np.float32)
        self.weight = weight.take(self.fold.rows, 1) * self.fold.inside
        ages = np.arange(len(self.fold.rows) - 1, -1, -1)
        decays = np.array(config.season_decays)[:, None] ** ages
        self.memories = decays.clip(1e-9).astype(np.float32)
        self.total = self.memories @ self.weight

    def trend(self, values: np.ndarray) -> np.ndarray:
        """Return the moving average over one cycle."""
        return moving_sum(values * self.seen, self.starts, self.width) / self.count.clip(1)

    def profiles(self, cycles: np.ndarray) -> np.ndarray:
        """Average (window, cycle, phase) over the cycles, with each memory."""
        return self.memories @ (cycles * self.weight) / (self.total + 1e-3)

    def cycles(self, values: np.ndarray) -> np.ndarray:
        """Fold (window, time) into (window, cycle, phase)."""
        return values.take(self.fold.rows, 1)

    def unfold(self, profile: np.ndarray) -> np.ndarray:
        """Repeat (window, phase) over the window."""
        return profile.take(self.fold.phases, 1)

    def of(self, window: Standardised) -> Season:
        """Return a window's profiles."""
        trend = self.trend(window.clean)
        deviation = window.clean - trend
        cycles = self.cycles(deviation)
        additive = self.profiles(cycles)
        ratio = (deviation / np.maximum(trend - window.base, TINY)).clip(*RATIO_LIMITS)
        usual = additive[:, 1:2]
        newest = np.arange(-5, 0).clip(-cycles.shape[1])
        five = np.where(self.weight[:, newest] > 0, cycles[:, newest], usual)
        median = median_of_five(*np.moveaxis(five, 1, 0))
        return Season(
            np.concatenate([additive, median[:, None]], 1),
            self.profiles(self.cycles(ratio)) * window.positive[..., None],
            self.profiles(np.abs(cycles - usual)),
            self.total[:, -1:],
        )
