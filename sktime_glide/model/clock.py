"""Clock changes: a daily shape follows either the wall clock or the sun."""

import numpy as np

from sktime_glide.references.base import Observations

DAYS_COMPARED = 7  # on each side of a change
CLEARLY_BETTER = 0.97  # the sun's error must be below this share of the wall clock's


def clock_positions(rows: Observations, length: int) -> np.ndarray:
    """Return the positions on the wall clock of the first ``length`` rows."""
    positions = rows.start + np.arange(length)
    return positions if rows.dates is None else positions + rows.dates.utc_offset_rows[:length]


def on_wall_clock(rows: Observations) -> tuple[Observations, np.ndarray]:
    """Put rows on a grid of wall-clock times, and return each row's position on it.

    A time that the clocks skip takes the row before it, and one that they repeat its first row.
    """
    if rows.dates is None or not rows.dates.utc_offset_rows.any():
        return rows, np.arange(0)
    positions = clock_positions(rows, len(rows.dates.day))
    reached = np.maximum.accumulate(positions)
    grid = np.arange(positions[0], reached[-1] + 1)
    picked = np.searchsorted(reached, grid)
    picked -= reached[picked] > grid
    moved = rows.take(int(grid[0]), picked, int((picked < rows.values.shape[1]).sum()))
    least_offset = int(rows.dates.utc_offset_rows.min())
    return moved._replace(first_needed=rows.first_needed + least_offset), positions - grid[0]


def follows_sun(rows: Observations, day: int) -> np.ndarray:
    """Mark the series whose daily shape kept to elapsed time when the clocks last changed.

    Until a change has been seen, every series is taken to follow the wall clock.
    """
    moves = np.diff(rows.values, prepend=np.nan)
    errors = np.zeros((2, len(moves)))
    offsets = np.zeros(1) if rows.dates is None else rows.dates.utc_offset_rows[: moves.shape[1]]
    for change in (np.flatnonzero(np.diff(offsets)) + 1).tolist():
        shift = offsets[change] - offsets[change - 1]
        first, days = change - DAYS_COMPARED * day - abs(shift), (moves.shape[1] - change) // day
        if first < 0 or not days:
            continue
        after = _daily_shape(moves, change, min(days, DAYS_COMPARED), day)
        before = _daily_shape(moves, change - DAYS_COMPARED * day, DAYS_COMPARED, day)
        errors += [np.abs(after - np.roll(before, -k, 1)).sum(1) for k in (0, shift)]
    return errors[0] < CLEARLY_BETTER * errors[1]


def _daily_shape(moves: np.ndarray, start: int, days: int, day: int) -> np.ndarray:
    cycles = moves[:, start : start + days * day].reshape(len(moves), days, day)
    return np.nansum(cycles, 1) / (cycles == cycles).sum(1).clip(1)
