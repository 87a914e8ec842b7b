"""Bad readings: rows that stand far from their neighbours and season, and recurring codes."""

import numpy as np

from sktime_glide.preprocessing.seasons import fold
from sktime_glide.preprocessing.windows import (
    median_of_five,
    median_of_three,
    moving_sum,
    order_statistics,
)

MIN_ROWS = 8
# A row is an outlier only if it passes all three of these limits. For normal noise the first and
# last are about six deviations; the second spares spikes that recur, as in intermittent sales.
COMMON_MOVE, COMMON_FACTOR = 0.8, 3.2  # a quantile of the window's moves, and its multiple
RARE_MOVE, RARE_FACTOR, RARE_MOVES_NEEDED = 0.96, 1.3, 100
NEARBY_ROWS, NEARBY_FACTOR = 24, 6.0
SEASON_CYCLES = 15
CODES = (99, 999, 999.9, 9999, 99999, 999999, 32767, 32768, 65535)  # with either sign
# Pulled in nearer than this many ranges, an absurd value could pass for real and widen intervals.
LAST_ROW_RANGES = 30.0
CODE_REPEATS, MOST_OUTAGES = 3, 2
REST_LEVELS, CODE_RANGES = (0.1, 0.9), 3.0  # a code lies this many such ranges from the other rows


def outlier_sizes(windows: np.ndarray, seen: np.ndarray, period: float) -> np.ndarray:
    """Return by how much each outlier of (window, time) exceeds its expected value, else 0.

    ``windows`` has its gaps bridged, and ``seen`` marks its real values. The expected value is a
    running median, after the median seasonal move is taken out. The newest row is judged by the
    two before it, so a new level stops being an outlier as soon as a second row confirms it.
    """
    length = windows.shape[1]
    if length < MIN_ROWS:
        return np.zeros_like(windows)
    moves, real = np.zeros_like(windows), np.zeros_like(seen)
    np.subtract(windows[:, 1:], windows[:, :-1], out=moves[:, 1:])
    np.logical_and(seen[:, 1:], seen[:, :-1], out=real[:, 1:])
    adjusted = windows
    if period > 1:
        moves -= _seasonal_moves(np.where(real, moves, np.nan), period) * real
        adjusted = moves.cumsum(1)
    deviation = adjusted - _running_median(adjusted)

    sizes, count = np.abs(moves), real.sum(1, keepdims=True)
    common, rare = np.hsplit(
        order_statistics(np.where(real, sizes, np.nan), (COMMON_MOVE, RARE_MOVE)), 2
    )
    limit = np.maximum(COMMON_FACTOR * common, RARE_FACTOR * rare * (count > RARE_MOVES_NEEDED))
    # A series that hardly ever moves has no usual move to judge by.
    limit[~(limit > 0) | (count < MIN_ROWS - 1)] = np.inf
    far = (np.abs(deviation) > limit) & seen
    suspects = np.flatnonzero(far.any(1))
    rows = min(NEARBY_ROWS, length)
    starts = (np.arange(length) - rows // 2).clip(0, length - rows)
    nearby = np.square(moving_sum(np.sqrt(sizes[suspects]), starts, rows) / rows)
    far[suspects] &= np.abs(deviation[suspects]) > NEARBY_FACTOR * nearby
    return deviation * far


def without_codes(windows: np.ndarray) -> np.ndarray:
    """Turn into gaps a far value that recurs exactly, such as -999 or the zeros of an outage.

    It must be a usual code, or come in one or two runs: a closure or payment that recurs is real.
    A run that reaches the newest row stays, since it may be the new level.
    """
    for extreme in (np.fmin, np.fmax):
        code = extreme.reduce(windows, 1, keepdims=True)
        marked = windows == code
        suspects = np.flatnonzero(marked.sum(1) >= CODE_REPEATS)
        if not len(suspects):
            continue
        values, code, marked = windows[suspects], code[suspects], marked[suspects]
        rest, count = np.where(marked, np.nan, values), marked.sum(1, keepdims=True)
        low, high = np.hsplit(order_statistics(rest, REST_LEVELS), 2)
        far = (high > low) & (np.maximum(low - code, code - high) > CODE_RANGES * (high - low))
        runs = (np.diff(marked, prepend=False) & marked).sum(1, keepdims=True)
        outage = (runs <= MOST_OUTAGES) & (count >= CODE_REPEATS * runs)
        rare = count < (rest == rest).sum(1, keepdims=True)
        ongoing = np.minimum.accumulate(np.isnan(rest)[:, ::-1], 1)[:, ::-1]
        if (gaps := marked & ~ongoing & far & rare & (outage | np.isin(np.abs(code), CODES))).any():
            windows = windows.copy()
            windows[suspects] = np.where(gaps, np.nan, values)
    return windows


def tame_last_row(windows: np.ndarray) -> None:
    """Bring an absurd newest value in to where it is merely a bad reading."""
    low, high = (extreme.reduce(windows[:, :-1], 1) for extreme in (np.fmin, np.fmax))
    reach = np.where(high > low, LAST_ROW_RANGES * (high - low), np.nan)
    windows[:, -1] = np.fmin(np.fmax(windows[:, -1], low - reach), high + reach)


def _seasonal_moves(moves: np.ndarray, period: float) -> np.ndarray:
    """Return, for each row, the median move at its phase; 0 with fewer than three cycles."""
    cycles = fold(moves.shape[1], period)
    rows, inside = cycles.rows[-SEASON_CYCLES:].T, cycles.inside[-SEASON_CYCLES:].T
    by_phase = moves.take(rows * inside.astype(int), 1)  # row 0 has no move, so it is NaN
    by_phase = by_phase.reshape(-1, rows.shape[1])
    least_count, median = np.sort(by_phase)[:, :3].sum(1), order_statistics(by_phase, (0.5,))[:, 0]
    median[np.isnan(least_count) | (rows.shape[1] < 3)] = 0
    return median.reshape(len(moves), -1).take(cycles.phases, 1)


def _running_median(x: np.ndarray) -> np.ndarray:
    median = np.empty_like(x)
    median[:, 2:-2] = median_of_five(*(x[:, k : x.shape[1] - 4 + k] for k in range(5)))
    median[:, :2] = median_of_three(x[:, 0], x[:, 1], x[:, 2])[:, None]
    median[:, -2:] = median_of_three(x[:, -3], x[:, -2], x[:, -1])[:, None]
    return median
