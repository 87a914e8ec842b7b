"""Simple forecasts of one row from one cutoff. To add one, add it to the tuple of ``bases``."""

from typing import Any

import numpy as np

from sktime_glide.prior.history import CALM_HALF_LIFE, rows_back
from sktime_glide.prior.kernels import kernel

RATIO_LIMIT = 20.0
# A curved trend compares two spans of at most this share of the history. The long ones average
# more noise, and the short ones see a later turn.
LONG_SPAN, SHORT_SPAN = 1 / 7, 1 / 18
SHORTEST_SPAN, SHARPEST_BEND = 6, 4.0  # of a curved trend: in rows, and as a ratio of two moves
# The bases by whose errors an occasion is described.
CONSTANT, LEVEL, SEASON, ADJUSTED, REFERENCE = range(5)
_CALM_DELAY = (CALM_HALF_LIFE + 0.35) / 0.693 - 1  # rows by which that mean trails a trend


@kernel
def same_phase(target: int, cutoff: int, period: float, offsets: np.ndarray) -> tuple[int, int]:
    """Return the newest row of the target's phase up to the cutoff: on the clock, and elapsed."""
    lag = period * np.ceil((target - cutoff) / np.rint(period))
    return min(rows_back(target, lag, offsets), cutoff), min(target - int(lag + 0.5), cutoff)


@kernel
def _ratio(now: float, usual: float, spread: float) -> float:
    """Return by what factor a positive level has changed."""
    if now < 0 or usual <= 0:
        return 1.0
    return min((now + 0.01 * spread) / (usual + 0.01 * spread), RATIO_LIMIT)


@kernel
def _curved_rise(rows: Any, cutoff: int, step: float, share: float) -> float:
    """Go on from the last two moves of the level: straight, faster and faster, or dying away."""
    age = rows[cutoff].age
    span = int(min(max(min(step, age * share), SHORTEST_SPAN), age / 2))
    middle = rows[cutoff - span].calm
    newer, older = rows[cutoff].calm - middle, middle - rows[cutoff - 2 * span].calm
    if np.sign(newer) * np.sign(older) <= 0:
        return 0.0
    bend, spans = min(newer / older, SHARPEST_BEND), (step + _CALM_DELAY) / span
    if abs(bend - 1) < 1e-6:
        return newer * spans
    return newer * bend * (min(bend**spans, RATIO_LIMIT) - 1) / (bend - 1)


@kernel
def bases(
    rows: Any,
    cutoff: int,
    target: int,
    reference: float,
    periods: tuple[float, float, float],
    offsets: np.ndarray,
    centre: float,
    is_occasion: bool,
) -> tuple[float, ...]:
    """Forecast the target from the summaries up to the cutoff, given its ``reference``.

    ``periods`` are the short one, the long one and the year. A base that would read a row before
    the series' first falls back on a simpler one.
    """
    now, step, (short, long, year) = rows[cutoff], target - cutoff, periods
    start = cutoff - int(now.age)
    row, elapsed = same_phase(target, cutoff, short, offsets)
    # An occasion across a change of the clocks shows whether the series keeps to the sun. A
    # forecast across one cannot know yet, and most series keep to the wall.
    elapsed = elapsed if is_occasion else row
    cycle = rows[row] if row >= start else now
    adjusted = now.adjusted + cycle.profile * (row >= start)
    steady = now.level10 + cycle.profile * (row >= start)
    row = same_phase(target, cutoff, long, offsets)[0]
    long_cycle = rows[row].long_typical if row >= start else cycle.typical
    last_year = smooth_year = steady
    row = rows_back(target, year, offsets)
    if step <= year and row >= start:
        then = rows[max(row - step, start)]
        last_year = rows[row].clean + now.level10 - then.level10
        around = rows[min(row + int(short) // 2, cutoff)]
        smooth_year = steady + around.cycle_mean - then.level10
    untrended, reach = now.cycle_mean + steady - now.level10, step + (short - 1) / 2
    calm = untrended + now.calm - now.cycle_mean
    explained = _ratio(now.level10, now.level10 - now.left10, now.spread) * reference
    return (
        centre,
        now.level10,
        cycle.typical,
        adjusted,
        reference + now.left10,
        now.value,
        now.clean,
        now.level3,
        now.level200,
        now.settled + steady - now.level10,
        now.median,
        calm + _curved_rise(rows, cutoff, reach, LONG_SPAN),
        calm + _curved_rise(rows, cutoff, reach, SHORT_SPAN),
        untrended + now.slope * reach,
        rows[elapsed].value if elapsed >= start else now.value,
        cycle.smooth,
        cycle.smooth * _ratio(now.recent, now.recent_smooth, now.spread),
        long_cycle + now.long_gap,
        last_year,
        smooth_year,
        reference + now.left,
        reference + now.left60,
        reference + cycle.left_typical,
        explained if reference else now.level40,
    )
