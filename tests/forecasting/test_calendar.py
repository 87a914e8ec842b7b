"""The calendar, clock changes and covariates that misbehave, through the forecaster."""

import holidays
import numpy as np
import pandas as pd
import pytest

from sktime_glide import TCVTransformer
from tests.helpers import mae, noise, quick

DAYS = pd.date_range("2019-01-01", "2022-12-31")


def error_on(marked, start, steps=5, **params):
    y = pd.Series(100 - 30 * marked + noise(len(DAYS), 1)["s0"].to_numpy(), DAYS)
    cutoffs = DAYS[marked & (start < DAYS)] - pd.Timedelta(days=3)
    table = (
        quick(fh=[3], max_steps=steps, hidden_size=32, **params)
        .fit(y[:start])
        .predict_rolling(y[start:], cutoffs)
    )
    return mae(table["forecast"], table["actual"])


@pytest.mark.parametrize("marked", [DAYS.is_month_end, DAYS.day == 15, DAYS.day_of_year == 45])
def test_month_ends_pay_days_and_fixed_dates_need_no_setting(marked):
    assert error_on(marked, "2022-01-05") < 6  # the effect is 30


def test_movable_holidays_are_learned_when_named():
    dates = [day for day in holidays.DE(years=range(2019, 2023)) if 4 <= day.month <= 6]
    marked = DAYS.isin(pd.to_datetime(list(holidays.DE(years=range(2019, 2023)))))
    assert error_on(marked, "2022-03-01", 100, holidays="DE") < 4
    # Unnamed, Easter and the fixed dates are still found, but not the feasts that follow Easter.
    assert error_on(marked, "2022-03-01") > 6
    assert error_on(DAYS.isin(pd.to_datetime(dates)), "2022-03-01", 100, holidays=dates) < 4


@pytest.mark.parametrize("change", ["2023-03-26", "2023-10-29"])
def test_each_series_follows_the_wall_clock_or_the_sun(change):
    day = pd.Timedelta(days=1)
    first = pd.Timestamp(change, tz="Europe/Berlin") - 30 * day
    index = pd.date_range(first, periods=24 * 34, freq="h")
    hours = {"wall": index.hour, "sun": index.tz_convert("UTC").hour}
    y = pd.DataFrame({k: 10.0 * ((h >= 8) & (h < 17)) for k, h in hours.items()}, index)
    y += 0.2 * noise(len(y), 2).to_numpy()
    model = quick(fh=24).fit(y[: 24 * 28])
    across = model.update(y[24 * 28 : 24 * 30 - 2], update_params=False).predict()
    assert (across - y.loc[across.index])["wall"].abs().max() < 3
    after = model.update(y[24 * 30 - 2 : -24], update_params=False).predict()
    assert (after - y[-24:]).abs().max(axis=None) < 3


def driven(rows=307):
    X = noise(rows, 1).set_axis(["x"], axis=1)
    return 3 * X["x"] + 0.1 * noise(rows, 1, seed=1)["s0"], X


def test_an_effect_that_turns_is_followed_without_training():
    y, X = driven(507)
    y[300:] *= -1
    model = quick(fh=7).fit(y[:300], X[:300]).update(y[300:500], X[300:500], update_params=False)
    assert mae(model.predict(X=X[500:]), y[500:]) < 0.4


def test_a_bad_cell_erases_no_effect_and_a_wild_value_is_followed_with_doubt():
    y, X = driven()
    X.iloc[100], X.iloc[-1] = -999, 500
    forecast = quick(fh=7).fit(y[:300], X[:300]).predict(X=X[300:])
    assert mae(forecast[:-1], y[300:-1]) < 0.3
    assert y.max() < forecast.iloc[-1] < 1500  # a straight line would reach 1,500


def test_an_unknown_future_value_widens_the_interval_by_its_effect():
    y, X = driven()
    X.iloc[303] = np.nan
    band = quick(fh=7).fit(y[:300], X[:300]).predict_interval(X=X[300:], coverage=0.8)
    widths = np.ptp(band.to_numpy(), axis=1)
    assert 6.5 < widths[3] < 9 and np.delete(widths, 3).max() < 1  # 7.7 and 0.26


def test_a_past_covariate_helps_beyond_the_trained_horizon():
    X = noise(420, 1).set_axis(["x"], axis=1)
    y = 3 * X["x"].shift(20).fillna(0) + 0.2 * noise(420, 1, seed=1)["s0"]
    model = quick(fh=3, past_covariates=["x"]).fit(y[:400], X[:400])
    assert mae(model.predict(fh=20), y[400:]) < 0.6


def test_discounts_that_are_named_as_the_series_are_known_ahead():
    X = 0.3 * (noise(203, 2, seed=1) > 0.5)
    X[200:] = 0.3
    y = 100 + 200 * X[["s0"]].to_numpy() + noise(203, 2)
    assert quick(fh=[3]).fit(y[:200], X[:200]).predict(X=X[200:]).min(axis=None) > 150
    with pytest.raises(ValueError, match="rename them"):  # it could be one of TCV's shares
        quick(fh=[3]).fit(y[:200], X[["s0"]][:200])


@pytest.mark.parametrize("output", ["change", "share"])
def test_tcv_columns_are_never_read_ahead(output):
    y = noise(120, 3)
    model = quick(fh=3).fit(y, TCVTransformer(output=output).fit_transform(y))
    assert model.predict().shape == (3, 3)
    with pytest.raises(ValueError, match="X lacks"):  # sharing a series' name is not enough
        quick(fh=3).fit(y, noise(120, 3, seed=1)).predict()
