"""What the network reads of a forecast and of each of its occasions.

To add a feature, add it to one of the tuples here. Nothing else counts the columns.
"""

from functools import cache
from typing import Any, NamedTuple

import numpy as np

from sktime_glide.prior.bases import ADJUSTED, LEVEL, REFERENCE, SEASON, bases, same_phase
from sktime_glide.prior.history import CLEAN, SIGNALS, SURPRISE, Clocks, History, year_lag
from sktime_glide.prior.kernels import entry_kernel, kernel
from sktime_glide.prior.occasions import OCCASIONS, choose_lags

FARTHEST = 2000.0  # in units; nothing is read as farther from the centre
RECENT_ROWS = 12  # before two cutoffs, that are compared one by one
OLDER_ROWS = (14, 17, 21, 26, 32, 40, 50, 64, 84, 110)
IN_PHASE = (0, 1, 2, 3, 6, 13)  # cycles before two targets that are compared
COMPARED = RECENT_ROWS + len(OLDER_ROWS) + len(IN_PHASE)
PRIOR_PHASE_MOVES, MOST_PHASE_MOVES, LARGEST_PHASE = 3.0, 100.0, 5.0
LARGEST_SURPRISE = 4.0  # in units, where two are multiplied
DAY_OFF, HOLIDAY, CHRISTMAS, LENGTH = SINGLE_DAY_FEATURES = (0, 1, 2, 3)
WAVES = 6  # the last of a day's features: the sine and cosine of its year, month and day
_ROOM = 1000  # more columns than any input has


class Ahead(NamedTuple):
    """What is known of every row from a history's first to the last target."""

    offsets: np.ndarray  # (row,), of the wall clock
    days: np.ndarray  # (row, holiday set, feature)
    like_lags: np.ndarray  # (row, holiday set, pointer)
    events: np.ndarray  # (row, holiday set)
    holiday_set: np.ndarray  # (series,)


class Queries(NamedTuple):
    """Which rows of which series are forecast, counted from a history's first."""

    series: np.ndarray
    cutoff: np.ndarray  # a row with a real value; -1 for a series that has had none
    target: np.ndarray
    reference: np.ndarray  # at the target


class Description(NamedTuple):
    """Arrays that begin with the query. Values are in ``unit`` about ``centre``."""

    own: np.ndarray  # (query, feature)
    occasions: np.ndarray  # (query, occasion, feature)
    used: np.ndarray  # how many of the occasions are
    bases: np.ndarray  # (query, base)
    errors: np.ndarray  # (query, occasion, base)
    centre: np.ndarray
    unit: np.ndarray  # 0 for a series that has never moved


@kernel
def _put(out: np.ndarray, at: int, values: Any) -> int:
    for value in values:
        out[at] = value
        at += 1
    return at


@kernel
def _compress(x: np.ndarray) -> None:
    """Leave small values nearly as they are, and take the fourth root of large ones."""
    one, limit = np.float32(1), np.float32(FARTHEST)
    for at in range(len(x)):
        value = min(max(x[at], -limit), limit)
        root = np.sqrt(one + abs(value))
        x[at] = value / (root * np.sqrt(root))


@kernel
def _phase_size(now: Any, phase: Any, short: float) -> float:
    """Return how a phase's moves compare with those of all phases, as far as they have shown it."""
    shown = min(now.misses / short, MOST_PHASE_MOVES) * (short > 1)
    ratio = min(phase.phase_move / (now.cycle150 + 1e-300), LARGEST_PHASE)
    return (shown * ratio + PRIOR_PHASE_MOVES) / (shown + PRIOR_PHASE_MOVES)


@kernel
def _unit(now: Any, step: int, short: float) -> float:
    """Return about the size of the error that the better of a few naive forecasts would make."""
    walk = now.move150 * np.sqrt(step)
    cycles = np.sqrt(np.ceil(step / np.rint(short)))
    plain = min(walk, max(min(now.cycle150 * cycles, 1.5 * now.spread), 0.1 * walk))
    if now.reference:
        left = min(now.left_move * np.sqrt(step), now.left_cycle * cycles)
        plain *= np.sqrt(min(max(left / (plain + 1e-300), 0.02), 1.0))
    return max(plain, 1e-13 * abs(now.level3)) * (now.move150 > 0)


@kernel
def _read_recent(
    out: np.ndarray, signals: np.ndarray, start: int, cutoff: int, back: np.ndarray, scale: float
) -> None:
    for at in range(len(back)):
        row = max(cutoff - back[at], start)
        out[CLEAN, at] = signals[CLEAN, row] * scale
        surprise = signals[SURPRISE, row] * scale
        out[SURPRISE, at] = min(max(surprise, -LARGEST_SURPRISE), LARGEST_SURPRISE)


@kernel
def _match(now: np.ndarray, then: np.ndarray, first: int, last: int) -> tuple[float, ...]:
    """Return how far apart two stretches are, how unlike in shape, and how alike in surprises."""
    total = size = square = product = surprises = 0.0
    for at in range(first, last):
        gap = then[CLEAN, at] - now[CLEAN, at]
        total, size, square = total + gap, size + abs(gap), square + gap * gap
        product += then[SURPRISE, at] * now[SURPRISE, at]
        surprises += then[SURPRISE, at] ** 2 + now[SURPRISE, at] ** 2
    count = last - first
    shape = np.sqrt(max(square / count - (total / count) ** 2, 0.0))
    return 2 * size / count, 3 * shape, 5 * product / (surprises + 0.1 * count)


@kernel
def _near(lag: float, period: float, width: float) -> float:
    """Return 2 for a whole number of periods, falling to 0 at ``width`` rows from one."""
    if period <= 1:
        return 0.0
    return 2 * max(1 - abs(lag - period * np.rint(lag / period)) / width, 0.0)


@kernel
def _contrast(a: float, b: float) -> float:
    return (a - b) / (a + b + 1e-300)


@kernel
def _shifts(settled_rows: float, earlier: float, rows_between: int) -> float:
    """Return up to 4, the more of the older rows a shift has made the level forget since."""
    return 4 * max(1 - settled_rows / (earlier + rows_between), 0.0) ** 2


@kernel
def _timing(lag: int, step: int, periods: tuple[float, ...]) -> tuple[float, ...]:
    short, long, year, week = periods
    day, yearly = max(year / 365.25, 1.0), year * (lag > year / 2)
    return (
        _near(lag, short, 1.0),
        _near(lag, short, short / 4 + 1),
        _near(lag, long, 1.0),
        _near(lag, long, long / 14 + 1),
        _near(lag, yearly, day),
        _near(lag, yearly, 4 * day),
        _near(lag, yearly, 30 * day),
        lag / step - 1,
        (lag - step) / 8,
        2 / np.sqrt(1 + lag - step),
        _near(lag, week, 1.0),
    )


@kernel
def _other_day(ahead: Ahead, which: int, target: int, row: int) -> tuple[float, ...]:
    """Describe an occasion's day, and how it differs from the target's."""
    days, waves = ahead.days, ahead.days.shape[-1] - WAVES
    flags = year = month = 0.0
    for at in range(len(SINGLE_DAY_FEATURES), waves):
        flags += abs(days[row, which, at] - days[target, which, at])
    for at in range(waves, waves + 2):
        year += abs(days[row, which, at] - days[target, which, at])
        month += abs(days[row, which, at + 2] - days[target, which, at + 2])
    pointed = 0.0
    for at in range(ahead.like_lags.shape[-1]):
        pointed += ahead.like_lags[target, which, at] == target - row
    event, own_event = ahead.events[row, which], ahead.events[target, which]
    return (
        2.0 * days[row, which, DAY_OFF],
        2.0 * days[row, which, HOLIDAY],
        2.0 * days[row, which, CHRISTMAS],
        2.0 * abs(days[row, which, DAY_OFF] - days[target, which, DAY_OFF]),
        2.0 * abs(days[row, which, HOLIDAY] - days[target, which, HOLIDAY]),
        2.0 * abs(days[row, which, CHRISTMAS] - days[target, which, CHRISTMAS]),
        2.0 * abs(days[row, which, LENGTH] - days[target, which, LENGTH]),
        flags,
        year,
        4 * month,
        2 * pointed,
        3.0 * (event == own_event and event != 0),
        1.0 * (event != own_event),
    )


@kernel
def _own(now: Any, step: int, periods: tuple[float, ...], scale: float) -> tuple[float, ...]:
    short, long, year, _ = periods
    return (
        np.log(now.move150 * scale + 0.02),
        np.log(now.move20 * scale + 0.02),
        np.log(now.move4 * scale + 0.02),
        np.log(now.cycle150 * scale + 0.02),
        np.log(now.cycle20 * scale + 0.02),
        np.log(now.cycle4 * scale + 0.02),
        np.log(now.spread * scale + 0.02),
        np.log(now.left_move * scale + 0.02),
        np.log(now.left_cycle * scale + 0.02),
        np.log(now.miss60 * scale + 0.02),
        np.log(now.unsettled * scale + 0.02),
        6 / np.sqrt(now.settled_rows),
        2 * now.zeros10,
        2 * now.zeros100,
        40 * now.far100,
        np.log1p(now.still),
        1.0 * (now.value == 0),
        np.log(step),
        2 / step,
        np.log(min(now.age, 4000) + 1) - 4,
        np.log(short),
        np.log(long / short),
        np.log1p(year) / 2,
        np.log(np.ceil(step / np.rint(short))),
        _near(step, short, short / 4 + 1),
        4 * now.year_product / (now.year_square + 1e-6),
        min(now.age / year, 4.0) if year else -1.0,
        min(now.age / long, 8.0) / 2,
        1.0 * (now.reference != 0),
        np.sign(now.level3) * np.log1p(min(abs(now.level3) * scale, 1e4)),
    )


@entry_kernel
def _describe(
    summaries: Any,
    signals: np.ndarray,
    clocks: Any,
    ahead: Ahead,
    queries: Queries,
    out: Any,
    scratch: Any,
) -> tuple[int, int, int]:
    """Fill a :class:`Description`; return how many own features, occasion features and bases."""
    lags, back, recent, earlier = scratch
    older = _put(back, RECENT_ROWS, OLDER_ROWS)
    own_width = width = n_bases = 0
    for query, series in enumerate(queries.series):
        rows, cutoff, target = summaries[series], queries.cutoff[query], queries.target[query]
        if cutoff < 0:
            out.centre[query] = np.nan
            continue
        now, step, which = rows[cutoff], target - cutoff, ahead.holiday_set[series]
        start, short = cutoff - int(now.age), max(clocks.short[series], 1.0)
        long = clocks.long[series] or 9 * short
        periods = short, long, clocks.year, clocks.week
        cycles = short, clocks.long[series] or short, year_lag(clocks.year, clocks.week)
        phase = rows[max(same_phase(target, cutoff, short, ahead.offsets)[0], start)]
        size, centre, reference = (
            _phase_size(now, phase, short),
            now.level3,
            queries.reference[query],
        )
        unit = _unit(now, step, short) * np.sqrt(size)
        scale = 1 / unit if unit else 0.0
        out.centre[query], out.unit[query] = centre, unit
        for at, cycle in enumerate(IN_PHASE):
            lag = short * (np.ceil(step / np.rint(short)) + cycle)
            back[older + at] = max(int(lag + 0.5) - step, 0)
        _read_recent(recent, signals[series], start, cutoff, back, scale)
        present = bases(rows, cutoff, target, reference, cycles, ahead.offsets, centre, False)
        n_bases = len(present)
        for at, base in enumerate(present):
            out.bases[query, at] = min(max((base - centre) * scale, -FARTHEST), FARTHEST)

        own = out.own[query]
        at = _put(own, 0, _own(now, step, periods, scale))
        at = _put(own, at, (2 * np.log(size),))
        at = _put(own, at, out.bases[query, :n_bases])
        at = _put(own, at, recent[SURPRISE])
        at = _put(own, at, ahead.days[target, which])
        for value in recent[CLEAN]:
            at = _put(own, at, (value - centre * scale,))
        for row in range(cutoff - 3, cutoff + 1):
            one = rows[max(row, start)]
            day = ahead.days[max(row, 0), which]
            left = (one.left - now.left10) * scale
            at = _put(own, at, ((one.value - one.clean) * scale, one.far, 2 * one.code, left))
            at = _put(own, at, (1.0 * (one.newest == row), 1.0 * day[DAY_OFF], 2.0 * day[HOLIDAY]))
        own_width = _put(own, at, (1.0 * (ahead.events[target, which] != 0),))
        _compress(own)

        like_days = ahead.like_lags[target, which]
        count = choose_lags(
            lags,
            rows,
            signals[series],
            cutoff,
            target,
            reference,
            periods,
            like_days,
            ahead.offsets,
        )
        out.used[query] = count
        for slot in range(count):
            row = target - lags[slot]
            # An occasion too early for so long a step is asked a shorter one.
            outcome, asked = rows[row], max(row - step, (start + row) // 2)
            then, errors = rows[asked], out.errors[query, slot]
            past = bases(rows, asked, row, outcome.reference, cycles, ahead.offsets, centre, True)
            for at, base in enumerate(past):
                errors[at] = min(max((outcome.value - base) * scale, -FARTHEST), FARTHEST)
            _read_recent(earlier, signals[series], start, asked, back, scale)

            features = out.occasions[query, slot]
            at = _put(features, 0, _timing(lags[slot], step, periods))
            at = _put(features, at, _other_day(ahead, which, target, row))
            at = _put(features, at, _match(recent, earlier, 0, 3))
            at = _put(features, at, _match(recent, earlier, 0, RECENT_ROWS))
            at = _put(features, at, _match(recent, earlier, RECENT_ROWS, older))
            at = _put(features, at, _match(recent, earlier, older, COMPARED))
            for base in (LEVEL, SEASON, ADJUSTED, REFERENCE):
                unlike = abs(past[base] - then.clean - present[base] + now.clean) * scale
                at = _put(features, at, (1.0 * errors[base], 1.0 * abs(errors[base]), 2 * unlike))
            effect = (outcome.reference - reference) * scale
            day_off = ahead.days[asked, which, DAY_OFF] - ahead.days[cutoff, which, DAY_OFF]
            width = _put(
                features,
                at,
                (
                    effect,
                    2 * abs(effect),
                    2 * abs(then.clean - now.clean) * scale,
                    abs(then.level40 - then.level10 - now.level40 + now.level10) * scale,
                    4 * _contrast(then.move20, now.move20),
                    4 * _contrast(then.cycle20, now.cycle20),
                    2 * abs(outcome.far),
                    abs(then.far),
                    3 * outcome.code,
                    2.0 * (outcome.value == 0),
                    2.0 * (then.value == 0) * (now.value == 0),
                    2.0 * (asked < start + short),
                    4 * (1 - (row - asked) / step),
                    _shifts(outcome.settled_rows, then.settled_rows, row - asked),
                    _shifts(now.settled_rows, outcome.settled_rows, cutoff - row),
                    4 * _contrast(outcome.phase_move, phase.phase_move),
                    3 / np.sqrt(1 + then.age),
                    2.0 * abs(day_off),
                ),
            )
            _compress(features)
    return own_width, width, n_bases


def _blank(count: int, own: int, occasion: int, n_bases: int) -> Description:
    def single(*shape: int) -> np.ndarray:
        return np.zeros((count, *shape), np.float32)

    occasions, errors = single(OCCASIONS, occasion), single(OCCASIONS, n_bases)
    counts, (centre, unit) = np.zeros(count, np.int64), np.zeros((2, count))
    return Description(single(own), occasions, counts, single(n_bases), errors, centre, unit)


def _scratch() -> tuple[np.ndarray, ...]:
    stretches = np.empty((2, len(SIGNALS), COMPARED))
    return np.empty(OCCASIONS, np.int64), np.arange(COMPARED), *stretches


@cache
def _widths(day_features: int) -> tuple[int, int, int]:
    """Count the features and the bases, by describing one forecast in arrays with room to spare."""
    zero, rows = np.zeros(1, np.int64), 3
    offsets, events = np.zeros(rows, np.int64), np.zeros((rows, 1), np.int32)
    known = offsets, np.zeros((rows, 1, day_features), np.float32), events[..., None].copy(), events
    for part in known:
        part.flags.writeable = False
    values, clocks = np.ones((1, rows - 1)), Clocks(np.zeros(1), np.zeros(1), 0.0, 0.0)
    tape = History.empty(0, clocks, rows).extended(values, 0 * values, offsets[:-1]).tape
    queries, out = Queries(zero, zero + 1, zero + 2, np.zeros(1)), _blank(1, *[_ROOM] * 3)
    return _describe(
        tape.summaries, tape.signals, clocks, Ahead(*known, zero), queries, out, _scratch()
    )


def described(history: History, ahead: Ahead, queries: Queries) -> Description:
    """Describe forecasts and their occasions, reading no value after each one's cutoff."""
    out = _blank(len(queries.series), *_widths(ahead.days.shape[-1]))
    _describe(
        history.tape.summaries,
        history.tape.signals,
        history.clocks,
        ahead,
        queries,
        out,
        _scratch(),
    )
    return out
