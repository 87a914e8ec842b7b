"""The calendar of a grid's rows, as arrays."""

import numpy as np
import pandas as pd
from pandas import offsets

from sktime_glide.frames.dates import FARTHEST_HOLIDAY, Dates
from sktime_glide.frames.grid import TimeGrid
from sktime_glide.frames.holidays import Holidays
from sktime_glide.frames.steps import seconds, wall_seconds
from sktime_glide.frames.working import DAY, MONDAY

_SPARE_ROWS = 2048
_EPOCH_YEAR = 1970


def dates(grid: TimeGrid, start: int, stop: int, holidays: Holidays | None = None) -> Dates | None:
    """Return the calendar of rows ``start`` to ``stop``, or None if the grid has no dates.

    Rows may lie before the first or after the last. A longer span is remembered, so that the
    sliding ranges of successive forecasts cost a slice each.
    """
    if grid.rows_per_day is None:
        return None
    low, high, known = grid.cache.get(("dates", holidays), (0, 0, None))
    if known is None or start < low or stop > high:
        spare = grid.spare_rows(_SPARE_ROWS)
        # Callers alternate between long and short ranges, so the span keeps its reach back.
        reach = high - low - spare if low <= start <= high else 0
        low, high = min(start - spare // 8, stop - reach), stop + spare
        known = _dates(grid, np.arange(low, high), holidays)
        grid.cache["dates", holidays] = low, high, known
    return Dates._make([array[start - low : stop - low] for array in known])


def _dates(grid: TimeGrid, rows: np.ndarray, holidays: Holidays | None) -> Dates:
    wall, utc_offset = _wall_clock(grid, rows)
    day, second = np.divmod(wall, DAY)
    time_of_day, today = second / DAY, day.astype("M8[D]")
    month, year = today.astype("M8[M]"), today.astype("M8[Y]")
    day_of_month = (today - month).astype(np.int64) + 1
    year_length = ((year + 1).astype("M8[D]") - year).astype(np.int64)
    closed = getattr(grid.step, "holidays", None) or []
    open_days = np.busdaycalendar(grid.open_days, closed)
    result = Dates(
        day=day,
        weekday=(day - MONDAY // DAY) % 7,
        time_of_day=time_of_day,
        day_of_month=day_of_month,
        days_from_month_start=np.busday_count(month.astype("M8[D]"), today, busdaycal=open_days),
        days_to_month_end=np.busday_count(
            today + 1, (month + 1).astype("M8[D]"), busdaycal=open_days
        ),
        date=32 * (month.astype(np.int64) % 12 + 1) + day_of_month,
        time_of_year=((today - year).astype(np.int64) + time_of_day) / year_length,
        utc_offset_rows=utc_offset,
        holiday_distance=_holiday_distance(day, year.astype(np.int64) + _EPOCH_YEAR, holidays),
    )
    for array in result:
        array.flags.writeable = False
    return result


def _wall_clock(grid: TimeGrid, rows: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each row's wall clock in seconds since the epoch, and its UTC offset in rows."""
    first, step, no_offset = grid.first, grid.step, np.zeros(len(rows), np.int64)
    if isinstance(first, pd.PeriodIndex):
        return wall_seconds(grid.times(rows)), no_offset
    elapsed = isinstance(step, offsets.Tick) and not isinstance(step, offsets.Day)
    if not elapsed:  # whole seconds reach centuries that nanoseconds do not
        grid = TimeGrid(first.tz_localize(None).as_unit("s"), step)
    times = grid.times(rows)
    wall = wall_seconds(times)
    if not elapsed or first.tz is None or step.nanos >= DAY * 10**9:
        return wall, no_offset
    # Whether the step divides the offset is settled by the first year, whatever rows are asked.
    year = pd.date_range(first[0], periods=12, freq="720h")
    if (_utc_offset(year) % step.nanos).any():
        return wall, no_offset
    return wall, _utc_offset(times) // step.nanos


def _utc_offset(times: pd.DatetimeIndex) -> np.ndarray:
    """Return nanoseconds."""
    return (wall_seconds(times) - seconds(times)) * 10**9


def _holiday_distance(day: np.ndarray, year: np.ndarray, holidays: Holidays | None) -> np.ndarray:
    days = (holidays or Holidays()).between(int(year[0]) - 1, int(year[-1]) + 1)
    if not len(days):
        return np.full(len(day), FARTHEST_HOLIDAY, np.int64)
    following = np.searchsorted(days, day)
    after, before = (day - np.take(days, at, mode="clip") for at in (following - 1, following))
    nearest = np.where(np.abs(before) <= np.abs(after), before, after)
    return nearest.clip(-FARTHEST_HOLIDAY, FARTHEST_HOLIDAY)
