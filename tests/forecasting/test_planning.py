"""Events, seasons, scenarios, trends and holidays whose right forecast is known."""

import holidays
import numpy as np
import pandas as pd
import pytest

from sktime_glide import GLIDEForecaster
from tests.helpers import mae


def noisy(mean, size=2.0):
    return mean + size * np.random.default_rng(7).normal(size=mean.shape)


def flat(start, end, freq="D", level=200.0):
    return pd.Series(level, pd.date_range(start, end, freq=freq))


def glide(**params):
    return GLIDEForecaster(random_state=0, **params)


def ahead(mean, steps, noise=2.0, X=None, **params):
    model = glide(fh=steps, **params).fit(noisy(mean, noise)[:-steps], X)
    return model.predict(X=X)


def test_a_peak_seen_in_three_years_comes_again_and_one_seen_once_does_not():
    mean = flat("2019-01", "2022-12", "MS")
    yearly = mean + 150 * (mean.index.month == 10)
    assert ahead(yearly, 6)["2022-10-01"] == pytest.approx(350, abs=30)
    once = mean + 150 * (mean.index == "2021-10-01")
    assert ahead(once, 6)["2022-10-01"] == pytest.approx(200, abs=15)


@pytest.mark.parametrize("left", [0.3, 0])
def test_a_month_that_was_low_in_both_years_is_low_again(left):
    mean = flat("2021-01", "2023-10", "MS")
    share = np.where(mean.index.month == 7, left, 1)
    forecast = glide(fh=7).fit((noisy(mean) * share)[:-8]).predict()
    assert forecast["2023-07-01"] == pytest.approx(200 * left, abs=50)


def test_a_yearly_closure_comes_again():
    y = noisy(flat("2019-03", "2023-01-20"), 8)
    y[y.index.month == 2] = 0
    assert glide(fh=35).fit(y).predict()["2023-02-03":].mean() < 40


def test_a_monthly_charge_of_999_is_no_code():
    y = noisy(flat("2021-01", "2022-04-05"), 8)
    y[y.index.day == 15] = 999
    assert glide(fh=14).fit(y).predict()["2022-04-15"] == pytest.approx(999, rel=0.12)


@pytest.mark.parametrize("first", ["2024-04-01", "2024-04-08"])
def test_the_weekend_in_rows_of_ten_minutes(first):
    mean = flat(first, "2024-04-27 23:50", "10min")
    mean += 20 * np.sin(2 * np.pi * mean.index.hour / 24) - 40 * (mean.index.day_of_week > 4)
    assert mae(ahead(mean, 200)[-144:], mean[-144:]) < 8


def test_a_period_that_begins_after_fit_is_found():
    mean = pd.Series(200 + 30 * np.sin(2 * np.pi * np.arange(520) / 17) * (np.arange(520) > 120))
    y = noisy(mean)
    model = glide(fh=20).fit(y[:120]).update(y[120:500], update_params=False)
    assert model.sp_ == [17] and mae(model.predict(), mean[500:]) < 4


def test_a_covariate_far_outside_its_range_keeps_its_slope_and_widens_the_interval():
    X = noisy(flat("2021", "2022-03-01", level=10.0), 1).to_frame("price")
    y = 500 - 8 * X["price"] + np.random.default_rng(1).normal(size=len(X))
    model = glide(fh=5).fit(y[:-5], X[:-5])
    usual, dear = (
        model.predict_quantiles(X=X[-5:] * 0 + k, alpha=[0.1, 0.5, 0.9]) for k in (10, 25)
    )
    assert dear.iloc[:, 1].mean() == pytest.approx(300, abs=25)
    assert np.ptp(dear.mean()) > 2 * np.ptp(usual.mean())


@pytest.mark.parametrize(
    ("curve", "tolerance"),
    [
        (lambda t: 500 / (1 + np.exp(-(t - 180) / 20)), 80),
        (lambda t: 80 + 900 * np.exp(-t / 45), 15),
        (lambda t: 10 + 3.0 * t, 40),
    ],
    ids=["S-curve", "decay", "line"],
)
def test_a_curve_goes_on_as_it_should(curve, tolerance):
    mean = pd.Series(curve(np.arange(330)))
    assert ahead(mean, 100, 1).iloc[-1] == pytest.approx(mean.iloc[-1], abs=tolerance)


def test_lots_hold_for_quantiles_and_samples_and_the_mean_is_kept():
    y = 12 * pd.DataFrame(np.random.default_rng(0).poisson(0.5, (300, 10)))
    model = glide(fh=5).fit(y)
    for table in (model.predict_interval(coverage=0.99), model.predict_samples()):
        assert (table % 12 == 0).all(axis=None)
    assert model.predict_mean().mean(axis=None) == pytest.approx(y.mean(axis=None), rel=0.1)


def test_no_path_of_a_running_total_falls():
    y = pd.Series(np.random.default_rng(0).exponential(5, 200).cumsum())
    paths = glide(fh=10).fit(y).predict_samples().unstack().to_numpy()
    assert (np.diff(paths, prepend=y.iloc[-1]) >= 0).all()


def test_two_holidays_keep_their_opposite_effects():
    mean, named = (
        flat("2018-06", "2023-11-14"),
        holidays.FR(years=range(2018, 2024), language="en_US"),
    )
    for name, effect in (("All Saints' Day", -70), ("Armistice Day", 70)):
        mean[mean.index.isin(pd.to_datetime(named.get_named(name)))] += effect
    forecast = ahead(mean, 16, holidays="FR")
    assert forecast[["2023-11-01", "2023-11-11"]].tolist() == pytest.approx([130, 270], abs=20)


def test_a_moving_holiday_in_weekly_rows():
    weeks = pd.period_range("2015-01-05", "2023-02-12", freq="W")
    days = holidays.CN(years=range(2015, 2024), language="en_US").get_named(
        "Chinese New Year's Eve"
    )
    mean = pd.Series(200.0 + 90 * weeks.isin(pd.to_datetime(days).to_period("W")), weeks)
    assert mae(ahead(mean, 6, holidays="CN"), mean[-6:]) < 10


def test_a_long_moving_holiday_counts_in_the_month_in_which_it_begins():
    months = pd.period_range("2006-01", "2022-04", freq="M")
    named = holidays.CN(years=range(2006, 2023), language="en_US")
    days = pd.to_datetime(named.get_named("Chinese New Year (Spring Festival)", lookup="exact"))
    begins = days.to_series().groupby(days.year).min().dt.to_period("M")
    mean = pd.Series(200.0 - 80 * months.isin(begins), months)
    assert mae(ahead(mean, 6, holidays="CN")[2:4], mean[-4:-2]) < 16


def test_the_length_of_a_month_is_read_from_its_date():
    months = pd.period_range("2011-01", "2020-03", freq="M")
    mean = pd.Series(50.0 * months.days_in_month, months)
    assert ahead(mean, 3, 4)["2020-02"] == pytest.approx(1450, abs=20)


def test_a_flag_that_first_moves_after_fit_is_learned():
    days = pd.date_range("2023", periods=260)
    X = pd.DataFrame({"open": 1.0}, pd.MultiIndex.from_product([["a", "b"], days]))
    X.loc[("b", slice(days[241], days[252])), "open"] = 0
    y = (X * np.random.default_rng(0).poisson(60, X.shape)).set_axis(["units"], axis=1)
    day = X.index.get_level_values(1)
    old, new = day < days[200], (day >= days[200]) & (day < days[253])
    model = glide(fh=7).fit(y[old], X[old]).update(y[new], X[new])
    assert model.predict(X=X[day >= days[253]]).loc["b", "units"].mean() == pytest.approx(
        60, abs=15
    )
