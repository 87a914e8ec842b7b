"""Simple forecasts of one row from one cutoff. To add one, add it to the tuple of ``bases``."""

from typing import Any

import numpy as np

from sktime_glide.prior.history import CALM_HALF_LIFE, forgetting, rows_back
from sktime_glide.prior.kernels import kernel

RATIO_LIMIT = 20.0
# A curved trend compares three spans of at most this share of the history. The long ones average
# more noise, and the short ones see a later turn.
LONG_SPAN, SHORT_SPAN = 1 / 7, 1 / 18
SHORTEST_SPAN, SHARPEST_BEND = 6, 4.0  # of a curved trend: in rows, and as a ratio of two moves
# The bases by whose errors an occasion is described.
CONSTANT, LEVEL, SEASON, ADJUSTED, REFERENCE = range(5)
_CALM_DELAY = 1 / forgetting(CALM_HALF_LIFE) - 1  # rows by which a smooth level trails a trend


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
def _span(age: float, step: float, share: float, period: float) -> int:
    """Return the rows over which a move is measured: whole cycles, unless those are too long."""
    span = max(min(step, age * share), SHORTEST_SPAN)
    cycles = np.rint(span / period)
    return int(min(np.rint(cycles * period) if cycles else span, age / 3))


@kernel
def _curved_rise(levels: tuple[float, float, float, float], span: int, step: float) -> float:
    """Go on from a smooth level's last three moves: straight, faster and faster, or dying away.

    Where the ratio of successive moves is falling, as on an S-curve, it is taken to fall further.
    """
    oldest, older, newer = levels[1] - levels[0], levels[2] - levels[1], levels[3] - levels[2]
    if np.sign(newer) * np.sign(older) <= 0:
        return 0.0
    bend, spans = min(newer / older, SHARPEST_BEND), (step + _CALM_DELAY) / span
    change = bend * oldest / older
    if 0 < change < 1:
        bend *= change * np.sqrt(change)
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
    span = _span(now.age, reach, LONG_SPAN, 1.0)
    a, b, c = rows[cutoff - 3 * span], rows[cutoff - 2 * span], rows[cutoff - span]
    slow_curve = calm + _curved_rise((a.calm, b.calm, c.calm, now.calm), span, reach)
    # This one does not wait for the mean of a cycle, which may be a year.
    span = _span(now.age, step, SHORT_SPAN, short)
    a, b, c = rows[cutoff - 3 * span], rows[cutoff - 2 * span], rows[cutoff - span]
    quick_curve = now.level3 + _curved_rise((a.level3, b.level3, c.level3, now.level3), span, step)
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
        slow_curve,
        quick_curve,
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
