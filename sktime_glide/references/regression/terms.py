"""The terms from which the regression may choose: seasons, the calendar and covariates."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from sktime_glide.frames.dates import DAYS_A_YEAR, FARTHEST_HOLIDAY, SATURDAY, Dates
from sktime_glide.preprocessing.covariates import CovariateScaler
from sktime_glide.preprocessing.windows import moving_sum

SEASON, CALENDAR = -2, -1  # the owners of terms that no covariate owns
REACH = 96  # the most rows before a time that a term reads
HARMONICS, SLOW_HARMONICS, DAY_HARMONICS = 12, 4, 3
LONGEST_DUMMIES = 12  # a shorter period gets an indicator for each phase


class Terms(NamedTuple):
    """The columns of a regression."""

    values: np.ndarray  # (instance, term, time)
    owners: np.ndarray  # (term,), a covariate's position, SEASON or CALENDAR


def _waves(cycles: np.ndarray, harmonics: int) -> np.ndarray:
    angles = (2 * np.pi * (cycles % 1)).astype(np.float32) * np.arange(
        1, harmonics + 1, dtype=np.float32
    )[:, None]
    return np.stack([np.sin(angles), np.cos(angles)], 1).reshape(-1, len(cycles))


def _indicators(labels: np.ndarray, levels: range | list[int]) -> np.ndarray:
    return labels == np.array(levels)[:, None]


def _products(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    return (a[:, None] * b).reshape(-1, a.shape[-1])


def season_terms(rows: np.ndarray, periods: list[float]) -> list[np.ndarray]:
    """Return (term, time) shapes for each period."""
    return [
        _indicators(rows % period, range(int(period)))
        if period <= LONGEST_DUMMIES and period == int(period)
        else _waves(rows / period, SLOW_HARMONICS if position else min(HARMONICS, int(period / 2)))
        for position, period in enumerate(periods)
    ]


def calendar_terms(dates: Dates, rows_a_day: float, days: float) -> list[np.ndarray]:
    """Return (term, time) indicators of the calendar; ``days`` is how many the fit has seen."""
    distance, terms = dates.holiday_distance, []
    if rows_a_day < 0.5:  # a week is labelled by its first or last day
        near = np.abs(distance) < FARTHEST_HOLIDAY
        return [np.stack([near & (distance <= 0), near & (distance >= 0)])]
    holiday, working = distance == 0, dates.weekday < SATURDAY
    bridge = (distance == 1) & (dates.weekday == 4) | (distance == -1) & (dates.weekday == 0)
    terms += [
        _indicators(distance, range(-3, 4)),
        np.stack([holiday & working, bridge]),
        _indicators(dates.days_to_month_end, range(3)),
        _indicators(dates.days_from_month_start, range(3)),
        np.stack([dates.days_from_month_start < 7, dates.days_from_month_start < 15]),
        _indicators(dates.day_of_month, range(1, 32)),
        _waves(dates.day_of_month / 31, 1),
    ]
    if rows_a_day > 1:
        kinds = np.vstack([_indicators(dates.weekday, [0, 4, 5, 6]), ~working, holiday & working])
        day = _waves(dates.time_of_day, DAY_HARMONICS)
        terms += [_indicators(dates.weekday, range(7)), kinds[-2:-1], _products(kinds, day)]
        if days > DAYS_A_YEAR:
            terms.append(_products(_waves(dates.time_of_year, 1), day))
    elif days > DAYS_A_YEAR:
        terms.append(_products(_waves(dates.time_of_year, 1), working[None]))
    return terms


def covariate_terms(
    z: np.ndarray, scaler: CovariateScaler, modifiers: list[np.ndarray]
) -> Iterator[np.ndarray]:
    """Yield (instance, covariate, time) terms, the most often useful first.

    They are the value, hinges that bend its effect, lags and trailing means that delay it, and
    products with ``modifiers``, such as the time of day.
    """
    time = np.arange(z.shape[-1])

    def hinge(x: np.ndarray, knot: int) -> np.ndarray:
        return np.maximum(x - scaler.knots[..., knot, None], 0)

    def lagged(lag: int) -> np.ndarray:
        return z[..., (time - lag).clip(0)]

    def mean(rows: int) -> np.ndarray:
        total = moving_sum(z.astype(float), time + 1 - rows, rows)
        return (total / np.minimum(time + 1, rows)).astype(np.float32)

    yield z
    yield hinge(z, 2)
    yield lagged(1)
    yield mean(4)
    yield from (hinge(z, knot) for knot in (1, 3))
    yield from (lagged(lag) for lag in (2, 3))
    yield from (z * modifier for modifier in modifiers[:3])
    yield from (mean(rows) for rows in (10, 24))
    yield from (hinge(z, knot) for knot in (0, 4))
    yield from (lagged(lag) for lag in (4, 5, 6, 7))
    yield from (z * modifier for modifier in modifiers[3:])
    yield mean(REACH)
    for smooth in (mean(4), mean(24)):
        yield from (hinge(smooth, knot) for knot in (1, 2, 3))
        yield z * smooth
    yield from (hinge(z, knot) * modifier for knot in (2, 3) for modifier in modifiers[:3])


def modifiers(rows: np.ndarray, periods: list[float], dates: Dates | None) -> list[np.ndarray]:
    """Return the (time,) signals on which a covariate's effect may depend."""
    signals = [] if dates is None else [dates.weekday >= SATURDAY]
    for period in periods[:1]:
        short = period <= LONGEST_DUMMIES
        signals += list(season_terms(rows, [period])[0] if short else _waves(rows / period, 2))
    return [signal.astype(np.float32) for signal in signals]


def join(shared: list[list[np.ndarray]], by_covariate: Iterator[np.ndarray], kinds: int) -> Terms:
    """Stack the season's and the calendar's terms, and ``kinds`` terms of each covariate."""
    own = list(islice(by_covariate, kinds))
    parts = [
        (part[None], owner)
        for group, owner in zip(shared, (SEASON, CALENDAR), strict=True)
        for part in group
    ]
    owners = [np.full(part.shape[1], owner) for part, owner in parts]
    owners += [np.arange(part.shape[1]) for part in own]
    arrays = [part for part, _ in parts] + own
    whole = [np.broadcast_to(a, (len(arrays[-1]), *a.shape[1:])) for a in arrays]
    return Terms(np.concatenate(whole, 1, dtype=np.float32), np.concatenate(owners))
