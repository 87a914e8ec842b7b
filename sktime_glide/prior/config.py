"""The constants that shape the prior's forecast. They are saved with its weights."""

from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

import numpy as np

LEVELS = (0.01, 0.04, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.8, 0.9, 0.96, 0.99)
MEDIAN = LEVELS.index(0.5)


@dataclass(frozen=True)
class PriorConfig:
    """What the prior reads of a series, and the size of its network."""

    window: int = 384
    longest_period: int = 128  # longer cycles reach the prior as references
    farthest_step: int = 1000  # later steps keep their season, but count as this far
    level_rates: tuple[float, ...] = (1.0, 0.6, 0.3, 0.12, 0.04, 0.005)
    memory_rates: tuple[float, ...] = (0.3, 0.12, 0.04, 0.005)  # of slopes and volatilities
    season_decays: tuple[float, ...] = (0.45, 0.78, 0.96)  # the weight kept by each older cycle
    median_spans: tuple[int, ...] = (5, 21, 63)
    block_edges: tuple[int, ...] = (0, 4, 8, 12, 18, 26, 36, 52, 78, 104, 156, 220, 300, 384)
    recent_rows: int = 32
    change_lags: tuple[int, ...] = (2, 4, 8, 16, 48)
    evidence_lags: tuple[int, ...] = (1, 4, 16)
    dampings: tuple[float, ...] = (0.8, 0.97)
    series_width: int = 224
    series_blocks: int = 3
    step_width: int = 96
    step_blocks: int = 2
    reference_width: int = 48

    @property
    def shortest_window(self) -> int:
        """Windows are padded with gaps to at least this length."""
        return max(self.median_spans[-1], self.change_lags[-1]) + 1

    def folded_period(self, periods: list[float]) -> float:
        """Return the period by which the prior folds its window; 1 for none."""
        return next((period for period in sorted(periods) if period <= self.longest_period), 1)


class Filters(NamedTuple):
    """(time, filter) weights over a window."""

    levels: np.ndarray
    memories: np.ndarray
    ramps: np.ndarray  # the memories times the age, then times its square
    blocks: np.ndarray


@lru_cache(maxsize=64)
def filters(config: PriorConfig, length: int) -> Filters:
    """Return the weights for windows of ``length`` rows."""
    age = np.arange(length - 1, -1, -1)[:, None]

    def exponential(rates: tuple[float, ...]) -> np.ndarray:
        weights = np.maximum(1 - np.array(rates), 1e-4) ** age.astype(float)
        return weights * (weights > 1e-12)  # arithmetic on denormal numbers is very slow

    memories, edges = exponential(config.memory_rates), np.array(config.block_edges)
    parts = (
        exponential(config.level_rates),
        memories,
        np.hstack([memories * age, memories * age**2]),
        (age >= edges[:-1]) & (age < edges[1:]),
    )
    return Filters(*(part.astype(np.float32) for part in parts))
