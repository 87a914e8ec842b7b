"""The regular time grid behind an index, and the row number of each time on it."""

import datetime
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from pandas import offsets

from sktime_glide._checks import listing
from sktime_glide.frames.dates import DAYS_A_YEAR
from sktime_glide.frames.fiscal import FiscalPeriods, Schedule, check_certain
from sktime_glide.frames.steps import find_step, ticks, wall_seconds
from sktime_glide.frames.working import DAY, OpeningTimes

MAX_ROWS_PER_TIME = 20
_SPARE_TIMES, _SPARE_YEARS = 512, 10


@dataclass(frozen=True)
class TimeGrid:
    """Times ``first + row * step``, for any integer row.

    ``first`` is an index of length one, so it carries the dtype, time zone and name. ``step`` is
    an integer for integer and period indexes, and else a date offset, opening times or a schedule.
    """

    first: pd.Index
    step: Any
    cache: dict[Any, Any] = field(default_factory=dict, repr=False, compare=False)

    @classmethod
    def infer(cls, times: pd.Index, name: str, panel: bool = False) -> TimeGrid:
        """Find the grid of sorted, unique times, from which rows may be absent."""
        grid = cls(times[:1], find_step(times, name, panel))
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
            rows, off = np.divmod(ticks(times) - ticks(self.first)[0], self._stride)
        elif isinstance(self.step, OpeningTimes | Schedule):
            rows = self.step.count(wall_seconds(times)) - self._first_opening
            off = self._opening_times(rows) != times
        else:
            rows, off = self._offset_rows(times)
        if off.any():
            raise ValueError(
                f"{name} has times off the regular grid (step {self.step} from {self.first[0]}): "
                f"{listing(times[off != 0])}. {self._off_grid_advice()}"
            )
        return rows

    def _offset_rows(self, times: pd.DatetimeIndex) -> tuple[np.ndarray, np.ndarray]:
        low, span = self.cache.get("times", (0, ()))
        if len(span):
            rows = span.asi8.searchsorted(times.asi8).clip(max=len(span) - 1)
            if not (off := span.asi8[rows] != times.asi8).any():
                return low + rows, off
        start, wanted = self.first.tz_localize(None)[0], times.tz_localize(None)
        before = pd.date_range(start, wanted.min(), freq=-self.step)[:0:-1]
        span = before.append(pd.date_range(start, max(start, wanted.max()), freq=self.step))
        rows = span.get_indexer(wanted)
        if times.tz is not None and (rows < 0).any():  # a time that the clocks skipped
            rows = np.where(rows < 0, self._localised(span).get_indexer(times), rows)
        return rows - len(before), rows < 0

    def check_certain(self, held: int, rows: np.ndarray) -> None:
        """Refuse rows whose dates the first ``held`` rows leave open, as fiscal periods may."""
        if isinstance(self.step, FiscalPeriods):
            check_certain(self.step, self._first_opening, held, rows)

    def _off_grid_advice(self) -> str:
        if isinstance(self.step, Schedule):
            return "Correct them or, if they are right, as after a 53rd week, fit again with them."
        if self.open_days.all() and not isinstance(self.step, OpeningTimes):
            rounds = isinstance(self.step, offsets.Tick | offsets.Day)
            start = f"Round the index with round({self.step.freqstr!r}), drop" if rounds else "Drop"
            return f"{start} those rows or resample to a regular frequency."
        return (
            "The grid is a working calendar, and is closed then. Drop those rows, or fit again "
            "with them included."
        )

    def row(self, time: Any, name: str) -> int:
        """Return the row of one time, which may be written as text."""
        return int(self.rows(self.parse(time), name)[0])

    def between(self, start: Any, end: Any, first: int, stop: int) -> tuple[int, int]:
        """Narrow rows ``first`` to ``stop`` as ``loc[start:end]`` would: a date is all its day."""
        times = self.times(np.arange(first - 1, stop + 1))  # with a row to spare on each side
        start, end = (str(time) if type(time) is datetime.date else time for time in (start, end))
        low, high = times.slice_locs(start, end)
        last = len(times) - 1
        reaches_back = start is not None and low == 0 and times.slice_locs(end=start)[1] <= 1
        runs_on = end is not None and high > last and times.slice_locs(end)[0] >= last
        low, high = max(low, 1), min(high, last)
        if reaches_back or runs_on or low >= high:
            raise ValueError(
                f"start and end must be in order, and within the held rows: {times[1]} to "
                f"{times[-2]}."
            )
        return first - 1 + low, first - 1 + high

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
        if isinstance(self.step, OpeningTimes | Schedule):
            return self._opening_times(rows).rename(first.name)
        if isinstance(first, pd.PeriodIndex):
            ordinals = first.asi8[0] + rows * self.step
            return pd.PeriodIndex.from_ordinals(ordinals, freq=first.freq, name=first.name)
        if isinstance(first, pd.DatetimeIndex):
            span = self._remembered_range(low, count)
        else:
            start = int(first[0]) + low * self.step
            span = pd.RangeIndex(start, start + count * self.step, self.step)
        whole = len(rows) == count and (np.diff(rows) == 1).all()
        return (span if whole else span[rows - low]).rename(first.name)

    @cached_property
    def open_days(self) -> np.ndarray:
        """Whether each weekday, from Monday, is open: all are, except on a working calendar."""
        if isinstance(self.step, OpeningTimes):
            return self.step.rows_by_weekday > 0
        if isinstance(self.offset, offsets.CDay | offsets.CustomBusinessHour):
            return self.offset.calendar.weekmask
        return np.arange(7) < (
            5 if isinstance(self.offset, offsets.BDay | offsets.BusinessHour) else 7
        )

    @cached_property
    def rows_per_day(self) -> float | None:
        """The rows in a typical open day: 24 for hours, 1/7 for weeks; None without dates."""
        step = self.offset
        if isinstance(step, int):
            return None
        if isinstance(step, OpeningTimes):
            return float(np.bincount(step.rows_by_weekday[self.open_days]).argmax())
        if isinstance(step, Schedule):
            return step.per_year / DAYS_A_YEAR
        if isinstance(step, offsets.BusinessHour):
            minutes = [
                60 * (b.hour - a.hour) + b.minute - a.minute
                for a, b in zip(step.start, step.end, strict=True)
            ]
            return sum(span % 1440 or 1440 for span in minutes) / 60 / step.n
        if isinstance(step, offsets.BDay | offsets.Day):
            return 1 / step.n
        if isinstance(step, offsets.Tick):
            return DAY * 1e9 / step.nanos
        start = pd.Timestamp("2000-01-03").as_unit("s") + step
        days = (start + 4 * step - start) / pd.Timedelta(days=4)
        if isinstance(step, offsets.Week) or (start + step - start).days == days < 15:
            return 1 / days
        half_months = round(24 * days / DAYS_A_YEAR)
        return 24 / half_months / DAYS_A_YEAR if half_months else 1 / days

    @cached_property
    def rows_per_week(self) -> float | None:
        """The rows in a week: 40 for business hours, 6 for a six-day week; None without dates."""
        if isinstance(self.step, OpeningTimes):
            return float(len(self.step.seconds))
        return self.rows_per_day and round(self.rows_per_day * int(self.open_days.sum()), 9)

    @cached_property
    def rows_per_year(self) -> float | None:
        """The rows in a mean year: 365.25 days, 52.18 weeks or 12 months; None without dates."""
        if self.rows_per_day is None or self.rows_per_week is None:
            return None
        closed = np.array(getattr(self.offset, "holidays", None) or [], "M8[Y]")
        holidays = len(closed) / max(len(np.unique(closed)), 1)
        return round(self.rows_per_week * DAYS_A_YEAR / 7 - holidays * self.rows_per_day, 6)

    def calendar_cycles(self) -> list[float]:
        """Return the rows in a day, a week and a year, where those are two or more.

        The day is left out where open days differ in length, since it is then no period in rows.
        """
        day, step = self.rows_per_day, self.step
        if isinstance(step, OpeningTimes) and np.ptp(step.rows_by_weekday[self.open_days]):
            day = None
        cycles = (day, self.rows_per_week, self.rows_per_year)
        return list(dict.fromkeys(rows for rows in cycles if rows and round(rows) >= 2))

    def calendar_periods(self) -> list[int]:
        """Return :meth:`calendar_cycles` in whole rows."""
        return [round(rows) for rows in self.calendar_cycles()]

    def spare_rows(self, most: int) -> int:
        """Return how far a remembered range may run on without nearing the last valid date."""
        return min(most, int(_SPARE_YEARS * (self.rows_per_year or most)))

    @cached_property
    def offset(self) -> Any:
        """The step, as a date offset also for periods."""
        if isinstance(self.first, pd.PeriodIndex) and isinstance(self.step, int):
            return self.first.freq.base * self.step
        return self.step

    @cached_property
    def _first_opening(self) -> int:
        return int(self.step.count(wall_seconds(self.first))[0])

    def _opening_times(self, rows: np.ndarray) -> pd.Index:
        wall = pd.DatetimeIndex(self.step.wall(self._first_opening + rows).astype("M8[s]"))
        if isinstance(self.first, pd.PeriodIndex):
            return wall.to_period(self.first.freq)
        return self._localised(wall.as_unit(self.first.unit))

    def _localised(self, wall: pd.DatetimeIndex) -> pd.DatetimeIndex:
        return wall.tz_localize(self.first.tz, np.ones(len(wall), bool), "shift_forward")

    def _remembered_range(self, low: int, count: int) -> pd.DatetimeIndex:
        """Slice a remembered range: making one costs as much as a tenth of a forecast."""
        start, span = self.cache.get("times", (0, ()))
        if not start <= low <= low + count <= start + len(span):
            if count > _SPARE_TIMES:
                return self._range(low, count)
            start, span = low, self._range(low, count + self.spare_rows(_SPARE_TIMES))
            self.cache["times"] = start, span
        return span[low - start : low - start + count]

    def _range(self, low: int, count: int) -> pd.DatetimeIndex:
        first = self.first
        if self._stride is not None:
            start = first[0] + low * self.step
            return pd.date_range(start, periods=count, freq=self.step, unit=first.unit)
        start = first.tz_localize(None)[0]
        return pd.date_range(
            start + low * self.step if low else start,
            periods=count,
            freq=self.step,
            unit=first.unit,
            tz=first.tz,
            ambiguous=True,
            nonexistent="shift_forward",
        )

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
