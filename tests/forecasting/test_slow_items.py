"""Series that are mostly zero: a steady rate gives its mean, and a pattern is still followed."""

import numpy as np
import pandas as pd
import pytest

from sktime_glide import GLIDEForecaster


def daily(values):
    return pd.DataFrame(values, pd.date_range("2020", periods=len(values)), dtype=float)


def sales(rows, chance, kind="amounts", n=12, seed=0):
    rng = np.random.default_rng(seed)
    if kind == "units":
        return daily(rng.poisson(chance, (rows, n)))
    y = daily((rng.random((rows, n)) < chance) * rng.gamma(4, 5, (rows, n)))
    return y.round() if kind == "batches" else y


def means(y, fh=7, X=None):
    return GLIDEForecaster(fh=fh, random_state=0).fit(y, X).predict_mean(X=X)


@pytest.mark.parametrize("kind", ["units", "batches", "amounts"])
@pytest.mark.parametrize(("rows", "chance"), [(120, 0.03), (400, 0.02), (200, 0.1)])
def test_the_mean_of_a_slow_item_is_its_rate_of_sales(kind, rows, chance):
    y = sales(rows, chance, kind)
    found = means(y)
    assert 0.85 < found.mean(axis=None) / y.mean(axis=None) < 1.25
    assert (found.max() <= 3 * y.mean()).all()


def test_one_sale_at_the_end_of_a_month_is_no_monthly_event():
    y = daily(np.isin(np.arange(120), [59, 67]))
    assert means(y).max(axis=None) < 0.05


def test_one_sale_a_year_ago_is_no_yearly_event():
    y = sales(400, 0.02, n=1)
    y.loc["2020-02-06"] = 25.0
    assert means(y).max(axis=None) < 3 * y.mean(axis=None)


@pytest.mark.parametrize("bad", [-999, 9999])
def test_a_bad_reading_is_no_sale(bad):
    y = sales(200, 0.06, n=1)
    clean = means(y).mean(axis=None)
    y.iloc[100] = bad
    assert means(y).mean(axis=None) == pytest.approx(clean, rel=0.2)


def test_a_monthly_payment_is_still_foretold():
    y = daily(np.zeros(360))
    y[y.index.day == 1] = 100.0
    found = means(y, fh=14)[0]
    assert found["2021-01-01"] > 50 and found.drop("2021-01-01").max() < 15


def test_sales_that_come_with_an_offer_are_still_foretold():
    X = daily(np.isin(np.arange(207), [20, 47, 81, 99, 140, 171, 203]))
    found = means(20 * X[:200], X=X)[0].to_numpy()
    assert found[3] > 10 and np.delete(found, 3).max() < 3


def test_sales_on_one_weekday_are_expected_most_on_it():
    y = sales(280, 0.6, n=1)
    y[y.index.day_of_week != 5] = 0
    found = means(y)[0]
    assert found["2020-10-10"] == pytest.approx(7 * y[0].mean(), rel=0.15)
    assert found.drop("2020-10-10").max() < 0.1 * y[0].mean()


@pytest.mark.parametrize(("earlier", "rows"), [([], 2), ([10, 90, 150], 4)])
def test_the_first_days_of_a_launch_are_no_rare_sales(earlier, rows):
    y = daily(np.isin(np.arange(200), earlier))
    y.iloc[-rows:, 0] = [100, 95, 104, 99][:rows]
    assert means(y, fh=1).iloc[0, 0] > 25  # a steady rate would give under 5


def test_a_launch_and_a_delisting_are_followed():
    y = sales(300, 0.8, n=2)
    y.iloc[:-20, 0] = y.iloc[30:, 1] = 0
    launched, delisted = means(y).mean()
    assert launched > 8 and delisted < y[1].mean() / 2
