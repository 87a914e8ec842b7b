"""Working calendars: the times of the week at which a series is open, read off its index."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

DAY, WEEK = 86_400, 604_800  # in seconds
MONDAY = -3 * DAY  # the Monday before the epoch
# A time is taken as closed if chance would leave it empty in under this share of data sets.
_CHANCE = 0.01
_LEAST_CLOSED_SHARE, _LEAST_FILLED_SHARE = 0.1, 0.6


@dataclass(frozen=True)
class OpeningTimes:
    """The open times of every week, as sorted seconds after Monday's midnight on the wall clock."""

    seconds: tuple[int, ...]

    @cached_property
    def _open(self) -> np.ndarray:
        return np.array(self.seconds)

    @cached_property
    def rows_by_weekday(self) -> np.ndarray:
        """The open times on each day, from Monday."""
        return np.bincount(self._open // DAY, minlength=7)

    def count(self, wall: np.ndarray) -> np.ndarray:
        """Count the open times before each ``wall`` time, in seconds since the epoch."""
        week, second = np.divmod(wall - MONDAY, WEEK)
        return week * len(self._open) + self._open.searchsorted(second)

    def wall(self, count: np.ndarray) -> np.ndarray:
        """Undo :meth:`count`."""
        week, position = np.divmod(count, len(self._open))
        return MONDAY + week * WEEK + self._open[position]

    def __str__(self) -> str:
        return f"{len(self.seconds)} opening times a week"


def find_opening_times(wall: np.ndarray, step: int) -> OpeningTimes | None:
    """Find closed days and hours among increasing times, or None if absent rows show no pattern.

    ``wall`` is in seconds since the epoch, and ``step`` divides a day. A time of the week that
    has even one row is open.
    """
    slot, phase = np.divmod(wall - MONDAY, step)
    if (phase != phase[0]).any():
        return None
    slots = np.arange(WEEK // step)
    # Both are (weekday, time of day): how often the span passes each, and how often it has a row.
    passed = ((slot[-1] - slots) // len(slots) - (slot[0] - 1 - slots) // len(slots)).reshape(7, -1)
    seen = np.bincount(slot % len(slots), minlength=len(slots)).reshape(7, -1)

    days = (wall - MONDAY) // DAY
    days_seen = np.bincount(np.unique(days) % 7, minlength=7)
    days_passed = np.bincount(np.arange(days[0], days[-1] + 1) % 7, minlength=7)
    closed_days = _closed(days_seen, days_passed, fewest=2)
    if days_passed[5:].all() and not days_seen[5:].any():
        closed_days[5:] = True  # one empty weekend is evidence enough
    passed[closed_days] = 0
    closed_hours = _closed(seen.sum(axis=0), passed.sum(axis=0), fewest=3)
    passed[:, closed_hours] = 0
    is_open = ~(closed_days[:, None] | closed_hours | _closed(seen, passed, fewest=3))
    if is_open.mean() > 1 - _LEAST_CLOSED_SHARE:
        return None
    if len(wall) < _LEAST_FILLED_SHARE * passed[is_open].sum() and (
        step < DAY or closed_days.sum() > 2
    ):
        return None  # times that jitter fill at most half of the slots that they touch
    return OpeningTimes(tuple((slots[is_open.ravel()] * step + phase[0]).tolist()))


def _closed(seen: np.ndarray, passed: np.ndarray, fewest: int) -> np.ndarray:
    """Tell the times that have no row more often than the share of absent rows explains."""
    chances = passed[seen > 0].sum()
    absent = (chances - seen.sum() + 0.5) / (chances + 1)
    return (seen == 0) & (passed >= fewest) & (seen.size * absent**passed < _CHANCE)
