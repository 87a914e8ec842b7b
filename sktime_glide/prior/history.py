"""Each row's running summaries: levels, seasons and scales, from that row and earlier ones.

Only a sensor's code is read as a gap. Beside each value stands a ``clean`` one, which differs from
it only if it is far from everything that was expected and nothing has confirmed it yet. The network
sees both.
"""

import threading
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from sktime_glide.prior.kernels import entry_kernel, kernel

# A number in a name is a half-life, in rows.
_NAMES = [
    name
    for names in (
        "age newest given value clean reference",  # rows since the first value; the last real row
        "far code still zeros10 zeros100 far100",  # how unusual the value is, and has been
        "level3 level10 level40 level200 median cycle_mean calm slope",
        "settled settled_rows unsettled",  # the level since it last shifted, and its usual miss
        "typical smooth profile adjusted recent recent_smooth phase_move",  # of the short period
        "long_typical long_gap year_product year_square",
        "left left10 left60 left_typical",  # what the reference leaves
        "move150 move20 move4 cycle150 cycle20 cycle4 spread left_move left_cycle",
        "miss60 miss4 misses",  # distances from what was expected, where there was one
    )
    for name in names.split()
]
SUMMARY = np.dtype([(name, float) for name in _NAMES])
_BLANK = np.zeros(1, SUMMARY)
CLEAN, SURPRISE, REGRESSED = SIGNALS = range(3)  # kept side by side, to be searched quickly
FAR = 7.0  # usual misses, beyond which a value is far
SHIFT, SHIFT_SHARPNESS = 4.5, 8  # a surprise of so many usual ones is half taken for a shift
SETTLED_ROWS = 30.0  # the most over which the level since a shift is a plain mean
LARGEST_LESSON = 2.5  # usual moves from cycle to cycle, that one row can teach the profile
FEWEST_MISSES = 5  # before any value can be called far
CODES = (99.0, 999.0, 9999.0, 99999.0, 999999.0, 999.9, 9999.9, 99.99, 999.99, 32767.0)
CODE_DISTANCE = 3.0  # levels; a code that is nearer to the level may be a real value
CLOCK_CHANGE_ROWS = 4  # a shorter lag does not follow the wall clock
CALM_HALF_LIFE = 3.0  # rows, over which the mean of the last cycle is smoothed
SPARE_ROWS = 256


class Clocks(NamedTuple):
    """The rows in each series' short and long period, and in a year; 0 for none."""

    short: np.ndarray  # (series,)
    long: np.ndarray  # (series,)
    year: float
    week: float  # 0 where rows are weeks or longer, or have no dates


@kernel
def rows_back(row: int, lag: float, offsets: np.ndarray) -> int:
    """Return the row ``lag`` before this one on the wall clock, which may be negative."""
    earlier = row - int(lag + 0.5)
    if earlier < 0 or lag < CLOCK_CHANGE_ROWS:
        return earlier
    return min(earlier + offsets[row] - offsets[earlier], row - 1)


@kernel
def year_lag(year: float, week: float) -> float:
    """Return the rows back to the same weekday a year ago."""
    return week * np.rint(year / week) if week else year


@kernel
def _middle(a: float, b: float, c: float) -> float:
    return max(min(a, b), min(max(a, b), c))


@kernel
def forgetting(half_life: float) -> float:
    """Return about ``1 - 0.5 ** (1 / half_life)``, the weight of a new value, without a power."""
    return 0.693 / (half_life + 0.35)


@kernel
def _follow(mean: float, value: float, half_life: float, count: float) -> float:
    """Move an exponential mean, which is a plain one while its ``count`` of values is small."""
    return mean + (value - mean) * max(forgetting(half_life), 1 / max(count, 1.0))


@kernel
def _typical(rows: Any, row: int, lag: int, explained: float) -> float:
    """Return the median of this phase's last three values, less a share of the reference."""
    newest = rows[row].given - explained * rows[row].reference
    if rows[row].age < 2 * lag:
        return newest
    first, second = rows[row - lag], rows[row - 2 * lag]
    return _middle(
        newest,
        first.given - explained * first.reference,
        second.given - explained * second.reference,
    )


@kernel
def _clean(now: Any, last: Any, seasonal: float, expected: tuple[float, ...]) -> None:
    """Draw a far value in, the more the farther, unless the row before went the same way."""
    value, nearest = now.value, last.clean
    for guess in expected:
        nearest = guess if abs(value - guess) < abs(value - nearest) else nearest
    distance = abs(value - nearest)
    limit = FAR * max(last.miss60, last.miss4) if last.misses >= FEWEST_MISSES else np.inf
    now.far = np.sign(value - nearest) * distance / limit
    if distance > limit:
        now.code = 1.0 * (abs(value) in CODES)
        if now.code > 0 or abs(value - last.value) > distance / 2:
            now.clean = nearest + np.sign(value - nearest) * limit * (limit / distance)
    elif last.misses < FEWEST_MISSES and distance > CODE_DISTANCE * abs(last.clean) > 0:
        now.code = 1.0 * (abs(value) in CODES)
    now.far100 = _follow(last.far100, 1.0 * (distance > limit), 100, now.age)
    miss = min(abs(value - last.clean), abs(value - seasonal), limit / 2)
    if miss > 0:
        now.misses = last.misses + 1
        now.miss60 = _follow(last.miss60, miss, 60, now.misses)
        now.miss4 = _follow(last.miss4, miss, 4, now.misses)


@kernel
def _is_code(now: Any, last: Any) -> bool:
    """Tell a sensor's code for a gap, which neither the season nor the regression foretold."""
    return now.code > 0 and abs(now.value - last.clean) > CODE_DISTANCE * abs(last.clean)


@kernel
def _scales(now: Any, last: Any, cycle: Any, cycle_count: float) -> None:
    move, cycle_move, count = abs(now.clean - last.clean), abs(now.clean - cycle.clean), now.age
    now.move150 = _follow(last.move150, move, 150, count)
    now.move20 = _follow(last.move20, move, 20, count)
    now.move4 = _follow(last.move4, move, 4, count)
    now.cycle150 = _follow(last.cycle150, cycle_move, 150, cycle_count)
    now.cycle20 = _follow(last.cycle20, cycle_move, 20, cycle_count)
    now.cycle4 = _follow(last.cycle4, cycle_move, 4, cycle_count)
    now.spread = _follow(last.spread, abs(now.clean - last.level200), 150, count)
    now.left_move = _follow(last.left_move, abs(now.left - last.left), 60, count)
    now.left_cycle = _follow(last.left_cycle, abs(now.left - cycle.left), 60, cycle_count)
    now.zeros10 = _follow(last.zeros10, 1.0 * (now.value == 0), 10, count + 1)
    now.zeros100 = _follow(last.zeros100, 1.0 * (now.value == 0), 100, count + 1)
    now.still = (last.still + 1) * (now.value == last.value)


@kernel
def _levels(rows: Any, row: int, period: int) -> None:
    now, last = rows[row], rows[row - 1]
    clean, count = now.clean, now.age + 1
    now.level3 = _follow(last.level3, clean, 3, count)
    now.level10 = _follow(last.level10, clean, 10, count)
    now.level40 = _follow(last.level40, clean, 40, count)
    now.level200 = _follow(last.level200, clean, 200, count)
    now.left10 = _follow(last.left10, now.left, 10, count)
    now.left60 = _follow(last.left60, now.left, 60, count)
    now.median = clean
    if count >= 5:
        a, b, c, d = last.value, rows[row - 2].value, rows[row - 3].value, rows[row - 4].value
        now.median = _middle(max(min(a, b), min(c, d)), min(max(a, b), max(c, d)), now.value)
    dropped = rows[row - period].clean if count > period else last.cycle_mean
    now.cycle_mean = last.cycle_mean + (clean - dropped) / min(count, period)
    now.calm = _follow(last.calm, now.cycle_mean, CALM_HALF_LIFE, count)
    if count > period:
        now.slope = _follow(last.slope, (clean - dropped) / period, 30 + period, count - period)


@kernel
def _seasons(now: Any, last: Any, cycle: Any, period: int) -> None:
    """Smooth this phase over the cycles, and follow the level that the season leaves."""
    cycles, memory = now.age // period, 2 + period / 4
    centred = now.clean - now.cycle_mean - now.slope * (period - 1) / 2
    if cycles > 2:  # a shift of the level would otherwise stay in the profile for weeks
        lesson = LARGEST_LESSON * max(last.cycle150, last.unsettled)
        centred = _middle(cycle.profile - lesson, centred, cycle.profile + lesson)
    now.phase_move = _follow(cycle.phase_move, abs(now.clean - cycle.clean), 20, cycles)
    now.smooth = _follow(cycle.smooth, now.clean, 4, cycles + 1)
    now.profile = _follow(cycle.profile, centred, 6, cycles + 0.5 if cycles else 1)
    now.adjusted = _follow(last.adjusted, now.clean - cycle.profile * (cycles > 0), 1, now.age)
    count = now.age + 1 - period
    now.recent = _follow(last.recent, now.clean, memory, count)
    now.recent_smooth = _follow(
        last.recent_smooth, cycle.smooth if cycles else now.clean, memory, count
    )


@kernel
def _settle(now: Any, last: Any, adjusted: float) -> None:
    """Follow the mean of the seasonally adjusted values. A surprise forgets the older ones."""
    surprise = adjusted - last.settled
    size, usual = abs(surprise), SHIFT * last.unsettled
    shift = 1 / (1 + (usual / size) ** SHIFT_SHARPNESS) if size > 0 else 0.0
    now.settled_rows = 1 + last.settled_rows * (1 - shift) ** 2
    now.settled = last.settled + surprise / min(now.settled_rows, SETTLED_ROWS)
    now.unsettled = _follow(last.unsettled, min(size, max(usual, now.move150)), 30, now.age)


@entry_kernel
def _summarise(
    values: np.ndarray,
    reference: np.ndarray,
    clocks: Any,
    offsets: np.ndarray,
    summaries: Any,
    signals: np.ndarray,
) -> None:
    """Fill in the rows of ``values``, which are the last of those that ``offsets`` covers."""
    first = len(offsets) - values.shape[1]
    year = int(year_lag(clocks.year, clocks.week) + 0.5)
    for series in range(len(values)):
        rows, period = summaries[series], max(int(clocks.short[series] + 0.5), 1)
        long = max(int(clocks.long[series] + 0.5), period)
        for row in range(first, len(offsets)):
            value, now, last = values[series, row - first], rows[row], rows[max(row - 1, 0)]
            seen, begun = not np.isnan(value), row > 0 and last.age >= 0
            signals[series, REGRESSED, row] = reference[series, row - first]
            if not begun:
                _begin(rows, row, value, reference[series, row - first])
                signals[series, CLEAN, row], signals[series, SURPRISE, row] = now.clean, 0.0
                continue
            rows[row] = last
            now.age, now.far, now.code = last.age + 1, 0.0, 0.0
            now.reference, start = reference[series, row - first], row - int(now.age)
            back, long_back = rows_back(row, period, offsets), rows_back(row, long, offsets)
            cycle = rows[back] if back >= start else last
            long_cycle = rows[long_back] if long_back >= start else cycle
            seasonal = cycle.typical if back >= start else last.clean
            now.given = now.value = now.clean = value if seen else cycle.clean
            if seen:
                expected = seasonal, long_cycle.long_typical, now.reference + last.left, last.median
                _clean(now, last, seasonal, expected)
                seen = not _is_code(now, last)
                if seen:
                    now.newest = row
                else:
                    now.value = now.clean = cycle.clean
                    now.miss60, now.miss4, now.misses = last.miss60, last.miss4, last.misses
                    now.given = cycle.clean if last.code else value
            now.left = now.clean - now.reference
            if seen:
                _scales(now, last, cycle, now.age + 1 - period * (back >= start) - (back < start))
            _levels(rows, row, period)
            _seasons(now, last, cycle, period)
            if seen:
                _settle(now, last, now.clean - cycle.profile * (back >= start))
            now.typical = _typical(rows, row, period, 0.0)
            now.left_typical = _typical(rows, row, period, 1.0)
            now.long_typical = _typical(rows, row, long, 0.0)
            gap = (now.clean - long_cycle.long_typical) * (long_back >= start)
            now.long_gap = _follow(last.long_gap, gap, 2 + period / 4, now.age + 1 - long)
            if 0 < year < now.age and now.spread > 0:
                _year_echo(now, last, rows[row - year], year)
            signals[series, CLEAN, row] = now.clean
            signals[series, SURPRISE, row] = now.clean - seasonal


@kernel
def _begin(rows: Any, row: int, value: float, reference: float) -> None:
    """Start a series' summaries at its first value, or mark a row before that."""
    rows[row] = _BLANK[0]
    now = rows[row]
    if np.isnan(value):
        now.age = now.newest = -1.0
        return
    now.newest, now.reference, now.settled_rows = row, reference, 1.0
    now.given = now.value = now.clean = now.median = now.cycle_mean = now.adjusted = value
    now.level3 = now.level10 = now.level40 = now.level200 = now.calm = now.settled = value
    now.typical = now.smooth = now.long_typical = now.recent = now.recent_smooth = value
    now.left = now.left10 = now.left60 = now.left_typical = value - reference
    now.zeros10 = now.zeros100 = 1.0 * (value == 0)


@kernel
def _year_echo(now: Any, last: Any, before: Any, year: int) -> None:
    """Follow how far the swings of the level repeat those of a year before."""
    swing = (now.level3 - now.level10) / now.spread
    echo, count = (before.level3 - before.level10) / now.spread, now.age - year
    now.year_product = _follow(last.year_product, swing * echo, year, count)
    now.year_square = _follow(last.year_square, (swing**2 + echo**2) / 2, year, count)


@dataclass
class _Tape:
    """Arrays with spare rows. The history that has filled them furthest may go on in place."""

    summaries: np.ndarray  # (series, row)
    signals: np.ndarray  # (series, signal, row)
    filled: int
    lock: threading.Lock = field(default_factory=threading.Lock)

    @classmethod
    def new(cls, n_series: int, rows: int) -> _Tape:
        signals = np.empty((n_series, len(SIGNALS), rows))
        return cls(np.empty((n_series, rows), SUMMARY), signals, 0)

    def extended(self, rows: int, more: int) -> _Tape:
        """Return a tape that holds the first ``rows`` of this one, and has ``more`` to write."""
        with self.lock:
            if self.filled == rows and rows + more <= self.summaries.shape[1]:
                self.filled += more
                return self
        tape = _Tape.new(len(self.summaries), rows + more + SPARE_ROWS + rows // 8)
        tape.summaries.view(float)[:, : rows * len(_NAMES)] = self.summaries[:, :rows].view(float)
        tape.signals[..., :rows], tape.filled = self.signals[..., :rows], rows + more
        return tape


class History(NamedTuple):
    """The summaries of the grid's rows from ``start`` to ``stop``."""

    start: int
    stop: int
    clocks: Clocks
    tape: _Tape

    @classmethod
    def empty(cls, start: int, clocks: Clocks, rows: int) -> History:
        """Return a history with room for this many rows."""
        return cls(start, start, clocks, _Tape.new(len(clocks.short), rows))

    def extended(self, values: np.ndarray, reference: np.ndarray, offsets: np.ndarray) -> History:
        """Add (series, time) rows; ``offsets`` are the wall clock's, from ``start`` on."""
        tape = self.tape.extended(self.stop - self.start, values.shape[1])
        _summarise(values, reference, self.clocks, offsets, tape.summaries, tape.signals)
        return self._replace(stop=self.stop + values.shape[1], tape=tape)
