"""Working calendars, read off an index that has no frequency and may lack rows."""

import json

import numpy as np
import pandas as pd
import pytest
from sktime.forecasting.model_evaluation import evaluate
from sktime.performance_metrics.forecasting import MeanAbsoluteError
from sktime.split import ExpandingWindowSplitter

from sktime_glide import to_grid
from sktime_glide.storage.labels import decode_labels, encode_labels
from tests.forecasting.probe import Probe, counting


def open_when(freq, rule, start="2024-02-05", **options):
    times = pd.date_range(
        start, periods=pd.Timedelta("84D") // pd.Timedelta(freq), freq=freq, **options
    )
    hour = times.hour + times.minute / 60
    return pd.DatetimeIndex(times[rule(times.day_of_week, hour)], freq=None)


CALENDARS = {
    "business hours": (open_when("1h", lambda d, h: (d < 5) & (h >= 9) & (h < 17)), [8, 40]),
    "shop": (open_when("1h", lambda d, h: (d < 6) & (h >= 8) & (h < 20)), [12, 72]),
    "every day": (open_when("30min", lambda d, h: (h >= 6) & (h < 22)), [32, 224]),
    "lunch break": (
        open_when("1h", lambda d, h: (d < 5) & (h > 7) & (h < 18) & (h != 12)),
        [9, 45],
    ),
    "short Saturday": (
        open_when("1h", lambda d, h: (d < 6) & (h >= 9) & (h < np.where(d == 5, 13, 18))),
        [49, 2557],
    ),
    "exchange, over a clock change": (
        open_when("30min", lambda d, h: (d < 5) & (h >= 9.5) & (h < 16), tz="America/New_York"),
        [13, 65],
    ),
    "half past": (open_when("1h", lambda d, h: (h > 9) & (h < 16), "2024-02-05 00:30"), [7, 49]),
    "bar": (open_when("1h", lambda d, h: (h >= 18) | (h < 2)), [8, 56]),
    "round the clock on weekdays": (open_when("1h", lambda d, h: d < 5), [24, 120]),
    "twice a day": (open_when("1h", lambda d, h: (h == 8) | (h == 17)), [2, 14]),
    "six days": (open_when("1D", lambda d, h: d < 6), [6, 313]),
    "closed Mondays": (open_when("1D", lambda d, h: d > 0, tz="Europe/Rome"), [6, 313]),
    "Sunday to Thursday": (open_when("1D", lambda d, h: ~d.isin([4, 5])), [5, 261]),
    "three days, at noon": (
        open_when("1D", lambda d, h: d.isin([0, 2, 4]), "2024-02-05 12:00"),
        [3, 157],
    ),
}
for name, freq in (("shop", "h"), ("six days", "D"), ("Sunday to Thursday", "D")):
    CALENDARS[f"{name}, as periods"] = CALENDARS[name][0].to_period(freq), CALENDARS[name][1]


@pytest.mark.parametrize("absent", [0, 0.05])
@pytest.mark.parametrize("name", CALENDARS)
def test_only_open_times_are_forecast(name, absent):
    times, periods = CALENDARS[name]
    y, split = counting(times), 3 * len(times) // 4 + 1
    kept = np.random.default_rng(0).random(split) >= absent
    kept[[0, -1]] = True
    assert to_grid(y[:split][kept]).index.equals(times[:split])
    model = Probe().fit(y[:split][kept])
    store = model._store
    model._store = decode_labels(json.loads(json.dumps(encode_labels(store))), store.history)
    assert model._store.layout.grid.calendar_periods()[:2] == periods
    forecast = model.update(y[split : split + 2]).predict(len(y) - split - 2)
    assert forecast.index.equals(times[split + 2 :])
    assert (forecast["a"] == split + 1).all()


@pytest.mark.parametrize("freq", ["D", "h", "10min"])
@pytest.mark.parametrize("absent", [0.05, 0.3, 0.7])
def test_rows_absent_at_random_close_nothing(freq, absent):
    for seed, rows in enumerate([30, 60, 200, 600, 3000] * 2):
        times = pd.date_range("2024-01-01", periods=rows, freq=freq)
        kept = np.random.default_rng(seed).random(rows) >= absent
        kept[[0, 1, 5, 6, -1]] = True
        assert to_grid(counting(times)[kept]).index.equals(times)


def test_a_closed_time_in_an_update_is_named():
    model = Probe().fit(counting(CALENDARS["shop"][0]))
    with pytest.raises(ValueError, match="2024-04-28 10:00.*working calendar"):
        model.update(counting(pd.to_datetime(["2024-04-28 10:00"])))


@pytest.mark.parametrize("name", ["short Saturday", "six days"])
def test_a_working_calendar_can_be_backtested(name):
    y = counting(CALENDARS[name][0])
    cv = ExpandingWindowSplitter([1, 2, 3], len(y) // 2, len(y) // 5)
    scores = evaluate(Probe(), cv, to_grid(y), scoring=MeanAbsoluteError(), error_score="raise")
    assert set(scores["test_MeanAbsoluteError"]) == {2}
