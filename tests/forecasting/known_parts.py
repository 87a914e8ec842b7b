"""A table whose parts are known."""

import numpy as np
import pandas as pd

WEEK = np.array([-3.0, -2, -1, 0, 1, 4, 1])
HOLIDAY = -12.0


def shop(rows=500, ahead=14, seed=0):
    """Return y, X, the holidays, and each part of ``sales``; all run on for ``ahead`` rows."""
    rng, length = np.random.default_rng(seed), rows + ahead
    index = pd.date_range("2021-01-04", periods=length, freq="D")
    X = pd.DataFrame(rng.normal(size=(length, 3)), index, ["heat", "junk", "clicks"])
    X["promo"] = 1.0 * (rng.random(length) < 0.2)
    y = pd.DataFrame(rng.normal(size=(length, 2)), index, ["leader", "stranger"])
    holidays = index[[*rng.choice(rows - 10, rows // 25, replace=False), rows + 4]]
    parts = pd.DataFrame(
        {
            "level and trend": 50 + 0.02 * np.arange(length),
            "season": WEEK[index.day_of_week],
            "calendar": HOLIDAY * index.isin(holidays),
            "heat": 2 * X["heat"],
            "promo": 6 * X["promo"],
            "clicks": 1.5 * X["clicks"].shift(4, fill_value=0),
            "leader": 2 * y["leader"].shift(5, fill_value=0),
        }
    )
    y["sales"] = parts.sum(axis=1) + 0.3 * rng.normal(size=length)
    return y, X, list(holidays), parts
