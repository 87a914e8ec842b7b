"""Analogue forecasts: what followed this point of earlier cycles that were like the present."""

from typing import NamedTuple

import numpy as np

from sktime_glide.frames.dates import SATURDAY
from sktime_glide.graphs.edges import Edges
from sktime_glide.model.clock import clock_positions
from sktime_glide.model.config import ModelConfig
from sktime_glide.model.prior_stage import sun_followers
from sktime_glide.model.rows import Source
from sktime_glide.preprocessing.innovations import LONGEST_HOLD, Whitener
from sktime_glide.preprocessing.seasons import phase
from sktime_glide.preprocessing.windows import blocks, trailing
from sktime_glide.references.cycles import cycle_lags

CYCLES = 28
AGE_SCALE = 20.0  # cycles over which a weight falls by e
RECENT_CYCLES = 3
OTHER_KIND_OF_DAY = 1.5  # by how much a working day's log weight falls for a day off, and back
ABSENT = 60.0  # likewise, for a cycle before the first row


class Match(NamedTuple):
    """One way to measure how like the present an earlier cycle was."""

    rows: int  # compared, just before the origin
    level_forgiven: float  # share of the gap in the last row that does not count
    sharpness: float
    from_neighbours: float  # share of the distance that is taken from the static graph


MATCHES = (Match(4, 0.0, 6.0, 0.3), Match(12, 1.0, 6.0, 0.3), Match(24, 0.7, 8.0, 0.5))
MATCH_ROWS = max(match.rows for match in MATCHES)
_RAMPS = np.array(
    [
        np.pad(np.linspace(0.2, 1, m.rows) / (0.6 * m.rows), (MATCH_ROWS - m.rows, 0))
        for m in MATCHES
    ],
    np.float32,
).T
_, _FORGIVEN, _SHARPNESS, _SHARED = np.array(MATCHES, np.float32).T


def analogue_reach(periods: list[float]) -> int:
    """Return how many rows before an origin its analogues read."""
    return cycle_lags(periods[0], CYCLES + 1)[-1] + MATCH_ROWS + LONGEST_HOLD if periods else 0


def analogue_forecasts(
    config: ModelConfig,
    whitener: Whitener,
    static: Edges | None,
    source: Source,
    origins: np.ndarray,
    steps: np.ndarray,
) -> np.ndarray:
    """Return (origin, series, step, kind) forecasts, on the whitener's scale.

    Each weighting of the cycles gives two: their mean, and their mean change from the last row.
    """
    period, first = config.periods[0], int(origins[0])
    stop = max(int(origins[-1]), source.buffer.start + 1)
    rows = source.observe(config, first - analogue_reach(config.periods), stop, round(period))
    positions = clock_positions(rows, rows.values.shape[1])
    z = whitener.anomalies(rows.values, positions)
    z += whitener.season(positions).astype(np.float32)
    n, ends, lags = len(z), origins - rows.start, np.array(cycle_lags(period, CYCLES))
    series, ahead = np.arange(n)[:, None], phase(steps - 1, period)
    starts, penalty = (ends[:, None] - lags)[:, None], ABSENT * (ends[:, None] <= lags)
    if rows.dates is not None:
        offsets, earlier = rows.dates.utc_offset_rows, starts.clip(0)
        if offsets.any():
            wall_clock = ~sun_followers(config, source, first)[:, None]
            starts = starts + (offsets[ends, None, None] - offsets[earlier]) * wall_clock
        day_off = (rows.dates.weekday >= SATURDAY) | (rows.dates.holiday_distance == 0)
        middle = min(config.horizon, round(period)) // 2
        differs = day_off[earlier[:, 0] + middle] != day_off[ends + middle, None]
        penalty = penalty + OTHER_KIND_OF_DAY * differs * (period > 7)
    starts = starts.clip(1, ends.clip(1)[:, None, None])
    present = np.nan_to_num(trailing(z, series.T, ends[:, None], MATCH_ROWS))
    distances = np.concatenate(
        [
            _distances(trailing(z, series, starts[block], MATCH_ROWS), present[block])
            for block in blocks(len(ends), n * len(lags) * MATCH_ROWS, 2**19)
        ]
    )
    weights = _weights(distances, static, penalty[:, None].astype(np.float32))
    targets = np.minimum(starts[..., None] + ahead[:, None, None], ends[:, None, None, None] - 1)
    flat, lanes = z.ravel(), series * z.shape[1]
    means = flat.take(targets.clip(0) + lanes[..., None]).mT @ weights
    moved = present[..., -1:, None] - flat.take(starts - 1 + lanes)[:, :, None] @ weights
    return np.concatenate([means, means + moved], -1)


def _distances(earlier: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Return (origin, series, cycle, match) distances, with mean 1 over the cycles."""
    gaps = earlier - present[:, :, None]
    gaps[gaps != gaps] = 0
    level, flat = gaps[..., -1:] * _FORGIVEN, gaps.reshape(-1, MATCH_ROWS)
    mean, square = ((x @ _RAMPS).reshape(level.shape) for x in (flat, flat * flat))
    # The weighted mean of (gap - level)^2, expanded so that the gaps are read only twice.
    distances = np.sqrt(np.abs(square + level * (level - 2 * mean)) + 1e-4 * square + 1e-10)
    return distances / distances.mean(2, keepdims=True)


def _weights(distances: np.ndarray, static: Edges | None, penalty: np.ndarray) -> np.ndarray:
    """Return (origin, series, cycle, weighting) weights: two by age, then one for each match."""
    if static is not None:  # a cycle that is alike in related series too is a better guide
        alike = static._replace(weights=np.abs(static.weights)).scaled(1e-9)
        near = alike.mix(distances.reshape(*distances.shape[:2], -1)).reshape(distances.shape)
        shared = _SHARED * alike.weights.sum(1)[:, None, None]  # 0 without neighbours
        distances = distances + shared * (near - distances)
    age = np.arange(distances.shape[2], dtype=np.float32)
    by_age = np.stack([age / RECENT_CYCLES + penalty, age / AGE_SCALE + penalty], -1)
    by_age = np.broadcast_to(by_age, (*distances.shape[:3], 2))
    costs = np.concatenate([by_age, by_age[..., 1:] + _SHARPNESS * distances], -1)
    weights = np.exp((costs.min(2, keepdims=True) - costs).clip(-40))
    return weights / weights.sum(2, keepdims=True)
