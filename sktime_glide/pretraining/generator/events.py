"""What the calendar does to a made-up series, and the one-off events that resemble it."""

import numpy as np

from sktime_glide.frames.dates import Dates
from sktime_glide.frames.day_features import DAY_FEATURES
from sktime_glide.pretraining.generator.draws import Draws

ONE_OFF_DAYS = 500  # before the origins, within which an event could pass for a yearly one


def day_feature(dates: Dates, name: str) -> np.ndarray:
    """Return one of the calendar's features for each row."""
    return dates.features[:, 0, DAY_FEATURES.index(name)]


def _factor(draw: Draws) -> np.ndarray:
    """Draw how an event multiplies a series: a peak, a dip or a closure."""
    kind = draw.uniform(0, 1)
    return np.select(
        [kind < 0.42, kind < 0.76], [1 + draw.size(0.15, 5), draw.uniform(0.2, 0.85)], 0
    )


def _month_days(draw: Draws, dates: Dates) -> np.ndarray:
    """Mark one day of each month: a date, its last day or business day, or an n-th weekday."""
    kind, pick = draw.uniform(0, 1), draw.uniform(0, 1)
    day = np.where(draw.sometimes(0.4), 1, 1 + (28 * pick).astype(int))
    nth = (dates.weekday == (35 * pick).astype(int) % 5) & (dates.day_of_month // 7 == day % 4)
    last = [day_feature(dates, f"last {name} of the month") > 0 for name in ("day", "business day")]
    return np.select(
        [kind < 0.5, kind < 0.65, kind < 0.85], [dates.day_of_month == day, *last], nth
    )


def holiday_effects(draw: Draws, dates: Dates) -> np.ndarray:
    """Return an effect of size about 1 for each named holiday and each day around it."""
    events, which = np.unique(dates.event[:, 0], return_inverse=True)
    on_the_day = np.bincount(which, day_feature(dates, "holiday") > 0) > np.bincount(which) / 2
    table = draw.resized(len(events))
    sizes = table.noise() * (table.chance() < np.where(on_the_day, 0.7, draw.uniform(0, 0.4)))
    return (sizes * (events != 0))[:, which]


def flagged_events(draw: Draws) -> tuple[np.ndarray, np.ndarray]:
    """Return a (1, time) flag that is raised a few times, and the factor by which it multiplies."""
    one = Draws(draw.rng, 1, draw.rows)
    flag = one.spells(draw.rows / one.size(4, 30), one.size(1.5, 15))
    return flag, np.where(flag & draw.sometimes(0.85), _factor(draw) * draw.sometimes(0.7), 1)


def events(
    draw: Draws, dates: Dates | None, rows_a_day: float, first: int, chance: float
) -> np.ndarray:
    """Return the factor by which recurring and one-off events multiply each cell.

    One-off events begin before the ``first`` origin. Real tables teach how often the unforeseen
    happens.
    """
    factor = np.ones((draw.n_series, draw.rows), np.float32)

    def happens(when: np.ndarray, odds: float) -> None:
        size = np.exp(draw.sometimes(0.5) * draw.size(0.02, 0.2) * draw.smooth(draw.size(20, 400)))
        factor[:] *= np.where(draw.sometimes(odds * chance) & when, _factor(draw) * size, 1)

    start = np.where(draw.sometimes(0.6), draw.uniform(0, 1) * first, 0)
    happens((draw.time >= start) & (draw.time < start + draw.size(1, 40)), 0.5)
    if dates is None:
        return factor
    days = dates.day - dates.day[0]
    start = days[first] - draw.uniform(0.1, 1) * min(days[first], ONE_OFF_DAYS)
    length = draw.size(5, 100) + draw.uniform(1, 3) / rows_a_day
    happens((days >= start) & (days < start + length), 0.7)
    month = dates.date // 32
    yearly = draw.sometimes(chance) & (rows_a_day > 1 / 200) & (days[-1] > 1.4 * 365)
    for _ in range(4):  # a series that has one yearly event mostly has more
        since = (dates.time_of_year - draw.uniform(0, 1)) % 1 * 365
        within = since < np.maximum(draw.size(1, 60), 1 / rows_a_day)
        whole_month = draw.sometimes(0.4) | (rows_a_day < 1 / 10)
        happens(
            yearly & np.where(whole_month, month == draw.uniform(1, 13) // 1, within), 0.55 / chance
        )
    if rows_a_day >= 1:
        happens(_month_days(draw, dates), 0.8)
    else:
        name = str(draw.rng.choice(["length", "working day"]))
        extra = day_feature(dates, name) * (0.1 if name == "length" else 0.25)
        factor *= 1 + draw.sometimes(0.4) * draw.uniform(0.3, 1.2) * extra
    return factor
