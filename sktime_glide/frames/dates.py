"""The calendar as the model sees it: arrays with one entry for each row of the grid."""

from typing import NamedTuple

import numpy as np

DAYS_A_YEAR = 365.25
SATURDAY = 5  # as a weekday
FARTHEST_HOLIDAY = 7  # days


class Dates(NamedTuple):
    """Each row's place in the calendar, on the wall clock. A period stands for its start.

    The arrays are read-only. Fractions are float64, and the rest int64.
    """

    day: np.ndarray  # days since 1970-01-01
    weekday: np.ndarray  # 0 on Monday
    time_of_day: np.ndarray  # fraction of the day
    day_of_month: np.ndarray  # 1 on the first
    days_from_month_start: np.ndarray  # 0 on the month's first open day; counts open days
    days_to_month_end: np.ndarray  # 0 on the month's last open day; counts open days
    date: np.ndarray  # 32 * month + day of the month, the same every year
    time_of_year: np.ndarray  # fraction of the year
    utc_offset_rows: np.ndarray  # the zone's offset in steps, where rows follow elapsed time
    holiday_distance: np.ndarray  # days after (+) or before (-) the nearest; 7 without holidays
