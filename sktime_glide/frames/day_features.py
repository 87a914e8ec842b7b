"""What the network reads of the calendar: each row's features, and its like days.

To add either, add an entry to a table here. A feature needs new weights, and a like day does not.
The network compares the first four features and the last six one by one, and the others as a group,
so a new feature belongs between them.
"""

from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from sktime_glide.frames.dates import WEEKDAYS
from sktime_glide.frames.days import Days, lag_to_last, within_reach
from sktime_glide.frames.spans import Spans


def _rare(rows: Spans, daily: np.ndarray) -> np.ndarray:
    """Give 1/2 for one such day in the row, and 3/4 for two."""
    return 1 - 0.5 ** rows.total(daily)


def _mean(rows: Spans, daily: np.ndarray) -> np.ndarray:
    return rows.total(daily) / rows.length


def _of_middle_day(rows: Spans, lags: np.ndarray) -> np.ndarray:
    return rows.lag_to(rows.middle - lags[rows.middle])


class Feature(NamedTuple):
    """A value for each day, and how a row that spans days, such as a week, gets its own."""

    of_day: Callable[[Days], np.ndarray]
    of_span: Callable[[Spans, np.ndarray], np.ndarray] = _rare


class LikeDay(NamedTuple):
    """The days back to a like day, or 0; and the rows back, for rows that span days."""

    of_day: Callable[[Days], np.ndarray]
    of_span: Callable[[Spans, np.ndarray], np.ndarray] = _of_middle_day


def _zero(days: Days) -> np.ndarray:
    return np.zeros(len(days.day))


def _weekday(name: str) -> Feature:
    """Give a span how many more it holds than a seventh of its days."""
    return Feature(
        lambda days: days.weekday == WEEKDAYS.index(name),
        lambda rows, daily: rows.total(daily) - rows.length / 7,
    )


_FEATURES = {
    "day off": Feature(lambda days: days.off, _mean),
    "holiday": Feature(lambda days: days.holiday),
    "Christmas season": Feature(lambda days: days.christmas_season, _mean),
    "length": Feature(_zero, lambda rows, _: 10 * (rows.length / rows.usual - 1)),
    "day before a holiday": Feature(lambda days: days.before_holiday),
    "day after a holiday": Feature(lambda days: days.after_holiday),
    "bridge day": Feature(lambda days: days.bridge),
    **{name: _weekday(name) for name in ("Saturday", "Sunday", "Monday", "Friday")},
    "Christmas or New Year's Day": Feature(
        lambda days: (days.to_new_year == 7) | (days.into_year == 0)
    ),
    "Christmas or New Year's Eve": Feature(lambda days: np.isin(days.to_new_year, (8, 1))),
    "around Easter": Feature(lambda days: np.isin(days.day - days.easter, (-2, -1, 0, 1))),
    "first day of the month": Feature(lambda days: days.from_start == 0),
    "last day of the month": Feature(lambda days: days.to_end == 0),
    "last business day of the month": Feature(
        lambda days: days.working & (days.business_to_end == 0), _mean
    ),
    "working day": Feature(
        lambda days: days.working,
        lambda rows, daily: (rows.total(daily) - rows.usual * 5 / 7) / np.sqrt(rows.usual),
    ),
    "sine of the year": Feature(lambda days: np.sin(days.year_angle), _mean),
    "cosine of the year": Feature(lambda days: np.cos(days.year_angle), _mean),
    "sine of the month": Feature(lambda days: np.sin(days.month_angle), _mean),
    "cosine of the month": Feature(lambda days: np.cos(days.month_angle), _mean),
    "sine of the day": Feature(_zero),  # `Calendar` fills in these two for rows within a day
    "cosine of the day": Feature(_zero),
}


def _same_holiday(times: int) -> LikeDay:
    return LikeDay(
        lambda days: days.same_holiday[:, times - 1],
        lambda rows, lags: rows.lag_to(rows.main - lags[rows.main]),
    )


def _weekday_holiday(times: int) -> LikeDay:
    return LikeDay(
        lambda days: lag_to_last(days.weekday_holiday, times),
        lambda rows, _: lag_to_last(rows.total(rows.days.weekday_holiday), times),
    )


def _same_business_day(months: int) -> LikeDay:
    """Point a span to the same ISO week or month, as many years ago."""
    return LikeDay(
        lambda days: days.same_business_day(months), lambda rows, _: rows.years_ago(months)
    )


_LIKE_DAYS = {
    "same holiday last time": _same_holiday(1),
    "same holiday two times ago": _same_holiday(2),
    "same holiday three times ago": _same_holiday(3),
    "last weekday holiday": _weekday_holiday(1),
    "last weekday holiday but one": _weekday_holiday(2),
    "same day last month": LikeDay(lambda days: days.same_day(1)),
    "same day two months ago": LikeDay(lambda days: days.same_day(2)),
    "same business day last month": _same_business_day(1),
    "same business day two months ago": _same_business_day(2),
    "same weekday last month": LikeDay(
        lambda days: np.where(np.roll(days.from_start, 28) // 7 == days.from_start // 7, 28, 35),
        lambda rows, _: rows.last_of_equal_days(),
    ),
}
DAY_FEATURES, LIKE_DAYS = tuple(_FEATURES), tuple(_LIKE_DAYS)


@lru_cache(maxsize=128)
def of_days(days: Days) -> tuple[np.ndarray, np.ndarray]:
    """Return the (day, feature) features, and the (day, like day) lags in days."""
    features = np.stack([one.of_day(days) for one in _FEATURES.values()], 1, dtype=np.float32)
    lags = np.column_stack([one.of_day(days) for one in _LIKE_DAYS.values()])
    return features, within_reach(lags).astype(np.int16)


def of_spans(rows: Spans) -> tuple[np.ndarray, np.ndarray]:
    """Return the (row, feature) features, and the (row, like day) lags in rows."""
    daily_features, daily_lags = of_days(rows.days)
    features = [one.of_span(rows, daily_features[:, k]) for k, one in enumerate(_FEATURES.values())]
    lags = [one.of_span(rows, daily_lags[:, k]) for k, one in enumerate(_LIKE_DAYS.values())]
    return np.column_stack(features), within_reach(np.column_stack(lags), rows.usual)
