"""The calendar's columns in a regression."""

from collections.abc import Iterator

import numpy as np

from sktime_glide.frames.dates import ANY_HOLIDAY, ORDINALS, WEEKDAYS, Terms
from sktime_glide.frames.days import Days, iso_week
from sktime_glide.frames.events import Place
from sktime_glide.frames.spans import MONTH_DAYS, Spans

type Column = tuple[str, str, np.ndarray]  # name, kind and values

_END_DAYS = 3
_PAY_DAYS = (1, 5, 10, 15, 20, 25)
_LEAD_DAYS = 7  # of a holiday, as a month sees it


def daily_terms(days: Days, places: list[Place], day: np.ndarray) -> Terms:
    """Return the terms of rows that each lie within one of these days."""
    columns = [
        *_any_holiday(days),
        *((place.name, "holiday", _marked(days, place)) for place in places),
        *_parts_of_month(days),
        *_days_of_month(days),
        ("working day", "working", days.working),
        ("worked weekend", "working", days.working & days.weekend),
    ]
    return _terms(columns, day - days.day[0])


def spanning_terms(rows: Spans, places: list[Place]) -> Terms:
    """Return the terms of rows that span days, less the first row and the last."""
    days, usual, total = rows.days, rows.usual, rows.total
    columns = [(name, kind, total(values)) for name, kind, values in _any_holiday(days)]
    named = [(place.name, _marked(days, place)) for place in places if place.side == "on"]
    windows = [place for place in places if place.side == "window"]
    columns += [(place.name, "holiday", total(_marked(days, place))) for place in windows]
    if usual < MONTH_DAYS:
        days_off = total(days.weekday_holiday)
        columns += [(ANY_HOLIDAY, "holiday", np.roll(days_off, k)) for k in (1, -1)]
        for name, marked in named:  # one of several days may count by the day, or once
            held, begins = total(marked), total(marked & ~np.roll(marked, 1))
            forms = held, held > 0, *(np.roll(begins, k) for k in (0, 1, -1))
            columns += [(name, "holiday", values) for values in forms]
        columns += [(name, kind, total(v)) for name, kind, v in _parts_of_month(days)]
    else:
        for name, marked in named:
            lead = np.mean([np.roll(marked, -k) for k in range(1, _LEAD_DAYS + 1)], axis=0)
            forms = marked, lead, marked & ~np.roll(marked, 1)
            columns += [(name, "holiday", total(values)) for values in forms]
    if usual == 7:
        week = iso_week(rows.edges[:-1] + 3)
        columns += [(f"ISO week {number}", "length", week == number) for number in (1, 53)]
    if usual % 7:
        columns.append(("days", "length", rows.length))
        for weekday, name in enumerate(WEEKDAYS):
            columns.append((f"{name}s", "length", total(days.weekday == weekday)))
    columns.append(("working days", "length", total(days.working)))
    columns.append(("worked weekend", "working", total(days.working & days.weekend)))
    return _terms(columns, np.arange(1, len(rows.length) - 1))


def _terms(columns: list[Column], at: np.ndarray) -> Terms:
    names, kinds, values = zip(*columns, strict=True)
    return Terms(list(names), list(kinds), np.array([column[at] for column in values], np.float32))


def _marked(days: Days, place: Place) -> np.ndarray:
    at = np.array(days.places.get(place, ()), np.int64) - days.day[0]
    marked = np.zeros(len(days.day), bool)
    marked[at[(at >= 0) & (at < len(marked))]] = True
    return marked


def _any_holiday(days: Days) -> Iterator[Column]:
    """Yield the effects that holidays share. The first is that of the day itself."""
    holiday = days.holiday
    for values in (
        holiday,
        holiday & days.weekend,
        days.before_holiday,
        days.after_holiday,
        days.bridge,
        days.working & _rolled(days.weekday_holiday, days.working, 1),  # the first day back
    ):
        yield ANY_HOLIDAY, "holiday", values
    yield "Christmas season", "holiday", days.christmas_season


def _parts_of_month(days: Days) -> Iterator[Column]:
    """Yield what even a week can tell of its place in the month."""
    yield "first day of the month", "month", days.from_start == 0
    yield "first week of the month", "month", days.from_start < 7
    yield "first half of the month", "month", days.from_start < 15
    yield "day 15 of the month", "month", days.from_start == 14
    yield "last day of the month", "month", days.to_end == 0
    for end, count in [("first", days.business_from_start), ("last", days.business_to_end)]:
        yield f"{end} business day of the month", "month", days.working & (count == 0)
    closing = days.day.astype("M8[D]").astype("M8[M]").astype(np.int64) % 3 == 2
    yield "last day of the quarter", "month", closing & (days.to_end == 0)
    last = days.working & (days.business_to_end == 0)
    yield "last business day of the quarter", "month", closing & last
    yield "time of the month", "month", days.from_start / (days.from_start + days.to_end) - 0.5
    for wave in (np.sin, np.cos):
        yield "time of the month", "month", wave(days.month_angle)


def _days_of_month(days: Days) -> Iterator[Column]:
    for number in (*range(2, 15), *range(16, 32)):
        yield f"day {number} of the month", "month", days.from_start == number - 1
    for k in range(1, _END_DAYS):
        yield f"{ORDINALS[k]} last day of the month", "month", days.to_end == k
        for end, count in [("", days.business_from_start), (" last", days.business_to_end)]:
            name = f"{ORDINALS[k]}{end} business day of the month"
            yield name, "month", days.working & (count == k)
    weeks = {name: days.from_start // 7 == k for k, name in enumerate(ORDINALS)}
    for ordinal, week in (weeks | {"last": days.to_end < 7}).items():
        for weekday, name in enumerate(WEEKDAYS):
            yield f"{ordinal} {name} of the month", "month", week & (days.weekday == weekday)
    for number in _PAY_DAYS:
        for side, way in [("before", -1), ("after", 1)]:
            if (number, way) != (1, 1):  # which is the first business day
                paid = _rolled(days.from_start == number - 1, days.working, way)
                yield f"pay day on or {side} day {number}", "month", paid


def _rolled(marked: np.ndarray, working: np.ndarray, way: int) -> np.ndarray:
    """Move each marked day that is not worked to the next business day, or with -1 the last."""
    business, rolled = np.flatnonzero(working), np.zeros(len(marked), bool)
    which = business.searchsorted(np.flatnonzero(marked), "left" if way > 0 else "right") - (
        way < 0
    )
    rolled[business[which[(which >= 0) & (which < len(business))]]] = True
    return rolled
