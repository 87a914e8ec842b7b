"""Windows folded into cycles. A period need not be whole: a year has 52.18 weeks."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np


class Fold(NamedTuple):
    """Where the rows of a window fall in a cycle whose phase 0 is the row after the window."""

    rows: np.ndarray  # (cycle, phase), oldest cycle first
    inside: np.ndarray  # (cycle, phase), 0 where the oldest cycle begins before the window
    phases: np.ndarray  # (time,)


def phase(offsets: np.ndarray, period: float) -> np.ndarray:
    """Return the phase of rows that lie ``offsets`` after a row of phase 0."""
    return np.minimum(((offsets + 0.5) % period).astype(int), round(period) - 1)


@lru_cache(maxsize=256)
def fold(length: int, period: float) -> Fold:
    """Fold a window of ``length`` rows."""
    cycles = np.arange(np.ceil(length / period), 0, -1)
    rows = length - np.round(cycles * period).astype(int)[:, None] + np.arange(round(period))
    return Fold(rows.clip(0), (rows >= 0).astype(np.float32), phase(np.arange(-length, 0), period))
