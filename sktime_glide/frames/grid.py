"""The regular time grid behind an index, and the row number of each time on it."""

import warnings
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas import offsets
from pandas.tseries.frequencies import to_offset

from sktime_glide._checks import listing

MAX_ROWS_PER_TIME = 20
_SPARE_TIMES = 512
_MONTHLY = (
    (offsets.MonthBegin, offsets.QuarterBegin, offsets.YearBegin),
    (offsets.MonthEnd, offsets.QuarterEnd, offsets.YearEnd),
    (offsets.BMonthBegin, offsets.BQuarterBegin, offsets.BYearBegin),
    (offsets.BMonthEnd, offsets.BQuarterEnd, offsets.BYearEnd),
)


@dataclass(frozen=True)
class TimeGrid:
    """Times ``first + row * step``, for any integer row.

    ``first`` is an index of length one, so it carries the dtype, time zone and name. ``step`` is
    an integer for integer and period indexes, and a date offset for dates.
    """

    first: pd.Index
    step: Any
    _recent: list[Any] = field(default_factory=lambda: [(0, ())], repr=False, compare=False)

    @classmethod
    def infer(cls, times: pd.Index, name: str) -> "TimeGrid":
        """Find the grid of sorted, unique times, from which rows may be absent."""
        if isinstance(times, pd.DatetimeIndex):
            grid = cls(times[:1], times.freq or _date_step(times, name))
        elif len(times) == 1:
            grid = cls(times, times.freq.n if isinstance(times, pd.PeriodIndex) else 1)
        else:
            grid = cls(times[:1], _common_step(_ticks(times)))
        span = int(grid.rows(times[-1:], name)[0]) + 1
        if span > MAX_ROWS_PER_TIME * len(times):
            raise ValueError(
                f"The times of {name} are irregular: its {len(times)} rows would spread over "
                f"{span} steps of {grid.step}. Resample it to a regular frequency."
            )
        return grid

    def rows(self, times: pd.Index, name: str) -> np.ndarray:
        """Return the row of each time; refuse times of another kind or off the grid."""
        times = self._comparable(times, name)
        if not len(times):
            return np.zeros(0, int)
        if self._stride is not None:
            rows, off = np.divmod(_ticks(times) - _ticks(self.first)[0], self._stride)
        else:
            start, wanted = self.first.tz_localize(None)[0], times.tz_localize(None)
            before = pd.date_range(start, wanted.min(), freq=-self.step)[:0:-1]
            after = pd.date_range(start, max(start, wanted.max()), freq=self.step)
            span = before.append(after)
            rows = span.get_indexer(wanted)
            if times.tz is not None and (rows < 0).any():  # a time that the clocks skipped
                span = span.tz_localize(times.tz, np.ones(len(span), bool), "shift_forward")
                rows = np.where(rows < 0, span.get_indexer(times), rows)
            rows, off = rows - len(before), rows < 0
        if off.any():
            raise ValueError(
                f"{name} has times off the regular grid (step {self.step} from {self.first[0]}): "
                f"{listing(times[off != 0])}. Drop those rows or resample to a regular frequency."
            )
        return rows

    def row(self, time: Any, name: str) -> int:
        """Return the row of one time, which may be written as text."""
        return int(self.rows(self.parse(time), name)[0])

    def parse(self, times: Any) -> pd.Index:
        """Make an index of times; text is read in the grid's own time zone or frequency."""
        index = pd.Index(times if pd.api.types.is_list_like(times) else [times])
        if index.inferred_type != "string":
            return index
        if isinstance(self.first, pd.DatetimeIndex):
            return pd.DatetimeIndex([pd.Timestamp(time, tz=self.first.tz) for time in index])
        return index.astype(self.first.dtype)

    def times(self, rows: np.ndarray) -> pd.Index:
        """Return the time of each row."""
        first, low = self.first, int(rows.min())
        count = int(rows.max()) - low + 1
        if isinstance(first, pd.PeriodIndex):
            ordinals = first.asi8[0] + rows * self.step
            return pd.PeriodIndex.from_ordinals(ordinals, freq=first.freq, name=first.name)
        if not isinstance(first, pd.DatetimeIndex):
            start = int(first[0]) + low * self.step
            span = pd.RangeIndex(start, start + count * self.step, self.step)
        elif self._stride is not None:
            span = self._clock_times(low, count)
        else:
            start = first.tz_localize(None)[0]
            span = pd.date_range(
                start + low * self.step if low else start,
                periods=count,
                freq=self.step,
                unit=first.unit,
                tz=first.tz,
                ambiguous=True,
                nonexistent="shift_forward",
            )
        whole = len(rows) == count and (np.diff(rows) == 1).all()
        return (span if whole else span[rows - low]).rename(first.name)

    def calendar_periods(self) -> list[int]:
        """Return the rows in a day, a week and a year, where those are two or more."""
        if isinstance(self.first, pd.PeriodIndex):
            start = pd.Period("2000-01-03", self.first.freq.base)
            span = (start + 20 * self.step).start_time - start.start_time
        elif isinstance(self.first, pd.DatetimeIndex):
            start = self.first.tz_localize(None)[0]
            span = start + 20 * self.step - start
        else:
            return []
        rows = [round(20 * days * 86400 / max(span.total_seconds(), 1)) for days in (1, 7, 365.25)]
        return [count for count in rows if count >= 2]

    def _clock_times(self, low: int, count: int) -> pd.DatetimeIndex:
        """Slice a remembered range: making one costs as much as a tenth of a forecast."""
        start, span = self._recent[0]
        if not start <= low <= low + count <= start + len(span):
            first, length = self.first[0] + low * self.step, count + _SPARE_TIMES
            span = pd.date_range(first, periods=length, freq=self.step, unit=self.first.unit)
            start = low
            if count <= _SPARE_TIMES:
                self._recent[0] = (start, span)
        return span[low - start : low - start + count]

    @cached_property
    def _stride(self) -> int | None:
        """The step in ticks, or None where it follows the calendar and the wall clock."""
        if isinstance(self.step, int):
            return self.step
        if isinstance(self.step, offsets.Tick) and not isinstance(self.step, offsets.Day):
            return pd.Timedelta(self.step) // pd.Timedelta(1, self.first.unit)
        return None

    def _comparable(self, times: pd.Index, name: str) -> pd.Index:
        first = self.first
        if isinstance(first, pd.DatetimeIndex) and isinstance(times, pd.DatetimeIndex):
            if (first.tz is None) == (times.tz is None):
                return (times.tz_convert(first.tz) if first.tz else times).as_unit(first.unit)
        elif times.dtype == first.dtype or {times.dtype.kind, first.dtype.kind} <= {"i", "u"}:
            return times
        raise TypeError(
            f"The times of {name} have type {times.dtype}, but those of the fitted data have type "
            f"{first.dtype}. Use the same kind of index, with a time zone in both or neither."
        )


def _ticks(times: pd.Index) -> np.ndarray:
    dated = isinstance(times, pd.DatetimeIndex | pd.PeriodIndex)
    return times.asi8 if dated else times.to_numpy(np.int64)


def _common_step(ticks: np.ndarray) -> int:
    """Take the gaps' common divisor, unless only a few stray times bring it about."""
    gaps, counts = np.unique(np.diff(ticks), return_counts=True)
    return int(np.gcd.reduce(gaps[counts >= 0.1 * counts.max()]))


def _date_step(times: pd.DatetimeIndex, name: str) -> offsets.BaseOffset:
    if len(times) < 2:
        raise ValueError(f"{name} has 1 row and no frequency. Pass more rows or set index.freq.")
    wall = times.tz_localize(None)
    clock = (wall - wall.normalize()).asi8
    if np.mean(clock == np.median(clock)) < 0.9 or not wall.normalize().is_unique:
        with warnings.catch_warnings(action="ignore"):  # pandas announces a new return type
            named = pd.infer_freq(times) if len(times) > 2 else None
        return to_offset(named or pd.Timedelta(_common_step(times.asi8), times.unit))
    days = _common_step(wall.normalize().as_unit("s").asi8 // 86400)
    months = (wall.year * 12 + wall.month).to_numpy()
    if (np.diff(months) > 0).all() and (step := _month_step(wall, _common_step(months))):
        return step
    if len(wall) > 4 and np.diff(wall).min() > np.timedelta64(12, "D"):
        week, day = min((wall[0].day - 1) // 7, 3), wall[0].weekday()
        for step in (
            offsets.SemiMonthBegin(),
            offsets.SemiMonthBegin(day_of_month=16),
            offsets.SemiMonthEnd(),
            offsets.WeekOfMonth(_common_step(months) or 1, week=week, weekday=day),
        ):
            if all(map(step.is_on_offset, wall)):
                return step
    if days % 7 == 0:
        return offsets.Week(days // 7, weekday=wall[0].weekday())
    # A run of weekdays is a trading calendar only if it passes over a weekend.
    if wall.day_of_week.max() < 5 and (np.diff(wall.day_of_week) < 0).any() and days == 1:
        return offsets.BDay()
    return offsets.Day(days)


def _month_step(wall: pd.DatetimeIndex, months: int) -> offsets.BaseOffset | None:
    first = wall[0].month
    for month, quarter, year in _MONTHLY:
        if all(map(month().is_on_offset, wall)):
            if months % 12 == 0:
                return year(months // 12, month=first)
            named = (first - 1) % 3 + (10 if "End" in quarter.__name__ else 1)
            return month(months) if months % 3 else quarter(months // 3, startingMonth=named)
    return pd.DateOffset(months=months) if wall.day.nunique() == 1 else None
