"""Dates that stood out in earlier years, such as Christmas, learned without a list of holidays."""

import numpy as np

from sktime_glide.frames.dates import Dates
from sktime_glide.preprocessing.windows import order_statistics

DATES = 13 * 32
LEAST_LIMIT, SINGLE_YEAR_LIMIT = 1.5, 3.5  # in deviations; the second is divided by the years
SINGLE_YEAR_SHARE = 0.6  # of an effect that was seen only once, and may not come again
MEDIAN_TO_DEVIATION = 1.48


def date_effects(values: np.ndarray, residuals: np.ndarray, dates: Dates) -> np.ndarray:
    """Return (series, date): the median over the years of each date's mean residual, if clear."""
    starts = np.flatnonzero(np.diff(dates.day, prepend=dates.day[0] - 1))
    seen = residuals == residuals
    count = np.add.reduceat(seen, starts, 1, dtype=int)
    total = np.add.reduceat(np.where(seen, residuals, 0), starts, 1)
    daily = total / np.where(count, count, np.nan)
    date = dates.date[starts]
    year = np.cumsum(np.diff(date, prepend=date[0]) < 0)
    table = np.full((len(daily), DATES, year[-1] + 1), np.nan, np.float32)
    table[:, date, year] = daily
    years = (table == table).sum(-1)
    below, above = order_statistics(table.reshape(-1, table.shape[-1]), (0.499, 0.501)).T
    # Of two middle values, the one nearer to zero: a single storm is no yearly event.
    effect = np.nan_to_num(np.clip(0, below, above)).reshape(years.shape)
    deviation = MEDIAN_TO_DEVIATION * order_statistics(np.abs(daily), (0.5,))
    clear = np.abs(effect) > deviation * (LEAST_LIMIT + SINGLE_YEAR_LIMIT / years.clip(1))
    # Every sale of a series that is mostly zero stands out, so its date must come again.
    mostly_zero = order_statistics(np.abs(values), (0.5,)) == 0
    clear &= (years > 1) | ~mostly_zero
    return effect * clear * np.where(years == 1, SINGLE_YEAR_SHARE, 1).astype(np.float32)
